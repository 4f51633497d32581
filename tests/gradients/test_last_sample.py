"""An input's last sample shows at the instant of its end, through every way of running a model."""

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.simulation.gradients.sensitivity import Sensitivity

SAMPLES = [1.0, 2.0, 3.0, 5.0]


@pytest.mark.parametrize("duration", [0.3, 0.5])
@pytest.mark.parametrize("interpolation", ["hold", "linear"])
def test_a_free_mass_accelerates_with_each_sample(interpolation, duration):
    model, forces = sg.Model().add("m", sg.Mass(2.0)), {"m": sg.Signal(SAMPLES, 0.1, interpolation)}
    count = round(duration / 0.1) + 1
    slopes = np.eye(count, len(SAMPLES)) / 2
    expected = slopes @ SAMPLES

    cases = sg.sweep(model, parameters={"m.v0": np.arange(8.0)}, forces=forces, duration=duration, histories=["m.a"])
    np.testing.assert_allclose(cases["m.a_history"].values.reshape(8, -1), [expected] * 8, atol=1e-12)

    simulator = sg.Simulator(model, 0.1, outputs=["m.a"], forces=forces)
    np.testing.assert_allclose([simulator.step([])[0] for _ in expected[1:]], expected[1:], atol=1e-12)

    runs = Sensitivity(model, ["m.force"], ["m.a"], None, forces, duration, None, sg.Auto())
    np.testing.assert_allclose(runs.run(runs.start).outputs[:, 0], expected, atol=1e-12)
    np.testing.assert_allclose(runs.push(runs.start, np.eye(4))[:, 0], slopes, atol=1e-12)
    weights = np.arange(1.0, count + 1)
    np.testing.assert_allclose(runs.pull(runs.start, weights[:, None]), weights @ slopes, atol=1e-12)
