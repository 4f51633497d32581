"""A module's graph gives what the module itself gives when JAX evaluates it in float64, or the module is refused."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax import lax
from scipy import special

import swaygraph as sg
from swaygraph.blocks.learned.graph import Elementwise
from swaygraph.blocks.learned.lowering.module import fold, graph_of
from swaygraph.blocks.learned.network import ACTIVATIONS
from swaygraph.blocks.learned.perceptron import as_perceptron
from swaygraph.laws.bounds import may_jump
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import evaluate, variable
from tests.blocks.modules import KEYS, Convex, Gated, Residual, Weighted, doubled, flat, quick_compiler  # noqa: F401

POINTS = np.random.default_rng(0).normal(0, 1.5, (12, 4))
CONTINUOUS = """celu elu gelu hard_sigmoid hard_silu hard_tanh identity leaky_relu log_sigmoid mish relu relu6 selu
    sigmoid silu soft_sign softplus sparse_plus sparse_sigmoid squareplus tanh"""
FUNCTIONS = {name: getattr(jax.nn, name) for name in CONTINUOUS.split()} | {
    "exact gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "signed power": lambda x: jnp.sign(x + 0.5) * jnp.abs(x + 0.5) ** 1.3,
    "copysign": lambda x: jnp.copysign(jnp.abs(x) ** 1.5, x),
}


def agrees(module, points=POINTS, tolerance=1e-13):
    graph = graph_of(module, points.shape[1])
    with jax.enable_x64(True):
        expected = np.array(jax.jit(jax.vmap(flat(doubled(module))))(points))
    np.testing.assert_allclose(graph(points), expected, rtol=tolerance, atol=tolerance)
    return graph


@pytest.mark.parametrize("name", FUNCTIONS)
def test_activations_are_exact_and_known_to_be_continuous(name):
    function = FUNCTIONS[name]
    graph = agrees(function, np.r_[-1e3, -40, np.linspace(-8, 8, 161), 1e-9, 40, 1e3][:, None])
    assert not any(may_jump(stage.law, {}) for stage in graph.stages)
    # At a kink the slope is the mean of the two sides, as a central difference gives.
    with jax.enable_x64(True):
        slope = np.diff(function(np.array([-1e-12, 1e-12]) * (1 if name == "copysign" else 1e5)))[0]
    expected = slope / (2e-12 if name == "copysign" else 2e-7)
    (law,) = graph.expressions([variable("x")])
    assert evaluate(derivative(law, "x"), {"x": np.zeros(1)}) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("ends", [{}, {"left": "extrapolate"}, {"right": "extrapolate"}])
def test_interp_is_exact_and_known_to_be_continuous(ends):
    knots, values = np.array([-1, 0, 0.5, 2]), np.array([-40.0, 0, 10, 5])
    agrees(lambda x: jnp.interp(x, knots, values, **ends))
    graph = agrees(lambda x: jnp.interp(x[0], knots, values, **ends), np.linspace(-3, 3, 25)[:, None])
    assert not any(may_jump(stage.law, {}) for stage in graph.stages if isinstance(stage, Elementwise))
    (law,) = graph.expressions([variable("x")])
    assert evaluate(derivative(law, "x"), {"x": np.zeros(1)}) == pytest.approx((40 + 20) / 2)


KNOTS, TABLE = np.array([0.0, 1, 2]), np.array([[0.0, 1, 4], [1, 3, 2], [5, 0, 1]])


def looked_up(x, values=TABLE[0]):
    return jnp.interp(x, KNOTS, values)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: jax.grad(looked_up)(x[0]),
        lambda x: jax.jvp(looked_up, (x[0],), (x[1],))[1],
        lambda x: jax.vmap(looked_up, (None, 0))(x[0], TABLE).sum(),
        lambda x: jax.vmap(looked_up)(x[0] * KNOTS, TABLE).sum(),
        lambda x: jax.vmap(looked_up, 1)(x[0] * TABLE)[0, 1],
    ],
    ids=["grad", "jvp", "rows", "square", "transposed"],
)
def test_a_transformed_interp_is_not_taken_for_the_plain_one(function):
    with pytest.raises(sg.Error, match=r"under jax\.grad, jax\.jvp or jax\.vmap"):
        sg.Network(function)


def test_interp_may_be_mapped_over_its_points():
    agrees(jax.vmap(looked_up))


@pytest.mark.parametrize("knots", [[0.0, 1, 1], [0.0, 2, 1]])
def test_knots_that_do_not_increase_are_named(knots):
    with pytest.raises(sg.Error, match=f"the knots must increase, but {knots[1]:g} is followed by 1"):
        sg.Network(lambda x: jnp.interp(x[0], jnp.array(knots), TABLE[0]))


def test_the_error_function():
    x = np.r_[np.linspace(-9, 9, 20001), np.logspace(-300, 300, 601)]
    np.testing.assert_allclose(graph_of(lax.erf, 1)(x[:, None])[:, 0], special.erf(x), rtol=1e-14, atol=0)


def test_tails_keep_their_digits_and_their_slopes():
    x = np.linspace(-700, 700, 2801)
    graph = graph_of(jax.nn.sigmoid, 1)
    np.testing.assert_allclose(graph(x[:, None])[:, 0], special.expit(x), rtol=1e-14)
    (law,) = graph.expressions([variable("x")])
    assert evaluate(derivative(law, "x"), {"x": np.array([-1e4, 0, 1e4])}).tolist() == [0, 0.25, 0]
    np.testing.assert_allclose(graph_of(lax.erfc, 1)(x[:, None] / 28)[:, 0], special.erfc(x / 28), rtol=2e-8)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (jnp.where(jnp.isfinite(1 / x), 1, 2), jnp.isinf(1 / x), jnp.nan_to_num(x / jnp.abs(x))),
        lambda x: (jnp.isnan(jnp.sqrt(x).sum()), jnp.nanmean(jnp.sqrt(x)), jnp.fmax(0.1, jnp.sqrt(x))),
        lambda x: (jnp.fmax(jnp.sqrt(x), 0.1), jnp.fmin(jnp.sqrt(x), x)),
        lambda x: (np.ones(2, bool) @ (x > 0), (x > 0) @ (x > -1)),
    ],
    ids=["infinities", "nan", "fmax", "products of conditions"],
)
def test_guards_and_conditions(function):
    agrees(function, np.array([[1.0, 0], [-1, 4], [0, 0], [2, 3]]))


def test_layers_of_softplus_have_no_guards():
    graph = graph_of(eqx.nn.MLP(2, 1, 3, 3, jax.nn.softplus, key=KEYS[0]), 2)
    assert all(item.op != "equal" for s in graph.stages if isinstance(s, Elementwise) for item in s.law.nodes)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: jnp.sin(jax.random.normal(KEYS[0], (3, 2)) @ x).sum(), "Random draws"),
        (lambda x: eqx.nn.Dropout()(jnp.arange(16.0) * x[0], key=KEYS[0]).sum(), "Random draws"),
        (lambda x: x[0] / (jnp.abs(x[0]) + jnp.finfo(x.dtype).eps), "finfo"),
        (lambda x: x[0].astype(jnp.bfloat16), "bfloat16"),
        (lambda x: (x[0] > 0).astype(jnp.uint8) - 1, "uint8"),
        (lambda x: jnp.interp(x[0], jnp.arange(3.0), jnp.ones(3), period=4.0), "in interp"),
        (lambda x: jnp.searchsorted(jnp.arange(3.0), x[0]), "searches a table"),
        (lambda x: jnp.interp(x[0], jnp.array([0.0, 1, 1]), jnp.arange(3.0)), "increasing knots"),
        (lambda x: (x[0].astype(jnp.int32) * 1103515245 % 65537) * 1.0, "wrap around"),
    ],
    ids=range(9),
)
def test_what_a_block_would_compute_differently_is_refused(function, words):
    with pytest.raises(sg.Error, match=words):
        sg.Network(function)


def test_rounding_in_float32_is_no_reason_to_refuse():
    agrees(lambda x: (jnp.sqrt(1 + x * x) - 1, jnp.sin(1e5 * x), (x**6) ** 0.1, jnp.floor(1 - x * x), jnp.exp(9 * x)))


def test_a_block_keeps_its_own_copy_of_numpy_weights():
    weights = np.ones(2)
    block = sg.Network(jax.tree_util.Partial(jnp.dot, weights))
    weights[0] = 5
    assert block.module(jnp.ones(2)) == block.force(1.0, 1.0) == 2


def stepped(w, x):
    carry, seen = lax.scan(lambda h, row: (jnp.tanh(w @ h + row), h.sum()), x, w[:3], reverse=True)
    return carry, seen, lax.fori_loop(0, 3, lambda i, h: h.at[i].set(jnp.sin(h[i + 1])), x)


@jax.custom_vjp
def clipped(x):
    return 2 * x


clipped.defvjp(lambda x: (2 * x, None), lambda _, g: (jnp.clip(2 * g, -1, 1),))

CASES = {
    "functions": lambda w, x: (
        [f(x / 8) for f in (jnp.arcsin, jnp.arccos, jnp.arctanh, jnp.tan, jnp.log1p, jnp.expm1, jnp.exp2, jnp.cbrt)],
        [f(x) for f in (jnp.arcsinh, jnp.sinh, jnp.cosh, jnp.round, jnp.ceil, jnp.trunc, jnp.signbit)],
        (jnp.arccosh(1 + x * x), jnp.arctan2(x, x[::-1]), x % 0.7, x**-2, x**18, 2.0**x, jnp.hypot(x, w[0])),
    ),
    "conditions": lambda w, x: (
        jnp.where((x > 0) & ~(x > w[0]) | (x < -1), x, w[1]),
        jnp.where(x > 1, 2 * x - 1, x * x),
        jnp.where(x > 0, x * (w[0] * jnp.log(x)), 0),
        (jnp.any(x > 1), jnp.all(x > -1), jnp.sum(x > 0), x.astype(int) // 2, jnp.copysign(w[0], x)),
    ),
    "shapes": lambda w, x: (
        jnp.pad(jnp.sin(x), (1, 2), constant_values=3.0)[::2],
        jnp.outer(x, w[0]).T.reshape(2, 8)[::-1, 1::3],
        (jnp.roll(x, 1), jnp.tile(x, 2), jnp.stack(jnp.split(x * w[1], 2)), jnp.diag(x[:2]), x[:0]),
    ),
    "indices": lambda w, x: (
        (x[np.array([3, 0, 0])], x[jnp.argsort(w[0])], lax.dynamic_slice(x, (1,), (2,))),
        (x.at[np.array([0, 2])].set(w[0, :2]), w[0].at[np.array([1, 1])].add(x[:2]), x.at[1].add(x[0])),
        (lax.dynamic_update_slice(w[0], x[:2], (1,)), x.at[np.array([1, 9])].get(mode="fill", fill_value=0.0)),
    ),
    "linear": lambda w, x: (
        (x @ w, jnp.einsum("ij,kj->ki", w[:, :2], x.reshape(2, 2)), jnp.cumsum(x), jnp.convolve(x, w[0, :3])),
        (jnp.linalg.solve(w + 3 * jnp.eye(4), x), (w / jnp.linalg.norm(w, axis=1, keepdims=True) * jnp.tri(4)) @ x),
    ),
    "reductions": lambda w, x: (
        (x @ jnp.tanh(x), x.reshape(2, 2) @ x.reshape(2, 2), jnp.linalg.norm(x), x[:3].max(), x.prod()),
        (jnp.outer(x, w[0, :3]).min(axis=1), jax.nn.softmax(w @ x), jax.nn.log_softmax(x), jax.nn.logsumexp(x)),
        (jax.nn.glu(x), jax.nn.standardize(x), jax.nn.log1mexp(x * x), jax.nn.softmax(x, where=np.arange(4) > 0)),
    ),
    "calls": lambda w, x: (
        lax.cond(x[0] > 0, lambda: jnp.tanh(w @ x), lambda: x),
        lax.cond(w[0, 0] > 0, jnp.sin, jnp.cos, x),
        lax.switch((x[1] + 1).astype(int), [jnp.sin, jnp.cos, jnp.negative], x),
        (jax.checkpoint(lambda h: jnp.sin(w @ h))(x), clipped(x), lax.stop_gradient(x), w[0], 2.0),
    ),
    "scans": stepped,
    "gradients": lambda w, x: (
        jax.grad(lambda h: jax.nn.softplus(w @ h).sum() + h[0] * h[np.array([1, 1])].sum())(x),
        jax.jacfwd(lambda h: jax.nn.gelu(w @ h, approximate=False))(x),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_primitives(name):
    module = Weighted(CASES[name])
    graph = agrees(module, tolerance=1e-12)
    for folded, constants in zip(jax.eval_shape(lambda: fold(module, 4)), graph.constants, strict=True):
        assert (folded.shape, folded.dtype) == (constants.shape, jnp.float32)


def test_layers_of_equinox():
    attention = eqx.nn.MultiheadAttention(1, 2, key=KEYS[0])
    agrees(lambda x: attention(*[x.reshape(2, 2)] * 3, mask=np.tri(2, dtype=bool)), tolerance=1e-6)  # float32 weights
    layers = [eqx.nn.WeightNorm(eqx.nn.Linear(4, 6, key=KEYS[0])), eqx.nn.RMSNorm(6), eqx.nn.Lambda(eqx.nn.PReLU())]
    layers += [eqx.nn.Dropout(inference=True), eqx.nn.Lambda(jnp.atleast_2d), eqx.nn.Conv1d(1, 2, 3, key=KEYS[1])]
    agrees(eqx.nn.Sequential([*layers, eqx.nn.AvgPool1d(2, 2), eqx.nn.GroupNorm(1, 2)]))


STEPS = [
    lambda w, a, b: w @ a,
    lambda w, a, b: a + b,
    lambda w, a, b: jnp.tanh(a) * b,
    lambda w, a, b: jax.nn.elu(a - w[0]),
    lambda w, a, b: jax.nn.softmax(a) + b[2],
    lambda w, a, b: jnp.concatenate([a[1:3], b[::2]]),
    lambda w, a, b: jnp.where(a > b + 0.1, a, w[1] * b),
    lambda w, a, b: (a - a.mean()) / jnp.sqrt(b.var() + 1),
    lambda w, a, b: jnp.sin(a.reshape(2, 2).T @ b.reshape(2, 2)).ravel(),
    lambda w, a, b: a.at[1].set(b.max())[::-1] @ jax.nn.softplus(w),
]


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(range(len(STEPS))), st.integers(0, 9)), min_size=3, max_size=8))
def test_random_compositions_run_as_jax_evaluates_them(steps):
    def function(w, x):
        values = [x]
        for step, other in steps:
            values.append(STEPS[step](w, values[-1], values[other % len(values)]))
        return values[-1]

    graph = agrees(module := Weighted(function), tolerance=1e-11)
    model = sg.Model().add("net", sg.SampledNetwork(module, 1.0, inputs=4))
    for i, column in enumerate(POINTS.T):
        model.add(f"u{i}", sg.Source(sg.Signal(column, 1.0))).wire(f"u{i}.y", f"net.u[{i}]")
    ticks = sg.simulate(model, duration=len(POINTS) - 1, dt=1.0)["net.y"]
    np.testing.assert_allclose(ticks[:-1], graph(POINTS)[:-1], rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize(("module", "inputs"), [(Convex(), 2), (Residual(norm=True), 2), (Gated(), 6)], ids=range(3))
def test_gradients_pass_through_the_folded_constants(module, inputs):
    graph, x = graph_of(module, inputs), jnp.linspace(-1, 1.2, inputs)
    ours = eqx.filter_jit(eqx.filter_grad(lambda each: graph(x, fold(each, inputs), jnp).sum()))(module)
    theirs = eqx.filter_jit(eqx.filter_grad(lambda each: flat(each)(x).sum()))(module)
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)
    assert not jax.config.jax_enable_x64


def test_the_stages_do_not_depend_on_the_values_of_the_weights():
    module = Weighted(lambda w, x: w[0] * jnp.tanh(w @ x + w[1]))
    graph = graph_of(module, 4)
    scaled = lambda scale: eqx.tree_at(lambda each: each.weights, module, scale * module.weights)  # noqa: E731
    assert [c.shape for c in graph_of(scaled(0.0), 4).constants] == [c.shape for c in graph.constants]
    for batch, constants in zip(jax.vmap(lambda s: fold(scaled(s), 4))(jnp.arange(3.0)), graph.constants, strict=True):
        np.testing.assert_allclose(batch, np.arange(3)[:, None, None] * constants, rtol=1e-6)


def test_numbers_and_masks_in_a_module_are_part_of_its_structure():
    class Masked(eqx.Module):
        weights: jax.Array
        mask: np.ndarray
        factor: float

        def __call__(self, x):
            return self.factor * self.weights * x[self.mask]

    for mask, factor, expected in (([0, 1], 2.0, [6, 10]), ([1, 1], 2.0, [10, 10]), ([1, 1], 3.0, [15, 15])):
        assert graph_of(Masked(jnp.ones(2), np.array(mask), factor), 2)(np.array([3.0, 5])).tolist() == expected


def test_the_law_of_bouc_and_wen_is_known_to_be_continuous():
    stages = graph_of(sg.BoucWenNetwork(5, 60, 80, 20, 1.3), 3).stages
    assert all(isinstance(stage, Elementwise) for stage in stages)
    assert not any(may_jump(s.law, {f"p{i}": row[0] for i, row in enumerate(s.constants)}) for s in stages)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: jnp.sort(x)[0], "'sort'"),
        (lambda x: x[jnp.argmax(x)], "'argmax'"),
        (lambda x: x[(x[0] > 0).astype(int)], "'dynamic_slice' to an index"),
        (lambda x: lax.while_loop(lambda h: h < 1, lambda h: h + 1, x[0]), "'while'"),
        (lambda x: jnp.fft.fft(x).real[0], "complex"),
        (lambda x: lax.bitcast_convert_type(x, jnp.int64)[0], "'bitcast_convert_type'"),
        (lambda x: lax.fori_loop(0, 1000, lambda _, h: jnp.sin(h), x[0]), "'scan' of 1000"),
        (lambda x: jnp.cumsum(jnp.tile(x, 2000))[-1], "4,000,000 weights"),
        (lambda x: x[0] if x[1] > 0 else 0.0, "TracerBoolConversionError"),
        (eqx.nn.Linear(3, 1, key=KEYS[0]), "vector of 2 values"),
        (lambda x: x, "returns 2 value"),
        (lambda x: None, "returns nothing"),
        (Weighted(lambda w, x: jnp.log(-(w[0, :2] ** 2)) @ x), "not finite"),
        (eqx.nn.MLP, "one Equinox module"),
        (None, "needs a module"),
    ],
    ids=range(15),
)
def test_what_cannot_run_is_refused_by_name(function, words):
    with pytest.raises(sg.Error, match=words):
        sg.Network(function)


@pytest.mark.parametrize("name", ["relu", "elu", "gelu", "identity", "sin"])
def test_a_plain_perceptron_is_known_by_its_laws(name):
    function = getattr(jax.nn, name, None) or ACTIVATIONS[name]
    block = sg.Network(eqx.nn.MLP(2, 1, 3, 2, function, use_final_bias=name != "relu", key=KEYS[0]))
    twin = as_perceptron(block)
    assert (twin.activation, twin.final_activation) == (name, "identity")
    np.testing.assert_allclose(twin.force(*POINTS.T[:2]), block.force(*POINTS.T[:2]), atol=1e-14)


def test_other_modules_are_not_taken_for_perceptrons():
    nearly = eqx.nn.MLP(2, 1, 3, 1, lambda x: jax.nn.leaky_relu(x, 0.01000001), key=KEYS[0])
    assert as_perceptron(sg.Network(nearly)) is None
    assert as_perceptron(sg.Network(Residual())) is None
