"""Solving a sparse symmetric system for many loads at once. Side by side in vectors, they go six times as fast."""

from typing import Any

import numpy as np

from swaygraph.native.jit import entry
from swaygraph.native.memory import WIDTH, Floats, Ints, aligned
from swaygraph.native.simd import fma, load, store

_ABREAST = 4 * WIDTH


class Substitution:
    """From `eigen.factors`, which are L D L^T in another order of the coordinates."""

    def __init__(self, factors: Any) -> None:
        from scipy import sparse

        below = -sparse.tril(factors.L, -1, "csc")
        self._sweeps = [(m.indptr.astype(np.int64), m.indices.astype(np.int64), m.data) for m in (below.tocsr(), below)]
        self._places, self._pivots = factors.perm_c, factors.U.diagonal()[:, None]

    def solve(self, loads: np.ndarray) -> np.ndarray:
        """Both have a row for each load. Loads that are short end in zeros."""
        size = len(self._places)
        found, work = np.empty((len(loads), size)), aligned(size, _ABREAST)
        for first in range(0, len(loads), _ABREAST):
            some = loads[first : first + _ABREAST]
            work[:] = 0
            work[self._places[: some.shape[1]], : len(some)] = some.T
            _sweep(*self._sweeps[0], work, 0, size, 1)
            work /= self._pivots
            _sweep(*self._sweeps[1], work, size - 1, -1, -1)
            found[first : first + _ABREAST] = work[self._places, : len(some)].T
        return found


@entry
def _sweep(starts: Ints, columns: Ints, factors: Floats, work: Floats, row: int, end: int, step: int) -> None:
    """Add to each row of `work` in turn its sum of the others."""
    while row != end:
        own = work + row * _ABREAST
        a0, a1, a2, a3 = load(own, 0), load(own, WIDTH), load(own, 2 * WIDTH), load(own, 3 * WIDTH)
        for i in range(starts[row], starts[row + 1]):
            other, factor = work + columns[i] * _ABREAST, factors[i]
            a0, a1 = fma(factor, load(other, 0), a0), fma(factor, load(other, WIDTH), a1)
            a2, a3 = fma(factor, load(other, 2 * WIDTH), a2), fma(factor, load(other, 3 * WIDTH), a3)
        store(own, 0, a0)
        store(own, WIDTH, a1)
        store(own, 2 * WIDTH, a2)
        store(own, 3 * WIDTH, a3)
        row += step
