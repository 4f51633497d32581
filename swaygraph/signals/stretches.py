"""Ramps and holds beneath rounding or noise. Each is smoothed on its own, since one spline would ring at a corner."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swaygraph.signals.correlated import Disturbance
from swaygraph.signals.differentiation import difference, scatter
from swaygraph.signals.smoothing import curves

_SHORTEST = 5  # samples in a hold
_SHORTEST_NOISY = 32  # samples in a hold that has noise on it and a curve beside it
_REACH = 6  # samples beside a hold in which the motion must show
_STAIRS = 16  # jumps that make a staircase
_ABRUPT = 4  # tolerances; halving a smooth arc quarters its sag, so one of its sags falls below this


class Stretches(NamedTuple):
    d: np.ndarray
    """The displacement, less its rounding or noise as far as that can be told."""
    slopes: np.ndarray
    """The change per sample, at every sample."""
    straight: bool
    """Whether the motion is straight from each corner to the next."""


def stretches(d: np.ndarray) -> Stretches | None:
    """The motion, if it is made of straight lines or has holds that are no treads of its rounding."""
    if len(d) < 32 or not (span := np.ptp(d)):
        return None
    noise, step = scatter(np.diff(d, 4), 4), _resolution(d, span)
    if max(noise, step) < 1e-9 * span:
        return None
    if straight := lines(d, step, noise):
        return straight
    return _between_holds(d, step, noise) if noise < step else None


def noisy_holds(d: np.ndarray, errors: np.ndarray, width: int) -> Iterator[slice]:
    """Where a constant fits `d` as well as a curve does, which left these `errors` and has knots `width` apart."""
    shortest = max(_SHORTEST_NOISY, 3 * width)  # a curve is nearly level for less than this at its peaks
    size = shortest // 2
    if len(d) < shortest:
        return
    blocks, noises = (values[: len(d) // size * size].reshape(-1, size) for values in (d, errors))
    still = blocks.var(axis=1) * size < 2 * np.einsum("ij,ij->i", noises, noises)
    for start, stop in size * np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2):
        level, noise = np.median(blocks[start // size : stop // size].mean(axis=1)), errors[start:stop]
        variance, near = noise @ noise / len(noise), slice(max(0, start - shortest), stop + shortest)
        # The curve follows one part in `width` of white noise, and more of noise whose samples are alike.
        likeness = np.clip(noise[1:] @ noise[:-1] / (noise @ noise), 0, 0.98)
        allowance = variance * min(2, 4 / width * (1 + likeness) / (1 - likeness))
        # This sum rises along a hold and falls along a motion, so the hold is its greatest rise.
        sums = np.append(0, np.cumsum(allowance + errors[near] ** 2 - (d[near] - level) ** 2))
        last = near.start + int((sums - np.minimum.accumulate(sums)).argmax())
        first = near.start + int(sums[: last - near.start + 1].argmin())
        if last - first >= shortest and variance < (np.ptp(d) / 50) ** 2:
            # Beside a corner the curve rings or follows the noise, so the ends of the hold are judged by d alone.
            before, after = (
                int(np.append(0, np.cumsum(2 * variance - (side[: 2 * shortest] - level) ** 2)).argmax())
                for side in (d[:first][::-1], d[last:])
            )
            first, last = first - before, last + after
            yield slice(first if first >= _SHORTEST else 0, last if last <= len(d) - _SHORTEST else len(d))


def between_rests(d: np.ndarray, rests: list[slice], noise: Disturbance) -> Stretches:
    """Each rest at its mean, and each stretch between two of them less the `noise` that they show."""
    smooth, slopes = d.copy(), np.zeros(len(d))
    for rest in rests:
        smooth[rest] = d[rest].mean()
    for start, stop in zip([0, *(rest.stop for rest in rests)], [*(rest.start for rest in rests), len(d)]):
        part = d[start:stop]
        if len(part) >= 32 and (straight := lines(part, 0.0, noise.variance**0.5, fewest=1)):
            smooth[start:stop], slopes[start:stop] = straight.d, straight.slopes
        elif curve := next((one for one in curves(part, known=noise) if not one.doubtful), None):
            smooth[start:stop], slopes[start:stop] = curve.values, curve.slopes
        elif len(part):
            slopes[start:stop] = difference(part) if len(part) > 1 else np.gradient(smooth)[start]
    return Stretches(smooth, slopes, False)


def _resolution(d: np.ndarray, span: float) -> float:
    """The step to which `d` was rounded, or zero."""
    moves = d[1:] - d[:-1]
    sizes = np.abs(np.concatenate([moves, moves[1:] - moves[:-1]]))
    step = float(sizes.min(where=sizes > 5e-7 * span, initial=span))
    for counts in (part / step for part in (sizes[:256], sizes)):  # the first few settle most cases
        if (np.abs(counts - np.rint(counts)) >= 0.05 + 1e-3 * np.minimum(counts, 100)).any():
            return 0.0
    return step


def _between_holds(d: np.ndarray, step: float, noise: float) -> Stretches | None:
    """The holds as they are, and each stretch between two of them smoothed."""
    changes = np.flatnonzero(d[1:] != d[:-1])
    first, last = np.append(0, changes + 1), np.append(changes, len(d) - 1)
    # Within a quarter of its length from the tread at the peak of a smooth curve, the curve falls by few steps.
    # The reach is limited because the last tread of a motion that dies away has no end.
    reach = np.minimum((last - first) // 4, _REACH)
    beside = d[np.clip([first - reach, last + reach], 0, len(d) - 1)]
    held = (last - first >= _SHORTEST - 1) & (np.abs(beside - d[first]).max(axis=0) > 4.5 * step)
    first, last = first[held], last[held]
    # Where one jump leads from hold to hold, each sample was logged several times.
    if not len(first) or np.count_nonzero(first[1:] - last[:-1] == 1) > len(first) / 4:
        return None
    smooth, slopes, straight = d.copy(), np.zeros(len(d)), True
    for start, stop in zip([0, *last], [*first, len(d) - 1]):
        if stop > start:
            part = d[start : stop + 1]
            found = lines(part, step, noise, fewest=1) or _curve(part, step)
            smooth[start + 1 : stop], slopes[start : stop + 1] = found.d[1:-1], found.slopes
            straight = straight and found.straight
    slopes[np.concatenate([first[first > 0], last[last < len(d) - 1]])] /= 2
    return Stretches(smooth, slopes, straight)


def _curve(d: np.ndarray, step: float) -> Stretches:
    """A curve between two samples that belong to holds, and so need not lie on it."""
    smooth, slopes, inner = d.copy(), np.gradient(d), d[1:-1]
    if curve := next(curves(inner), None):
        smooth[1:-1], slopes[1:-1] = curve.values, curve.slopes
    elif len(inner) >= 32 or (len(inner) > 8 and np.abs(np.diff(inner, 3)).max() > 8 * step):
        slopes[1:-1] = difference(inner)  # on a brief and gentle curve, it would only magnify the rounding
    return Stretches(smooth, slopes, False)


def lines(d: np.ndarray, step: float, noise: float, fewest: int = 2) -> Stretches | None:
    """Least-squares lines from corner to corner, if they leave no more than the rounding and the noise."""
    tolerance = 2 * step + 9 * noise
    knots = _vertices(d, tolerance) if fewest == 1 or np.ptp(d) > 12 * tolerance else None
    if knots is None or len(knots) <= fewest:
        return None
    if _is_staircase(d, knots, tolerance):
        return None
    variance = step**2 / 12 + noise**2
    fits = [_line(d, start, stop, variance) for start, stop in itertools.pairwise(knots)]
    for i in range(len(fits) - 2, 0, -1):
        # A chord across a corner is no line of its own: its samples lie on the lines that meet there.
        crossing, own = _crossing(fits[i - 1], fits[i + 1]), np.arange(knots[i], knots[i + 1] + 1)
        if len(own) <= _SHORTEST and own[0] - 1 < crossing < own[-1] + 1:
            level, rate = np.where(own[:, None] < crossing, fits[i - 1], fits[i + 1]).T
            if abs(level + rate * own - d[own]).max() <= tolerance / 2:
                del fits[i], knots[i]
    for i, pair in enumerate(itertools.pairwise(fits), 1):
        crossing = _crossing(*pair)  # the lines cross nearer to the corner than the furthest sample lies
        if knots[i - 1] + 0.5 < crossing < knots[i + 1] - 0.5:
            knots[i] = round(crossing)
    levels, rates = np.array([_line(d, start, stop, variance) for start, stop in itertools.pairwise(knots)]).T
    at = np.array(knots[1:-1], int)
    line = np.append(np.arange(len(rates)).repeat(np.diff(knots)), len(rates) - 1)
    arriving, leaving = levels[:-1] + rates[:-1] * at, levels[1:] + rates[1:] * at
    line[at] -= abs(arriving - d[at]) < abs(leaving - d[at])  # the sample at a corner lies on the nearer of its lines
    slopes = rates[line]
    smooth = levels[line] + slopes * np.arange(len(d))
    if np.mean((smooth - d) ** 2) > 1.5 * variance:
        return None
    on_both = abs(arriving - leaving) <= 3 * variance**0.5
    slopes[at[on_both]] = (rates[1:] + rates[:-1])[on_both] / 2
    return Stretches(smooth, slopes, True)


def _crossing(one: tuple[float, float], other: tuple[float, float]) -> float:
    """The sample number at which two lines meet."""
    return (other[0] - one[0]) / (one[1] - other[1]) if one[1] != other[1] else np.inf


def _is_staircase(d: np.ndarray, knots: list[int], tolerance: float) -> bool:
    """Whether the motion is nearly all in many jumps, as it is where noise lies on the treads of a coarse rounding."""
    rises = np.abs(np.diff(d[knots]))
    jumps = rises[(np.diff(knots) == 1) & (rises > tolerance)]
    return len(jumps) >= _STAIRS and jumps.sum() > rises.sum() / 2


def _line(d: np.ndarray, start: int, stop: int, variance: float) -> tuple[float, float]:
    """The value at sample zero and the slope of a line. A slope that noise could explain is that of a hold."""
    if stop - start > _SHORTEST:  # the samples at the ends may lie beyond the corners
        start, stop = start + 1, stop - 1
    part, middle = d[start : stop + 1], (start + stop) / 2
    offsets = np.arange(start, stop + 1) - middle
    spread = offsets @ offsets
    slope = offsets @ (part - part[0]) / spread
    if slope**2 * spread < 16 * variance:
        slope = 0.0
    return float(part.mean() - slope * middle), float(slope)


def _vertices(d: np.ndarray, tolerance: float) -> list[int] | None:
    """The ends and corners, by splitting each chord at its furthest sample. None as soon as a curve shows."""
    knots, pending, short = [0], list[int](), 0
    while knots[-1] < len(d) - 1:
        if not pending:  # a chord reaches well past the next corner, but not through the whole of a long test
            start, stop = knots[-1], knots[-1] + 64
            while stop < len(d) and _furthest(d, start, stop)[1] <= _ABRUPT * tolerance:
                stop += 3 * (stop - start)
            stop += 3 * (stop - start)
            pending = [_furthest(d, start, stop)[0] if stop < len(d) else len(d) - 1]
        start, stop = knots[-1], pending[-1]
        at, sag = _furthest(d, start, stop)
        if tolerance < sag < _ABRUPT * tolerance and stop - start > 16:
            # A line sags like an arc if one of its ends lies just beyond a corner, but not once the ends are left out.
            inner = _furthest(d, start + 1, stop - 1)[1]
            sag = inner if inner < min(0.7 * sag, tolerance) else sag
        if sag <= tolerance:
            short = short + 1 if stop - start < _SHORTEST - 1 else 0
            if short > 3:
                return None
            knots.append(pending.pop())
        elif sag < _ABRUPT * tolerance and min(at - start, stop - at) > max(2, (stop - start) / 8):
            return None
        else:
            pending.append(at)
    kept = [0]
    for knot, following in itertools.pairwise(knots[1:]):
        # A chord that is parallel to a line, or that ends just beyond its corner, splits the line anywhere.
        inset = int(min(knot - kept[-1], following - knot) > 2)
        if _furthest(d, kept[-1] + inset, following - inset)[1] > tolerance:
            kept.append(knot)
    return [*kept, knots[-1]]


def _furthest(d: np.ndarray, start: int, stop: int) -> tuple[int, float]:
    """The sample that is furthest from a chord, and its distance."""
    gaps = np.abs(d[start:stop] - d[start] - (d[stop] - d[start]) / (stop - start) * np.arange(stop - start))
    at = int(gaps.argmax())
    return start + at, float(gaps[at])
