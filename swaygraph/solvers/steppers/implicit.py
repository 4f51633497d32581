"""Diagonally implicit steps: each stage solves Y = base + h gamma rates(Y) by Newton's method."""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import fma, larger, largest, load, splat, store
from swaygraph.solvers.context import LARGEST, LAST, TINY, Context
from swaygraph.solvers.driver.control import kind_peak, relative, trial_error
from swaygraph.solvers.driver.evaluation import evaluate, taped
from swaygraph.solvers.driver.sources import set_sources
from swaygraph.solvers.program.interpreter import copy, execute
from swaygraph.solvers.program.sparse import differences, factorise, solve
from swaygraph.solvers.steppers.runge_kutta import combine, stage_rates


@entry
def implicit_step(run: Context) -> int:
    h = run.control.taken
    newton, method, size = run.method.newton, run.method.newton.method, run.moving
    if run.control.steps & 31 == 0 and not newton.linear:
        newton.known = 0
    if newton.known and abs(h - newton.factored) > 1e-4 * h:
        _factorise(run, h)
    newton.contraction = 1.0  # measured afresh in the first stage of each step
    for stage in range(1, method.stages):
        combine(method, stage, run.stages, size, splat(h), run.state, newton.base)
        if method.position_diagonal != method.diagonal:
            _newmark_positions(run, h)
        guess, rates = run.stages + (stage - 1) * size, stage_rates(run, method, stage)
        for i in range(0, size, WIDTH):
            store(run.work, i, fma(h * load(newton.diagonals, i), load(guess, i), load(newton.base, i)))
        if not _converge(run, run.clock.elapsed + method.nodes[stage] * h, h, rates):
            newton.known = 0
            return 0
        for i in range(0, size, WIDTH):  # unlike the law itself, this does not magnify what error is left
            store(rates, i, (load(run.work, i) - load(newton.base, i)) / (h * load(newton.diagonals, i)))
        taped(run, run.taping.stage, stage)
    evaluate(run, run.work, run.clock.elapsed + h, newton.change)
    return 1


@entry
def project(run: Context, share: float) -> int:
    """Correct the interpolated state in the second work array, so that its rates match the slope of the interpolant.

    A stiff spring would magnify the small error of the interpolation into a large force. This solves the equation of a
    stage, with the step's own factors, for as long as that converges.
    """
    newton, size, side, h = run.method.newton, run.moving, run.side, run.method.newton.factored
    change, applied, rest = newton.change, newton.change + run.kept, 1 - share
    rise, leaving, arriving = 6 * share * rest / run.control.taken, rest * (1 - 3 * share), share * (3 * share - 2)
    for i in range(0, size, WIDTH):
        slope = fma(leaving, load(run.stages, i), arriving * load(run.stages, LAST * size + i))
        slope = fma(rise, load(run.work, i) - load(run.state, i), slope)
        store(newton.base, i, load(side, i) - h * load(newton.diagonals, i) * slope)
    previous = LARGEST
    for iteration in range(1 if newton.linear else 4):
        evaluate(run, side, run.clock.elapsed + share * run.control.taken, change)
        for i in range(0, size, WIDTH):
            store(change, i, fma(h * load(newton.diagonals, i), load(change, i), load(newton.base, i) - load(side, i)))
        for i in range(size, run.kept, WIDTH):
            store(change, i, splat(0.0))
        solve(newton.pattern, newton.factors, change)
        moved = largest(relative(change, side, run.control.scale, size))
        if not moved < 0.5 * previous:
            for i in range(0, size if iteration else 0, WIDTH):
                store(side, i, load(side, i) - load(applied, i))
            break
        for i in range(0, size, WIDTH):
            store(side, i, load(side, i) + load(change, i))
        copy(applied, change, size)
        if moved < 1e-3 * previous and iteration:
            break
        previous = moved
    return 0


@inline
def _newmark_positions(run: Context, h: float) -> None:
    share, velocities = run.method.newton.method.position_diagonal, run.places.kind_bounds[2]
    for i in range(run.places.kind_bounds[1]):
        if i < run.places.kind_bounds[3] - velocities:
            drift = (1 - share) * run.stages[i] + h * (0.5 - share) * run.stages[velocities + i]
            run.method.newton.base[i] = run.state[i] + h * drift


@inline
def _converge(run: Context, elapsed: float, h: float, rates: Floats) -> bool:
    newton, size, change = run.method.newton, run.moving, run.method.newton.change
    # Shorter steps do not help where a law is like a square root.
    patient = run.control.failures > 0 or run.stiffness.steep or not run.method.tolerance
    renewed, previous, damping = 0, LARGEST, 1.0
    for iteration in range(80 if patient else 12):
        evaluate(run, run.work, elapsed, rates)
        if not newton.known:
            _jacobian(run, elapsed)
            _factorise(run, h)
        if newton.singular:  # a state would be left where it is
            return False
        lagging = _iterate(run, h, rates, damping, iteration)
        moved = largest(relative(change, run.work, run.control.scale, size))
        if not moved < LARGEST:
            return False
        if iteration == 2:
            _allow_for_rounding(run, h)
        if iteration > 1 or run.control.review_gap < 8:
            moved = trial_error(run, change)
        if iteration:
            newton.contraction = larger(moved / previous, 1e-6)
        trusted = iteration > 0 or (newton.smooth and newton.contraction < 1)
        small = moved * (min(2 * newton.contraction, 1.0) if trusted else 1.0) <= newton.tolerance
        if small and (not lagging or (trusted and not iteration) or renewed > 5):
            return True
        if iteration and (newton.contraction > 0.2 or small):
            if moved < 1e-6 and iteration > 8 and not run.method.tolerance:  # rounding is all that is left
                return True
            if renewed >= (40 if patient or small else 2):
                return False
            renewed, newton.known = renewed + 1, 0
            damping = 0.5 * damping if iteration > 4 and newton.contraction > 0.9 and not small else 1.0
        previous = moved
    return False


