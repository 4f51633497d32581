"""Whole campaigns. Bounds on errors are the paper's tolerance of 0.01, against the specimen's own law."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swaygraph as sg
from benchmarks.campaigns import stroke_error
from examples import milicevic_altay
from swaygraph.native import cache
from tests.identification.duffing import DAMPER, QUICK, RIG, SPACE, SWEEP, C, K, sweep_test


class Bare:
    """A rig with nothing but `mass` and `run`."""

    def __init__(self, rig):
        self.mass, self.run = rig.mass, rig.run


def test_the_main_job():
    campaign = sg.identify(Bare(RIG), sweep_test(), SPACE, tolerance=0.01, seed=0)
    assert campaign.converged and len(campaign.experiments) <= 2 and "Converged" in repr(campaign)
    frame = milicevic_altay.frame().replace("tmd", DAMPER)
    twin = frame.replace("tmd", campaign.block)
    assert sg.compare(frame, twin, ground=sg.el_centro().scaled(20)).nrmse("tmd.d") < 0.005
    assert campaign.validate(RIG.run(sg.Chirp(5, 0.5, 3, 30), seed=1)).passed
    assert not sg.validate(sg.Spring(K), sweep_test()).passed
    with pytest.raises(sg.Error, match="independent"):
        campaign.validate(sweep_test())


def test_friction_is_right_at_small_amplitudes_before_it_converges():
    specimen = DAMPER + sg.Dahl(100, 1)
    rig = sg.ShakeTable(specimen, 1, noise=0.03)
    campaign = sg.Campaign(rig.run(SWEEP, noise=0), SPACE, 1, strategy=QUICK, tolerance=0.02)
    campaign.tell(rig.run(campaign.ask(), seed=1))
    assert campaign.error < 0.02 and not campaign.converged and "small amplitudes" in campaign.reason
    campaign.tell(rig.run(campaign.ask(), seed=2))
    assert campaign.converged and stroke_error(specimen, campaign.block, [0.3, 1, 3, 10]) < 0.1


def test_with_the_papers_network_the_test_forces_only_score():
    test = sweep_test()
    other = sg.Measurement(test.dt, test.d, 7 * test.d + 20 * test.v, test.v)
    campaigns = [sg.Campaign(each, SPACE, 1, strategy=QUICK, learner=sg.Paper(members=1)) for each in (test, other)]
    for seed in range(2):
        first, second = (campaign.ask() for campaign in campaigns)
        assert first == second
        for campaign in campaigns:
            campaign.tell(RIG.run(first, seed=seed))


def test_half_a_tonne_moving_millimetres_is_not_overdriven():
    rig = sg.ShakeTable(sg.Duffing(1.8e5, 5e9, 1500), 500, noise=0.03)
    test, space = (
        rig.run(sg.Chirp(0.4, 1, 6, 50), noise=0),
        sg.Space(sg.Sine, amplitude=(0.01, 50), hz=(0.1, 30), duration=20),
    )
    campaign = sg.identify(rig, test, space, max_experiments=5)
    assert all(np.abs(each.measurement.d).max() < 1.3 * np.abs(test.d).max() for each in campaign.experiments)


def test_noisy_test_sets_are_judged_above_their_floor():
    tests = [RIG.run(SWEEP, seed=1), RIG.run(sg.el_centro().scaled(15), noise=0.06, seed=2)]
    campaign = sg.identify(RIG, tests, SPACE, strategy=QUICK, max_experiments=5)
    assert [score.floor for score in campaign.best.scores] == pytest.approx([0.03, 0.06], rel=0.06)
    assert sg.nrmse(campaign.block, sweep_test()) < 0.01
    wrong = DAMPER.replace(k=1.03 * K)
    assert sg.validate(wrong, tests[0]).scores[0].excess == pytest.approx(sg.nrmse(wrong, sweep_test()), rel=0.15)


@pytest.mark.parametrize(
    "space",
    [
        sg.Space(sg.Chirp, amplitude=(1, 30), start_hz=0.5, end_hz=(1, 5), duration=20),
        sg.Space(sg.Multisine, amplitude=(1, 100), start_hz=0.2, end_hz=3, duration=20, tones=(10, 30)),
        sg.Space(sg.APRBS, amplitude=(1, 100), hold=(0.05, 1), duration=20),
        sg.Space(sg.el_centro(), scale=(1, 50)),
    ],
)
def test_other_excitations(space):
    assert sg.identify(RIG, sweep_test(), space, strategy=QUICK, learner="polynomial", max_experiments=3).converged


def test_displacement_rig():
    rig = sg.DisplacementRig(DAMPER, noise=0.03)
    campaign = sg.identify(rig, rig.run(sg.Chirp(1.5, 0.2, 2, 30), noise=0), SPACE, strategy=QUICK, max_experiments=5)
    assert campaign.block.force(1.0, 2.0) == pytest.approx(DAMPER.force(1.0, 2.0), rel=0.02)


def test_hysteretic_specimen_with_an_analytic_learner():
    rig = sg.ShakeTable(sg.BoucWen.from_yield(60, 25, 0.2), 1, noise=0.03)
    test, space = (
        rig.run(sg.Chirp(20, 0.5, 2, 8), noise=0),
        sg.Space(sg.Sine, amplitude=(1, 30), hz=(0.3, 3), duration=8),
    )
    assert sg.identify(rig, test, space, strategy=QUICK, learner=sg.BoucWen, max_experiments=5).converged
    with pytest.warns(sg.Caution, match="hysteretic"):
        sg.identify(rig, test, space, strategy=QUICK, learner="polynomial", max_experiments=1)


@pytest.mark.parametrize("strategy", [QUICK, "pattern", "sobol"])
@pytest.mark.parametrize("limits", [{"stroke": 1.0}, {"force": 60}])
def test_plans_keep_within_limits(strategy, limits):
    space = sg.Space(sg.Sine, amplitude=(2, 60), hz=(0.6, 1.8), duration=20)
    with pytest.warns(sg.Caution, match="max_experiments=4"):
        campaign = sg.identify(RIG, sweep_test(), space, 1e-9, strategy, "polynomial", 4, limits=limits)
    for each in campaign.experiments:
        assert np.abs(each.measurement.d).max() < limits.get("stroke", np.inf)
        assert np.abs(each.measurement.force).max() < limits.get("force", np.inf)


def test_goes_on_after_a_trip_or_a_divergence():
    secret = Bare(sg.ShakeTable(DAMPER, 1, noise=0.03, limits={"stroke": 1.3}))
    campaign = sg.identify(secret, sweep_test(), SPACE, strategy=QUICK)
    assert campaign.experiments[0].status == "tripped" and campaign.converged
    rig, space = sg.ShakeTable(sg.Duffing(K, -1.5, C), 1), sg.Space(sg.Sine, amplitude=(1, 100), hz=0.7, duration=10)
    campaign = sg.identify(rig, rig.run(sg.Chirp(8, 0.5, 2, 20)), space, strategy="random")
    assert campaign.experiments[0].status == "diverged" and campaign.converged


@pytest.mark.parametrize(
    ("factor", "top", "limits", "cause"),
    [
        (1, 1.1, None, "plateau.*Widen the space"),
        (-1, 20, None, "sign looks flipped"),
        (1, 20, {"force": 1e-3}, "expected to pass the rig's limits"),
    ],
)
def test_says_why_it_did_not_converge(factor, top, limits, cause):
    test, space = sweep_test(), sg.Space(sg.Sine, amplitude=(1, top), hz=(0.1, 10), duration=10)
    test = sg.Measurement(test.dt, test.d, factor * test.force, test.v)
    with pytest.warns(sg.Caution, match=cause):
        campaign = sg.identify(RIG, test, space, strategy=QUICK, patience=2, limits=limits)
    assert re.search(cause, campaign.reason)
    assert campaign.finished and not campaign.converged


def test_filtered_noise_ends_on_a_plateau_with_a_good_block():
    test = sweep_test()
    noise = np.convolve(np.random.default_rng(0).normal(size=len(test)), np.full(4, 0.5), "same")
    with pytest.warns(sg.Caution, match="plateau.*filtered noise"):
        campaign = sg.identify(RIG, sg.Measurement(test.dt, test.d, test.force + noise, test.v), SPACE, patience=1)
    assert sg.nrmse(campaign.block, test) < 0.01


@pytest.mark.parametrize(("pooled", "sizes"), [(True, [1, 2, 3]), (False, [1, 1, 1])])
def test_a_learner_gets_the_experiments_and_never_the_test_set(pooled, sizes):
    seen = []

    class Spy(sg.Learner):
        def learn(self, data, seed):
            seen.append(data)
            return [sg.Spring(K)]

    with pytest.warns(sg.Caution):
        campaign = sg.identify(RIG, sweep_test(), SPACE, 0.01, "lhs", Spy(), 3, pooled=pooled)
    assert list(map(len, seen)) == sizes
    assert [data[-1] for data in seen] == [each.measurement for each in campaign.experiments]


@pytest.mark.parametrize("learner", ["passive", sg.Paper(members=2)])
def test_nothing_compiles_after_the_first_experiment(learner):
    campaign, counts = sg.Campaign(sweep_test(), SPACE, 1, learner=learner, strategy=QUICK), []
    for seed in range(3):
        campaign.tell(RIG.run(campaign.ask(), seed=seed))
        counts.append((len(cache.compiled), len(cache._linked)))
    assert len(set(counts)) == 1


def test_a_second_process_needs_neither_numba_nor_jax():
    script = """import sys, swaygraph as sg
