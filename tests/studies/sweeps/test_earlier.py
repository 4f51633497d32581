"""The folders in `stored` were written by version 0.1.0. They stand for users' folders, so never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import swaygraph as sg

PUSH = sg.Signal([0, 1, 1, 1, 0], 0.25)


@pytest.fixture
def copied(tmp_path):
    """A copy of a folder, and the arrays that it holds."""

    def copy(name):
        folder = shutil.copytree(Path(__file__).parent / "stored" / name, tmp_path / name)
        with np.load(next(folder.glob("*.npz"))) as stored:
            return folder, dict(stored)

    return copy


def test_residuals_that_were_read_too_early_open_with_a_caution(oscillator, copied):
    model, (folder, stored) = oscillator(sg.Spring(1) + sg.Maxwell(50, 200) + sg.Damper(1)), copied("creeping")
    with pytest.warns(sg.Caution, match="may not have been at rest"):
        assert sg.sweep(model, PUSH, residuals="m.x", folder=folder)["m.x_residual"] == stored["finals"].item()
        next(folder.glob("*.npz")).unlink()
        resumed = sg.sweep(model, PUSH, residuals="m.x", folder=folder)
    assert abs(resumed["m.x_residual"]) < 1e-6 < abs(stored["finals"].item())


def test_histories_keep_their_tail_and_their_step(oscillator, copied):
    model, (folder, stored) = oscillator(sg.Spring(40) + sg.Damper(4)), copied("drawn")
    result = sg.sweep(model, sg.Sine(1, 1, 1), residuals="m.x", histories="m.x", folder=folder)
    assert np.array_equal(result["m.x_history"], stored["histories"][0])
    with pytest.raises(sg.Error, match="differs in the records"):
        sg.sweep(model, sg.Sine(2, 1, 1), residuals="m.x", histories="m.x", folder=folder)


def test_a_case_that_diverged_is_now_a_collapse(oscillator, copied):
    folder, stored = copied("ida")
    with pytest.warns(sg.Caution, match="1 of 2 cases diverged"):
        result = sg.ida(oscillator(sg.Duffing(40, -400, 0.5)), [PUSH], [1, 900], "m.x", folder=folder)
    assert result.demands.tolist() == [[stored["peaks"][0, 0], np.inf]]


def test_a_given_tail_and_a_chosen_one_are_different_studies(oscillator, tmp_path):
    model, study = oscillator(sg.Spring(40) + sg.Damper(4)), {"ground": PUSH, "residuals": "m.x"}
    first = sg.sweep(model, **study, folder=tmp_path / "chosen")
    assert sg.sweep(model, **study, folder=tmp_path / "chosen").identical(first)
    tail = first.ended.item() - PUSH.duration
    sg.sweep(model, **study, tail=tail, folder=tmp_path / "given")
    for name, seconds in (("chosen", tail), ("given", None)):
        with pytest.raises(sg.Error, match="their timing"):
            sg.sweep(model, **study, tail=seconds, folder=tmp_path / name)
