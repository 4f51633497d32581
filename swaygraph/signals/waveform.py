"""What every function of time has in common: one description that both Python and the solvers evaluate."""

import dataclasses
import functools
import hashlib
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

import swaygraph
from swaygraph.display import Shown
from swaygraph.errors import Code, Error, Message, number, strict

if TYPE_CHECKING:
    from swaygraph.signals.signal import Signal

EDGE = 1e-9
"""Times closer than this share of a piece count as the same time."""
MAX_SAMPLES = 100_000_000
_LARGER_STEP = Message("Use a larger ", Code("dt", name="spacing"), ".")


def sample_count(size: float, where: str, remedy: str | Message) -> int:
    """`size` rounded down, provided that so many samples may be made."""
    if not size <= MAX_SAMPLES:
        raise Error(f"{where} would need {size:.3g} samples, and the limit is {MAX_SAMPLES:,}. ", remedy)
    return int(size + EDGE + 1e-15 * size)


@dataclasses.dataclass(frozen=True, eq=False)
class Pieces:
    """Polynomials end to end, plus swept sines; zero before `start` and after `end`.

    Piece i begins at start + i width and is the sum of `coefficients[i, p] s**p`, with s the time since then.
    Each row (amplitude, phase, rate, acceleration) of `tones` adds amplitude sin(phase + rate s + acceleration s^2),
    with s the time since `start`. Unless the pieces join `smooth`ly, the solvers end a step at each joint.
    """

    start: float
    end: float
    width: float
    coefficients: np.ndarray
    tones: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros((0, 4)))
    smooth: bool = False
    last: float | None = None
    """The value at the instant `end`, if the last piece does not lead to it."""

    def __post_init__(self) -> None:
        for name in ("coefficients", "tones"):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype=float))

    @property
    def final(self) -> float:
        """The value at the instant `end`, if there is one."""
        if self.last is not None or self.end == np.inf:
            return self.last or 0.0
        if len(self.tones):
            return float(self(self.end))
        local = self.end - self.start - (len(self.coefficients) - 1) * self.width
        return sum(each * local**power for power, each in enumerate(self.coefficients[-1].tolist()))

    @functools.cached_property
    def breakpoints(self) -> np.ndarray:
        """The times at which the value or a low derivative may jump."""
        joints = self.start + self.width * np.arange(1 if self.smooth else len(self.coefficients))
        return np.append(joints, self.end) if np.isfinite(self.end) else joints

    @functools.cached_property
    def shortest_period(self) -> float:
        """The shortest wave between breakpoints, which a step must not skip."""
        rates = np.abs(self.tones[:, 2])
        if self.tones[:, 3].any():
            rates = np.maximum(rates, np.abs(self.tones[:, 2] + 2 * self.tones[:, 3] * (self.end - self.start)))
        fastest = rates.max(initial=0.0)
        return min(2 * np.pi / fastest if fastest else np.inf, 16 * self.width if self.smooth else np.inf)

    @functools.cached_property
    def curved(self) -> bool:
        """Whether it is anything but straight lines between its breakpoints."""
        return self.smooth or len(self.tones) > 0 or self.coefficients.shape[1] > 2

    @functools.cached_property
    def held(self) -> bool:
        """Whether it is a staircase."""
        return len(self.coefficients) > 1 == self.coefficients.shape[1]

    @functools.cached_property
    def jagged(self) -> bool:
        """Whether it mostly zigzags from sample to sample. Its integral then has humps that no samples show."""
        values = self.coefficients[:, 0]
        return len(values) > 2 and bool(np.abs(np.diff(values, 2)).max() > 1.5 * np.abs(values[2:] - values[:-2]).max())

    @functools.cached_property
    def size(self) -> float:
        """A bound on its magnitude."""
        powers = self.width ** np.arange(self.coefficients.shape[1])
        return float((np.abs(self.coefficients) @ powers).max() + np.abs(self.tones[:, 0]).sum())

    @functools.cached_property
    def digest(self) -> bytes:
        """Tells one waveform from another."""
        parts = np.array([self.start, self.end, self.width]), self.tones, self.coefficients
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()

    def integral(self) -> np.ndarray:
        """The integral of the polynomials from `start` to each joint."""
        powers = np.arange(1, self.coefficients.shape[1] + 1)
        return np.append(0.0, np.cumsum(self.coefficients @ (self.width**powers / powers)))

    def __call__(self, t: Any) -> np.ndarray:
        elapsed = np.asarray(t, dtype=float) - self.start
        piece = np.clip(np.floor(elapsed / self.width + EDGE), 0, len(self.coefficients) - 1).astype(int)
        local, value = elapsed - piece * self.width, np.zeros(elapsed.shape)
        for column in self.coefficients.T[::-1]:
            value = value * local + column[piece]
        for amplitude, phase, rate, acceleration in self.tones:
            value = value + amplitude * np.sin(phase + elapsed * (rate + acceleration * elapsed))
        slack = EDGE * self.width
        if self.last is not None:
            value = np.where(elapsed >= self.end - self.start - slack, self.last, value)
        return np.where((elapsed >= -slack) & (elapsed <= self.end - self.start + slack), value, 0.0)


