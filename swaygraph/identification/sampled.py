"""The sum of squares of a law over many samples, and its normal equations, with the samples in SIMD lanes.

The samples go through in chunks that stay in the processor's cache, so the slopes are never held all at once.
"""

import collections
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swaygraph.identification.fitting.marquardt import Point, Problem
from swaygraph.identification.fitting.products import add_tiles, dot
from swaygraph.laws.expression import Expr, node, parameter, rebuilt, variable, walk
from swaygraph.laws.kernel import Kernel, partials
from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct, aligned, location
from swaygraph.native.simd import call, floats, load, splat, store

_CHUNK = 128  # samples
_WHOLE = 600  # operations, up to which an expression is one kernel
_PIECE = 64  # operations in each piece of a larger one
_SPARE = 3  # rows after the results, which `add_tiles` reads


class _Calls(NamedTuple):
    """Kernels to call in turn on rows of a chunk: the variables, the results, and what the pieces pass on."""

    table: list[int]
    """For each call: the length of its entry, the kernel's address, and the kernel's own table."""
    parameters: list[int]
    """Which parameter each vector of the kernels' numbers holds."""
    rows: int


_kernel = functools.cache(Kernel)


@functools.cache
def _calls(results: tuple[Expr, ...], variables: int) -> _Calls:
    """The time to compile a kernel grows faster than its length, so a long expression is cut into pieces.

    A piece ends where a value has many users. The pieces of a network are alike, and share a few kernels.
    """
    order, table, parameters = list(walk(*results)), list[int](), list[int]()
    rows, end = {variable(str(i)): i for i in range(variables)}, variables + len(results) + _SPARE

    def add(outputs: tuple[Expr, ...], row: int) -> None:
        reads, first = list[int](), len(parameters)

        @functools.cache
        def renamed(item: Expr) -> Expr:
            if item in rows:
                reads.append(_CHUNK * rows[item])
                return variable(str(len(reads) - 1))
            if item.op == "parameter":
                parameters.append(int(item.value[1:]))
                return parameter(f"c{len(parameters) - first - 1}")
            return rebuilt(item, *map(renamed, item.args))

        code = _kernel(node("partials", 0, *map(renamed, outputs)))
        table.extend([5 + len(reads), code.address, _CHUNK, ~(WIDTH * first), _CHUNK * row, *reads])

    if len(order) <= _WHOLE:
        add(results, variables)
        return _Calls(table, parameters, end)
    users, sizes = collections.Counter(arg for item in order for arg in set(item.args)), dict[Expr, int]()
    for item in order:
        sizes[item] = 1 + sum(sizes[arg] for arg in set(item.args) if arg not in rows)
        if item.args and (users[item] > 2 or sizes[item] > _PIECE):
            add((item,), end)
            rows[item], end = end, end + 1
    for first in range(0, len(results), WIDTH):
        add(results[first : first + WIDTH], variables + first)
    return _Calls(table, parameters, end)


class _Sweep(Struct):
    size: int
    x: Floats
    variables: int
    data: Floats
    """For each chunk, a row of each variable."""
    chunks: int
    table: Ints
    length: int
    parameters: Ints
    count: int
    numbers: Floats
    work: Floats


@inline
def _set_numbers(p: _Sweep) -> None:
    for i in range(p.count):
        store(p.numbers, WIDTH * i, splat(p.x[p.parameters[i]]))


@inline
def _results(p: _Sweep, chunk: int) -> Floats:
    work, given, at = p.work, p.variables * _CHUNK, 0
    data = p.data + chunk * given
    for i in range(given // WIDTH):
        store(work, WIDTH * i, load(data, WIDTH * i))
    while at < p.length:
        call(p.table[at + 1], work, p.table + (at + 2), p.numbers, work)
        at += p.table[at]
    return work + given


@entry
def _squares(p: _Sweep) -> float:
    _set_numbers(p)
    squares = 0.0
    for chunk in range(p.chunks):
        residual = _results(p, chunk)
        squares += dot(residual, residual, _CHUNK)
    return squares


@entry
def _products(p: _Sweep, address: int) -> None:
    _set_numbers(p)
    sums, size = floats(address), p.size
    for i in range((size + 1) * size):
        sums[i] = 0.0
    for chunk in range(p.chunks):
        add_tiles(sums, size, _results(p, chunk), _CHUNK)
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
        chunks = np.pad(samples, [(0, 0), (0, -samples.shape[1] % _CHUNK)]).reshape(len(samples), -1, _CHUNK)
        self.data = aligned(chunks.shape[1], len(samples), _CHUNK, fill=chunks.swapaxes(0, 1))
        self._values = self._pass((residual,))
        self._squares = _squares.bound(self._values)

    def _pass(self, results: tuple[Expr, ...]) -> _Sweep:
        chunks, variables, _ = self.data.shape
        table, parameters, rows = _calls(results, variables)
        state = _Sweep(size=len(self.x), x=self.x, variables=variables, data=self.data, chunks=chunks)
        state.set(table=np.array(table, dtype=np.int64), length=len(table), work=aligned(rows, _CHUNK))
        state.set(parameters=np.array(parameters, dtype=np.int64), count=len(parameters))
        state.numbers = aligned(len(parameters), WIDTH)
        return state

    @functools.cached_property
    def _slopes(self) -> _Sweep:
        code, _ = partials(_kernel(self.residual), tuple(f"c{i}" for i in range(len(self.x))))
        return self._pass((*code.law.args[1:], self.residual))

    @functools.cached_property
    def _products(self) -> Callable[[int], None]:
        return _products.bound(self._slopes)

    def squares(self, x: np.ndarray) -> float:
        self.x[:] = x
        return self._squares()

    def evaluate(self, x: np.ndarray, cost: float, slopes: bool) -> Point:
        total = self.squares(x)
        return Point(x, total if total < 1e100 else np.inf, [])

    def add_up(self, point: Point, sums: np.ndarray) -> None:
        self.x[:] = point.x
        self._products(location(sums))
