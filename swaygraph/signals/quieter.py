"""Ways to read noisy samples, among which a fitted law can choose; and the noise that each leaves in them."""

import math
from typing import NamedTuple

import numpy as np

from swaygraph.signals.differentiation import median
from swaygraph.signals.kinematics import Kinematics
from swaygraph.signals.rests import noise_in, rests
from swaygraph.signals.smoothing import Spline
from swaygraph.signals.stretches import between_rests, lines

FEWEST = 64  # samples
_LOUDEST = 0.06  # of the standard deviation of the samples; more than this is motion
_BAND = 24  # frequencies, at least, from which the level of a spectrum is judged
_SQUARE = 0.455  # the median of the square of a standard normal variable


def loudness(removed: np.ndarray, values: np.ndarray) -> float:
    """The standard deviation of what was `removed` from some values, or zero unless it is small and like steady noise.

    It is judged by quantiles, since a curve also misses the corners of a motion.
    """
    sizes = np.abs(removed[:: len(removed) // 4000 | 1])
    middle, high = np.partition(sizes, places := [len(sizes) // 2, 9 * len(sizes) // 10])[places]
    small = middle > 1e-7 * (spread := values.std()) and removed.std() < _LOUDEST * spread
    return float(middle / math.sqrt(_SQUARE)) if small and 1.85 < high / middle < 3.5 else 0.0  # for Gaussian noise 2.4


def as_curve(values: np.ndarray, width: int) -> Kinematics:
    """The spline with a knot every `width` samples."""
    spline = Spline(values, width)
    return Kinematics(spline.values, spline.slopes, spline.slopes)


def as_lines(values: np.ndarray, noise: float) -> Kinematics | None:
    """Ramps and holds, if they leave no more than noise with this standard deviation."""
    found = lines(values, 0.0, noise)
    return found and Kinematics(found.d, found.slopes, None)


def with_rests(values: np.ndarray) -> Kinematics | None:
    """The stretches that may be rests at their means, and curves between them; unless there are none."""
    if not (still := rests(values, surely=False)):
        return None
    found = between_rests(values, still, noise_in(values, still))
    return Kinematics(found.d, found.slopes, found.slopes)


class Remainder(NamedTuple):
    """The noise that smoothing leaves in some samples, because it is as slow as the motion."""

    size: int
    density: float
    """The variance of the white noise that has the same spectrum."""
    band: int
    """How many terms of the cosine transform it fills."""

    @property
    def deviation(self) -> float:
        return math.sqrt(self.density * self.band / self.size)

    @property
    def slope(self) -> float:
        """The standard deviation of its change per sample."""
        return self.deviation * math.pi * self.band / self.size / math.sqrt(3)

    @property
    def width(self) -> int:
        """The samples between the knots of a spline that leaves as much."""
        return min(max(3, round(self.size / self.band)), self.size // 2)

    def sample(self, rng: np.random.Generator) -> Kinematics:
        return as_curve(rng.normal(0, math.sqrt(self.density), self.size), self.width)

    def profile(self, removed: np.ndarray) -> np.ndarray:
        """How many times less sure a curve is at each sample: at its ends, and where it misses the motion."""
        from scipy.ndimage import uniform_filter1d

        power = uniform_filter1d(removed**2, 2 * self.width + 1)
        ends = np.exp(-2 * np.arange(self.size) / self.width)
        return np.sqrt(np.maximum(1, 3 * (power / (median(power) + 1e-300) - 2))) + 6 * (ends + ends[::-1])


def remainder(removed: np.ndarray, size: int) -> Remainder:
    """In so many samples, from the noise that was `removed` from some.

    Its spectrum is taken to go on flat below the frequency at which it starts.
    """
    from scipy.fft import dct

    power = dct(removed, norm="ortho") ** 2
    starts = np.unique(np.geomspace(1, len(power) - _BAND, 40).astype(int))
    bands = [power[start : start + _BAND + start // 2] for start in starts]
    levels = np.array([np.minimum(band, 9 * median(band) / _SQUARE).mean() for band in bands])  # without tones
    best = int(np.argmax(levels / (1 + 2 * np.sqrt([2 / len(band) for band in bands]))))
    level, below = float(levels[best]), power[: starts[best] + len(bands[best])]
    band = 1 + int(np.cumsum(np.minimum(below, 2 * level) - level / 3).argmin())
    return Remainder(size, level, band * size // len(power))
