"""The largest magnitude of a port, between the output times too."""

import copy
import math

import numpy as np

from swaygraph.simulation.between import Between
from swaygraph.simulation.inside import observe, resolving
from swaygraph.simulation.windows import peak_in_windows
from swaygraph.solvers.driver.observers import PEAKS, watch_ends, watch_peaks
from swaygraph.solvers.methods import Exponential
from swaygraph.solvers.trajectory import Trajectory

_FEW = 4  # ports; whoever asks for more is likely to want them all


class Peaks:
    """The peaks of one trajectory that have been found so far."""

    def __init__(self) -> None:
        self._peaks: dict[int, float] = {}
        self._found: dict[int, float] = {}
        """Inside the steps of a repeated pass."""
        self._between: Between | None = None

    def find(self, trajectory: Trajectory, signal: int, values: np.ndarray | None) -> float:
        if signal not in self._peaks:
            values = np.ascontiguousarray(trajectory.values(signal) if values is None else values)
            few, inner = len(self._peaks) < _FEW, trajectory.plan.clipped.get(signal, signal)
            peak = peak_in_windows(trajectory, signal, values) if few and inner == signal else None
            self._peaks[signal] = (
                max(float(np.abs(values).max()), self._inside(trajectory, inner)) if peak is None else peak
            )
        return self._peaks[signal]

    def _inside(self, trajectory: Trajectory, signal: int) -> float:
        if signal in trajectory.peaks:
            return trajectory.peaks[signal]
        if resolving(trajectory) is None:
            self._between = self._between or _between(trajectory)
            return self._between.peak(signal)
        if signal not in self._found:
            self._found |= self._repeat(trajectory, signal)
        return self._found[signal]

    def _repeat(self, trajectory: Trajectory, signal: int) -> dict[int, float]:
        """Repeat the whole pass. The first port that is asked for may be the only one; after it, do all alike."""
        plan = trajectory.plan
        rough, single = bool(plan.rough[signal]), not (self._peaks or self._found) and plan.layout.moving > 32
        readout = plan.readout(np.array([signal])) if single else plan.port_readout(rough)
        # A rough port is dear to follow inside a step, and a first look at the ends of the steps spares most of that.
        reached = observe(trajectory, watch_ends, readout, rough)[PEAKS] if rough else 0.0
        peaks = observe(trajectory, watch_peaks, readout, rough, reached)[PEAKS]
        return {port: peak for port, peak in zip(readout.signals.tolist(), peaks.tolist()) if port >= 0}


def _between(trajectory: Trajectory) -> Between:
    spacing, every = trajectory.timeline.spacing, copy.copy(trajectory.loading)
    every.dt = spacing / max(1, math.ceil(spacing / every.longest_step(trajectory.kept, trajectory.timeline) - 1e-6))
    return Between(Trajectory(every, Exponential()), every.dt)
