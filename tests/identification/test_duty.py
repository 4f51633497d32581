"""Campaigns without a test set. The true error is that of a run with the specimen itself."""

import json
import pickle

import numpy as np
import pytest

import swaygraph as sg
from benchmarks.campaigns import Lopsided, frame, stroke_error
from swaygraph.identification.discrepancy import Discrepancy
from swaygraph.identification.folder import Folder
from tests.identification.duffing import DAMPER, QUICK, RIG, SPACE, kill_when

pytestmark = pytest.mark.filterwarnings("ignore:.*left its training range")
GUESS = sg.Spring(200) + sg.Damper(5)
QUAKE = sg.el_centro().scaled(20)
NEAR_RESONANCE = sg.Space(sg.Sine, amplitude=(19, 20), hz=1.1, duration=10)


def duty(*factors):
    return sg.Duty(frame(GUESS), "tmd", ground=[sg.el_centro().scaled(factor) for factor in factors])


@pytest.fixture(scope="module")
def campaign():
    return sg.identify(RIG, duty(20), SPACE, 0.03, QUICK, limits={"stroke": 2.2, "force": 200})


def test_the_duffing_damper_from_a_wrong_guess_and_within_limits(campaign):
    assert campaign.converged and [each.status for each in campaign.experiments] in (["ok"] * 2, ["ok"] * 3)
    assert stroke_error(DAMPER, campaign.block, [20]) < campaign.error <= 0.03
    assert "doubt" in repr(campaign) and "doubt" in repr(campaign.best)
    assert {"doubt in the stroke", "tolerance"} <= {t.get_text() for t in sg.plot(campaign).axes[1].get_legend().texts}


def test_draws_agree_on_the_data_and_differ_past_them(campaign):
    draws, reach = campaign.draws(30, seed=1), np.abs(campaign.block.trained_range[0]).max()
    assert draws[:3] == pickle.loads(pickle.dumps(campaign)).draws(3, seed=1) != campaign.draws(3, seed=2)
    assert max(sg.nrmse(block, campaign.best.measurement) for block in draws) < 1.05 * RIG.noise
    within, past = np.array([sg.drive(block, [0, 0.7 * reach, 3 * reach], dt=1e3).force[1:] for block in draws]).T
    assert within.min() < DAMPER.force(0.7 * reach, 0.0) < within.max() < 1.01 * within.min()
    assert past.max() > 1.1 * past.min()
    with pytest.raises(sg.Error, match="limit is 10,000"):
        campaign.draws(10**6)


def test_a_prediction_from_a_campaign_is_narrow_and_about_the_true_response(campaign):
    """One campaign in ten misses its 90% range. That spans 3.3 deviations, which hardly any is off by."""
    quake = sg.el_centro().scaled(10)
    found = sg.predict(frame(GUESS), {"tmd": campaign}, ground=quake, draws=39)
    true, (low, high) = sg.simulate(frame(DAMPER), ground=quake), found.peak("tmd.d")
    assert abs(true.peak("tmd.d") - (low + high) / 2) < high - low < 0.02 * low and not found.failed + found.diverged
    below, above = found.band("tmd.d")
    assert np.linalg.norm(true["tmd.d"] - (below + above) / 2) < np.linalg.norm(above - below)


def test_a_wrong_form_of_law_does_not_converge():
    """A map of d and v fits these loops to within the noise, and is off in the earthquake all the same."""
    rig = sg.ShakeTable(DAMPER + sg.Dahl(100, 1), 1, noise=0.03)
    found = sg.Campaign(duty(10), NEAR_RESONANCE, 1, tolerance=0.02, strategy="random", learner=sg.Duffing)
    found.tell(rig.run(found.ask(), seed=0))
    true = stroke_error(rig.block, found.block, [10])
    assert not found.converged and 0.02 < true < 1.1 * found.error < 2 * true


@pytest.mark.parametrize("missing", [Lopsided(), sg.Damper(0.1), sg.Gap(8, 0.3), None])
def test_what_a_block_leaves_unexplained_is_carried_into_the_duty(missing):
    specimen, wanted = DAMPER + missing if missing else DAMPER, duty(5)
    data = [sg.ShakeTable(specimen, 1, noise=0.03).run(sg.Sine(size, 0.9, 20), seed=0) for size in (2, 12)]
    unexplained = Discrepancy(data, [DAMPER.force(test.d, test.v) for test in data], 5, 0)
    added = [[force] for force in unexplained.forces(wanted.states(DAMPER)[0].motion)]
    found, true = np.median(wanted.errors(DAMPER, [DAMPER] * 5, added)), stroke_error(specimen, DAMPER, [5])
    assert true <= found < 2 * true + 0.005


