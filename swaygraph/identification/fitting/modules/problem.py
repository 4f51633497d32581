"""The misfit of some runs to their measured outputs, by named parameters and the weights of modules."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.fitting.coordinates import Axis, Coordinates
from swaygraph.identification.fitting.marquardt import Misfit, Problem
from swaygraph.identification.fitting.modules.weights import ModuleWeights
from swaygraph.identification.fitting.responses import DynamicTest
from swaygraph.simulation.gradients.sensitivity import Sensitivity
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.loading import forced
from swaygraph.solvers.methods import ESDIRK, RK43, Pass, Solver
from swaygraph.solvers.plan import plan_for

ROUGH = 1e-4
"""The tolerance on each step while the misfit is large."""


class Switching(RK43):
    """Turns to implicit steps where a run is stiff.

    One trial step can raise a damping written as exp(p) by ten decades, and explicit steps would shrink as much.
    """

    @property
    def only_pass(self) -> Pass:
        return super().only_pass._replace(implicit=ESDIRK().only_pass.implicit)


def ports_of(model: Model, test: DynamicTest, ports: Sequence[str], solver: Solver) -> np.ndarray:
    """The histories of these ports in columns, from the first measured sample on."""
    run = Solution(loading_for(plan_for(model, forced(test.drive.forces)), *test.drive), solver)
    return np.column_stack([run.values(signal) for port in ports for signal in run.plan.signals(port)])[test.first :]


def plain_cost(models: Sequence[Model], tests: Sequence[DynamicTest]) -> float:
    """The cost of these models, whatever the offsets are; infinite if one diverges."""
    problem = Training(models, tests, ())
    point = problem.evaluate(problem.start(), 1.0, slopes=False)
    if point.cost == math.inf:
        return math.inf
    return float(sum(weight * len(r) * r.var() for weight, (r, _, _) in zip(problem.weights, point.records)))


class Training(Problem):
    """Each test has a model of its own, and all hold the same parameters and modules.

    x holds the parameters, the offset of each measured series, and then each module's coordinates.
    """

    part = ""

    def __init__(
        self,
        models: Sequence[Model],
        tests: Sequence[DynamicTest],
        axes: Sequence[Axis],
        modules: Sequence[ModuleWeights] = (),
        rtol: float = ROUGH,
    ) -> None:
        self.models, self.tests, self.coordinates, self.modules = models, tests, Coordinates(axes), modules
        self.series = [(port, values) for test in tests for port, values in test.measured.items()]
        spreads = {
            port: np.concatenate([v - v.mean() for p, v in self.series if p == port]).std() for port, _ in self.series
        }
        self.spreads = np.array([spreads[port] for port, _ in self.series])
        self.weights = 1 / (sum(len(values) for _, values in self.series) * self.spreads**2)
        counts = [len(axes), len(self.series), *(len(each.values) for each in modules)]
        self.named, self.offsets, *self.places = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])
        self.extend(sum(counts[1:]))
        names, self.solver = [*self.coordinates.names, *(f"{each.path}.module" for each in modules)], Switching(rtol)
        self._runs = [
            Sensitivity(model, names, list(test.measured), *test.drive[:4], self.solver)
            for model, test in zip(models, tests)
            if names
        ]
        self._columns = np.concatenate([self.named, *self.places])

    def start(self) -> np.ndarray:
        """The x of the models and modules as they are."""
        x = np.zeros(len(self.lower))
        x[self.named] = self.coordinates.locate(self.models[0].parameters())
        return x

    def built(self, x: np.ndarray) -> Any:
        """The first model or its `part`, with the parameters and the weights at x."""
        model = self.models[0].with_parameters(self.coordinates.named(x))
        for each, place in zip(self.modules, self.places):
            if x[place].any():
                model = model.replace(each.path, model[each.path].replace(module=each.at(each.moved(x[place])[0])))
        return model[self.part] if self.part else model

    def __reduce__(self) -> tuple[Any, ...]:
        given = self.models, self.tests, self.coordinates.axes, self.modules, self.solver.rtol
        return Training, given, {"part": self.part}

    def on(self, tests: Sequence[DynamicTest]) -> "Training":
        """The same problem, on other tests."""
        return Training(self.models, tests, self.coordinates.axes, self.modules, self.solver.rtol)

    def allows(self, x: np.ndarray) -> bool:
        return self.evaluate(x, 1.0, slopes=False).cost < math.inf

    def _values(self, x: np.ndarray) -> np.ndarray:
        constants = (each.constants(each.moved(x[place])[0]) for each, place in zip(self.modules, self.places))
        return np.concatenate([list(self.coordinates.named(x).values()), *constants])

    def _directions(self, x: np.ndarray) -> np.ndarray:
        """How the values of a run change along each coordinate but the offsets."""
        from scipy.linalg import block_diag

        moved = (each.moved(x[place]) for each, place in zip(self.modules, self.places))
        slopes = (each.slopes(values) * rates for each, (values, rates) in zip(self.modules, moved))
        return block_diag(self.coordinates.slopes(x[self.named]), *slopes)

    def misfits(self, x: np.ndarray, outputs: Sequence[np.ndarray], slopes: Sequence[np.ndarray] = ()) -> list[Misfit]:
        """For each test's outputs, and perhaps their slopes, from the first measured sample on."""
        found = list[Misfit]()
        for i, test in enumerate(self.tests):
            for j, measured in enumerate(test.measured.values()):
                place, spread, size = self.offsets[len(found)], self.spreads[len(found)], len(measured)
                rows = np.vstack([np.full(size, spread), slopes[i][:size, j].T]) if slopes else None
                residual = outputs[i][:size, j] + spread * x[place] - measured
                found.append(
                    Misfit(residual, np.append(place, self._columns), rows if rows is None else rows.copy("C"))
                )
        return found

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit] | None:
        if not self._runs:
            try:
                outputs = [
                    ports_of(m, test, list(test.measured), self.solver) for m, test in zip(self.models, self.tests)
                ]
            except Error:
                return None
            return self.misfits(x, outputs, [np.empty((*each.shape, 0)) for each in outputs])
        values, pairs = self._values(x), list(zip(self._runs, self.tests))
        try:
            outputs = [runs.run(values).outputs[test.first :] for runs, test in pairs]
        except Error:
            return None
        if not slopes:
            return self.misfits(x, outputs)
        directions = self._directions(x)
        return self.misfits(x, outputs, [runs.push(values, directions)[test.first :] for runs, test in pairs])

    def gradient(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The cost and its gradient, in memory that grows only with the number of weights plus that of samples."""
        point, gradient = self.evaluate(x, 1.0, slopes=False), np.zeros(len(x))
        if point.cost == math.inf:
            return math.inf, gradient
        parts = [2 * weight * record.residual for weight, record in zip(self.weights, point.records)]
        gradient[self.offsets] = self.spreads * [part.sum() for part in parts]
        values = self._values(x)
        total = np.zeros(len(values))
        for runs, test in zip(self._runs, self.tests):
            adjoints = np.zeros((len(runs.t), len(test.measured)))
            for column, measured in zip(adjoints.T, test.measured.values()):
                column[test.first : test.first + len(measured)] = parts.pop(0)
            total += runs.pull(values, adjoints)
        gradient[self.named] = total[self.named] @ self.coordinates.slopes(x[self.named])
        owned = list(self._runs[0].positions.values())[len(self.named) :]
        for each, place, positions in zip(self.modules, self.places, owned):
            weights, rates = each.moved(x[place])
            gradient[place] = each.pull(weights, total[positions]) * rates
        return (point.cost, gradient) if np.isfinite(gradient).all() else (math.inf, np.zeros(len(x)))
