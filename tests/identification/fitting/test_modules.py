"""Training a user's module. The expected values are those of the element or module that made the data."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swaygraph as sg
from swaygraph.identification.choices import as_learner
from swaygraph.identification.fitting.progress import Progress

KEY = jax.random.key(0)
QUAKE = sg.Signal(sg.el_centro().values[:300], 0.02)
BEARING = sg.BoucWen(k=2e6, eta=1.8e7, beta=0.6, gamma=0.3, n=1.5)


def mlp(width, states=0, depth=1):
    return eqx.nn.MLP(2 + states, 1 + states, width, depth, jnp.tanh, key=KEY)


def duffing(d=0.01, force=1e5, time=1.0):
    block = sg.Duffing(k=force / d / 2, k3=force / d**3 / 2, c=0.02 * force / d * time)
    return sg.drive(block, sg.Multisine(d, 0.2 / time, 2 / time, duration=5 * time), dt=0.02 * time)


def loops(size=0.02, seed=0):
    return sg.drive(BEARING, sg.Multisine(size, 0.2, 1.5, duration=10, seed=seed), dt=0.02)


class Cubic(eqx.Module):
    k3: jax.Array

    def __call__(self, x):
        return self.k3 * x[0] ** 3


class Convex(eqx.Module):
    inner: eqx.nn.Linear
    outer: jax.Array
    damping: eqx.nn.Linear

    def __call__(self, x):
        def potential(d):
            return jax.nn.softplus(self.outer) @ jax.nn.softplus(self.inner(d[None]))

        return jax.grad(potential)(x[0]) + self.damping(x[1:])[0]


@pytest.mark.parametrize("units", [(0.01, 1e5, 1.0), (1e-6, 1e-7, 1e-3)])
def test_a_fresh_mlp_trains_in_any_units(units):
    test = duffing(*units)
    result = sg.fit(mlp(8), test, steps=10)
    module = result.block.module
    assert type(module) is eqx.nn.MLP and module.layers[0].weight.dtype == jnp.float32
    assert not jax.config.jax_enable_x64
    forces = jax.vmap(module)(jnp.column_stack([test.d, test.v]))[:, 0]
    assert np.std(forces - test.force) < 3e-3 * test.force.std()
    assert result.nrmse == pytest.approx(sg.nrmse(result.block, test))
    assert result.block.trained_range[0] == pytest.approx([test.d.min(), test.d.max()])


@pytest.mark.parametrize("start", [(1e6, 1e7, 50, 50, 1), (1, 1, 1, 1, 1)])
def test_a_bouc_wen_network_recovers_the_parameters_and_an_offset(start):
    test = loops()
    shifted = sg.Measurement(test.dt, test.d, test.force + 2e4, test.v)
    result = sg.fit(sg.Network(sg.BoucWenNetwork(*start), states=1), shifted)
    assert result.block.module.block.parameters() == pytest.approx(BEARING.parameters(), rel=5e-3)
    assert result.offsets[0] == pytest.approx(2e4, rel=1e-3)


def test_a_neural_ode_learns_hysteresis():
    block = sg.fit(sg.Network(mlp(10, states=1), states=1), loops(), steps=30).block
    assert sg.nrmse(block, loops(0.015, seed=3)) < 0.06


def test_a_convex_net_stays_convex_beyond_the_data():
    module = Convex(eqx.nn.Linear(1, 8, key=KEY), jax.random.normal(KEY, (8,)), eqx.nn.Linear(1, 1, key=KEY))
    result = sg.fit(module, duffing(), steps=10)
    assert result.nrmse < 0.01 and type(result.block.module) is Convex
    assert np.diff(result.block.force(np.linspace(-1, 1, 999), 0)).min() > -1e-6


def test_a_large_module_descends_on_its_gradient(monkeypatch):
    costs = []
    monkeypatch.setattr(Progress, "__call__", lambda self, cost: costs.append(cost))
    result = sg.fit(sg.Network(mlp(20, states=1, depth=2), states=1), loops(), steps=100)
    assert len(costs) <= 100 and result.nrmse < 0.5 * costs[0] ** 0.5


def test_a_sum_is_fitted_together_unless_the_module_is_held():
    test = duffing()
    result = sg.fit([sg.Spring, sg.Damper, Cubic(jnp.array(1.0))], test)
    assert (result.values["k"], result.values["c"]) == pytest.approx((5e6, 2e5), rel=1e-4)
    assert result.block.parts["network"].module.k3 == pytest.approx(5e10, rel=1e-4)
    given = sg.Network(Cubic(jnp.array(4e10)))
    assert sg.fit([sg.Spring, sg.Damper, given], test, fixed="module").block.parts["network"] == given
    assert sg.fit([sg.Spring, sg.Damper, given], test, fixed={"c": 1e5}).block.parameters()["damper.c"] == 1e5


def test_a_parameter_that_the_module_can_stand_in_for_is_undetermined():
    assert sg.fit([sg.Damper, eqx.nn.Linear(2, 1, key=KEY)], duffing()).undetermined == ("damper.c",)


def test_calibrate_trains_a_module_and_a_parameter():
    def frame(k, k3):
        model = sg.shear_building([1e3], sg.Spring(k) + sg.Damper(500))
        return model.add("tie", sg.Network(Cubic(jnp.array(k3))), between=("ground", "floor1"))

    sensor = sg.simulate(frame(2e5, 5e7), ground=QUAKE)["floor1.a_abs"]
    result = sg.calibrate(frame(1.9e5, 4e7), ["tie", "storey1.k"], {"floor1.a_abs": sensor}, ground=QUAKE)
    assert result.values["storey1.k"] == pytest.approx(2e5, rel=1e-3)
    assert result.model["tie"].module.k3 == pytest.approx(5e7, rel=1e-2)
    assert result.model["tie"].trained_range is not None


def test_calibrate_trains_a_controller():
    def frame(gains):
        law = eqx.tree_at(lambda layer: layer.weight, eqx.nn.Linear(2, 1, False, key=KEY), jnp.array([gains]))
        model = sg.shear_building([1e3], sg.Spring(2e5) + sg.Damper(500)).add("law", sg.SignalNetwork(law, inputs=2))
        return model.wire(["floor1.x", "floor1.v"], "law.u").wire("law.y", "floor1.force")

    sensor = sg.simulate(frame([-1e4, -2e3]), ground=QUAKE)["floor1.x"]
    result = sg.calibrate(frame([0.3, -0.2]), "law.module", {"floor1.x": sensor}, ground=QUAKE)
    assert result.model["law"].module.weight[0] == pytest.approx([-1e4, -2e3], rel=1e-2)


def test_a_campaign_trains_a_module_and_its_folder_opens(tmp_path):
    rig = sg.ShakeTable(sg.Duffing(k=40, k3=10, c=1.25), mass=1, dt=0.02)
    test, space = (
        rig.run(sg.Chirp(10, 0.5, 3, duration=5)),
        sg.Space(sg.Sine, amplitude=(5, 20), hz=(0.5, 2), duration=4),
    )
    learner = [sg.Spring, sg.Damper, Cubic(jnp.array(1.0))]
    for _ in range(2):  # the second call resumes
        campaign = sg.identify(rig, test, space, learner=learner, folder=tmp_path)
        assert campaign.converged
    opened = sg.Campaign.open(tmp_path)
    assert opened.block == campaign.block
    with pytest.warns(sg.Caution, match="Pass the module again"):
        opened.learner.learn([test], 0)
    assert type(as_learner(mlp(4))) is sg.Perceptron


def test_mistakes():
    with pytest.raises(sg.Error, match="no weights"):
        sg.fit(Cubic(1.0), duffing())
    with pytest.raises(sg.Error, match="none to train"):
        sg.fit(sg.Spring, duffing(), steps=3)
