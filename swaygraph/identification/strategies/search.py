"""Finding the experiment of least cost in a space, among those that keep within the rig's limits."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from swaygraph.identification.strategies.base import Situation
from swaygraph.identification.strategies.forecast import Forecast

BARRED = 1000.0
"""The cost of an experiment that is forecast to pass a limit is this, plus the log of its load."""
_LEADERS = 3

Costs = Callable[[Sequence[np.ndarray]], Sequence[float]]
"""Of some points of the unit box."""


def cheapest(forecast: Forecast, candidates: int, cost: Costs, rough: Costs | None = None) -> np.ndarray:
    """Half of the candidates are spread over the space, and the others close in on the leaders.

    A `rough` cost, if there is one, sifts the first half.
    """
    situation, axes, spread = forecast.situation, Axes(forecast.situation), candidates // 2
    random = np.random.default_rng([situation.seed, len(situation.experiments)])
    places = (np.argsort(random.random((spread, axes.size)), axis=0) + random.random((spread, axes.size))) / spread
    for name, place in axes.tuned(forecast.hz).items():
        places[: spread // 4, name] = place
    places[:, axes.fed] = np.clip(3 * places[:, axes.fed] - 1, 0, 1)  # the ends of a voltage's range matter most
    if rough:
        order = np.argsort(rough(list(map(axes.point, places))))
        allowed = (i for i in order if forecast.allows(axes.point(places[i])))
        places = places[list(itertools.islice(allowed, candidates // 16)) or order[: candidates // 16]]
    costs = list(cost(list(map(axes.point, places))))
    allows = functools.cache(lambda i: costs[i] < BARRED and forecast.allows(axes.point(places[i])))

    def leaders() -> list[int]:
        return list(itertools.islice(filter(allows, np.argsort(costs).tolist()), _LEADERS))

    for radius in (0.1, 0.04, 0.02, 0.01):
        centres = places[np.resize(leaders() or _gentlest(forecast, axes, places), candidates // 10)]
        nearby = np.clip(centres + random.normal(0, radius, centres.shape), 0, 1)
        costs, places = costs + list(cost(list(map(axes.point, nearby)))), np.vstack([places, nearby])
    if best := leaders():
        return axes.point(places[best[0]])
    if forecast.guessed and costs[gentlest := _gentlest(forecast, axes, places)[0]] < BARRED:
        return axes.point(places[gentlest])
    raise forecast.nothing_allowed()


def _gentlest(forecast: Forecast, axes: "Axes", places: np.ndarray) -> list[int]:
    loads = [forecast.worst_load(axes.point(place)) for place in places]
    return np.argsort(loads)[:_LEADERS].tolist()


def barred(forecast: Forecast, point: np.ndarray, load: float) -> float | None:
    """The cost of an experiment that must not be made."""
    if any(np.abs(point - failure).max() < 1e-3 for failure in forecast.failures):
        return math.inf
    return BARRED + math.log(load) if load > 1 else None


class Axes:
    """The unit box, with each positive range spaced by ratios, since it may span decades."""

    def __init__(self, situation: Situation) -> None:
        self.names, self.size = list(situation.space.ranges), len(situation.space.ranges)
        self.low, self.high = np.array(list(situation.space.ranges.values())).T
        self.ratio = self.high / np.maximum(self.low, 1e-4 * np.abs(self.high) + 1e-300)
        self.fed = np.isin(self.names, situation.space.fed)
        self.ratio[(self.low < 0) | self.fed] = 1 + 1e-6

    def point(self, place: np.ndarray) -> np.ndarray:
        return np.clip((self.ratio**place - 1) / (self.ratio - 1), 0, 1)

    def tuned(self, hz: float) -> dict[int, float]:
        """The place of this frequency on each axis that is one."""
        share = np.clip((hz - self.low) / (self.high - self.low), 0, 1)
        place = np.log1p(share * (self.ratio - 1)) / np.log(self.ratio)
        return {i: place[i] for i, name in enumerate(self.names) if name.endswith("hz")}
