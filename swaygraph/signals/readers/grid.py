"""From a column of times to an even step, and from uneven samples to even ones."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from swaygraph.errors import Code, Error, Message
from swaygraph.signals.processing import without_aliases
from swaygraph.signals.readers.polyline import TOLERANCE, followed
from swaygraph.signals.readers.table import Column
from swaygraph.signals.units import agree
from swaygraph.signals.waveform import sample_count

_JITTER = 1 / 3
"""The width, in steps, of the band about an even grid within which times count as even."""
_FEW = 32
"""Fewer rows than this are a table of corners, whose times are meant as they stand."""

GIVE_STEP = Message("Give ", Code("dt="), ", in seconds.")
NO_STEP = Message("Leave ", Code("dt"), " out.")


@dataclasses.dataclass(frozen=True)
class Grid:
    """Even times `dt` apart. `times` are those of the file's samples, from zero, where they are uneven."""

    dt: float
    times: np.ndarray | None = None
    corners: np.ndarray | None = None
    """The times of a few rows that are nearly even. A signal takes them as they stand."""

    def through(self, values: np.ndarray, asked: bool, hold: bool = False) -> tuple[np.ndarray, float]:
        """The samples of a signal through the `values`, and their step. That is `dt` if the caller `asked` for it."""
        if (times := self.corners if self.times is None else self.times) is None:
            return values, self.dt
        if asked and len(values) >= _FEW:
            return self.even(values, "hold" if hold else "linear"), self.dt
        if len(values) >= _FEW and _wanders(times) and not hold:
            even = self.even(values)
            cut = np.abs(np.interp(times / self.dt, np.arange(len(even)), even) - values).max()
            return (values if cut > TOLERANCE * np.ptp(values) else even), self.dt
        even, dt = followed(times, values, self.dt, hold)
        if asked and dt != self.dt:
            raise Error(Code("dt=", f"{self.dt:g}"), " would cut the corners at the file's uneven times. ", NO_STEP)
        return even, dt

    def even(self, values: np.ndarray, interpolation: str = "linear") -> np.ndarray:
        """The `values` at the even times. The interpolation is "linear", "hold" or "smooth"."""
        if self.times is None:
            return values
        times, first = np.unique(self.times, return_index=True)
        values = values[first]
        finer = max(1, int(self.dt * (len(times) - 1) / times[-1] + 0.25)) if interpolation != "hold" else 1
        count = sample_count(finer * int(times[-1] / self.dt + 0.5), "resampling", "Give a larger dt.")
        at = np.minimum(np.arange(count + 1) * (self.dt / finer), times[-1])
        if interpolation == "hold":
            return values[np.searchsorted(times, at + 1e-9 * self.dt, "right") - 1]
        if interpolation == "smooth":
            from scipy.interpolate import PchipInterpolator

            even = PchipInterpolator(times, values)(at)
        else:
            even = np.interp(at, times, values)
        return even if finer == 1 else without_aliases(even, finer)[::finer]


def fitted(clock: Column, scale: float, dt: float | None) -> Grid:
    """The grid for the times in `clock`, whose unit is `scale` seconds. `dt` is the step that the caller asks for."""
    times = clock.values()
    t, index = times - times[0], np.arange(len(times))
    steps = np.diff(t)
    if steps.min() < 0 or not 0 < t[-1] < np.inf:
        worst = int(np.argmin(steps))
        raise Error(
            f"the times do not rise: {clock.place(worst + 1)} comes {scale * steps[worst]:g} s after the one before. "
            "Put the rows in order, and give each test a file of its own."
        )
    centred = index - index.mean()
    slope = float(centred @ t / (centred @ centred))
    if not 1e-100 < scale * slope < 1e100:
        raise Error(f"its times are {scale * slope:g} s apart, which is no time step. Check the time column.")
    spread = float(np.ptp(t - slope * index))
    room = _JITTER * slope / 2
    leeway = room if spread <= 2 * room else np.maximum(room, 0.55 * _rounding(times, steps, slope) + 0.1 * slope)

    def fits(step: float) -> bool:
        off = t - step * index
        return bool(np.max(off - leeway) <= np.min(off + leeway))

    if spread <= 2 * room or fits(slope):
        if dt and not (agree(dt, scale * slope) or fits(dt / scale) or _is_nominal(dt / scale, steps, spread)):
            raise Error(
                Code("dt=", f"{dt:g}"), f" contradicts the file, whose time step is {scale * slope:g} s. ", NO_STEP
            )
        error = 1.25 * spread + 1e-12 * t[-1]
        step = dt or next(one for one in _simple(scale * slope) if np.ptp(t - one / scale * index) <= error)
        return Grid(step, corners=scale * t if len(t) < _FEW and not dt and spread > 0.02 * slope else None)
    if dt and _is_nominal(dt / scale, steps, spread):
        return Grid(dt)
    _check_gaps(clock, scale, steps)
    if dt and dt > scale * t[-1]:
        raise Error(
            Code("dt=", f"{dt:g}"), f" contradicts the file, whose times span only {scale * t[-1]:g} s. ", NO_STEP
        )
    return Grid(dt or _step_for(scale * steps[steps > 0]), scale * t)


