"""Isolators and their moat wall. They act in plan, alike in every direction."""

import numpy as np

from swaygraph.blocks.block import vector
from swaygraph.blocks.elements.gap import push
from swaygraph.blocks.parameters import BelowOne, NonNegative, Positive
from swaygraph.blocks.two_axis import TwoAxisElement
from swaygraph.laws.functions import exp, maximum, sqrt, where

Pair = np.ndarray


def _dot(a: Pair, b: Pair) -> float:
    return a[0] * b[0] + a[1] * b[1]


def _yielding(v: Pair, z: Pair, dy: float) -> Pair:
    """The rate of a z that stays within the unit circle (Park, Wen and Ang, 1986)."""
    return (v - z * maximum(_dot(z, v), 0)) * (1 / dy)


class Rubber(TwoAxisElement):
    """force = k d + c v."""

    k: float
    c: float = 0.0

    def force(self, d: Pair, v: Pair) -> Pair:
        return d * self.k + v * self.c

    def energy(self, d: Pair) -> float:
        return self.k * _dot(d, d) / 2


class LeadRubber(TwoAxisElement):
    """force = hardening k d + (1 - hardening) fy z, with z' = (k / fy) (v - z max(z . v, 0))."""

    k: Positive
    fy: Positive
    hardening: BelowOne = 0.0

    states = vector("z", 2)

    def force(self, d: Pair, z: Pair) -> Pair:
        return d * (self.hardening * self.k) + z * ((1 - self.hardening) * self.fy)

    def rates(self, v: Pair, z: Pair) -> Pair:
        return _yielding(v, z, self.fy / self.k)

    def energy(self, d: Pair, z: Pair) -> float:
        return (self.hardening * self.k * _dot(d, d) + (1 - self.hardening) * self.fy**2 / self.k * _dot(z, z)) / 2


class FrictionPendulum(TwoAxisElement):
    """force = N (d / radius + mu z), with z' = (v - z max(z . v, 0)) / dy.

    mu = friction - (friction - slow) exp(-rate |v|), or just `friction` without `slow`. N is the `weight` that it
    carries, in N, plus whatever is wired to its input `load`; in uplift it is zero.
    """

    weight: Positive
    radius: Positive
    friction: NonNegative
    slow: NonNegative | None = None
    rate: NonNegative = 0.0
    dy: Positive = 5e-4

    inputs = summing = ("load",)
    states = friction_states = vector("z", 2)

    def _mu(self, v: Pair) -> float:
        if self.slow is None:
            return self.friction
        return self.friction - (self.friction - self.slow) * exp(-self.rate * sqrt(_dot(v, v) + 1e-40))

    def force(self, d: Pair, v: Pair, z: Pair, load: float) -> Pair:
        return (d * (1 / self.radius) + z * self._mu(v)) * maximum(self.weight + load, 0)

    def rates(self, v: Pair, z: Pair) -> Pair:
        return _yielding(v, z, self.dy)

    def energy(self, d: Pair, z: Pair) -> float:
        at_rest = self.friction if self.slow is None else self.slow
        return self.weight * (_dot(d, d) / self.radius + at_rest * self.dy * _dot(z, z)) / 2


class Moat(TwoAxisElement):
    """A smooth circular wall that is met where the length of d is `gap`. It pushes back along d, as a `Gap` does."""

    k: Positive
    gap: Positive
    c: NonNegative = 0.0
    exponent: Positive = 1.0

    states = ("contact",)

    def _radius(self, d: Pair) -> float:
        return sqrt(maximum(_dot(d, d), self.gap**2 / 4))

    def force(self, d: Pair, v: Pair, contact: float) -> Pair:
        radius = self._radius(d)
        return d * (push(self, radius - self.gap, _dot(d, v) / radius, contact > 0) / radius)

    def rates(self) -> float:
        return 0

    def settle(self, d: Pair, contact: float) -> float:
        return where(self.events(d, contact) < 0, 1, 0)

    def events(self, d: Pair, contact: float) -> float:
        return (self.gap - _dot(d, d) / self.gap) / 2 - where(contact > 0, 1e-12 * self.gap, 0)

    def energy(self, d: Pair) -> float:
        return self.k * abs(maximum(0, self._radius(d) - self.gap)) ** (self.exponent + 1) / (self.exponent + 1)
