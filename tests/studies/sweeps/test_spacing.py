"""Where no input has samples, the output times must not alias the response."""

import math

import numpy as np
import pytest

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
