"""How much free vibration to add to a loading, judged by the poles of the model as it was given.

Swept values play no part, so that a case does not depend on the others. Each case's own history has the last word on
whether it has come to rest or passed its peak; see `settling` and `peaking`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.plan import plan_for

# A tail lasts `_RADIANS` of each pole, so that averages can tell creep from vibration, within these numbers of decays.
_RADIANS, _FEWEST_DECAYS, _MOST_DECAYS = 180, 11, 36
_LEAST_DAMPING = 2e-3  # a pole with less is left to friction, to yielding, or to the swept values
_FEWEST_SAMPLES, _MOST_SAMPLES = 100, 200_000


class Tail(NamedTuple):
    """At least `seconds`, and at least a `share` of the loading's length."""

    seconds: float
    share: float = 0.0

    def after(self, loading: Loading) -> float:
        """In whole output steps, since even steps are the fastest to solve."""
        seconds = float(f"{max(self.seconds, self.share * loading.duration):.2g}")
        if loading.dt is None:
            return seconds
        return loading.dt * math.ceil(min(max(seconds / loading.dt, _FEWEST_SAMPLES), _MOST_SAMPLES) - 1e-9)


class Pace:
    """The `poles` of small motions, without those at zero. A model `relaxes` if it has more than its masses bring."""

    def __init__(self, model: Model, ports: Sequence[str] = ()) -> None:
        from swaygraph.studies.linear.poles import slowest
        from swaygraph.studies.linear.tangent import Tangent

        plan, self.poles, self.relaxes = plan_for(model), np.zeros(0), True
        try:
            tangent = Tangent(model, None, ports)
            size = len(tangent.states)  # a delay's loop is left open
            self.relaxes = size + len(tangent.delays) > 2 * len(tangent.free)
            self.poles = slowest(tangent.matrix[:size, :size])[0] if size else self.poles
        except (Error, RuntimeError, np.linalg.LinAlgError):
            pass  # without a linear form, the springs and dampers alone give a guess
        self._delay, self._swings = sum(plan.delays), self.poles[self.poles.imag != 0]
        if not len(self._swings) and plan.rate_bound:
            self._swings = np.array([1j * plan.rate_bound])

    @property
    def slowest_creep(self) -> float:
        """The tail in which even the slowest pole shows, and in which every delayed signal has arrived."""
        return 2 * self._delay + _FEWEST_DECAYS / np.abs(self.poles).min(initial=math.inf)

    @property
    def undamped(self) -> bool:
        """Whether some small vibration never dies out."""
        return bool(((self.poles.imag != 0) & (np.abs(self.poles.real) < 1e-9 * np.abs(self.poles))).any())

    @property
    def period(self) -> float:
        """The longest, with half of the delays."""
        return self._delay / 2 + math.tau / np.abs(self._swings).min(initial=math.inf)

    def to_peak(self) -> Tail:
        """Two periods, or a whole beat of two neighbouring modes unless it dies out sooner."""
        poles = self._swings[self._swings.imag > 0]
        poles = poles[np.argsort(poles.imag)]
        decays = np.maximum(-poles.real, _LEAST_DAMPING * np.abs(poles))
        rates = np.maximum(np.diff(poles.imag) / math.tau, (decays[1:] + decays[:-1]) / 4)
        return Tail(max(2 * self.period, 1 / rates.min(initial=math.inf)), 1 / 16)

    def to_rest(self) -> Tail:
        """Long enough for the vibration to die out. Creep that is much slower is left to runs with fewer outputs."""
        swinging, creeping = (_decay_times(poles) for poles in (self._swings, self.poles[self.poles.imag == 0]))
        longest = swinging.max(initial=0)
        return Tail(2 * self._delay + creeping[creeping < 4 * longest].max(initial=longest), 1 / 8)


def _decay_times(poles: np.ndarray) -> np.ndarray:
    sizes = np.abs(poles)
    ratios = np.where(-poles.real > _LEAST_DAMPING * sizes, -poles.real / sizes, 0.05)
    return np.clip(_RADIANS, _FEWEST_DECAYS / ratios, _MOST_DECAYS / ratios) / sizes
