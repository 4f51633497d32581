"""Cyclic tests whose uneven times only say when each reading was taken."""

import numpy as np

from swaygraph.signals.readers.grid import Grid

_SLOW = 1.0  # seconds between readings
_CUT = 0.002  # of the range; an even step that misses a reading by more has cut a corner of the loop


def is_read_by_steps(grid: Grid, d: np.ndarray, force: np.ndarray) -> bool:
    """Whether a test is better taken row by row, as quasi-static, than at an even step.

    Nothing says where a specimen yielded or turned between two readings, so samples made up there would bias a fit.
    """
    if grid.times is None or len(d) < 4:
        return False
    steps, moves = np.diff(grid.times), np.diff(d)
    work = moves * np.diff(force)
    cyclic = min((np.maximum.accumulate(x) - x).max() for x in (d, -d)) > 0.1 * np.ptp(d)
    viscous = min(work[work > 0].sum(), -work[work < 0].sum()) > 0.05 * np.abs(work).sum()
    stepped = _change(moves) < 0.02 and _change(steps) > 0.1
    if not cyclic or viscous or not (stepped or np.median(steps) >= _SLOW):
        return False
    if not stepped and _is_smooth(grid.times, d) and _is_smooth(grid.times, force):
        return False

    def is_cut(values: np.ndarray, times: np.ndarray) -> bool:
        even = grid.even(values, "smooth")
        kept = np.interp(times / grid.dt, np.arange(len(even)), even)
        return bool(np.abs(kept - values).max() > _CUT * np.ptp(values))

    return is_cut(d, grid.times) or is_cut(force, grid.times)


def _is_smooth(times: np.ndarray, values: np.ndarray) -> bool:
    """Whether a curve in time through every other reading meets the rest, within 1% of the range."""
    from scipy.interpolate import CubicSpline

    times, first = np.unique(times, return_index=True)
    if len(times) < 8:
        return False
    missed = CubicSpline(times[::2], values[first][::2])(times) - values[first]
    return bool(np.abs(missed[2:-3]).max() < 0.01 * np.ptp(values))


def _change(steps: np.ndarray) -> float:
    """The usual share by which a step differs from the one before."""
    return float(np.median(np.abs(np.diff(steps)) / np.maximum(np.abs(steps[1:]), 1e-300)))
