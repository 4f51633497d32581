"""`from_opensees`."""

import collections
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from swaygraph.blocks.structure.damping import Modal, Rayleigh
from swaygraph.blocks.structure.frame import ROTATIONS, TRANSLATIONS, Frame, rigid_motions
from swaygraph.blocks.structure.opensees.assembly import assembled
from swaygraph.blocks.structure.opensees.coordinates import separated, untied, with_traces, without_traces
from swaygraph.blocks.structure.opensees.linearity import Entries, dashpots, description, not_linear
from swaygraph.blocks.structure.opensees.members import member_forces
from swaygraph.errors import Error, caution, number, strict

_SIX = (*TRANSLATIONS, *ROTATIONS)
_FREEDOMS = {1: _SIX[:1], 2: ("ux", "uy", "rz"), 3: _SIX}
"""Of a node, by the number of dimensions."""


class _Nodes:
    """The `names` of all the freedoms, and each node's position `at` and rows among them."""

    def __init__(self, ops: Any) -> None:
        self.at = {tag: np.array(ops.nodeCoord(tag), dtype=float) for tag in sorted(ops.getNodeTags())}
        if not self.at:
            raise Error("from_opensees: the OpenSees model has no nodes. Build it first, and do not wipe it.")
        self.names: list[str] = []
        self.rows, self.six, rigid = dict[int, np.ndarray](), dict[int, np.ndarray](), list[dict[str, float]]()
        for tag, position in self.at.items():
            known, (count,) = _FREEDOMS[len(position)], np.ravel(ops.getNDF(tag))
            if count > len(known):
                raise Error(
                    f"from_opensees: node {tag} has {count} freedoms in {len(position)} dimension(s). Only "
                    f"{', '.join(known)} can be imported."
                )
            self.rows[tag], self.six[tag] = len(self.names) + np.arange(count), np.full(6, -1)
            self.six[tag][[*map(_SIX.index, known[:count])]] = self.rows[tag]
            self.names += [f"node{tag}.{freedom}" for freedom in known[:count]]
            rigid += [rigid_motions(position, freedom) for freedom in known[:count]]
        self.rigid = {key: np.array([each.get(key, 0.0) for each in rigid]) for key in sorted(set().union(*rigid))}
        self.dependent = np.zeros(len(self.names), dtype=bool)
        for tags, listed in (
            (ops.getFixedNodes(), ops.getFixedDOFs),
            (ops.getConstrainedNodes(), ops.getConstrainedDOFs),
        ):
            for tag in set(tags):
                self.dependent[self.rows[tag][np.array(listed(tag), dtype=int) - 1]] = True

    def lengths(self, elements: dict[int, list[int]]) -> np.ndarray:
        """1 for a translation, and for a rotation the length of the shortest element."""
        spans = np.array([np.linalg.norm(self.at[own[0]] - self.at[own[-1]]) for own in elements.values()])
        shortest = spans[spans > 0].min() if spans.any() else 1.0
        return np.array([shortest if name[-2:] in ROTATIONS else 1.0 for name in self.names])


