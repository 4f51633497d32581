"""What a campaign holds possible after some measurements, and how much that leaves in doubt."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.piecewise import PiecewiseLinear
from swaygraph.errors import Error
from swaygraph.identification.freerun.force import Specimen, free_run, terms_of
from swaygraph.identification.freerun.motion import Motion, motion_of
from swaygraph.identification.freerun.states import Accuracy
from swaygraph.identification.learners.base import Result
from swaygraph.identification.rigs import Response
from swaygraph.signals.measurement import Measurement
from swaygraph.solvers.interrupts import Stopped

LEVEL = 0.9
"""The doubt is the error that this share of the rival blocks stay within."""
_RIVALS, _SLOW_RIVALS = 40, 12  # the latter for a learned memory, whose runs take far longer
_MOST_DOUBT = 100.0
_CHANGE = 0.5  # the chance that the stiffness changes somewhere past the largest stroke so far
_ONSET, _WARY_ONSET = 0.5, 0.15  # the mean log of the stroke at which it does, over that largest one
_STIFFER = (0.3, 10.0)  # what a stop adds, over the secant stiffness
_NEAR = 0.05  # of an input's range; so far past the data it is taken to act alike
_SHARES = (0.1, 0.02, 0.004)  # of a test set's motion


class Goal(Protocol):
    """Some cases in which a block is to be right."""

    @property
    def ranges(self) -> Mapping[str, tuple[float, float]]:
        """The least and the greatest value of each input, where no test set vouches for them."""

    def states(self, block: Element) -> list[Response]: ...

    def errors(self, block: Element, others: Sequence[Element]) -> np.ndarray:
        """Its error in each case, with a row for each other block as the truth."""


class SmallAmplitudes:
    """The force under the test sets' motions scaled down, but not below the `least` stroke that a rig can make."""

    def __init__(self, tests: Sequence[Measurement], least: float) -> None:
        self.ranges: dict[str, tuple[float, float]] = {}
        largest = max(np.abs(test.d).max() for test in tests)
        shares = sorted({min(max(share, least / largest), 1.0) for share in _SHARES})
        self.motions = [
            Motion(motion.dt, share * motion.d, share * motion.v, motion.inputs)
            for motion in map(motion_of, tests)
            for share in shares
        ]

    def states(self, block: Element) -> list[Response]:
        return [
            Response(m.d, m.v, force, m.dt, m.inputs)
            for m, force in zip(self.motions, rough_forces(block, self.motions))
        ]

    def errors(self, block: Element, others: Sequence[Element]) -> np.ndarray:
        own = rough_forces(block, self.motions)
        rows = [
            [np.std(a - b) / (b.std() + 1e-300) for a, b in zip(own, rough_forces(e, self.motions))] for e in others
        ]
        return np.array(rows)


def rough_forces(block: Element, motions: Sequence[Motion]) -> list[np.ndarray]:
    """The force under each motion, to about a thousandth; NaN where the block is too stiff or diverges."""
    total = np.zeros(sum(len(motion.d) for motion in motions))
    for prefix, part in terms_of(block).items():
        specimen, seen = Specimen(part), [motion.within(prefix) for motion in motions]
        total += specimen.slopes(part.parameters(), None, seen, Accuracy(1e-3))[0]
    return np.split(total, np.cumsum([len(motion.d) for motion in motions])[:-1])


