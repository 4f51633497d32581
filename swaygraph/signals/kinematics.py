"""What a test's samples say of its motion. The velocity at the samples and the path between them both come from here.

The displacement suggests what it is: clean with corners, straight lines under noise, or a curve under some error.
The force is the witness. It felt the true motion and none of the errors of the displacement's sensor.
"""

from typing import NamedTuple

import numpy as np

from swaygraph.signals.corners import corners
from swaygraph.signals.correlated import is_gaussian, ticks
from swaygraph.signals.differentiation import difference, scatter
from swaygraph.signals.digits import Rounding, coarsest
from swaygraph.signals.interference import hum, refuse_dropout, without_spikes
from swaygraph.signals.rests import noise_in, rests
from swaygraph.signals.smoothing import Curve, curves
from swaygraph.signals.stretches import Stretches, between_rests, noisy_holds, stretches

_ENOUGH = 2000  # samples, to judge what is the same all through a test
_FEWEST = 12  # small reversals from which to judge
_PARTS = 16  # stretches of a test, whose disagreement gives a standard error
_BELIEVABLE = 0.01  # of the standard deviation of d; few sensors have more noise
_FAR = 0.05  # of the same; a curve that misses the motion by more does not show its velocity either
_STEADY = 0.05  # of the standard deviation of the force; in a rest it varies less, or only by white noise


class Kinematics(NamedTuple):
    d: np.ndarray
    """The displacement at the samples, less the errors of measurement."""
    slopes: np.ndarray
    """The velocity at the samples, as a change per sample."""
    tangents: np.ndarray | None
    """The slopes of the cubics that join the samples, or None if straight lines do."""
    vertices: bool = False
    """Whether each sample is a corner, at which the velocity has no one value."""


def analyse(d: np.ndarray, force: np.ndarray, lasting: bool = True, timed: bool = True) -> Kinematics:
    """The motion of a test. Without `lasting`, rounding, hum and slips are not sought.

    In a test that is not `timed`, the steps may be of any size, so that roughness alone is no sign of an error.
    """
    if (times := ticks(d)) is not None and _moves_between(times, force):
        return _through_readings(times, d, force, timed)
    if lasting and timed and (tone := hum(d, force)) is not None:
        return analyse(d - tone, force)
    sharp = corners(d)
    if lasting and not (sharp and sharp.straight) and (rounding := coarsest(d)):
        found = analyse(rounding.even, force, timed=timed)
        if not np.array_equal(found.d, rounding.even):
            return _with_small_cycles(found, rounding, d, force, timed)
    rested = _beside_rests(d, force)
    if timed and not rested:
        refuse_dropout(d, force)
    if sharp and not rested:  # noise that was filtered heavily can look clean beside a corner
        slopes = _sided(sharp.slopes, force)
        return Kinematics(d, slopes, None if sharp.straight else _monotone(d, sharp.slopes, sharp.at))
    moves = d[1:] - d[:-1]
    if np.count_nonzero(moves[1:] * moves[:-1] < 0) > len(d) / 2 and _is_protocol(moves):
        return _as_given(d, force)
    if parts := stretches(d) or rested:
        level = np.flatnonzero(parts.d[1:] == parts.d[:-1])
        tangents = None if parts.straight else _monotone(parts.d, parts.slopes, level)
        found = Kinematics(parts.d, _sided(parts.slopes, force), tangents)
    elif curve := next((one for one in curves(d, lasting) if _removes_no_motion(one, d, force)), None):
        found = Kinematics(curve.values, curve.slopes, curve.slopes)
        found = _with_holds(found, d, force, d - curve.values, curve.width)
    else:
        found = _as_given(d, force)
        if found.tangents is None or len(d) < 3:
            return found
        return _with_holds(found, d, force, np.diff(moves, prepend=moves[0], append=moves[-1]) / 6**0.5, 1)
    if not timed and _hesitations(d) < _hesitations(found.d, stops=False) + _FEWEST:
        return _as_given(d, force)
    if (moved := (d - found.d).std()) > _BELIEVABLE * d.std() and _follows_in_rank(d - found.d, force):
        return Kinematics(d, found.slopes if moved < _FAR * d.std() else np.gradient(d), None)
    if _shares_reversals(d, found.d, force) or _follows_roughness(d, found.d, force):
        return Kinematics(d, found.slopes, None)
    return found


