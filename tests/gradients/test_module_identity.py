"""A block computes what a direct call of its module does, whatever JAX has sorted or traced before."""

from types import SimpleNamespace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg
from swaygraph.identification.fitting.modules.weights import ModuleWeights

T = np.linspace(0, 1, 11)


class Law(eqx.Module):
    weights: object
    law: object = eqx.field(static=True)

    def __call__(self, x):
        return self.law(self.weights, *x)


def by_order(weights, d, v):
    k, c = weights["only"].values()
    return k * d + c * v


def released(module):
    return sg.Model().add("m", sg.Mass(1, v0=1)).add("e", sg.Network(module), between=("ground", "m"))


def free_swing(k, c):
    w = jnp.sqrt(k - c * c / 4)
    return jnp.exp(-c * T / 2) * jnp.sin(w * T) / w


@pytest.mark.parametrize("array", [jnp.array, np.array])
def test_a_dict_is_read_in_its_own_order(array):
    k, c = array(40.0), array(1.0)
    block = sg.Network(Law({"only": {"k": k, "c": c}}, by_order))
    assert block.force(1.0, 0.0) == 40
    assert block.replace(module=Law({"only": {"c": c, "k": k}}, by_order)).force(1.0, 0.0) == 1
    weights = ModuleWeights("e", block)
    assert block.replace(module=weights.at(2 * weights.values)).force(1.0, 0.0) == 80


def test_a_dict_keeps_its_order_through_jax():
    module = Law({"only": {"k": jnp.array(40.0), "c": jnp.array(1.0)}}, by_order)
    f = sg.differentiable(released(module), "e.module", "m.x", duration=1, dt=0.1)
    found = jax.jit(jax.grad(lambda values: f(values)["m.x"].sum()))(f.values)["e.module"].weights["only"]
    expected = jax.grad(lambda k, c: free_swing(k, c).sum(), (0, 1))(40.0, 1.0)
    assert [found["k"], found["c"]] == pytest.approx(np.array(expected), rel=1e-4)
    assert f.model(jax.tree.map(lambda leaf: 2 * leaf, f.values))["e"].force(1.0, 0.0) == 80


def test_a_module_that_jax_cannot_rebuild_is_refused():
    @jax.tree_util.register_pytree_node_class
    class Forgetful:
        def __init__(self, k, scale=1.0):
            self.k, self.scale = k, scale

        def __call__(self, x):
            return self.scale * self.k * x[0]

        def tree_flatten(self):
            return [self.k], None

        @classmethod
        def tree_unflatten(cls, _, leaves):
            return cls(*leaves)

    with pytest.raises(sg.Error, match="as a block"):
        sg.Network(Forgetful(jnp.array(1.0), 2.0))


def test_a_dict_of_results_is_refused():
    with pytest.raises(sg.Error, match="Return a tuple"):
        sg.Network(lambda x: {"force": x[2], "dz": x[1]}, states=1)


def test_a_new_block_follows_what_has_changed_and_an_old_one_is_not_differentiated():
    settings = SimpleNamespace(k=40.0)
    module = Law(jnp.array(1.0), lambda w, d, v: w * settings.k * d)
    old, settings.k = released(module), 80.0
    new = released(module)
    assert (old["e"].force(1.0, 0.0), new["e"].force(1.0, 0.0)) == (40, 80)
    f = sg.differentiable(new, "e.module", "m.x", duration=1, dt=0.1)
    np.testing.assert_allclose(f(f.values)["m.x"], free_swing(80.0, 0.0), atol=1e-5)
    with pytest.raises(sg.Error, match="Build the block again"):
        sg.differentiable(old, "e.module", "m.x", duration=1)


def selected(w, d, v):
    return w * d + jnp.select([d > 0.05, d > -0.03], [1.0, 0.0], -2.0)


def pieced(w, d, v):
    return jnp.piecewise(d, [d > -0.03, d > 0.05], [lambda d: w * d, lambda d: w * d + 1, lambda d: w * d - 2])


@pytest.mark.parametrize("law", [selected, pieced])
def test_a_choice_among_several_has_the_gradient_of_its_jumps(law):
    def total(w):
        def rates(_, y):
            return y[1], -w * y[0] - (y[0] > 0.05) + 2 * (y[0] <= -0.03)

        return solve_ivp(rates, (0, 1), [0, 1], t_eval=T, rtol=1e-10, atol=1e-12).y[0].sum()

    f = sg.differentiable(released(Law(jnp.array(40.0), law)), "e.module", "m.x", duration=1, dt=0.1)
    value, gradient = jax.value_and_grad(lambda values: f(values)["m.x"].sum())(f.values)
    assert value == pytest.approx(total(40), abs=1e-4)
    assert gradient["e.module"].weights == pytest.approx((total(40.05) - total(39.95)) / 0.1, rel=2e-3)
