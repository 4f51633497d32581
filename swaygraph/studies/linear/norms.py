"""The size of a linear response to the worst sine, and to white noise. Both are infinite unless it is stable."""

import math
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.studies.linear.poles import slowest
from swaygraph.studies.linear.response import spanning
from swaygraph.studies.linear.tangent import Tangent
from swaygraph.studies.linear.transfer import transfer

_ZOOMS, _PEAKS = 5, 4


def _decaying(state: Any) -> np.ndarray | None:
    """The poles, if the system is stable."""
    poles, zeros = slowest(state, state.shape[0])
    return poles if not len(zeros) and (poles.real < -1e-9 * np.abs(poles)).all() else None


def harmonic_peak(tangent: Tangent) -> float:
    """The largest ratio of any output to any input, over all frequencies."""
    state, _, _, direct = tangent.split("optimise")
    if _decaying(state) is None:
        return math.inf

    def sizes(hz: np.ndarray) -> np.ndarray:
        return np.abs(transfer(tangent, hz.ravel())).max(axis=(1, 2)).reshape(hz.shape)

    hz = np.append(0, spanning(tangent))
    found = sizes(hz)
    tops = 1 + np.flatnonzero((found[1:-1] >= found[:-2]) & (found[1:-1] >= found[2:]))
    tops, largest = tops[np.argsort(-found[tops])[:_PEAKS]], max(found.max(), np.abs(direct.toarray()).max())
    low, high = hz[tops - 1], hz[tops + 1]
    for _ in range(_ZOOMS if len(tops) else 0):
        found = sizes(hz := np.linspace(low, high, 9))
        best, each = found.argmax(axis=0).clip(1, 7), np.arange(len(tops))
        low, high, largest = hz[best - 1, each], hz[best + 1, each], max(largest, found.max())
    return float(largest)


def noise_rms(tangent: Tangent) -> float:
    """The largest RMS of any output, under independent inputs whose autocorrelation is a unit impulse."""
    return float(np.max(each_noise_rms(tangent)))


def each_noise_rms(tangent: Tangent) -> np.ndarray:
    """Of each output."""
    matrices = tangent.split("optimise")
    a, b, c, d = (matrix.toarray() for matrix in matrices)
    if (poles := _decaying(matrices[0])) is None:
        return np.full(len(c), math.inf)
    if (np.abs(d) > 1e-12 * np.abs(c) @ np.abs(np.linalg.solve(a, b))).any():
        raise Error("An output follows the input directly, so its RMS under white noise is infinite. Choose another.")
    if not len(a):
        return np.zeros(len(c))
    # Smith's doubling solves the Lyapunov equation by products alone, so slow poles stay accurate beside fast ones.
    shift = math.sqrt(np.abs(poles).min() * np.abs(poles).max())
    inverse = np.linalg.inv(shift * np.eye(len(a)) - a)
    step, covariance = 2 * shift * inverse - np.eye(len(a)), 2 * shift * (inverse @ b) @ (inverse @ b).T
    decay = (-2 * shift * poles.real / np.abs(shift - poles) ** 2).min()
    for _ in range(math.ceil(math.log2(100 / decay))):
        step, covariance = step @ step, covariance + step @ covariance @ step.T
    return np.sqrt(np.maximum(0, np.einsum("ij,ij->i", c @ covariance, c)))
