"""Choosing the few terms that explain a force, by the Bayesian information criterion."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.learned.terms import TERMS, Basis

CONSTANT = "preload"
MOST_TERMS = 20
_TERMS = TERMS | {CONSTANT: Basis(lambda x, y: np.ones(len(x)))}
_PENALTY = 1.4  # times the criterion's own, since each term is the best of many
_PLAIN = ("d", "v", "d^3", "d^p")  # win a tie against the other terms
_RIDGE = 1e-10

Unit = tuple[str, tuple[float, ...]]
"""A term's name and its shape parameters."""


class Expansion(NamedTuple):
    units: tuple[Unit, ...]
    columns: np.ndarray
    coefficients: np.ndarray
    residual: np.ndarray
    loss: float


class Regression:
    """Weighted least squares of a force of unit size on terms of x and y, which lie within [-1, 1]."""

    terms: Mapping[str, Any] = _TERMS
    floor = 1e-8
    """A mean square error, in units of the force's variance, that is not worth reducing."""

    def __init__(self, x: np.ndarray, y: np.ndarray, force: np.ndarray, weight: np.ndarray) -> None:
        self.x, self.y, self.weight = x, y, weight / np.linalg.norm(weight)
        self.target = self.weight * force
        self.independent = float(len(x))
        """How many independent samples the data are worth."""

    def column(self, unit: Unit) -> np.ndarray:
        return self.weight * _TERMS[unit[0]].force(self.x, self.y, *unit[1])

    def starts(self, name: str) -> list[tuple[float, ...]]:
        """A grid over a term's shapes."""
        bounds = _TERMS[name].shape
        if len(bounds) == 3:
            angles, offsets = np.pi * np.arange(1, 6) / 6, np.linspace(-0.6, 0.6, 4)
            return [(a * math.cos(t), a * math.sin(t), a * c) for a in (2, 5) for t in angles for c in offsets]
        sizes = [9] if len(bounds) == 1 else [3 if low > 0 else 9 for low, _ in bounds]
        axes = [(np.geomspace if lo > 0 else np.linspace)(lo, hi, n + 2)[1:-1] for (lo, hi), n in zip(bounds, sizes)]
        return list(itertools.product(*axes))

    def solve(self, units: tuple[Unit, ...], columns: np.ndarray | None = None) -> Expansion:
        """The best coefficients for these shapes."""
        if columns is None:
            columns = np.array([self.column(unit) for unit in units])
        coefficients = _ridge(columns, self.target)
        residual = self.target - coefficients @ columns
        return Expansion(
            units, columns, coefficients, residual, residual @ residual + _RIDGE * coefficients @ coefficients
        )

    def refine(self, fit: Expansion, steps: int = 12) -> Expansion:
        """Levenberg-Marquardt on the shapes, with the coefficients projected out."""
        places = [(i, j) for i, (_, shape) in enumerate(fit.units) for j in range(len(shape))]
        if not places:
            return fit
        low, high = np.array([self.terms[fit.units[i][0]].shape[j] for i, j in places]).T
        damping = 1e-3
        for _ in range(steps):
            shapes = np.array([fit.units[i][1][j] for i, j in places])
            slopes = np.array([self.slope(fit, i, j) for i, j in places])
            slopes -= _ridge(fit.columns, slopes.T).T @ fit.columns
            descent = slopes @ fit.residual
            free = np.where(descent > 0, shapes < high, shapes > low)
            gram = (slopes @ slopes.T) * np.outer(free, free)
            for _ in range(6):
                step = np.linalg.solve(gram + np.diag(damping * gram.diagonal() + 1e-18), descent * free)
                moved = iter(np.clip(shapes + step, low, high).tolist())
                trial = self.solve(tuple((name, tuple(next(moved) for _ in shape)) for name, shape in fit.units))
                damping *= 0.2 if trial.loss < fit.loss else 8
                if trial.loss < fit.loss:
                    break
            else:
                break
            fit, gain = trial, (fit.loss - trial.loss) / (trial.loss + self.floor)
            if gain * len(self.x) < 0.2:
                break
        return fit

    def slope(self, fit: Expansion, i: int, j: int) -> np.ndarray:
        name, shape = fit.units[i]
        step = 1e-6 * (1 + abs(shape[j]))
        step *= 1 if shape[j] + step <= self.terms[name].shape[j][1] else -1  # past a bound a term may not be finite
        nudged = self.column((name, (*shape[:j], shape[j] + step, *shape[j + 1 :])))
        return (nudged - fit.columns[i]) * (fit.coefficients[i] / step)

    def recount(self, fit: Expansion) -> None:
        """Set `independent` from a fit's residuals, if the samples are in the order of time."""

    def kin(self, unit: Unit) -> list[Unit]:
        """Terms of other kinds that come near this one."""
        return []

    def price(self, unit: Unit) -> float:
        return _PENALTY * math.log(len(self.x)) * (1 + len(unit[1])) + 2 * (unit[0] not in _PLAIN)

    def criterion(self, fit: Expansion) -> float:
        """Lower is better. Powers carry hardening on, so they are preferred to a subtracted saturation."""
        subtracted = sum(name.startswith("tanh") and c < 0 for (name, _), c in zip(fit.units, fit.coefficients))
        return self.independent * math.log(fit.loss + self.floor) + sum(map(self.price, fit.units)) + 8 * subtracted

    def without(self, fit: Expansion, i: int) -> Expansion:
        return self.solve(fit.units[:i] + fit.units[i + 1 :], np.delete(fit.columns, i, axis=0))

    def prune(self, fit: Expansion) -> Expansion:
        """Drop terms for as long as the criterion gains."""
        while len(fit.units) > 1:
            fewer = self.refine(min((self.without(fit, i) for i in range(len(fit.units))), key=self.criterion), 5)
            if self.criterion(fewer) > self.criterion(fit):
                break
            fit = fewer
        return fit


