"""A user's law gives what Python and NumPy give on floats, or is refused. They supply every expected value."""

import copy
import functools
import itertools
import math
import random
import time

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

import swaygraph as sg
from swaygraph.laws.expression import evaluate
from tests.blocks.specimens import SPECIMENS
from tests.laws.test_laws import compiled

RNG = np.random.default_rng(1)
W, B = RNG.normal(size=(9, 2)), RNG.normal(size=9)
POINTS = np.array([*itertools.product([-2, -0.5, 0, 1, 2], repeat=2), *RNG.normal(0, 2, (39, 2))])
NAMES = {"np": np, "sg": sg, "math": math, "copy": copy, "special": scipy.special, "W": W, "B": B}


def block(function):
    class Own(sg.Block):
        k: float = 0.7
        w: sg.Array = W
        knots: sg.Array = (-1, 0, 0, 2)

        inputs = ("x", "y")

        def output(self, x, y):
            return function(x, y, self.k, self.w, self.knots)

    return Own()


def written(body):
    """A block from the statements in `body`, or from one expression."""
    space = dict(NAMES)
    lines = (body if "return " in body else f"return {body}").replace("\n", "\n    ")
    exec(f"def law(x, y, k, w, knots):\n    {lines}", space)
    return block(space["law"])


def assert_as_plain(own, least=32):
    """At each point where the law gives a real number. The kernel is run, and so is the expression in NumPy."""
    values = own.parameters() | {"x": POINTS[:, 0].copy(), "y": POINTS[:, 1].copy()}
    laws, plain = own.law("output"), {}
    for i, point in enumerate(POINTS.tolist()):
        try:
            with np.errstate(all="ignore"):
                result = np.atleast_1d(own.output(*point))
        except (ArithmeticError, TypeError):
            continue
        if np.isrealobj(result):
            plain[i] = result.astype(float)
    assert len(plain) >= least
    for law, expected in zip(laws, np.transpose(list(plain.values())), strict=bool(plain)):
        results = [evaluate(law, values) + np.zeros(len(POINTS))] + ([compiled(law, values)] if law.variables else [])
        for result in results:
            np.testing.assert_allclose(result[list(plain)], expected, rtol=1e-9, atol=1e-12)


