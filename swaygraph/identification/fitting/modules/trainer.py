"""The one trainer behind `fit` and `calibrate`."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import Bounds

from swaygraph.blocks.learned.network import Network
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.identification.fitting.coordinates import Axis
from swaygraph.identification.fitting.draws import Doubt
from swaygraph.identification.fitting.inference import SIGNIFICANT, samples, white
from swaygraph.identification.fitting.jumps import across_jumps, unseen
from swaygraph.identification.fitting.marquardt import Iterate, marquardt, visit
from swaygraph.identification.fitting.modules.descent import adam, lbfgs
from swaygraph.identification.fitting.modules.problem import ROUGH, Switching, Training, plain_cost, ports_of
from swaygraph.identification.fitting.modules.scan import from_other_decades
from swaygraph.identification.fitting.modules.starts import fresh_starts, sizes_of, thinned
from swaygraph.identification.fitting.modules.trust import trust_region
from swaygraph.identification.fitting.modules.units import scaled
from swaygraph.identification.fitting.modules.weights import FEW, ModuleWeights
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.request import stand_in
from swaygraph.identification.fitting.responses import DynamicTest
from swaygraph.solvers.methods import Auto

MOST_FOR_LEAST_SQUARES = 300
"""Weights. A step of Levenberg-Marquardt costs a run for each, and a step on the gradient costs about three in all."""
_STEPS, _GRADIENT_STEPS = 100, 1000
_ROUND = 20  # steps of least squares, after which the tolerance, the offsets and the coordinates are chosen anew
_POOR = 0.05  # an NRMSE at which other sizes of the weights are worth trying
_FELT = 0.1  # the least NRMSE that a unit of a signal block's weights should cause
_NUDGE = 0.1
_FAINT = 1e-5  # an offset below this share of a series' spread is the solver's error
_EXPLAINS = 0.8  # a module explains something if it leaves less than this share of the cost that there is without it

Guide = Callable[[Sequence[Model], str], Sequence[np.ndarray]]
"""For the `Network` at a path in the models, each test's d, v and a rough guess of the force, in columns."""


