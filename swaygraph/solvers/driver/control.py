"""Step control: how long each step is, whether it stands, and what its error is measured against.

A state's error is relative to its scale. That is its own largest value so far, but never less than `SHARE` of the
largest of its kind, nor than the noise that rounding puts into its rate.

A step over a steep ramp has an error in proportion to its length, so a short one meets any tolerance and never sees the
ramp's slope. A pass with a `drift` bounds the error over the length, which only steps that resolve the ramp can meet.
"""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import (
    Vec,
    anywhere,
    call,
    case_largest,
    ceil,
    each,
    fma,
    get,
    larger,
    load,
    put,
    root,
    select,
    smaller,
    splat,
    store,
    update,
)
from swaygraph.solvers.context import DIVERGED, FARTHEST, LARGEST, STALLED, STIFF, TINY, Context
from swaygraph.solvers.driver.evaluation import clear, retire, slack

SHARE = 0.1
HUGE = 1e50
"""The most that a finite relative error counts as."""
_FINEST = 1e-14  # of a step's error
_LEAVING_REST = 1000  # steps; states that grow from exact zeros take many short ones, without being stiff


@inline
def restart(run: Context) -> None:
    control = run.control
    control.steps = control.rejected = 0
    control.failures = control.jumped = control.jumped_at = control.review_in = control.review_gap = 0.0
    control.proposal, control.limit, control.taken, control.parts = 1 / TINY, 0.0, 0.0, 0.0
    for i in range(run.places.kinds * run.lanes):
        control.kind_peaks[i] = 0.0


@inline
def begin_interval(run: Context, new_span: bool) -> None:
    """Set the longest step of the interval that begins."""
    clock, method, control = run.clock, run.method, run.control
    control.substep, control.begun, control.attempts = 0, 0.0, 0.0
    if not run.stepper.multistep:
        longest = select(clock.start < method.calm, method.longest, clock.span)
        control.limit = smaller(longest, clock.span / method.least_steps)
        return
    changed = clock.live * (abs(control.limit * control.parts - clock.span) > 1e-9 * clock.span)
    if new_span and anywhere(changed):
        parts = larger(ceil(clock.span / method.longest - 1e-6), 1.0)
        control.resized = changed * (abs(clock.span / parts - control.limit) > 1e-6 * control.limit)
        control.limit = update(changed, clock.span / parts, control.limit)
        control.parts = update(changed, parts, control.parts)


@inline
def choose_step(run: Context) -> None:
    """An even share of what is left of the interval, unless a delay needs less."""
    clock, control, first_step = run.clock, run.control, run.method.first_step
    if run.stepper.multistep:
        control.taken = update(clock.going, control.limit, 0.0)
        return
    left, longest = clock.span - clock.elapsed, smaller(control.proposal, control.limit)
    if first_step:
        since = clock.start - control.jumped_at + clock.elapsed
        longest = smaller(longest, larger(0.15 * since, larger(first_step, 4 * slack(run))))
    run.events.probing = 0 < run.events.probe < 1e-5
    if run.events.probe:
        longest = smaller(longest, larger(run.events.probe * longest, 4 * slack(run)))
    parts = ceil(left / longest - 1e-6)
    control.begun = clock.elapsed
    control.taken = update(clock.going, left / larger(parts, 1.0) if anywhere(parts > 1) else left, 0.0)
    if run.delays.count:
        call(run.delays.shorten, run)


@inline
def growth(ratio: Each) -> Each:
    """The factor on the next step, given this one's error over the tolerance."""
    return smaller(5.0, larger(0.85 / root(root(ratio)), 0.2))


@inline
def relative(errors: Floats, values: Floats, scales: Floats, size: int) -> Vec:
    """In each lane, the largest error relative to its value or scale; `LARGEST` if any error is not finite."""
    worst = poison = splat(0.0)
    for i in range(0, size, WIDTH):
        error = abs(load(errors, i))
        worst = larger(error / larger(abs(load(values, i)), load(scales, i)), worst)
        poison += error
    return smaller(fma(poison, 0.0, smaller(worst, HUGE)), LARGEST)


@inline
def kind_peak(run: Context, kind: int, values: Floats) -> Each:
    """The largest that any state of a kind has been, these `values` included."""
    peak, bounds = get(run, run.control.kind_peaks, kind * run.lanes), run.places.kind_bounds + 2 * kind
    for i in range(bounds[0], bounds[1], run.lanes):
        peak = larger(abs(get(run, values, i)), peak)
    return peak


@jit
def trial_error(run: Context, errors: Floats) -> Each:
    """The relative error of a step, against the scales that the step would itself bring about.

    When a model leaves rest, the distant states grow from exact zeros, and only this view is meaningful.
    """
    worst = each(run, 0.0)
    for kind in range(run.places.kinds):
        floor, bounds = SHARE * kind_peak(run, kind, run.work), run.places.kind_bounds + 2 * kind
        for i in range(bounds[0], bounds[1], run.lanes):
            scale = larger(floor, larger(abs(get(run, run.work, i)), get(run, run.control.scale, i)))
            worst = larger(abs(get(run, errors, i)) / scale, worst)
    return smaller(worst, HUGE)


