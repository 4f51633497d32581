"""What the driver's work does to small changes of a run, written to the tape as it happens.

The lengths of the steps are taken as given, and an event's time as a function of the run. An event that comes later by
a *shift* leaves the old rates acting for that much longer, which changes each state by the shift times the jump of its
rate.
"""

import math

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import fma, load, smaller, store
from swaygraph.solvers.context import LAST, MOST_STAGES, Context, Tableau
from swaygraph.solvers.derivatives.tape import (
    DELAYS,
    GUARDS,
    OUTPUTS,
    RATES,
    SETTLING,
    TICKS,
    Tape,
    assign,
    instant,
    term,
)
from swaygraph.solvers.driver import delays, sources
from swaygraph.solvers.driver.evaluation import evaluate
from swaygraph.solvers.driver.events import crossed, is_due
from swaygraph.solvers.program.interpreter import copy, execute

_MOMENT = 1e-5  # the share of a step over which a guard's rate is measured
_SHORTENINGS = 5  # of that moment, each to an eighth
_JUMP = 1e-6  # of a delayed signal's peak


class Recorder(Struct):
    tape: Tape
    span: int
    """How many rows a sum over the moving states covers."""
    state: int
    old: int
    stages: int
    shift: int
    shifts: int
    ring: int
    results: int
    """Rows of the arena: the moving states now and before the step, the rates at each stage, the shift of the present
    event and of each guard's, the slots of the delays with the shift of each one's start, and the outputs."""
    inputs: Ints
    """For each source that is varied, the first row of its coefficients, which its last value follows; else 0."""
    varied: int
    owners: Ints
    """For each guard, the block that it belongs to, numbered as for the latches."""
    crossed: Floats
    """For each guard, whether it has just crossed; and after those, whether there is a present event."""
    steps: int
    marked_length: int
    marked_used: int
    """The number of the step in hand, and where its operations begin. They are dropped if it is tried again."""
    stale: int
    """Whether the work array may no longer hold the evaluation at the start of the step."""
    jumping: int
    before: Floats
    """The kept part of the work array before a jump, with the rates in the places of the moving states."""
    work: Floats
    values: Floats
    """For evaluations of its own, which must leave the run as it would be without them."""


@inline
def _states(own: Recorder) -> None:
    """Start an instant from the present states."""
    assign(own.tape, 0, own.span)
    term(own.tape, own.state, 1.0)


@inline
def _inputs(run: Context, own: Recorder, elapsed: float) -> None:
    if own.varied or run.delays.count:
        _read_inputs(run, own, elapsed)


@jit
def _read_inputs(run: Context, own: Recorder, elapsed: float) -> None:
    tape, now, middle = own.tape, run.clock.start + elapsed, run.clock.start + 0.5 * run.clock.span
    for i in range(run.inputs.count):
        source = run.inputs.table + i * sources.COLUMNS
        if own.inputs[i]:
            assign(tape, run.places.sources + i, 1)
        if own.inputs[i] and source[sources.START] < middle < source[sources.END]:
            piece, terms = (
                sources.piece_at(source, now if source[sources.CURVED] else middle),
                source[sources.TERMS],
            )
            weight = 1.0
            for power in range(int(terms)):
                term(tape, own.inputs[i] + piece * int(terms) + power, weight)
                weight *= now - source[sources.START] - piece * source[sources.SPACING]
    for i in range(run.delays.count):
        at, share = delays.find(run, i, run.clock.start - run.delays.seconds[i] + elapsed)
        assign(tape, run.places.delays + i, 1)
        for k in range(delays.POINTS):
            weight = delays.cubic(1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2), 1.0 * (k == 3), share)
            term(tape, _slot(run, own, at) + 1 + k * run.delays.count + i, weight)


@inline
def _slot(run: Context, own: Recorder, index: int) -> int:
    return own.ring + (index & (run.delays.capacity - 1)) * (1 + delays.POINTS * run.delays.count)


@jit
def _apart(run: Context, own: Recorder, states: Floats, elapsed: float, earlier: float) -> Floats:
    """A work array with the rates evaluated at these `states`, or so much `earlier` on their way."""
    copy(own.work, run.work, run.places.size)
    for i in range(0, run.moving, WIDTH):
        store(own.work, i, fma(-earlier, load(run.stages, i), load(states, i)))
    evaluate(run, own.work, elapsed - earlier, own.values)
    return own.work


@inline
def _combination(run: Context, own: Recorder, row: int, method: Tableau, stage: int) -> None:
    assign(own.tape, row, own.span)
    term(own.tape, own.state, 1.0)
    for k in range(stage * MOST_STAGES, stage * MOST_STAGES + method.counts[stage]):
        term(own.tape, own.stages + method.sources[k] * run.moving, run.control.taken * method.weights[k])


