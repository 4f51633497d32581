"""K shape = w^2 M shape for symmetric matrices, dense or sparse, with shapes^T M shapes = I.

A plain solver's error is a share of the highest w^2, which a dummy mass or a fine mesh makes enormous. Here each mode
is judged by the rounding of its own terms instead, so nothing depends on units or on the other modes.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from swaygraph.errors import Error

RIGID = 1e-15
"""A mode moves freely if its w^2 is under this share of the terms that add up to it."""
RESOLVED = 1e-13
"""Above this share, rounding changes its frequency by less than 0.1%."""
_RANGE = 1e-8  # one dense solution resolves the w^2 down to this share of its highest
_SPARE = 6  # modes found beyond those asked for, among which there is a gap to count up to


def unit_diagonal(matrix: Any) -> Any:
    """The sparse matrix in the units that make its diagonal 1 in size, where that is not 0."""
    from scipy import sparse

    sizes = np.abs(matrix.diagonal())
    scale = sparse.diags_array(np.where(sizes > 0, sizes, sizes.max() or 1.0) ** -0.5)
    return sparse.csc_array(scale @ matrix @ scale)


def is_symmetric(matrix: Any) -> bool:
    """Of a sparse matrix, to the six digits of an exported one."""
    scaled = unit_diagonal(matrix)
    return bool(abs(scaled - scaled.T).max() <= 1e-5 * abs(scaled).max())


def factors(matrix: Any) -> Any:
    """Sparse L D L^T factors of a symmetric matrix. `.U.diagonal()` is D."""
    from scipy.sparse import csc_array
    from scipy.sparse.linalg import splu

    return splu(csc_array(matrix), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def pivots(matrix: Any) -> tuple[Any, np.ndarray]:
    """Its `factors`, and each coordinate's pivot as a share of its diagonal entry. None and zeros if one is zero."""
    try:
        found = factors(matrix)
    except RuntimeError:
        return None, np.zeros(matrix.shape[0])
    if (found.perm_r != found.perm_c).any():
        return None, np.zeros(matrix.shape[0])
    return found, found.U.diagonal()[found.perm_c] / np.abs(matrix.diagonal()).clip(1e-300)


def is_supported(K: Any, margin: float = 1e-12) -> bool:
    """Whether a sparse K clearly resists every motion. This costs far less than any mode."""
    from scipy.sparse import eye_array

    try:
        return bool((factors(unit_diagonal(K) - margin * eye_array(K.shape[0])).U.diagonal() > 0).all())
    except RuntimeError:
        return False


def quotients(matrix: Any, shapes: np.ndarray) -> np.ndarray:
    """shape^T matrix shape for each mode."""
    return np.einsum("ij,ij->j", shapes, matrix @ shapes)


def term_sizes(M: Any, K: Any, shapes: np.ndarray) -> np.ndarray:
    """For each mode, the sum of the magnitudes of the terms of its w^2. A loose mass has none, and gets a least one."""
    masses, springs = M.diagonal(), np.abs(K.diagonal())
    held = (masses > 0) & (springs > 0)
    least = (springs[held] / masses[held]).min() if held.any() else 0.0
    return np.maximum(quotients(abs(K), np.abs(shapes)), RIGID * least)


