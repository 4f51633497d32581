"""Looking inside the steps, for peaks between the output times and for the work that forces do.

An observer reads its signals at the start, middle and end of a step, into the first three arrays of its values.
"""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import Vec, anywhere, case_largest, larger, load, root, select, splat, store, update
from swaygraph.solvers.context import LAST, LIMITED, Context
from swaygraph.solvers.driver.evaluation import blend, compute, evaluate, look, retire
from swaygraph.solvers.driver.sources import set_sources
from swaygraph.solvers.program.interpreter import copy

PEAKS, SQUARES = 3, 4
"""The arrays in which `watch_peaks` leaves each signal's largest magnitude, and the integral of its square."""
_LEFT, _CENTRE, _RIGHT, _CLEARED, _HALVED = range(5, 10)
"""Further arrays, for the search inside a step: the readings on a part of it, the share of the step that is known to
hide no peak, and how often a signal has had a part halved."""
_SLOPE, _BEND, ARRAYS = range(10, 13)
"""Each signal's slope over the last step, and the largest change of that slope so far."""

READINGS = 5
_GAUSS = 12**-0.5
_WORTH_A_LOOK = 1 + 1e-5
_ABRUPT = 0.05  # of the peak
_FINEST = 1e-9  # of a step
_MOST_HALVINGS = 64.0  # in one step, since rounding noise bends at every scale


@inline
def _read_inside(run: Context, share: float, values: Floats) -> None:
    reading = run.observer.reading
    compute(run, reading.program, look(run, share, reading.needs_rates), values)


@inline
def _read_end(run: Context, values: Floats) -> None:
    reading = run.observer.reading
    if run.method.multistep:
        set_sources(run, run.work, run.control.begun + run.control.taken)
        if reading.needs_rates:
            compute(run, run.rates, run.work, run.stages + LAST * run.moving)
    compute(run, reading.program, run.work, values)


@jit
def _prepare_to_look(run: Context) -> None:
    """Compute the rates at both ends of the step, which a multistep method does not leave. Follows `_read_end`."""
    if run.method.multistep:
        copy(run.side, run.state, run.moving)
        copy(run.side + run.moving, run.work + run.moving, run.kept - run.moving)
        evaluate(run, run.side, run.control.begun, run.stages)
        if not run.observer.reading.needs_rates:
            compute(run, run.rates, run.work, run.stages + LAST * run.moving)


@inline
def _read_ends(run: Context) -> None:
    """The start of a step is the end of the one before, unless something has jumped."""
    size, values, control = run.observer.reading.size, run.observer.reading.values, run.control
    copy(values, values + 2 * size, size)
    _read_end(run, values + 2 * size)
    if run.lanes > 1 and not run.method.multistep:  # where the step does not stand, the last end stays
        blend(values + 2 * size, values, size, 1.0 - control.accepted)
    if anywhere(control.jumped * control.accepted):
        _prepare_to_look(run)
        _read_inside(run, 0.0, values + size)
        blend(values, values + size, size, control.jumped * control.accepted)


@inline
def _may_hide(first: Vec, middle: Vec, last: Vec, peak: Vec) -> Vec:
    """Whether three readings bend enough to hide a new peak. Beside a jump, one may hide whichever way they bend."""
    bend, seen = first + last - 2 * middle, larger(larger(abs(first), abs(middle)), abs(last))
    hidden = select(larger(bend * middle < 0, abs(bend) > _ABRUPT * peak), seen + abs(bend), 0.0)
    return hidden > _WORTH_A_LOOK * peak


@inline
def _cubic_peak(first: Vec, quarter: Vec, middle: Vec, last: Vec) -> Vec:
    """The largest extreme within the step of middle + b s + c s^2 + d s^3, where s runs from -1 to 1; or 0."""
    odd, c = 0.5 * (last - first), 0.5 * (first + last) - middle
    d = (8 / 3) * (0.5 * odd - middle - 0.25 * c + quarter)
    b, scale = odd - d, 1.0 / (abs(odd) + abs(c) + abs(d))  # so that squares of tiny values do not vanish
    spread = root((c * scale) * (c * scale) - 3 * (d * scale) * (b * scale)) / scale
    shared, peak = -1.0 * (c + select(c < 0, -1.0 * spread, spread)), splat(0.0)
    for s in (b / shared, shared / (3 * d)):
        peak = larger(select(abs(s) < 1, abs(middle + s * (b + s * (c + s * d))), 0.0), peak)
    return peak


