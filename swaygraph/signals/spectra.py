"""Elastic response spectra: the peak of u'' + 2 zeta w u' + w^2 u = -a(t) from rest, at the samples of a."""

import dataclasses
import math
from typing import Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, caution, number, strict
from swaygraph.native.memory import WIDTH
from swaygraph.signals.oscillators import ANGLES, RIGID, TABLE, respond, rotated_peaks
from swaygraph.signals.signal import Signal

_DIRECTIONS = np.radians(np.arange(ANGLES))
_COS, _SIN = np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)


@dataclasses.dataclass(frozen=True, eq=False)
class Spectrum(Shown):
    """At each of `periods` (s): `sd` (m), `psv` = w sd (m/s) and `psa` = w^2 sd (m/s2), with w = 2 pi / period."""

    periods: np.ndarray
    damping: float
    psa: np.ndarray

    @property
    def psv(self) -> np.ndarray:
        return self.psa * (self.periods / math.tau)

    @property
    def sd(self) -> np.ndarray:
        return self.psv * (self.periods / math.tau)


@strict
def spectrum(record: Signal, periods: Any, damping: float = 0.05) -> Spectrum:
    """The response spectrum of a ground acceleration. A period of 0 gives the peak ground acceleration."""
    periods, damping, shortest = checked("spectrum", periods, damping, record)
    psa = _response(record, periods, damping, keep=False)[: len(periods)]
    if shortest <= RIGID * record.dt:
        psa[periods <= RIGID * record.dt] = np.abs(record.values).max()
    return Spectrum(periods, damping, psa)


@strict
def rotd50(first: Signal, second: Signal, periods: Any, damping: float = 0.05) -> Spectrum:
    """The median over all directions of the spectrum of two horizontal components at right angles (Boore, 2010).

    Both start at t = 0, and the shorter is padded with zeros.
    """
    periods, damping, _ = checked("rotd50", periods, damping, first, second)
    if not math.isclose(first.dt, second.dt, rel_tol=1e-9) or first.interpolation != second.interpolation:
        raise Error(
            f"rotd50: one component is {first.interpolation} with dt={first.dt:g} s, the other {second.interpolation} "
            f"with dt={second.dt:g} s. Make them alike, for instance with .resampled(dt)."
        )
    size = max(len(first), len(second))
    pair = [one.with_samples(np.pad(one.values, (0, size - len(one)))) for one in (first, second)]
    peaks = np.zeros((len(periods), ANGLES))
    for start in range(0, len(periods), WIDTH):
        batch = periods[start : start + WIDTH]
        x, y = (_response(one, batch, damping, keep=True) for one in pair)
        rotated_peaks(x, y, size - 1, _COS, _SIN, peaks[start:], len(batch))
    if (rigid := periods <= RIGID * first.dt).any():
        peaks[rigid] = [np.abs(cos * pair[0].values + sin * pair[1].values).max() for cos, sin in zip(_COS, _SIN)]
    return Spectrum(periods, damping, np.median(peaks[:, :180], axis=1))


def checked(where: str, periods: Any, damping: float, *records: Signal) -> tuple[np.ndarray, float, float]:
    for record in records:
        if not isinstance(record, Signal):
            raise Error(
                f"{where} needs a Record, not {type(record).__name__}. Use Record(values, dt, units=...), "
                "read_record(path), or .sampled(dt) on an excitation."
            )
    try:
        array = np.array(periods, ndmin=1).astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.ndim != 1 or not array.size:
        raise Error(f"{where}: periods must be a number or a list of numbers, in seconds, not {periods!r:.60}.")
    shortest, longest = float(array[array.argmin()]), float(array[array.argmax()])
    if not 0 <= shortest <= longest <= 1e100:
        bad = longest if shortest >= 0 else shortest
        raise Error(f"{where}: a period is {bad:g}; periods must be from 0 to 1e100 seconds.")
    if number(damping, "damping", least=0) > 1e6:
        raise Error(f"{where}: damping is {damping:g}; it is a share of critical damping, such as 0.05.")
    if damping >= 2:
        caution(f"{where}: damping is {damping:g} times critical. For {damping:g}%, give {damping / 100:g}.")
    return array, float(damping), shortest


def _response(record: Signal, periods: np.ndarray, damping: float, keep: bool) -> np.ndarray:
    f, steps, terms, every = record.values, len(record) - 1, 1 if record.interpolation == "hold" else 2, 1
    if record.interpolation == "bandlimited":
        pieces = record.pieces
        terms, every = pieces.coefficients.shape[1], round(record.dt / pieces.width)
        f = pieces.coefficients * pieces.width ** np.arange(terms)
    work = np.zeros(TABLE + WIDTH + (steps * WIDTH if keep else len(periods)))
    work[0], work[TABLE : TABLE + len(periods)] = record.dt, periods
    respond(f, steps, terms, every, damping, work, len(periods), keep)
    return work[TABLE:]