ACCEPTED = """
np.mean(w * x, axis=0)[1], np.mean(w * x > y, axis=0)[0], (w * y).mean(axis=1, keepdims=True)[2, 0], np.mean(w, 0)[1]
np.diff(np.array([x, y, k]) > 0)[1], np.diff(w * x > y, 2, axis=0)[3, 1], np.diff(knots > x, prepend=True)[0]
np.diff(knots > x, prepend=0)[1], np.diff(w * x, axis=1, append=y)[2, 1], np.diff(knots * x, 2, prepend=[y, k])[1]
np.clip(40 * x, max=1, min=-1), np.clip(x, a_max=1, a_min=-1), np.clip(x, None, 1), np.clip(x, min=y), np.clip(1, x, y)
np.interp(x, fp=[3, -1, 2], xp=[-1, 0, 1]), np.interp(x, [0, 1], [2, 3], right=9, left=y), np.interp(x, [1], [2])
np.interp(x, [-1, 1, 1, 2], [0, 1, 5, 6]), np.interp(x, knots, [0, 1, 5, y]), np.interp(B * x, [0, 1], [2, 3]).sum()
isinstance(x, float), np.isscalar(x), isinstance(x > 0, bool), isinstance(np.sin(x), np.floating), np.ndim(x)
isinstance(w, np.ndarray), isinstance(x, np.ndarray), hasattr(x, "shape"), hasattr(x, "__len__"), x is None, x == "a"
x in (1, 2), x not in [y, 0], (x > 0) + (y > 0), (x > 0) - (x < 0), (np.sin(x) > 0) + (y > 0), -(x > 0)
(x > 0) & (y > 0), (x > 0) | (y > 0), (x > 0) ^ (y > 0), ~(np.sin(x) > 0), np.logical_xor(x, y)
x and y, x or y, not x, -1 < x <= y
float(x > 0), int(y > 0), [3, 5][x > y], copy.deepcopy(x), x.real
sorted([x, y, k])[1], max(x, y, key=abs), min([x, y], key=lambda each: -each)
x if k > 0.5 else y, (-2) ** np.floor(x), x ** -2, np.float32(0.5) * np.tanh(x)
np.minimum(np.sqrt(x), 1), np.maximum(np.log(x), y), np.clip(np.sqrt(y), 0, 1), min(np.sqrt(x), 1), max(1, np.sqrt(x))
0 * np.log(x), np.sqrt(x) * 0, 0 / np.abs(x), 0 * x, np.isnan(np.sqrt(x)), np.isfinite(np.log(x))
np.tanh(W @ np.array([x, y]) + B)
np.tanh(W @ [x, y] + B)
np.einsum("ij,j->i", w, np.array([x, y]))[:3] + np.cross(np.array([x, y, 1]), B[:3])
np.linalg.norm([x, y]), np.sum([x, y]), np.max([x, y]), np.mean([np.sin(x), y]), np.dot([1, 2], [x, y])
np.sign(w @ np.array([x, y]))
np.sign(W @ np.asarray((x, y), dtype=float))
np.clip(B * x, None, 0.3) + np.clip(x + B, max=1, min=y) + (B * y).clip(-1, 1) + sg.clip(B * x, 0, 1)
np.where(W @ np.array([x, y]) > 0, B * x, 0) + np.where(x > 0, B, y) + np.maximum(W.dot(np.array([x, y])), 0)
np.sum(B * x), np.max(B * x), (B + y).min(), np.mean(B * x), np.prod(B + x), np.dot(B, B * x), (B * x).mean()
np.sum(B * x > 0), np.any(B * x > 1), (B + x > -1).all(), np.mean(B > x), (B > x).astype(float) @ B
np.add.reduce(B * x), np.maximum.reduce(B * x, initial=1), np.maximum.accumulate(B * x)[4], np.cumsum(B * y)[3]
np.linalg.norm(B * x + y), np.linalg.norm(np.array([x, y]), 1), np.linalg.norm(np.array([x, y]), np.inf)
np.linalg.norm(w * x, axis=1) + np.sum(w * y, axis=1) + np.max(w + x, axis=-1, keepdims=True)[:, 0] + np.sum(w * x)
np.polyval([1, 2, 3], x), np.polyval(knots, y), np.inner(B * x, B), np.trace(np.outer(knots, knots * x))
np.sign(np.concatenate([B * x, [y, 1]])) + np.append(np.hstack([x, B * y]), x)
np.diff(np.stack([x, y, x * y])) + np.vstack([w * x, B[:2]]).T[:, 3] + np.roll(np.flip(w[0] * y), 1)
np.squeeze(np.reshape(np.transpose(w * x), (1, -1)))[:4] + np.ravel(np.diag(w[0] * y)) + np.tile(w[1], 2)
np.take(np.repeat(np.copy(knots) * x, 2), [1, 7]) + np.diagonal(np.atleast_2d(w * y)) + np.atleast_1d(x) + np.size(w)
np.sort(np.array([x, y, 1]))[1], np.argmax(np.array([x, y])), np.argmin(np.array([x, y])), np.shape(w)[0]
np.divide(x, y, out=np.zeros_like(x), where=y != 0) + np.ones_like(y)
z = np.array([x, y]); z *= 2; z[0] = z[0] if x > 0 else y > 0; np.abs(z, out=z); return z
""".strip().splitlines()
ACCEPTED += ["with np.errstate(all='ignore'):\n    return np.where(x != 0, 1 / np.abs(x), 0) + 1 / (1 + y * y)"]


@pytest.mark.parametrize("body", ACCEPTED)
def test_as_plain_python(body):
    assert_as_plain(written(body))


def caught(statement, handler="except"):
    return f"try:\n    return {statement}\n{handler}:\n    return 0"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("x in {1, 2}", "a set"),
        ("{1: 3, -1: 4}.get(np.sign(x), 0)", "a dict"),
        ("x if type(x) is float else 0", "`type` or `is`"),
        ("1 if (x > 1) is True else 0", "`type` or `is`"),
        ("x if y != 7.25 or type(x) is float else 0", "y=7.25"),
        (caught("math.tanh(x)"), "use NumPy"),
        (caught("special.erf(x)", "except TypeError"), "np.erf"),
        (caught("x.is_integer()", "except Exception"), "is_integer"),
        (caught("1 / (x - 3 * k)", "except ZeroDivisionError"), "`try`"),
        (caught("x**400", "except OverflowError"), "`try`"),
        ("with np.errstate(all='raise'):\n    " + caught("np.log(x)").replace("\n", "\n    "), "`try`"),
        ("np.max([np.sqrt(x), 1.0])", "not lists"),
        ("np.tanh(x > 0)", "three digits"),
        ("round(x)", "np.floor"),
        ("int(x)", "np.floor"),
        ("x % 2", "np.floor"),
        ("divmod(3, x)", "np.floor"),
        ("B[np.sum(B > x)]", "an index"),
        ("~(x > 0)", "logical_not"),
        ("((x > 0) + (y > 0)) & 1", "only conditions"),
        ("x | y", "unsupported operand"),
        ("np.interp(x, [1, 0], [2, 3])", "rising knots"),
        ("np.interp(x, [0, 1], [2, 3], period=2)", "period="),
        ("np.add(x, y, where=x > 0)", "where="),
        ("np.add(B, x, out=np.zeros(9))", "out="),
        ("np.add(x, y, dtype=np.float32)", "dtype="),
        ("(B * x).astype(int)", "int64"),
        ("np.nan_to_num(np.sqrt(B * x))", "np.nan_to_num"),
        ("np.emath.sqrt(x)", "np.sqrt"),
    ],
)
def test_refused_with_the_cause(body, cause):
    with pytest.raises(sg.Error, match=f"Own.output cannot be compiled: .*{cause}"):
        written(body).law("output")


