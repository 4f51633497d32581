"""States that settle after a step or a jump: one that is clipped to its limit, or a switch that has been thrown."""

from swaygraph.native.jit import jit
from swaygraph.native.memory import Each
from swaygraph.native.simd import anywhere, each, get, larger, put, update
from swaygraph.solvers.context import Context
from swaygraph.solvers.driver.evaluation import compute, refresh, taped
from swaygraph.solvers.program.interpreter import copy


@jit
def settle(run: Context, mask: Each) -> None:
    """Apply the `settle` laws until nothing changes, and note on which side of its event each guard now is."""
    events, latches, guarded = run.events, run.events.settling, run.events.guards.size > 0
    values, block = latches.reading.values, -1
    for _ in range(4 + 2 * latches.count if latches.count else 0):
        compute(run, latches.reading.program, run.work, values)
        if run.stepper.multistep and latches.contiguous:
            copy(run.work + latches.places[0], values, latches.reading.size)
            return
        taped(run, run.taping.latch, 0)
        changed, block = each(run, 0.0), -1
        for i in range(latches.count):
            new, old = get(run, values, i * run.lanes), get(run, run.work, latches.places[i])
            moves = mask * (abs(new - old) > 0)
            # Switches that bear on each other can cycle, so where there are events one block goes at a time.
            if anywhere(moves) and (block < 0 or not guarded or latches.phases[i] == block):
                put(run, run.work, latches.places[i], update(moves, new, old))
                changed, block = larger(moves, changed), latches.phases[i]
        if block < 0 or run.stepper.multistep:  # its next step computes the rates anyway
            break
        for i in range(events.loops):
            run.work[events.loop_flags[i]] = run.side[events.loop_flags[i]] = 0.0
        refresh(run, changed)
        taped(run, run.taping.jump, 0)
        if not guarded:
            break
    if guarded:
        if events.probe < 0:  # just after an event
            events.probe = -events.probe
        elif events.probe:  # if the switches still cycle, look further on
            events.probe = 100 * events.probe if block >= 0 and events.probe < 0.01 else 0.0
        compute(run, events.guards.program, run.work, events.guards.values)
