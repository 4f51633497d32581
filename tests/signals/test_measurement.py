import copy

import numpy as np
import pytest
from scipy import signal

import swaygraph as sg

T = 0.01 * np.arange(2001)
D, V = np.sin(T + 0.1 * T**2), (1 + 0.2 * T) * np.cos(T + 0.1 * T**2)


@pytest.mark.parametrize(("noise", "error"), [(0, 1e-10), (1e-4, 5e-4), (1e-2, 2e-2)])
def test_derived_velocity(noise, error):
    # Against the exact slope. Central differences would be off by 34 times the noise.
    d = D + noise * np.random.default_rng(0).standard_normal(len(D))
    test = sg.Measurement(0.01, d=d, force=D)
    assert np.std(test.v - V) < error * np.std(V)
    assert np.array_equal(test.d, d)
    assert not test.v_measured


def test_slices_and_copies():
    test = sg.Measurement(0.01, D, 2 * D, v=V, inputs={"voltage": T})
    part = copy.deepcopy(test[100:500:2])
    assert (len(part), part.dt, part.t[0], part.v_measured) == (200, 0.02, 0, True)
    assert (part.v[1], part.inputs["voltage"][1]) == (V[102], T[102])
    assert not part.d.flags.writeable
    assert sg.Measurement(None, 3 * np.arange(9), np.arange(9))[2:].v == pytest.approx(3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"force": D[1:]}, "2000 samples"),
        ({"d": np.append(D[1:], np.nan)}, "NaN"),
        ({"dt": 0}, "positive"),
        ({"dt": None, "v": V}, "quasi-static"),
        ({"inputs": {"v": V}}, "another name"),
        ({"froce": D}, "force"),
    ],
)
def test_errors(changes, cause):
    with pytest.raises(sg.Error, match=cause):
        sg.Measurement(**{"dt": 0.01, "d": D, "force": D} | changes)


FAST = 0.001 * np.arange(20000)


def velocity_error(d, v, force=None):
    """The largest error of the derived velocity, and of the one that `drive` uses, over the exact peak."""
    test = sg.Measurement(0.001, d, d if force is None else force)
    return np.abs([test.v - v, sg.drive(sg.Damper(1), test).force - v]).max() / np.abs(v).max()


def filtered(order, cutoff, size):
    noise = signal.lfilter(*signal.butter(order, cutoff), np.random.default_rng(0).normal(size=len(FAST)))
    return size * noise / noise.std()


@pytest.mark.parametrize(("hz", "step"), [(0.05, 1e-4), (0.01, 1e-5), (0.16, 2e-4), (1, 1e-4)])
@pytest.mark.parametrize("noise", [0, 0.05, 1])
def test_the_velocity_of_a_rounded_sine(hz, step, noise):
    w = 2 * np.pi * hz
    d = step * np.round(0.02 * np.sin(w * FAST) / step + filtered(4, 0.2, noise))
    assert velocity_error(d, 0.02 * w * np.cos(w * FAST), np.sin(w * FAST) if noise == 1 else d) < 0.05


@pytest.mark.parametrize("noise", [1e-6, 1e-5])
def test_the_velocity_of_a_staircase_with_noise_on_its_treads(noise):
    d = np.round(0.02 * np.sin(0.3 * FAST), 4) + np.random.default_rng(0).normal(0, noise, len(FAST))
    assert velocity_error(d, 0.006 * np.cos(0.3 * FAST)) < 0.05


def test_the_velocity_of_readings_that_are_logged_repeatedly():
    assert velocity_error(np.sin(FAST[10::20]).repeat(20), np.cos(FAST)) < 0.05


@pytest.mark.parametrize(("order", "cutoff"), [(4, 0.2), (2, 0.05), (1, 0.02), (8, 0.5)])
def test_the_velocity_under_filtered_noise(order, cutoff):
    assert velocity_error(np.sin(FAST) + filtered(order, cutoff, 1e-3), np.cos(FAST), np.sin(FAST)) < 0.02


