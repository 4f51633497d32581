"""What a port measures, and which ports tell the story of a run."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.base import Learned
from swaygraph.blocks.structure.floor import RigidFloor
from swaygraph.blocks.two_axis import TwoAxisElement
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.model import Model
from swaygraph.plots.style import shown

QUANTITIES = {
    "x": ("Displacement", "m"),
    "d": ("Deformation", "m"),
    "v": ("Velocity", "m/s"),
    "a": ("Acceleration", "m/s²"),
    "a_abs": ("Absolute acceleration", "m/s²"),
    "force": ("Force", "N"),
    "reaction": ("Reaction", "N"),
    "voltage": ("Voltage", "V"),
    "current": ("Current", "A"),
}
_ANGULAR = {"x": ("Twist", "rad"), "v": ("Rate of twist", "rad/s"), "force": ("Torque", "N m")}
_ANGULAR |= dict.fromkeys(("a", "a_abs"), ("Angular acceleration", "rad/s²"))
TIME = "Time (s)"
MOST_READ = 60
"""A choice among more ports than this is made from an even sample of them."""


def quantity(port: str, model: Model | None = None) -> tuple[str, str]:
    """The name and unit of what a port measures. A signal block's port has its own name and no unit."""
    if port in GROUND_PORTS:
        return "Ground acceleration", "m/s²"
    last = re.sub(r"\[.*", "", port.rpartition(".")[2])
    block = None if model is None else model.locate(port)[1]
    if isinstance(block, RigidFloor) and port.split(".")[-2] == "twist":
        return _ANGULAR[last]
    if last in QUANTITIES and (block is None or block.nodes or block.ends):
        return QUANTITIES[last]
    return shown(last), ""


def labelled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def axis_label(port: str) -> str:
    return labelled(*quantity(port))


def leaves(block: Block) -> Iterator[Block]:
    """The block, or all that it is made of."""
    if block.parts:
        for part in block.parts.values():
            yield from leaves(part)
    else:
        yield block


def is_learned(block: Block) -> bool:
    return any(isinstance(part, Learned) or hasattr(part, "trained_range") for part in (block, *leaves(block)))


def points(model: Model) -> list[str]:
    """The names of the masses and of the coordinates of matrix structures."""
    blocks = model.flat().blocks
    return [f"{name}.{node}" if node else name for name, block in blocks.items() for node in block.nodes]


def is_link(block: Any) -> bool:
    """Whether it is an element, on one axis or two."""
    return isinstance(block, Element | TwoAxisElement)


def elements(model: Model) -> dict[str, Block]:
    return {name: block for name, block in model.flat().blocks.items() if is_link(block)}


def sample(names: Sequence[Any], most: int = MOST_READ) -> list[Any]:
    """At most `most` of the names, evenly spread, with the first and the last."""
    return [names[i] for i in np.unique(np.linspace(0, len(names) - 1, min(most, len(names))).round().astype(int))]


def _rows(run: Any, ports: Sequence[str]) -> Iterator[np.ndarray]:
    plain = all(port.endswith(".x") and len(run._plan.signals(port)) == 1 for port in ports)
    return run._sketch(ports) if plain else (run[port] for port in ports)


def largest(run: Any, names: Sequence[str], port: str, most: int) -> list[str]:
    """Those of the blocks whose `port` moves most, in the model's order."""
    names = sample(names)
    peaks = {name: np.abs(row).max() for name, row in zip(names, _rows(run, [f"{name}.{port}" for name in names]))}
    kept = sorted(peaks, key=lambda name: -peaks[name])[:most]
    return [name for name in peaks if name in kept]


def devices(run: Any, most: int) -> list[str]:
    """The elements whose loops say most: learned ones, then the rarest nonlinear kinds, by their deformation."""
    kinds: dict[tuple[Any, ...], list[str]] = {}
    for name, block in elements(run.model).items():
        parts = tuple(type(part).__name__ for part in leaves(block))
        kinds.setdefault(
            (not is_learned(block), set(parts) <= {"Spring", "Damper", "Inerter", "Rubber"}, parts), []
        ).append(name)
    ranked = sorted(kinds, key=lambda kind: (*kind[:2], len(kinds[kind])))[:most]
    each = most // max(len(ranked), 1)
    return [name for kind in ranked for name in largest(run, kinds[kind], "d", each)]
