"""Incremental dynamic analysis: each record of a suite at rising intensities."""

import dataclasses
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, number, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.signals.signal import Signal
from swaygraph.signals.spectra import spectrum
from swaygraph.simulation.batch import Drive
from swaygraph.solvers.methods import Solver
from swaygraph.studies.arguments import names, numbers
from swaygraph.studies.fragility import Fragility, fitted
from swaygraph.studies.sweeps.suite import members
from swaygraph.studies.sweeps.sweep import sweep
from swaygraph.studies.sweeps.tail import Pace
from swaygraph.studies.tables import table

if TYPE_CHECKING:
    import xarray as xr


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class IDA(Shown):
    """`demands` is (records, intensities): infinite where the case collapsed, and NaN where the solver failed.

    `intensities` are in m/s2 of `measure`, and `factors` are what each record was multiplied by. `cases` is the sweep.
    """

    intensities: np.ndarray
    demands: np.ndarray
    factors: np.ndarray
    measure: str
    collapse: float | None
    cases: "xr.Dataset"

    @property
    def status(self) -> np.ndarray:
        return self.cases["status"].values

    @strict
    def percentile(self, percent: float) -> np.ndarray:
        """The demand at each intensity that this share of the records stay under; infinite if so many collapse."""
        if not 0 <= number(percent, "percent") <= 100:
            raise Error(f"percent is {percent:g}; it must be from 0 to 100.")
        huge, values = 1e300, np.full(len(self.intensities), np.nan)
        known = ~np.isnan(self.demands).all(axis=0)
        values[known] = np.nanpercentile(np.minimum(self.demands[:, known], huge), percent, axis=0)
        return np.where(values > 1e-20 * huge, np.inf, values)

    @strict
    def capacities(self, threshold: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each record, the intensities between which it first reaches the demand `threshold`, or collapses.

        They are equal where its curve can be interpolated; the second is infinite if it never gets there.
        """
        if threshold is None and self.collapse is None and not np.isinf(self.demands).any():
            raise Error("Give threshold=, the demand that counts as failure, or run ida with collapse=.")
        level = (self.collapse or math.inf) if threshold is None else number(threshold, "threshold", above=0)
        if level > (self.collapse or math.inf):
            raise Error(f"threshold is {level:g}, beyond the collapse at {self.collapse:g} where the runs ended.")
        x, brackets = np.append(0, self.intensities), []
        for y in np.pad(self.demands, [(0, 0), (1, 0)]):
            above = next(iter(np.flatnonzero(y >= level)), len(x))
            below = np.flatnonzero(y[:above] < level)[-1]
            if above == below + 1 < len(x) and y[above] < math.inf:
                brackets.append([np.interp(level, y[below : above + 1], x[below : above + 1])] * 2)
            else:
                brackets.append([x[below], x[above] if above < len(x) else math.inf])
        low, high = np.transpose(brackets)
        return low, high

    @strict
    def fragility(self, threshold: float | None = None) -> Fragility:
        """The lognormal curve for reaching the demand `threshold`; by default, for collapse."""
        return dataclasses.replace(fitted(*self.capacities(threshold)), measure=self.measure)

    def __repr__(self) -> str:
        collapsed, unknown = np.isinf(self.demands).sum(axis=0), np.isnan(self.demands).sum(axis=0)
        rows = zip(self.intensities, *map(self.percentile, (16, 50, 84)), collapsed, unknown)
        headings = (f"{self.measure}, m/s2", "16%", "median", "84%", "collapsed", "no result")
        return f"IDA of {len(self.demands)} records\n{table(headings, rows)}"


@strict
def ida(
    model: Model,
    ground: Any,
    intensities: Any,
    demand: Any,
    period: float | None = None,
    collapse: float | None = None,
    solver: Solver | None = None,
    workers: int | None = None,
    executor: Any = None,
    folder: Any = None,
    progress: bool | None = None,
) -> IDA:
    """Scale each record to each of `intensities`, in m/s2: its 5%-damped Sa at `period`, or else its PGA.

    The demand is the largest peak of the ports in `demand`. A mapping divides each by a number, such as its storey's
    height. A case collapses when it runs away, or when the demand reaches `collapse`. Each goes on in free vibration
    for as long as its demand can still rise. Two directions scale together, by their geometric mean.
    """
    model = as_model(model, "ida")
    motions = members(ground)
    motions, levels = {0: ground} if motions is None else motions, np.unique(numbers(intensities, "intensities", 0))
    divisors = {
        port: number(demand[port], f"demand[{port!r}]", above=0) if isinstance(demand, Mapping) else 1.0
        for port in names(demand, "demand")
    }
    if not divisors or not motions:
        raise Error("ida needs at least one record in ground= and one port in demand=.")
    period = 0.0 if period is None else number(period, "period", least=0)
    factors = {label: 1 / _intensity(motion, period, label) for label, motion in motions.items()}
    units = {label: Drive(motion).scaled(factors[label]).ground for label, motion in motions.items()}
    limits = None if collapse is None else {p: number(collapse, "collapse", above=0) * d for p, d in divisors.items()}
    running = {"solver": solver, "workers": workers, "executor": executor, "folder": folder, "progress": progress}
    cases = sweep(
        model, units, scales=levels, peaks=list(divisors), limits=limits, tail=Pace(model).to_peak(), **running
    )
    demands = np.max([cases[port].values / divisor for port, divisor in divisors.items()], axis=0)
    demands[cases["status"].values == "limit"] = np.inf
    measure = f"Sa({period:.3g} s)" if period else "PGA"
    return IDA(levels, demands, np.outer(list(factors.values()), levels), measure, collapse, cases)


def _intensity(motion: Any, period: float, label: Any) -> float:
    """To 10 figures, so that a study resumes on a machine that rounds otherwise."""
    parts = list(motion.values()) if isinstance(motion, Mapping) else [motion]
    if not parts or not all(isinstance(part, Signal) for part in parts):
        raise Error(f"ida: record {label!r} is a {type(motion).__name__}. Give records, as read_record returns them.")
    if isinstance(motion, Mapping) and len(parts) > 1:
        parts = [part for direction, part in motion.items() if direction != "z"]
    if not (size := math.prod(spectrum(part, period).psa[0] for part in parts) ** (1 / len(parts))):
        raise Error(f"ida: record {label!r} is zero throughout, so no factor can scale it.")
    return float(f"{size:.9e}")
