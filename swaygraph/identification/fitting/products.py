"""One record's share of the normal equations: weight J J' and weight J r, with the slopes J as rows."""

import math

import numpy as np

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, location
from swaygraph.native.simd import floats, fma, load, splat, total

_FEW = 20_000  # entries of J, up to which calling BLAS costs more than it saves


def add_products(
    sums: np.ndarray, weight: float, residual: np.ndarray, columns: np.ndarray, slopes: np.ndarray
) -> None:
    """`sums` has a row for each coordinate, and J r in one more. A slope that is not finite becomes zero."""
    if slopes.size <= _FEW and slopes.strides[1] == residual.strides[0] == slopes.itemsize:
        pitch = slopes.strides[0] // slopes.itemsize
        _add(sums, sums.shape[1], weight, residual, columns, location(slopes[0]), pitch, *slopes.shape)
        return
    with np.errstate(all="ignore"):
        if not math.isfinite((products := slopes @ slopes.T).trace()):
            slopes[~np.isfinite(products.diagonal())] = 0
            products = slopes @ slopes.T
        sums[columns[:, None], columns] += weight * products
        sums[-1, columns] += weight * (slopes @ residual)


@inline
def dot(one: Floats, other: Floats, size: int) -> float:
    even, odd, at = splat(0.0), splat(0.0), 0
    while at + 2 * WIDTH <= size:
        even = fma(load(one, at), load(other, at), even)
        odd = fma(load(one, at + WIDTH), load(other, at + WIDTH), odd)
        at += 2 * WIDTH
    found = total(even + odd)
    for i in range(at, size):
        found += one[i] * other[i]
    return found


@jit
def add_tiles(sums: Floats, size: int, rows: Floats, length: int) -> None:
    """The quickest way for many short `rows`: `size` slopes, the residual, and three spare ones, in whole vectors.

    Two rows are multiplied with four at a time, which loads fewer values. Only the lower triangle of `sums` is right.
    """
    for pair in range(size // 2 + 1):
        i, a = 2 * pair, rows + 2 * pair * length
        for four in range(i // 4 + 1):
            j, b = 4 * four, rows + 4 * four * length
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = splat(0.0)
            for vector in range(length // WIDTH):
                at = WIDTH * vector
                p, q = load(a, at), load(a, length + at)
                b0, b1, b2, b3 = load(b, at), load(b, length + at), load(b, 2 * length + at), load(b, 3 * length + at)
                p0, p1, p2, p3 = fma(p, b0, p0), fma(p, b1, p1), fma(p, b2, p2), fma(p, b3, p3)
                q0, q1, q2, q3 = fma(q, b0, q0), fma(q, b1, q1), fma(q, b2, q2), fma(q, b3, q3)
            _add_four(sums + (i * size + j), size - j, total(p0), total(p1), total(p2), total(p3))
            if i < size:
                _add_four(sums + ((i + 1) * size + j), size - j, total(q0), total(q1), total(q2), total(q3))


@inline
def _add_four(into: Floats, room: int, a: float, b: float, c: float, d: float) -> None:
    if room > 0:
        into[0] += a
    if room > 1:
        into[1] += b
    if room > 2:
        into[2] += c
    if room > 3:
        into[3] += d


@entry
def _add(
    sums: Floats,
    size: int,
    weight: float,
    residual: Floats,
    columns: Ints,
    first: int,
    pitch: int,
    rows: int,
    length: int,
) -> None:
    for i in range(rows):
        row = floats(first) + i * pitch
        if not dot(row, row, length) < math.inf:
            for at in range(length):
                row[at] = 0.0
        sums[size * size + columns[i]] += weight * dot(row, residual, length)
        for j in range(i + 1):
            product = weight * dot(row, floats(first) + j * pitch, length)
            sums[columns[i] * size + columns[j]] += product
            if j < i:
                sums[columns[j] * size + columns[i]] += product
