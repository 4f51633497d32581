"""The modes that `settle` chooses at rest. Expected values are closed forms."""

import math

import numpy as np
import pytest

import swaygraph as sg


class Contact(sg.Element):
    states = ("on",)

    def force(self, d, on):
        return (25 + 75 * on) * d

    def rates(self):
        return 0

    def events(self, d):
        return 0.01 - abs(d)

    def settle(self, d):
        return 1 if abs(d) < 0.01 else 0


class LimitedLag(sg.Block):
    limit: float

    states = ("x",)

    def output(self, x):
        return x

    def rates(self, u, x):
        return u - x

    def settle(self, x):
        return np.clip(x, -self.limit, self.limit)


class Variable(sg.Element):
    inputs = ("k",)

    def force(self, d, k):
        return k * d


def oscillator(element):
    return sg.Model().add("m", sg.Mass(1)).add("e", element, between=("ground", "m"))


def omega(model):
    return sg.modes(model).hz[0] * math.tau


def switched(control):
    model = oscillator(Variable()).add("switch", sg.Switch(0.5)).wire("switch.y", "e.k")
    for name, value in {"on": 100, "off": 25, "level": control}.items():
        model.add(name, sg.Constant(value))
    model.add("lag", sg.TransferFunction([1], [1, 1])).wire("lag.y", "switch.control")
    return model.wire("on.y", "switch.on").wire("off.y", "switch.off")


def test_a_mode_is_chosen_at_rest():
    assert omega(oscillator(Contact())) == pytest.approx(10)
    assert omega(oscillator(sg.Series(Contact(), sg.Spring(100)))) == pytest.approx(50**0.5)
    assert sg.frequency_response(oscillator(Contact()), hz=[0], inputs="m")["m.x"] == pytest.approx([0.01])


@pytest.mark.parametrize(("control", "expected"), [(1, 10), (0.2, 5)])
def test_a_switch_follows_its_settled_control(control, expected):
    assert omega(switched(control).wire("level.y", "lag.u")) == pytest.approx(expected)


def test_a_switch_that_never_rests_is_refused():
    model = switched(50).add("error", sg.Sum("+-")).wire(["level.y", "switch.y"], "error.u").wire("error.y", "lag.u")
    with pytest.raises(sg.Error, match="'switch' keeps switching"):
        sg.modes(model)


@pytest.mark.parametrize(("first", "second", "k"), [(200, 200, 100), (25, 49, 25), (49, 25, 25)])
def test_lags_stop_at_their_limits(first, second, k):
    model = oscillator(Variable()).add("c", sg.Constant(100)).add("a", LimitedLag(first)).add("b", LimitedLag(second))
    assert omega(model.wire("c.y", "a.u").wire("a.y", "b.u").wire("b.y", "e.k")) == pytest.approx(k**0.5)


def test_friction_stays_stuck_under_a_constant_force():
    model = oscillator(sg.Coulomb(1)).add("top", sg.Mass(1)).add("k", sg.Spring(25), between=("m", "top"))
    assert sg.modes(model.add("c", sg.Constant(5)).wire("c.y", "m.force")).hz * math.tau == pytest.approx([5])
