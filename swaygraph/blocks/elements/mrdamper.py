"""The magnetorheological damper of Spencer, Dyke, Sain and Carlson (1997)."""

from typing import Self

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.boucwen import wen
from swaygraph.blocks.elements.passivity import Dissipative
from swaygraph.blocks.parameters import NonNegative, Positive


class MRDamper(Element):
    """The modified Bouc-Wen model, in the paper's notation and SI units, with the input `voltage`.

    force = c1 y' + k1 (d - x0),    y' = (alpha z + c0 v + k0 (d - y)) / (c0 + c1)
    z' = A w - gamma |w| sgn(z) |z|^n - beta w |z|^n,    w = v - y'
    u' = eta (voltage - u),    alpha = alpha_a + alpha_b |u|, and likewise c0 and c1
    """

    c0_a: NonNegative
    c0_b: NonNegative
    c1_a: Positive
    c1_b: NonNegative
    alpha_a: NonNegative
    alpha_b: NonNegative
    k0: NonNegative
    k1: float
    gamma: Dissipative
    beta: float
    A: Positive
    n: Positive
    eta: Positive
    x0: float = 0.0

    inputs = ("voltage",)
    states = ("y", "z", "u")

    @classmethod
    def prototype(cls, **changes: float) -> Self:
        """The paper's 3 kN damper, for 0 to 2.25 V, without its accumulator's preload (x0 = 0.143 m)."""
        published = cls(2100, 350, 28300, 295, 14000, 69500, 4690, 500, 363e4, 363e4, 301, 2, 190)
        return published.replace(changes)

    def _alpha(self, u: float) -> float:
        return self.alpha_a + self.alpha_b * abs(u)

    def _c1(self, u: float) -> float:
        return self.c1_a + self.c1_b * abs(u)

    def _flow(self, d: float, v: float, y: float, z: float, u: float) -> float:
        """y'."""
        c0 = self.c0_a + self.c0_b * abs(u)
        return (self._alpha(u) * z + c0 * v + self.k0 * (d - y)) / (c0 + self._c1(u))

    def force(self, d: float, v: float, y: float, z: float, u: float) -> float:
        return self._c1(u) * self._flow(d, v, y, z, u) + self.k1 * (d - self.x0)

    def rates(self, d: float, v: float, y: float, z: float, u: float, voltage: float) -> tuple[float, float, float]:
        flow = self._flow(d, v, y, z, u)
        return flow, wen(v - flow, z, self.A, self.gamma, self.beta, self.n), self.eta * (voltage - u)

    def energy(self, d: float, y: float, z: float, u: float) -> float:
        return (self.k0 * (d - y) ** 2 + self.k1 * d * (d - 2 * self.x0) + self._alpha(u) * z**2 / self.A) / 2
