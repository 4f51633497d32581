"""What an experiment would do, judged from the measurements so far."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.network import Network
from swaygraph.blocks.learned.passive import PassiveNetwork
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import Motion
from swaygraph.identification.hysteresis import has_memory
from swaygraph.identification.learners.passive import passive_fit
from swaygraph.identification.rigs import LIMITED, shaken
from swaygraph.identification.samples import Samples, pool
from swaygraph.identification.strategies.base import Exhausted, Situation
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.methods import RK43
from swaygraph.solvers.plan import plan_for

_POINTS = 17.3  # to a cycle of the test set; no whole number, so that the samples move round the loop
_D_KNOTS = np.array([0, 0.05, *np.arange(0.1, 1.15, 0.1), 1.3, 1.6, 2, 3])
_V_KNOTS = np.array([0, 0.04, 0.15, 0.35, 0.65, 1, 1.5])
_BANDS = np.array([0.03, *np.arange(0.09, 0.92, 0.082), 0.97])
_BLIND, _INFORMED = 0.75, 0.9  # the share of a limit that a plan may use, before and after the first measurement

Law = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Response(NamedTuple):
    d: np.ndarray
    v: np.ndarray
    force: np.ndarray


class Forecast:
    """Runs experiments on a stand-in for the specimen.

    Before any measurement, that is a table of the test set's mean force by displacement and by velocity.
    It serves planning alone: nothing of it enters a learned block.
    """

    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.learned = [experiment for experiment in situation.experiments if experiment.block is not None]
        self.doubt = 0.02 if self.learned else 0.06
        """The share by which the stand-in's stiffness may be off."""
        self._models: dict[float, Model] = {}

    @functools.cached_property
    def tested(self) -> Samples:
        return pool(self.situation.tests)

    @functools.cached_property
    def reach(self) -> np.ndarray:
        """The largest d and v of the test sets."""
        return np.abs(self.tested.range).max(axis=1)

    @property
    def hz(self) -> float:
        return self.reach[1] / (math.tau * self.reach[0])

    @functools.cached_property
    def _stand_in(self) -> Element:
        if not self.learned:
            return _tabulated(_outline(self.tested, self.hz), self.reach)
        block = min(self.learned, key=lambda experiment: experiment.excess).block
        assert block is not None
        if has_memory(block) and not block.inputs:
            return block
        if not isinstance(block, PassiveNetwork) or block is not self.learned[-1].block:
            block = passive_fit(pool([each.measurement for each in self.learned if each.measurement]), 0)
        return _tabulated(block.force, self.reach)

    def response(self, point: np.ndarray, detuned: float = 0.0) -> Response | None:
        """The states that the experiment at a point would visit, or None if it would diverge.

        The mass is changed by the share `detuned`, which shows whether the experiment is near a jump.
        """
        space, mass = self.situation.space, self.situation.mass
        excitation = space.excitation(space.at(point))
        dt = min(1 / (_POINTS * self.hz), excitation.pieces.end / 100.3)
        try:
            return self._shaken(excitation, dt, mass * (1 + detuned)) if mass else self._driven(excitation, dt)
        except Error:
            return None

    def _shaken(self, excitation: Waveform, dt: float, mass: float) -> Response:
        block = self._stand_in
        if mass not in self._models:
            self._models[mass] = shaken(block, mass)
        plan = plan_for(self._models[mass])
        solution = Solution(loading_for(plan, excitation, None, None, dt), RK43(rtol=1e-3))  # a Run would add cautions
        d, v = (solution.values(plan.signal(f"mass.{port}")) for port in "xv")
        quick = isinstance(block, Network) and not block.states
        return Response(d, v, block.force(d, v) if quick else solution.values(plan.signal("specimen.force")))  # type: ignore[attr-defined]

    def _driven(self, excitation: Waveform, dt: float) -> Response:
        dt = min(dt, excitation.spacing or dt, excitation.pieces.shortest_period / _POINTS)
        d = excitation(np.arange(0, excitation.pieces.end, dt))
        v = np.gradient(d, dt)
        return Response(d, v, free_run(self._stand_in, Motion(dt, d, v, {}, curved=False)))

    def load(self, response: Response | None) -> float:
        """The largest share of a limit that a response takes, over the share that a plan may use."""
        if response is None:
            return math.inf
        shares = [np.abs(getattr(response, LIMITED[name])).max() / top for name, top in self.situation.limits.items()]
        return max(shares, default=0.0) / (_INFORMED if self.learned else _BLIND)

    def allows(self, point: np.ndarray) -> bool:
        """Whether the experiment at a point should stay within the rig's limits."""
        cases = (self.response(point, detuned) for detuned in (0.0, -self.doubt, self.doubt))
        return not self.situation.limits or all(self.load(response) <= 1 for response in cases)

    def nothing_allowed(self) -> Exhausted:
        limits = " and ".join(f"{name} {limit:g}" for name, limit in self.situation.limits.items())
        expected = f"to pass the rig's limits ({limits})" if limits else "to diverge"
        return Exhausted(f"Every excitation left in the space is expected {expected}. Let the space hold gentler ones.")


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
