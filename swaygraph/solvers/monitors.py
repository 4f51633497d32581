"""The signals on which two passes through a run are compared."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from swaygraph.blocks.circuit import Ids
from swaygraph.graphs.rows import joined

if TYPE_CHECKING:
    from swaygraph.solvers.plan import Plan, Readout


class Monitors(NamedTuple):
    """Segments of signals in one unit, and how much looser each may be than `rtol`."""

    readout: "Readout"
    table: np.ndarray
    """(first, last, looseness) for each segment."""
    gains: np.ndarray
    """How strongly each signal depends on the positions. Zero in lanes, which leave doubtful cases to single runs."""


def monitors(plan: "Plan", forces: bool) -> Monitors:
    """In order: x, d, the forces of sliders, other forces, a_abs, delayed values, and the signal blocks' states."""

    def ending(suffix: str) -> Ids:
        reduced = {each.name: each.ports[suffix][each.watched] for each in plan.circuit.reduced}
        groups = [(group, ports) for group, ports in plan.lowered.groups if group.names[0] not in reduced]
        nodes = [(ports, node) for group, ports in groups for node in group.block.nodes]
        return joined([*(ports[f"{node}.{suffix}".lstrip(".")] for ports, node in nodes), *reduced.values()])

    # Stuck sliders in a ring can share a load in many ways, so their forces only set the floor for the others.
    loads, accelerations = (ids if forces else ids[:0] for ids in (plan.element_ports("force"), ending("a_abs")))
    if forces:  # a loaded model may stay at rest, and the pull of its loads then sets the floor for the accelerations
        accelerations = joined([accelerations, *plan.lowered.pull])
    read = plan.system.rows.take(loads)
    sliders = np.unique(read.rows[np.isin(read.columns, joined([each[2] for each in plan.circuit.sliders]))])
    segments = [
        (ending("x"), 1),
        (plan.element_ports("d"), 10),
        (loads[sliders], 10**18),
        (np.delete(loads, sliders), 10),
    ]
    segments += [(accelerations, 10), (joined([delay.ids for delay in plan.circuit.delays]), 1)]
    for group, ports in plan.lowered.groups:
        if not group.block.ends and not group.block.nodes:
            segments += [(ports[name], 1) for name in group.block.states]
    readout = plan.readout(*(ids for ids, _ in segments))
    table = [(start, start + len(ids), loose) for start, (ids, loose) in zip(readout.starts, segments)]
    rows = plan.layout.placed(np.maximum(readout.signals, 0))
    weights = np.abs(rows.values[:, 0]) * (rows.columns < plan.layout.kinds[0][1]) * (plan.lanes == 1)
    return Monitors(readout, np.array(table, dtype=np.int64), np.bincount(rows.rows, weights, rows.size).astype(float))
