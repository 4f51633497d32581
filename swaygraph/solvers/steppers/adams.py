"""The four-step Adams-Bashforth method, for one case or for a vector of them: one evaluation a step.

Where the laws have kinks, every method is of second order, and what counts is how closely the rates are sampled. With
the same number of evaluations this one samples twice as closely as RK4.
"""

from swaygraph.native.jit import inline
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import Vec, fma, load, store
from swaygraph.solvers.context import March
from swaygraph.solvers.program.interpreter import copy

PAST = 4
KINK = 1 / 12
"""Sampling a source across a bend misses h^2 / 12 of the change of slope; adding KINK h times it there makes up."""


@inline
def rates_ago(run: March, steps: int) -> Floats:
    """The ring of past rates lies in stages 1 to 4."""
    return run.stages + (1 + ((run.steps - steps) & (PAST - 1))) * run.moving


@inline
def unseen_steps(run: March) -> int:
    """The steps are short, so an observer looks at every fourth; but a state that is clipped cannot be interpolated."""
    observer = run.observer
    return 0 if observer.smooth < 0 or (run.limits.count and observer.smooth < observer.size) else 3


@inline
def adams_step(run: March, h: Vec) -> None:
    """Advance the state in `work`, whose rates are the newest in the ring."""
    work, k0, k1, k2, k3 = run.work, rates_ago(run, 0), rates_ago(run, 1), rates_ago(run, 2), rates_ago(run, 3)
    w0, w1, w2, w3, paired = h * (55 / 24), h * (-59 / 24), h * (37 / 24), h * (-9 / 24), run.paired
    for i in range(paired, 2 * paired, WIDTH):  # a position follows from the same accelerations, integrated twice
        v, a0, a1, a2, a3 = load(work, i), load(k0, i), load(k1, i), load(k2, i), load(k3, i)
        store(work, i, fma(w0, a0, fma(w1, a1, fma(w2, a2, fma(w3, a3, v)))))
        twice = fma(323 / 360, a0, fma(-264 / 360, a1, fma(159 / 360, a2, -38 / 360 * a3)))
        store(work, i - paired, fma(h, fma(h, twice, v), load(work, i - paired)))
    for i in range(2 * paired, run.moving, WIDTH):
        older = fma(w1, load(k1, i), fma(w2, load(k2, i), fma(w3, load(k3, i), load(work, i))))
        store(work, i, fma(w0, load(k0, i), older))


@inline
def correct(run: March, h: Vec) -> Floats:
    """The second work array, with the state that the Adams-Moulton formula gives from the same rates.

    The two methods differ by a third difference, which holds most of the short-lived error after each kink.
    """
    work, k0, k1, k2, k3 = run.work, rates_ago(run, 0), rates_ago(run, 1), rates_ago(run, 2), rates_ago(run, 3)
    side, weight = run.side, h * (3 / 8)
    copy(side, work, run.paired)
    for i in range(run.paired, run.moving, WIDTH):
        third = fma(3.0, load(k2, i) - load(k1, i), load(k0, i) - load(k3, i))
        store(side, i, fma(weight, third, load(work, i)))
    copy(side + run.moving, work + run.moving, run.kept - run.moving)
    return side


@inline
def step_back(run: March, h: Vec, stage: int) -> Floats:
    """One of the half steps by which the midpoint rule makes up a past after a jump, in the second work array.

    The caller then computes the rates there, `stage` half steps ago, into the array that this returns.
    """
    rates = run.spare + run.moving
    for i in range(0, run.moving, WIDTH):
        if stage == 0:
            value = load(run.work, i)
        else:
            value = fma(h * (-0.5 if stage & 1 else -1.0), load(rates, i), load(run.spare, 2 * run.moving + i))
        store(run.side, i, value)
        if not stage & 1:
            store(run.spare, 2 * run.moving + i, value)
    return rates
