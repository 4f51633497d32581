"""Finds the narrow bumps that several units of a module make together. One step could pass over one unawares.

`laws/features.py` looks at one unit at a time, and so cannot see these.
"""

import functools

import numpy as np

from swaygraph.blocks.learned.graph import Elementwise, Graph, named
from swaygraph.laws.expression import Expr, evaluate, walk

_MOST_OPERATIONS = 50_000
_MOST_SPIKES = 16
_NARROW = 0.1  # of a bump's distance from zero
_PROBES = np.array([0.0, 1.0, -3.0])
_COMPARING = {"minimum", "maximum", "less", "less_equal"}
_BENDING = {"absolute", "sign", "tanh", "exp", "power"}


def spikes(graph: Graph, axis: int) -> list[float]:
    """The values of one input, with the others at zero, around which some output rises and falls back at once."""
    if graph.operations > _MOST_OPERATIONS:
        return []
    along = np.eye(graph.inputs)[axis]
    with np.errstate(all="ignore"):
        if not len(knots := _knots(graph, along)):
            return []
        offsets = 1 + _NARROW * np.array([0, -0.25, 0.25, -1, 1])
        middle, *sides = values = np.nan_to_num(graph(np.outer(offsets, knots)[..., None] * along))
        # A corner's second difference grows with the distance, and a curve's with its square. A bump's does not grow.
        near, far = (np.abs(middle - (left + right) / 2) for left, right in (sides[:2], sides[2:]))
        rise = sides[3] - sides[2]
        bumps = (np.abs(near - far) + np.abs(rise / 4 - sides[1] + sides[0]) < 0.3 * far) & (near > 0.05 * np.abs(rise))
        heights = np.nan_to_num(bumps * near / np.abs(values).max(axis=(0, 1))).max(axis=1)
    tallest = np.argsort(-heights)[:_MOST_SPIKES]
    return knots[tallest[heights[tallest] > 1e-3]].tolist()


def _knots(graph: Graph, along: np.ndarray) -> np.ndarray:
    """Where a term that is linear along this direction passes the middle of a function that bends it."""
    wires = Graph(graph.inputs, graph.stages, np.arange(graph.starts[-1]))(np.outer(_PROBES, along))
    found = [np.zeros(0)]
    for stage in (stage for stage in graph.stages if isinstance(stage, Elementwise)):
        known = named("x", (wires[:, row] for row in stage.reads)) | named("p", stage.constants)
        for term in _bent(stage.law):
            at_zero, at_one, other = np.broadcast_to(evaluate(term, known), (len(_PROBES), stage.width))
            slope = at_one - at_zero
            straight = np.abs(other - at_zero - _PROBES[2] * slope) < 1e-6 * np.abs(slope)
            found.append((-at_zero / slope)[straight & (at_zero != 0)])
    return np.unique(np.concatenate(found))


@functools.lru_cache(maxsize=256)
def _bent(law: Expr) -> list[Expr]:
    items = [item for item in walk(law) if item.variables]
    squared = [item.args[0] for item in items if item.op == "multiply" and item.args[0] is item.args[1]]
    compared = [item.args[0] - item.args[1] for item in items if item.op in _COMPARING]
    return [*squared, *compared, *(item.args[0] for item in items if item.op in _BENDING)]
