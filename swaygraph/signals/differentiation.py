"""The rate of change of measured samples."""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.polynomial import polynomial

from swaygraph.signals.correlated import Disturbance, filtered_noise, is_gaussian, slips, staircase

_REACH = 4  # samples on each side of a central difference, which is then of order 8
_DEGREE = 5
_PIECES = np.array(  # 120 times the uniform quintic B-splines on one span: a row for each power, a column for each
    [
        [1, 26, 66, 26, 1, 0],
        [-5, -50, 0, 50, 5, 0],
        [10, 20, -60, 20, 10, 0],
        [-10, 20, 0, -20, 10, 0],
        [5, -20, 30, -20, 5, 0],
        [-1, 5, -10, 10, -5, 1],
    ]
)
_NARROWEST = 4  # samples in a span; one fewer is tried only if these spans cannot follow the motion
_STEADY = 7  # samples in a span; a narrower spline has more noise in its last slope than a chord has
_END = 14  # samples that show how noisy an end is
_PENALTY = 2.0  # on each spline coefficient; a slope needs more smoothing than plain cross-validation gives
_STANDS_OUT = 4.0  # standard deviations of the noise that the misfit at a transient exceeds
_SEVERAL = 3  # samples close together that must stand out
_MARGIN = 8  # samples on each side of a transient that are smoothed less with it
_ROUNDING = 1e-18  # a variance, relative to the range squared, that is too small to be worth smoothing


def derivative(values: np.ndarray, dt: float) -> np.ndarray:
    """The slope of `values`: by differences of order 8, or of a least-squares quintic spline if they are noisy."""
    scale = np.ptp(values)
    if scale == 0:
        return np.zeros(len(values))
    unit = (values - values[0]) / scale
    noise = _white(unit)
    if spline := _through_correlated(unit, noise):
        return _slopes(unit, spline) * (scale / dt)
    spline = _through_white(unit, noise)
    slopes = _slopes(unit, spline)
    if spline:
        misfit = unit - spline.values()
        for part in _transients(misfit, noise):
            weights = _weights(2 * _REACH + 1)[_REACH]
            missed = np.correlate(misfit[part], weights, "same")
            if np.mean(missed**2) > 2 * noise * (weights @ weights):  # it restores more motion than it adds noise
                slopes[part] += missed
    return slopes * (scale / dt)


