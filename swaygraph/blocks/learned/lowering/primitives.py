"""JAX's elementwise primitives as laws. Conditions and whole numbers are floats here, as in every law."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swaygraph.laws.expression import ONE, ZERO, Expr, exceptional, expression, fold, named, node, rebuilt
from swaygraph.laws.functions import arctan, copysign, exp, log, maximum, minimum, sign, sqrt, tanh, where

BITS = "bitcast_convert_type"
"""Stands for a float's bits. No law can compute with them, but JAX reads a sign from them, which `_shifted` finds."""

# atanh(erf(x)) / x as a polynomial in x^2 / (x^2 + 10), fitted by least squares to the error that it leaves in erf.
_ERF = [1.1283791670955146, 1.0277260330150466, 1.006806570070686, 0.3957639468808159, -0.16021314373602402]
_ERF += [0.3327733174046176, 1.5436140831878733, 1.1982159551640574, -1.2560829483253837, -5.5368131179594675]
_ERF += [15.353107921599578, -42.58911738280985, 151.21901045802952, -325.7593714169373, 400.7597187903415]
_ERF += [-269.15956026486765, 79.43925215207672]


def _erf(x: Expr) -> Expr:
    """Within 1e-14 for every x, and without a branch."""
    s = 1 - 10 / (x * x + 10)
    return tanh(x * functools.reduce(lambda total, c: total * s + c, reversed(_ERF), ZERO))


def _erfc(x: Expr) -> Expr:
    """In the tail, where 1 - erf(x) has lost its digits, this is Laplace's continued fraction in x^2."""
    far = maximum(3.5, x)
    square, rest = far * far, ZERO
    for k in range(5, 0, -1):
        rest = k * (k - 0.5) / (square + (2 * k + 0.5) - rest)
    return exceptional(far == x, far * exp(-square) / (math.sqrt(math.pi) * (square + 0.5 - rest)), 1 - _erf(x))


def _logistic(x: Expr) -> Expr:
    """1 / (1 + exp(-x)), with an exponent that is never positive, so that neither it nor its slope overflows."""
    negative = minimum(0.0, x) == x  # the solvers would take a `<` for a jump
    small = exp(exceptional(negative, x, -x))
    return exceptional(negative, small, ONE) / (1 + small)


def _log1p(x: Expr) -> Expr:
    """The second term gives back what rounding takes from 1 + x."""
    return log(1 + x) - (((1 + x) - 1) - x) / (1 + x)


def _asinh(x: Expr) -> Expr:
    side = copysign(1, x)
    return side * _log1p(side * x + x * x / (1 + sqrt(1 + x * x)))


def _atan2(y: Expr, x: Expr) -> Expr:
    turned = arctan(y / x) + where(x < 0, copysign(math.pi, y), 0)
    return where(abs(y) > abs(x), copysign(math.pi / 2, y) - arctan(x / y), where(x == 0, 0, turned))


def _equal(a: Expr, b: Expr) -> Expr:
    """For finite values, the tests for NaN and infinity have known answers."""
    if a is b:
        return ONE
    return ZERO if any(x.op == "constant" and not math.isfinite(x.value) for x in (a, b)) else a == b


def _extreme(op: str, neutral: float) -> Callable[[Expr, Expr], Expr]:
    """A constant goes first, where the compiled code needs no test for NaN."""

    def law(a: Expr, b: Expr) -> Expr:
        a, b = (b, a) if b.op == "constant" else (a, b)
        return b if a is b or a is expression(neutral) else node(op, a, b)

    return law


def _shifted(bits: Expr, places: Expr) -> Expr:
    if bits.op == BITS and places.op == "constant" and places.value in (31, 63):
        return -(copysign(1, bits.args[0]) < 0)
    return node("shift_right_arithmetic", bits, places)


def truncated(x: Expr) -> Expr:
    return copysign(node("floor", abs(x)), x)


def nonzero(x: Expr) -> Expr:
    x = x.args[0] if x.op == "negative" else x
    return x if x.op in ("less", "less_equal", "equal") else x != 0


def rounded(x: Expr, to_even: bool) -> Expr:
    whole = node("floor", abs(x))
    up = (abs(x) - whole > 0.5) | ((abs(x) - whole == 0.5) & (whole - 2 * node("floor", whole / 2) if to_even else 1))
    return copysign(whole + up, x)


def whole_power(x: Expr, n: int) -> Expr:
    return x**n if n >= 0 else 1 / x**-n


