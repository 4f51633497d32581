"""A backbone that hardens to a cap and then softens, and the force and work along a path that leads onto it.

Everything here is for one side of a loop, mirrored so that its force is positive.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from swaygraph.laws.functions import maximum, minimum, where

Corner = tuple[float, float]
"""A deformation and a force."""


def ratio(rise: float, run: float) -> float:
    """rise / run, or zero unless `run` is positive."""
    return where(run > 0, rise / where(run > 0, run, 1), 0)


class Backbone(NamedTuple):
    """The lower of the lines `rising + hardening x` and `falling - softening x`, but no lower than `residual`."""

    rising: float
    hardening: float
    falling: float
    softening: float
    residual: float

    def force(self, x: float) -> float:
        return maximum(self.residual, minimum(self.rising + self.hardening * x, self.falling - self.softening * x))

    def point(self, x: float) -> Corner:
        return x, self.force(x)

    @property
    def cap(self) -> float:
        """The deformation at which the two lines cross."""
        return ratio(self.falling - self.rising, self.hardening + self.softening)

    def meet(self, start: Corner, stiffness: float) -> float:
        """The deformation at which a line from `start` reaches the backbone."""
        x, force = start
        rising = ratio(self.rising + self.hardening * x - force, stiffness - self.hardening)
        falling = (self.falling - self.softening * x - force) / (stiffness + self.softening)
        return x + maximum(0, maximum((self.residual - force) / stiffness, minimum(rising, falling)))

    def work(self, start: float, end: float) -> float:
        leaves = ratio(self.residual - self.rising, self.hardening)
        returns = ratio(self.falling - self.residual, self.softening)
        corners = [start]
        for corner in (leaves, self.cap, returns):
            corners.append(maximum(corners[-1], minimum(corner, end)))
        return sum((b - a) * self.force((a + b) / 2) for a, b in itertools.pairwise([*corners, end]))


class Reloading(NamedTuple):
    """Straight lines through `points`, of which the last is on the backbone, and then the backbone."""

    points: Sequence[Corner]
    backbone: Backbone

    def force(self, x: float) -> float:
        force = self.backbone.force(x)
        for first, second in reversed(list(itertools.pairwise(self.points))):
            force = where(x < second[0], between(first, second, x), force)
        return force

    def work(self, x: float) -> float:
        """From the first point to x."""
        joins = self.points[-1][0]
        work = self.backbone.work(joins, maximum(joins, x))
        for first, second in itertools.pairwise(self.points):
            end = maximum(first[0], minimum(x, second[0]))
            work += (end - first[0]) * (first[1] + between(first, second, end)) / 2
        return work


def between(first: Corner, second: Corner, x: float) -> float:
    """The force at x on the line through two points."""
    return first[1] + ratio(second[1] - first[1], second[0] - first[0]) * (x - first[0])
