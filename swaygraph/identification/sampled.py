"""The sum of squares of a law over many samples, and its normal equations, with the samples in SIMD lanes.

The samples go through in chunks that stay in the processor's cache, so the slopes are never held all at once.
"""

import functools
from collections.abc import Callable

import numpy as np

from swaygraph.identification.fitting.marquardt import Iterate, Problem
from swaygraph.identification.fitting.products import add_tiles, dot
from swaygraph.laws.calculus import finite, gradient
from swaygraph.laws.expression import Expr
from swaygraph.laws.tabulation import CHUNK, Tabulation, compute_chunk, set_parameters, tabulation
from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH, Floats, aligned, location
from swaygraph.native.simd import floats, load, store


@inline
def _results(own: Tabulation, data: Floats, chunk: int) -> Floats:
    """`data` has, for each chunk, a row of each variable."""
    work, given = own.work, own.variables * CHUNK
    for i in range(0, given, WIDTH):
        store(work, i, load(data, chunk * given + i))
    return compute_chunk(own)


@entry
def _squares(own: Tabulation, data: Floats, chunks: int) -> float:
    set_parameters(own)
    squares = 0.0
    for chunk in range(chunks):
        residual = _results(own, data, chunk)
        squares += dot(residual, residual, CHUNK)
    return squares


@entry
def _products(own: Tabulation, data: Floats, chunks: int, address: int) -> None:
    set_parameters(own)
    sums, size = floats(address), own.results - 1
    for i in range((size + 1) * size):
        sums[i] = 0.0
    for chunk in range(chunks):
        add_tiles(sums, size, _results(own, data, chunk), CHUNK)
    for i in range(size):
        for j in range(i):
            sums[j * size + i] = sums[i * size + j]


class SampledLaw(Problem):
    """The cost is the sum of squares of a `residual` of the variables "0", "1", ... and the parameters "c0", "c1", ...

    `samples` has a row for each variable. The residual must depend on all `size` parameters, and be zero where all the
    variables are, since zeros fill the last chunk.
    """

    eager = True  # the slopes are not computed until `add_up` needs them
    longest = np.inf

    def __init__(self, residual: Expr, size: int, samples: np.ndarray) -> None:
        self.residual, self.x = residual, np.zeros(size)
        self.lower, self.upper = np.full(size, -np.inf), np.full(size, np.inf)
        chunks = np.pad(samples, [(0, 0), (0, -samples.shape[1] % CHUNK)]).reshape(len(samples), -1, CHUNK)
        self.data = aligned(chunks.shape[1], len(samples), CHUNK, fill=chunks.swapaxes(0, 1))
        self._values = tabulation((residual,), len(samples), self.x)
        self._squares = _squares.bound(self._values, self.data, len(self.data))

    @functools.cached_property
    def _slopes(self) -> Tabulation:
        slopes = map(finite, gradient(self.residual, [f"c{i}" for i in range(len(self.x))]))
        return tabulation((*slopes, self.residual), self.data.shape[1], self.x)

    @functools.cached_property
    def _products(self) -> Callable[[int], None]:
        return _products.bound(self._slopes, self.data, len(self.data))

    def squares(self, x: np.ndarray) -> float:
        self.x[:] = x
        return self._squares()

    def evaluate(self, x: np.ndarray, cost: float, slopes: bool) -> Iterate:
        total = self.squares(x)
        return Iterate(x, total if total < 1e100 else np.inf, [])

    def add_up(self, point: Iterate, sums: np.ndarray) -> None:
        self.x[:] = point.x
        self._products(location(sums))
