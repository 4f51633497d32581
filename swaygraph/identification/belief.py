"""What a campaign holds possible after some measurements, and how much that leaves in doubt."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.piecewise import PiecewiseLinear
from swaygraph.blocks.elements.relief import Relief
from swaygraph.blocks.learned.memory import MemoryNetwork
from swaygraph.errors import Error
from swaygraph.identification.discrepancy import Discrepancy
from swaygraph.identification.duty import Duty
from swaygraph.identification.freerun.force import Specimen, free_run, terms_of
from swaygraph.identification.freerun.motion import Motion, motion_of
from swaygraph.identification.freerun.states import Accuracy
from swaygraph.identification.learners.base import Result, criterion
from swaygraph.identification.learners.passive import plain_results
from swaygraph.identification.rigs import Response, needed_inputs
from swaygraph.signals.measurement import Measurement
from swaygraph.solvers.interrupts import Stopped

LEVEL = 0.9
"""The doubt is the error that this share of the rival blocks stay within."""
_RIVALS, _SLOW_RIVALS = 40, 12  # the latter for a learned memory, whose runs take far longer
_MOST_DOUBT = 100.0
_CHANGE = 0.5  # the chance that the stiffness changes somewhere past the largest stroke so far
_ONSET, _WARY_ONSET = 0.5, 0.15  # the mean log of the stroke at which it does, over that largest one
_STIFFER = (0.3, 10.0)  # what a stop adds, over the secant stiffness
_FELT = 0.02  # of the range of the force
_NEAR = 0.05  # of an input's range; so far past the data it is taken to act alike
_GAP = 0.35  # of that range; so far from every level that was tried, the law between them is unknown
_EVIDENT = 5.0  # the log of the odds at which a law is taken to be wrong
_SHARES = (0.1, 0.02, 0.004)  # of a test set's motion


class Goal(Protocol):
    """Some cases in which a block is to be right."""

    def states(self, block: Element) -> list[Response]: ...

    def errors(self, block: Element, others: Sequence[Element]) -> np.ndarray:
        """Its error in each case, with a row for each other block as the truth."""


class SmallAmplitudes:
    """The force under the test sets' motions scaled down, but not below the `least` stroke that a rig can make."""

    def __init__(self, tests: Sequence[Measurement], least: float) -> None:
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
        self.judged = result.block
        """The block whose error is in question."""
        self._draws, self._seed = result.draws, seed
        slow = any(isinstance(part, MemoryNetwork) for part in terms_of(self.block).values())
        self._count = _SLOW_RIVALS if slow else _RIVALS
        self.edges = np.array([min(test.d.min() for test in data), max(test.d.max() for test in data)])
        self.edges = np.array([-1, 1]) * np.maximum(self.edges * [-1, 1], 0.01 * np.abs(self.edges).max())

    def draws(self, count: int, seed: int, wary: bool = False) -> list[Element]:
        """The learner's draws, some with another stiffness, or less damping, past the motions that were reached."""
        random, valves, found = np.random.default_rng([seed, 1]), np.random.default_rng([seed, 3]), []
        for block in self._draws(count, seed, wary):
            changes = wary or random.random() < _CHANGE
            found.append(block + self._unseen(random, _WARY_ONSET if wary else _ONSET) if changes else block)
            if self._damping and (wary or valves.random() < _CHANGE):
                onset = self._speed * math.exp(valves.exponential(_WARY_ONSET if wary else _ONSET))
                found[-1] += Relief(valves.uniform(0.1, 0.9) * self._damping, onset)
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
    def _speed(self) -> float:
        """The largest so far."""
        return max(float(np.abs(motion_of(test).v).max()) if test.dt else 0.0 for test in self.data)

    @functools.cached_property
    def _damping(self) -> float:
        """How the block's force in mid-stroke rises from that speed to twice as much; 0 where that hardly counts."""
        if not self._speed:
            return 0.0
        d, forces = np.linspace(self.edges[0], 0, 41), []
        inputs = {name: np.full(len(d), values.mean()) for name, values in self.data[-1].inputs.items()}
        with _unless_it_fails():
            for speed in (self._speed, 2 * self._speed):
                push = Motion((d[1] - d[0]) / speed, d, np.full(len(d), speed), inputs, curved=False)
                forces.append(free_run(self.block, push)[-1])
            rise = min(forces[1] - forces[0], forces[0])
            return float(rise / self._speed) if rise > _FELT * max(np.ptp(test.force) for test in self.data) else 0.0
        return 0.0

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
        with _unless_it_fails():
            return self.goal.states(self.block) if self.goal else []
        return []

    @functools.cached_property
    def errors(self) -> np.ndarray:
        """For each rival and each case of the goal."""
        return np.minimum(np.nan_to_num(self._errors(), nan=math.inf), _MOST_DOUBT)

    def _errors(self) -> np.ndarray:
        assert self.goal is not None
        return self.goal.errors(self.judged, self.rivals)

    def gaps(self, which: Sequence[int], motions: Sequence[Motion]) -> list[np.ndarray]:
        """For each motion, the force of each of these rivals less that of the judged block."""
        own, *others = (rough_forces(block, motions) for block in (self.judged, *(self.rivals[i] for i in which)))
        return [np.nan_to_num(np.array(rows) - force, posinf=0, neginf=0) for force, *rows in zip(own, *others)]

    @property
    def doubts(self) -> tuple[float, ...]:
        """For each case of the goal."""
        if not self.states:
            return (_MOST_DOUBT,)
        return tuple(np.quantile(self.errors, LEVEL, axis=0, method="higher").tolist())


