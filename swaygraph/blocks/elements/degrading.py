"""Bouc-Wen hysteresis that degrades and pinches, after Baber and Noori, with Foliente's pinching function."""

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.boucwen import wen
from swaygraph.blocks.elements.passivity import Dissipative
from swaygraph.blocks.parameters import BelowOne, NonNegative, Positive
from swaygraph.errors import Error
from swaygraph.laws.functions import exp, maximum, sign


class DegradingBoucWen(Element):
    """force = hardening k d + z. With z_y = (1 - hardening) fy, r = z / z_y and d_y = fy / k:

        r' d_y = (h / eta) (v - nu (beta |v| sgn(r) + (1 - beta) v) |r|^n),    e' d_y = r v
        nu = 1 + strength_loss e,    eta = 1 + stiffness_loss e
        h = 1 - zeta exp(-((r sgn(v) - pinch_level nu^(-1/n)) / width)^2)
        zeta = pinching (1 - exp(-pinch_rate e)),    width = (pinch_width + pinch_growth e) (pinch_coupling + zeta)

    The state `e` is the hysteretic work in units of z_y d_y. With the defaults this is `BoucWen.from_yield`.
    """

    k: Positive
    fy: Positive
    hardening: BelowOne = 0.0
    n: Positive = 2.0
    beta: Positive = 0.5
    strength_loss: NonNegative = 0.0
    stiffness_loss: NonNegative = 0.0
    pinching: NonNegative = 0.0
    pinch_rate: NonNegative = 1.0
    pinch_level: Dissipative = 0.1
    pinch_width: Positive = 0.2
    pinch_growth: NonNegative = 0.0
    pinch_coupling: Positive = 0.5

    states = ("z", "e")

    def check(self) -> None:
        if self.pinching >= 1:
            raise Error(
                f"DegradingBoucWen: pinching is {self.pinching:g}; it must be less than 1.", parameter="pinching"
            )

    def force(self, d: float, z: float) -> float:
        return self.hardening * self.k * d + z

    def rates(self, v: float, z: float, e: float) -> tuple[float, float]:
        r, work = z * (1 / ((1 - self.hardening) * self.fy)), maximum(0, e)
        nu, eta = 1 + self.strength_loss * work, 1 + self.stiffness_loss * work
        zeta = self.pinching * (1 - exp(-self.pinch_rate * work))
        width = (self.pinch_width + self.pinch_growth * work) * (self.pinch_coupling + zeta)
        h = 1 - zeta * exp(-(((r * sign(v) - self.pinch_level * nu ** (-1 / self.n)) / width) ** 2))
        slope = wen(v, r, 1, nu * self.beta, nu * (1 - self.beta), self.n)
        return (1 - self.hardening) * self.k * h / eta * slope, self.k / self.fy * r * v

    def energy(self, d: float, z: float, e: float) -> float:
        unloading = (1 - self.hardening) * self.k / (1 + self.stiffness_loss * maximum(0, e))
        return self.hardening * self.k * d**2 / 2 + z**2 / (2 * unloading)