def test_a_caught_refusal_points_at_its_line():
    def law(x, *_):
        try:
            return math.tanh(x)
        except TypeError:
            return 0

    with pytest.raises(sg.Error, match=r'test_plain_python.py", line \d+\n    return math.tanh\(x\)'):
        block(law).law("output")
    assert isinstance(np.array, type(len))  # NumPy is as it was


def remembering():
    last = [0.0]

    def law(x, *_):
        before, last[0] = last[0], x
        return before

    return law


@pytest.mark.parametrize(
    "law",
    [
        lambda x, *_: x + np.random.normal(),
        lambda x, *_: 0 if np.random.rand() < 1e-9 else x,
        lambda x, *_: 0 if random.random() < 1e-9 else x,
        lambda x, *_: 0 if RNG.random() < 1e-9 else x,
        lambda x, *_: 0 if np.random.default_rng().random() < 1e-9 else x,
        lambda x, *_: x if time.time() > 0 else 0,
        lambda x, *_, calls=itertools.count(): x * next(calls),  # noqa: B008
        lambda x, *_, calls=itertools.count(): x if next(calls) < 20 else 0,  # noqa: B008
        remembering(),
    ],
    ids=range(9),
)
def test_an_impure_law_is_refused(law):
    with pytest.raises(sg.Error, match="may depend only on its arguments"):
        block(law).law("output")


def test_numbers_from_a_seed_are_fixed():
    assert_as_plain(block(lambda x, *_: x * np.random.default_rng(0).normal()))


def test_one_path_leaves_nothing_for_the_next():
    class Own(sg.Block):
        k: float

        inputs = sg.vector("u", 2)

        @functools.cached_property
        def size(self):
            return self.k if self.k > 0 else -self.k

        def output(self, u):
            u *= self.size
            return max(u[0], u[1])

    (law,) = Own(1).law("output")
    assert evaluate(law, {"k": -2.0, "u[0]": 1.0, "u[1]": 3.0}) == 6


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_subclass_has_the_laws_of_its_base(name):
    base = SPECIMENS[name]()
    own = copy.copy(base)
    object.__setattr__(own, "__class__", type("Own", (type(base),), {}))
    values = base.parameters() | {
        each: np.random.default_rng(i).normal(size=8) for i, each in enumerate(base.variables)
    }
    for method in ("force", "energy", "output", "rates", "update", "start", "settle", "events"):
        if callable(getattr(base, method, None)) and not isinstance(base, sg.Network):  # it is made of matrices
            for ours, theirs in zip(base.law(method), own.law(method), strict=True):
                np.testing.assert_allclose(evaluate(theirs, values), evaluate(ours, values), rtol=1e-12)


FORMS = """
-{0}; abs({0}); {0} ** 2; np.tanh({0}); np.sqrt({0}); np.log(abs({0})); np.sign({0}); np.floor({0}); (not {0})
{0} + {1}; {0} - {1}; {0} * {1}; {0} / {1}; {0} < {1}; {0} == {1}; {0} and {1}; {0} or {1}; min({0}, {1})
np.maximum({0}, {1}); np.hypot({0}, {1}); ({0} > 0) & ({1} > 0); ({0} > 0) + ({1} < 1); {0} in ({1}, 1)
{0} if {1} else {2}; {0} < {1} <= {2}; np.where({0}, {1}, {2}); np.clip({0}, max={1}, min={2}); max({0}, {1}, key=abs)
np.interp({0}, fp=[1, 4, -2], xp=[-1, 1, 1], left={1}); np.tanh(W @ np.array([{0}, {1}]) + B).max()
np.sum(np.where(B > {0}, {1}, 0)); {0} if isinstance({1}, float) else {2}; {0} if np.isscalar({1}) else {2}
{0} % {1}; {0} in {{1, 2}}; {0} if type({1}) is float else 3; ~({0} > 0)
"""
sources = st.recursive(
    st.sampled_from(["x", "y", "x", "y", "k", "0", "2", "0.5"]),
    lambda inner: st.builds(
        lambda form, *parts: f"({form.strip().format(*parts)})",
        st.sampled_from(FORMS.strip().replace("\n", ";").split(";")),
        *[inner] * 3,
    ),
    max_leaves=12,
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_laws():
    accepted = []

    @settings(max_examples=150)
    @given(sources)
    def check(source):
        try:
            assert_as_plain(written(f"x + {source}"), least=0)
        except sg.Error:
            accepted.append(False)
        else:
            accepted.append(True)

    check()
    assert np.mean(accepted) > 0.6
