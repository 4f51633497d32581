"""What is kept at a breakpoint: the states or ports at an output time, and the marks that passes are compared on."""

import functools

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import anywhere, floats, fma, larger, load, put, select, splat, store, update
from swaygraph.solvers.context import Context
from swaygraph.solvers.driver.evaluation import blend, compute, evaluate
from swaygraph.solvers.driver.sources import set_sources
from swaygraph.solvers.driver.travel import TRAVEL
from swaygraph.solvers.program.interpreter import copy

PEAKS, SQUARES, FINALS = range(1, 4)
"""The arrays that follow the values of `records.samples`."""
DIFFERENCES, SIZES = range(1, 3)
"""Those that follow the values of `records.monitors`: the largest change from the pass before, and the peak."""
_GAP = 7


@inline
def _gap(interval: int, early: int, most: int) -> int:
    """The intervals from one check to the next. Errors persist, so after the `early` ones a share of them is enough.

    That share falls once there have been about `most` checks, so that the marks of a long run hardly grow with it.
    """
    return 1 if interval < early else _GAP if interval < _GAP * most else (interval // most) | 1


@functools.lru_cache(maxsize=256)
def count_checks(intervals: int, early: int, most: int) -> int:
    interval = checks = 0
    while interval <= intervals:
        interval, checks = interval + _gap.function(interval, early, most), checks + 1  # type: ignore[attr-defined]
    return checks


@inline
def restart(run: Context) -> None:
    records = run.records
    records.rows = records.checks = records.next_check = 0
    records.outputs = 0.0
    for i in range(0, 3 * records.monitors.size, WIDTH):
        store(records.monitors.values, i, splat(0.0))
    for i in range(0, 4 * records.samples.size, WIDTH):
        store(records.samples.values, i, splat(0.0))
    for i in range(TRAVEL * run.lanes):
        records.travel[i] = 0.0


@inline
def record(run: Context) -> None:
    records, due = run.records, run.clock.due
    output = anywhere(due)
    keeping, checked = (
        records.keeping != 0 and output,
        records.checking != 0 and run.clock.interval == records.next_check,
    )
    if keeping or checked:
        view = run.stepper.outputs(run)
        if keeping and records.width:
            copy(records.history + records.rows * records.width, view, records.width)
        if checked or records.samples.size:
            _read(run, view, keeping and records.samples.size > 0, checked)
    records.rows += output


@jit
def _read(run: Context, view: Floats, sampled: bool, checked: bool) -> None:
    records = run.records
    if run.stepper.multistep:  # it has not computed the rates at this state
        if (checked and records.monitors.needs_rates) or (sampled and records.samples.needs_rates):
            copy(run.side, view, run.kept)
            view = run.side
            evaluate(run, view, run.clock.elapsed, run.errors)
        else:
            set_sources(run, view, run.clock.elapsed)
    if sampled:
        _sample(run, view, run.clock.due)
    if checked:
        _mark(run, view)


@inline
def _sample(run: Context, view: Floats, due: Each) -> None:
    records, size, values = run.records, run.records.samples.size, run.records.samples.values
    compute(run, records.samples.program, view, values)
    for i in range(0, size, WIDTH):
        value = update(due, load(values, i), 0.0)
        store(values, PEAKS * size + i, larger(abs(value), load(values, PEAKS * size + i)))
        store(values, SQUARES * size + i, fma(value, value, load(values, SQUARES * size + i)))
    blend(values + FINALS * size, values, size, due)
    if records.listed:
        rows = run.inputs.lanes
        put(run, rows, 0, select(due, records.outputs, -1.0))
        for lane in range(run.lanes):
            row = floats(records.histories[lane]) + int(rows[lane]) * records.listed
            for port in range(records.listed if rows[lane] >= 0 else 0):
                row[port] = values[port * run.lanes + lane]
    records.outputs += due


@inline
def _mark(run: Context, view: Floats) -> None:
    """Compare the monitors with those of the pass before, and leave them for the next."""
    records, size, values = run.records, run.records.monitors.size, run.records.monitors.values
    marks, live = records.marks + records.checks * size, run.clock.live
    compute(run, records.monitors.program, view, values)
    if records.comparing:
        for i in range(0, size, WIDTH):
            value, mark = load(values, i), load(marks, i)
            gap, peak = update(live, abs(value - mark), 0.0), update(live, abs(value), 0.0)
            store(values, DIFFERENCES * size + i, larger(gap, load(values, DIFFERENCES * size + i)))
            store(values, SIZES * size + i, larger(peak, load(values, SIZES * size + i)))
    blend(marks, values, size, live)
    records.checks += 1
    records.next_check += _gap(records.next_check, records.early, records.most_checks)
