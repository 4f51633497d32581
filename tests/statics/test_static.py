"""`static`, against closed forms."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import brentq
from scipy.sparse.linalg import spsolve

import swaygraph as sg

# It yields at (1, 1), caps at (3, 1.2), and falls with the slope 0.2 to its residual strength at (8, 0.2).
HINGE = sg.IMKBilinear(k=1, fy=1, dp=2, dpc=6, cap_ratio=1.2, residual=0.2)


def held(element, mass=2):
    return sg.Model().add("m", sg.Mass(mass)).add("b", element, between=("ground", "m"))


class Slider(sg.Element):
    """Only `settle` limits its force."""

    states = ("z",)

    def force(self, d, z):
        return z + d

    def rates(self, v):
        return 9 * v

    def settle(self, z):
        return np.clip(z, -0.9, 0.9)


class Creeping(sg.Element):
    """Two dashpots, each behind a spring."""

    states = ("y", "z")

    def force(self, y, z):
        return y + z

    def rates(self, v, y, z):
        return 1e6 * v - y, 1e6 * v - 3 * z


CASES = {
    "spring": (sg.Spring(50), 3, 0.06),
    "dashpots relax": (
        sg.Spring(50) + sg.Maxwell(1e4, 1e9) + sg.Viscous(1e6, 0.15, k=1e5) + sg.Viscous(9, 0.1),
        3,
        0.06,
    ),
    "an inerter": (sg.Spring(50) + sg.Inerter(4) + sg.Series(sg.Inerter(1), sg.Damper(2), sg.Spring(9)), 3, 0.06),
    "cubic": (sg.Duffing(0, 4e6), -32, -0.02),
    "bilinear": (sg.Bilinear(1e8, 1e5, 0.01), 2e5, 0.101),
    "Bouc-Wen": (sg.BoucWen.from_yield(100, 2), 1.9, 0.02 * np.arctanh(0.95)),
    "Dahl": (sg.Dahl(1e3, 5), 4, 5e-3 * np.log(5)),
    "LuGre": (sg.LuGre(1e3, 3, 5, 0.01, 2, 1), 4, 5e-3 * np.log(5)),
    "stuck": (sg.Spring(50) + sg.Coulomb(4), 3, 0),
    "sliding": (sg.Spring(50) + sg.Coulomb(1) + sg.Coulomb(0.5), -3, -0.03),
    "a gap": (sg.Gap(1e6, 0.05, 10), -100, -0.0501),
    "Hertz": (sg.Gap(1e6, 0.05, side="both", exponent=1.5), 1e3, 0.06),
    "a stop": (sg.Bilinear(100, 1) + sg.Gap(1e3, 0.2, side="tension"), 3, 0.202),
    "series": (sg.Series(sg.Bilinear(100, 1, 0.1), sg.Bilinear(50, 2, 0.2), sg.Spring(30)), 3, 0.21 + 0.14 + 0.1),
    "slack": (sg.Series(sg.Gap(100, 0.1, side="tension"), sg.Dahl(1e3, 5)), 4, 0.14 + 5e-3 * np.log(5)),
    "a brace": (sg.Spring(50) + sg.Series(sg.Spring(1e3), sg.Damper(1e4) + sg.Spring(250)), 5, 0.02),
    "hinge": (HINGE, 1.15, 2.5),
    "through a dip": (HINGE + sg.Spring(0.1), 1.6, 14),
    "flag": (sg.SelfCentering(1, 1, 0.1), 1.2, 3),
    "own limit": (Slider(), 2, 1.1),
    "MR damper": (sg.Spring(500) + sg.MRDamper.prototype(x0=0.1), 100, 0.15),
}


@pytest.mark.parametrize("name", CASES)
def test_closed_forms_and_a_run_that_stays_there(name):
    element, load, x = CASES[name]
    model = held(element)
    if element.inputs:
        model.add("volts", sg.Constant(1)).wire("volts.y", "b.voltage")
    state = sg.static(model, forces={"m": load})
    assert state["m.x"] == pytest.approx(x, rel=5e-5, abs=1e-13)
    assert (state["b.force"], state["m.v"], state.t) == (pytest.approx(load, rel=1e-7), 0, 0)
    run = sg.simulate(model, start=state, duration=1, dt=0.1)
    assert run["m.x"] == pytest.approx(state["m.x"], rel=1e-6, abs=1e-12)


@pytest.mark.parametrize(
    ("element", "load", "words"),
    [
        (sg.Bilinear(1e6, 3e3), 4e3, "0.75 of these loads, and b gives way"),
        (sg.Bilinear(1e6, 3e3) + sg.Spring(-1e5), 5.4e3, "0.5 of"),
        (sg.BoucWen.from_yield(100, 2), 2.5, "0.8 of"),
        (HINGE, -1.5, "0.8 of"),
        (sg.Duffing(3, -1), 4, "0.5 of"),
        (sg.Coulomb(1), 4, "0.25 of"),
        (sg.Maxwell(10, 10), 1, "none of"),
        (sg.Gap(10, 0.1), 1, "none of"),
        (sg.Damper(1e6) + sg.DegradingBoucWen(1, 1), 2, "of these loads"),
        (Creeping(), 2, "of these loads|creeps"),
        (sg.Spring(-10), 1, "unstable"),
    ],
)
def test_loads_beyond_capacity_are_refused(element, load, words):
    with pytest.raises(sg.Error, match=words):
        sg.static(held(element), forces={"m": load})


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(1, 100), st.floats(0.2, 3), st.floats(-2, 2)), min_size=1, max_size=5))
def test_each_storey_takes_the_shear_above_it(storeys):
    k, fy, loads = np.transpose(storeys)
    model = sg.shear_building(1, [sg.Bilinear(*each, 0.05) for each in zip(k, fy)], damping=0.05)
    state = sg.static(model, forces={f"floor{i}": load for i, load in enumerate(loads, 1)})
    shear = np.cumsum(loads[::-1])[::-1]
    drifts = (shear + 19 * (shear - np.clip(shear, -fy, fy))) / k
    assert [state[f"storey{i + 1}.d"] for i in range(len(k))] == pytest.approx(drifts, abs=1e-8)


def test_gaps_in_a_row_close_and_a_storey_under_them_falls():
    stop = sg.Gap(2e4, 0.005, side="both")
    model = sg.shear_building(3, [sg.Bilinear(1e4, 100) + sg.Spring(-300), stop, stop])
    assert sg.static(model, dict.fromkeys(("floor1", "floor2", "floor3"), 20))["floor3.x"] == pytest.approx(
        60 / 9700 + 0.01 + 60 / 2e4
    )
    with pytest.raises(sg.Error, match=r"only 0\.8 of"):
        sg.static(model, dict.fromkeys(("floor1", "floor2", "floor3"), 97 / 3 / 0.8))


def test_unloading_leaves_the_plastic_deformation():
    model = held(sg.Bilinear(100, 1, 0.1) + sg.Coulomb(0.5))
    loaded = sg.static(model, forces={"m": 2.5})
    assert loaded["m.x"] == pytest.approx(0.11)
    assert sg.static(model, forces={"m": -0.8}, start=loaded)["m.x"] == pytest.approx(0.11)
    assert sg.static(model, forces={"m": -2.5}, start=loaded)["m.x"] == pytest.approx(0.11 - 0.015)


def test_x0_chooses_the_well():
    model = sg.Model().add("m", sg.Mass(1, x0=-2)).add("b", sg.Duffing(-1, 1), between=("ground", "m"))
    assert sg.static(model, forces={"m": 0.1})["m.x"] == pytest.approx(brentq(lambda x: x**3 - x - 0.1, -2, -0.6))


def test_a_run_keeps_the_loads_on():
    """It swings about the loaded position, under a further step."""
    model = held(sg.Spring(50))
    state = pickle.loads(pickle.dumps(sg.static(model, forces={"m": 3}, ground=-1)))
    assert (state["m.x"], state["m.a_abs"]) == pytest.approx((0.1, -1))
    run = sg.simulate(model, forces={"m": sg.Constant(1)}, duration=2, dt=0.01, start=state)
    assert run["m.x"] == pytest.approx(0.12 - 0.02 * np.cos(5 * run.t), abs=1e-5)
    assert run.energy.imbalance < 1e-4
    later = sg.simulate(model, forces={"m": sg.Constant(1)}, duration=2, dt=0.01, start=run.final)
    assert pickle.loads(pickle.dumps(later))["m.x"] == pytest.approx(0.12 - 0.02 * np.cos(5 * later.t), abs=1e-5)
    assert sg.simulate(run.model, forces={"m": sg.Constant(1)}, duration=2).peak("m.x") == pytest.approx(0.04, rel=1e-4)

    simulator = sg.Simulator(model, 0.1, inputs=["m.force"], outputs=["m.x"])
    simulator.state = state
    assert simulator.step([1]) == pytest.approx(0.12 - 0.02 * np.cos(0.5), abs=1e-5)


def test_a_floor_spectrum_feels_no_lost_load():
    model, quake = held(sg.Spring(50) + sg.Damper(1)), sg.el_centro().trimmed(0, 4)
    plain, loaded = (sg.simulate(model, ground=quake, start=each) for each in (None, sg.static(model, {"m": 30})))
    assert loaded["m.x"] == pytest.approx(plain["m.x"] + 0.6, abs=1e-4)
    expected = sg.floor_spectrum(plain, "m", [0.5, 1]).sd
    assert sg.floor_spectrum(loaded, "m", [0.5, 1]).sd == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("block", "x"),
    [
        (sg.TransferFunction([10], [0.1, 1]), 0.05),
        (sg.Delay(0.01), 3 / 51),
        (sg.SampleHold(0.01), 3 / 51),
        (sg.Integrator(), 0),
    ],
)
def test_feedback_comes_to_rest(block, x):
    model = held(sg.Spring(50) + sg.Damper(5)).add("push", sg.Actuator(), between=("ground", "m")).add("law", block)
    model.wire("m.x", "law.u").wire("law.y", "push.command")
    model.add("one", sg.Constant(1)).add("clock", sg.Integrator()).wire("one.y", "clock.u")
    state = sg.static(model, forces={"m": 3})
    assert (state["m.x"], state["clock.y"]) == pytest.approx((x, 0))
    assert sg.simulate(model, start=state, duration=0.2, dt=0.1)["m.x"] == pytest.approx(x, abs=1e-9)


def test_a_wired_speed_adds_up_to_the_displacement():
    model = held(sg.Spring(50)).add("push", sg.Actuator(), between=("ground", "m")).add("sum", sg.Integrator())
    model.wire("m.v", "sum.u").wire("sum.y", "push.command")
    assert sg.static(model, forces={"m": 51})["m.x"] == pytest.approx(1)


def test_a_floor_on_bearings():
    """Along a line z = tanh(d / dy), in any direction."""
    model = sg.Model().add("slab", sg.RigidFloor(1e3, 1e4))
    for i, corner in enumerate([(3, 2), (-3, 2), (3, -2), (-3, -2)]):
        model.add(f"b{i}", sg.LeadRubber(1e5, 1e3, 0.1), between=("ground", sg.at("slab", *corner)))
    force = 4 * (1e4 * 0.02 + 900 * np.tanh(2))
    state = sg.static(model, ground={"x": -0.6e-3 * force, "y": 0.8e-3 * force})
    assert state["b2.d"] == pytest.approx([0.012, -0.016], rel=5e-5)


@pytest.mark.parametrize("damping", [None, sg.Rayleigh(0.02)])
def test_a_yielding_spring_on_a_coordinate_without_mass(damping):
    K = 100 * np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 1]])
    model = sg.Model().add("s", sg.Structure([1, 0, 1], damping, K, influence=1))
    model.add("b", sg.Bilinear(500, 1), between=("ground", "s.dof2"))
    state = sg.static(model, forces={"s.dof2": 2, "s.dof3": 3})
    assert [state[f"s.dof{i}.x"] for i in (1, 2, 3)] == pytest.approx([0.04, 0.08, 0.11])
    assert sg.simulate(model, start=state, duration=0.5, dt=0.1)["s.dof2.x"] == pytest.approx(0.08)


def test_a_large_structure_with_yielding_ties():
    side = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(70, 70))
    K, masses = 1e4 * sparse.csr_array(sparse.kronsum(side, side)), np.resize([1.0, 1.0, 0.0], 4900)
    model, ties = sg.Model().add("s", sg.Structure(masses, None, K, influence=1)), [700, 2485, 2486, 4000]
    for i in ties:
        model.add(f"b{i}", sg.Bilinear(1e5, 0.5), between=("ground", f"s.dof{i + 1}"))
    expected = spsolve(K, 2 * masses - 0.5 * np.isin(np.arange(4900), ties))
    assert sg.static(model, ground=-2)["s.x"] == pytest.approx(expected[masses > 0], rel=1e-7)


def test_a_learned_device_is_loaded_along_its_path():
    device = sg.MemoryNetwork.untrained(force=2, d=0.05, damage=True)
    force = sg.drive(device, np.linspace(0, 0.06, 400)).force[-1]
    assert sg.static(held(device), forces={"m": force})["m.x"] == pytest.approx(0.06, rel=2e-4)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"forces": {"m": sg.Sine(1, 1, 1)}}, "is a number"),
        ({"forces": {"n": 1}}, "'n'"),
        ({"forces": {"m": np.nan}}, "forces"),
        ({"forces": 3}, "must map"),
        ({"ground": {"z": 9.81}}, "direction 'z'"),
        ({"start": 3}, "must be a State"),
    ],
)
def test_bad_loads_are_named(arguments, words):
    with pytest.raises(sg.Error, match=words):
        sg.static(held(sg.Spring(1)), **arguments)
