"""Fluid dampers."""

from collections.abc import Callable

from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.element import Element
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive
from swaygraph.laws.expression import ONE, Expr, expression, parameter, variable
from swaygraph.laws.functions import maximum, where

_LEAST = 1e-24
"""Below this, a power law with no finite slope at rest is linear."""


class Maxwell(Element):
    """A spring k and a dashpot c in series: force = z, with z' = k (v - z / c)."""

    k: Positive
    c: Positive

    states = ("z",)

    def force(self, z: float) -> float:
        return z

    def rates(self, v: float, z: float) -> float:
        return self.k * (v - z / self.c)

    def energy(self, z: float) -> float:
        return z**2 / (2 * self.k)


class Viscous(Element):
    """A power-law dashpot: force = c sgn(v) |v|^exponent.

    On a brace of stiffness k: force = z, with z' = k (v - sgn(z) |z / c|^(1 / exponent)).
    """

    c: Positive
    exponent: Positive
    k: Positive | None = None

    @property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.k is None else ("z",)

    def law(self, method: str) -> tuple[Expr, ...]:
        return super().law(method) if self.states or method == "force" else ()

    @property
    def force(self) -> Callable[[float], float]:
        return self._unbraced if self.k is None else self._braced

    def _unbraced(self, v: float) -> float:
        return self.c * _odd_power(v, self.exponent)

    def _braced(self, z: float) -> float:
        return z

    def attach(self, group: Group, ports: Ports) -> Ports:
        """Implicit steps need a slope that they can follow, so the solver chooses where the law turns linear."""
        circuit = group.circuit
        may_change = bool(circuit.chosen) and (group.argument("exponent").positions >= 0).any()
        if circuit.slow and type(self) is Viscous:  # any dashpot gives way in the end, and a linear one does so soonest
            group.stand_ins[parameter("exponent")] = ONE
        elif self.k is None and (may_change or (group["exponent"] < 1).any()):
            if circuit.impulsive and type(self) is Viscous and (group["exponent"] <= 1).all():
                force = circuit.dissipator(group.names, ports["v"], group["c"][:, 0], group["exponent"][:, 0])
                return self._enter(group, ports | {"force": force})
            ports = ports | {"creep": circuit.threshold(group.names, "creep", 1e-7)}
            circuit.dashpots.append((ports["creep"], ports["d"], ports["v"]))
            group.stand_ins[expression(_LEAST)] = variable("creep")
        return super().attach(group, ports)

    def rates(self, v: float, z: float) -> float:
        flow = _odd_power(z * (1 / self.c), 1 / self.exponent)
        return self.k * (v - flow)  # type: ignore[operator]

    def energy(self, z: float) -> float:
        return z**2 / (2 * self.k)  # type: ignore[operator]


def _odd_power(x: float, power: float) -> float:
    """sgn(x) |x|^power. Where that would rise vertically from zero, it is a straight line up to |x| = `_LEAST`."""
    return x * abs(maximum(where(power < 1, _LEAST, 0), abs(x))) ** (power - 1)
