"""The breakpoints, at which steps must end: the joints of the inputs, the ticks, and the output times."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.errors import Code, Error
from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats, Ints, location
from swaygraph.native.simd import anywhere, each, floats, get, ints, update
from swaygraph.signals.waveform import Pieces
from swaygraph.solvers.context import OUTPUT, RESOLUTION, TICK, Context

MAX_TIMES = 100_000_000
_REMEMBERED, _SHORT = 64, 100_000  # timelines, and a bound on the breakpoints of each
_FEWEST = 200  # breakpoints of a run whose passes are compared


class Cadence(NamedTuple):
    """The times start + i width for i < `number`, and then `end`, with what happens at them."""

    start: float
    width: float
    number: float
    end: float
    flag: int


_COLUMNS = len(Cadence._fields)


class Timeline(NamedTuple):
    times: np.ndarray
    flags: np.ndarray
    outputs: np.ndarray
    spacing: float
    """Between the breakpoints, if they are evenly spaced; else 0."""
    checked: bool
    places: tuple[int, int, int]
    """The addresses of `times` and `flags`, and the number of intervals."""


def joints(sources: Sequence[Pieces]) -> tuple[tuple[float, float, int, float], ...]:
    return tuple([(each.start, each.width, 1 if each.smooth else len(each.coefficients), each.end) for each in sources])


def cadences(joined: Sequence[tuple], first: float, dt: float | None, periods: Sequence[float]) -> list[Cadence]:
    """The evenly spaced times that make up a timeline. The outputs start at `first`; ticks count from t = 0."""
    ticks = [Cadence(0.0, period, math.inf, math.inf, TICK) for period in periods]
    outputs = [Cadence(first, dt, math.inf, math.inf, OUTPUT)] if dt else []
    return [*(Cadence._make((*each, 0)) for each in sorted(set(joined))), *ticks, *outputs]


def room(merged: Sequence[Cadence], seconds: float, delays: Sequence[float]) -> int:
    """At least the number of breakpoints within any so many `seconds`."""
    size = sum(min(grid.number, seconds / grid.width) + 2 for grid in merged) + 2
    if (stops := size + (seconds / delays[0] if delays else 0)) > MAX_TIMES:
        raise Error(
            f"The run would stop at {stops:,.0f} times, and {MAX_TIMES:,} is the limit. Shorten it, or use a larger ",
            Code("dt", name="spacing"),
            ", sample period or delay.",
        )
    return int(size) + 1


def timeline(
    sources: Sequence[Pieces], first: float, last: float, dt: float | None, periods: tuple, delays: tuple, checked: bool
) -> Timeline:
    """From the time `first` to `last`. A `checked` run gets enough breakpoints to compare two passes at."""
    arguments = joints(sources), first, last, dt, periods, delays, checked
    return _remembered(*arguments) or _build(*arguments)


@functools.lru_cache(maxsize=_REMEMBERED)
def _remembered(joined: tuple, first: float, last: float, dt: Any, periods: tuple, delays: tuple, checked: bool) -> Any:
    """The timeline if it is short, and else None."""
    short = room(cadences(joined, first, dt, periods), last - first, delays) < _SHORT
    return _build(joined, first, last, dt, periods, delays, checked) if short else None


def _build(
    joined: tuple, first: float, last: float, dt: float | None, periods: tuple, delays: tuple, checked: bool
) -> Timeline:
    merged = cadences(joined, first, dt, periods)
    size, length = room(merged, last - first, delays), last - first
    for start, width, count, _, flag in merged:
        latest = last if delays else min(start + width * (count - 1), last)
        if not flag and count > 1 and start < last and width < 10 * RESOLUTION * latest:
            raise Error(
                f"An input changes within {width:g} s, and at t = {latest:g} s so short a time is lost in rounding. "
                "Make the pulse wider and lower, with the same impulse, or start it earlier in a shorter run."
            )
    times, flags, table = np.empty(size), np.empty(size, dtype=np.int64), np.array(merged, dtype=float)
    count = _merge(table, len(table), first, last, times, flags)
    times, flags = times[:count], flags[:count]
    outputs = first + (dt or 0.0) * np.arange(np.count_nonzero(flags & OUTPUT))
    if checked and np.diff(times).max() > length / _FEWEST:
        parts = np.ceil(np.diff(times) * (_FEWEST / length) - 1e-6).clip(1).astype(int)
        kept, marked = np.append(0, parts.cumsum()), flags
        times, flags = np.interp(np.arange(kept[-1] + 1), kept, times), np.zeros(kept[-1] + 1, dtype=np.int64)
        flags[kept] = marked
    spacing = length / (len(times) - 1) if np.ptp(np.diff(times)) <= 1e-14 * last else 0.0
    return Timeline(times, flags, outputs, spacing, checked, (location(times), location(flags), len(times) - 1))


@inline
def _after(grid: Floats, time: float) -> float:
    """The first of a grid's times that is later than `time`."""
    start, width, count, end = grid[0], grid[1], grid[2], grid[3]
    index = max(0.0, math.floor(min((time - start) / width, 4e18)))
    index += start + index * width <= time
    index += start + index * width <= time
    return start + index * width if index < count else end if end > time else math.inf


