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


@pytest.mark.parametrize("dt", [None, 0.1])
@pytest.mark.parametrize("force_noise", [0, 0.01])
@pytest.mark.parametrize(("count", "spread"), [(5, 0.9), (10, 0.2), (40, 0.5)])
def test_uneven_steps_are_motion(count, spread, force_noise, dt):
    peaks = np.append(0, np.outer([0.5, 0.5, 1, 1, 2, 2, 4, 4, 8, 8], [1, -1]))
    shares = np.cumsum(1 + spread * np.random.default_rng(0).uniform(-1, 1, (20, count)), axis=1)
    d = np.append(0, peaks[:-1, None] + np.diff(peaks)[:, None] * shares / shares[:, -1:])
    for force in (bilinear(np.interp(FINE[: 12 * len(d) - 11], T[: len(d)], d)), d):
        assert np.array_equal(path(sg.Measurement(dt, d, force + force_noise * NOISE[1, : len(d)])), d)


def test_without_a_clock_only_false_reversals_are_smoothed():
    uneven = np.cumsum(1 + 0.2 * NOISE[0])
    assert np.array_equal(path(sg.Measurement(None, uneven, NOISE[1])), uneven)
    d = np.sin(T / 300)
    assert np.std(path(sg.Measurement(None, d + 0.01 * NOISE[0], d)) - d) < 0.003


@pytest.mark.parametrize("noise", [1e-4, 1e-3, 1e-2])
@pytest.mark.parametrize("period", [40, 200])
@pytest.mark.parametrize("fade", [1e-9, 400])
def test_noisy_rests_have_no_velocity(fade, period, noise):
    d = np.sin(2 * np.pi * T / period) * np.interp(T, [600, 600 + fade, 3000 - fade, 3000], [0, 1, 1, 0])
    v = sg.Measurement(1, d + noise * NOISE[0], np.sign(np.gradient(d)) + 0.01 * NOISE[1]).v
    assert not v[:570].any() and not v[3030:].any()
    assert v[640:2960].all()


def test_friction_is_fitted_between_noisy_rests():
    d = np.sin(2 * np.pi * T / 200) * np.interp(T, [600, 1000, 2600, 3000], [0, 1, 1, 0])
    test = sg.Measurement(1, d + 5e-4 * NOISE[0], 5 * np.sign(np.gradient(d)) + 0.03 * NOISE[1])
    assert sg.fit(sg.Coulomb, test).values["friction"] == pytest.approx(5, rel=0.01)


@pytest.mark.parametrize("noise", [1e-4, 1e-2])
@pytest.mark.parametrize("d", [np.sin(T / 700), np.sin((T / 600) ** 2 + 1)])
def test_the_slow_peaks_of_a_noisy_curve_are_no_holds(d, noise):
    assert sg.Measurement(1, d + noise * NOISE[0], d).v.all()


def test_a_small_fast_tone_is_no_hold():
    d = np.exp(-(((T - 2000) / 100) ** 2)) + 1e-3 * np.sin(1.5 * T) * (T < 1500)
    assert np.array_equal(path(sg.Measurement(1, d, NOISE[1])), d)


@pytest.mark.parametrize("force_noise", [0, 0.1])
@pytest.mark.parametrize(("period", "repeats"), [(200, 12), (200, 12.5), (100, 10), (40, 4), (1000, 100)])
def test_readings_that_are_repeated_while_the_force_moves_on(period, repeats, force_noise):
    w = 2 * np.pi / period
    d = np.sin(w * ((T + 3) // repeats * repeats - 3))
    test = sg.Measurement(1, d, np.sin(w * T) + np.cos(w * T) + force_noise * NOISE[1])
    assert np.std(test.v / w - np.cos(w * T)) < 0.01
    assert np.std(path(test) - np.sin(w * T)) < 0.01


@pytest.mark.parametrize("kind", ["spring", "relaxing", "damper", "unrelated"])
def test_regular_steps_that_the_force_does_not_deny_are_steps(kind):
    d, age = np.sin(2 * np.pi * (T // 20) / 9.3), T % 20
    jump = d - np.roll(d, 20)
    force = {"spring": d, "relaxing": d + jump * np.exp(-age / 8), "damper": jump * (age == 0), "unrelated": 0}[kind]
    assert np.array_equal(path(sg.Measurement(1, d, force + 0.01 * NOISE[1])), d)
