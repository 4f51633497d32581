"""The places at which a law may jump, and the same law with each held on one side until an event moves it."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from swaygraph.laws.calculus import substitute
from swaygraph.laws.expression import ONE, ZERO, Expr, expression, fold, node, parameter, rebuilt, variable, walk
from swaygraph.laws.functions import where

_SWITCHING = ("less", "less_equal", "sign", "copysign", "floor")


class HeldSide(NamedTuple):
    """The variable `name` takes `value` after each step. That changes only where one of the `guards` changes sign."""

    name: str
    value: Expr
    guards: tuple[Expr, ...]


def held_between_events(
    law: Expr, parameters: Mapping[str, float], held: frozenset[str]
) -> tuple[Expr, list[HeldSide]]:
    """The law in terms of its branches, and those. A switch at which the law is surely continuous is left as it is."""
    switches = [item for item in walk(law) if item.op in _SWITCHING and _argument(item).variables - held]
    if not switches:
        return law, []
    # Two sides that meet only at the present values of the parameters would part at the next.
    shaken = {
        parameter(name): expression((value or 1e-3) * (1 + 1e-3 * math.sin(i + 1)))
        for i, (name, value) in enumerate(parameters.items())
    }
    plain = substitute(law, shaken)
    jumping = {item for item in switches if not _continuous(plain, substitute(item, shaken), held)}
    branches: list[HeldSide] = []

    def visit(item: Expr, *args: Expr) -> Expr:
        if item not in jumping:
            return rebuilt(item, *args)
        side, crossing = variable(name := f"switch {len(branches)}"), _argument(own := node(item.op, *args))
        if item.op == "floor":
            branches.append(HeldSide(name, own, (crossing - side, crossing - side - 1)))
            return side
        if item.op in ("less", "less_equal"):
            branches.append(HeldSide(name, own, (crossing,)))
            return side
        branches.append(HeldSide(name, node("sign", crossing), (crossing,)))
        return where(side == 0, own, side * (abs(args[0]) if item.op == "copysign" else ONE))

    frozen = fold(law, visit)
    # A branch such as a root may have no value past its switch, where a step still has to reach.
    return where(frozen - frozen == 0, frozen, law) if branches else law, branches


def _argument(switch: Expr) -> Expr:
    """What changes its sign where the switch is thrown."""
    first, last = switch.args[0], switch.args[-1]
    return first - last if switch.op == "less" else last - first if switch.op == "less_equal" else last


def _zeros(term: Expr, held: frozenset[str]) -> Iterator[dict[Expr, Expr]]:
    """For each way in which a term can pass through zero, the values that its parts have there."""
    if not term.variables - held:
        return
    first, last = (term.args[0], term.args[-1]) if term.args else (term, term)
    if term.op in ("multiply", "negative") or (term.op == "subtract" and first is ZERO):
        for factor in term.args:
            yield from _zeros(factor, held)
    elif term.op == "subtract":
        yield {term: ZERO} | ({first: last} if first.variables else {last: first})
    else:
        yield {term: ZERO}


def _continuous(law: Expr, switch: Expr, held: frozenset[str]) -> bool:
    """Whether both sides of a switch reduce to the same expression where it is thrown."""
    if switch.op not in _SWITCHING:
        return True
    if switch.op == "floor":
        return False
    for known in _zeros(_argument(switch), held):
        one, other = (_on_side(law, switch, side, known) for side in (1, 0 if switch.op.startswith("less") else -1))
        if one is not other and not (one.op == other.op == "constant" and math.isclose(one.value, other.value)):
            return False
    return True


def _on_side(law: Expr, switch: Expr, side: int, known: Mapping[Expr, Expr]) -> Expr:
    def visit(item: Expr, *args: Expr) -> Expr:
        if item in known:
            return known[item]
        if item.op == "copysign" and args[0] is ZERO:
            return ZERO
        if item is switch:
            return side * (abs(args[0]) if item.op == "copysign" else ONE)
        if item.op == "equal" and args[0] is args[1] and item.args[0] is not item.args[1]:
            return ZERO  # a value at the switch itself says nothing of its sides
        if item.op in _SWITCHING and _argument(Expr(item.op, args, None)) is ZERO:
            return variable(f"thrown with it: {item.digest}")
        return rebuilt(item, *args)

    return fold(law, visit)
