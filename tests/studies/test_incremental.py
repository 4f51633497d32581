import math

import numpy as np
import pytest
from scipy import signal

import swaygraph as sg

SUITE = [sg.kanai_tajimi(duration=6 + seed, dt=0.005, seed=seed) for seed in range(6)]
W = math.tau


@pytest.fixture
def linear(oscillator):
    return oscillator(sg.Spring(W**2) + sg.Damper(0.1 * W))


def test_sa_at_its_own_period_fixes_a_linear_oscillators_demand(linear):
    result = sg.ida(linear, SUITE, [4, 2], {"e.d": 3, "m.x": 5}, period=1)
    assert result.demands == pytest.approx(np.tile([2, 4], (6, 1)) / W**2 / 3, rel=2e-4)
    assert "Sa(1 s)" in repr(result)


def test_capacities_and_collapse_of_a_linear_oscillator(linear):
    gains = np.array([abs(signal.lsim(([1], [1, 0.1 * W, W**2]), r.values / r.pga, r.t)[1]).max() for r in SUITE])
    levels = np.arange(1, 9) * 0.5
    result = sg.ida(linear, SUITE, levels, "m.x", collapse=0.06)
    curve = result.fragility(0.02)
    assert (curve.median, curve.dispersion) == pytest.approx(
        (0.02 / np.exp(np.log(gains).mean()), np.log(gains).std()), rel=1e-3
    )
    assert np.array_equal(np.isinf(result.demands), np.outer(gains, levels) > 0.06)
    low, high = result.capacities()
    assert ((low < 0.06 / gains) & (0.06 / gains < high)).all()
    median = np.median(gains)
    assert result.percentile(50)[[0, -1]] == pytest.approx([0.5 * median, np.inf], rel=1e-3)
    with pytest.raises(sg.Error, match="beyond the collapse"):
        result.fragility(0.1)


def test_a_case_that_runs_away_is_a_collapse(oscillator):
    with pytest.warns(sg.Caution, match="6 of 12 cases diverged") as cautions:
        result = sg.ida(oscillator(sg.Duffing(40, -4e3, 1)), SUITE, [0.1, 100], "m.x")
    assert len(cautions) == 1
    assert np.isinf(result.demands[:, 1]).all() and result.percentile(50)[1] == np.inf
    for threshold in (0.5, None):
        assert np.array_equal(result.capacities(threshold), [[0.1] * 6, [100] * 6])


def test_a_peak_after_the_record_counts(oscillator):
    result = sg.ida(oscillator(sg.Spring(1)), sg.Signal([1] * 11, 0.02), 1, "m.x")
    assert result.demands == pytest.approx(2 * math.sin(0.1), rel=1e-4)  # the shock spectrum of a rectangular pulse


def test_a_case_without_a_result_is_not_a_collapse(oscillator):
    with pytest.warns(sg.Caution, match="12 of 12 cases failed"):
        result = sg.ida(oscillator(sg.Spring(1e7)), SUITE, [0.1, 100], "m.x", solver=sg.RK4())
    assert np.isnan(result.demands).all()
    assert np.array_equal(result.capacities(0.5), [[0] * 6, [np.inf] * 6])
    assert np.isnan(result.percentile(50)[1])


def test_two_directions_scale_by_their_geometric_mean(linear):
    linear.add("side", sg.Mass(1, direction="y")).add("tie", sg.Spring(40), between=("ground", "side"))
    result = sg.ida(linear, {"pair": {"x": SUITE[0].scaled_to_pga(1), "y": SUITE[1].scaled_to_pga(4)}}, 6, "m.x")
    assert result.factors == pytest.approx(3)
