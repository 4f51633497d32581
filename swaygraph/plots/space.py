"""Imported frames in space: as they stand, in their modes, and as they sway."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from swaygraph.blocks.structure.frame import ROTATIONS, TRANSLATIONS, Frame
from swaygraph.errors import number
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import mentioned
from swaygraph.plots.page import Page, tiled
from swaygraph.plots.ports import is_link
from swaygraph.plots.style import BLUE, GREY, ORANGE

_ALONG = np.linspace(0, 1, 7)[:, None]
_MOST_BENT = 600  # nodes; the members of a larger frame are drawn straight
_SWAY = 0.08  # of the frame's size, for its largest displacement


def has_frames(model: Model) -> bool:
    return any(isinstance(block, Frame) for block in model.flat().blocks.values())


class Wireframe:
    """The members of a model's frames, and the elements between their nodes, seen from `azimuth` degrees.

    `names` are the coordinates that bend it. A *motion* has a value for each.
    """

    def __init__(self, model: Model, azimuth: float = 30.0) -> None:
        blocks = model.flat().blocks
        frames = {name: block for name, block in blocks.items() if isinstance(block, Frame)}
        nodes = {f"{name}.{node}": at for name, frame in frames.items() for node, at in frame.positions.items()}
        index = {name: i for i, name in enumerate(nodes)}
        self._places = np.array([np.pad(at, (0, 3 - len(at))) for at in nodes.values()])
        self.size = float(np.ptp(self._places, axis=0).max()) or 1.0
        kinds = (*TRANSLATIONS, *(ROTATIONS if len(nodes) <= _MOST_BENT else ()))
        slots, lines, self._supports = dict[str, int](), list[Any](), list[int]()
        for name, frame in frames.items():
            for node in frame.positions:
                known = [(i, f"{node}.{kind}") for i, kind in enumerate(kinds) if frame.knows(f"{node}.{kind}")]
                slots |= {f"{name}.{own}": 6 * index[f"{name}.{node}"] + i for i, own in known}
                if all(own in frame.rows and not frame.factors(own) for i, own in known if i < 3):
                    self._supports.append(index[f"{name}.{node}"])
            for member, own in frame.members.items():
                bends = len(kinds) == 6 and frame.knows(moment := f"{member}.Mz1") and bool(frame.factors(moment))
                edges = itertools.pairwise([*own, *own[: len(own) > 2]])
                lines += [(index[f"{name}.{a}"], index[f"{name}.{b}"], bends) for a, b in edges]
        self.names, self._slots = list(slots), list(slots.values())
        self._lines = np.array(lines, dtype=int).reshape(-1, 3)
        self._links = np.array([*_links(model, index)], dtype=int).reshape(-1, 2)
        flat = max(frame.dimensions for frame in frames.values()) < 3
        turn, tilt = math.radians(number(azimuth, "plot: azimuth")), math.radians(18)
        across, away = np.array([[math.cos(turn), math.sin(turn), 0], [-math.sin(turn), math.cos(turn), 0]])
        self._view = np.eye(3, 2) if flat else np.column_stack([across, math.sin(tilt) * away + [0, 0, math.cos(tilt)]])

    def largest(self, motions: np.ndarray) -> float:
        """The largest translation, among rows for the `names`."""
        return float(np.abs(motions[np.remainder(self._slots, 6) < 3]).max()) or 1.0

    def scale(self, motions: np.ndarray) -> float:
        return _SWAY * self.size / self.largest(motions)

    def lines(self, motion: Any = 0.0) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Those of the members, each bent as an unloaded beam is, and those of the elements."""
        moved = np.zeros((len(self._places), 6))
        moved.flat[self._slots] = motion
        first, second, bends = self._lines.T
        span, shift = self._places[second] - self._places[first], moved[second, :3] - moved[first, :3]
        sideways = shift - span * ((shift * span).sum(1) / (span**2).sum(1).clip(min=1e-300))[:, None]
        start, end = ((np.cross(moved[node, 3:], span) - sideways) * bends[:, None] for node in (first, second))
        bow = _ALONG * (1 - _ALONG) * ((1 - _ALONG) * start[:, None] - _ALONG * end[:, None])
        places = self._places + moved[:, :3]
        members = places[first, None] + _ALONG * (span + shift)[:, None] + bow
        return list(members @ self._view), list(places[self._links] @ self._view)

    def stage(self, ax: Axes) -> Callable[[Any], Sequence[Any]]:
        """Draw it at rest. Returns a function that shows a motion, and gives the artists that it moved."""
        width = 1.3 if len(self._lines) < 300 else 0.5
        parts = [LineCollection(self.lines()[0], colors=GREY, linewidths=0.5 * width, alpha=0.35)]
        parts += [LineCollection([], colors=colour, linewidths=w) for colour, w in ((BLUE, width), (ORANGE, 1.5))]
        for part in parts:
            ax.add_collection(part, autolim=False)
        seen = self._places @ self._view
        ax.plot(*seen[self._supports].T, "^", color=GREY, markersize=4 * width)
        low, high = seen.min(axis=0) - 1.3 * _SWAY * self.size, seen.max(axis=0) + 1.3 * _SWAY * self.size
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        ax.set_axis_off()

        def show(motion: Any) -> Sequence[Any]:
            for part, lines in zip(parts[1:], self.lines(motion)):
                part.set_segments(lines)
            return parts[1:]

        return show


def _links(model: Model, index: dict[str, int], prefix: str = "") -> Any:
    """The two nodes of each element, or subsystem, that joins just two."""
    for name, block in model.blocks.items():
        if isinstance(block, Model):
            yield from _links(block, index, f"{prefix}{name}.")
        named = [prefix + each for end in model.between.get(name, ()) for each in mentioned(end)]
        nodes = {index.get(each, index.get(each.rpartition(".")[0], -1)) for each in named}
        if len(nodes) == 2 and -1 not in nodes and (is_link(block) or isinstance(block, Model)):
            yield sorted(nodes)


def draw_frame(frame: Frame, *, azimuth: float = 30.0) -> Page:
    """Its members and supports."""
    return Page([lambda ax: Wireframe(Model().add("frame", frame), azimuth).stage(ax)(0.0)], (6, 6))


def bent_modes(modes: Any, numbers: Sequence[int], azimuth: float) -> Page:
    wireframe = Wireframe(modes._model, azimuth)
    shapes = modes._read([f"{name}.x" for name in wireframe.names], [n - 1 for n in numbers])

    def panel(n: int, shape: np.ndarray, ax: Axes) -> None:
        wireframe.stage(ax)(shape * wireframe.scale(shape))
        ax.set_title(f"Mode {n}: {modes.periods[n - 1]:.3g} s", fontsize=10)

    return tiled([functools.partial(panel, *each) for each in zip(numbers, shapes.T)], 4, (3, 4.2))