@entry
def stage(run: Context, own: Recorder, stage: int) -> int:
    """A stage of a Runge-Kutta step. The first comes before the step, and each other once its state is in `work`."""
    tape, work, method = own.tape, run.work, run.method.newton.method if run.stiffness.implicit else run.method.tableau
    implicit, last = run.control.taken * method.diagonal * (stage > 0), stage == method.stages - 1
    elapsed = run.clock.elapsed + method.nodes[stage] * run.control.taken
    if stage == 0:
        if own.steps == run.control.steps:
            tape.length, tape.used, own.stale = own.marked_length, own.marked_used, 1
        work = _apart(run, own, run.state, elapsed, 0.0) if own.stale else work
        own.steps, own.marked_length, own.marked_used, own.stale = run.control.steps, tape.length, tape.used, 0
    if not own.span:
        return 0
    if not last or implicit or run.delays.count:
        _combination(run, own, 0, method, stage)
        _inputs(run, own, elapsed)
        instant(tape, RATES, _apart(run, own, work, elapsed, 0.0) if implicit else work, implicit)
        assign(tape, own.stages + (LAST if last else stage) * run.moving, own.span)
        term(tape, tape.out, 1.0)
    if last:
        if run.delays.count:
            assign(tape, own.old, own.span)
            term(tape, own.state, 1.0)
        _combination(run, own, own.state, method, stage)
        if implicit:
            term(tape, own.stages + LAST * run.moving, implicit)
    return 0


@inline
def _present(run: Context, own: Recorder) -> None:
    if own.span:
        _states(own)
    _inputs(run, own, run.clock.elapsed)


@entry
def output(run: Context, own: Recorder, row: int) -> int:
    _present(run, own)
    for i in range(run.inputs.count if run.records.closed else 0):
        source = run.inputs.table + i * sources.COLUMNS
        if own.inputs[i] and sources.ends_now(source, run.clock.start + run.clock.elapsed):
            assign(own.tape, run.places.sources + i, 1)
            term(own.tape, own.inputs[i] + int(source[sources.PIECES] * source[sources.TERMS]), 1.0)
    instant(own.tape, OUTPUTS, run.side if run.records.closed else run.work, 0.0)
    assign(own.tape, own.results + row * run.records.listed, run.records.listed)
    term(own.tape, own.tape.out + run.kept, 1.0)
    return 0


@inline
def _take(run: Context, own: Recorder, place: int, result: int) -> None:
    assign(own.tape, own.state + place if place < run.moving else place, 1)
    term(own.tape, own.tape.out + run.kept + result, 1.0)


@entry
def tick(run: Context, own: Recorder, phase: int) -> int:
    _present(run, own)
    instant(own.tape, TICKS, run.work, 0.0)
    for i in range(run.events.ticks.count):
        if is_due(run, i, phase):
            _take(run, own, run.events.ticks.places[i], i)
    return 0


@entry
def remember(run: Context, own: Recorder, point: int) -> int:
    """A point of the delays' next slot, on the cubic that `look` follows."""
    tape, share, h, count = own.tape, point / (delays.POINTS - 1), run.control.taken, run.delays.count
    rise, slot = share * share * (3 - 2 * share), _slot(run, own, run.delays.filled)
    if own.span:
        assign(tape, 0, own.span)
        term(tape, own.old, 1 - rise)
        term(tape, own.state, rise)
        term(tape, own.stages, h * share * (1 - share) * (1 - share))
        term(tape, own.stages + LAST * run.moving, h * share * share * (share - 1))
    _inputs(run, own, run.control.begun + share * h)
    instant(tape, DELAYS, run.work if share == 1 else run.side, 0.0)
    assign(tape, slot + 1 + point * count, count)
    term(tape, tape.out + run.kept, 1.0)
    if point == 0:
        assign(tape, slot, 1)
        term(tape, own.shift, 1.0)
    return 0


@inline
def _moment(run: Context) -> float:
    return _MOMENT * smaller(run.control.proposal, run.control.limit)


@entry
def step(run: Context, own: Recorder, _: int) -> int:
    """After a step that stands: if it ended at an event, find the shift of each guard that has crossed."""
    tape, guards = own.tape, run.events.guards
    if own.crossed[guards.size] and not run.events.probing:
        assign(tape, own.shift, 1)
        for i in range(guards.size + 1):
            own.crossed[i] = 0.0
    if run.delays.count:
        _note_before(run, own)
    if run.events.probe >= 0:
        return 0
    execute(guards.program, run.work, own.values + run.places.size)
    for moment in (_moment(run), -_moment(run)):
        _find_shifts(run, own, moment)
    return 0


