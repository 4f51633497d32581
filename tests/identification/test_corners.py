"""Motions with corners. Velocities are the slopes of the given lines, and forces come from return mapping."""

import itertools

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.signals.corners import corners
from swaygraph.signals.stretches import stretches

T = 0.01 * np.arange(2000)
PEAKS = np.array([0, 5, -5, 10, -10, 20, -20, 0]) / 1000


def ramps(t):
    return np.interp(t, [0, 1, 2, 4, 6, 8, 10, 12, 14, 20], [0, 0, 0.01, 0.01, 0.02, 0.02, -0.01, -0.01, 0, 0])


def between(count):
    return np.interp(np.arange(7 * count + 1) / count, range(8), PEAKS)


def bilinear(d):
    z = [0.0]
    for move in np.diff(d):
        z.append(np.clip(z[-1] + 0.95e6 * move, -4750, 4750))
    return z + 5e4 * d


@pytest.mark.parametrize("shift", [0, 0.004])
def test_the_velocity_of_ramps_and_holds(shift):
    v = (ramps(T + shift + 1e-4) - ramps(T + shift - 1e-4)) / 2e-4
    test = sg.Measurement(0.01, ramps(T + shift), 1e4 * np.sign(v) * abs(v) ** 0.3)
    assert test.v == pytest.approx(v, abs=1e-12)
    assert sg.nrmse(sg.Viscous(1e4, 0.3), test) < 1e-8


def test_a_sine_between_holds_keeps_differences_of_high_order():
    t = np.clip(T, 2.004, 15.007)
    assert sg.Measurement(0.01, np.sin(9 * t), T).v == pytest.approx(9 * np.cos(9 * t) * (t == T), abs=1e-7)


@pytest.mark.parametrize("dt", [None, 0.1])
@pytest.mark.parametrize(
    "d",
    [
        PEAKS,
        np.tile(PEAKS, 9),
        *(between(count) for count in (2, 3, 10)),
        *(PEAKS.repeat(count) for count in (2, 3, 20)),
        between(4).repeat(10),
        between(20).repeat(5),
        *(np.random.default_rng(1).normal(0, 1e-3, size).cumsum() for size in (20, 500)),
    ],
)
def test_exact_hysteresis_is_scored_as_exact(d, dt):
    assert sg.nrmse(sg.Bilinear(1e6, 5e3, 0.05), sg.Measurement(dt, d, bilinear(d))) < 1e-5


@pytest.mark.parametrize("force_noise", [0, 0.01])
def test_noise_that_the_force_does_not_share_is_smoothed(force_noise):
    noise = np.random.default_rng(0).normal(size=(2, len(T)))
    test = sg.Measurement(0.01, np.sin(T) + 0.01 * noise[0], np.sin(T) + force_noise * noise[1])
    assert np.std(sg.drive(sg.Spring(1), test).d - np.sin(T)) < 0.003


def test_noise_after_a_clean_hold_is_not_taken_for_corners():
    d = (1 + np.sin(T) + np.random.default_rng(0).normal(0, 1e-4, len(T))) * (T > 1)
    assert corners(d) is None


def test_coarse_rounding_is_not_taken_for_corners():
    assert corners(0.05 * np.round(np.sin(10 * np.pi * T) / 0.05)) is None


@pytest.mark.parametrize("shift", [0, 0.004])
@pytest.mark.parametrize("step, noise", [(1.3e-5, 0), (7e-5, 0), (1e-5, 5e-6), (1e-12, 3e-6)])
def test_rounded_or_noisy_ramps_do_not_ring_in_their_holds(step, noise, shift):
    d = ramps(T + shift) + np.random.default_rng(0).normal(0, noise, len(T))
    v = sg.Measurement(0.01, step * np.round(d / step), T).v
    before, after = ((ramps(T + lag + 1e-4) - ramps(T + lag)) / 1e-4 for lag in (-0.025, 0.025))
    away = abs(before - after) < 1e-9
    assert not v[away & (before == 0)].any()
    assert v[away] == pytest.approx(before[away], abs=1e-4)


def test_a_rounded_sine_between_holds_is_smoothed_on_its_own():
    t = np.clip(T, 2.004, 15.007)
    v = sg.Measurement(0.01, np.sin(3 * t).round(3), T).v
    assert not v[(T < 1.99) | (T > 15.02)].any()
    assert v[203:1498] == pytest.approx(3 * np.cos(3 * t[203:1498]), abs=0.02)


def test_fast_rounded_steps_keep_their_hysteresis():
    d = np.interp(T, np.ravel([[i, i + 0.96] for i in range(20)]), np.arange(20).repeat(2) * 5e-4)
    assert sg.nrmse(sg.Bilinear(1e6, 5e3, 0.05), sg.Measurement(0.01, d.round(5), bilinear(d))) < 1e-3


