"""A point whose motion is given."""

from typing import Annotated, Any

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Account, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.values import one_of
from swaygraph.laws.expression import ZERO
from swaygraph.signals.waveform import Waveform, waveform


def _signal(value: Any, name: str) -> Waveform | None:
    return None if value is None else waveform(value, name)


class Support(Block):
    """A point that moves relative to the ground, whatever is attached to it.

    It starts from rest with the acceleration `a` or, without one, follows its input `x`. `reaction` is the force that
    it takes to move it so, along `direction`.
    """

    a: Annotated[Any, _signal] = None
    direction: Annotated[str, one_of(("x", "y", "z"))] = "x"

    summing = ("force",)
    outputs = ("x", "v", "a", "a_abs", "reaction")
    nodes = ("",)

    @property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("x", "force") if self.a is None else ("force",)

    def carried(self, coordinate: str) -> dict[str, float]:
        return {self.direction: 1.0}

    def lower(self, group: Group, ports: Ports) -> Ports:
        """The rates of a wired x are worked out once the wires are in place; see `graphs/rates.py`."""
        circuit, restoring = group.circuit, group.combine("force")
        own = {"v": group.combine("v"), "a": group.combine("a")}
        if self.a is not None:
            kinds = ("held", "held") if circuit.slow else "xv"
            (own["x"], speed), (own["v"], own["a"]) = (group.state(*each, ZERO) for each in zip("xv", kinds))
            if not circuit.slow:
                circuit.add(speed, own["v"])
                circuit.add(own["a"], circuit.source(group.names[0], "a", self.a))
        reaction = group.combine("reaction", (restoring, -1), (ports["force"], -1))
        circuit.accounts.append(Account("input", group.names, group.combine("force", (restoring, -1)), own["v"]))
        a_abs = group.combine("a_abs", (own["a"], 1), (circuit.ground(self.direction), 1))
        return ports | own | {"a_abs": a_abs, "reaction": reaction, "_restoring": restoring}
