"""A few terms that explain a force, as a block that cannot create energy."""

import functools
import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.passive import LEAST_REACH, PassiveNetwork
from swaygraph.blocks.learned.terms import TERMS
from swaygraph.identification.learners.elements import PARTS
from swaygraph.identification.learners.history import History
from swaygraph.identification.learners.posterior import Posterior
from swaygraph.identification.learners.selection import CONSTANT, Expansion, Regression, Search, Unit
from swaygraph.signals.measurement import Measurement

SEARCHED = 8000  # samples from which the terms are chosen; all of them set the values
LEAST_PRELOAD = 0.005  # of the force's standard deviation
_FEW = 6  # terms; a fit with more is compared with one that starts from the best map of d and v
_LEAST_SLOPE = 0.02  # of the largest force in the range, for each further reach
_NEAR = 0.85  # hardening is judged at an edge and at this share of it, and again at this share of that
_STEEPEST = 5.0


class Selection:
    """A `PassiveNetwork`, and beside it those elements that explain more than noise."""

    def __init__(self, data: Sequence[Measurement], seed: int) -> None:
        history, self.seed = History(data), seed
        fit = self._searched(history, (("d", ()), ("v", ())), preload=True)
        noise = history.noise.copy()
        for test, residual in history.by_test(history.residual(fit) / history.weight).items():
            noise[test] = max(np.sqrt(np.mean(residual**2)), 0.01 * history.spreads[test])
        if np.ptp(np.log(noise / history.noise)) > 0.7:  # filtered noise shows only in the residual
            fit = self._searched(history := history.varied(noise=noise), fit.units, preload=True)
        if 0 < abs(preload_of(fit.units, fit.coefficients)) < LEAST_PRELOAD * history.spreads.min():
            fit = self._searched(history, tuple(unit for unit in fit.units if unit[0] != CONSTANT), preload=False)
        self.history, self.fit = history, fit
        self.preloaded = CONSTANT in dict(fit.units)
        self.patched = len(fit.units) > _FEW
        """Whether it takes so many terms that they probably stand in for a law that is not among them."""

    def _searched(self, history: History, units: tuple[Unit, ...], preload: bool) -> Expansion:
        edges = np.linspace(0, len(history.x), min(len(history.x), SEARCHED) + 1).astype(int)
        some = history.varied(rows=np.random.default_rng(self.seed).integers(edges[:-1], edges[1:]))
        search = Search(some, preload)
        if len((fit := search.run(units)).units) > _FEW:  # the search may have gone astray, and patched that up
            plain = Search(Regression(some.x, some.y, some.force, some.weight), preload).run()
            fit = min(fit, search.run(plain.units), key=some.criterion)
        fit = history.refine(history.solve(fit.units))
        history.recount(fit)
        return history.prune(fit)

    @property
    def misfit(self) -> float:
        """The part of the error that is no white noise, on the worst test and over the spread of its force."""
        residuals = self.history.by_test(self.history.residual(self.fit) / self.history.weight)
        smooth = {test: np.mean(r**2) - np.mean(np.diff(r, 2) ** 2) / 6 for test, r in residuals.items()}
        squares = [square / self.history.spreads[test] ** 2 for test, square in smooth.items()]
        return math.sqrt(max(0, *squares))

    def block(self, preload: bool = True) -> Element:
        return self._block(self.fit.units, self.fit.coefficients, preload)

    def _block(self, units: Sequence[Unit], coefficients: np.ndarray, preload: bool) -> Element:
        history = self.history
        ranks = {name: rank for rank, name in enumerate(history.terms)}  # one order, so that blocks share their kernels
        terms = sorted(zip(units, (history.size * coefficients).tolist()), key=lambda term: ranks[term[0][0]])
        parts = [
            PARTS[name].element(value, *history.scales.tolist(), *shape)
            for (name, shape), value in terms
            if name in PARTS and value > 0
        ]
        network = network_of(terms, history.bounds, history.size * preload_of(units, coefficients) * preload)
        return functools.reduce(operator.add, parts, network)

    @functools.cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self.history, self.fit, self.seed)

    def draws(self, count: int, seed: int, wary: bool, preload: bool = True) -> list[Element]:
        sums = self._posterior.sums(np.random.default_rng(seed), wary)
        return [self._block(*self._padded(*each), preload) for each in itertools.islice(sums, 2, count + 2)]

    def _padded(self, units: Sequence[Unit], coefficients: np.ndarray) -> tuple[Sequence[Unit], np.ndarray]:
        """With each absent term of the map at a coefficient of zero, so that one compiled kernel runs every draw."""
        absent = (Counter(TERMS.keys()) | Counter(name for name, _ in self.fit.units)) - Counter(
            name for name, _ in units
        )
        idle = [(name, tuple(low for low, _ in TERMS[name].shape)) for name in absent.elements() if name in TERMS]
        return (*units, *idle), np.append(coefficients, np.zeros(len(idle)))


def preload_of(units: Sequence[Unit], coefficients: np.ndarray) -> float:
    return float(sum(value for (name, _), value in zip(units, coefficients) if name == CONSTANT))


def network_of(terms: Sequence[tuple[Unit, float]], bounds: np.ndarray, preload: float) -> PassiveNetwork:
    """From those of the terms that are functions of d and v."""
    kept = [(name, shape, value) for (name, shape), value in terms if name in TERMS] or [("d", (), 0.0)]
    names, shapes, values = zip(*kept)
    bare = PassiveNetwork(names, values, list(itertools.chain(*shapes)), np.tile([0.0, 0, 1], (2, 2, 1)), bounds)
    used = [(unit, value) for unit, value in terms if unit[0] in TERMS and value]
    if used and len(used) < len(kept):
        return bare.replace(tails=network_of(used, bounds, preload).tails, preload=float(preload))
    across = np.linspace(bounds[0, 0], bounds[0, 1], 9)[:, None]
    tails = [
        _tails(lambda d: bare.force(d, 0.0), bounds[0], _LEAST_SLOPE),
        _tails(lambda v: np.mean(bare.force(across, v) - bare.force(across, 0.0), axis=0), bounds[1], 0.0),
    ]
    return bare.replace(tails=tails, preload=float(preload))


def _tails(curve: Callable[[np.ndarray], np.ndarray], edges: np.ndarray, least: float) -> list[list[float]]:
    """(slope, growth, power) at both edges. They continue k x + a x^p exactly, and a softening curve straight on."""
    scale, tails = np.abs(edges).max(), []
    largest = np.abs(curve(np.linspace(edges[0], edges[1], 41))).max()
    for edge, outward in zip(edges, (-1, 1)):
        reach, step = max(abs(edge), LEAST_REACH * scale), 1e-6 * scale
        at = edge * _NEAR ** np.arange(3)
        outer, middle, inner = (curve(at) - curve(at - outward * step)) * (outward * reach / step)
        growth, power = 0.0, 1.0
        if abs(edge) == reach and 1e-5 * largest < middle - inner < outer - middle:
            steepness = 1 + math.log((outer - middle) / (middle - inner)) / -math.log(_NEAR)
            if 1.1 < steepness < 2 * _STEEPEST:  # any steeper is a corner, not a trend
                power = min(round(steepness, 3), _STEEPEST)
                growth = (outer - middle) / (power * (1 - _NEAR ** (power - 1)))
        tails.append([max(outer, least * largest), growth, power])
    return tails
