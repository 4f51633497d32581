"""A point with a name."""

import functools
from typing import Annotated

from swaygraph.blocks.block import Block, vector
from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.errors import Error


def _axes(value: int, name: str) -> int:
    if value not in (1, 2):
        raise Error(f"{name} is {value!r:.60}; it must be 1, or 2 for a pair of points.")
    return int(value)


class Point(Block):
    """A name for the point, or the pair of points, that it is added `between`. It has no mass and no stiffness.

    It has the ports of a `Mass`, so it can be read, loaded and attached to like one. `Model.add` sets `axes`.
    """

    axes: Annotated[int, _axes] = 1

    ends = 1

    def _entries(self, *ports: str) -> tuple[str, ...]:
        return ports if self.axes == 1 else tuple(entry for port in ports for entry in vector(port, 2))

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._entries("force")

    @property
    def summing(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.inputs

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._entries("x", "v", "a", "a_abs")

    def lower(self, group: Group, ports: Ports) -> Ports:
        return ports
