"""The poles of a linear system, and the pair of them that belongs to each coordinate."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import ArpackNoConvergence, eigs

from swaygraph.studies.linear.algebra import nudged, on_loops

_SPLIT = 1e-13  # a stiffening that parts the double poles of rigid-body and critically damped modes
_RANGE = 1e-6  # one dense solution resolves the poles down to this share of its largest
_RANGES = 7
_SLOWEST = 100  # poles of a large model


def eigenpairs(state: np.ndarray, vectors: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The poles by size, and their vectors if those are wanted.

    A solution's error is a share of its largest pole. So those that are far smaller come from the shifted inverse of
    the matrix, in which they are the largest.
    """

    def solved(matrix: np.ndarray, sign: int) -> tuple[np.ndarray, np.ndarray]:
        values, columns = np.linalg.eig(matrix) if vectors else (np.linalg.eigvals(matrix), matrix[:0])
        order = np.argsort(sign * np.abs(values), kind="stable")
        return values[order].astype(complex), columns[:, order].astype(complex)

    poles, shapes = solved(state, 1)
    shift, small = np.abs(poles).max(initial=0), len(poles)
    for _ in range(_RANGES):
        shift *= _RANGE
        small = int(np.count_nonzero(np.abs(poles[:small]) < shift))
        if not small or (not poles[:small].any() and small == np.count_nonzero(~on_loops(state))):
            break
        shifted = state - 2 * shift * np.eye(len(state))
        scale = 1 / np.abs(shifted).max(axis=1)
        try:
            inverted, columns = solved(np.linalg.inv(scale[:, None] * shifted) * scale, -1)
        except np.linalg.LinAlgError:
            break
        with np.errstate(all="ignore"):
            found = 2 * shift + 1 / inverted
        nearest = np.argsort(np.abs(found), kind="stable")[:small]
        poles[:small], shapes[:, :small] = found[nearest], columns[:, nearest]
        poles[np.abs(poles) < _RANGE * shift] = 0  # until a smaller shift resolves them
    return poles, shapes


def slowest(state: Any, dense: int = 5 * _SLOWEST) -> tuple[np.ndarray, np.ndarray]:
    """The poles of a sparse matrix, as those that are not zero and those that are.

    Beyond `dense` states only the smallest are found. A pole that rounding has moved off zero is known by moving again
    when the last digits of the matrix change.
    """
    rates = np.sqrt(abs(state.multiply(state.T)).sum(axis=1))  # of the loops through each state, in 1/s
    least = rates[rates > 0].min() if rates.any() else 1.0

    def poles_of(matrix: Any) -> np.ndarray:
        if matrix.shape[0] <= dense:
            return eigenpairs(matrix.toarray(), vectors=False)[0]
        scale = np.where(matrix.count_nonzero(axis=1) == 1, 1, least)  # velocities per unit of time, like displacements
        scaled = sparse.diags_array(1 / (least * scale)) @ matrix @ sparse.diags_array(1.0 * scale)
        start = np.random.default_rng(0).random(matrix.shape[0])
        try:
            found = eigs(
                scaled.tocsc(), _SLOWEST, sigma=1e-4, v0=start, tol=1e-10, maxiter=5, return_eigenvectors=False
            )
        except ArpackNoConvergence as partial:  # Rayleigh damping crowds the overdamped poles together
            found = partial.eigenvalues
        return least * found

    poles = poles_of(state)
    zero = np.abs(poles) <= _RANGE * max(rates.max(initial=0), np.abs(poles).max(initial=0))
    if zero.any():
        moved = np.abs(poles[zero, None] - poles_of(nudged(state))).min(axis=1)
        blur = 1e-10 * least if len(rates) > dense else 0  # of the sparse iteration
        zero[zero] = np.abs(poles[zero]) <= 10 * moved + blur
    return poles[~zero], poles[zero]


def paired(state: np.ndarray, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """w^2, 2 zeta w, the complex shape and the least w^2 that can be told from 0, for a mode for each of the `masses`.

    The state matrix starts with their displacements and velocities. A mode is a conjugate pair of poles, or two real
    ones of like shape. Where there are more poles, those in which the velocities take the largest part are the modes;
    the rest belong to relaxing forces, filters and the like.
    """
    n, stiffened = len(masses), state.copy()
    diagonal, loops = np.arange(n), np.abs(state[n : 2 * n] * state[:, n : 2 * n].T)
    own = loops[:, :n].sum(axis=1) + loops[:, 2 * n :].sum(axis=1)
    own = np.where(own > 0, own, loops[diagonal, n + diagonal])
    shift = _SPLIT * np.where(own > 0, own, own[own > 0].min() if own.any() else 1.0)
    stiffened[n + diagonal, diagonal] -= shift
    poles, vectors = eigenpairs(stiffened)
    first = np.flatnonzero(poles.imag >= 0)
    if len(first) > n:
        shares = vectors.T * np.linalg.inv(vectors)
        kinetic = shares[first, n : 2 * n].sum(axis=1).real * np.where(poles[first].imag > 0, 2, 1)
        first = first[np.argsort(-kinetic, kind="stable")[:n]]
    shapes = vectors[:n] + vectors[n : 2 * n] * poles.conj()  # x (1 + |pole|^2), from whichever half is the larger
    weighted = np.sqrt(np.abs(masses))[:, None] * shapes
    weighted /= np.maximum(np.linalg.norm(weighted, axis=0), 1e-300)
    partners, real = poles[first].conj(), np.flatnonzero(poles[first].imag == 0)
    if len(real):
        spare = np.setdiff1d(np.flatnonzero(poles.imag == 0), first)
        likeness = np.abs(weighted[:, first[real]].T @ weighted[:, spare]) ** 2
        rows, columns = linear_sum_assignment(likeness * np.abs(shares[spare, :n].sum(axis=1)).clip(max=1), True)
        partners[real[rows]] = poles[spare[columns]]
    added = shift @ np.abs(weighted[:, first]) ** 2
    squares, rates = (poles[first] * partners).real - added, -(poles[first] + partners).real
    squares[np.abs(squares) < 10 * added] = 0
    rates[np.abs(rates) < 1e-10 * np.abs(poles[first])] = 0
    return squares, rates, weighted[:, first] / np.sqrt(np.abs(masses))[:, None], 10 * added
