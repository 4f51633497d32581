"""From start values to the best fit."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from swaygraph.identification.fitting.device import Device
from swaygraph.identification.fitting.inference import SIGNIFICANT, variance, white
from swaygraph.identification.fitting.marquardt import Iterate, Problem, marquardt
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.starts import regress
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import spans_of

_TRIAL_STEPS = 50
_STIFFNESS = [1, -1, 0]  # its powers of force, d and v


def best_of(
    problem: Problem, starts: Iterable[np.ndarray], active: np.ndarray, progress: Progress, most: int, good: float
) -> Iterate:
    """Descend from up to `most` starts, until only noise is left, the NRMSE is `good`, or the best recurs."""
    best, repeats = Iterate(np.zeros(len(active)), math.inf, []), 0
    for i, x in enumerate(itertools.islice(starts, most), start=1):
        progress.stage = f"start {i}, "
        point = marquardt(problem, np.where(active, x, 0), active, 1e-2, _TRIAL_STEPS, progress, near=5, done=white)
        repeats = 0 if point.cost < 0.98 * best.cost else repeats + (point.cost < 1.02 * best.cost)
        best = point if point.cost < best.cost else best
        if settled(problem, best, good) or repeats > most // 5:
            break
    progress.stage = ""
    return best if best.converged else marquardt(problem, best.x, active, best.cost, 400, progress)


def settled(problem: Problem, point: Iterate, good: float) -> bool:
    """Whether no other start could do usefully better."""
    return point.cost < good**2 or (point.converged and white(problem, point))


def without_yield(problem: Device, point: Iterate, active: np.ndarray) -> tuple[Iterate, np.ndarray, bool]:
    """Make elastic each hysteretic term whose loop explains no more than noise would, and fit its stiffness."""
    found = False
    for term in problem.terms:
        if not (term.recipe and term.recipe.elastic and term.axes):
            continue
        allowed = point.cost + (2 * SIGNIFICANT + 2 * len(term.axes)) * variance(problem, point) + 1e-10
        stiffness, cost = _linear(problem, point, term.prefix)
        if cost > allowed or stiffness <= 0:
            continue
        values = {term.prefix + name: value for name, value in term.recipe.elastic(stiffness, term.scale).items()}
        names = problem.coordinates.names
        values = {term.prefix + name: value for name, value in term.values.items()} | values
        x, kept = point.x.copy(), active.copy()
        x[: len(names)] = problem.coordinates.locate(problem.coordinates.named(x) | values)
        idle = [each.name for each in term.axes if list(term.powers[each.name]) != _STIFFNESS]
        kept[[names.index(term.prefix + name) for name in idle]] = False
        states = problem.own[:, [1 + list(problem.states).index(term.prefix + name) for name in term.states]]
        x[states], kept[states] = 0, False
        if (elastic := marquardt(problem, x, kept, point.cost)).cost <= allowed:
            point, active, found = elastic, kept, True
    return point, active, found


def _linear(problem: Device, point: Iterate, prefix: str) -> tuple[float, float]:
    """The stiffness and cost of a spring in place of one term, if a sum's other terms make up for any damping."""
    if not prefix:
        targets = list(problem.forces)
    else:
        part = problem.built(point.x).parts[prefix[:-1]]
        forces = (free_run(part, motion.within(prefix)) for motion in problem.motions)  # type: ignore[arg-type]
        targets = [force - record.residual for force, record in zip(forces, point.records)]
    stacked = np.empty((2 + bool(prefix), sum(map(len, targets))))
    for motion, target, weight, span in zip(problem.motions, targets, problem.weights, spans_of(problem.motions)):
        own = np.array([motion.d, motion.v, target] if prefix else [motion.d, target])
        stacked[:, span] = math.sqrt(weight) * (own - own.sum(axis=1, keepdims=True) / len(target))
    factors = regress(stacked[:-1].T, stacked[-1])
    misfit = stacked[-1] - factors @ stacked[:-1]
    return float(factors[0]), float(misfit @ misfit)
