"""The matrices of an OpenSees model, over all the freedoms of its nodes.

OpenSees hands out a matrix only whole and dense, and only from an analysis that takes the place of the user's. So a
copy of the process reads it, for a few nodes at a time, after removing the rest of the model.
"""

import os
import pickle
import tempfile
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from swaygraph.errors import Error

MOST_AT_ONCE = 10_000
"""Freedoms in one dense matrix, which OpenSeesPy returns as a list of floats: 40 bytes for each entry."""
_PIECE = 400  # freedoms whose rows are read together


class Assembled(NamedTuple):
    """`ties` is G^T G, for the constraints G u = 0 that tie nodes to each other or to the ground."""

    M: Any
    C: Any
    K: Any
    ties: Any


def in_a_copy(work: Callable[[], Any]) -> Any:
    """The result of `work`, done in a copy of this process where the system can make one."""
    if not hasattr(os, "fork"):
        return work()
    with tempfile.TemporaryFile() as result, tempfile.TemporaryFile() as said:
        with warnings.catch_warnings(action="ignore"):  # of threads, which the copy never touches
            child = os.fork()
        if not child:
            try:
                for stream, file in enumerate((result, said, said)):
                    os.dup2(file.fileno(), stream)
                os.closerange(3, 65536)  # so that no recorder writes to the user's files
                with os.fdopen(0, "wb") as sink:
                    pickle.dump(work(), sink)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        result.seek(0)
        said.seek(0)
        try:
            return pickle.load(result)
        except EOFError:
            words = " ".join(said.read().decode(errors="replace").split())[-300:]
            raise Error(f"from_opensees: OpenSees could not form the model's matrices. It said: {words}") from None


def assembled(ops: Any, freedoms: dict[int, np.ndarray], elements: dict[int, Sequence[int]], damped: bool) -> Assembled:
    """`freedoms` has each node's rows in the matrices, and `elements` each element's nodes.

    Unless `damped`, C may lack a part of any modal damping, which joins all nodes and cannot be read in pieces.
    """
    size, nodes = sum(map(len, freedoms.values())), list(freedoms)
    tied = {node: ops.getRetainedNodes(node) for node in set(ops.getConstrainedNodes())}
    links = [*elements.values(), *([node, *others] for node, others in tied.items())]
    touching: dict[int, set[int]] = {node: {node} for node in nodes}
    for link in links:
        for node in link:
            touching[node].update(link)

    def piece(own: set[int]) -> list[Any]:
        kept = set().union(*(touching[node] for node in own))
        if (count := sum(len(freedoms[node]) for node in kept)) > MOST_AT_ONCE:
            raise Error(
                f"from_opensees: {count:,} freedoms would have to be read at once, and the limit is "
                f"{MOST_AT_ONCE:,}. It is read in pieces on Linux and macOS, unless it has modalDamping. Import it "
                "there, with damping=Modal(...) in place of that, and save it."
            )

        def work() -> list[Any]:
            if len(kept) < len(nodes):
                _remove(ops, [node for node in nodes if node not in kept], elements, tied)
            return _rows(ops, freedoms, own, kept, size)

        return in_a_copy(work)

    def whole(parts: Iterable[set[int]]) -> Assembled:
        return Assembled(*(sum(matrices[1:], matrices[0]).tocsr() for matrices in zip(*map(piece, parts))))

    if not hasattr(os, "fork"):
        return whole([set(nodes)])
    found, owner = whole(_pieces(touching, freedoms)), np.repeat(nodes, [*map(len, freedoms.values())])
    pairs = np.unique(owner[np.column_stack(found.C.nonzero())], axis=0).tolist() if damped else ()
    return found if all(other in touching[node] for node, other in pairs) else whole([set(nodes)])


def _pieces(touching: dict[int, set[int]], freedoms: dict[int, np.ndarray]) -> Iterable[set[int]]:
    """Sets of nodes that lie close together."""
    nodes, place = list(touching), {node: i for i, node in enumerate(touching)}
    rows, columns = np.array([(place[node], place[other]) for node in nodes for other in touching[node]]).T
    graph, taken = sparse.csr_array((np.ones(len(rows)), (rows, columns))), set[int]()
    for seed in (nodes[i] for i in csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)):
        own, queue, count = set[int](), [seed], 0
        for node in queue:
            if node not in taken and count < _PIECE:
                taken.add(node)
                own.add(node)
                count += len(freedoms[node])
                queue += sorted(touching[node] - taken)
        if own:
            yield own


def _remove(ops: Any, nodes: list[int], elements: dict[int, Sequence[int]], tied: dict[int, list[int]]) -> None:
    gone = set(nodes)
    ops.wipeAnalysis()
    for pattern in ops.getPatterns():
        ops.remove("loadPattern", pattern)
    for tag, own in elements.items():
        if gone.intersection(own):
            ops.remove("element", tag)
    for node, others in tied.items():
        if gone.intersection([node, *others]):
            ops.remove("mp", node)
    for node in gone.intersection(ops.getFixedNodes()):
        for freedom in ops.getFixedDOFs(node):
            ops.remove("sp", node, freedom)
    for node in nodes:
        ops.remove("node", node)


def _rows(ops: Any, freedoms: dict[int, np.ndarray], own: set[int], kept: set[int], size: int) -> list[Any]:
    """The `own` nodes' rows of each matrix. Penalties leave every freedom its equation, and show the constraints."""
    found = []
    for *factors, penalty in np.eye(4).tolist():
        ops.wipeAnalysis()
        ops.system("FullGeneral")
        ops.constraints("Penalty", penalty, penalty)
        ops.numberer("Plain")
        ops.algorithm("Linear")
        ops.test("NormUnbalance", 1.0, 1)
        ops.integrator("GimmeMCK", *factors)
        ops.analysis("Transient")
        ops.initialize()
        places, mine = np.zeros(count := ops.systemSize(), dtype=int), np.zeros(count, dtype=bool)
        for node in kept:
            places[equations := ops.nodeDOFs(node)], mine[equations] = freedoms[node], node in own
        dense = np.fromiter(ops.printA("-ret"), float, count * count).reshape(count, count)
        rows, columns = np.nonzero((dense != 0) & mine[:, None])
        found.append(sparse.csr_array((dense[rows, columns], (places[rows], places[columns])), (size, size)))
    ops.wipeAnalysis()
    return found
