"""Messages for unknown names, and writing to what is not a plain file."""

import io
import os
import stat
import subprocess
import sys

import pytest
import scipy.io

import swaygraph as sg
from swaygraph.errors import unknown

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such files")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda model: model.wire("ground.x", "m.force"),
        lambda model: model.wire("m.x", "ground.a"),
        lambda model: model.add("e", sg.Spring(1), between=("ground.x", "m")),
        lambda model: model.with_parameters({"ground.m": 1}),
        lambda model: sg.simulate(model, forces={"ground": sg.Sine(1, 1, 1)}),
    ],
    ids=range(5),
)
def test_the_ground_is_not_a_block(mistake):
    with pytest.raises(sg.Error, match="the ground, which is not a block"):
        mistake(sg.Model().add("m", sg.Mass(1)))


def test_a_refused_name_is_not_suggested():
    assert str(unknown("port", "x", ["x", "force"])) == "unknown port 'x'. Choose from: force."


@posix
def test_a_named_pipe_is_written_to(tmp_path, frame):
    run, pipe = sg.simulate(frame, ground=sg.Sine(1, 1, 1), dt=0.25), tmp_path / "pipe"
    run.to_csv(tmp_path / "file", "bob.x")
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run.to_csv(pipe, "bob.x")
        assert reader.read() == (tmp_path / "file").read_bytes()
        run.to_mat(pipe, "bob.x")
        assert scipy.io.loadmat(io.BytesIO(reader.read()))["bob_x"].ravel().tolist() == run["bob.x"].tolist()
    assert stat.S_ISFIFO(pipe.stat().st_mode)


@posix
def test_redirected_output_keeps_what_was_printed(tmp_path):
    script = "from swaygraph.files import write_file; print('a', flush=True); write_file('/dev/stdout', 'b')"
    with open(tmp_path / "log", "wb") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text("utf-8") == "a\nb"
