"""The four-step Adams-Bashforth method, for one case or for a vector of them: one evaluation a step.

Where the laws have kinks, every method is of second order, and what counts is how closely the rates are sampled. With
the same number of evaluations this one samples twice as closely as RK4.
"""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import anywhere, fma, get, larger, load, put, splat, store, update
from swaygraph.solvers.context import Context, Stepper
from swaygraph.solvers.driver.evaluation import blend, compute, evaluate
from swaygraph.solvers.driver.sources import set_sources
from swaygraph.solvers.program.interpreter import copy

PAST = 4
STABLE = 0.43
"""The most radians of a vibration that one step can take."""
_KINK = 1 / 12
"""Sampling a source across a bend misses h^2 / 12 of the change of slope; adding h / 12 of it there makes up."""


@inline
def _rates_ago(run: Context, steps: int) -> Floats:
    """The ring of past rates lies in stages 1 to 4."""
    return run.stages + (1 + ((run.control.steps - steps) & (PAST - 1))) * run.moving


@inline
def _start(run: Context, jumped: Each) -> None:
    """Compute the rates at the breakpoint."""
    inputs, sources, broken = run.inputs, run.work + run.places.sources, larger(jumped, run.control.resized)
    if anywhere(broken):
        _make_up_past(run, broken)
    set_sources(run, run.work, run.clock.elapsed)
    for i in range(0, inputs.count, run.lanes):
        bend = _KINK * run.control.limit * (get(run, inputs.slopes, i) - get(run, inputs.earlier_slopes, i))
        put(run, sources, i, get(run, sources, i) + bend)
    compute(run, run.method.even, run.work, _rates_ago(run, 0))


@jit
def _make_up_past(run: Context, mask: Each) -> None:
    """Step backward from the present state by the midpoint rule, in the second work array."""
    inputs, h, rates, whole = run.inputs, splat(run.control.limit), run.errors, run.spare
    copy(run.side, run.work, run.kept)
    for half in range(2 * PAST - 1):
        for i in range(0, run.moving if half else 0, WIDTH):
            store(run.side, i, fma(h * (-0.5 if half & 1 else -1.0), load(rates, i), load(whole, i)))
        evaluate(run, run.side, run.clock.elapsed - 0.5 * half * run.control.limit, rates)
        if not half & 1:
            copy(whole, run.side, run.moving)
            blend(_rates_ago(run, half >> 1), rates, run.moving, mask)
    for i in range(0, inputs.count, run.lanes):
        put(run, inputs.earlier_slopes, i, update(mask, get(run, inputs.slopes, i), get(run, inputs.earlier_slopes, i)))
    run.control.resized = 0.0


@jit
def steady_past(run: Context) -> None:
    """In place of `_make_up_past`, for a single case: the rates have always been as they are."""
    set_sources(run, run.work, run.clock.elapsed)
    for ago in range(PAST):
        compute(run, run.method.even, run.work, _rates_ago(run, ago))
    for i in range(run.inputs.count):
        run.inputs.earlier_slopes[i] = run.inputs.slopes[i]
    run.control.resized = 0.0


@inline
def _step(run: Context) -> bool:
    work, k0, k1, k2, k3 = run.work, _rates_ago(run, 0), _rates_ago(run, 1), _rates_ago(run, 2), _rates_ago(run, 3)
    if run.control.substep:
        set_sources(run, work, run.clock.elapsed)
        compute(run, run.method.even, work, k0)
    else:
        for i in range(0, run.inputs.count, run.lanes):
            put(run, run.inputs.earlier_slopes, i, get(run, run.inputs.slopes, i))
    h, paired = splat(run.control.taken), run.places.paired
    w0, w1, w2, w3 = h * (55 / 24), h * (-59 / 24), h * (37 / 24), h * (-9 / 24)
    for i in range(paired, 2 * paired, WIDTH):  # a position follows from the same accelerations, integrated twice
        v, a0, a1, a2, a3 = load(work, i), load(k0, i), load(k1, i), load(k2, i), load(k3, i)
        store(work, i, fma(w0, a0, fma(w1, a1, fma(w2, a2, fma(w3, a3, v)))))
        twice = fma(323 / 360, a0, fma(-264 / 360, a1, fma(159 / 360, a2, -38 / 360 * a3)))
        store(work, i - paired, fma(h, fma(h, twice, v), load(work, i - paired)))
    for i in range(2 * paired, run.moving, WIDTH):
        older = fma(w1, load(k1, i), fma(w2, load(k2, i), fma(w3, load(k3, i), load(work, i))))
        store(work, i, fma(w0, load(k0, i), older))
    return True


@inline
def _corrected(run: Context) -> Floats:
    """The second work array, with the state that the Adams-Moulton formula gives from the same rates.

    The two methods differ by a third difference, which holds most of the short-lived error after each kink.
    """
    work, k0, k1, k2, k3 = run.work, _rates_ago(run, 0), _rates_ago(run, 1), _rates_ago(run, 2), _rates_ago(run, 3)
    side, weight = run.side, splat(run.control.limit * (3 / 8))
    copy(side, work, run.places.paired)
    for i in range(run.places.paired, run.moving, WIDTH):
        third = fma(3.0, load(k2, i) - load(k1, i), load(k0, i) - load(k3, i))
        store(side, i, fma(weight, third, load(work, i)))
    copy(side + run.moving, work + run.moving, run.kept - run.moving)
    return side


ADAMS = Stepper(_start, _step, _corrected, multistep=True)
