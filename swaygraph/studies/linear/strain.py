"""The stiffness of each element and structure by itself, which shows what was lost when they were added up."""

from typing import Any

import numpy as np
from scipy import sparse

from swaygraph.blocks.circuit import Ids
from swaygraph.blocks.element import Element
from swaygraph.blocks.structure import eigen
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.two_axis import TwoAxisElement, suffixes
from swaygraph.graphs.lowering import Lowered
from swaygraph.graphs.rows import joined

_CONTRAST = 1e12  # a stiffness that is added to one so much larger keeps four digits


class Strain:
    """`signals` lists each element's d and force and, with `structures`, the x of all their coordinates."""

    def __init__(self, lowered: Lowered, structures: bool) -> None:
        groups = [group for group, _ in lowered.groups if isinstance(group.block, Element | TwoAxisElement)]
        self._names = [name for group in groups for _ in suffixes(group.block) for name in group.names]
        signals, self._matrices = [*lowered.element_ports("d"), *lowered.element_ports("force")], []
        for group, ports in lowered.groups if structures else ():
            if isinstance(group.block, Structure):
                signals.append(np.array([ports[f"{name}.x"] for name in group.block.names]).T.ravel())
                self._matrices += [sparse.csr_array(group.block.K)] * len(group.names)
        self.signals: Ids = joined(signals)

    def measure(self, slopes: Any) -> None:
        """Take the slopes of `signals` with the free coordinates, and refuse a model that rounding has changed."""
        count = len(self._names)
        self._stretch, self._motion = slopes[:count], slopes[2 * count :]
        squares = np.maximum(self._stretch.multiply(self._stretch).sum(axis=1), 1e-300)
        self._k = self._stretch.multiply(slopes[count : 2 * count]).sum(axis=1) / squares
        sizes = np.abs(self._k)
        if sizes.any() and sizes.max() > _CONTRAST * sizes[sizes > 0].min():
            self._check_links(np.argsort(-sizes)[: np.count_nonzero(sizes)])

    def _check_links(self, stiffest_first: Ids) -> None:
        """Join the masses into bodies, link by link. A link is lost if a body that only it holds is far stiffer."""
        from scipy.cluster.hierarchy import DisjointSet

        ground, starts = -1, self._stretch.indptr
        bodies, stiffest = DisjointSet(range(ground, self._stretch.shape[1])), dict[int, int]()
        for link in stiffest_first.tolist():
            a, b = (self._stretch.indices[starts[link] : starts[link + 1]].tolist() + [ground] * 2)[:2]
            if not bodies.connected(a, b):
                inner = [stiffest.get(bodies[end], link) for end in (a, b) if not bodies.connected(end, ground)]
                top = max(inner, key=lambda each: abs(self._k[each]))
                if abs(self._k[top]) > _CONTRAST * abs(self._k[link]):
                    raise eigen.lost_in_rounding(f"The stiffness of {self._names[link]!r}", repr(self._names[top]))
                bodies.merge(a, b)
                stiffest[bodies[a]] = top

    def energies(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """shape^T K shape for each mode: of the elements, which is exact to rounding, and of the structures."""
        return self._k @ (self._stretch @ shapes) ** 2, self._in_structures(shapes, sizes=False)

    def term_sizes(self, shapes: np.ndarray) -> np.ndarray:
        """The structures' `eigen.term_sizes`, with the terms that cancel when massless coordinates are condensed."""
        return self._in_structures(shapes, sizes=True)

    def _in_structures(self, shapes: np.ndarray, sizes: bool) -> np.ndarray:
        if not self._matrices:
            return np.zeros(shapes.shape[1])
        K, x = sparse.block_diag(self._matrices, format="csr"), self._motion @ shapes
        return eigen.quotients(abs(K), np.abs(x)) if sizes else eigen.quotients(K, x)
