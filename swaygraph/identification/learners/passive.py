"""The default learner: a few terms, with memory where the data call for it."""

import functools
from collections.abc import Sequence

import numpy as np

from swaygraph.blocks.learned.passive import PassiveNetwork
from swaygraph.identification.hysteresis import is_hysteretic
from swaygraph.identification.learners.base import Doubting, Result
from swaygraph.identification.learners.selection import Regression, Search, correlation_length
from swaygraph.identification.learners.sparse import LEAST_PRELOAD, SEARCHED, Selection, network_of, preload_of
from swaygraph.identification.samples import Samples
from swaygraph.signals.measurement import Measurement

_MISFIT = 0.015  # of a test's force; past this, a learned memory is tried


class Passive(Doubting):
    """Learns a `PassiveNetwork`, beside any friction, yielding, relaxation and damped stops that the data show.

    Where those leave hysteresis unexplained, or an input such as a voltage varies, it trains a `MemoryNetwork` too.
    """

    memory = True
    any_amplitude = True

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        inputs = {name for test in data for name in test.inputs}
        if any(np.ptp(np.concatenate([test.inputs.get(name, []) for test in data])) for name in inputs):
            return [_remembered(data, seed)]
        sparse = Selection(data, seed)
        found = sparse_results(sparse)
        if sparse.misfit > _MISFIT and is_hysteretic(data, found[0].block):
            found.append(_remembered(data, seed))
        return found


def sparse_results(sparse: Selection) -> list[Result]:
    """A preload may be a sensor's offset, so there is a result without it too."""
    preloads = (True, False) if sparse.preloaded else (True,)
    return [Result(sparse.block(kept), functools.partial(sparse.draws, preload=kept)) for kept in preloads]


def passive_fit(samples: Samples, seed: int) -> PassiveNetwork:
    """A map of d and v alone, from samples in any order."""
    bounds, size = samples.range, samples.force.std()
    scales = np.abs(bounds).max(axis=1)

    def regression(part: Samples) -> Regression:
        return Regression(part.d / scales[0], part.v / scales[1], part.force / size, part.weight)

    whole = regression(samples)
    some = regression(samples.take(np.random.default_rng(seed).permutation(len(samples.d))[:SEARCHED]))
    for preload in (True, False):
        fit = whole.refine(whole.solve(Search(some, preload).run().units))
        whole.independent = len(samples.d) / correlation_length(fit)
        fit = whole.prune(fit)
        if not 0 < abs(constant := preload_of(fit.units, fit.coefficients)) < LEAST_PRELOAD:
            break
    return network_of(list(zip(fit.units, size * fit.coefficients)), bounds, size * constant)


def _remembered(data: Sequence[Measurement], seed: int) -> Result:
    from swaygraph.identification.fitting.learned import train_memory

    return Result.of(train_memory(data, check_sign=False, seed=seed, progress=False), free_form=True)
