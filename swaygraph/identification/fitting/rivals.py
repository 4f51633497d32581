"""The doubt in a learned memory.

Small steps from the best weights show only what other noise would have done. A test can also leave open whether a force
comes from rate, hysteresis or damage, and those explanations lie far apart. So rivals are trained from random starts in
the richest form, each only until it fits about as well. Where the tests say nothing, they keep their differences.
"""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.memory import embedded
from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.draws import Doubt, asked, misfit_of
from swaygraph.identification.fitting.inference import variance
from swaygraph.identification.fitting.marquardt import Misfit, Problem, marquardt, visit
from swaygraph.identification.fitting.memory_weights import arrays_of, memory_problem
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.freerun.force import terms_of
from swaygraph.identification.freerun.motion import Motion

_STARTS, _STEPS = 10, 20
_ROUGH = 100  # a rival need not converge, so its runs are only as accurate as those of so much larger a misfit
_ENOUGH, _KEPT = 1.1, 1.5  # a rival's square error over the best block's: where it stops, and the most that is kept
_EXACT = 0.003  # a smaller NRMSE is no reason to trust a learned law more
_SPREADS = {"direct_weights": 0.7, "creep_weights": 0.7}
_OTHER_WEIGHTS = 0.4  # the spread of the starts; positive constants vary by a factor of e
_PARTS = {("stretch", "weakening"): -1.3, ("damping", "maxwell"): 0.0}
"""Damage and rate may be absent or dominant. So each has a common factor too, with this mean of its logarithm."""
_FARTHEST = 4.0  # a constant that has all but vanished from the best block counts as only so far from the untrained one
_TURN = 3  # rivals between two draws around the best block


@dataclasses.dataclass(eq=False)
class Rivals:
    """Of a `block` that was trained on these motions. `blank` is an untrained one of the richest form."""

    block: Element
    offsets: Sequence[float]
    blank: Element
    motions: Sequence[Motion]
    forces: Sequence[np.ndarray]
    seed: int | None
    progress: bool | None
    _found: list[np.ndarray] = dataclasses.field(default_factory=list)
    """The rivals are trained when draws are first wanted."""

    def draws(self, number: Any, seed: Any) -> list[Element]:
        """Around the best block and each rival in turn."""
        number, rng = asked(number, seed)
        problem, best = self._problem()
        active, point = problem.active(np.array(self.offsets) != 0, False), visit(problem, best, _EXACT**2, False)
        cost = max(misfit_of(problem, point), _EXACT**2)
        if not self._found:
            independent = max(1.0, point.cost / variance(problem, point))
            with Progress("draws", self.progress) as watch:
                self._found = [best, *_trained(problem, best, active, cost, independent, self.seed, watch)]
        others = itertools.cycle(rng.permutation(range(1, len(self._found))).tolist())
        turns = [next(others, 0) if i % (_TURN + 1) else 0 for i in range(number)]
        around = {
            i: iter(Doubt(problem, [self._found[i]], cost, active).draws(turns.count(i), int(rng.integers(2**31))))
            for i in dict.fromkeys(turns)
        }
        return [next(around[i]) for i in turns]

    def _problem(self) -> tuple[Device, np.ndarray]:
        """The problem of the richest form, and the best block's place in it."""
        (prefix, trained), blank = terms_of(self.block).popitem(), terms_of(self.blank).popitem()[1]
        problem = memory_problem(self.blank, self.motions, self.forces)
        own = embedded(trained, blank).parameters()  # type: ignore[arg-type]
        values = self.block.parameters() | {prefix + name: value for name, value in own.items()}
        ranged = blank.replace(trained_range=vars(trained)["trained_range"])
        problem.block = self.blank.replace({prefix[:-1]: ranged}) if prefix else ranged
        x = np.append(problem.coordinates.locate(values), np.zeros(problem.own.size))
        x[problem.own[:, 0]] = np.divide(self.offsets, problem.spread)
        return problem, x


class _Anchored(Problem):
    """A problem whose x is measured from an `anchor`, so that the shrinkage pulls toward that."""

    def __init__(self, problem: Device, anchor: np.ndarray, shrinkage: np.ndarray) -> None:
        self.problem, self.anchor, self.shrinkage, self.weights = problem, anchor, shrinkage, problem.weights
        self.lower, self.upper = problem.lower - anchor, problem.upper - anchor

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit] | None:
        return self.problem.records(x + self.anchor, _ROUGH * cost, slopes)

    def descend(self, active: np.ndarray, enough: float, watch: Progress) -> tuple[np.ndarray, float]:
        """The problem's own x once its misfit is small `enough`, and that misfit."""
        start = np.zeros(len(active))
        point = marquardt(self, start, active, 0.1, _STEPS, watch, stop=lambda at: misfit_of(self, at) < enough)
        return self.problem.within(point.x + self.anchor), misfit_of(self, point)


def _trained(
    problem: Device,
    best: np.ndarray,
    active: np.ndarray,
    cost: float,
    independent: float,
    seed: int | None,
    watch: Progress,
) -> list[np.ndarray]:
    """Starts come in opposite pairs. After one that fails, they move toward the `best` x, whose misfit is `cost`.

    A misfit that is not white noise has few `independent` samples, and then holds a rival less firmly.
    """
    rng, learned = np.random.default_rng(seed), np.flatnonzero(problem.shrinkage)
    arrays = np.array(arrays_of(problem))[learned]
    spreads = np.where(problem.coordinates.positive[learned], 1, [_SPREADS.get(a, _OTHER_WEIGHTS) for a in arrays])
    parts = np.array([np.isin(arrays, names) for names in _PARTS])
    middle = problem.coordinates.locate(problem.block.parameters())[learned] + list(_PARTS.values()) @ parts
    near, shrinkage = middle + np.clip(best[learned] - middle, -_FARTHEST, _FARTHEST), np.zeros(len(best))
    shrinkage[learned] = 1 / (independent * spreads**2)
    changes = (
        rng.normal(0, spreads, (_STARTS // 2, len(learned))) + rng.normal(0, 2, (_STARTS // 2, len(parts))) @ parts
    )
    found, share = [], 1.0
    for i, change in enumerate((side * each for each in changes for side in (1, -1)), start=1):
        watch.stage, start = f"rival {i} of {_STARTS}, ", best.copy()
        start[learned] = near + share * (middle + change - near)
        x, misfit = _Anchored(problem, problem.within(start), shrinkage).descend(active, _ENOUGH * cost, watch)
        found += [x] * (kept := misfit < _KEPT * cost)
        share = min(1.0, share * (1.2 if kept else 0.7))
    return found
