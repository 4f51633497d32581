"""A `Simulator` of the frame, stepped from Python: the time of a step, and the memory over many."""

import argparse
import itertools
import time

import numpy as np

import swaygraph as sg
from benchmarks import models
from benchmarks import workloads as wl
from benchmarks.timing import answer, fresh, resident_megabytes, table

DT = 0.001
TIMED_STEPS = 10**6
ALL_STEPS = 10**7


def inputs():
    """A sine force and El Centro, as a pair of floats for each step, repeated without end."""
    t = np.arange(0, wl.TIMES[-1], DT)
    pairs = np.column_stack([10 * np.sin(2 * np.pi * t), np.interp(t, wl.TIMES, wl.SCALE * wl.AG)])
    return itertools.cycle(pairs.tolist())


def step_times(step, values, count):
    """The seconds that each step takes, which include one reading of the clock."""
    times, clock = np.empty(count), time.perf_counter
    for i, pair in enumerate(itertools.islice(values, count)):
        start = clock()
        step(pair)
        times[i] = clock() - start
    return times


def mean_step_time(step, values, count):
    """The clock is read only around the whole loop, so it adds nothing to a step."""
    start = time.perf_counter()
    for pair in itertools.islice(values, count):
        step(pair)
    return (time.perf_counter() - start) / count


def mean_add_time(count):
    """The time of `np.add` on arrays of one number, as a unit that carries over to other machines."""
    add, one, start = np.add, np.ones(1), time.perf_counter()
    for _ in itertools.repeat(None, count):
        add(one, one)
    return (time.perf_counter() - start) / count


def measure(steps):
    simulator = sg.Simulator(models.frame(), DT, ["floor2.force", "ground.a"], ["floor2.x", "floor2.a_abs"])
    step, values, start = simulator.step, inputs(), simulator.state
    step_times(step, values, 1000)
    median, tail = np.percentile(step_times(step, values, TIMED_STEPS), [50, 99.99])
    simulator.state = start
    mean, add = mean_step_time(step, values, TIMED_STEPS), mean_add_time(TIMED_STEPS)
    early = resident_megabytes()
    for pair in itertools.islice(values, steps - TIMED_STEPS):
        step(pair)
    answer(mean=mean, median=median, tail=tail, add=add, early=early, late=resident_megabytes())


def rows(steps):
    fresh("benchmarks.stepping", "--here", TIMED_STEPS)  # fills the cache, so that the compiler's memory is not counted
    result = fresh("benchmarks.stepping", "--here", steps, timeout=300 + 1e-4 * steps)
    if isinstance(result, str):
        yield "a step", f"failed: {result}"
        return
    for label, key in (("mean", "mean"), ("median", "median"), ("99.99th percentile", "tail")):
        yield f"a step, {label}", f"{1e6 * result[key]:.2f} microseconds"
    yield "a step, mean, in calls of `np.add` on one number", f"{result['mean'] / result['add']:.1f}"
    yield f"resident memory after {TIMED_STEPS:,} steps", f"{result['early']:.1f} MB"
    yield f"resident memory after {steps:,} steps", f"{result['late']:.1f} MB"


def main(steps=ALL_STEPS):
    table("Stepping", ["measure", "value"], rows(steps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stepping", description=__doc__)
    parser.add_argument("steps", nargs="?", type=float, default=ALL_STEPS, help="for the memory check (default 1e7)")
    parser.add_argument("--here", action="store_true", help="measure in this process, and print the raw figures")
    options = parser.parse_args()
    if not TIMED_STEPS <= options.steps < np.inf:
        parser.error(f"steps is {options.steps:g}. Give a finite count of at least {TIMED_STEPS:,}.")
    (measure if options.here else main)(int(options.steps))
