"""Waveforms inside the solvers. Between two breakpoints most are straight lines, which cost one multiplication."""

import math
import weakref

import numpy as np

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats, location
from swaygraph.native.simd import call, each, floats, fma, get, larger, put, select, update
from swaygraph.signals.waveform import Pieces
from swaygraph.solvers.context import RESOLUTION, Context
from swaygraph.solvers.driver.timeline import interval_of

START, END, SPACING, PER_SECOND, PIECES, TERMS, COEFFICIENTS, TONE_COUNT, TONES, CURVED, JOINED, FINAL = range(12)
COLUMNS = FINAL + 1
MOST_TERMS = 4  # of the polynomial that a source follows through an interval; any other source is `CURVED`
SILENCE = Pieces(0.0, 0.0, 1.0, np.zeros((1, 1)))
NO_ROWS = np.zeros((0, COLUMNS))
_rows: weakref.WeakKeyDictionary[Pieces, np.ndarray] = weakref.WeakKeyDictionary()


def row(pieces: Pieces) -> np.ndarray:
    """The row of a source table that describes `pieces`. It holds their addresses, so they must outlive it."""
    if (found := _rows.get(pieces)) is None:
        (count, terms), tones = pieces.coefficients.shape, len(pieces.tones)
        timing = [pieces.start, pieces.end, pieces.width, 1 / pieces.width]
        shape = [count, terms, location(pieces.coefficients), tones, location(pieces.tones)]
        curved = terms > MOST_TERMS or tones > 0 or pieces.smooth
        lines = pieces.coefficients
        joined = (
            terms == 2
            and np.abs(lines[1:, 0] - lines[:-1] @ (1, pieces.width)).max(initial=0)
            <= 1e-14 * np.abs(lines[:, 0]).max()
        )
        found = _rows[pieces] = np.array([[*timing, *shape, curved, joined and not curved, pieces.final]])
    return found


@inline
def ends_now(source: Floats, now: float) -> bool:
    return abs(now - source[END]) <= 4 * RESOLUTION * now and now > 0


@inline
def piece_at(source: Floats, t: float) -> int:
    return max(0, min(int((t - source[START]) * source[PER_SECOND]), int(source[PIECES]) - 1))


@inline
def _line(source: Floats, start: float, span: float) -> tuple[float, float, float, float, float]:
    """The unscaled coefficients of a polynomial in the time since `start`, and then 0.

    For a curved source: zeros, then 1 if it may jump at `start`, and else -1.
    """
    middle = start + 0.5 * span
    if source[CURVED]:
        edge = min(abs(start - source[START]), abs(start - source[END])) <= RESOLUTION * start
        return 0.0, 0.0, 0.0, 0.0, 1.0 if edge else -1.0
    if not source[START] < middle < source[END]:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    piece, terms = piece_at(source, middle), int(source[TERMS])
    c, s = floats(int(source[COEFFICIENTS])) + piece * terms, start - source[START] - piece * source[SPACING]
    slope = c[1] if terms > 1 else 0.0
    if terms < 3:
        return c[0] + slope * s, slope, 0.0, 0.0, 0.0
    cubic = c[3] if terms > 3 else 0.0
    square = c[2] + cubic * s
    return c[0] + s * (slope + s * square), slope + s * (2 * square + cubic * s), square + 2 * cubic * s, cubic, 0.0


@inline
def _bend(run: Context, i: int, elapsed: Each) -> Each:
    """What a source's polynomial adds to its straight line."""
    bends = run.inputs.bends
    return fma(get(run, bends, run.inputs.count + i), elapsed, get(run, bends, i)) * elapsed * elapsed


@inline
def next_lines(run: Context, onward: Each, before: Each) -> Each:
    """Set each source's line through the new interval; the old ones ran for `before`. Returns where any jumps."""
    inputs, gathered, jumped = run.inputs, run.inputs.lanes, each(run, 0.0)
    for i in range(0, inputs.count, run.lanes):
        if run.lanes == 1 or inputs.alike:
            start, span, _ = interval_of(run, 0)
            for k, number in enumerate(_line(inputs.table + i * COLUMNS, start, span)):
                put(run, gathered, k * WIDTH, each(run, number))
        else:
            for lane in range(WIDTH):
                start, span, _ = interval_of(run, lane)
                for k, number in enumerate(_line(inputs.table + (i + lane) * COLUMNS, start, span)):
                    gathered[k * WIDTH + lane] = number
        factor, edge = get(run, inputs.factors, i), get(run, gathered, MOST_TERMS * WIDTH)
        value, slope = factor * get(run, gathered, 0), factor * get(run, gathered, WIDTH)
        old_value, old_slope = get(run, inputs.offsets, i), get(run, inputs.slopes, i)
        reached = fma(old_slope, before, old_value)
        if inputs.curved:
            reached += _bend(run, i, before)
            for k in range(2):
                at, bend = k * inputs.count + i, factor * get(run, gathered, (2 + k) * WIDTH)
                put(run, inputs.bends, at, update(onward, bend, get(run, inputs.bends, at)))
        broken = abs(value - reached) > 1e-10 * (abs(value) + abs(slope) * run.clock.span)
        jumped = larger(select(edge, edge > 0, broken), jumped)
        put(run, inputs.offsets, i, update(onward, value, old_value))
        put(run, inputs.slopes, i, update(onward, slope, old_slope))
    return jumped * onward


