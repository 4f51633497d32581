"""A smooth stand-in for the cost in runs, with its gradient.

Each maximum, over times, ports and cases, becomes a p-norm, which approaches it as the power p grows.
"""

import math
from typing import NamedTuple

import numpy as np

from swaygraph.signals.waveform import Given
from swaygraph.simulation.cases import Drive
from swaygraph.simulation.gradients.sensitivity import Sensitivity
from swaygraph.simulation.preload import loading_for
from swaygraph.solvers.methods import chosen
from swaygraph.studies.arguments import numbers
from swaygraph.studies.design.runs import OVER, Runs

_MISSED = 5e-4  # the share of a peak that the output times may miss
_FINEST = 8  # output times in place of one
_LATE, _LONGER_TAILS = 0.02, (1, 4, 16, 64)
_SLOPES = 1e-3  # their tolerance; a design is judged by its true cost in the end
_NEGLIGIBLE = 1e-9  # of a case's weight in the gradient


class Smooth(NamedTuple):
    """A `value`, and for each case its derivatives by the outputs, which are `weights` times `adjoints`."""

    value: float
    weights: np.ndarray
    adjoints: list[np.ndarray]


class Smoothed:
    """The output times and the tail are chosen once, to show the peaks of a `design` that has this true `cost`."""

    def __init__(self, runs: Runs, design: np.ndarray, cost: float) -> None:
        self.runs, limits = runs, runs.limits or {}
        self._model = runs.model.with_parameters(dict(zip(runs.names, design.tolist())))
        self._ports = list(dict.fromkeys([*runs.ports, *limits]))
        self._counted = np.array([float(port in runs.ports) for port in self._ports])
        self._limited = np.array([1 / limits.get(port, math.inf) for port in self._ports])
        scales = numbers(1.0 if runs.scales is None else runs.scales, "scales").tolist()
        tails = [runs.tail.after(loading) if runs.tail else 0.0 for loading in runs.suite.loadings]
        for factor in _LONGER_TAILS:
            drives = [
                each.scaled(s) for each in runs.suite.with_tails(np.multiply(factor, tails)).drives for s in scales
            ]
            self._cases = [self._resolved(drive, design) for drive in drives]
            if not runs.tail or not math.isfinite(cost) or self.cost(design, 1e6).value >= (1 - _LATE) * cost:
                break
        several = len(runs.ports) > 1 or (runs.over == "max" and len(self._cases) > 1)
        self.exact = runs.measure == "rms" and not several and not limits
        """Whether there is no maximum to smooth."""

    def _case(self, drive: Drive, dt: float | None) -> Sensitivity:
        """The inputs are cut where the tail starts, as in a sweep."""
        plan = self.runs.suite.plan
        loading = loading_for(plan, *drive)
        inputs = {"ground": dict(loading.ground), "force": dict(loading.forces)}
        for slot, pieces in zip(plan.circuit.sources.values(), loading.sources):
            if drive.tail and isinstance(slot, tuple) and slot[1] in (given := inputs.get(slot[0], {})):
                given[slot[1]] = Given(pieces, given[slot[1]].spacing)
        run = inputs["ground"] or None, inputs["force"] or None, loading.duration, dt
        case = Sensitivity(self._model, self.runs.names, self._ports, *run, chosen(self.runs.solver))
        case.rtol = max(case.rtol, _SLOPES)
        return case

    def _resolved(self, drive: Drive, design: np.ndarray) -> Sensitivity:
        """With output times close enough for the peaks. They miss up to an eighth of a second difference."""
        case = self._case(drive, None)
        outputs, missed = _magnitudes(case, design)[0], 0.0
        for factors in (self._counted * (self.runs.measure == "peak"), self._limited):
            sizes = np.abs(outputs * factors)
            bends = np.abs(np.diff(outputs * factors, 2, axis=0))[sizes[1:-1] > 0.9 * sizes.max()]
            missed = max(missed, bends.max() / sizes.max() / 8) if bends.size else missed
        parts = min(math.ceil(math.sqrt(missed / _MISSED)), _FINEST)
        return self._case(drive, (case.t[1] - case.t[0]) / parts) if parts > 1 else case

    def cost(self, design: np.ndarray, power: float) -> Smooth:
        measure = _norm if self.runs.measure == "peak" else _largest_rms
        found = [measure(_magnitudes(case, design)[0] * self._counted, power) for case in self._cases]
        values, adjoints = np.array([value for value, _ in found]), [each * self._counted for _, each in found]
        if self.runs.over == "max":
            return Smooth(*_norm(values, power), adjoints)
        weights, order = np.ones(len(values)), np.argsort(values)
        if self.runs.over == "median":
            weights[order] = np.abs(np.arange(len(values)) - (len(values) - 1) / 2) < 1
        return Smooth(float(OVER[self.runs.over](values)), weights / weights.sum(), adjoints)

    def usage(self, design: np.ndarray, power: float) -> Smooth:
        """The largest ratio of a peak to its limit."""
        found = [_norm(_magnitudes(case, design)[0] * self._limited, power) for case in self._cases]
        values = np.array([value for value, _ in found])
        return Smooth(*_norm(values, power), [each * self._limited for _, each in found])

    def gradient(self, design: np.ndarray, smooth: Smooth) -> np.ndarray:
        """It takes one backward pass through each case that counts, however many parameters there are."""
        gradient = np.zeros(len(design))
        for case, weight, adjoints in zip(self._cases, smooth.weights, smooth.adjoints):
            if weight > _NEGLIGIBLE and adjoints.any():
                gradient += weight * case.pull(
                    design, adjoints.repeat(case.widths, axis=1) * _magnitudes(case, design)[1]
                )
        return gradient


def _magnitudes(case: Sensitivity, design: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """A column for each port, which is its length if it has two axes; and their derivatives by the outputs."""
    outputs, widths = case.run(design).outputs, case.widths
    if max(widths) == 1:
        return outputs, 1.0
    lengths = np.sqrt(np.add.reduceat(outputs**2, np.cumsum([0, *widths[:-1]]), axis=1))
    return lengths, outputs / lengths.repeat(widths, axis=1).clip(1e-300)


def _norm(values: np.ndarray, power: float) -> tuple[float, np.ndarray]:
    """The p-norm of all the entries, and its derivative by each."""
    sizes, slopes = np.abs(values), np.zeros(values.shape)
    if not (largest := sizes.max()):
        return 0.0, slopes
    near = sizes > largest * 1e-16 ** (1 / power)
    norm = largest * np.sum((sizes[near] / largest) ** power) ** (1 / power)
    slopes[near] = np.sign(values[near]) * (sizes[near] / norm) ** (power - 1)
    return float(norm), slopes


def _largest_rms(outputs: np.ndarray, power: float) -> tuple[float, np.ndarray]:
    rms = np.sqrt(np.mean(outputs**2, axis=0))
    value, slopes = _norm(rms, power)
    return value, outputs * np.divide(slopes, rms * len(outputs), out=np.zeros(len(rms)), where=rms > 0)
