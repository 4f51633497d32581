"""The default learner: a few terms, with memory where the data call for it."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.blocks.elements.mrdamper import MRDamper
from swaygraph.blocks.learned.passive import PassiveNetwork
from swaygraph.errors import Error
from swaygraph.identification.hysteresis import is_hysteretic
from swaygraph.identification.learners.base import Doubting, Result
from swaygraph.identification.learners.selection import Regression, Search, correlation_length
from swaygraph.identification.learners.sparse import LEAST_PRELOAD, SEARCHED, Selection, network_of, preload_of
from swaygraph.identification.samples import Samples
from swaygraph.identification.validation import scores
from swaygraph.signals.measurement import Measurement
from swaygraph.solvers.interrupts import Stopped

_MISFIT = 0.015  # of a test's force; past this, a learned memory is tried


class Passive(Doubting):
    """Learns a `PassiveNetwork`, beside any friction, yielding, relaxation and damped stops that the data show.

    Where an input such as a voltage varies, it fits an `MRDamper` instead. Where either leaves too much of a force
    with memory unexplained, it trains a `MemoryNetwork` too.
    """

    memory = True
    any_amplitude = True
    finds_form = True

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        found, enough = plain_results(data, seed)
        return found if enough() else [*found, _remembered(data, seed)]


def plain_results(data: Sequence[Measurement], seed: int) -> tuple[list[Result], Callable[[], bool]]:
    """The results without a learned memory, and a way to ask whether that would have nothing to add."""
    inputs = {name for test in data for name in test.inputs}
    varied = {name for name in inputs if np.ptp(np.concatenate([test.inputs.get(name, []) for test in data]))}
    if not varied:
        sparse = Selection(data, seed)
        found = sparse_results(sparse)
        return found, lambda: sparse.misfit <= _MISFIT or not is_hysteretic(data, found[0].block)
    if varied != set(MRDamper.inputs):
        return [], lambda: False
    from swaygraph.identification.fitting.analytic import fitted

    try:
        fit = fitted(MRDamper, data, seed=seed)[0]
    except Stopped:
        raise
    except Error:
        return [], lambda: False
    return [Result.of(fit)], lambda: max(each.excess for each in scores(fit.block, data)) <= _MISFIT


def sparse_results(sparse: Selection) -> list[Result]:
    """A preload may be a sensor's offset, so there is a result without it too."""
    preloads = (True, False) if sparse.preloaded else (True,)
    return [
        Result(sparse.block(kept), functools.partial(sparse.draws, preload=kept), sparse.patched) for kept in preloads
    ]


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
