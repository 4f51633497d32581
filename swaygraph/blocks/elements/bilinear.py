"""Elastoplasticity with kinematic hardening."""

from swaygraph.blocks.element import Element
from swaygraph.blocks.parameters import BelowOne, Positive
from swaygraph.laws.functions import clip, sign, where


class Bilinear(Element):
    """Stiffness k up to the yield force fy, and hardening k beyond it; unloading is elastic.

    force = hardening k d + z, where z is the force in an elastic, perfectly plastic spring. Within a step z may pass
    its limit, which keeps the rates continuous; the force and the next step see it clipped.
    """

    k: Positive
    fy: Positive
    hardening: BelowOne = 0.0

    states = ("z", "yielding")
    hints = ("yielding",)

    def _plastic(self, z: float) -> float:
        limit = (1 - self.hardening) * self.fy
        return clip(z, -limit, limit)

    def force(self, d: float, z: float) -> float:
        return self.hardening * self.k * d + self._plastic(z)

    def rates(self, v: float, yielding: float) -> tuple[float, float]:
        return where(yielding * v > 0, 0, (1 - self.hardening) * self.k * v), 0

    def settle(self, v: float, z: float, yielding: float) -> tuple[float, float]:
        near = 1 - 1e-5 * (yielding * v > 0)  # an implicit step leaves z at its limit only to within its tolerance
        return self._plastic(z), where(abs(z) >= near * (1 - self.hardening) * self.fy, sign(z), 0)

    def energy(self, d: float, z: float) -> float:
        return self.hardening * self.k * d**2 / 2 + z**2 / (2 * (1 - self.hardening) * self.k)
