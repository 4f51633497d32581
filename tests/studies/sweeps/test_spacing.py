"""The output times must not alias the response."""

import functools
import math

import numpy as np
import pytest
from scipy import signal

import swaygraph as sg
from tests.conftest import sdof


@pytest.mark.parametrize("hz", [100, 200])
def test_a_vibration_that_soon_dies_out(hz):
    w = math.tau * hz
    mount, rms = sdof(1, sg.Spring(w * w) + sg.Damper(0.04 * w), v0=1), (4 * 0.02 * w**3 * 10) ** -0.5
    assert np.sqrt(np.mean(sg.simulate(mount, duration=10)["m.x"] ** 2)) == pytest.approx(rms, rel=1e-4)
    assert sg.sweep(mount, duration=10, rms="m.x")["m.x_rms"].item() == pytest.approx(rms, rel=1e-4)


@pytest.mark.parametrize("more", [{}, {"histories": "m.x"}, {"tail": 1}], ids=str)
def test_the_quickest_case_sets_the_spacing(more):
    grid = {"e.k": [1e2 * math.tau**2, 1e4 * math.tau**2], "m.m": [1, 100]}
    cases = sg.sweep(sdof(100, sg.Spring(1), x0=1), duration=10, rms="m.x", parameters=grid, **more)
    assert cases["m.x_rms"].values == pytest.approx(0.5**0.5, rel=1e-4)


def test_an_rms_at_the_records_own_sampling_rate():
    quake, w = sg.el_centro().trimmed(0, 3), math.tau * np.array([25, 50])
    t, samples = np.linspace(0, 3, 15_001), {"e.k": w * w, "e.c": 0.04 * w}
    speeds = np.array([signal.lsim(([-1, 0], [1, 0.04 * n, n * n]), quake(t), t)[1] for n in w])
    study = functools.partial(sg.sweep, sdof(1, sg.Spring(1) + sg.Damper(1)), quake, samples=samples, rms="m.v")
    assert study()["m.v_rms"].values.ravel() == pytest.approx(np.sqrt(np.mean(speeds**2, axis=1)), rel=1e-3)
    sampled = np.sqrt(np.mean(speeds[:, ::100] ** 2, axis=1))
    assert study(at_samples=True)["m.v_rms"].values.ravel() == pytest.approx(sampled, rel=1e-3)


def test_an_rms_of_an_impact_between_the_output_times():
    """The force is half a sine, of 1e4 N for pi / 1e4 s."""
    cases = sg.sweep(sdof(1, sg.Gap(1e8, 0.1234), v0=-1), duration=2, dt=0.01, rms="e.force")
    assert cases["e.force_rms"].item() == pytest.approx(1e4 * math.sqrt(math.pi / 1e4 / 2 / 2), rel=1e-3)
