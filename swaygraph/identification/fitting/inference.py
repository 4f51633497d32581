"""What a least-squares fit says beyond its optimum: the weight of each record, what to leave out, and the errors."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from swaygraph.identification.fitting.marquardt import Iterate, Problem, marquardt, normal_equations
from swaygraph.identification.fitting.scatter import scatter

SIGNIFICANT = 9.0
"""In variances of one residual: a coordinate that lowers the sum of squares by less is not needed."""
_DIVERGED = 1e24  # a curvature at which a change in the twelfth digit would undo the whole fit


def samples(point: Iterate) -> int:
    return sum(len(record.residual) for record in point.records)


def correlation(problem: Problem, point: Iterate) -> float:
    """Of neighbouring residuals. It is near zero where only white noise is left."""
    lagged = squares = 0.0
    for weight, (r, _, _) in zip(problem.weights.tolist(), point.records):
        lagged, squares = lagged + weight * float(r[1:].dot(r[:-1])), squares + weight * float(r.dot(r))
    return lagged / (squares + 1e-300)


def white(problem: Problem, point: Iterate) -> bool:
    return point.cost < math.inf and correlation(problem, point) < 3 / math.sqrt(samples(point))


def variance(problem: Problem, point: Iterate) -> float:
    """The share of the cost that one independent residual carries."""
    rho = 0 if white(problem, point) else min(correlation(problem, point), 0.99)
    return point.cost / samples(point) * min((1 + rho) / (1 - rho), samples(point) / 50 + 1) + 1e-18


def refine(
    problem: Problem, point: Iterate, active: np.ndarray, watch: Callable[[float], None], alike: bool = True
) -> tuple[Iterate, np.ndarray]:
    """Weigh each record by its own scatter, and set to zero the offsets and initial states that the data do not need.

    Where the records are `alike` in units, one that happens to fit very well cannot outweigh the others by far.
    """
    counts = np.array([len(record.residual) for record in point.records])
    scatter = problem.weights * [record.residual @ record.residual for record in point.records] / counts + 1e-300
    scatter = np.maximum(scatter, (0.04 if alike else 1e-4) * point.cost / counts.sum())
    factors = point.cost / counts.sum() / scatter if point.cost > 1e-16 else np.ones(len(counts))
    problem.weights = problem.weights * factors
    x, kept, noise = point.x.copy(), active.copy(), variance(problem, point)
    gram, gradient = normal_equations(problem, point)
    free = np.flatnonzero(kept & ((gram.diagonal() > 1e-30) | (np.arange(len(x)) >= len(problem.coordinates))))
    gram = gram[free[:, None], free]
    noise += min(1e-13 * gram.trace(), 1e-9)  # rounding, unless a law is at the edge of diverging
    inverse = np.linalg.inv(gram + (1e-13 * gram.trace() + 1e-2 * noise) * np.eye(len(free)))
    if np.abs(step := inverse @ gradient[free]).max(initial=0) < 0.3:  # to the minimum under the new weights
        x[free] -= step
    optional, moved = free >= len(problem.coordinates), x[free]
    for _ in range(np.count_nonzero(optional)):
        losses = np.where(optional, moved * moved / np.maximum(inverse.diagonal(), 1e-300), np.inf)
        if losses[weakest := int(losses.argmin())] > SIGNIFICANT * noise:
            break
        link = inverse[weakest] / inverse[weakest, weakest]
        moved -= link * moved[weakest]
        inverse -= link[:, None] * inverse[weakest]
        optional[weakest] = kept[free[weakest]] = False
    x[free] = moved
    dropped = active & ~kept
    if dropped.any():
        x = np.where(dropped, 0, problem.within(x))
        leaner = marquardt(problem, x, kept, point.cost, watch=watch)
        margin = 2 if white(problem, point) else 0.5  # with a wrong form of law, the losses above can be far too low
        if leaner.cost < point.cost + margin * SIGNIFICANT * dropped.sum() * noise:
            return leaner, kept
    return marquardt(problem, point.x, active, point.cost, watch=watch), active


class Errors(NamedTuple):
    covariance: np.ndarray
    """Of the parameters, in their own units."""
    blind: np.ndarray
    """Which of them can change, alone or together, without any effect on the fit."""
    freedom: float
    own: np.ndarray
    """The standard errors without what a coefficient owes to the exponent in its units."""


def errors(problem: Problem, point: Iterate, active: np.ndarray, leeways: Mapping[int, np.ndarray] = {}) -> Errors:
    """From the curvature or, where residuals are correlated, from their spectrum as well.

    A coordinate in `leeways` is uncertain by that change of x, whatever its slopes say.
    """
    gram, size = normal_equations(problem, point)[0], len(problem.coordinates)
    active = active & (gram.diagonal() < _DIVERGED)  # slopes that have blown up say nothing of a parameter
    free = np.array([i for i in np.flatnonzero(active) if i not in leeways], int)
    curvatures, directions = np.linalg.eigh(gram[free[:, None], free])
    flat = curvatures < problem.blur(curvatures.max(initial=1e-2))
    blind, inverse = ~active, np.zeros((len(active),) * 2)
    blind[free] = np.sum(directions[:, flat] ** 2, axis=1) > 1e-4
    inverse[free[:, None], free] = directions[:, ~flat] / curvatures[~flat] @ directions[:, ~flat].T
    freedom: float = max(1, samples(point) - len(free))
    covariance = point.cost / freedom * inverse
    if not (plain := white(problem, point)) or problem.echoes is not None:
        found = scatter(problem, point, inverse, point.cost / freedom * gram if plain else None)
        both = np.ix_(free, free)
        covariance[both], freedom = inverse[both] @ found.covariance[both] @ inverse[both], min(freedom, found.freedom)
    for place, change in leeways.items():
        covariance, blind[place] = covariance + np.outer(change, change), False
    slopes = problem.coordinates.slopes(point.x[:size])
    covariance = covariance[:size, :size]
    own = np.abs(slopes.diagonal()) * np.sqrt(np.abs(covariance.diagonal()))
    return Errors(slopes @ covariance @ slopes.T, blind[:size], freedom, own)
