"""Looking inside every step, for peaks between the output times and for the work that forces do.

An observer reads its signals at the start, middle and end of a step, into the first three arrays of its values.
"""

from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import Vec, larger, largest, load, select, splat, store
from swaygraph.solvers.context import DONE, LIMITED, March
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.steppers.runge_kutta import look

LEFT, CENTRE, RIGHT, _CLEARED, _HALVED = range(5, 10)
"""Further arrays, for the search inside a step: the readings on a part of it, the share of the step that is known to
hide no peak, and how often a signal has had a part halved."""

READINGS = 5
_WORTH_A_LOOK = 1 + 1e-5
_ABRUPT = 0.05  # of the peak
_FINEST = 1e-9  # of a step
_MOST_HALVINGS = 64.0  # in one step, since rounding noise bends at every scale


@inline
def _read(run: March) -> None:
    observer, size, values = run.observer, run.observer.size, run.observer.values
    if run.jumped:
        execute(observer.program, look(run, 0.0), values)
    else:
        copy(values, values + 2 * size, size)
    execute(observer.program, run.work, values + 2 * size)
    execute(observer.program, look(run, 0.5), values + size)


@inline
def _may_hide(first: Vec, middle: Vec, last: Vec, peak: Vec) -> Vec:
    """Whether three readings bend enough to hide a new peak. Beside a jump, one may hide whichever way they bend."""
    bend, seen = first + last - 2 * middle, larger(larger(abs(first), abs(middle)), abs(last))
    hidden = select(larger(bend * middle < 0, abs(bend) > _ABRUPT * peak), seen + abs(bend), 0.0)
    return hidden > _WORTH_A_LOOK * peak


@inline
def raise_peaks(values: Floats, size: int, smooth: int, peaks: Floats, live: Vec) -> bool:
    """Raise the peaks to the three readings and, for the `smooth` first signals, to the vertex of their parabola.

    A parabola overshoots where a force saturates, and falls short of a corner. Returns whether one of the other signals
    may hide a new peak, and if so prepares to `bisect` the first half of the step.
    """
    promising = splat(0.0)
    for i in range(0, size, WIDTH):
        first, middle, last = load(values, i), load(values, size + i), load(values, 2 * size + i)
        old = load(peaks, i)
        peak = larger(larger(larger(abs(first), abs(middle)), abs(last)), old)
        if i < smooth:
            slope, bend = 0.5 * (last - first), first + last - 2 * middle
            peak = larger(select(abs(slope) < abs(bend), abs(middle - 0.5 * slope * slope / bend), 0.0), peak)
        else:
            promising = larger(_may_hide(first, middle, last, peak), promising)
        store(peaks, i, select(live, peak, old))
    if not largest(promising * live):
        return False
    for i in range(0, size, WIDTH):
        first, middle, last = load(values, i), load(values, size + i), load(values, 2 * size + i)
        sought = live * _may_hide(first, middle, last, load(peaks, i)) * (0.0 if i < smooth else 1.0)
        store(values, LEFT * size + i, first)
        store(values, RIGHT * size + i, middle)
        store(values, _CLEARED * size + i, 1.0 - sought)
        store(values, _HALVED * size + i, splat(0.0))
    return True


@inline
def bisect(values: Floats, size: int, peaks: Floats, start: float, width: float) -> tuple[float, float]:
    """Take in the readings on a part of a step, and return the start and width of the next part.

    That is its first half if a peak may hide in it, and otherwise what follows it. The `CENTRE` is then to be read, and
    the `RIGHT` end if the start has moved. A signal ignores the parts that only other signals ask for.
    """
    deeper = splat(0.0)
    for i in range(0, size, WIDTH):
        first, middle = load(values, LEFT * size + i), load(values, CENTRE * size + i)
        last, cleared = load(values, RIGHT * size + i), load(values, _CLEARED * size + i)
        sought, halved = cleared <= start, load(values, _HALVED * size + i)
        peak = larger(select(sought, larger(abs(middle), abs(last)), 0.0), load(peaks, i))
        again = sought * _may_hide(first, middle, last, peak) * (halved < (_MOST_HALVINGS if width > _FINEST else 0.0))
        store(peaks, i, peak)
        store(values, _CLEARED * size + i, select(sought - again, start + width, cleared))
        store(values, _HALVED * size + i, halved + again)
        deeper = larger(again, deeper)
    if largest(deeper):
        copy(values + RIGHT * size, values + CENTRE * size, size)
        return start, 0.5 * width
    copy(values + LEFT * size, values + RIGHT * size, size)
    count = int(start / width) + 1
    return start + width, width * (count & -count)


@inline
def raise_to(values: Floats, size: int, peaks: Floats, live: Vec) -> None:
    for i in range(0, size, WIDTH):
        store(peaks, i, larger(select(live, abs(load(values, i)), 0.0), load(peaks, i)))


@entry
def watch_peaks(run: March, _: int, __: int) -> int:
    _read(run)
    observer, size, values = run.observer, run.observer.size, run.observer.values
    start, width = 0.0 if raise_peaks(values, size, observer.smooth, run.sums, splat(1.0)) else 1.0, 0.5
    while start < 1:
        execute(observer.program, look(run, start + 0.5 * width), values + CENTRE * size)
        before = start
        start, width = bisect(values, size, run.sums, start, width)
        if before < start < 1:
            execute(observer.program, look(run, start + width), values + RIGHT * size)
    return DONE


@entry
def watch_ends(run: March, _: int, __: int) -> int:
    """Peaks at the ends of the steps alone."""
    execute(run.observer.program, run.work, run.observer.values)
    raise_to(run.observer.values, run.observer.size, run.sums, splat(1.0))
    return DONE


@entry
def watch_limits(run: March, _: int, __: int) -> int:
    """End the pass after the first step that takes a signal past its limit in `sums`."""
    execute(run.observer.program, run.work, run.observer.values)
    for i in range(run.observer.size):
        if abs(run.observer.values[i]) > run.sums[i]:
            return LIMITED
    return DONE


@entry
def watch_steps(run: March, _: int, __: int) -> int:
    """Rows of the time and the signals, at `READINGS` even points of each step from end to end.

    `sums` starts with a vector that holds the time from which to log, the room in steps, and their count so far.
    """
    observer, log, begun = run.observer, run.sums, run.start + run.elapsed
    if begun + run.taken > log[0]:
        for point in range(READINGS if log[2] < log[1] else 0):
            row = log + WIDTH + (int(log[2]) * READINGS + point) * (WIDTH + observer.size)
            row[0] = begun + run.taken * point / (READINGS - 1)
            execute(observer.program, look(run, point / (READINGS - 1)), observer.values)
            copy(row + WIDTH, observer.values, observer.size)
        log[2] += 1
    return DONE


@entry
def watch_work(run: March, _: int, __: int) -> int:
    """Simpson's rule for the products of the two halves of the signals, into the row of the next output time."""
    _read(run)
    size, half, values = run.observer.size, run.observer.size >> 1, run.observer.values
    row = run.sums + run.outputs * half
    for i in range(0, half, WIDTH):
        ends = load(values, i) * load(values, half + i) + load(values, 2 * size + i) * load(values, 2 * size + half + i)
        middle = load(values, size + i) * load(values, size + half + i)
        store(row, i, load(row, i) + run.taken / 6 * (ends + 4 * middle))
    return DONE
