"""The least-squares problem of a whole model on its measured responses."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.fitting.coordinates import Axis, Coordinates
from swaygraph.identification.fitting.marquardt import Misfit, Problem
from swaygraph.identification.fitting.responses import DynamicTest
from swaygraph.simulation.batch import Wanted, solve_cases
from swaygraph.simulation.gradients.sensitivity import Sensitivity
from swaygraph.simulation.preload import loading_for
from swaygraph.solvers.accuracy.refinement import controlled
from swaygraph.solvers.diagnosis import Diverged
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.loading import forced
from swaygraph.solvers.methods import RK4, Auto, OnePass, Solver
from swaygraph.solvers.plan import plan_for
from swaygraph.solvers.trajectory import Trajectory

_MOST_SUBSTEPS = 32
_ASIDE = 0.01  # of the size of a parameter
_ONE_PASS = OnePass(controlled(1e-4, smooth=False, level=3)._replace(substeps=2))


def histories(model: Model, test: DynamicTest, solver: Solver) -> dict[str, np.ndarray]:
    """By port, the samples that match the measured series; NaN if the run fails."""
    wanted = Wanted(histories=list(test.measured), at_samples=True)
    (run,) = solve_cases(model, [test.drive], [0], np.ones(1), {}, wanted, solver, collapses=False).histories
    found = {port: np.full(len(series), np.nan) for port, series in test.measured.items()}
    for samples, column in zip(found.values(), run[test.first :].T if len(run) else ()):
        samples[:] = column[: len(samples)]
    return found


def _steep(model: Model, test: DynamicTest) -> bool:
    """Whether a law has a ramp or a bump that is too narrow for a fixed mesh to find its slope."""
    plan = plan_for(model, forced(test.drive.forces))
    if not len(plan.features.at(np.zeros(0)).place):
        return False
    try:
        run = Trajectory(loading_for(plan, *test.drive), RK4(4))
    except Diverged:
        return False
    return plan.features.narrow(np.zeros(0), run.values, ramps=True)


class ModelUpdating(Problem):
    """After the parameters, x holds the offset of each measured series.

    The runs and their slopes follow one fixed mesh. Where no mesh will do, the runs are error-controlled.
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
        self.substeps, self._known = 1, dict[int, tuple[DynamicTest, Sensitivity]]()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}}

    def built(self, x: np.ndarray) -> Model:
        return self.model.with_parameters(self.coordinates.named(x))

    def on(self, tests: Sequence[DynamicTest]) -> "ModelUpdating":
        """The same problem, on parts of its tests."""
        other = copy.copy(self)
        other._known = self._known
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
        model, before = self.built(self._off_zeros(x)), getattr(self, "solver", None)

        def run(substeps: int) -> list[np.ndarray]:
            return [row for test in self.tests for row in histories(model, test, RK4(substeps)).values()]

        exact = not np.any(self.shrinkage)  # a network is trained well enough on the slopes that a mesh sees
        if not all(plan_for(model, forced(test.drive.forces)).plain for test in self.tests):
            self.substeps, self.jumps = 2 * _MOST_SUBSTEPS, range(len(self.coordinates))
        elif exact and self.substeps <= _MOST_SUBSTEPS and any(_steep(model, test) for test in self.tests):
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
        return self.solver != before

    def _off_zeros(self, x: np.ndarray) -> np.ndarray:
        """A zero may keep a fast state at rest, for which the steps must be fine enough as soon as it moves."""
        moved, zeros = x.copy(), np.array([*self.coordinates.named(x).values()]) == 0
        moved[: len(zeros)] += _ASIDE * zeros * np.where(x < self.upper, 1, -1)[: len(zeros)]
        return moved if self.allows(moved) else x

    def _runs(self, test: DynamicTest) -> Sensitivity:
        """Where the runs are error-controlled, one pass with a tight tolerance is enough for the slopes."""
        if id(test) not in self._known:
            runs = Sensitivity(self.model, self.coordinates.names, [*test.measured], *test.drive[:4], RK4())
            self._known[id(test)] = test, runs
        return self._known[id(test)][1].using(_ONE_PASS if isinstance(self.solver, Auto) else self.solver)

    def records(self, x: np.ndarray, cost: float, slopes: bool) -> list[Misfit] | None:
        size, runs, found = len(self.coordinates), list[np.ndarray](), list[np.ndarray]()
        known = [self._runs(test) for test in self.tests]  # what can have no slopes is refused here, by name
        try:
            model, values = self.built(x), np.array([*self.coordinates.named(x).values()])
            for test, own in zip(self.tests, known):
                if isinstance(self.solver, Auto):
                    runs += histories(model, test, self.solver).values()
                else:
                    columns = own.run(values).outputs[test.first :].T
                    runs += [column[: len(series)] for column, series in zip(columns, test.measured.values())]
                if slopes:
                    found += list(own.push(values, np.eye(size))[test.first :].transpose(1, 2, 0))
        except Stopped:
            raise
        except Error:
            return None
        records, stretch = [], self.coordinates.slopes(x[:size]).T
        for i, (run, (_, measured), spread) in enumerate(zip(runs, self.series, self.spreads)):
            rows = np.vstack([np.full(len(run), spread), stretch @ found[i][:, : len(run)]]) if slopes else None
            records.append(Misfit(run + spread * x[size + i] - measured, np.append(size + i, np.arange(size)), rows))
        return records