class Trainer:
    """It keeps the `models` with the parameters so far, and the `modules` with their weights so far."""

    def __init__(
        self, models: Sequence[Model], tests: Sequence[DynamicTest], axes: Sequence[Axis], paths: Sequence[str]
    ) -> None:
        self.models, self.tests, self.axes = list(models), tests, axes
        self.modules = [ModuleWeights(path, models[0][path]) for path in paths]
        count = sum(len(each.values) for each in self.modules)
        self._few, self._large = count <= FEW, count > MOST_FOR_LEAST_SQUARES
        self.offsets = np.zeros(sum(len(test.measured) for test in tests))
        self._shifted = np.zeros(len(self.offsets), dtype=bool)

    def _with_weights(self) -> list[Model]:
        models = self.models
        for each in self.modules:
            block = each.trained()
            models = [model.replace(each.path, block) for model in models]
        return models

    def begin(self, guide: Guide, rng: np.random.Generator) -> None:
        """Choose each module's units, and other weights for a `Network` whose own explain nothing."""
        for each in (each for each in self.modules if len(each.values)):
            models = self._with_weights()
            cost = plain_cost(models, self.tests)
            plain = isinstance(each.block, Network) and not each.block.inputs
            without = plain and [model.replace(each.path, stand_in()) for model in models]
            if without and not cost < _EXPLAINS * min(1, plain_cost(without, self.tests)):
                histories, given = guide(without, each.path), each.values
                starts = list(fresh_starts(each, histories, rng))
                costs = [self._tried(each, values) for values, _ in starts]
                each.values, each.units = starts[int(np.argmin(costs))]
                if min(costs) < cost or cost == math.inf:
                    continue
                each.values = given
            if cost < math.inf:
                ports = [f"{each.path}.{port}" for port in (*each.block._read, *each.block.states)]
                rows = np.vstack([ports_of(m, test, ports, Switching(ROUGH)) for m, test in zip(models, self.tests)])
                rows = thinned(rows, rng)
                sizes = sizes_of(each.block.graph(rows))
                each.units = scaled(each, rows, sizes, fresh=False)[1]
                if not without and 0 < (effect := self._effect(each, rng)) < _FELT:
                    each.units = scaled(each, rows, sizes * _FELT / effect, fresh=False)[1]

    def _restarted(self, cost: float) -> bool:
        """Try other decades for the logarithmic weights, and go on from there if that is clearly better."""
        if not (self._few and any(each.logarithmic.any() for each in self.modules)):
            return False
        problem, x, active = self._posed(self.models, self.modules, 1.0)
        point = from_other_decades(problem, x, active, _POOR**2)
        if better := point.cost < 0.9 * cost:
            self._keep(problem, point.x)
        return better

    def _effect(self, weights: ModuleWeights, rng: np.random.Generator) -> float:
        """The NRMSE that one unit of one weight causes. Only this tells how large a signal must be to matter."""
        problem = Training(self._with_weights(), self.tests, (), [weights])
        x, nudge = problem.start(), np.zeros(len(problem.lower))
        nudge[problem.places[0]] = rng.normal(0, _NUDGE / len(weights.values) ** 0.5, len(weights.values))
        before, after = (visit(problem, each, 1.0, slopes=False).records for each in (x, x + nudge))
        squares = (w * np.sum((a.residual - b.residual) ** 2) for w, a, b in zip(problem.weights, before, after))
        return math.sqrt(sum(squares)) / _NUDGE

    def _tried(self, weights: ModuleWeights, values: np.ndarray) -> float:
        weights.values = values
        try:
            return plain_cost(self._with_weights(), self.tests)
        except Error:
            return math.inf

    def descend(self, offset: bool, steps: int | None, watch: Progress) -> None:
        """Take at most so many steps, in rounds."""
        large = self._large
        left = steps = steps or (_GRADIENT_STEPS if large else _STEPS)
        cost = 1.0

        def counted(cost: float) -> None:
            nonlocal left
            left -= 1
            watch(cost)

        while left > 0:
            problem, x, active = self._posed(self.models, self.modules, cost)
            if (point := visit(problem, x, cost, slopes=False)).cost == math.inf:
                if left == steps and self._restarted(math.inf):
                    left -= 1
                    continue
                raise Error(
                    "The model diverges with the module's weights, also in the data's scales. Start from weights at "
                    "which it runs, or give the module a form that keeps its states bounded."
                )
            if offset and left == steps and self._shift(problem, point, far=True):
                problem, x, active = self._posed(self.models, self.modules, cost)
            before, had = point.cost, left
            if large:
                point = _by_gradient(problem, x, active, left == steps, steps, left, counted)
            else:
                point = marquardt(problem, x, active, point.cost, min(_ROUND, left), counted)
                if point.converged or self._few:
                    point = trust_region(problem, point, active, min(2 * _ROUND, left), counted)
            left, cost = min(left, had - 1), point.cost
            self._keep(problem, point.x)
            settled = cost > 0.98 * before and (had < steps if large else point.converged)
            if offset and left and self._shift(problem, point, settled=settled):
                continue
            stuck = left > 0 and cost > max(_POOR**2, 0.98 * before * (not settled)) and not white(problem, point)
            if not (stuck and self._restarted(cost)) and settled:
                break
        if self._few:
            problem, x, active = self._posed(self.models, self.modules, cost)
            problem.jumps = unseen(problem, reached := visit(problem, x, cost, slopes=False), active)
            if problem.jumps:
                point = across_jumps(problem, reached, active, watch)
                self._keep(problem, point.x)
                cost = point.cost
        needed = self.offsets**2 > max(SIGNIFICANT * cost * len(self.offsets) / samples(point), _FAINT**2)
        self.offsets, self._shifted = np.where(needed, self.offsets, 0.0), self._shifted & needed

    def _posed(
        self, models: Sequence[Model], modules: Sequence[ModuleWeights], cost: float
    ) -> tuple[Training, np.ndarray, np.ndarray]:
        """The problem at a tolerance that suits this cost, the present x, and which coordinates are free."""
        problem = Training(models, self.tests, self.axes, modules, float(np.clip(2e-3 * cost**0.5, 1e-7, ROUGH)))
        x, active = problem.start(), np.ones(len(problem.lower), dtype=bool)
        x[problem.offsets], active[problem.offsets] = self.offsets, self._shifted
        return problem, x, active

    def _keep(self, problem: Training, x: np.ndarray) -> None:
        self.models = [model.with_parameters(problem.coordinates.named(x)) for model in self.models]
        self.offsets = x[problem.offsets]
        for each, place in zip(self.modules, problem.places):
            each.values = each.moved(x[place])[0]

    def _shift(self, problem: Training, point: Iterate, far: bool = False, settled: bool = False) -> bool:
        """Free the offsets that the misfit calls for, and say whether there are any.

        A module can trade an offset against a bias, so a series gets one only for a mean that the weights leave over.
        """
        means, squares = np.array([(r.mean(), np.mean(r**2)) for r, _, _ in point.records]).T
        if far:
            wanted = np.abs(means) > problem.spreads
        else:
            chance = SIGNIFICANT * len(means) / samples(point)
            wanted = means**2 > squares * max(chance, 0 if settled and white(problem, point) else 0.05)
        wanted &= ~self._shifted
        self.offsets, self._shifted = self.offsets - wanted * means / problem.spreads, self._shifted | wanted
        return bool(wanted.any())

    def finish(self, part: str = "") -> tuple[Training, Iterate, np.ndarray, Doubt]:
        """The problem on the trained models, its point by the default solver, the free coordinates and the doubt.

        The weights are among those if they are few, so that a standard error allows for what a module can stand in for.
        The draws move all weights, and are of the block called `part` or else of the whole model.
        """
        models = self._with_weights()
        for path in (each.path for each in self.modules if isinstance(each.block, Network)):
            ports = [f"{path}.d", f"{path}.v"]
            rows = np.vstack([ports_of(model, test, ports, Switching()) for model, test in zip(models, self.tests)])
            block = models[0][path].replace(trained_range=np.column_stack([rows.min(axis=0), rows.max(axis=0)]))
            models = [model.replace(path, block) for model in models]
        problem, x, active = self._posed(models, self.modules if self.axes and not self._large else (), 0.0)
        outputs = [ports_of(model, test, list(test.measured), Auto()) for model, test in zip(models, self.tests)]
        records = [
            rough._replace(residual=exact.residual)
            for rough, exact in zip(visit(problem, x, 1.0, slopes=True).records, problem.misfits(x, outputs))
        ]
        cost = sum(weight * (r @ r) for weight, (r, _, _) in zip(problem.weights, records))
        whole, start, free = self._posed(models, self.modules, cost)
        whole.part = part
        return problem, Iterate(x, float(cost), records), active, Doubt(whole, [start], float(cost), free)


def _by_gradient(
    problem: Training,
    x: np.ndarray,
    active: np.ndarray,
    first: bool,
    steps: int,
    left: int,
    watch: Callable[[float], None],
) -> Iterate:
    """The `first` round is Adam's, which copes with a rough start. L-BFGS then converges faster."""

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = problem.gradient(x)
        watch(cost)
        return cost, gradient * active

    method, share = (adam, 0.2) if first else (lbfgs, 0.4)
    reached = method(objective, x, Bounds(problem.lower, problem.upper), min(left, math.ceil(share * steps)))
    return visit(problem, reached, 1.0, slopes=False)
