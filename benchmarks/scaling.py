"""The engine beyond the six workloads: other laws, size, stiffness, sweeps, memory, and a cold start."""

import functools
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np

import swaygraph as sg
from benchmarks import models
from benchmarks import workloads as wl
from benchmarks.peers import with_swaygraph
from benchmarks.peers.with_defaults import simulate_and_read
from benchmarks.timing import answer, fresh, least, milliseconds, resident_megabytes, table

QUAKE = sg.el_centro().scaled(wl.SCALE)
WARM_UP = 3.0  # seconds of the record
SPRINGS = {
    "Bouc-Wen": sg.BoucWen.from_yield,
    "Viscous": lambda k, *_: sg.Spring(k) + sg.Viscous(2e6, 0.3),
    "Coulomb": lambda k, *_: sg.Spring(k) + sg.Coulomb(3e5),
}


def tower(spring, solver=None):
    model = models.building(wl.storey_stiffness("tower"), spring)
    return lambda: sg.simulate(model, ground=QUAKE, solver=solver)


def storeys(count):
    return lambda: sg.simulate(models.building(np.full(count, 6e8)), ground=QUAKE)


def building(count, law):
    model = models.building(np.full(count, 6e8), SPRINGS[law])
    return lambda duration=None: simulate_and_read(model, ground=QUAKE, duration=duration)


def building_with_force(count, law):
    run = building(count, law)
    return lambda duration=None: run(duration)["storey1.force"]


def long_record(repeats):
    """3,000 storeys under El Centro many times over, with an output every 100 s."""
    model = models.building(np.full(3000, 6e8))
    record = sg.Record(np.tile(wl.SCALE * wl.AG, repeats), dt=wl.DT, units="m/s2")
    return lambda duration=None: sg.simulate(model, ground=record, dt=min(duration or 100, 100), duration=duration)


