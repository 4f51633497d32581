"""Modules with frozen weights, or with a few that are far from their values. The forces are closed forms."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.lax import stop_gradient
from scipy.signal import lsim

import swaygraph as sg

T = np.arange(201) * 0.02
D, V = 0.01 * (np.sin(3 * T) + np.sin(9 * T)), 0.01 * (3 * np.cos(3 * T) + 9 * np.cos(9 * T))


class Law(eqx.Module):
    p: object
    law: Callable = eqx.field(static=True)

    def __call__(self, x):
        return self.law(self.p, x)


def measured(force):
    return sg.Measurement(0.02, d=D, v=V, force=force)


def grey(p, x):
    return stop_gradient(p[0]) * x[0] + p[1] * x[1]


def masked(p, x):
    return jnp.where(np.array([True, False]), stop_gradient(p), p) @ x


@pytest.mark.parametrize("k", [2e4, 1e3])
@pytest.mark.parametrize("law, leaves", [(grey, lambda p: list(map(jnp.array, p))), (masked, jnp.array)])
def test_a_frozen_stiffness_stays_and_the_damping_is_fitted(law, leaves, k):
    force = 2e4 * D + 2e4 * V
    found = sg.fit(Law(leaves([k, 1.0]), law), measured(force), offset=False).block.module.p
    assert found[0] == k
    assert found[1] == pytest.approx(V @ (force - k * D) / (V @ V), rel=1e-4)


def test_calibrate_leaves_a_frozen_weight():
    def model(element):
        return sg.Model().add("m", sg.Mass(1e3)).add("e", element, between=("ground", "m"))

    quake = sg.el_centro().trimmed(0, 2)
    response = sg.simulate(model(sg.Spring(2e4) + sg.Damper(2e4)), ground=quake)["m.x"]
    start = model(sg.Network(Law([jnp.array(2e4), jnp.array(1.0)], grey)))
    k, c = sg.calibrate(start, ["e"], {"m.x": response}, ground=quake).model["e"].module.p
    assert k == 2e4 and c == pytest.approx(2e4, rel=1e-3)


def test_frozen_features_stay_and_their_readout_is_fitted():
    features = jax.random.uniform(jax.random.key(0), (6, 2)) * jnp.array([100.0, 10.0])
    readout = 1e3 * np.arange(1.0, 7.0)
    module = Law((features, jnp.zeros(6)), lambda p, x: p[1] @ jnp.tanh(stop_gradient(p[0]) @ x))
    found = sg.fit(module, measured(readout @ np.tanh(np.asarray(features) @ [D, V]))).block.module.p
    np.testing.assert_array_equal(found[0], features)
    np.testing.assert_allclose(found[1], readout, rtol=1e-3)


def test_a_frozen_cap_stays():
    module = Law((jnp.array(300.0), jnp.array([0.3, -0.2])), lambda p, x: stop_gradient(p[0]) * jnp.tanh(p[1] @ x))
    cap, inner = sg.fit(module, measured(300 * np.tanh(80 * D + 5 * V))).block.module.p
    assert cap == 300
    np.testing.assert_allclose(inner, [80, 5], rtol=1e-4)


def test_an_element_is_fitted_beside_a_module_that_is_all_frozen():
    module = Law(jnp.array(2e4), lambda p, x: stop_gradient(p) * x[0])
    result = sg.fit([sg.Damper, sg.Network(module)], measured(2e4 * D + 3e3 * V))
    damper, network = result.block.parts.values()
    assert network.module.p == 2e4 and damper.c == pytest.approx(3e3, rel=1e-4)


@pytest.mark.parametrize("leaves", [jnp.array, lambda p: list(map(jnp.array, p))])
@pytest.mark.parametrize("form, start", [(jnp.exp, 0.0), (jnp.square, 1.0)])
def test_positive_duffing_parameters_are_found_from_decades_away(form, start, leaves):
    module = Law(leaves([start] * 3), lambda p, x: form(jnp.array(p)) @ jnp.array([x[0], x[1], x[0] ** 3]))
    found = sg.fit(module, measured(2e5 * D + 4e3 * V + 3e8 * D**3)).block.module.p
    np.testing.assert_allclose(form(jnp.array(found)), [2e5, 4e3, 3e8], rtol=1e-4)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("size", [1e4, 1e6, 1e8])
def test_a_zener_model_is_found_from_logarithms_of_zero(size, noise):
    def zener(p, x):
        k1, rate, k0 = jnp.exp(p)
        return k1 * x[2] + k0 * x[0], x[1] - rate * x[2]

    z = sum(0.01 * w * (5 * np.cos(w * T) + w * np.sin(w * T) - 5 * np.exp(-5 * T)) / (25 + w * w) for w in (3, 9))
    force = size * (2 * z + D)
    force += noise * force.std() * np.random.default_rng(0).normal(size=len(T))
    found = sg.fit(sg.Network(Law(jnp.zeros(3), zener), states=1), measured(force)).block.module.p
    np.testing.assert_allclose(np.exp(found), [2 * size, 5, size], rtol=1e-4 + 2 * noise)


def test_a_table_is_fitted_on_frozen_knots():
    knots, values = jnp.array([-0.02, -0.005, 0.005, 0.02]), [-3e3, -2e3, 1e3, 4e3]
    module = Law((knots, jnp.zeros(4)), lambda p, x: jnp.interp(x[0], stop_gradient(p[0]), p[1]))
    found = sg.fit(module, measured(np.interp(D, knots, values)), check_sign=False).block.module.p
    np.testing.assert_array_equal(found[0], knots)
    np.testing.assert_allclose(found[1], values, rtol=1e-4)


class Dashpot(eqx.Module):
    k: jax.Array
    log_c: jax.Array

    def __call__(self, x):
        return stop_gradient(self.k) * x[0] + jnp.exp(self.log_c) * x[1]


def test_a_trial_step_that_makes_the_model_stiff_does_not_hold_up_calibration():
    quake = sg.el_centro().trimmed(0, 6)
    x = lsim(([-1], [1, 1.5, 50]), quake.values, np.arange(len(quake.values)) * quake.dt)[1]
    network = sg.Network(Dashpot(jnp.array(1e6), jnp.array(0.0)))
    model = sg.Model().add("m", sg.Mass(3e4)).add("n", network, between=("ground", "m"))
    found = sg.calibrate(model, ["n", "m.m"], {"m.x": x}, ground=quake)
    assert found.values["m.m"] == pytest.approx(1e6 / 50, rel=1e-3)
    assert np.exp(found.model["n"].module.log_c) == pytest.approx(1.5 * 1e6 / 50, rel=1e-3)


def dahl(p, x):
    return x[2], jnp.exp(p[0]) * (x[1] - abs(x[1]) * x[2] / jnp.exp(p[1]))


def dahl_in_decades(p, x):
    return 10 ** p[1] * x[2], 10 ** (p[0] - p[1]) * (x[1] - abs(x[1]) * x[2])


@pytest.mark.parametrize(("law", "base"), [(dahl, np.e), (dahl_in_decades, 10)])
@pytest.mark.parametrize("start", [(0.0, 0.0), (5.0, 5.0), (10.0, 3.0), (25.0, -5.0)])
def test_a_stiffness_and_a_strength_are_found_from_far_logarithms(law, base, start):
    d, force = np.interp(np.arange(301), [0, 25, 75, 150, 225, 300], [0, 0.01, -0.01, 0.02, -0.02, 0.015]), [0.0]
    for move in np.diff(d):
        force.append(np.sign(move) * 3e4 + (force[-1] - np.sign(move) * 3e4) * np.exp(-8e6 * abs(move) / 3e4))
    network = sg.Network(Law(jnp.array(start) / np.log(base), law), states=1)
    result = sg.fit(network, sg.Measurement(0.01, d, np.array(force)))
    assert base ** np.array(result.block.module.p, float) == pytest.approx([8e6, 3e4], rel=1e-3)


@pytest.mark.parametrize("block", [sg.Damper, Law(jnp.ones(1), lambda p, x: p[0] * x[1])])
def test_a_fit_that_explains_next_to_nothing_says_so(block):
    with pytest.warns(UserWarning, match="explains next to nothing"):
        sg.fit(block, measured(1e5 * D + 100 * V))


def test_a_calibration_that_explains_next_to_nothing_says_so():
    noise = np.random.default_rng(0).normal(size=len(T))
    with pytest.warns(UserWarning) as said:
        sg.calibrate(sg.shear_building([1.0], 40.0), ["storey1.k"], {"floor1.x": noise}, ground=sg.Signal(D, 0.02))
    assert any("explains next to nothing" in str(each.message) for each in said)


class Preloaded(eqx.Module):
    k: jax.Array
    preload: jax.Array
    gap: jax.Array

    def __call__(self, x):
        return self.k * x[0] + jnp.where(x[0] > self.gap, self.preload, 0.0)


def test_the_threshold_of_a_jump_is_found():
    t = np.arange(301) * 0.02
    d = 0.02 * np.sin(4 * t) * t / 6
    result = sg.fit(Preloaded(*map(jnp.array, (1e3, 10.0, 0.005))), sg.Measurement(0.02, d, 1e3 * d + 10 * (d > 0.008)))
    k, preload, gap = map(float, jax.tree.leaves(result.block.module))
    assert (k, preload) == pytest.approx((1e3, 10), rel=1e-4)
    assert d[d <= 0.008].max() <= gap < d[d > 0.008].min()
