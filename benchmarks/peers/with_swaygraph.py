"""swaygraph, through its public API. Setting: a solver's name and its one argument."""

import numpy as np

import swaygraph as sg
from benchmarks import models
from benchmarks import workloads as wl

BEST = {
    ("frame", 1e-4): ("Exponential", 1),
    ("frame", 1e-6): ("Exponential", 1),
    ("tower", 1e-4): ("Adams", 5),
    ("tower", 1e-6): ("Adams", 32),
    ("ida", 1e-4): ("Adams", 7),
    ("ida", 1e-6): ("Adams", 64),
    ("chain", 1e-4): ("Adams", 5),
    ("chain", 1e-6): ("Adams", 24),
    ("learned", 1e-4): ("Exponential", 1),
    ("learned", 1e-6): ("Exponential", 2),
    ("stiff", 1e-4): ("Exponential", 1),
    ("stiff", 1e-6): ("Exponential", 1),
}


def build(name, solver=None, at_samples=True):
    """The timed call is the whole of `simulate` or `sweep`. A run's ports are read afterwards, to judge its error."""
    model, quake = models.workload(name), sg.el_centro().scaled(wl.SCALE)
    if name != "ida":
        return lambda: Displacements(sg.simulate(model, ground=quake, solver=solver))
    drifts = [f"storey{i}.d" for i in range(1, 21)]
    options = {"scales": wl.IDA_SCALES, "peaks": drifts, "at_samples": at_samples, "workers": 1, "progress": False}
    return lambda: sg.sweep(model, ground=sg.el_centro(), solver=solver, **options)[drifts].to_dataarray().T


class Displacements:
    def __init__(self, run):
        self.run = run

    def __array__(self, dtype=None, copy=None):
        return np.column_stack([self.run[port] for port in self.run.ports if port.endswith(".x")])


def prepare(name, tolerance):
    solver, argument = BEST[name, tolerance]
    return build(name, getattr(sg, solver)(argument))
