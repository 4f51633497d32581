"""How much doubt an experiment is forecast to leave."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from swaygraph.identification.belief import Belief, rough_forces
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.rigs import Response
from swaygraph.identification.strategies.forecast import Forecast
from swaygraph.identification.strategies.search import BARRED, barred

_TOLD_APART = 12  # the rivals that an experiment is to test: those that would matter most
_AIM = 1.12  # times the goal's strokes, since the forecasts of both are uncertain
_FAR = 1.35  # times the goal's largest stroke is not worth passing
_UNSEEN = np.array([4.0, 0.05])  # the squared error that motion past the largest d, or v, causes for its own size
_LEAST_NOISE = 0.01  # of the force's spread; it also stands for the error of a forecast


class RemainingDoubt:
    """The cost of an experiment: the log of the squared error that is expected after it, plus penalties.

    Each rival block is one way in which the best block may be wrong. The experiment shrinks that error by as much as
    the rival's force stands out from the noise, and from the forces of the other rivals.
    """

    def __init__(self, forecast: Forecast, belief: Belief) -> None:
        self.forecast, self.belief = forecast, belief
        squares = np.minimum(belief.errors, 1.0).max(axis=1) ** 2
        worst = np.argsort(-squares)[:_TOLD_APART]
        self.rivals, self.squares = worst.tolist(), squares[worst] / _TOLD_APART
        self.least = 0.1 * float(np.min(belief.errors.max(axis=1))) ** 2 + 1e-8
        motions = [motion_of(test) for test in belief.data]
        forces = rough_forces(belief.block, motions)
        noise = sorted((test.force.std(), np.std(test.force - own)) for test, own in zip(belief.data, forces))
        self.spreads, self.noises = np.log(np.maximum(np.transpose(noise), 1e-300))
        self.dt = motions[-1].dt
        gaps = self._gaps(belief.states)
        self.patterns = np.zeros((len(worst), len(worst)))
        """For each rival, how much each one's force resembles its own in the case where it matters most."""
        self.places = []
        """For each rival, the strokes of that case, and the share of its squared force error that lies at each."""
        for i, case in enumerate(belief.errors[worst].argmax(axis=1)):
            squared = gaps[case][i] ** 2
            self.places.append((np.abs(belief.states[case].d), squared / (squared.sum() + 1e-300)))
            self.patterns[i] = (likeness := gaps[case] @ gaps[case][i]) / (np.linalg.norm(likeness) + 1e-300)

    def _gaps(self, responses: Iterable[Response]) -> list[np.ndarray]:
        return self.belief.gaps(self.rivals, [response.motion for response in responses])

    def _noise(self, response: Response) -> float:
        """Of one of its samples, from the share of noise in those tests whose forces were nearest in size."""
        spread = response.force.std() + 1e-300
        share = math.exp(np.interp(math.log(spread), self.spreads, self.noises - self.spreads))
        return max(share, _LEAST_NOISE) * spread * math.sqrt(self.dt / response.dt)

    def _unseen(self, extent: np.ndarray) -> float:
        """The squared error from the goal's motion past these peaks of d and v."""
        squares = [
            [
                np.mean(np.maximum(_AIM * np.abs(x) - top, 0) ** 2) / (x.var() + 1e-300)
                for x, top in zip(run[:2], extent)
            ]
            for run in self.belief.states
        ]
        return float(np.max(squares @ _UNSEEN))

    def __call__(self, points: Sequence[np.ndarray]) -> list[float]:
        forecast, costs, open_ = self.forecast, [], {}
        for i, point in enumerate(points):
            response = forecast.response(point)
            costs.append(barred(forecast, point, forecast.load(response)))
            if costs[i] is None and response is not None:
                open_[i] = response
        for (i, response), gaps in zip(open_.items(), self._gaps(open_.values()) if open_ else ()):
            costs[i] = self._cost(points[i], response, gaps / self._noise(response))
        return [math.inf if cost is None else cost for cost in costs]

    def _cost(self, point: np.ndarray, response: Response, gaps: np.ndarray) -> float:
        forecast = self.forecast
        shown, axes = np.linalg.eigh(gaps @ gaps.T / len(gaps))
        kept = (self.patterns @ axes) ** 2 @ (1 / (1 + np.maximum(shown, 0)))
        # So few rivals can be told apart by any test, but none shows what happens past its own stroke.
        beyond = [shares @ (strokes > response.extent[0]) for strokes, shares in self.places]
        left = self.squares @ np.maximum(kept, beyond)
        extents = [response.extent]
        if forecast.situation.mass and (response.extent > forecast.reached).any():  # it may be near a jump
            extents += [each.extent for sign in (1, -1) if (each := forecast.response(point, sign * forecast.doubt))]
        unseen = self._unseen(np.maximum(np.min(extents, axis=0), forecast.reached))
        cost = math.log(left + unseen + self.least) + 2 * forecast.overdrive(np.max(extents, axis=0), _FAR)
        return min(cost - forecast.novelty(point), BARRED - 1)
