"""The loop through time. Steps end on every breakpoint, so no pulse and no tick is stepped over.

In lanes, the cases go from breakpoint to breakpoint together, each on its own timeline and with its own steps. One that
is there early takes steps of zero length. Whatever changes a case is masked, so its bits do not depend on the others.
"""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import anywhere, call, case_total, each, larger, load, splat, store, update
from swaygraph.solvers.context import DIVERGED, DONE, FORGETFUL, LARGEST, LAST, PAUSED, TINY, Context
from swaygraph.solvers.driver import control, delays, recording, stiffness
from swaygraph.solvers.driver.evaluation import refresh, retire, step_end, taped
from swaygraph.solvers.driver.settling import settle
from swaygraph.solvers.driver.sources import next_lines, next_samples, set_sources
from swaygraph.solvers.driver.timeline import next_interval, next_routine_interval
from swaygraph.solvers.driver.travel import check_bounds
from swaygraph.solvers.program.interpreter import copy


@entry
def advance(run: Context, budget: int) -> int:
    """Go on until every case has ended, or for `budget` attempts at a step, so that Python can see Ctrl-C."""
    clock = run.clock
    for _ in range(budget):
        if not anywhere(clock.going):
            if anywhere(clock.live):
                _arrive(run)
            if not anywhere(clock.live):
                return DONE
        if not run.stepper.multistep and run.delays.count and delays.full(run):
            return FORGETFUL
        control.choose_step(run)
        run.conclude(run, run.stepper.step(run))
    return PAUSED


@inline
def conclude_judged(run: Context, solved: bool) -> None:
    """Accept or refuse the step of a one-step method."""
    control.judge(run, solved)
    if anywhere(run.control.accepted) and _stands(run):
        _accept(run)
    control.recover(run)


@inline
def _arrive(run: Context) -> None:
    """At a breakpoint: go on to the next interval, keep the records, and end the cases whose last breakpoint it is."""
    clock = run.clock
    clock.interval += 1
    if run.lanes == 1 and clock.interval < clock.routine:  # the usual case, at a fifth of the cost
        next_routine_interval(run)
        next_samples(run)
        control.begin_interval(run, False)
        jumped = ending = each(run, 0.0)
    else:
        ending = clock.live * (clock.last <= clock.interval)
        jumped = _turn(run, ending)
    run.stepper.start(run, jumped)
    recording.record(run)
    if clock.interval & 7 == 0 or anywhere(ending):
        _check(run, ending)
    clock.going, clock.fresh = clock.live, 0


@jit
def _turn(run: Context, ending: Each) -> Each:
    """Pick up the next interval and the sources' pieces, and let sampled blocks act. Returns where anything jumped."""
    clock, before = run.clock, run.clock.elapsed
    onward = next_interval(run)
    jumped = next_lines(run, onward, before) if anywhere(onward) else onward
    control.begin_interval(run, True)
    if clock.fresh or clock.ticking:
        jumped = clock.live
    if anywhere(jumped):
        _jump(run, jumped)
    if run.lanes == 1 and anywhere(ending):
        copy(run.records.closing, run.work, run.kept)
    if not run.stepper.multistep and clock.ticking:
        call(run.events.tick, run)
        settle(run, jumped)
    if clock.plan_routine:
        clock.routine = call(clock.plan_routine, run)
    return jumped


@jit
def _check(run: Context, ending: Each) -> None:
    if run.lanes == 1 and anywhere(ending):
        copy(run.records.ending, run.stepper.outputs(run), run.kept)
    check_bounds(run, ending if run.clock.interval & 7 else run.clock.live)
    retire(run, ending, DONE)


@inline
def _jump(run: Context, jumped: Each) -> None:
    run.control.jumped = larger(jumped, run.control.jumped)
    if run.stepper.multistep:
        set_sources(run, run.work, run.clock.elapsed)
    else:
        run.control.jumped_at = update(jumped, run.clock.start, run.control.jumped_at)
        delays.move_on(run)
        refresh(run, jumped)
    if run.events.settling.count or run.events.guards.size:
        settle(run, jumped)
    if run.stepper.multistep and run.observer.hook:
        copy(run.state, run.work, run.moving)


@inline
def _stands(run: Context) -> bool:
    """Cut a good step short at an event, and let the observer see it. A narrow feature or a delay may refuse it."""
    if run.lanes == 1 and run.narrows.hook and call(run.narrows.hook, run):
        run.control.rejected += 1
        return False
    refused = call(run.events.locate, run) if run.events.locate else 0
    if refused or (run.delays.count and not call(run.delays.remember, run)):
        control.halve(run)
        return False
    if run.observer.hook:
        call(run.observer.hook, run)
    return True


