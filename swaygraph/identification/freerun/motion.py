"""An imposed motion: a displacement and any other inputs, at the samples and between them."""

import dataclasses
import functools
import math
import weakref
from collections.abc import Mapping, Sequence

import numpy as np

from swaygraph.errors import Error
from swaygraph.identification.freerun.march import Track
from swaygraph.identification.freerun.smoothing import roughness, smoothed
from swaygraph.signals.corners import Corners, corners
from swaygraph.signals.differentiation import derivative, difference, is_felt, underlying
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.stretches import stretches
from swaygraph.signals.waveform import Waveform

CREEP = 1e-30
"""In a quasi-static test a force sees the velocity times this: its sign, and nothing of its size."""


def creep(d: np.ndarray) -> np.ndarray:
    """The velocity of a quasi-static test. It has the sign of the last move before each sample, and starts at zero."""
    moves = np.diff(d, prepend=d[0])
    return CREEP * moves[np.maximum.accumulate(np.where(moves != 0, np.arange(len(d)), 0))]


def deviation(values: np.ndarray) -> float:
    """`values.std()`, in a third of the time."""
    centred = values - values.sum() / len(values)
    return math.sqrt(centred @ centred / len(values))


def hermite(values: np.ndarray, slopes: np.ndarray | None, dt: float) -> np.ndarray:
    """For each interval, a cubic in powers of the time since its start. Without `slopes` it is a straight line."""
    chord = (values[1:] - values[:-1]) / dt
    before, after = (chord, chord) if slopes is None else (slopes[:-1], slopes[1:])
    bends = (3 * (chord - before) + before - after) / dt, (before + after - 2 * chord) / dt**2
    return np.array([values[:-1], before, *bends]).T.copy()


def divides(step: float, span: float) -> bool:
    """Whether `span` is a whole number of steps."""
    return abs(math.remainder(span, step)) <= 1e-12 * span


@dataclasses.dataclass(frozen=True, eq=False)
class Motion:
    """`d`, `v` and `inputs` at samples `dt` apart. The inputs are straight between samples.

    So is d, unless it is `curved`: a cubic through d with the slopes `tangents`, or with the slopes that d itself has.
    An element's states follow that line or curve, and at each sample its force reads the sample's `v` and `a`.
    """

    dt: float
    d: np.ndarray
    v: np.ndarray
    inputs: Mapping[str, np.ndarray]
    curved: bool = True
    tangents: np.ndarray | None = None
    quasi_static: bool = False
    noise: float = 0.0
    """The standard deviation of the noise that was smoothed out of d."""
    held: bool = False
    """Whether d keeps each value until it jumps to the next."""
    path: "Motion | None" = None
    """The signal that d was read from, at its own samples, if it has corners or jumps between these."""
    signals: Mapping[str, Waveform | None] = dataclasses.field(default_factory=dict)
    """What each input was read from, if it is not straight between these samples."""

    @functools.cached_property
    def a(self) -> np.ndarray:
        return derivative(self.v, self.dt)

    @functools.cached_property
    def cubics(self) -> np.ndarray:
        """For each interval, the coefficients of d in powers of the time since its start."""
        if not self.curved:
            return hermite(self.d, None, self.dt)
        return hermite(self.d, derivative(self.d, self.dt) if self.tangents is None else self.tangents, self.dt)

    def complete(self, inputs: Sequence[str]) -> bool:
        """Whether the samples tell all that happens between them, to d and to these inputs."""
        whole = self.path is None or (not self.path.held and divides(self.dt, self.path.dt))
        return whole and all(self.signal(name) is None for name in inputs)

    @functools.cached_property
    def statistics(self) -> tuple[float, float, float, float]:
        """The range and the standard deviation of d, its RMS change from sample to sample, and its RMS slope."""
        changes = self.d[1:] - self.d[:-1]
        stride = math.sqrt(changes @ changes / len(changes))
        return self.d.max() - self.d.min(), deviation(self.d), stride, stride / self.dt

    @functools.cached_property
    def _tracks(self) -> dict[tuple[str, ...], Track]:
        return {}

    def track(self, columns: tuple[str, ...]) -> Track:
        """As `march` reads it."""
        if columns not in self._tracks:
            arrays = {"cubics": self.cubics, "samples": np.array([self[name] for name in columns]).T.copy()}
            self._tracks[columns] = Track(size=len(self.d), dt=self.dt, curved=self.curved, **arrays)
        return self._tracks[columns]

    def within(self, prefix: str) -> "Motion":
        """As the part of a sum with this prefix sees it, where the data name an input for that part alone."""
        own = {name.removeprefix(prefix): name for name in self.inputs if prefix and name.startswith(prefix)}
        if not own:
            return self
        inputs = {**self.inputs, **{short: self.inputs[name] for short, name in own.items()}}
        signals = {**self.signals, **{short: self.signals.get(name) for short, name in own.items()}}
        return dataclasses.replace(self, inputs=inputs, signals=signals)

    def signal(self, name: str) -> Waveform | None:
        """The entry of `signals` for an input of a block."""
        return self.signals.get(self._key(name))

    def __getitem__(self, name: str) -> np.ndarray:
        """The samples of a law's argument."""
        return getattr(self, name) if name in ("d", "v", "a") else self.inputs[self._key(name)]

    def _key(self, name: str) -> str:
        """A part of a sum finds its input by the last word of its name."""
        for key in (name, name.rpartition(".")[2]):
            if key in self.inputs:
                return key
        raise Error(
            f"The block has the input {name!r}, and the data have {', '.join(map(repr, self.inputs)) or 'none'}. "
            f"Give it as inputs={{{name.rpartition('.')[2]!r}: ...}}."
        )


