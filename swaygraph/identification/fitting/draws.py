"""Points of a least-squares problem that its data cannot tell from the best.

Each is the fit to the data with other noise: a normal step from the best point, and corrections that bring it back to
the valley where that curves.
"""

import math
import pickle
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.errors import Error, count
from swaygraph.identification.fitting.inference import SIGNIFICANT, samples, white
from swaygraph.identification.fitting.marquardt import Iterate, Problem, normal_equations, visit
from swaygraph.identification.fitting.scatter import root, scatter

MOST_DRAWS = 100_000
MOST_COORDINATES = 5_100
_WORST = 0.3  # the share by which the mean draw may raise the square error, however wrong the form of the law is
_EXACT = 1e-14  # a cost that is the solver's own error
_CORRECTIONS = 4
_HALVINGS = 24
_one_at_a_time = threading.Lock()  # a problem's compiled laws have one workspace


class Doubt(NamedTuple):
    """What a result keeps of its problem. Nothing is computed until draws are wanted."""

    problem: Any
    """A `Problem`. Once pickled it is bytes until needed, so that a result loads without JAX or a module's class."""
    minima: Sequence[np.ndarray]
    """The best x, and any that other starts have reached."""
    cost: float
    active: np.ndarray
    leeways: Mapping[int, np.ndarray] = {}
    """As `errors` takes them."""

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        try:
            stored = self.problem if isinstance(self.problem, bytes) else cloudpickle.dumps(self.problem)
        except (pickle.PicklingError, TypeError):
            stored = b""
        return Doubt, (stored, *self[1:])

    def draws(self, number: Any, seed: Any) -> list[Any]:
        """What the problem builds at so many points."""
        number, rng = asked(number, seed)
        if len(self.active) > MOST_COORDINATES:
            raise Error(
                f"draws: the fit has {len(self.active):,} weights and parameters, and the limit is "
                f"{MOST_COORDINATES:,}. Train a smaller module, or freeze part of it with stop_gradient."
            )
        if self.problem == b"":
            raise Error("draws: this result was pickled without its module, which cannot be. Draw before you pickle.")
        if isinstance(self.problem, bytes):
            return self._replace(problem=pickle.loads(self.problem)).draws(number, seed)
        with _one_at_a_time, np.errstate(all="ignore"):
            best = _Valley(self, self.minima[0])
            limit = best.misfit + best.allowed(best.rise)
            others = (x for x in self.minima[1:] if misfit_of(self.problem, best.visit(x)) < limit)
            valleys = [best, *(_Valley(self, x) for x in others)]
            walks = [valley.walk(rng) for valley in valleys]
            return [next(walks[i % len(walks)]) for i in range(number)]


def asked(number: Any, seed: Any) -> tuple[int, np.random.Generator]:
    """How many draws are wanted, and their source of chance."""
    if (number := count(number, "draws: count")) > MOST_DRAWS:
        raise Error(f"draws: count is {number:,}, and the limit is {MOST_DRAWS:,}. Ask for fewer.")
    return number, np.random.default_rng(None if seed is None else count(seed, "draws: seed", least=0))


def misfit_of(problem: Problem, point: Iterate) -> float:
    """The cost without the shrinkage."""
    return point.cost / math.exp(np.sum(problem.shrinkage * point.x**2))


