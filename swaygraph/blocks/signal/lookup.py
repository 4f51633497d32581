"""A function of a signal, given as a table."""

from swaygraph.blocks.block import Block
from swaygraph.blocks.tables import check_table, interpolated
from swaygraph.blocks.values import Row
from swaygraph.laws.functions import clip


class Lookup(Block):
    """y = `values` interpolated at u between the `points`, and held beyond them."""

    points: Row
    values: Row

    def check(self) -> None:
        check_table("Lookup", points=self.points, values=self.values)

    def output(self, u: float) -> float:
        return interpolated(clip(u, self.points[0], self.points[-1]), self.points, self.values)
