"""Contact across a gap, for pounding, moat walls and slack cables."""

from typing import Annotated, Any

from swaygraph.blocks.element import Element
from swaygraph.blocks.parameters import NonNegative, Positive
from swaygraph.blocks.values import one_of
from swaygraph.laws.functions import copysign, maximum, where

SIDES = {"compression": (-1,), "tension": (1,), "both": (-1, 1)}


def push(stop: Any, depth: float, speed: float, touching: float) -> float:
    """Contact begins and ends between steps, so within each the law goes on smoothly past the stop's face."""
    elastic = stop.k * copysign(abs(depth) ** stop.exponent, depth)
    pressed = maximum(0, elastic)
    # At the face itself the law keeps its kink, from which a linear analysis takes the stiffness.
    return where(touching, elastic + maximum(stop.c * speed, -pressed), where(depth < 1e-40, pressed, 0))


class Gap(Element):
    """A stop that is met at d = -gap (`side="compression"`), at d = gap (`"tension"`), or at `"both"`.

    At a depth p into the stop it pushes back with k p^exponent + c p', and it never holds on. An exponent of 1.5 is
    Hertz contact. The state `contact` is the sign of d at the stop that is being touched, or 0.
    """

    k: Positive
    gap: NonNegative
    c: NonNegative = 0.0
    side: Annotated[str, one_of(SIDES)] = "compression"
    exponent: Positive = 1.0

    states = ("contact",)

    def _depths(self, d: float) -> dict[int, float]:
        return {sign: sign * d - self.gap for sign in SIDES[self.side]}

    def force(self, d: float, v: float, contact: float) -> float:
        return sum(sign * push(self, depth, sign * v, contact * sign > 0) for sign, depth in self._depths(d).items())

    def rates(self) -> float:
        return 0

    def settle(self, d: float, contact: float) -> float:
        return sum(where(clearance < 0, sign, 0) for sign, clearance in zip(SIDES[self.side], self.events(d, contact)))

    def events(self, d: float, contact: float) -> tuple[float, ...]:
        """A stop that is touched without any force, as beside another that is open, is not left by a rounding error."""
        return tuple(-depth - where(contact * sign > 0, 1e-12 * self.gap, 0) for sign, depth in self._depths(d).items())

    def energy(self, d: float) -> float:
        power = self.exponent + 1
        return sum(self.k * abs(maximum(0, depth)) ** power / power for depth in self._depths(d).values())
