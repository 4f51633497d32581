"""Derivatives by modules that jump or start at zero, and by other zeros, against closed forms."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swaygraph as sg


@pytest.fixture(autouse=True)
def double():
    with jax.enable_x64(True):
        yield


class Law(eqx.Module):
    w: object
    f: object = eqx.field(static=True)

    def __call__(self, x):
        return self.f(self.w, x)


def last_slopes(model, name, port, duration):
    """By reverse and by forward mode."""
    f = sg.differentiable(model, [name], [port], duration=duration, dt=duration / 10)
    module = f.values[name]
    return [each(lambda w: f({name: Law(w, module.f)})[port][-1])(module.w) for each in (jax.grad, jax.jacfwd)]


def coasting(w, law):
    return sg.Model().add("m", sg.Mass(1, v0=1)).add("e", sg.Network(Law(w, law)), between=("ground", "m"))


STEPS = {
    "maximum": jax.grad(lambda p: jnp.maximum(p, 0)),
    "max": jax.grad(lambda p: jnp.stack([p, 0 * p]).max()),
    "bool": lambda p: jax.nn.relu(p).astype(bool),
}


@pytest.mark.parametrize("step", STEPS)
def test_a_force_that_begins_where_an_equality_does(step):
    """v = 1 - force (t - gap)."""
    model = coasting(jnp.array([0.4, 0.3]), lambda w, x: w[0] * STEPS[step](x[0] - w[1]))
    for found in last_slopes(model, "e.module", "m.v", 1.0):
        np.testing.assert_allclose(found, [-0.7, 0.4], rtol=1e-4)


def test_an_equality_with_the_limit_of_another_block():
    """A push of 1 N begins when x = v0 t reaches the limit."""
    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("s", sg.Saturation(-1, 0.3)).wire("m.x", "s.u")
    model.add("n", sg.SignalNetwork(lambda x: 1.0 * (x == 0.3))).wire("s.y", "n.u").wire("n.y", "m.force")
    f = sg.differentiable(model, ["m.v0"], ["m.v"], duration=1.0, dt=0.1)
    assert jax.grad(lambda v: f(v)["m.v"][-1])(f.values)["m.v0"] == pytest.approx(1.3, rel=1e-4)


def test_a_sawtooth_whose_teeth_are_weights():
    """v^2 / 2 falls by the area under the teeth. Each tooth takes a time that has a closed form."""

    def time_for(k, v, length):
        return np.arcsin(length * np.sqrt(k) / v) / np.sqrt(k), np.sqrt(v**2 - k * length**2)

    def end(k, length):
        first, v = time_for(k, 1, length)
        second, v = time_for(k, v, length)
        return v * np.cos(np.sqrt(k) * (0.8 - first - second))

    expected = [end(0.5 + 1e-20j, 0.3).imag / 1e-20, end(0.5, 0.3 + 1e-20j).imag / 1e-20]
    model = coasting(jnp.array([0.5, 0.3]), lambda w, x: w[0] * jnp.mod(x[0], w[1]))
    for found in last_slopes(model, "e.module", "m.v", 0.8):
        np.testing.assert_allclose(found, expected, rtol=1e-3)


def one_way(w, law):
    """A free mass, pushed by the positive part of a law of u = t - 1. Up to t = 3, u has the areas -0.5 and 2."""
    model = sg.Model().add("one", sg.Constant(1)).add("u", sg.Integrator(y0=-1)).wire("one.y", "u.u")
    model.add("c", sg.SignalNetwork(Law(w, law))).wire("u.y", "c.u").add("s", sg.Saturation(0, 9)).wire("c.y", "s.u")
    return model.add("m", sg.Mass(1)).wire("s.y", "m.force")


RISES = {
    "each alone": (lambda w, u: w[0] * u + w[1], [2, 3]),
    "negated": (lambda w, u: -w[0] * u + w[1], [0.5, 3]),
    "shared": (lambda w, u: w[0] * u + (-2 * w[0]) * jnp.cos(1e-9 * u) / 2 + w[1], [0.5, 3]),
    "kinks of the weights": (lambda w, u: jax.nn.relu(w[0]) * u + jnp.where(w[1] > 0, w[1], 0), [2, 3]),
}


@pytest.mark.parametrize("case", RISES)
def test_each_zero_of_a_module_has_the_slope_of_its_own_rise(case):
    law, areas = RISES[case]
    for found in last_slopes(one_way(jnp.zeros(2), law), "c.module", "m.v", 3.0):
        np.testing.assert_allclose(found, areas, rtol=1e-2)


def test_zeros_of_several_blocks_rise_alone_too():
    model = sg.Model().add("one", sg.Constant(1)).add("u", sg.Integrator(y0=-1)).wire("one.y", "u.u")
    model.add("g", sg.Gain(0)).add("b", sg.Constant(0)).add("sum", sg.Sum()).add("s", sg.Saturation(0, 9))
    model.wire("u.y", "g.u").wire(["g.y", "b.y"], "sum.u").wire("sum.y", "s.u").add("m", sg.Mass(1))
    f = sg.differentiable(model.wire("s.y", "m.force"), ["g.k", "b.value"], ["m.v"], duration=3.0, dt=0.3)
    assert jax.grad(lambda v: f(v)["m.v"][-1])(f.values) == pytest.approx({"g.k": 2, "b.value": 3}, rel=1e-2)


@pytest.mark.parametrize(
    ("count", "law", "reason"),
    [
        (2, lambda w, u: w.max() * u, "meet at a kink"),
        (2, lambda w, u: (w[0] - 3 * w[1]) * u + w[0], "combines several"),
        (201, lambda w, u: w @ jnp.sin(u * np.arange(1, 202) / 100), "limit is 200"),
    ],
)
def test_zeros_whose_rises_cannot_be_told_apart_are_refused(count, law, reason):
    with pytest.raises(sg.Error, match=rf"Zeros in c\.module .*{reason}"):
        last_slopes(one_way(jnp.zeros(count), law), "c.module", "m.v", 3.0)


def test_a_module_may_hold_indices():
    """v = exp(-c t)."""
    model = coasting((jnp.array([0.5]), jnp.array([1])), lambda w, x: w[0] @ x[w[1]])
    f = sg.differentiable(model, ["e.module"], ["m.v"], duration=1.0, dt=0.1)
    found = eqx.filter_grad(lambda v: f(v)["m.v"][-1])(f.values)["e.module"].w[0]
    assert found == pytest.approx([-np.exp(-0.5)], rel=1e-4)


@pytest.mark.parametrize("outputs", [["m.x"], ["m.x", "m.a_abs", "e.force"]])
def test_a_start_speed_of_zero_beside_a_slider(outputs):
    """The mass slides by v0^2 / (2 friction) and then waits for the load, so its slope at v0 = 0 is zero."""
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Coulomb(0.5), between=("ground", "m"))
    f = sg.differentiable(model, ["m.v0"], outputs, forces={"m": sg.Signal([0.0, 2.0], 2.0)}, duration=2.0, dt=0.1)
    assert np.abs(jax.jacfwd(lambda v: f(v)["m.x"])(f.values)["m.v0"]).max() < 1e-4


def test_the_delay_of_a_relay():
    """x = t until a delay after it passes 0.31, and from then on a push of 1 N acts."""
    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("n", sg.SignalNetwork(lambda x: (1 + jnp.sign(x - 0.31)) / 2))
    model.add("d", sg.Delay(0.043)).wire("m.x", "n.u").wire("n.y", "d.u").wire("d.y", "m.force")
    f = sg.differentiable(model, ["d.seconds"], ["m.x"], duration=1.0, dt=0.1)
    assert jax.grad(lambda v: f(v)["m.x"][-1])(f.values)["d.seconds"] == pytest.approx(-(1 - 0.353), rel=1e-2)
