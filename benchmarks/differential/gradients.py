"""Holding the default's derivatives to what `differentiable` promises, against differences between ordinary runs."""

import warnings

import numpy as np

import swaygraph as sg
from benchmarks.differential import reference, subject
from benchmarks.differential.draw import draw
from benchmarks.differential.verdict import Outcome
from swaygraph.simulation.gradients.sensitivity import Sensitivity

SMOOTH, ROUGH = 1e-4, 1e-2
STEPS = {SMOOTH: (1e-4, 2.3e-5), ROUGH: (1e-3, 2.3e-4)}
"""The two steps of the differences, as shares of a parameter's size."""
TOLERANCES = {SMOOTH: 1e-10, ROUGH: 1e-7}
CERTAIN = 0.3
"""The share of the promised error within which the two differences must agree."""
FLOOR = 1e-2
"""A derivative is measured against at least this share of the response, since differences cannot resolve less."""


def parameters(case, names, rng):
    """A name and a typical size for one parameter of each kind, in random order."""
    model, found = names["model"], {}
    for name, block in (case.bodies | case.elements | case.signals).items():
        for key, value in model[name].parameters().items():
            if value and not key.endswith("period") and key not in ("x0", "v0"):
                found[f"{name}.{key}"] = abs(value)
        if name in case.bodies:
            found |= {f"{name}.x0": case.length, f"{name}.v0": case.length / case.time}
        if block.kind == "Source" and block.signal.kind == "Signal":
            found[f"{name}.signal"] = np.abs(block.signal.values).max()
    inputs = {"ground": names["ground"]} | {f"{name}.force": each for name, each in names["forces"].items()}
    found |= {name: np.abs(each.values).max() for name, each in inputs.items() if isinstance(each, sg.Signal)}
    kinds = {name.rpartition(".")[2].partition("[")[0]: name for name in rng.permutation(list(found)).tolist()}
    return {name: found[name] for name in rng.permutation(list(kinds.values()))[:4].tolist()}


def outputs(runs, change, rtol):
    case, solver = runs.case(runs.start + change), sg.Auto(rtol)
    run = sg.simulate(case.model, case.ground, case.forces, duration=runs.t[-1], dt=runs.t[1], solver=solver)
    return np.column_stack([run[port] for port in runs.ports])


def differences(runs, direction, promised):
    """The central differences with both steps, and the corner: how far the finer is from a one-sided one."""
    (long, short), rtol = STEPS[promised], TOLERANCES[promised]
    far, near, here, back, behind = (outputs(runs, step * direction, rtol) for step in (long, short, 0, -short, -long))
    bends = (far + behind - 2 * here) / (2 * long), (near + back - 2 * here) / (2 * short)
    corner = (long * bends[1] - short * bends[0]) / (long - short)  # what is left of the bend as the step vanishes
    return (far - behind) / (2 * long), (near - back) / (2 * short), corner


def compare(runs, sizes, rng):
    """The worst outcome among the parameters. Each moves along one direction, whose length is its typical size."""
    directions = np.zeros((len(runs.start), len(sizes)))
    for column, (each, positions) in enumerate(runs.positions.items()):
        directions[positions, column] = sizes[each.name] * (rng.normal(size=len(positions)) if each.shape else 1)
    run = runs.run(runs.start)
    promised, scales = SMOOTH if run.family.smooth else ROUGH, np.linalg.norm(run.outputs, axis=0)
    scales = np.where(scales > 0, scales, np.inf)
    adjoints = (run.outputs / scales + rng.normal(size=run.outputs.shape) / len(runs.t)) / scales
    gradient, tangents = runs.pull(runs.start, adjoints) @ directions, runs.push(runs.start, directions)
    outcomes = []
    for column, name in enumerate(sizes):
        try:
            coarse, fine, corner = differences(runs, directions[:, column], promised)
        except sg.Error:
            continue
        size = promised * max(np.linalg.norm(fine / scales), FLOOR)
        if np.linalg.norm((coarse - fine) / scales) > CERTAIN * size or np.linalg.norm(corner / scales) > size:
            continue
        error = np.linalg.norm((tangents[..., column] - fine) / scales) / size
        outcomes.append((error, f"the tangent by {name}"))
        expected, bound = np.sum(adjoints * fine), max(promised * abs(np.sum(adjoints * fine)), 0.1 * size)
        if abs(np.sum(adjoints * coarse) - expected) <= CERTAIN * bound:
            where = f"the gradient by {name} is {gradient[column]:.6g}, not {expected:.6g}"
            outcomes.append((abs(gradient[column] - expected) / bound, where))
    if not outcomes:
        return Outcome(np.nan, "unjudged", "the differences do not agree with each other")
    error, where = max(outcomes, key=lambda each: np.nan_to_num(each[0], nan=np.inf))
    return Outcome(float(error), "ok" if error <= 1 else "wrong", f"{where}, to within {promised:g}")


def prepare(seed):
    """A seed's `Sensitivity`, the sizes of its parameters, and the generator to go on with."""
    case, rng = draw(seed), np.random.default_rng([seed, 1])
    exec(case.script(), names := {})
    sizes, ports = parameters(case, names, rng), rng.permutation(reference.ports(case)).tolist()
    peaks = {port: names["run"].peak(port) / case.units[port.rpartition(".")[2]] for port in ports}
    ports = [port for port in ports if peaks[port] >= 1e-4 * max(peaks.values())][:3]
    loading = names["ground"], names["forces"], case.duration, case.dt
    return Sensitivity(names["model"], list(sizes), ports, *loading, sg.Auto()), sizes, rng


def judge(seed, seconds=None):
    """The `Outcome` of a seed's derivatives. `seconds` limits the processor time, that of the differences included."""
    try:
        with warnings.catch_warnings(), subject.limited(seconds):
            warnings.simplefilter("ignore", sg.Caution)
            return compare(*prepare(seed))
    except sg.Error as error:
        return Outcome(np.nan, "refused", str(error))
    except subject.TimedOut:
        return Outcome(np.nan, "timed out", f"no answer in {seconds:g} s")
    except Exception as error:
        return Outcome(np.nan, "crashed", repr(error))
