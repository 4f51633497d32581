"""Error-controlled steps near the narrow ramps and bumps of laws, in a single case.

A step may move a law's argument only in proportion to its distance from the nearest such feature. So the steps close in
on it, cross it in several, and grow again.
"""

from swaygraph.native.jit import entry, inline
from swaygraph.native.simd import larger, smaller
from swaygraph.solvers.context import Context
from swaygraph.solvers.driver.evaluation import look, slack
from swaygraph.solvers.features import NARROW
from swaygraph.solvers.program.interpreter import copy, execute


@inline
def _allowed(run: Context, feature: int, start: float, move: float) -> float:
    """How far an argument may go from `start`, in the direction of `move`."""
    own = run.narrows
    offset = start - own.places[feature]
    return (abs(offset) + own.details[feature]) * own.pace / (1 + own.pace * (offset * move < 0))


@entry
def limit(run: Context) -> int:
    """Return 1 if the step just tried must be refused. In any case, keep the next from being too long."""
    own, control, h = run.narrows, run.control, run.control.taken
    start, end = own.arguments.values, own.arguments.values + own.arguments.size
    if control.steps != own.steps:
        copy(start, end, own.arguments.size)
    execute(own.arguments.program, run.work, end)
    if control.jumped or run.events.probe or not control.steps:
        execute(own.arguments.program, look(run, 0.0, own.arguments.needs_rates), start)
    own.steps, this, following, leapt = control.steps, 0.0, 0.0, False
    for i in range(own.count):
        before, after, place = start[own.slots[i]], end[own.slots[i]], own.places[i]
        if not own.narrow[i]:
            if not own.widths[i] < NARROW * larger(abs(before - place), abs(after - place)):
                continue
            own.narrow[i], own.met = 1, 1
        move = after - before
        if abs(move) > 0:
            this = larger(abs(move) / _allowed(run, i, before, move), this)
            following = larger(abs(move) / _allowed(run, i, after, move), following)
            leapt |= (before < place) != (after < place) and abs(move) > 0.01 * own.widths[i]
    shortest = h <= 4 * slack(run)
    if shortest and leapt and this > 1:
        own.unresolved = 1
    refused = this > 1 and not shortest
    worst = this if refused else following
    if worst > 0:
        control.proposal = smaller(larger(0.8 * h / worst, 2 * slack(run)), control.proposal)
    return 1 if refused else 0
