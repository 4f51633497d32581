"""A function of a signal, given as a table."""

from typing import Any

from swaygraph.blocks.tables import Tabulated, check_table, interpolated
from swaygraph.blocks.values import Row
from swaygraph.laws.functions import clip


class Lookup(Tabulated):
    """y = `values` interpolated at u between the `points`, and held beyond them."""

    points: Row
    values: Row

    def check(self) -> None:
        check_table("Lookup", points=self.points, values=self.values)

    @property
    def _points(self) -> tuple[Any, Any]:
        return self.points, self.values

    def output(self, u: float) -> float:
        return interpolated(clip(u, self.points[0], self.points[-1]), self.points, self.values)
