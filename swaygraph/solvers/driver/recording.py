"""What is kept at a breakpoint: the states or ports at an output time, and the marks that passes are compared on."""

import functools

import numpy as np

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import anywhere, floats, fma, larger, load, put, select, splat, store, update
from swaygraph.solvers.context import Context
from swaygraph.solvers.driver.evaluation import blend, compute, evaluate, taped
from swaygraph.solvers.driver.sources import COLUMNS, FINAL, ends_now, set_sources
from swaygraph.solvers.driver.travel import TRAVEL
from swaygraph.solvers.program.interpreter import copy

PEAKS, SQUARES, FINALS = range(1, 4)
"""The arrays that follow the values of `records.samples`."""
DIFFERENCES, SIZES = range(1, 3)
"""Those that follow the values of `records.monitors`: the largest change from the pass before, and the peak."""
_GAP = 7
"""Errors persist, so after the `early` breakpoints it is enough to compare passes at one in so many."""


@functools.lru_cache(maxsize=256)
def count_marks(intervals: int, early: int, size: int, most: int) -> int:
    """The room that `_mark` needs for `size` monitors."""
    checks = np.arange(min(early, intervals) + intervals // _GAP + 2)
    return WIDTH * int(np.sum(-(-size // (WIDTH * (1 + checks // most)))))


@inline
def restart(run: Context) -> None:
    records = run.records
    records.rows = records.marked = records.checks = records.next_check = 0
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
    keeping = records.keeping != 0 and output
    checked = records.checking != 0 and run.clock.interval == records.next_check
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
        records.closed = records.samples.needs_sources and _close(run, view)
        _sample(run, run.side if records.closed else view, run.clock.due)
    if checked:
        _mark(run, view)


@jit
def _close(run: Context, view: Floats) -> bool:
    """A source shows its last value at the instant of its end, though no step feels that. If one does, fill `side`."""
    inputs, first, found = run.inputs, run.places.sources, False
    put(run, inputs.lanes, 0, run.clock.start + run.clock.elapsed)
    for i in range(inputs.count):
        source = inputs.table + i * COLUMNS
        if ends_now(source, inputs.lanes[i & (run.lanes - 1)]):
            if not found:
                copy(run.side, view, run.kept)
                copy(run.side + first, view + first, inputs.count)
            run.side[first + i], found = inputs.factors[i] * source[FINAL], True
    if found:
        compute(run, run.rates, run.side, run.errors)
    return found


@inline
def _sample(run: Context, view: Floats, due: Each) -> None:
    records, size, values = run.records, run.records.samples.size, run.records.samples.values
    compute(run, records.samples.program, view, values)
    taped(run, run.taping.output, records.rows)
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
    """Compare the monitors with those of the pass before, and leave them for the next.

    After `most_checks`, the monitors take turns, ever fewer at a time. So the marks of a long run hardly grow with it,
    and yet no part of the run goes unchecked.
    """
    records, size, values = run.records, run.records.monitors.size, run.records.monitors.values
    marks, live, turns = records.marks + records.marked, run.clock.live, 1
    compute(run, records.monitors.program, view, values)
    for i in range(0, size if records.comparing else 0, WIDTH):
        store(values, SIZES * size + i, larger(update(live, abs(load(values, i)), 0.0), load(values, SIZES * size + i)))
    i = 0
    if records.checks >= records.most_checks:
        turns = 1 + records.checks // max(records.most_checks, 1)
        i = WIDTH * (records.checks * 7919 % max(turns, 1))
    while i < size:
        value, mark = load(values, i), load(marks, 0)
        if records.comparing:
            gap = update(live, abs(value - mark), 0.0)
            store(values, DIFFERENCES * size + i, larger(gap, load(values, DIFFERENCES * size + i)))
        store(marks, 0, update(live, value, mark))
        i, marks, records.marked = i + WIDTH * turns, marks + WIDTH, records.marked + WIDTH
    records.checks += 1
    records.next_check += 1 if records.next_check < records.early else _GAP
