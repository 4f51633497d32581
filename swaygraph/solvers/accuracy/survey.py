"""The speeds below which an element counts as at rest. They are shares of what the run itself reaches, in any units.

Rough passes find that out, starting from values that suit a building, until the thresholds fit the motion.
"""

import numpy as np

from swaygraph.graphs.rows import joined
from swaygraph.solvers.accuracy.refinement import ROUGH_PASS
from swaygraph.solvers.driver.observers import PEAKS, watch_ends
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.workspace import borrowed

_ROUNDS, _NEAR, _LEAST = 12, 10, 1e-150
_STUCK = 1e3  # a model that is never this many times faster than its sliders' rest does not move at all


def survey(loading: Loading, rtol: float = 1e-4) -> None:
    """Set the thresholds in `loading.start`, and `loading.noise`, unless that is done."""
    plan, circuit = loading.plan, loading.plan.circuit
    if not (circuit.sliders or circuit.dashpots) or loading.surveyed:
        return
    rests, steadies, reactions = (joined([each[i] for each in circuit.sliders]) for i in range(3))
    creeps, strokes, speeds = (joined([each[i] for each in circuit.dashpots]) for i in range(3))
    moving = [group for group in circuit.states if group.kind == "v"]
    rates = plan.system.rows.take(joined([group.rates for group in moving]))
    mobilities = np.zeros(circuit.size)
    np.maximum.at(mobilities, rates.columns, np.abs(rates.values[:, 0]))
    positions = joined([group.ids for group in circuit.states if group.kind == "x"])
    watched = [reactions, strokes, speeds, joined([group.ids for group in moving]), positions]
    readout, places = plan.readout(*watched), plan.layout.place[joined([rests, steadies, creeps])]
    loading.start, loading.surveyed, duration = loading.start.copy(), True, loading.loaded
    if len(rests):
        loading.noise = loading.start[places[0], 0] * duration, loading.start[places[0], 0]
    for _ in range(_ROUNDS):
        with borrowed(plan) as workspace:
            workspace.load(loading, loading.timeline(checked=True))
            peaks = workspace.watch(watch_ends, readout)[PEAKS]
            workspace.attempt(ROUGH_PASS.only_pass, workspace.least_scale())
        force, d, v, fastest, farthest = (peaks[first:][: len(ids)] for first, ids in zip(readout.starts, watched))
        speed = max(fastest.max(initial=0), v.max(initial=0))
        # While a slider sticks, rounding leaves a share of the acceleration that its force would give.
        push = (force * mobilities[reactions]).max(initial=0)
        rest, steady = max(1e-12 * speed, 1e-13 * push * duration), max(1e-9 * push, 1e-11 * speed / duration)
        creep = np.maximum(rtol * np.minimum(1e-3 * v, 0.1 * d / loading.duration), 1e-13 * speed)
        found = np.concatenate([np.full(len(rests), rest), np.full(len(rests), steady), creep])
        before = loading.start[places, 0]
        found = np.where((found > _LEAST) & (found < 1 / _LEAST), found, before)
        loading.start[places, 0] = found
        if len(rests):
            loading.noise = _STUCK * found[0] * loading.duration, found[0]
            if speed > _STUCK * found[0]:
                drift = min(found[0] * loading.duration, 1e-7 * farthest.max(initial=0))
                loading.noise = drift, min(found[0], 1e-7 * speed)
        if np.abs(np.log(found / before)).max() < np.log(_NEAR):
            break
