"""The ramps and bumps of a law: short stretches of an argument over which it is far steeper than all around.

They are looked for at the law's *knots*, which its expression gives: the corners of `clip` or `abs`, the middle and the
edges of `tanh` or `exp`, and the places where the two parts of a divisor are equally large.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from swaygraph.laws.expression import ONE, ZERO, Expr, evaluate, expression, fold, node, rebuilt, variable, walk

_COMPARING = ("minimum", "maximum", "less", "less_equal")
_DISTANCES = np.array([0.5, 1, 4, 16, 64, 256, 1024])  # from a knot, in terms of the distance to the next
_STEEPER = 3
_PROBES = (0.7, 0.0, -1.3)  # values of the law's other variables
_AT_ONCE = 10_000_000  # numbers that one evaluation holds


class Knots(NamedTuple):
    """The `places` of some knots on an `argument`, and the `law` with the variable "argument" in the place of that."""

    argument: Expr
    places: tuple[Expr, ...]
    law: Expr


class Features(NamedTuple):
    """An entry for each knot that lies on a ramp or a bump."""

    instance: np.ndarray
    place: np.ndarray
    gap: np.ndarray
    """The distance to the next knot."""
    width: np.ndarray
    """The distance beyond which the law is no longer steep."""
    bump: np.ndarray
    """Whether the law both rises and falls there."""
    level: np.ndarray
    """Whether it is about equal on the two sides."""


@functools.cache
def knots(law: Expr, fixed: frozenset[str]) -> tuple[Knots, ...]:
    """For each argument that has several. The variables that are `fixed` stay constant through a run."""
    law, found = fold(law, lambda item, *args: _plainer(rebuilt(item, *args), fixed)), dict[Expr, dict[Expr, None]]()
    for item in (item for item in walk(law) if item.args and item.variables - fixed):
        for term, value in _bends(item, fixed):
            for argument, place in _solved(term, value, fixed):
                found.setdefault(argument, {ZERO: None} if argument.op == "multiply" else {})[place] = None

    def along(argument: Expr) -> Expr:
        return fold(law, lambda item, *args: variable("argument") if item is argument else rebuilt(item, *args))

    return tuple(Knots(each, tuple(places), along(each)) for each, places in found.items() if len(places) > 1)


def bend_places(law: Expr) -> dict[Expr, list[Expr]]:
    """For each argument, all the places at which the law bends, or at which a root or logarithm begins."""
    found, fixed = dict[Expr, list[Expr]](), frozenset[str]()
    for item in (item for item in walk(law) if item.args and item.variables):
        for term, value in [*_bends(item, fixed), *[(item.args[0], ZERO)] * (item.op in ("sqrt", "power", "log"))]:
            for argument, place in _solved(term, value, fixed):
                found.setdefault(argument, []).append(place)
    return found


def _plainer(item: Expr, fixed: frozenset[str]) -> Expr:
    """The same, with sgn(x) x as |x|, (a x) x as a (x x), and a `clip` whose limits move as one from 0 to 1."""
    if item.op == "multiply":
        for side, x in (item.args, item.args[::-1]):
            if side.op in ("sign", "copysign", "where") and any(side is each for each in _signs(x)):
                return abs(x)
        (a, x), (b, y) = (_scaled(arg, fixed) for arg in item.args)
        if x is y and x.variables - fixed:
            return a * b * (x * x)
    if item.op == "minimum" and item.args[1].op == "maximum":
        high, (low, x) = item.args[0], item.args[1].args
        if high.variables - fixed and low.variables - fixed:
            return low + (high - low) * node("minimum", 1, node("maximum", 0, (x - low) / (high - low)))
    return item


def _scaled(term: Expr, fixed: frozenset[str]) -> tuple[Expr, Expr]:
    """A term as a factor that does not move, and the rest."""
    inner, other = _parts(term, fixed) or (term, ONE)
    if term.op == "negative":
        inner, other = term.args[0], -ONE
    elif term.op == "divide" and inner is term.args[0]:
        other = 1 / other
    elif term.op != "multiply" or inner is term:
        return ONE, term
    factor, rest = _scaled(inner, fixed)
    return factor * other, rest


def _sums(term: Expr) -> list[Expr]:
    """The sums among a term's factors."""
    if term.op in ("multiply", "negative"):
        return [each for arg in dict.fromkeys(term.args) for each in _sums(arg)]
    return [term] * (term.op == "add")


def _signs(x: Expr) -> list[Expr]:
    below, above = [x < 0, x <= 0], [x > 0, x >= 0]
    choices = [*(node("where", each, -1, 1) for each in below), *(node("where", each, 1, -1) for each in above)]
    return [node("sign", x), node("copysign", 1, x), *choices]


def _parts(item: Expr, fixed: frozenset[str]) -> tuple[Expr, Expr] | None:
    """The argument that moves and the one that does not, if it has one of each."""
    moving = [bool(arg.variables - fixed) for arg in item.args]
    return (item.args[moving[1]], item.args[moving[0]]) if sorted(moving) == [False, True] else None