@pytest.mark.parametrize("frequency", [0.2, 1, 7, 40])
@pytest.mark.parametrize("steps", [5, 12, 50, 333, 5000])
def test_the_treads_of_a_rounded_sine_are_not_holds(steps, frequency):
    assert stretches(np.round(steps * np.sin(frequency * T))) is None


@pytest.mark.parametrize("steps", [30, 300, 3000])
def test_the_last_tread_of_a_motion_that_dies_away_is_not_a_hold(steps):
    assert stretches(np.round(steps * np.sin(2 * T) * np.exp(-T))) is None


@pytest.mark.parametrize("top", [10, 25])
def test_broadband_motion_that_the_force_follows_is_no_noise(top):
    t, w = 0.005 * np.arange(2000), 2 * np.pi * np.arange(1, 10 * top) / 10
    phases, size = np.outer(t, w) + np.random.default_rng(0).uniform(0, 2 * np.pi, len(w)), 6e-4 / len(w) ** 0.5
    d = 0.02 * np.sin(3 * t) + size * np.sin(phases).sum(axis=1)
    v = 0.06 * np.cos(3 * t) + size * np.cos(phases) @ w
    test = sg.Measurement(0.005, d, 1e3 * v)
    assert np.std(test.v - v) < 1e-3 * v.std()
    assert sg.nrmse(sg.Damper(1e3), test) < 1e-3


@pytest.mark.parametrize("dt", [0.005, 0.01, 0.02, 0.05])
def test_a_curve_that_meets_a_stop_between_samples(dt):
    d, force = np.clip(np.sin(4 * np.arange(0, 10, dt)), -0.7, 0.7), [0]
    for move in np.diff(d):
        force.append(np.clip(force[-1] + 200 * move, -1, 1))
    assert sg.nrmse(sg.Bilinear(200, 1), sg.Measurement(dt, d, force)) < 1e-6


def triangle(period):
    """The samples of a triangle wave, and the force from return mapping through them and the exact peaks."""
    samples, turns = np.arange(int(8 * period)), period * (np.arange(-1, 17) / 2 + 0.25)
    t = np.union1d(samples, turns[1:])
    d = np.interp(t, turns, -0.02 * (-1.0) ** np.arange(18))
    return d[np.isin(t, samples)], bilinear(d)[np.isin(t, samples)]


@pytest.mark.parametrize("dt", [None, 0.01])
@pytest.mark.parametrize("period", [21.7, 41.3, 102, 413.3])
def test_peaks_between_samples_are_reached(period, dt):
    assert sg.nrmse(sg.Bilinear(1e6, 5e3, 0.05), sg.Measurement(dt, *triangle(period))) < 1e-5


def test_parts_in_series_reach_peaks_between_samples():
    block = sg.Series(sg.Spring(2e6), sg.Bilinear(2e6, 5e3, 1 / 39))  # together, the bilinear law above
    assert sg.nrmse(block, sg.Measurement(0.01, *triangle(41.3))) < 1e-3


def test_peaks_between_noisy_samples_are_reached():
    d, force = triangle(41.3)
    test = sg.Measurement(0.01, d + np.random.default_rng(0).normal(0, 2e-6, len(d)), force)
    assert sg.fit(sg.Bilinear, test).values["k"] == pytest.approx(1e6, rel=2e-3)


@pytest.mark.parametrize("dt", [None, 0.01])
@pytest.mark.parametrize("repeated", [False, True])
def test_a_peak_that_is_a_sample_is_not_overshot(repeated, dt):
    legs = itertools.pairwise(PEAKS)
    d = np.concatenate([np.linspace(a, b, 20) if repeated else np.arange(a, b, 7e-4 * np.sign(b - a)) for a, b in legs])
    assert sg.nrmse(sg.Bilinear(1e6, 5e3, 0.05), sg.Measurement(dt, d, bilinear(d))) < 1e-5


@pytest.mark.filterwarnings("ignore:fit")
@pytest.mark.parametrize("shift", [0, 0.03, 0.37, 0.8, 0.95])
@pytest.mark.parametrize("noise", [0, 1e-6, 3e-6])
def test_noisy_ramps_of_one_speed_do_not_determine_an_exponent(noise, shift):
    k = np.arange(6000) + shift
    v, d = 0.02 * (k % 750 < 50), 0.002 * (k // 750 + np.minimum(k % 750 / 50, 1))
    test = sg.Measurement(0.002, d + np.random.default_rng(0).normal(0, noise, len(d)), 1e4 * v**0.3)
    assert test.v == pytest.approx(v, abs=1e-4)
    assert "exponent" in sg.fit(sg.Viscous(1e4, 0.5), test).undetermined
