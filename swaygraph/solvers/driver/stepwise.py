"""One step of a `Simulator`: a short timeline, a pass through it, and what is carried to the next.

A step changes the `Stepwise` state only once it has succeeded, and depends on nothing else. So a step that fails leaves
no trace, and a state that is put back gives the same bits again.
"""

import math

from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import Floats, Ints, Struct
from swaygraph.native.simd import call
from swaygraph.solvers.context import DONE, OUTPUT, RESOLUTION, Context
from swaygraph.solvers.driver.loop import go_to
from swaygraph.solvers.driver.observers import PEAKS
from swaygraph.solvers.driver.timeline import breakpoints, ends_at, following
from swaygraph.solvers.program.interpreter import copy

BAD_INPUT, BAD_OUTPUT, OUTGROWN = range(7, 10)
"""What a step returns besides the driver's own results. The last says that the thresholds must be fitted again."""
ORIGIN, COUNT, DT, IS_STIFF, SURVEYED_AT, CREEP, IMPLICIT, _PROPOSAL, _STEPS, _REVIEW_IN, _REVIEW_GAP = range(11)
_PROBE, _SEEN_STEPS, _SEEN_TIME, _SEEN_INTERVAL, _NEXT_SWITCH, _SWITCH_GAP, CARRIED = range(11, 18)
"""The entries of `carried`. The time is ORIGIN + COUNT DT. The observer's peaks follow, and then those at the last
fit of the thresholds."""


class Stepwise(Struct):
    driver: int
    budget: int
    open: int
    """Whether a step has been begun and not closed."""
    restarts: int
    """Whether the next step starts afresh. Only a multistep method has a past to keep."""
    cadences: Floats
    cadence_count: int
    times: Floats
    flags: Ints
    inputs: int
    given: Floats
    held: Floats
    """The inputs as they were passed, and as the sources read them."""
    outputs: int
    opening: Floats
    ending: Floats
    """As `Records.closing` and `Records.ending`, after the last step that succeeded."""
    sources: Floats
    scale: Floats
    carried: Floats


@entry
def step(run: Context, own: Stepwise) -> int:
    """Begin a step, or go on with one that is open. Returns `DONE` once it is closed."""
    if not own.open:
        for i in range(own.inputs):
            if not abs(own.given[i]) < math.inf:
                return BAD_INPUT
            own.held[i] = own.given[i]
        _begin(run, own)
    status = call(own.driver, run, own.budget)
    if status != DONE or run.clock.status != DONE:
        return status if status != DONE else int(run.clock.status)
    for i in range(own.outputs):
        if not abs(run.records.samples.values[i]) < math.inf:
            return BAD_OUTPUT
    if run.observer.hook and _outgrown(run, own):
        return OUTGROWN
    _close(run, own)
    return DONE


@inline
def _begin(run: Context, own: Stepwise) -> None:
    clock, control, stiffness, carried = run.clock, run.control, run.stiffness, own.carried
    now, then = carried[ORIGIN] + carried[COUNT] * carried[DT], carried[ORIGIN] + (carried[COUNT] + 1) * carried[DT]
    _lay_out(run, own, now, then)
    own.open, clock.first_time, clock.final_time, run.delays.held = 1, now, then, now
    if not own.restarts:
        clock.interval, clock.live = -1, 1.0
        return
    go_to(run, 0, own.opening, own.scale)
    if carried[_PROPOSAL] and not run.stepper.multistep:
        control.proposal, control.steps, run.events.probe = carried[_PROPOSAL], int(carried[_STEPS]), carried[_PROBE]
        control.review_in, control.review_gap = carried[_REVIEW_IN], carried[_REVIEW_GAP]
        stiffness.steps, stiffness.time = int(carried[_SEEN_STEPS]), carried[_SEEN_TIME]
        stiffness.interval, stiffness.switch_gap = int(carried[_SEEN_INTERVAL]), int(carried[_SWITCH_GAP])
        stiffness.next_switch = int(carried[_NEXT_SWITCH])
        if stiffness.switching and stiffness.implicit:
            stiffness.implicit = int(carried[IMPLICIT])
    for i in range(run.observer.reading.size if run.observer.hook else 0):
        run.observer.reading.values[PEAKS * run.observer.reading.size + i] = carried[CARRIED + i]


@inline
def _lay_out(run: Context, own: Stepwise, now: float, then: float) -> None:
    """The step's breakpoints, and one more, so that the outputs see an input's next piece as a whole run's do."""
    table, count, times, flags = own.cadences, own.cadence_count, own.times, own.flags
    size = breakpoints(table, count, now, then, times, flags) - 1
    flags[size] |= OUTPUT
    times[size + 1] = min(following(table, count, then * (1 + 2 * RESOLUTION))[0], 2 * then - now)
    run.clock.last, run.clock.intervals[0] = size, size + (not ends_at(table, count, then))


@inline
def _outgrown(run: Context, own: Stepwise) -> bool:
    """Whether the time, or a peak that the thresholds follow, has doubled since they were fitted."""
    size, values = run.observer.reading.size, run.observer.reading.values
    found = own.carried[COUNT] >= 2 * own.carried[SURVEYED_AT]
    for i in range(size):
        found |= values[PEAKS * size + i] > 2 * own.carried[CARRIED + size + i]
    return found


@inline
def _close(run: Context, own: Stepwise) -> None:
    control, stiffness, carried = run.control, run.stiffness, own.carried
    copy(own.opening, run.records.closing, run.kept)
    copy(own.ending, run.records.ending, run.kept)
    copy(own.scale, control.scale, run.moving)
    for i in range(run.inputs.count):
        own.sources[i] = (run.side if run.stepper.multistep else run.work)[run.places.sources + i]
    own.open, own.restarts, carried[COUNT] = 0, not run.stepper.multistep, carried[COUNT] + 1
    carried[_PROPOSAL], carried[_STEPS], carried[_PROBE] = control.proposal, control.steps, run.events.probe
    carried[_REVIEW_IN] = control.review_in
    carried[_REVIEW_GAP] = control.review_gap
    carried[IMPLICIT] = stiffness.implicit
    carried[_SEEN_STEPS], carried[_SEEN_TIME] = stiffness.steps, stiffness.time
    carried[_SEEN_INTERVAL] = stiffness.interval - run.clock.interval
    carried[_NEXT_SWITCH], carried[_SWITCH_GAP] = stiffness.next_switch, stiffness.switch_gap
    for i in range(run.observer.reading.size if run.observer.hook else 0):
        carried[CARRIED + i] = run.observer.reading.values[PEAKS * run.observer.reading.size + i]