def test_a_device_inside_a_subsystem_takes_an_added_force():
    inner = sg.Model().add("bob", sg.Mass(1)).add("tmd", sg.Spring(40) + sg.Damper(13), between=("ground", "bob"))
    wanted = sg.Duty(sg.Model().add("wing", inner), "wing.tmd", forces={"wing.bob": sg.Sine(1, 1, 5)})
    (run,) = wanted.states(wanted.guess)
    # A tension of half the load leaves half of the stroke, which the whole stroke misses by its own size.
    error = wanted.errors(wanted.guess, [wanted.guess], [[0.5 * np.sin(2 * np.pi * run.dt * np.arange(len(run.d)))]])
    assert error == pytest.approx(np.sqrt(np.mean(run.d**2)) / run.d.std(), rel=0.02)


def test_friction_in_a_weak_and_a_strong_run():
    specimen = DAMPER + sg.Dahl(100, 1)
    found = sg.identify(sg.ShakeTable(specimen, 1, noise=0.03), duty(0.3, 10), SPACE, 0.03, QUICK, max_experiments=6)
    assert found.converged and len(found.best.doubts) == 2
    assert stroke_error(specimen, found.block, [0.3, 10]) < 0.03


def test_a_stop_that_no_experiment_can_reach_leaves_doubt():
    rig = sg.ShakeTable(DAMPER + sg.Gap(300, 1.0, side="both"), 1, noise=0.03)
    with pytest.warns(sg.Caution, match="of the stroke that the duty asks for"):
        found = sg.identify(rig, duty(20), sg.Space(sg.Sine, amplitude=(4, 5), hz=1, duration=10), 0.03, QUICK, None, 1)
    assert not found.converged and stroke_error(rig.block, found.block, [20]) > 0.03


def test_a_folder_holds_the_duty_and_resumes_after_a_crash(tmp_path, monkeypatch):
    runs = {"ground": [sg.Sine(3, 0.4, 5), None], "forces": {"floor2": sg.Pulse(50, 1)}}
    wanted = sg.Duty(frame(GUESS), "tmd", duration=5, **runs)
    settings = {"strategy": QUICK, "learner": [sg.Duffing], "tolerance": 1e-6}
    whole, stored = (sg.Campaign(wanted, SPACE, 1, folder, **settings) for folder in (None, tmp_path))
    assert json.loads((tmp_path / "campaign.json").read_text("utf-8"))["settings"]["duty"]["type"] == "duty"
    whole.tell(measured := RIG.run(whole.ask(), seed=0))
    assert stored.ask() == whole.experiments[0].excitation
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "put_result", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        stored.tell(measured)
    for _ in range(2):  # the first learns from the stored measurement, and the second reads the result
        opened = sg.Campaign.open(tmp_path)
        assert (opened.block, opened.best.doubts) == (whole.block, whole.best.doubts)
    assert opened.ask() == whole.ask() and opened.draws(2) == whole.draws(2)
    assert len(sg.Campaign(wanted, SPACE, 1, tmp_path, **settings).experiments) == 1
    with pytest.raises(sg.Error, match="another duty"):
        sg.Campaign(duty(20), SPACE, 1, tmp_path, **settings)


def test_identify_goes_on_after_its_process_is_killed(tmp_path):
    script = """import sys, swaygraph as sg
rig, campaign = sg.ShakeTable(sg.Duffing(39.48, 10, 1.25), mass=1, noise=0.03), sg.Campaign.open(sys.argv[1])
sg.identify(rig, campaign.duty, campaign.space, 0.03, campaign.strategy, folder=sys.argv[1])"""
    wanted, space = sg.Duty(frame(GUESS), "tmd", ground=sg.Sine(2, 0.5, 5)), NEAR_RESONANCE
    sg.Campaign(wanted, space, 1, tmp_path, tolerance=0.03, strategy="sobol")
    kill_when(measured := tmp_path / "001-measurement.npz", ["-c", script, tmp_path])
    assert not (tmp_path / "001-result.json").exists()
    written = measured.stat().st_mtime_ns
    resumed, whole = (sg.identify(RIG, wanted, space, 0.03, "sobol", folder=each) for each in (tmp_path, None))
    assert resumed.converged and measured.stat().st_mtime_ns == written
    assert [(e.point, e.block, e.doubts) for e in resumed.experiments] == [
        (e.point, e.block, e.doubts) for e in whole.experiments
    ]


class Valve(sg.Element):
    k: float
    c: float
    gain: float

    inputs = ("voltage",)

    def force(self, d, v, voltage):
        return self.k * d + (self.c + self.gain * voltage) * v


def fed(valve):
    return frame(valve).add("command", sg.Source(sg.Signal([0, 2, 0], 5))).wire("command.y", "tmd.voltage")


