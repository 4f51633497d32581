"""Derivatives of expressions, and their linear parts."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from swaygraph.laws.expression import ONE, ZERO, Expr, fold, node, walk
from swaygraph.laws.functions import copysign, cos, log, maximum, minimum, sign, sin, where

# The change of y = op(a, b, ...), given y, the arguments, and their changes. A kink takes the mean of its two slopes.
_RULES: dict[str, Callable[..., Any]] = {
    "add": lambda y, a, b, da, db: da + db,
    "subtract": lambda y, a, b, da, db: da - db,
    "multiply": lambda y, a, b, da, db: da * b + a * db,
    "divide": lambda y, a, b, da, db: (da - y * db) / b,
    "negative": lambda y, a, da: -da,
    "power": lambda y, a, b, da, db: where(da == 0, 0, b * a ** (b - 1) * da) + where(a == 0, 0, y * log(abs(a)) * db),
    "sqrt": lambda y, a, da: where(da == 0, 0, da / (2 * y)),
    "exp": lambda y, a, da: y * da,
    "log": lambda y, a, da: da / a,
    "tanh": lambda y, a, da: (1 - y * y) * da,
    "sin": lambda y, a, da: cos(a) * da,
    "cos": lambda y, a, da: -sin(a) * da,
    "arctan": lambda y, a, da: da / (1 + a * a),
    "absolute": lambda y, a, da: sign(a) * da,
    "copysign": lambda y, a, b, da, db: sign(a) * copysign(1, b) * da,
    "minimum": lambda y, a, b, da, db: where(a == b, (da + db) / 2, where(a < b, da, db)),
    "maximum": lambda y, a, b, da, db: where(a == b, (da + db) / 2, where(a > b, da, db)),
    "where": lambda y, c, a, b, dc, da, db: where(c, da, db),
}
# Going forward in time, a kink takes the slope of the side that it moves to.
_FORWARD: dict[str, Callable[..., Any]] = _RULES | {
    "absolute": lambda y, a, da: where(a == 0, abs(da), sign(a) * da),
    "minimum": lambda y, a, b, da, db: where(a == b, minimum(da, db), where(a < b, da, db)),
    "maximum": lambda y, a, b, da, db: where(a == b, maximum(da, db), where(a > b, da, db)),
}

# A second power costs more than a division. Where the two limits of a `clip` meet, each keeps its own side.
_BACKWARD: dict[str, Callable[..., Any]] = _RULES | {
    "power": lambda y, a, b, da, db: where(a == 0, (b == 1) * da, b * da * (y / a) + y * log(abs(a)) * db),
    "minimum": lambda y, a, b, da, db: (
        where(a < b, da, db) if b.op == "maximum" else _RULES["minimum"](y, a, b, da, db)
    ),
}
_SINGULAR = ("divide", "power", "sqrt", "log")


def substitute(root: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """`root` with some of its terms replaced, and what that makes constant folded."""

    def visit(item: Expr, *args: Expr) -> Expr:
        return replacements[item] if item in replacements else node(item.op, *args) if args else item

    return fold(root, visit)


def shared_terms(laws: Sequence[Expr], least: int) -> list[Expr]:
    """The largest terms of variables that several laws contain, if they have at `least` so many nodes. Parts first."""
    users = Counter(item for law in laws for item in walk(law))
    terms = {
        arg
        for item in walk(*laws)
        for arg in item.args
        if arg.variables and users[arg] > users[item] and len(list(walk(arg))) >= least
    }
    return [item for item in walk(*laws) if item in terms]


def change(root: Expr, changes: Mapping[str, Expr], forward: bool = False) -> Expr:
    """The directional derivative of `root`, given the changes of its variables and parameters by name."""

    def visit(item: Expr, *slopes: Expr) -> Expr:
        if not slopes:
            return changes.get(item.value, ZERO)
        if item.op not in _RULES or all(slope is ZERO for slope in slopes):
            return ZERO
        return (_FORWARD if forward else _RULES)[item.op](item, *item.args, *slopes)

    return fold(root, visit)


@functools.cache
def derivative(root: Expr, name: str) -> Expr:
    """The partial derivative with respect to a variable or parameter."""
    return change(root, {name: ONE})


def gradient(root: Expr, names: Sequence[str]) -> list[Expr]:
    """The partial derivatives with respect to many variables or parameters, by one sweep from the root down.

    A slope that is not finite counts as zero. It belongs to a single point, or to a branch that is not taken.
    """
    order, wanted, reached = list(walk(root)), set(names), set[Expr]()
    for item in order:
        if not reached.isdisjoint(item.args) or (not item.args and item.value in wanted):
            reached.add(item)
    slopes, optional = {root: ONE}, set[Expr]()
    for item in reversed(order):
        if item.op == "where" or item in optional:
            optional.update(item.args)
        for i, arg in enumerate(item.args if item in slopes and item.op in _RULES else ()):
            if arg in reached:
                local = _BACKWARD[item.op](item, *item.args, *(ONE if j == i else ZERO for j in range(len(item.args))))
                local = finite(local) if item.op in _SINGULAR or item in optional else local
                slopes[arg] = slopes.get(arg, ZERO) + slopes[item] * local
    found = {item.value: slope for item, slope in slopes.items() if not item.args}
    return [found.get(name, ZERO) for name in names]


def finite(value: Expr) -> Expr:
    """`value`, or zero where it is infinite or NaN."""
    return where(value - value == 0, value, 0)


@functools.cache
def terms(root: Expr) -> tuple[tuple[Expr, Expr], ...]:
    """`root` as a sum of (factor, term): no factor holds a variable; a term is `ONE`, a variable or the remainder."""

    def visit(item: Expr, *parts: dict[Expr, Expr]) -> dict[Expr, Expr]:
        if not item.variables:
            return {ONE: item}
        if item.op == "negative":
            return {term: -factor for term, factor in parts[0].items()}
        if item.op in ("add", "subtract"):
            return {t: node(item.op, parts[0].get(t, ZERO), parts[1].get(t, ZERO)) for t in parts[0] | parts[1]}
        if item.op in ("multiply", "divide") and not item.args[1].variables:
            return {term: node(item.op, factor, item.args[1]) for term, factor in parts[0].items()}
        if item.op == "multiply" and not item.args[0].variables:
            return {term: item.args[0] * factor for term, factor in parts[1].items()}
        return {item: ONE}

    found = [(factor, term) for term, factor in fold(root, visit).items() if factor is not ZERO]
    nonlinear = [(factor, term) for factor, term in found if term.args]
    if len(nonlinear) > 1:
        nonlinear = [(ONE, sum((factor * term for factor, term in nonlinear), ZERO))]
    return (*((factor, term) for factor, term in found if not term.args), *nonlinear)
