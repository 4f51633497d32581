"""The Bouc-Wen network of Peng and Zhou (2017): one step of the law as a network whose weights are its parameters."""

from typing import Any

import equinox
import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import least_squares

from swaygraph.blocks.elements.boucwen import BoucWen, wen
from swaygraph.errors import Error, number, strict
from swaygraph.identification.fitting.analytic import Data
from swaygraph.identification.fitting.request import measurements

_START = (0.2, 1.0, 0.5, 0.5, 2.0)  # for a force and a displacement of size 1


class BoucWenNetwork(equinox.Module):
    """R(j) = R(j-1) + k (x(j) - x(j-1)) + dt z'(v(j-1), R(j-1) - k x(j-1)), with z' as in `BoucWen`.

    This is the paper's Eq. 7, whose b is `k`. It predicts one step ahead from the measured force, by Euler's rule, so
    both noise and a coarse step bias its weights. `fit(BoucWen, data)` has neither bias.

    Called with the one vector [d, v, z], it gives [force, z'], so `Network(module, states=1)` is that `BoucWen`.
    """

    k: Any
    eta: Any
    beta: Any
    gamma: Any
    n: Any

    @strict
    def __init__(self, k: float, eta: float, beta: float, gamma: float, n: float) -> None:
        for name, value in BoucWen(k, eta, beta, gamma, n).parameters().items():
            setattr(self, name, np.array(value))

    def __call__(self, force: Any, d: Any = None, v: Any = None, next_d: Any = None, dt: Any = None) -> Any:
        """The force at the next sample or, given only a vector, the law in continuous time."""
        if d is None:
            return self._law(*jnp.asarray(force))
        z: Any = force - self.k * d
        z = jnp.where(z == 0, 1e-30, z)  # the slope of |z|^n with n is finite, but its formula is not
        return force + self.k * (next_d - d) + dt * wen(v, z, self.eta, self.beta, self.gamma, self.n)

    def _law(self, d: Any, v: Any, z: Any) -> Any:
        return jnp.stack([self.k * d + z, wen(v, z, self.eta, self.beta, self.gamma, self.n)])

    @property
    def block(self) -> BoucWen:
        return BoucWen(*(number(weight, "BoucWenNetwork: a weight") for weight in jax.tree.leaves(self)))

    @staticmethod
    @strict
    def train(data: Data) -> "BoucWenNetwork":
        """Minimise the square error of its one-step predictions, with exact gradients."""
        tests = measurements(data, "BoucWenNetwork.train")
        if any(test.dt is None for test in tests):
            raise Error("BoucWenNetwork.train: Eq. 7 needs a time step. Give dt, or use fit for a quasi-static test.")
        force, d = (max(np.abs(getattr(test, name)).max() for test in tests) for name in ("force", "d"))
        rows = np.hstack(
            [
                [f[:-1], x[:-1], test.v[:-1] / d, x[1:], np.full(len(test) - 1, test.dt), f[1:]]
                for test in tests
                for f, x in [(test.force / force, test.d / d)]
            ]
        )
        with jax.enable_x64(True):
            k, eta, beta, gamma, n = least_squares(
                lambda weights: np.array(_misfit(weights, rows)),
                _START,
                lambda weights: np.array(_slopes(weights, rows)),
                bounds=([-np.inf, 0, 0, -np.inf, 0.1], [np.inf] * 4 + [20]),
            ).x
        unit = force ** (1 - n) / d
        return BoucWenNetwork(k * force / d, eta * force / d, beta * unit, gamma * unit, n)


@jax.jit
def _misfit(weights: Any, rows: Any) -> Any:
    network = jax.tree.unflatten(jax.tree.structure(BoucWenNetwork(*_START)), list(weights))
    return network(*rows[:-1]) - rows[-1]


_slopes = jax.jit(jax.jacfwd(_misfit))
