"""How the default finds a derivative: by estimates of rising accuracy, until two agree."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from swaygraph.solvers.context import LARGEST

T = TypeVar("T")
ROUGH = 100
"""How many times the tolerance a derivative may be off by where a law has a kink, and steps converge at first order."""
NOISE = 1e-9
_QUICK = 6  # gaps that close by this factor are on their way to the full accuracy
_CANCELLED = 0.01
"""A derivative that is a smaller share than this of the terms that it sums is measured against that share."""


class Unsettled(Exception):
    """No two estimates agreed. The arguments are the entry in which the last two differ most, and by how much."""


def agreed(estimates: Iterable[T], gaps: Callable[[T, T], np.ndarray], rtol: float, smooth: bool) -> T:
    """The first estimate whose `gaps` to the one before are within `rtol`.

    Where the laws are not `smooth` and the gaps close only slowly, or at the last estimate, `ROUGH` times that will do.
    Errors at kinks are erratic, and two estimates may agree by luck, so then the two before must have been close too.
    """
    before, earlier, gap, close = None, math.inf, np.full(1, math.inf), False
    for estimate in estimates:
        if before is not None:
            gap = np.nan_to_num(gaps(before, estimate), nan=math.inf)
            most, loose = gap.max(initial=0), rtol * (0 if smooth else ROUGH)
            close = most <= loose / 2 and earlier <= loose
            if most <= rtol or (close and earlier <= _QUICK * most):
                return estimate
            earlier = most
        before = estimate
    if close and before is not None:
        return before
    raise Unsettled(int(gap.argmax()), float(gap.max()))


def gradient_gaps(before: np.ndarray, after: np.ndarray, peers: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each entry of a gradient, its change as a share of the largest among its peers, in the given `units`.

    Both estimates have a second row, with the size of the terms that were summed.
    """
    sizes = np.zeros(len(peers))
    np.maximum.at(sizes, peers, units * np.maximum(np.abs(after[0]), _CANCELLED * after[1]))
    return shares(units * np.abs(after[0] - before[0]), sizes[peers])


def tangent_gaps(before: np.ndarray, after: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """In each direction, over all times. A port is measured against the size of its own `outputs` first."""
    if not max(np.abs(before).max(), np.abs(after).max()) < LARGEST or not np.isfinite(before + after).all():
        return np.full(after.shape[2], np.inf)
    ports = np.linalg.norm(outputs, axis=0) + np.linalg.norm(after, axis=0).max(1) * NOISE
    change, size = (
        np.nan_to_num(shares(np.linalg.norm(each, axis=0), ports[:, None])) for each in (after - before, after)
    )
    return shares(change, np.maximum(size, 0.01 * size.max(axis=0)) + NOISE * size.max()).max(axis=0)


def shares(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.where(parts == 0, 0.0, parts / wholes)
