"""Signal blocks without dynamics."""

import math
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.block import Block, vector
from swaygraph.blocks.parameters import NonNegative
from swaygraph.blocks.values import Count, check_order, row
from swaygraph.errors import Error
from swaygraph.laws.functions import clip, where

MAX_INPUTS = 1000


def _weights(value: Any, name: str) -> np.ndarray:
    if isinstance(value, str) and set(value) <= {"+", "-"}:
        value = [1 if sign == "+" else -1 for sign in value]
    if isinstance(value, str) or not 2 <= len(weights := row(value, name)) <= MAX_INPUTS:
        raise Error(
            f"{name} is {value!r:.60}. Give a sign or a number for each of 2 to {MAX_INPUTS} inputs, as in '+-'."
        )
    return weights


class Sum(Block):
    """y = weights[0] u[0] + weights[1] u[1] + ... The weights are numbers, or signs such as "+-"."""

    weights: Annotated[Any, _weights] = "++"

    @property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return vector("u", len(self.weights))

    def output(self, u: np.ndarray) -> float:
        return self.weights @ u


class Product(Block):
    """y = u[0] u[1] ..."""

    factors: Count = 2

    def check(self) -> None:
        if self.factors > MAX_INPUTS:
            raise Error(f"Product: factors is {self.factors}; it must be at most {MAX_INPUTS}.", parameter="factors")

    @property
    def inputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return vector("u", self.factors)

    def output(self, u: np.ndarray) -> float:
        return math.prod(u)


class Saturation(Block):
    """y = u, kept between `low` and `high`."""

    low: float
    high: float

    def check(self) -> None:
        check_order(self, self.low, self.high)

    def output(self, u: float) -> float:
        return clip(u, self.low, self.high)


class DeadZone(Block):
    """y = how far u is above `high` or below `low`, and zero between them."""

    low: float
    high: float

    def check(self) -> None:
        check_order(self, self.low, self.high)

    def output(self, u: float) -> float:
        return u - clip(u, self.low, self.high)

    def _kinks(self, u: float) -> tuple[float, float]:
        return u - self.low, self.high - u


class Switch(Block):
    """y = on while control > threshold, and otherwise off. Steps end where it switches.

    With `hysteresis` it turns on above threshold + hysteresis, and off again at threshold - hysteresis.
    """

    threshold: float = 0.0
    hysteresis: NonNegative = 0.0

    inputs = ("control", "on", "off")
    states = ("active",)

    def output(self, on: float, off: float, active: float) -> float:
        return where(active > 0, on, off)

    def rates(self) -> float:
        return 0

    def events(self, control: float, active: float) -> float:
        return self.threshold + where(active > 0, -self.hysteresis, self.hysteresis) - control

    def settle(self, control: float, active: float) -> float:
        return where(self.events(control, active) < 0, 1, 0)
