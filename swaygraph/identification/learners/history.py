"""The regression of the default learner: on terms of d and v, and on elements that follow the path of each test."""

import copy
import math
import types
from collections.abc import Sequence
from typing import Self

import numpy as np

from swaygraph.blocks.learned.terms import TERMS
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.learners.elements import PARTS, YIELDING, Path
from swaygraph.identification.learners.selection import Expansion, Regression, Unit, correlation_length
from swaygraph.identification.samples import FEWEST, pool
from swaygraph.signals.differentiation import noise_level
from swaygraph.signals.measurement import Measurement

_STUCK = 1e-9  # of the largest speed
_REMEMBERED = 64  # columns


class History(Regression):
    """Each test weighs as the inverse of its noise, so a quiet test at a small amplitude counts as much as a large one.

    Samples at which the specimen sticks are left out, since its force then depends on the rig and not on its motion.
    """

    terms = types.MappingProxyType({**Regression.terms, **PARTS})
    floor = 4e-6

    def __init__(self, data: Sequence[Measurement]) -> None:
        samples = pool(data)
        self.bounds, self.size = samples.range, float(samples.force.std())
        self.scales = np.abs(self.bounds).max(axis=1)
        self.path, self._forces = Path([motion_of(test) for test in data], self.scales), samples.force / self.size
        self._tests = np.repeat(np.arange(len(data)), [len(test) for test in data])
        moving = np.abs(self.path.y) > _STUCK
        moving &= (np.bincount(self._tests, moving) >= FEWEST)[self._tests]
        noise, self.spreads = np.array([(noise_level(test.force), test.force.std()) for test in data]).T / self.size
        noise = np.where(noise > 0, noise, (noise / self.spreads).max() * self.spreads)  # a fast test hides its noise
        self._choose(np.flatnonzero(moving | ~moving.any()), np.maximum(noise, 0.01 * self.spreads))

    def _choose(self, rows: np.ndarray, noise: np.ndarray) -> None:
        self.rows, self.tests, self.noise = rows, self._tests[rows], np.maximum(noise, 1e-3 * noise.max())
        self.x, self.y, self.force = self.path.x[rows], self.path.y[rows], self._forces[rows]
        self.weight = 1 / self.noise[self.tests]
        self.weight /= np.linalg.norm(self.weight * self.spreads[self.tests])
        self.target, self.independent = self.weight * self.force, float(len(rows))
        self._columns: dict[Unit, np.ndarray] = {}

    def varied(self, rows: np.ndarray | None = None, noise: np.ndarray | None = None) -> Self:
        """With some of the rows, or with another noise for each test."""
        other = copy.copy(self)
        other._choose(self.rows if rows is None else self.rows[rows], self.noise if noise is None else noise)
        return other

    def by_test(self, values: np.ndarray) -> dict[int, np.ndarray]:
        return {test: values[self.tests == test] for test in np.unique(self.tests).tolist()}

    def starts(self, name: str) -> list[tuple[float, ...]]:
        return PARTS[name].grid if name in PARTS else super().starts(name)

    def kin(self, unit: Unit) -> list[Unit]:
        """The other elements that yield, at the same displacement."""
        name, shape = unit
        others = [(other, PARTS[other]) for other in YIELDING if other != name and name in YIELDING]
        return [(other, (float(np.clip(shape[0], *part.shape[0])), *part.grid[-1][1:])) for other, part in others]

    def column(self, unit: Unit) -> np.ndarray:
        if (found := self._columns.pop(unit, None)) is None:
            name, shape = unit
            found = (
                self.weight * PARTS[name].force(self.path, *shape)[self.rows] if name in PARTS else super().column(unit)
            )
        self._columns[unit] = found
        if len(self._columns) > _REMEMBERED:
            del self._columns[next(iter(self._columns))]
        return found

    def recount(self, fit: Expansion) -> None:
        self.independent = len(self.x) / correlation_length(fit)

    def residual(self, fit: Expansion) -> np.ndarray:
        """That of the block, which cuts the damping to zero wherever it would oppose the sign of v."""
        damping = (fit.coefficients * [name in TERMS and not TERMS[name].energy for name, _ in fit.units]) @ fit.columns
        return fit.residual + damping * (damping * self.y < 0)

    def criterion(self, fit: Expansion) -> float:
        """An element with a negative coefficient would create energy, so it costs more than any fit can gain."""
        active = sum(name in PARTS and value <= 0 for (name, _), value in zip(fit.units, fit.coefficients))
        residual = self.residual(fit)
        loss = fit.loss + residual @ residual - fit.residual @ fit.residual
        return super().criterion(fit._replace(loss=loss)) + active * len(self.x) * -math.log(self.floor)
