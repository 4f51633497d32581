"""Runge-Kutta steps that are exact for the modes of a reduced structure: Krogstad's exponential method of order four.

A mode obeys q'' + c q' + k q = n, where n is all that loads it. The stages sample n, and the mode's response to the
parabola through those samples is known exactly. So a stiff mode sets no limit on the step, and only the devices do. For
every other state the same stages are those of the classical method.

The responses are g0, to a unit impulse, and its repeated integrals g1, g2 and g3, to the loads 1, t and t^2 / 2.
"""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import Vec, fma, larger, largest, load, root, splat, store
from swaygraph.solvers.context import LAST, Context, Oscillators
from swaygraph.solvers.driver.evaluation import evaluate, look, step_end

RESPONSES = 4
_QUARTER, _HALF, _WHOLE, _LOOKED, TIMES = range(5)
"""The times for which `Oscillators.responses` holds them."""
_FIRST, _SLOPE, _BEND, _LATEST, FORCES = range(5)
"""The arrays of `forces`: n at the start of the step, its two derivatives there, and a stage's change of n."""
_TERMS, _SHORT = 12, 0.25  # of the series for a time that is so many radians, or decays, long
_DEFECT = 0.25  # the share of the step for which the gap from the parabola is taken to last
_UNSEEN = 0.01  # the weight, in the error, of the motion that a cubic through the ends of a step would miss


@inline
def _doubled(g0: Vec, g1: Vec, g2: Vec, g3: Vec, k: Vec, c: Vec, t: float) -> tuple[Vec, Vec, Vec, Vec]:
    """The responses at 2 t, from those at t."""
    both = 2.0 - k * g1
    return (
        g0 * (2.0 * (both - 1.0) - c * g0),
        fma(both, g1, g0 * g0),
        fma(both, g2, (g0 + t) * g1),
        fma(both, g3, fma(g0 + t, g2, 0.5 * t * t * g1)),
    )


@jit
def _respond(modes: Oscillators, time: float, which: int) -> None:
    """The responses, by their series for a short time that is then doubled. Those at `_QUARTER` give two more."""
    count = modes.count
    out = modes.responses + which * RESPONSES * count
    for i in range(0, count, WIDTH):
        k, c, t, doublings = load(modes.squares, i), load(modes.damping, i), time, 0
        fastest = largest(larger(root(abs(k)), abs(c)))
        while t * fastest > _SHORT:
            t, doublings = 0.5 * t, doublings + 1
        earlier, term = splat(0.0), splat(t)
        g0 = g1 = g2 = g3 = splat(0.0)
        for n in range(1, _TERMS):
            once = t / (n + 1)
            twice = once * (t / (n + 2))
            g0, g1, g2, g3 = g0 + term, fma(term, once, g1), fma(term, twice, g2), fma(term, twice * t / (n + 3), g3)
            earlier, term = term, -once * fma(c, term, k * earlier * (t / n))
        for _ in range(doublings):
            g0, g1, g2, g3 = _doubled(g0, g1, g2, g3, k, c, t)
            t *= 2
        for later in range(3 if which == _QUARTER else 1):
            at = out + later * RESPONSES * count + i
            store(at, 0, g0)
            store(at, count, g1)
            store(at, 2 * count, g2)
            store(at, 3 * count, g3)
            g0, g1, g2, g3 = _doubled(g0, g1, g2, g3, k, c, t)
            t *= 2


@inline
def _load_on(run: Context, states: Floats, rates: Floats, i: int) -> Vec:
    """n, from the rates."""
    modes, speeds = run.method.modes, run.places.kind_bounds[2] + i
    own = fma(load(modes.squares, i), load(states, i), load(modes.damping, i) * load(states, speeds))
    return load(rates, speeds) + own


@inline
def _motion(run: Context, which: int, i: int, slope: Vec, bend: Vec) -> tuple[Vec, Vec]:
    """q and q' at one of the times, under a load that changes by slope t + bend t^2 / 2."""
    modes, speeds = run.method.modes, run.places.kind_bounds[2] + i
    count, k, q, v = modes.count, load(modes.squares, i), load(run.state, i), load(run.state, speeds)
    at = modes.responses + which * RESPONSES * count + i
    g0, g1, g2, g3 = load(at, 0), load(at, count), load(at, 2 * count), load(at, 3 * count)
    moved = fma(g0, v, fma(g1, load(modes.forces, _FIRST * count + i) - k * q, fma(g2, slope, g3 * bend)))
    sped = fma(g0, load(run.stages, speeds), fma(g1, slope - k * v, g2 * bend))
    return q + moved, v + sped


@inline
def _place(run: Context, which: int, i: int, slope: Vec, bend: Vec, work: Floats) -> None:
    q, v = _motion(run, which, i, slope, bend)
    store(work, i, q)
    store(work, run.places.kind_bounds[2] + i, v)


@inline
def _others(run: Context, base: Floats, rates: Floats, weight: float, out: Floats) -> None:
    """out = base + weight rates, for the states that are no modes."""
    count, speeds = run.method.modes.count, run.places.kind_bounds[2]
    for i in range(count, speeds, WIDTH):
        store(out, i, fma(weight, load(rates, i), load(base, i)))
    for i in range(speeds + count, run.moving, WIDTH):
        store(out, i, fma(weight, load(rates, i), load(base, i)))


