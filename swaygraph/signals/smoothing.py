"""The smooth curve beneath noisy, rounded or mistimed samples: a least-squares quintic spline, and what it misses."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from swaygraph.signals.bursts import bursts
from swaygraph.signals.correlated import Disturbance, filtered_noise, is_gaussian, slips, staircase
from swaygraph.signals.differentiation import difference, median, scatter, steady_ends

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
_PENALTY = 2.0  # on each spline coefficient; a slope needs more smoothing than plain cross-validation gives
_ROUNDING = 1e-18  # a variance, relative to the range squared, that is too small to be worth smoothing


class Curve(NamedTuple):
    """What is left of some samples when an error of measurement is smoothed out."""

    values: np.ndarray
    slopes: np.ndarray
    """The change per sample."""
    width: int
    """The samples between the knots of its spline."""
    doubtful: bool
    """Whether the error could as well be a small random motion."""


def derivative(values: np.ndarray, dt: float) -> np.ndarray:
    """The slope of `values`: by differences of order 8, or of a smooth curve if they are noisy."""
    curve = next((one for one in curves(values) if not one.doubtful), None)
    return (curve.slopes if curve else difference(values)) / dt


def curves(values: np.ndarray, lasting: bool = True, known: Disturbance | None = None) -> Iterator[Curve]:
    """A curve for each error that the samples seem to have: one that is `known`, those that last, and white noise."""
    if len(values) < 32 or not (scale := np.ptp(values)):
        return
    unit = (values - values[0]) / scale
    moves = unit[1:] - unit[:-1]
    sixth = np.diff(moves, 5)
    eighth = np.diff(sixth, 2)
    white = float(eighth @ eighth) / len(eighth) / math.comb(16, 8)  # the variance of the noise, were it all white
    clean = 1e-12 * float(moves @ moves) / len(moves)

    def curve(spline: Spline, density: float | None, doubtful: bool) -> Curve:
        brief = None if density == math.inf else bursts(unit - spline.values, density)
        smooth = spline.values if brief is None else spline.values + brief
        slopes = spline.slopes if brief is None else difference(smooth)
        if spline.width < _STEADY:
            steady_ends(unit, slopes, noise=(unit - smooth).std() * (spline.width <= _NARROWEST))
        return Curve(values[0] + scale * smooth, scale * slopes, spline.width, doubtful)

    if known:
        scaled = Disturbance(known.density / scale**2, known.bound / scale, True, known.variance / scale**2)
        if fitted := _best(unit, functools.partial(_mallows, scaled)):
            yield curve(fitted, 2 * scaled.density, False)
    for find in (slips, filtered_noise, staircase) if lasting and white > clean else (filtered_noise,):
        error = find(unit, max(white, _ROUNDING))
        spline = error and _best(unit, functools.partial(_mallows, error))
        if error and spline and (not error.gaussian or is_gaussian(spline.values - unit)):
            random = error.gaussian or np.mean((spline.values - unit) ** 2) > 2 * error.variance
            if error.delay is not None:  # the slope is now known well enough to bring each reading up to date
                spline = Spline(unit + error.delay * spline.slopes, spline.width)
            yield curve(spline, 2 * error.density if error.gaussian else math.inf, bool(random))
    if white > clean:
        # White noise is on most samples that move at all, unlike a corner, and is as large in differences of any order.
        moving = np.flatnonzero(eighth)
        moving = moving[:: len(moving) // 4000 | 1]
        low, high = scatter(sixth[moving + 1], 6), scatter(eighth[moving], 8)
        agree = low < (1.4 + 12 / math.sqrt(len(moving))) * high
        if agree and high**2 > clean and (spline := _best(unit, functools.partial(_validation, white))):
            yield curve(spline, None, False)


def _validation(white: float, misfit: np.ndarray, share: float) -> float:
    """A misfit of more than the noise is motion. It costs no more where it is brief, since it will be restored."""
    starts = np.arange(0, len(misfit) - 15, 16)
    variances = np.add.reduceat(misfit**2, starts) / np.diff(starts, append=len(misfit))
    if (variances.mean() if share > 0.3 else median(variances)) > 3 * white:
        return math.inf
    return float(np.minimum(variances, 4 * white).mean()) / (1 - _PENALTY * share) ** 2


def _mallows(error: Disturbance, misfit: np.ndarray, share: float) -> float:
    if np.abs(misfit).max() > error.bound:
        return math.inf
    variance = float(misfit @ misfit) / len(misfit)
    # What a spline removes beyond the known error must look like noise. Otherwise it is a small, fast motion.
    if variance > 2 * error.variance and not is_gaussian(misfit, least=2.6):
        return math.inf
    return variance + 2 * _PENALTY * share * error.density


def _best(values: np.ndarray, score: Callable[[np.ndarray, float], float]) -> "Spline | None":
    """The spline with the least finite `score`, which takes its misfit and its coefficients per sample."""
    size, scores = len(values), dict[int, float]()
    best, least = None, math.inf

    def fits(width: int) -> bool:
        nonlocal best, least
        if width not in scores:
            spline = Spline(values, width)
            scores[width] = score(spline.values - values, len(spline.coefficients) / size)
            if scores[width] < least:
                best, least = spline, scores[width]
        return scores[width] < math.inf

    width = 3 * _NARROWEST
    while fits(width) and width < size:
        width = min(size, 3 * width)
    if least == scores[3 * _NARROWEST]:  # the narrowest splines cost the most, and are often of no use
        fits(_NARROWEST)
    if least == math.inf:
        fits(_NARROWEST - 1)
        return best
    for ratio in (1.7, 1.3):
        middle = min(scores, key=scores.__getitem__)
        fits(max(_NARROWEST, round(middle / ratio)))
        fits(min(size, round(middle * ratio)))
    return best


class Spline:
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
        pieces = _PIECES[1:] * np.arange(1, _DEGREE + 1)[:, None] / width if derivative else _PIECES
        basis = np.vander((np.arange(-before, width + after) + 0.5) / width, len(pieces), increasing=True) @ pieces
        yield slice(0, before), 0, 1, basis[:before]
        yield slice(before, self._size - after), 0, spans, basis[before : before + width]
        yield slice(self._size - after, self._size), spans - 1, spans, basis[before + width :]

    @functools.cached_property
    def values(self) -> np.ndarray:
        return self._at_samples(0)

    @functools.cached_property
    def slopes(self) -> np.ndarray:
        return self._at_samples(1)

    def _at_samples(self, derivative: int) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(self.coefficients, _DEGREE + 1).copy()
        parts = [windows[start:stop] @ basis.T for _, start, stop, basis in self._stretches(derivative)]
        return np.concatenate(parts, axis=None)
