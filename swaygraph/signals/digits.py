"""Samples that were saved with a few significant digits, so that their rounding is ten times coarser in each decade."""

from typing import NamedTuple

import numpy as np

_OUTER = 16  # distinct values that show the step at an end of the range
_INNER = 4  # distinct values that show the next finer step
_SLACK = 0.02  # of a step, for values that have passed through single precision


class Rounding(NamedTuple):
    even: np.ndarray
    """The samples, all rounded to the coarsest step."""
    fine: np.ndarray
    """Whether each sample was given with a finer step."""


def coarsest(d: np.ndarray) -> Rounding | None:
    """The rounding of `d`, if its step changes tenfold. The unit and the zero may have been changed afterwards."""
    levels = np.unique(d)
    if len(levels) < 4 * _OUTER:
        return None
    step, ordered = max(((_step(side), side) for side in (levels, levels[::-1])), key=lambda pair: pair[0])
    if not 1e-6 < step / (levels[-1] - levels[0]) < 1 / 64:
        return None
    # The gaps are tested, and not the values, so that an error in the step does not add up.
    gaps = np.abs(np.diff(ordered)) / step
    off = np.flatnonzero(~_whole(gaps))
    if len(off) < _OUTER or not _whole(10 * gaps[off[0] : off[0] + _INNER]).all():
        return None
    step = abs(ordered[off[0]] - ordered[0]) / np.rint(gaps[: off[0]]).sum()
    low, high = sorted(ordered[[off[0] + 1, off[-1] + (off[-1] == len(gaps) - 1)]])
    return Rounding(ordered[0] + step * np.rint((d - ordered[0]) / step), (low <= d) & (d <= high))


def _step(ordered: np.ndarray) -> float:
    """The step between the first of these distinct values, or zero if they lie on no grid."""
    gaps = np.abs(np.diff(ordered[:_OUTER]))
    for step in (10 * gaps.min(), gaps.min()):  # only a few values may reach into the last decade
        if _whole(gaps / gaps.min()).all() and _whole(gaps[:2] / step).all():
            return float(step)
    return 0.0


def _whole(counts: np.ndarray) -> np.ndarray:
    return (np.abs(counts - np.rint(counts)) < _SLACK) & (counts > 0.5)
