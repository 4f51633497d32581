"""Design optimisation: the values of named parameters that make a response least."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import optimize
from scipy.stats import qmc

from swaygraph.display import Shown
from swaygraph.errors import Error, count, strict, unknown
from swaygraph.graphs.model import Model, as_model
from swaygraph.solvers.diagnosis import Diverged
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Solver
from swaygraph.studies.arguments import input_ports, names, numbers, output_ports
from swaygraph.studies.linear.norms import harmonic_peak, noise_rms
from swaygraph.studies.linear.tangent import Tangent
from swaygraph.studies.sweeps.results import quietly
from swaygraph.studies.sweeps.suite import Suite
from swaygraph.studies.sweeps.sweep import sweep
from swaygraph.studies.sweeps.tail import Pace, Tail
from swaygraph.studies.tables import table

Costs = Callable[[dict[str, np.ndarray]], np.ndarray]
"""The cost of each design, given each parameter's value in each."""

_LINEAR = {"harmonic": harmonic_peak, "noise": noise_rms}
_LASTING = 3  # periods
_SIMULATED = {"peak": ("peaks", ""), "rms": ("rms", "_rms")}
_OVER: dict[str, Callable[..., Any]] = {"mean": np.mean, "median": np.median, "max": np.max}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Optimum(Shown):
    """The best `parameters`, the `model` that has them, and its `value`; `initial` is the value before.

    `tried` holds each parameter's value in every design that was evaluated, and `values` what they gave.
    """

    parameters: dict[str, float]
    model: Model
    value: float
    initial: float
    bounds: dict[str, tuple[float, float]]
    tried: dict[str, np.ndarray]
    values: np.ndarray

    def __repr__(self) -> str:
        rows = [
            (name, best, low, high, "at a bound" * bool(np.isclose(best, [low, high], 1e-3, 1e-6 * (high - low)).any()))
            for (name, best), (low, high) in zip(self.parameters.items(), self.bounds.values())
        ]
        title = f"Optimum of {len(self.values)} designs: {self.value:.5g}, from {self.initial:.5g}"
        return f"{title}\n{table(('parameter', 'best', 'from', 'to', ''), rows)}"


@strict
def optimise(
    model: Model,
    parameters: Mapping[str, tuple[float, float]],
    minimise: Any,
    ground: Any = None,
    forces: Any = None,
    scales: Any = None,
    measure: str = "peak",
    over: str = "mean",
    limits: Mapping[str, float] | None = None,
    input: str | None = None,
    solver: Solver | None = None,
    workers: int | None = None,
    executor: Any = None,
    seed: int = 0,
    duration: float | None = None,
) -> Optimum:
    """Search the ranges in `parameters` for the least response at the ports `minimise`; the largest of them counts.

    `measure` is the "peak" or "rms" in runs, with the "mean", "median" or "max" taken `over` records and scales. A
    design is ruled out if a case passes `limits`, diverges or fails. For small motions it may be the largest ratio to a
    "harmonic" `input`, or the RMS under white "noise" there. `minimise` may also be a function of a model.
    """
    model, bounds = as_model(model, "optimise"), _bounds(model, parameters)
    for what, name, known in (("measure", measure, [*_SIMULATED, *_LINEAR]), ("summary", over, list(_OVER))):
        if name not in known:
            raise unknown(what, name, known, "optimise")
    loading = {"ground": ground, "forces": forces, "scales": scales, "limits": limits, "solver": solver}
    loading["duration"] = duration
    linear = measure in _LINEAR
    unused = loading | {"input": input} if callable(minimise) else loading if linear else {"input": input}
    for name in (name for name, value in unused.items() if value is not None):
        reason = "a function" if callable(minimise) else f"measure={measure!r}"
        raise Error(f"optimise: {name}= has no effect with {reason}. Leave it out.")
    if not callable(minimise) and not names(minimise, "minimise"):
        raise Error("optimise: minimise must name a port, such as 'floor2.x', or be a function of a model.")
    if callable(minimise):
        costs = functools.partial(_one_by_one, model, minimise)
    elif linear:
        ports = input_ports(model, input or "ground"), output_ports(model, minimise)
        costs = functools.partial(_one_by_one, model, lambda design: _LINEAR[measure](Tangent(design, *ports)))
    else:
        tail = _tail(model, bounds, Suite(model, ground, forces, duration, None, 0)) if measure == "peak" else None
        run = functools.partial(sweep, model, **loading, tail=tail, workers=workers, executor=executor)
        costs = functools.partial(_swept, run, names(minimise, "minimise"), measure, over)
    present = model.parameters()
    start = {name: present[".".join(model.parameter(name))] for name in bounds}
    with quietly():
        initial = float(costs({name: np.array([value]) for name, value in start.items()})[0])
        designs, values = _search(costs, np.array(list(bounds.values())), list(bounds), count(seed, "seed", least=0))
    best, value = dict(zip(bounds, designs[values.argmin()].tolist())), float(values.min())
    if initial < value and all(low <= start[name] <= high for name, (low, high) in bounds.items()):
        best, value = start, initial
    if not callable(minimise) and not linear:  # only the design that is chosen gets its cautions
        costs({name: np.array([chosen]) for name, chosen in best.items()})
    return Optimum(best, model.with_parameters(best), value, initial, bounds, dict(zip(bounds, designs.T)), values)


