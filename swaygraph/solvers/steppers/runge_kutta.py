"""Runge-Kutta steps. A single case hands them to `implicit.py` where it is stiff, and to `modal.py` if it has modes."""

from swaygraph.native.jit import inline
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import Vec, call, fma, load, splat, store
from swaygraph.solvers.context import LAST, MOST_STAGES, Context, Stepper, Tableau
from swaygraph.solvers.driver.evaluation import evaluate, step_end, taped
from swaygraph.solvers.steppers.tableaus import ERROR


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
def stage_rates(run: Context, method: Tableau, stage: int) -> Floats:
    return run.stages + (LAST if stage == method.stages - 1 else stage) * run.moving


@inline
def _start(run: Context, jumped: Each) -> None:
    """A one-step method has no past."""


@inline
def _step(run: Context) -> bool:
    method, h = run.method.tableau, run.control.taken
    if run.lanes == 1 and run.method.modes.count:
        call(run.method.modes.step, run)
        return True
    taped(run, run.taping.stage, 0)
    if run.stiffness.implicit:
        method = run.method.newton.method
        if not call(run.method.newton.step, run):
            return False
    else:
        for stage in range(1, method.stages):
            combine(method, stage, run.stages, run.moving, splat(h), run.state, run.work)
            time = step_end(run) if stage == method.stages - 1 else run.clock.elapsed + method.nodes[stage] * h
            evaluate(run, run.work, time, stage_rates(run, method, stage))
            taped(run, run.taping.stage, stage)
    if run.method.tolerance:
        combine(method, ERROR, run.stages, run.moving, splat(h), run.zeros, run.errors)
    return True


@inline
def as_stepped(run: Context) -> Floats:
    return run.work


RUNGE_KUTTA = Stepper(_start, _step, as_stepped, multistep=False)
