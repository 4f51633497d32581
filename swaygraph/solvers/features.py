"""The ramps and bumps of a plan's laws, as places on its signals.

A step that passes over a bump misses its effect on the run. One that passes over a ramp still gets the run right, but
never meets the slope that the run's derivatives come from. `driver/narrows.py` keeps steps from doing either.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.circuit import Application, Circuit, Ids
from swaygraph.graphs.rows import joined
from swaygraph.graphs.system import System
from swaygraph.laws.expression import evaluate
from swaygraph.laws.features import Features, Knots, features, knots

NARROW = 0.03
"""A feature is narrow if its width is less than this share of the farthest that its argument gets from it."""


class Knotted(NamedTuple):
    """A kernel with knots on one argument, the signals of that argument, and its variables that are settings."""

    application: Application
    knots: Knots
    signals: Ids
    settings: dict[str, Ids]


def _searched(circuit: Circuit) -> list[Application]:
    """The kernels that may have features."""

    def gentle(each: Application) -> bool:
        return all(circuit.owner(signal)[0] in circuit.gentle for signal in each.results.tolist())

    return [each for each in circuit.applications if not (each.dense or gentle(each))]


def knotted(circuit: Circuit) -> list[Knotted]:
    """This adds a signal to the circuit for each argument that has none."""
    found, settings = [], np.zeros(circuit.size, dtype=bool)
    settings[joined([each.ids for each in circuit.settings])] = True
    for each in _searched(circuit):
        ports = {str(j): ids for j, ids in enumerate(each.variables)}
        fixed = {name: ids for name, ids in ports.items() if circuit.settings and settings[ids].all()}
        for own in knots(each.kernel.law, frozenset(fixed)):
            if own.argument.args:
                names = [circuit.owner(signal)[0] for signal in each.results.tolist()]
                constants = {f"c{j}": values for j, values in enumerate(each.constants)}
                signals = circuit.apply(names, "events", own.argument, ports, constants)
            else:
                signals = ports[own.argument.value]
            found.append(Knotted(each, own, signals, fixed))
    return found


class Survey:
    """Finds the features of some kernels. In its results, `instance` is a position among the `signals`."""

    def __init__(self, kernels: list[Knotted], places: Callable[[Ids], Ids]) -> None:
        """`places` tells where settings are in a run's array of them."""
        self._kernels, self.signals = kernels, joined([each.signals for each in kernels])
        smooth = np.array([each.knots.law.smooth for each in kernels], dtype=bool)
        self.smooth = smooth.repeat([len(each.signals) for each in kernels])
        """For each signal, whether the law has no corners along it."""
        self._places = [{name: places(ids) for name, ids in each.settings.items()} for each in kernels]
        self._read = joined([ids for own in self._places for ids in own.values()])
        self._last: tuple[bytes, Features] | None = None

    def at(self, settings: np.ndarray) -> Features:
        """For these settings of a run. The last result is kept."""
        last, key = self._last, settings[self._read].tobytes()
        if last is None or last[0] != key:
            firsts = np.cumsum([0, *(len(each.signals) for each in self._kernels)])
            parts = [Features(*(np.zeros(0, kind) for kind in (np.int64, float, float, float, bool, bool)))]
            for each, places, first in zip(self._kernels, self._places, firsts):
                constants = {f"c{j}": values[:, 0] for j, values in enumerate(each.application.constants)}
                constants |= {name: settings[ids] for name, ids in places.items()}
                found = _of_each(each.knots, constants, len(each.signals))
                parts.append(found._replace(instance=found.instance + first))
            last = self._last = key, Features(*map(np.concatenate, zip(*parts)))
        return last[1]

    def narrow(self, settings: np.ndarray, values: Callable[[int], np.ndarray], ramps: bool = False) -> bool:
        """Whether a run, whose signals have these `values`, has a narrow bump or, if they count, a narrow ramp."""
        if not self._kernels:
            return False
        found, history = self.at(settings), functools.cache(values)
        return any(
            found.width[i] < NARROW * np.abs(history(int(self.signals[found.instance[i]])) - found.place[i]).max()
            for i in np.flatnonzero(found.bump | ramps)
        )

    def may_be_narrow(self, system: System) -> bool:
        """Whether a bump is narrow in any run that reaches it, or lies at rest, where only a run can tell."""
        found, rest = self.at(np.zeros(0)), np.zeros(system.circuit.size)
        for i in np.flatnonzero(found.bump):
            with np.errstate(all="ignore"):
                distance = abs(system.value(int(self.signals[found.instance[i]]), rest) - found.place[i])
            if _may_be_narrow(found, distance)[i]:
                return True
        return False


def _may_be_narrow(found: Features, distances: Any) -> np.ndarray:
    """Which features are such bumps, at these distances from rest."""
    return found.bump & ((found.width < NARROW * distances) | (found.level & (distances < found.gap / 2)))


def bumpy_cases(system: System) -> np.ndarray:
    """A mask of the cases of a sweep whose own values may give a law a narrow bump."""
    cases = system.circuit.cases
    mask = np.zeros(cases, dtype=bool)
    for each in _searched(system.circuit):
        if not system.moving[each.results].any() or all(c.shape[1] == 1 for c in each.constants):
            continue
        for own in knots(each.kernel.law, frozenset()):
            table = np.stack([np.broadcast_to(c, (len(each.results), cases)).ravel() for c in each.constants])
            distinct, inverse = np.unique(table, axis=1, return_inverse=True)
            constants, count = {f"c{j}": values for j, values in enumerate(distinct)}, distinct.shape[1]
            found = features(own, constants, count)
            with np.errstate(all="ignore"):
                rest = evaluate(own.argument, dict.fromkeys(own.argument.variables, 0.0) | constants) + np.zeros(count)
                narrow = _may_be_narrow(found, np.abs(rest[found.instance] - found.place))
            mask |= np.isin(inverse, found.instance[narrow]).reshape(-1, cases).any(axis=0)
    return mask


def _of_each(own: Knots, constants: dict[str, np.ndarray], count: int) -> Features:
    """Instances with equal values are examined once."""
    if any((values != values[0]).any() for values in constants.values()):
        return features(own, constants, count)
    found = features(own, {name: values[:1] for name, values in constants.items()}, 1)
    return Features(np.arange(count).repeat(len(found.place)), *(np.tile(each, count) for each in found[1:]))
