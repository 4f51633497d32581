"""Modules of the kinds that researchers bring. Each maps one vector to another, for motions of about a unit."""

import equinox as eqx
import jax
import jax.numpy as jnp
import pytest

KEYS = jax.random.split(jax.random.key(0), 8)


class Residual(eqx.Module):
    first: eqx.nn.Linear
    blocks: list
    norms: list
    last: eqx.nn.Linear

    def __init__(self, width=8, depth=2, norm=False, inputs=2, outputs=1):
        self.first, self.last = eqx.nn.Linear(inputs, width, key=KEYS[0]), eqx.nn.Linear(width, outputs, key=KEYS[1])
        self.blocks = [eqx.nn.MLP(width, width, width, 1, jnp.tanh, key=key) for key in KEYS[2 : 2 + depth]]
        self.norms = [eqx.nn.LayerNorm(width) if norm else eqx.nn.Identity() for _ in self.blocks]

    def __call__(self, x):
        h = self.first(x)
        for block, norm in zip(self.blocks, self.norms):
            h = h + block(norm(h))
        return self.last(h)


class Gated(eqx.Module):
    """A GRU cell with a read-out. With `lag` it gives the rates of its states, and without it their next values."""

    cell: eqx.nn.GRUCell
    last: eqx.nn.Linear
    lag: float | None

    def __init__(self, width=4, lag=None):
        self.cell, self.last = eqx.nn.GRUCell(2, width, key=KEYS[0]), eqx.nn.Linear(width, 1, key=KEYS[1])
        self.lag = lag

    def __call__(self, x):
        following = self.cell(x[:2], x[2:])
        return self.last(following), following if self.lag is None else (following - x[2:]) / self.lag


class Long(eqx.Module):
    """An LSTM cell with three hidden values, which are also its outputs."""

    cell: eqx.nn.LSTMCell

    def __init__(self):
        self.cell = eqx.nn.LSTMCell(1, 3, key=KEYS[0])

    def __call__(self, x):
        hidden, kept = self.cell(x[:1], (x[1:4], x[4:]))
        return jnp.concatenate([hidden, hidden, kept])


class Convex(eqx.Module):
    """The force is the gradient of a potential that is convex in d, plus that of one that is convex in v."""

    first: eqx.nn.Linear
    middle: jax.Array
    last: jax.Array

    def __init__(self):
        self.first = eqx.nn.Linear(1, 4, key=KEYS[0])
        self.middle, self.last = jax.random.normal(KEYS[1], (4, 4)), jnp.zeros(4)

    def potential(self, x):
        h = jax.nn.softplus(self.first(x[None]))
        return jax.nn.softplus(self.last) @ jax.nn.softplus(jax.nn.softplus(self.middle) @ h) + x**2

    def __call__(self, x):
        slope = jax.grad(self.potential)
        return 10 * (slope(x[0]) - slope(0.0)) + 0.1 * (slope(x[1]) - slope(0.0))


class Weighted(eqx.Module):
    """`function(weights, x)`, with a 4 by 4 matrix of weights."""

    function: object
    weights: jax.Array

    def __init__(self, function):
        self.function, self.weights = function, jax.random.normal(KEYS[0], (4, 4)) / 2

    def __call__(self, x):
        return self.function(self.weights, x)


def doubled(module):
    """The module with its weights in float64. Call it, and use the result, under `jax.enable_x64`."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, float) if eqx.is_inexact_array(leaf) else leaf, module)


def flat(module):
    return lambda x: jnp.concatenate([jnp.ravel(each) for each in jax.tree.leaves(module(x))])


@pytest.fixture(autouse=True, scope="module")
def quick_compiler():
    """These tests compile many small functions and run each once, so optimising them is lost time."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)
