import math

import numpy as np
import pytest
from scipy import signal
from scipy.integrate import solve_ivp

import swaygraph as sg
from tests.conftest import sdof

QUAKE = sg.el_centro()


@pytest.mark.parametrize(("ductility", "share"), [(3.108, 0.25), (7.351, 0.125)])
def test_the_strengths_of_chopras_elastoplastic_systems(ductility, share):
    result = sg.ductility_spectrum(QUAKE, 0.5, ductility)  # the ductilities were solved independently
    assert result.yield_displacement / 0.0254 == pytest.approx([share * 2.2462], rel=2e-3)


@pytest.mark.parametrize("ductility", [1, 2, 5])
def test_a_sudden_load_needs_the_strength_that_the_energy_balance_gives(ductility):
    result = sg.ductility_spectrum(sg.Signal([3] * 101, 0.05), [0.7, 0.2], ductility, damping=0)
    assert result.yield_acceleration == pytest.approx([3 * ductility / (ductility - 0.5)] * 2, rel=1e-4)
    assert result.reduction == pytest.approx([2 - 1 / ductility] * 2, rel=1e-4)


def test_a_short_pulse_needs_the_strength_that_absorbs_its_impulse():
    periods = np.array([2, 30])
    result = sg.ductility_spectrum(sg.Signal([0, 100, 0], 0.002), periods, 6, damping=0)
    assert result.yield_acceleration == pytest.approx(0.2 * math.tau / periods / math.sqrt(2 * 6 - 1), rel=1e-4)


@pytest.mark.parametrize("dt", [None, 1.99])
def test_a_floor_spectrum_is_right_between_coarse_samples(oscillator, dt):
    w, periods = math.tau / 0.1, np.array([0.05, 0.1, 0.5])
    quake = QUAKE.with_samples(QUAKE.values[:200])
    run = sg.simulate(oscillator(sg.Spring(w**2) + sg.Damper(0.04 * w)), ground=quake, dt=dt)
    t, expected = np.linspace(0, quake.duration, 12_000), []
    for n in math.tau / periods:  # the floor and the equipment as one transfer function, by SciPy
        both = [0.04 * w, w**2], np.polymul([1, 0.04 * w, w**2], [1, 0.1 * n, n**2])
        expected.append(n**2 * abs(signal.lsim(both, quake(t), t)[1]).max())
    assert sg.floor_spectrum(run, "m", periods).psa == pytest.approx(expected, rel=1e-3)
    with pytest.raises(sg.Error, match="not a mass"):
        sg.floor_spectrum(run, "e", periods)


def test_the_greatest_of_several_strengths_is_taken():
    w, h = math.tau / 0.5, 0.001
    strength = sg.ductility_spectrum(QUAKE, 0.5, 1.446).yield_acceleration[0]
    fy = np.append(0.5 * 2.2462 * 0.0254 * w**2, strength * np.linspace(1, 1.8, 41))
    x = v = force = peak = 0 * fy
    for a in QUAKE(np.arange(0, QUAKE.duration, h)):  # central differences
        v = (v * (1 - 0.05 * w * h) - h * (force + a)) / (1 + 0.05 * w * h)
        x, force = x + h * v, np.minimum(np.maximum(force + w**2 * h * v, -fy), fy)
        peak = np.maximum(peak, abs(x))
    ductilities = peak * w**2 / fy
    assert ductilities[:2] == pytest.approx([1.446, 1.446], rel=1e-3)
    assert fy[1] > 1.05 * fy[0]
    assert (ductilities[2:] < 1.446).all()


@pytest.mark.parametrize("period", [0, 0.5, 2])
def test_a_floor_spectrum_counts_a_brief_impact(period):
    """The mass meets the wall for a millisecond."""
    w = math.tau / (period or 1)

    def floor(y):
        return -10 * y[0] - 0.5 * y[1] - 1e7 * np.minimum(y[0] + 0.05, 0)

    def rates(t, y):
        return y[1], floor(y), y[3], -floor(y) - w * w * y[2] - 0.04 * w * y[3]

    motion = solve_ivp(rates, (0, 2), [0, 1, 0, 0], rtol=1e-13 if period == 0 else 1e-10, atol=1e-14, max_step=2e-3).y
    run = sg.simulate(sdof(1, sg.Spring(10) + sg.Damper(0.5) + sg.Gap(1e7, 0.05), v0=1), duration=2)
    expected = w * w * np.abs(motion[2]).max() if period else floor(motion).max()
    assert sg.floor_spectrum(run, "m", period, 0.02).psa[0] == pytest.approx(expected, rel=2e-4)