@inline
def _accept(run: Context) -> None:
    """Make the end of the step the state."""
    clock, accepted, end = run.clock, run.control.accepted, step_end(run)
    work, state, first, scale, sizes = run.work, run.state, run.stages, run.control.scale, splat(0.0)
    last, scaled = first + LAST * run.moving, run.method.tolerance > 0 or run.stiffness.implicit
    for i in range(0, run.moving, WIDTH):
        value = update(accepted, load(work, i), load(state, i))
        sizes += abs(value)
        store(state, i, value)
        store(first, i, update(accepted, load(last, i), load(first, i)))
        if scaled:
            store(scale, i, larger(abs(value), load(scale, i)))
    for i in range(run.places.unknowns, run.kept, WIDTH):
        sizes += abs(load(work, i))
    clock.elapsed = update(accepted, end, clock.elapsed)
    clock.going = update(accepted, clock.live * (end < clock.span), clock.going)
    run.control.jumped = update(accepted, 0.0, run.control.jumped)
    run.control.steps += 1
    run.stiffness.implicit_steps += run.stiffness.implicit
    lost = accepted * (1.0 - (case_total(run, sizes) < LARGEST))
    if anywhere(lost):
        retire(run, lost, DIVERGED)
        if not anywhere(clock.live):
            return
    taped(run, run.taping.step, 0)
    if run.delays.count:  # a delay's output may jump here
        delays.move_on(run)
        refresh(run, accepted)
        taped(run, run.taping.jump, 1)
    if run.events.settling.count or run.events.guards.size:
        settle(run, accepted)
    control.review(run)


@inline
def conclude_multistep(run: Context, _: bool) -> None:
    """The steps of a multistep method are equal and always stand, so all lanes reach the next breakpoint at once."""
    clock, steps, observer, end = run.clock, run.control, run.observer, step_end(run)
    steps.steps, steps.substep, moved, seen = steps.steps + 1, steps.substep + 1, clock.going, False
    if observer.hook:
        observer.unseen += 1
        seen = observer.unseen == observer.every or not anywhere(clock.going * (end < clock.span))
    if seen:
        _observe_together(run, end)
    clock.elapsed = update(moved, end, clock.elapsed)
    clock.going = clock.going * (end < clock.span)
    if run.events.settling.count:  # this follows the observer, since a clipped state cannot be interpolated
        settle(run, clock.live)
    if seen:
        copy(run.state, run.work, run.moving)


@jit
def _observe_together(run: Context, end: Each) -> None:
    """Show the observer the steps since its last look as one."""
    steps = run.control
    steps.taken, steps.accepted = end - steps.begun, run.clock.going
    call(run.observer.hook, run)
    steps.begun, steps.jumped, run.observer.unseen = end, 0.0, 0


@entry
def restart(run: Context) -> None:
    """Go back to the start of the pass."""
    recording.restart(run)
    go_to(run, 0, run.start, run.least_scale)


@inline
def go_to(run: Context, breakpoint: int, start: Floats, scale: Floats) -> None:
    """Put the cases that are `clock.chosen` at a breakpoint, with no past."""
    clock, constant = run.clock, run.places.sources + run.inputs.count
    for i in range(0, run.places.size, WIDTH):
        store(run.work, i, splat(0.0))
        store(run.side, i, splat(0.0))
    copy(run.work, start, run.kept)
    copy(run.state, start, run.moving)
    for work in (run.work, run.side):
        copy(work + run.places.settings, run.settings, run.places.scratch - run.places.settings)
    for i in range(constant, constant + run.lanes):
        run.work[i] = run.side[i] = 1.0
    for i in range(run.inputs.count):
        run.inputs.offsets[i] = run.inputs.bends[i] = run.inputs.bends[run.inputs.count + i] = 0.0
    for i in range(0, run.moving, WIDTH):
        store(run.control.scale, i, larger(larger(abs(load(start, i)), load(scale, i)), TINY))
    clock.interval, clock.fresh, clock.ticking, clock.routine = breakpoint - 1, 1, 0, 0
    clock.start, clock.span, clock.elapsed = 0.0, 1.0, 0.0
    clock.live, clock.going, clock.status = clock.chosen, 0.0, DONE
    run.events.probe, run.events.probing, run.observer.unseen = 0.0, 0, 0
    control.restart(run)
    stiffness.restart(run)