@inline
def _strictness(run: Context) -> Each:
    """The factor by which `drift` tightens the tolerance of the step in hand."""
    method = run.method
    if not method.drift:
        return each(run, 1.0)
    return larger(method.tolerance / larger(method.drift * run.control.taken, _FINEST), 1.0)


@inline
def judge(run: Context, solved: bool) -> None:
    """Decide in which cases the step just tried is `accepted`, and propose the next."""
    control, going, tolerance, h = run.control, run.clock.going, run.method.tolerance, run.control.taken
    error = each(run, 0.0 if solved else LARGEST)
    if not tolerance:  # a fixed step on which Newton's method fails is halved, and then grows back
        control.error, control.accepted = error, going * solved
        control.proposal = smaller(2 * control.proposal, 1 / TINY) if solved else 0.5 * h
        control.failed = going - control.accepted
        return
    if solved:
        error = case_largest(run, relative(run.errors, run.work, control.scale, run.moving))
        strictness = _strictness(run)
        stuck = going * (control.failures > 1) * (error * strictness > tolerance) * (error < LARGEST)
        if anywhere(stuck):
            error = update(stuck, trial_error(run, run.errors), error)
            control.review_in = update(stuck, 0.0, control.review_in)
            control.review_gap = update(stuck, 0.0, control.review_gap)
        error = smaller(error * strictness, larger(error, HUGE))
        if run.stiffness.gauged and anywhere(error <= tolerance):
            call(run.stiffness.gauged, run)
            error = larger(control.error, error)
    # A small error in a step that is already the longest changes nothing, which spares the next step the slow roots.
    rethink = going * larger(error > 0.4 * tolerance, control.proposal < control.limit)
    if anywhere(rethink):
        factor = growth(error / tolerance)
        if run.stiffness.implicit:  # a slightly longer step is not worth new factors
            factor = select(factor < 1.5, smaller(factor, 1.0), factor)
        proposal = larger(h * factor, select(factor < 5, slack(run), control.proposal))
        control.proposal = update(rethink, proposal, control.proposal)
    # A step that cannot be any shorter passes, if it is finite. States that leave rest as a high power of t need that.
    accepted = going * larger(error <= tolerance, (h <= 2 * slack(run)) * (error < LARGEST))
    control.error, control.accepted, control.failed = error, accepted, going - accepted
    control.failures = (control.failures + going) * (1.0 - accepted)
    if run.lanes == 1 and control.gauging and anywhere(accepted):
        _gauge_roughness(run)


@inline
def _gauge_roughness(run: Context) -> None:
    """At a kink it is the same for steps of any length. Over a ramp it grows as they shrink."""
    control = run.control
    factor = splat(1 / (control.taken * control.taken))
    for i in range(0, run.moving, WIDTH):
        store(control.roughness, i, larger(abs(load(run.errors, i)) * factor, load(control.roughness, i)))


@inline
def halve(run: Context) -> None:
    """Refuse a step that was accurate, but too long for another reason."""
    run.control.proposal, run.control.rejected = 0.5 * run.control.taken, run.control.rejected + 1


@inline
def recover(run: Context) -> None:
    """After a step: clean up where it failed, and give up where there is no way on."""
    control, clock = run.control, run.clock
    if anywhere(control.failed):
        control.rejected += 1
        stalled = control.failed * (control.taken <= 2 * slack(run))
        retire(run, stalled, STALLED)
        wild = (control.failed - stalled) * (control.error > 0.1)  # a run that stalls keeps the evidence
        if anywhere(wild):
            clear(run, run.work, wild)
            if run.lanes > 1:  # an observer has looked into this step for the sake of other lanes
                clear(run, run.side, wild)
    if run.lanes > 1 and run.method.tolerance:
        control.attempts += clock.going
        patience = run.method.patience * (10 if control.steps < _LEAVING_REST else 1)
        retire(run, control.attempts * control.limit > patience * (2 * control.limit + clock.span), STIFF)


@inline
def review(run: Context) -> None:
    """After a step that stands. Reviews come ever more seldom, up to every 255 steps."""
    control = run.control
    control.review_in -= control.accepted
    due = control.accepted * (control.review_in <= 0)
    if anywhere(due):
        _review(run, due)


@jit
def _review(run: Context, due: Each) -> None:
    """Raise the scales to their share of their kind, and look for divergence and stiffness."""
    control = run.control
    control.review_gap = update(due, smaller(2 * control.review_gap + 1, 255.0), control.review_gap)
    control.review_in = update(due, control.review_gap, control.review_in)
    for kind in range(run.places.kinds if run.method.tolerance or run.stiffness.implicit else 1):
        bounds, at = run.places.kind_bounds + 2 * kind, kind * run.lanes
        peak = update(due, kind_peak(run, kind, run.state), get(run, control.kind_peaks, at))
        put(run, control.kind_peaks, at, peak)
        for i in range(bounds[0], bounds[1], run.lanes):
            put(run, control.scale, i, larger(SHARE * peak, get(run, control.scale, i)))
    retire(run, get(run, control.kind_peaks, 0) > FARTHEST, DIVERGED)
    if run.stiffness.hook and anywhere(run.clock.live):
        call(run.stiffness.hook, run)
