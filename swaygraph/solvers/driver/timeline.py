"""The times at which steps must end: the inputs' breakpoints, the ticks, and the output times."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.errors import Error
from swaygraph.native.jit import inline
from swaygraph.signals.waveform import Pieces
from swaygraph.solvers.context import OUTPUT, RESOLUTION, TICK, March

MAX_TIMES = 100_000_000
_FEWEST, _EARLY, _EARLY_CONTROLLED, _STRIDE = 200, 40, 600, 7
Grid = tuple[float, float, int, float]
"""(start, spacing, count, end)"""


class Timeline(NamedTuple):
    times: np.ndarray
    flags: np.ndarray
    outputs: np.ndarray
    checks: int
    """At least the number of breakpoints that `is_checked`."""
    spacing: float
    """Between the breakpoints, if they are evenly spaced; else 0."""


@inline
def is_checked(run: March) -> bool:
    """Whether two passes are compared at this breakpoint. Errors persist, so a share of a long run's is enough.

    Error-controlled steps are dearer, and their errors more erratic, so they are compared more often.
    """
    return run.interval < (_EARLY_CONTROLLED if run.tolerance else _EARLY) or run.interval % _STRIDE == 0


def timeline(
    sources: Sequence[Pieces], duration: float, dt: float | None, periods: tuple, delays: tuple, checked: bool
) -> Timeline:
    """`dt` spaces the outputs, if there are any. A `checked` run gets enough breakpoints to compare two passes at."""
    grids = {(p.start, p.width, 1 if p.smooth else len(p.coefficients), p.end) for p in sources}
    size = sum(grid[2] for grid in grids) + sum(duration / step for step in (dt, *periods, *delays[:1]) if step)
    if size > MAX_TIMES:
        raise Error(
            f"The run would stop at {size:,.0f} times, and {MAX_TIMES:,} is the limit. "
            "Shorten it, or use a larger dt, sample period or delay."
        )
    for start, width, count, _ in grids:
        latest = duration if delays else min(start + width * (count - 1), duration)
        if count > 1 and start < duration and width < 10 * RESOLUTION * latest:
            raise Error(
                f"An input changes within {width:g} s, and at t = {latest:g} s so short a time is lost in rounding. "
                "Make the pulse wider and lower, with the same impulse, or start it earlier in a shorter run."
            )
    return (_remembered if size < 50_000 else _build)(frozenset(grids), duration, dt, periods, checked)


def _multiples(step: float, duration: float) -> np.ndarray:
    return step * np.arange(math.floor(duration / step * (1 + RESOLUTION)) + 1)


def _build(grids: frozenset[Grid], duration: float, dt: float | None, periods: tuple, checked: bool) -> Timeline:
    outputs = _multiples(dt, duration) if dt else np.zeros(0)
    ticks = np.concatenate([np.zeros(0), *(_multiples(period, duration) for period in periods)])
    joints = [np.append(start + width * np.arange(count), end) for start, width, count, end in grids]
    times = _distinct([np.zeros(1), ticks, *joints, outputs], duration)
    if checked and np.diff(times).max() > duration / _FEWEST:
        parts = np.ceil(np.diff(times) * (_FEWEST / duration) - 1e-6).clip(1).astype(int)
        times = np.interp(np.arange(parts.sum() + 1), np.append(0, parts.cumsum()), times)
    flags = np.zeros(len(times), dtype=np.int64)
    for flag, marked in ((OUTPUT, outputs), (TICK, ticks)):
        flags[np.minimum(np.searchsorted(times, marked * (1 - 2 * RESOLUTION)), len(times) - 1)] |= flag
    spacing = duration / (len(times) - 1) if np.ptp(np.diff(times)) <= 1e-14 * duration else 0.0
    return Timeline(
        times, flags, outputs, checked * (min(_EARLY_CONTROLLED, len(times)) + len(times) // _STRIDE + 1), spacing
    )


def _distinct(parts: list[np.ndarray], duration: float) -> np.ndarray:
    times = np.sort(np.concatenate(parts), kind="stable")
    times = times[(times >= 0) & (times < duration * (1 - RESOLUTION))]
    return np.append(times[np.diff(times, prepend=-np.inf) > RESOLUTION * times], duration)


_remembered = functools.lru_cache(maxsize=64)(_build)
