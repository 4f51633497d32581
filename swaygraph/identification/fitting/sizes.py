"""Dimensional analysis of a law: how large each parameter and state must be to matter, in the units of the data.

Terms that are added or compared have one size, the argument of a function such as tanh has size 1, and the force has
the measured size. In logarithms these are linear equations.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from swaygraph.identification.freerun.laws import Laws
from swaygraph.identification.freerun.motion import Motion
from swaygraph.laws.expression import Expr, evaluate, walk

_BALANCED = {"add", "subtract", "minimum", "maximum", "where", "less", "less_equal", "equal"}
_PURE = {"exp", "log", "tanh", "sin", "cos", "arctan", "floor"}
_FAINT = 1e-4  # the weight of guesses, which settle only what the law leaves open


class Scale(NamedTuple):
    """The amplitudes in the data."""

    force: float
    d: float
    v: float
    inputs: Mapping[str, float]
    increment: float = 0.0
    """How far d moves from sample to sample, in the finest test."""

    @property
    def time(self) -> float:
        return self.d / self.v


def scale_of(motions: Sequence[Motion], forces: Sequence[np.ndarray], inputs: Sequence[str] = ()) -> Scale:
    """`d` is half the widest range, and `v` goes with it as the RMS speed goes with the RMS displacement."""
    ranges, spreads, increments, speeds = np.array([motion.statistics for motion in motions]).T
    d, v = ranges.max() / 2, math.sqrt(speeds @ speeds / (spreads @ spreads))
    others = {name: max(np.abs(motion[name]).max() for motion in motions) or 1.0 for name in inputs}
    return Scale(max(force.max() - force.min() for force in forces) / 2, d, d * v, others, increments.min())


class Sizes(NamedTuple):
    """By name: the logarithm of the size, and its powers of force, displacement, velocity and each input."""

    logs: dict[str, float]
    powers: dict[str, np.ndarray]


@functools.cache
def _powers(laws: Laws) -> tuple[Expr, ...]:
    nodes = walk(laws.force, *laws.rates, *laws.settle, *laws.start)
    return tuple(item.args[1] for item in nodes if item.op == "power" and not item.args[1].variables)


def exponents(laws: Laws) -> list[str]:
    """The parameters that a law raises something to."""
    return [item.value for item in walk(*_powers(laws)) if item.op == "parameter"]


def sizes(laws: Laws, values: Mapping[str, float], scale: Scale) -> Sizes:
    """Of `values`, only the exponents matter."""
    names = (*values, *laws.states)
    solution = _solve(laws, names, tuple(float(evaluate(power, values)) for power in _powers(laws)))
    known = np.log([*scale[:3], *(scale.inputs[name] for name in laws.inputs), math.e])
    return Sizes(dict(zip(names, (solution @ known).tolist())), dict(zip(names, solution[:, :-1])))


@functools.lru_cache(maxsize=256)
def _solve(laws: Laws, names: tuple[str, ...], powers: tuple[float, ...]) -> np.ndarray:
    """The log of each size, as a row of factors on the logs of force, d, v, the inputs and e."""
    keys = (*names, "_force", "d", "v", *laws.inputs, "_e")
    unit = dict(zip(keys, np.eye(len(keys))))
    unit["a"], one, numbers = 2 * unit["v"] - unit["d"], np.zeros(len(keys)), dict(zip(map(id, _powers(laws)), powers))
    forms: dict[int, np.ndarray] = {}
    equations = [_FAINT * (unit[name] - unit["d"]) for name in laws.states]
    equations += [_FAINT**2 * unit[name] for name in names]
    for item in walk(laws.force, *laws.rates, *laws.settle, *laws.start):
        args, form = [forms[id(arg)] for arg in item.args], one
        if item.op == "constant":
            form = one if _plain(item) or not item.value else math.log(abs(item.value)) * unit["_e"]
        elif not args:
            form = unit[item.value]
        elif item.op in _BALANCED:
            sides = [forms[id(arg)] for arg in item.args[-2:] if not _guard(arg)] or [one]
            equations.append(sides[0] - sides[-1])
            form = one if item.op.startswith(("less", "equal")) else sides[-1]
        elif item.op in ("multiply", "divide"):
            form = args[0] + args[1] if item.op == "multiply" else args[0] - args[1]
        elif item.op == "power":
            equations += args[1:] if id(item.args[1]) in numbers else args
            form = numbers.get(id(item.args[1]), 0) * args[0]
        elif item.op in _PURE:
            equations.append(args[0])
        elif item.op != "sign":
            form = args[0] / 2 if item.op == "sqrt" else args[0]
        forms[id(item)] = form
    equations.append(forms[id(laws.force)] - unit["_force"])
    for name, rate in zip(laws.states, laws.rates):
        if rate.op != "constant":
            equations.append(forms[id(rate)] - unit[name] - unit["v"] + unit["d"])
    for given in (laws.settle, laws.start):
        equations += [forms[id(law)] - unit[name] for name, law in zip(laws.states, given) if law.op != "constant"]
    matrix = np.array(equations)
    return np.linalg.lstsq(matrix[:, : len(names)], -matrix[:, len(names) :], rcond=1e-13)[0].round(5)


def _plain(constant: Expr) -> bool:
    return 0.1 <= abs(constant.value) <= 10


def _guard(item: Expr) -> bool:
    """Zero, and a tiny or huge number that keeps a law finite, go with a term of any size."""
    if item.op in ("where", "power"):
        return all(map(_guard, item.args[1:] if item.op == "where" else item.args[:1]))
    return item.op == "constant" and not _plain(item)
