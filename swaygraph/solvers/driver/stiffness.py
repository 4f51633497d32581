"""When a model counts as stiff, and what error control must allow for then. This is for a single case."""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import larger, largest, load, root, splat, store
from swaygraph.solvers.context import STIFF, TINY, Context
from swaygraph.solvers.driver.control import kind_peak, relative
from swaygraph.solvers.driver.evaluation import clear, evaluate, retire
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.program.sparse import solve

_NUDGE, _ROUNDING = 1e-8, 1e-14
_UNSTABLE = 1.5  # an explicit step this long, times the fastest rate of decay or swing, is held back by stability
_WORTHWHILE = 6.0  # an implicit step costs about as much as this many explicit ones


@inline
def restart(run: Context) -> None:
    own, newton = run.stiffness, run.method.newton
    own.implicit_steps = own.steps = own.next_switch = own.switch_gap = 0
    own.implicit, own.interval, own.time = newton.step != 0, run.clock.interval + 1, run.clock.first_time
    if newton.step:
        newton.known, newton.singular, newton.factored, newton.contraction = 0, 0, 0.0, 0.0
        for i in range(4 * newton.gauge.size):
            newton.gauge.values[i] = 0.0


@entry
def gauge(run: Context) -> int:
    """Set `control.error` to that of each element's d, which in a stiff part is tiny beside its ends' positions."""
    control, newton, tolerance = run.control, run.method.newton, run.method.tolerance
    program, size, values = newton.gauge.program, newton.gauge.size, newton.gauge.values
    copy(newton.gauge_work, run.errors, run.moving)
    execute(program, newton.gauge_work, values)
    execute(program, run.work, values + size)
    floor = splat(larger(kind_peak(run, 0, run.work) if control.failures else control.kind_peaks[0], TINY))
    floor = floor * larger(_ROUNDING / tolerance, 1e-9) + control.creep * run.clock.span / tolerance
    for i in range(0, size, WIDTH):
        store(values, 3 * size + i, larger(load(values, 2 * size + i), floor))
    control.error = 0.1 * largest(relative(values, values + size, values + 3 * size, size))
    for i in range(0, size if control.error <= tolerance else 0, WIDTH):
        store(values, 2 * size + i, larger(abs(load(values, size + i)), load(values, 2 * size + i)))
    return 0


@jit
def _response(run: Context, direction: Floats) -> Floats:
    """The Jacobian times `direction`, by a difference."""
    copy(run.side, run.work, run.kept)
    for i in range(run.moving):
        run.side[i] = run.state[i] + _NUDGE * direction[i]
    response = run.errors
    evaluate(run, run.side, run.clock.elapsed, response)
    for i in range(run.moving):
        response[i] = (response[i] - run.stages[i]) * (1 / _NUDGE)
        if not abs(response[i]) < 1 / TINY:
            clear(run, run.side, 1.0)
            response[i] = 0.0
    return response


@inline
def _scatter(run: Context, sizes: Floats) -> Floats:
    """`sizes` under arbitrary weights and signs."""
    for i in range(run.moving):
        run.spare[i] = sizes[i] * (((((i + run.control.steps) * (i + 7919)) * 2654435761 >> 11) & 1023) / 512 - 1)
    return run.spare


@jit
def _fastest(run: Context) -> float:
    """The largest eigenvalue's magnitude, by power iteration. Pairs of rounds cancel the swing between x and v."""
    scale = run.control.scale
    direction, product = _scatter(run, scale), 1.0
    for iteration in range(6):
        response, gain = _response(run, direction), TINY
        for i in range(run.moving):
            gain = larger(abs(response[i]) / scale[i], gain)
        for i in range(run.moving):
            direction[i] = response[i] / gain
        product *= root(root(gain)) if iteration >= 2 else 1.0
    return product


@inline
def _allow_for_noise(run: Context, h: float) -> None:
    """Raise each scale to the noise that rounding of the states puts into its rate."""
    control, newton, bounds = run.control, run.method.newton, run.places.kind_bounds
    for i in range(run.moving):
        run.spare[i] = abs(run.state[i]) + (control.creep / _ROUNDING if bounds[2] <= i < bounds[3] else 0.0)
    noise = _response(run, _scatter(run, run.spare))
    if run.stiffness.implicit:  # an implicit step damps the noise of a stiff part
        for i in range(run.kept):
            newton.change[i] = noise[i] if i < run.moving else 0.0
        noise = newton.change
        solve(newton.pattern, newton.factors, noise)
    for i in range(run.moving):
        control.scale[i] = larger(abs(noise[i]) * (_ROUNDING * h / run.method.tolerance), control.scale[i])


@entry
def review(run: Context) -> int:
    """Choose between explicit and implicit steps, from how the steps since the last review went."""
    own, clock, control, method = run.stiffness, run.clock, run.control, run.method
    steps, now = control.steps - own.steps, clock.start + clock.elapsed
    if steps < 30:
        return 0
    h, crowding = (now - own.time) / steps, steps / (method.least_steps * (1 + clock.interval - own.interval))
    own.steps, own.time, own.interval = control.steps, now, clock.interval
    crowded = crowding > _WORTHWHILE and h * _WORTHWHILE < method.longest
    if crowding > 2:
        _allow_for_noise(run, h)
    if not own.switching:
        return 0
    if own.implicit:
        if not (own.steep and crowded) and h * _fastest(run) < _WORTHWHILE * _UNSTABLE:
            own.switch_gap = min(2 * own.switch_gap + 32, 1024)
            own.implicit, own.next_switch = 0, control.steps + own.switch_gap
    elif crowded and control.steps >= own.next_switch and (own.steep or h * _fastest(run) > _UNSTABLE):
        if method.newton.step:
            own.implicit, method.newton.known, control.review_gap, control.review_in = 1, 0, 31.0, 31.0
        else:
            retire(run, 1.0, STIFF)
    return 0
