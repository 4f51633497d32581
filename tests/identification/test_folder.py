"""The laboratory loop, and what a crash or a full disk may not do to it."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaygraph as sg
from tests.identification.duffing import DAMPER, QUICK, RIG, SPACE, sweep_test

SAMPLE = Path(__file__).parent / "stored_campaign"
SETTINGS = {"strategy": "pattern", "learner": "polynomial", "tolerance": 1e-9, "max_experiments": 3}


def drive(campaign):
    while not campaign.finished:
        campaign.tell(RIG.run(campaign.ask(), seed=len(campaign.experiments)))
    return [(each.parameters, each.error, each.block) for each in campaign.experiments]


@pytest.mark.parametrize(
    "keywords",
    [
        {"strategy": QUICK, "learner": None},
        {"strategy": sg.Pattern(basis="maximal"), "learner": sg.Perceptron((3,), 1), "limits": {"stroke": 1.5}},
        {"strategy": "sobol", "space": sg.Space(sg.el_centro(), scale=(1, 20))},
    ],
)
def test_reopening_at_every_step_changes_nothing(tmp_path, keywords):
    settings = {"test": sweep_test(), "space": SPACE, "mass": 1} | SETTINGS | keywords
    sg.Campaign(folder=tmp_path, **settings)
    for seed in range(3):
        excitation = sg.Campaign.open(tmp_path).ask()
        sg.Campaign.open(tmp_path).tell(RIG.run(excitation, seed=seed))
    assert drive(sg.Campaign.open(tmp_path)) == drive(sg.Campaign(**settings))


def test_excitation_by_csv_and_a_measurement_without_velocity(tmp_path):
    campaign = sg.Campaign(sweep_test(), SPACE, mass=1, folder=tmp_path / "new" / "lab")
    campaign.ask().to_csv(tmp_path / "table.csv", dt=0.005)
    measured = RIG.run(sg.Signal(np.loadtxt(tmp_path / "table.csv", delimiter=",", skiprows=1)[:, 1], 0.005), seed=0)
    told = sg.Measurement(measured.dt, measured.d, measured.force)
    assert campaign.tell(told).error < 0.01
    assert sg.Campaign.open(campaign.folder).tell(told).number == 1  # a repeat after a crash adds nothing
    with pytest.raises(sg.Error, match=r"Call ask\(\) first"):
        campaign.tell(measured)


@pytest.mark.parametrize(("mass", "length", "force"), [(1, 1e3, 1), (1, 1, 1e-3), (1, 1e3, 1e-3), (1e-3, 1, 1)])
def test_wrong_units_are_refused_before_they_are_stored(tmp_path, mass, length, force):
    campaign = sg.Campaign(
        sweep_test(), sg.Space(sg.Sine, amplitude=(9, 20), hz=1.2, duration=9), mass, tmp_path, **SETTINGS
    )
    measured = RIG.run(campaign.ask(), seed=0)
    with pytest.raises(sg.Error, match="d in m, the force in N"):
        campaign.tell(sg.Measurement(measured.dt, length * measured.d, force * measured.force))
    assert campaign.pending.number == 1 and not list(tmp_path.glob("*measurement*"))


class Killed(BaseException):
    pass


@pytest.mark.parametrize("failure", [Killed(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.filterwarnings("ignore:The measurement is stored")
def test_any_write_may_be_the_last(tmp_path, monkeypatch, failure):
    expected, replace = drive(sg.Campaign(sweep_test(), SPACE, 1, **SETTINGS)), os.replace
    for fatal in range(14):  # the index and test set, then four files for each experiment
        writes, folder = itertools.count(), tmp_path / str(fatal)

        def failing(*paths, writes=writes, fatal=fatal):
            if next(writes) >= fatal:
                raise failure
            replace(*paths)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing)
            try:
                drive(sg.Campaign(sweep_test(), SPACE, 1, folder, **SETTINGS))
            except (Killed, sg.Error) as error:
                assert isinstance(error, Killed) or "No space left" in str(error)
        assert next(writes) > fatal
        stored = len(list(folder.glob("*-measurement.npz")))
        campaign = sg.Campaign(sweep_test(), SPACE, 1, folder, **SETTINGS)
        assert len(campaign.experiments) == stored == (fatal >= 4) + (fatal >= 8) + (fatal >= 12)
        assert drive(campaign) == expected


def test_killed_processes_lose_and_repeat_nothing(tmp_path):
    script = """import sys, swaygraph as sg
