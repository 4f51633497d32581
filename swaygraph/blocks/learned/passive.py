"""A learned element that cannot create energy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.learned.terms import TERMS, Basis
from swaygraph.blocks.parameters import Array
from swaygraph.errors import Error, unknown
from swaygraph.laws.functions import clip, maximum, minimum, where

LEAST_REACH = 0.25
"""An edge nearer to rest than this share of the other edge measures its tail by that share."""


class PassiveNetwork(Element):
    """force = preload + g(d) + h(d, v), where h is cut to zero wherever it would oppose the sign of v.

    So the work over any closed cycle is never negative. g and h are sums of `terms` (powers, stops, tanh neurons) of
    d and v, each over its largest magnitude in `trained_range`, with `coefficients` in N and `shapes` end to end.

    Past an edge of that range the terms keep their values and a tail is added: with r = d / edge, it is
    slope (r - 1) + growth (r^power - 1 - power (r - 1)), outward. `tails[d or v][lower or upper]` holds
    (slope, growth, power). None is negative, so the tangent stiffness there is never negative either.
    """

    terms: tuple[str, ...]
    coefficients: Array
    shapes: Array
    tails: Array
    trained_range: Array
    preload: float = 0.0

    def check(self) -> None:
        for name in self.terms:
            if name not in TERMS:
                raise unknown("term", name, TERMS, "PassiveNetwork")
        bounds = np.reshape([bound for name in self.terms for bound in TERMS[name].shape], (-1, 2))
        sizes = {"coefficients": (len(self.terms),), "shapes": (len(bounds),), "tails": (2, 2, 3)}
        for name, size in (sizes | {"trained_range": (2, 2)}).items():
            if getattr(self, name).shape != size:
                raise Error(
                    f"PassiveNetwork: {name} has the shape {getattr(self, name).shape}; it must have {size}.",
                    parameter=name,
                )
        if (self.shapes < bounds[:, 0]).any() or (self.shapes > bounds[:, 1]).any():
            raise Error(
                f"PassiveNetwork: shapes must lie within {bounds.tolist()}, not at {self.shapes.tolist()}.",
                parameter="shapes",
            )
        if (self.tails < [0, 0, 1]).any():
            raise Error("PassiveNetwork: a tail's slope and growth must be at least 0, and its power at least 1.")
        low, high = self.trained_range.T
        if (low > 0).any() or (high < 0).any() or (low == high).any():
            raise Error(
                "PassiveNetwork: trained_range must be [[least d, greatest d], [least v, greatest v]], about 0.",
                parameter="trained_range",
            )

    def __repr__(self) -> str:
        (d_low, d_high), (v_low, v_high) = self.trained_range
        used = [name for name, coefficient in zip(self.terms, self.coefficients) if coefficient]
        terms = ", ".join([f"preload {self.preload:.4g}"] * bool(self.preload) + used) or "no terms"
        return f"PassiveNetwork({terms}; d from {d_low:.3g} to {d_high:.3g}, v from {v_low:.3g} to {v_high:.3g})"

    def _summands(self) -> Iterator[tuple[Basis, Any, list[Any]]]:
        shapes = iter(self.shapes)
        for name, coefficient in zip(self.terms, self.coefficients):
            yield TERMS[name], coefficient, [next(shapes) for _ in TERMS[name].shape]

    def _split(self, value: Any, axis: int) -> tuple[Any, Any, Any, Any, list[Any]]:
        """The scale; the scaled part within the range; the signed reach of the nearer tail; r - 1; and that tail."""
        low, high = self.trained_range[axis]
        scale, inside, upper = maximum(high, -low), clip(value, low, high), value > 0
        reach = where(upper, maximum(high, LEAST_REACH * scale), minimum(low, -LEAST_REACH * scale))
        tail = [where(upper, above, below) for below, above in self.tails[axis].T]
        return scale, inside / scale, reach, (value - inside) / reach, tail

    def _with_tail(self, value: Any, axis: int) -> tuple[Any, Any]:
        _, inside, _, past, (slope, growth, power) = self._split(value, axis)
        tail = slope * past + growth * ((1 + past) ** power - 1 - power * past)
        return inside, where(value > 0, tail, -tail)

    def force(self, d: Any, v: Any) -> Any:
        (x, elastic), (y, damping) = self._with_tail(d, 0), self._with_tail(v, 1)
        for term, coefficient, shape in self._summands():
            if term.energy:
                elastic = elastic + coefficient * term.force(x, y, *shape)
            else:
                damping = damping + coefficient * term.force(x, y, *shape)
        return self.preload + elastic + where(v > 0, maximum(0.0, damping), minimum(0.0, damping))

    def energy(self, d: Any) -> Any:
        scale, x, reach, past, (slope, growth, power) = self._split(d, 0)
        bend = ((1 + past) ** (power + 1) - 1) / (power + 1) - past - power * past**2 / 2
        stored = self.preload * d + abs(reach) * (slope * past**2 / 2 + growth * bend)
        for term, coefficient, shape in self._summands():
            if term.energy:
                at_edge = term.force(x, 0.0, *shape) * reach * past
                stored = stored + coefficient * (scale * term.energy(x, *shape) + at_edge)
        return stored
