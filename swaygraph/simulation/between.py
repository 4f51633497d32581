"""Peaks between exponential steps that are too long to interpolate.

A stiff part would magnify the error of any interpolation. So the steps near a peak are halved exactly, again and again,
down to the fastest motion that the model has.
"""

import math
from collections.abc import Iterator

import numpy as np

from swaygraph.solvers.driver.sources import SILENCE
from swaygraph.solvers.steppers.propagator import DERIVATIVES, PAST
from swaygraph.solvers.trajectory import Trajectory

_MOST_PIECES = 8192  # that are halved at once, besides those that follow a jump
_FINEST = 0.08  # radians of the fastest motion in the shortest piece
_TERMS = 14  # of the series for the shortest piece


class Between:
    """From a solution that holds the state after each step of length `h`.

    A row of `starts` holds the states, the sources and the nonlinear forces at the start of a step, and then the
    derivatives of the last two, with the step as the unit of time. Within the step that row follows a linear equation.
    """

    def __init__(self, solution: Trajectory, h: float) -> None:
        linear = solution.plan.propagator
        assert linear
        plan, states, t = solution.plan, solution.history[:-1], solution.timeline.outputs[:-1]
        self.system, self.place, self.states = plan.system, plan.layout.place, states
        signals = {place: signal for signal, place in enumerate(self.place.tolist())}
        size, count = linear.states.shape[1], len(solution.loading.sources) + 1  # the last source is the constant 1
        inputs = np.zeros((size, count))
        inputs[:, linear.input_places - plan.layout.sources] = linear.inputs[0]
        drive = np.hstack([inputs, linear.loads[0]])
        powers = np.zeros((len(t), PAST, drive.shape[1]))
        powers[:, 0, count - 1] = 1
        for i, pieces in enumerate(solution.loading.sources):
            early, late = (0, 0) if pieces is SILENCE else (pieces(t + h / 4), pieces(t + 3 * h / 4))
            powers[:, 0, i], powers[:, 1, i] = 1.5 * early - 0.5 * late, 2 * (late - early)
        results = [solution.values(signals[place])[:-1] for place in linear.kernel_places.tolist()]
        forces = np.reshape(results, (-1, len(t))).T @ linear.forces[0].T
        past = forces[np.maximum(np.arange(len(t))[:, None] - np.arange(PAST), 0)]
        powers[..., count:] = np.einsum("pj,tjf->tpf", DERIVATIVES, past)
        self.starts = np.hstack([states[:, :size], powers.reshape(len(t), -1)])
        self.size, self.first_source, self.kept = size, plan.layout.sources, plan.layout.kept

        values, slopes = powers[:, 0, :count], powers[:, 1, :count]
        jumps = np.abs(values[1:] - (values + slopes)[:-1]) > 1e-9 * np.abs(values).max(axis=0)
        self.jumps = np.append(True, jumps.any(axis=1))
        rates = np.eye(self.starts.shape[1], k=drive.shape[1])
        rates[:size] = 0
        rates[:size, : size + drive.shape[1]] = h * np.hstack([linear.states[0], drive])
        levels = max(1, math.ceil(math.log2(h * linear.fastest[0] / _FINEST + 1)))
        self.changes = list(_changes(rates.T, levels))[::-1]
        """Entry k gives the change of a row in h / 2^k."""

    def _values(self, signal: int, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        between = self

        class Known:
            def __getitem__(self, basic: int) -> np.ndarray:
                place = between.place[basic]
                if between.size <= place < between.kept:
                    return between.states[steps, place]
                return rows[:, place if place < between.size else between.size + place - between.first_source]

        return np.zeros(len(rows)) + self.system.value(signal, Known())

    def peak(self, signal: int) -> float:
        rows, steps, jumps = self.starts, np.arange(len(self.starts)), self.jumps
        first, last = (self._values(signal, each, steps) for each in (rows, rows + rows @ self.changes[0]))
        best, bends = max(np.abs(first).max(), np.abs(last).max()), np.zeros(len(rows))
        for level, change in enumerate(self.changes[1:]):
            halfway = rows + rows @ change
            middle = self._values(signal, halfway, steps)
            best, bends = max(best, np.abs(middle).max()), np.maximum(np.abs(first + last - 2 * middle), bends / 2)
            promise = np.abs([first, middle, last]).max(axis=0) + 2 * bends
            kept = jumps | ((promise > best * (1 + 1e-6)) if level > 1 else True)
            kept[np.argsort(-promise)[_MOST_PIECES:]] = False
            if not (kept := kept | jumps).any():
                break
            rows = np.vstack([rows[kept], halfway[kept]])
            steps = np.tile(steps[kept], 2)
            bends = np.tile(bends[kept], 2)
            first, last = np.append(first[kept], middle[kept]), np.append(middle[kept], last[kept])
            jumps = np.append(jumps[kept], np.zeros(kept.sum(), dtype=bool))
        return float(best)


def _changes(rates: np.ndarray, levels: int) -> Iterator[np.ndarray]:
    """expm(rates / 2^k) less the identity, for k from `levels` + 2 down to 0. In that form squaring loses no digits."""
    small = rates / 2 ** (levels + 2)
    change = np.zeros_like(rates)
    for term in range(_TERMS, 0, -1):
        change = (small + small @ change) / term
    for _ in range(levels + 2):
        yield change
        change = 2 * change + change @ change
    yield change
