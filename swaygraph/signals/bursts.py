"""Brief or faint motions that a smooth curve misses, found in the short-time spectra of its misfit."""

import math

import numpy as np

from swaygraph.signals.differentiation import median

_FRAME = 64  # samples in which a brief motion is sought
_WINDOW = np.sin(np.pi / _FRAME * (np.arange(_FRAME) + 0.5))
_STANDS_OUT = 8.0  # times the power of the noise; three neighbouring frequencies of noise hardly ever reach it


def bursts(misfit: np.ndarray, density: float | None) -> np.ndarray | None:
    """The part of a misfit at the times and frequencies where it stands out from the noise, or None if it never does.

    The spectrum of the noise is nowhere above `density`. Without that, the noise is white.
    """
    from scipy.fft import irfft, rfft

    half = _FRAME // 2
    halves = np.concatenate([np.zeros(half), misfit, np.zeros(half + -len(misfit) % half)]).reshape(-1, half)
    frames = np.hstack([halves[:-1], halves[1:]])
    energies = np.einsum("ij,ij->i", frames, frames)
    if density is None:
        some = frames[1 : max(2, len(misfit) // half) : len(frames) // 24 + 1]
        variance, density = _white(some[None], _power(rfft(some * _WINDOW)))[:, 0]
        rows = np.flatnonzero(energies > 1.3 * _FRAME * density)
        # Rounding has tones of its own, but it stays within 1.7 standard deviations.
        rows = rows[np.abs(frames[rows]).max(axis=1) ** 2 > 2.3**2 * variance]
    else:
        rows = np.flatnonzero(energies > 3 * _STANDS_OUT * density)
    power = _power(rfft(frames[rows] * _WINDOW))
    floor = np.full((len(frames), 1), density)
    if len(rows):
        # A spike or a spell of louder noise stands out at all frequencies alike, and a motion does not.
        level = power.mean(axis=1)
        flat = power[:, 1:].reshape(-1, 4, 8).mean(axis=2).min(axis=1) > 0.35 * level
        inner = (rows > 1) & (rows < len(frames) - 2)  # a motion that the record cuts short looks like noise
        floor[rows, 0] = np.max([floor[rows, 0], flat * level, inner * _white(frames[rows, None], power)[1]], axis=0)
    if not (high := power > _STANDS_OUT * floor[rows]).any():
        return None
    spectra = rfft(frames * _WINDOW)
    found = np.zeros(spectra.shape, bool)
    found[rows] = high
    for view in (found, found.T, found.T):  # a motion reaches into the frames and the frequencies beside it
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    frames = irfft(spectra * found * np.maximum(1 - floor / (_power(spectra) + 1e-300), 0)) * _WINDOW
    return (frames[:-1, half:] + frames[1:, :half]).ravel()[: len(misfit)]


def _power(spectra: np.ndarray) -> np.ndarray:
    """The mean power at each three neighbouring frequencies. For white noise, that is its variance."""
    each = (spectra.real**2 + spectra.imag**2) / (1.5 * _FRAME)
    return (each[:, :-2] + each[:, 1:-1] + each[:, 2:])[:, [0, *range(_FRAME // 2 - 1), -1]]


def _white(groups: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The variance of the white noise in each group of frames, from their samples alone and with their spectra too.

    A corner leaves most samples to the noise, and a fast tone leaves it most frequencies.
    """
    squares = np.diff(groups, 4).reshape(len(groups), -1) ** 2 / math.comb(8, 4)
    variance = np.minimum(squares, 12 * median(squares)[:, None]).mean(axis=1)
    return np.array([variance, np.minimum(variance, 1.5 * median(power[:, _FRAME // 4 :].reshape(len(groups), -1)))])
