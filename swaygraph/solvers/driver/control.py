"""What errors are measured against, and when a model counts as stiff.

A state's error is relative to its own largest value so far, but never to less than `SHARE` of the largest of its kind,
nor to less than the noise that rounding puts into its rate.
"""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import Vec, larger, largest, load, root, smaller, splat, store
from swaygraph.solvers.context import DIVERGED, DONE, FARTHEST, LARGEST, STIFF, March
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.program.sparse import solve
from swaygraph.solvers.steppers.runge_kutta import HUGE, TINY, clear, estimate, evaluate, relative, slack

SHARE = 0.1
_NUDGE, _ROUNDING = 1e-8, 1e-14
_UNSTABLE = 1.5  # an explicit step this long, times the fastest rate of decay or swing, is held back by stability
_WORTHWHILE = 6.0  # an implicit step costs about as much as this many explicit ones


@inline
def growth(ratio: Vec | float) -> float:
    """The factor on the next step, given this one's error over the tolerance."""
    return smaller(5.0, larger(0.85 / root(root(ratio)), 0.2))


@inline
def peak(run: March, kind: int, values: Floats) -> float:
    peak = run.kind_peaks[kind]
    for i in range(run.kind_bounds[2 * kind], run.kind_bounds[2 * kind + 1]):
        peak = larger(abs(values[i]), peak)
    return peak


@jit
def second_opinion(run: March, errors: Floats) -> float:
    """The relative error of a trial step, with the scales that it would itself bring about.

    When a model leaves rest, the distant states grow from exact zeros, and only this view is meaningful.
    """
    worst = 0.0
    for kind in range(run.kinds):
        floor = SHARE * peak(run, kind, run.work)
        for i in range(run.kind_bounds[2 * kind], run.kind_bounds[2 * kind + 1]):
            worst = larger(abs(errors[i]) / larger(floor, larger(abs(run.work[i]), run.scale[i])), worst)
    return smaller(worst, HUGE)


@inline
def acceptable(run: March, h: float, solved: bool) -> bool:
    """Judge the step just tried, and propose the next."""
    error = LARGEST
    if solved:
        errors = estimate(run, run.newton.method if run.implicit else run.explicit, splat(h))
        error = largest(relative(errors, run.work, run.scale, run.moving))
        if run.failures > 1 and run.tolerance < error < LARGEST:
            error, run.next_review, run.review_gap = second_opinion(run, errors), 0, 0
        if run.gauge.size and error <= run.tolerance:
            error = larger(_gauged(run, errors), error)
    if error > 0.4 * run.tolerance or run.proposal < run.limit:  # else the next step need not wait for the roots
        factor = growth(error / run.tolerance)
        if run.implicit and 1 < factor < 1.5:  # not worth new factors
            factor = 1.0
        run.proposal = larger(h * factor, slack(run) if factor < 5 else run.proposal)
    # A step that cannot be any shorter passes, if it is finite. States that leave rest as a high power of t need that.
    shortest = h <= 2 * slack(run)
    if error <= run.tolerance or (shortest and error < LARGEST):
        run.failures = 0
        return True
    run.failures, run.rejected = run.failures + 1, run.rejected + 1
    if error > 0.1 and not shortest:  # a run that is about to stall keeps the evidence
        clear(run, run.work)
    return False


@jit
def _gauged(run: March, errors: Floats) -> float:
    """The error in each element's d, which for a stiff part is far smaller than the positions of its ends."""
    gauge, size, values = run.gauge, run.gauge.size, run.gauge.values
    copy(run.newton.errors, errors, run.moving)
    execute(gauge.program, run.newton.errors, values)
    execute(gauge.program, run.work, values + size)
    floor = splat(larger(peak(run, 0, run.work) if run.failures else run.kind_peaks[0], TINY))
    floor = floor * larger(_ROUNDING / run.tolerance, 1e-9) + run.creep * run.span / run.tolerance
    for i in range(0, size, WIDTH):
        store(values, 3 * size + i, larger(load(values, 2 * size + i), floor))
    error = 0.1 * largest(relative(values, values + size, values + 3 * size, size))
    for i in range(0, size if error <= run.tolerance else 0, WIDTH):
        store(values, 2 * size + i, larger(abs(load(values, size + i)), load(values, 2 * size + i)))
    return error