class Waveform(Shown):
    """A function of time that can drive a model. A subclass supplies `pieces` and `scaled`."""

    _heading = "value"
    __array_ufunc__ = None  # a NumPy number times a signal is a signal

    @property
    def pieces(self) -> Pieces:
        raise NotImplementedError

    @property
    def spacing(self) -> float | None:
        """The time between samples, if it has any."""
        return None

    def scaled(self, factor: float) -> Self:
        """The same waveform, `factor` times as large."""
        raise NotImplementedError

    def __call__(self, t: Any) -> np.ndarray:
        """The values at the times `t`."""
        return self.pieces(t)

    @strict
    def sampled(self, dt: float) -> "Signal":
        """The values every `dt` from t = 0 to the end, as a Signal."""
        pieces, where = self.pieces, f"{type(self).__name__}.sampled"
        dt = number(dt, f"{where}: dt", above=0)
        given = Code("dt=", f"{dt:g}", name="spacing")
        if not np.isfinite(pieces.end):
            raise Error(f"{where}: this signal never ends. Call it with the times that you want.")
        if len(pieces.tones) and 2 * dt >= pieces.shortest_period:
            raise Error(f"{where}: ", given, f" s would alias it. Use a step under {pieces.shortest_period / 2:.3g} s.")
        steps = sample_count(pieces.end / dt, where, _LARGER_STEP)
        if steps < 1:
            raise Error(f"{where}: ", given, f" s is longer than the signal, which lasts {pieces.end:g} s.")
        stepped = pieces.coefficients.shape[1] == 1 and not len(pieces.tones)
        return swaygraph.Signal(self(dt * np.arange(steps + 1)), dt, "hold" if stepped else "linear")

    @strict
    def to_csv(self, path: Any, dt: float | None = None) -> None:
        """Write time and value every `dt`, in SI, for a shake table's controller. A Signal's default is its step."""
        from swaygraph.files import write_file

        if dt is None and self.spacing is None:
            raise Error(f"{type(self).__name__}.to_csv needs dt=, the controller's time step in seconds.")
        signal: Any = self if dt is None or dt == self.spacing else self.sampled(dt)
        rows = map("{:.12g},{!r}\n".format, signal.t.tolist(), signal.values.tolist())
        write_file(path, f"time (s),{self._heading}\n" + "".join(rows))

    def __mul__(self, factor: float) -> Self:
        return self.scaled(number(factor, "The factor on a signal"))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Self:
        if number(divisor, "The divisor of a signal") == 0:
            raise Error("A signal cannot be divided by zero.")
        return self.scaled(1 / divisor)

    def __add__(self, other: Any) -> NoReturn:
        raise Error(
            "Signals are not added with +. Add their values at the times t, as in Signal(a(t) + b(t), dt), "
            "or wire a Source of each into a mass's force."
        )

    def __neg__(self) -> Self:
        return self.scaled(-1.0)


class Given(Waveform):
    """A waveform that is just these pieces."""

    def __init__(self, pieces: Pieces, spacing: float | None = None) -> None:
        self._pieces, self._spacing = pieces, spacing

    @property
    def pieces(self) -> Pieces:
        return self._pieces

    @property
    def spacing(self) -> float | None:
        return self._spacing


def waveform(value: Any, name: str) -> Waveform:
    """`value`, which must be a waveform."""
    if not isinstance(value, Waveform):
        if callable(value):
            raise Error(
                f"{name} must be a signal, not a function. Call it, as in el_centro(), or sample a function of time, "
                "as in Signal(f(t), dt)."
            )
        raise Error(
            f"{name} must be a signal, not {type(value).__name__}. Wrap samples as Signal(values, dt) or "
            "Record(values, dt, units=...), or use Sine, Chirp or read_record."
        )
    return value
