"""Which method the default solver picks, and how much work it may spend. Speed rests on both.

The ceilings are budgets, in steps for each sample of the record. Lower them when the solver gets better.
"""

import tracemalloc

import numpy as np
import pytest

import swaygraph as sg
from benchmarks import models
from tests.conftest import sdof

QUAKE = sg.el_centro().scaled(2)
INTERVALS = len(QUAKE.values) - 1
FRAME = sg.Spring(40) + sg.Damper(0.6)


def fed_back(block):
    model = sdof(1, FRAME).add("late", block).add("gain", sg.Gain(-1))
    return model.wire("m.v", "late.u").wire("late.y", "gain.u").wire("gain.y", "m.force")


@pytest.mark.parametrize(("solver", "substeps"), [(sg.RK4, 3), (sg.Adams, 5), (sg.Exponential, 1)])
def test_fixed_steps_divide_each_sample_evenly(solver, substeps):
    statistics = sg.simulate(models.frame(), QUAKE, solver=solver(substeps)).statistics
    assert (statistics.passes, statistics.steps, statistics.rejected) == (1, substeps * INTERVALS, 0)


@pytest.mark.parametrize(
    ("model", "method", "passes", "budget"),
    [
        pytest.param(models.frame(), sg.Exponential, 2, 2, id="small and smooth"),
        pytest.param(models.frame("learned"), sg.Exponential, 2, 2, id="a network"),
        pytest.param(models.frame("stiff"), sg.Exponential, 2, 2, id="a stiff linear part"),
        pytest.param(models.workload("tower"), sg.Adams, 3, 16, id="smooth hysteresis"),
        pytest.param(models.building([6e8] * 20, sg.Bilinear), sg.Adams, 4, 16, id="sharp hysteresis"),
    ],
)
def test_the_default_picks_a_multistep_method(model, method, passes, budget):
    run = sg.simulate(model, QUAKE)
    substeps, rest = divmod(run.statistics.steps, INTERVALS)
    assert (run.statistics.passes <= passes, substeps <= budget, rest) == (True, True, 0)
    assert np.array_equal(run["floor1.x"], sg.simulate(model, QUAKE, solver=method(substeps))["floor1.x"])


@pytest.mark.parametrize(
    ("model", "passes", "budget", "stiff"),
    [
        pytest.param(sdof(1, sg.Bilinear(40, 1, 0.1) + sg.Damper(0.6)), 3, 5, False, id="yielding"),
        pytest.param(sdof(1, FRAME + sg.Coulomb(0.5)), 2, 3, False, id="sticking"),
        pytest.param(sdof(1, FRAME + sg.Gap(4e3, 0.1, c=5)), 3, 5, False, id="pounding"),
        pytest.param(sdof(1, FRAME + sg.Series(sg.Spring(100), sg.Bilinear(100, 1, 0.1))), 3, 6, False, id="a joint"),
        pytest.param(fed_back(sg.Delay(0.013)), 2, 3, False, id="a delay"),
        pytest.param(fed_back(sg.SampleHold(0.01)), 2, 5, False, id="sampling"),
        pytest.param(sdof(1, FRAME + sg.Viscous(0.5, 0.3)), 5, 22, True, id="a bare dashpot"),
        pytest.param(sdof(1, FRAME + sg.Viscous(0.5, 0.3, 200)), 5, 8, True, id="a braced dashpot"),
        pytest.param(sdof(1, FRAME + sg.LuGre(1e5, 0.5, 0.7, 0.01)), 5, 65, True, id="stiff bristles"),
    ],
)
def test_error_control_keeps_to_its_budget(model, passes, budget, stiff):
    statistics = sg.simulate(model, QUAKE).statistics
    assert statistics.passes <= passes
    assert statistics.steps <= budget * INTERVALS
    assert statistics.rejected <= statistics.steps / 4
    assert (statistics.implicit_steps > 0) == stiff


def test_memory_follows_the_outputs_and_not_the_samples():
    """200 storeys under 120,000 samples; a comparison of every port at one sample in seven would take 110 MB."""
    model, values = models.building([6e8] * 200), np.zeros(120_000)
    values[100_000 : 100_000 + len(QUAKE.values)] = QUAKE.values
    short = sg.simulate(model, sg.Signal(np.append(0, QUAKE.values), QUAKE.dt), solver=sg.Adams(48))
    tracemalloc.start()
    long = sg.simulate(model, sg.Signal(values[1:], QUAKE.dt), dt=QUAKE.dt * 1000)
    held = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert held < 60e6
    assert long["floor200.x"][101] == pytest.approx(short["floor200.x"][1002], abs=1e-4 * short.peak("floor200.x"))


def test_a_hint_that_was_never_set_cannot_be_read():
    with pytest.raises(sg.Error, match="only guides error control"):
        sg.simulate(models.building([6e8] * 20, sg.Bilinear), QUAKE)["storey1.bilinear.yielding"]
