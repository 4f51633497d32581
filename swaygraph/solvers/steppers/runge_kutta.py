"""One Runge-Kutta step, its error, and the state inside it. Times are counted from the start of the interval."""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import Vec, call, fma, larger, load, select, smaller, splat, store, total
from swaygraph.simulation.runaway import track
from swaygraph.solvers.context import FARTHEST, LARGEST, RESOLUTION, March
from swaygraph.solvers.driver.sources import COLUMNS, CURVED, curve
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.steppers.tableaus import ERROR, LAST, MOST_STAGES, Tableau

TINY = 1e-250
HUGE = 1e50
"""The most that a finite relative error counts as."""


@inline
def slack(run: March) -> float:
    """The least time that can be told from the present, and half the shortest step."""
    return RESOLUTION * (run.start + run.elapsed + run.earliest)


@inline
def set_sources(run: March, work: Floats, elapsed: float) -> None:
    values = work + run.source_place
    for i in range(run.sources):
        values[i] = run.offsets[i] + run.slopes[i] * elapsed
    if run.curved:
        _set_curved(run, work, elapsed)


@jit
def _set_curved(run: March, work: Floats, elapsed: float) -> None:
    for i in range(run.sources):
        source = run.source_table + i * COLUMNS
        if source[CURVED]:
            work[run.source_place + i] = curve(source, run.start, run.span, elapsed)
    if run.memory.count:
        call(run.memory.recall, run, work, elapsed)


@inline
def evaluate(run: March, work: Floats, elapsed: float, rates: Floats) -> None:
    """The rates at the state in `work`."""
    set_sources(run, work, elapsed)
    execute(run.rates, work, rates)


@inline
def combine(method: Tableau, row: int, stages: Floats, size: int, h: Vec, base: Floats, out: Floats) -> None:
    """out = base + h (the stages under a row of the tableau). The terms are unrolled, which halves the time."""
    count, weights, sources = method.counts[row], method.weights + row * MOST_STAGES, method.sources + row * MOST_STAGES
    k0, k1, k2 = stages + sources[0] * size, stages + sources[1] * size, stages + sources[2] * size
    k3, k4, k5 = stages + sources[3] * size, stages + sources[4] * size, stages + sources[5] * size
    w0, w1, w2, w3, w4, w5 = (
        h * weights[0],
        h * weights[1],
        h * weights[2],
        h * weights[3],
        h * weights[4],
        h * weights[5],
    )
    if count == 1:
        for i in range(0, size, WIDTH):
            store(out, i, fma(w0, load(k0, i), load(base, i)))
        return
    for i in range(0, size, WIDTH):
        total = fma(w1, load(k1, i), w0 * load(k0, i))
        if count > 2:
            total = fma(w2, load(k2, i), total)
        if count > 3:
            total = fma(w3, load(k3, i), total)
        if count > 4:
            total = fma(w4, load(k4, i), total)
        if count > 5:
            total = fma(w5, load(k5, i), total)
        store(out, i, total + load(base, i))


@inline
def stage_rates(run: March, method: Tableau, stage: int) -> Floats:
    return run.stages + (LAST if stage == method.stages - 1 else stage) * run.moving


@jit
def refresh(run: March) -> None:
    """Compute the rates again, after something in `work` has jumped."""
    copy(run.state, run.work, run.moving)
    evaluate(run, run.work, run.elapsed, run.stages)
    run.jumped = 1


@inline
def attempt(run: March, h: float) -> bool:
    """Leave the state after a step in `work`, and its rates in the last stage. False if Newton's method fails."""
    if run.implicit:
        return call(run.newton.step, run, h, 0) != 0
    method, elapsed = run.explicit, run.elapsed
    for stage in range(1, method.stages):
        combine(method, stage, run.stages, run.moving, splat(h), run.state, run.work)
        evaluate(run, run.work, elapsed + method.nodes[stage] * h, stage_rates(run, method, stage))
    return True


@inline
def estimate(run: March, method: Tableau, h: Vec) -> Floats:
    """The local error of the step just taken."""
    combine(method, ERROR, run.stages, run.moving, h, run.spare, run.spare + run.moving)
    return run.spare + run.moving


@inline
def relative(errors: Floats, values: Floats, scales: Floats, size: int) -> Vec:
    """In each lane, the largest error relative to its value or scale; `LARGEST` if any error is not finite."""
    worst = poison = splat(0.0)
    for i in range(0, size, WIDTH):
        error = abs(load(errors, i))
        worst = larger(error / larger(abs(load(values, i)), load(scales, i)), worst)
        poison += error
    return smaller(fma(poison, 0.0, smaller(worst, HUGE)), LARGEST)


@jit
def look(run: March, share: float) -> Floats:
    """The second work array, evaluated `share` of the way through the step just taken."""
    copy(run.side, run.work, run.kept)
    interpolate(run, splat(run.taken), share)
    if run.implicit and share:
        call(run.newton.project, run, share, 0)
    evaluate(run, run.side, run.elapsed + share * run.taken, run.spare + run.moving)
    return run.side


@inline
def interpolate(run: March, h: Vec, share: float) -> None:
    """Hermite's cubic through the states and rates at both ends of the step, into the second work array."""
    rest = 1 - share
    rise, leaving, arriving = share * share * (3 - 2 * share), h * (share * rest * rest), h * (-share * share * rest)
    for i in range(0, run.moving, WIDTH):
        old = load(run.state, i)
        bend = fma(leaving, load(run.stages, i), arriving * load(run.stages, LAST * run.moving + i))
        store(run.side, i, old + fma(rise, load(run.work, i) - old, bend))


@inline
def clear(run: March, work: Floats) -> None:
    """Forget what a failed step left behind: a diagonal's zero coefficient times a stale NaN is NaN."""
    for i in range(run.scratch, run.size, WIDTH):
        store(work, i, splat(0.0))
    for i in range(run.unknown_place, run.kept):
        work[i] = 0.0


@inline
def bounded(run: March, values: Floats, lanes: int, now: Vec, duration: Vec, live: Vec) -> Vec:
    """Note how far the `live` lanes have moved. Returns 1 in each that has not diverged; for a single case, in all."""
    positions = others = splat(0.0)
    for i in range(0, run.kind_bounds[1], lanes):
        positions += abs(splat(values[i]) if lanes == 1 else load(values, i))
    for i in range(0, run.moving, WIDTH):
        others += abs(load(values, i))
    track(run, positions, now, duration, live)
    return (positions < FARTHEST) * (others < LARGEST)


@inline
def diverged(run: March) -> bool:
    """`bounded` for a single case, at the state in `work`."""
    now, duration = splat(run.start + run.elapsed), splat(run.times[run.intervals])
    return total(bounded(run, run.work, 1, now, duration, splat(1.0))) < WIDTH


@inline
def mark(run: March, live: Vec) -> None:
    """Compare the monitors with the previous pass's. After their values come their largest differences and peaks."""
    size, values = run.monitors.size, run.monitors.values
    marks = run.marks + run.checks * size
    for i in range(0, size, WIDTH):
        value = select(live, load(values, i), load(marks, i))
        store(values, size + i, larger(abs(value - load(marks, i)), load(values, size + i)))
        store(values, 2 * size + i, larger(abs(value), load(values, 2 * size + i)))
        store(marks, i, value)
    run.checks += 1
