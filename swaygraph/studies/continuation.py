"""Running a model on from where it stopped, as if it had never stopped."""

import dataclasses
import math
from fractions import Fraction
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.signal.timing import Delay
from swaygraph.errors import Error
from swaygraph.graphs.model import Model
from swaygraph.signals.waveform import Pieces, Waveform
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Solver
from swaygraph.solvers.plan import plan_for
from swaygraph.solvers.solution import Solution

_EARLY = 1e-10  # a run ends this share of its length before a tick, which is then the first instant of the next


class _Given(Waveform):
    def __init__(self, pieces: Pieces) -> None:
        self._pieces = pieces

    @property
    def pieces(self) -> Pieces:
        return self._pieces


class _Fed(Block):
    """Stands in for a source: y is the signal that each run is given under the block's name."""

    inputs = ()

    def lower(self, group: Group, ports: Ports) -> Ports:
        return {"y": np.concatenate([group.circuit.source(name, "y", ("force", name)) for name in group.names])}


class _Primed(Block):
    """A delay that gives out such a signal until its input comes through."""

    seconds: float

    def lower(self, group: Group, ports: Ports) -> Ports:
        late = group.circuit.delay(group.names, "y", ports["u"], group["seconds"][:, 0])
        return ports | {"y": group.combine("y", (late, 1), (_Fed().lower(group, ports)["y"], 1))}


class Continuation:
    """Runs end to end. The states, what is on its way through delays, the sources' time and the ticks all carry over.

    `forced` names the masses that get forces. `memory` is how long a signal can take through every delay and sampler.
    """

    def __init__(self, model: Model, forced: tuple[str, ...], solver: Solver) -> None:
        self._sources: dict[str, Pieces] = {}
        self._delays: dict[str, float] = {}
        for name, block in model.flat().blocks.items():
            if isinstance(source := getattr(block, "signal", block), Waveform) and not block.inputs:
                self._sources[name], model = source.pieces, model.replace(name, _Fed())
            elif isinstance(block, Delay) and block.seconds:
                self._delays[name], model = block.seconds, model.replace(name, _Primed(block.seconds))
        self.plan, self._solver = plan_for(model, forced), solver
        self.memory = sum(self._delays.values()) + sum(self.plan.periods)
        self._tick, self._state, self._time = _common_tick(self.plan.periods), self.plan.start, 0.0
        self._pasts: dict[str, Waveform] = {}

    def run(self, ground: dict[str, Pieces], forces: dict[str, Pieces], seconds: float, dt: float) -> tuple[Any, float]:
        """Go on for `seconds`, which exceed `memory`, or up to the next tick; the solution, and its output spacing."""
        if self._tick:
            seconds = math.ceil(seconds / self._tick - 1e-9) * self._tick
        steps, duration = round(seconds / dt), seconds * (1 - _EARLY * bool(self._tick))
        forces = forces | {
            name: dataclasses.replace(pieces, start=pieces.start - self._time, end=pieces.end - self._time)
            for name, pieces in self._sources.items()
            if pieces.end > self._time
        }
        shaking, pushing = ({name: _Given(pieces) for name, pieces in each.items()} for each in (ground, forces))
        loading = Loading(self.plan, shaking, pushing | self._pasts, duration, dt := duration / steps)
        loading.start = self._state
        solution = Solution(loading, self._solver)
        self._state, self._time = solution.history[-1:].T.copy(), self._time + seconds
        for name, length in self._delays.items():
            self._pasts[name] = _last(solution.values(self.plan.lowered.signal(f"{name}.u")), dt, length)
        return solution, dt


def _common_tick(periods: tuple[float, ...]) -> float:
    """The time after which all sampled blocks act together again, or 0 if there are none."""
    longest = max(periods, default=0.0)
    shares = [Fraction(period / longest).limit_denominator(1_000_000) for period in periods]
    if (multiple := math.lcm(*(share.numerator for share in shares))) > 10_000:
        raise Error(f"The sample periods {periods} hardly ever tick together. Round them to multiples of one step.")
    return multiple * longest


def _last(values: np.ndarray, dt: float, seconds: float) -> Waveform:
    """The last `seconds` of these samples, as a spline from t = 0."""
    from scipy.interpolate import CubicSpline

    steps = math.ceil(seconds / dt)
    recent, times = values[-steps - 4 :], np.linspace(0, seconds, steps + 1)
    curve = CubicSpline(seconds - dt * np.arange(len(recent))[::-1], recent)
    return _Given(Pieces(0.0, seconds, seconds / steps, CubicSpline(times, curve(times)).c[::-1].T))