@entry
def plan_routine(run: Context) -> int:
    """Find out for how long each source of a single case is either over, or has a sample at every breakpoint."""
    clock, inputs, until = run.clock, run.inputs, int(run.clock.last)
    for i in range(inputs.count):
        source = inputs.table + i * COLUMNS
        piece = piece_at(source, clock.start + 0.5 * clock.span)
        lag = abs(clock.start - source[START] - piece * source[SPACING]) + abs(clock.span - source[SPACING])
        inputs.cursors[2 * i], inputs.cursors[2 * i + 1] = int(source[COEFFICIENTS]) + 16 * piece, 16
        if source[END] < clock.start + 0.5 * clock.span:
            inputs.cursors[2 * i + 1] = 0
        elif source[JOINED] and lag < 4 * RESOLUTION * (clock.start + clock.span):
            until = min(
                until, clock.interval + int(min((source[END] - clock.start) / clock.span + 0.5, source[PIECES] - piece))
            )
        else:
            until = 0
    return until


@inline
def next_samples(run: Context) -> None:
    """`next_lines`, at a routine breakpoint."""
    inputs, cursors = run.inputs, run.inputs.cursors
    for i in range(inputs.count):
        if cursors[2 * i + 1]:
            cursors[2 * i] += cursors[2 * i + 1]
            line, factor = floats(cursors[2 * i]), inputs.factors[i]
            inputs.offsets[i], inputs.slopes[i] = factor * line[0], factor * line[1]


@inline
def set_sources(run: Context, work: Floats, elapsed: Each) -> None:
    inputs, values = run.inputs, work + run.places.sources
    for i in range(0, inputs.count, run.lanes):
        put(run, values, i, fma(get(run, inputs.slopes, i), elapsed, get(run, inputs.offsets, i)))
    if inputs.curved:
        _set_curved(run, work, elapsed)


@jit
def _set_curved(run: Context, work: Floats, elapsed: Each) -> None:
    """The sources that are no straight lines, and the delays."""
    inputs, times, values = run.inputs, run.inputs.lanes, work + run.places.sources
    for i in range(0, inputs.count, run.lanes):
        put(run, values, i, get(run, values, i) + _bend(run, i, elapsed))
    if inputs.waves:
        _set_waves(run, work, elapsed)
    if run.delays.count:
        put(run, times, 0, elapsed)
        call(run.delays.recall, run, work, times[0])


@inline
def _set_waves(run: Context, work: Floats, elapsed: Each) -> None:
    inputs, times = run.inputs, run.inputs.lanes
    put(run, times, 0, run.clock.start)
    put(run, times, WIDTH, run.clock.span)
    put(run, times, 2 * WIDTH, elapsed)
    for i in range(inputs.count):
        source, own = inputs.table + i * COLUMNS, times + (i & (run.lanes - 1))
        if source[CURVED]:
            work[run.places.sources + i] = inputs.factors[i] * _curve(source, own[0], own[WIDTH], own[2 * WIDTH])


@jit
def _curve(source: Floats, start: float, span: float, elapsed: float) -> float:
    """The unscaled value of a curved source at a time within the interval."""
    middle, t = start + 0.5 * span, start - source[START] + elapsed
    if middle < source[START] or middle > source[END]:
        return 0.0
    piece, terms = piece_at(source, start + elapsed), int(source[TERMS])
    coefficients, tones = floats(int(source[COEFFICIENTS])) + piece * terms, floats(int(source[TONES]))
    value, local = 0.0, t - piece * source[SPACING]
    for power in range(terms - 1, -1, -1):
        value = value * local + coefficients[power]
    for i in range(0, 4 * int(source[TONE_COUNT]), 4):
        value += tones[i] * math.sin(tones[i + 1] + t * (tones[i + 2] + t * tones[i + 3]))
    return value
