"""Derivatives as differences between whole runs, for the few parameters that no plan can leave open.

These are times, such as a delay or the start of a pulse; a zero that changes the equations of a `Series`; and all that
bears on how a deformed or sliding element starts. They also serve where the derivatives of the steps do not converge.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from swaygraph.blocks.elements.coulomb import Coulomb
from swaygraph.blocks.elements.series import Series
from swaygraph.errors import Error
from swaygraph.simulation.gradients.agreement import ROUGH, agreed, shares
from swaygraph.simulation.gradients.family import Evaluation
from swaygraph.simulation.gradients.variables import Case, InputSamples, Variable, Weights
from swaygraph.simulation.preload import deformed, loading_for, thrown
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.diagnosis import Stalled, Unconverged
from swaygraph.solvers.methods import Auto, Solver
from swaygraph.solvers.plan import Plan, plan_for

MOST = 200
"""Parameters whose derivatives are differences. Each takes four runs or more."""
_LEVELS = 6
_STILL = 1e-13  # the share of the largest output that is only rounding


def needed(plan: Plan, variables: Collection[Variable]) -> set[Variable]:
    """Those that bear on the start, or on the equations of a `Series`."""
    moved = {each for each in variables if each.key[:2] in ("x0", "v0") and each.block.nodes}
    start, rng = plan.start.copy(), np.random.default_rng(0)
    for each in moved:
        for node in each.block.nodes:
            port = ".".join(filter(None, (each.path, node, each.key[0])))
            start[plan.layout.place[plan.signal(port)]] = rng.uniform(1, 2)
    pushed, flung = ([each.name for each in found(plan, start)] for found in (deformed, thrown))
    chains = [name for group in plan.circuit.elements if isinstance(group.block, Series) for name in group.names]
    found = {each for each in moved if (pushed if each.key[0] == "x" else flung or plan.circuit.sliders)}
    for each in (each for each in variables if not isinstance(each, InputSamples)):
        shaping = isinstance(each, Weights) or not each.start.all()
        if any(f"{each.path}.".startswith(f"{name}.") for name in (*pushed, *flung, *(chains if shaping else ()))):
            found.add(each)
    return found


def beyond_tape(plan: Plan) -> str | None:
    """Why the derivatives of a plan's steps would not be those of its runs, if they would not."""
    for name in plan.circuit.hidden_jumps:
        return f"The law of {name} may jump where a divisor is zero, as x / abs(x) does. Write it with sign or where."
    names = [name for group in plan.circuit.elements if isinstance(group.block, Coulomb) for name in group.names]
    if len(names) > 1:
        strokes = np.array([plan.lowered.signal(f"{name}.d") for name in names])
        rows = plan.layout.placed(strokes).matrix(plan.layout.size)
        if np.linalg.matrix_rank((rows @ rows.T).toarray(), hermitian=True) < len(names):
            return (
                f"Sliders such as {names[0]} lie side by side or in a ring, and share a load in no one way. Join them."
            )
    return None


def check_count(variables: Collection[Variable], reason: str | None) -> None:
    """`reason` is that of `beyond_tape`."""
    if (total := sum(len(each.start) for each in variables)) > MOST:
        name = max(variables, key=lambda each: (len(each.start), each.name)).name
        reason = reason or (
            "It belongs to an element that starts deformed, or to a Series. Start from v0 or from a load in place of "
            "x0, and put a small Mass at the joint of a Series."
        )
        raise Error(
            f"The derivative by {name} would take runs of its own for each of {total:,} values, and the limit is "
            f"{MOST}. {reason}",
            parameter=name,
        )


