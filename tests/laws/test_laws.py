"""Random expressions: the kernel, the tracer and the calculus against NumPy on plain numbers."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swaygraph as sg
from swaygraph.laws.calculus import derivative, terms
from swaygraph.laws.expression import evaluate, parameter, variable
from swaygraph.laws.kernel import kernel
from swaygraph.laws.tracing import trace
from swaygraph.native.jit import entry
from swaygraph.native.memory import Floats, Ints
from swaygraph.native.simd import call

X, Y, K = variable("x"), variable("y"), parameter("k")
RNG = np.random.default_rng(0)
VALUES = {"x": RNG.normal(size=64), "y": RNG.normal(size=64), "k": 0.7}

UNARY = [
    np.tanh,
    np.sin,
    np.arctan,
    lambda a: np.interp(a, [-1, 0.2, 0.5], [3, -1, 2]),
    abs,
    lambda a: -a,
    lambda a: a**3,
    lambda a: np.exp(-a * a),
    lambda a: np.log(2 + a * a),
]
BINARY = [np.add, np.subtract, np.multiply, np.minimum, np.copysign, lambda a, b: a / (1 + b * b)]
BINARY += [lambda a, b: np.where(a < 0.3, a, b), lambda a, b: abs(a + 0.1) ** (1.5 + np.tanh(b))]
formulas = st.recursive(
    st.sampled_from([lambda x, y, k: x, lambda x, y, k: y, lambda x, y, k: k * x, lambda x, y, k: y - k]),
    lambda inner: (
        st.builds(lambda f, a: lambda *v: f(a(*v)), st.sampled_from(UNARY), inner)
        | st.builds(lambda f, a, b: lambda *v: f(a(*v), b(*v)), st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=6,
)


@entry
def apply(address: int, work: Floats, table: Ints, numbers: Floats) -> int:
    return call(address, work, table, numbers, work)


def compiled(law, values):
    code, names, constants = kernel(law)
    size = len(values["x"])
    work = np.concatenate([np.zeros(size), *(values[name] for name in names)])
    table = np.array([size, 0, *range(0, len(work), size)], dtype=np.int64)
    numbers = np.tile(np.repeat([float(evaluate(c, values)) for c in constants] or [0.0], 8), size // 8)
    apply(code.address, work, table, numbers)
    return work[:size]


@given(formulas)
def test_compiled_and_traced_values(formula):
    law, expected = formula(X, Y, K), formula(*VALUES.values())
    np.testing.assert_allclose(evaluate(law, VALUES), expected, rtol=1e-12, atol=1e-13)
    np.testing.assert_allclose(compiled(law, VALUES), expected, rtol=1e-11, atol=1e-12)


@settings(max_examples=100)
@given(formulas)
def test_terms_add_up_and_derivatives_match_differences(formula):
    law = formula(X, Y, K)
    total = sum(evaluate(factor * term, VALUES) for factor, term in terms(law))
    np.testing.assert_allclose(total, formula(*VALUES.values()), rtol=1e-11, atol=1e-12)
    for name in VALUES:
        ahead, behind = (formula(*(VALUES | {name: VALUES[name] + step}).values()) for step in (1e-6, -1e-6))
        close = np.isclose(evaluate(derivative(law, name), VALUES), (ahead - behind) / 2e-6, rtol=1e-5, atol=1e-6)
        assert close.mean() > 0.95  # a point may straddle a kink


@pytest.mark.parametrize("function", [np.exp, np.tanh, np.log])
def test_elementary_functions_across_their_range(function):
    x = np.append(
        RNG.choice([-1, 1], 7992) * 10 ** RNG.uniform(-12, 2.8, 7992), [0, 1, -1, 1e-300, 690, -690, np.nan, 2]
    )
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(function(X), {"x": x}), function(x), rtol=4e-15)


@pytest.mark.parametrize(
    "function",
    [np.exp, np.log, np.tanh, np.log1p, np.expm1, np.cbrt, np.sign, np.ceil]
    + [lambda x, f=f: f(x, 0.5) for f in (np.minimum, np.maximum, np.heaviside)]
    + [lambda x: np.hypot(x, x), lambda x: abs(x) ** 0.3, lambda x: x**-1.0, lambda x: 2.0**x],
    ids=range(15),
)
def test_the_ends_of_the_range_of_floats(function):
    x = np.array([0, 5e-324, 3e-310, 1e-200, 705, 709.5, 720, 744, 800, 1e200, 1e306, 1.2e308, np.inf, np.nan, 1, 2])
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(function(X), {"x": x}), function(x), rtol=2e-13, atol=1e-323)


def test_powers_with_mixed_exponents():
    x, y = RNG.normal(size=800) * (RNG.random(800) > 0.1), RNG.choice([0, 0.2, 0.5, 1, 1.5, 2, 3, 4, 5, 7.7], 800)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(compiled(X**Y, {"x": x, "y": y}), x**y, rtol=2e-14)


@pytest.mark.parametrize("n", [-7.3, -2, -0.7, 1e-9, 0.3, 0.5, 1.3, 1.5, 2.5, 2.7, 4, 5, 10, 15, 15.5, 16, 19.9])
def test_powers_against_the_c_library(n):
    reach, rng = 140 / max(1, abs(n)), np.random.default_rng(1)
    x = np.append(10 ** rng.uniform(-reach, reach, 4000), rng.uniform(0.5, 2, 4000))
    for exponent in (K, n):
        np.testing.assert_allclose(compiled(X**exponent, {"x": x, "k": n}), [math.pow(a, n) for a in x], rtol=1e-14)


def awkward_powers():
    """Every pair of an awkward base and an exponent, shuffled so that each vector holds several kinds."""
    x = np.array([0, 5e-324, 3e-310, 2.3e-308, 1e-200, 1e-31, 0.7, 1, 1.4, 2, 1e31, 1e200, 1.7e308, np.inf, np.nan, 3])
    n = [-1100, -3, -2, -1, -0.7, 0, 0.3, 0.5, 1, 1.3, 1.5, 2, 2.5, 3, 5, 10, 15, 16, 17, 900.5, 1100, 1e300]
    return np.random.default_rng(2).permutation([(a, b) for a in (*x, *-x) for b in n]).T


def test_powers_at_the_ends_of_the_range_of_floats():
    x, y = awkward_powers()
    with np.errstate(all="ignore"):
        expected = np.where((x < 0) & (y % 1 != 0), np.nan, x**y)
        np.testing.assert_allclose(compiled(X**Y, {"x": x, "y": y}), expected, rtol=2e-13, atol=1e-323)
        np.testing.assert_allclose(compiled(abs(X) ** Y, {"x": x, "y": y}), abs(x) ** y, rtol=2e-13, atol=1e-323)


def test_a_power_does_not_depend_on_the_other_lanes():
    x, y = awkward_powers()
    alone = compiled(X**Y, {"x": np.repeat(x, 8), "y": np.repeat(y, 8)})[::8]
    np.testing.assert_array_equal(compiled(X**Y, {"x": x, "y": y}), alone)


def test_branches_are_traced():
    def law(x, y):
        if x > 0 and y > 0:
            return max(x, y)
        return -1 if x < y or not x < -1 else min(x, y, 0)

    (traced,) = trace(lambda: law(X, Y), "law")
    assert evaluate(traced, VALUES).tolist() == list(map(law, VALUES["x"], VALUES["y"]))


def endless(x):
    while x > 0:
        x = x - 1
    return x


@pytest.mark.parametrize(
    ("law", "message"), [(math.tanh, "np.tanh"), (endless, "branches too often"), (np.i0, "np.i0")]
)
def test_what_cannot_be_traced(law, message):
    with pytest.raises(sg.Error, match=message):
        trace(lambda: law(X), "law")
