"""Rests under noise of any colour. A rest is also a sample of that noise, by which the motion beside it is smoothed."""

import math

import numpy as np

from swaygraph.signals.correlated import Disturbance
from swaygraph.signals.differentiation import median

_SHORTEST = 64  # samples in a rest
_CROSSINGS = 12  # of its level, without which a stretch may be a slow motion
_BAND = 6.0  # standard deviations, which noise does not exceed even if a short rest understates it
_LOUDEST = 0.01  # of the range of the test
_TREND = 0.2  # the largest share of the variance of a rest that a parabola explains
_TONE = 2.0  # a kurtosis below this belongs to a tone, which has 1.5, and not to noise


def rests(d: np.ndarray, surely: bool = True) -> list[slice]:
    """The long stretches in which `d` wanders in a narrow band about a constant, as noise does.

    Unless they must `surely` be rests, those are included in which slow noise could as well be a small motion.
    """
    size, found, end = _SHORTEST // 2, list[slice](), 0
    if len(d) < 2 * _SHORTEST:
        return found
    blocks = d[: len(d) // size * size].reshape(-1, size)
    spreads, loudest = blocks.std(axis=1), _LOUDEST * np.ptp(d)
    quiet = (spreads > 0) & (spreads < loudest)
    quiet &= spreads < 6 * spreads.min(where=quiet, initial=math.inf)
    # Two blocks of noise have nearly the same mean, and those of a ramp are 3.5 standard deviations apart.
    pairs = (
        quiet[1:] & quiet[:-1] & (np.abs(np.diff(blocks.mean(axis=1))) < (2 - surely) * (spreads[1:] + spreads[:-1]))
    )
    for start, stop in size * np.flatnonzero(np.diff(pairs, prepend=False, append=False)).reshape(-1, 2):
        if start >= end and (rest := _around(d, slice(start, stop + size), end, loudest, surely)):
            found.append(rest)
            end = rest.stop
    return found


def _around(d: np.ndarray, part: slice, earliest: int, loudest: float, surely: bool) -> slice | None:
    """The whole of the rest that holds the middle of `part`, if there is one."""
    middle = (part.start + part.stop) // 2
    for _ in range(3):
        level = median(d[part])
        noise = 1.5 * median(np.abs(d[part] - level))
        before, after = (_within(side, level, _BAND * noise) for side in (d[earliest:middle][::-1], d[middle:]))
        part = slice(middle - before, middle + after)
        if before + after < _SHORTEST or _trend(errors := d[part] - d[part].mean()) > (_TREND if surely else 0.7):
            return None
    crossings = np.count_nonzero(errors[1:] * errors[:-1] < 0)
    doubtful = crossings < _CROSSINGS or np.mean(errors**4) < _TONE * errors.var() ** 2
    if noise > loudest or crossings < 3 or (surely and doubtful):
        return None
    start = part.start + _leaving(d[::-1], len(d) - part.start, level, noise)
    return slice(int(start), int(part.stop - _leaving(d, part.stop, level, noise)))


def _within(d: np.ndarray, level: float, band: float) -> int:
    """How many samples `d` takes to leave the band. The search does not reach far beyond that."""
    reach = 4 * _SHORTEST
    while not (outside := np.abs(d[:reach] - level) > band).any() and reach < len(d):
        reach *= 4
    return int(outside.argmax()) if outside.any() else len(d)


def _trend(errors: np.ndarray) -> float:
    """The share of their variance that a parabola explains."""
    x = np.arange(len(errors)) - (len(errors) - 1) / 2
    explained = sum((errors @ shape) ** 2 / (shape @ shape) for shape in (x, x**2 - x @ x / len(x)))
    return float(explained / (errors @ errors or 1))


def _leaving(d: np.ndarray, first: int, level: float, noise: float) -> int:
    """How many samples before the `first` outside the band are already on their way out of it."""
    if first > len(d) - 2:
        return 0
    # A parabola takes twice as long to leave a rest as a line of the same final slope does.
    longest = 2 * abs(d[first] - level) / max(abs(d[first + 1] - d[first]), noise / 8) - 1
    back = (d[first - _SHORTEST // 4 : first][::-1] - level) * np.sign(d[first] - level)
    return min(int(np.argmax(back < 1.5 * noise)), max(0, int(longest)))


def noise_in(d: np.ndarray, parts: list[slice]) -> Disturbance:
    """The noise in these rests."""
    errors = np.concatenate([d[part] - d[part].mean() for part in parts])
    variance, likeness = float(errors.var()), list[float]()
    for lag in range(1, len(errors) // 4):
        if (correlation := errors[lag:] @ errors[:-lag] / (errors @ errors)) <= 0:
            break
        likeness.append(correlation)
    bound = (1.5 + math.sqrt(2 * math.log(len(d)))) * math.sqrt(variance)
    return Disturbance(variance * (1 + 2 * sum(likeness)), bound, gaussian=True, variance=variance)
