"""The forces are closed forms in known parameters, which are the expected values."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

import swaygraph as sg

FINE = np.linspace(0, 6, 60001)
PATH = 0.02 * FINE / 6 * np.sin(4.4 * FINE) + 0.003 * np.sin(11.9 * FINE)
SPEED = np.gradient(PATH, FINE)
D, V = PATH[::100], SPEED[::100]


def measured(force):
    return sg.Measurement(0.01, D, force + 0.003 * force.std() * np.random.default_rng(1).normal(size=len(D)), v=V)


def assert_recovered(block, force, **truth):
    test = measured(force)
    result = sg.fit(block, test)
    assert result.nrmse < 0.0031
    assert result.nrmse == pytest.approx(sg.nrmse(result.block, test), rel=1e-3)
    for name, value in truth.items():
        assert abs(result.values[name] - value) < 4 * result.stderr[name] < 0.3 * value, name


class Stop(sg.Element):
    k: sg.Positive
    gap: sg.Positive
    contact: sg.Positive
    preload: sg.Positive

    def force(self, d):
        stop = self.preload + self.contact * (abs(d) - self.gap)
        return self.k * d + (np.sign(d) * stop if abs(d) > self.gap else 0)


class Relief(sg.Element):
    c: sg.Positive
    speed: sg.Positive

    def force(self, v):
        return self.c * v if abs(v) < self.speed else 0.7 * np.sign(v) * self.c * self.speed


class Fuse(sg.Element):
    k: sg.Positive
    strength: sg.Positive
    states = ("broken",)

    def force(self, d, broken):
        return (1 - 0.75 * broken) * self.k * d

    def rates(self):
        return 0

    def settle(self, d, broken):
        return 1 if abs(self.k * d) > self.strength else broken


class Softening(sg.Element):
    first: sg.Positive
    last: sg.Positive
    travel: sg.Positive
    states = ("k",)

    def force(self, d, k):
        return k * d

    def rates(self, v, k):
        return (self.last - k) * abs(v) / self.travel

    def start(self):
        return self.first


@pytest.mark.parametrize("gap", [0.004, 0.01])
def test_a_gap_that_only_the_jump_tells_from_the_preload(gap):
    force = 1e4 * D + (abs(D) > gap) * np.sign(D) * (300 + 1e5 * (abs(D) - gap))
    assert_recovered(Stop, force, k=1e4, gap=gap, contact=1e5, preload=300)


@pytest.mark.parametrize("speed", [0.03, 0.07])
def test_a_relief_valve(speed):
    assert_recovered(Relief, np.where(abs(V) < speed, 1e4 * V, 7e3 * np.sign(V) * speed), c=1e4, speed=speed)


def test_the_strength_of_a_fuse():
    broken = np.maximum.accumulate(abs(PATH))[::100] > 0.012
    assert_recovered(Fuse, 1e5 * D * (1 - 0.75 * broken), k=1e5, strength=1200)


def test_a_fuse_that_holds_has_an_undetermined_strength():
    with pytest.warns(sg.Caution, match="cannot determine strength"):
        assert sg.fit(Fuse, measured(1e5 * D)).stderr["strength"] == np.inf


def test_a_parameter_that_is_only_a_start():
    travelled = cumulative_trapezoid(abs(SPEED), FINE, initial=0)[::100]
    assert_recovered(Softening, (4e4 + 6e4 * np.exp(-travelled / 0.1)) * D, first=1e5, last=4e4, travel=0.1)


class Valve(Relief):
    drop: sg.Positive

    def force(self, v):
        return self.c * v if abs(v) < self.speed else self.drop * np.sign(v) * self.c * self.speed


def test_a_threshold_between_two_samples_that_nearly_coincide():
    speeds = np.sort(abs(V))[200:500]
    speed = speeds[np.diff(speeds).argmin() :][:2].mean()
    assert_recovered(Valve, np.where(abs(V) < speed, 1e4 * V, 7e3 * np.sign(V) * speed), speed=speed, drop=0.7)