@jit
def _find_shifts(run: Context, own: Recorder, earlier: float) -> None:
    """Of the guards that were negative a moment `earlier`, or will be. On its other side a guard may be flat."""
    tape, guards, now, linearised = own.tape, run.events.guards, own.values + run.places.size, 0.0
    for i in range(guards.size):
        if crossed(guards.values[i], now[i]) and (now[i] < 0) == (earlier < 0) and not own.crossed[i]:
            moment, order = _leaving(run, own, i, earlier)
            change = _change(run, own, i, moment)
            if moment != linearised:
                _present(run, own)
                instant(tape, GUARDS, own.work, 0.0)
            own.crossed[i], own.crossed[guards.size], linearised = 1.0, 1.0, moment
            assign(tape, own.shifts + i, 1)
            if abs(change) > 0:
                term(tape, tape.out + run.kept + i, moment / (order * change))


@jit
def _change(run: Context, own: Recorder, guard: int, earlier: float) -> float:
    """By how much a guard was larger a moment `earlier`."""
    execute(run.events.guards.program, _apart(run, own, run.state, run.clock.elapsed, earlier), own.values)
    return own.values[guard] - own.values[run.places.size + guard]


@jit
def _order(run: Context, own: Recorder, guard: int, moment: float) -> float:
    """The power of time with which a guard grows over a moment. Its slope is that times its secant."""
    near, far = abs(_change(run, own, guard, moment)), abs(_change(run, own, guard, 2 * moment))
    return math.log(far / near) / math.log(2.0) if near > 0 and far > 0 else 0.0


@jit
def _leaving(run: Context, own: Recorder, guard: int, longest: float) -> tuple[float, float]:
    """A moment within which a guard leaves zero as one power of time, and that power.

    It is 1.5 for a guard on Hertz's contact force. A guard that soon levels off needs a shorter moment.
    """
    moment, order = longest, _order(run, own, guard, longest)
    for _ in range(_SHORTENINGS):
        if abs(order - 1) < 1e-2:
            return moment, 1.0
        closer = _order(run, own, guard, moment / 8)
        if abs(closer - order) < 1e-2 * order:
            return moment, order
        moment, order = moment / 8, closer
    return (moment, 1.0) if abs(order - 1) < 1e-2 else (longest, 1.0)


@inline
def _note_before(run: Context, own: Recorder) -> None:
    copy(own.before, run.work, run.kept)
    copy(own.before, run.stages, run.moving)


@inline
def _move(own: Recorder, row: int, rate: float) -> None:
    """Add the shift times a rate to a row."""
    if rate:
        assign(own.tape, row, 1)
        term(own.tape, row, 1.0)
        term(own.tape, own.shift, rate)


@entry
def latch(run: Context, own: Recorder, _: int) -> int:
    """The `settle` laws have been evaluated, and are about to be applied. At an event they act at its shifted time."""
    tape, latches, guards, block = own.tape, run.events.settling, run.events.guards.size, -1
    for i in range(latches.count - 1, -1, -1):
        block = latches.phases[i] if abs(latches.reading.values[i] - run.work[latches.places[i]]) > 0 else block
    own.jumping = block >= 0 and own.crossed[guards] != 0
    _present(run, own)
    if own.jumping:
        _at_shifted_time(run, own, block)
    instant(tape, SETTLING, run.work, 0.0)
    for i in range(latches.count):
        if block < 0 or not guards or latches.phases[i] == block:
            _take(run, own, latches.places[i], i)
            if own.jumping and latches.places[i] < run.moving:
                term(tape, own.shift, -own.before[latches.places[i]])
    if own.jumping and run.inputs.count:
        assign(tape, run.places.sources, run.inputs.count)
    return 0


@jit
def _at_shifted_time(run: Context, own: Recorder, block: int) -> None:
    """A block without a guard that has crossed follows another's switch, and keeps its shift."""
    for i in range(run.events.guards.size):
        if own.crossed[i] and own.owners[i] == block:
            assign(own.tape, own.shift, 1)
            term(own.tape, own.shifts + i, 1.0)
    _note_before(run, own)
    for place in range(run.moving):
        _move(own, place, own.before[place])
    earlier = _apart(run, own, run.state, run.clock.elapsed, _moment(run))
    for first, count in ((run.places.delays, run.delays.count), (run.places.sources, run.inputs.count)):
        for place in range(first, first + count):
            _move(own, place, (run.work[place] - earlier[place]) / _moment(run))


@entry
def jump(run: Context, own: Recorder, delayed: int) -> int:
    """The rates have been computed anew: after a latch, or where a `delayed` signal may hand on a jump."""
    for i in range(run.delays.count if delayed else 0):
        place = run.places.delays + i
        if abs(run.work[place] - own.before[place]) > _JUMP * run.delays.peaks[i]:
            own.jumping, own.crossed[run.events.guards.size] = 1, 1.0
            assign(own.tape, own.shift, 1)
            term(own.tape, _slot(run, own, run.delays.cursors[i]), 1.0)
    for place in range(run.moving if own.jumping else 0):
        _move(own, own.state + place, own.before[place] - run.stages[place])
    own.jumping = 0
    return 0
