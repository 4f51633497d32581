"""A narrow bump in a table or a module is neither stepped over nor hit by too long a step."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swaygraph as sg

AT, WORK = 0.5037, 0.3
BUMPS = {
    "table": lambda w: sg.PiecewiseLinear([0, AT - w, AT, AT + w, 3], [0, 0, WORK / w, 0, 0]),
    "interp": lambda w: sg.Network(lambda x: jnp.interp(x[0], AT + w * np.arange(-1, 2), np.array([0, WORK / w, 0]))),
    "corners": lambda w: sg.Network(lambda x: WORK / w * jnp.maximum(0, 1 - abs(x[0] - AT) / w)),
    "bell": lambda w: sg.Network(lambda x: WORK / w / np.sqrt(np.pi) * jnp.exp(-(((x[0] - AT) / w) ** 2))),
}


@pytest.mark.parametrize("width", [1e-2, 1e-3, 1e-4])
@pytest.mark.parametrize("bump", BUMPS)
def test_a_mass_loses_the_work_of_a_bump_that_it_crosses(bump, width):
    with jax.enable_x64(True):
        model = sg.Model().add("m", sg.Mass(1, v0=1)).add("e", BUMPS[bump](width), between=("ground", "m"))
    assert sg.simulate(model, duration=2, dt=0.1)["m.v"][-1] == pytest.approx(np.sqrt(1 - 2 * WORK), abs=1e-4)


@pytest.mark.parametrize("width", [1e-5, 1e-6])
def test_a_faint_bump_takes_no_more_than_its_work(width):
    bump = sg.PiecewiseLinear([0, AT - width, AT, AT + width, 3], [0, 0, 0.5, 0, 0])
    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("e", bump, between=("ground", "m"))
    assert sg.simulate(model, duration=2, dt=0.1)["m.v"][-1] == pytest.approx(np.sqrt(1 - width), abs=1e-4)


@pytest.mark.parametrize("activation", [jnp.tanh, jax.nn.relu])
def test_an_ordinary_network_has_no_bumps(activation):
    for seed in range(5):
        assert not sg.Network(eqx.nn.MLP(2, 1, 32, 2, activation, key=jax.random.key(seed))).law("_kinks")
