"""The speeds below which an element counts as at rest. They are shares of what the run itself reaches, in any units.

Rough passes find that out, starting from values that suit a building, until the thresholds fit the motion.
"""

import numpy as np

from swaygraph.graphs.rows import joined
from swaygraph.solvers.accuracy.refinement import ROUGH_PASS
from swaygraph.solvers.driver.observers import PEAKS, watch_ends
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.plan import Plan, plan_for
from swaygraph.solvers.workspace import borrowed

ROUNDS = 12
_NEAR, _LEAST = 10, 1e-150
_STUCK = 1e3  # a model that is never this many times faster than its sliders' rest does not move at all


def _mobilities(plan: Plan) -> np.ndarray:
    """For each slider, the largest acceleration that a unit of its force gives to a mass."""
    if plan.circuit.settings and plan.circuit.sliders:  # a mass that is a setting does not show in the linear rows
        plan = plan_for(plan.lowered.model, tuple(plan.forced))
    circuit = plan.circuit
    rates = plan.system.rows.take(joined([group.rates for group in circuit.states if group.kind == "v"]))
    found = np.zeros(circuit.size)
    np.maximum.at(found, rates.columns, np.abs(rates.values[:, 0]))
    return found[joined([reactions for _, _, reactions in circuit.sliders])]


class Thresholds:
    """Those of a plan's sliders and dashpots. They are states, at `places`, and follow the peaks of `readout`."""

    def __init__(self, plan: Plan) -> None:
        circuit = plan.circuit
        rests, steadies, reactions = (joined([each[i] for each in circuit.sliders]) for i in range(3))
        creeps, strokes, speeds = (joined([each[i] for each in circuit.dashpots]) for i in range(3))
        moving = [group for group in circuit.states if group.kind == "v"]
        positions = joined([group.ids for group in circuit.states if group.kind == "x"])
        self._watched = [reactions, strokes, speeds, joined([group.ids for group in moving]), positions]
        self._pull = plan.lowered.model.steady.pull
        self._mobilities, self._sliders = _mobilities(plan), len(rests)
        self.readout, self.places = plan.readout(*self._watched), plan.layout.place[joined([rests, steadies, creeps])]

    def first_noise(self, states: np.ndarray, duration: float) -> tuple[float, float]:
        """`Loading.noise`, before anything is known of the motion."""
        rest = float(states[self.places[0]]) if self._sliders else 0.0
        return rest * duration, rest

    def fit(
        self, states: np.ndarray, peaks: np.ndarray, loaded: float, duration: float, rtol: float
    ) -> tuple[bool, tuple[float, float]]:
        """Set the thresholds in `states`. Returns whether they were about right already, and `Loading.noise`."""
        parts = zip(self.readout.starts, self._watched)
        force, d, v, fastest, farthest = (peaks[first:][: len(ids)] for first, ids in parts)
        speed = max(fastest.max(initial=0), v.max(initial=0))
        # While a slider sticks, rounding leaves a share of the acceleration that its force would give.
        push = (force * self._mobilities).max(initial=self._pull)
        rest, steady = max(1e-12 * speed, 1e-13 * push * loaded), max(1e-9 * push, 1e-11 * speed / loaded)
        creep = np.maximum(rtol * np.minimum(1e-3 * v, 0.1 * d / duration), 1e-13 * max(speed, self._pull * loaded))
        found = np.concatenate([np.full(self._sliders, rest), np.full(self._sliders, steady), creep])
        before, noise = states[self.places], (0.0, 0.0)
        found = states[self.places] = np.where((found > _LEAST) & (found < 1 / _LEAST), found, before)
        if self._sliders and speed > _STUCK * found[0]:
            noise = min(found[0] * duration, 1e-7 * farthest.max(initial=0)), min(found[0], 1e-7 * speed)
        elif self._sliders:
            noise = _STUCK * found[0] * duration, found[0]
        return bool(np.abs(np.log(found / before)).max() < np.log(_NEAR)), noise


def has_thresholds(plan: Plan) -> bool:
    return bool(plan.circuit.sliders or plan.circuit.dashpots)


def survey(loading: Loading, rtol: float = 1e-4) -> None:
    """Set the thresholds in `loading.start`, and `loading.noise`, unless that is done."""
    if loading.surveyed or not has_thresholds(loading.plan):
        return
    thresholds, loading.start, loading.surveyed = Thresholds(loading.plan), loading.start.copy(), True
    loading.noise = thresholds.first_noise(loading.start[:, 0], loading.loaded)
    for _ in range(ROUNDS):
        with borrowed(loading.plan) as workspace:
            workspace.load(loading, loading.timeline(checked=True))
            peaks = workspace.watch(watch_ends, thresholds.readout)[PEAKS]
            workspace.attempt(ROUGH_PASS.only_pass, workspace.least_scale())
        fitted, loading.noise = thresholds.fit(loading.start[:, 0], peaks, loading.loaded, loading.duration, rtol)
        if fitted:
            break
