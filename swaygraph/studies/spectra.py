"""Spectra that take simulation: constant-ductility spectra, and those of a floor's motion."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from swaygraph.blocks.elements.bilinear import Bilinear
from swaygraph.blocks.elements.elastic import Damper
from swaygraph.blocks.signal.linear import StateSpace
from swaygraph.blocks.structure.mass import Mass
from swaygraph.display import Shown
from swaygraph.errors import Error, number, strict
from swaygraph.graphs.model import Model
from swaygraph.signals.oscillators import RIGID
from swaygraph.signals.spectra import Spectrum, checked
from swaygraph.signals.waveform import Waveform, waveform
from swaygraph.simulation.preload import beginning
from swaygraph.simulation.reduction import quickest_plan
from swaygraph.simulation.routes import Routes
from swaygraph.simulation.run import Run
from swaygraph.simulation.solution import Solution
from swaygraph.simulation.state import loaded, snapshot_for
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Auto, Solver
from swaygraph.studies.arguments import numbers
from swaygraph.studies.sweeps.results import quietly
from swaygraph.studies.sweeps.sweep import sweep
from swaygraph.studies.sweeps.tail import Tail
from swaygraph.studies.tables import table

_SCAN, _CLOSE = 1.15, 1.002  # the ratio of one strength to the next: at first, and in the end
_STEEPEST = 3  # how fast the logarithm of the ductility can fall back, against that of the strength


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DuctilitySpectrum(Shown):
    """At each of `periods`, the `yield_acceleration` fy / m (m/s2) at which the peak is `ductility` times the yield
    displacement. `reduction` is the elastic force over fy, and `sd` the peak displacement (m).
    """

    periods: np.ndarray
    ductility: float
    damping: float
    yield_acceleration: np.ndarray
    reduction: np.ndarray

    @property
    def yield_displacement(self) -> np.ndarray:
        return self.yield_acceleration * (self.periods / math.tau) ** 2

    @property
    def sd(self) -> np.ndarray:
        return self.ductility * self.yield_displacement

    def __repr__(self) -> str:
        rows = list(zip(self.periods, self.yield_acceleration, self.reduction, self.sd))
        body = table(("period (s)", "fy / m (m/s2)", "reduction", "sd (m)"), rows[:: -(-len(rows) // 20)])
        return f"Spectrum for a ductility of {self.ductility:g}, at {len(rows)} periods\n{body}"


@strict
def ductility_spectrum(
    record: Waveform,
    periods: Any,
    ductility: float,
    damping: float = 0.05,
    hardening: float = 0.0,
    solver: Solver | None = None,
    workers: int | None = None,
) -> DuctilitySpectrum:
    """The strength that gives a `Bilinear` oscillator this ductility. Where several do, it is the greatest.

    A peak in the free vibration after the record counts too.
    """
    periods, target = numbers(periods, "periods", above=0), number(ductility, "ductility", least=1)
    record, damping, w = waveform(record, "record"), number(damping, "damping", least=0), math.tau / periods
    model = Model().add("mass", Mass(1)).add("link", Bilinear(1, 1, hardening) + Damper(1), ("ground", "mass"))
    run = functools.partial(sweep, model, record, peaks="mass.x", solver=solver, workers=workers)
    # The last peak mostly comes within a period, plus the time that the yield force takes to stop a slide. Periods
    # share a few lengths of tail, so that they can run together.
    unit = record.pieces.end / 8 if record.pieces.end < math.inf else 1.0
    tails = unit * 4 ** np.ceil(np.log2(1.05 * periods * (1 + math.sqrt(target) / math.pi) / unit) / 2).clip(0)

    def forces(trials: dict[int, np.ndarray]) -> list[np.ndarray]:
        """The stiffness times the peak displacement, for some strengths at each of some periods."""
        sizes = [len(strengths) for strengths in trials.values()]
        each, own = w[list(trials)].repeat(sizes), tails[list(trials)].repeat(sizes)
        samples = {"link.k": each**2, "link.c": 2 * damping * each, "link.fy": np.concatenate(list(trials.values()))}
        peaks = np.zeros(len(each))
        for tail in np.unique(own):
            some = {name: values[own == tail] for name, values in samples.items()}
            with quietly():
                peaks[own == tail] = run(samples=some, tail=Tail(tail))["mass.x"].values[0]
        if (failed := np.isnan(peaks)).any():
            raise Error(f"ductility_spectrum: the solver failed at {math.tau / each[failed][0]:g} s. Choose another.")
        return np.split(np.minimum(peaks * each**2, 1e100), np.cumsum(sizes)[:-1])  # softening may run away

    order = np.argsort(periods).tolist()
    elastic = dict(zip(order, forces({i: np.array([1e30]) for i in order})))
    if not all(elastic.values()):
        raise Error("ductility_spectrum: the record is zero throughout.")
    curves = {i: np.array([force, [1.0]]) for i, force in elastic.items()}  # falling strengths, and their ductilities
    while trials := {i: more for i, curve in curves.items() if len(more := _next_strengths(curve, target))}:
        for (i, strengths), found in zip(trials.items(), forces(trials)):
            curve = np.hstack([curves[i], [strengths, found / strengths]])
            curve = curve[:, np.argsort(-curve[0])]
            curves[i] = curve[:, : next(iter(np.flatnonzero(curve[1] >= target)), len(curve[1])) + 1]
    strength = np.array([np.interp(target, *curves[i][::-1, -2:]) for i in range(len(w))])
    return DuctilitySpectrum(periods, target, damping, strength, [elastic[i][0] for i in range(len(w))] / strength)


def _next_strengths(curve: np.ndarray, target: float) -> np.ndarray:
    """Lower ones until the target is passed; then those in every gap where the curve could reach it."""
    strengths, ductilities = curve
    if ductilities[-1] < target:
        if strengths[-1] < 1e-6 * strengths[0]:
            raise Error(
                f"ductility_spectrum: a millionth of the elastic strength gives less ductility than {target:g}."
            )
        return strengths[-1] / _SCAN ** np.arange(1, 5)
    gaps = strengths[:-1] / strengths[1:]
    highest = np.maximum(np.sqrt(ductilities[:-1] * ductilities[1:] * gaps**_STEEPEST), ductilities[1:])
    return (strengths[1:] * np.sqrt(gaps))[(highest >= target) & (gaps > _CLOSE)]


@strict
def floor_spectrum(run: Run, floor: str, periods: Any, damping: float = 0.05) -> Spectrum:
    """The response spectrum of a mass's absolute acceleration, for light equipment that stands on it.

    The run is repeated with an oscillator wired to the mass for each period, so no impact falls between samples.
    """
    if not isinstance(run, Run):
        raise Error(f"floor_spectrum takes the Run that simulate returns, not {type(run).__name__}.")
    model, name = run.model, str(floor).removesuffix(".a_abs")
    model.node(name, "floor_spectrum")
    periods, damping, _ = checked("floor_spectrum", periods, damping)
    prefix, ports = "_" * (1 + max(map(len, model))), []
    for i, period in enumerate(periods.tolist()):
        ports.append(f"{name}.a_abs")
        if period > RIGID * run.dt:  # its states are the pseudo-acceleration, and the rate of that over w
            w = math.tau / period
            model.add(
                label := f"{prefix}oscillator{i}", StateSpace([[0, w], [-w, -2 * damping * w]], [[0], [w]], [[1, 0]])
            )
            model.wire(ports[i], f"{label}.u")
            ports[i] = f"{label}.y"
    plan = quickest_plan(loaded(model, run.start), tuple(run.forces), start=run.start)
    start = beginning(plan) if run.start is None else snapshot_for(run.start, plan, "start", at_rest=prefix)
    loading = Loading(plan, start, run.ground, run.forces, run.duration, run.dt)
    solver = run.solver if isinstance(run.solver, Auto) else Auto()
    solution = Routes(loading, solver).to(ports) if plan.circuit.reduced else Solution(loading, solver)
    return Spectrum(periods, damping, np.array(solution.peaks_of([*map(solution.plan.signal, ports)])))
