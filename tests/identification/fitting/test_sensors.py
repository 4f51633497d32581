"""Each test adds noise to the exact motion and force of known parameters, which are the expected values."""

import numpy as np
import pytest

import swaygraph as sg
from benchmarks.doubt import DT, LAWS, MOTIONS, measured

T = DT * np.arange(1001)
RAMPS = sg.Signal([0, 0.005, -0.005, 0.01, -0.01, 0.02, -0.02, 0], 2.0)
RESTING = sg.Signal(np.concatenate([np.zeros(200), 0.02 * np.sin(np.pi * T), np.zeros(200)]), DT)


def scores(law, motion, levels, lowpass, with_v, seeds):
    """For each seed and parameter, the error in standard errors and as a share of the truth."""
    truth, form = LAWS[law]
    exact, true = sg.drive(truth, motion, dt=DT), truth.parameters()
    fits = [
        sg.fit(form, measured(exact, levels, lowpass, with_v, np.random.default_rng(seed))) for seed in range(seeds)
    ]
    errors = np.array([[value - true[name] for name, value in fit.values.items()] for fit in fits])
    return errors / [list(fit.stderr.values()) for fit in fits], errors / [true[name] for name in fits[0].values]


@pytest.mark.parametrize("with_v", [False, True])
@pytest.mark.parametrize("law", list(LAWS))
def test_filtered_noise_on_the_motion_leaves_no_bias(law, with_v):
    z, _ = scores(law, MOTIONS[0], (0.01, 0.01), (4, 15, False), with_v, 16)
    assert np.abs(z.mean(axis=0)).max() < 1  # four standard errors of that mean
    assert 0.5 < np.sqrt(np.mean(z**2)) < 1.5


@pytest.mark.parametrize(
    ("law", "motion", "with_v"),
    [("Viscous", RAMPS, False), ("Coulomb", RAMPS, False), ("Coulomb", RESTING, False), ("BoucWen", RESTING, True)],
)
def test_ramps_and_rests_are_found_under_filtered_noise(law, motion, with_v):
    z, shares = scores(law, motion, (0.005, 0.005), (4, 6, False), with_v, 8)
    assert np.sqrt(np.mean(z**2)) < 1.7 and np.abs(shares).max() < 0.05


def test_a_rough_motion_that_the_force_felt_is_kept():
    truth, form = LAWS["Duffing"]
    rng = np.random.default_rng(0)
    sizes, rates = np.append(0.02, np.full(200, 1e-5)), np.append(3, rng.uniform(0, 60, 200))
    angles = np.outer(T, rates) + rng.uniform(0, 2 * np.pi, 201)
    d, v = np.sin(angles) @ sizes, np.cos(angles) @ (sizes * rates)
    exact = sg.Measurement(DT, d, truth.k * d + truth.k3 * d**3 + truth.c * v)
    noisy = measured(exact, (0, 0.005), (2, 5, False), False, np.random.default_rng(1))
    result = sg.fit(form, noisy)
    assert result.nrmse < 0.0052
    assert result.values == pytest.approx(truth.parameters(), rel=0.01)


def test_the_allowance_for_noise_is_the_same_in_any_units():
    truth, form = LAWS["Coulomb"]
    test = measured(sg.drive(truth, MOTIONS[0], dt=DT), (0.01, 0.01), (2, 5, False), False, np.random.default_rng(0))
    one, other = sg.fit(form, test), sg.fit(form, sg.Measurement(DT, 1e3 * test.d, 1e-3 * test.force))
    assert other.values["friction"] == pytest.approx(1e-3 * one.values["friction"], rel=1e-5)
    assert other.stderr["k"] == pytest.approx(1e-6 * one.stderr["k"], rel=1e-3)
