"""exp, log, tanh and powers from arithmetic alone, so that they run in SIMD lanes; the C library's do not.

Besides arithmetic they use the operations that `emit.py` adds: four on a double's bits, `fmuladd`, `branch` and
`apart`. exp, log and tanh are within a few units in the last place. A power is within 1e-14 of its value for exponents
up to 20, and within 2e-13 near the ends of the range of floats.
"""

import functools
import math
from collections.abc import Callable, Sequence

from numpy.polynomial import Chebyshev, Polynomial

from swaygraph.laws.expression import ONE, ZERO, Expr, expression, fold, node
from swaygraph.laws.functions import clip, copysign, sqrt, where

_ROUNDER = 1.5 * 2.0**52  # adding this leaves the nearest integer in the lowest bits
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10  # ln 2 less the high part


def _horner(x: Expr, coefficients: Sequence[float]) -> Expr:
    return functools.reduce(lambda total, c: total * x + c, reversed(coefficients), ZERO)


def _reduced(x: Expr, degree: int) -> tuple[Expr, Expr, Expr]:
    """(k + _ROUNDER, even, odd) with exp(x) = 2^k (even + odd) / (even - odd), a Pade approximant."""
    shifted = x * (1 / math.log(2)) + _ROUNDER
    k = shifted - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    pade = [math.comb(degree, j) / math.perm(2 * degree, j) for j in range(degree + 1)]
    return shifted, _horner(r * r, pade[::2]), r * _horner(r * r, pade[1::2])


def _exp(x: Expr) -> Expr:
    """2^k is applied in two parts, since at the ends of the range it is not itself a normal float."""
    shifted, even, odd = _reduced(clip(x, -746, 710), 6)
    first, second = node("two_to_the", shifted + where(x < 0, 64, -64)), where(x < 0, 2.0**-64, 2.0**64)
    return first * ((even + odd) / (even - odd)) * where(x < -746, 0, second)


def _tanh(x: Expr) -> Expr:
    shifted, even, odd = _reduced(clip(x + x, -40, 40), 5)
    scale = node("two_to_the", shifted)
    return ((scale - 1) * even + (scale + 1) * odd) / ((scale + 1) * even + (scale - 1) * odd)


def _log_positive(x: Expr) -> Expr:
    """k ln 2 + 2 atanh((m - 1) / (m + 1)), with x = 2^k m and m within a factor of sqrt(2) of 1."""
    inward = where(x < 1, 2.0**64, 2.0**-64)  # the bits of the smallest and largest floats follow other rules
    k, m = node("exponent", x * inward) + where(x < 1, -64, 64), node("mantissa", x * inward)
    s = (m - 1) / (m + 1)
    series, s2 = [2 / (2 * j + 1) for j in range(10)], s * s
    return k * math.log(2) + s * (_horner(s2 * s2, series[::2]) + s2 * _horner(s2 * s2, series[1::2]))


def _log(x: Expr) -> Expr:
    return where(x > 0, where(x < math.inf, _log_positive(x), x), where(x == 0, -math.inf, math.nan))


def _branch(condition: Expr, first: Expr, second: Expr, *shared: Expr) -> Expr:
    """A `where` that skips a side which no lane takes. What both sides need is `shared`, and is computed before."""
    if condition.op == "constant":
        return first if condition.value else second
    return node("branch", condition, first, second, *shared)


def _economised(series: Sequence[float], terms: int, low: float, high: float) -> list[float]:
    """The short polynomial that equals a long power series at the Chebyshev points from `low` to `high`.

    It is the remainder after division by the Chebyshev polynomial, which is zero at those points.
    """
    remainder = Polynomial(series) % Chebyshev.basis(terms, [low, high]).convert(kind=Polynomial)
    return list(map(float, remainder.coef))


_LOG2 = _economised([2 / (2 * j + 1) / math.log(2) for j in range(14)], 7, 0, (3 - 8**0.5) ** 2)
"""log2(m) / s as a polynomial in s^2, with s = (m - 1) / (m + 1)."""
_EXP2 = [1.0, *_economised([math.log(2) ** j / math.factorial(j) for j in range(1, 20)], 10, -0.5, 0.5)]
"""2^f, which is exactly 1 at f = 0."""


def _estrin(x: Expr, coefficients: Sequence[float]) -> Expr:
    """A polynomial, summed in pairs. The processor works on all the pairs at once, unlike the steps of `_horner`."""
    terms = list(map(expression, coefficients))
    while len(terms) > 1:
        pairs = [node("fmuladd", high, x, low) for low, high in zip(terms[::2], terms[1::2])]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def _real_power(x: Expr, n: Expr) -> Expr:
    """x^n = 2^(n k + n log2 m), for x = 2^k m that is not negative and n that is not zero.

    The whole part of n k is split off first, so that a large k costs no digits. `coarse` and `whole` are integers plus
    `_ROUNDER`. Values near the ends of the range of floats, infinities and NaN go through the slower `_exp` and `_log`.
    """
    k, m = node("exponent", x), node("mantissa", x)
    s = (m - 1) / (m + 1)
    coarse = node("fmuladd", n, k, _ROUNDER)
    rest = node("fmuladd", n * s, _estrin(s * s, _LOG2), node("fmuladd", n, k, _ROUNDER - coarse))
    whole = coarse + rest
    scale = where(x == 0, where(n < 0, math.inf, 0), node("two_to_the", whole))
    in_range = where(x == 0, 1, abs(k) + 1) * where(abs(n) < 1, 1, abs(n)) < 1020
    return _branch(in_range, scale * _estrin(rest - (whole - coarse), _EXP2), node("apart", _exp(n * _log(x))))


def _signed_power(x: Expr, n: Expr) -> Expr:
    """A negative x has a power only if n is whole."""
    if x.op == "absolute":
        return _real_power(x, n)
    size, odd = _real_power(abs(x), n), n - 2 * node("floor", n / 2)
    return where(odd == 1, copysign(size, x), where(odd == 0, size, where(x < 0, math.nan, size)))


def _whole_power(x: Expr, n: Expr) -> Expr:
    """x^n for a whole n from 0 to 15: the product of x, x^2, x^4 and x^8, each where n has that binary digit."""
    product, square = ONE, x
    for place in range(4):
        product = where(node("bit", n + _ROUNDER, place), product * square, product)
        square *= square
    return product


def _power(x: Expr, n: Expr) -> Expr:
    """The exponents 0, 0.5, 1, ... 15.5 need only products and a square root, and the most common are tried first.

    A lane's own values pick its formula, so its result does not depend on the other lanes.
    """
    whole = node("floor", n)
    product = _whole_power(x, whole) * _branch(n == whole, ONE, sqrt(x))
    result = _branch(node("floor", where(n < 16, abs(n + n), 0)) == n + n, product, _signed_power(x, n))
    for exponent, cheap in ((1.5, x * sqrt(x)), (3, x * x * x), (1, x), (2, x * x)):
        result = _branch(n == exponent, cheap, result, x)
    return result


_EXPANSIONS: dict[str, Callable[..., Expr]] = {
    "exp": _exp,
    "log": _log,
    "tanh": _tanh,
    "power": _power,
    "sign": lambda x: where(x > 0, 1, where(x < 0, -1, x)),
}


def expand(root: Expr) -> Expr:
    """`root` without the functions above."""

    def visit(item: Expr, *args: Expr) -> Expr:
        return _EXPANSIONS[item.op](*args) if item.op in _EXPANSIONS else node(item.op, *args) if args else item

    return fold(root, visit)