class _Valley:
    """The surroundings of one minimum. Its slopes are computed once, so a draw takes only runs without slopes.

    Before the data, each coordinate is uncertain by about 1, which is a large change, or by what its shrinkage allows.
    """

    def __init__(self, doubt: Doubt, x: np.ndarray) -> None:
        self.problem = problem = doubt.problem
        self.best = point = visit(problem, x, doubt.cost, True)
        if point.cost == math.inf:
            raise Error("draws: the fitted block no longer runs on its data. Fit it again.")
        self.misfit, self.leeways = misfit_of(problem, point), list(doubt.leeways.values())
        held = np.arange(len(x)) < len(problem.coordinates)  # as the yield force is in a test that never yields
        gram = normal_equations(problem, point)[0]
        free = np.flatnonzero((doubt.active | held) & (gram.diagonal() < 1e24))
        self.free = free = np.setdiff1d(free, list(doubt.leeways))
        prior, both = np.broadcast_to(problem.shrinkage, len(x))[free], np.ix_(free, free)
        self.gram = gram[both] * (self.misfit / point.cost) - np.diag(self.misfit * prior)
        self.noise = self.misfit / max(1, samples(point) - len(free)) + _EXACT / samples(point)
        self.prior = np.diag(np.maximum(prior * samples(point), 1) * self.noise + 1e-14 * np.abs(self.gram).max())
        self.inverse = np.linalg.inv(self.gram + self.prior)
        whole, plain = np.zeros((2, len(x), len(x)))
        whole[both], plain[both] = self.inverse, self.noise * self.gram
        found = scatter(problem, point, whole, plain if white(problem, point) else None)
        self.freedom = max(3.0, min(found.freedom, samples(point) - len(free)))
        explained = np.sum(self.inverse * self.gram) + 1e-300
        self.noise = max(self.noise, np.sum(self.inverse * found.covariance[both]) / explained)
        self.told = self.inverse @ root(found.covariance[both])
        """Its columns are independent changes that the noise could cause."""
        self.rise = float(np.sum(self.told * (self.gram @ self.told)))
        if self.rise > (most := _WORST * self.misfit + _EXACT):
            self.told, self.rise = self.told * math.sqrt(most / self.rise), most
        self.untold = self.inverse @ self.prior
        """It keeps the part of a change that the data say nothing about."""
        self.spreads = np.maximum(prior * samples(point), 1) ** -0.5
        self.natural = np.where(held[free] & (prior == 0) & problem.centred, -x[free], 0)

    def visit(self, x: np.ndarray) -> Iterate:
        return visit(self.problem, x, self.best.cost, False)

    def allowed(self, rise: float) -> float:
        """By how much the misfit may exceed the least, where it would do so by `rise` if the problem were linear."""
        return 1.5 * rise + min(SIGNIFICANT * self.noise, _WORST * self.misfit) + 1e-3 * self.misfit + _EXACT

    def walk(self, rng: np.random.Generator) -> Iterator[Any]:
        """Draws without end. The part of a step that the data do not bound is halved until the draw fits them."""
        first, size = 0, len(self.free)
        while True:
            told, untold = np.zeros((2, len(self.best.x)))
            student = math.sqrt(self.freedom / rng.chisquare(self.freedom))
            told[self.free] = self.told @ rng.normal(0, student, self.told.shape[1])
            untold[self.free] = self.untold @ (self.spreads * rng.normal(size=size) + rng.random() * self.natural)
            untold += sum(rng.uniform(-1, 1) * change for change in self.leeways)
            for halvings in (*range(first, _HALVINGS), math.inf):
                step = told * 0.5 ** max(0, (halvings - first - 4) / 2) + untold * 0.5**halvings
                if (built := self._fitting(step)) is not None:
                    break
            first = int(max(0, min(halvings, first + 2) - 1))
            yield self.problem.built(self.best.x) if built is None else built

    def _fitting(self, step: np.ndarray) -> Any:
        """What is built near the end of this step, where the misfit changes as the slopes foretell; or None."""
        problem, free = self.problem, self.free
        aim, before = self.best.x + step, math.inf
        foretold = [r + step[columns] @ slopes for r, columns, slopes in self.best.records]
        rise = float(problem.weights @ [r @ r for r in foretold]) - self.misfit
        x, limit = problem.within(aim), self.misfit + self.allowed(max(rise, self.rise))
        for _ in range(_CORRECTIONS + 1):
            point = self.visit(x)
            if (misfit := misfit_of(problem, point)) <= limit:
                try:
                    return problem.built(x)
                except Error:
                    return None
            if not misfit - self.misfit < before / 2:
                return None
            before, gradient = misfit - self.misfit, np.zeros(len(x))
            for weight, (_, columns, slopes), now, goal in zip(
                problem.weights, self.best.records, point.records, foretold
            ):
                gradient[columns] += weight * (slopes @ (now.residual - goal))
            gradient = gradient[free] + self.prior @ (x - aim)[free]
            loose = ~(((x <= problem.lower)[free] & (gradient > 0)) | ((x >= problem.upper)[free] & (gradient < 0)))
            inverse = self.inverse if loose.all() else np.linalg.inv((self.gram + self.prior)[np.ix_(loose, loose)])
            x = x.copy()
            x[free[loose]] -= inverse @ gradient[loose]
            x = problem.within(x)
        return None
