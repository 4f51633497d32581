"""The coordinates that a fit moves in, in which a step of 1 is a large change of any parameter.

A positive parameter is size exp(x), and any other is size sinh(x). The size of a coefficient such as Bouc-Wen's beta
follows the exponent that its units depend on, so that a fit takes the same path in any units.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.parameters import Check
from swaygraph.errors import Code, Error, number

_REACH = 20.0  # no coordinate goes further from its size
_NUDGE = 1e-7


class Axis(NamedTuple):
    name: str
    size: float
    low: float = -math.inf
    high: float = math.inf
    kind: str = "sinh"
    """Or "exp", or "plain" for size x."""
    follows: Mapping[str, tuple[float, float]] = {}
    """For each exponent n, (slope, reference): the size is multiplied by exp(slope (n - reference))."""


def axis(block: Block, name: str, size: float, bounds: tuple[float, float] = (-math.inf, math.inf)) -> Axis:
    """For a parameter of the block, within `bounds` and what the block itself allows."""
    owner, key = block, name
    while "." in key:
        label, _, key = key.partition(".")
        owner = owner.parts[label]
    low, high, positive = _allowed(owner.fields[key][0]) if key in owner.fields else (-math.inf, math.inf, False)
    if max(low, bounds[0]) >= min(high, bounds[1]):
        raise Error(f"The bounds {bounds} on {name} leave it no room: the block allows {low:g} to {high:g}.")
    return Axis(name, size, max(low, bounds[0]), min(high, bounds[1]), "exp" if positive else "sinh")


@functools.cache
def _allowed(check: Check) -> tuple[float, float, bool]:
    def accepts(value: float) -> bool:
        try:
            check(value, "")
        except Error:
            return False
        return True

    high = math.inf if accepts(1.001) or not accepts(0.999) else 1.0 if accepts(1.0) else 1 - 1e-6
    return (-math.inf, high, False) if accepts(-1e-9) else (0.0, high, not accepts(0.0))


def limits(bounds: Any, name: str) -> tuple[float, float]:
    """A user's (low, high), where None or infinity leaves a side open."""
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise Error(f"The bounds on {name} must be (low, high), with None for an open side, not {bounds!r:.60}.")
    low, high = (
        side if value in (None, side) else number(value, f"A bound on {name}")
        for value, side in zip(bounds, (-math.inf, math.inf))
    )
    if low >= high:
        raise Error(
            f"The bounds on {name} are ({low:g}, {high:g}). Put the lower first; to hold it, use ",
            Code("fixed="),
            ".",
            parameter=name,
        )
    return low, high


class Coordinates:
    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes, self.names = axes, [each.name for each in axes]
        self._sizes, self._low, self._high = np.array([each[1:4] for each in axes]).reshape(-1, 3).T[:, :, None]
        self.positive, self._plain = (np.array([each.kind == k for each in axes], bool) for k in ("exp", "plain"))
        self._links: dict[tuple[int, float], np.ndarray] = {}
        """For each exponent's place and reference, the slope of every size."""
        for i, each in enumerate(axes):
            for name, (slope, reference) in each.follows.items():
                if name in self.names and not any(0 < abs(side) < math.inf for side in (each.low, each.high)):
                    self._links.setdefault((self.names.index(name), reference), np.zeros((len(axes), 1)))[i] = slope
        with np.errstate(all="ignore"):
            self.lower, self.upper = (self._inverse(side / self._sizes)[:, 0] for side in (self._low, self._high))
        self.lower = np.maximum(self.lower, np.minimum(-_REACH, self.upper - 1))
        self.upper = np.minimum(self.upper, np.maximum(_REACH, self.lower + 1))

    def __len__(self) -> int:
        return len(self.axes)

    def _inverse(self, ratios: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(ratios, 1e-300))
        return np.where(self.positive[:, None], logs, np.where(self._plain[:, None], ratios, np.arcsinh(ratios)))

    def values(self, x: np.ndarray) -> np.ndarray:
        """The parameters at each column of `x`."""
        ratios = np.where(self.positive[:, None], np.exp(x), np.where(self._plain[:, None], x, np.sinh(x)))
        return ratios * self._following(self._sizes * ratios)

    def _following(self, values: np.ndarray) -> np.ndarray:
        """The sizes, given the exponents among `values`."""
        sizes = self._sizes
        for (exponent, reference), slopes in self._links.items():
            sizes = sizes * np.exp(slopes * (values[exponent] - reference))
        return sizes

    def sizes(self, x: np.ndarray) -> list[float]:
        return self._following(self.values(x[: len(self), None]))[:, 0].tolist()

    def named(self, x: np.ndarray) -> dict[str, float]:
        """The parameters at one point, kept within their bounds against rounding."""
        return dict(zip(self.names, self.values(x[: len(self), None]).clip(self._low, self._high)[:, 0].tolist()))

    def locate(self, values: Mapping[str, float]) -> np.ndarray:
        """The point within the bounds that is nearest to these parameters."""
        column = np.array([values[name] for name in self.names]).reshape(-1, 1).clip(self._low, self._high)
        return self._inverse(column / self._following(column))[:, 0].clip(self.lower, self.upper)

    def slopes(self, x: np.ndarray) -> np.ndarray:
        """Of the parameters, with a column for each axis."""
        steps = np.where(x + _NUDGE > self.upper, -_NUDGE, _NUDGE)
        values = self.values(x[:, None] + np.eye(len(x), len(x) + 1, 1) * steps[:, None])
        return (values[:, 1:] - values[:, :1]) / steps
