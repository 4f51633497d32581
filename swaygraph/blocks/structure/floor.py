"""A floor that is rigid in its plane."""

from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive
from swaygraph.blocks.structure.mass import Mass, inertial
from swaygraph.blocks.values import row
from swaygraph.errors import Error
from swaygraph.laws.expression import parameter

_MOVES_WITH = {"east": "x", "north": "y", "twist": "twist"}


def _three(value: Any, name: str) -> np.ndarray:
    if len(values := row(value, name)) != 3:
        raise Error(f"{name} must be three numbers, for east, north and twist; got {len(values)}.")
    return values


class RigidFloor(Block):
    """The coordinates `east`, `north` and `twist` (anticlockwise) of its centre of mass, each with a `Mass`'s ports.

    `inertia` is about that centre: m (a^2 + b^2) / 12 for an even rectangle. The ground's "x" and "y" shake it.
    """

    m: Positive
    inertia: Positive
    x0: Annotated[Any, _three] = (0.0, 0.0, 0.0)
    v0: Annotated[Any, _three] = (0.0, 0.0, 0.0)

    nodes = tuple(_MOVES_WITH)
    inputs = summing = tuple(f"{node}.force" for node in _MOVES_WITH)
    outputs = tuple(f"{node}.{port}" for node in _MOVES_WITH for port in Mass.outputs)

    def carried(self, coordinate: str) -> dict[str, float]:
        return {_MOVES_WITH[coordinate]: 1.0}

    def lower(self, group: Group, ports: Ports) -> Ports:
        ports = dict(ports)
        for i, (node, motion) in enumerate(_MOVES_WITH.items()):
            mass, direction = ("inertia", None) if node == "twist" else ("m", motion)
            starts = parameter(f"x0[{i}]"), parameter(f"v0[{i}]")
            own = inertial(group, ports[f"{node}.force"], mass, direction, starts, f"{node}.")
            ports |= {f"{node}.{port}": ids for port, ids in own.items()}
        return ports
