import math

import numpy as np
import pytest
from scipy import optimize, signal

import swaygraph as sg

MU = 0.05
RANGES = {"tmd.link.k": (0.005, 0.2), "tmd.link.c": (0, 0.1)}


@pytest.fixture
def tuned(oscillator):
    return oscillator(sg.Spring(1)).add("tmd", sg.TMD(MU, 0.1, 0.02), between="m")


def ratios(best):
    k, c = best.parameters.values()
    return math.sqrt(k / MU), c / (2 * math.sqrt(k * MU))


def test_a_harmonic_force_gives_the_exact_optimum_near_den_hartogs(tuned):
    best = sg.optimise(tuned, RANGES, "m.x", measure="harmonic", input="m")
    assert ratios(best) == pytest.approx((0.9524, 0.1339), abs=1e-4)  # solved independently; he has 0.9524 and 0.1336
    assert best.value == pytest.approx(6.408, abs=1e-3)
    assert best.model["tmd.link.spring"].k == best.parameters["tmd.link.k"]


def test_white_noise_at_the_base_gives_warburtons_optimum(tuned):
    tuning = math.sqrt(1 - MU / 2) / (1 + MU)
    damping = math.sqrt(MU * (1 - MU / 4) / (4 * (1 + MU) * (1 - MU / 2)))
    assert ratios(sg.optimise(tuned, RANGES, "m.x", measure="noise")) == pytest.approx((tuning, damping), abs=1e-4)


def test_isolator_damping_over_a_suite_matches_scipy(oscillator):
    suite = [sg.kanai_tajimi(duration=5, dt=0.02, seed=seed) for seed in range(3)]

    def worst(c):
        return max(np.sqrt(np.mean(signal.lsim(([c, 9], [1, c, 9]), r.values, r.t)[1] ** 2)) for r in suite)

    expected = optimize.minimize_scalar(worst, bounds=(0.1, 9))
    model = oscillator(sg.Spring(9) + sg.Damper(5))
    best = sg.optimise(model, {"e.c": (0.1, 9)}, "m.a_abs", suite, measure="rms", over="max")
    assert best.parameters["e.c"] == pytest.approx(expected.x, rel=1e-2)
    assert (best.value, best.initial) == pytest.approx((expected.fun, worst(5)), rel=1e-4)


def test_a_limit_rules_designs_out(oscillator):
    model, push = oscillator(sg.Spring(1)), {"m": sg.Signal([1] * 51, 0.2)}
    best = sg.optimise(model, {"e.k": (1, 30)}, "m.v", forces=push, limits={"m.x": 0.5})
    assert best.value == pytest.approx(30**-0.5, rel=1e-3)
    assert "at a bound" in repr(best)
    with pytest.raises(sg.Error, match="passes a limit"):
        sg.optimise(model, {"e.k": (1, 3)}, "m.v", forces=push, limits={"m.x": 0.5})  # the peak is 2 / k


def test_a_peak_after_a_blow_counts(oscillator):
    best = sg.optimise(oscillator(sg.Spring(1)), {"e.k": (1, 4)}, "m.x", forces={"m": sg.Signal([1] * 11, 0.02)})
    assert best.value == pytest.approx(2 * math.sin(0.2) / 4, rel=1e-3)  # the shock spectrum of a rectangular pulse


def test_designs_that_run_away_are_ruled_out_without_a_caution(oscillator):
    model, push = oscillator(sg.Duffing(1, -1, 0.1)), {"m": sg.Signal([1] * 51, 0.2)}
    for options in (
        {"minimise": "m.x", "forces": push},
        {"minimise": lambda m: sg.simulate(m, None, push).peak("m.x")},
    ):
        best = sg.optimise(model, {"e.k": (1, 30)}, **options)
        assert best.initial == np.inf and best.parameters["e.k"] == pytest.approx(30, rel=1e-3)


def test_any_function_of_the_model(oscillator):
    best = sg.optimise(oscillator(sg.Spring(1)), {"e.k": (1, 900)}, lambda model: abs(sg.modes(model).hz[0] - 1))
    assert best.parameters["e.k"] == pytest.approx(math.tau**2, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": {"m.m": (2, 1)}}, "low < high"),
        ({"parameters": {"m.m": (0, 1)}}, "must be positive"),
        ({"measure": "nois"}, "Did you mean 'noise'"),
        ({"measure": "noise", "ground": sg.el_centro()}, "ground= has no effect"),
        ({"measure": "noise", "minimise": "m.a"}, "infinite"),
        ({"minimise": lambda model: None}, "one number"),
    ],
)
def test_bad_requests(tuned, options, message):
    with pytest.raises(sg.Error, match=message):
        sg.optimise(tuned, **{"parameters": RANGES, "minimise": "m.x"} | options)


@pytest.mark.parametrize("force", [sg.Signal([0] * 500 + [100, 0], 0.01), sg.Sine(1, 1, 1.25)], ids=["blow", "burst"])
def test_the_peak_after_a_late_blow_or_a_short_burst_counts(oscillator, force):
    best = sg.optimise(oscillator(sg.Spring(40) + sg.Damper(0.3)), {"e.c": (0.2, 0.5)}, "m.x", forces={"m": force})
    t = np.linspace(0, 8, 16_001)
    response = signal.lsim(([1], [1, best.parameters["e.c"], 40]), force(t), t)[1]
    assert best.value == pytest.approx(np.abs(response).max(), rel=1e-3)


@pytest.mark.parametrize(("k", "c"), [(1e3, 1e3), (1e6, 1e5), (0.2, 1e6), (1e6, 0.1)])
def test_ranges_from_zero_may_be_far_too_wide(tuned, k, c):
    """Warburton's optimum for white noise at the ground."""
    best = sg.optimise(tuned, {"tmd.link.k": (0, k), "tmd.link.c": (0, c)}, minimise="m.x", measure="noise")
    damping = math.sqrt(MU * (1 - MU / 4) / (4 * (1 + MU) * (1 - MU / 2)))
    assert ratios(best) == pytest.approx((math.sqrt(1 - MU / 2) / (1 + MU), damping), rel=2e-3)
