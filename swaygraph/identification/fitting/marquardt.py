"""Levenberg-Marquardt within bounds, on normal equations that are summed record by record."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.identification.fitting.coordinates import Coordinates
from swaygraph.identification.fitting.damped import DampedStep, solve
from swaygraph.identification.fitting.products import add_products
from swaygraph.native.memory import aligned, padded

_ROUNDING = 1e-20  # a cost below this is zero


class Misfit(NamedTuple):
    """The misfit to one measured series and, if asked for, its slopes along some `columns` of x, as rows."""

    residual: np.ndarray
    columns: np.ndarray
    slopes: np.ndarray | None


class Iterate(NamedTuple):
    x: np.ndarray
    cost: float
    records: list[Misfit]
    converged: bool = True


class Echoes(NamedTuple):
    """What noise on the inputs does to half the gradient, from so many `trials` of such noise."""

    covariance: np.ndarray
    steady: np.ndarray
    """The covariance that the spectrum of its misfit suggests, although that misfit is not steady."""
    floor: np.ndarray
    """The covariance from the noise on the output, as far as the frequencies above that on the inputs show it."""
    trials: int


class Damping(NamedTuple):
    """How the damping starts and changes. By default it follows Nielsen's rule."""

    first: float
    fall: float = 1 / 3
    """Its factor after a step that saves nearly all that it promised."""
    least: float = 0.0
    """After a step that fails, it rises from at least this share of the cost."""
    tenfold: bool = False
    """Whether it only ever moves by factors of ten, as Marquardt had it."""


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
    """About the relative error of the slopes."""
    eager = False
    """Whether slopes cost so little more than a residual that every trial should have them."""
    longest = 1.5
    """The largest change of any coordinate in one step."""
    jumps: Sequence[int] = ()
    """The coordinates along which the misfit may jump, so that it cannot be extrapolated."""
    echoes: Echoes | None = None
    centred = True
    """Whether the `coordinates` are zero at natural sizes, which are likelier than those many decades away."""

    def built(self, x: np.ndarray) -> Any:
        """The block or the model at x."""
        raise NotImplementedError

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit] | None:
        """At an accuracy that suits a fit of about this `cost`; None where the model refuses x."""
        raise NotImplementedError

    def evaluate(self, x: np.ndarray, cost: float, slopes: bool) -> Iterate:
        """See `visit`. A problem with too many slopes to keep in `records` replaces this and `add_up`."""
        with np.errstate(all="ignore"):
            records = self.records(x, cost, slopes)
            return Iterate(x, math.inf, []) if records is None else _point(self, x, records)

    def add_up(self, point: Iterate, sums: np.ndarray) -> None:
        """Write the `normal_equations` into `sums`, with the gradient as the last row."""
        sums.fill(0.0)
        for weight, (residual, columns, slopes) in zip(self.weights.tolist(), point.records):
            assert slopes is not None
            add_products(sums, weight, residual, columns, slopes)
        if not isinstance(self.shrinkage, float):
            pull = point.cost * self.shrinkage
            sums *= np.exp((self.shrinkage * point.x) @ point.x)
            sums[:-1] += np.diag(pull)
            sums[-1] += pull * point.x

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


def visit(problem: Problem, x: np.ndarray, cost: float, slopes: bool) -> Iterate:
    """The cost is infinite where the model refuses x or diverges."""
    return problem.evaluate(x, cost, slopes)


def _point(problem: Problem, x: np.ndarray, records: list[Misfit]) -> Iterate:
    total = problem.weights.dot([record.residual.dot(record.residual) for record in records])
    if not isinstance(problem.shrinkage, float):
        total *= np.exp((problem.shrinkage * x) @ x)
    return Iterate(x, float(total) if total < 1e100 else math.inf, records)


def _extrapolated(problem: Problem, point: Iterate, step: np.ndarray) -> Iterate:
    moved = [Misfit(r + step[columns] @ slopes, columns, slopes) for r, columns, slopes in point.records]
    return _point(problem, point.x + step, moved)


