"""What the loops through time have in common: sources, breakpoints, observers, and the end of a lane."""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import Vec, floats, fma, ints, larger, largest, load, select, splat, store, total
from swaygraph.solvers.context import DIVERGED, DONE, OUTPUT, Latches, March, Reading
from swaygraph.solvers.driver.observers import CENTRE, RIGHT, bisect, raise_peaks, raise_to
from swaygraph.solvers.driver.sources import COLUMNS, CURVED, curve, jumps, line
from swaygraph.solvers.driver.timeline import is_checked
from swaygraph.solvers.program.interpreter import copy, execute_lanes
from swaygraph.solvers.steppers.runge_kutta import bounded, interpolate, mark
from swaygraph.solvers.steppers.tableaus import LAST


class Lanes(Struct):
    """Beside a `March`: what differs from lane to lane. Each array has one entry, or one vector, for each."""

    run: March
    squaring: int
    """Whether the observer also integrates its signals' squares, into the array after their peaks."""
    alike: int
    """Whether all lanes have one loading, apart from its scale."""
    factors: Floats
    """The scale on each source."""
    lines: Floats
    """Each source's unscaled value, then slope, then whether it begins or ends here."""
    times: Ints
    flags: Ints
    intervals: Ints
    histories: Ints
    outputs: Floats
    status: Ints
    longest_step: Floats
    earliest: Floats
    calm: Floats
    durations: Floats
    lengths: Floats
    """`intervals`, as a vector."""
    live: Floats
    start: Floats
    span: Floats
    elapsed: Floats
    proposal: Floats
    mask: Floats
    due: Floats
    jumped: Floats
    ending: Floats
    reached: Ints
    samples: Reading
    """The ports read at the output times. After their values come their peaks, sums of squares, and last values.

    Here `smooth` says that they need no kernel of the rates.
    """
    recorded: int
    """How many of them, from the first, go to `histories`."""
    limits: Floats
    """For each port of the observer."""


@inline
def set_sources(lanes: Lanes, work: Floats, elapsed: Vec) -> None:
    run = lanes.run
    for i in range(0, run.sources, WIDTH):
        store(work, run.source_place + i, fma(load(run.slopes, i), elapsed, load(run.offsets, i)))
    if run.curved:
        store(lanes.mask, 0, elapsed)
        _set_curved(lanes, work)


@jit
def _set_curved(lanes: Lanes, work: Floats) -> None:
    run = lanes.run
    for i in range(run.sources):
        source, lane = run.source_table + i * COLUMNS, i & (WIDTH - 1)
        if source[CURVED]:
            work[run.source_place + i] = curve(source, lanes.start[lane], lanes.span[lane], lanes.mask[lane])


@inline
def blend(target: Floats, source: Floats, size: int, mask: Vec) -> None:
    for i in range(0, size, WIDTH):
        store(target, i, select(mask, load(source, i), load(target, i)))


@jit
def _refresh(lanes: Lanes, mask: Vec) -> None:
    """Compute the rates, and the observer's start, again in the lanes where something has jumped."""
    run, observer = lanes.run, lanes.run.observer
    blend(run.state, run.work, run.moving, mask)
    set_sources(lanes, run.work, load(lanes.elapsed, 0))
    execute_lanes(run.rates, run.work, run.spare + run.moving)
    blend(run.stages, run.spare + run.moving, run.moving, mask)
    if observer.size:
        execute_lanes(observer.program, run.work, observer.values + observer.size)
        blend(observer.values, observer.values + observer.size, observer.size, mask)


@inline
def settle(lanes: Lanes, latches: Latches, mask: Vec) -> None:
    run, changed = lanes.run, splat(0.0)
    if latches.count:
        execute_lanes(latches.reading.program, run.work, latches.reading.values)
        for i in range(latches.count):
            old, new = load(run.work, latches.places[i]), load(latches.reading.values, i * WIDTH)
            changed = larger(abs(new - old) > 0, changed)
            store(run.work, latches.places[i], select(mask, new, old))
        if largest(changed * mask):
            _refresh(lanes, changed * mask)


@inline
def enter(lanes: Lanes, latches: Latches) -> None:
    """At a breakpoint: pick up each live lane's next interval, and its sources' pieces."""
    run, at, size, lines = lanes.run, lanes.run.interval, lanes.run.sources, lanes.lines
    live = load(lanes.live, 0)
    going = live * (load(lanes.lengths, 0) > at)
    if lanes.alike:
        store(lanes.due, 0, live * (ints(lanes.flags[0])[min(at, lanes.intervals[0])] & OUTPUT))
        times = floats(lanes.times[0]) + min(at, lanes.intervals[0] - 1)
        start, span = splat(times[0]), splat(times[1] - times[0])
        for i in range(0, size, WIDTH):
            value, slope, edge = line(run.source_table + i * COLUMNS, times[0], times[1] - times[0])
            store(lines, i, splat(value))
            store(lines, size + i, splat(slope))
            store(lines, 2 * size + i, splat(edge))
    else:
        for lane in range(WIDTH):
            lanes.due[lane] = lanes.live[lane] * (ints(lanes.flags[lane])[min(at, lanes.intervals[lane])] & OUTPUT)
            times = floats(lanes.times[lane]) + min(at, lanes.intervals[lane] - 1)
            lanes.jumped[lane], lanes.mask[lane] = times[0], times[1] - times[0]
            for i in range(lane, size, WIDTH):
                piece = line(run.source_table + i * COLUMNS, times[0], times[1] - times[0])
                lines[i], lines[size + i], lines[2 * size + i] = piece
        start, span = load(lanes.jumped, 0), load(lanes.mask, 0)
    store(lanes.start, 0, select(going, start, load(lanes.start, 0)))
    store(lanes.span, 0, select(going, span, load(lanes.span, 0)))
    store(lanes.elapsed, 0, select(going, 0.0, load(lanes.elapsed, 0)))
    jumped = splat(1.0 if at == 0 else 0.0)
    for i in range(0, size, WIDTH):
        values, slopes = load(lanes.factors, i) * load(lines, i), load(lanes.factors, i) * load(lines, size + i)
        store(run.offsets, i, select(going, values, load(run.offsets, i)))
        store(run.slopes, i, select(going, slopes, load(run.slopes, i)))
        edges = load(lines, 2 * size + i)
        stepped = jumps(load(run.work, run.source_place + i), values, slopes, span)
        jumped = larger(select(edges, edges > 0, stepped), jumped)
    store(lanes.jumped, 0, jumped * going)
    store(lanes.ending, 0, live - going)
    if total(jumped * going):
        _refresh(lanes, jumped * going)
        settle(lanes, latches, jumped * going)


