"""The largest magnitude of a port, between the output times too."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from swaygraph.simulation.between import Between
from swaygraph.simulation.inside import observe, resolving
from swaygraph.simulation.windows import peak_in_windows
from swaygraph.solvers.driver.observers import PEAKS, watch_ends, watch_peaks
from swaygraph.solvers.methods import Exponential
from swaygraph.solvers.plan import Readout
from swaygraph.solvers.trajectory import Trajectory

_FEW = 4  # ports; whoever asks for more is likely to want them all
_AT_ONCE = 256  # signals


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

    def expect(self, trajectory: Trajectory, signals: Sequence[int]) -> None:
        """Find the peaks of many coordinates of reduced structures together. Each would take a pass of its own."""
        wanted = [each for each in signals if each not in self._peaks and each not in self._found]
        for first in range(0, len(wanted) if trajectory.plan.circuit.reduced else 0, _AT_ONCE):
            some = np.array(wanted[first : first + _AT_ONCE])
            if (motion := trajectory.expanded.motion(some)) is not None:
                peaks, errors = _interpolated(trajectory.timeline.outputs, *motion)
                sure = errors <= 0.3 * getattr(trajectory.solver, "rtol", 0) * peaks
                self._found |= dict(zip(some[sure].tolist(), peaks[sure].tolist()))
                some = some[~sure]
            for rough in (False, True):
                if len(alike := some[trajectory.plan.rough[some] == rough]) > 1:
                    self._found |= _observed(trajectory, trajectory.plan.readout(alike), rough)

    def _inside(self, trajectory: Trajectory, signal: int) -> float:
        if signal in trajectory.peaks:
            return trajectory.peaks[signal]
        if resolving(trajectory) is None:
            self._between = self._between or _between(trajectory)
            return self._between.peak(signal)
        self.expect(trajectory, [signal])
        if signal not in self._found:
            self._found |= self._repeat(trajectory, signal)
        return self._found[signal]

    def _repeat(self, trajectory: Trajectory, signal: int) -> dict[int, float]:
        """Repeat the whole pass. The first port that is asked for may be the only one; after it, do all alike."""
        plan = trajectory.plan
        rough, single = bool(plan.rough[signal]), not (self._peaks or self._found) and plan.layout.moving > 32
        single = single or signal not in plan.port_readout(rough).signals
        readout = plan.readout(np.array([signal])) if single else plan.port_readout(rough)
        return _observed(trajectory, readout, rough)


def _observed(trajectory: Trajectory, readout: Readout, rough: bool) -> dict[int, float]:
    # A rough port is dear to follow inside a step, and a first look at the ends of the steps spares most of that.
    reached = observe(trajectory, watch_ends, readout, rough)[PEAKS] if rough else 0.0
    peaks = observe(trajectory, watch_peaks, readout, rough, reached)[PEAKS]
    return {port: peak for port, peak in zip(readout.signals.tolist(), peaks.tolist()) if port >= 0}


def _interpolated(t: np.ndarray, x: np.ndarray, v: np.ndarray, a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The peak of each row of x, on the quintics that match v and a too; and their distance from cubics, near it.

    Motion that is too quick for the samples shows in v and a, and so in that distance.
    """
    h, rise = np.diff(t), np.diff(x)
    early, late = h * v[:, :-1] - rise, h * v[:, 1:] - rise
    first, last = h**2 * a[:, :-1] / 2 + 2 * early + late, h**2 * a[:, 1:] / 2 - early - 2 * late
    doubt, ends = (np.abs(first) + np.abs(last)) / 32, np.maximum(np.abs(x[:, :-1]), np.abs(x[:, 1:]))
    peaks, errors = ends.max(axis=1), np.zeros(len(x))
    near = np.nonzero(ends + (np.abs(early) + np.abs(late)) / 4 + 4 * doubt > peaks[:, None])
    s = np.linspace(0, 1, 129)[:, None]
    bulge = (1 - s) * early[near] - s * late[near] + s * (1 - s) * ((1 - s) * first[near] + s * last[near])
    np.maximum.at(peaks, near[0], np.abs(x[near] + s * rise[near] + s * (1 - s) * bulge).max(axis=0, initial=0))
    np.maximum.at(errors, near[0], doubt[near] + (np.abs(early[near]) + np.abs(late[near])) / 256**2)
    return peaks, errors


def _between(trajectory: Trajectory) -> Between:
    spacing, every = trajectory.timeline.spacing, copy.copy(trajectory.loading)
    every.dt = spacing / max(1, math.ceil(spacing / every.longest_step(trajectory.kept, trajectory.timeline) - 1e-6))
    return Between(Trajectory(every, Exponential()), every.dt)
