"""What `fit` and `calibrate` return."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.display import Shown
from swaygraph.errors import Error, caution, number, strict, unknown
from swaygraph.graphs.model import Model
from swaygraph.identification.fitting.draws import Doubt
from swaygraph.identification.fitting.inference import Errors
from swaygraph.identification.fitting.marquardt import Iterate, Problem
from swaygraph.identification.fitting.rivals import Rivals
from swaygraph.signals.measurement import Measurement
from swaygraph.studies.tables import table

_VAGUE = 0.5  # a standard error above this share of a parameter's size leaves it undetermined
_USELESS = 0.9  # an NRMSE that leaves four fifths of the variance
_LISTED = 40


class UnknownName(Error, KeyError):
    """A name that is not in a dict of results."""


class ByName(dict[str, Any]):
    """A dict that also takes a parameter's short name, where only one part has it."""

    def __missing__(self, name: str) -> Any:
        steps = str(name).split(".")
        matches = [key for key in self if key.split(".")[-1] == steps[-1] and set(steps) <= set(key.split("."))]
        if len(matches) > 1:
            raise UnknownName(f"The parameter {name!r} could be any of {', '.join(matches)}.")
        if not matches:
            raise UnknownName(unknown("fitted parameter", name, self), parameter=name)
        return self[matches[0]]


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Estimate(Shown):
    values: Mapping[str, float]
    """The parameters that were fitted. A learned block's weights are not listed."""
    stderr: Mapping[str, float]
    """Their standard errors; infinite for one that can change without any effect on the fit."""
    covariance: np.ndarray
    """In the order of `values`."""
    undetermined: tuple[str, ...]
    """The parameters that these data cannot determine."""
    nrmse: float
    """The RMS misfit over the standard deviation of the data, with the fitted offsets and initial states."""
    converged: bool
    freedom: float
    """The degrees of freedom of the standard errors."""
    geometric: tuple[str, ...]
    """The parameters that are uncertain by a factor, whose intervals are symmetric in the logarithm."""
    _doubt: Doubt | Rivals

    @strict
    def draws(self, count: int, seed: int | None = 0) -> list[Any]:
        """So many blocks, or models for a calibration, that the data cannot tell from the fitted one."""
        return self._doubt.draws(count, seed)

    @strict
    def interval(self, name: str, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval."""
        from scipy.special import stdtrit

        if not 0 < number(level, "interval: level") < 1:
            raise Error(f"interval: level is {level:g}; it must lie between 0 and 1, as 0.95 does.")
        value, half = self.values[name], float(stdtrit(self.freedom, (1 + level) / 2)) * self.stderr[name]
        if ByName({key: key in self.geometric for key in self.values})[name]:
            factor = math.exp(min(half / abs(value), 100))
            return min(value / factor, value * factor), max(value / factor, value * factor)
        return value - half, value + half

    @property
    def intervals(self) -> Mapping[str, tuple[float, float]]:
        """The 95% interval of each parameter."""
        return ByName({name: self.interval(name) for name in self.values})

    def _report(self, title: str, notes: Iterable[str]) -> str:
        rows = [
            (name, value, self.stderr[name], *self.interval(name), "undetermined" * (name in self.undetermined))
            for name, value in list(self.values.items())[:_LISTED]
        ]
        lines = [f"{title}: NRMSE {self.nrmse:.3g}{'' if self.converged else ', not converged'}"]
        lines += [table(["", "value", "std. error", "95% from", "to", ""], rows)] * bool(rows)
        return "\n".join([*lines, *["..."] * (len(self.values) > _LISTED), *notes])


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Fit(Estimate):
    """An element that was fitted to measurements. The tuples have one entry for each measurement."""

    block: Element
    data: tuple[Measurement, ...]
    fitted: tuple[np.ndarray, ...]
    """The block's force, from the fitted initial state and with the sensor's offset."""
    offsets: tuple[float, ...]
    """Of the force sensor. They are not in the block."""
    initial_states: tuple[Mapping[str, float], ...]
    """How far each state was from the unloaded one at the first sample."""

    def __repr__(self) -> str:
        notes = [f"force offset, left out of the block: {_listed(self.offsets)}"] * any(self.offsets)
        for name in self.initial_states[0]:
            if any(values := [states[name] for states in self.initial_states]):
                notes.append(f"initial {name}: {_listed(values)}")
        kinds = " + ".join(type(part).__name__ for part in getattr(self.block, "elements", [self.block]))
        kinds = kinds.replace(" + ", " and ") + " in series" if type(self.block).__name__ == "Series" else kinds
        return self._report(f"{kinds} fitted to {sum(map(len, self.data)):,} samples", notes)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Calibration(Estimate):
    """A model that was fitted to measured responses. The tuples have one entry for each test, by port."""

    model: Model
    t: tuple[np.ndarray, ...]
    measured: tuple[Mapping[str, np.ndarray], ...]
    fitted: tuple[Mapping[str, np.ndarray], ...]
    """With the sensor's offset."""
    offsets: tuple[Mapping[str, float], ...]
    rmse: Mapping[str, float]
    """By port, over all tests, in the port's units."""

    def __repr__(self) -> str:
        notes = [f"RMSE of {port}: {value:.4g}" for port, value in self.rmse.items()]
        for port in self.rmse:
            if any(values := [offsets[port] for offsets in self.offsets if port in offsets]):
                notes.append(f"offset of {port}, left out of the model: {_listed(values)}")
        return self._report("Calibrated model", notes)


def _listed(values: Any) -> str:
    return ", ".join(f"{value:.4g}" for value in values[:8]) + ", ..." * (len(values) > 8)


def warn_if_useless(nrmse: float, owner: str) -> None:
    """Warn if a fit is hardly better than a constant."""
    if nrmse > _USELESS:
        caution(
            f"{owner}: the result explains next to nothing of the data (NRMSE {nrmse:.3g}). Check the data's units and "
            "signs and the form of the model, or start from better values."
        )


def estimate(
    problem: Problem, point: Iterate, found: Errors, sizes: Mapping[str, float], nrmse: float
) -> dict[str, Any]:
    """The fields of an `Estimate`, for the parameters in `sizes`. A size is what an error is compared with."""
    named = problem.coordinates.named(point.x)
    places = [i for i, name in enumerate(named) if name in sizes]
    spreads = np.where(found.blind, math.inf, np.sqrt(np.abs(found.covariance.diagonal()))).tolist()
    stderr = ByName({name: spread for name, spread in zip(named, spreads) if name in sizes})
    own = dict(zip(named, np.where(found.blind, math.inf, found.own)))
    positive = dict(zip(named, problem.coordinates.positive))
    return {
        "values": ByName({name: named[name] for name in stderr}),
        "stderr": stderr,
        "covariance": found.covariance[np.ix_(places, places)],
        "undetermined": tuple(name for name in stderr if not own[name] < _VAGUE * sizes[name]),
        "geometric": tuple(
            name
            for name in stderr
            if 4 * own[name] < abs(named[name]) and (positive[name] or stderr[name] > 2 * own[name])
        ),
        "nrmse": nrmse,
        "converged": point.converged,
        "freedom": found.freedom,
    }
