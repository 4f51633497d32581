"""Finite differences of samples: their slope, and the size of their noise."""

import functools
import math
from typing import Any

import numpy as np

_REACH = 4  # samples on each side of a central difference, which is then of order 8
_END = 14  # samples that show how noisy an end is
_QUARTILE = 0.6745  # the median magnitude of a standard normal variable


def difference(values: np.ndarray) -> np.ndarray:
    """The change per sample, without smoothing."""
    width = min(2 * _REACH + 1, len(values) - 1 + len(values) % 2)
    if width < 3:
        return np.gradient(values)
    weights, half = _weights(width), width // 2
    middle = np.correlate(values, weights[half], "valid")
    slopes = np.concatenate([weights[:half] @ values[:width], middle, weights[half + 1 :] @ values[-width:]])
    if len(values) >= 2 * _REACH:
        steady_ends(values, slopes)
    return slopes


@functools.cache
def _weights(width: int) -> np.ndarray:
    """Row i gives the slope, at sample i, of the polynomial through `width` samples."""
    powers = np.vander(np.arange(width, dtype=float) - width // 2, increasing=True)
    return (powers[:, :-1] * np.arange(1, width)) @ np.linalg.inv(powers)[1:]


def steady_ends(values: np.ndarray, slopes: np.ndarray, noise: float | None = None) -> None:
    """Near a noisy end, replace the slopes by those of a polynomial of low degree, which magnifies less.

    The slopes of a spline come with `noise`. A quartic replaces them wherever that noise explains the difference.
    """
    for sign in (1, -1):
        end, ends = values[::sign][:_END], slopes[::sign]
        if noise:
            quartic = sign * _weights(5)[:2] @ end[:5]
            np.copyto(ends[:2], quartic, where=abs(quartic - ends[:2]) < [30 * noise, 8 * noise])
        table, orders = _next_terms(len(end))
        errors = orders @ (table @ end) ** 2
        degree = 1 + int(errors.argmin())
        if errors[-1] > 1.5 * errors.min() and (noise is None or degree < 3):
            for i in range(_REACH if noise is None else 1):
                width = max(degree, 2 * i) + 1
                ends[i] = sign * _weights(width)[i] @ end[:width]


@functools.cache
def _next_terms(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The terms of Newton's series for the slope, from the second on, and the matrix that averages each order.

    The first term that is left out estimates the error. Terms shrink for a smooth motion and grow for noise.
    """
    terms = [np.diff(np.eye(size), k, axis=0) / k for k in range(2, min(2 * _REACH + 2, size))]
    counts = [len(term) for term in terms]
    return np.vstack(terms), np.repeat(np.eye(len(terms)) / counts, counts, axis=1)


def noise_level(values: np.ndarray) -> float:
    """The standard deviation of white noise on `values`, or zero unless differences of two orders agree on it."""
    if len(values) < 32:
        return 0.0
    low, high = (scatter(np.diff(values, order), order) for order in (5, 9))
    return float(high) if low < 1.5 * high and 1e-7 < high / (values.std() or 1) < 0.2 else 0.0


def scatter(differences: np.ndarray, order: int) -> Any:
    """The standard deviation of the white noise whose differences of this order have the same median size."""
    return median(np.abs(differences)) / math.sqrt(math.comb(2 * order, order)) / _QUARTILE


def median(values: np.ndarray) -> Any:
    """Along the last axis, in a fraction of the time of NumPy's."""
    return np.partition(values, middle := values.shape[-1] // 2)[..., middle]
