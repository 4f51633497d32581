"""Multistep methods in lanes. Each lane's breakpoints are evenly spaced, and all take as many steps to the next."""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import (
    Vec,
    load,
    select,
    store,
    total,
)
from swaygraph.solvers.context import DONE, LIMITED, PAUSED
from swaygraph.solvers.driver.timeline import is_checked
from swaygraph.solvers.lanes.shared import (
    Lanes,
    accept,
    blend,
    check,
    enter,
    observe,
    report,
    retire,
    set_sources,
)
from swaygraph.solvers.program.interpreter import copy, execute_lanes
from swaygraph.solvers.steppers.adams import KINK, PAST, adams_step, correct, rates_ago, step_back, unseen_steps
from swaygraph.solvers.steppers.tableaus import LAST


@entry
def adams_lanes(lanes: Lanes, budget: int) -> int:
    """Go on for up to `budget` breakpoints."""
    return _stride(lanes, budget, False)


@entry
def exponential_lanes(lanes: Lanes, budget: int) -> int:
    return _stride(lanes, budget, True)


@inline
def _stride(lanes: Lanes, budget: int, exact: bool) -> int:
    run = lanes.run
    for _ in range(budget):
        enter(lanes, run.limits)
        checked = run.checking != 0 and is_checked(run)
        view = _begin_exponential(lanes) if exact else _begin_adams(lanes, checked)
        if checked or run.recording:
            set_sources(lanes, view, load(lanes.elapsed, 0))
            if checked or not lanes.samples.smooth:
                execute_lanes(run.rates, view, run.spare + run.moving)
        report(lanes, view)
        if not total(load(lanes.live, 0)):
            return DONE
        _cross(lanes, exact)
        if run.interval & 3 == 3:
            check(lanes, load(lanes.live, 0), run.work)
        run.interval += 1
    return PAUSED


@inline
def _begin_exponential(lanes: Lanes) -> Floats:
    run = lanes.run
    copy(run.work + run.slope_place, run.slopes, run.sources)
    if run.interval == 0:
        execute_lanes(run.priming, run.work, run.work)
    return run.work


@inline
def _begin_adams(lanes: Lanes, checked: bool) -> Floats:
    """Compute the rates at the breakpoint, and return the work array to read ports from."""
    run, jumped, h = lanes.run, load(lanes.jumped, 0), load(lanes.span, 0) / lanes.run.parts
    if total(jumped):
        _prime(lanes, h, jumped)
    set_sources(lanes, run.work, load(lanes.elapsed, 0))
    for i in range(0, run.sources, WIDTH):
        bend = select(jumped, 0.0, KINK * h * (load(run.slopes, i) - load(run.bends, i)))
        store(run.work, run.source_place + i, load(run.work, run.source_place + i) + bend)
        store(run.bends, i, load(run.slopes, i))
    execute_lanes(run.leap, run.work, rates_ago(run, 0))
    return correct(run, h) if checked or run.recording else run.side


@inline
def _cross(lanes: Lanes, exact: bool) -> None:
    run, latches, results = lanes.run, lanes.run.limits, lanes.run.spare + lanes.run.moving
    h = select(load(lanes.live, 0), load(lanes.span, 0) / run.parts, 0.0)
    for step in range(run.parts):
        if exact or step:
            set_sources(lanes, run.work, h * step)
        if exact:
            execute_lanes(run.leap, run.work, results)
            copy(run.work, results, run.moving)
            copy(run.work + run.past_place, results + run.moving, run.past)
        else:
            if step:
                execute_lanes(run.leap, run.work, rates_ago(run, 0))
            adams_step(run, h)
        run.steps += 1
        observed = run.observer.size != 0 and (step + 1 == run.parts or not (step + 1) & unseen_steps(run))
        if observed:
            _observe_stride(lanes, h * (step + 1))
        if latches.count:
            execute_lanes(latches.reading.program, run.work, latches.reading.values)
            for i in range(latches.count):
                store(run.work, latches.places[i], load(latches.reading.values, i * WIDTH))
        if observed:
            accept(run, load(lanes.live, 0))
    store(lanes.elapsed, 0, select(load(lanes.live, 0), load(lanes.span, 0), load(lanes.elapsed, 0)))
    set_sources(lanes, run.work, load(lanes.span, 0))


@jit
def _prime(lanes: Lanes, h: Vec, mask: Vec) -> None:
    """Make up a past for the Adams method in the lanes where something has jumped."""
    run = lanes.run
    copy(run.side, run.work, run.kept)
    for stage in range(2 * PAST - 1):
        rates = step_back(run, h, stage)
        set_sources(lanes, run.side, h * (-0.5 * stage))
        execute_lanes(run.rates, run.side, rates)
        if not stage & 1:
            blend(rates_ago(run, stage >> 1), rates, run.moving, mask)


@jit
def _observe_stride(lanes: Lanes, elapsed: Vec) -> None:
    run, live, before = lanes.run, load(lanes.live, 0), load(lanes.elapsed, 0)
    set_sources(lanes, run.work, elapsed)
    execute_lanes(run.rates, run.work, run.stages + LAST * run.moving)
    retire(lanes, observe(lanes, elapsed - before, live), LIMITED)
    store(lanes.elapsed, 0, select(live, elapsed, before))
