"""Even samples that follow the straight lines through rows at uneven times, such as the corners of a load table."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from swaygraph.errors import Code, Error

TOLERANCE = 1e-3  # of the range of the values
_JUMP = 1e-5  # of the duration; a jump becomes a ramp over two such steps at most
_MOST = 10_000_000  # samples


def followed(times: np.ndarray, values: np.ndarray, step: float, hold: bool = False) -> tuple[np.ndarray, float]:
    """The samples and their step, which is `step` or as much finer as the corners need. `times` start at zero.

    Rows with the same time are a jump. With `hold`, each value lasts until the next row.
    """
    times, first, counts = np.unique(times, return_index=True, return_counts=True)
    before, after = values[first], values[first + counts - 1]
    if hold:
        before = np.append(after[0], after[:-1])
    else:
        before[0], after[-1] = after[0], before[-1]  # the signal is zero outside its rows anyway
    allowed, end = TOLERANCE * np.ptp(values), times[-1]
    jumps = np.abs(after - before) > allowed
    for dt in _steps(times, step):
        places = times / dt
        on_grid = np.abs(places - np.rint(places)) < 1e-6
        if dt > _JUMP * end * (1 + 1e-9) and (jumps & ~(on_grid & hold)).any():
            continue
        at = np.arange(round(places[-1]) + 1.0)
        if hold:
            even = after[np.searchsorted(places, at + 0.5) - 1]
            if (even[np.rint(places).astype(int)] == after)[jumps].all():
                return even, dt
            continue
        # Each jump is added to a line without jumps, as a ramp that is centred on it and so keeps the impulse.
        rises = (after - before) * jumps
        even = np.interp(at, places, after - np.cumsum(rises))
        if jumps.any():
            nearest = np.rint(places).astype(int)
            even += np.cumsum(np.bincount(nearest, rises)) - np.bincount(nearest, rises * (places - nearest + 0.5))
        beside = np.abs(np.interp(places[jumps, None] + (-1.5, 1.5), at, even) - np.c_[before, after][jumps])
        missed = np.abs(np.interp(places, at, even) - after)[~jumps]
        cut = abs(after[-1] * (places[-1] - at[-1])) > TOLERANCE * np.abs(even).sum()
        if not cut and missed.max(initial=0) <= allowed and beside.max(initial=0) <= 10 * allowed:
            return even, dt
    raise Error(
        f"its times are uneven, with rows as little as {np.diff(times).min():g} s apart or a jump, and following them "
        f"for {end:g} s would need over the limit of {_MOST:,} samples. Split the file, or give ",
        Code("dt="),
        " to smooth it to that step.",
    )


def _steps(times: np.ndarray, step: float) -> Iterator[float]:
    """Ever finer steps: the one suggested, parts of the longest that meets every row, and parts of the duration."""
    end, common = float(times[-1]), _common_step(times)
    yield step
    count = 2 * math.ceil(end / step)
    while count <= _MOST:
        if common and common <= 16 * count:
            break
        yield end / count
        count *= 2
    if common:
        for parts in (1, 2, 5, 10, 20, 50, *(m * 10**e for e in range(2, 7) for m in (1, 2, 5))):
            if common * parts <= _MOST:
                yield float(f"{end / (common * parts):.14g}")


def _common_step(times: np.ndarray) -> int:
    """The fewest equal steps that meet all the times, or 0 if that is over the limit."""
    count, shares = 1, times / times[-1]
    while (off := np.abs(shares * count - np.rint(shares * count)) > 1e-6).any():
        more = math.lcm(count, Fraction(shares[off.argmax()]).limit_denominator(_MOST).denominator)
        if not count < more <= _MOST:
            return 0
        count = more
    return count
