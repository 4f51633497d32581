"""The flag-shaped loop of a post-tensioned joint, a self-centring brace or a shape-memory alloy."""

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.deterioration import STILL
from swaygraph.blocks.parameters import BelowOne, NonNegative, Positive, Share
from swaygraph.errors import Error
from swaygraph.laws.functions import clip, maximum, minimum


class SelfCentering(Element):
    """Stiffness k up to the force fy, where it opens with the stiffness hardening k. It closes at beta fy less.

    force = k (d - opening - slipped). A fuse slips for good whenever the flag's own deformation reaches `slip`. Past
    the total deformation `bearing`, it only adds the stiffness bearing_ratio k.
    """

    k: Positive
    fy: Positive
    hardening: BelowOne = 0.0
    beta: Share = 0.5
    slip: Positive | None = None
    bearing: Positive | None = None
    bearing_ratio: NonNegative = 1.0

    states = ("opening", "slipped")

    def check(self) -> None:
        for name in ("slip", "bearing"):
            if (value := getattr(self, name)) is not None and value < self.fy / self.k:
                raise Error(
                    f"SelfCentering: {name} is {value:g}, and it only opens at {self.fy / self.k:g}. Give the total "
                    f"deformation at which {name} begins.",
                    parameter=name,
                )

    def _free(self, d: float) -> float:
        return d if self.bearing is None else clip(d, -self.bearing, self.bearing)

    def force(self, d: float, opening: float, slipped: float) -> float:
        opening, slipped = self.settle(d, opening, slipped)
        return self.k * (self._free(d) - opening - slipped + self.bearing_ratio * (d - self._free(d)))

    def rates(self) -> tuple[float, float]:
        return 0, 0

    def settle(self, d: float, opening: float, slipped: float) -> tuple[float, float]:
        """Exact after any move in one direction."""
        d, dy = self._free(d), self.fy / self.k
        if self.slip is not None:
            slipped = clip(slipped, d - self.slip, d + self.slip)
            d = d - slipped
        outward, inward = ((1 - self.hardening) * (d - clip(d, -at, at)) for at in (dy, (1 - self.beta) * dy))
        return maximum(minimum(outward, inward), minimum(opening, maximum(outward, inward))), slipped

    def events(self, v: float) -> float:
        return v + STILL * self.fy / self.k

    def energy(self, d: float, opening: float, slipped: float) -> float:
        """Unloading gives back what lies under the flag."""
        pressed, (opening, slipped) = d - self._free(d), self.settle(d, opening, slipped)
        elastic = self._free(d) - opening - slipped
        closing = (1 - self.beta) * self.fy + self.k * self.hardening / (1 - self.hardening) * abs(opening) / 2
        return closing * abs(opening) + self.k * (
            elastic**2 / 2 + (elastic + self.bearing_ratio * pressed / 2) * pressed
        )
