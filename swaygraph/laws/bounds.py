"""What holds of an expression for all values of its variables, by interval arithmetic."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import Expr, evaluate, fold, node, variable, walk

Interval = tuple[Any, Any]
"""The least and the greatest value, as numbers or as arrays with an entry for each box of arguments."""

_DECADES = 20  # a variable's magnitude lies within this many powers of ten of 1
_MOST_BOXES = 4096


def _hull(*values: Any) -> Interval:
    return np.minimum.reduce(np.broadcast_arrays(*values)), np.maximum.reduce(np.broadcast_arrays(*values))


def _times(a: Interval, b: Interval) -> Interval:
    return _hull(*(np.where((x == 0) | (y == 0), 0.0, x * y) for x in a for y in b))


def _absolute(a: Interval) -> Interval:
    return np.maximum(0, np.maximum(a[0], -a[1])), np.maximum(-a[0], a[1])


def _over(a: Interval, b: Interval) -> Interval:
    apart = (b[0] > 0) | (b[1] < 0)
    return _times(a, (np.where(apart, 1 / b[1], -np.inf), np.where(apart, 1 / b[0], np.inf)))


def _power(a: Interval, b: Interval) -> Interval:
    nearest = np.clip(0, *a)
    return _hull(*(np.power(x, y) for x in (*a, nearest) for y in b))


def _wave(function: Callable[[Any], Any]) -> Callable[[Interval], Interval]:
    def rule(a: Interval) -> Interval:
        middle, half = function((a[0] + a[1]) / 2), (a[1] - a[0]) / 2
        return np.fmax(middle - half, -1), np.fmin(middle + half, 1)

    return rule


def _where(condition: Interval, a: Interval, b: Interval) -> Interval:
    always, never = (condition[0] > 0) | (condition[1] < 0), (condition[0] == 0) & (condition[1] == 0)
    low, high = (np.where(always, x, np.where(never, y, either)) for x, y, either in zip(a, b, _hull(*a, *b)))
    return low, high


_RULES: dict[str, Callable[..., Interval]] = {
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "negative": lambda a: (-a[1], -a[0]),
    "multiply": _times,
    "divide": _over,
    "power": _power,
    "absolute": _absolute,
    "copysign": lambda a, b: _times(_absolute(a), (np.where(b[0] > 0, 1.0, -1.0), np.where(b[1] < 0, -1.0, 1.0))),
    "sin": _wave(np.sin),
    "cos": _wave(np.cos),
    "less": lambda a, b: (1.0 * (a[1] < b[0]), 1.0 * (a[0] < b[1])),
    "less_equal": lambda a, b: (1.0 * (a[1] <= b[0]), 1.0 * (a[0] <= b[1])),
    "equal": lambda a, b: (1.0 * ((a[0] >= b[1]) & (b[0] >= a[1])), 1.0 * ((a[0] <= b[1]) & (b[0] <= a[1]))),
    "where": _where,
}
_RISING = ("add", "sqrt", "exp", "log", "tanh", "arctan", "sign", "floor", "minimum", "maximum")


def bounds(root: Expr, known: Mapping[str, Interval]) -> Interval:
    """An interval that holds every value of `root`. What is not `known` may have any value."""

    def visit(item: Expr, *args: Interval) -> Interval:
        if not args:
            ends = (item.value,) * 2 if item.op == "constant" else known.get(item.value, (-np.inf, np.inf))
            return np.asarray(ends[0], dtype=float), np.asarray(ends[1], dtype=float)
        if item.op == "multiply" and item.args[0] is item.args[1]:
            args = (_absolute(args[0]),) * 2
        if item.op in _RISING:
            low, high = (getattr(np, item.op)(*ends) for ends in zip(*args))
        else:
            low, high = _RULES[item.op](*args) if item.op in _RULES else (np.nan, np.nan)
        return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)

    with np.errstate(all="ignore"):
        return fold(root, visit)


def vanishes(root: Expr, values: Mapping[str, float]) -> bool:
    """Whether `root` is zero at these values, whatever the rest may be."""
    return not np.any(bounds(root, {name: (value, value) for name, value in values.items()}))


def may_jump(root: Expr, parameters: Mapping[str, Any]) -> Any:
    """Whether `root` may be discontinuous. A variable's sign is harmless where its effect vanishes with it."""
    fixed, found = {name: (value, value) for name, value in parameters.items()}, False
    for item in walk(root):
        if item.variables and item.op in ("floor", "less", "less_equal"):
            return True
        if item.op in ("sign", "copysign") and (switch := item.args[-1]).variables:
            side = variable("_side") * (node("absolute", item.args[0]) if item.op == "copysign" else 1.0)
            step = derivative(_replaced(root, item, side), "_side")
            for factor in switch.args if switch.op == "multiply" else (switch,):
                near = dict.fromkeys(root.variables, (-1e9, 1e9)) | {"_side": (-1, 1), factor.value: (-1e-300, 1e-300)}
                found = found | (bool(factor.variables) & (_absolute(bounds(step, fixed | near))[1] > 1e-20))
    return found


def _replaced(root: Expr, old: Expr, new: Expr) -> Expr:
    return fold(root, lambda item, *args: new if item is old else node(item.op, *args) if args else item)


def least_sign(root: Expr, parameters: Mapping[str, float]) -> int:
    """1 if `root` is positive wherever no variable is zero, 0 if it is only never negative, and else -1.

    The space of the variables is halved, by sign and then by magnitude, wherever the bounds leave the answer open. If
    that would take too many boxes, the answer is what the middles of all those so far have shown.
    """
    names, sign = sorted(root.variables), 1
    fixed: dict[str, Interval] = {name: (value, value) for name, value in parameters.items()}
    corners, widths = np.full((len(names), 1), -1.0), np.full((len(names), 1), 2.0)

    def values(places: np.ndarray, side: np.ndarray) -> np.ndarray:
        return np.where(side < 0, -1, 1) * 10 ** (_DECADES * (2 * np.abs(places) - 1))

    for turn in range(24 * len(names) + 1):
        inside = corners + 0.57 * widths  # off the middle, where two variables would be equal
        if np.any((found := evaluate(root, {**parameters, **dict(zip(names, values(inside, inside)))})) < 0):
            return -1
        sign = 0 if np.any(found == 0) else sign
        ends = zip(values(corners, corners), values(corners + widths, corners + 0.75 * widths))
        least = bounds(root, fixed | dict(zip(names, ends)))[0] + np.zeros(corners.shape[1])
        corners = corners[:, least <= 0 if sign else least < 0]
        if not 0 < corners.size <= _MOST_BOXES:
            break
        shift = np.zeros_like(widths)
        shift[turn % len(names)] = widths[turn % len(names)] = widths[turn % len(names)] / 2
        corners = np.hstack([corners, corners + shift])
    return sign
