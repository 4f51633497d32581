"""Corners of a clean motion, where a hold or a ramp begins or ends. No difference should reach across one."""

from typing import NamedTuple

import numpy as np

from swaygraph.signals.correlated import slips
from swaygraph.signals.differentiation import difference

_ABRUPT = 1e-3  # beside a corner, a straight stretch bends by less than this share of the corner's bend
_CLEAN = 1e-5  # of the range; samples with less noise than this count as clean
_FEWEST = 16  # zigzags that show noise or rounding


class Corners(NamedTuple):
    at: np.ndarray
    """The samples at which a straight stretch begins or ends."""
    slopes: np.ndarray
    """The change per sample, at every sample."""
    straight: bool
    """Whether the motion is straight from each corner to the next."""


def corners(d: np.ndarray) -> Corners | None:
    """The corners of `d`, or None if it has none that can be told from noise or rounding."""
    if len(d) < 5:
        return None
    moves = d[1:] - d[:-1]
    bends = np.concatenate([[0], moves[1:] - moves[:-1], [0]])
    size, rounding = np.abs(bends), 1e-14 * np.abs(d).max()
    # A straight stretch takes four samples, because three in line may be an inflection. A hold takes three.
    slack = np.maximum(size[1:-2], size[2:-1])
    limit = _ABRUPT * size * (size > rounding / _ABRUPT)
    arrives, leaves = np.zeros((2, len(d)), bool)
    arrives[3:], leaves[:-3] = slack < limit[3:], slack < limit[:-3]
    if not moves.all():
        hold = (moves[1:] == 0) & (moves[:-1] == 0)
        arrives[2:] |= hold & (limit[2:] > 0)
        leaves[:-2] |= hold & (limit[:-2] > 0)
    if not len(at := np.flatnonzero(arrives | leaves)):
        return None
    span, sharpest, scatter = np.ptp(d), size[at].max(), np.median(np.abs(np.diff(bends, 2)))
    bent = size > min(_ABRUPT * sharpest, _CLEAN * span)
    if sharpest / 10 < scatter < span / 100 or _rough(bends, bent, span) or slips(d):
        return None
    slopes, straight = np.gradient(d), True
    for start, stop in zip([0, *(at + 1)], [*at, len(d)]):
        on_line = (start and leaves[start - 1]) or (stop < len(d) and arrives[stop])
        if stop - start > 1 and (not on_line or size[start:stop].max() > 8 * rounding):
            slopes[start:stop] = difference(d[start:stop])
            straight = straight and not bent[start + 1 : stop - 1].any()
    ends, starts = np.flatnonzero(arrives & ~leaves), np.flatnonzero(leaves & ~arrives)
    slopes[ends], slopes[starts] = moves[ends - 1], moves[starts]
    # A hold must have no velocity at all, since friction and a power law magnify the least of it.
    slopes[1:-1][(moves[1:] == 0) & (moves[:-1] == 0)] = 0
    slopes[np.abs(slopes) <= rounding] = 0
    return Corners(at, slopes, straight)


def _rough(bends: np.ndarray, bent: np.ndarray, span: float) -> bool:
    """Whether the samples zigzag as noise and rounding do. A few large jumps between holds are motion."""
    zigzags, count = np.count_nonzero(bent[1:] & bent[:-1] & (bends[1:] * bends[:-1] < 0)), np.count_nonzero(bent)
    jumps = count < len(bent) / 2 and np.mean(bends[bent] ** 2) > (span / 8) ** 2
    steps = bends[bent] / np.abs(bends[bent]).min()
    rounded = (zigzags >= 3 or count > max(_FEWEST, len(bent) / 2)) and np.abs(steps - np.rint(steps)).max() < 1e-6
    return bool((rounded or (zigzags >= _FEWEST and zigzags > count / 4)) and not jumps)


def peaks_between(d: np.ndarray, force: np.ndarray, timed: bool) -> dict[int, float]:
    """Where two lines meet in a peak or a trough between samples: its height, by the sample before it.

    A protocol that repeats its peak, or reaches it with a short step, has the same samples. The force tells them apart.
    """
    moves, changes = np.diff(d), np.diff(force)
    at = 2 + np.flatnonzero(moves[1:-3] * moves[3:-1] < 0)
    before, after = moves[at - 1], moves[at + 1]
    share = (moves[at] - after) / (before - after)  # of the interval, before the lines meet
    slack = np.maximum(abs(moves[at - 2] - before), abs(moves[at + 2] - after)) / abs(before - after)
    kept = np.minimum(share, 1 - share) > 10 * slack + 1e-9
    at, before, after, share = at[kept], before[kept], after[kept], share[kept]
    turning = share * changes[at - 1] + (1 - share) * changes[at + 1]
    direct = moves[at] * np.where(moves[at] * before > 0, changes[at - 1] / before, changes[at + 1] / after)
    # The steps of a test that is not timed may be of any size, so there the force must speak for the peaks.
    if np.linalg.norm(changes[at] - direct) <= (0.5 if timed else 1) * np.linalg.norm(changes[at] - turning):
        return {}
    return dict(zip(at.tolist(), (d[at] + share * before).tolist()))