@inline
def report(lanes: Lanes, view: Floats) -> None:
    """Read the ports at the breakpoint from this work array, and retire the lanes whose timeline ends here."""
    run = lanes.run
    if run.recording and lanes.samples.size:
        _sample(lanes, view)
    if run.checking and is_checked(run):
        execute_lanes(run.monitors.program, view, run.monitors.values)
        mark(run, load(lanes.live, 0))
    if total(load(lanes.ending, 0)):
        check(lanes, load(lanes.ending, 0), run.work)
        retire(lanes, load(lanes.ending, 0), DONE)


@inline
def _sample(lanes: Lanes, view: Floats) -> None:
    size, values, due = lanes.samples.size, lanes.samples.values, load(lanes.due, 0)
    execute_lanes(lanes.samples.program, view, values)
    raise_to(values, size, values + size, due)
    for i in range(0, size, WIDTH):
        value = select(due, load(values, i), 0.0)
        store(values, 2 * size + i, fma(value, value, load(values, 2 * size + i)))
    blend(values + 3 * size, values, size, due)
    for lane in range(WIDTH if lanes.recorded else 0):
        if lanes.due[lane]:
            row = floats(lanes.histories[lane]) + int(lanes.outputs[lane]) * lanes.recorded
            for port in range(lanes.recorded):
                row[port] = values[port * WIDTH + lane]
    store(lanes.outputs, 0, load(lanes.outputs, 0) + due)


@jit
def check(lanes: Lanes, mask: Vec, state: Floats) -> None:
    now = load(lanes.start, 0) + load(lanes.elapsed, 0)
    wild = mask * (1.0 - bounded(lanes.run, state, WIDTH, now, load(lanes.durations, 0), mask))
    if largest(wild):
        retire(lanes, wild, DIVERGED)


@inline
def _look(lanes: Lanes, h: Vec, share: float, values: Floats) -> None:
    run = lanes.run
    copy(run.side + run.moving, run.work + run.moving, run.kept - run.moving)
    interpolate(run, h, share)
    set_sources(lanes, run.side, fma(h, share, load(lanes.elapsed, 0)))
    execute_lanes(run.rates, run.side, run.spare + run.moving)
    execute_lanes(run.observer.program, run.side, values)


@jit
def observe(lanes: Lanes, h: Vec, accepted: Vec) -> Vec:
    """Raise the peaks inside the step. Returns the lanes that are past a limit."""
    run, observer, size, values = lanes.run, lanes.run.observer, lanes.run.observer.size, lanes.run.observer.values
    execute_lanes(observer.program, run.work, values + 2 * size)
    _look(lanes, h, 0.5, values + size)
    start, width = 0.0 if raise_peaks(values, size, observer.smooth, values + 3 * size, accepted) else 1.0, 0.5
    while start < 1:
        _look(lanes, h, start + 0.5 * width, values + CENTRE * size)
        before = start
        start, width = bisect(values, size, values + 3 * size, start, width)
        if before < start < 1:
            _look(lanes, h, start + width, values + RIGHT * size)
    for i in range(0, size if lanes.squaring else 0, WIDTH):
        first, middle, last = load(values, i), load(values, size + i), load(values, 2 * size + i)
        simpson = h * (first * first + 4 * middle * middle + last * last) / 6
        store(values, 4 * size + i, load(values, 4 * size + i) + select(accepted, simpson, 0.0))
    blend(values, values + 2 * size, size, accepted)
    past = splat(0.0)
    for i in range(0, size, WIDTH):
        past = larger(load(values, 3 * size + i) > load(lanes.limits, i), past)
    return past * accepted


@jit
def retire(lanes: Lanes, mask: Vec, status: int) -> None:
    store(lanes.mask, 0, mask)
    for lane in range(WIDTH):
        if lanes.mask[lane] and lanes.live[lane]:
            lanes.live[lane], lanes.status[lane], lanes.reached[lane] = 0.0, status, lanes.run.interval


@inline
def accept(run: March, accepted: Vec) -> None:
    work, state, first, last, scale = run.work, run.state, run.stages, run.stages + LAST * run.moving, run.scale
    if not run.tolerance:  # a lane that waits has only computed its own state again
        copy(state, work, run.moving)
        copy(first, last, run.moving)
        return
    for i in range(0, run.moving, WIDTH):
        value = select(accepted, load(work, i), load(state, i))
        store(state, i, value)
        store(first, i, select(accepted, load(last, i), load(first, i)))
        store(scale, i, larger(abs(value), load(scale, i)))
