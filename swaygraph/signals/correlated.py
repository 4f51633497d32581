"""Errors of measurement that last for several samples, which cross-validation would take for motion."""

import math
from typing import NamedTuple

import numpy as np

_FEWEST = 16  # cases from which to judge
_SLIPS = 8  # repeated or skipped readings that show a regular beat
_LOWEST = 8  # cycles in the record; the spectrum below belongs to the motion
_FLAT = 2.5  # the largest ratio between the octaves of a flat spectrum
_LINE = 30.0  # times the mean power; no spectral line of noise is so high
_LOUDEST = 0.05  # of the standard deviation of the samples; more than this is a random motion


class Disturbance(NamedTuple):
    density: float
    """The variance of the white noise that has the same spectrum at low frequencies."""
    bound: float
    """No sample is further than this from the motion."""
    gaussian: bool
    """Whether only its Gaussian distribution tells it from a small motion."""
    variance: float = math.inf
    """The variance of the error, where its cause fixes that."""
    delay: np.ndarray | None = None
    """How many samples each reading is older than the average one, where that is the cause."""


def staircase(values: np.ndarray, white: float) -> Disturbance | None:
    """The error of samples that climb in small steps, because they were rounded or each was logged repeatedly."""
    changes = values[1:] - values[:-1]
    if len(changes) - np.count_nonzero(changes) < _FEWEST:
        # No sample repeats, but a little noise may lie on the treads. The steps then stand out and make up the range.
        half = np.abs(changes).max() / 2
        steep = np.abs(changes) > half
        if np.count_nonzero(steep) > len(steep) / 2 or changes[~steep].std() > half / 4:
            return None
        changes = changes * steep
        if np.ptp(np.cumsum(changes)) < 0.8 * np.ptp(values):
            return None
    at = np.flatnonzero(changes)
    steps = changes[at]
    treads = np.diff(at)[steps[1:] * steps[:-1] > 0]  # a last digit that flickers up and down makes no tread
    if len(treads) < _FEWEST:
        return None
    flicker, tread = 1 - len(treads) / len(steps), float(np.median(treads))
    if tread >= 2:
        step, largest = math.sqrt(np.mean(steps**2)), np.abs(steps).max()
    else:  # the treads show only where the motion is slow, and the smallest step is the resolution
        step = largest = np.abs(steps).min()
        if np.count_nonzero((treads > 1) & (treads < 5)) < _FEWEST or white > step**2 / 8:
            return None
    if step > np.ptp(values) / 8:
        return None
    return Disturbance(tread * step**2 / 12, (1 + 2 * flicker) * largest, gaussian=False, variance=step**2 / 12)


def ticks(values: np.ndarray) -> np.ndarray | None:
    """When each reading was taken, in samples, if the values change only on the beat of a slower clock."""
    changed = values[1:] != values[:-1]
    if not _FEWEST <= np.count_nonzero(changed) <= len(values) / 2:
        return None
    at = 1 + np.flatnonzero(changed)
    gaps, steps = np.diff(at), np.abs(values[at] - values[at - 1])
    # A rounded ramp also changes on a beat, but always by the same small step.
    if gaps.min() < 2 or steps.max() < min(1.25 * steps.min(), np.ptp(values) / 10):
        return None
    beats = np.append(0, np.rint(gaps / gaps[gaps <= gaps.min() + 1].mean()).cumsum())
    period, first = np.polyfit(beats, at, 1)
    waits = at - first - period * beats  # a reading shows at the first sample after it is taken
    if np.ptp(waits) > 1.25 or len(at) < beats[-1] / 2:
        return None
    first += waits.min()
    return first + period * np.arange(math.floor(1e-6 - first / period), (len(values) - 1 - first) / period + 1e-6)


