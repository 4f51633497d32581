"""Values of exactly zero. They may hold a signal on a kink, where each has the derivative for a rise of its own.

All are raised together first. That is enough if no kink lies between this run and the one with all of them lowered.
Otherwise each zero takes a run in which it rises alone.
"""

from collections.abc import Callable, Mapping

import numpy as np

from swaygraph.errors import Error
from swaygraph.simulation.gradients.differences import MOST, jump_from_zero
from swaygraph.simulation.gradients.family import Evaluation
from swaygraph.simulation.gradients.variables import InputSamples, Variable, Weights, changed_blocks
from swaygraph.solvers.diagnosis import Stalled

_TINY = 1e-30  # far below any physical size, and its powers do not underflow
_PROBES = 8  # so many samples of an input stand for the rest


class Zeros:
    """Those of a run. `rises` has the two rows of `module.rises` for all values; without it each is on its own.

    The variables that are `apart` have no part in the run's steps.
    """

    def __init__(
        self, run: Evaluation, positions: Mapping[Variable, np.ndarray], apart: set[Variable], rises: np.ndarray | None
    ) -> None:
        self._run, self._positions, zero = run, positions, run.at == 0
        rates, self._labels = np.array([np.ones(len(zero)), np.zeros(len(zero))] if rises is None else rises)
        if np.isnan(self._labels).any():
            raise self._refusal(np.isnan(self._labels), "meet at a kink in what the module computes from its weights")
        self._owners, taped = np.arange(len(zero)), zero & (not run.family.smooth)
        for each, own in positions.items():
            taped[own] &= each not in apart
            if isinstance(each, Weights) and zero[own].any():
                rates[own] = each.rates if rises is None else rates[own]
                shared = own[zero[own] & (self._labels[own] > 0)]
                _, first, which = np.unique(self._labels[shared], return_index=True, return_inverse=True)
                self._owners[shared] = shared[first][which]
        self._rates = np.where(zero, np.nan_to_num(rates), 0.0)
        even = np.where(taped, self._rates, 0.0)
        uneven = even * (1.5 + 0.5 * np.sin(self._owners)) if even.any() else even
        self.together = uneven if self._allowed(uneven) else even
        """A rise of all, by uneven amounts so that no two cancel."""

    def _allowed(self, rise: np.ndarray) -> bool:
        """A block may refuse it, as where the lower of two limits would pass the upper."""
        paths = {each.path for each, own in self._positions.items() if type(each) is Variable and rise[own].any()}
        moved = {each: own for each, own in self._positions.items() if type(each) is Variable and each.path in paths}
        try:
            changed_blocks({each: self._run.at[own] + _TINY * rise[own] for each, own in moved.items()})
        except Error:
            return False
        return True

    def rise(self, position: int) -> np.ndarray:
        """How all the values move as the zero at this position rises. One weight may make several of them."""
        return np.where(self._owners == self._owners[position], self._rates, 0.0)

    def leads(self, position: int) -> bool:
        """Whether a zero moves at all, and is the first of those that move with it."""
        return bool(self._rates[position] and self._owners[position] == position)

    def raised(self, rise: np.ndarray) -> Evaluation:
        """The run a tiny way along a rise."""
        run, known = self._run, self._run.raised
        if not rise.any():
            return run
        if known is not None and np.array_equal(known.at, run.at + _TINY * rise):
            return known
        try:
            found = Evaluation(run.family, run.at + _TINY * rise, run.solver)
        except Stalled:  # a relay that was at rest chatters about the tiny motion
            return run
        if np.linalg.norm(found.outputs - run.outputs) > 0.1 * np.linalg.norm(run.outputs) + _TINY**0.5:
            raise jump_from_zero(self._names(rise != 0))
        run.raised = found if rise is self.together else known
        return found

    def lone(self, wanted: np.ndarray, agrees: Callable[[np.ndarray], bool]) -> list[int]:
        """The `wanted` zeros that must each rise alone.

        `agrees` tells whether the derivatives by the values that a rise moves are the same there as `together`.
        """
        moved = self.together != 0
        found = np.unique(self._owners[moved & wanted])
        if not len(found) or len(np.unique(self._owners[moved])) == 1 or agrees(-self.together):
            return []
        for own in (own for each, own in self._positions.items() if isinstance(each, InputSamples)):
            samples = np.intersect1d(found, own)
            probes = np.linspace(0, len(samples) - 1, _PROBES, dtype=int)
            if len(samples) > 2 * _PROBES and all(agrees(self.rise(each)) for each in samples[probes]):
                found = np.setdiff1d(found, samples)
        among = np.isin(self._owners, found)
        if len(found) > MOST:
            what = f"hold a signal on a kink, where each of the {len(found):,} takes a run, and the limit is {MOST}"
            raise self._refusal(among, what)
        if (mixed := among & (self._labels < 0)).any():
            raise self._refusal(mixed, "hold a signal on a kink, and the module combines several of them into one")
        return [each for each in found.tolist() if self._allowed(self.rise(each))]

    def _names(self, among: np.ndarray) -> str:
        return " or ".join(each.name for each, positions in self._positions.items() if among[positions].any())

    def _refusal(self, among: np.ndarray, what: str) -> Error:
        return Error(f"Zeros in {self._names(among)} {what}. Start from small random values in their place.")
