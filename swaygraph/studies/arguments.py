"""The ports and the lists of numbers that studies take."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from swaygraph.blocks.structure.matrices import Structure
from swaygraph.blocks.structure.point import Point
from swaygraph.blocks.structure.support import Support
from swaygraph.errors import Code, Error, number
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import GROUND


def names(value: Any, argument: str) -> list[str]:
    """One name or several, as a list without repeats."""
    found = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if value is not None and not all(isinstance(name, str) for name in found):
        raise Error(f"{argument} must be a name or a list of names, such as ['floor1.x'], not {value!r:.60}.")
    return [] if value is None else list(dict.fromkeys(map(str, found)))


def numbers(value: Any, argument: str, above: float | None = None, least: float | None = None) -> np.ndarray:
    """One finite number or several, as an array."""
    try:
        array = np.array(value, ndmin=1).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.ndim != 1 or not array.size:
        raise Error(f"{argument} must be a number or a list of numbers, not {value!r:.60}.")
    for extreme in (array.min(), array.max()):
        number(extreme, f"{argument}: a value", above=above, least=least)
    return array


def input_ports(model: Model, inputs: Any) -> list[str]:
    """The full names of inputs. "ground" stands for "ground.a", and a mass's name for the force on it."""
    found = []
    for name in names(inputs, "inputs"):
        if name == GROUND or name in GROUND_PORTS:
            found.append("ground.a" if name == GROUND else name)
            continue
        _, block, rest = model.locate(name, "inputs")
        loaded = block.knows(rest) if isinstance(block, Structure) else rest in block.nodes
        loaded |= isinstance(block, Point) and not rest
        found += model.port(f"{name}.force" if loaded else name, entering=bool(block.inputs))
    return found


def output_ports(model: Model, outputs: Any) -> list[str]:
    """The full names of outputs; by default, every displacement."""
    if outputs is None:
        return displacements(model, "outputs")
    return [port for name in names(outputs, "outputs") for port in model.port(name)]


def displacements(model: Model, argument: str) -> list[str]:
    if not (found := [f"{node}.x" for node in nodes(model)]):
        raise Error("This model has no masses, so name the ports that you want in ", Code(f"{argument}="), ".")
    return found


def nodes(model: Model) -> list[str]:
    blocks = ((name, block) for name, block in model.flat().blocks.items() if not isinstance(block, Support))
    return [f"{name}.{node}".rstrip(".") for name, block in blocks for node in block.nodes]