@jit
def _response(run: March, direction: Floats) -> Floats:
    """The Jacobian times `direction`, by a difference."""
    copy(run.side, run.work, run.kept)
    for i in range(run.moving):
        run.side[i] = run.state[i] + _NUDGE * direction[i]
    response = run.spare + run.moving
    evaluate(run, run.side, run.elapsed, response)
    for i in range(run.moving):
        response[i] = (response[i] - run.stages[i]) * (1 / _NUDGE)
        if not abs(response[i]) < 1 / TINY:
            clear(run, run.side)
            response[i] = 0.0
    return response


@inline
def _scatter(run: March, sizes: Floats) -> Floats:
    """`sizes` under arbitrary weights and signs."""
    direction = run.spare + 2 * run.moving
    for i in range(run.moving):
        direction[i] = sizes[i] * (((((i + run.steps) * (i + 7919)) * 2654435761 >> 11) & 1023) / 512 - 1)
    return direction


@jit
def _fastest(run: March) -> float:
    """The largest eigenvalue's magnitude, by power iteration. Pairs of rounds cancel the swing between x and v."""
    direction, product = _scatter(run, run.scale), 1.0
    for iteration in range(6):
        response, gain = _response(run, direction), TINY
        for i in range(run.moving):
            gain = larger(abs(response[i]) / run.scale[i], gain)
        for i in range(run.moving):
            direction[i] = response[i] / gain
        product *= root(root(gain)) if iteration >= 2 else 1.0
    return product


@jit
def review(run: March) -> int:
    """Update the scales, look for divergence, and choose between explicit and implicit steps."""
    run.review_gap = min(2 * run.review_gap + 1, 255)
    run.next_review = run.steps + run.review_gap
    for kind in range(run.kinds if run.tolerance or run.implicit else 1):
        run.kind_peaks[kind] = peak(run, kind, run.state)
        for i in range(run.kind_bounds[2 * kind], run.kind_bounds[2 * kind + 1]):
            run.scale[i] = larger(SHARE * run.kind_peaks[kind], run.scale[i])
    if run.kind_peaks[0] > FARTHEST:
        return DIVERGED
    steps, now = run.steps - run.reviewed_steps, run.start + run.elapsed
    if not run.tolerance or steps < 30:
        return DONE
    h, crowding = (
        (now - run.reviewed_time) / steps,
        steps / (run.least_steps * (1 + run.interval - run.reviewed_interval)),
    )
    run.reviewed_steps, run.reviewed_time, run.reviewed_interval = run.steps, now, run.interval
    crowded = crowding > _WORTHWHILE and h * _WORTHWHILE < run.longest_step
    if crowding > 2:
        sizes = run.spare + 2 * run.moving
        for i in range(run.moving):
            sizes[i] = abs(run.state[i]) + (
                run.creep / _ROUNDING if run.kind_bounds[2] <= i < run.kind_bounds[3] else 0.0
            )
        noise = _response(run, _scatter(run, sizes))
        if run.implicit:  # an implicit step damps the noise of a stiff part
            for i in range(run.kept):
                run.newton.change[i] = noise[i] if i < run.moving else 0.0
            noise = run.newton.change
            solve(run.newton.pattern, run.newton.factors, noise)
        for i in range(run.moving):
            run.scale[i] = larger(abs(noise[i]) * (_ROUNDING * h / run.tolerance), run.scale[i])
    if run.switching and run.implicit:
        if not (run.steep and crowded) and h * _fastest(run) < _WORTHWHILE * _UNSTABLE:
            run.switch_gap = min(2 * run.switch_gap + 32, 1024)
            run.implicit, run.next_switch = 0, run.steps + run.switch_gap
    elif run.switching and crowded and run.steps >= run.next_switch and (run.steep or h * _fastest(run) > _UNSTABLE):
        if not run.newton.step:
            return STIFF
        run.implicit, run.newton.known, run.review_gap = 1, 0, 31
        run.next_review = run.steps + run.review_gap
    return DONE
