"""`Support`, against ground motion, closed forms and SciPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg
from tests.blocks.reference import error

QUAKE = sg.el_centro().trimmed(0, 4)
DEVICE = sg.Bilinear(80, 1, 0.1) + sg.Damper(0.5)


def on(support, element=DEVICE, source=None):
    model = sg.Model().add("pier", support).add("m", sg.Mass(2)).add("b", element, between=("pier", "m"))
    return model.add("path", sg.Source(source)).wire("path.y", "pier.x") if source else model


@pytest.mark.parametrize("element", [DEVICE, sg.Spring(80) + sg.Inerter(1) + sg.Coulomb(1)])
def test_an_accelerated_support_acts_like_the_ground(element):
    fixed = sg.Model().add("m", sg.Mass(2)).add("b", element, between=("ground", "m"))
    expected = sg.simulate(fixed, ground=QUAKE)
    run = sg.simulate(on(sg.Support(QUAKE.scaled(0.75)), element), ground=QUAKE.scaled(0.25))
    for port in ("b.d", "b.v", "m.a_abs"):
        assert error(run[port], expected[port]) < 3e-4
    assert run["pier.a_abs"] == pytest.approx(QUAKE.values)
    assert run["pier.reaction"] == pytest.approx(-run["b.force"])
    assert run.energy.imbalance < 1e-3


def test_a_deck_on_two_piers_that_a_wave_reaches_in_turn():
    model = on(sg.Support(), sg.Spring(50) + sg.Damper(2), sg.Chirp(0.1, 0.3, 2, 3))
    model.add("far", sg.Support()).add("c", sg.Duffing(30, 1e3, 1), between=("far", "m")).add("late", sg.Delay(0.3))
    run = sg.simulate(model.wire("path.y", "late.u").wire("late.y", "far.x"), duration=3, dt=0.01)

    def pier(t):
        phase, rate = 2 * np.pi * (0.3 * t + 1.7 * t**2 / 6), 2 * np.pi * (0.3 + 1.7 * t / 3)
        return 0.1 * np.array([np.sin(phase), rate * np.cos(phase)]) * (t >= 0)

    def rates(t, y):
        near, far = y - pier(t), y - pier(t - 0.3)
        return y[1], -(near @ [50, 2] + far @ [30, 1] + 1e3 * far[0] ** 3) / 2

    expected = solve_ivp(rates, (0, 3), [0, 0], t_eval=run.t, rtol=1e-9, atol=1e-12).y[0]
    assert error(run["m.x"], expected) < 1e-4
    assert run["pier.v"] == pytest.approx(pier(run.t)[1], abs=1e-8)
    assert run.energy.imbalance < 1e-3


def test_rates_pass_through_laws_and_states():
    """x = sin(t)^2 + t - sin(t)."""
    model = (
        on(sg.Support(), sg.Inerter(1))
        .add("sine", sg.Source(sg.Sine(1, 1 / (2 * np.pi), 9)))
        .add("square", sg.Product())
    )
    model.add("twice", sg.TransferFunction([1], [1, 0, 0])).add("sum", sg.Sum())
    for wire in ("square.u[0]", "square.u[1]", "twice.u"):
        model.wire("sine.y", wire)
    model.wire("square.y", "sum.u[0]").wire("twice.y", "sum.u[1]").wire("sum.y", "pier.x")
    run = sg.simulate(model, duration=3, dt=0.1)
    assert run["pier.v"] == pytest.approx(np.sin(2 * run.t) + 1 - np.cos(run.t), abs=1e-4)
    assert run["m.a"] == pytest.approx((2 * np.cos(2 * run.t) + np.sin(run.t)) / 3, abs=1e-6)


@pytest.mark.parametrize("model", [on(sg.Support(QUAKE)), on(sg.Support(), source=sg.Sine(0.1, 1, 2))])
def test_modes_hold_it_still_and_a_file_keeps_it(model, tmp_path):
    found = sg.modes(model)
    assert (found.coordinates, found.hz * 2 * np.pi) == (["m"], pytest.approx([40**0.5]))
    assert found.damping == pytest.approx([0.5 / (4 * 40**0.5)])
    model.save(tmp_path / "pier.toml")
    peaks = sg.sweep(sg.load(tmp_path / "pier.toml"), QUAKE, parameters={"b.c": [0.5, 1, 2]}, peaks="b.d")
    assert float(peaks["b.d"].squeeze()[0]) == pytest.approx(
        sg.simulate(model, QUAKE, duration=9).peak("b.d"), rel=1e-3
    )


def test_a_settlement():
    model = on(sg.Support(), source=sg.Constant(0.1)).add("k", sg.Spring(100), between=("ground", "m"))
    with pytest.raises(sg.Error, match=r"start=static"):
        sg.simulate(model, duration=1)
    state = sg.static(model)
    assert state["m.x"] == pytest.approx(1.7 / 108)
    assert sg.simulate(model, duration=1, dt=0.5, start=state)["m.x"] == pytest.approx(1.7 / 108)


def test_a_jump_is_refused_where_its_rate_matters():
    step = sg.Step(0.1, 1)
    run = sg.simulate(on(sg.Support(), sg.Spring(50), step), duration=2, dt=0.1)
    assert run["m.x"] == pytest.approx(0.1 * (1 - np.cos(5 * (run.t - 1))) * (run.t > 1), abs=1e-5)
    with pytest.raises(sg.Error, match=r"pier\.x jumps with path\.y at t = 1 s, and b needs"):
        sg.simulate(on(sg.Support(), source=step), duration=2)
    with pytest.raises(sg.Error, match=r"pier\.v jumps"):
        sg.simulate(on(sg.Support(), sg.Inerter(1), sg.Signal([0, 1, 0, 1], 1)))
    with pytest.raises(sg.Error, match="Put a lag"):
        sg.Simulator(on(sg.Support()), 0.01, inputs=["pier.x"])
    with pytest.raises(sg.Error, match="position of pier"):
        sg.frequency_response(on(sg.Support()), [1.0], inputs="pier.x")


def test_scales_do_not_pass_it_by():
    model = sg.Model().add("m", sg.Mass(1)).add("s", sg.Support(sg.Sine(1, 1, 2))).add("k", sg.Spring(9), ("s", "m"))
    with pytest.raises(sg.Error, match="would not reach the record"):
        sg.sweep(model, scales=[1, 2], peaks="k.d")