def _bends(item: Expr, fixed: frozenset[str]) -> Iterator[tuple[Expr, Expr]]:
    """Terms, and the values of them at which this operation changes its character."""
    if item.op in ("tanh", "arctan", "exp"):
        yield from ((item.args[0], expression(value)) for value in (-1, 0, 1))
    elif item.op in ("absolute", "sign", "copysign"):
        yield item.args[-1], ZERO
    elif item.op in _COMPARING and (parts := _parts(item, fixed)):
        yield parts
    elif item.op in ("divide", "sqrt", "power", "log"):
        for inner in _sums(item.args[item.op == "divide"]):
            if parts := _parts(inner, fixed):
                yield from (parts, (parts[0], ZERO))


def _solved(term: Expr, value: Expr, fixed: frozenset[str]) -> Iterator[tuple[Expr, Expr]]:
    """The innermost argument that decides whether a term has this value, with each place at which it does."""
    if not term.variables - fixed:
        return
    if term.op == "multiply" and value is ZERO:
        yield from (each for factor in dict.fromkeys(term.args) for each in _solved(factor, ZERO, fixed))
        return
    inner, other = _parts(term, fixed) or (term.args[0] if term.args else term, None)
    leading = bool(term.args) and inner is term.args[0]
    if term.op == "absolute" or (term.op == "multiply" and term.args[0] is term.args[1]):
        size = value if term.op == "absolute" else node("sqrt", value)
        values = [size] if size is ZERO else [size, -size]
    elif term.op in ("negative", "sqrt"):
        values = [ZERO - value if term.op == "negative" else value * value]
    elif other is None or term.op not in ("add", "subtract", "multiply", "divide", "power", "minimum", "maximum"):
        values = []
    elif term.op in ("minimum", "maximum"):
        values = [value]
    elif term.op in ("add", "multiply"):
        values = [value - other if term.op == "add" else value / other]
    elif term.op == "subtract":
        values = [other + value if leading else other - value]
    elif term.op == "divide":
        values = [value * other if leading else other / value]
    else:
        values = [value ** (1 / other), -(value ** (1 / other))] if leading else []
    if not values:
        yield term, value
    for each in values:
        if each.op != "constant" or np.isfinite(each.value):
            yield from _solved(inner, ZERO if each.op == "constant" and not each.value else each, fixed)


def features(own: Knots, constants: Mapping[str, np.ndarray], count: int) -> Features:
    """Of `count` instances of a law, given the values of its parameters and fixed variables in each."""
    with np.errstate(all="ignore"):
        places = np.sort([evaluate(place, constants) + np.zeros(count) for place in own.places], axis=0)
        places[1:][np.diff(places, axis=0) <= 1e-14 * np.abs(places[1:])] = np.nan
        gaps = np.diff(places := np.sort(places, axis=0), axis=0, prepend=np.nan, append=np.nan)
        gaps = np.fmin(gaps[1:], gaps[:-1])
        row, instance = np.nonzero(np.isfinite(gaps))
        place, gap = places[row, instance], gaps[row, instance]
        width, bump, level = np.full(len(gap), np.inf), np.zeros(len(gap), bool), np.zeros(len(gap), bool)
        others = own.law.variables - {"argument", *constants}
        chunk = 1 + _AT_ONCE // (len(own.law.nodes) * (2 * len(_DISTANCES) + 1))
        for part in (slice(first, first + chunk) for first in range(0, len(gap), chunk)):
            known = {name: values[instance[part]] for name, values in constants.items()}
            known["argument"] = at = place[part] + np.outer(np.r_[-_DISTANCES[::-1], 0, _DISTANCES], gap[part])
            for probe in _PROBES if others else _PROBES[:1]:
                reach, turns, returns = _shape(evaluate(own.law, known | dict.fromkeys(others, probe)) + 0 * at)
                width[part] = np.minimum(width[part], reach * gap[part])
                bump[part] |= turns
                level[part] |= returns
    return Features(*(each[width < np.inf] for each in (instance, place, gap, width, bump, level)))


def _shape(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a law's values around each knot: how far it is steep, whether it turns, and whether it comes back."""
    middle, columns = len(_DISTANCES), np.arange(values.shape[1])
    left, right = values[middle - 1 :: -1] - values[middle], values[middle + 1 :] - values[middle]
    slopes = np.maximum(np.abs(left), np.abs(right)) / _DISTANCES[:, None]
    flat = slopes < slopes[0] / _STEEPER
    steep, first = flat.any(axis=0), flat.argmax(axis=0)
    rises = np.where(np.abs(np.arange(2 * middle) - middle + 0.5)[:, None] < first + 1, np.diff(values, axis=0), 0)
    up, down = rises.max(axis=0), -rises.min(axis=0)
    turns = steep & (np.minimum(up, down) > 0.05 * np.maximum(up, down))
    returns = turns & (np.abs(right - left)[first, columns] < 0.1 * np.maximum(up, down))
    return np.where(steep, _DISTANCES[first - 1], np.inf), turns, returns
