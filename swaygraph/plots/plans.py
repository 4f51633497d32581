"""A rigid floor from above."""

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from swaygraph.graphs.flattening import Flat
from swaygraph.graphs.points import terms
from swaygraph.plots.style import GREY, dress, next_colour, shown

if TYPE_CHECKING:
    from swaygraph.simulation.run import Run

_SWAY = 0.1  # of the floor's size, as drawn


def places(flat: Flat, floor: str) -> np.ndarray:
    """The (x, y) of each pair of points on a floor that something is attached to."""
    pairs = (map(terms, end) for ends in flat.between.values() for end in ends if isinstance(end, tuple))
    twist = f"{floor}.twist"
    found = {
        (n.get(twist, 0), -e.get(twist, 0)) for e, n in pairs if e.get(f"{floor}.east") == n.get(f"{floor}.north") == 1
    }
    return np.array(sorted(found), dtype=float).reshape(-1, 2)


def plan(run: "Run", floor: str, ax: Axes) -> None:
    """The floor at rest and where a corner is farthest out, and the orbit of each attached point, all magnified."""
    flat = run.model.flat()
    block, attached = vars(flat.blocks[floor]), places(flat, floor)
    half = math.sqrt(1.5 * block["inertia"] / block["m"])  # of a square with that inertia
    low, high = (attached.min(axis=0), attached.max(axis=0)) if len(attached) else np.zeros((2, 2))
    low, high = np.where(high > low, [low, high], [np.minimum(low, -half), np.maximum(high, half)])
    corners = np.array([low, (high[0], low[1]), high, (low[0], high[1]), low]) @ [1, 1j]
    east, north, twist = (run[f"{floor}.{node}.x"][:, None] for node in ("east", "north", "twist"))

    def moved(points: np.ndarray) -> np.ndarray:
        return east + 1j * north + 1j * twist * points

    farthest = np.abs(moved(corners)).max(axis=1)
    scale = float(f"{max(1, _SWAY * (high - low).max() / (farthest.max() or math.inf)):.1g}")
    colour, marked = next_colour(ax), attached @ [1, 1j] if len(attached) else corners[:4]
    orbits, swayed = marked + scale * moved(marked), corners + scale * moved(corners)[farthest.argmax()]
    ax.plot(corners.real, corners.imag, color=GREY, linewidth=0.8)
    ax.plot(orbits.real, orbits.imag, color=colour, linewidth=0.4)
    ax.plot(swayed.real, swayed.imag, color=colour, linestyle="--")
    dress(ax, "x (m)", "y (m)", f"{shown(floor, 20)}, motion \N{MULTIPLICATION SIGN}{scale:g}")
    ax.set_aspect("equal", adjustable="datalim")