@entry
def step(run: Context) -> int:
    modes, h, work, state, nothing = run.method.modes, run.control.taken, run.work, run.state, splat(0.0)
    count, middle, rate = modes.count, run.clock.elapsed + 0.5 * h, 1 / h
    k1, k2, k3, k4 = run.stages, run.stages + run.moving, run.stages + 2 * run.moving, run.stages + 3 * run.moving
    first, slopes, bends = modes.forces, modes.forces + _SLOPE * count, modes.forces + _BEND * count
    latest, last = modes.forces + _LATEST * count, run.stages + LAST * run.moving
    if abs(h - modes.length) > 1e-10 * h:
        _respond(modes, 0.25 * h, _QUARTER)
        modes.length = h

    for i in range(0, count, WIDTH):
        store(first, i, _load_on(run, state, k1, i))
        _place(run, _HALF, i, nothing, nothing, work)
    _others(run, state, k1, 0.5 * h, work)
    evaluate(run, work, middle, k2)

    for i in range(0, count, WIDTH):
        change = _load_on(run, work, k2, i) - load(first, i)
        store(latest, i, change)
        _place(run, _HALF, i, 4 * rate * change, nothing, work)
    _others(run, state, k2, 0.5 * h, work)
    evaluate(run, work, middle, k3)

    for i in range(0, count, WIDTH):
        change = _load_on(run, work, k3, i) - load(first, i)
        store(latest, i, load(latest, i) + change)
        _place(run, _WHOLE, i, 2 * rate * change, nothing, work)
    _others(run, state, k3, h, work)
    evaluate(run, work, step_end(run), k4)

    for i in range(0, count, WIDTH):
        change, halfway = _load_on(run, work, k4, i) - load(first, i), load(latest, i)
        store(latest, i, change)
        store(slopes, i, rate * (2.0 * halfway - change))
        store(bends, i, 4 * rate * rate * (change - halfway))
        _place(run, _WHOLE, i, load(slopes, i), load(bends, i), work)
    _others(run, state, k1, h / 6, work)
    _others(run, work, k2, h / 3, work)
    _others(run, work, k3, h / 3, work)
    _others(run, work, k4, h / 6, work)
    evaluate(run, work, step_end(run), last)
    if run.method.tolerance:
        _estimate(run, k4, last)
    return 0


@inline
def _estimate(run: Context, before: Floats, last: Floats) -> None:
    """The error: what would change if the rates at the new state took the place of the last stage's.

    That is blind to a kink in a load, since both are for the same instant. So the rates a quarter of the way through
    are compared with the parabola through the stages as well.

    A mode that is exact at the ends of a step may still swing unseen between them, into a stop or through a yield. So
    the motion that a cubic misses counts a little too.
    """
    modes, h, work, speeds = run.method.modes, run.control.taken, run.work, run.places.kind_bounds[2]
    count, rate = modes.count, 1 / h
    side, k1, k2, k3 = look(run, 0.25, 1), run.stages, run.stages + run.moving, run.stages + 2 * run.moving
    for i in range(count, run.moving, WIDTH):
        if not speeds <= i < speeds + count:
            parabola = fma(0.375, load(k1, i) + load(k2, i) + load(k3, i), -0.125 * load(before, i))
            defect = _DEFECT * abs(load(run.errors, i) - parabola)
            store(run.errors, i, h * fma(1 / 6, abs(load(last, i) - load(before, i)), defect))
    for i in range(0, count, WIDTH):
        forces, at = modes.forces + i, modes.responses + _WHOLE * RESPONSES * count + i
        change = rate * (_load_on(run, work, last, i) - load(forces, _FIRST * count) - load(forces, _LATEST * count))
        g1, g2, g3 = load(at, count), load(at, 2 * count), load(at, 3 * count)
        slope, bend = load(forces, _SLOPE * count), load(forces, _BEND * count)
        parabola = fma(0.25 * h, fma(0.125 * h, bend, slope), load(forces, _FIRST * count))
        defect = 2 * _DEFECT * rate * abs(_load_on(run, side, run.errors, i) - parabola)
        halfway, _ = _motion(run, _HALF, i, slope, bend)
        turn = load(run.state, speeds + i) - load(work, speeds + i)
        missed = halfway - fma(0.125 * h, turn, 0.5 * (load(run.state, i) + load(work, i)))
        unseen = _UNSEEN * abs(missed) / fma(h * h, abs(load(modes.squares, i)), 1.0)
        store(run.errors, i, abs(change * (4 * rate * g3 - g2)) + fma(defect, g2, unseen))
        store(run.errors, speeds + i, fma(defect, g1, abs(change * (4 * rate * g2 - g1))))


@entry
def inside(run: Context, share: float) -> int:
    modes, time = run.method.modes, share * run.control.taken
    which = _QUARTER if share == 0.25 else _HALF if share == 0.5 else _LOOKED
    if which == _LOOKED and abs(time - modes.looked) > 1e-10 * time:
        _respond(modes, time, _LOOKED)
        modes.looked = time
    for i in range(0, modes.count, WIDTH):
        forces = modes.forces + i
        _place(run, which, i, load(forces, _SLOPE * modes.count), load(forces, _BEND * modes.count), run.side)
    return 0
