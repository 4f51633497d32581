"""Signals inside the solver's own steps. These crowd around an impact or a jump, which even output times would miss."""

from collections.abc import Sequence

import numpy as np

from swaygraph.native.memory import WIDTH, aligned
from swaygraph.solvers.driver.observers import READINGS, watch_steps, watch_work
from swaygraph.solvers.solution import Solution
from swaygraph.solvers.workspace import reading

_BOOLE = np.array([7, 32, 12, 32, 7]) / 90


def dense(solution: Solution, signals: Sequence[int], since: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the steps that end after `since`: times, their weights in an integral, and values as (signals, times)."""
    readout = solution.plan.readout(np.array(signals))
    width, room = WIDTH + len(readout.signals), 0
    steps = int(1.5 * solution.statistics.steps * (1 - since / solution.loading.duration)) + 1
    while room < steps:
        room, log = steps, aligned(WIDTH + steps * READINGS * width)
        log[:2] = since, room
        solution.replay(reading(readout, watch_steps), log)
        steps = int(log[2])
    rows = log[WIDTH:].reshape(-1, width)[: steps * READINGS]
    weights = np.ptp(rows[:, 0].reshape(-1, READINGS), axis=1)[:, None] * _BOOLE
    return rows[:, 0], weights.ravel(), rows[:, WIDTH : WIDTH + len(signals)].T


def integrated_squares(solution: Solution, signals: Sequence[int]) -> np.ndarray:
    """The integral of each signal's square over the run."""
    readout = solution.plan.readout(np.array(signals), np.array(signals))
    sums = aligned(len(solution.stored) + 1, len(readout.signals) // 2)
    solution.replay(reading(readout, watch_work), sums)
    return sums.sum(axis=0)[: len(signals)]
