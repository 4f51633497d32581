"""How the gradient of a least-squares fit scatters from one measurement to the next, under noise of any colour."""

from typing import NamedTuple

import numpy as np

from swaygraph.identification.fitting.marquardt import Point, Problem

_FEWEST = 12  # frequencies on either side, over which the spectrum of a misfit is averaged
_SHARE = 0.2  # of its own frequency, where that is more


class Scatter(NamedTuple):
    covariance: np.ndarray
    """Of half the gradient."""
    freedom: float
    """The degrees of freedom of that estimate."""


def coloured(problem: Problem, point: Point, inverse: np.ndarray) -> Scatter:
    """From the spectrum of the misfit at the frequencies of the slopes. `inverse` is that of the curvature.

    The fit has taken up part of the noise at just those frequencies, and the leverage of each makes up for that.
    """
    from scipy.fft import dct

    covariance, squares, total = np.zeros_like(inverse), 0.0, 0.0
    for weight, (residual, columns, slopes) in zip(problem.weights, point.records):
        assert slopes is not None
        rows = np.sqrt(weight) * dct(np.nan_to_num(slopes, posinf=0, neginf=0), norm="ortho")
        leverage = np.einsum("if,if->f", inverse[np.ix_(columns, columns)] @ rows, rows).clip(0, 1)
        power, kept = _nearby(np.array([weight * dct(residual, norm="ortho") ** 2, 1 - leverage]))
        density = power / (kept := np.maximum(kept, 1))
        covariance[np.ix_(columns, columns)] += (rows * density) @ rows.T
        shares = _nearby(leverage[None] * density / kept)[0]
        squares, total = squares + shares @ shares, total + leverage @ density
    return Scatter(covariance, max(2.0, total**2 / (squares + 1e-300)))


def _nearby(rows: np.ndarray) -> np.ndarray:
    """The sum over the neighbours of each frequency."""
    at = np.arange(size := rows.shape[1])
    reach = np.maximum(_FEWEST, _SHARE * at).astype(int)
    sums = np.cumsum(np.pad(rows[:, ::-1], [(0, 0), (1, 0)]), axis=1)[:, ::-1]  # from the quiet end, against rounding
    return np.maximum(sums[:, np.maximum(at - reach, 0)] - sums[:, np.minimum(at + reach + 1, size)], 0)
