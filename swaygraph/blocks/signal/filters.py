"""Signal blocks with a few states."""

import numpy as np

from swaygraph.blocks.block import Block, vector
from swaygraph.blocks.parameters import Positive
from swaygraph.blocks.signal.sampled import Sampled
from swaygraph.blocks.values import Row, check_order
from swaygraph.errors import Error
from swaygraph.laws.functions import maximum, minimum, where

MAX_ORDER = 50


class Integrator(Block):
    """y' = u, from y = y0."""

    y0: float = 0.0

    states = ("x",)

    def start(self) -> float:
        return self.y0

    def rates(self, u: float) -> float:
        return u

    def output(self, x: float) -> float:
        return x


class TransferFunction(Block):
    """y = numerator(s) / denominator(s) u, from rest. The coefficients start with the highest power of s."""

    numerator: Row
    denominator: Row

    def check(self) -> None:
        for name in ("numerator", "denominator"):
            vars(self)[name] = vars(self)[name][np.argmax(vars(self)[name] != 0) :]
        order = len(self.denominator) - 1
        if not self.denominator[0] or not 1 <= order <= MAX_ORDER:
            raise Error(
                f"TransferFunction: the denominator must have a degree from 1 to {MAX_ORDER}. "
                "Use Gain for a constant, and StateSpace for a large system.",
                parameter="denominator",
            )
        if len(self.numerator) - 1 > order:
            raise Error(
                f"TransferFunction: the numerator's degree, {len(self.numerator) - 1}, is above the denominator's, "
                f"{order}, so it would differentiate its input. Add a fast pole.",
                parameter="numerator",
            )

    @property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        return vector("x", len(self.denominator) - 1)

    def rates(self, u: float, x: np.ndarray) -> tuple[float, ...]:
        """x[-1] is u / denominator(s), and each state is the derivative of the next."""
        return (u - self.denominator[1:] @ x) / self.denominator[0], *x[:-1]

    def output(self, u: float, x: np.ndarray) -> float:
        derivatives = (self.rates(u, x)[0], *x)
        return sum(b * value for b, value in zip(self.numerator[::-1], derivatives[::-1]))


class PID(Block):
    """y = (kp + ki / s + kd s / (1 + lag s)) u, kept between `low` and `high` where they are given.

    At a limit the integral does not wind up: the excess is fed back to it over the time `tracking`, by default kp / ki.
    """

    kp: float
    ki: float = 0.0
    kd: float = 0.0
    lag: Positive | None = None
    low: float | None = None
    high: float | None = None
    tracking: Positive | None = None

    states = ("integral", "filtered")

    def check(self) -> None:
        check_order(self, self.low, self.high)
        if self.kd and self.lag is None:
            raise Error(
                f"PID: kd is {self.kd:g}, so it needs lag=, the time constant of the derivative's filter.",
                parameter="lag",
            )
        if self.ki and not self.kp and self.tracking is None and (self.low, self.high) != (None, None):
            raise Error(
                "PID: with limits and kp = 0 it needs tracking=, the time in which the integral unwinds.",
                parameter="tracking",
            )

    def _slope(self, u: float, filtered: float) -> float:
        return 0 if self.lag is None else (u - filtered) / self.lag

    def _demand(self, u: float, integral: float, filtered: float) -> float:
        return self.kp * u + integral + self.kd * self._slope(u, filtered)

    def output(self, u: float, integral: float, filtered: float) -> float:
        y = self._demand(u, integral, filtered)
        y = y if self.low is None else maximum(self.low, y)
        return y if self.high is None else minimum(self.high, y)

    def rates(self, u: float, integral: float, filtered: float) -> tuple[float, float]:
        growth = self.ki * u
        if self.low is not None or self.high is not None:
            speed = where(self.kp == 0, 0, abs(self.ki / self.kp)) if self.tracking is None else 1 / self.tracking
            growth += speed * (self.output(u, integral, filtered) - self._demand(u, integral, filtered))
        return growth, self._slope(u, filtered)


class UnitDelay(Sampled):
    """y = u as it was one tick ago, and y0 until the second tick."""

    y0: float = 0.0

    states = ("x",)

    def start(self) -> float:
        return self.y0

    def output(self, x: float) -> float:
        return x

    def update(self, u: float) -> float:
        return u
