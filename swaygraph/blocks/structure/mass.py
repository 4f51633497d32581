"""A point mass."""

from typing import Annotated

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Account, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive
from swaygraph.blocks.values import one_of
from swaygraph.laws.expression import parameter


class Mass(Block):
    """m (x'' + ground acceleration) = force + the forces of attached elements; x is relative to the ground.

    `direction` names the component of the ground motion that drives it.
    """

    m: Positive
    x0: float = 0.0
    v0: float = 0.0
    direction: Annotated[str, one_of(("x", "y", "z"))] = "x"

    inputs = summing = ("force",)
    outputs = ("x", "v", "a", "a_abs")
    nodes = ("",)

    def directions(self) -> list[frozenset[str]]:
        return [frozenset(self.direction)]

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, m = group.circuit, group["m"]
        x, x_rate = group.state("x", "x", parameter("x0"))
        v, a = group.state("v", "v", parameter("v0"))
        ground, restoring = circuit.ground(self.direction), group.combine("force")
        a_abs = group.scaled("a_abs", group.combine("force", (ports["force"], 1), (restoring, 1)), 1 / parameter("m"))
        circuit.add(x_rate, v)
        circuit.add(a, group.combine("a", (a_abs, 1), (ground, -1)))
        circuit.accounts += [
            Account("kinetic", group.names, group.combine("v", (v, m / 2)), v),
            Account("input", group.names, group.combine("force", (ports["force"], 1), (ground, -m)), v),
        ]
        return ports | {"x": x, "v": v, "a": a, "a_abs": a_abs, "_restoring": restoring}
