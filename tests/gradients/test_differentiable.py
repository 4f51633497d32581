"""`differentiable` under JAX's transformations, against closed forms and against scans that are written here."""

from concurrent.futures import ThreadPoolExecutor

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swaygraph as sg
from tests.blocks.modules import Convex, Gated, doubled, quick_compiler  # noqa: F401
from tests.conftest import sdof

T = np.linspace(0, 1, 21)


@pytest.fixture(scope="module")
def run():
    return sg.differentiable(sdof(1, sg.Spring(30), x0=0.5), ["e.k", "m.x0"], "m.x", duration=1, dt=0.05)


def exact(values):
    return {"m.x": values["m.x0"] * jnp.cos(jnp.sqrt(values["e.k"]) * T.copy())}  # JAX caches one precision of an array


def loss(function):
    return lambda values: jnp.sum(function(values)["m.x"] ** 2)


def assert_close(found, expected, tolerance=1e-4):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected)):
        assert one.dtype == other.dtype
        np.testing.assert_allclose(one, other, rtol=0, atol=tolerance * np.abs(other).max())


TRANSFORMATIONS = {
    "plain": ((), lambda f: f),
    "grad": ((), lambda f: jax.grad(loss(f))),
    "jit of grad": ((), lambda f: jax.jit(jax.value_and_grad(loss(f)))),
    "jacfwd": ((), lambda f: jax.jit(jax.jacfwd(f))),
    "jacrev": ((), lambda f: jax.jit(jax.jacrev(f))),
    "vmap": ((3,), jax.vmap),
    "vmap of grad": ((3,), lambda f: jax.jit(jax.vmap(jax.grad(loss(f))))),
    "grad of vmap": ((3,), lambda f: jax.jit(jax.grad(loss(jax.vmap(f))))),
    "nested": ((2, 3), lambda f: jax.jit(jax.vmap(jax.vmap(jax.jacfwd(f))))),
}


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_transformations(run, name, wide):
    shape, transformed = TRANSFORMATIONS[name]
    factors = np.random.default_rng(0).uniform(0.8, 1.2, shape)
    with jax.enable_x64(wide):
        values = {name: value * factors for name, value in run.values.items()}
        found = transformed(run)(values)
        assert jax.tree.leaves(found)[0].dtype == (np.float64 if wide else np.float32)
        assert_close(found, jax.jit(transformed(exact))(values))


def test_the_settings_of_jax_are_left_alone():
    before = dict(jax.config.values)
    run = sg.differentiable(sdof(1, sg.Spring(30), x0=0.5), "e.k", "m.x", duration=1, dt=0.05)
    jax.grad(loss(run))(run.values)
    assert dict(jax.config.values) == before


def test_threads_do_not_disturb_each_other(run):
    cases = [{"e.k": jnp.float32(k), "m.x0": jnp.float32(0.5)} for k in range(20, 44)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(jax.jit(jax.grad(loss(run))), cases))
    assert_close(found, list(map(jax.jit(jax.grad(loss(exact))), cases)))


def test_the_model_with_other_values(run):
    found = sg.simulate(run.model({"e.k": 16.0}), duration=1, dt=0.05)["m.x"]
    assert found == pytest.approx(0.5 * np.cos(4 * T), abs=1e-4)
    assert run.values["e.k"] == 30


def scan(rates, start, steps):
    """The states at `T`, by the classical Runge-Kutta method with so many `steps` between two times."""
    h = T[1] / steps

    def step(y, t):
        a = rates(t, y)
        b = rates(t + h / 2, y + h / 2 * a)
        c = rates(t + h / 2, y + h / 2 * b)
        return y + h / 6 * (a + 2 * b + 2 * c + rates(t + h, y + h * c)), y

    return jax.lax.scan(step, start, h * jnp.arange(steps * (len(T) - 1) + 1))[1][::steps]


def test_a_bouc_wen_building():
    storey = sg.BoucWen(k=10, eta=90, beta=40, gamma=20, n=1)
    model = sg.Model().add("f1", sg.Mass(1)).add("f2", sg.Mass(1))
    model.add("s1", storey, between=("ground", "f1")).add("s2", storey, between=("f1", "f2"))
    ground = sg.Signal(4 * np.sin(9 * T), 0.05)
    run = sg.differentiable(model, ["s1.eta", "s2.eta", "s1.beta", "f2.m", "ground"], "f2.x", ground, dt=0.05)

    def by_hand(p):
        def rates(t, y):
            x, v, z = y
            d, speed = jnp.diff(x, prepend=0.0), jnp.diff(v, prepend=0.0)
            a = jnp.diff(10 * d + z, append=0.0) / jnp.array([1, p["f2.m"]]) - jnp.interp(t, T.copy(), p["ground"])
            eta, beta = jnp.array([p["s1.eta"], p["s2.eta"]]), jnp.array([p["s1.beta"], 40])
            return jnp.array([v, a, eta * speed - beta * abs(speed) * z - 20 * speed * abs(z)])

        return jnp.sum(scan(rates, jnp.zeros((3, 2)), 200)[:, 0, 1] ** 2)

    with jax.enable_x64(True):
        found = jax.grad(lambda values: jnp.sum(run(values)["f2.x"] ** 2))(run.values)
        assert_close(found, jax.jit(jax.grad(by_hand))(run.values), 1e-2)