def stiff_chain(count):
    """Each floor carries a small, stiff part."""
    model = models.building(np.full(count // 2, 6e8))
    for i in range(1, count // 2 + 1):
        model.add(f"part{i}", sg.Mass(1))
        model.add(f"mount{i}", sg.Spring(1e10) + sg.Damper(5e4), between=(f"floor{i}", f"part{i}"))
    return lambda: sg.simulate(model, ground=QUAKE, duration=5)


def swept(name, count, solver=None, workers=1):
    model, scales = models.workload(name), np.linspace(0.1, 4, count)
    options = {"peaks": ["storey1.d"], "at_samples": True, "solver": solver, "workers": workers, "progress": False}
    return lambda: sg.sweep(model, ground=sg.el_centro(), scales=scales, **options)


def casadi_frames(count):
    from benchmarks.peers.with_casadi import prepare

    solve = prepare("frame", 1e-4)
    return lambda: [solve(scale) for scale in np.linspace(0.1, 4, count)]


def smooth(n):
    return functools.partial(sg.BoucWen.from_yield, n=n)


JOBS = {
    "tower": lambda: tower(smooth(2)),
    "tower from Bilinear": lambda: tower(sg.Bilinear),
    "tower with n = 1.5": lambda: tower(smooth(1.5)),
    "tower with n = 1.3": lambda: tower(smooth(1.3)),
    "build and run 1,000 storeys": lambda: storeys(1000),
    "build and run 10,000 storeys": lambda: storeys(10_000),
    "stiff chain of 100 masses": lambda: stiff_chain(100),
    "stiff chain of 1,000 masses": lambda: stiff_chain(1000),
    "1,024 frames by casadi": lambda: casadi_frames(1024),
    "1,024 frames, best setting": lambda: swept("frame", 1024, sg.Exponential()),
    "1,024 frames, default": lambda: swept("frame", 1024),
    "ida, default, one core": lambda: swept("tower", 256),
    "ida, default, two cores": lambda: swept("tower", 256, workers=2),
    "1,000 peak-only runs": lambda: swept("frame", 1000),
    "100,000 peak-only runs": lambda: swept("frame", 100_000),
    "ida, best setting": lambda: with_swaygraph.prepare("ida", 1e-4),
    "ida, default, peaks between samples": lambda: with_swaygraph.build("ida", at_samples=False),
    "50 Bouc-Wen storeys": lambda: building(50, "Bouc-Wen"),
    "50 Viscous storeys": lambda: building(50, "Viscous"),
    "200 Viscous storeys": lambda: building(200, "Viscous"),
    "100 Bouc-Wen storeys": lambda: building(100, "Bouc-Wen"),
    "100 Coulomb storeys": lambda: building(100, "Coulomb"),
    "400 Coulomb storeys": lambda: building(400, "Coulomb"),
    "50 Bouc-Wen storeys, with a force": lambda: building_with_force(50, "Bouc-Wen"),
    "100 Bouc-Wen storeys, with a force": lambda: building_with_force(100, "Bouc-Wen"),
}
LONG_JOBS = {
    "50 Viscous storeys, with a force": lambda: building_with_force(50, "Viscous"),
    "100 Coulomb storeys, with a force": lambda: building_with_force(100, "Coulomb"),
    "3,000 storeys, 46,800 samples": lambda: long_record(30),
    "3,000 storeys, 468,000 samples": lambda: long_record(300),
}
PAIRS = [
    ("tower from Bilinear", "tower"),
    ("tower with n = 1.5", "tower"),
    ("tower with n = 1.3", "tower"),
    ("build and run 10,000 storeys", "build and run 1,000 storeys"),
    ("stiff chain of 1,000 masses", "stiff chain of 100 masses"),
    ("1,024 frames, best setting", "1,024 frames by casadi"),
    ("1,024 frames, default", "1,024 frames by casadi"),
    ("ida, default, two cores", "ida, default, one core"),
    ("ida, default, peaks between samples", "ida, best setting"),
    ("100,000 peak-only runs", "1,000 peak-only runs"),
    ("50 Viscous storeys", "50 Bouc-Wen storeys"),
    ("200 Viscous storeys", "50 Viscous storeys"),
    ("50 Viscous storeys, with a force", "50 Bouc-Wen storeys, with a force"),
    ("100 Coulomb storeys", "100 Bouc-Wen storeys"),
    ("400 Coulomb storeys", "100 Coulomb storeys"),
    ("100 Coulomb storeys, with a force", "100 Bouc-Wen storeys, with a force"),
    ("3,000 storeys, 468,000 samples", "3,000 storeys, 46,800 samples"),
]


def measure(job):
    run = JOBS[job]()
    run()
    seconds = least(run)
    tracemalloc.start()
    run()
    answer(seconds=seconds, megabytes=tracemalloc.get_traced_memory()[1] / 1e6)


def measure_once(job, duration=None):
    """The first seconds of the record load the machine code, and then one run gives both the time and the memory."""
    run = LONG_JOBS[job]()
    run(WARM_UP)
    start = time.perf_counter()
    run(duration)
    answer(seconds=time.perf_counter() - start, resident=resident_megabytes(peak=True))


def result(job):
    if job in LONG_JOBS:  # A short run fills the cache first, so that the compiler's memory is not counted.
        fresh("benchmarks.scaling", job, WARM_UP)
    return fresh("benchmarks.scaling", job, cores=2 if "two cores" in job else 1, timeout=900)


def row(job, base, results):
    """Memory is the peak that Python allocates, or between two long jobs the peak resident memory of the process."""
    this, that = results[job], results[base]
    if isinstance(this, str) or isinstance(that, str):
        return job, "", base, f"failed: {this if isinstance(this, str) else that}", "", ""
    memory = ""
    if "megabytes" in this and "megabytes" in that:
        memory = f"{this['megabytes'] / that['megabytes']:.2f}"
    elif "resident" in this and "resident" in that:
        memory = f"{this['resident'] / that['resident']:.2f} ({this['resident']:.0f} MB resident)"
    ratio = f"{this['seconds'] / that['seconds']:.2f}"
    return job, milliseconds(this["seconds"]), base, milliseconds(that["seconds"]), ratio, memory


def demo_times():
    """`swaygraph demo` twice, starting from an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        for label in ("first", "second"):
            start, environment = time.perf_counter(), os.environ | {"SWAYGRAPH_CACHE": os.path.join(folder, "cache")}
            subprocess.run(
                [sys.executable, "-m", "swaygraph", "demo"],
                cwd=folder,
                env=environment,
                check=True,
                capture_output=True,
            )
            yield f"`swaygraph demo`, {label} run", f"{time.perf_counter() - start:.2f}"


def main():
    results = {job: result(job) for job in (*JOBS, *LONG_JOBS)}
    headings = ["job", "ms", "against", "ms", "time ratio", "memory ratio"]
    table("Scaling", headings, (row(job, base, results) for job, base in PAIRS))
    table("Cold start", ["command", "s"], demo_times())


if __name__ == "__main__":
    if sys.argv[1] in LONG_JOBS:
        measure_once(sys.argv[1], *map(float, sys.argv[2:]))
    else:
        measure(sys.argv[1])
