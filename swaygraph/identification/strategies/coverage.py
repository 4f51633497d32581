"""The default strategy: run the experiment that is forecast to tell most about what the block is for."""

import math
from collections.abc import Sequence

import numpy as np

from swaygraph.errors import count
from swaygraph.identification.hysteresis import bumps
from swaygraph.identification.rigs import Response
from swaygraph.identification.strategies.base import Situation, Strategy
from swaygraph.identification.strategies.doubt import RemainingDoubt
from swaygraph.identification.strategies.forecast import Forecast, measured
from swaygraph.identification.strategies.search import BARRED, barred, cheapest

_SAMPLES = 400  # of a response, that stand for all of it
_NOISE = 0.06  # on each of those, as a share of the force's spread; it also stands for what no learner can fit
_JOINT = 0.15  # the prior size of what depends on d and v together, beside what depends on each alone
_AIM, _FAR = 1.03, 1.25  # the range that matters times these is worth reaching, and not worth passing


class Coverage(Strategy):
    """Simulates `candidates` experiments on a model of the measurements so far, and proposes the best.

    Once a campaign has a doubt, the best is the one that leaves least of it. Until then it leaves a smooth force-state
    map least uncertain at the states of the test set or the duty, without taking the specimen far past them.
    """

    candidates: int = 240

    pooled = True
    patience = 4

    def __post_init__(self) -> None:
        vars(self).update(candidates=count(self.candidates, "Coverage: candidates", least=16))

    def propose(self, situation: Situation) -> np.ndarray:
        forecast = Forecast(situation)
        if forecast.learned and forecast.learned[-1].doubts and forecast.belief.states:
            fewer = min(self.candidates, max(self.candidates // 2, 64))  # each is tried on a dozen blocks
            return cheapest(forecast, fewer, RemainingDoubt(forecast, forecast.belief))
        merit = _Merit(forecast)
        return cheapest(forecast, self.candidates, merit.robust, lambda points: [merit(each, 0.0) for each in points])


class _Merit:
    """The cost of an experiment: the log of a Bayesian linear model's variance at the wanted states, plus penalties."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast, self.costs = forecast, [math.inf] * 3
        wanted = self._features(forecast.wanted, 4 * _SAMPLES)
        self.wanted = np.linalg.cholesky(wanted @ wanted.T / wanted.shape[1] + 1e-12 * np.eye(len(wanted)))
        self.known = np.eye(len(wanted)) + sum(self._information(measured(test)) for test in forecast.data)

    def _features(self, response: Response, most: int) -> np.ndarray:
        some = np.linspace(0, len(response.d) - 1, min(most, len(response.d))).astype(int)
        x, y = response.d[some] / self.forecast.reach[0], response.v[some] / self.forecast.reach[1]
        joint = _JOINT * (bumps(x, 4)[:, None] * bumps(y, 4)).reshape(16, -1)
        return np.vstack([bumps(x, 13, 1.1), 0.5 * bumps(y, 7, 1.1), joint])

    def _information(self, response: Response) -> np.ndarray:
        features = self._features(response, _SAMPLES)
        noise = _NOISE * max(response.force.std() / (self.forecast.spread + 1e-300), 0.3)
        return features @ features.T * (_SAMPLES / features.shape[1] / noise**2)

    def robust(self, points: Sequence[np.ndarray]) -> list[float]:
        """The worse cost of a stiffer and a softer specimen. One of them will do for a point that cannot lead."""
        situation = self.forecast.situation
        for point in points:
            cost, leading = self(point, self.forecast.doubt), sorted(self.costs)[2]
            decided = not situation.mass or (cost > leading and not situation.limits)
            self.costs.append(cost if decided else max(cost, self(point, -self.forecast.doubt)))
        return self.costs[-len(points) :]

    def __call__(self, point: np.ndarray, detuned: float) -> float:
        forecast = self.forecast
        if (response := forecast.response(point, detuned)) is None:
            return math.inf
        if (cost := barred(forecast, point, forecast.load(response))) is not None:
            return cost
        variance = np.vdot(self.wanted, np.linalg.solve(self.known + self._information(response), self.wanted))
        covered = np.maximum(response.extent, forecast.reached) / forecast.reach
        short = np.log(_AIM / np.clip(covered, 1e-12, _AIM)) @ [3.0, 1.0]
        cost = math.log(variance) + short + forecast.overdrive(response.extent, _FAR)
        return min(cost - forecast.novelty(point), BARRED - 1)
