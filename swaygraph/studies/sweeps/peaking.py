"""Peaks after the loading: telling from a case's history whether its free vibration can still raise them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.simulation.cases import Outcome, Wanted
from swaygraph.solvers.plan import Plan
from swaygraph.studies.sweeps.settling import NOISE, alike_units, longest_tail, witnesses_of

_LEFT = 1e-4  # the share by which a peak may still rise
_IN_PHASE = 0.3  # the share by which a swing may grow when several modes come into phase
_JITTER = 0.02  # the share of an amplitude that the output times may miss
_LEAST_AHEAD, _MOST_AHEAD = 10, 1000  # half tails for which a trend is taken to go on
_FEWEST_OUTPUTS, _GROWTH = 32, 4  # in a tail, and from one tail to the next
_SWINGING, _MOST_SWINGING, _MOST_RUNS = 5, 8, 11  # runs
_HELD = 1e-11  # of an acceleration times the square of the run's length: the creep of rounding, where friction holds
_RISING = 1.05  # from one run to the next


class Peaking(NamedTuple):
    """What a sweep needs in order to judge its peaks.

    `ports` starts with the `asked` ones. Some displacements follow, since a port may be quiet while a mass crosses a
    gap or holds the energy of a beat. No tail is under `least` seconds, and none over `most` can be afforded.
    """

    ports: list[str]
    asked: int
    least: float
    most: float
    several: bool
    """Whether the model has more than one mass."""
    sticks: bool
    """Whether friction may hold everything still. The last port is then an acceleration, to tell rounding by."""

    def extended(self, wanted: Wanted) -> Wanted:
        return dataclasses.replace(wanted, histories=[*wanted.histories, *self.ports])


def peaking_for(plan: Plan, ports: Sequence[str], least: float) -> Peaking:
    witnesses = witnesses_of(plan, "x")
    shaking = [f"{name.removesuffix('.x')}.a_abs" for name in witnesses[:1] if plan.circuit.sliders]
    watched = [*dict.fromkeys([*ports, *witnesses]), *shaking]
    return Peaking(watched, len(ports), least, longest_tail(plan), len(witnesses) > 1, bool(shaking))


class PeakWatch:
    """Each case's peaks so far, and the tail of its next run. Peaks that never stop rising are `unbounded`."""

    def __init__(self, peaking: Peaking, tails: np.ndarray) -> None:
        self.peaking, self.tails, self.alike = peaking, tails, alike_units(peaking.ports)
        self.peaks = np.zeros((len(tails), len(peaking.ports)))
        self.runs, self.swinging, self.rested = np.zeros((3, len(tails)), dtype=int)
        self.unbounded = np.zeros(len(tails), dtype=bool)

    def judge(self, cases: np.ndarray, outcome: Outcome, rows: np.ndarray) -> np.ndarray:
        """Those of the cases that must run again. Their latest runs are these `rows` of the outcome."""
        peaking, asked, tails, before = self.peaking, self.peaking.asked, self.tails[cases], self.peaks[cases]
        peaks, reach, swings = _measured(outcome, rows, tails, len(peaking.ports), _IN_PHASE * peaking.several)
        peaks[:, :asked] = outcome.peaks[rows, :asked]
        self.peaks[cases] = peaks = np.maximum(peaks, before)
        noise = NOISE * (peaks[:, None, :] * self.alike).max(axis=2)
        safe = (reach <= (1 + _LEFT) * peaks + noise)[:, : len(peaking.ports) - peaking.sticks].all(axis=1)
        if peaking.sticks:
            lengths = [port.endswith((".x", ".d")) for port in peaking.ports]
            safe |= peaks[:, lengths].max(axis=1) < _HELD * peaks[:, -1] * outcome.ended[rows] ** 2
        rising = (peaks > _RISING * before + noise)[:, :asked].any(axis=1)
        self.runs[cases] += 1
        self.swinging[cases] += (swings > _LEFT * peaks + noise).any(axis=1)
        last = (self.runs[cases] >= _MOST_RUNS) | (tails >= peaking.most)
        last |= self.swinging[cases] >= np.where(rising, _MOST_SWINGING, _SWINGING)
        self.unbounded[cases] = last & rising & ~safe & (self.runs[cases] > 1)
        self.tails[cases] = np.minimum(np.maximum(_GROWTH * tails, peaking.least), peaking.most)
        return cases[~(safe | last)]


def _measured(outcome: Outcome, rows: np.ndarray, tails: np.ndarray, ports: int, margin: float) -> np.ndarray:
    """(3, cases, ports): a lower bound on the peak, the magnitude that may yet be reached, and any vibration's size.

    The last two are NaN where the output times are too few to tell.
    """
    found, alike = np.full((3, len(rows), ports), np.nan), dict[tuple[int, int], list[int]]()
    for i, (row, tail) in enumerate(zip(rows.tolist(), tails.tolist())):
        times = outcome.times[row]
        alike.setdefault((len(times), int(tail / (2 * times[1]) + 1e-6) if len(times) > 1 else 0), []).append(i)
    for (size, half), members in alike.items():
        histories = [outcome.histories[row][:, -ports:].T for row in rows[members]]
        found[0, members] = np.abs([history[:, :: size // 300 + 1] for history in histories]).max(axis=2)
        if 2 * half >= _FEWEST_OUTPUTS:
            free = np.array([history[:, -2 * half :] for history in histories])
            found[0, members] = np.maximum(found[0, members], np.abs(free).max(axis=2))
            found[1:, members] = _reach(free, margin)
    return found


def _reach(free: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The magnitude that each history of free vibration may yet reach, and its amplitude if it swings to and fro.

    Whatever its second half gains on the range of its first is a trend, be it a slide or a beat. So is the latest
    travel of one that does not swing. A trend is carried on for longer, the less that the history's mean slows down.
    """
    first, second = np.split(free, 2, axis=2)
    size, high, low = second.shape[2], second.max(axis=2), second.min(axis=2)
    amplitude = (high - low) / 2
    swings = np.abs(np.diff(second)).sum(axis=2) > 3 * amplitude
    bell = np.sin(np.linspace(0, math.pi, size)) ** 4
    early, late = np.diff([(free[..., i : i + size] * bell).sum(axis=2) for i in (0, size // 2, size)], axis=0)
    slowing = (early * late > 0) & (np.abs(late) < np.abs(early))
    ahead = np.divide(4 * late, early - late, out=np.full_like(late, _MOST_AHEAD), where=slowing)
    travel = np.where(swings, 0, second[..., -1] - second[..., -size // 4])
    gains = np.maximum([high - first.max(axis=2), first.min(axis=2) - low], [travel, -travel]).clip(0)
    trends = gains + ahead.clip(_LEAST_AHEAD, _MOST_AHEAD) * (gains - _JITTER * amplitude * swings).clip(0)
    return (trends + np.array([high, -low])).max(axis=0) + margin * amplitude, amplitude * swings