def resolved(K: Any, shapes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each mode's w^2, which is exactly 0 for a rigid-body mode, given its `term_sizes`."""
    squares = quotients(K, shapes)
    squares[np.abs(squares) <= RIGID * sizes] = 0
    if ((squares != 0) & (np.abs(squares) < RESOLVED * sizes)).any():
        raise lost_in_rounding()
    return squares


def lost_in_rounding(what: str = "The stiffness of a low mode", beside: str = "far stiffer parts") -> Error:
    return Error(
        f"{what} is lost in rounding beside {beside}. Join what is practically rigid into one mass, or soften it. For "
        "exported matrices, keep all their digits or use a coarser mesh."
    )


def all_modes(M: Any, K: Any) -> tuple[np.ndarray, np.ndarray]:
    """The solver's w^2 and the shapes, a mode for each coordinate that has mass. The others follow statically."""
    from scipy import linalg, sparse

    heavy = M.diagonal() != 0
    light, (masses, dense) = ~heavy, (each.toarray() if sparse.issparse(each) else each for each in (M, K))
    with warnings.catch_warnings(action="ignore", category=linalg.LinAlgWarning):  # its test depends on the units
        tied = linalg.solve(dense[light][:, light], dense[light][:, heavy])
    shapes, condensed = np.zeros((len(heavy), heavy.sum())), dense[heavy][:, heavy] - dense[heavy][:, light] @ tied
    squares, shapes[heavy] = linalg.eigh(condensed, masses[heavy][:, heavy])
    shapes[light] = -tied @ shapes[heavy]
    return refined(M, K, squares, shapes)


def lumped_modes(M: Any, K: Any) -> tuple[np.ndarray, np.ndarray]:
    """`all_modes`, found sooner for a positive diagonal M."""
    from scipy import linalg, sparse

    scale, entries = M.diagonal()[:, None] ** -0.5, sparse.coo_array(K)
    if (np.abs(entries.row - entries.col) <= 1).all():
        beside = K.diagonal(1) * scale[1:, 0] * scale[:-1, 0]
        squares, shapes = linalg.eigh_tridiagonal(K.diagonal() / M.diagonal(), beside)
    else:
        squares, shapes = np.linalg.eigh(scale * entries.toarray() * scale.T)
    return refined(M, K, squares, scale * shapes)


def refined(M: Any, K: Any, squares: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve again for the modes that are too low for the last solution, until only rounding limits them.

    A step of inverse iteration clears them of the higher modes, and the Rayleigh-Ritz method tells them apart.
    """
    from scipy import linalg

    low, ceiling, floor = np.arange(len(squares)), np.abs(squares).max(), 0.0
    while (ceiling := _RANGE * ceiling) > floor and len(low := low[np.abs(squares[low]) < ceiling]):
        floor = RESOLVED * term_sizes(M, K, shapes[:, low]).max()
        shift = 2 * max(ceiling, floor)
        basis = shift * _solver(K + shift * M)(M @ shapes[:, low])
        squares[low], mixes = linalg.eigh(basis.T @ (K @ basis), basis.T @ (M @ basis))
        shapes[:, low] = basis @ mixes
    return squares, shapes


def _solver(matrix: Any) -> Callable[[np.ndarray], np.ndarray]:
    from scipy import sparse

    if sparse.issparse(matrix):
        return factors(matrix).solve
    scale = np.abs(matrix.diagonal())[:, None] ** -0.5
    return lambda loads: scale * np.linalg.solve(scale * matrix * scale.T, scale * loads)


def least_shift(M: Any, K: Any) -> float:
    """A small w^2 for which K + w^2 M can be factored even if K is free. Dummy masses hardly change it."""
    return 1e-12 * float(np.abs(K.diagonal()).sum() / M.diagonal().sum())


def modes_below(M: Any, K: Any, square: float) -> int:
    """Sturm's count: as many modes lie under w^2 = `square` as K - w^2 M has negative pivots."""
    return int((factors(K - square * M).U.diagonal() < 0).sum())


def lowest_shapes(M: Any, K: Any, count: int) -> np.ndarray | None:
    """At least the lowest `count` modes of sparse matrices, and one that is not rigid, by Lanczos iteration.

    Sturm's count checks that none is missed. None where a dense solution is quicker, or needed.
    """
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    if not (unit := 1e12 * least_shift(M, K)):
        return None
    K, shift = K / unit, 1e-12  # ARPACK's test of convergence is absolute for small numbers
    wanted, start = count + _SPARE, np.random.default_rng(0).random(M.shape[0])
    while 8 * wanted < np.count_nonzero(M.diagonal()):
        try:
            solve = factors(K + shift * M).solve
            inverse = LinearOperator(K.shape, solve, dtype=float)
            squares, shapes = eigsh(K, wanted, M, sigma=-shift, OPinv=inverse, v0=start, maxiter=100)
            if squares.min() < -0.5 * shift:
                return None
            if squares.min() + shift < 1e-7 * squares.max():  # a rigid-body mode would drown the others
                shift = 1e-4 * squares.max()
                continue
            order = np.argsort(squares)
            squares, shapes = squares[order], solve(M @ shapes[:, order])  # this sets coordinates with next to no mass
            shapes /= np.sqrt(quotients(M, shapes))
            least = max(count, 1 + int((squares <= RIGID * term_sizes(M, K, shapes)).sum()))
            if least < wanted:
                last = least + int(np.diff(squares[least - 1 :]).argmax())
                between = squares[last - 1 : last + 1]
                below = modes_below(M, K, between.mean())
                if np.ptp(between) > 1e-6 * between[1] and below == last:
                    return shapes[:, :last]
        except (ArpackError, RuntimeError):
            return None
        wanted *= 2
    return None
