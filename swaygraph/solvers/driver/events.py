"""What happens at an instant, in a single case: events that end a step, and the ticks of sampled blocks."""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import Floats
from swaygraph.native.simd import anywhere, larger, smaller
from swaygraph.solvers.context import RESOLUTION, Context
from swaygraph.solvers.driver.control import trial_error
from swaygraph.solvers.driver.evaluation import look, refresh, slack, taped
from swaygraph.solvers.program.interpreter import copy, execute

_PROBE = 1e-8
_PRECISION = 1e-13  # of an event's time, as a share of the step


@inline
def is_due(run: Context, latch: int, phase: int) -> bool:
    now, period = run.clock.start + run.clock.elapsed, run.events.periods[latch]
    ticks = abs(now - period * int(now / period + 0.5)) <= 4 * RESOLUTION * now
    return run.events.ticks.phases[latch] == phase and ticks


@entry
def tick(run: Context) -> int:
    """Latch the sampled blocks whose time it is, phase by phase."""
    latches, values = run.events.ticks, run.events.ticks.reading.values
    for phase in range(run.events.last_phase + 1):
        execute(latches.reading.program, run.work, values)
        taped(run, run.taping.tick, phase)
        for i in range(latches.count):
            if is_due(run, i, phase):
                run.work[latches.places[i]] = values[i]
        refresh(run, 1.0)
    return 0


@jit
def _retake(run: Context, h: float) -> None:
    run.control.taken = h
    run.stepper.step(run)


@inline
def crossed(before: float, after: float) -> bool:
    return (before < 0) != (after < 0)


@jit
def _any_crossed(run: Context) -> bool:
    """Read the guards at the end of the step, into their second array."""
    size, values = run.events.guards.size, run.events.guards.values
    execute(run.events.guards.program, run.work, values + size)
    found = False
    for i in range(size):
        found |= crossed(values[i], values[size + i])
    return found


@jit
def _excursion(run: Context) -> float:
    """A share of the step at which some guard has changed sign and will change back, or 1 if none does.

    The parabola through a guard's first, middle and last values says where to look.
    """
    size, values = run.events.guards.size, run.events.guards.values
    last, middle, inside = values + size, values + 2 * size, values + 3 * size
    execute(run.events.guards.program, look(run, 0.5, 1), middle)
    first = 1.0
    for i in range(size):
        slope, bend = 0.5 * (last[i] - values[i]), values[i] + last[i] - 2 * middle[i]
        if crossed(values[i], last[i]) or not abs(slope) < abs(bend):
            continue
        share, vertex = 0.5 - 0.5 * slope / bend, middle[i] - 0.5 * slope * slope / bend
        if crossed(values[i], middle[i]):
            first = min(first, 0.5)
        elif 0.01 < share < first and crossed(values[i], vertex - 0.1 * bend):
            execute(run.events.guards.program, look(run, share, 1), inside)
            first = share if crossed(values[i], inside[i]) else first
    return first


@jit
def _cut_badly(run: Context, early: Floats, late: Floats) -> bool:
    """Whether a step that now ends on a narrow bump is inaccurate. The longer one may never have felt the bump."""
    bump = False
    for i in range(run.events.first_kink, run.events.guards.size):
        bump |= crossed(early[i], late[i])
    if not bump or not run.method.tolerance or run.control.taken <= 8 * slack(run):
        return False
    return anywhere(trial_error(run, run.errors) > run.method.tolerance)


@entry
def locate(run: Context) -> int:
    """Shorten the step so that it ends just past the first guard to change sign, by the Illinois method.

    Returns 1 if the shorter step must be refused.
    """
    found, share = _any_crossed(run), _excursion(run)
    if share < 1:
        _retake(run, share * run.control.taken)
        found = _any_crossed(run)
    if not found:
        return 0
    size, values, h = run.events.guards.size, run.events.guards.values, run.control.taken
    latest, early, late = values + size, values + 2 * size, values + 3 * size
    copy(early, values, size)
    copy(late, latest, size)
    low, high, weight, side, margin = 0.0, h, 1.0, 0, _PRECISION * h
    for iteration in range(100):
        share = 1.0
        for i in range(size):
            if crossed(early[i], late[i]):
                share = smaller(early[i] / (early[i] - weight * late[i]), share)
        if iteration > 10 and iteration % 2:  # a guard that jumps has no useful secant
            share = 0.5
        trial = larger(low + 0.5 * margin, smaller(low + share * (high - low), high - 0.5 * margin))
        _retake(run, trial)
        if _any_crossed(run):
            high, weight, side = trial, 2 * weight if side > 0 else 1.0, 1
            copy(late, latest, size)
        else:
            low, weight, side = trial, 0.5 * weight if side < 0 else 1.0, -1
            copy(early, latest, size)
        if high - low <= margin:
            break
    if side < 0:
        _retake(run, high)
    run.control.taken = high
    if _cut_badly(run, early, late):
        return 1
    run.events.probe = -_PROBE
    run.events.probing |= high < _PROBE * h
    return 0
