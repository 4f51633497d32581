"""Peaks without repeating the run. Where the samples of a port follow all of its motion, a peak can hide only beside
the largest of them. Just those intervals are solved again, from the states that were stored at their starts.
"""

import math

import numpy as np

from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import call, larger, largest, load, splat
from swaygraph.solvers.allocation import compiled
from swaygraph.solvers.context import DONE, Context
from swaygraph.solvers.driver.loop import go_to
from swaygraph.solvers.driver.observers import PEAKS, watch_peaks
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.steppers.adams import STABLE
from swaygraph.solvers.steppers.propagator import RESOLVED, SLOW
from swaygraph.solvers.steppers.tableaus import CLASSIC, KENNEDY_CARPENTER
from swaygraph.solvers.trajectory import Trajectory

_UNSEEN = 1e-5  # the share of a peak that vibrations too fast for the samples may have
_MOST = 0.2  # of the intervals; more are dearer than the whole pass


def peak_in_windows(trajectory: Trajectory, signal: int, values: np.ndarray) -> float | None:
    """None where the samples cannot be trusted to show the way to the peak."""
    plan, timeline, stored = trajectory.plan, trajectory.timeline, trajectory.stored
    whole = stored.shape == (len(timeline.times), plan.layout.kept) and len(stored) > 2 * WIDTH
    if (
        not (trajectory.kept.multistep and trajectory.convergence and whole)
        or plan.rough[signal]
        or trajectory.loading.held
    ):
        return None
    if any(each.jagged for each in trajectory.loading.pieces):
        return None
    if (window := _window_pass(trajectory, signal, values)) is None:
        return None
    with trajectory.workspace() as workspace:
        driver = workspace.prepare(window, timeline.spacing / window.substeps, math.inf)
        workspace.run.clock.plan_routine = 0
        watched = workspace.watch_one(watch_peaks, signal)
        found = compiled(_search)(workspace.run, driver.address, values, stored, len(stored))
        return float(watched.values[PEAKS * WIDTH]) if found else None


def _window_pass(trajectory: Trajectory, signal: int, values: np.ndarray) -> Pass | None:
    """The steps for the windows, provided that no vibration which shows in the signal is too fast for the samples."""
    kept, spacing = trajectory.kept, trajectory.timeline.spacing
    assert trajectory.convergence
    if kept.multistep == "impulses":
        return None
    if kept.multistep == "adams":  # a pass would not have been stable with faster vibrations
        slow = trajectory.convergence.fewest_stable * STABLE <= SLOW
        return Pass(CLASSIC, substeps=kept.substeps) if slow else None
    propagator = trajectory.plan.propagator
    assert propagator
    turn, fast = propagator.slow_turn(spacing), propagator.fastest[0] * spacing > SLOW
    substeps = max(2 * kept.substeps, math.ceil(turn / RESOLVED))
    if not fast:
        return Pass(CLASSIC, substeps=substeps)
    loading = trajectory.loading
    unseen = propagator.fast_part(signal, spacing, trajectory.stored, [each.size for each in loading.sources])
    small = not trajectory.plan.moves and unseen <= _UNSEEN * np.abs(values).max()
    return Pass(None, KENNEDY_CARPENTER, substeps=substeps) if small else None


@inline
def _bend(values: Floats, count: int, at: int) -> float:
    at = min(max(at, 1), count - 2)
    return abs(values[at - 1] + values[at + 1] - 2 * values[at])


@inline
def _promise(values: Floats, count: int, at: int, sharpest: float) -> float:
    """What the signal may reach between two samples: a wave of `SLOW` radians a sample needs a fifth of the bend."""
    near = max(
        _bend(values, count, at - 1),
        _bend(values, count, at),
        _bend(values, count, at + 1),
        _bend(values, count, at + 2),
    )
    return max(abs(values[at]), abs(values[at + 1])) + max(0.4 * near, 0.2 * sharpest)


@entry
def _search(run: Context, driver: int, values: Floats, history: Floats, count: int) -> int:
    """Raise the observer's peak through the intervals that promise more. Returns 0 if there are too many."""
    sizes = splat(abs(values[0]) if abs(values[0]) > abs(values[count - 1]) else abs(values[count - 1]))
    bends = splat(0.0)
    peak = run.observer.reading.values + PEAKS * WIDTH
    for i in range(1, count - 1, WIDTH):
        at = min(i, count - 1 - WIDTH)
        sizes = larger(abs(load(values, at)), sizes)
        bends = larger(abs(load(values, at - 1) + load(values, at + 1) - 2 * load(values, at)), bends)
    peak[0], sharpest, left = largest(sizes), largest(bends), int(_MOST * count)
    for i in range(0, count - 1, WIDTH):
        first = min(i, count - 1 - WIDTH)
        if largest(larger(abs(load(values, first)), abs(load(values, first + 1)))) + 0.4 * sharpest <= peak[0]:
            continue
        for at in range(i, min(i + WIDTH, count - 1)):
            if _promise(values, count, at, sharpest) > (1 + 1e-6) * peak[0]:
                left, run.clock.last = left - 1, at + 1
                go_to(run, at, history + at * run.kept, run.zeros)
                if left < 0 or call(driver, run, 100_000) != DONE or run.clock.status != DONE:
                    return 0
    return 1