def underlying(values: np.ndarray, dt: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The curve beneath a staircase or filtered noise, and its slope; None if `values` show neither."""
    scale = np.ptp(values) or 1.0
    unit = (values - values[0]) / scale
    if not (spline := _through_correlated(unit, _white(unit))):
        return None
    return values[0] + scale * spline.values(), _slopes(unit, spline) * (scale / dt)


def is_felt(d: np.ndarray, force: np.ndarray, slopes: np.ndarray) -> bool:
    """Whether the force follows the speed that smoothing left out of `slopes`, per sample. That is then no noise."""
    if len(d) < 64:
        return False
    lost = (difference(d) - slopes)[_REACH:-_REACH]
    if lost @ lost <= 1e-4 * (slopes @ slopes):
        return False
    quick, response = np.diff(lost, 2), np.diff(force[_REACH:-_REACH], 2)  # rid of the slow motion
    return bool(quick @ response > 0.9 * np.linalg.norm(quick) * np.linalg.norm(response))


def _transients(misfit: np.ndarray, noise: float) -> Iterator[slice]:
    """The stretches where a spline has missed a brief motion: its misfit is far above the noise, and is smooth."""
    high = misfit**2 > _STANDS_OUT**2 * noise
    if np.count_nonzero(high) < _SEVERAL:
        return
    lasting = np.convolve(high, np.ones(2 * _SEVERAL + 1), "same") >= _SEVERAL
    near = np.convolve(lasting & high, np.ones(2 * _MARGIN + 1), "same") > 0
    for start, stop in np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2):
        part = misfit[start:stop]
        # Spikes and spells of louder noise are as large in their high differences as in themselves.
        if np.mean(part**2) > _STANDS_OUT * np.mean(np.diff(part, 8) ** 2) / math.comb(16, 8):
            yield slice(start, stop)


def _slopes(values: np.ndarray, spline: "_Spline | None") -> np.ndarray:
    """The change per sample. Near a noisy end it comes from a polynomial of low degree, which magnifies less."""
    slopes = spline.values(derivative=1) if spline else _eighth_order(values)
    if len(values) < 2 * _REACH or (spline and spline.width >= _STEADY):
        return slopes
    for sign in (1, -1):
        end = values[::sign][:_END]
        table, orders = _next_terms(len(end))
        degree = 1 + int(np.argmin(orders @ (table @ end) ** 2))
        if degree < (3 if spline else len(orders)):
            for i in range(1 if spline else _REACH):
                width = max(degree, 2 * i) + 1
                slopes[::sign][i] = sign * _weights(width)[i] @ end[:width]
    return slopes


@functools.cache
def _next_terms(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The terms of Newton's series for the slope, from the second on, and the matrix that averages each order.

    The first term that is left out estimates the error. Terms shrink for a smooth motion and grow for noise.
    """
    terms = [np.diff(np.eye(size), k, axis=0) / k for k in range(2, min(2 * _REACH + 2, size))]
    counts = [len(term) for term in terms]
    return np.vstack(terms), np.repeat(np.eye(len(terms)) / counts, counts, axis=1)


def difference(values: np.ndarray) -> np.ndarray:
    """The change per sample, without smoothing."""
    return _slopes(values, None)


def _eighth_order(values: np.ndarray) -> np.ndarray:
    width = min(2 * _REACH + 1, len(values) - 1 + len(values) % 2)
    if width < 3:
        return np.gradient(values)
    weights, half = _weights(width), width // 2
    middle = np.correlate(values, weights[half], "valid")
    return np.concatenate([weights[:half] @ values[:width], middle, weights[half + 1 :] @ values[-width:]])


@functools.cache
def _weights(width: int) -> np.ndarray:
    """Row i gives the slope, at sample i, of the polynomial through `width` samples."""
    powers = np.vander(np.arange(width, dtype=float) - width // 2, increasing=True)
    return (powers[:, :-1] * np.arange(1, width)) @ np.linalg.inv(powers)[1:]


def _white(values: np.ndarray) -> float:
    """The variance of the noise, were it all white. Too few samples show none."""
    return float(np.mean(np.diff(values, 8) ** 2)) / math.comb(16, 8) if len(values) >= 32 else 0.0


def _through_white(values: np.ndarray, noise: float) -> "_Spline | None":
    """The spline that cross-validates best, or None if smoothing would remove more than noise."""
    if noise < 1e-12 * np.mean(np.diff(values) ** 2):
        return None

    def score(misfit: np.ndarray, share: float) -> float:
        variance = misfit @ misfit / len(misfit)
        return variance / (1 - _PENALTY * share) ** 2 if variance <= 3 * noise else math.inf

    return _best(values, score)


def _through_correlated(values: np.ndarray, white: float) -> "_Spline | None":
    """The spline with the least Mallows' Cp, if the samples have an error that lasts from one to the next."""
    for find in (slips, filtered_noise, staircase):
        error = find(values, max(white, _ROUNDING))
        spline = error and _best(values, functools.partial(_mallows, error))
        if error and spline and (not error.gaussian or is_gaussian(spline.values() - values)):
            if error.delay is not None:  # the slope is now known well enough to bring each reading up to date
                return _Spline(values + error.delay * spline.values(derivative=1), spline.width)
            return spline
    return None


def _mallows(error: Disturbance, misfit: np.ndarray, share: float) -> float:
    if np.abs(misfit).max() > error.bound:
        return math.inf
    variance = float(misfit @ misfit) / len(misfit)
    # What a spline removes beyond the known error must look like noise. Otherwise it is a small, fast motion.
    if variance > 2 * error.variance and not is_gaussian(misfit, least=2.6):
        return math.inf
    return variance + 2 * _PENALTY * share * error.density


def _best(values: np.ndarray, score: Callable[[np.ndarray, float], float]) -> "_Spline | None":
    """The spline with the least finite `score`, which takes its misfit and its coefficients per sample."""
    size, scores = len(values), dict[int, float]()

    def fits(width: int) -> bool:
        spline = _Spline(values, width)
        if (found := score(spline.values() - values, len(spline.coefficients) / size)) < math.inf:
            scores[width] = found
        return width in scores

    width = _NARROWEST
    while fits(width) and width < size:
        width = min(size, 3 * width)
    if not scores:
        return _Spline(values, _NARROWEST - 1) if fits(_NARROWEST - 1) else None
    for ratio in (1.7, 1.3):
        best = min(scores, key=scores.__getitem__)
        for width in {max(_NARROWEST, round(best / ratio)), min(size, round(best * ratio))} - set(scores):
            fits(width)
    return _Spline(values, min(scores, key=scores.__getitem__))


class _Spline:
    """The least-squares spline with a knot every `width` samples, so that all spans share one table of the basis.

    The first and the last span also take the samples that are left over.
    """

    def __init__(self, values: np.ndarray, width: int) -> None:
        from scipy.linalg import solveh_banded

        self.width = len(values) // (len(values) // width)
        self._spans = spans = len(values) // self.width
        self._size, bands, right = len(values), np.zeros((_DEGREE + 1, spans + _DEGREE)), np.zeros(spans + _DEGREE)
        for samples, start, stop, basis in self._stretches(0):
            gram, loads = basis.T @ basis, values[samples].reshape(stop - start, -1) @ basis
            for j in range(_DEGREE + 1):
                bands[: _DEGREE + 1 - j, start + j : stop + j] += gram[j:, j, None]
                right[start + j : stop + j] += loads[:, j]
        self.coefficients = solveh_banded(bands, right, lower=True, check_finite=False)

    def _stretches(self, derivative: int) -> Iterator[tuple[slice, int, int, np.ndarray]]:
        """Some samples, the spans that they fill, and the six B-splines on the samples of each."""
        spans, width, spare = self._spans, self.width, self._size - self._spans * self.width
        before, after = spare // 2, spare - spare // 2
        pieces = polynomial.polyder(_PIECES, derivative, scl=1 / width)
        basis = polynomial.polyvander((np.arange(-before, width + after) + 0.5) / width, _DEGREE - derivative) @ pieces
        yield slice(0, before), 0, 1, basis[:before]
        yield slice(before, self._size - after), 0, spans, basis[before : before + width]
        yield slice(self._size - after, self._size), spans - 1, spans, basis[before + width :]

    def values(self, derivative: int = 0) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(self.coefficients, _DEGREE + 1).copy()
        parts = [windows[start:stop] @ basis.T for _, start, stop, basis in self._stretches(derivative)]
        return np.concatenate(parts, axis=None)
