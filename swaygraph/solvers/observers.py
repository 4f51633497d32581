"""Looking inside every step, for peaks between the output times and for the work that forces do.

An observer reads its signals at the start, middle and end of a step, into the first three arrays of its values.
"""

from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import Vec, larger, largest, load, select, splat, store
from swaygraph.solvers.program import copy, execute
from swaygraph.solvers.state import DONE, LIMITED, March
from swaygraph.solvers.stepping import look

SUBDIVISIONS = 16
_WORTH_A_LOOK = 1 + 1e-5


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
def raise_peaks(values: Floats, size: int, smooth: int, peaks: Floats, live: Vec) -> Vec:
    """Raise the peaks to the three readings and, for the `smooth` first signals, to the vertex of their parabola.

    A parabola overshoots where a force saturates, and falls short of a corner. Returns the lanes in which one of the
    other signals bends enough to hide a new peak.
    """
    promising = splat(0.0)
    for i in range(0, size, WIDTH):
        first, middle, last = load(values, i), load(values, size + i), load(values, 2 * size + i)
        slope, bend, old = 0.5 * (last - first), first + last - 2 * middle, load(peaks, i)
        seen = larger(larger(abs(first), abs(middle)), abs(last))
        if i < smooth:
            seen = larger(select(abs(slope) < abs(bend), abs(middle - 0.5 * slope * slope / bend), 0.0), seen)
        else:
            hidden = select(bend * middle < 0, seen + abs(bend), 0.0)
            promising = larger(hidden > _WORTH_A_LOOK * larger(seen, old), promising)
        store(peaks, i, select(live, larger(seen, old), old))
    return promising * live


@inline
def corners(values: Floats, size: int, point: int, peaks: Floats, live: Vec) -> bool:
    """Take in the reading at one of the points that subdivide a step, from -1 to `SUBDIVISIONS` + 1.

    The last four are kept in a ring. A corner between the inner two lies where the lines through each pair meet. Where
    one promises a new peak, its share of the step goes to the second array of `values`. Returns whether any does.
    """
    ring, found = values + 4 * size, splat(0.0)
    for i in range(0, size if point >= 2 else 0, WIDTH):
        first, second = abs(load(ring, (point - 3 & 3) * size + i)), abs(load(ring, (point - 2 & 3) * size + i))
        third, fourth = abs(load(ring, (point - 1 & 3) * size + i)), abs(load(ring, (point & 3) * size + i))
        rise, fall, peak = second - first, third - fourth, larger(select(live, third, 0.0), load(peaks, i))
        share = (third + fall - second) / (rise + fall)
        sharp = (
            live
            * (rise >= 0)
            * (fall >= 0)
            * (share > 0)
            * (share < 1)
            * (second + rise * share > _WORTH_A_LOOK * peak)
        )
        store(values, size + i, select(sharp, (share + (point - 2)) / SUBDIVISIONS, 0.0))
        store(peaks, i, peak)
        found = larger(sharp, found)
    return largest(found) > 0


@inline
def raise_to(values: Floats, size: int, peaks: Floats, live: Vec) -> None:
    for i in range(0, size, WIDTH):
        store(peaks, i, larger(select(live, abs(load(values, i)), 0.0), load(peaks, i)))


@entry
def watch_peaks(run: March, _: int, __: int) -> int:
    _read(run)
    observer, size, values, everywhere = run.observer, run.observer.size, run.observer.values, splat(1.0)
    if largest(raise_peaks(values, size, observer.smooth, run.sums, everywhere)):
        for point in range(-1, SUBDIVISIONS + 2):
            execute(observer.program, look(run, point / SUBDIVISIONS), values + (4 + (point & 3)) * size)
            for i in range(size if corners(values, size, point, run.sums, everywhere) else 0):
                if values[size + i]:
                    execute(observer.program, look(run, values[size + i]), values + 8 * size)
                    run.sums[i] = larger(abs(values[8 * size + i]), run.sums[i])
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
