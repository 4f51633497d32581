"""`optimise`, and the `Optimum` that it returns."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, caution, count, strict, unknown
from swaygraph.graphs.model import Model, as_model
from swaygraph.solvers.diagnosis import Diverged
from swaygraph.solvers.methods import Solver
from swaygraph.studies.arguments import input_ports, names, output_ports
from swaygraph.studies.design.runs import MEASURES, OVER, Runs
from swaygraph.studies.design.search import Costs, DesignSearch, Largest
from swaygraph.studies.design.space import DesignSpace
from swaygraph.studies.linear.norms import each_noise_rms, harmonic_peak
from swaygraph.studies.linear.tangent import Tangent
from swaygraph.studies.sweeps.results import quietly
from swaygraph.studies.tables import table

_LINEAR: dict[str, Callable[[Tangent], Any]] = {"harmonic": harmonic_peak, "noise": each_noise_rms}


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
    budget: Any = None,
) -> Optimum:
    """Search the ranges in `parameters` for the least response at the ports `minimise`; the largest of them counts.

    `measure` is the "peak" or "rms" in runs, with the "mean", "median" or "max" taken `over` records and scales. A
    design is ruled out if a case passes `limits`, diverges or fails. For small motions it may be the largest ratio to a
    "harmonic" `input`, or the RMS under white "noise" there. `minimise` may also be a function of a model.

    `budget` fixes the sum of all the parameters. A pair such as `({"d1.c": 1, "d2.c": 2.5}, total)` fixes a weighted
    sum of some, and a list of pairs fixes several.
    """
    model = as_model(model, "optimise")
    space = DesignSpace(model, parameters, budget)
    for what, name, known in (("measure", measure, [*MEASURES, *_LINEAR]), ("summary", over, list(OVER))):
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
    costs: Costs
    if callable(minimise):
        costs = functools.partial(_one_by_one, model, space.names, minimise)
    elif linear:
        ports = input_ports(model, input or "ground"), output_ports(model, minimise)

        def sizes(designs: np.ndarray) -> np.ndarray:
            models = (model.with_parameters(dict(zip(space.names, row))) for row in designs.tolist())
            return np.vstack([_LINEAR[measure](Tangent(each, *ports)) for each in models])

        costs = Largest(sizes, smooth=measure == "noise")
    else:
        options = loading | {"workers": workers, "executor": executor}
        costs = Runs(model, space, names(minimise, "minimise"), measure, over, options)
    own, search = model.parameters(), DesignSearch(costs, space)
    present = np.array([own[".".join(model.parameter(name))] for name in space.names], dtype=float)
    with quietly():
        initial = float(costs(present[None])[0])
        search.run(present, count(seed, "seed", least=0))
    if not search.settled:
        caution(
            "optimise: the search ended while it was still finding better designs, so this is not yet a minimum. Call "
            "it again with the result's model, or narrow the ranges."
        )
    designs, values = space.values(np.array(search.points)), np.array(search.values)
    design, value = designs[values.argmin()], float(values.min())
    if initial < value and space.allows(present):
        design, value = present, initial
    if isinstance(costs, Runs):  # only the design that is chosen gets its cautions
        costs(design[None])
    best, tried = dict(zip(space.names, design.tolist())), dict(zip(space.names, designs.T))
    return Optimum(best, model.with_parameters(best), value, initial, space.bounds, tried, values)


def _one_by_one(model: Model, keys: list[str], cost: Callable[[Model], float], designs: np.ndarray) -> np.ndarray:
    values = [math.inf] * len(designs)
    for i, row in enumerate(designs.tolist()):
        with contextlib.suppress(Diverged):
            values[i] = cost(model.with_parameters(dict(zip(keys, row))))
    if (found := np.array(values)).size != len(designs) or found.dtype.kind not in "fiu":
        raise Error(f"optimise: the function must return one number for a model, not {values[0]!r:.60}.")
    return np.where(np.isnan(found), np.inf, found).ravel()