def straight_through(d: np.ndarray, dt: float | None) -> Motion:
    """The motion along straight lines from sample to sample."""
    v = creep(d) if dt is None else _velocity(d, dt)
    return Motion(dt or 1.0, d, v, {}, curved=False, quasi_static=dt is None)


def _velocity(d: np.ndarray, dt: float) -> np.ndarray:
    """The mean of the slopes on either side. At a corner it keeps the sign of the slope that arrives there."""
    v, slopes = np.gradient(d, dt, edge_order=2 if len(d) > 2 else 1), np.diff(d) / dt
    arriving = np.append(slopes[0], slopes)
    at = np.flatnonzero(np.sign(v - 1e-9 * arriving) != np.sign(arriving))
    if len(d) > 4:
        # Where three samples in a row bend alike, they trace a curve, which may well turn between two of them.
        bends = np.diff(slopes)[np.clip(at, 2, len(d) - 3) + np.array([[-2], [-1], [0]])]
        curve = np.minimum(bends[0] * bends[1], bends[2] * bends[1]) > bends[1] ** 2 / 4
        at = at[~curve | (abs(v[at]) <= 1e-9 * abs(arriving[at]))]
    v[at] = CREEP * arriving[at]
    return v


def spans_of(motions: Sequence[Motion], every: int = 1) -> list[slice]:
    """Where each motion lies when every so many samples of them all are put end to end."""
    spans, end = [], 0
    for motion in motions:
        spans.append(slice(end, end := end - len(motion.d) // -every))
    return spans


known: weakref.WeakKeyDictionary[Measurement, Motion] = weakref.WeakKeyDictionary()
"""The motion of each measurement that has been used or made."""


def motion_of(test: Measurement) -> Motion:
    """The motion that was measured, less the noise on d."""
    if test not in known:
        known[test] = _measured(test)
    return known[test]


def _measured(test: Measurement) -> Motion:
    raw, dt = test.d, test.dt
    if dt is None:
        noise = 0.0 if corners(raw) else roughness(raw)[0]
        d = smoothed(raw, noise) if noise else raw
        if noise and _force_follows(test, d):
            d, noise = raw, 0.0
        return Motion(1.0, d, creep(d), test.inputs, False, quasi_static=True, noise=noise)
    if found := corners(raw):
        slopes = found.slopes / dt
        tangents = _monotone(raw, found) / dt
        return Motion(dt, raw, test.v if test.v_measured else slopes, test.inputs, not found.straight, tangents)
    if not test.v_measured and (parts := stretches(raw)):
        v, flat = parts.slopes / dt, np.diff(parts.d) == 0
        if _force_follows(test, parts.d):
            return Motion(dt, raw, v, test.inputs, curved=False)
        tangents = np.where(np.append(flat, False) | np.append(False, flat), 0, v)  # so that a hold stays level
        return Motion(dt, parts.d, v, test.inputs, not parts.straight, tangents, noise=deviation(raw - parts.d))
    if not test.v_measured and (curve := underlying(raw, dt)):
        d, slopes = curve
        noise = deviation(raw - d)
    else:
        noise, resolved = roughness(raw)
        if not noise and _traces_no_curve(raw):
            v = test.v if test.v_measured or _opposed(np.diff(raw), np.diff(test.force)) else _velocity(raw, dt)
            return Motion(dt, raw, v, test.inputs, curved=False)
        d = smoothed(raw, noise) if noise else raw
        slopes = difference(d) / dt if noise or resolved else derivative(d, dt)
    if noise and not test.v_measured and is_felt(raw, test.force, slopes * dt):
        d, slopes, noise = raw, difference(raw) / dt, 0.0
    v = test.v if test.v_measured else slopes
    if noise and _force_follows(test, d):
        return Motion(dt, raw, v, test.inputs, curved=False)
    return Motion(dt, d, v, test.inputs, tangents=slopes, noise=noise)


def _monotone(d: np.ndarray, found: Corners) -> np.ndarray:
    """The slopes, limited at and beside the corners so that a cubic does not overshoot there."""
    slopes, at = found.slopes.copy(), np.unique(np.add.outer(found.at, (-1, 0, 1)).clip(1, len(d) - 2))
    before, after = d[at] - d[at - 1], d[at + 1] - d[at]
    limit = 3 * np.minimum(abs(before), abs(after)) * (before * after > 0)
    slopes[at] = np.clip(slopes[at], -limit, limit)
    return slopes


def _traces_no_curve(d: np.ndarray) -> bool:
    """Whether the samples are the peaks and steps of a protocol, or lie too far apart to show a curve."""
    moves = d[1:] - d[:-1]
    bends = moves[1:] - moves[:-1]
    if ((moves[1:] * moves[:-1] <= 0) | (abs(bends) <= 1e-9 * abs(moves[1:]))).all():
        return True
    # The fourth differences of a sine are 2.2 times its second ones at a little under four samples to a cycle.
    bending = np.mean(bends**2)
    return len(d) > 4 and bending > (0.2 * deviation(d)) ** 2 and np.mean(np.diff(bends, 2) ** 2) > 2.2**2 * bending


def _force_follows(test: Measurement, smooth: np.ndarray) -> bool:
    """Whether the force shares the reversals and holds that smoothing takes out of d. They are then no noise."""
    moves, changes = np.diff(test.d), np.diff(test.force)
    lost = np.sign(moves) != np.sign(np.diff(smooth))
    if np.count_nonzero(lost) < 12 or _opposed(moves[lost], changes[lost]):
        return False
    return bool(np.count_nonzero(moves * changes > 0) > 0.3 * np.count_nonzero(moves))


def _opposed(moves: np.ndarray, changes: np.ndarray) -> bool:
    """Whether over a tenth of the changes in force go another way than d. Under noise, half of them do."""
    return bool(np.mean((changes != 0) & (np.sign(changes) != np.sign(moves))) > 0.1)