@jit
def following(table: Floats, count: int, time: float) -> tuple[float, int]:
    """The first breakpoint later than `time` among `count` grids, and its flags. Times too close to tell are one."""
    soonest, flags = math.inf, 0
    for i in range(count):
        own, flag = _after(table + i * _COLUMNS, time), int(table[i * _COLUMNS + _COLUMNS - 1])
        if own < soonest * (1 - 2 * RESOLUTION):
            flags = 0
        if own <= soonest * (1 + 2 * RESOLUTION):
            soonest, flags = min(own, soonest), flags | flag
    return soonest, flags


@inline
def flags_at(table: Floats, count: int, time: float) -> int:
    soonest, flags = following(table, count, time * (1 - 2 * RESOLUTION) - 1e-300)
    return flags if soonest <= time * (1 + 2 * RESOLUTION) else 0


@inline
def ends_at(table: Floats, count: int, time: float) -> bool:
    """Whether some input ends at this time."""
    found = False
    for i in range(count):
        found |= abs(table[i * _COLUMNS + 3] - time) <= 2 * RESOLUTION * time
    return found


@entry
def _merge(table: Floats, count: int, first: float, last: float, times: Floats, flags: Ints) -> int:
    return breakpoints(table, count, first, last, times, flags)


@inline
def breakpoints(table: Floats, count: int, first: float, last: float, times: Floats, flags: Ints) -> int:
    """Write those from `first` to `last`, both included, and return their number."""
    size, time, flag = 0, first, flags_at(table, count, first)
    while time < last * (1 - 2 * RESOLUTION) or size == 0:
        times[size], flags[size], size = time, flag, size + 1
        time, flag = following(table, count, time * (1 + 2 * RESOLUTION))
    times[size], flags[size] = last, flag if time <= last * (1 + 2 * RESOLUTION) else 0
    return size + 1


@inline
def interval_of(run: Context, lane: int) -> tuple[float, float, int]:
    """The start and span of the interval that a lane is to cross next, or of its last; and the present flags."""
    clock = run.clock
    times = floats(clock.times[lane]) + min(clock.interval, clock.intervals[lane] - 1)
    return times[0], times[1] - times[0], ints(clock.flags[lane])[min(clock.interval, clock.intervals[lane])]


@inline
def next_interval(run: Context) -> Each:
    """Set the clock to the interval that starts at this breakpoint. Returns the cases whose timeline has one."""
    clock, gathered = run.clock, run.inputs.lanes
    if run.lanes == 1 or run.inputs.alike:
        first, length, flags = interval_of(run, 0)
        start, span, due = each(run, first), each(run, length), each(run, flags & OUTPUT)
        onward, clock.ticking = clock.live * (clock.interval < clock.intervals[0]), flags & TICK
    else:
        for lane in range(WIDTH):
            gathered[lane], gathered[WIDTH + lane], flags = interval_of(run, lane)
            gathered[2 * WIDTH + lane] = flags & OUTPUT
        start, span, due = get(run, gathered, 0), get(run, gathered, WIDTH), get(run, gathered, 2 * WIDTH)
        onward = clock.live * (clock.last > clock.interval)
    clock.due = due * clock.live
    if anywhere(onward):
        clock.start, clock.span = update(onward, start, clock.start), update(onward, span, clock.span)
        clock.elapsed = update(onward, 0.0, clock.elapsed)
    return onward


@inline
def next_routine_interval(run: Context) -> None:
    """`next_interval`, for a single case that is not at its end."""
    clock, times = run.clock, floats(run.clock.times[0]) + run.clock.interval
    clock.start, clock.span, clock.elapsed = times[0], times[1] - times[0], 0.0
    clock.due = ints(clock.flags[0])[clock.interval] & OUTPUT