def slopes(
    moved: Callable[[float], Case],
    ports: Sequence[str],
    run: Evaluation,
    variable: Variable,
    position: int,
    solver: Solver,
) -> np.ndarray:
    """Of a run's outputs along one of its values, for which `moved` gives the case. The default `solver` checks them.

    Where a block refuses one side, the other serves. A zero may lie on a kink, so it has the slopes just above it.
    """

    def solved(value: float, solver: Solver) -> Solution:
        model, ground, forces = moved(value)
        span = run.loading.duration, run.loading.dt
        try:
            return Solution(loading_for(plan_for(model, tuple(forces)), ground, forces, *span), solver)
        except Unconverged:  # jumps converge sooner as events, unless they chatter
            with contextlib.suppress(Stalled):
                return Solution(loading_for(Plan(model, tuple(forces), chosen={}), ground, forces, *span), solver)
            raise

    def outputs_at(value: float, solver: Solver) -> np.ndarray:
        solution = solved(value, solver)
        return np.column_stack([solution.values(signal) for port in ports for signal in solution.plan.signals(port)])

    def gauge(value: float) -> np.ndarray:
        """A start is judged by the displacements, which never jump, whatever outputs were asked for."""
        if isinstance(variable, InputSamples) or variable.key[:2] not in ("x0", "v0") or not variable.block.nodes:
            return outputs_at(value, Auto(1e-5))
        solution = solved(value, Auto(1e-5))
        return np.linalg.norm(solution.stored[:, : solution.plan.layout.kinds[0][1]], axis=1, keepdims=True)

    value, smooth, sizes = run.at[position], run.family.smooth, np.linalg.norm(run.outputs, axis=0)
    size = max(abs(value), np.abs(variable.start).max() if variable.shape else 0) or _size(gauge)
    least = 1e-2 * sizes / size

    def from_above(step: float, solver: Solver) -> np.ndarray:
        near, middle, far = (outputs_at(i * step, solver) for i in (1, 2, 3))
        jump, change = _lasting(3 * (near - middle) + far - run.outputs), np.linalg.norm(far - run.outputs, axis=0)
        if (jump > 1e-2 * sizes + change / 2 + _STILL * sizes.max()).any():
            raise jump_from_zero(variable.name)
        np.maximum(least, np.where(sizes > _STILL * sizes.max(), 0, 1e-2 * change / step), out=least)
        return (8 * middle - 5 * near - 3 * far) / (2 * step)

    def difference(step: float, solver: Solver) -> np.ndarray:
        if not value and not smooth and _allowed(moved, 3 * step):
            return from_above(step, solver)
        sides = [side for side in (-step, step) if _allowed(moved, value + side)] or [step]
        if len(sides) == 2:
            return (outputs_at(value + step, solver) - outputs_at(value - step, solver)) / (2 * step)
        here, near, far = (outputs_at(value + i * sides[0], solver) for i in range(3))
        return (4 * near - far - 3 * here) / (2 * sides[0])

    if not isinstance(solver, Auto):  # fixed steps leave no noise, and error control leaves about its tolerance
        tolerance = solver.only_pass.tolerance
        return difference(size * min(max(tolerance ** (1 / 3), 1e-5), 1e-2), solver)

    def estimates() -> Iterator[np.ndarray]:
        """Where the runs can be no more accurate, one more estimate is made with the accuracy that they had."""
        for level in range(_LEVELS):
            step, rtol = size * 1e-3 / 4**level, max((1e-9 if smooth else 1e-7) / 16**level, 1e-12)
            try:
                yield difference(step, Auto(rtol))
            except Unconverged:
                yield from (difference(each, Auto(16 * rtol)) for each in ((step,) if level else (4 * step, step)))
                return

    def gaps(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return shares(np.linalg.norm(after - before, axis=0), np.maximum(np.linalg.norm(after, axis=0), least))

    return agreed(estimates(), gaps, solver.rtol * (1 if smooth else ROUGH / 3), smooth=True)


def jump_from_zero(names: str) -> Error:
    return Error(f"The outputs jump as soon as a zero in {names} rises. Move it a little, or smooth that law.")


def _allowed(moved: Callable[[float], Case], value: float) -> bool:
    try:
        return bool(moved(value))
    except Error:
        return False


def _size(outputs_at: Callable[[float], np.ndarray]) -> float:
    """For a parameter that is zero, a value that would change the outputs by about their own size.

    The change may grow as the square of the value, as it does from rest under friction, so it is followed up to 1%.
    Outputs that are still have no size to go by.
    """
    own, value = outputs_at(0.0), 1e-12
    sizes = np.linalg.norm(own, axis=0)
    if not (moving := sizes > _STILL * sizes.max()).any():
        return 1e-3
    while value < 1e13:
        change = (_lasting(outputs_at(value) - own)[moving] / sizes[moving]).max()
        if change > 1e-2:
            return value / np.sqrt(min(change, 1.0))
        value *= 10 if change > 1e-4 else 100
    return 1.0


def _lasting(changes: np.ndarray) -> np.ndarray:
    """The size of each column without its few largest entries, which may be instants at which an output jumps."""
    return np.linalg.norm(np.sort(np.abs(changes), axis=0)[: -1 - len(changes) // 100], axis=0)