@pytest.mark.parametrize("size", [500, 2000, 20000])
@pytest.mark.parametrize(
    "ripple",
    [
        lambda t: np.sin(90 * t),
        lambda t: np.sin(69 * t) + np.sin(145 * t) + np.sin(295 * t),
        lambda t: np.sin(10 * t**2),
        lambda t: np.exp(-3 * t) * np.sin(200 * t),
    ],
)
def test_a_small_fast_motion_is_not_taken_for_noise(ripple, size):
    t = FAST[:size]
    exact = np.cos(t) + 1e-3 * ripple(t + 1e-20j).imag / 1e-20  # the complex-step derivative
    assert velocity_error(np.sin(t) + 1e-3 * ripple(t), exact) < 1e-3


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("sign", [1, -1])
def test_the_end_of_a_noisy_sweep_does_not_magnify_noise(seed, sign):
    # The sweep starts from rest. A chord has sqrt(2) times the noise over dt, and four deviations are allowed.
    t = 0.005 * np.arange(4001)
    d = 0.01 * np.sin(1.8 * np.pi * t**2) / (1 + t) + np.random.default_rng(seed).normal(0, 1e-5, len(t))
    assert abs(sg.Measurement(0.005, d[::sign], t).v[::sign][0]) < 4 * np.sqrt(2) * 1e-5 / 0.005


def test_a_damper_feels_no_spike_at_the_start_of_a_noisy_sweep():
    t = 0.005 * np.arange(4001)
    d = 0.01 * np.sin(1.8 * np.pi * t**2) / (1 + t) + np.random.default_rng(2).normal(0, 1e-5, len(t))
    assert abs(sg.drive(sg.Damper(1), sg.Measurement(0.005, d, d)).force[0]) < 4 * np.sqrt(2) * 1e-5 / 0.005


@pytest.mark.parametrize("hz", [11, 17, 23, 26])
def test_a_ripple_of_two_steps_survives_rounding(hz):
    t, w = 0.005 * np.arange(4001), 2 * np.pi * hz
    d = (0.02 * np.sin(0.4 * np.pi * t) + 2e-4 * np.sin(w * t)).round(4)
    v = 0.008 * np.pi * np.cos(0.4 * np.pi * t) + 2e-4 * w * np.cos(w * t)
    assert np.std(sg.Measurement(0.005, d, d).v - v) < np.std(np.gradient(d, 0.005) - v)


@pytest.mark.parametrize("period", [0.0095, 0.0101, 0.0103, 0.0105, 0.011])
def test_the_velocity_from_a_sensor_with_its_own_clock(period):
    d = np.sin(np.pi * period * np.floor(T / period + 1e-9))
    test = sg.Measurement(0.01, d, d)
    for v in (test.v, sg.drive(sg.Damper(1), test).force):
        assert v == pytest.approx(np.pi * np.cos(np.pi * T), abs=0.1 * np.pi)


@pytest.mark.parametrize(("omega", "duration", "centre"), [(200, 0.03, 9), (120, 0.04, 3), (250, 0.02, 19.8)])
@pytest.mark.parametrize("seed", range(3))
def test_a_brief_transient_under_white_noise_keeps_its_velocity(omega, duration, centre, seed):
    t = np.arange(4000) * 0.005
    s = t - centre
    envelope = 3e-4 * np.exp(-((s / duration) ** 2))
    d = 0.02 * np.sin(t) + envelope * np.sin(omega * s) + 1e-5 * np.random.default_rng(seed).normal(size=len(t))
    v = 0.02 * np.cos(t) + envelope * (omega * np.cos(omega * s) - 2 * s / duration**2 * np.sin(omega * s))
    error = np.abs(sg.Measurement(0.005, d, v).v - v)
    assert error.max() < 0.25 * 3e-4 * omega
    assert np.sqrt(np.mean(error[np.abs(s) > 0.5] ** 2)) < 0.1 * 1e-5 / 0.005
