"""`TwoAxisElement`: an element that acts in plan."""

from typing import Any, ClassVar, NoReturn

from swaygraph.blocks.block import Block, vector
from swaygraph.blocks.circuit import Account, Ids, Ports
from swaygraph.blocks.element import MOTION
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.point import Point
from swaygraph.errors import Error
from swaygraph.laws.calculus import change, substitute
from swaygraph.laws.expression import ZERO, parameter, variable
from swaygraph.laws.methods import is_builtin

D, V, A, FORCE = (vector(name, 2) for name in (*MOTION, "force"))


class TwoAxisElement(Block):
    """Like an `Element`, but each end is a pair of points. `d`, `v` and `a` are arrays of two, and `force` gives two.

    A state with two entries is declared as `states = vector("z", 2)`, and a law takes it as `z`.
    """

    inputs: ClassVar[tuple[str, ...]] = ()
    outputs: ClassVar[tuple[str, ...]] = (*D, *V, *FORCE)
    ends = 2

    @property
    def variables(self) -> tuple[str, ...]:
        return (*D, *V, *A, *super().variables)

    @property
    def order(self) -> int:
        """As for an `Element`."""
        zeros = {parameter(name): ZERO for name, value in self.parameters().items() if value == 0}
        read = {name for law in self.law("force") for name in substitute(law, zeros).variables}
        return 2 if read & set(A) else int(bool(read & set(V)))

    @property
    def may_soften(self) -> bool:
        """Whether its force may fall as d grows. That of a built-in element does only with a negative parameter."""
        return not is_builtin(type(self)) or min(self.parameters().values()) < 0

    def __add__(self, other: Any) -> NoReturn:
        raise Error(f"A {type(self).__name__} cannot be summed. Add each element to the model, between the same ends.")

    __radd__ = __add__

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, ports = group.circuit, ports | group.add_states(ports)
        for law in group.law("energy") if circuit.chosen is None else ():
            stored = group.follow("energy", law, ports)
            circuit.accounts.append(Account("stored", group.names, stored, circuit.one.repeat(len(stored))))
        still = dict.fromkeys(V, ports["_still"]) if "_still" in ports else {}
        ports |= group.apply("force", FORCE, ports | still, split=True, jumps=True)
        circuit.accounts += [Account("work", group.names, ports[force], ports[v]) for force, v in zip(FORCE, V)]
        return ports

    attach = lower

    def force_rates(self, group: Group, ports: Ports) -> list[Ids]:
        """The time derivative of each force, for an element of order 0 that has been lowered to these ports."""
        rates = dict(zip((*D, *self.states), (*map(variable, V), *group.law("rates"))))
        if any(law.variables & set(self.inputs) for law in group.law("force")):
            raise Error(f"{group.names[0]}: an input sets its force directly, so its rate is not known.")
        return [
            group.follow("force", change(law, rates, forward=True), ports, jumps=True) for law in group.law("force")
        ]


def axes_of(block: Block) -> int:
    """2 for a block whose ends are pairs of points, and otherwise 1."""
    return 2 if isinstance(block, TwoAxisElement) else block.axes if isinstance(block, Point) else 1


def suffixes(block: Block) -> tuple[str, ...]:
    """What follows a port's name on each axis."""
    return ("",) if axes_of(block) == 1 else ("[0]", "[1]")
