"""The search: a sample of the allowed designs, then descent from the best, by gradients or by the simplex method."""

import contextlib
import dataclasses
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize
from scipy.stats import qmc

from swaygraph.errors import Caution, Error
from swaygraph.studies.design.cuts import descend_corners
from swaygraph.studies.design.runs import Runs
from swaygraph.studies.design.smoothing import Smooth, Smoothed
from swaygraph.studies.design.space import DesignSpace

Costs = Callable[[np.ndarray], np.ndarray]
"""The cost of each design, given its values in a row."""

_FEW, _MANY = 4, 12  # free parameters: the simplex is quick for the first, and of no use beyond the second
_POWERS, _BEFORE_SIMPLEX = (16, 64, 256, 1024, 4096), (64, 1024)
_MARGINS = (1e-4, 1e-3, 1e-2)  # by which a descent keeps clear of the limits
_MOST_ITERATIONS = 100
_SMALL = 1e-2  # a value below this share of its range is too fine for a search of the whole range
_SHARES = _SMALL ** np.arange(1, 5)[:, None]
_RULED_OUT = 1e3  # a cost in units of a typical one, which makes a line search step back


class Function(NamedTuple):
    """Of a point of the cube."""

    value: Callable[[np.ndarray], float]
    gradient: Callable[[np.ndarray], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Largest:
    """`Costs` that are each the largest of several. `pieces` gives a row of those for each design."""

    pieces: Callable[[np.ndarray], np.ndarray]
    smooth: bool
    """Whether no piece has a corner of its own."""

    def __call__(self, designs: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.pieces(designs).max(axis=1), nan=np.inf, posinf=np.inf)


class DesignSearch:
    """`points` holds each design that was judged, and `values` its true cost. All of them are allowed by the space."""

    def __init__(self, costs: Costs, space: DesignSpace) -> None:
        self.costs, self.space = costs, space
        self.points, self.values = list[np.ndarray](), list[float]()
        self.settled = True
        """False if a descent ran out of steps."""
        # A step of one in these units changes a cost by about its own size, which SLSQP assumes at first.
        self._units = np.where(space.budgeted, min(space.share * math.sqrt(space.budgeted.sum()), 0.5), 0.5)

    @property
    def best(self) -> np.ndarray:
        return self.points[int(np.argmin(self.values))]

    def judge(self, points: Sequence[np.ndarray] | np.ndarray) -> float:
        """Keep these points and their costs, and return the last cost."""
        self.values.extend(self.costs(self.space.values(np.array(points))))
        self.points.extend(points)
        return self.values[-1]

    def run(self, present: np.ndarray, seed: int) -> None:
        """`present` holds the model's own values. Where the best values are small, narrower ranges are searched too."""
        self._search(present, seed)
        space = self.space
        for _ in range(6 if space.spanning.any() else 0):
            before, small = min(self.values), self._small(present)
            if not small.any():
                break
            best = space.values(self.best)
            inner = DesignSearch(self.costs, space.within(np.where(small, 10 * np.abs(best), np.inf)))
            inner.judge([inner.space.point(best)])
            inner._search(best, seed)
            self.points += map(space.point, inner.space.values(np.array(inner.points)))
            self.values += inner.values
            self.settled = inner.settled
            if before - min(self.values) <= 1e-4 * abs(before):
                break

    def _small(self, present: np.ndarray) -> np.ndarray:
        """Try far smaller values, together and one at a time. Return which are best when small, but not at 0."""
        space, best = self.space, self.space.values(self.best)
        alone, widths = np.eye(len(best), dtype=bool), space.slopes(self.best)
        groups = alone[space.spanning & ((len(best) <= _MANY) | (np.abs(best) < _SMALL * widths))]
        tried = [np.where(group, _SHARES * widths, best) for group in (space.spanning, *groups)]
        self.judge([*map(space.point, np.unique(np.vstack([present, *tried]), axis=0))])
        best, cost = space.values(self.best), min(self.values)
        small = space.spanning & (best != 0) & (np.abs(best) < _SMALL * widths)
        if small.any():
            self.judge([*map(space.point, np.where(alone[small], 0, best))])
            small[small] = np.array(self.values[-small.sum() :]) > cost
        return small & (space.values(self.best) != 0)

    def _search(self, present: np.ndarray, seed: int) -> None:
        space, free = self.space, len(self.space.directions)
        power = 4 + min(free, 4) if free <= _MANY else 4
        if len(space.rows) or free > _FEW:  # a sample is thin in many dimensions, so the even layout joins it
            self.judge([space.centre, space.point(present)])
        if free:
            sample = qmc.Sobol(len(space.names), rng=seed).random_base2(power)
            self.judge(space.scattered(sample) if free <= _MANY else space.central(sample))
        descended = bool(free) and isinstance(self.costs, Runs) and self._by_gradients(self.costs)
        if not math.isfinite(min(self.values)) and space.spanning.any():
            self._small(present)
        if not math.isfinite(min(self.values)):
            raise Error(
                f"optimise: each of {len(self.values)} designs across the ranges passes a limit, diverges or never "
                "comes to rest. Change the ranges or the limits."
            )
        if free > _FEW and not descended:
            descended = isinstance(self.costs, Largest) and self.costs.smooth and self._by_pieces(self.costs)
            if not descended:
                self._by_differences()
        if 0 < free <= (_FEW if descended else _MANY):
            self._by_simplex(2 ** (-power / free) / (128 if descended else 2))

    def _by_gradients(self, runs: Runs) -> bool:
        """Descend a smooth cost that is sharpened in stages. Return whether the runs had derivatives to the end."""
        space, cost = self.space, min(self.values)
        point = self.best if math.isfinite(cost) else space.centre  # a descent may still get within the limits
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Caution)
            try:
                smoothed = Smoothed(runs, space.values(point), cost)
            except Error:
                return False
            powers = _POWERS[-1:] if smoothed.exact else _BEFORE_SIMPLEX if len(space.directions) <= _FEW else _POWERS
            stages = [(power, 0.0) for power in powers[:-1]] + [(powers[-1], margin) for margin in _MARGINS]
            for power, margin in stages:
                try:
                    point, finished = self._stage(smoothed, point, power, margin)
                except Error:
                    return False
                cost = self.judge([point])
                if not finished or (margin and (math.isfinite(cost) or not runs.limits)):
                    break
        return finished and math.isfinite(cost) and cost <= 1.01 * min(self.values)

    def _stage(self, smoothed: Smoothed, start: np.ndarray, power: float, margin: float) -> tuple[np.ndarray, bool]:
        """The limits are scaled so that the smooth usage equals the true one at the start."""
        space, limit = self.space, None

        def relative(measure: Callable[[np.ndarray, float], Smooth], first: float) -> Function:
            """The measure, scaled to be `first` at the start."""
            factor = first / (measure(space.values(start), power).value or 1.0)

            def value(point: np.ndarray) -> float:
                with contextlib.suppress(Error):
                    return factor * measure(space.values(point), power).value
                return math.inf

            def gradient(point: np.ndarray) -> np.ndarray:
                design = space.values(point)
                return factor * space.slopes(point) * smoothed.gradient(design, measure(design, power))

            return Function(value, gradient)

        if smoothed.runs.limits:
            if not math.isfinite(usage := smoothed.runs.usage(space.values(start))):
                return start, False
            limit = relative(smoothed.usage, usage * (1 + margin))
        return self._descend(start, relative(smoothed.cost, 1.0), limit, 1e-9 if smoothed.exact else 1e-3 / power)

    @property
    def _steps(self) -> np.ndarray:
        """Of the differences."""
        return np.where(self.space.budgeted, self.space.share, 1) * (1e-3 if isinstance(self.costs, Runs) else 1e-7)

    def _slopes(self, costs: Costs, point: np.ndarray) -> tuple[Any, np.ndarray]:
        """The costs at a point, and their slopes. The neighbours are off the budget, so they are not kept."""
        signed = np.where(point + self._steps > 1, -self._steps, self._steps)
        here, *others = costs(self.space.values(np.vstack([point, point + np.diag(signed)])))
        if not np.isfinite(here).all():
            return here, np.full((*np.shape(here), len(point)), np.nan)
        return here, np.where(np.isfinite(others), others - here, 0).T / signed

    def _by_pieces(self, costs: Largest) -> bool:
        """Lower a bound on all the pieces, which has no corners. Return whether that came to a minimum."""
        space, units, size = self.space, self._units, min(self.values) or 1.0

        def point(x: np.ndarray) -> np.ndarray:
            return (x[:-1] * units).clip(0, 1)

        def clearance(x: np.ndarray) -> np.ndarray:
            return x[-1] - np.fmin(costs.pieces(space.values(point(x)[None]))[0] / size, _RULED_OUT)

        def slopes(x: np.ndarray) -> np.ndarray:
            self.judge([space.nearest(point(x))])
            found = np.nan_to_num(self._slopes(costs.pieces, point(x))[1]) * units / size
            return np.column_stack([-found, np.ones(len(found))])

        constraints: list[Any] = [{"type": "ineq", "fun": clearance, "jac": slopes}]
        if len(space.rows):
            rows = np.pad(space.rows * units, [(0, 0), (0, 1)])
            constraints.append(optimize.LinearConstraint(rows, space.totals, space.totals))
        start, bound = np.append(self.best / units, 1), np.eye(len(units) + 1)[-1]
        found = _slsqp(lambda x: x[-1], lambda _: bound, start, np.append(1 / units, np.inf), constraints, 1e-9)
        return self.judge([space.nearest(point(found.x))]) <= min(self.values) + 1e-6 * size and bool(found.success)

    def _by_differences(self) -> None:
        """Descend the true cost: quickly for as long as it is smooth, and then along its corners."""
        space, finite = self.space, np.array([value for value in self.values if math.isfinite(value)])
        least = finite.min()
        size = np.median(finite) - least or abs(least) or 1.0

        def value(point: np.ndarray) -> float:
            return (self.judge([space.nearest(point)]) - least) / size

        def plane(point: np.ndarray) -> tuple[float, np.ndarray]:
            cost, slopes = self._slopes(self.costs, point)
            return (cost - least) / size, slopes / size

        self._descend(self.best, Function(value, lambda point: plane(point)[1]), None, 1e-9)
        size = min(size, abs(min(self.values))) or size
        self.settled = descend_corners(value, plane, self.best, space, self._units, self._steps)

    def _descend(
        self, start: np.ndarray, cost: Function, limit: Function | None, tolerance: float
    ) -> tuple[np.ndarray, bool]:
        """By SLSQP, within the budgets and with `limit` at most 1: the last point, and whether it had a gradient."""
        space, units, reached = self.space, self._units, [start]

        def scaled(function: Function) -> tuple[Callable[..., float], Callable[..., np.ndarray]]:
            def gradient(x: np.ndarray) -> np.ndarray:
                reached.append(point := (x * units).clip(0, 1))
                if not np.isfinite(slopes := function.gradient(point)).all():
                    raise FloatingPointError
                return slopes * units

            return lambda x: min(function.value((x * units).clip(0, 1)), _RULED_OUT), gradient

        constraints: list[Any] = []
        if len(space.rows):
            constraints.append(optimize.LinearConstraint(space.rows * units, space.totals, space.totals))
        if limit:
            usage, slopes = scaled(limit)
            constraints.append({"type": "ineq", "fun": lambda x: 1 - usage(x), "jac": lambda x: -slopes(x)})
        value, gradient = scaled(cost)
        try:
            found = _slsqp(value, gradient, start / units, 1 / units, constraints, tolerance)
        except (Error, FloatingPointError) as error:
            if not isinstance(self.costs, Runs) and not isinstance(error, FloatingPointError):
                raise  # it comes from the user's function, or from a model that has no such measure
            return space.nearest(reached[-1]), False
        return space.nearest(found.x * units), True

    def _by_simplex(self, step: float) -> None:
        """Nelder and Mead's method, in the directions that keep to the budgets."""
        directions = self.space.directions

        def cost(move: np.ndarray, start: np.ndarray) -> float:
            return min(self.judge([self.space.mirrored(start + move @ directions)]), 1e300)

        for _ in range(4):  # a simplex can stall on a ridge, so start again until that gains nothing
            before, simplex = min(self.values), step * np.eye(len(directions) + 1, len(directions), -1)
            options = {"initial_simplex": simplex, "xatol": 2e-5, "fatol": math.inf, "adaptive": len(directions) > 2}
            optimize.minimize(cost, simplex[0], (self.best,), "Nelder-Mead", options=options)
            if before - min(self.values) <= 1e-5 * abs(before):
                break
            step /= -4


def _slsqp(value: Any, gradient: Any, start: np.ndarray, high: np.ndarray, constraints: Any, tolerance: float) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Values in x were outside bounds")
        return optimize.minimize(
            value,
            start,
            jac=gradient,
            method="SLSQP",
            bounds=optimize.Bounds(0, high),
            constraints=constraints,
            options={"ftol": tolerance, "maxiter": _MOST_ITERATIONS},
        )
