"""Sparse Jacobians for Newton's method: their pattern, and LU factors that keep to it.

The pivots are fixed, in minimum-degree order. That suits the matrices of mechanics, and an implicit step's matrix tends
to the identity as the step shrinks. Columns that share no row have one colour, and one difference finds them all.
"""

from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.graphs.system import System
from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import Floats, Ints, Struct


class Sparse(Struct):
    """The rows of a Jacobian and of its LU factors, in the `order` of elimination; and its columns by colour."""

    size: int
    order: Ints
    ranks: Ints
    starts: Ints
    diagonals: Ints
    columns: Ints
    colours: int
    colour_starts: Ints
    colour_members: Ints
    probe_starts: Ints
    probe_entries: Ints
    probe_rows: Ints


def dependence(system: System, results: Ids, causes: Ids) -> Any:
    """The sparse matrix that is not zero where a result depends on one of the basic signals `causes`."""
    from scipy.sparse import diags_array

    size = system.circuit.size
    onward, rows = np.ones(size), system.rows.take(results)
    onward[causes] = 0
    found = rows._replace(values=np.ones((len(rows.columns), 1))).matrix(size)
    reads, known = diags_array(onward) @ system.reads.matrix(size), 0
    while found.nnz > known:
        known, found = found.nnz, (found + found @ reads).sign()
    return found[:, causes]


def pattern(structure: Any, places: Ids, last: Any = False) -> Sparse:
    """For a square `structure` whose rows and columns stand for these `places` of a vector.

    The mask `last` picks unknowns that may have no pivot until the others are eliminated, such as a reaction.
    """
    from scipy.sparse import diags_array, eye_array
    from scipy.sparse.linalg import splu

    size = len(places)
    structure = (structure + eye_array(size)).sign().tocsr()
    dominant = diags_array(structure.sum(axis=0) + structure.sum(axis=1)) - structure
    options = {"SymmetricMode": True}
    order = np.argsort(splu(dominant.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).perm_c)
    order = order[np.argsort(np.broadcast_to(last, size)[order], kind="stable")]
    structure = structure[order][:, order]
    rows = _filled(structure.tolil().rows)
    starts = np.cumsum([0, *map(len, rows)])
    row, column = np.repeat(np.arange(size), np.diff(starts)), np.concatenate(rows)
    ranks = np.zeros(places.max() + 1)
    ranks[places[order]] = np.arange(size)

    colour, used = _colours(structure), np.flatnonzero(structure[row, column])
    used = used[np.argsort(colour[column[used]], kind="stable")]
    members, colours = np.argsort(colour, kind="stable"), np.arange(colour.max() + 2)
    tables = {
        "order": places[order],
        "ranks": ranks,
        "starts": starts,
        "diagonals": np.flatnonzero(row == column),
        "columns": places[order][column],
        "colour_starts": np.searchsorted(colour[members], colours),
        "colour_members": places[order][members],
        "probe_starts": np.searchsorted(colour[column[used]], colours),
        "probe_entries": used,
        "probe_rows": places[order][row[used]],
    }
    return Sparse(
        size=size, colours=len(colours) - 1, **{name: table.astype(np.int64) for name, table in tables.items()}
    )


def _filled(rows: Any) -> list[list[int]]:
    """The columns of each row of the factors, from the elimination tree of the symmetrised matrix."""
    later: list[set[int]] = [set() for _ in rows]
    for i, row in enumerate(rows):
        for j in row:
            later[min(i, j)].add(max(i, j))
    filled: list[list[int]] = [[] for _ in rows]
    for i, columns in enumerate(later):
        above = sorted(columns - {i})
        filled[i] += [i, *above]
        for j in above:
            filled[j].append(i)
        if above:
            later[above[0]].update(above)
    return filled


def _colours(structure: Any) -> np.ndarray:
    """Greedy colours for the columns. Each row remembers, as bits, the colours that it has met."""
    met, colours = [0] * structure.shape[0], []
    for rows in structure.T.tolil().rows:
        taken = 0
        for row in rows:
            taken |= met[row]
        free = ~taken & (taken + 1)
        for row in rows:
            met[row] |= free
        colours.append(free.bit_length() - 1)
    return np.array(colours)


@inline
def differences(shape: Sparse, colour: int, before: Floats, after: Floats, nudges: Floats, entries: Floats) -> None:
    """Fill in the columns of one colour, which were nudged together."""
    for k in range(shape.probe_starts[colour], shape.probe_starts[colour + 1]):
        entry, row = shape.probe_entries[k], shape.probe_rows[k]
        entries[entry] = (after[row] - before[row]) / nudges[shape.columns[entry]]


@jit
def factorise(shape: Sparse, entries: Floats, row: Floats, dependent: float) -> int:
    """LU in place, with reciprocal pivots. Returns how many pivots vanished; their unknowns are left out.

    A pivot that elimination shrinks by the factor `dependent` belongs to an equation that repeats others.
    """
    skipped = 0
    for r in range(shape.size):
        for e in range(shape.starts[r], shape.starts[r + 1]):
            row[shape.columns[e]] = entries[e]
        most = abs(entries[shape.diagonals[r]])
        for e in range(shape.starts[r], shape.diagonals[r]):
            above = shape.ranks[shape.columns[e]]
            factor = entries[e] = row[shape.columns[e]] * entries[shape.diagonals[above]]
            for u in range(shape.diagonals[above] + 1, shape.starts[above + 1]):
                row[shape.columns[u]] -= factor * entries[u]
            most = max(abs(row[shape.order[r]]), most)
        pivot = row[shape.order[r]]
        vanished = abs(pivot) <= dependent * most
        skipped += vanished
        entries[shape.diagonals[r]] = 0.0 if vanished else 1 / pivot
        for e in range(shape.diagonals[r] + 1, shape.starts[r + 1]):
            entries[e] = row[shape.columns[e]]
    return skipped


@jit
def solve_transposed(shape: Sparse, factors: Floats, vector: Floats) -> None:
    order, starts, diagonals, columns = shape.order, shape.starts, shape.diagonals, shape.columns
    for r in range(shape.size):
        value = vector[order[r]] = vector[order[r]] * factors[diagonals[r]]
        for e in range(diagonals[r] + 1, starts[r + 1]):
            vector[columns[e]] -= factors[e] * value
    for r in range(shape.size - 1, -1, -1):
        for e in range(starts[r], diagonals[r]):
            vector[columns[e]] -= factors[e] * vector[order[r]]


@jit
def solve(shape: Sparse, factors: Floats, vector: Floats) -> None:
    order, starts, diagonals, columns = shape.order, shape.starts, shape.diagonals, shape.columns
    for r in range(shape.size):
        value = vector[order[r]]
        for e in range(starts[r], diagonals[r]):
            value -= factors[e] * vector[columns[e]]
        vector[order[r]] = value
    for r in range(shape.size - 1, -1, -1):
        value = vector[order[r]]
        for e in range(diagonals[r] + 1, starts[r + 1]):
            value -= factors[e] * vector[columns[e]]
        vector[order[r]] = value * factors[diagonals[r]]
