"""What users stored with version 0.1.0 opens whole. The expected values are what it was given, or what it stored."""

import json
import shutil
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import swaygraph as sg
from tests.released.contents import ATTACHED, ELEMENTS, NEGATIVE_BETA, OTHERS, SWEEPS, Given

HERE = Path(__file__).parent


def assert_holds(found, given):
    if isinstance(given, Given):
        assert type(found).__name__ == given.kind
        assert_holds({name: getattr(found, name) for name in given.parameters}, given.parameters)
    elif isinstance(given, dict):
        assert found.keys() == given.keys()
        assert_holds([found[name] for name in given], tuple(given.values()))
    elif isinstance(given, tuple):
        for pair in zip(found, given, strict=True):
            assert_holds(*pair)
    else:
        found = found.toarray() if scipy.sparse.issparse(found) else found
        assert np.asarray(found).tolist() == np.asarray(given).tolist()


def state(folder):
    """Changes if a file is written again, even with the same bytes."""
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.glob("[!.]*")}


@pytest.fixture(scope="module")
def model():
    with pytest.warns(sg.Caution, match="may create energy"):
        return sg.load(HERE / "every_block.toml")


def test_memory_networks_run_as_they_did(tmp_path):
    """The histories are those that version 0.1.0 gave for this file."""
    with pytest.warns(sg.Caution, match="may create energy"):
        model = sg.load(HERE / "memory.toml")
    assert type(model["black"]) is type(model["grey.memory"]) is sg.Network
    model.save(tmp_path / "again.toml")
    run = sg.simulate(sg.load(tmp_path / "again.toml"), ground=sg.Sine(3, 1, 4), dt=0.05, solver=sg.Auto(rtol=1e-6))
    with np.load(HERE / "memory.npz") as stored:
        for port, values in stored.items():
            np.testing.assert_allclose(run[port], values, atol=1e-5 * np.abs(values).max(), err_msg=port)


def test_a_memory_network_without_rate_sits_behind_a_spring():
    with pytest.warns(sg.Caution, match="may create energy"):
        block = sg.load(HERE / "memory.toml")["plain"]
    braced = sg.drive(sg.Series(sg.Spring(200), block), sg.Signal([0, 0.05, -0.07, 0.1], 1), dt=1)
    alone = sg.drive(block, braced.d - braced.force / 200)
    np.testing.assert_allclose(braced.force, alone.force, atol=1e-4 * np.ptp(alone.force))


def test_a_memory_network_keeps_its_range_and_ports(model):
    given = ELEMENTS["memory"].parameters
    assert_holds(model["memory"].trained_range, given["trained_range"])
    assert model["memory"].inputs == given["input_names"]


@pytest.mark.parametrize("name", sorted({*ELEMENTS, *OTHERS, *ATTACHED} - {"memory"}))
def test_each_block_has_its_parameters(model, name):
    assert_holds(model[name], ATTACHED[name][0] if name in ATTACHED else (ELEMENTS | OTHERS)[name])


def test_the_blocks_are_joined_as_they_were(model):
    blocks, between, wires, _ = model.flat()
    assert blocks.keys() == {*ELEMENTS, *OTHERS, *ATTACHED}
    attached = {name: ends for name, (_, ends) in ATTACHED.items() if ends}
    assert between == dict.fromkeys(ELEMENTS, ("ground", "m")) | attached
    fed = [f"{name}.{port}" for name, block in blocks.items() if not block.nodes for port in block.inputs]
    assert wires == [*(("sine.y", port) for port in fed), ("pulse.y", "left.bob.force")]
    assert scipy.sparse.issparse(model["sparse"].K) and isinstance(model["dense"].K, np.ndarray)


def test_a_bouc_wen_with_a_negative_beta():
    with warnings.catch_warnings(action="ignore", category=sg.Caution):
        assert_holds(sg.load(HERE / "negative_beta.toml"), NEGATIVE_BETA)


def assert_measured(measurement, path):
    with np.load(path) as stored:
        assert_holds({name: getattr(measurement, name) for name in stored}, dict(stored))


