"""The expected velocities are the closed-form derivatives of the motions."""

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.signals.correlated import is_gaussian

T = np.arange(10240) / 1024
NOISE = np.random.default_rng(0).normal(size=(2, len(T)))


def error(d, force, v):
    return np.std(sg.Measurement(T[1], d, force).v - v) / v.std()


@pytest.mark.parametrize("at", [[1000], [1000, 1001], [1000, 3000, 6000, 9000]])
def test_spikes_in_a_noisy_rest_are_no_motion(at):
    u = T - 4
    envelope = 0.02 * np.exp(-25 * u**2)
    d, v = envelope * np.sin(15 * u), envelope * (15 * np.cos(15 * u) - 50 * u * np.sin(15 * u))
    measured = d + 1e-5 * NOISE[0]
    measured[at] += 5e-4
    assert error(measured, 2e5 * d + 3e4 * v + 5 * NOISE[1], v) < 0.01


@pytest.mark.parametrize("hz", [50, 59.93])
@pytest.mark.parametrize("felt", [False, True])
def test_a_tone_is_motion_only_if_the_force_follows_it(hz, felt):
    w = 2 * np.pi * hz
    d = 0.02 * np.sin(np.pi * T) + 5e-5 * np.sin(w * T) + 1e-6 * NOISE[0]
    v = 0.02 * np.pi * np.cos(np.pi * T) + felt * 5e-5 * w * np.cos(w * T)
    assert error(d, 5e4 * np.sign(v) * abs(v) ** 0.3 + 100 * NOISE[1], v) < 0.02


@pytest.mark.filterwarnings("error")
def test_no_misfit_is_not_gaussian():
    assert not is_gaussian(np.zeros(50))
