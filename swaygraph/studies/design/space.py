"""The designs that are allowed: a range for each parameter, and budgets that fix weighted sums of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import linalg, optimize

from swaygraph.errors import Error, number
from swaygraph.graphs.model import Model
from swaygraph.studies.arguments import numbers

_ROUNDING = 1e-12
_MOST_ROUNDS = 2000
_INWARD = 0.1  # of the way to the centre


class DesignSpace:
    """A design is a point of the unit cube, and keeps to the budgets if `rows @ point == totals`.

    A positive range is on a logarithmic scale, unless a budget covers it. That keeps every budget linear.
    """

    def __init__(self, model: Model, parameters: Any, budget: Any) -> None:
        self.bounds, self._model, self._budget = _bounds(model, parameters), model, budget
        self.names, (low, high) = list(self.bounds), np.array(list(self.bounds.values())).T
        self._weights, self._sums = weights, sums = _budgets(model, self.names, budget)
        self.budgeted = (weights != 0).any(axis=0)
        ends = np.array([(low, high), *(_affordable(row, total, low, high) for row, total in zip(weights, sums))])
        low = ends[:, 0].max(axis=0)
        high = np.maximum(ends[:, 1].min(axis=0), low)
        self._low, self._high, self._logarithmic = low, high, (low > 0) & ~self.budgeted
        self.spanning = (low <= 0) & (high >= 0) & ~self.budgeted
        """Which ranges hold 0, and so say nothing of how small the best value may be."""
        self._ratio = np.divide(high, low, out=np.ones(len(low)), where=self._logarithmic)
        sizes = np.maximum(np.abs(weights) @ np.maximum(np.abs(low), np.abs(high)), 1e-300)
        rows, totals = weights * (high - low) / sizes[:, None], (sums - weights @ low) / sizes
        self._inside = _any_point(rows, totals)
        self.rows = _orthonormal(rows)
        self.totals = self.rows @ self._inside
        self.directions = linalg.null_space(self.rows).T if len(self.rows) else np.eye(len(low))
        """Orthonormal rows that span the moves which keep to the budgets."""
        self.centre = self.nearest(np.full(len(low), 0.5))
        self.share = float(self.centre[self.budgeted].mean().clip(1e-3, 1 - 1e-3)) if len(self.rows) else 0.5
        """How much of its range a parameter gets from the budgets, on average."""

    def values(self, points: np.ndarray) -> np.ndarray:
        low, high = self._low, self._high
        return np.where(self._logarithmic, low * self._ratio**points, low + points * (high - low)).clip(low, high)

    def slopes(self, point: np.ndarray) -> np.ndarray:
        """Of each value, along its own axis of the cube."""
        return np.where(self._logarithmic, self.values(point) * np.log(self._ratio), self._high - self._low)

    def point(self, values: np.ndarray) -> np.ndarray:
        """The allowed point that is nearest to these values."""
        low, high, curved = self._low, self._high, self._logarithmic
        values = values.clip(low, high)
        point = np.divide(values - low, high - low, out=np.zeros(len(low)), where=high > low)
        point[curved] = np.log(values[curved] / low[curved]) / np.log(self._ratio[curved])
        return self.nearest(point)

    def within(self, reach: np.ndarray) -> "DesignSpace":
        """The designs in which no value is further from 0 than its `reach`."""
        ends = np.array(list(self.bounds.values())).clip(-reach[:, None], reach[:, None])
        return DesignSpace(self._model, dict(zip(self.names, ends.tolist())), self._budget)

    def allows(self, values: np.ndarray) -> bool:
        low, high = np.array(list(self.bounds.values())).T
        kept = np.abs(self._weights @ values - self._sums) <= _ROUNDING * (np.abs(self._weights) @ np.abs(values))
        return bool(kept.all() and (low <= values).all() and (values <= high).all())

    def nearest(self, point: np.ndarray) -> np.ndarray:
        """The projection on the allowed points. Each budget's multiplier is set in turn, until all budgets hold."""
        for _ in range(_MOST_ROUNDS):
            for row, total in zip(self.rows, self.totals):
                used = np.abs(row) > _ROUNDING
                corners = np.unique(np.array([-point, 1 - point])[:, used] / row[used])
                spent = (point + corners[:, None] * row).clip(0, 1) @ row  # it is linear between the corners
                point = point + np.interp(total, spent, corners) * row
            found = np.where(point < 1e-15, 0.0, point.clip(0, 1))
            if (np.abs(self.rows @ found - self.totals) <= _ROUNDING).all():
                return found
        return self._inside

    def mirrored(self, point: np.ndarray) -> np.ndarray:
        """The point reflected at the walls, to which a simplex would stick if it were clipped."""
        return self.nearest(np.abs((point + 1) % 2 - 1))

    def scattered(self, sample: np.ndarray) -> np.ndarray:
        """Allowed points for an even sample of the cube. A power first makes them spend about the right amount.

        A projection leaves many on the walls, where runs can be stiff or undamped and slow, so they move inward.
        """
        points = np.array([*map(self.nearest, sample ** np.where(self.budgeted, 1 / self.share - 1, 1))])
        return points + _INWARD * self.budgeted * (self.centre - points)

    def central(self, sample: np.ndarray) -> np.ndarray:
        """Allowed points around the centre. With many parameters, `scattered` would give a budget to just a few."""
        reach = np.minimum(self.centre, 1 - self.centre)
        return np.array([*map(self.nearest, self.centre + reach * (2 * sample - 1))])


