"""`Network` gives what the Equinox MLP itself gives, or refuses it."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import swaygraph as sg
from swaygraph.blocks.learned.network import ACTIVATIONS

KEY = jax.random.key(0)
KNOWN = {name: getattr(jax.nn, name, None) or getattr(jnp, name) for name in ACTIVATIONS}
KNOWN |= {
    "a lambda": lambda x: x * jax.nn.sigmoid(x),
    "jitted": jax.jit(jnp.tanh),
    "maximum": lambda x: jnp.maximum(x, 0),
    "ours": ACTIVATIONS["gelu"],
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_activations(name):
    mlp, points = eqx.nn.MLP(2, 1, 3, 1, KNOWN[name], key=KEY), np.random.default_rng(0).normal(0, 5, (20, 2))
    assert sg.Network(mlp).force(*points.T) == pytest.approx(np.ravel(jax.vmap(mlp)(points)), abs=1e-5)


class Scaled(eqx.nn.MLP):
    def __call__(self, x):
        return 1000 * super().__call__(x)


class Doubled(eqx.nn.Linear):
    def __call__(self, x):
        return 2 * super().__call__(x)


@pytest.mark.parametrize(
    "activation",
    [
        lambda x: jnp.clip(x, -100, 100),
        lambda x: jax.nn.leaky_relu(x, 0.01000001),
        lambda x: jnp.minimum(jax.nn.relu(x), 1000),
        eqx.nn.PReLU(0.01),
        np.tanh,
    ],
    ids=range(5),
)
def test_similar_activations_are_refused(activation):
    with pytest.raises(sg.Error, match="activation"):
        sg.Network(eqx.nn.MLP(2, 1, 3, 1, activation, key=KEY))


def test_other_ways_to_call_the_layers_are_refused():
    changed = eqx.tree_at(lambda mlp: mlp.layers[0], eqx.nn.MLP(2, 1, 3, 1, key=KEY), Doubled(2, 3, key=KEY))
    for mlp in (Scaled(2, 1, 3, 1, key=KEY), changed):
        with pytest.raises(sg.Error, match="its own __call__"):
            sg.Network(mlp)
    with pytest.raises(sg.Error, match="depth 0"):
        sg.Network(eqx.nn.MLP(2, 1, 3, 0, final_activation=jnp.tanh, key=KEY))
