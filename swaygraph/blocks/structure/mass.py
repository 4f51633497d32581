"""A point mass."""

from typing import Annotated

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Account, Ids, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive
from swaygraph.blocks.values import one_of
from swaygraph.laws.expression import Expr, parameter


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

    def carried(self, coordinate: str) -> dict[str, float]:
        return {self.direction: 1.0}

    def lower(self, group: Group, ports: Ports) -> Ports:
        return ports | inertial(group, ports["force"], "m", self.direction, (parameter("x0"), parameter("v0")))


def inertial(
    group: Group, force: Ids, mass: str, direction: str | None, starts: tuple[Expr, Expr], prefix: str = ""
) -> Ports:
    """The ports of one coordinate of each block, whose mass is the parameter of that name."""
    circuit, m = group.circuit, group[mass]
    x, x_rate = group.state(f"{prefix}x", "x", starts[0])
    v, a = group.state(f"{prefix}v", "v", starts[1])
    ground = circuit.ground(direction) if direction else group.combine("a")
    restoring = group.combine(f"{prefix}force")
    net = group.combine(f"{prefix}force", (force, 1), (restoring, 1))
    a_abs = group.scaled(f"{prefix}a_abs", net, 1 / parameter(mass))
    circuit.add(x_rate, v)
    circuit.add(a, group.combine(f"{prefix}a", (a_abs, 1), (ground, -1)))
    circuit.accounts += [
        Account("kinetic", group.names, group.combine("v", (v, m / 2)), v),
        Account("input", group.names, group.combine("force", (force, 1), (ground, -m)), v),
    ]
    return {"x": x, "v": v, "a": a, "a_abs": a_abs, "_restoring": restoring}
