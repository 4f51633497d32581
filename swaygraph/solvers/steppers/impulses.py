"""Adams steps in which the forces of sliders and power-law dashpots are implicit. This is for a single case.

Such a force jumps, or is infinitely steep, where its speed w is zero. Error control then stops the whole model at every
reversal of every element, so its cost grows with the square of their number. Here the steps are equal, as in Moreau's
time stepping. Each first moves the model with these forces extrapolated, and then finds the impulses that make every
law hold at its end:

    w = w_free - h W (T - T_extrapolated),    w = sgn(F) |F / c|^(1 / exponent),    or |F| <= friction for a slider.

W says how each force slows each element, and T is the mean of F over the step. In terms of F the law of a dashpot is
smooth, so Newton's method needs one or two iterations. A slider's force is found by an active set, and
the impulse is divided where a slider stops, since its neighbours may then start.

The oscillators of a reduced structure may be far too stiff for Adams steps. They take the same mean load, but meet
their own springs and dampers at a share theta of the step: from a half if they are slow, to 1 if they are stiff.
"""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Each, Floats
from swaygraph.native.simd import anywhere, each, fma, larger, largest, load, select, splat, store
from swaygraph.solvers.context import STALLED, Context, Dissipators, Stepper
from swaygraph.solvers.driver.evaluation import retire
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.program.sparse import factorise, solve
from swaygraph.solvers.steppers.adams import ADAMS, steady_past
from swaygraph.solvers.steppers.runge_kutta import as_stepped

FORCE, FLUIDITY, MEAN, _FREE, _SLOWING, _LAG, _CHANGE, _STIFFENING, _SLIP, _PEAK = range(10)
_SPEED, _GAIN, _ONWARD, _TOTAL, _PAST = range(10, 15)
ARRAYS = _PAST + 4
"""The arrays in `Dissipators.values`: F; w / F by the law; T - T_extrapolated; w_free; W times that mean; the part of
the mean that is known beforehand; Newton's step; what is added to the diagonal of W; each slider's direction; the
largest F so far; for a step that is divided, w at the present division, w_free less w at the start, the direction
of each slider that has yet to stop, and the mean so far; and F at the last four steps."""
THETA, GAIN, SPRING, DAMPER, _RESISTED, OSCILLATOR_ARRAYS = range(6)
"""The arrays in `Dissipators.oscillators`: theta; the share of an impulse that changes the speed; the factors on q
and v in the impulse that resists; and that impulse."""
_SLIDING = 1e30  # on the diagonal, for a force that is known
_SHARING = 1e-9  # on the diagonal, since sliders side by side may share a load in any way
_TOGETHER, _MOST_ITERATIONS = 12, 200
_MOST_DIVISIONS = 4  # of one step, which keeps its cost in proportion to the model's size
_adams_start, _adams_step = ADAMS.start, ADAMS.step


@inline
def _array(own: Dissipators, which: int) -> Floats:
    return own.values + which * own.size


@inline
def _start(run: Context, jumped: Each) -> None:
    own, velocities = run.method.dissipators, run.work + run.places.paired
    if run.clock.fresh:
        for i in range(ARRAYS * own.size):
            own.values[i] = 0.0
        for i in range(own.pattern.size):
            own.values[i] = run.work[own.place + i]
    if anywhere(larger(jumped, run.control.resized)):  # the past that is made up for the rates has constant forces
        for ago in range(4):
            copy(_array(own, _PAST + ago), own.values, own.size)
        own.even_steps = own.factored = 0
        copy(own.velocities, velocities, run.places.paired)
        if run.method.modes.count:  # stiff oscillators cannot be stepped backward
            steady_past(run)
    _adams_start(run, each(run, 0.0) if run.method.modes.count else jumped)


