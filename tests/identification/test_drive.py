"""Expected forces come from closed forms, or from SciPy on the equations written out here."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import swaygraph as sg

W = 2 * np.pi
SINE = sg.Sine(2, 1, 3)


def test_memoryless_elements_follow_their_formulas():
    test = sg.drive(sg.Duffing(3, 2, 0.5) + sg.Inerter(0.1), SINE, dt=0.01)
    d, v = 2 * np.sin(W * test.t), 2 * W * np.cos(W * test.t)
    assert (test.dt, len(test)) == (0.01, 301)
    np.testing.assert_allclose(test.force, 3 * d + 2 * d**3 + 0.5 * v - 0.1 * W**2 * d, atol=1e-6)


@pytest.mark.parametrize("n", [0.5, 1.5, 4])
def test_bouc_wen_matches_scipy(n):
    def rate(t, z):
        v = 2 * W * np.cos(W * t)
        return v - (0.8 * abs(v) * np.sign(z) + 0.2 * v) * abs(z) ** n

    test = sg.drive(sg.BoucWen(0.1, 1, 0.8, 0.2, n), SINE, dt=0.05)
    z = solve_ivp(rate, (0, 3), [0], t_eval=test.t, rtol=1e-11, atol=1e-12).y[0]
    np.testing.assert_allclose(test.force, 0.1 * test.d + z, atol=1e-5)


@pytest.mark.parametrize("c", [1.0, 1e-6])  # the second is too stiff for explicit steps
@pytest.mark.parametrize("make", [lambda c: sg.Maxwell(5, c), lambda c: sg.Series(sg.Spring(5), sg.Damper(c))])
def test_a_spring_and_dashpot_in_series(make, c):
    test, gain = sg.drive(make(c), SINE), 2 * 5 * W / (5 / c + 1j * W)
    exact = (gain * (np.exp(1j * W * test.t) - np.exp(-5 / c * test.t))).real
    np.testing.assert_allclose(test.force, exact, atol=1e-4 * abs(gain))


@given(st.lists(st.floats(-3, 3), min_size=2, max_size=30))
def test_a_quasi_static_path_through_a_bilinear_element(path):
    z, expected = 0.0, [0.2 * path[0]]
    for before, after in itertools.pairwise(path):  # the return mapping, which is exact for straight steps
        z = np.clip(z + 1.8 * (after - before), -0.9, 0.9)
        expected.append(0.2 * after + z)
    test = sg.drive(sg.Bilinear(2, 1, 0.1) + sg.Damper(7), path)
    assert test.dt is None
    np.testing.assert_allclose(test.force, expected, atol=1e-9)


def test_friction_and_contact():
    test = sg.drive(sg.Coulomb(3) + sg.Gap(10, 1, side="tension"), SINE, dt=0.02)
    np.testing.assert_allclose(test.force, 3 * np.sign(np.cos(W * test.t)) + 10 * np.maximum(test.d - 1, 0), atol=1e-9)


def test_inputs_reach_the_parts_of_a_sum():
    block = sg.Actuator(lag=0.3) + sg.Actuator(lag=0.1)
    test = sg.drive(block, SINE, inputs={"command": 2, "actuator2.command": 5})
    np.testing.assert_allclose(test.force, 7 - 2 * np.exp(-test.t / 0.3) - 5 * np.exp(-test.t / 0.1), atol=1e-6)


def test_nrmse_is_the_rms_error_over_the_spread():
    test = sg.drive(sg.Spring(2), SINE)
    assert sg.nrmse(sg.Spring(2.5), test) == pytest.approx(0.25, rel=1e-6)
    block = sg.BoucWen.from_yield(5, 2)
    assert sg.nrmse(block, sg.drive(block, SINE.sampled(0.07))) < 1e-12


def test_noise_on_d_is_not_taken_for_reversals():
    block = sg.Dahl(20, 1)
    test = sg.drive(block, sg.Sine(1, 1, 3), dt=0.001)
    noisy = sg.Measurement(test.dt, test.d + 0.01 * np.random.default_rng(0).normal(size=len(test)), test.force)
    assert sg.nrmse(block, noisy) < 0.02
    assert np.std(sg.drive(block, noisy.d).force - test.force) > 0.1 * np.std(test.force)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.drive(sg.Spring, SINE), "Give its parameters"),
        (lambda: sg.drive(sg.Mass(1), SINE), "takes an element"),
        (lambda: sg.drive(sg.Spring(1), 3), "must be a signal"),
        (lambda: sg.drive(sg.Spring(1), sg.Constant(1)), "never ends"),
        (lambda: sg.drive(sg.Spring(1), SINE, dt=4), "longer than the signal"),
        (lambda: sg.drive(sg.MRDamper.prototype(), SINE), "input 'voltage'"),
        (lambda: sg.drive(sg.MRDamper.prototype(), SINE, inputs={"volts": 1}), "Did you mean 'voltage'"),
        (lambda: sg.drive(sg.Maxwell(1, 1), [0, 1, 0]), "quasi-static"),
        (lambda: sg.drive(sg.BoucWen(0, 9, 0, -10, 3), SINE), "boucwen"),
        (lambda: sg.nrmse(sg.Spring(1), sg.Measurement(1, [0, 1], [2, 2])), "constant"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(sg.Error, match=message):
        call()


@pytest.mark.parametrize("element", [sg.Bilinear(40, 1), sg.Series(sg.Bilinear(80, 1), sg.Bilinear(80, 2))])
def test_a_first_sample_of_zero_gives_the_push(element):
    assert sg.drive(element, [0, 0.01, 0.02]).force == pytest.approx([0, 0.4, 0.8], abs=1e-6)


def test_hysteresis_counts_from_the_first_sample_as_in_nrmse():
    test = sg.drive(sg.Bilinear(40, 1), [0.01, 0.02])
    assert test.force == pytest.approx([0, 0.4])
    assert sg.nrmse(sg.Bilinear(40, 1), test) < 1e-9