def _bounds(model: Model, parameters: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(parameters, Mapping) or not parameters:
        raise Error("optimise: parameters must map names to ranges, as in {'tmd.k': (20, 60)}.")
    bounds = {}
    for name, pair in parameters.items():
        ends = numbers(pair, f"parameters[{name!r}]").tolist()
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise Error(f"parameters[{name!r}] is {pair!r:.60}; give a range (low, high) with low < high.")
        model.with_parameters({name: ends[1]})
        try:
            model.with_parameters({name: ends[0]})
        except Error as error:
            if ends[0]:
                raise
            remedy = f" Start the range of {name} at a value too small to matter, such as {1e-3 * ends[1]:.0e}."
            raise Error(error, remedy, parameter=name) from None
        bounds[name] = ends[0], ends[1]
    return bounds


def _budgets(model: Model, names: list[str], budget: Any) -> tuple[np.ndarray, np.ndarray]:
    """A row of weights for each budget, and their totals."""
    if budget is None:
        budget = []
    elif not isinstance(budget, list | tuple | Mapping):
        budget = [(dict.fromkeys(names, 1), budget)]
    elif isinstance(budget, Mapping) or (budget and isinstance(budget[0], Mapping)):
        budget = [budget]
    places = {model.parameter(name): i for i, name in enumerate(names)}
    weights, totals = np.zeros((len(budget), len(names))), []
    for row, pair in zip(weights, budget):
        if not isinstance(pair, list | tuple) or len(pair) != 2 or not isinstance(pair[0], Mapping):
            raise Error(
                f"optimise: a budget cannot be {pair!r:.60}. Give the sum of all the parameters, or weights and their "
                "total as in budget=({'d1.c': 1, 'd2.c': 2.5}, 4e6), or a list of such pairs."
            )
        for name, weight in pair[0].items():
            if (place := places.get(model.parameter(name))) is None:
                raise Error(f"optimise: the budget names {name}, which has no range. Add it to parameters.")
            row[place] += number(weight, f"budget: the weight of {name}")
        if not row.any():
            raise Error("optimise: a budget has no weight other than 0. Give a weight to at least one parameter.")
        totals.append(number(pair[1], "budget"))
    return weights, np.array(totals)


def _affordable(weights: np.ndarray, total: float, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges without the parts that this budget puts out of reach."""
    cheap, dear = np.where(weights > 0, low, high), np.where(weights > 0, high, low)
    least, most = weights @ cheap, weights @ dear
    if not least - _ROUNDING * abs(least) <= total <= most + _ROUNDING * abs(most):
        raise Error(
            f"optimise: a budget of {total:g} cannot be met, since the ranges allow only sums from {least:g} to "
            f"{most:g}. Change the budget or the ranges."
        )
    used, ends = weights != 0, np.array([low, high])
    ends[:, used] = dear[used] - (most - total) / weights[used], cheap[used] + (total - least) / weights[used]
    return ends.min(axis=0).clip(low, high), ends.max(axis=0).clip(low, high)


def _any_point(rows: np.ndarray, totals: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.zeros(rows.shape[1])
    point = optimize.lsq_linear(rows, totals, (0, 1), "bvls", tol=1e-15).x.clip(0, 1)
    if np.abs(rows @ point - totals).max() > 100 * _ROUNDING:
        raise Error("optimise: no design within the ranges meets all the budgets. Change the budgets or the ranges.")
    return point


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """By Gram-Schmidt, which keeps budgets apart if they share no parameter. One that the others imply is dropped."""
    kept = rows[:0]
    for row in rows:
        own = row - (kept @ row) @ kept
        if (size := np.linalg.norm(own)) > _ROUNDING:
            kept = np.vstack([kept, own / size])
    return kept