def slips(values: np.ndarray, white: float = 0.0) -> Disturbance | None:
    """The error in timing where a sensor and its logger differ in rate, so that readings repeat or are skipped."""
    moves = values[1:] - values[:-1]
    twice = moves[1:-3] + moves[3:-1]  # twice the move that the neighbours lead one to expect
    at = 2 + np.flatnonzero(np.abs(2 * moves[2:-2] - twice) > 0.8 * np.abs(twice))
    if len(at) < _SLIPS:
        return None
    expected, sizes = (moves[at - 1] + moves[at + 1]) / 2, np.abs(moves)
    slipped = np.minimum(sizes[at], np.abs(moves[at] - 2 * expected)) < 0.2 * np.abs(expected)
    steady = np.abs(moves[at + np.array([[-2], [-1], [2]])] - expected).max(axis=0) < 0.5 * np.abs(expected)
    # Rounding also changes a move by one step, so only moves of several steps count.
    found = slipped & steady & (np.abs(expected) > 2.5 * sizes.min(where=sizes > 0, initial=math.inf))
    at, expected = at[found], expected[found]
    if len(at) < _SLIPS:
        return None
    # Two steady clocks slip at regular intervals, though a slip does not show where the motion turns.
    gaps = np.diff(at)
    period = float(np.sort(gaps)[len(gaps) // 4])
    counts = np.maximum(np.rint(gaps / period), 1)
    if np.mean(np.abs(gaps - counts * period) <= np.minimum(counts, period / 8 + 0.5)) < 0.9:
        return None
    # A reading is oldest when it repeats and newest after a skip. Its age changes steadily until the next slip.
    period, index = float(gaps.sum() / counts.sum()), np.arange(len(values)) - 0.5
    beats = np.interp(index, at, np.append(0, counts.cumsum())) + (index - index.clip(at[0], at[-1])) / period
    delay = (0.5 - beats % 1) * np.sign(np.mean(1 - moves[at] / expected))
    variance = float(np.mean(moves**2)) / 12
    return Disturbance(period * variance, sizes.max(), gaussian=False, variance=variance + white, delay=delay)


def filtered_noise(values: np.ndarray, white: float) -> Disturbance | None:
    """Noise whose spectrum is flat for two octaves, well above the variance `white`, and never rises after them."""
    size = len(values)
    if size < 16 * _LOWEST:
        return None
    from scipy.fft import next_fast_len, rfft

    window = np.sin(np.pi / size * np.arange(size)) ** 2
    window *= window  # so that a large, slow motion leaks nothing into the spectrum of the noise
    spectrum = rfft((values - values.mean()) * window, next_fast_len(size, real=True))
    power = (spectrum.real**2 + spectrum.imag**2) / (window @ window)
    edges = (len(power) / math.sqrt(2) ** np.arange(int(2 * math.log2(len(power) / _LOWEST)), -1, -1)).astype(int)
    sums = np.add.reduceat(power, edges[:-1])
    octaves = ((sums[:-1] + sums[1:]) / (edges[2:] - edges[:-2])).tolist()  # one starts at every half octave
    for i in range(len(octaves) - 2):
        density, least = (octaves[i] + octaves[i + 2]) / 2, min(octaves[i : i + 3])
        flat = density > 3 * white and max(octaves[i:]) < _FLAT * least and min(octaves[: i + 1]) > least / 4
        if flat and _is_continuous(power[edges[i] : edges[i + 4]]) and power[edges[i] :].max() < _LINE * density:
            deviation = math.sqrt((sums[i:].sum() + density * edges[i]) / len(power))
            if deviation < _LOUDEST * values.std():
                return Disturbance(density, (1.5 + math.sqrt(2 * math.log(size))) * deviation, gaussian=True)
    return None


def _is_continuous(power: np.ndarray) -> bool:
    """Whether the geometric mean is near that of noise, which is 0.56 of the mean. Gaps between tones lower it."""
    return len(power) >= 3 * _FEWEST and math.exp(np.log(power + 1e-300).mean()) > 0.42 * power.mean()


def is_gaussian(misfit: np.ndarray, least: float = 2.2) -> bool:
    """Whether the kurtosis is near the 3 of steady noise. A tone or a chirp has 1.5, and a transient far more."""
    if not (largest := np.abs(misfit).max(initial=0)):
        return False
    squares = (misfit / largest) ** 2
    return bool(least < len(misfit) * (squares @ squares) / squares.sum() ** 2 < 4)
