"""Taking a `Snapshot` of a single case, and putting back what it holds besides the states."""

import math
from collections.abc import Mapping

import numpy as np

from swaygraph.solvers.context import Context
from swaygraph.solvers.driver import delays
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.snapshot import Past, Snapshot
from swaygraph.solvers.steppers.adams import PAST


def snapshot(run: Context, time: float, origins: Mapping[tuple[str, bytes], float], chosen: Pass) -> Snapshot:
    """At the end of a pass."""
    past = None
    if chosen.multistep in ("adams", "exponential"):
        inputs = run.inputs
        values = inputs.offsets + inputs.slopes * run.clock.elapsed[0]
        rates = np.roll(_memory(run, chosen), -run.control.steps if chosen.multistep == "adams" else 0, axis=0)
        past = Past((chosen.multistep, run.control.limit[0]), rates, np.array([values, inputs.earlier_slopes]))
    slots = delays.pending(run.delays, time) if run.delays.count else None
    return Snapshot(run.records.closing[:, None].copy(), time, origins, slots, run.control.scale.copy(), past)


def recall(run: Context, start: Snapshot, chosen: Pass) -> None:
    """After a restart."""
    if run.delays.count:
        delays.refill(run.delays, start.slots, start.time)
    if not start.past or start.past.key[0] != chosen.multistep:
        return
    (_, step), rates, lines = start.past
    memory = _memory(run, chosen)
    fits = (rates.shape, lines.shape[1]) == (memory.shape, run.inputs.count)
    if fits and math.isclose(step, run.method.longest[0], rel_tol=1e-6):
        memory[:], (run.inputs.offsets[:], run.inputs.earlier_slopes[:]) = rates, lines
        run.clock.fresh, run.control.limit[0], run.control.jumped[0] = 0, step, 1


def _memory(run: Context, chosen: Pass) -> np.ndarray:
    if chosen.multistep == "adams":
        return run.stages[run.moving :][: PAST * run.moving].reshape(PAST, -1)
    return run.work[run.places.past :][: run.method.remembered]