def select(which: Expr, *cases: Expr) -> Expr:
    """cases[which]."""
    if len(cases) == 2:
        return _choice(which, cases[1], cases[0])
    return functools.reduce(lambda rest, i: where(which == i, cases[i], rest), range(1, len(cases)), cases[0])


def _choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    """`where`, written without the comparison if the two sides meet. The solvers then know that it does not jump."""
    if condition.op not in ("less", "less_equal") or then is otherwise:
        return node("where", condition, then, otherwise)
    a, b = condition.args
    if a.op == "copysign" and a.args[0] is ONE and b is ZERO and then is -otherwise and otherwise.op == "absolute":
        return copysign(otherwise.args[0], a.args[1])
    if {then, otherwise} == {a, b}:
        return minimum(a, b) if then is a else maximum(a, b)
    x, edge, below, above = (a, b, then, otherwise) if b.op == "constant" else (b, a, otherwise, then)
    if edge.op == "constant" and (meeting := _at(below, x, edge)) is not None and meeting is _at(above, x, edge):
        low, high = minimum(edge, x), maximum(edge, x)
        below = replaced(below, {x: low, low: low, high: edge})  # a side may have limited x already
        above = replaced(above, {x: high, high: high, low: edge})
        # The side that holds x = 0 gets an exact zero added, and so keeps all the digits of small values.
        return below + (above - meeting) if edge.value > 0 else above + (below - meeting)
    return node("where", condition, then, otherwise)


def replaced(law: Expr, parts: Mapping[Expr, Expr]) -> Expr:
    """`law` with others in place of some of its parts."""
    return fold(law, lambda item, *args: parts[item] if item in parts else rebuilt(item, *args))


def _at(law: Expr, x: Expr, edge: Expr) -> Expr | None:
    """`law` where x is at the edge, or None if any step of it may not be finite there."""

    def visit(item: Expr, *args: Any) -> Expr | None:
        if item is x:
            return edge if math.isfinite(edge.value) else None
        if any(arg is None for arg in args) or (item.op == "divide" and args[1] is ZERO):
            return None
        if item.op == "power" and args[0] is ZERO and args[1].op != "constant":
            return None
        result = rebuilt(item, *args)
        if result.op == "constant":
            return expression(result.value + 0.0) if np.isfinite(result.value) else None  # -0.0 becomes 0.0
        return result

    return fold(law, visit)


_AS_IN_NUMPY = ["add", "sqrt", "cbrt", "square", "exp", "expm1", "log", "floor", "ceil"]
_AS_IN_NUMPY += ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
LAWS: dict[str, Callable[..., Any]] = {name: functools.partial(named, name) for name in _AS_IN_NUMPY}
LAWS |= dict.fromkeys(("copy", "stop_gradient", "name", "real", "conj", "sharding_constraint"), operator.pos)
LAWS |= {
    "add_any": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "rem": lambda a, b: a - b * truncated(a / b),
    "neg": operator.neg,
    "abs": abs,
    "sign": sign,
    "pow": operator.pow,
    "rsqrt": lambda x: 1 / sqrt(x),
    "exp2": lambda x: exp(math.log(2) * x),
    "log1p": _log1p,
    "logistic": _logistic,
    "erf": _erf,
    "erfc": _erfc,
    "atan": arctan,
    "atan2": _atan2,
    "asin": lambda x: 2 * arctan(x / (1 + sqrt((1 - x) * (1 + x)))),
    "acos": lambda x: 2 * arctan(sqrt((1 - x) / (1 + x))),
    "asinh": _asinh,
    "acosh": lambda x: log(x + sqrt((x - 1) * (x + 1))),
    "atanh": lambda x: (_log1p(x) - _log1p(-x)) / 2,
    "max": _extreme("maximum", -math.inf),
    "min": _extreme("minimum", math.inf),
    "clamp": lambda low, x, high: named("clip", x, low, high),
    "select_n": select,
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "is_finite": functools.partial(named, "isfinite"),
    BITS: lambda x: node(BITS, x),
    "shift_right_arithmetic": _shifted,
}
IF_FINITE: dict[str, Callable[..., Any]] = {
    "eq": _equal,
    "ne": lambda a, b: ~_equal(a, b),
    "is_finite": lambda x: ONE,
}
"""Shorter laws for operands that are known to be finite."""
LOGICAL: dict[str, Callable[..., Any]] = {
    "and": operator.mul,
    "or": _extreme("maximum", 0),
    "xor": operator.ne,
    "not": operator.invert,
}
"""These hold for conditions, and not for the bits of whole numbers."""