def _simple(step: float) -> Iterator[float]:
    """Steps ever closer to `step`, each a round number of seconds or of samples per second."""
    for digits in range(12):
        yield float(f"{step:.{digits}e}")
        yield 1 / float(f"{1 / step:.{digits}e}")
        if digits == 1 and step < 1:
            yield 1 / round(1 / step)
    yield step


def _rounding(times: np.ndarray, steps: np.ndarray, step: float) -> np.ndarray:
    """The last digit that each time was kept to: in decimals, in significant digits or in single precision."""
    if 0 < np.count_nonzero(np.abs(steps - np.median(steps)) > 0.6 * step) < 5:
        return np.zeros(len(times))  # so few odd steps are rows that were lost or doubled
    some = np.concatenate([times[:: len(times) // 500 + 1], times[:100], times[-100:]])

    def decade(values: np.ndarray) -> np.ndarray:
        return 10 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-30)))

    def whole(digit: float | np.ndarray) -> bool:
        return bool((np.abs(some - digit * np.round(some / digit)) <= 1e-4 * digit + 2 * np.spacing(some)).all())

    digits = [digit for digit in 10.0 ** np.arange(3, -10, -1) if digit < (times[-1] - times[0]) / 4]
    decimals = next((digit for digit in digits if whole(digit)), 0.0)
    share = next((share for share in 10.0 ** np.arange(-3, -10, -1) if whole(share * decade(some))), 0.0)
    single = np.spacing(np.abs(times).astype("f4")) * np.array_equal(some, some.astype("f4"))
    return np.maximum(np.maximum(decimals, share * decade(times)), single)


def _is_nominal(step: float, steps: np.ndarray, spread: float) -> bool:
    """Whether a logger that was set to `step` could have stamped these times with a wandering or coarse clock."""
    wanders = spread > 0.01 * step and np.abs(steps / step - 1).max() < 0.15
    return bool(abs(steps.mean() / step - 1) < 0.01 and (wanders or np.mean(steps == 0) > 0.2))


def _wanders(times: np.ndarray) -> bool:
    """Whether the steps differ by under a tenth, and at random, as those of a logger with an unsteady clock do."""
    errors = np.diff(times) * (len(times) - 1) / times[-1] - 1
    return bool(np.abs(errors).max() < 0.1 and np.ptp(np.cumsum(errors)) < 3 * np.linalg.norm(errors))


def _check_gaps(clock: Column, scale: float, steps: np.ndarray) -> None:
    """Refuse times that are too coarse to place the samples, or a step far longer than those around it."""
    if np.mean(steps == 0) > 0.2:
        raise Error(
            f"the times are uneven and too coarse to resample: {clock.place(int(np.argmin(steps)) + 1)} repeats the "
            "one before. Give ",
            Code("dt="),
            " if the samples are evenly spaced, or save the times with more digits.",
        )
    usual, long = np.quantile(steps[steps > 0], [0.5, 0.9], method="lower")
    for i in np.flatnonzero(steps > 3.5 * long + 4 * (long - usual)):
        sides = [side for side in (steps[max(i - 5, 0) : i], steps[i + 1 : i + 6]) if len(side) > 2]
        if all(steps[i] > 3.5 * np.median(side) for side in sides):
            raise Error(
                f"the times are uneven, with a gap: {clock.place(int(i) + 1)} comes {scale * steps[i]:g} s after the "
                f"one before, and the usual step is {scale * usual:g} s. Resampling would invent data, so cut the "
                "file there or fill the gap in."
            )


def _step_for(steps: np.ndarray) -> float:
    """A step that keeps the detail: the mean of like steps, the usual one, or else that of the finest tenth."""
    short, low, usual, high = np.quantile(steps, [0.1, 0.25, 0.5, 0.75], method="lower")
    if np.abs(steps / steps.mean() - 1).max() < 0.3:
        step, tolerance = steps.mean(), 0.4 / len(steps)
    else:
        step = usual if short > 0.6 * usual else max(short, steps.mean() / 10)
        tolerance = 1e-4 if high - low < 1e-4 * step else 0.05
        # A triggered logger idles slowly, and its few fast rows hold the event.
        runs = steps[: len(steps) // 8 * 8].reshape(-1, 8)
        even = runs[np.ptp(runs, axis=1) < 0.3 * runs.min(axis=1)].mean(axis=1)
        if (fast := even[even > steps.mean() / 1e4].min(initial=step)) < 0.6 * step:
            step = fast
    return next(one for one in _simple(float(step)) if abs(one / step - 1) <= tolerance)
