"""Products with a large full matrix, such as that of modal damping, in a fraction of its entries.

Distant coordinates act on each other smoothly, so a block away from the diagonal has a low rank: it is a tall matrix
times a wide one. A block that is not is divided in four, as in a hierarchical matrix.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.circuit import Circuit, Ids
from swaygraph.native.memory import padded

_FEWEST = 512  # rows; a smaller model may take exponential steps, which need plain sums
_LEAF, _MOST_RANK = 64, 32
_LOST = 1e-11  # of the diagonal: the largest change of an entry


class _Tile(NamedTuple):
    """A block of the matrix, which is `tall @ wide` or just `tall`."""

    rows: slice
    columns: slice
    tall: np.ndarray
    wide: np.ndarray | None = None


def add_product(circuit: Circuit, targets: Ids, sources: Ids, matrix: Any) -> None:
    """`circuit.add_matrix`, for a square matrix."""
    size = len(targets)
    if size <= _FEWEST or getattr(matrix, "nnz", size**2) < size**2 / 4 or (matrix.diagonal() <= 0).any():
        circuit.add_matrix(targets, sources, matrix)
        return
    units, name = np.sqrt(matrix.diagonal()), circuit.owner(targets[0])[0]
    scaled = (matrix.toarray() if hasattr(matrix, "toarray") else matrix) / units / units[:, None]
    for rows, columns, tall, wide in _tiles(scaled, slice(0, size), slice(0, size)):
        if wide is None:
            circuit.add_matrix(targets[rows], sources[columns], units[rows, None] * tall * units[columns])
        else:
            sums = circuit.signals([name] * len(wide), "v")
            circuit.add_matrix(sums, sources[columns], wide * units[columns])
            circuit.add_matrix(targets[rows], circuit.held(sums), units[rows, None] * tall)


def _tiles(matrix: np.ndarray, rows: slice, columns: slice) -> Iterator[_Tile]:
    block = matrix[rows, columns]
    if np.abs(block).max() <= _LOST:
        return
    if min(block.shape) <= _LEAF:
        yield _Tile(rows, columns, block)
    elif rows != columns and (factors := _low_rank(block)):
        yield _Tile(rows, columns, *factors)
    else:
        for some in _halves(rows):
            for others in _halves(columns):
                yield from _tiles(matrix, some, others)


def _halves(places: slice) -> tuple[slice, slice]:
    middle = places.start + _LEAF * round((places.stop - places.start) / (2 * _LEAF))
    return slice(places.start, middle), slice(middle, places.stop)


def _low_rank(block: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """From the block's products with a few random vectors, which span its range."""
    span = np.linalg.qr(block @ np.random.default_rng(0).normal(size=(block.shape[1], _MOST_RANK + 8)))[0]
    left, sizes, right = np.linalg.svd(span.T @ block, full_matrices=False)
    rank = min(padded(int((sizes > _LOST).sum())), _MOST_RANK)
    tall, wide = span @ left[:, :rank] * sizes[:rank], right[:rank]
    return (tall, wide) if np.abs(tall @ wide - block).max() <= _LOST else None
