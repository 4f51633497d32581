"""Friction with elastic pre-sliding. `Coulomb` is the friction that sticks."""

from swaygraph.blocks.element import Element
from swaygraph.blocks.parameters import NonNegative, Positive
from swaygraph.laws.functions import exp


class Dahl(Element):
    """force = z, with z' = k (v - |v| z / friction)."""

    k: Positive
    friction: Positive

    states = friction_states = ("z",)

    def force(self, z: float) -> float:
        return z

    def rates(self, v: float, z: float) -> float:
        return self.k * (v - abs(v) * z * (1 / self.friction))

    def energy(self, z: float) -> float:
        return z**2 / (2 * self.k)


class LuGre(Element):
    """force = z + bristle_damping z' / k + c v, with z' = k (v - |v| z / g).

    g = friction + (static - friction) exp(-(v / stribeck)^2) falls from the `static` force to the sliding one.
    """

    k: Positive
    friction: Positive
    static: Positive
    stribeck: Positive
    bristle_damping: NonNegative = 0.0
    c: NonNegative = 0.0

    states = friction_states = ("z",)

    def _bending(self, v: float, z: float) -> float:
        """The rate at which the bristles bend."""
        return v - abs(v) * z / (self.friction + (self.static - self.friction) * exp(-((v / self.stribeck) ** 2)))

    def force(self, v: float, z: float) -> float:
        return z + self.bristle_damping * self._bending(v, z) + self.c * v

    def rates(self, v: float, z: float) -> float:
        return self.k * self._bending(v, z)

    def energy(self, z: float) -> float:
        return z**2 / (2 * self.k)