@jit
def _step(run: Context) -> bool:
    own, work, paired, h = run.method.dissipators, run.work, run.places.paired, run.control.taken
    # The positions follow from the velocities alone, by the Adams-Moulton formula, so that a stuck slider stays put.
    older, latest, newest = (-h / 12, h * 8 / 12, h * 5 / 12) if own.even_steps else (0.0, h / 2, h / 2)
    count = run.method.modes.count
    for i in range(0, count, WIDTH):
        q, v, at = load(work, i), load(work, paired + i), own.oscillators + i
        store(own.positions, i, fma(h - h * load(at, THETA * count), v, q))
        store(own.velocities, i, v)
        store(at, _RESISTED * count, fma(load(at, SPRING * count), q, load(at, DAMPER * count) * v))
    for i in range(count, paired, WIDTH):
        v = load(work, paired + i)
        store(own.positions, i, fma(latest, v, fma(older, load(own.velocities, i), load(work, i))))
        store(own.velocities, i, v)
    if own.sliders:
        execute(own.speeds, work, _array(own, _SPEED))
    _adams_step(run)
    for i in range(0, count, WIDTH):
        v, at = load(own.velocities, i), own.oscillators + i
        impulse = load(work, paired + i) - v - load(at, _RESISTED * count)
        store(work, paired + i, fma(load(at, GAIN * count), impulse, v))
    execute(own.speeds, work, _array(own, _FREE))
    _extrapolate(run, own)
    if not _find_impulses(own, h):
        retire(run, 1.0, STALLED)
    execute(own.accelerations, _array(own, MEAN), run.errors)
    for i in range(0, paired, WIDTH):
        v = fma(h, load(run.errors, i), load(work, paired + i))
        store(work, paired + i, v)
        weight = h * load(own.oscillators, THETA * count + i) if i < count else splat(newest)
        store(work, i, fma(weight, v, load(own.positions, i)))
    copy(_array(own, _PAST + ((run.control.steps + 1) & 3)), own.values, own.size)
    copy(work + own.place, own.values, own.size)
    own.even_steps += 1
    return True


@inline
def _extrapolate(run: Context, own: Dissipators) -> None:
    """A dashpot's mean force is its last, less half of the change over the step before. A slider's is just its last."""
    steps = run.control.steps
    f0, f1 = _array(own, _PAST + (steps & 3)), _array(own, _PAST + ((steps - 1) & 3))
    f2, f3 = _array(own, _PAST + ((steps - 2) & 3)), _array(own, _PAST + ((steps - 3) & 3))
    for i in range(0, own.size, WIDTH):
        now, trend = load(f0, i), select(load(own.frictions, i), 0.0, load(f0, i) - load(f1, i))
        applied = fma(55 / 24, now, fma(-59 / 24, load(f1, i), fma(37 / 24, load(f2, i), -9 / 24 * load(f3, i))))
        store(_array(own, _LAG), i, fma(-0.5, trend, -1.0 * applied))
        store(own.values, i, now + trend)


@inline
def _find_impulses(own: Dissipators, h: float) -> bool:
    """Leave the `MEAN` of the whole step. Between two stops, each speed is taken to change at a constant rate."""
    if not own.sliders:
        return _find_forces(own, h)
    speeds, free, onward, total = _array(own, _SPEED), _array(own, _FREE), _array(own, _ONWARD), _array(own, _TOTAL)
    gains, slowing, mean, left = _array(own, _GAIN), _array(own, _SLOWING), _array(own, MEAN), 1.0
    after = 0.0
    for i in range(0, own.size, WIDTH):
        store(gains, i, load(free, i) - load(speeds, i))
        store(total, i, splat(0.0))
    for division in range(_MOST_DIVISIONS + 1):
        for i in range(0, own.size, WIDTH):
            w, slip = load(speeds, i), load(_array(own, _SLIP), i)
            store(free, i, fma(left, load(gains, i), w))
            store(onward, i, select((w * slip > 0) * (division < _MOST_DIVISIONS), slip, 0.0))
        if not _find_forces(own, left * h):
            return False
        beyond = splat(0.0)  # the share of what is left that comes after the first stop
        for i in range(0, own.size, WIDTH):
            end = fma(-left * h, load(slowing, i), load(free, i))
            store(free, i, end)
            stops = load(onward, i) * end < 0
            if anywhere(stops):
                beyond = larger(select(stops, end / (end - load(speeds, i)), 0.0), beyond)
        after = largest(beyond)
        for i in range(0, own.size, WIDTH):
            store(total, i, fma(left * (1 - after), load(mean, i), load(total, i)))
        if after < 1e-6:
            break
        for i in range(0, own.size, WIDTH):
            end = load(free, i)
            w = fma(after, load(speeds, i) - end, end)
            store(speeds, i, select(load(onward, i) * (abs(w) < 1e-9 * abs(end)), 0.0, w))
        left *= after
    for i in range(0, own.size, WIDTH):
        store(mean, i, fma(left * after, load(mean, i), load(total, i)))
    return True