@inline
def _raise_peaks(values: Floats, size: int, smooth: int, peaks: Floats, live: Vec) -> bool:
    """Raise the peaks to the three readings and, for the `smooth` first signals, to the extremes of their cubic.

    A cubic overshoots where a force saturates, and falls short of a corner. Returns whether one of the other signals
    may hide a new peak, and if so prepares to `_bisect` the first half of the step.
    """
    promising = splat(0.0)
    for i in range(0, size, WIDTH):
        first, middle, last = load(values, i), load(values, size + i), load(values, 2 * size + i)
        old = load(peaks, i)
        peak = larger(larger(larger(abs(first), abs(middle)), abs(last)), old)
        if i < smooth:
            peak = larger(_cubic_peak(first, load(values, _CENTRE * size + i), middle, last), peak)
        else:
            promising = larger(_may_hide(first, middle, last, peak), promising)
        store(peaks, i, select(live, peak, old))
    if not anywhere(promising * live):
        return False
    for i in range(0, size, WIDTH):
        first, middle, last = load(values, i), load(values, size + i), load(values, 2 * size + i)
        sought = live * _may_hide(first, middle, last, load(peaks, i)) * (0.0 if i < smooth else 1.0)
        store(values, _LEFT * size + i, first)
        store(values, _RIGHT * size + i, middle)
        store(values, _CLEARED * size + i, 1.0 - sought)
        store(values, _HALVED * size + i, splat(0.0))
    return True


@inline
def _bisect(values: Floats, size: int, peaks: Floats, start: float, width: float) -> tuple[float, float]:
    """Take in the readings on a part of a step, and return the start and width of the next part.

    That is its first half if a peak may hide in it, and otherwise what follows it. The centre is then to be read, and
    the `_RIGHT` end if the start has moved. A signal ignores the parts that only other signals ask for.
    """
    deeper = splat(0.0)
    for i in range(0, size, WIDTH):
        first, middle = load(values, _LEFT * size + i), load(values, _CENTRE * size + i)
        last, cleared = load(values, _RIGHT * size + i), load(values, _CLEARED * size + i)
        sought, halved = cleared <= start, load(values, _HALVED * size + i)
        peak = larger(select(sought, larger(abs(middle), abs(last)), 0.0), load(peaks, i))
        again = sought * _may_hide(first, middle, last, peak) * (halved < (_MOST_HALVINGS if width > _FINEST else 0.0))
        store(peaks, i, peak)
        store(values, _CLEARED * size + i, select(sought - again, start + width, cleared))
        store(values, _HALVED * size + i, halved + again)
        deeper = larger(again, deeper)
    if anywhere(deeper):
        copy(values + _RIGHT * size, values + _CENTRE * size, size)
        return start, 0.5 * width
    copy(values + _LEFT * size, values + _RIGHT * size, size)
    count = int(start / width) + 1
    return start + width, width * (count & -count)


@inline
def _near_a_peak(run: Context) -> Vec:
    """For the smooth signals under a multistep method: in which lanes this step may hold a new peak.

    Such steps are short against every vibration. A signal then rises above its ends by an eighth of its second
    difference, and this allows a quarter of the largest so far. It spares most steps the dearer look inside.
    """
    size, values, h = run.observer.reading.size, run.observer.reading.values, splat(run.control.taken)
    near, per_second, unbroken = splat(run.control.jumped), 1.0 / h, splat(1.0 - run.control.jumped)
    for i in range(0, size, WIDTH):
        first, last = load(values, i), load(values, 2 * size + i)
        slope = (last - first) * per_second
        bend = larger(unbroken * abs(slope - load(values, _SLOPE * size + i)), load(values, _BEND * size + i))
        store(values, _SLOPE * size + i, slope)
        store(values, _BEND * size + i, bend)
        near = larger(larger(abs(first), abs(last)) + 0.25 * h * bend > load(values, PEAKS * size + i), near)
    return near