def _sided(slopes: np.ndarray, force: np.ndarray) -> np.ndarray:
    """The slopes, where a sample on two lines has that of one line if the force jumps on its other side."""
    steps = np.diff(slopes)
    at = 2 + np.flatnonzero(abs(steps[1:-2] - steps[2:-1]) < 1e-6 * abs(steps[1:-2]))
    at = at[np.maximum(abs(steps[at - 2]), abs(steps[at + 1])) < 1e-3 * abs(steps[at])]
    before, after = (abs(force[at] - 2 * force[at + side] + force[at + 2 * side]) for side in (-1, 1))
    jumps = np.maximum(before, after) > np.maximum(8 * np.minimum(before, after), 0.02 * force.std())
    slopes = slopes.copy()
    slopes[at[jumps]] = slopes[(at + np.where(before < after, -1, 1))[jumps]]
    return slopes


def _hesitations(d: np.ndarray, stops: bool = True) -> int:
    """How often `d` turns back, and with `stops` also how often it stops or starts."""
    signs = np.sign(d[1:] - d[:-1])
    return int(np.count_nonzero(np.diff(signs if stops else signs[signs != 0])))


def _moves_between(times: np.ndarray, force: np.ndarray) -> bool:
    """Whether the force changes as much between the readings of `d` as across them, and does not jump with them."""
    starts, length = np.ceil(times[1:-1] - 1e-6).astype(int), round(times[1] - times[0])
    half = length // 2
    before = (half + 1) // 2

    def power(first: int, lag: int) -> float:
        return float(
            np.mean((force.take(starts + first + lag, mode="clip") - force.take(starts + first, mode="clip")) ** 2)
        )

    across, between = power(-before, half), power(half - before, half)
    return across / 2 < between < 2 * across and 1.5 * power(-1, 1) < power(-before, length)


def _through_readings(times: np.ndarray, d: np.ndarray, force: np.ndarray, timed: bool) -> Kinematics:
    """The motion of the readings alone, at every sample of the logger that repeated them."""
    from scipy.interpolate import CubicHermiteSpline, make_interp_spline

    period, samples = times[1] - times[0], np.arange(len(d))
    readings = d[(times + period / 2).astype(int).clip(0, len(d) - 1)]
    found = analyse(readings, np.interp(times, samples, force), timed=timed)
    if found.tangents is None:
        path = make_interp_spline(times, found.d, k=1)
        return Kinematics(path(samples), path(samples, 1), None)
    path = CubicHermiteSpline(times, found.d, found.tangents / period)
    return Kinematics(path(samples), slopes := path(samples, 1), slopes)


def _with_small_cycles(
    found: Kinematics, rounding: Rounding, d: np.ndarray, force: np.ndarray, timed: bool
) -> Kinematics:
    """What was `found` from the coarsest rounding, with the cycles that stay within a finer one analysed again."""
    smooth, slopes = found.d.copy(), found.slopes.copy()
    tangents = None if found.tangents is None else found.tangents.copy()
    for start, stop in np.flatnonzero(np.diff(rounding.fine, prepend=False, append=False)).reshape(-1, 2):
        part = d[start:stop]
        if 64 <= len(part) < len(d) and np.abs(np.diff(part)).sum() > 1.5 * np.ptp(part):
            own = analyse(part, force[start:stop], timed=timed)
            inner = slice(4 * (start > 0), len(part) - 4 * (stop < len(d)))  # a curve is least sure at its ends
            smooth[start:stop][inner], slopes[start:stop][inner] = own.d[inner], own.slopes[inner]
            if tangents is not None:
                tangents[start:stop][inner] = (own.slopes if own.tangents is None else own.tangents)[inner]
    return Kinematics(smooth, slopes, tangents)