@jit
def _find_forces(own: Dissipators, h: float) -> bool:
    force, change, mean, peaks = own.values, _array(own, _CHANGE), _array(own, MEAN), _array(own, _PEAK)
    for iteration in range(_MOST_ITERATIONS + 4 * own.size):
        for i in range(0, own.size, WIDTH):
            store(mean, i, load(force, i) + load(_array(own, _LAG), i))
        switched = _linearise(own, h, iteration > _TOGETHER)
        if iteration and not (switched or own.unsettled):
            return True
        if switched or own.dashpots or not own.factored:
            _factorise(own)
        solve(own.pattern, own.factors, change)
        unsettled, floor = splat(0.0), splat(0.0)
        for i in range(0, own.size, WIDTH):
            step, friction = load(change, i), load(own.frictions, i)
            new = load(force, i) + step
            store(force, i, new)
            store(mean, i, new + load(_array(own, _LAG), i))
            unsettled = larger(
                select(friction, 0.0, abs(step) - own.precision * fma(0.03, load(peaks, i), abs(new))), unsettled
            )
            floor = larger(abs(new), floor)
        own.unsettled = largest(unsettled) > 1e-9 * largest(floor)
        if not own.unsettled:
            for i in range(0, own.size, WIDTH):
                store(peaks, i, larger(abs(load(force, i)), load(peaks, i)))
            if not own.sliders:
                return True
    return False


@inline
def _linearise(own: Dissipators, h: float, one_by_one: bool) -> bool:
    """Set the right side of Newton's equations, and their diagonal. Returns whether a slider starts or stops.

    Sliders in a ring may switch in a cycle. That ends if they go `one_by_one`, always the first that should.
    """
    force, change, slips, switched, per_second = own.values, _array(own, _CHANGE), _array(own, _SLIP), False, 1 / h
    execute(own.slowing, _array(own, MEAN), _array(own, _SLOWING))
    if own.dashpots:
        execute(own.laws, own.values, own.values)
    for i in range(0, own.size, WIDTH):
        f, friction, itself, old = load(force, i), load(own.frictions, i), load(own.diagonal, i), load(slips, i)
        gap = fma(per_second, load(_array(own, _FREE), i), -1.0 * load(_array(own, _SLOWING), i))
        holding = fma(f, itself, gap)  # the force that would stop this slider, times its own entry of W
        most, onward = friction * itself * (1 + _SHARING * (1 - 2 * abs(old))), load(_array(own, _ONWARD), i)
        slip = select(friction, (holding > most) - (holding < -1.0 * most), 0.0)
        slip = select(onward, onward, select(slip * old < 0, 0.0, slip))  # it stops before it turns
        if anywhere(abs(slip - old)):
            store(change, i, slip)
            for lane in range(i, i + WIDTH):
                if change[lane] != slips[lane] and not (one_by_one and switched):
                    slips[lane], switched = change[lane], True
            slip = load(slips, i)
        fluidity = select(friction, 0.0, per_second * load(_array(own, FLUIDITY), i))
        added = fma(fluidity, load(own.powers, i), itself * select(slip, _SLIDING, _SHARING))
        store(_array(own, _STIFFENING), i, added)
        store(change, i, select(slip, (slip * friction - f) * itself * _SLIDING, gap - fluidity * f))
    return switched


@inline
def _factorise(own: Dissipators) -> None:
    shape, added = own.pattern, _array(own, _STIFFENING)
    copy(own.factors, own.entries, shape.starts[shape.size])
    for r in range(shape.size):
        own.factors[shape.diagonals[r]] += added[shape.order[r]]
    factorise(shape, own.factors, _array(own, _SLOWING), 0.0)
    own.factored = 1


IMPULSES = Stepper(_start, _step, as_stepped, multistep=True)