@jit
def _allow_for_rounding(run: Context, h: float) -> None:
    """Raise the scale of a state whose rate is a small difference of large terms, as between masses that move alike.

    Only the motion of the masses counts, and only once it has converged: a scale is never lowered again.
    """
    newton, shape, motion = run.method.newton, run.method.newton.pattern, run.places.kind_bounds[3]
    for kind in range(2):
        size = kind_peak(run, kind, run.work)
        for i in range(run.places.kind_bounds[2 * kind], run.places.kind_bounds[2 * kind + 1]):
            if not abs(newton.change[i]) <= 1e-3 * size:
                return
    for r in range(shape.size):
        place, terms = shape.order[r], 0.0
        if motion <= place < run.moving:
            for e in range(shape.starts[r], shape.starts[r + 1]):
                terms += abs(newton.jacobian[e] * run.work[shape.columns[e]]) if shape.columns[e] < motion else 0.0
            noise = 1e-15 * h * terms / (1 + h * abs(newton.jacobian[shape.diagonals[r]]))
            run.control.scale[place] = larger(noise / larger(newton.tolerance, 1e-9), run.control.scale[place])


@inline
def _iterate(run: Context, h: float, rates: Floats, damping: float, iteration: int) -> bool:
    """One Newton step. Returns whether some residual is large and not falling.

    A Jacobian from a far stiffer moment makes the steps tiny, which would otherwise pass for convergence.
    """
    newton = run.method.newton
    size = run.moving
    change = run.method.newton.change
    residuals = run.method.newton.change + run.kept
    for i in range(0, size, WIDTH):
        residual = fma(h * load(newton.diagonals, i), load(rates, i), load(newton.base, i) - load(run.work, i))
        large = abs(residual) > 100 * newton.tolerance * larger(abs(load(run.work, i)), load(run.control.scale, i))
        store(newton.spare, i, large * (abs(residual) > 0.3 * load(residuals, i)) if iteration else large)
        store(residuals, i, abs(residual))
        store(change, i, residual)
    for i in range(size, run.kept, WIDTH):
        store(change, i, splat(0.0))
    solve(newton.pattern, newton.factors, change)
    lagging = splat(0.0)
    for i in range(0, size, WIDTH):
        store(run.work, i, fma(damping, load(change, i), load(run.work, i)))
        lagging = larger(load(newton.spare, i) * (abs(load(change, i)) > 1e-14 * abs(load(run.work, i))), lagging)
    return largest(lagging) > 0


@jit
def _jacobian(run: Context, elapsed: float) -> None:
    """By differences, at the state in `work`. Past the states come the unknowns of large linear loops."""
    newton, shape = run.method.newton, run.method.newton.pattern
    nudges, before, after = newton.spare, newton.spare + run.kept, newton.spare + 2 * run.kept
    for kind in range(run.places.kinds):
        least = 1e-3 * kind_peak(run, kind, run.work)
        least = least if least > TINY else 1e-12
        for i in range(run.places.kind_bounds[2 * kind], run.places.kind_bounds[2 * kind + 1]):
            nudges[i] = (run.work[i] + 1e-7 * larger(abs(run.work[i]), least)) - run.work[i]
    least = 1e-12
    for i in range(run.places.unknowns, run.kept):
        least = larger(1e-4 * abs(run.work[i]), least)
    for i in range(run.places.unknowns, run.kept):
        nudges[i] = least
    copy(run.side, run.work, run.kept)
    set_sources(run, run.side, elapsed)
    execute(newton.program, run.side, before)
    for colour in range(shape.colours):
        for k in range(shape.colour_starts[colour], shape.colour_starts[colour + 1]):
            run.side[shape.colour_members[k]] += nudges[shape.colour_members[k]]
        execute(newton.program, run.side, after)
        differences(shape, colour, before, after, nudges, newton.jacobian)
        for k in range(shape.colour_starts[colour], shape.colour_starts[colour + 1]):
            run.side[shape.colour_members[k]] = run.work[shape.colour_members[k]]
    newton.known = 1


@jit
def _factorise(run: Context, h: float) -> None:
    newton, shape = run.method.newton, run.method.newton.pattern
    for r in range(shape.size):
        is_state = shape.order[r] < run.moving
        weight = -h * newton.diagonals[shape.order[r]] if is_state else 1.0
        for e in range(shape.starts[r], shape.starts[r + 1]):
            newton.factors[e] = weight * newton.jacobian[e]
        newton.factors[shape.diagonals[r]] += is_state
    newton.singular = factorise(shape, newton.factors, newton.spare, 1e-14)
    newton.factored = h
