"""Repeating a run's pass in order to look inside its steps. These crowd around an impact, which outputs would miss."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.native.jit import Entry
from swaygraph.native.memory import WIDTH, aligned
from swaygraph.solvers.driver.observers import PEAKS, READINGS, SQUARES, watch_peaks, watch_steps
from swaygraph.solvers.methods import Auto, Pass
from swaygraph.solvers.plan import Plan, Readout
from swaygraph.solvers.steppers.propagator import RESOLVED
from swaygraph.solvers.trajectory import Trajectory

_MOST_SUBSTEPS = 32  # for looking inside exponential steps
_BOOLE = np.array([7, 32, 12, 32, 7]) / 90


def together(plan: Plan, chosen: Pass, rough: bool) -> int:
    """How many steps an observer looks at as one. Adams steps are short, but a clipped state cannot be interpolated."""
    if chosen.multistep not in ("adams", "impulses") or (rough and plan.limits):
        return 1
    return math.ceil(chosen.substeps / math.ceil(chosen.substeps / 4))


def resolving(trajectory: Trajectory) -> int | None:
    """The substeps that are short enough to interpolate; None for exponential steps that are far too long."""
    kept = trajectory.kept
    if trajectory.plan.circuit.reduced and not trajectory.lengths_only:  # exact steps may span whole cycles of a mode
        fastest = max(each.fastest_swing for each in trajectory.plan.circuit.reduced)
        turn = fastest * trajectory.loading.duration / (len(trajectory.timeline.times) - 1)
        return max(int(kept.substeps), min(math.ceil(turn), _MOST_SUBSTEPS // 2))
    propagator = trajectory.plan.propagator if trajectory.kept.multistep == "exponential" else None
    if propagator is None:
        return int(kept.substeps)
    fewest = 2 if any(each.jagged for each in trajectory.loading.pieces) else 1
    step = trajectory.loading.longest_step(kept, trajectory.timeline)
    substeps = max(int(kept.substeps) * math.ceil(step * propagator.fastest[0] / RESOLVED + 1e-9), fewest)
    return substeps if substeps <= max(_MOST_SUBSTEPS, kept.substeps) else None


def observe(
    trajectory: Trajectory, hook: Entry, readout: Readout, rough: bool = False, peaks: Any = 0.0, **settings: Any
) -> np.ndarray:
    """Repeat the pass with an observer, and return its arrays. `peaks` is what the signals are known to reach."""
    plan, kept, substeps = trajectory.plan, trajectory.kept, resolving(trajectory)
    if substeps is None and plan.layout.moving <= 32:
        solver = trajectory.solver if isinstance(trajectory.solver, Auto) else Auto()
        stepped = Trajectory(trajectory.loading, solver, multistep=False)
        return observe(stepped, hook, readout, rough, peaks, **settings)
    # Error control through a finely meshed model takes minutes, for modes that hardly move.
    kept = kept._replace(substeps=substeps or max(kept.substeps, 64 if plan.layout.moving <= 256 else 16))
    with trajectory.workspace() as workspace:
        every = 1 if rough else together(plan, kept, rough=False)
        arrays = workspace.watch(hook, readout, every=every, smooth=0 if rough else len(readout.signals), **settings)
        arrays[PEAKS] = peaks
        if trajectory.stiff and hook is watch_peaks and plan.rate_bound:
            # Implicit steps would pass over the brief response of a stiff part to a jump.
            workspace.run.method.first_step = 0.1 / plan.rate_bound
        trajectory.repeat(workspace, kept)
    return arrays


def dense(trajectory: Trajectory, signals: Sequence[int], since: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the steps that end after `since`: times, their weights in an integral, and values as (signals, times)."""
    readout, loading = trajectory.plan.readout(np.array(signals)), trajectory.loading
    width, room = WIDTH + len(readout.signals), 0
    steps = int(1.5 * trajectory.statistics.steps * (loading.end - since) / loading.duration) + 1
    while room < steps:
        room, log = steps, aligned(WIDTH + steps * READINGS * width)
        log[:2] = since, room
        observe(trajectory, watch_steps, readout, sums=log)
        steps = int(log[2])
    rows = log[WIDTH:].reshape(-1, width)[: steps * READINGS]
    weights = np.ptp(rows[:, 0].reshape(-1, READINGS), axis=1)[:, None] * _BOOLE
    return rows[:, 0], weights.ravel(), rows[:, WIDTH : WIDTH + len(signals)].T


def integrated_squares(trajectory: Trajectory, signals: Sequence[int]) -> np.ndarray:
    """The integral of each signal's square over the run."""
    readout = trajectory.plan.readout(np.array(signals))
    return observe(trajectory, watch_peaks, readout, squaring=1)[SQUARES, : len(signals)]
