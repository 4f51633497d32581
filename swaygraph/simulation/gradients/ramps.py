"""The check for steep ramps that no single expression shows, such as one that two units of a network make together.

Passes that all step over a ramp agree on a wrong derivative. A pass with a bound on its `drift` cannot step over one,
however it is written. But that pass is dearer at every kink, so it is only compared with the ordinary one, and only
until the ordinary one has been found right. It is made again once the steps show more roughness or the values grow.
"""

import numpy as np

from swaygraph.errors import Error
from swaygraph.native.memory import WIDTH
from swaygraph.simulation.gradients.agreement import ROUGH, shares, tangent_gaps
from swaygraph.simulation.gradients.family import Evaluation, TooSteep
from swaygraph.solvers.context import TINY
from swaygraph.solvers.driver.control import SHARE
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.methods import Pass

_GROWTH = 4


class Check:
    """For the runs of one function. `peers` numbers its values by the array, or the kind of parameter, of each."""

    def __init__(self, peers: np.ndarray) -> None:
        self._peers, self._cleared = peers, np.zeros(0)

    def passes_over(self, chosen: Pass, run: Evaluation, rtol: float) -> bool:
        """Whether a pass, which has just been made, steps over a ramp."""
        sizes = np.zeros(self._peers.max(initial=0) + 1)
        np.maximum.at(sizes, self._peers, np.abs(run.at))
        marks = np.append(sizes, _roughness(run))
        if marks.shape == self._cleared.shape and (marks <= _GROWTH * self._cleared).all():
            return False
        if not (differs := _differs(chosen, run, rtol, sizes[self._peers])):
            self._cleared = marks
        return differs


def _roughness(run: Evaluation) -> list[float]:
    """The most in each kind of state, as a share of the state's size. A large run keeps only the positions."""
    peaks, found = np.ones(len(run.roughness)), []
    stored = run.stored[:, : len(peaks)]
    peaks[: stored.shape[1]] = np.abs(stored).max(axis=0)
    for first, count in run.plan.layout.kinds:
        own = peaks[first : first + count]
        scales = np.maximum(own, SHARE * own.max(initial=0))
        found.append(shares(run.roughness[first : first + count], scales + TINY).max(initial=0))
    return found


def resolving(chosen: Pass, run: Evaluation, rtol: float, level: int = 0) -> Pass:
    """The same pass, made to resolve every ramp whose crossings together could spoil a derivative's tolerance."""
    return chosen._replace(drift=rtol * (1 if run.family.smooth else ROUGH) / 10 / 4**level / run.loading.duration)


def _differs(chosen: Pass, run: Evaluation, rtol: float, sizes: np.ndarray) -> bool:
    """Whether the derivatives of this pass change once it must resolve ramps. A check that fails shows nothing.

    The directions do not depend on which derivative was asked for, so that the answer holds for all.
    """
    count = len(sizes)
    mixed = np.eye(count) if count <= WIDTH else np.random.default_rng(0).normal(size=(count, WIDTH))
    directions = mixed * np.where(sizes > 0, sizes, 1.0)[:, None]
    try:
        before, after = (run.family.push(run, each, directions) for each in (chosen, resolving(chosen, run, rtol)))
    except Stopped:
        raise
    except (Error, TooSteep):
        return False
    return not tangent_gaps(before, after, run.outputs).max() <= rtol * (1 if run.family.smooth else ROUGH / 2)
