"""H(s) = C (s I - A)^-1 B + D at s = 2 pi i hz, with each delay as exp(-s seconds)."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from swaygraph.errors import Error
from swaygraph.studies.linear.algebra import is_full
from swaygraph.studies.linear.tangent import Tangent

_SMALL = 60  # up to this many states, one call solves many frequencies
Solve = Callable[[np.ndarray], np.ndarray]
"""C (diag(d) - A)^-1 B for each row d of its argument."""


def transfer(tangent: Tangent, hz: np.ndarray) -> np.ndarray:
    """(frequencies, outputs, inputs)."""
    matrix, count, s = tangent.matrix, len(tangent.states), 1j * math.tau * hz[:, None]
    size, seconds = count + len(tangent.delays), np.array(list(tangent.delays.values()))
    a, b, c = matrix[:size, :size], matrix[:size, size:].toarray(), matrix[size:, :size]
    values = np.zeros((len(hz), 1, 1), dtype=complex) + matrix[size:, size:].toarray()
    solve = solver(a, b, c, 1 if tangent.delays else len(hz))

    def add(first: int, last: int) -> None:
        at = s[first:last]
        try:
            values[first:last] += solve(np.hstack([at.repeat(count, axis=1), np.exp(at * seconds)]))
        except (np.linalg.LinAlgError, RuntimeError):
            if len(at) == 1:
                raise Error(
                    f"The response at {hz[first]:g} Hz is unbounded: the model has a mode there with no damping, or no "
                    "support. Leave that frequency out, or add damping."
                ) from None
            for each in range(first, first + len(at)):
                add(each, each + 1)

    step = max(1, 500_000 // (size**2 + 1))
    for first in range(0, len(hz), step):
        add(first, first + step)
    return values


def solver(a: Any, b: np.ndarray, c: Any, sweep: int) -> Solve:
    """The quickest way, for a `sweep` of so many frequencies without delays."""
    if len(b) > _SMALL and not is_full(a):
        return _sparse(a, b, c)
    return (_triangular if len(b) > _SMALL and sweep > 30 else _dense)(a, b, c)


def _row_scale(sizes: np.ndarray, diagonals: np.ndarray) -> np.ndarray:
    """Factors that make the rows alike in size. Without them the huge rows of tiny masses would take every pivot."""
    return 1 / (sizes + np.abs(diagonals) + 1e-300)


def _dense(a: Any, b: np.ndarray, c: Any) -> Solve:
    a, c = a.toarray(), c.toarray()
    sizes = np.abs(a).max(axis=1, initial=0)

    def solve(diagonals: np.ndarray) -> np.ndarray:
        scale = _row_scale(sizes, diagonals)[..., None]
        system = -a * scale.astype(complex)
        system[:, range(len(a)), range(len(a))] += diagonals * scale[..., 0]
        return c @ np.linalg.solve(system, scale * b)

    return solve


def _sparse(a: Any, b: np.ndarray, c: Any) -> Solve:
    """The order that keeps the factors sparse is found once."""
    pattern = sparse.csc_array(a != 0, dtype=float) + (len(b) + 1) * sparse.eye_array(len(b), format="csc")
    order = np.argsort(splu(pattern).perm_c)
    system = (sparse.eye_array(len(b)) * 1j - a[order][:, order]).tocsc()  # stores every place on the diagonal
    system.sort_indices()
    b, c = b[order], c[:, order]
    places, own = np.flatnonzero(system.data.imag), system.diagonal().real
    entries, sizes = system.data.copy(), abs(a).max(axis=1).toarray()[order]

    def one(diagonal: np.ndarray) -> np.ndarray:
        entries[places], scale = own + diagonal[order], _row_scale(sizes, diagonal[order])
        system.data[:] = entries * scale[system.indices]
        return c @ splu(system, "NATURAL", relax=1, panel_size=1).solve(scale[:, None] * b)

    return lambda diagonals: np.array(list(map(one, diagonals)))


def _triangular(a: Any, b: np.ndarray, c: Any) -> Solve:
    """After one Schur decomposition of A, each frequency takes a back substitution."""
    balanced, (scales, _) = linalg.matrix_balance(a.toarray(), permute=False, separate=True)
    upper, basis = linalg.rsf2csf(*linalg.schur(balanced))
    sizes = np.abs(upper.diagonal())
    if sizes.min() < 1e-7 * sizes.max():  # its error is a share of the largest pole
        return _dense(a, b, c)
    system, poles, b, c = (
        -upper,
        upper.diagonal(),
        basis.conj().T @ (b / scales[:, None]),
        c @ (scales[:, None] * basis),
    )

    def one(diagonal: np.ndarray) -> np.ndarray:
        np.fill_diagonal(system, diagonal - poles)
        return c @ linalg.solve_triangular(system, b, check_finite=False)

    return lambda diagonals: np.array(list(map(one, diagonals)))
