"""How far the zero of the force sensor differs from one test to the next."""

from collections.abc import Sequence

import numpy as np

from swaygraph.identification.learners.selection import Regression, Search, Unit
from swaygraph.identification.samples import Samples, shows_offset
from swaygraph.signals.measurement import Measurement

_SEARCHED = 4000  # samples from which the terms are chosen
_LEAST = 0.002  # of the standard deviation of a test's force


class _Centred(Regression):
    """A regression in which each group of samples has a constant of its own."""

    def __init__(self, samples: Samples, groups: np.ndarray) -> None:
        super().__init__(*samples)
        self.groups, self.totals = groups, np.bincount(groups, self.weight**2)
        self.target = self._centred(self.target)

    def _means(self, weighted: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, self.weight * weighted) / np.maximum(self.totals, 1e-300)

    def _centred(self, weighted: np.ndarray) -> np.ndarray:
        return weighted - self.weight * self._means(weighted)[self.groups]

    def column(self, unit: Unit) -> np.ndarray:
        return self._centred(super().column(unit))


def zero_shifts(tests: Sequence[Measurement], samples: Samples) -> np.ndarray:
    """Each test's offset less the mean offset, or zeros if one offset serves all. `samples` are the tests, pooled.

    One sparse law is fitted to all tests, with a constant for each. A test that cannot show its offset has the mean.
    """
    shown, shifts = shows_offset(tests), np.zeros(len(tests))
    if np.count_nonzero(shown) < 2:
        return shifts
    groups = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    samples, groups = samples.take(shown[groups]), np.unique(groups[shown[groups]], return_inverse=True)[1]
    (d_scale, v_scale), size = np.abs(samples.range).max(axis=1), samples.force.std()
    scaled = Samples(samples.d / d_scale, samples.v / v_scale, samples.force / size, samples.weight)
    some, whole = np.random.default_rng(0).permutation(len(groups))[:_SEARCHED], _Centred(scaled, groups)
    fit = whole.refine(whole.solve(Search(_Centred(scaled.take(some), groups[some]), preload=False).run().units))
    law = fit.coefficients @ np.array([Regression.column(whole, unit) for unit in fit.units]) / whole.weight
    misfits = [size * (scaled.force - law)[groups == group] for group in range(groups[-1] + 1)]
    offsets, doubts = np.array([(misfit.mean(), misfit.std() / len(misfit) ** 0.5) for misfit in misfits]).T
    offsets -= offsets.mean()
    spreads = np.array([test.force.std() for test in tests])[shown]
    if (np.abs(offsets) > np.maximum(3 * np.hypot(doubts, doubts.max() / len(doubts)), _LEAST * spreads)).any():
        shifts[shown] = offsets
    return shifts
