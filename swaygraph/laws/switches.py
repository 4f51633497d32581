"""The places at which a law may jump, and the same law with each held on one side until an event moves it."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from swaygraph.laws.bounds import bounds
from swaygraph.laws.calculus import substitute
from swaygraph.laws.expression import (
    ONE,
    ZERO,
    Expr,
    evaluate,
    expression,
    fold,
    node,
    parameter,
    rebuilt,
    variable,
    walk,
)
from swaygraph.laws.features import bend_places
from swaygraph.laws.functions import where

_SWITCHING = ("less", "less_equal", "sign", "copysign", "floor")
_MOTION = frozenset("dv")
_PROBED = 2000  # nodes of the largest law whose bends are each tried for a jump


class HeldSide(NamedTuple):
    """The variable `name` takes `value` after each step. That changes only where one of the `guards` changes sign."""

    name: str
    value: Expr
    guards: tuple[Expr, ...]


def held_between_events(
    law: Expr, parameters: Mapping[str, float], held: frozenset[str]
) -> tuple[Expr, list[HeldSide]]:
    """The law in terms of its branches, and those. A switch at which the law is surely continuous is left as it is."""
    given, law = law, fold(law, _compared)
    switches = [item for item in walk(law) if item.op in _SWITCHING and _argument(item).variables - held]
    switches += [item for item in _lasting_equalities(law) if item.variables - held]
    if not switches:
        return given, []
    # Two sides that meet only at the present values of the parameters would part at the next.
    shaken = {
        parameter(name): expression((value or 1e-3) * (1 + 1e-3 * math.sin(i + 1)))
        for i, (name, value) in enumerate(parameters.items())
    }
    shaken |= {each: parameter(f"choice {each.digest}") for each in _choices(law)}
    plain = substitute(law, shaken)
    jumping = {item for item in switches if not _continuous(plain, substitute(item, shaken), held)}
    if jumping:  # an event often ends on the very value for which a law has a case of its own
        jumping |= {item for item in walk(law) if _is_special_case(item) and item.variables - held}
    branches: list[HeldSide] = []

    def visit(item: Expr, *args: Expr) -> Expr:
        if item not in jumping:
            return rebuilt(item, *args)
        side, crossing = variable(name := f"switch {len(branches)}"), _argument(Expr(item.op, args, None))
        if item.op == "equal":  # a difference may be summed in another order, and then misses zero by its rounding
            crossing = where(args[0] == args[1], 0, crossing)
        if item.op == "floor":
            branches.append(HeldSide(name, node("floor", crossing), (crossing - side, crossing - side - 1)))
        elif item.op in ("sign", "equal"):  # zero is a side of its own, which a guard's sign does not tell from above
            branches.append(HeldSide(name, node("sign", crossing), (crossing, -crossing)))
        else:
            branches.append(HeldSide(name, crossing < 0, (crossing,)))
        meanings = {"equal": side == 0, "less_equal": 1 - side, "copysign": (1 - 2 * side) * abs(args[0])}
        return meanings.get(item.op, side)

    frozen = fold(law, visit)
    # A branch such as a root may have no value past its switch, where a step still has to reach.
    return where(frozen - frozen == 0, frozen, law) if branches else given, branches


def implied_events(settle: Mapping[str, Expr], parameters: Mapping[str, float], held: frozenset[str]) -> list[Expr]:
    """What changes its sign where the `settle` law of a state jumps, for a block that names no events.

    A state that follows the motion, as a running peak does, may put a switch back on its edge after every step. A
    switch that reads one is an event only if it trips a state to a fixed value, for good or well away from that edge.
    """
    modes = {variable(name): parameter(f"mode {name}") for name in settle}
    changed = {name: law for name, law in settle.items() if law is not variable(name)}
    following = {name for name, law in changed.items() if name not in held or not _stepwise(substitute(law, modes))}
    events: list[Expr] = []
    for name, law in settle.items():
        fixed = [arg for arg in law.args[1:] if arg is not variable(name)] if law.op == "where" else []
        trips = len(fixed) == 1 and not fixed[0].variables
        for guard in (guard for side in held_between_events(law, parameters, held)[1] for guard in side.guards):
            if any(each.startswith("switch ") for each in guard.variables):
                continue  # it is built on another switch, whose state only derivatives keep
            if trips and name in held:
                events.append(where(variable(name) == fixed[0], 1, guard))
            elif not guard.variables & following or (trips and _clears(guard, name, fixed[0], parameters)):
                events.append(guard)
    return list(dict.fromkeys(events))


def _clears(guard: Expr, name: str, reset: Expr, parameters: Mapping[str, float]) -> bool:
    """Whether a state that is set to `reset` is then away from the edge of `guard`, as one that is clipped is not."""
    if guard.variables != {name}:
        return False
    at = evaluate(reset, parameters)
    below, above = (evaluate(guard, {**parameters, name: at * (1 + side)}) for side in (-1e-3, 1e-3))
    return bool(below * above > 0)


def _compared(item: Expr, *args: Expr) -> Expr:
    """A number that serves as a condition is compared with zero."""
    if item.op == "where" and not item.value and not _stepwise(args[0]):
        return where(args[0] == 0, args[2], args[1])
    return rebuilt(item, *args)


def _choices(law: Expr) -> Iterator[Expr]:
    """The terms of parameters alone that pick a branch. At other values, they may pick the other."""
    for item in walk(law):
        picks = item.args[:1] if item.op == "where" and not item.value else ()
        picks = item.args if item.op == "equal" and item.variables and _stepwise(_argument(item)) else picks
        yield from (each for each in picks if not each.variables and each.op != "constant")


def _stepwise(term: Expr) -> bool:
    """Whether it changes only where a switch within it is thrown."""

    def visit(item: Expr, *args: bool) -> bool:
        passed = {"where": args[1:], "copysign": args[:1]}.get(item.op, args)
        return item.op in ("less", "less_equal", "equal", "sign", "floor") or (item.op != "variable" and all(passed))

    return fold(term, visit)


def _may_last(equality: Expr) -> bool:
    """Whether it may hold over a whole region, as max(x, 0) == x does. Any input or state may rest at a limit."""
    difference = _argument(equality)
    infinite = any(arg.op == "constant" and not math.isfinite(arg.value) for arg in equality.args)
    return not (infinite or _stepwise(difference) or (difference.smooth and difference.variables <= _MOTION))


def _lasting_equalities(law: Expr) -> list[Expr]:
    """Those that only pick an `exceptional` formula for the same value are left out."""
    read = [law, *(arg for item in walk(law) for arg in item.args[item.op == "where" and bool(item.value) :])]
    return [item for item in dict.fromkeys(read) if _is_special_case(item) and _may_last(item)]


def _is_special_case(item: Expr) -> bool:
    """Whether it compares for equality, other than to find NaN or infinity, as x == x and x - x == 0 do."""
    pairs = [item.args, *(arg.args for arg in item.args if arg.op == "subtract")]
    return item.op == "equal" and not any(first is second for first, second in pairs)


def hides_jump(law: Expr, parameters: Mapping[str, float]) -> bool:
    """Whether a law may jump where a divisor passes through zero, as x / |x| and arctan(1 / x) do, or at a bend."""
    known = {name: (value, value) for name, value in parameters.items()}
    for item in (item for item in walk(law) if item.args and item.variables):
        first, last = item.args[0], item.args[-1]
        if item.op == "divide" and _touches_zero(last):
            return True
        if item.op == "power" and last.op == "constant" and last.value < 0 and _touches_zero(first):
            return True
        for each in _factors(first) if item.op in ("arctan", "tanh") else ():
            if each.op == "divide" and min((ends := bounds(each.args[1], known))[1], -ends[0]) > 0:
                return True
    return len(law.nodes) <= _PROBED and _jumps_at_bend(
        held_between_events(law, parameters, frozenset())[0], parameters
    )


def _jumps_at_bend(law: Expr, parameters: Mapping[str, float]) -> bool:
    """Whether it changes as much across a bend as across a far wider stretch. A ramp that rounding hides does so."""
    for argument, places in bend_places(law).items():
        along = substitute(law, {argument: variable("argument")})
        at = np.array([evaluate(place, parameters) for place in places])
        reach = np.where(at == 0, [[1e-140], [1e-70], [1.0]], np.outer([1e-13, 1e-9, 0.5], np.abs(at)))
        with np.errstate(all="ignore"):
            for probe in (0.7, -1.3):
                known = {**parameters, **dict.fromkeys(along.variables, probe), "argument": np.add(at, [reach, -reach])}
                values = evaluate(along, known) + np.zeros((2, *reach.shape))
                (near, far, _), size = np.abs(values[0] - values[1]), np.fmax.reduce(np.abs(values), axis=(0, 1))
                if ((far / 2 < near) & (near < 2 * far) & (near > 1e-9 * size)).any():
                    return True
    return False


def _factors(term: Expr) -> list[Expr]:
    return [each for arg in term.args for each in _factors(arg)] if term.op in ("multiply", "negative") else [term]


def _touches_zero(term: Expr) -> bool:
    """Whether it has a factor like |x| or sqrt(x^2), which is zero where x changes sign."""
    for factor in (each for each in _factors(term) if each.variables and each.args):
        inner = _factors(factor.args[0])
        if factor.op == "absolute" or (
            factor.op in ("sqrt", "power") and (len(set(inner)) < len(inner) or _touches_zero(factor.args[0]))
        ):
            return True
    return False


def _argument(switch: Expr) -> Expr:
    """What changes its sign where the switch is thrown."""
    first, last = switch.args[0], switch.args[-1]
    return first - last if switch.op in ("less", "equal") else last - first if switch.op == "less_equal" else last


def _edge(equality: Expr) -> Expr:
    """What is zero where an equality begins or ends to hold. For max(a, b) == a it is a - b."""
    for whole, part in (equality.args, equality.args[::-1]):
        if whole.op in ("minimum", "maximum", "add") and any(arg is part for arg in whole.args):
            other = whole.args[whole.args[0] is part]
            return other if whole.op == "add" else other - part
    return _argument(equality)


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
    if switch.op not in (*_SWITCHING, "equal"):
        return True
    if switch.op == "floor":
        return False
    for known in _zeros(_edge(switch) if switch.op == "equal" else _argument(switch), held):
        one, other = (_on_side(law, switch, side, known) for side in (1, -1 if switch.op.endswith("sign") else 0))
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
        if item.op in ("minimum", "maximum") and args[0] is args[1]:
            return args[0]
        if item.op == "equal" and args[0] is args[1] and _is_special_case(item) and not _stepwise(_argument(item)):
            # A value at the switch itself says nothing of its sides.
            return variable(f"thrown with it: {item.digest}") if _may_last(item) else ZERO
        if item.op in _SWITCHING and _argument(Expr(item.op, args, None)) is ZERO:
            return variable(f"thrown with it: {item.digest}")
        return rebuilt(item, *args)

    return fold(law, visit)