def _bounds(model: Model, parameters: Any) -> dict[str, tuple[float, float]]:
    if not isinstance(parameters, Mapping) or not parameters:
        raise Error("optimise: parameters must map names to ranges, as in {'tmd.k': (20, 60)}.")
    bounds = {}
    for name, pair in parameters.items():
        ends = numbers(pair, f"parameters[{name!r}]").tolist()
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise Error(f"parameters[{name!r}] is {pair!r:.60}; give a range (low, high) with low < high.")
        for end in ends:
            model.with_parameters({name: end})
        bounds[name] = ends[0], ends[1]
    return bounds


def _tail(model: Model, bounds: Mapping[str, tuple[float, float]], suite: Suite) -> Tail | None:
    """The first tail for a peak that comes after the loading, with any one parameter at either end of its range.

    Forces that act for several periods get none. They stand for a lasting load, whose sudden end
    would be a blow.
    """
    ends = [model.with_parameters({name: end}) for name, pair in bounds.items() for end in pair]
    paces = [Pace(design) for design in (model, *ends)]
    periods = [pace.period for pace in paces]
    lasting = min(map(_acting, suite.loadings)) > max(*periods, _LASTING * min(periods))
    return None if lasting else max(pace.to_peak() for pace in paces)


def _acting(loading: Loading) -> float:
    """For how long the forces are strong, judged by the last half of the run. A late blow does not last."""
    times = np.linspace(loading.duration / 2, loading.duration, 10_007)
    squares = sum((force(times) ** 2 for force in loading.forces.values()), np.zeros(len(times)))
    return loading.duration * float(np.mean(squares > 0.01 * squares.max()))


def _one_by_one(model: Model, cost: Callable[[Model], float], designs: dict[str, np.ndarray]) -> np.ndarray:
    rows = np.column_stack(list(designs.values())).tolist()
    values = [math.inf] * len(rows)
    for i, row in enumerate(rows):
        with contextlib.suppress(Diverged):
            values[i] = cost(model.with_parameters(dict(zip(designs, row))))
    if (found := np.array(values)).size != len(rows) or found.dtype.kind not in "fiu":
        raise Error(f"optimise: the function must return one number for a model, not {values[0]!r:.60}.")
    return np.where(np.isnan(found), np.inf, found).ravel()


def _swept(run: Callable[..., Any], ports: list[str], measure: str, over: str, designs: Any) -> np.ndarray:
    keyword, suffix = _SIMULATED[measure]
    cases = run(samples=designs, **{keyword: ports})
    shape = -1, cases.sizes["sample"]
    values = np.max([cases[port + suffix].values for port in ports], axis=0).reshape(shape)
    sound = np.isin(cases["status"].values, ("ok", "chaotic")).reshape(shape).all(axis=0)
    return np.where(sound, _OVER[over](values, axis=0), np.inf)


def _search(costs: Costs, bounds: np.ndarray, keys: list[str], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Every design tried, and its cost: a Sobol sample of the box, then simplex searches from the best so far."""
    size, (low, high) = len(keys), bounds.T
    ratio, points, values = np.where(low > 0, high / np.where(low > 0, low, 1), 1), list[np.ndarray](), list[float]()

    def designs(unit: np.ndarray) -> np.ndarray:
        share = np.abs((unit + 1) % 2 - 1)  # mirrored at the walls, which a clipped simplex would stick to
        return np.where(low > 0, low * ratio**share, low + share * (high - low)).clip(low, high)

    def evaluate(unit: np.ndarray) -> float:
        points.extend(batch := np.array(unit, ndmin=2))
        values.extend(costs(dict(zip(keys, designs(batch).T))))
        return min(values[-1], 1e300)

    power = 4 + min(size, 4)
    evaluate(qmc.Sobol(size, rng=seed).random_base2(power))
    if not math.isfinite(min(values)):
        raise Error(
            f"optimise: each of {len(values)} designs across the ranges passes a limit, diverges or never comes to "
            "rest. Change the ranges or the limits."
        )
    step = 2 ** (-power / size) / 2
    for _ in range(4):  # a simplex can stall on a ridge, so start again until that gains nothing
        before, start = min(values), points[int(np.argmin(values))]
        options = {"initial_simplex": start + step * np.eye(size + 1, size, -1), "xatol": 2e-5, "fatol": math.inf}
        optimize.minimize(evaluate, start, method="Nelder-Mead", options=options | {"adaptive": size > 2})
        if before - min(values) <= 1e-5 * abs(before):
            break
        step /= -4
    return designs(np.array(points)), np.array(values)
