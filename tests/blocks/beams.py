"""Euler-Bernoulli beams and a plane frame, as a finite-element program would export them."""

import numpy as np
from scipy import sparse

CANTILEVER = np.array([1.875104069, 4.694091133, 7.854757438]) ** 2
FREE_FREE = np.array([4.730040745, 7.853204624, 10.995607838]) ** 2
"""The lowest frequencies of continuous beams, over sqrt(EI / (m L^4))."""


def _bending(h):
    lengths = np.outer([1, h, 1, h], [1, h, 1, h])
    k = [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
    m = [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
    return lengths * m * h / 420, lengths * k / h**3


def beam(elements, turning=0.0, free=False, length=1.0, EI=1.0, m=1.0):
    """M and K. The rotations have the inertia `turning`, or M is consistent if that is None."""
    h, size = length / elements, 2 * elements + 2
    M, K, (mass, stiffness) = np.zeros((size, size)), np.zeros((size, size)), _bending(h)
    for i in range(0, size - 2, 2):
        K[i : i + 4, i : i + 4] += EI * stiffness
        M[i : i + 4, i : i + 4] += m * mass if turning is None else np.diag([m * h, turning] * 2) / 2
    first = 0 if free else 2
    return sparse.csr_array(M[first:, first:]), sparse.csr_array(K[first:, first:])


def frame(storeys, dummy, free=False):
    """M, K and the influence of a one-bay frame. Only the sway of the left column has more than the `dummy` mass."""
    size = 6 * storeys + 6
    K = np.zeros((size, size))
    columns = [(i, i + 2, 3.1, [[0, 1, 0], [-1, 0, 0], [0, 0, 1]]) for i in range(2 * storeys)]
    for a, b, length, axes in columns + [(i, i + 1, 6.3, np.eye(3)) for i in range(0, 2 * storeys + 2, 2)]:
        local, turn = np.zeros((6, 6)), np.kron(np.eye(2), axes)
        local[np.ix_([0, 3], [0, 3])] = 4.1e9 / length * np.array([[1, -1], [-1, 1]])
        local[np.ix_([1, 2, 4, 5], [1, 2, 4, 5])] = 6.7e7 * _bending(length)[1]
        places = np.r_[3 * a : 3 * a + 3, 3 * b : 3 * b + 3]
        K[np.ix_(places, places)] += turn.T @ local @ turn
    masses, first = np.where(np.arange(size) % 6 == 0, 4e4, dummy), 0 if free else 6
    if free:
        masses[[1, 4]] = 4e4
    return np.diag(masses[first:]), K[first:, first:], 1.0 * (np.arange(first, size) % 3 == 0)


def condensed(M, K):
    """M and K of the coordinates that have a real mass."""
    heavy = np.diag(M) > 1e-6 * M.max()
    tied = np.linalg.solve(K[~heavy][:, ~heavy], K[~heavy][:, heavy])
    return M[heavy][:, heavy], K[heavy][:, heavy] - K[heavy][:, ~heavy] @ tied