class Belief:
    """A learner's `result` from some `data`. Everything is worked out when it is first needed."""

    def __init__(self, result: Result, data: Sequence[Measurement], seed: int, goal: Goal | None = None) -> None:
        self.block, self.data, self.goal = result.block, data, goal
        self._draws, self._seed = result.draws, seed
        self._count = _SLOW_RIVALS if result.free_form else _RIVALS
        self.edges = np.array([min(test.d.min() for test in data), max(test.d.max() for test in data)])
        self.edges = np.array([-1, 1]) * np.maximum(self.edges * [-1, 1], 0.01 * np.abs(self.edges).max())

    def draws(self, count: int, seed: int, wary: bool = False) -> list[Element]:
        """The learner's draws, some with another stiffness past the strokes that were reached."""
        random, found = np.random.default_rng([seed, 1]), []
        for block in self._draws(count, seed, wary):
            changes = wary or random.random() < _CHANGE
            found.append(block + self._unseen(random, _WARY_ONSET if wary else _ONSET) if changes else block)
        return found

    def _unseen(self, random: np.random.Generator, onset: float) -> Element:
        """A stop, or the loss of some of the stiffness that is left at the edge."""
        secant, tangent = self._stiffnesses
        stop = random.random() < 0.6
        slope = secant * math.exp(random.uniform(*np.log(_STIFFER))) if stop else -random.uniform(0.1, 0.9) * tangent
        low, high = self.edges * math.exp(random.exponential(onset))
        onward = 2 if stop else 1  # a loss ends, or the block might push outward without bound
        forces = slope * np.array([onward * low, low, 0, 0, high, onward * high])
        return PiecewiseLinear([3 * low, 2 * low, low, high, 2 * high, 3 * high], forces)

    @functools.cached_property
    def _stiffnesses(self) -> tuple[float, float]:
        """The secant stiffness of the largest test, and the block's least tangent in a slow push past the edges."""
        largest = max(self.data, key=lambda test: np.ptp(test.d))
        secant, steps = float(np.ptp(largest.force) / np.ptp(largest.d)), np.linspace(0, 2, 81)
        inputs = {name: np.full(len(steps), values.mean()) for name, values in largest.inputs.items()}
        dt, tangents = 10 * (largest.dt or 1.0), []
        for edge in self.edges:
            push = Motion(dt, edge * steps, np.full(len(steps), edge * steps[1] / dt), inputs, curved=False)
            try:
                tangents.append(np.min(np.diff(free_run(self.block, push)[40:]) / (edge * steps[1])))
            except Error:
                tangents.append(0.0)
        return secant, float(np.clip(min(tangents), 0, secant))

    @functools.cached_property
    def plausible(self) -> list[Element]:
        """The blocks for which a plan must keep within the rig's limits."""
        return self.draws(self._count, self._seed)

    @functools.cached_property
    def rivals(self) -> list[Element]:
        """The blocks from which the doubt is taken."""
        return self.draws(self._count, self._seed, wary=True)

    @functools.cached_property
    def states(self) -> list[Response]:
        """In each case of the goal; none if the block cannot be run through them."""
        try:
            return self.goal.states(self.block) if self.goal else []
        except Stopped:
            raise
        except Error:
            return []

    @functools.cached_property
    def errors(self) -> np.ndarray:
        """For each rival and each case of the goal."""
        assert self.goal is not None
        return np.minimum(np.nan_to_num(self.goal.errors(self.block, self.rivals), nan=math.inf), _MOST_DOUBT)

    @property
    def doubts(self) -> tuple[float, ...]:
        """For each case of the goal. Nothing is known of a voltage that lies outside those of the data."""
        assert self.goal is not None
        if not self.states:
            return (_MOST_DOUBT,)
        doubts = np.quantile(self.errors, LEVEL, axis=0, method="higher")
        return tuple(np.maximum(doubts, float(any(self.untried()))).tolist())

    def doubts_beside(self, earlier: Element | None) -> tuple[float, ...]:
        """At least the change from the block that was learned before; 1 if there was none."""
        assert self.goal is not None
        change = np.nan_to_num(self.goal.errors(self.block, [earlier])[0], nan=1.0) if earlier else 1.0
        return tuple(np.maximum(self.doubts, np.minimum(change, 1.0)).tolist())

    def untried(self) -> Iterator[str]:
        """The inputs that the goal takes outside the range of the data."""
        for name, (low, high) in self.goal.ranges.items() if self.goal else ():
            tried = np.concatenate([test.inputs[name] for test in self.data])
            if max(tried.min() - low, high - tried.max()) > _NEAR * max(np.ptp(tried), abs(low), abs(high)):
                yield name
