"""An elastic spring given as a table."""

from typing import Any

from swaygraph.blocks.element import Element
from swaygraph.blocks.tables import area, check_table, interpolated
from swaygraph.blocks.values import Row
from swaygraph.errors import Error
from swaygraph.laws.functions import where


class PiecewiseLinear(Element):
    """An elastic spring through the points (displacements[i], forces[i]). The outer segments go on past the table.

    A table without negative displacements starts from the origin and is `mirrored` into compression.
    """

    displacements: Row
    forces: Row
    mirrored: bool | None = None

    def check(self) -> None:
        fields = vars(self)
        if self.mirrored is None:
            fields["mirrored"] = bool(self.displacements[0] >= 0)
        if self.mirrored and self.displacements[0] == self.forces[0] == 0 and len(self.displacements) > 1:
            fields.update(displacements=self.displacements[1:], forces=self.forces[1:])
        if self.mirrored and self.displacements[0] <= 0:
            raise Error(
                f"PiecewiseLinear: a mirrored table starts at the origin, not at displacements[0] = "
                f"{self.displacements[0]:g}. Give both sides, or mirrored=False.",
                parameter="displacements",
            )
        check_table("PiecewiseLinear", displacements=self._points[0], forces=self._points[1])

    @property
    def _points(self) -> tuple[list[Any], list[Any]]:
        origin = [0.0] if self.mirrored else []
        return [*origin, *self.displacements], [*origin, *self.forces]

    def force(self, d: float) -> float:
        side = where(d < 0, -1, 1) if self.mirrored else 1
        return side * interpolated(side * d, *self._points)

    def energy(self, d: float) -> float:
        return area(abs(d) if self.mirrored else d, *self._points) - area(0.0, *self._points)
