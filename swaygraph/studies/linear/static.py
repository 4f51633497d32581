"""The response at 0 Hz. Where a part of the model can drift, it is the limit for ever slower sines."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from swaygraph.errors import Error
from swaygraph.studies.linear.algebra import nudged
from swaygraph.studies.linear.poles import slowest
from swaygraph.studies.linear.tangent import Tangent
from swaygraph.studies.linear.transfer import solver

_POINTS = 24


def static_gain(tangent: Tangent, inputs: Sequence[str], outputs: Sequence[str]) -> np.ndarray:
    """(outputs, inputs)."""
    matrix, count, seconds = tangent.matrix, len(tangent.states), np.array(list(tangent.delays.values()))
    size = count + len(seconds)
    a, b, c, d = matrix[:size, :size], matrix[:size, size:].toarray(), matrix[size:, :size], matrix[size:, size:]
    if not size:
        return d.toarray()
    # In slow motion a delay is a lag of the same length.
    lags = np.append(np.ones(count), seconds)
    slow = sparse.diags_array(1 / lags) @ (a - sparse.diags_array(1.0 * (np.arange(size) >= count)))
    every = sparse.eye_array(size, format="csr")
    with contextlib.suppress(RuntimeError, np.linalg.LinAlgError):
        x, other = (solver(each, b / lags[:, None], every, 1)(np.zeros((1, size)))[0] for each in (slow, nudged(slow)))
        # Unless the two agree, the matrix is singular but for rounding.
        if (np.abs(x - other).max(axis=0) <= 1e-2 * np.abs(x).max(axis=0)).all():
            return c @ x + d.toarray()

    # On a circle that holds only the poles at zero, the mean of the response is its constant term, and the mean of
    # s^k times the response is the term in 1 / s^k.
    poles, zeros = slowest(sparse.csr_array(slow))
    radius = min([*np.abs(poles), *(1 / seconds)], default=4.0) / 4
    turns = np.exp(1j * math.tau * (np.arange(_POINTS) + 0.5) / _POINTS)
    s = radius * turns[:, None]
    states = solver(a, b, every, 1)(np.hstack([s.repeat(count, 1), np.exp(s * seconds)]))
    values = np.array([c @ each for each in states]) + d.toarray()
    constant, *growing = (np.tensordot(turns**k, values, 1) / _POINTS for k in range(_POINTS // 3))
    blur = min(1e-2, 1e-9 + 10 * np.abs(zeros).max(initial=0) / radius)
    rounding = abs(c) @ np.abs(states).max(axis=0) + abs(d).toarray()
    unbounded = np.abs(growing).max(axis=0) > blur * np.abs(values).max(axis=0) + 1e-12 * rounding
    for i, j in np.argwhere(unbounded)[:1]:
        raise Error(
            f"The response at 0 Hz is unbounded: a constant {inputs[j]} makes {outputs[i]} grow without end. Leave "
            "that frequency or that output out, or add a support."
        )
    return np.where(np.abs(constant) > 1e-14 * rounding, constant.real, 0)
