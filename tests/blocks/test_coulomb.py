import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import swaygraph as sg
from tests.blocks.reference import QUAKE, C, K, error, oscillator
from tests.conftest import sdof


def stick_slip(friction):
    """x at the samples, by SciPy: each phase is solved up to the event that ends it."""

    def load(t, y):
        return -np.interp(t, QUAKE.t, QUAKE.values) - K * y[0]

    def rates(t, y):
        return y[1], (load(t, y) - C * y[1] - way * friction) * abs(way)

    def ends(t, y):
        return way * y[1] + 1e-13 if way else friction - abs(load(t, y))

    ends.terminal, ends.direction = True, -1
    t, y, way, found = 0.0, np.zeros(2), 0, [0.0]
    for sample in QUAKE.t[1:]:
        while t < sample:
            phase = solve_ivp(rates, (t, sample), y, "DOP853", events=ends, rtol=1e-10, atol=1e-14, max_step=0.005)
            t, y = phase.t[-1], phase.y[:, -1]
            if phase.status:
                y[1], way = 0, np.sign(load(t, y)) if not way or abs(load(t, y)) > friction else 0
        found.append(y[0])
    return np.array(found)


@pytest.mark.parametrize("friction", [0.3, 1.5])
def test_stick_and_slip_against_scipy(friction):
    run = sg.simulate(oscillator(sg.Coulomb(friction)), ground=QUAKE)
    assert error(run["m.x"], stick_slip(friction)) < 1e-4
    assert run.peak("device.force") == pytest.approx(friction, rel=1e-9)


@pytest.mark.parametrize("solver", [None, sg.RK4(), sg.Newmark(), sg.ESDIRK()], ids=repr)
def test_a_stuck_slider_does_not_creep(solver):
    run = sg.simulate(oscillator(sg.Coulomb(5)), ground=sg.el_centro(), solver=solver)
    assert run.peak("m.x") < 1e-12 * run.t[-1]
    assert error(run["device.force"], -sg.el_centro().values) < 1e-9


def test_free_vibration_loses_the_same_amplitude_each_swing_and_stops():
    """Closed form: each half cycle is 2 friction / k shorter, until the spring cannot overcome the friction."""
    model = sg.Model().add("m", sg.Mass(1, x0=1.05))
    model.add("link", sg.Spring(np.pi**2) + sg.Coulomb(0.1 * np.pi**2), between=("ground", "m"))
    run = sg.simulate(model, duration=8, dt=1)
    assert run["m.x"] == pytest.approx([1.05, -0.85, 0.65, -0.45, 0.25, -0.05, -0.05, -0.05, -0.05], abs=1e-4)


def test_sliders_side_by_side_act_as_one():
    pair = sg.simulate(oscillator(sg.Coulomb(0.3) + sg.Coulomb(0.4)), ground=QUAKE)
    assert error(pair["m.x"], stick_slip(0.7)) < 1e-4


@given(st.lists(st.floats(0.2, 1.5), min_size=2, max_size=8), st.booleans())
def test_many_contacts_obey_the_law_of_friction(frictions, spanning):
    """With the balance of forces, these conditions leave only one motion. A spanning slider is redundant."""
    model, points = sg.shear_building(1, 400, 0.02, floors=len(frictions)), ["ground"]
    for i, friction in enumerate(frictions):
        points.append(f"floor{i + 1}")
        model.add(f"slider{i}", sg.Coulomb(friction), between=points[-2:])
    if spanning:
        model.add(f"slider{len(frictions)}", sg.Coulomb(0.45), between=("ground", points[-1]))
    run = sg.simulate(model, ground=QUAKE, duration=3)
    for i, friction in enumerate(frictions + [0.45] * spanning):
        force, v = run[f"slider{i}.force"], run[f"slider{i}.v"]
        assert np.abs(force).max() <= friction * (1 + 1e-9)
        np.testing.assert_allclose(force[abs(v) > 1e-9], friction * np.sign(v[abs(v) > 1e-9]), rtol=1e-9)
    assert run.energy.imbalance < 1e-3


def test_a_nanogram_at_100_kilohertz():
    """Closed form: each swing is 6e-8 m shorter, so the last of seventeen ends at 2e-8 m."""
    k = 1e-12 * (2 * np.pi * 1e5) ** 2
    run = sg.simulate(sdof(1e-12, sg.Spring(k) + sg.Coulomb(3e-8 * k), x0=1e-6), duration=2e-4)
    assert run["m.x"][-1] == pytest.approx(2e-8, abs=1e-10)


def test_a_slider_sticks_between_coordinates_of_a_full_mass_matrix():
    """Stuck throughout, the two are 5.8 kg on 25 N/m, and the slider's force follows from the second row."""
    frame = sg.Structure(M=[[4.0, 0.4], [0.4, 1.0]], C=None, K=[[50.0, -40], [-40, 55]], influence=1)
    model = sg.Model().add("f", frame).add("e", sg.Coulomb(10), between=("f.dof1", "f.dof2"))
    run, w, p = sg.simulate(model, ground=sg.Sine(1, 0.3, 2), dt=0.05), np.sqrt(25 / 5.8), 0.6 * np.pi
    x = (p / w * np.sin(w * run.t) - np.sin(p * run.t)) / (w * w - p * p)
    assert error(run["e.force"], (1.4 * w * w - 15) * x) < 1e-4
