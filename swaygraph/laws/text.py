"""An expression as lines of text, and back. Reading builds the expression and runs nothing."""

import re
from collections.abc import Mapping, Sequence

from swaygraph.errors import Error
from swaygraph.laws.expression import ROUGH, SMOOTH, Expr, exceptional, expression, node, walk

_UNARY = {"negative", "sqrt", "exp", "log", "tanh", "sin", "cos", "arctan", "absolute", "sign", "floor"}
_ARGUMENTS = {op: 1 if op in _UNARY else 2 for op in SMOOTH | ROUGH} | {"where": 3, "exceptional": 3}
_NUMBER = re.compile(r"-?(inf|nan|[0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)?)")


def to_lines(law: Expr) -> tuple[str, ...]:
    """Each line is a name, a number, or an operation on earlier lines, which count from 0. The last is the result."""
    places = {item: str(i) for i, item in enumerate(walk(law))}
    return tuple(
        " ".join([item.op if item.value is None else "exceptional", *map(places.__getitem__, item.args)])
        if item.args
        else str(item.value)
        for item in places
    )


def from_lines(lines: Sequence[str], names: Mapping[str, Expr]) -> Expr:
    """The inverse of `to_lines`, given the variables and parameters that the lines may name."""
    if not isinstance(lines, list | tuple) or not lines or not all(isinstance(line, str) for line in lines):
        raise Error(f"its law must be a list of lines of text, not {lines!r:.60}.")
    done: dict[str, Expr] = {}
    for i, line in enumerate(lines):
        op, *places = line.split(" ")
        if line in names:
            done[str(i)] = names[line]
        elif _NUMBER.fullmatch(line):
            done[str(i)] = expression(float(line))
        elif _ARGUMENTS.get(op) == len(places) and all(place in done for place in places):
            args = [done[place] for place in places]
            done[str(i)] = exceptional(*args) if op == "exceptional" else node(op, *args)
        else:
            raise Error(f"line {i} of its law, {line!r:.60}, is no known name, number or operation on earlier lines.")
    return done[str(len(lines) - 1)]
