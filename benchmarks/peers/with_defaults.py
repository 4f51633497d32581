"""swaygraph with no solver settings, timed together with what a user reads from the run."""

import swaygraph as sg
from benchmarks import models
from benchmarks import workloads as wl
from benchmarks.peers.with_swaygraph import Displacements, build

BEST = {
    ("frame", 1e-4): (),
    ("tower", 1e-4): (),
    ("ida", 1e-4): (),
    ("chain", 1e-4): (),
    ("learned", 1e-4): (),
    ("stiff", 1e-4): (),
}


def simulate_and_read(model, **options):
    """Run with defaults, and read one history and one peak."""
    run = sg.simulate(model, **options)
    run["floor2.x"]
    run.peak("storey1.d")
    return run


def prepare(name, tolerance):
    """The other displacements are read after the timing, to judge the error. `ida` keeps peak drifts at the samples."""
    if name == "ida":
        return build(name)
    model, quake = models.workload(name), sg.el_centro().scaled(wl.SCALE)
    return lambda: Displacements(simulate_and_read(model, ground=quake))
