"""The spring of a learned element: bilinear, with rounded corners. Its force rises with its deformation."""

from typing import Any, NamedTuple

from swaygraph.laws.functions import log, maximum, sqrt


class RoundedSpring(NamedTuple):
    """The stiffness is `inner` near zero, and passes to `outer` around a corner on each side, tension first.

    Everywhere it is a weighted mean of those three, so it is never negative unless one of them is.
    """

    inner: Any
    outer: tuple[Any, Any]
    corners: tuple[Any, Any]
    rounding: Any

    def _ramp(self, y: Any) -> tuple[Any, Any]:
        """A smooth max(0, y), and the root in it."""
        root = sqrt(y * y + self.rounding**2)
        return (y + root) / 2, root

    def force(self, e: Any) -> Any:
        secant = self.inner
        for side, outer, corner in zip((e, -e), self.outer, self.corners):
            (now, root), (at_rest, first) = self._ramp(side - corner), self._ramp(-corner)
            secant = secant + (outer - self.inner) * (now + at_rest) / (root + first)  # the ramp's mean slope
        return secant * e

    def energy(self, e: Any) -> Any:
        stored = self.inner * e * e / 2
        for side, outer, corner in zip((e, -e), self.outer, self.corners):
            (now, _), (at_rest, _) = self._ramp(side - corner), self._ramp(-corner)
            tail = self.rounding**2 / 4 * log(maximum(now / at_rest, 1e-300))
            stored = stored + (outer - self.inner) * (
                ((side - corner) * now + corner * at_rest) / 2 + tail - side * at_rest
            )
        return stored
