"""The loop through time. Steps end on every breakpoint, so no pulse and no tick is stepped over."""

from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH
from swaygraph.native.simd import call, ceil, larger, load, smaller, splat, store, total
from swaygraph.solvers.context import DIVERGED, DONE, LARGEST, OUTPUT, PAUSED, ROUGH, STALLED, TICK, March
from swaygraph.solvers.driver.control import acceptable, review
from swaygraph.solvers.driver.delays import move_on
from swaygraph.solvers.driver.sources import advance
from swaygraph.solvers.driver.timeline import is_checked
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.steppers.runge_kutta import attempt, clear, diverged, mark, refresh, slack
from swaygraph.solvers.steppers.tableaus import LAST


@entry
def march(run: March, budget: int) -> int:
    """Go on for up to `budget` attempts at a step. Returning now and then lets Python see Ctrl-C."""
    for _ in range(budget):
        if not run.entered:
            _enter(run)
            if (run.interval & 3 == 0 or run.interval == run.intervals) and diverged(run):
                return DIVERGED
            if run.interval == run.intervals:
                run.reviewed_steps = run.steps
                return review(run)
        left = run.span - run.elapsed
        h = _plan(run, left)
        solved = attempt(run, h)
        if not (acceptable(run, h, solved) if run.tolerance else _converged(run, h, solved)):
            if h <= 2 * slack(run):
                return STALLED
            continue
        status = _finish(run)
        if status == ROUGH:
            run.proposal, run.rejected = 0.5 * run.taken, run.rejected + 1
        elif status != DONE:
            return status
        elif run.taken == left:
            run.interval, run.entered = run.interval + 1, 0
    return PAUSED


@inline
def _plan(run: March, left: float) -> float:
    """The length of the next step: an even share of what is `left` of the interval, unless a delay needs less."""
    longest = smaller(run.proposal, run.limit)
    if run.first_step:
        since = run.start - run.jumped_at + run.elapsed
        longest = smaller(longest, larger(0.15 * since, larger(run.first_step, 4 * slack(run))))
    if run.probe:
        longest = smaller(longest, larger(run.probe * longest, 4 * slack(run)))
    parts = ceil(left / longest - 1e-6)
    run.taken = left / parts if parts > 1 else left
    if run.memory.count:
        call(run.memory.shorten, run, 0, 0)
    return run.taken


@inline
def _converged(run: March, h: float, solved: bool) -> bool:
    """Where Newton's method fails on a fixed step, halve it."""
    if not solved:
        run.proposal, run.rejected = 0.5 * h, run.rejected + 1
        if h > 2 * slack(run):
            clear(run, run.work)
    elif run.proposal < run.limit:
        run.proposal *= 2
    return solved


@inline
def _enter(run: March) -> None:
    """At a breakpoint: pick up the sources' next pieces, let sampled blocks act, and store the state."""
    flags, jumped = run.flags[run.interval], run.interval == 0
    if run.interval < run.intervals:
        start = run.start = run.times[run.interval]
        span = run.span = run.times[run.interval + 1] - start
        run.elapsed, run.limit = 0.0, smaller(run.longest_step if start < run.calm else span, span / run.least_steps)
        for i in range(run.sources):
            jumped |= advance(run, i, start, span)
    run.entered = 1
    if jumped or flags & TICK:
        run.jumped_at = run.start
        refresh(run)
        _settle(run)
        if flags & TICK:
            call(run.ticks.reading.hook, run, 0, 0)
            _settle(run)
    if flags & OUTPUT and run.recording:
        copy(run.history + run.outputs * run.recording, run.work, run.recording)
    run.outputs += flags & OUTPUT
    if run.checking and is_checked(run):
        execute(run.monitors.program, run.work, run.monitors.values)
        mark(run, splat(1.0))


@inline
def _settle(run: March) -> None:
    if run.settle.reading.hook:
        call(run.settle.reading.hook, run, 0, 0)


@inline
def _finish(run: March) -> int:
    """Cut a good step short at an event, let the delays and observers see it, and make it the state."""
    if run.guards.hook:
        call(run.guards.hook, run, 0, 0)
    if run.memory.count:
        status = call(run.memory.reading.hook, run, 0, 0)
        if status != DONE:
            return status
    if run.observer.hook:
        status = call(run.observer.hook, run, 0, 0)
        if status != DONE:
            return status
    work, state, first, scale, sizes = run.work, run.state, run.stages, run.scale, splat(0.0)
    last, scaled = first + LAST * run.moving, run.tolerance > 0 or run.implicit
    for i in range(0, run.moving, WIDTH):
        value = load(work, i)
        sizes += abs(value)
        store(state, i, value)
        store(first, i, load(last, i))
        if scaled:
            store(scale, i, larger(abs(value), load(scale, i)))
    run.elapsed, run.steps, run.jumped = run.elapsed + run.taken, run.steps + 1, 0
    run.implicit_steps += run.implicit
    for i in range(run.unknown_place, run.kept, WIDTH):
        sizes += abs(load(work, i))
    if not total(sizes) < LARGEST:
        return DIVERGED
    if run.memory.count:  # a delay's output may jump here
        move_on(run)
        refresh(run)
    _settle(run)
    return review(run) if run.steps >= run.next_review else DONE
