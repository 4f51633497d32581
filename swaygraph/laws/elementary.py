"""exp, log, tanh and powers from arithmetic alone, so that they run in SIMD lanes; the C library's do not.

Besides arithmetic they use three operations on a double's bits, and `shortcut`: a `where` that skips its last
argument when the condition holds in every lane. Each is within a few units in the last place.
"""

import functools
import math
from collections.abc import Callable, Sequence

from swaygraph.laws.expression import ZERO, Expr, fold, node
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
    k = node("exponent", x * where(x < 1, 2**64.5, 2**-63.5))
    m = x * inward * node("two_to_the", _ROUNDER - k)
    k += where(x < 1, -64, 64)
    s = (m - 1) / (m + 1)
    series, s2 = [2 / (2 * j + 1) for j in range(10)], s * s
    return k * math.log(2) + s * (_horner(s2 * s2, series[::2]) + s2 * _horner(s2 * s2, series[1::2]))


def _log(x: Expr) -> Expr:
    return where(x > 0, where(x < math.inf, _log_positive(x), x), where(x == 0, -math.inf, math.nan))


def _power(x: Expr, n: Expr) -> Expr:
    result = where(n == 0, 1, _exp(n * _log(abs(x))))
    if x.op != "absolute":
        odd = n - 2 * node("floor", n / 2)
        result = where(odd == 1, copysign(result, x), where(odd == 0, result, where(x < 0, math.nan, result)))
    for exponent, cheap in ((0.5, sqrt(x)), (1.5, x * sqrt(x)), (3, x * x * x), (1, x), (2, x * x)):
        matches = n == exponent
        if matches.op != "constant":
            result = node("shortcut", matches, cheap, result)
        elif matches.value:
            return cheap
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
