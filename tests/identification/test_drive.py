"""Expected forces come from closed forms, or from SciPy on the equations written out here."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given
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
@example([0, 1, 1e-7, 0])
@example([0, 1, 1 - 1e-6, 1])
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


T = np.arange(201) / 100
WAVE = 0.1 * np.sin(W * T + 0.4)
ZIGZAG = sg.Signal([0, 0.1, -0.1, 0], 1.0)
MOTIONS = {
    "samples": (WAVE, 0.01),
    "signal": (sg.Signal(WAVE, 0.01), 0.03),
    "sine": (sg.Sine(0.1, 1, 2), 0.07),
    "measured": (sg.Measurement(0.01, WAVE, WAVE), None),
    "measured v": (sg.Measurement(0.01, WAVE, WAVE, 0.11 * W * np.cos(W * T + 0.4)), None),
    "corners": (sg.Signal([0.05, 0.1, -0.1, 0], 1.0), 0.4),
    "held": (sg.Signal([0.05, 0.1, -0.1, 0], 1.0, "hold"), 0.4),
}
EQUIVALENTS = {
    "dampers": (sg.Series(sg.Damper(2), sg.Damper(2)), sg.Damper(1)),
    "power laws": (sg.Series(sg.Viscous(4, 2), sg.Viscous(4, 2)), sg.Viscous(1, 2)),
    "kelvin": (sg.Series(sg.Spring(6) + sg.Damper(3), sg.Spring(3) + sg.Damper(1.5)), sg.Spring(2) + sg.Damper(1)),
    "maxwell": (sg.Series(sg.Spring(100), sg.Damper(10)), sg.Maxwell(100, 10)),
    "three": (sg.Series(sg.Damper(10), sg.Spring(200), sg.Spring(200)), sg.Maxwell(100, 10)),
    "plastic": (sg.Series(sg.Spring(80), sg.Bilinear(80, 1)), sg.Bilinear(40, 1)),
    "hardening": (sg.Series(sg.Spring(80), sg.Bilinear(80, 1, 0.25)), sg.Bilinear(40, 1, 0.4)),
    "inerters": (sg.Series(sg.Inerter(2), sg.Inerter(2)), sg.Inerter(1)),
    "damped inerters": (
        sg.Series(sg.Inerter(3) + sg.Damper(6), sg.Inerter(1.5) + sg.Damper(3)),
        sg.Inerter(1) + sg.Damper(2),
    ),
}


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("kind", EQUIVALENTS)
def test_a_series_gives_what_its_equivalent_element_gives(kind, motion):
    if "inerters" in kind and motion in ("corners", "held"):
        for block in EQUIVALENTS[kind]:
            with pytest.raises(sg.Error, match="bandlimited"):
                sg.drive(block, *MOTIONS[motion])
        return
    series, single = (sg.drive(block, *MOTIONS[motion]).force for block in EQUIVALENTS[kind])
    np.testing.assert_allclose(series, single, atol=1e-4 * np.abs(single).max() + 1e-9)


def test_a_damper_and_an_inerter_under_samples():
    force = sg.drive(sg.Series(sg.Damper(100), sg.Inerter(1)), WAVE, dt=0.01).force
    steady = (0.1 / (1 / (100j * W) - 1 / W**2) * np.exp(1j * (W * T + 0.4))).imag
    np.testing.assert_allclose(force[50:-6], steady[50:-6], atol=5e-3)


def test_a_series_is_scored_and_fitted_like_its_equivalent():
    test = sg.drive(sg.Damper(1), WAVE, dt=0.01)
    assert sg.nrmse(sg.Series(sg.Damper(2), sg.Damper(2)), test) < 1e-6
    found = sg.fit(sg.Series(sg.Damper(3), sg.Damper(5)), test, fixed=["damper.c"])
    assert found.values["damper2.c"] == pytest.approx(1.5, rel=1e-4)


@pytest.mark.parametrize("dt", [0.5, 0.07])
@pytest.mark.parametrize(
    "command",
    [
        sg.Step(2, 0.5),
        sg.Pulse(1e3, 1e-3, 0.2),
        sg.Signal([1, -2, 3], 0.45, "hold"),
        sg.Signal([1, 1], 0.4567),
        sg.Noise(1, 0.013, 1.5),
    ],
)
def test_an_input_that_jumps_is_followed(command, dt):
    test = sg.drive(sg.Actuator(1.0) + sg.Spring(0), sg.Sine(0.1, 1, 2), dt, {"actuator.command": command})
    edges = np.union1d(command.pieces.breakpoints, [0, 9])
    weights = np.diff(np.exp(np.minimum(edges - test.t[:, None], 0)))  # the lag's response to each constant stretch
    np.testing.assert_allclose(test.force, weights @ command((edges[1:] + edges[:-1]) / 2), atol=1e-6)


def test_a_fast_sine_as_an_input_is_followed():
    test, w = sg.drive(sg.Actuator(1.0), [0, 0, 0], 0.51, {"command": sg.Sine(1, 50, 2)}), 50 * W
    exact = ((np.exp(1j * w * test.t) - np.exp(-test.t)) / (1 + 1j * w)).imag
    np.testing.assert_allclose(test.force, exact, atol=1e-7)


@pytest.mark.parametrize("dt", [0.3, 0.07, 0.25, 1, 1.3])
@pytest.mark.parametrize("signal", [ZIGZAG, ZIGZAG.with_samples(ZIGZAG.values, 1, "hold"), sg.Sine(0.1, 0.25, 3)])
def test_reversals_between_the_results_count(signal, dt):
    test = sg.drive(sg.Bilinear(20, 1), signal, dt)
    t, z = np.union1d(test.t, [1, 2, 3]), [0.0]
    for change in np.diff(signal(t)):  # the return mapping; d is monotonic between these times
        z.append(np.clip(z[-1] + 20 * change, -1, 1))
    np.testing.assert_allclose(test.force, np.interp(test.t, t, z), atol=1e-5)


def test_a_damper_feels_the_slopes_of_a_signal():
    force = sg.drive(sg.Damper(10), ZIGZAG, 0.4).force
    assert force == pytest.approx([1, 1, 1, -2, -2, -0.5, 1, 1])  # the mean of two slopes at the corner


def test_a_held_displacement_relaxes():
    test = sg.drive(sg.Maxwell(100, 50), sg.Signal([0, 0.1, 0.1, 0.1], 1, "hold"), 0.25)
    np.testing.assert_allclose(test.force, 10 * np.exp(-2 * (test.t - 1)) * (test.t >= 1), atol=1e-4)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("path", "expected"), [([0.05, 0.045, 0.04], [0, 0, 0]), ([0.05, 0.06], [0, 0.5]), ([0.005, 0.02], [0, 0.5])]
)
def test_a_gap_closes_and_a_part_with_memory_takes_the_rest_of_the_first_sample(order, path, expected):
    block = sg.Series(*[sg.Gap(100, 0.01, side="both"), sg.Bilinear(100, 1)][::order])
    assert sg.drive(block, path).force == pytest.approx(expected, abs=1e-5)


def test_many_jumps_through_a_gap_equal_the_quasi_static_path():
    block = sg.Series(sg.Gap(100, 0.01, side="both"), sg.Bilinear(100, 1))
    levels = 0.02 * np.random.default_rng(0).normal(size=300)
    held = sg.drive(block, sg.Signal(levels, 0.01, "hold"), 0.005)
    np.testing.assert_allclose(held.force, sg.drive(block, levels).force.repeat(2)[:-1], atol=1e-4)


PEAKS = [0, 0.01, -0.01, 0.02, -0.02, 0.03, -0.03]


@pytest.mark.parametrize("path", [PEAKS, [0, 0, 1, 2, 2, 2, 1, 0, -1, 1], [0, 5, 4.9, 9, 9.1]])
def test_quasi_static_friction_has_the_sign_of_the_last_move(path):
    expected = [0]
    for before, after in itertools.pairwise(path):
        expected.append(5 * np.sign(after - before) or expected[-1])
    assert sg.drive(sg.Coulomb(5), path).force == pytest.approx(expected)
    assert sg.nrmse(sg.Coulomb(5), sg.Measurement(None, path, expected)) == 0


@pytest.mark.parametrize("path", [PEAKS, [0, 1, 2, 1, 0, -1, 0], [0, 1, 1, 1, -3, -3.1], [0, 1, -9]])
def test_friction_at_a_corner_has_the_sign_of_the_motion_that_arrives(path):
    for test in (sg.drive(sg.Coulomb(5), path, 0.1), sg.drive(sg.Coulomb(5), sg.Signal(path, 0.1))):
        assert test.force[1:] == pytest.approx(5 * np.sign(np.diff(path)))


def test_samples_of_a_smooth_turn_keep_their_velocity():
    np.testing.assert_allclose(sg.drive(sg.Damper(1), WAVE, 0.01).force, 0.1 * W * np.cos(W * T + 0.4), atol=1e-3)


def test_a_zero_before_the_levels_gives_the_push():
    steps = sg.APRBS(0.005, 0.5, 3)
    test = sg.drive(sg.Bilinear(1e3, 100), sg.Signal([0, *steps.sampled(steps.hold).values], steps.hold, "hold"))
    assert test.force == pytest.approx(1e3 * test.d)
    assert test.d[1:7] == pytest.approx(steps(0.5 * np.arange(6)))


@pytest.mark.parametrize("count", [2, 11, 1001])
def test_states_see_no_speed_in_a_quasi_static_test(count):
    """At rest, LuGre is Dahl's law with the static friction."""
    force = sg.drive(sg.LuGre(1e5, 500, 1000, 0.005), np.linspace(0, 0.02, count)).force[-1]
    assert force == pytest.approx(1000 * (1 - np.exp(-2)), rel=1e-5)
