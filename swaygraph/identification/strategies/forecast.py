"""What an experiment would do, judged from the measurements so far."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.elastic import Duffing
from swaygraph.blocks.learned.network import Network
from swaygraph.blocks.learned.passive import PassiveNetwork
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.belief import Belief, rough_forces
from swaygraph.identification.freerun.motion import Motion
from swaygraph.identification.hysteresis import has_memory
from swaygraph.identification.learners.passive import passive_fit, sparse_results
from swaygraph.identification.learners.sparse import Selection
from swaygraph.identification.rigs import LIMITED, Input, Response, sampled_inputs, shaken
from swaygraph.identification.samples import Samples, pool
from swaygraph.identification.strategies.base import Exhausted, Situation
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.accuracy.refinement import ROUGH_PASS
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.methods import RK43
from swaygraph.solvers.plan import plan_for

_POINTS = 17.3  # to a cycle of the test set; no whole number, so that the samples move round the loop
_D_KNOTS = np.array([0, 0.05, *np.arange(0.1, 1.15, 0.1), 1.3, 1.6, 2, 3])
_V_KNOTS = np.array([0, 0.04, 0.15, 0.35, 0.65, 1, 1.5])
_BANDS = np.array([0.03, *np.arange(0.09, 0.92, 0.082), 0.97])
_BLIND, _INFORMED = 0.75, 0.9  # the share of a limit that a plan may use, before and after the first measurement
_PLAUSIBLE = 0.98  # the same for every plausible block
_GUESSED_DAMPING = 0.07  # of an oscillator that stands for a specimen of which only motions are known
_LEAST_DAMPING, _TUNINGS = 0.02, np.geomspace(0.2, 5, 49)  # of the oscillators that a guessed specimen may be
_MOST_FORCE = 25.0  # times that of a guess, under the same displacement

Law = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Forecast:
    """Runs experiments on a stand-in for the specimen, which is learned from the measurements so far.

    Before any, it is a duty's own element or a table of the test set's mean force by displacement and by velocity.
    Where those forces must be left unread, it is an oscillator at the test set's frequency.
    It serves planning alone: nothing of it enters a learned block.
    """

    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.learned = [experiment for experiment in situation.experiments if experiment.block is not None]
        self.data = [each.measurement for each in self.learned if each.measurement]
        self.failures = [np.array(each.point) for each in situation.experiments if each.status != "ok"]
        self.guessed = not self.learned and (situation.blind or situation.duty is not None)
        """Whether no measured force has gone into the stand-in."""
        self.doubt = 0.02 if self.learned else 0.06
        """The share by which the stand-in's stiffness may be off."""
        self._models: dict[tuple[int, float], tuple[Element, Model]] = {}

    @functools.cached_property
    def belief(self) -> Belief:
        if known := self.situation.belief():
            return known
        data = self.data or self.situation.tests
        return Belief(sparse_results(Selection(data, 0))[-1], data, self.situation.seed)

    @functools.cached_property
    def wanted(self) -> Response:
        """The states that matter, end to end: those of the test sets, or of the duty with the stand-in."""
        if duty := self.situation.duty:
            runs = (self.belief.states if self.learned else None) or duty.states(duty.guess)
            d, v, force = (np.concatenate(column) for column in list(zip(*runs))[:3])
            return Response(d, v, force)
        return Response(*pool(self.situation.tests)[:3])

    @functools.cached_property
    def reach(self) -> np.ndarray:
        """The largest d and v that matter."""
        if not self.wanted.extent.all():
            raise Exhausted("The device does not move in any run of the duty. Give it a stronger loading.")
        return self.wanted.extent

    @functools.cached_property
    def reached(self) -> np.ndarray:
        """The largest d and v that were measured."""
        return np.max([np.zeros(2), *(measured(test).extent for test in self.data)], axis=0)

    @property
    def hz(self) -> float:
        return self.reach[1] / (math.tau * self.reach[0])

    @functools.cached_property
    def spread(self) -> float:
        """The standard deviation of the force at the states that matter."""
        if not self.situation.blind:
            return float(self.wanted.force.std())
        return float(
            rough_forces(self._stand_in, [_motion(*self.wanted[:2], self.situation.tests[0].dt or 1.0, {})])[0].std()
        )

    def _oscillator(self, hz: float, damping: float) -> Element:
        mass, rate = self.situation.mass or 1.0, math.tau * hz
        return Duffing(mass * rate**2, 0.0, 2 * damping * mass * rate)

    @functools.cached_property
    def _stand_in(self) -> Element:
        situation = self.situation
        if self.guessed:
            return situation.duty.guess if situation.duty else self._oscillator(self.hz, _GUESSED_DAMPING)
        if situation.duty or situation.limits or (self.learned and self.learned[-1].doubts):
            return self.belief.block
        if not self.learned:
            return _tabulated(_outline(pool(situation.tests), self.hz), self.reach)
        block = min(self.learned, key=lambda experiment: experiment.excess).block
        assert block is not None
        if has_memory(block) and (situation.space.fed or not block.inputs) and not situation.blind:
            return block
        if not isinstance(block, PassiveNetwork) or block is not self.learned[-1].block:
            block = passive_fit(pool(self.data), 0)
        return _tabulated(block.force, self.reach)

    def response(self, point: np.ndarray, detuned: float = 0.0, block: Element | None = None) -> Response | None:
        """The states that the experiment at a point would visit, or None if it would diverge.

        The mass is changed by the share `detuned`, which shows whether the experiment is near a jump.
        """
        space, mass, block = self.situation.space, self.situation.mass, block or self._stand_in
        excitation, inputs = space.excitation(space.at(point)), space.inputs(space.at(point))
        dt = min(1 / (_POINTS * self.hz), excitation.pieces.end / 100.3)
        try:
            if mass:
                dt = min(dt, max(excitation.pieces.shortest_period / 4.3, dt / 4))
                return self._shaken(block, excitation, inputs, dt, mass * (1 + detuned))
            dt = min(dt, excitation.spacing or dt, excitation.pieces.shortest_period / _POINTS)
            d = excitation(t := np.arange(0, excitation.pieces.end, dt))
            motion = _motion(d, np.gradient(d, dt), dt, sampled_inputs(inputs, t))
            (force,) = rough_forces(block, [motion])
            return Response(d, motion.v, force, dt, motion.inputs) if np.isfinite(force).all() else None
        except Stopped:
            raise
        except Error:
            return None

    def _shaken(
        self, block: Element, excitation: Waveform, inputs: Mapping[str, Input], dt: float, mass: float
    ) -> Response:
        if inputs or (id(block), mass) not in self._models:
            self._models[id(block), mass] = block, shaken(block, mass, inputs)
        plan = plan_for(self._models[id(block), mass][1])
        solver = ROUGH_PASS if has_memory(block) else RK43(rtol=1e-3)  # states may be stiff
        solution = Solution(loading_for(plan, excitation, None, excitation.pieces.end, dt), solver)  # a Run would warn
        d, v = (solution.values(plan.signal(f"mass.{port}")) for port in "xv")
        quick = isinstance(block, Network) and not block.states
        force = block.force(d, v) if quick else solution.values(plan.signal("specimen.force"))  # type: ignore[attr-defined]
        return Response(d, v, force, dt, sampled_inputs(inputs, dt * np.arange(len(d))))

    def least_stroke(self) -> float:
        """Of the experiments at the corners of the space."""
        corners = itertools.islice(itertools.product((0.0, 1.0), repeat=len(self.situation.space.ranges)), 64)
        responses = (self.response(np.array(corner), block=self.belief.block) for corner in corners)
        return min((float(each.extent[0]) for each in responses if each), default=0.0)

    def overdrive(self, extent: np.ndarray, far: float) -> float:
        """A penalty on passing `far` times the states that matter, or nearing those of an experiment that failed."""
        largest = max((extent / self.reach).max(), 1e-12)
        return 5 * math.log(max(largest / far, 1)) + 50 * math.log(max(largest / self._ceiling, 1))

    def novelty(self, point: np.ndarray) -> float:
        """A reward for a voltage that widens the range of those so far, or else lies far from them."""
        fed = np.isin(list(self.situation.space.ranges), self.situation.space.fed)
        tried = np.array([each.point for each in self.learned] or [0 * point])[:, fed]
        wider = np.ptp([*tried, point[fed]], axis=0) - np.ptp(tried, axis=0)
        return float(30 * wider.sum() + 3 * np.abs(tried - point[fed]).sum(axis=1).min())

    @functools.cached_property
    def _ceiling(self) -> float:
        ceilings, safe = [math.inf], (self.reached / self.reach).max()
        for response in map(self.response, self.failures):
            if response is not None and self.load(response) <= 1:  # otherwise the forecast has learned to avoid it
                unsafe = (response.extent / self.reach).max()
                ceilings.append(max(0.75 * unsafe, (safe + unsafe) / 2) if unsafe > safe else 1.1 * safe)
        return max(min(ceilings), 1e-12)

    def _share(self, response: Response | None) -> float:
        """The largest share of a limit that a response takes."""
        if response is None:
            return math.inf
        limits = self.situation.limits
        return max((np.abs(getattr(response, LIMITED[name])).max() / top for name, top in limits.items()), default=0.0)

    def load(self, response: Response | None) -> float:
        """The largest share of a limit that a response takes, over the share that a plan may use."""
        return self._share(response) / (_INFORMED if self.learned else _BLIND)

    @functools.cached_property
    def _plausible(self) -> list[Element]:
        if self.guessed:
            return [self._oscillator(hz, _LEAST_DAMPING) for hz in self.hz * _TUNINGS] * bool(self.situation.mass)
        return list(self.belief.plausible)

    def _loads(self, point: np.ndarray) -> Iterator[float]:
        for detuned in (0.0, -self.doubt, self.doubt)[: 3 if self.situation.mass else 1]:
            yield self.load(response := self.response(point, detuned))
        if self.guessed and response and not self.situation.mass:
            yield self._share(response._replace(force=_MOST_FORCE * response.force))
        for i, block in enumerate(self._plausible):
            response = self.response(point, block=block)
            if (load := self._share(response) / _PLAUSIBLE) > 1:  # it is likely to bar the next point too
                self._plausible.insert(0, self._plausible.pop(i))
            yield load

    def worst_load(self, point: np.ndarray) -> float:
        """The load of the stand-in or, while that is only a guess, the largest of any plausible block."""
        return max(self._loads(point)) if self.guessed else self.load(self.response(point))

    def allows(self, point: np.ndarray) -> bool:
        """Whether the experiment at a point stays within the rig's limits for every plausible block."""
        return not self.situation.limits or all(load <= 1 for load in self._loads(point))

    def nothing_allowed(self) -> Exhausted:
        limits = " and ".join(f"{name} {limit:g}" for name, limit in self.situation.limits.items())
        expected = f"to pass the rig's limits ({limits})" if limits else "to diverge"
        return Exhausted(f"Every excitation left in the space is expected {expected}. Let the space hold gentler ones.")


