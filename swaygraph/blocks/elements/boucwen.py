"""Smooth hysteresis after Bouc and Wen."""

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.passivity import Dissipative
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import BelowOne, Positive
from swaygraph.errors import strict
from swaygraph.laws.expression import Expr, parameter, variable
from swaygraph.laws.functions import clip, copysign, minimum, where

# The tanh-sinh rule on (0, 1), which copes with an integrand that is nearly singular at either end.
_LEVELS = np.arange(-12, 13) / 5
_NODES = (1 + np.tanh(np.pi / 2 * np.sinh(_LEVELS))) / 2
_WEIGHTS = np.pi / 5 * np.cosh(_LEVELS) * _NODES * (1 - _NODES)


def wen(v: float, z: float, eta: float, beta: float, gamma: float, n: float) -> float:
    """eta v - beta |v| sgn(z) |z|^n - gamma v |z|^n."""
    return eta * v - (beta * copysign(v, z) + gamma * v) * abs(z) ** n


class BoucWen(Element):
    """force = k d + z, with z' = eta v - beta |v| sgn(z) |z|^n - gamma v |z|^n.

    At any z, unloading is stiffer than loading by 2 beta |z|^n. So the loops dissipate energy for every gamma, provided
    that neither beta nor eta is negative.
    """

    k: float
    eta: Dissipative
    beta: Dissipative
    gamma: float
    n: Positive

    states = ("z",)

    def force(self, d: float, z: float) -> float:
        return self.k * d + z

    def rates(self, v: float, z: float) -> float:
        return wen(v, z, self.eta, self.beta, self.gamma, self.n)

    def energy(self, d: float, z: float) -> float:
        return self.k * d**2 / 2 + z**2 * where(self.eta == 0, 0, 0.5 / self.eta)

    def _energies(self, group: Group) -> tuple[Expr, ...]:
        """Where |gamma| > beta, `energy` alone would let the dissipation fall, since no branch has the stiffness eta.

        Then z counts as a spring of stiffness eta - c |z|^n, with c the part of gamma that lies beyond beta.
        """
        laws = super()._energies(group)
        if type(self).energy is not BoucWen.energy or np.all(abs(group["gamma"]) <= group["beta"]):
            return laws
        z, (eta, beta, gamma, n) = variable("z"), map(parameter, ("eta", "beta", "gamma", "n"))
        compliance = where(eta == 0, 0, 1 / eta)
        loss = minimum((gamma - clip(gamma, -beta, beta)) * compliance * abs(z) ** n, 1 - 1e-6)
        more = sum(w * s * (1 / (1 - loss * s**n) - 1) for s, w in zip(_NODES.tolist(), _WEIGHTS.tolist()))
        return *laws, z**2 * compliance * more

    @staticmethod
    @strict
    def from_yield(k: float, fy: float, hardening: float = 0.0, n: float = 2.0) -> "YieldingBoucWen":
        """From the initial stiffness, the yield force, and the share of that stiffness which is left after yield."""
        return YieldingBoucWen(k, fy, hardening, n)


class YieldingBoucWen(Element):
    """force = hardening k d + z, with z' = (1 - hardening) k (v - (|v| sgn(z) + v) |z / z_y|^n / 2).

    z_y = (1 - hardening) fy, so fy / k is the yield displacement. This is `BoucWen` with beta = gamma.
    """

    k: Positive
    fy: Positive
    hardening: BelowOne = 0.0
    n: Positive = 2.0

    states = ("z",)
    label = "boucwen"

    @property
    def eta(self) -> float:
        return (1 - self.hardening) * self.k

    @property
    def beta(self) -> float:
        return self.eta / (2 * ((1 - self.hardening) * self.fy) ** self.n)

    gamma = beta

    def force(self, d: float, z: float) -> float:
        return self.hardening * self.k * d + z

    def rates(self, v: float, z: float) -> float:
        return self.eta * wen(v, z * (1 / ((1 - self.hardening) * self.fy)), 1, 0.5, 0.5, self.n)

    def energy(self, d: float, z: float) -> float:
        return self.hardening * self.k * d**2 / 2 + z**2 / (2 * self.eta)