class DutyBelief(Belief):
    """No test set checks the block, so the belief must allow for a wrong form of law.

    With a `second_opinion`, it rests on the default learner's terms wherever they explain the data better than the
    `result` does. Either way each rival also gives some of the force that is left unexplained. `earlier` is the block
    from the experiment before.
    """

    goal: Duty

    def __init__(
        self,
        result: Result,
        data: Sequence[Measurement],
        seed: int,
        duty: Duty,
        earlier: Element | None,
        second_opinion: bool,
    ) -> None:
        account = result
        if second_opinion:
            with _unless_it_fails():
                other = duty.choose(plain_results(data, seed)[0], data)
                if {*needed_inputs(other.block)} == {*needed_inputs(result.block)}:  # its draws take the same wires
                    account = min(other, result, key=lambda each: criterion(each.block, data))
        super().__init__(account, data, seed, duty)
        self.judged, self._free_form, self._earlier = result.block, account.free_form, earlier

    @functools.cached_property
    def _discrepancy(self) -> Discrepancy:
        forces = [free_run(self.block, motion_of(test)) for test in self.data]
        return Discrepancy(self.data, forces, self._count, self._seed)

    def _errors(self) -> np.ndarray:
        with _unless_it_fails():
            added = zip(*(self._discrepancy.forces(run.motion) for run in self.states))
            return self.goal.errors(self.judged, self.rivals, list(added))
        return np.full((self._count, len(self.states)), math.inf)

    def gaps(self, which: Sequence[int], motions: Sequence[Motion]) -> list[np.ndarray]:
        return [gap + self._discrepancy.forces(m)[which] for gap, m in zip(super().gaps(which, motions), motions)]

    @property
    def runs(self) -> bool:
        """Whether the model can be run with the judged block."""
        return bool(self.states) and bool((self.errors < _MOST_DOUBT).any())

    @property
    def doubts(self) -> tuple[float, ...]:
        """Nothing is known of an untried voltage, and a law that only imitates may change as much as it last did."""
        least = np.array(float(any(self.untried())))
        if not least and self.runs and (self._free_form or self._discrepancy.evidence > _EVIDENT):
            least = np.fmin(self.goal.errors(self.judged, [self._earlier])[0] if self._earlier else 1.0, 1.0)
        return tuple(np.maximum(super().doubts, least).tolist())

    def untried(self) -> Iterator[str]:
        """The inputs that the duty takes outside the range of the data, or for long into a wide gap between them."""
        for name, wanted in self.goal.fed.items():
            tried = np.unique(np.concatenate([test.inputs[name] for test in self.data]))
            past = max(tried[0] - wanted.min(), wanted.max() - tried[-1])
            below, above = tried[np.clip(np.searchsorted(tried, wanted) - [[1], [0]], 0, len(tried) - 1)]
            within = np.quantile(np.minimum(wanted - below, above - wanted), 1 - _NEAR)
            if past > _NEAR * max(np.ptp(tried), np.abs(wanted).max()) or within > _GAP * np.ptp(tried):
                yield name


@contextlib.contextmanager
def _unless_it_fails() -> Iterator[None]:
    """Go on after an `Error`, but not after the user's interruption."""
    try:
        yield
    except Stopped:
        raise
    except Error:
        pass
