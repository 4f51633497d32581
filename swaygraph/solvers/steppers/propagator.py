"""Exponential steps for small models: the linear part and the straight inputs exactly, the rest from four past values.

With y' = A y + B u + C n, where n are the kernels' results, a step is one dense product whose matrix comes from
expm(A h). So a stiff or lightly damped linear part sets no limit on the step, and a linear model has no error at all.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from swaygraph.graphs.rows import Rows, joined
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.program.layout import Layout

SLOW = 2.6
"""Radians for each sample, up to which the samples still show a vibration."""
RESOLVED = 0.25
"""h omega, for steps that are to be interpolated."""
PAST = 4
# Row p: the weights of n now and at the steps before, in the p-th derivative of the cubic through them, in steps
DERIVATIVES = np.linalg.inv([[(-j) ** p / math.factorial(p) for p in range(PAST)] for j in range(PAST)])


class Propagator:
    """A model's rates as matrices (cases, rows, columns) over its states, its sources and its kernels' results."""

    def __init__(self, layout: Layout) -> None:
        self.layout, size = layout, layout.moving
        rows, starts = layout.placed(joined(layout.rates)), layout.targets(layout.rates)
        targets = joined([start + np.arange(len(ids)) for start, ids in zip(starts, layout.rates)])[rows.rows]
        places, column = np.unique(np.concatenate([np.arange(size), rows.columns]), return_inverse=True)
        dense = np.zeros((rows.values.shape[1], size, len(places)))
        dense[:, targets, column[size:]] = rows.values.T
        straight = (layout.sources <= places) & (places < layout.slopes)
        other = (places >= size) & ~straight
        self.states, self.inputs = dense[..., :size], dense[..., straight]
        self.input_places, self.kernel_places = places[straight], places[other]
        # What needs a past is either the results or, where they are many, as in a network, the rates that they act on.
        loaded = np.unique(targets[other[column[size:]]])
        if len(loaded) < other.sum():
            self.loads, self.forces = np.eye(size)[None, :, loaded], dense[:, loaded][..., other]
        else:
            self.loads, self.forces = dense[..., other], np.eye(other.sum())[None]
        self.past = layout.past + np.arange((PAST - 1) * self.forces.shape[1])
        self.fits = len(self.past) <= MARGIN
        self.steps = functools.lru_cache(maxsize=16)(self._steps)
        self.slow_turn = functools.lru_cache(maxsize=16)(self._slow_turn)
        self.laws_feel_fast = functools.lru_cache(maxsize=16)(self._laws_feel_fast)
        self._fast_modes = functools.lru_cache(maxsize=64)(self._find_fast_modes)

    @functools.cached_property
    def fastest(self) -> np.ndarray:
        """For each case, the largest magnitude of an eigenvalue of A."""
        return np.abs(np.linalg.eigvals(self.states)).max(axis=1)

    def _slow_turn(self, spacing: float) -> float:
        """The most radians for each sample among the `SLOW` modes of the first case."""
        turns = np.abs(self._modes[0]) * spacing
        return float(turns[turns <= SLOW].max(initial=0))

    @functools.cached_property
    def _modes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The eigenvalues of A in the first case, with its right eigenvectors and its left ones as columns."""
        from scipy.linalg import eig

        values, left, right = eig(self.states[0], left=True)
        return values, right, left.conj()

    def _laws_feel_fast(self, spacing: float) -> bool:
        """Whether modes of over a radian for each sample have more than a millionth of a share in what a law reads."""
        layout, (values, right, left), size = self.layout, self._modes, self.states.shape[1]
        kernels = (each for stage in layout.system.stages if stage.moving for layer in stage.layers for each in layer)
        rows = layout.placed(joined([ids for each in kernels for ids in each.variables]))
        fast = np.abs(values) * spacing > 1
        read, own = np.zeros((rows.size, size)), rows.columns < size
        read[rows.rows[own], rows.columns[own]] = rows.values[own, 0]
        with np.errstate(all="ignore"):
            shares = np.abs((read @ right) * (read @ left) / np.sum(left * right, axis=0))[:, fast].sum(axis=1)
        return not (shares <= 1e-6 * np.sum(read**2, axis=1)).all()

    def fast_part(self, signal: int, spacing: float, history: np.ndarray, sizes: Sequence[float]) -> float:
        """A bound on what the modes that are not `SLOW` add to a signal, between the samples too.

        Each such mode is its static response to the sources, which are no larger than `sizes`, and a free vibration.
        """
        if (found := self._fast_modes(signal, spacing)) is None:
            return math.inf
        modal, static = found
        return 2 * (len(modal) * float(np.abs(modal @ history[:, : modal.shape[1]].T).max()) + float(static @ sizes))

    def _find_fast_modes(self, signal: int, spacing: float) -> tuple[np.ndarray, np.ndarray] | None:
        """Rows that give the fast modes' parts of a signal from the states, and their static size for each source."""
        layout, (values, right, left), size = self.layout, self._modes, self.states.shape[1]
        row = layout.placed(np.array([signal]))
        if (row.columns >= layout.slopes).any() and (
            self.laws_feel_fast(spacing)
            or not np.isin(row.columns[row.columns >= layout.slopes], self.kernel_places).all()
        ):
            return None
        fast, own = (np.abs(values) * spacing > SLOW) & (values.imag >= 0), row.columns < size
        shown = row.values[own, 0] @ right[row.columns[own]][:, fast]
        with np.errstate(all="ignore"):
            modal = (2 * shown / np.sum(left * right, axis=0)[fast])[:, None] * left[:, fast].T
        static = np.zeros(layout.slopes - layout.sources)
        static[self.input_places - layout.sources] = np.abs(modal @ self.inputs[0] / values[fast, None]).sum(axis=0)
        return np.vstack([modal.real, modal.imag]), static[: len(layout.system.circuit.sources)]

    def _rows(self, *blocks: tuple[np.ndarray, np.ndarray]) -> Rows:
        """From (matrices, the places of their columns). Which entries are kept must not depend on a sweep's values."""
        cases, parts = len(self.states), []
        for matrices, places in blocks:
            rows, columns = np.nonzero(matrices[0] if len(matrices) == 1 else np.ones(matrices.shape[1:]))
            parts.append((rows, places[columns], matrices[:, rows, columns].T + np.zeros(cases)))
        return Rows.gather(blocks[0][0].shape[1], *map(np.concatenate, zip(*parts)))

    @functools.cached_property
    def start(self) -> list[Program]:
        """Fills the past with the present."""
        out = self.layout.nonlinear()
        out.product(self._rows((np.tile(self.forces, (PAST - 1, 1)), self.kernel_places)), self.layout.past)
        return out.programs()

    def _steps(self, h: float, half_rate: bool) -> tuple[list[Program], list[Program]]:
        """The programs for the even and the odd steps. At `half_rate`, only the even ones compute the kernels."""
        if not half_rate or not len(self.past):
            return (step := self._step(h, DERIVATIVES, True, True)), step
        slower = DERIVATIVES / 2.0 ** np.arange(PAST)[:, None]
        later = np.array([[(q >= p) / math.factorial(abs(q - p)) for q in range(PAST)] for p in range(PAST)]) @ slower
        return self._step(h, slower, True, False), self._step(h, later, False, True)

    def _step(self, h: float, derivatives: np.ndarray, kernels: bool, shift: bool) -> list[Program]:
        """Computes the `kernels`, then the next state as its result. The past shifts in place or, in lanes, follows."""
        layout, (cases, size, sources), count = self.layout, self.inputs.shape, self.forces.shape[1]
        drive = np.concatenate([self.inputs, self.loads + np.zeros((cases, 1, 1))], axis=2)
        transition, powers = _responses(h * self.states, h * drive)
        ago = np.einsum("cipf,pj->cijf", powers[..., sources:], derivatives)
        state = self._rows(
            (transition, np.arange(size)),
            (powers[:, :, 0, :sources], self.input_places),
            (h * powers[:, :, 1, :sources], self.input_places - layout.sources + layout.slopes),
            (ago[:, :, 1:].reshape(cases, size, -1), self.past),
            (ago[:, :, 0] @ self.forces, self.kernel_places),
        )
        newest = np.pad(self.forces, ((0, 0), (0, len(self.past) - count), (0, 0)))
        shifted = self._rows((np.eye(len(self.past), k=-count)[None], self.past), (newest, self.kernel_places))
        out = layout.nonlinear() if kernels else layout.assembler()
        out.results(layout.lanes > 1 or size > MARGIN)  # a product of one block can overwrite its own operand
        out.product(state, 0, whole=True)
        if shift or layout.lanes > 1:
            out.results(layout.lanes > 1)
            past = shifted if shift else self._rows((np.eye(len(self.past))[None], self.past))
            out.product(past, size if layout.lanes > 1 else layout.past, whole=True)
        return out.programs()