rig = sg.ShakeTable(sg.Duffing(39.48, 10, 1.25), 1)
space = sg.Space(sg.Sine, amplitude=(1, 9), hz=1, duration=5)
sg.identify(rig, rig.run(sg.Chirp(9, 0.5, 2, 9)), space, 0.5, learner="paper")
print([name for name in ("numba", "jax") if name in sys.modules])"""
    outputs = [subprocess.run([sys.executable, "-c", script], capture_output=True, check=True) for _ in range(2)]
    assert outputs[1].stdout.strip() == b"[]"


def test_repeated_campaigns_are_the_same_on_any_executor(capsys):
    settings = {"strategy": "random", "tolerance": 0.02}
    alone = [sg.identify(RIG, sweep_test(), SPACE, seed=seed, progress=True, **settings) for seed in range(3)]
    assert "least test error" in capsys.readouterr().err
    with ThreadPoolExecutor(2) as executor:
        trials = sg.repeat_campaigns(RIG, sweep_test(), SPACE, 3, executor=executor, **settings)
    assert trials.errors.tolist() == [campaign.error for campaign in alone]
    assert trials.percentile(100) == max(len(campaign.experiments) for campaign in alone)


def test_the_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = milicevic_altay.main(quick=True, workers=1)
    assert results["strategies"]["default strategy"].success(3) == 1
    ours, poor = results["frame"]["all defaults"], results["frame"]["paper's net, poor data"]
    assert max(ours[10], ours[20], ours[50]) < 0.005 and ours[300] < 0.05 and ours["quarter"] < 0.02
    assert poor[50] > 0.5  # the paper's Fig. 19
    assert all(trials.success(5) == 1 for trials in results["others"].values())
    assert (tmp_path / "milicevic_altay.png").exists()
