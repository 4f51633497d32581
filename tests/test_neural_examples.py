"""The examples that train a module, judged on records that their training has not seen."""

import runpy
from pathlib import Path

import numpy as np


def example(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))


def test_the_learned_brace_follows_the_true_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = example("neural_hysteresis")["main"]()
    true, learned = runs["true"]["brace.force"], runs["learned"]["brace.force"]
    assert np.std(learned - true) < 0.05 * true.std()
    assert (tmp_path / "neural_hysteresis.png").exists()


def test_the_controller_beats_both_passive_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = example("neural_controller")
    costs = {name: script["cost"](run) for name, run in script["main"](quick=True).items()}
    assert costs["neural"] < min(costs["passive-on"], costs["passive-off"])
    assert (tmp_path / "neural_controller.png").exists()
