"""Sparse linear algebra for matrices whose rows and columns are in many different units."""

import contextlib

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from swaygraph.graphs.elimination import components

_RANK = 1e-12


def selection(picked: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that takes these entries of a vector."""
    return sparse.csr_array((np.ones(len(picked)), (np.arange(len(picked)), picked)), shape=(len(picked), size))


def is_full(matrix: sparse.csr_array) -> bool:
    """Whether it has so many entries that dense arithmetic is faster."""
    return matrix.nnz > matrix.shape[0] * matrix.shape[1] / 10


def product(left: sparse.csr_array, right: sparse.csr_array, rounding: float = 1e-15) -> sparse.csr_array:
    """left @ right, with exact zeros where its terms cancel but for rounding."""
    result = left @ right
    if np.bincount(right.indices).max(initial=0) < 2:
        return result
    return sparse.csr_array(result.multiply(abs(result) > rounding * (abs(left) @ abs(right))))


def nudged(matrix: sparse.csr_array) -> sparse.csr_array:
    """With the last two digits of each entry changed. A result that moves with them is only rounding."""
    other = sparse.csr_array(matrix, copy=True)
    other.data *= 1 + 3e-14 * np.random.default_rng(0).uniform(-1, 1, other.nnz)
    return other


def _balance(dense: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide each row, then each column, by its largest entry. Returns the divisors."""
    divisors = []
    for axis in (-1, -2):
        largest = np.abs(dense).max(axis=axis, keepdims=True, initial=0)
        divisors.append(np.where(largest > 0, largest, 1))
        dense /= divisors[-1]
    return divisors[0], divisors[1]


def _inverses(blocks: np.ndarray) -> np.ndarray:
    """By LU factors, which is far quicker, unless a block is close to singular."""
    with contextlib.suppress(np.linalg.LinAlgError):
        if np.abs(inverses := np.linalg.inv(blocks)).max() < 1e-3 / _RANK:
            return inverses
    return np.linalg.pinv(blocks, rtol=_RANK)


def pseudo_inverse(square: sparse.csr_array) -> sparse.csr_array:
    """Of a matrix that falls into independent blocks, block by block."""
    entries, result = square.tocoo(), sparse.csr_array(square.shape)
    block = components(square.shape[0], entries.row, entries.col, "weak")
    sizes, order = np.bincount(block)[block], np.argsort(block, kind="stable")
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        part = square[members.ravel()][:, members.ravel()].tocoo()
        dense = np.zeros((len(members), size, size))
        dense[part.row // size, part.row % size, part.col % size] = part.data
        rows, columns = _balance(dense)
        inverse = _inverses(dense) / rows.mT / columns.mT
        places = np.repeat(members, size), np.tile(members, size).ravel()
        result += sparse.csr_array((inverse.ravel(), places), shape=square.shape)
    return result


def dependent_rows(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, sparse.csr_array]:
    """(free, bound, factors), with matrix[bound] = factors @ matrix[free] and the free rows independent."""
    filled = np.flatnonzero(np.diff(matrix.indptr))
    alone = np.bincount(matrix.indices, minlength=matrix.shape[1]) == 1
    shared = filled[(abs(matrix[filled]) @ alone) == 0]  # a row with a column to itself is independent
    bound = np.setdiff1d(np.arange(matrix.shape[0]), filled)
    factors = sparse.csr_array((len(bound), matrix.shape[0]))
    if len(shared):
        dense = matrix[shared][:, np.unique(matrix[shared].indices)].toarray()
        divisors = _balance(dense)[0].ravel()
        upper, order = linalg.qr(dense.T, mode="r", pivoting=True)
        rank = np.count_nonzero(np.abs(upper.diagonal()) > _RANK * abs(upper[0, 0]))
        found = linalg.solve_triangular(upper[:rank, :rank], upper[:rank, rank:]).T
        found = np.where(np.abs(found) > _RANK, found, 0) * divisors[order[rank:], None] / divisors[order[:rank]]
        bound = np.concatenate([bound, shared[order[rank:]]])
        placed = sparse.csr_array(found) @ selection(shared[order[:rank]], matrix.shape[0])
        factors = sparse.vstack([factors, placed], format="csr")
    free = np.setdiff1d(np.arange(matrix.shape[0]), bound)
    return free, bound, factors[:, free]


def reached(links: sparse.csr_array, seeds: np.ndarray) -> np.ndarray:
    """A mask of what the mask `seeds` leads to, where links[i, j] leads from i to j."""
    if not seeds.any():
        return seeds
    steps = csgraph.dijkstra(links.astype(bool), indices=np.flatnonzero(seeds), unweighted=True, min_only=True)
    return np.isfinite(steps)


def on_loops(square: sparse.csr_array | np.ndarray) -> np.ndarray:
    """A mask of the states that act on themselves. Each of the others is an integrator, with a pole at exactly zero."""
    rows, columns = square.nonzero()
    loop = components(square.shape[0], rows, columns, "strong")
    return (np.bincount(loop)[loop] > 1) | (square.diagonal() != 0)
