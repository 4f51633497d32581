"""The terms that a `PassiveNetwork` is a sum of, as functions of scaled displacement x and velocity y.

An elastic term is zero at x = 0, and has an energy. Every other term is zero at y = 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from swaygraph.laws.functions import clip, copysign, exp, log, maximum, minimum, tanh

_CREEP = 1e-3  # the scaled speed below which a fractional power turns linear, so that its slope is finite


class Basis(NamedTuple):
    force: Callable[..., Any]
    """Of x, y and the shape parameters."""
    energy: Callable[..., Any] | None = None
    """Its integral over x, if it is elastic."""
    shape: tuple[tuple[float, float], ...] = ()
    """The bounds of each shape parameter."""


def _log_cosh(x: Any) -> Any:
    return abs(x) + log((1 + exp(-2 * abs(x))) / 2)


def _past(x: Any, gap: Any) -> Any:
    return x - clip(x, -gap, gap)


def _odd(x: Any, power: Any) -> Any:
    return copysign(abs(x) ** power, x)


_GAP, _STEEPNESS, _CENTRE, _WEIGHT = (0.0, 0.97), (1.0, 100.0), (-1.0, 1.0), (-30.0, 30.0)

TERMS = {
    "d": Basis(lambda x, y: x, lambda x: x**2 / 2),
    "d^2": Basis(lambda x, y: x * x, lambda x: x**3 / 3),
    "d^3": Basis(lambda x, y: x * x * x, lambda x: x**4 / 4),
    "d^5": Basis(lambda x, y: (x * x) ** 2 * x, lambda x: x**6 / 6),
    "d^p": Basis(lambda x, y, p: _odd(x, p), lambda x, p: abs(x) ** (p + 1) / (p + 1), ((1.2, 9.0),)),
    "tanh(d)": Basis(lambda x, y, a: tanh(a * x), lambda x, a: _log_cosh(a * x) / a, ((0.5, 200.0),)),
    "gap(d)": Basis(lambda x, y, g: _past(x, g), lambda x, g: _past(x, g) ** 2 / 2, (_GAP,)),
    "gap(d)^p": Basis(
        lambda x, y, g, p: _odd(_past(x, g), p),
        lambda x, g, p: abs(_past(x, g)) ** (p + 1) / (p + 1),
        (_GAP, (1.2, 4.0)),
    ),
    "upper stop": Basis(lambda x, y, g: maximum(0.0, x - g), lambda x, g: maximum(0.0, x - g) ** 2 / 2, (_GAP,)),
    "lower stop": Basis(lambda x, y, g: minimum(0.0, x + g), lambda x, g: minimum(0.0, x + g) ** 2 / 2, (_GAP,)),
    "neuron(d)": Basis(
        lambda x, y, a, c: tanh(a * (x - c)) + tanh(a * c),
        lambda x, a, c: (_log_cosh(a * (x - c)) - _log_cosh(a * c)) / a + tanh(a * c) * x,
        (_STEEPNESS, _CENTRE),
    ),
    "v": Basis(lambda x, y: y),
    "|v|": Basis(lambda x, y: abs(y)),
    "v|v|": Basis(lambda x, y: y * abs(y)),
    "v^3": Basis(lambda x, y: y * y * y),
    "v^p": Basis(lambda x, y, p: y * (y * y + _CREEP**2) ** ((p - 1) / 2), shape=((0.1, 5.0),)),
    "tanh(v)": Basis(lambda x, y, a: tanh(a * y), shape=((0.5, 1 / _CREEP),)),
    "gap(v)": Basis(lambda x, y, g: _past(y, g), shape=(_GAP,)),
    "neuron(v)": Basis(lambda x, y, a, c: tanh(a * (y - c)) + tanh(a * c), shape=(_STEEPNESS, _CENTRE)),
    "d v": Basis(lambda x, y: x * y),
    "|d| v": Basis(lambda x, y: abs(x) * y),
    "d^2 v": Basis(lambda x, y: x * x * y),
    "|d| tanh(v)": Basis(lambda x, y, a: abs(x) * tanh(a * y), shape=((0.5, 1 / _CREEP),)),
    "gate(d) v": Basis(lambda x, y, a, c: (1 + tanh(a * (x - c))) * y, shape=(_STEEPNESS, _CENTRE)),
    "neuron(d, v)": Basis(lambda x, y, a, b, c: tanh(a * x + b * y + c) - tanh(a * x + c), shape=(_WEIGHT,) * 3),
}
