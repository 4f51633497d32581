"""Laws that jump in `settle` and name no events. Expected values are closed forms."""

import numpy as np
import pytest

import swaygraph as sg


class Fuse(sg.Element):
    k: float
    reach: float
    states = ("broken",)

    def force(self, d, broken):
        return (1 - broken) * self.k * d

    def rates(self):
        return 0

    def settle(self, d, broken):
        return 1 if abs(d) > self.reach else broken


class Recorder(sg.Element):
    """A spring that notes its peak, and the speed there."""

    k: float
    states = ("peak", "speed")

    def force(self, d):
        return self.k * d

    def rates(self):
        return 0, 0

    def settle(self, d, v, peak, speed):
        return (abs(d), v) if abs(d) > peak else (peak, speed)


class Sawtooth(sg.Block):
    inputs, states = (), ("z",)

    def output(self, z):
        return z

    def rates(self):
        return 1

    def settle(self, z):
        return 0 if z > 0.37 else z


def thrown(element):
    return sg.Model().add("m", sg.Mass(1, v0=10)).add("e", element + sg.Spring(20), between=("ground", "m"))


@pytest.mark.parametrize("reach", [0.3, 0.9, 0.9995])
def test_a_fuse_breaks_at_its_reach(reach):
    """The mass goes on with the energy that the fuse did not take."""
    model, expected = thrown(Fuse(80, reach)), ((100 - 80 * reach**2) / 20) ** 0.5
    assert sg.simulate(model, duration=2).peak("m.x") == pytest.approx(expected, rel=2e-4)


def test_a_running_peak_is_no_event():
    assert sg.simulate(thrown(Recorder(80)), duration=2).peak("m.x") == pytest.approx(1, rel=1e-3)


def test_a_state_that_is_reset():
    run = sg.simulate(sg.Model().add("saw", Sawtooth()), duration=2, dt=0.25)
    assert run["saw.y"] == pytest.approx(np.arange(9) * 0.25 % 0.37, abs=1e-6)