def measured(test: Measurement) -> Response:
    return Response(*pool([test])[:3])


def _motion(d: np.ndarray, v: np.ndarray, dt: float, inputs: Mapping[str, np.ndarray]) -> Motion:
    return Motion(dt, d, v, inputs, curved=False)


def _outline(tested: Samples, hz: float) -> Law:
    d, v, force, _ = tested
    secant = np.ptp(force) / np.ptp(d)
    least = 0.01 * secant / (math.tau * hz)
    viscous = v * ((force - force.mean() - secant * d) @ v / (v @ v))
    damper = _means(v, force - _means(d, force - viscous, 0.02 * secant)(d), least)
    spring = _means(d, force - damper(v), 0.02 * secant)
    rest = damper(np.zeros(1))
    return lambda d, v: spring(d) + rest + np.sign(v) * np.maximum(np.sign(v) * (damper(v) - rest), least * np.abs(v))


def _means(x: np.ndarray, force: np.ndarray, least: float) -> Callable[[np.ndarray], np.ndarray]:
    """The line through the mean force in each band of x, continued at a slope of at least `least`."""
    band = np.digitize(x, x.min() + np.ptp(x) * _BANDS)
    places, heights = np.transpose([(x[band == i].mean(), force[band == i].mean()) for i in np.unique(band)])
    first, last = np.maximum(np.diff(heights) / np.diff(places), least)[[0, -1]] if len(places) > 1 else (least, least)

    def line(x: np.ndarray) -> np.ndarray:
        return (
            np.interp(x, places, heights) + first * np.minimum(x - places[0], 0) + last * np.maximum(x - places[-1], 0)
        )

    return line


def _tabulated(force: Law, reach: np.ndarray) -> Network:
    """A piecewise-linear spring beside such a damper. Whatever the law, this runs on one compiled kernel."""
    weights, biases, slopes, across = [], [], [], reach[0] * np.array([[-0.6], [-0.2], [0.2], [0.6]])
    for axis, knots in enumerate((reach[0] * _D_KNOTS, reach[1] * _V_KNOTS)):
        for sign in (1, -1):
            values = force(across, sign * knots).mean(axis=0) if axis else force(sign * knots, np.zeros(1))
            slopes += np.diff(np.diff(values) / np.diff(knots), prepend=0).tolist()
            weights += [sign * np.eye(2)[axis]] * (len(knots) - 1)
            biases += (-knots[:-1]).tolist()
    return Network(weights=[weights, [slopes]], biases=[biases, force(np.zeros(1), np.zeros(1))], activation="relu")
