import itertools

import numpy as np
import pytest

import swaygraph as sg
from tests.conftest import sdof

SLACK = sg.Gap(1e3, 0.01, side="tension")
both_orders = pytest.mark.parametrize("order", [1, -1])


@both_orders
def test_a_slack_brace_that_yields(order):
    """Closed form: past the gap the two springs give 500 N/m, up to 5 N. So 0.5 J is taken up after 0.115 m."""
    brace = sg.Series(*(SLACK, sg.Bilinear(1e3, 5))[::order])
    assert sg.drive(brace, [0, 0.005, 0.015, 0.02, 0.05]).force == pytest.approx([0, 0, 2.5, 5, 5], abs=1e-4)
    assert sg.drive(brace, sg.Sine(0.05, 1, 1)).force.max() == pytest.approx(5, rel=1e-5)
    assert sg.simulate(sdof(1, brace, v0=1), duration=1).peak("m.x") == pytest.approx(0.115, rel=1e-4)


@both_orders
@pytest.mark.parametrize("relaxing", [sg.Maxwell(1e3, 20), sg.Viscous(20, 1, 1e3)], ids=repr)
def test_a_dashpot_behind_a_gap(relaxing, order):
    """Closed form: at 0.1 m/s the gap closes after 0.1 s, and the force rises to c v with the time c / 500."""
    t = np.linspace(0, 0.3, 31)
    force = sg.drive(sg.Series(*(SLACK, relaxing)[::order]), 0.1 * t, dt=0.01).force
    assert force == pytest.approx(2 * (1 - np.exp(-np.maximum(t - 0.1, 0) / 0.04)), abs=1e-4)


@pytest.mark.parametrize(
    "parts", [*itertools.permutations([sg.Spring(300), sg.Duffing(300, 1e-9), sg.Bilinear(300, 1e3)])]
)
def test_three_springs_in_any_order(parts):
    assert sg.simulate(sdof(1, sg.Series(*parts), v0=1), duration=1).peak("m.x") == pytest.approx(0.1, rel=1e-4)


class Resetting(sg.Element):
    k: float
    c: float

    def force(self, d, v):
        return self.k * d + np.where(d * v < 0, self.c * v, 0)


class Cubic(sg.Element):
    c: float
    c3: float

    def force(self, v):
        return self.c * v + self.c3 * v**3


@pytest.mark.parametrize("part", [Resetting(40, 5), Cubic(1, -1e-9), sg.Gap(1e3, 0.1, 5)], ids=repr)
def test_a_force_that_does_not_always_rise_with_speed_is_refused(part):
    with pytest.raises(sg.Error, match="does not always rise with its speed"):
        sg.Series(sg.Spring(4e4), part)


def test_a_parameter_of_zero_removes_its_term():
    run = sg.simulate(sdof(1, sg.Series(sg.Spring(200), Resetting(200, 0)), v0=1), duration=1)
    assert run["m.x"] == pytest.approx(np.sin(10 * run.t) / 10, abs=1e-5)
    assert sg.Series(sg.Spring(1), Cubic(0, 2)).order == 0


@pytest.mark.parametrize(
    ("parts", "message"),
    [((sg.Spring(10), sg.Spring(-20)), "snap through"), ((sg.Spring(1), sg.Spring(1) + sg.Coulomb(1)), "Mass")],
)
def test_a_joint_that_nothing_holds_is_refused(parts, message):
    with pytest.raises(sg.Error, match=message):
        sg.Series(*parts)


def test_forces_that_cannot_balance_are_refused():
    class Preloaded(sg.Element):
        states = ("z",)

        def force(self, z):
            return z + 1

        def rates(self, v):
            return 100 * v

    with pytest.raises(sg.Error, match="no position of the joint"):
        sg.simulate(sdof(1, sg.Series(sg.Dahl(100, 5), Preloaded()), v0=0.1), duration=0.05, solver=sg.RK54())