RIG = sg.ShakeTable(sg.Duffing(39.48, 10, 1.25), mass=1, noise=0.03)
campaign = sg.Campaign.open(sys.argv[1])
while not campaign.finished:
    campaign.tell(RIG.run(campaign.ask(), seed=len(campaign.experiments)))
    print(len(campaign.experiments), flush=True)"""
    settings = SETTINGS | {"max_experiments": 200}
    sg.Campaign(sweep_test(), SPACE, 1, tmp_path, **settings)
    for pause in np.random.default_rng(0).uniform(0, 0.02, 4):
        command = [sys.executable, "-c", script, tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            told = int(process.stdout.readline())
            try:
                process.wait(pause)
            except subprocess.TimeoutExpired:
                process.kill()
        stored = len(list(tmp_path.glob("*-measurement.npz")))
        assert stored >= told
    resumed = sg.Campaign.open(tmp_path, max_experiments=stored + 1)
    assert drive(resumed) == drive(sg.Campaign(sweep_test(), SPACE, 1, **SETTINGS | {"max_experiments": stored + 1}))


def test_two_users_of_one_folder_cannot_overwrite_a_measurement(tmp_path):
    first, second = (sg.Campaign(sweep_test(), SPACE, 1, tmp_path, **SETTINGS) for _ in range(2))
    assert first.ask() == second.ask()
    excitation = first.ask()
    kept = first.tell(RIG.run(excitation, seed=0))
    with pytest.raises(sg.Error, match="no experiment is waiting"):
        second.tell(RIG.run(excitation, seed=1))
    assert [each.error for each in second.experiments] == [kept.error]


def test_another_campaigns_folder_is_refused(tmp_path):
    sg.Campaign(sweep_test(), SPACE, 1, tmp_path)
    with pytest.raises(sg.Error, match="another mass"):
        sg.Campaign(sweep_test(), SPACE, 2, tmp_path)
    with pytest.raises(sg.Error, match="another strategy"):
        sg.Campaign.open(tmp_path, strategy="sobol")
    with pytest.raises(sg.Error, match="holds no campaign"):
        sg.Campaign.open(tmp_path / "elsewhere")


def test_identify_keeps_a_test_that_it_cannot_store_and_resumes_with_a_larger_budget(tmp_path, monkeypatch):
    sg.Campaign(sweep_test(), SPACE, 1, tmp_path, max_experiments=1).ask()
    with monkeypatch.context() as patch, pytest.raises(sg.Error, match="Cannot write") as caught:
        patch.setattr(np, "savez", lambda *_, **__: os.mkdir(tmp_path))
        sg.identify(RIG, sweep_test(), SPACE, max_experiments=5, folder=tmp_path)
    campaign = sg.Campaign.open(tmp_path)
    assert campaign.tell(caught.value.measurement).error < 0.01 and campaign.max_experiments == 5


def test_own_code_is_passed_again(tmp_path):
    space = sg.Space(lambda size: sg.Sine(size, 1, 5), size=(1, 9))
    asked = sg.Campaign(sweep_test(), space, 1, tmp_path, **SETTINGS).ask()
    with pytest.raises(sg.Error, match=r"open\(folder, space=\)"):
        sg.Campaign.open(tmp_path)
    assert sg.Campaign.open(tmp_path, space=space).ask() == asked


def test_the_stored_sample_of_version_1(tmp_path):
    """Made on the Duffing damper without noise: a tripped test, a finished one, and one only measured."""
    campaign = sg.Campaign.open(shutil.copytree(SAMPLE, tmp_path / "copy"))
    assert [each.status for each in campaign.experiments] == ["tripped", "ok", "ok"]
    for each in campaign.experiments[1:]:
        assert each.block.force(0.2, 1.0) == pytest.approx(DAMPER.force(0.2, 1.0), rel=1e-3)
    index = campaign.folder / "campaign.json"
    index.write_text(json.dumps(json.loads(index.read_text("utf-8")) | {"format_version": 3}), "utf-8")
    with pytest.raises(sg.Error, match="format version is 3"):
        sg.Campaign.open(campaign.folder)


@given(st.sampled_from(sorted(path.name for path in SAMPLE.glob("[0c]*"))), st.floats(0, 0.5))
def test_a_truncated_file_is_named(tmp_path_factory, name, share):
    folder = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("damaged") / "copy")
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(sg.Error, match=name):
        sg.Campaign.open(folder)
