"""Narrow bumps in a user's law. A unit mass that passes one at unit speed keeps v^2 = 1 - 2 area."""

import numpy as np
import pytest

import swaygraph as sg

WIDTH, HEIGHT = 1e-4, 1e3


class Gaussian(sg.Element):
    height: float
    place: float

    def force(self, d):
        return self.height * self.shape((d - self.place) / WIDTH)

    def shape(self, u):
        return np.exp(-u * u) / np.pi**0.5


class Triangle(Gaussian):
    def shape(self, u):
        return np.maximum(1 - abs(u), 0)


class Box(Gaussian):
    def shape(self, u):
        return 0.5 if -1 < u < 1 else 0.0


class TwoRamps(Gaussian):
    def shape(self, u):
        return (np.tanh(u + 1) - np.tanh(u - 1)) / 4


class Hump(Gaussian):
    def shape(self, u):
        return 2 / np.pi / (1 + u * u) ** 2


def passing(law, place):
    return sg.Model().add("m", sg.Mass(1.0, x0=-0.61, v0=1.0)).add("f", law(HEIGHT, place), between=("ground", "m"))


@pytest.mark.parametrize("drive", [{"duration": 3.0, "dt": 0.1}, {"ground": sg.Signal(np.zeros(31), 0.1)}])
@pytest.mark.parametrize("place", [0.0, 0.777])
@pytest.mark.parametrize("law", [Gaussian, Triangle, Box, TwoRamps, Hump])
def test_a_run_feels_a_narrow_bump(law, place, drive):
    run = sg.simulate(passing(law, place), **drive)
    assert run["m.v"][-1] == pytest.approx((1 - 2 * HEIGHT * WIDTH) ** 0.5, rel=1e-4)


@pytest.mark.parametrize("place", [0.0, 0.777])
def test_a_sweep_feels_a_narrow_bump(place):
    heights = -HEIGHT * np.arange(1, 9)
    found = sg.sweep(
        passing(Gaussian, place), sg.Signal(np.zeros(31), 0.1), parameters={"f.height": heights}, peaks="m.v"
    )
    assert found.to_dataframe()["m.v"].to_numpy() == pytest.approx((1 - 2 * heights * WIDTH) ** 0.5, rel=1e-3)


class Pull(sg.Element):
    width: float

    def force(self, d):
        return -0.1 / self.width * np.exp(-(((d - 0.777) / self.width) ** 2)) / np.pi**0.5


def test_a_sweep_feels_a_bump_that_only_its_values_make_narrow():
    model = sg.Model().add("m", sg.Mass(1.0, x0=-0.61, v0=1.0)).add("f", Pull(0.2), between=("ground", "m"))
    widths = np.geomspace(0.2, 1e-5, 11)
    found = sg.sweep(model, sg.Signal(np.zeros(31), 0.1), parameters={"f.width": widths}, peaks="m.v")
    assert found.to_dataframe()["m.v"].to_numpy() == pytest.approx(1.2**0.5, rel=1e-3)
