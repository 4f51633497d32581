"""The benchmark's random models against differences, and the two sweeps against each other."""

import numpy as np
import pytest

import swaygraph as sg
from benchmarks.differential import gradients
from swaygraph.simulation.gradients.sensitivity import Sensitivity
from swaygraph.solvers.derivatives import sweeps
from tests.conftest import sdof


@pytest.mark.parametrize("seed", [9, 16, 76, 99])
def test_a_random_model(seed):
    outcome = gradients.judge(seed)
    assert outcome.verdict == "ok", outcome


def test_the_judge_sees_a_wrong_gradient(monkeypatch):
    pull = Sensitivity.pull
    monkeypatch.setattr(Sensitivity, "pull", lambda *arguments: 1.05 * pull(*arguments))
    assert gradients.judge(96).verdict == "wrong"


def everything():
    """A stop, a slider, hysteresis, ticks, a delay and a switch, all acting on one mass."""
    parts = sg.Spring(40) + sg.Gap(k=900, gap=0.03) + sg.Coulomb(0.1) + sg.Bilinear(k=20, fy=0.3)
    model = sdof(1, parts).add("hold", sg.SampleHold(0.13)).add("late", sg.Delay(1.7)).add("gain", sg.Gain(-0.3))
    model.add("switch", sg.Switch(threshold=0.01)).wire("m.v", "hold.u").wire("hold.y", "switch.on")
    model.wire("m.x", "switch.control").wire("m.x", "switch.off").wire("switch.y", "late.u")
    return model.wire("late.y", "gain.u").wire("gain.y", "m.force")


@pytest.mark.parametrize("solver", [sg.RK43(), sg.ESDIRK()], ids=repr)
@pytest.mark.parametrize("in_stretches", [False, True])
def test_pull_is_the_transpose_of_push(solver, in_stretches, monkeypatch):
    if in_stretches:
        monkeypatch.setattr(sweeps, "_WHOLE", 0)
        monkeypatch.setattr(sweeps, "_STRETCH", 0)
    rng, names = np.random.default_rng(0), ["m.m", "e.gap.gap", "e.fy", "gain.k", "switch.threshold", "ground"]
    ground = sg.Signal(2 * rng.normal(size=3000), 0.004)
    runs = Sensitivity(everything(), names, ["m.x", "m.a_abs"], ground, None, None, 0.02, solver)
    directions, adjoints = rng.normal(size=(len(runs.start), 3)), rng.normal(size=(len(runs.t), 2))
    pushed = np.einsum("tp,tpd->d", adjoints, runs.push(runs.start, directions))
    assert runs.pull(runs.start, adjoints) @ directions == pytest.approx(pushed, rel=1e-8)
