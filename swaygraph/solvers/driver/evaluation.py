"""What every part of the driver needs: the rates at a state, the state inside a step, and the end of a case."""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import call, fma, load, select, splat, store, update
from swaygraph.solvers.context import LAST, RESOLUTION, Context
from swaygraph.solvers.driver.sources import set_sources
from swaygraph.solvers.program.interpreter import Program, copy, execute, execute_lanes


@inline
def compute(run: Context, program: Program, work: Floats, results: Floats) -> None:
    if run.lanes == 1:
        execute(program, work, results)
    else:
        execute_lanes(program, work, results)


@inline
def evaluate(run: Context, work: Floats, elapsed: Each, rates: Floats) -> None:
    """The rates at the state in `work`."""
    set_sources(run, work, elapsed)
    compute(run, run.rates, work, rates)


@inline
def taped(run: Context, hook: int, detail: int) -> None:
    """While derivatives are taken, let a function of `run.taping` write down what has just happened."""
    if run.lanes == 1 and hook:
        call(hook, run, run.taping.tape, detail)


@inline
def blend(target: Floats, source: Floats, size: int, mask: Each) -> None:
    """`copy`, for the cases in a mask that holds somewhere."""
    for i in range(0, size, WIDTH):
        store(target, i, update(mask, load(source, i), load(target, i)))


@jit
def refresh(run: Context, mask: Each) -> None:
    """Compute the rates again, in the cases where something in `work` has jumped."""
    sources, count = run.work + run.places.sources, run.inputs.count
    blend(run.state, run.work, run.moving, mask)
    if run.lanes > 1:  # at a breakpoint the new lines round differently, which the other cases must not notice
        copy(run.errors, sources, count)
    set_sources(run, run.work, run.clock.elapsed)
    if run.lanes > 1:
        blend(sources, run.errors, count, 1.0 - mask)
    compute(run, run.rates, run.work, run.errors)
    blend(run.stages, run.errors, run.moving, mask)
    run.control.jumped = update(mask, 1.0, run.control.jumped)


@inline
def slack(run: Context) -> Each:
    """The least time that can be told from the present, and half the shortest step."""
    return RESOLUTION * (run.clock.start + run.clock.elapsed + run.clock.earliest)


@inline
def step_end(run: Context) -> Each:
    """The time at the end of the step in hand. The last step of an interval ends exactly on the breakpoint."""
    clock, taken = run.clock, run.control.taken
    reach = 1.5 * taken if run.stepper.multistep else taken
    return select(reach >= clock.span - clock.elapsed, clock.span, clock.elapsed + taken)


@jit
def look(run: Context, share: float, needs_rates: int) -> Floats:
    """The second work array, with the state `share` of the way through the step just taken.

    That state lies on Hermite's cubic through the states and rates at both ends.
    """
    h, rest = splat(run.control.taken), 1 - share
    rise, leaving, arriving = share * share * (3 - 2 * share), h * (share * rest * rest), h * (-share * share * rest)
    for i in range(0, run.moving, WIDTH):
        old = load(run.state, i)
        bend = fma(leaving, load(run.stages, i), arriving * load(run.stages, LAST * run.moving + i))
        store(run.side, i, old + fma(rise, load(run.work, i) - old, bend))
    copy(run.side + run.moving, run.work + run.moving, run.kept - run.moving)
    if run.stiffness.implicit and share:
        call(run.method.newton.project, run, share)
    if run.lanes == 1 and run.method.modes.count and share and not run.method.multistep:
        call(run.method.modes.inside, run, share)
    set_sources(run, run.side, run.control.begun + share * run.control.taken)
    if needs_rates:
        compute(run, run.rates, run.side, run.errors)
    return run.side


@inline
def clear(run: Context, work: Floats, mask: Each) -> None:
    """Forget what a failed step left behind: a diagonal's zero coefficient times a stale NaN is NaN."""
    for i in range(run.places.scratch, run.places.size, WIDTH):
        store(work, i, update(mask, 0.0, load(work, i)))
    for i in range(run.places.unknowns, run.kept, WIDTH):
        store(work, i, update(mask, 0.0, load(work, i)))


@inline
def retire(run: Context, mask: Each, status: int) -> None:
    """End the cases in `mask`, unless they have ended already."""
    clock = run.clock
    ending = mask * clock.live
    clock.status, clock.reached = select(ending, status, clock.status), select(ending, clock.interval, clock.reached)
    clock.live -= ending
    clock.going *= clock.live
