"""Which switches of a law become events, and that holding them leaves the law as it was."""

import numpy as np
import pytest

from swaygraph.laws.expression import evaluate, node, parameter, variable
from swaygraph.laws.functions import sign, where
from swaygraph.laws.switches import held_between_events

x, y, p = variable("x"), variable("y"), parameter("p")
CONTINUOUS = [p * x, where(x > 0, x, 0), where(x < p, x, p), sign(x) * x * x, where(x * y > 0, x * y, 0)]
CONTINUOUS += [where(node("maximum", x, 0) == x, p * x, 0), where(x == 0, 0, x * y)]
JUMPING = [sign(x), where(x > 0, y, 0), where(x < 1, x, p), node("floor", x / p), sign(x) * (p - 1), sign(sign(x) + y)]
JUMPING += [where(x == 0, 0, where(x > 0, 1, -1)), sign(x) == 1, ~(x < p), where(node("maximum", x, p) == x, y, 0)]
JUMPING += [where(node("minimum", x, 0), y, 1), abs(x) != x, (x < 0) != (p < 0), where(p < 1.2, x, sign(x))]


@pytest.mark.parametrize("law", CONTINUOUS)
def test_a_continuous_law_is_left_alone(law):
    found, sides = held_between_events(law, {"p": 1.0}, frozenset())
    assert found is law and not sides


def test_a_switch_on_a_held_variable_needs_no_event():
    assert not held_between_events(sign(x) * y, {}, frozenset("x"))[1]


@pytest.mark.parametrize("law", JUMPING)
def test_a_jump_is_held_until_a_guard_crosses(law):
    """Some of these jump only when p leaves 1."""
    found, sides = held_between_events(law, {"p": 1.0}, frozenset())
    values = {"x": np.linspace(-2, 2, 400), "y": 0.4, "p": 1.3}
    assert sides
    for side in sides:
        values[side.name] = evaluate(side.value, values)
    assert evaluate(found, values) == pytest.approx(evaluate(law, values))
    moved, crossed = values | {"x": values["x"] + 0.1}, np.zeros(400, dtype=bool)
    for guard in (guard for side in sides for guard in side.guards):
        crossed |= (evaluate(guard, values) < 0) != (evaluate(guard, moved) < 0)
    assert crossed.any()
    assert evaluate(found, moved)[~crossed] == pytest.approx(evaluate(law, moved)[~crossed])
