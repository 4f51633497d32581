"""`drive` and `nrmse`: an element's force under an imposed displacement."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.errors import Error, number, strict, unknown
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import Motion, divides, known, motion_of, straight_through
from swaygraph.signals.differentiation import difference
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.signal import Signal, samples
from swaygraph.signals.waveform import EDGE, Pieces, Waveform, sample_count, waveform

_POINTS = 100  # to the shortest wave of a signal that has no samples


def as_element(block: Any, caller: str) -> Element:
    """`block`, which must be an element."""
    if not isinstance(block, Element):
        hint = "Give its parameters, as in Spring(250)" if isinstance(block, type) else "A result has one as .block"
        raise Error(f"{caller} takes an element, such as a BoucWen, not {block!r:.60}. {hint}.")
    return block


@strict
def drive(block: Element, d: Any, dt: float | None = None, inputs: Mapping[str, Any] | None = None) -> Measurement:
    """Impose the displacement `d` on the unloaded block, and measure its force every `dt`.

    `d` is a signal, a measurement whose motion is to be repeated, or samples: `dt` apart, or quasi-static without it.
    `inputs` gives each other input of the block, such as a voltage, as a signal, a number or samples.
    Signals are followed between the results too, so their `dt` does not change the values.

    The block's states are at their `start` at the first sample, as in `nrmse`, even where d is not zero there.
    """
    block, dt = as_element(block, "drive"), None if dt is None else number(dt, "drive: dt", above=0)
    for name in inputs or {}:
        if name not in (accepted := {*block.inputs, *(port.rpartition(".")[2] for port in block.inputs)}):
            raise unknown("input", name, sorted(accepted), "drive")
    if isinstance(d, Measurement):
        if dt is not None:
            raise Error("drive: a measurement has its own dt. Leave dt out, or give Signal(measurement.d, its dt).")
        motion, every = motion_of(d), 1
    elif isinstance(d, list | tuple | np.ndarray):
        motion, every = straight_through(samples(d, "drive: d"), dt), 1
    else:
        motion, every = _followed(waveform(d, "drive: d"), dt)
    if inputs:
        t = (1.0 if motion.quasi_static else motion.dt) * np.arange(len(motion.d))
        given = {name: _input(value, t, every, f"drive: inputs[{name!r}]") for name, value in inputs.items()}
        signals = {name: _exact(value, motion) for name, value in inputs.items()}
        motion = dataclasses.replace(motion, inputs=given, signals=signals)
    step, v = (None, None) if motion.quasi_static else (dt or motion.dt, motion.v[::every])
    others = {name: values[::every] for name, values in motion.inputs.items()}
    test = Measurement(step, motion.d[::every], free_run(block, motion)[::every], v, others)
    if every == 1 and (motion.path is None or motion.path.held or motion.dt < motion.path.dt):
        known[test] = motion
    return test


@strict
def nrmse(block: Element, measurement: Measurement) -> float:
    """The free-run force error from the unloaded state: its RMS over the measured force's standard deviation."""
    if not isinstance(measurement, Measurement):
        raise Error(f"nrmse takes a block and one Measurement, not {type(measurement).__name__}.")
    if np.ptp(measurement.force) == 0:
        raise Error("nrmse: the measured force is constant, so no error can be relative to it. Check its column.")
    error = free_run(as_element(block, "nrmse"), motion_of(measurement)) - measurement.force
    return float(np.sqrt(np.mean(error**2)) / np.std(measurement.force))


def _followed(signal: Waveform, dt: float | None) -> tuple[Motion, int]:
    """A motion that stands for the signal, and how many of its samples make one `dt`."""
    pieces = signal.pieces
    if not math.isfinite(pieces.end):
        raise Error(f"drive: a {type(signal).__name__} never ends. Give a signal with a duration.")
    if pieces.smooth:
        finest = pieces.width / 4
    else:
        finest = signal.spacing or pieces.end / math.ceil(max(1000, _POINTS * pieces.end / pieces.shortest_period))
    dt = dt or signal.spacing or finest
    if _curved(pieces):
        every = math.ceil(dt / finest - 1e-9)
        d = signal(_times(pieces, dt, every))
        v = difference(d) / (dt / every)
        return Motion(dt / every, d, v, {}, tangents=v), every
    path, t = _cornered(signal), _times(pieces, dt, 1)
    if path.held:
        return Motion(dt, signal(t), np.zeros(len(t)), {}, curved=False, path=path), 1
    if divides(path.dt, dt):
        return path, round(dt / path.dt)
    nearest, piece = np.rint(t / path.dt).astype(int), np.minimum(t / path.dt, len(path.d) - 2).astype(int)
    v = np.where(np.abs(t / path.dt - nearest) <= EDGE, path.v[nearest], path.cubics[piece, 1])
    return Motion(dt, signal(t), v, {}, curved=False, path=path), 1


def _curved(pieces: Pieces) -> bool:
    return bool(pieces.smooth or len(pieces.tones) or pieces.coefficients.shape[1] > 2)


def _times(pieces: Pieces, dt: float, every: int) -> np.ndarray:
    steps = sample_count(pieces.end / (dt / every), "drive", "Shorten the signal.")
    if steps < every:
        raise Error(f"drive: dt={dt:g} s is longer than the signal, which lasts {pieces.end:g} s.")
    return dt / every * np.arange(steps + 1)


def _cornered(signal: Waveform) -> Motion:
    """A signal that is straight or held between its own samples, at those samples."""
    pieces = signal.pieces
    d = np.append(pieces.coefficients[:, 0], signal.values[-1] if isinstance(signal, Signal) else signal(pieces.end))
    if pieces.coefficients.shape[1] == 1:
        return Motion(pieces.width, d, np.zeros(len(d)), {}, curved=False, held=True)
    motion, slopes = straight_through(d, pieces.width), pieces.coefficients[:, 1]
    for end, nearest in ((0, slopes[:3]), (-1, slopes[-3:])):
        if len(nearest) < 3 or np.diff(nearest).prod() <= 0:  # these are corners, and no curve to extrapolate
            motion.v[end] = slopes[end]
    return motion


def _exact(value: Any, motion: Motion) -> Waveform | None:
    """The input, if it is a signal that straight lines between the motion's samples would not follow."""
    if not isinstance(value, Waveform) or motion.quasi_static:
        return None
    pieces = value.pieces
    lasts = pieces.start == 0 and pieces.end >= motion.dt * (len(motion.d) - 1 - EDGE)
    if pieces.coefficients.shape[1] == 1:
        straight = np.ptp(pieces.coefficients) == 0 and pieces.last in (None, pieces.coefficients[0, 0])
    else:
        straight = divides(motion.dt, pieces.width)
    return None if lasts and straight and not _curved(pieces) else value


def _input(value: Any, t: np.ndarray, every: int, name: str) -> np.ndarray:
    if isinstance(value, Waveform):
        return value(t)
    if isinstance(value, numbers.Real):
        return np.full(len(t), number(value, name))
    if len(values := samples(value, name)) != len(t[::every]):
        raise Error(f"{name} has {len(values)} samples and d has {len(t[::every])}. Give one length, or a Signal.")
    return np.interp(t, t[::every], values)
