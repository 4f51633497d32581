"""What `PiecewiseLinear` and `Lookup` share: a table of points joined by straight lines."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.errors import Error
from swaygraph.laws.expression import Expr, parameter, variable
from swaygraph.laws.functions import maximum, minimum

MAX_POINTS = 1000
_MOST_SPIKES = 16


def check_table(kind: str, **columns: Sequence[float]) -> None:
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


def interpolated(x: Any, xs: Sequence[Any], ys: Sequence[Any]) -> Any:
    return ys[0] + sum(slope * run for _, slope, run in _segments(x, xs, ys))


def area(x: Any, xs: Sequence[Any], ys: Sequence[Any]) -> Any:
    return sum(run * (low + slope * run / 2) for low, slope, run in _segments(x, xs, ys))


def _spikes(xs: Sequence[float], ys: Sequence[float]) -> tuple[int, ...]:
    """The points at which a table turns back so soon that one step could pass over the whole turn."""
    x, slopes = np.array(xs), np.sign(np.diff(ys))
    sloping = np.flatnonzero(slopes)
    turns = [(i, j) for i, j in itertools.pairwise(sloping.tolist()) if slopes[i] != slopes[j]]
    alone = len(turns) == 1 and ys[0] == ys[-1]
    return tuple(j for i, j in turns if alone or x[j + 1] - x[i] < 0.05 * np.abs(x).max())[:_MOST_SPIKES]


class Tabulated(Block):
    """A block whose law is a table. Each narrow turn of the table ends a step."""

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
        return tuple(variable(self.variables[0]) - side * knot for knot in knots for side in (1, -1)[: 1 + mirrored])
