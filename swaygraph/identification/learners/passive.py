"""The default learner: a sparse backbone, with neurons for what remains."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.blocks.learned.passive import LEAST_REACH, PassiveNetwork
from swaygraph.identification.learners.base import Learner
from swaygraph.identification.learners.selection import CONSTANT, Expansion, Regression, Search
from swaygraph.identification.samples import Samples, pool
from swaygraph.signals.measurement import Measurement

_SEARCHED = 8000  # samples from which the terms are chosen; all of them set the values
_LEAST_PRELOAD = 0.005  # of the force's standard deviation
_LEAST_SLOPE = 0.02  # of the largest force in the range, for each further reach
_NEAR = 0.85  # hardening is judged at an edge and at this share of it, and again at this share of that
_STEEPEST = 5.0


class Passive(Learner):
    """Learns a `PassiveNetwork`. Terms and neurons are added for as long as they explain more than noise."""

    def learn(self, data: Sequence[Measurement], seed: int) -> list[PassiveNetwork]:
        samples = pool(data)
        block = passive_fit(samples, seed)
        return [block, block.replace(preload=0.0)] if block.preload else [block]  # it may be a sensor's offset


def passive_fit(samples: Samples, seed: int) -> PassiveNetwork:
    bounds, size = samples.range, samples.force.std()
    scales = np.abs(bounds).max(axis=1)

    def regression(part: Samples) -> Regression:
        return Regression(part.d / scales[0], part.v / scales[1], part.force / size, part.weight)

    whole = regression(samples)
    some = regression(samples.take(np.random.default_rng(seed).permutation(len(samples.d))[:_SEARCHED]))
    for preload in (True, False):
        fit = whole.refine(whole.solve(Search(some, preload).run().units))
        whole.independent = len(samples.d) / _correlation_length(fit)
        fit = whole.prune(fit)
        constant = sum(value for (name, _), value in zip(fit.units, fit.coefficients) if name == CONSTANT)
        if not 0 < abs(constant) < _LEAST_PRELOAD:
            break
    kept = [i for i, (name, _) in enumerate(fit.units) if name != CONSTANT]
    terms, shapes = tuple(fit.units[i][0] for i in kept), [value for i in kept for value in fit.units[i][1]]
    bare = PassiveNetwork(terms, size * fit.coefficients[kept], shapes, np.tile([0.0, 0, 1], (2, 2, 1)), bounds)
    across = np.linspace(bounds[0, 0], bounds[0, 1], 9)[:, None]
    tails = [
        _tails(lambda d: bare.force(d, 0.0), bounds[0], _LEAST_SLOPE),
        _tails(lambda v: np.mean(bare.force(across, v) - bare.force(across, 0.0), axis=0), bounds[1], 0.0),
    ]
    return bare.replace(tails=tails, preload=float(size * constant))


def _correlation_length(fit: Expansion) -> float:
    """How many neighbouring residuals count as one, as with a filtered load cell."""
    likeness = np.clip(fit.residual[1:] @ fit.residual[:-1] / (fit.residual @ fit.residual + 1e-300), 0, 0.8)
    return float((1 + likeness) / (1 - likeness))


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
