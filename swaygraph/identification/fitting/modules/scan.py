"""Other starts for the weights that a module takes the exponential of.

Decades from its value, such a weight has next to no effect or has made its part rigid. Its slope then leads nowhere.
"""

import math
from collections.abc import Iterator

import numpy as np

from swaygraph.identification.fitting.marquardt import Iterate, marquardt, visit
from swaygraph.identification.fitting.modules.problem import Training

_LOGARITHMS = math.log(10) * np.arange(-12, 14)  # of the sizes that are tried
_STARTS, _STEPS = 6, 10
_NEAR = 0.1  # a size that comes this close to the best is as good


def from_other_decades(problem: Training, x: np.ndarray, active: np.ndarray, enough: float) -> Iterate:
    """The best of some short descents, from the best powers of ten. They end once a cost is low `enough`."""
    best, starts = Iterate(x, math.inf, []), {each.x.tobytes(): each for each in _scanned(problem, x)}
    for start in sorted(starts.values(), key=lambda each: each.cost)[:_STARTS]:
        best = min(best, marquardt(problem, start.x, active, start.cost, _STEPS), key=lambda each: each.cost)
        if best.cost < enough:
            break
    return best


def _scanned(problem: Training, x: np.ndarray) -> Iterator[Iterate]:
    """The best points as the weights move one at a time: from x, and from the best size for all of them together.

    A stiffness without a strength does nothing, nor the other way round, which is why they must also move together.
    """
    rates, values, units = (np.zeros(len(x)) for _ in range(3))
    for each, place in zip(problem.modules, problem.places):
        rates[place], values[place], units[place] = each.logarithmic, each.values, each.units
    columns = np.flatnonzero(rates)

    def best_along(x: np.ndarray, moved: np.ndarray) -> Iterate:
        trials = np.tile(x, (len(_LOGARITHMS), 1))
        trials[:, moved] = (_LOGARITHMS[:, None] / rates[moved] - values[moved]) / units[moved]
        costs = np.array([visit(problem, each, 1.0, slopes=False).cost for each in trials])
        least = costs.min()
        with np.errstate(invalid="ignore"):  # of the sizes on a plateau, the one at its edge still has a slope
            good = ~(costs > least + _NEAR * min(np.median(costs) - least, least))
        chosen = min(np.flatnonzero(good), key=lambda i: abs(_LOGARITHMS[i]))
        return Iterate(trials[chosen], costs[chosen], [])

    yield (together := best_along(x, columns))
    for start in (together.x, x) if len(columns) > 1 else ():
        for column in np.tile(columns, 2):
            yield (point := best_along(start, column[None]))
            start = point.x