def test_a_voltage_is_planned_fed_and_covered():
    true, space = Valve(40, 1, 2), sg.Space(sg.Sine, amplitude=(1, 20), hz=(0.5, 2), duration=5, voltage=(0, 2))
    rig, quake = sg.ShakeTable(true, 1, noise=0.02), sg.Sine(1, 0.7, 10)
    wanted = sg.Duty(fed(Valve(20, 1, 0) + sg.Damper(1)), "tmd", ground=quake)
    found = sg.Campaign(wanted, space, 1, tolerance=0.03, strategy=QUICK, learner=Valve(20, 1, 1), max_experiments=4)
    while not found.finished:
        test = rig.run(found.ask(), seed=len(found.experiments), inputs=found.pending.inputs)
        found.tell(sg.Measurement(test.dt, test.d, test.force, test.v))
    levels = [each.measurement.inputs["voltage"][0] for each in found.experiments]
    assert found.converged and min(levels) < 0.1 and max(levels) > 1.9
    assert any(0.5 < level < 1.5 for level in levels)  # two levels cannot show a curve between them
    assert sg.compare(fed(true), fed(found.block), ground=quake).nrmse("tmd.d") < 0.03


def test_the_default_learner_finds_a_magnetorheological_damper():
    def building(damper):
        model = sg.Model().add("floor", sg.Mass(1000)).add("columns", sg.Spring(2e5), between=("ground", "floor"))
        model.add("command", sg.Source(sg.Signal([0, 2, 0], 1))).add("mr", damper, between=("ground", "floor"))
        return model.wire("command.y", "mr.voltage")

    true, quake = sg.MRDamper.prototype(), sg.Sine(2, 1.5, 2)
    wanted = sg.Duty(building(true.replace(alpha_b=2e4, c0_a=5000)), "mr", ground=quake)
    space = sg.Space(sg.Sine, amplitude=(0.025, 0.03), hz=1.5, duration=2, voltage=sg.Signal([0, 2.25, 0], 1))
    found = sg.identify(sg.DisplacementRig(true, dt=0.004, noise=0.01), wanted, space, 0.03, "sobol", max_experiments=2)
    assert found.converged and sg.compare(building(true), building(found.block), ground=quake).nrmse("mr.d") < 0.03
    prediction = sg.predict(wanted.model, {"mr": found}, ground=quake, draws=10)
    assert not prediction.failed and np.ptp(prediction.peaks("mr.d")) > 0


@pytest.mark.parametrize("learner", ["polynomial", sg.Paper(members=2)])
def test_other_learners_draw_blocks_that_fit_as_well(learner):
    space = sg.Space(sg.Sine, amplitude=(18, 19), hz=1.2, duration=10)
    found = sg.Campaign(RIG.run(sg.Sine(10, 1, 5)), space, 1, strategy="random", learner=learner)
    found.tell(test := RIG.run(found.ask(), seed=0))
    forces = np.array([sg.drive(block, test).force for block in found.draws(8)]) / test.force.std()
    # p parameters on N samples leave the force uncertain by sqrt(p / N) of the noise, and p is at least 4.
    assert RIG.noise * (4 / len(test)) ** 0.5 < forces.var(axis=0).mean() ** 0.5 < RIG.noise


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.Duty(frame(GUESS), "tdm", ground=QUAKE), "Did you mean 'tmd'"),
        (lambda: sg.Duty(frame(GUESS), "bob", ground=QUAKE), "not an element"),
        (lambda: sg.Duty(frame(GUESS), GUESS, ground=QUAKE), "name of the device"),
        (lambda: sg.Duty(frame(GUESS), "tmd"), "Nothing moves"),
        (lambda: sg.Duty(frame(GUESS), "tmd", ground=[]), "one for each run"),
        (lambda: sg.Duty(frame(GUESS), "tmd", ground=[QUAKE] * 3, forces=[None] * 2), "one for each run"),
        (lambda: sg.Duty(frame(GUESS), "tmd", ground=[QUAKE] * 201), "limit is 200"),
        (lambda: sg.Duty(frame(sg.Dahl(1, 1)).wire("tmd.z", "bob.force"), "tmd", QUAKE), "only d, v and force"),
        (lambda: sg.Campaign(sg.Duty(fed(Valve(1, 1, 1)), "tmd", QUAKE), SPACE, 1), "input 'voltage'"),
        (lambda: sg.identify(sg.ShakeTable(Valve(1, 1, 1), 1), duty(1), SPACE), "input 'voltage'"),
        (lambda: sg.Campaign(duty(1), SPACE, 1).draws(3), "has no block"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sg.Error, match=message):
        call()


def test_a_slow_test_leaves_a_relief_valve_in_doubt():
    """The test reaches the duty's stroke, at under a third of its speed."""
    model = sg.Model().add("m", sg.Mass(2e4)).add("k", sg.Spring(8e5), ("ground", "m"))
    wanted = sg.Duty(model.add("oil", sg.Damper(6e4), ("ground", "m")), "oil", ground=sg.el_centro().trimmed(0, 6))
    space = sg.Space(sg.Sine, amplitude=(0.059, 0.06), hz=0.3, duration=10)
    found = sg.Campaign(wanted, space, None, tolerance=0.03, strategy="random", learner=sg.Damper, max_experiments=1)
    found.tell(sg.drive(sg.Damper(6e4), found.ask(), dt=0.01))
    assert not found.converged and "of the speed that the duty asks for" in found.reason
