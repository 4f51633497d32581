import math

import numpy as np
import pytest
from scipy import signal

import swaygraph as sg

HZ = np.array([0, 0.1, 0.31, 0.5, 2])
S = 1j * math.tau * HZ


class Scale(sg.Block):
    k: float

    def output(self, u):
        return self.k * np.tanh(u)


class Supply(sg.Block):
    level: float
    inputs = ()

    def output(self):
        return self.level


def test_matrices_of_an_oscillator_with_an_inerter(oscillator):
    model = oscillator(sg.BoucWen.from_yield(12, 1) + sg.Damper(3) + sg.Inerter(1), m=2)
    linear = sg.linearise(model, ["ground", "m"], ["m.x", "e.boucwen.force"])
    assert (linear.states, linear.inputs) == (["m.x", "m.v"], ["ground.a", "m.force"])
    assert np.allclose(linear.A, [[0, 1], [-4, -1]])
    assert np.allclose(linear.B, [[0, 0], [-2 / 3, 1 / 3]])  # the inertance takes no ground load
    assert np.allclose(linear.C, [[1, 0], [12, 0]])
    assert not linear.D.any()


def test_scipy_and_control_reproduce_a_small_simulation(frame):
    quake, linear = sg.el_centro().scaled(1e-3), sg.linearise(frame, outputs=["bob.a_abs"])
    run = sg.simulate(frame, ground=quake)
    _, response, _ = signal.lsim(linear.to_scipy(), quake.values, quake.t)
    assert np.abs(response - run["bob.a_abs"]).max() < 1e-4 * run.peak("bob.a_abs")
    pytest.importorskip("control")
    system = linear.to_control()
    assert system.output_labels == ["bob_a_abs"]
    assert system(S[1:]) == pytest.approx(sg.frequency_response(frame, HZ[1:], outputs="bob.a_abs")["bob.a_abs"])


def test_delayed_and_acceleration_feedback_are_exact(oscillator):
    model = oscillator(sg.Spring(4) + sg.Damper(0.2)).add("late", sg.Delay(0.3)).add("gain", Scale(-0.5))
    model.wire("m.v", "late.u").wire("late.y", "gain.u").wire("gain.y", "m.force")
    model.add("inertia", Scale(-2)).wire("m.a", "inertia.u").wire("inertia.y", "m.force")
    response = sg.frequency_response(model, HZ, ["m", "gain.u"])
    exact = 1 / (3 * S**2 + 0.2 * S + 4 + 0.5 * S * np.exp(-0.3 * S))
    assert response["m.x", "m"] == pytest.approx(exact, rel=1e-10)
    assert response["m.x", "gain.u"] == pytest.approx(-0.5 * exact, rel=1e-10)
    with pytest.raises(sg.Error, match="several inputs"):
        response["m.x"]
    with pytest.raises(sg.Error, match="'late' is a delay"):
        sg.linearise(model)


def test_an_unwired_input_may_be_an_input(oscillator):
    model = oscillator(sg.Spring(4)).add("gain", Scale(3)).wire("gain.y", "m.force")
    assert sg.linearise(model, "gain.u").B.tolist() == [[0], [3]]


@pytest.mark.parametrize("volts", [0, 2.25])
def test_an_mr_damper_is_linearised_at_its_settled_voltage(oscillator, volts):
    device = sg.MRDamper.prototype()
    model = oscillator(device + sg.Spring(1e4), m=100).add("supply", Supply(volts))
    model.wire("supply.y", "e.voltage")
    c0, c1 = device.c0_a + device.c0_b * volts, device.c1_a + device.c1_b * volts
    inner = (device.alpha_a + device.alpha_b * volts) * device.A + device.k0 + c0 * S  # in series with c1
    exact = 1 / (100 * S**2 + 1e4 + device.k1 + inner * c1 * S / (inner + c1 * S))
    assert sg.frequency_response(model, HZ, "m")["m.x"] == pytest.approx(exact, rel=1e-7)


def test_a_long_chain_matches_its_continued_fraction():
    model, stiffness = sg.Model(), 0
    for i in range(200):
        model.add(f"m{i}", sg.Mass(1))
        model.add(f"e{i}", sg.Spring(900) + sg.Damper(2), between=(f"m{i - 1}" if i else "ground", f"m{i}"))
        link = 900 + 2 * S
        stiffness = S**2 + (link * stiffness / (link + stiffness) if i else link)
    assert sg.frequency_response(model, HZ, "m199", "m199.x")["m199.x"] == pytest.approx(1 / stiffness, rel=1e-9)


def test_modal_damping_matches_the_sum_over_modes():
    angles = (2 * np.arange(40) + 1) * math.pi / 81  # a uniform chain
    w, shapes = 200 * np.sin(angles / 2), np.sin(np.outer(np.arange(1, 41), angles)) * 2 / 9
    response = sg.frequency_response(sg.shear_building(1, 1e4, 0.05, floors=40), outputs="floor40.x")
    s = 1j * math.tau * response.hz[:, None]
    assert response["floor40.x"] == pytest.approx(-1 / (s**2 + 0.1 * w * s + w**2) @ (shapes[-1] * shapes.sum(axis=0)))


def test_the_default_frequencies_of_a_large_model_find_its_first_mode():
    response = sg.frequency_response(sg.shear_building(1, 1e4, sg.Rayleigh(0.001), floors=300), outputs="floor300.x")
    first = 200 * math.sin(math.pi / 1202) / math.tau
    assert response.hz[response.magnitude("floor300.x").argmax()] == pytest.approx(first, rel=1e-5)


def test_the_default_frequencies_catch_a_sharp_peak(oscillator):
    response = sg.frequency_response(oscillator(sg.Spring(1) + sg.Damper(0.002)))
    assert response.magnitude("m.x").max() == pytest.approx(500, rel=1e-5)  # 1 / (2 zeta)
    assert response.phase("m.x")[-1] - response.phase("m.x")[0] == pytest.approx(-math.pi, abs=0.01)
    assert "500" in repr(response)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hz": [0, 1]}, "at 0 Hz is unbounded"),
        ({"hz": [-1]}, "at least 0"),
        ({"hz": [1, np.nan]}, "NaN"),
        ({"inputs": "m.x"}, "unknown input"),
        ({"outputs": "m.xx"}, "Did you mean 'x'"),
        ({"outputs": [3]}, "list of names"),
    ],
)
def test_bad_requests(oscillator, options, message):
    with pytest.raises(sg.Error, match=message):
        sg.frequency_response(oscillator(sg.Damper(1)), **options)


def test_the_default_frequencies_where_most_modes_are_overdamped():
    response = sg.frequency_response(sg.shear_building(1, 1e4, sg.Rayleigh(0.05), floors=400), outputs="floor400.x")
    first = 200 * math.sin(math.pi / 1602) / math.tau
    assert response.hz[0] == pytest.approx(first / 10)


def test_a_lag_settles_beside_an_integrator_that_does_not(oscillator):
    model = oscillator(sg.Spring(1)).add("one", sg.Constant(1)).add("clock", sg.Integrator())
    model.add("lag", sg.TransferFunction([-3], [1, 2, 1])).add("product", sg.Product())
    model.wire("one.y", "lag.u").wire("lag.y", "clock.u").wire(["lag.y", "m.x"], "product.u")
    assert sg.frequency_response(model.wire("product.y", "m.force"), 0, "m")["m.x"] == pytest.approx(1 / 4)
