"""An imposed motion: a displacement and any other inputs, at the samples and between them."""

import dataclasses
import functools
import math
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.structure.ram import Polynomials
from swaygraph.errors import Error
from swaygraph.signals.corners import peaks_between
from swaygraph.signals.kinematics import Kinematics
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.smoothing import derivative
from swaygraph.signals.waveform import Waveform

CREEP = 1e-30
"""In a quasi-static test a force sees the velocity times this: its sign, and nothing of its size."""
_SLOW = 2.0**30  # s between quasi-static samples, so that states too see next to no speed
_APART = 1e-5  # of an interval; a reversal nearer than this to another time is at that time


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
    held: bool = False
    """Whether d keeps each value until it jumps to the next."""
    path: "Motion | None" = None
    """The signal that d was read from, at its own samples, if it has corners or jumps between these."""
    signals: Mapping[str, Waveform | None] = dataclasses.field(default_factory=dict)
    """What each input was read from, if it is not straight between these samples."""
    peaks: Mapping[int, float] = dataclasses.field(default_factory=dict)
    """The intervals that hold a sharp reversal, and the value of d there, at which a parabola turns instead.

    Such a motion counts as `curved`, but its slope jumps at samples. Without `tangents` it is straight elsewhere.
    """

    def __getstate__(self) -> dict[str, Any]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return fields | {"inputs": dict(self.inputs)}

    @functools.cached_property
    def a(self) -> np.ndarray:
        return derivative(self.v, self.dt)

    @functools.cached_property
    def cubics(self) -> np.ndarray:
        """For each interval, the coefficients of d in powers of the time since its start."""
        slopes = self.tangents if self.curved else None
        if self.curved and slopes is None and not self.peaks:
            slopes = derivative(self.d, self.dt)
        cubics = hermite(self.d, slopes, self.dt)
        for at, peak in self.peaks.items():
            rise, fall = peak - self.d[at], peak - self.d[at + 1]
            rate = (math.sqrt(abs(rise)) + math.sqrt(abs(fall))) / self.dt
            cubics[at, 1:] = np.sign(rise) * rate * np.array([2 * math.sqrt(abs(rise)), -rate, 0])
        return cubics

    def complete(self, inputs: Sequence[str]) -> bool:
        """Whether the samples tell all that happens between them, to d and to these inputs."""
        whole = self.path is None or (not self.path.held and divides(self.dt, self.path.dt))
        return whole and all(self.signal(name) is None for name in inputs)

    @functools.cached_property
    def statistics(self) -> tuple[float, float, float, float]:
        """The range and the standard deviation of d, its RMS change from sample to sample, and its RMS slope."""
        changes = self.d[1:] - self.d[:-1]
        increment = math.sqrt(changes @ changes / len(changes))
        return self.d.max() - self.d.min(), deviation(self.d), increment, increment / self.dt

    @functools.cached_property
    def reversals(self) -> np.ndarray:
        """The times between the samples at which d turns."""
        _, linear, square, cubic = self.cubics.T
        with np.errstate(all="ignore"):
            q = -(square + np.copysign(np.sqrt(square * square - 3 * cubic * linear), square))
            shares = np.array([q / (3 * cubic), linear / q]) / self.dt
        inside = (shares > _APART) & (shares < 1 - _APART)
        inside[1] &= ~(np.abs(shares[0] - shares[1]) < _APART)
        return np.sort(inside.nonzero()[1] + shares[inside]) * self.dt

    def waveform(self, name: str) -> Polynomials:
        """What an element's states see of a law's argument."""
        if name not in ("d", "v"):
            return Polynomials(hermite(self[name], None, self.dt)[:, :2], self.dt)
        cubics = self.cubics if self.curved else self.cubics[:, :2]
        return Polynomials(cubics if name == "d" else cubics[:, 1:] * np.arange(1, cubics.shape[1]), self.dt)

    @functools.cached_property
    def derived(self) -> dict[Any, Any]:
        """What others have worked out from it, by any key."""
        return {}

    def with_velocity(self, v: np.ndarray) -> "Motion":
        """The same path for the states, and another velocity for the force to read."""
        other = dataclasses.replace(self, v=v)
        vars(other).update({name: value for name, value in vars(self).items() if name != "v"})
        return other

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
    return Motion(dt or _SLOW, d, v, {}, curved=False, quasi_static=dt is None)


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
        known[test] = motion_along(test, test._kinematics)
    return known[test]


def motion_along(test: Measurement, found: Kinematics, v: np.ndarray | None = None) -> Motion:
    """The motion of a test whose d is read in this way. `v` takes the place of a measured velocity."""
    dt = test.dt
    peaks = {} if found.tangents is found.slopes else peaks_between(found.d, test.force, dt is not None)
    if dt is None:
        v = creep(found.d)
        for at, peak in peaks.items():
            v[at + 1] = CREEP * (found.d[at + 1] - peak)
        return Motion(_SLOW, found.d, v, test.inputs, curved=bool(peaks), quasi_static=True, peaks=peaks)
    if v is None and test.v_measured:
        v = test.v
    elif v is None:
        v = _velocity(found.d, dt) if found.vertices else test.v if found is test._kinematics else found.slopes / dt
    if found.tangents is None:
        return Motion(dt, found.d, v, test.inputs, curved=bool(peaks), peaks=peaks)
    same = found.tangents is found.slopes and not test.v_measured
    return Motion(dt, found.d, v, test.inputs, tangents=v if same else found.tangents / dt, peaks=peaks)
