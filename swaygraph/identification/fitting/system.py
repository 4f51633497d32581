"""The least-squares problem of a whole model on its measured responses."""

import copy
import math
from collections.abc import Mapping, Sequence

import numpy as np

from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.fitting.coordinates import Axis, Coordinates
from swaygraph.identification.fitting.marquardt import Misfit, Problem
from swaygraph.identification.fitting.responses import DynamicTest
from swaygraph.simulation.batch import Wanted, solve_cases
from swaygraph.solvers.loading import forced
from swaygraph.solvers.methods import RK4, Auto, Solver
from swaygraph.solvers.plan import plan_for

_MOST_SUBSTEPS = 32


def histories(
    model: Model, test: DynamicTest, values: Mapping[str, np.ndarray], solver: Solver
) -> dict[str, np.ndarray]:
    """By port, an array (cases, samples) that matches the measured series; NaN for a case that fails."""
    cases, ports = max(map(len, values.values()), default=1), list(test.measured)
    wanted = Wanted(histories=ports, at_samples=True)
    runs = solve_cases(
        model, [test.drive], [0] * cases, np.ones(cases), values, wanted, solver, collapses=False
    ).histories
    found = {port: np.full((cases, len(series)), np.nan) for port, series in test.measured.items()}
    for case, run in enumerate(runs):
        for rows, column in zip(found.values(), run[test.first :].T if len(run) else ()):
            rows[case] = column[: rows.shape[1]]
    return found


class ModelUpdating(Problem):
    """After the parameters, x holds the offset of each measured series.

    Slopes are differences between runs on one fixed mesh. Where no mesh will do, the runs are error-controlled.
    """

    solver: Solver

    def __init__(self, model: Model, axes: Sequence[Axis], tests: Sequence[DynamicTest]) -> None:
        self.model, self.tests, self.coordinates = model, tests, Coordinates(axes)
        self.series = [(port, values) for test in tests for port, values in test.measured.items()]
        self.extend(len(self.series))
        spreads = {
            port: np.concatenate([v - v.mean() for p, v in self.series if p == port]).std() for port, _ in self.series
        }
        self.spreads = np.array([spreads[port] for port, _ in self.series])
        self.weights = 1 / (sum(len(values) for _, values in self.series) * self.spreads**2)
        self.substeps = 1

    def built(self, x: np.ndarray) -> Model:
        return self.model.with_parameters(self.coordinates.named(x))

    def on(self, tests: Sequence[DynamicTest]) -> "ModelUpdating":
        """The same problem, on parts of its tests."""
        other = copy.copy(self)
        other.tests, other.series = tests, [each for test in tests for each in test.measured.items()]
        return other

    def blur(self, steepest: float) -> float:
        """A response that is sensitive to its phase also bends sharply with it."""
        return super().blur(steepest) * max(1, steepest / 10)

    def allows(self, x: np.ndarray) -> bool:
        try:
            return bool(self.built(x))
        except Error:
            return False

    def mesh(self, x: np.ndarray, tolerance: float) -> bool:
        """Make the steps fine enough for this relative error at x. Returns whether they changed."""
        model, before = self.built(x), getattr(self, "solver", None)

        def run(substeps: int) -> list[np.ndarray]:
            return [row for test in self.tests for row in histories(model, test, {}, RK4(substeps)).values()]

        if not all(plan_for(model, forced(test.drive.forces)).plain for test in self.tests):
            self.substeps = 2 * _MOST_SUBSTEPS
        coarse = run(self.substeps) if self.substeps <= _MOST_SUBSTEPS else []
        while self.substeps <= _MOST_SUBSTEPS:
            fine = run(2 * self.substeps)
            with np.errstate(all="ignore"):
                if math.sqrt(sum(w * np.sum((a - b) ** 2) for w, a, b in zip(self.weights, coarse, fine))) < tolerance:
                    break
            coarse, self.substeps = fine, 2 * self.substeps
        fixed = self.substeps <= _MOST_SUBSTEPS
        self.solver, self.step = (RK4(self.substeps), 1e-7) if fixed else (Auto(1e-6), 3e-5)
        self.eager = fixed and len(self.coordinates) < 8
        return self.solver != before

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit] | None:
        size = len(self.coordinates)
        values, steps = self.coordinates.around(x[:size], self.step)
        try:
            model, cases = self.built(x), dict(zip(self.coordinates.names, values)) if slopes else {}
            runs = [rows for test in self.tests for rows in histories(model, test, cases, self.solver).values()]
        except Error:
            return None
        records = []
        for i, (rows, (_, measured), spread) in enumerate(zip(runs, self.series, self.spreads)):
            residual = rows[0] + spread * x[size + i] - measured
            if slopes:  # the first row turns into the slope along the offset
                rows[1:] -= rows[0]
                rows[1:] /= steps[:, None]
                rows[0] = spread
            records.append(Misfit(residual, np.append(size + i, np.arange(size)), rows if slopes else None))
        return records
