"""Significant digits, uneven steps and noisy rests. Expected values are those of the motions' closed forms."""

import itertools

import numpy as np
import pytest
from scipy import signal
from scipy.interpolate import CubicSpline

import swaygraph as sg


def saved(d, digits):
    return np.array([float(f"{x:.{digits}g}") for x in d])


@pytest.mark.parametrize(("mean", "amplitude", "digits"), [(0, 0.02, 3), (0.093, 0.06, 4), (-0.005, 0.008, 3)])
@pytest.mark.parametrize(("unit", "zero"), [(1, 0), (0.0254, 0.00123)])
def test_the_velocity_of_significant_digits(mean, amplitude, digits, unit, zero):
    t = 0.001 * np.arange(10_000) + 1e-4
    d, v = unit * saved(mean + amplitude * np.sin(t), digits) - zero, unit * amplitude * np.cos(t)
    assert np.std(sg.Measurement(0.001, d, v).v - v) < 0.005 * v.std()


def test_small_cycles_keep_their_finer_digits():
    t = 0.005 * np.arange(4000) + 1e-4
    v = 0.02 * np.exp(-t / 2) * (6 * np.cos(6 * t) - np.sin(6 * t) / 2)
    error = sg.Measurement(0.005, saved(0.02 * np.exp(-t / 2) * np.sin(6 * t), 3), v).v - v
    assert error[3000:].std() < 0.02 * v[3000:].std()


@pytest.mark.parametrize(("steps", "dt"), list(itertools.product([10, 30], [1.0, None])))
def test_uneven_steps_are_not_smoothed_away(steps, dt):
    peaks = [0, *(sign * peak for peak in (1e-3, 2e-3, 4e-3, 8e-3, 14e-3, 20e-3) for sign in (1, -1, 1, -1)), 0]
    for seed in range(12):
        random = np.random.default_rng(seed)
        legs = [a + (b - a) * np.append(0, np.sort(random.random(steps - 1))) for a, b in itertools.pairwise(peaks)]
        d = np.concatenate(legs)
        slider = itertools.accumulate(np.diff(d), lambda z, move: np.clip(z + 2e6 * move, -4e3, 4e3), initial=0)
        force = 6e4 * d + list(slider) + random.normal(0, 10, len(d))
        test = sg.Measurement(dt, d + random.normal(0, 2e-5, len(d)), force)
        assert sg.drive(sg.Spring(1), test).force == pytest.approx(d, abs=1e-4)


@pytest.mark.parametrize("cutoff", [0.99, 0.8, 0.5, 0.3, 0.1])
def test_rests_under_filtered_noise(cutoff):
    random, t = np.random.default_rng(0), 0.01 * np.arange(2000) + 0.003
    moving = (t > 5) & (t < 11)
    d, v = 0.02 * moving * np.sin(2 * np.pi * t), 0.04 * np.pi * moving * np.cos(2 * np.pi * t)
    noise = signal.lfilter(*signal.butter(4, cutoff), random.normal(size=len(t)))
    force = 2e4 * np.sign(v) * np.abs(v) ** 0.3 + random.normal(0, 50, len(t))
    test = sg.Measurement(0.01, d + 4e-5 * noise / noise.std(), force)
    assert not test.v[~moving].any()
    assert sg.nrmse(sg.Viscous(2e4, 0.3), test) < 0.02


def test_a_small_random_motion_that_the_force_follows_is_no_rest():
    random, t = np.random.default_rng(0), 0.01 * np.arange(2000)
    tremor = 5e-5 * signal.lfilter(*signal.butter(4, 0.3), random.normal(size=len(t)))
    d = 0.02 * ((t > 5) & (t < 11)) * np.sin(np.pi * t) ** 4 + tremor
    assert sg.Measurement(0.01, d, 1e5 * d).v[50:450] == pytest.approx(CubicSpline(t, d)(t[50:450], 1), abs=5e-4)
