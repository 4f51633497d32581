"""How much of a block's error on a test is the test's own noise."""

import functools
import math
from typing import NamedTuple

import numpy as np

from swaygraph.signals.differentiation import noise_level, scatter
from swaygraph.signals.measurement import Measurement

_CELLS = 16, 12  # over d and v
_WITHIN_CELLS = 1.15  # allows for the part of a smooth error that the cells' means miss
_OUTLIER = 4.0  # standard deviations; white noise has a thousandth of its variance beyond this
_DECILE = 0.1257  # a tenth of the magnitudes of a standard normal variable are below this


class Score(NamedTuple):
    """A block on one test. All are over the standard deviation of the measured force."""

    error: float
    """The RMS of the force error."""
    floor: float
    """The part of it that is noise, which the true law would score too."""
    excess: float
    """The rest: sqrt(error^2 - floor^2)."""


def score(test: Measurement, force: np.ndarray) -> Score:
    """The excess is the largest of three estimates, and the whole error on a test without noise.

    One is the lack of fit: how far the residual's mean in each cell of (d, v) is from zero, beyond chance. It is
    precise but blind to memory. Another is all that is not white in time, less twice its standard error. The third is
    the error at the samples that stand out from the noise, as they do at a kink or a jump that the block misses.
    """
    residual, size = (force - test.force) / test.force.std(), len(test)
    if not np.abs(residual).max() < 1e100:
        return Score(math.inf, 0.0, math.inf)
    total, (sensors, cells, counts) = float(np.mean(residual**2)), _survey(test)
    if not sensors:
        return Score(math.sqrt(total), 0.0, math.sqrt(total))
    white = min(_white(residual), (1.2 * sensors) ** 2)
    lack_of_fit = float(np.sum(np.bincount(cells, residual) ** 2 / counts - white)) / size
    outliers = float(np.sum(residual**2 - white, where=residual**2 > (_OUTLIER + 0.5) ** 2 * white)) / size
    excess = min(max(_WITHIN_CELLS * lack_of_fit, total - white * (1 + 2 * 1.6 / math.sqrt(size)), outliers), total)
    return Score(math.sqrt(total), math.sqrt(total - excess), math.sqrt(excess))


def _white(residual: np.ndarray) -> float:
    """The variance of the white noise, from the differences that no kink or jump has enlarged."""
    changes = np.diff(residual, 3)
    return float(np.mean(changes**2, where=changes**2 <= 20 * (_OUTLIER * scatter(changes, 3)) ** 2)) / 20


def _most_noise(values: np.ndarray) -> float:
    """The most white noise that leaves the smoothest tenth of the samples as smooth as they are.

    Jumps that come every few samples look like noise to a median, but they do not reach this tenth.
    """
    if not (level := noise_level(values)):
        return 0.0
    step, chance = np.diff(np.unique(values)).min(), 1 + 3 / math.sqrt(len(values) / 10)
    for order in (1, 2, 3):
        decile = np.quantile(np.abs(np.diff(values, order)), 0.1) + step  # rounding makes small differences zero
        level = min(level, chance * decile / _DECILE / math.sqrt(math.comb(2 * order, order)))
    return float(level)


def systematic_share(test: Measurement, force: np.ndarray) -> float:
    """How much of the squared error is a function of d and v, which a better map could remove."""
    residual, (_, cells, counts) = force - test.force, _survey(test)
    return float(np.sum(np.bincount(cells, residual) ** 2 / counts) / (residual @ residual))


@functools.lru_cache(maxsize=8)
def _survey(test: Measurement) -> tuple[float, np.ndarray, np.ndarray]:
    """The most white noise that the sensors can explain; each sample's cell; and how many samples each cell has."""
    channels = [test.force, test.d, *([test.v] if test.v_measured else [])]
    sensors = math.hypot(*(_most_noise(values) / values.std() for values in channels if np.ptp(values)))
    row, column = (np.digitize(x, np.linspace(x.min(), x.max(), n + 1)[1:-1]) for x, n in zip((test.d, test.v), _CELLS))
    _, cells, counts = np.unique(row * _CELLS[1] + column, return_inverse=True, return_counts=True)
    return sensors, cells, counts
