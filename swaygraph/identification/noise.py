"""How much of a block's error on a test is the test's own noise."""

import functools
import math
from typing import NamedTuple

import numpy as np

from swaygraph.signals.differentiation import noise_level
from swaygraph.signals.measurement import Measurement

_CELLS = 16, 12  # over d and v
_WITHIN_CELLS = 1.15  # allows for the part of a smooth error that the cells' means miss


class Score(NamedTuple):
    """A block on one test. All are over the standard deviation of the measured force."""

    error: float
    """The RMS of the force error."""
    floor: float
    """The part of it that is noise, which the true law would score too."""
    excess: float
    """The rest: sqrt(error^2 - floor^2)."""


def score(test: Measurement, force: np.ndarray) -> Score:
    """The excess is the larger of two estimates, and the whole error on a test without noise.

    One is the lack of fit: how far the residual's mean in each cell of (d, v) is from zero, beyond chance. It is
    precise but blind to memory. The other is all that is not white in time, less twice its standard error.
    """
    residual, size = (force - test.force) / test.force.std(), len(test)
    if not np.abs(residual).max() < 1e100:
        return Score(math.inf, 0.0, math.inf)
    total, (sensors, cells, counts) = float(np.mean(residual**2)), _survey(test)
    if not sensors:
        return Score(math.sqrt(total), 0.0, math.sqrt(total))
    white = min(float(np.mean(np.diff(residual, 3) ** 2)) / 20, (1.2 * sensors) ** 2)
    lack_of_fit = float(np.sum(np.bincount(cells, residual) ** 2 / counts - white)) / size
    excess = min(max(_WITHIN_CELLS * lack_of_fit, total - white * (1 + 2 * 1.6 / math.sqrt(size)), 0.0), total)
    return Score(math.sqrt(total), math.sqrt(total - excess), math.sqrt(excess))


def systematic_share(test: Measurement, force: np.ndarray) -> float:
    """How much of the squared error is a function of d and v, which a better map could remove."""
    residual, (_, cells, counts) = force - test.force, _survey(test)
    return float(np.sum(np.bincount(cells, residual) ** 2 / counts) / (residual @ residual))


@functools.lru_cache(maxsize=8)
def _survey(test: Measurement) -> tuple[float, np.ndarray, np.ndarray]:
    """The most white noise that the sensors can explain; each sample's cell; and how many samples each cell has."""
    channels = [test.force, test.d, *([test.v] if test.v_measured else [])]
    sensors = math.hypot(*(noise_level(values) / values.std() for values in channels if np.ptp(values)))
    row, column = (np.digitize(x, np.linspace(x.min(), x.max(), n + 1)[1:-1]) for x, n in zip((test.d, test.v), _CELLS))
    _, cells, counts = np.unique(row * _CELLS[1] + column, return_inverse=True, return_counts=True)
    return sensors, cells, counts
