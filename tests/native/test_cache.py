"""The cache of machine code, from fresh processes."""

import os
import shutil
import subprocess
import sys

import pytest

SCRIPT = """
import sys
import swaygraph as sg
model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Duffing(40, {k3}, 0.5), between=("ground", "m"))
net = sg.Network(weights=[[[1, 2]], [[3]]], biases=[[0], [0]])
print(sg.simulate(model.add("n", net, between=("ground", "m")), ground=sg.el_centro())["m.x"].max().hex())
print(*(name for name in ("jax", "matplotlib", "xarray", "pandas", "numba") if name in sys.modules))
"""


def start(folder, k3=100):
    environment = os.environ | {"SWAYGRAPH_CACHE": str(folder)}
    command = [sys.executable, "-c", SCRIPT.format(k3=k3)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    """The result, the heavy libraries that were imported, and what was said."""
    out, said = process.communicate()
    assert process.returncode == 0, said
    return *out.split("\n")[:2], said


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A cache that two processes filled at once, and their result."""
    folder = tmp_path_factory.mktemp("cache")
    (first, _, said), (second, _, _) = map(finish, [start(folder), start(folder)])
    assert first == second
    assert "compiling" in said
    return folder, first


pytestmark = pytest.mark.xdist_group("cache")


def test_a_second_process_compiles_nothing_and_imports_nothing_heavy(filled):
    folder, result = filled
    files = sorted(folder.iterdir())
    assert finish(start(folder)) == (result, "", "")
    assert finish(start(folder, k3=7))[1:] == ("", "")
    assert sorted(folder.iterdir()) == files


def test_damaged_entries_are_compiled_again(filled, tmp_path):
    folder = shutil.copytree(filled[0], tmp_path / "copy")
    flipped, cut = sorted(folder.glob("law_*"))
    data = bytearray(flipped.read_bytes())
    data[len(data) // 4] ^= 1
    flipped.write_bytes(data)
    cut.write_bytes(cut.read_bytes()[:100])
    result, _, said = finish(start(folder))
    assert result == filled[1]
    assert "compiling" in said
    assert finish(start(folder))[2] == ""


def test_a_folder_that_cannot_be_written(filled, tmp_path):
    (tmp_path / "file").write_text("")  # unlike permissions, this stops an administrator too
    result, _, said = finish(start(tmp_path / "file" / "cache"))
    assert result == filled[1]
    assert "cannot be written" in said and "reuse" not in said


def test_a_processor_whose_features_are_unknown(tmp_path):
    script = """
import llvmlite.binding as llvm, numpy as np
def unknown():
    raise RuntimeError("failed to get host cpu features.")
llvm.get_host_cpu_features = unknown
import swaygraph as sg
model = sg.Model().add("m", sg.Mass(1, x0=1)).add("e", sg.Duffing(1, 1e-12), between=("ground", "m"))
print(sg.simulate(model, duration=np.pi, dt=np.pi / 4, solver=sg.RK4(64))["m.x"][-1])
"""
    environment = os.environ | {"SWAYGRAPH_CACHE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    assert float(done.stdout) == pytest.approx(-1)  # half a period of cos(t)