class Kinked(eqx.Module):
    net: eqx.nn.MLP

    def __call__(self, x):
        return 20 * x[0] + 5 * self.net(x)


def kinked(activation):
    return Kinked(eqx.nn.MLP(2, "scalar", 6, 2, activation, key=jax.random.key(1)))


@pytest.mark.parametrize(
    ("make", "states", "tolerance"),
    [
        (Convex, 0, 1e-4),
        (lambda: Gated(lag=0.2), 4, 1e-4),
        (lambda: kinked(jax.nn.relu), 0, 1e-2),
        (lambda: kinked(jax.nn.elu), 0, 1e-2),
    ],
    ids=["constrained", "states", "relu", "elu"],
)
def test_a_module(make, states, tolerance):
    def by_hand(module):
        def rates(t, y):
            results = jnp.concatenate([jnp.ravel(each) for each in jax.tree.leaves(module(y))])
            return jnp.concatenate([y[1:2], -results[:1], results[1:]])

        return jnp.sum(scan(rates, jnp.zeros(2 + states).at[1].set(1), 100)[:, 0] ** 2)

    module = make()
    with jax.enable_x64(True):
        module = doubled(module)
        run = sg.differentiable(sdof(1, sg.Network(module, states), v0=1), "e.module", "m.x", duration=1, dt=0.05)
        found = eqx.filter_jit(eqx.filter_grad(lambda own: loss(run)({"e.module": own})))(module)
        assert_close(found, eqx.filter_jit(eqx.filter_grad(by_hand))(module), tolerance)


def test_a_sampled_module():
    def by_hand(module):
        def tick(carried, _):
            x, v, z = carried
            (a,), z = module(jnp.concatenate([jnp.array([x, v]), z]))
            return (x + 0.05 * v + 0.05**2 / 2 * a, v + 0.05 * a, z), x

        return jnp.sum(jax.lax.scan(tick, (0.0, 1.0, jnp.zeros(4)), length=len(T))[1] ** 2)

    module = Gated()
    with jax.enable_x64(True):
        module = doubled(module)
        model = sg.Model().add("m", sg.Mass(1, v0=1)).add("net", sg.SampledNetwork(module, 0.05, inputs=2, states=4))
        model.wire("m.x", "net.u[0]").wire("m.v", "net.u[1]").wire("net.y", "m.force")
        run = sg.differentiable(model, "net.module", "m.x", duration=1, dt=0.05)
        found = eqx.filter_jit(eqx.filter_grad(lambda own: loss(run)({"net.module": own})))(module)
        assert_close(found, eqx.filter_jit(eqx.filter_grad(by_hand))(module))


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        (["e.stiffness"], "stiffness"),
        ([], "parameters must list names"),
        (["hold.period"], "hold.period has no derivative"),
        (["ground.y"], "ground.y does not name one ground motion"),
        (["ground"], "ground is a Sine, which has no samples"),
        (["e.k", "e.spring.k"], "one thing twice"),
    ],
)
def test_parameters_that_are_refused(parameters, words):
    model = sdof(1, sg.Spring(30) + sg.Damper(1)).add("hold", sg.SampleHold(0.1)).wire("m.x", "hold.u")
    with pytest.raises(sg.Error, match=words):
        sg.differentiable(model, parameters, "m.x", sg.Sine(1, 1, duration=1), dt=0.05)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([1.0], "takes a mapping"),
        ({"e.c": 1.0}, "e.c"),
        ({"e.k": "stiff"}, "e.k must be a number"),
        ({"e.k": [1.0, 2.0]}, "e.k has the shape .* jax.vmap"),
        ({"e.k": np.nan}, "e.k holds NaN"),
    ],
)
def test_values_that_are_refused(run, values, words):
    with pytest.raises(sg.Error, match=words):
        run(values)


def test_second_derivatives_are_refused(run):
    with pytest.raises(sg.Error, match="first derivatives only"):
        jax.hessian(loss(run))(run.values)


def test_another_kind_of_module_is_refused():
    run = sg.differentiable(sdof(1, sg.Network(kinked(jax.nn.relu)), v0=1), "e.module", "m.x", duration=1, dt=0.05)
    with pytest.raises(sg.Error, match=r"e\.module must be the model's module"):
        run({"e.module": kinked(jnp.tanh)})
