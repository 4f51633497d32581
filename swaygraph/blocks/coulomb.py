"""Dry friction that sticks."""

from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.element import Element
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive
from swaygraph.laws.functions import maximum, sign, where

_BREAKAWAY = 1 + 1e-10  # enough for the first acceleration to stand out from rounding


class Coulomb(Element):
    """force = friction sgn(v) while it slides. At rest it takes any force up to `friction` and does not move at all.

    `slip` is the direction of sliding, or 0. While it is 0 the force is the unknown that keeps d'' at zero.
    Speeds under `rest` and accelerations under `steady` may be rounding errors; the solver supplies both.
    """

    friction: Positive

    states = ("slip",)
    in_series = "With a linear brace it is Bilinear(k=brace, fy=friction); otherwise put a small Mass at the joint."

    @property
    def variables(self) -> tuple[str, ...]:
        return (*super().variables, "reaction", "rest", "steady")

    @property
    def order(self) -> int:
        return 2

    def force(self, reaction: float) -> float:
        return reaction

    def residual(self, a: float, slip: float, reaction: float) -> float:
        return where(slip == 0, a, self.friction * slip - reaction)

    def rates(self) -> float:
        return 0

    def settle(self, v: float, a: float, slip: float, reaction: float, rest: float, steady: float) -> float:
        holding, sliding = (self.events(v, a, each, reaction, rest, steady) for each in (0, slip))
        released = where(abs(v) > rest, sign(v), where(holding < 0, sign(reaction), 0))
        return where(slip == 0, released, where(sliding < 0, 0, slip))

    def events(self, v: float, a: float, slip: float, reaction: float, rest: float, steady: float) -> float:
        # Just after breaking away, v may still point backward by a rounding error; a tells that apart from stopping.
        moving = where(abs(v) > rest, v * slip, maximum(v * slip, where(a * slip > -steady, rest, -rest)))
        return where(slip == 0, _BREAKAWAY * self.friction - abs(reaction), moving)

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit = group.circuit
        reaction, residual = circuit.unknown(group.names, "force", redundant=True)
        rest, steady = circuit.threshold(group.names, "rest", 1e-12), circuit.threshold(group.names, "steady", 1e-9)
        circuit.sliders.append((rest, steady, reaction))
        ports = super().lower(group, ports | {"reaction": reaction, "rest": rest, "steady": steady})
        circuit.add(residual, group.apply("residual", ("force",), ports)["force"])
        return ports
