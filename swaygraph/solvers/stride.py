"""The loop through time for the multistep methods: equal steps, and one evaluation for each."""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.simd import call, splat
from swaygraph.solvers.context import DIVERGED, DONE, OUTPUT, PAUSED, March
from swaygraph.solvers.driver.sources import advance
from swaygraph.solvers.driver.timeline import is_checked
from swaygraph.solvers.program.assembler import MARGIN
from swaygraph.solvers.program.interpreter import copy, execute, interpret
from swaygraph.solvers.steppers.adams import KINK, PAST, adams_step, correct, rates_ago, step_back, unseen_steps
from swaygraph.solvers.steppers.runge_kutta import diverged, evaluate, mark, set_sources
from swaygraph.solvers.steppers.tableaus import LAST


@entry
def adams(run: March, budget: int) -> int:
    """Go on for up to `budget` breakpoints."""
    return _stride(run, budget, False)


@entry
def exponential(run: March, budget: int) -> int:
    return _stride(run, budget, True)


@inline
def _stride(run: March, budget: int, exact: bool) -> int:
    for _ in range(budget):
        at = run.interval
        if at < run.intervals:
            run.jumped |= _enter(run, exact)
        if not exact:
            _rates(run, run.elapsed, at < run.intervals)
        _report(run, exact)
        if at == run.intervals:
            return DONE
        if run.observer.hook:
            status = _cross_observed(run, exact)
            if status != DONE:
                return status
        else:
            for step in range(run.parts):
                _step(run, step, exact)
                if run.limits.count:
                    _settle(run)
        run.elapsed = run.span
        set_sources(run, run.work, run.span)
        if (at & 3 == 3 or at + 1 == run.intervals) and diverged(run):
            copy(run.state, run.work, run.moving)
            return DIVERGED
        run.interval = at + 1
    return PAUSED


@inline
def _report(run: March, exact: bool) -> None:
    output, checked = run.flags[run.interval] & OUTPUT, run.checking and is_checked(run)
    if checked or (output and run.recording):
        view = run.work if exact else correct(run, splat(run.limit))
        if output and run.recording:
            copy(run.history + run.outputs * run.recording, view, run.recording)
        if checked:
            evaluate(run, view, run.elapsed, run.spare + run.moving)
            execute(run.monitors.program, view, run.monitors.values)
            mark(run, splat(1.0))
    run.outputs += output


@inline
def _enter(run: March, exact: bool) -> bool:
    """Pick up the sources' next pieces. Returns whether any jumps."""
    start, before, jumped = run.times[run.interval], run.span, run.interval == 0
    span = run.times[run.interval + 1] - start
    run.start, run.span, run.elapsed = start, span, 0.0
    resized = abs(span - before) > 1e-6 * span
    if resized:
        run.parts = int(span / run.longest_step - 1e-6) + 1
    run.limit = span / run.parts
    for i in range(run.sources):
        slope = run.slopes[i]
        jumped |= advance(run, i, start, span)
        run.bends[i] = KINK * run.limit * (run.slopes[i] - slope)
        run.work[run.slope_place + i] = run.slopes[i]
    if run.interval == 0 or (not exact and (jumped or resized)):
        _prime(run, exact)
    return jumped


@jit
def _prime(run: March, exact: bool) -> None:
    set_sources(run, run.work, 0.0)
    if run.limits.count:
        _settle(run)
    if exact:
        execute(run.priming, run.work, run.work)
        return
    copy(run.side, run.work, run.kept)
    for stage in range(2 * PAST - 1):
        rates = step_back(run, splat(run.limit), stage)
        evaluate(run, run.side, -0.5 * stage * run.limit, rates)
        if not stage & 1:
            copy(rates_ago(run, stage >> 1), rates, run.moving)
    for i in range(run.sources):
        run.bends[i] = 0.0


@inline
def _rates(run: March, elapsed: float, bent: bool) -> None:
    set_sources(run, run.work, elapsed)
    for i in range(run.sources if bent else 0):
        run.work[run.source_place + i] += run.bends[i]
    execute(run.leap, run.work, rates_ago(run, 0))


@inline
def _step(run: March, step: int, exact: bool) -> None:
    if exact:  # up to one block, the product can overwrite its own operand
        results = run.work if run.moving <= MARGIN else run.spare + run.moving
        set_sources(run, run.work, step * run.limit)
        interpret(run.leap.code, run.leap.numbers, run.work, results, 1)
        if run.moving > MARGIN:
            copy(run.work, results, run.moving)
    else:
        if step:
            _rates(run, step * run.limit, False)
        adams_step(run, splat(run.limit))
    run.steps += 1


@jit
def _settle(run: March) -> None:
    latches, values = run.limits, run.limits.reading.values
    execute(latches.reading.program, run.work, values)
    if latches.stretch:
        copy(run.work + latches.places[0], values, latches.reading.size)
    else:
        for i in range(latches.count):
            run.work[latches.places[i]] = values[i]


@jit
def _cross_observed(run: March, exact: bool) -> int:
    unseen = unseen_steps(run)
    for step in range(run.parts):
        if not step & unseen:
            run.elapsed = step * run.limit
            copy(run.state, run.work, run.moving)
            if run.jumped:
                evaluate(run, run.work, run.elapsed, run.stages)
            else:
                copy(run.stages, run.stages + LAST * run.moving, run.moving)
        _step(run, step, exact)
        if step + 1 == run.parts or not (step + 1) & unseen:
            run.taken = (step + 1) * run.limit - run.elapsed
            evaluate(run, run.work, run.elapsed + run.taken, run.stages + LAST * run.moving)
            status = call(run.observer.hook, run, 0, 0)
            if status != DONE:
                return status
            run.jumped = 0
        if run.limits.count:  # after the observer, since a clipped state cannot be interpolated
            _settle(run)
    return DONE
