"""Motions are given in closed form, and hysteretic forces come from return mapping on a much finer grid."""

import numpy as np
import pytest

import swaygraph as sg

T = np.arange(4000.0)
FINE = np.arange(3999 * 12 + 1) / 12
NOISE = np.random.default_rng(0).normal(size=(2, len(T)))


def bilinear(fine):
    """The force of Bilinear(4, 1, 0.05) at every twelfth point."""
    z = [0.0]
    for move in np.diff(fine).tolist():
        z.append(min(max(z[-1] + 3.8 * move, -0.95), 0.95))
    return (z + 0.2 * fine)[::12]


def path(test):
    return sg.drive(sg.Spring(1), test).d


@pytest.mark.parametrize("digits", [2, 3, 5])
@pytest.mark.parametrize("period", [5, 6, 8, 10])
def test_a_rounded_sine_of_few_samples_is_a_curve(period, digits):
    fine = np.sin(2 * np.pi * FINE[:2401] / period)
    assert sg.nrmse(sg.Bilinear(4, 1, 0.05), sg.Measurement(1, fine[::12].round(digits), bilinear(fine))) < 0.03


def test_a_protocol_with_the_samples_of_a_sine_is_straight():
    d = np.tile([0, 1, 1, 0, -1, -1], 20)
    force = bilinear(np.interp(FINE[: 119 * 12 + 1], T[:120], d))
    assert sg.nrmse(sg.Bilinear(4, 1, 0.05), sg.Measurement(1, d, force)) < 1e-5


@pytest.fixture(scope="module")
def broadband():
    """A slow stroke and 200 small tones, on the fine grid, and its velocity at the samples."""
    w, phases = 2 * np.pi * np.arange(1, 201) / 4000, np.random.default_rng(1).uniform(0, 2 * np.pi, 200)
    fine = np.sin(FINE / 300) + 1e-3 * sum(np.sin(one * FINE + phase) for one, phase in zip(w, phases))
    return fine, np.cos(T / 300) / 300 + 1e-3 * np.cos(np.outer(T, w) + phases) @ w


FORCES = {
    "spring": lambda fine, v: 3 * fine[::12],
    "noisy spring": lambda fine, v: 3 * fine[::12] + 0.05 * NOISE[1],
    "even": lambda fine, v: fine[::12] ** 2,
    "hysteresis": lambda fine, v: bilinear(fine),
    "friction": lambda fine, v: np.sign(v),
    "inertia": lambda fine, v: np.gradient(v),
    "constant": lambda fine, v: 0 * v,
    "unrelated": lambda fine, v: NOISE[1],
}


@pytest.mark.parametrize("kind", FORCES)
def test_broadband_motion_is_kept_unless_the_force_denies_it(broadband, kind):
    fine, v = broadband
    test = sg.Measurement(1, fine[::12], FORCES[kind](fine, v))
    assert np.std(test.v - v) < 1e-3 * v.std()
    assert np.array_equal(path(test), test.d)


@pytest.mark.parametrize("kind", ["spring", "hysteresis", "friction"])
def test_the_same_samples_are_noise_if_the_force_feels_only_the_stroke(broadband, kind):
    v = np.cos(T / 300) / 300
    test = sg.Measurement(1, broadband[0][::12], FORCES[kind](np.sin(FINE / 300), v))
    assert np.std(test.v - v) < 0.1 * v.std()


@pytest.mark.parametrize("measured", [False, True])
@pytest.mark.parametrize(("size", "period", "length"), [(30, 5, 4), (8, 4, 5), (4, 9, 20), (100, 6, 3)])
def test_a_burst_stays_in_the_path(size, period, length, measured):
    burst = size * 1e-4 * np.exp(-(((T - 1500) / length) ** 2)) * np.sin(2 * np.pi * T / period)
    d = np.sin(T / 300) + burst
    found = path(sg.Measurement(1, d + 1e-4 * NOISE[0], d + 0.01 * NOISE[1], np.gradient(d) if measured else None))
    assert abs((found - d) @ burst) < 0.2 * (burst @ burst)
    assert np.std((found - d)[2000:]) < 0.3e-4


@pytest.mark.parametrize("noise", [NOISE[0] * (1 + 9 * (abs(T - 2000) < 400)), NOISE[0] + 20 * (T % 500 == 77)])
def test_louder_noise_and_spikes_are_no_bursts(noise):
    d = np.sin(T / 100)
    assert np.std(sg.Measurement(1, d + 1e-3 * noise, d).v - np.cos(T / 100) / 100) < 1e-4


@pytest.mark.parametrize(
    "d", [np.sin(T / 9) + 0.01 * NOISE[0], np.sin(T / 300).round(2), np.clip(np.sin(T / 90), 0, 1)]
)
def test_drive_uses_the_velocity_of_the_measurement(d):
    test = sg.Measurement(0.01, d, np.sin(T / 300))
    assert sg.drive(sg.Damper(1), test).force == pytest.approx(test.v, rel=1e-12)