@strict
def from_opensees(ops: Any, damping: Any = None) -> Frame:
    """The model that is now in `openseespy.opensees`, as a `Structure` with coordinates such as "node12.ux".

    `damping` is `Rayleigh`, `Modal` or a ratio for every mode, and takes the place of the model's own. A model that is
    not linear is taken at its present tangent.
    """
    if not hasattr(ops, "getNodeTags"):
        raise Error(f"from_opensees takes the module, from `import openseespy.opensees as ops`, not {ops!r:.60}.")
    if damping is not None and not isinstance(damping, Rayleigh | Modal):
        damping = Modal(number(damping, "from_opensees: damping"))
    nodes, elements = _Nodes(ops), {tag: ops.eleNodes(tag) for tag in ops.getEleTags()}
    whole = assembled(ops, nodes.rows, elements, damped=damping is None)
    masses, dampings, stiffnesses = ((matrix + matrix.T).tocsr() / 2 for matrix in whole[:3])
    entries = description(ops)
    if damping is None:
        _check_dashpots(entries, elements, nodes, dampings)
    if tags := not_linear(entries, elements):
        caution(
            f"from_opensees: element {tags[0]} ({ops.eleType(tags[0])})",
            f" and {len(tags) - 1:,} more" * (len(tags) > 1),
            " may not be linear. The frame is taken at its present tangent, and stays linear from there.",
        )

    free = np.flatnonzero(~nodes.dependent)
    T = untied(whole.ties, nodes.dependent, nodes.names)
    if not len(free) or not (M := sparse.csr_array(T.T @ masses @ T)).count_nonzero():
        raise Error("from_opensees: nothing that can move has mass. Give nodes a mass, or elements a -mass.")
    S, heavy = separated(without_traces(M, T.T @ stiffnesses @ T, nodes.lengths(elements)[free]))
    T, kept, renamed = sparse.csr_array(T @ S), sparse.diags_array(1.0 * heavy), np.diff(S.indptr) > 1
    names = [nodes.names[i] + "_mass" * int(moved) for i, moved in zip(free, renamed)]
    M, C, K = kept @ M @ kept, T.T @ dampings @ T, T.T @ stiffnesses @ T
    M = with_traces(M, sparse.csr_array(C), sparse.csr_array(K)) if damping is None and C.count_nonzero() else M

    influence = {key: spsolve(S.tocsc(), r[free]) if renamed.any() else r[free] for key, r in nodes.rigid.items()}
    support_mass: dict[str, np.ndarray] = {}
    for key in sorted(nodes.rigid.keys() - {"twist"}):
        loads = heavy * (T.T @ (masses @ (nodes.rigid[key] - T @ influence[key])))
        loads[np.abs(loads) < 1e-12 * M.diagonal()] = 0
        support_mass |= {key: loads} if loads.any() else {}

    following = np.union1d(np.flatnonzero(nodes.dependent), free[renamed])
    forces, rows = member_forces(ops, stiffnesses, elements, nodes.six, nodes.at)
    try:
        return Frame(
            M,
            _damping(damping, M, C, K),
            K,
            names,
            influence,
            positions={f"node{tag}": position for tag, position in nodes.at.items()},
            members={f"member{tag}": [f"node{n}" for n in dict.fromkeys(own)] for tag, own in elements.items()},
            derived=[*(nodes.names[i] for i in following), *forces],
            sums=sparse.vstack([T[following], rows @ T], format="csr"),
            support_mass=support_mass or None,
        )
    except Error as error:
        raise Error("from_opensees: ", error) from None


def _check_dashpots(entries: Entries, elements: dict[int, list[int]], nodes: _Nodes, C: Any) -> None:
    """With -doRayleigh 1, a zeroLength element leaves its dashpots out of C, although their forces act."""
    expected = collections.defaultdict[Any, float](float)
    for tag, own in elements.items():
        expected[frozenset(own)] += dashpots(entries, tag)
    alone = collections.Counter(map(frozenset, elements.values()))
    for tag, own in elements.items():
        if dashpots(entries, tag):
            share = -C[nodes.rows[own[0]]][:, nodes.rows[own[1]]].trace() / expected[frozenset(own)]
            if share < 1 - 1e-4 or (share > 1 + 1e-4 and alone[frozenset(own)] == 1):
                raise Error(
                    f"from_opensees: OpenSees leaves the dashpot of element {tag} out of its damping matrix, as it "
                    "does with -doRayleigh 1. Put the dashpot in an element of its own, without that flag."
                )


def _damping(rule: Rayleigh | Modal | None, M: Any, C: Any, K: Any) -> Any:
    if not C.count_nonzero():
        return rule
    if rule is None:
        return C
    sizes = C.diagonal().clip(min=1e-6 * C.max())
    terms = np.column_stack([M.diagonal(), K.diagonal()]) / sizes[:, None]
    a, b = np.linalg.lstsq(terms / terms.max(axis=0), C.diagonal() / sizes)[0] / terms.max(axis=0)
    if (abs(C - a * M - b * K).diagonal() > 1e-6 * sizes).any():
        caution(
            "from_opensees: damping= takes the place of all of the model's own damping, which is more than Rayleigh's "
            "on the whole. If that includes dampers, add them to the swaygraph model as elements."
        )
    return rule
