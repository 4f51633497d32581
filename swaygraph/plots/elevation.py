"""A model seen from the side: each mass is a slab, one level above the mass that carries it."""

import collections

import networkx as nx
import numpy as np

from swaygraph.blocks.structure.floor import RigidFloor
from swaygraph.blocks.structure.matrices import Structure
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import GROUND
from swaygraph.plots.diagram.symbols import symbol
from swaygraph.plots.ports import is_link, leaves, points, sample

MOST_SLABS = 60
_LANE = 1.9
_NOT_BEARING = {"damper", "nonlinear damper", "maxwell", "inerter", "gap", "actuator"}


class Elevation:
    """`names` and their `places` (x, y), with the widest slab 1 across. Of a large model, a sample of the masses.

    The methods take the x of each slab's centre, and one more for the ground.
    """

    def __init__(self, model: Model) -> None:
        flat = model.flat()
        aside = {f"{n}.{key}" for n, b in flat.blocks.items() if isinstance(b, RigidFloor) for key in b.nodes[1:]}
        everything = [name for name in points(model) if name not in aside]
        if not everything:
            raise Error("animate: the model has no mass, so nothing sways. Use plot(run) for its signals.")
        graph = nx.Graph()
        graph.add_edges_from(((GROUND, name) for name in everything), weight=1e12)
        between = flat.anchors()
        for name, block in flat.blocks.items():
            if isinstance(block, Structure):
                base = between.get(name, (GROUND,))[0]
                nx.add_path(graph, [base, *(f"{name}.{node}" for node in block.nodes)], weight=1)
        known = {GROUND, *everything}
        joined = [(ends, flat.blocks[n]) for n, ends in between.items() if is_link(flat.blocks[n]) and {*ends} <= known]
        for ends, block in joined:
            weight = 1e6 if {symbol(part) for part in leaves(block)} <= _NOT_BEARING else 1
            graph.add_edge(*ends, weight=min(weight, graph.get_edge_data(*ends, {"weight": weight})["weight"]))
        below, distances = nx.dijkstra_predecessor_and_distance(graph, GROUND)

        self.names: list[str] = sample(everything, MOST_SLABS)
        index = {name: i for i, name in enumerate([*self.names, GROUND])}
        nearest, above = {GROUND: index[GROUND]}, collections.defaultdict(list)
        self._carrier = np.zeros(len(self.names), dtype=int)
        for name in sorted(everything, key=distances.__getitem__):
            nearest[name] = index.get(name, carrier := nearest[below[name][0]])
            if name in index:
                self._carrier[index[name]] = carrier
                above[carrier].append(index[name])
        masses = np.array([getattr(flat.blocks.get(name), "m", np.nan) for name in self.names])
        shares = np.nan_to_num(masses / np.nan_to_num(masses).max(initial=1e-300), nan=1)
        self.heavy, self._widths = shares > 0.25, np.maximum(np.sqrt(shares), 0.16)
        self.places = np.zeros((len(self.names), 2))
        self._stack(above, index[GROUND], 0.0, 0.0)
        self.sway = 0.7
        pairs = [(index[a], index[b]) for (a, b), _ in joined if a in index and b in index and GROUND not in (a, b)]
        self._ties = np.array([(a, b) for a, b in pairs if a != self._carrier[b] and b != self._carrier[a]], dtype=int)

    def _stack(self, above: dict[int, list[int]], carrier: int, x: float, y: float) -> float:
        """Place all that a slab carries, the heaviest straight above it. Returns the x of the last lane taken."""
        for i, slab in enumerate(sorted(above[carrier], key=lambda slab: not self.heavy[slab])):
            x += (_LANE if self.heavy[slab] else 0.35) * (i > 0)
            self.places[slab] = x, y + (1 if self.heavy[slab] else 0.55)
            x = self._stack(above, slab, x, self.places[slab, 1])
        return x

    def slabs(self, centres: np.ndarray) -> np.ndarray:
        thickness = np.where(self.heavy, 1, 1.6) * min(0.2, 0.012 * (self.places[:, 1].max() + 1))
        sizes = np.column_stack([self._widths / 2, thickness])[:, None] * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        return np.column_stack([centres[:-1], self.places[:, 1]])[:, None] + sizes

    def columns(self, centres: np.ndarray, along: np.ndarray) -> np.ndarray:
        """Two under each slab, bent as columns with fixed ends are."""
        grounded = self._carrier == len(self.names)
        foot = np.where(grounded, self.places[:, 0], centres[self._carrier])
        base = np.append(self.places[:, 1], 0)[self._carrier]
        inset = 0.42 * np.minimum(self._widths, np.append(self._widths, 1)[self._carrier])
        x = foot[:, None] + np.outer(centres[:-1] - foot, along**2 * (3 - 2 * along))
        y = base[:, None] + np.outer(self.places[:, 1] - base, along)
        return np.vstack([np.stack([x + side * inset[:, None], y], axis=-1) for side in (-1, 1)])

    def ties(self, centres: np.ndarray) -> np.ndarray:
        """The elements between masses of which neither carries the other."""
        return np.stack([centres[self._ties], self.places[self._ties, 1]], axis=-1)
