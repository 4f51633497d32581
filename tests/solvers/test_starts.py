"""Elements that x0 deforms start as after a slow push. The expected forces are their loading curves."""

import numpy as np
import pytest
from scipy.linalg import expm

import swaygraph as sg
from tests.conftest import sdof

SATURATING = 1 - np.exp(-0.5)
FORCES = [
    (sg.Bilinear(100, 1), 0.5),
    (sg.Bilinear(100, 0.2, 0.1), 0.2 + 10 * 0.003),
    (sg.BoucWen.from_yield(100, 1, n=1), SATURATING),
    (sg.BoucWen(0, 100, 50, 50, 2), np.tanh(0.5)),
    (sg.DegradingBoucWen(100, 1), np.tanh(0.5)),
    (sg.Dahl(100, 1), SATURATING),
    (sg.LuGre(100, 0.5, 1, 0.01), SATURATING),
    (sg.Maxwell(100, 1), 0),
    (sg.Viscous(1, 0.1, 100), 0),
    (sg.Series(sg.Spring(100), sg.Damper(1)), 0),
    (sg.Series(sg.Spring(100), sg.Spring(100) + sg.Damper(1)), 0.25),
    (sg.Series(sg.Spring(100), sg.Bilinear(100, 0.1)), 0.1),
    (sg.Series(sg.Bilinear(600, 0.5, 0.02), sg.Bilinear(500, 0.1, 0.2)), 0.58 * 600 / 700),
    (sg.Series(sg.Gap(100, 0.001, side="tension"), sg.Bilinear(100, 1)), 0.2),
    (sg.Series(sg.Spring(100), sg.Series(sg.Spring(100), sg.Bilinear(100, 9)) + sg.Maxwell(7, 7)), 0.5 / 3),
]


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(("element", "force"), FORCES, ids=repr)
def test_the_first_force(element, force, way):
    if way < 0 and "Gap" in repr(element):
        force = 0
    run = sg.simulate(sdof(1, sg.Spring(1) + element, x0=way * 0.005), duration=0.1)
    assert run["e.force"][0] == pytest.approx(way * (force + 0.005), abs=1e-6)


@pytest.mark.parametrize("slower", [1e-5, 1, 1e3])
def test_an_mr_damper_starts_relaxed(slower):
    given = sg.MRDamper.prototype().arguments()
    damper = sg.MRDamper(**given | {name: given[name] * slower for name in ("c0_a", "c1_a")})
    model = sdof(1, damper, x0=0.01).add("off", sg.Constant(0)).wire("off.y", "e.voltage")
    assert sg.simulate(model, duration=0.01)["e.force"][0] == pytest.approx(500 * 0.01, rel=1e-4)


def test_free_vibration_below_yield_also_in_a_sweep():
    model = sdof(1, sg.Bilinear(100, 1), x0=0.005)
    run = sg.simulate(model, duration=2, dt=0.01)
    assert run["m.x"] == pytest.approx(0.005 * np.cos(10 * run.t), abs=5e-7)
    cases = sg.sweep(sdof(1, sg.Bilinear(100, 1)), parameters={"m.x0": [0, 0.002, -0.03]}, peaks="e.force", duration=1)
    assert cases["e.force"].values.ravel() == pytest.approx([0, 0.2, 1], rel=1e-4)


def test_a_start_of_the_laws_own_and_a_clock_are_kept():
    class Aged(sg.Element):
        states = ("z", "given", "age")

        def start(self):
            return 0, 3, 0

        def force(self, z):
            return z

        def rates(self, v):
            return 100 * v, v, 1

    run = sg.simulate(sdof(1, Aged(), x0=0.005), duration=0.1)
    assert [run[f"e.{state}"][0] for state in Aged.states] == pytest.approx([0.5, 3, 0], abs=1e-6)


@pytest.mark.parametrize("order", [1, -1])
def test_inerters_in_series_share_a_starting_speed_as_from_a_blow(order):
    parts = [sg.Inerter(1) + sg.Spring(10), sg.Inerter(3) + sg.Spring(50)]
    run = sg.simulate(sdof(1, sg.Series(*parts[::order]), v0=1), duration=2, dt=0.5)
    forces = np.linalg.solve([[4, -3], [-3, 4]], [[50, -50], [-50, 60]])  # on the mass and the joint
    rates = np.block([[np.zeros((2, 2)), np.eye(2)], [-forces, np.zeros((2, 2))]])
    assert run["m.x"] == pytest.approx([(expm(rates * t) @ [0, 0, 1, 0.75])[0] for t in run.t], abs=2e-5)
