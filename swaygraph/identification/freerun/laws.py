"""An element that is an explicit differential equation."""

from typing import NamedTuple

from swaygraph.blocks.circuit import Circuit
from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.coulomb import Coulomb
from swaygraph.blocks.group import Group
from swaygraph.laws.expression import ZERO, Expr, parameter, variable, walk
from swaygraph.laws.functions import sign


class Laws(NamedTuple):
    """`settle` is empty or has a law for each state."""

    inputs: tuple[str, ...]
    states: tuple[str, ...]
    force: Expr
    rates: tuple[Expr, ...]
    settle: tuple[Expr, ...]
    start: tuple[Expr, ...]
    gentle: bool = False
    """Whether they are known to be free of narrow ramps and bumps."""


def laws_of(block: Element) -> Laws | None:
    """None if the block has joints or matrices, or switches that must be located."""
    if isinstance(block, Coulomb):  # while the ram is at rest, nothing says what a stuck slider carries
        return Laws((), (), parameter("friction") * sign(variable("v")), (), (), ())
    if type(block).lower is not Element.lower:
        return None
    group, states = Group(Circuit(), [block], [block.label]), block.states
    rates = group.law("rates", states)
    settle, start = (group.law(name, states) if hasattr(block, name) else () for name in ("settle", "start"))
    settle = settle if any(law is not variable(name) for name, law in zip(states, settle)) else ()
    switches = settle and hasattr(block, "events") and any(rate is not ZERO for rate in rates)
    if switches or any(law.variables for law in start):
        return None
    force, start = group.law("force", ["force"])[0], start or (ZERO,) * len(states)
    return Laws(block.inputs, states, force, rates, settle, start, block._gentle)


def leaves(kind: str, *laws: Expr) -> list[str]:
    """The names of the "variable"s or of the "parameter"s in some laws."""
    return [item.value for item in walk(*laws) if item.op == kind]
