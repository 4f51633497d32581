"""Elements without memory."""

from swaygraph.blocks.element import Element
from swaygraph.blocks.parameters import NonNegative


class Spring(Element):
    """force = k d. A negative k stands for P-delta or a negative-stiffness device."""

    k: float

    def force(self, d: float) -> float:
        return self.k * d

    def energy(self, d: float) -> float:
        return self.k * d**2 / 2


class Damper(Element):
    """force = c v."""

    c: float

    def force(self, v: float) -> float:
        return self.c * v


class Inerter(Element):
    """force = b d''. The inertance b, in kg, takes no load from the ground motion."""

    b: NonNegative

    def force(self, a: float) -> float:
        return self.b * a

    def energy(self, v: float) -> float:
        return self.b * v**2 / 2


class Duffing(Element):
    """force = k d + k3 d^3 + c v."""

    k: float
    k3: float
    c: float = 0.0

    def force(self, d: float, v: float) -> float:
        return self.k * d + self.k3 * d**3 + self.c * v

    def energy(self, d: float) -> float:
        return self.k * d**2 / 2 + self.k3 * d**4 / 4
