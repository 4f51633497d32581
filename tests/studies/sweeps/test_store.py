import math
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.studies.sweeps import chunks

STUDY = {"ground": sg.Signal([1, 1, 1, 1, 1], math.pi / 4), "scales": [1, 2, 3], "peaks": "m.x"}
SCRIPT = """
import signal, sys, numpy as np, swaygraph as sg
signal.signal(signal.SIGINT, signal.default_int_handler)
model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Duffing(40, 9, 1), between=("ground", "m"))
try:
    sg.sweep(model, sg.el_centro(), scales=np.linspace(0, 1, 6000), folder=sys.argv[1], workers=2)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.fixture
def solved(monkeypatch):
    """The number of cases in each call to the solver."""
    counts, solve = [], chunks.solve_cases
    monkeypatch.setattr(chunks, "solve_cases", lambda *args: (counts.append(len(args[2])), solve(*args))[1])
    return counts


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_stopped_process_is_resumed(oscillator, tmp_path, solved, how):
    if how == "interrupt" and sys.platform == "win32":
        pytest.skip("Windows cannot send Ctrl-C to one process")
    with subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path]) as process:
        while not list(tmp_path.glob("*.npz")):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill() if how == "kill" else process.send_signal(signal.SIGINT)
    assert how == "kill" or process.returncode == 130
    model, study = oscillator(sg.Duffing(40, 9, 1)), {"ground": sg.el_centro(), "scales": np.linspace(0, 1, 6000)}
    resumed = sg.sweep(model, **study, folder=tmp_path, workers=1)
    assert 0 < sum(solved) < 6000
    assert resumed.identical(sg.sweep(model, **study))


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: b"", lambda data: data[::-1]])
def test_a_damaged_file_is_computed_again(oscillator, tmp_path, solved, damage):
    first = sg.sweep(oscillator(sg.Spring(1)), **STUDY, histories="m.v", folder=tmp_path)
    (path,) = tmp_path.glob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        assert sg.sweep(oscillator(sg.Spring(1)), **STUDY, histories="m.v", folder=tmp_path).identical(first)
    assert solved == [3, 3]


@pytest.mark.parametrize(
    ("k", "change", "part"),
    [
        (2, {}, "model"),
        (1, {"ground": STUDY["ground"].scaled(2)}, "records"),
        (1, {"scales": [1, 2, 4]}, "scales"),
        (1, {"at_samples": True}, "ports"),
        (1, {"solver": sg.RK4()}, "solver"),
    ],
)
def test_another_study_is_refused(oscillator, tmp_path, k, change, part):
    sg.sweep(oscillator(sg.Spring(1)), **STUDY, folder=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(sg.Error, match=f"another study: it differs in the {part}"):
        sg.sweep(oscillator(sg.Spring(k)), **STUDY | change, folder=tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_an_edited_law_is_another_study(oscillator, tmp_path):
    class Own(sg.Element):
        def force(self, d):
            return stiffness * d

    model, stiffness = oscillator(Own()), 1
    sg.sweep(model, **STUDY, folder=tmp_path)
    stiffness = 2
    with pytest.raises(sg.Error, match="differs in the model"):
        sg.sweep(model, **STUDY, folder=tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("notes.txt", "", "not a sweep's"), ("sweep.json", '{"format": 2}', "format 2"), ("sweep.json", "[", "damaged")],
)
def test_a_foreign_folder_is_refused(oscillator, tmp_path, name, text, message):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(sg.Error, match=message):
        sg.sweep(oscillator(sg.Spring(1)), **STUDY, folder=tmp_path)
