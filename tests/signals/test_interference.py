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


@pytest.mark.parametrize("noise", [0, 5])
@pytest.mark.parametrize("felt", [False, True])
def test_the_jumps_of_friction_do_not_hide_a_ripple(felt, noise):
    w = 2 * np.pi * 15
    phase, ripple = (0.2317 * T + 0.25) % 1, 1e-4 * w * np.cos(w * T)
    d = 0.02 * (1 - abs(4 * phase - 2)) + 1e-4 * np.sin(w * T)
    v = 0.08 * 0.2317 * np.sign(0.5 - phase) + felt * ripple
    test = sg.Measurement(T[1], d, 1e3 * np.sign(v) + 3e3 * v + noise * NOISE[1])
    assert test.v[100:900] == pytest.approx(v[100:900], abs=1e-3)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_dropout_is_named_unless_the_force_shares_it(width, noise):
    d = np.sin(T)
    d[2345 : 2345 + width] = 0
    with pytest.raises(sg.Error, match=r"d\[2345\] is 0"):
        sg.fit(sg.Damper, sg.Measurement(T[1], d, np.cos(T) + noise * NOISE[1]))
    assert sg.nrmse(sg.Spring(2), sg.Measurement(T[1], d, 2 * d)) < 1e-9
