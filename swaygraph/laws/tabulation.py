"""Expressions at many samples, which are the instances of their kernels.

The samples go through in chunks that stay in the processor's cache.
"""

import collections
import functools
from typing import NamedTuple

import numpy as np

from swaygraph.laws.expression import Expr, node, parameter, rebuilt, variable, walk
from swaygraph.laws.kernel import shared
from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct, aligned
from swaygraph.native.simd import call, load, splat, store

CHUNK = 128  # samples
_WHOLE = 600  # operations, up to which an expression is one kernel
_PIECE = 64  # operations in each piece of a larger one
_SPARE = 3  # rows after the results, which their readers may touch


class _Calls(NamedTuple):
    """Kernels to call in turn on rows of a chunk: the variables, the results, and what the pieces pass on."""

    table: list[int]
    """For each call: the length of its entry, the kernel's address, and the kernel's own table."""
    parameters: list[int]
    """Which parameter each vector of the kernels' numbers holds."""
    rows: int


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
                reads.append(CHUNK * rows[item])
                return variable(str(len(reads) - 1))
            if item.op == "parameter":
                parameters.append(int(item.value[1:]))
                return parameter(f"c{len(parameters) - first - 1}")
            return rebuilt(item, *map(renamed, item.args))

        code = shared(node("partials", 0, *map(renamed, outputs)))
        table.extend([5 + len(reads), code.address, CHUNK, ~(WIDTH * first), CHUNK * row, *reads])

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


class Tabulation(Struct):
    """For some results of the variables "0", "1", ... and the parameters "c0", "c1", ..., which `x` holds."""

    x: Floats
    variables: int
    results: int
    table: Ints
    length: int
    parameters: Ints
    count: int
    numbers: Floats
    work: Floats
    """A chunk of each variable, and then of each result."""


def tabulation(results: tuple[Expr, ...], variables: int, x: np.ndarray) -> Tabulation:
    table, parameters, rows = _calls(results, variables)
    own = Tabulation(x=x, variables=variables, results=len(results), work=aligned(rows, CHUNK))
    own.set(table=np.array(table, dtype=np.int64), length=len(table), numbers=aligned(len(parameters), WIDTH))
    own.set(parameters=np.array(parameters, dtype=np.int64), count=len(parameters))
    return own


@inline
def set_parameters(own: Tabulation) -> None:
    for i in range(own.count):
        store(own.numbers, WIDTH * i, splat(own.x[own.parameters[i]]))


@inline
def compute_chunk(own: Tabulation) -> Floats:
    """The results, for the variables that are in the work array."""
    at = 0
    while at < own.length:
        call(own.table[at + 1], own.work, own.table + (at + 2), own.numbers, own.work)
        at += own.table[at]
    return own.work + own.variables * CHUNK


@entry
def tabulate(own: Tabulation, samples: int, variables: Floats, out: Floats) -> None:
    """`variables` and `out` have a row of so many `samples` for each variable and each result."""
    set_parameters(own)
    work = own.work
    for first in range(0, samples, CHUNK):
        count = min(CHUNK, samples - first)
        for row in range(own.variables):
            _copy(work + row * CHUNK, variables + (row * samples + first), count)
        results = compute_chunk(own)
        for row in range(own.results):
            _copy(out + (row * samples + first), results + row * CHUNK, count)


@inline
def _copy(target: Floats, source: Floats, count: int) -> None:
    for i in range(0, count & -WIDTH, WIDTH):
        store(target, i, load(source, i))
    for i in range(count & -WIDTH, count):
        target[i] = source[i]
