"""The forces in members with two nodes, from the assembled stiffness.

Only the member itself joins its two nodes, so the block of K between them is its own. The rest of its matrix follows,
since it needs no force to be shifted and no moment to be turned. That holds with P-delta too.
"""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

_FORCES = ("N", "Vy", "Vz", "T", "My2", "Mz2", "My1", "Mz1")
_IN_PLANE = np.array([True, True, False, False, False, True, False, True])


def member_forces(
    ops: Any, K: Any, elements: Mapping[int, Sequence[int]], places: Mapping[int, np.ndarray], at: Mapping[int, Any]
) -> tuple[list[str], Any]:
    """Their names, and their rows over all freedoms.

    `places` has the row of each of a node's six freedoms, or -1 where it has none, and `at` its position.
    """
    joins = collections.Counter[Any](
        pair for own in elements.values() for pair in itertools.combinations(sorted(own), 2)
    )
    tags = [tag for tag, own in elements.items() if len({*own}) == len(own) == 2 and joins[tuple(sorted(own))] == 1]
    tags = [tag for tag in tags if _balances(ops, tag, at[elements[tag][1]] - at[elements[tag][0]])]
    if not tags:
        return [], sparse.csr_array((0, K.shape[0]))
    first, second = (np.array([places[elements[tag][end]] for tag in tags]) for end in (0, 1))
    spans = np.array([at[elements[tag][1]] - at[elements[tag][0]] for tag in tags])
    dimensions, spans = spans.shape[1], np.pad(spans, [(0, 0), (0, 3 - spans.shape[1])])
    rows, columns = np.broadcast_arrays(first[:, :, None], second[:, None, :])
    across = K[rows.ravel(), columns.ravel()].reshape(rows.shape) * (rows >= 0) * (columns >= 0)
    back = across.transpose(0, 2, 1)
    whole = np.block([[_own(across, spans), across], [back, _own(back, -spans)]])
    axes, turned = map(np.array, zip(*(_axes(ops, tag, span, dimensions) for tag, span in zip(tags, spans))))
    local = np.einsum("mab,mebc->meac", axes, whole.reshape(-1, 4, 3, 12)).reshape(-1, 12, 12)
    local = local[:, [6, 7, 8, 9, 10, 11, 4, 5]]
    known = np.column_stack([np.ones(len(tags), dtype=bool), turned[:, None].repeat(7, axis=1)])
    known &= _IN_PLANE if dimensions < 3 else True
    member, force = np.nonzero(known)
    columns, values = np.hstack([first, second])[member], local[member, force]
    used = (columns >= 0) & (values != 0)
    matrix = sparse.csr_array((values[used], (np.nonzero(used)[0], columns[used])), (len(member), K.shape[0]))
    return [f"member{tags[i]}.{_FORCES[j]}" for i, j in zip(member, force)], matrix


def _balances(ops: Any, tag: int, span: np.ndarray) -> bool:
    """Whether its moments balance. Those of a link do not, if its axis is turned away from its nodes."""
    if not span.any() or any(word in ops.eleType(tag) for word in ("Beam", "Truss", "ZeroLength")):
        return True
    axis = np.array(ops.eleResponse(tag, "xaxis") or np.zeros(3))[: len(span)]
    return bool(axis @ span > (1 - 1e-12) * np.linalg.norm(span))


def _own(across: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The block of one end with itself, from its block with the other end, which lies `spans` further on."""
    own = np.zeros_like(across)
    own[:, :, :3] = -across[:, :, :3]
    own[:, :3, 3:] = own[:, 3:, :3].transpose(0, 2, 1)
    swings = np.cross(np.eye(3), spans[:, None]).transpose(0, 2, 1)
    own[:, 3:, 3:] = -across[:, 3:, 3:] - across[:, 3:, :3] @ swings
    return own


def _axes(ops: Any, tag: int, span: np.ndarray, dimensions: int) -> tuple[np.ndarray, bool]:
    """A member's local x, y and z as rows, and whether its y and z are known."""
    x, y = (np.array(ops.eleResponse(tag, axis) or np.zeros(3), dtype=float) for axis in ("xaxis", "yaxis"))
    x = x if x.any() else span / np.linalg.norm(span) if span.any() else np.eye(3)[0]
    y = np.cross([0, 0, 1], x) if dimensions < 3 and not y.any() else y
    return np.array([x, y, np.cross(x, y)]), bool(y.any())
