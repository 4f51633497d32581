"""What happens at an instant: events that end a step, states that settle after it, and sampled blocks' ticks."""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.simd import larger, smaller
from swaygraph.solvers.context import RESOLUTION, March
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.steppers.runge_kutta import attempt, look, refresh

_PROBE = 1e-8
_PRECISION = 1e-13  # of an event's time, as a share of the step


@entry
def settle(run: March, _: int, __: int) -> int:
    """Apply the `settle` laws until nothing changes, and note on which side of its event each guard now is."""
    latches, values = run.settle, run.settle.reading.values
    block = -1
    for _ in range(4 + 2 * latches.count if latches.count else 0):
        execute(latches.reading.program, run.work, values)
        block = -1
        for i in range(latches.count):
            # Switches that bear on each other can cycle, so where there are events one block goes at a time.
            turn = block < 0 or not run.guards.size or latches.phases[i] == block
            if turn and abs(values[i] - run.work[latches.places[i]]) > 0:
                run.work[latches.places[i]], block = values[i], latches.phases[i]
        if block < 0:
            break
        for i in range(run.loops):
            run.work[run.loop_flags[i]] = run.side[run.loop_flags[i]] = 0.0
        refresh(run)
        if not run.guards.size:
            break
    if run.guards.size:
        if run.probe:  # it is negative just after the event; if the switches still cycle, look further on
            run.probe = -run.probe if run.probe < 0 else 100 * run.probe if block >= 0 and run.probe < 0.01 else 0.0
        execute(run.guards.program, run.work, run.guards.values)
    return 0


@entry
def tick(run: March, _: int, __: int) -> int:
    """Latch the sampled blocks whose time it is, phase by phase."""
    latches, values, now = run.ticks, run.ticks.reading.values, run.times[run.interval]
    for phase in range(latches.last_phase + 1):
        execute(latches.reading.program, run.work, values)
        for i in range(latches.count):
            period = latches.periods[i]
            if latches.phases[i] == phase and abs(now - period * int(now / period + 0.5)) <= 2 * RESOLUTION * now:
                run.work[latches.places[i]] = values[i]
        refresh(run)
    return 0


@inline
def _crossed(before: float, after: float) -> bool:
    return (before < 0) != (after < 0)


@jit
def _any_crossed(run: March) -> bool:
    """Read the guards at the end of the step, into their second array."""
    size, values = run.guards.size, run.guards.values
    execute(run.guards.program, run.work, values + size)
    found = False
    for i in range(size):
        found |= _crossed(values[i], values[size + i])
    return found


@jit
def _excursion(run: March) -> float:
    """A share of the step at which some guard has changed sign and will change back, or 1 if none does.

    The parabola through a guard's first, middle and last values says where to look.
    """
    size, values = run.guards.size, run.guards.values
    last, middle, inside = values + size, values + 2 * size, values + 3 * size
    execute(run.guards.program, look(run, 0.5), middle)
    first = 1.0
    for i in range(size):
        slope, bend = 0.5 * (last[i] - values[i]), values[i] + last[i] - 2 * middle[i]
        if _crossed(values[i], last[i]) or not abs(slope) < abs(bend):
            continue
        share, vertex = 0.5 - 0.5 * slope / bend, middle[i] - 0.5 * slope * slope / bend
        if _crossed(values[i], middle[i]):
            first = min(first, 0.5)
        elif 0.01 < share < first and _crossed(values[i], vertex - 0.1 * bend):
            execute(run.guards.program, look(run, share), inside)
            first = share if _crossed(values[i], inside[i]) else first
    return first


@entry
def locate(run: March, _: int, __: int) -> int:
    """Shorten the step so that it ends just past the first guard to change sign, by the Illinois method."""
    crossed, share = _any_crossed(run), _excursion(run)
    if share < 1:
        run.taken *= share
        attempt(run, run.taken)
        crossed = _any_crossed(run)
    if not crossed:
        return 0
    size, values, h = run.guards.size, run.guards.values, run.taken
    latest, early, late = values + size, values + 2 * size, values + 3 * size
    copy(early, values, size)
    copy(late, latest, size)
    low, high, weight, side, margin = 0.0, h, 1.0, 0, _PRECISION * h
    for iteration in range(100):
        share = 1.0
        for i in range(size):
            if _crossed(early[i], late[i]):
                share = smaller(early[i] / (early[i] - weight * late[i]), share)
        if iteration > 10 and iteration % 2:  # a guard that jumps has no useful secant
            share = 0.5
        trial = larger(low + 0.5 * margin, smaller(low + share * (high - low), high - 0.5 * margin))
        attempt(run, trial)
        if _any_crossed(run):
            high, weight, side = trial, 2 * weight if side > 0 else 1.0, 1
            copy(late, latest, size)
        else:
            low, weight, side = trial, 0.5 * weight if side < 0 else 1.0, -1
            copy(early, latest, size)
        if high - low <= margin:
            break
    if side < 0:
        attempt(run, high)
    run.taken, run.probe = high, -_PROBE
    return 0
