"""The commands for constant loads, on an oscillator of known stiffness."""

from pathlib import Path

import numpy as np
import pytest

K = 8 * np.pi**2


def test_static(result):
    values = result("static one.toml --steady bob=10 --steady-ground x=3")["values"]
    assert (values["bob.x"], values["spring.force"]) == pytest.approx((4 / K, 4))


def test_a_run_starts_loaded(result):
    peaks = result("run one.toml --steady bob=10 --duration 2")["runs"][0]["peaks"]
    assert peaks["bob.x"] == pytest.approx(10 / K)


def test_pushover(result):
    line = "pushover one.toml --push bob=2 --control bob.x --to 0.5,-0.1 --steady bob=10 -o path.csv --plot path.png"
    path = result(line)["path"]
    assert path["factor"] == pytest.approx((K * np.array(path["bob.x"]) - 10) / 2, abs=1e-9)
    assert np.loadtxt("path.csv", delimiter=",", skiprows=1)[-1, 1] == pytest.approx(-0.1)
    assert Path("path.png").stat().st_size > 1000


def test_a_load_that_nothing_holds(shell):
    code, _, error = shell("static one.toml --without spring --steady bob=1")
    assert code == 1
    assert "none of these loads" in error
