"""Why a pass failed, in the user's terms."""

import numpy as np

from swaygraph.errors import Error
from swaygraph.solvers.context import FARTHEST, FORGETFUL, STALLED
from swaygraph.solvers.driver.travel import LEFT, REACH, TRAVEL
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.rounding import doubt, too_stiff
from swaygraph.solvers.workspace import MAX_STEPS, Workspace


class Unresolved(Error):
    """A port cannot be had to the accuracy that was asked for, though the displacements can."""


class Unconverged(Error):
    """Even the finest passes do not agree to within the tolerance."""


class Stalled(Error):
    """The steps have become too short to go on."""


class Diverged(Error):
    """The response grew without bound."""

    time: float
    travel: np.ndarray


def diverged(port: str, time: float, travel: np.ndarray, advice: str = "") -> Diverged:
    error = Diverged(
        f"The run diverges at t = {time:.6g} s, where {port} grows without bound. "
        f"Check for a collapse, negative stiffness or damping, or unstable feedback{advice}."
    )
    error.time, error.travel = time, np.where(np.arange(TRAVEL) == REACH, np.inf, travel)
    return error


def failure(workspace: Workspace, chosen: Pass, status: int) -> Error:
    plan, run = workspace.plan, workspace.run
    now, taken, limit = run.clock.start[0] + run.clock.elapsed[0], run.control.taken[0], run.control.limit[0]
    last = run.work[: run.moving] if chosen.multistep else run.state
    work, when = run.work, f"at t = {now:.6g} s"
    if status == FORGETFUL:
        return Error(f"The delays would have to remember over 1 GB of steps {when}. Shorten them, or use longer steps.")
    if status == STALLED and not chosen.tolerance and taken >= 0.5 * limit:
        return Error(f"Steps of {taken:.2g} s would pass the limit of about {MAX_STEPS:.0e} steps. Use fewer substeps.")
    for loop in plan.layout.loops.values():
        if (unknown := loop.failed(work)) is not None:
            return plan.system.elimination.unsolvable(unknown, f"has no solution {when}")
    if (
        chosen.tolerance
        and doubt(*plan.stiffest[0], workspace.loading.loaded if status == STALLED else now - run.clock.first_time)
        > 0.1
    ):
        return too_stiff(plan.system, workspace.loading.loaded, 1.0)
    names = {int(place): signal for signal, place in enumerate(plan.layout.place) if 0 <= place < run.moving}
    state = np.nan_to_num(np.abs(last), nan=0.0, posinf=0.0)
    steps = "" if chosen.tolerance else "; or the steps are too long, so use more substeps or the default solver"
    if (law := _undefined(workspace, last)) is not None:
        return Error(
            f"The law of {law!r} gives NaN or infinity {when}. Look for a root, log or division out of range{steps}.",
            block=law,
        )
    positions = state[: plan.layout.kinds[0][1]]
    unbounded = positions.max(initial=0) > FARTHEST or state.max(initial=0) > 1e12
    if status == STALLED and not unbounded:
        with np.errstate(all="ignore"):
            errors = np.nan_to_num(np.abs(run.errors[: run.moving]) / run.control.scale)
        block = plan.circuit.owner(names[max(names, key=lambda place: errors[place])])[0] if names else "a law"
        if run.events.guards.size and taken < 1e-6 * limit:
            before, after = (
                run.events.guards.values[2 * run.events.guards.size : 4 * run.events.guards.size].reshape(2, -1) < 0
            )
            guards = plan.guards[(before != after)[: len(plan.guards)]]
            block = plan.circuit.owner(guards[0])[0] if len(guards) else block
        remedy = f"Give a switch that chatters some hysteresis or a SampleHold, or soften the law{steps}."
        return Stalled(
            f"The solver cannot get past {when[3:]}, where {block!r} jumps or diverges. {remedy}", block=block
        )
    worst = int(np.argmax(positions if positions.max(initial=0) > FARTHEST else state))
    port = plan.circuit.label(names.get(worst, next(iter(names.values()))))
    return diverged(port, run.records.travel[LEFT] or now, run.records.travel, steps)


def _undefined(workspace: Workspace, state: np.ndarray) -> str | None:
    """The first block whose law is not finite although what it reads is moderate."""
    plan, work = workspace.plan, workspace.run.work
    if np.abs(np.nan_to_num(state, nan=0.0)).max(initial=0) > 1e12:
        return None
    for each in (each for stage in plan.system.stages if stage.moving for layer in stage.layers for each in layer):
        if (bad := ~np.isfinite(work[plan.layout.place[each.results]])).any():
            return plan.circuit.owner(each.results[bad][0])[0]
    return None