@entry
def watch_peaks(run: Context) -> int:
    """Raise each signal's peak, perhaps integrate its square, and end the cases in which one is past its limit."""
    observer, size, values = run.observer, run.observer.reading.size, run.observer.reading.values
    peaks, sought = values + PEAKS * size, run.control.accepted
    _read_ends(run)
    if run.events.probing:
        return 0
    if run.method.multistep and observer.smooth >= size and not observer.squaring:
        sought = sought * case_largest(run, _near_a_peak(run))
        if not anywhere(sought):
            return 0
    _prepare_to_look(run)
    _read_inside(run, 0.5, values + size)
    if observer.smooth:
        _read_inside(run, 0.25, values + _CENTRE * size)
    start, width = 0.0 if _raise_peaks(values, size, observer.smooth, peaks, splat(sought)) else 1.0, 0.5
    while start < 1:
        _read_inside(run, start + 0.5 * width, values + _CENTRE * size)
        before = start
        start, width = _bisect(values, size, peaks, start, width)
        if before < start < 1:
            _read_inside(run, start + width, values + _RIGHT * size)
    for i in range(0, size if observer.squaring else 0, WIDTH):
        first, middle, last = load(values, i), load(values, size + i), load(values, 2 * size + i)
        simpson = run.control.taken * (first * first + 4 * middle * middle + last * last) / 6
        store(values, SQUARES * size + i, load(values, SQUARES * size + i) + update(sought, simpson, 0.0))
    _enforce_limits(run)
    return 0


@inline
def _enforce_limits(run: Context) -> None:
    size, values, past = run.observer.reading.size, run.observer.reading.values, splat(0.0)
    for i in range(0, size, WIDTH):
        past = larger(load(values, PEAKS * size + i) > load(run.observer.limits, i), past)
    if anywhere(past):
        retire(run, case_largest(run, past), LIMITED)


@entry
def watch_ends(run: Context) -> int:
    """As `watch_peaks`, at the ends of the steps alone. This and the following are for a single case."""
    size, values = run.observer.reading.size, run.observer.reading.values
    _read_end(run, values)
    for i in range(0, 0 if run.events.probing else size, WIDTH):
        store(values, PEAKS * size + i, larger(abs(load(values, i)), load(values, PEAKS * size + i)))
    return 0


@entry
def watch_steps(run: Context) -> int:
    """Rows of the time and the signals, at `READINGS` even points of each step from end to end.

    `sums` starts with a vector that holds the time from which to log, the room in steps, and their count so far.
    """
    reading = run.observer.reading
    log = run.observer.sums
    begun = run.clock.start + run.control.begun
    h = run.control.taken
    if begun + h > log[0]:
        _read_end(run, reading.values)
        _prepare_to_look(run)
        for point in range(READINGS if log[2] < log[1] else 0):
            row = log + WIDTH + (int(log[2]) * READINGS + point) * (WIDTH + reading.size)
            row[0] = begun + h * point / (READINGS - 1)
            _read_inside(run, point / (READINGS - 1), row + WIDTH)
        log[2] += 1
    return 0


@entry
def watch_work(run: Context) -> int:
    """Gauss's rule for the products of the two halves of the signals, into the row of the next output time.

    It reads nothing at the ends of a step, where a law that has just settled has the rates of either branch.
    """
    size, half, values = run.observer.reading.size, run.observer.reading.size >> 1, run.observer.reading.values
    _read_end(run, values)
    _prepare_to_look(run)
    _read_inside(run, 0.5 - _GAUSS, values)
    _read_inside(run, 0.5 + _GAUSS, values + size)
    row = run.observer.sums + run.records.rows * half
    for i in range(0, half, WIDTH):
        early, late = load(values, i) * load(values, half + i), load(values, size + i) * load(values, size + half + i)
        store(row, i, load(row, i) + run.control.taken / 2 * (early + late))
    return 0
