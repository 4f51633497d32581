"""How the gradient of a least-squares fit scatters from one measurement to the next, under noise of any colour."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.identification.fitting.marquardt import Iterate, Problem

_FEWEST = 12  # frequencies on either side, over which the spectrum of a misfit is averaged
_SHARE = 0.2  # of its own frequency, where that is more
_BATCHES = 32
_CHANCE = 0.2  # of a covariance; the error of its estimate may leave this much unexplained


class Scatter(NamedTuple):
    covariance: np.ndarray
    """Of half the gradient."""
    freedom: float
    """The degrees of freedom of that estimate."""


def scatter(problem: Problem, point: Iterate, inverse: np.ndarray, white: np.ndarray | None) -> Scatter:
    """`inverse` is that of the curvature. If the misfit is `white`, that is the covariance which it would give.

    Otherwise the misfit's spectrum gives it. The share of noise on the inputs is replaced by its known effect. Where
    the gradient differs more between stretches of the data than chance explains, the covariance is widened.
    """
    covariance, freedom = _spectral(problem, point, inverse) if white is None else (white, math.inf)
    if echoes := problem.echoes:
        rest = covariance - echoes.steady - echoes.floor
        rest = _compared(covariance, rest, inverse, lambda ratios: ratios * (ratios > _CHANCE))
        covariance = rest + echoes.floor + echoes.covariance
        share = np.sum(inverse * echoes.covariance) / (np.sum(inverse * covariance) + 1e-300)
        freedom = 1 / ((1 - share) / freedom + share**2 / echoes.trials + 1e-9)
    if white is None:
        batches = _batch_gradients(problem, point)
        chance = (1 + math.sqrt(np.count_nonzero(inverse.diagonal()) / len(batches))) ** 2
        covariance = _compared(
            covariance, batches.T @ batches, inverse, lambda ratios: np.where(ratios > chance, ratios, 1)
        )
    return Scatter(covariance, freedom)


def root(covariance: np.ndarray) -> np.ndarray:
    """A matrix R with R R' = covariance, and no more columns than that takes."""
    sizes = np.sqrt(np.abs(covariance.diagonal())) + 1e-150
    variances, directions = np.linalg.eigh(covariance / sizes / sizes[:, None])
    kept = variances > 1e-13 * variances.max(initial=0)
    return sizes[:, None] * directions[:, kept] * np.sqrt(variances[kept])


def _compared(
    base: np.ndarray, other: np.ndarray, inverse: np.ndarray, choose: Callable[..., np.ndarray]
) -> np.ndarray:
    """Along the axes that two covariances share, `choose` turns their ratios into the factors on the `base`."""
    free = np.flatnonzero(inverse.diagonal())
    own, found = np.ix_(free, free), base.copy()
    sizes = np.sqrt(np.abs(base[own].diagonal()))[:, None] + 1e-150
    factor = root(base[own])
    whitening = np.linalg.pinv(factor / sizes) / sizes.T
    ratios, axes = np.linalg.eigh(whitening @ other[own] @ whitening.T)
    found[own] = (factor @ axes * choose(ratios)) @ (factor @ axes).T
    return found


def steady(problem: Problem, point: Iterate, series: Sequence[np.ndarray]) -> np.ndarray:
    """The covariance under steady noise with the spectrum of these series, of which each record has some rows."""
    from scipy.fft import dct

    covariance = np.zeros((len(point.x),) * 2)
    for weight, (_, columns, slopes), own in zip(problem.weights, point.records, series):
        rows, power = dct(_finite(slopes), norm="ortho"), np.mean(dct(own, norm="ortho") ** 2, axis=0)
        power, number = _nearby(np.array([power, np.ones(len(power))]))
        covariance[np.ix_(columns, columns)] += weight**2 * (rows * (power / number)) @ rows.T
    return covariance


def _spectral(problem: Problem, point: Iterate, inverse: np.ndarray) -> Scatter:
    """The fit has taken up part of the noise at the frequencies of its slopes, and their leverage makes up for that."""
    from scipy.fft import dct

    covariance, squares, total = np.zeros_like(inverse), 0.0, 0.0
    for weight, (residual, columns, slopes) in zip(problem.weights, point.records):
        rows = np.sqrt(weight) * dct(_finite(slopes), norm="ortho")
        leverage = np.einsum("if,if->f", inverse[np.ix_(columns, columns)] @ rows, rows).clip(0, 1)
        power, kept = _nearby(np.array([weight * dct(residual, norm="ortho") ** 2, 1 - leverage]))
        density = power / (kept := np.maximum(kept, 1))
        covariance[np.ix_(columns, columns)] += (rows * density) @ rows.T
        shares = _nearby(leverage[None] * density / kept)[0]
        squares, total = squares + shares @ shares, total + leverage @ density
    return Scatter(covariance, max(2.0, total**2 / (squares + 1e-300)))


def _finite(slopes: np.ndarray | None) -> np.ndarray:
    assert slopes is not None
    return np.where(np.abs(slopes) < 1e100, slopes, 0)


def _nearby(rows: np.ndarray) -> np.ndarray:
    """The sum over the neighbours of each frequency."""
    at = np.arange(size := rows.shape[1])
    reach = np.maximum(_FEWEST, _SHARE * at).astype(int)
    sums = np.cumsum(np.pad(rows[:, ::-1], [(0, 0), (1, 0)]), axis=1)[:, ::-1]  # from the quiet end, against rounding
    return np.maximum(sums[:, np.maximum(at - reach, 0)] - sums[:, np.minimum(at + reach + 1, size)], 0)


def _batch_gradients(problem: Problem, point: Iterate) -> np.ndarray:
    batches, length = [], max(1, sum(len(record.residual) for record in point.records) // _BATCHES)
    for weight, (residual, columns, slopes) in zip(problem.weights, point.records):
        starts = np.linspace(0, len(residual), max(1, len(residual) // length), endpoint=False).astype(int)
        batches.append(np.zeros((len(starts), len(point.x))))
        batches[-1][:, columns] = weight * np.add.reduceat(_finite(slopes) * residual, starts, axis=1).T
    return np.vstack(batches)
