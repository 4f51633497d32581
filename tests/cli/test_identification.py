"""demo, fit and campaign. The expected parameters are those that made the data."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import swaygraph as sg
from tests.identification.duffing import kill_when


def test_demo_numbers_its_figure(result):
    Path("swaygraph-demo.png").write_bytes(b"mine")
    found = result("demo -o frame.toml")
    assert found["files"] == ["swaygraph-demo-2.png", "frame.toml"]
    assert Path("swaygraph-demo.png").read_bytes() == b"mine"
    assert Path("swaygraph-demo-2.png").read_bytes().startswith(b"\x89PNG")
    assert found["converged"]
    assert found["ports"]["tmd.d"]["nrmse"] < 0.01
    assert sg.load("frame.toml")["tmd"] == sg.Duffing(39.48, 10, 1.25)


@pytest.fixture
def loop(shell):
    """A spring of 2 kN/mm beside a damper of 30 kN s/m, in mm and kN, with compression positive and no headings."""
    t = np.arange(1001) * 0.002
    d, v = 0.01 * np.sin(5 * t), 0.05 * np.cos(5 * t)
    np.savetxt("loop.txt", np.column_stack([-(2e6 * d + 3e4 * v) / 1e3, d * 1e3]))


@pytest.mark.usefixtures("loop")
def test_fit_says_which_option_is_missing_and_then_fits(shell, result):
    line = "fit spring+Damper loop.txt --dt 0.002"
    for asked, added in [("--columns d=", "--columns d=1,force=0"), ("--units d=", "--units d=mm,force=kN")]:
        assert asked in shell(line).err
        line += f" {added}"
    assert "--flip-force" in shell(line).err
    found = result(f"{line} --flip-force -o device.toml --plot loop.png")
    assert found["values"] == approx({"spring.k": 2e6, "damper.c": 3e4}, rel=1e-3)
    assert sg.load("device.toml").parameters() == found["values"]
    assert list(result(f"{line} --flip-force --fixed k=2e6 --bounds c=0:2e4")["values"].values()) == approx(
        [2e4], rel=1e-3
    )


def test_fit_predicts_the_range_of_a_model(shell, result):
    t = np.arange(1001) * 0.01
    d, noise = 0.01 * np.sin(5 * t), 0.01 * np.random.default_rng(0).normal(size=1001)
    np.savetxt(
        "k.csv", np.column_stack([t, d, 8 * np.pi**2 * d + noise]), delimiter=",", header="t (s),d (m),force (N)"
    )
    line = "fit Spring k.csv --predict one.toml --element spring"
    assert "--ground RECORD" in shell(line).err
    low, high = result(f"{line} --ground el_centro --scale 2 --level 0.98")["prediction"]["peaks"]["bob.x"]
    assert low < 2 * sg.simulate(sg.load("one.toml"), ground=sg.el_centro()).peak("bob.x") < high < 1.02 * low


def test_the_laboratory_loop(shell, result):
    rig = sg.ShakeTable(sg.Duffing(40, 10, 1.25), mass=1)

    def measure(excitation, path):
        test = rig.run(excitation)
        header = "time (s),displacement (m),force (N)"
        np.savetxt(path, np.column_stack([test.t, test.d, test.force]), delimiter=",", header=header, comments="")

    measure(sg.Chirp(10, 0.5, 3, 10), "test.csv")
    result("campaign new lab --test test.csv --mass 1 --space sine:amplitude=1:20,hz=0.1:5,duration=10")
    assert "campaign ask" in shell("campaign tell lab test.csv").err
    assert result("campaign ask lab")["pending"] == result("campaign ask lab")["pending"]
    standing = result("campaign tell lab --failed slipped")
    assert standing["experiments"][0]["message"] == "slipped"
    while not standing["finished"]:
        asked = result("campaign ask lab -o table.csv --force")["pending"]["parameters"]
        table = sg.read_record("table.csv")
        np.testing.assert_allclose(table.values, sg.Sine(**asked)(table.t), atol=1e-9)
        measure(table, "measured.csv")
        standing = result("campaign tell lab measured.csv")
    assert standing["converged"]
    assert shell("campaign ask lab -o more.csv").code == 3
    assert not Path("more.csv").exists()
    result("campaign status lab -o device.toml --plot path.png")
    assert sg.nrmse(sg.load("device.toml"), rig.run(sg.Sine(5, 1.2, 5))) < 0.02


@pytest.mark.usefixtures("loop")
def test_a_campaign_over_a_scaled_record(result):
    reading = "--dt 0.002 --columns d=1,force=0 --units d=mm,force=kN --flip-force"
    result(f"campaign new lab --test loop.txt {reading} --mass 900 --space el_centro:scale=1:3 --strategy random")
    scale = result("campaign ask lab -o table.csv --spacing 0.02")["pending"]["parameters"]["scale"]
    np.testing.assert_allclose(sg.read_record("table.csv").values, scale * sg.el_centro().values, atol=1e-9)


def test_a_campaign_for_a_duty(shell, result):
    true = sg.shear_building([15, 15], sg.Spring(250) + sg.Damper(1.25)).add("bob", sg.Mass(1))
    true.add("tmd", sg.Duffing(40, 10, 1.25), between=("floor2", "bob"))
    true.replace("tmd", sg.Spring(30) + sg.Damper(1)).save("frame.toml")
    line = "campaign new lab --duty frame.toml --ground el_centro --scales 5,10 --mass 1 --tolerance 0.03"
    line += " --space sine:amplitude=1:20,hz=0.1:5,duration=10"
    assert "--element" in shell(line).err
    standing = result(f"{line} --element tmd")
    while not standing["finished"]:
        result("campaign ask lab -o table.csv --force")
        test = sg.ShakeTable(true["tmd"], 1).run(sg.read_record("table.csv"))
        header = "time (s),displacement (m),force (N)"
        np.savetxt("test.csv", np.column_stack([test.t, test.d, test.force]), delimiter=",", header=header, comments="")
        if not Path("lab/001-measurement.npz").exists():  # the first is killed while it learns, and told again
            kill_when(Path("lab/001-measurement.npz"), ["-m", "swaygraph", "campaign", "tell", "lab", "test.csv"])
            assert not Path("lab/001-result.json").exists()
            assert len(result("campaign tell lab test.csv")["experiments"]) == 1
        standing = result("campaign tell lab test.csv")
    assert standing["converged"] and len(standing["experiments"][-1]["doubts"]) == 2
    result("campaign status lab -o device.toml --plot path.png")
    twin = true.replace("tmd", sg.load("device.toml"))
    assert sg.compare(true, twin, ground=sg.el_centro().scaled(10)).nrmse("tmd.d") < 0.03


def test_a_voltage_goes_into_the_controllers_file(result):
    model = sg.Model().add("mass", sg.Mass(300)).add("mr", sg.MRDamper.prototype(), between=("ground", "mass"))
    model.add("command", sg.Constant(1)).wire("command.y", "mr.voltage").save("model.toml")
    space = "sine:amplitude=0.001:0.02,hz=2,duration=1,voltage=0:2"
    result(f"campaign new lab --duty model.toml --element mr --ground el_centro --displacement --space {space}")
    asked = result("campaign ask lab -o ram.csv")["pending"]["parameters"]
    t, d, voltage = np.loadtxt("ram.csv", delimiter=",", skiprows=1).T
    assert d == approx(asked["amplitude"] * np.sin(4 * np.pi * t), abs=1e-12) and set(voltage) == {asked["voltage"]}
