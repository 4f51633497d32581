"""The cost of a design in runs, as `sweep` measures it."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swaygraph.graphs.model import Model
from swaygraph.solvers.loading import Loading
from swaygraph.studies.design.space import DesignSpace
from swaygraph.studies.sweeps.suite import Suite
from swaygraph.studies.sweeps.sweep import sweep
from swaygraph.studies.sweeps.tail import Pace, Tail

MEASURES = {"peak": ("peaks", ""), "rms": ("rms", "_rms")}
OVER: dict[str, Callable[..., Any]] = {"mean": np.mean, "median": np.median, "max": np.max}
_LASTING = 3  # periods


class Runs:
    """The `measure` of the largest of the `ports`, summarised `over` records and scales. `options` go to `sweep`."""

    def __init__(
        self, model: Model, space: DesignSpace, ports: list[str], measure: str, over: str, options: dict[str, Any]
    ) -> None:
        self.model, self.names, self.ports, self.measure, self.over = model, space.names, ports, measure, over
        self.suite = Suite(model, options["ground"], options["forces"], options["duration"], None, 0)
        self.scales, self.limits, self.solver = options["scales"], options["limits"], options["solver"]
        self.tail = _tail(model, space.bounds, self.suite) if measure == "peak" else None
        self._sweep = functools.partial(sweep, model, **options, tail=self.tail)

    def __call__(self, designs: np.ndarray) -> np.ndarray:
        """The cost of the design in each row, which is infinite if the design is ruled out."""
        keyword, suffix = MEASURES[self.measure]
        wanted: dict[str, Any] = {keyword: self.ports}
        cases = self._sweep(samples=dict(zip(self.names, designs.T)), **wanted)
        shape = -1, len(designs)
        values = np.max([cases[port + suffix].values for port in self.ports], axis=0).reshape(shape)
        sound = np.isin(cases["status"].values, ("ok", "chaotic")).reshape(shape).all(axis=0)
        return np.where(sound, OVER[self.over](values, axis=0), np.inf)

    def usage(self, design: np.ndarray) -> float:
        """The largest ratio of a peak to its limit."""
        cases = self._sweep(samples=dict(zip(self.names, design[:, None])), peaks=list(self.limits), limits=None)
        return float(np.max([cases[port].values / limit for port, limit in self.limits.items()]))


def _tail(model: Model, bounds: Mapping[str, tuple[float, float]], suite: Suite) -> Tail | None:
    """The first tail for a peak that comes after the loading, with any one parameter at either end of its range.

    Forces that act for several periods get none. They stand for a lasting load, whose sudden end
    would be a blow.
    """
    ends = [model.with_parameters({name: end}) for name, pair in bounds.items() for end in pair]
    paces = [Pace(design) for design in (model, *ends)]
    periods = [pace.period for pace in paces]
    lasting = min(map(_acting, suite.loadings)) > max(*periods, _LASTING * min(periods))
    return None if lasting else max(pace.to_peak() for pace in paces)


def _acting(loading: Loading) -> float:
    """For how long the forces are strong, judged by the last half of the run. A late blow does not last."""
    times = np.linspace(loading.duration / 2, loading.duration, 10_007)
    squares = sum((force(times) ** 2 for force in loading.forces.values()), np.zeros(len(times)))
    return loading.duration * float(np.mean(squares > 0.01 * squares.max()))