class Search:
    """Adds the most useful term, refits all shapes and drops what has become idle; then tries to swap each term."""

    def __init__(self, regression: Regression, preload: bool) -> None:
        self.regression = regression
        names = [name for name in regression.terms if preload or name != CONSTANT]
        self.units = [(name, shape) for name in names for shape in regression.starts(name)]
        self.columns = np.array([regression.column(unit) for unit in self.units])
        self.squares = np.einsum("ij,ij->i", self.columns, self.columns)
        self.prices = np.array([regression.price(unit) for unit in self.units])
        self.positive = np.array([name not in _TERMS for name, _ in self.units])

    def run(self, units: tuple[Unit, ...] = (("d", ()), ("v", ()))) -> Expansion:
        regression = self.regression
        fit = regression.refine(regression.solve(units))
        for _ in range(2 * MOST_TERMS):
            regression.recount(fit)
            for trials in self._moves(fit):
                trial = regression.prune(regression.refine(min(trials, key=regression.criterion)))
                if regression.criterion(trial) < regression.criterion(fit) - max(1, regression.independent / 2000):
                    fit = trial
                    break
            else:
                break
        return regression.prune(fit)

    def _moves(self, fit: Expansion) -> Iterator[list[Expansion]]:
        """The trials of each move. A term's kin come first, or further terms would patch up one of the wrong kind."""
        regression = self.regression
        for i, unit in enumerate(fit.units):
            others = fit.units[:i] + fit.units[i + 1 :]
            if kin := regression.kin(unit):
                yield [regression.refine(regression.solve((*others, each)), 6) for each in kin]
        if len(fit.units) < MOST_TERMS:
            yield self.extended(fit, 5)
        for i, (name, _) in enumerate(fit.units if len(fit.units) > 1 else ()):
            yield self.extended(regression.without(fit, i), 2 if name in _TERMS else 4)

    def extended(self, fit: Expansion, tries: int) -> list[Expansion]:
        """With one more term, of each of the kinds that promise most, and roughly refined."""
        regression, overlap = self.regression, fit.columns @ self.columns.T
        known = np.einsum("ij,ij->j", overlap, np.linalg.solve(_gram(fit.columns), overlap))
        pull = self.columns @ fit.residual
        pull[self.positive & (pull < 0)] = 0
        gain = pull**2 / (np.abs(self.squares - known) + 1e-9 * self.squares + _RIDGE)
        promise = regression.independent * np.log(np.maximum(fit.loss - gain, 0) + regression.floor) + self.prices / 2
        best: dict[str, int] = {}
        for i in np.argsort(promise):
            if self.units[i] not in fit.units:
                best.setdefault(self.units[i][0], i)
        trials = [
            regression.solve((*fit.units, self.units[i]), np.vstack([fit.columns, self.columns[i]]))
            for i in list(best.values())[:tries]
        ]
        return [regression.refine(trial, 4) for trial in trials]


def correlation_length(fit: Expansion) -> float:
    """How many neighbouring residuals count as one, as with a filtered load cell."""
    likeness = np.clip(fit.residual[1:] @ fit.residual[:-1] / (fit.residual @ fit.residual + 1e-300), 0, 0.8)
    return float((1 + likeness) / (1 - likeness))


def _gram(columns: np.ndarray) -> np.ndarray:
    return columns @ columns.T + _RIDGE * np.eye(len(columns))


def _ridge(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.solve(_gram(columns), columns @ target)
