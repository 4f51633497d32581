"""A polynomial force-state map."""

from typing import Any

from swaygraph.blocks.element import Element
from swaygraph.blocks.parameters import Array
from swaygraph.errors import Error


class PolynomialMap(Element):
    """force = the sum of coefficients[i, j] d^i v^j. Nothing keeps it passive or sensible outside `trained_range`."""

    coefficients: Array
    trained_range: Array | None = None

    def check(self) -> None:
        if self.coefficients.ndim != 2 or not 1 <= min(self.coefficients.shape) <= max(self.coefficients.shape) <= 16:
            raise Error(
                "PolynomialMap: coefficients must be a matrix of at most 16 powers of d by 16 powers of v.",
                parameter="coefficients",
            )
        if self.trained_range is not None and self.trained_range.shape != (2, 2):
            raise Error(
                "PolynomialMap: trained_range must be [[least d, greatest d], [least v, greatest v]].",
                parameter="trained_range",
            )

    def force(self, d: Any, v: Any) -> Any:
        return _horner([_horner(row, v) for row in self.coefficients], d)

    def energy(self, d: Any) -> Any:
        return d * _horner([c / (i + 1) for i, c in enumerate(self.coefficients[:, 0])], d)


def _horner(coefficients: Any, x: Any) -> Any:
    total = 0.0
    for coefficient in coefficients[::-1]:
        total = total * x + coefficient
    return total
