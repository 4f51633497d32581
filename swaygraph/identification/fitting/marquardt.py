"""Levenberg-Marquardt within bounds, on normal equations that are summed record by record."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swaygraph.identification.fitting.coordinates import Coordinates
from swaygraph.identification.fitting.products import add_products

_LONGEST = 1.5  # the largest change of any coordinate in one step
_ROUNDING = 1e-20  # a cost below this is zero


class Misfit(NamedTuple):
    """The misfit to one measured series and, if asked for, its slopes along some `columns` of x, as rows."""

    residual: np.ndarray
    columns: np.ndarray
    slopes: np.ndarray | None


class Problem:
    """x holds the `coordinates`, and then what belongs to single records, such as offsets.

    The cost is the weighted sum of squares, times exp(sum(shrinkage x^2)).
    """

    coordinates: Coordinates
    lower: np.ndarray
    upper: np.ndarray
    weights: np.ndarray
    """For each record; they start out such that the cost is the square of the NRMSE."""
    shrinkage: np.ndarray | float = 0.0
    step = 1e-7
    """Of the differences that give the slopes."""
    eager = False
    """Whether slopes cost so little more than a residual that every trial should have them."""

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit] | None:
        """At an accuracy that suits a fit of about this `cost`; None where the model refuses x."""
        raise NotImplementedError

    def allows(self, x: np.ndarray) -> bool:
        raise NotImplementedError

    def within(self, x: np.ndarray) -> np.ndarray:
        """The nearest point within the bounds."""
        return np.minimum(np.maximum(x, self.lower), self.upper)

    def blur(self, steepest: float) -> float:
        """The curvature that errors in the slopes could give to a flat direction, beside the `steepest` one."""
        return (10 * self.step) ** 2 * steepest

    def extend(self, extra: int, reach: float = math.inf) -> None:
        """Set the bounds, with `extra` coordinates that belong to single records."""
        self.lower = np.concatenate([self.coordinates.lower, [-reach] * extra])
        self.upper = np.concatenate([self.coordinates.upper, [reach] * extra])


class Point(NamedTuple):
    x: np.ndarray
    cost: float
    records: list[Misfit]
    converged: bool = True


def visit(problem: Problem, x: np.ndarray, cost: float, slopes: bool) -> Point:
    """The cost is infinite where the model refuses x or diverges."""
    with np.errstate(all="ignore"):
        records = problem.records(x, cost, slopes)
        return Point(x, math.inf, []) if records is None else _point(problem, x, records)


def _point(problem: Problem, x: np.ndarray, records: list[Misfit]) -> Point:
    total = problem.weights.dot([record.residual.dot(record.residual) for record in records])
    if not isinstance(problem.shrinkage, float):
        total *= np.exp((problem.shrinkage * x) @ x)
    return Point(x, float(total) if total < 1e100 else math.inf, records)


def _extrapolated(problem: Problem, point: Point, step: np.ndarray) -> Point:
    moved = [Misfit(r + step[columns] @ slopes, columns, slopes) for r, columns, slopes in point.records]
    return _point(problem, point.x + step, moved)


def normal_equations(problem: Problem, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """Half the Hessian after Gauss and Newton, and half the gradient. A slope that is not finite counts as zero."""
    sums = np.zeros((len(point.x) + 1, len(point.x)))
    for weight, (residual, columns, slopes) in zip(problem.weights.tolist(), point.records):
        assert slopes is not None
        add_products(sums, weight, residual, columns, slopes)
    gram, gradient = sums[:-1], sums[-1]
    if isinstance(problem.shrinkage, float):
        return gram, gradient
    factor, pull = np.exp((problem.shrinkage * point.x) @ point.x), point.cost * problem.shrinkage
    return factor * gram + np.diag(pull), factor * gradient + pull * point.x


def marquardt(
    problem: Problem,
    x: np.ndarray,
    active: np.ndarray,
    cost: float = 1.0,
    iterations: int = 200,
    watch: Callable[[float], None] | None = None,
    near: float = 0.5,
    done: Callable[[Problem, Point], bool] | None = None,
) -> Point:
    """Descend from `x`, where the cost is about `cost`, along the `active` coordinates.

    Once the minimum is within `near` standard errors, a last short step is taken without another run. So is a
    short step from further away, if it saves under a quarter of the cost and ends where the descent would be `done`.
    """
    point, damping, growth, slow = visit(problem, x, cost, True), 1e-3 * min(1, cost), 2.0, 0
    samples = max(1, sum(len(record.residual) for record in point.records))
    enough = min(1e-4, 0.1 / samples + 1e-5)
    for _ in range(iterations):
        if not _ROUNDING < point.cost < math.inf or slow >= 4:
            return point
        if watch:
            watch(point.cost)
        gram, gradient = normal_equations(problem, point)
        blocked = np.where(gradient > 0, point.x <= problem.lower, point.x >= problem.upper)
        free = (active & ~blocked & (gram.diagonal() > 1e-30)).nonzero()[0]
        curvatures, directions = np.linalg.eigh(gram.take(free, 0).take(free, 1))
        if not np.count_nonzero(curvatures):
            return point
        curvatures, pulls = np.maximum(curvatures, 0) + 1e-14 * curvatures[-1], gradient[free] @ directions
        full = pulls / (curvatures + 1e-4 * point.cost)
        saving, step = float(full.dot(pulls)), np.zeros(len(x))
        last = saving < enough * point.cost
        close = saving < near**2 / samples * point.cost
        if (close or (done and saving < point.cost / 4)) and full @ full < 0.1 * near * math.sqrt(point.cost):
            step[free] = -directions @ full
            if (problem.within(end := point.x + step) == end).all() and problem.allows(end):
                reached = _extrapolated(problem, point, step)
                if close or (done and done(problem, reached)):
                    return reached
        while True:
            step = np.zeros(len(x))
            step[free] = -directions @ (pulls / (curvatures + damping))
            if np.abs(step).max() > _LONGEST:
                damping = 2 * damping + 1e-14 * curvatures[-1]
                continue
            step = problem.within(point.x + step) - point.x
            promised = -float(step.dot(2 * gradient + gram.dot(step)))
            trial = visit(problem, point.x + step, point.cost, problem.eager)
            if trial.cost < point.cost:
                break
            if last or np.abs(step).max() < 1e-9 or 0 <= promised < 1e-2 * enough * point.cost:
                return point
            damping, growth = growth * max(damping, 1e-4 * point.cost), 2 * growth
        gain = (point.cost - trial.cost) / max(promised, 1e-300)
        damping, growth = damping * max(0.1 if gain > 0.95 else 1 / 3, 1 - (2 * min(gain, 1) - 1) ** 3), 2.0
        slow = slow + 1 if trial.cost > (1 - enough) * point.cost else 0
        accepted = trial if problem.eager else visit(problem, trial.x, point.cost, True)
        if accepted.cost == math.inf:
            return point
        point = accepted
        if last:
            return point
    return point._replace(converged=False)
