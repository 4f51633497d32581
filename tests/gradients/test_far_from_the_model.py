"""Derivatives at values that are nothing like those that the model was built with."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg
from tests.gradients.test_module_identity import Law

WIDTH = 3e-4


def bump(weights, d, v):
    return weights[0] * jnp.exp(-(((d - weights[1]) / WIDTH) ** 2))


def test_a_smooth_bump_that_has_moved_keeps_the_accuracy_of_smooth_laws():
    """Against the sensitivity equations, by SciPy in steps shorter than the bump."""
    quake, height, place = sg.el_centro().trimmed(0, 4), 0.3, 0.01

    def rates(t, y):
        u = (y[0] - place) / WIDTH
        shape = np.exp(-u * u)
        slope = -2 * height * u * shape / WIDTH
        loads = np.interp(t, quake.t, quake.values) + height * shape, shape + slope * y[1], slope * (y[2] - 1)
        return np.r_[y[3:], -40 * y[:3] - 0.4 * y[3:] - loads]

    x, *slopes = solve_ivp(rates, (0, 4), np.zeros(6), t_eval=quake.t, max_step=1e-3, rtol=1e-9, atol=1e-12).y[:3]
    with jax.enable_x64(True):
        element = sg.Spring(40) + sg.Damper(0.4) + sg.Network(Law(jnp.array([height, 0.1]), bump))
        model = sg.Model().add("m", sg.Mass(1)).add("e", element, between=("ground", "m"))
        f = sg.differentiable(model, "e.module", "m.x", ground=quake)
        found = jax.grad(lambda w: (f({"e.module": Law(w, bump)})["m.x"] ** 2).sum())(jnp.array([height, place]))
    assert np.array(found) == pytest.approx(2 * np.array(slopes) @ x, rel=1e-4)


def test_a_structure_at_rest_takes_a_start_for_each_coordinate():
    model = sg.Model().add("f", sg.Structure(M=np.eye(2), C=None, K=np.diag([4.0, 9.0]), names=["a", "b"]))
    f = sg.differentiable(model, "f.x0", "f.b.x", duration=1, dt=0.1)
    slopes = jax.jacfwd(lambda x0: f({"f.x0": x0})["f.b.x"])(jnp.array([0.01, 0.03]))
    np.testing.assert_allclose(slopes, np.outer(np.cos(3 * f.t), [0, 1]), atol=1e-4)
