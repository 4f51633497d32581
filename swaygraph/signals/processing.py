"""Resampling, filtering and integration of evenly spaced samples."""

import math

import numpy as np

from swaygraph.errors import Error, count, number
from swaygraph.signals.waveform import sample_count


def integral(values: np.ndarray, dt: float) -> np.ndarray:
    """The running integral from zero, by the trapezoidal rule."""
    return np.concatenate([[0.0], np.cumsum(values[1:] + values[:-1]) * (dt / 2)])


def without_aliases(values: np.ndarray, ratio: float) -> np.ndarray:
    """`values` less what a step `ratio` times as long cannot hold; up to 80% of its Nyquist frequency is kept."""
    from scipy.signal import fftconvolve, firwin, kaiserord

    taps, beta = kaiserord(80, 0.2 / ratio)
    taps = sample_count(taps, "resampled", "Use a smaller dt.") | 1
    extended = np.pad(values, taps // 2, "reflect", reflect_type="odd")
    return fftconvolve(extended, firwin(taps, 0.9 / ratio, window=("kaiser", beta)), "valid")


def butterworth(values: np.ndarray, dt: float, low: float | None, high: float | None, order: int) -> np.ndarray:
    """`values`, with zeros on both sides, through a Butterworth filter forwards and backwards."""
    from scipy.signal import butter, sosfiltfilt

    given = {"highpass": ("low_hz", low), "lowpass": ("high_hz", high)}
    corners = {kind: number(hz, f"filtered: {name}", above=0) for kind, (name, hz) in given.items() if hz is not None}
    if not corners:
        raise Error("filtered needs low_hz=, high_hz= or both: the edges of the band to keep.")
    if max(corners.values()) >= 0.5 / dt:
        raise Error(f"filtered: {max(corners.values()):g} Hz must be below the Nyquist frequency, {0.5 / dt:g} Hz.")
    if corners.get("highpass", 0) >= corners.get("lowpass", math.inf):
        raise Error(f"filtered: low_hz={low:g} must be below high_hz={high:g}; they are the edges of the band to keep.")
    if (order := count(order, "filtered: order")) > 16:
        raise Error(f"filtered: order is {order}; it must be at most 16.")
    sections = np.vstack([butter(order, hz, kind, fs=1 / dt, output="sos") for kind, hz in corners.items()])
    first, last = min(corners.values()), max(corners.values())
    slowest = first
    if first < last and (first / last) ** (2 * order) > 1e-4:  # each filter would cut into the other's band
        sections, slowest = butter(order, (first, last), "bandpass", fs=1 / dt, output="sos"), min(first, last - first)
    pad = 1 + sample_count(2 * order / slowest / dt, "filtered", "Raise the corner frequency.")
    return sosfiltfilt(sections, np.pad(values, pad), padtype=None)[pad:-pad]


def baseline(values: np.ndarray, degree: int) -> np.ndarray:
    """The polynomial whose removal leaves the least mean square velocity, and none at the end."""
    if (degree := count(degree, "baseline_corrected: degree", least=0)) > min(10, len(values) - 2):
        raise Error(f"baseline_corrected: degree is {degree}; it must be at most {min(10, len(values) - 2)}.")
    shapes = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(values)), degree)
    shapes -= np.trapezoid(shapes, axis=0) / (len(values) - 1)
    mean = np.trapezoid(values) / (len(values) - 1)
    velocities = np.apply_along_axis(integral, 0, shapes, 1.0)
    return mean + shapes[:, 1:] @ np.linalg.lstsq(velocities[:, 1:], integral(values - mean, 1.0))[0]