def _beside_rests(d: np.ndarray, force: np.ndarray) -> Stretches | None:
    """The motion, if it has rests with noise on `d`, in which the force is steady and ignores that noise."""
    still, found = [], rests(d)
    if found and (mended := without_spikes(d, force, noise_in(d, found).variance ** 0.5)) is not d:
        d, found = mended, rests(mended)
    for rest in found:
        held = force[rest][(edge := (rest.stop - rest.start) // 8) : -edge]
        steady = held.std() <= max(_STEADY * force.std(), 1.5 * scatter(np.diff(held, 2), 2))
        if steady and not _is_felt(d[rest], difference(d[rest]), force[rest]):
            still.append(rest)
    return between_rests(d, still, noise_in(d, still)) if still else None


def _is_felt(d: np.ndarray, slopes: np.ndarray, force: np.ndarray) -> bool:
    """Whether the force follows the displacement or the velocity in what seems to be a hold."""
    edge = len(d) // 8  # where the force may still feel the motion beside the hold
    rows = np.array([d, slopes, force - force[edge]])[:, edge:-edge]
    rows -= rows.mean(axis=1, keepdims=True)
    gains, doubts = _gains(rows[:2], rows[2])
    return bool((abs(gains) > 5 * doubts).any())


def _with_holds(found: Kinematics, d: np.ndarray, force: np.ndarray, errors: np.ndarray, width: int) -> Kinematics:
    """The curve, at rest wherever `d` is constant within its noise and the force follows nothing of that noise.

    `width` is the distance between the knots of the curve, which is 1 if it runs through every sample.
    """
    smooth, slopes = found.d.copy(), found.slopes.copy()
    for hold in noisy_holds(d, errors, width):
        edge = (hold.stop - hold.start) // 8
        middle = d[hold][edge:-edge]
        # Where no curve was smoothed, only its distribution tells noise from a small, fast tone.
        noise = width > 1 or (np.ptp(middle) > 0 and is_gaussian(middle - middle.mean()))
        if noise and not _is_felt(d[hold], found.slopes[hold], force[hold]):
            smooth[hold], slopes[hold] = d[hold].mean(), 0
    return Kinematics(smooth, slopes, slopes)


def _as_given(d: np.ndarray, force: np.ndarray) -> Kinematics:
    """A curve through the samples, unless they are the peaks and steps of a protocol or too far apart to show one."""
    slopes, moves = difference(d), d[1:] - d[:-1]
    bends = moves[1:] - moves[:-1]
    protocol = _is_protocol(moves)
    # The fourth differences of a sine over its second ones are 1 at six samples to a cycle, and 2 at four.
    coarseness = np.inf
    if len(d) > 4 and (bending := bends @ bends / len(bends)):
        coarseness = np.sqrt(np.mean(np.diff(bends, 2) ** 2) / bending) if protocol or bending > d.var() / 25 else 0
    if coarseness <= 2.2 and not protocol:
        return Kinematics(d, slopes, slopes)
    # A sine of six samples to a cycle can have the very samples of a protocol. Only the force tells them apart.
    vertices = not _opposed(moves, np.diff(force))
    return Kinematics(d, slopes, None if vertices or coarseness > 1.5 else slopes, vertices)


def _is_protocol(moves: np.ndarray) -> bool:
    """Whether the motion turns, stops, starts or keeps its speed at every sample."""
    return bool(((moves[1:] * moves[:-1] <= 0) | (abs(moves[1:] - moves[:-1]) <= 1e-9 * abs(moves[1:]))).all())


def _monotone(d: np.ndarray, slopes: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The slopes, limited at and beside some samples so that a cubic does not overshoot there."""
    slopes, at = slopes.copy(), np.add.outer(at, (-1, 0, 1)).clip(1, len(d) - 2)
    before, after = d[at] - d[at - 1], d[at + 1] - d[at]
    limit = 3 * np.minimum(abs(before), abs(after)) * (before * after > 0)
    slopes[at] = np.clip(slopes[at], -limit, limit)
    return slopes


def _removes_no_motion(curve: Curve, d: np.ndarray, force: np.ndarray) -> bool:
    """Whether the force bears out that what the curve leaves out of `d` is an error.

    The force has a stiffness and a damping for the curve, and it has others for what was left out. These are zero for
    an error, and alike for a motion. Where they are half as large, smoothing takes as much motion as it takes error.
    """
    every = len(d) // _ENOUGH | 1
    kept = np.array([curve.values[::every], curve.slopes[::every], force[::every]])
    kept -= kept.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("ij,ij->i", kept, kept))
    spare = 0 if curve.doubtful else max(0, len(d) - _ENOUGH) // 2
    part = slice(spare, len(d) - spare)
    if not spreads.all() or not (lost := d[part] - curve.values[part]).any():
        return not curve.doubtful
    slow, units = _gains(kept[:2], kept[2])[0], spreads[2] / spreads[:2]
    rows = np.array([lost, difference(lost), force[part] - slow[0] * curve.values[part] - slow[1] * curve.slopes[part]])
    radian = round(np.sqrt(lost @ lost / (rows[1] @ rows[1] + 1e-300))) or 1  # in samples, of what was lost

    def gains(lag: int) -> np.ndarray:
        """At periods of a few lags. Means leave out what is faster, and differences the slow part of a force."""
        lag, bends = min(lag, len(lost) // 32), rows
        if lag > 1:
            bends = np.cumsum(rows, axis=1)
        for _ in range(2 + (lag > 1)):
            bends = bends[:, lag:] - bends[:, :-lag]
        return _gains(bends[:2], bends[2]) / units

    quick, errors = gains(radian)
    if not curve.doubtful:  # a force that was computed from d shares its errors, but shows no speed in them
        return not max(0.5, 3 * errors[1]) < quick[1] * np.sign(slow[1]) < 2
    slower, its_errors = gains(
        min(8 * radian, max(radian, curve.width // 8))
    )  # white noise may hide a motion from the first
    felt = (abs(quick) > np.maximum(0.1, 2.5 * errors)) | (abs(slower) > np.maximum(0.25, 3 * its_errors))
    slow = abs(slow) / units
    return bool(not felt.any() and ((slow > 0.3) & (abs(quick) + 2 * errors < slow / 2)).any())


def _gains(causes: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """The least-squares gain on each cause, and its standard error."""
    sizes = np.sqrt(np.einsum("ij,ij->i", causes, causes))
    sizes[sizes == 0] = 1
    inverse = np.linalg.inv(causes @ causes.T / sizes / sizes[:, None] + 1e-12 * np.eye(2)) / sizes / sizes[:, None]
    gains = inverse @ (causes @ effect)
    parts = np.add.reduceat(causes * (effect - gains @ causes), len(effect) * np.arange(_PARTS) // _PARTS, axis=1)
    return np.array([gains, np.linalg.norm(inverse @ parts, axis=1)])


def _follows_roughness(d: np.ndarray, smooth: np.ndarray, force: np.ndarray) -> bool:
    """Whether the force is at least half as stiff for what smoothing takes out of `d` as for the rest."""
    every = len(d) // _ENOUGH | 1
    moves, kept, changes = (values[1::every] - values[:-1:every] for values in (d, smooth, force))
    (slow, rough), (_, doubt) = _gains(np.array([kept, moves - kept]), changes)
    return bool(rough * np.sign(slow) > max(abs(slow) / 2, 3 * doubt))


def _follows_in_rank(lost: np.ndarray, force: np.ndarray) -> bool:
    """Whether the force bends where `lost` does. Ranks show that even if the stiffness varies, as in hysteresis."""
    bends = np.diff([lost, force], 2)[:, :: len(lost) // _ENOUGH | 1]
    if not np.ptp(bends, axis=1).all():
        return False
    ranks = [np.searchsorted(np.sort(row), row) for row in bends]
    # Neighbouring bends share samples, which doubles the variance of the correlation.
    return bool(abs(np.asarray(np.corrcoef(ranks))[0, 1]) > max(0.15, 3 * np.sqrt(2 / bends.shape[1])))


def _shares_reversals(d: np.ndarray, smooth: np.ndarray, force: np.ndarray) -> bool:
    """Whether the force has the small reversals and holds that smoothing takes out of `d`."""
    moves, changes = d[1:] - d[:-1], force[1:] - force[:-1]
    lost = np.flatnonzero(np.sign(moves) != np.sign(smooth[1:] - smooth[:-1]))
    lost = lost[:: len(lost) // _ENOUGH + 1]
    if len(lost) < _FEWEST or _opposed(moves[lost], changes[lost]):
        return False
    return all(
        np.count_nonzero(moves[at] * changes[at]) >= 0.3 * np.count_nonzero(moves[at]) for at in (lost, slice(None))
    )


def _opposed(moves: np.ndarray, changes: np.ndarray) -> bool:
    """Whether over a tenth of the changes in force go another way than d. Under noise, half of them do."""
    return bool(np.mean((changes != 0) & (np.sign(changes) != np.sign(moves))) > 0.1)
