"""Laws given as a table of points joined by straight lines."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.element import Element
from swaygraph.blocks.values import Row
from swaygraph.errors import Error
from swaygraph.laws.expression import Expr, parameter, variable
from swaygraph.laws.functions import clip, maximum, minimum, where

MAX_POINTS = 1000
_MOST_SPIKES = 16


def _check_table(kind: str, **columns: Sequence[float]) -> None:
    (across, xs), (up, ys) = columns.items()
    if len(xs) != len(ys):
        raise Error(f"{kind} has {len(xs)} {across} and {len(ys)} {up}; give as many of each.")
    if not 2 <= len(xs) <= MAX_POINTS:
        raise Error(f"{kind} has {len(xs)} point(s); give from 2 to {MAX_POINTS:,}.")
    if (np.diff(xs) <= 0).any():
        i = int(np.argmax(np.diff(xs) <= 0))
        raise Error(f"{kind}: the {across} must increase, but {xs[i + 1]:g} follows {xs[i]:g}.")


def _segments(x: Any, xs: Sequence[Any], ys: Sequence[Any]) -> Iterator[tuple[Any, Any, Any]]:
    """For each segment: the height at its start, its slope, and how much of it lies before x. The outer two go on."""
    for i, ((left, low), (right, high)) in enumerate(itertools.pairwise(zip(xs, ys))):
        reached = maximum(left, x) if i else x
        yield low, (high - low) / (right - left), (minimum(right, reached) if i < len(xs) - 2 else reached) - left


def _interpolated(x: Any, xs: Sequence[Any], ys: Sequence[Any]) -> Any:
    return ys[0] + sum(slope * run for _, slope, run in _segments(x, xs, ys))


def _area(x: Any, xs: Sequence[Any], ys: Sequence[Any]) -> Any:
    return sum(run * (low + slope * run / 2) for low, slope, run in _segments(x, xs, ys))


def _spikes(xs: Sequence[float], ys: Sequence[float]) -> tuple[int, ...]:
    """The points at which a table turns back so soon that one step could pass over the whole turn."""
    x, slopes = np.array(xs), np.sign(np.diff(ys))
    sloping = np.flatnonzero(slopes)
    turns = [(i, j) for i, j in itertools.pairwise(sloping.tolist()) if slopes[i] != slopes[j]]
    alone = len(turns) == 1 and ys[0] == ys[-1]
    return tuple(j for i, j in turns if alone or x[j + 1] - x[i] < 0.05 * np.abs(x).max())[:_MOST_SPIKES]


class _Table(Block):
    """A table whose narrow turns end a step."""

    @property
    def _points(self) -> tuple[Any, Any]:
        raise NotImplementedError

    @functools.cached_property
    def _turns(self) -> tuple[int, ...]:
        return _spikes(*self._points)

    @property
    def kind(self) -> Any:
        return *super().kind, self._turns

    def law(self, method: str) -> tuple[Expr, ...]:
        if method != "_kinks":
            return super().law(method)
        field, mirrored = next(iter(self.fields)), bool(getattr(self, "mirrored", False))
        knots = [parameter(f"{field}[{i - mirrored}]") for i in self._turns]
        return tuple(variable(self.variables[0]) - way * knot for knot in knots for way in (1, -1)[: 1 + mirrored])


class PiecewiseLinear(_Table, Element):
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
                f"{self.displacements[0]:g}. Give both sides, or mirrored=False."
            )
        _check_table("PiecewiseLinear", displacements=self._points[0], forces=self._points[1])

    @property
    def _points(self) -> tuple[list[Any], list[Any]]:
        origin = [0.0] if self.mirrored else []
        return [*origin, *self.displacements], [*origin, *self.forces]

    def force(self, d: float) -> float:
        way = where(d < 0, -1, 1) if self.mirrored else 1
        return way * _interpolated(way * d, *self._points)

    def energy(self, d: float) -> float:
        return _area(abs(d) if self.mirrored else d, *self._points) - _area(0.0, *self._points)


class Lookup(_Table):
    """y = `values` interpolated at u between the `points`, and held beyond them."""

    points: Row
    values: Row

    def check(self) -> None:
        _check_table("Lookup", points=self.points, values=self.values)

    @property
    def _points(self) -> tuple[Any, Any]:
        return self.points, self.values

    def output(self, u: float) -> float:
        return _interpolated(clip(u, self.points[0], self.points[-1]), self.points, self.values)
