"""What `PiecewiseLinear` and `Lookup` share: a table of points joined by straight lines."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.laws.functions import maximum, minimum

MAX_POINTS = 1000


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
