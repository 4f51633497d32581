"""Runge-Kutta steps in lanes, fixed or error-controlled."""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH
from swaygraph.native.simd import (
    Vec,
    ceil,
    fma,
    larger,
    largest,
    load,
    select,
    smaller,
    splat,
    store,
    total,
)
from swaygraph.solvers.context import DONE, LARGEST, LIMITED, PAUSED, RESOLUTION, STIFF, March
from swaygraph.solvers.driver.control import SHARE, growth
from swaygraph.solvers.lanes.shared import (
    Lanes,
    accept,
    check,
    enter,
    observe,
    report,
    retire,
    set_sources,
    settle,
)
from swaygraph.solvers.program.interpreter import execute_lanes
from swaygraph.solvers.steppers.runge_kutta import HUGE, clear, combine, estimate, stage_rates

_PATIENCE = 100  # attempts for each of the longest steps; a lane that needs more is left to the stiff solver


@entry
def march_lanes(lanes: Lanes, budget: int) -> int:
    """Go on for up to `budget` breakpoints."""
    run = lanes.run
    for _ in range(budget):
        enter(lanes, run.settle)
        report(lanes, run.work)
        if not total(load(lanes.live, 0)):
            return DONE
        _cross(lanes)
        check(lanes, load(lanes.live, 0), run.state)
        run.interval += 1
    return PAUSED


@inline
def _cross(lanes: Lanes) -> None:
    """Take every live lane to its next breakpoint."""
    run, method, start, span = lanes.run, lanes.run.explicit, load(lanes.start, 0), load(lanes.span, 0)
    limit = smaller(select(start < load(lanes.calm, 0), load(lanes.longest_step, 0), span), span / run.least_steps)
    going, elapsed, patience = load(lanes.live, 0), load(lanes.elapsed, 0), _PATIENCE * (2 + span / limit)
    while total(going):
        left = span - elapsed
        parts = larger(ceil(left / smaller(load(lanes.proposal, 0), limit) - 1e-6), 1.0)
        h = select(going, left / parts, 0.0)
        after = select(going * (parts <= 1), span, elapsed + h)
        for stage in range(1, method.stages):
            combine(method, stage, run.stages, run.moving, h, run.state, run.work)
            set_sources(lanes, run.work, after if stage == method.stages - 1 else fma(h, method.nodes[stage], elapsed))
            execute_lanes(run.rates, run.work, stage_rates(run, method, stage))
        accepted, error = going, splat(0.0)
        if run.tolerance:
            error, slack = _error(run, h), RESOLUTION * (start + elapsed + load(lanes.earliest, 0))
            accepted = going * larger(error <= run.tolerance, (h <= 2 * slack) * (error < LARGEST))
            factor, old = growth(error / run.tolerance), load(lanes.proposal, 0)
            store(lanes.proposal, 0, select(going, larger(h * factor, select(factor < 5, slack, old)), old))
        if run.observer.size:
            retire(lanes, observe(lanes, h, accepted), LIMITED)
        accept(run, accepted)
        elapsed = select(accepted, after, elapsed)
        store(lanes.elapsed, 0, elapsed)
        settle(lanes, run.settle, accepted)
        if run.tolerance:
            patience -= going
            if largest(larger(going * (error >= LARGEST), patience < 0)):
                clear(run, run.side)
                retire(lanes, patience < 0, STIFF)
                _mend(lanes, going * (error >= LARGEST))
                patience = larger(patience, 0.0)
        going = load(lanes.live, 0) * (elapsed < span)


@inline
def _error(run: March, h: Vec) -> Vec:
    """As in `control.py`, with each kind's peak taken over the trial step too."""
    errors, worst, poison = estimate(run, run.explicit, h), splat(0.0), splat(0.0)
    for kind in range(run.kinds):
        first, last, peak = run.kind_bounds[2 * kind], run.kind_bounds[2 * kind + 1], splat(0.0)
        for i in range(first, last, WIDTH):
            peak = larger(larger(abs(load(run.work, i)), load(run.scale, i)), peak)
        for i in range(first, last, WIDTH):
            error = abs(load(errors, i))
            worst = larger(error / larger(larger(abs(load(run.work, i)), load(run.scale, i)), SHARE * peak), worst)
            poison += error
    return smaller(fma(poison, 0.0, smaller(worst, HUGE)), LARGEST)


@jit
def _mend(lanes: Lanes, mask: Vec) -> None:
    """`clear`, in some lanes only."""
    run = lanes.run
    for i in range(run.scratch, run.size, WIDTH):
        store(run.work, i, select(mask, 0.0, load(run.work, i)))