def normal_equations(problem: Problem, point: Iterate) -> tuple[np.ndarray, np.ndarray]:
    """Half the Hessian after Gauss and Newton, and half the gradient. A slope that is not finite counts as zero."""
    sums = np.empty((len(point.x) + 1, len(point.x)))
    problem.add_up(point, sums)
    return sums[:-1], sums[-1]


def _step(problem: Problem, active: np.ndarray) -> DampedStep:
    size = len(active)
    step = DampedStep(size=size, sums=np.empty((size + 1, size)), factor=aligned(size + 1, padded(size), fill=None))
    step.x, step.change, step.end, step.lower, step.upper = bounds = np.empty((5, size))
    bounds[3:] = problem.lower, problem.upper
    step.active, step.free = active.astype(np.int64), np.empty(size + 1, dtype=np.int64)
    return step


def marquardt(
    problem: Problem,
    x: np.ndarray,
    active: np.ndarray,
    cost: float = 1.0,
    iterations: int = 200,
    watch: Callable[[float], None] | None = None,
    near: float = 0.5,
    done: Callable[[Problem, Iterate], bool] | None = None,
    *,
    stop: Callable[[Iterate], bool] | None = None,
    rule: Damping | None = None,
) -> Iterate:
    """Descend from `x`, where the cost is about `cost`, along the `active` coordinates.

    Once the minimum is within `near` standard errors, a last short step is taken without another run. So is a
    short step from further away, if it saves under a quarter of the cost and ends where the descent would be `done`.
    A `stop` is asked after each step, and replaces these tests of convergence.
    """
    point, growth, slow, last = visit(problem, x, cost, True), 2.0, 0, False
    damping, fall, least, tenfold = rule or Damping(1e-3 * min(1, cost), 0.1, 1e-4)
    samples = max(1, sum(len(record.residual) for record in point.records))
    enough = 0.0 if stop else min(1e-4, 0.1 / samples + 1e-5)
    step = _step(problem, active)
    find_step = solve.bound(step)
    for _ in range(iterations):
        if not _ROUNDING < point.cost < math.inf or slow >= 4:
            return point
        if watch:
            watch(point.cost)
        problem.add_up(point, step.sums)
        step.x[:] = point.x
        if not stop:
            if not find_step(1e-4 * point.cost):
                return point
            saving = step.saving
            last, close = saving < enough * point.cost, saving < near**2 / samples * point.cost
            if (close or (done and saving < point.cost / 4)) and not step.cut and not problem.jumps:
                short = step.change.dot(step.change) < 0.1 * near * math.sqrt(point.cost)
                if short and problem.allows(step.end.copy()):
                    reached = _extrapolated(problem, point, step.change)
                    if close or (done and done(problem, reached)):
                        return reached
        while True:
            if not find_step(damping):
                return point
            if step.longest > problem.longest:
                damping = 2 * damping + step.floor
                continue
            trial = problem.evaluate(step.end.copy(), point.cost, problem.eager)
            if trial.cost < point.cost:
                break
            if last or step.moved < 1e-9 or 0 <= step.promised < 1e-2 * enough * point.cost:
                return point
            damping, growth = 10 * damping if tenfold else growth * max(damping, least * point.cost), 2 * growth
        gain, growth = (point.cost - trial.cost) / max(step.promised, 1e-300), 2.0
        damping *= 0.1 if tenfold else max(fall if gain > 0.95 else 1 / 3, 1 - (2 * min(gain, 1) - 1) ** 3)
        damping = max(damping, 1e-300)  # from zero it could never rise again
        slow = slow + 1 if trial.cost > (1 - enough) * point.cost else 0
        accepted = trial if problem.eager else visit(problem, trial.x, point.cost, True)
        if accepted.cost == math.inf:
            return point
        point = accepted
        if last or (stop and stop(point)):
            return point
    return point._replace(converged=False)