@pytest.mark.parametrize(("name", "statuses"), [("finished", ["ok"]), ("waiting", ["tripped", "ok"])])
def test_a_campaign_has_its_experiments(tmp_path, name, statuses):
    folder = shutil.copytree(HERE / "campaigns" / name, tmp_path / name)
    before, campaign = state(folder), sg.Campaign.open(folder)
    assert [each.status for each in campaign.experiments] == statuses
    assert campaign.finished == (name == "finished")
    assert_measured(campaign.tests[0], folder / "campaign-test-1.npz")
    for each in campaign.experiments:
        plan, result = (json.loads(before[f"{each.number:03}-{part}.json"][0]) for part in ("plan", "result"))
        assert (list(each.point), each.parameters) == (plan["point"], plan["parameters"])
        assert (each.message, [score._asdict() for score in each.scores]) == (result["message"], result["scores"])
    last = campaign.experiments[-1]
    assert_measured(last.measurement, folder / f"{last.number:03}-measurement.npz")
    block = tomllib.loads((folder / f"{last.number:03}-block.toml").read_text("utf-8"))["block"]
    assert_holds(campaign.block, Given(block.pop("type"), **block))
    assert state(folder) == before


def test_a_campaign_goes_on(tmp_path):
    folder = shutil.copytree(HERE / "campaigns" / "waiting", tmp_path / "waiting")
    before, test = state(folder), sg.Campaign.open(folder).tests[0]
    space = sg.Space(sg.Sine, amplitude=(8, 20), hz=(0.5, 1.5), duration=2)
    settings = {"strategy": "pattern", "learner": "polynomial", "limits": {"stroke": 5}, "seed": 3}
    campaign = sg.Campaign(test, space, 1, folder, tolerance=1e-9, max_experiments=4, **settings)
    assert campaign.ask() == sg.Sine(**json.loads(before["003-plan.json"][0])["parameters"], duration=2)
    while not campaign.finished:
        campaign.tell(sg.ShakeTable(sg.Duffing(39.48, 10, 1.25), mass=1, noise=0.01).run(campaign.ask(), seed=1))
    assert [each.status for each in campaign.experiments] == ["tripped", "ok", "ok", "ok"]
    assert state(folder).items() > before.items()


def resume(name, tmp_path):
    """The results of the sweep, the cases that its folder held, and whether it had to add any."""
    folder = shutil.copytree(HERE / "sweeps" / name, tmp_path / name)
    (path,), before, (model, study) = folder.glob("*.npz"), state(folder), SWEEPS[name]()
    result = sg.sweep(model, **study, folder=folder, workers=1)
    assert state(folder).items() >= before.items()
    with np.load(path) as stored:
        return result, dict(stored), state(folder) != before


@pytest.mark.parametrize(
    ("name", "kind", "variables"),
    [
        ("damped", "peaks", ["floor1.x", "floor2.x"]),
        ("residuals", "finals", ["m.x_residual"]),
        ("settled", "finals", ["m.x_residual"]),
        ("structure", "peaks", ["s.high.x"]),
        ("network", "peaks", ["m.x"]),
        ("own", "peaks", ["m.x"]),
    ],
)
def test_a_complete_sweep_is_read(tmp_path, name, kind, variables):
    result, stored, added = resume(name, tmp_path)
    assert not added
    assert_holds([result[variable].values for variable in variables], stored[kind].T)


def test_a_sweep_of_records_with_limits_is_read(tmp_path):
    result, stored, added = resume("complete", tmp_path)
    assert not added
    assert result["status"].values.ravel().tolist() == ["limit"] * 4 + ["ok"] * 4
    for variable, kind in [("storey1.d", "peaks"), ("ended", "ended")]:  # the second record ran first
        assert_holds(result[variable].values[::-1].ravel(), stored[kind].ravel())


@pytest.mark.filterwarnings("ignore::swaygraph.errors.Caution")
def test_a_sweep_with_a_diverged_case_goes_on(tmp_path):
    result, stored, added = resume("partial", tmp_path)
    assert added
    assert result["status"].values.tolist() == ["ok", "diverged", "ok", "ok", "ok", "ok"]
    kept = result.isel(scale=[0, 2])
    assert_holds([kept["m.x"].values, kept["e.force"].values], stored["peaks"][::2].T)
    assert_holds(kept["m.v_rms"].values, stored["rms"][::2, 0])
    assert_holds(kept["m.x_history"].values, stored["histories"][::2, 0])
    assert np.isfinite(result["m.x"].values).tolist() == [True, False, True, True, True, True]