def _responses(states: np.ndarray, drive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Over a unit of time: expm(states), and the response (cases, state, p, column) to each column times t^p / p!."""
    from scipy.linalg import expm

    cases, size, width = drive.shape
    units, magnitudes = np.ones((cases, size, 1)), np.abs(states) * (1 - np.eye(size))
    for _ in range(12):  # balancing keeps a stiff part's tiny deformation from drowning in rounding
        scaled = magnitudes * units.swapaxes(1, 2) / units
        across, down = scaled.sum(axis=2), scaled.sum(axis=1)
        units *= np.divide(across, down, out=np.ones_like(down), where=across * down > 0)[..., None] ** 0.25
    drive = drive / units
    weights = np.abs(drive).max(axis=1, keepdims=True, initial=0) + 1e-300
    joint = np.tile(np.eye(size + PAST * width, k=width), (cases, 1, 1))  # a chain of integrators makes the powers
    joint[:, :size] = 0
    joint[:, :size, :size] = states * units.swapaxes(1, 2) / units
    joint[:, :size, size : size + width] = drive / weights
    with np.errstate(all="ignore"):
        top = units * expm(joint)[:, :size]
    return top[..., :size] / units.swapaxes(1, 2), top[..., size:].reshape(cases, size, PAST, width) * weights[:, None]
