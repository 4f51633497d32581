"""Derivatives through jumps, however they are spelled, against closed forms."""

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.simulation.gradients.sensitivity import Sensitivity

SPELLINGS = {
    "if": lambda u: 1 if u > 0 else -1,
    "sign": np.sign,
    "heaviside": lambda u: 2 * np.heaviside(u, 0.5) - 1,
    "flat before": lambda u: 2 * np.sign(np.maximum(u, 0)) - 1,
    "flat after": lambda u: 1 + 2 * np.sign(np.minimum(u, 0)),
    "quotient": lambda u: u / abs(u),
    "root": lambda u: u / np.sqrt(u**2),
}


def last_slopes(model, names, port, duration, forces=None):
    runs = Sensitivity(model, names, [port], None, forces, duration, duration / 10, sg.Auto())
    adjoints = np.eye(len(runs.t))[:, -1:]
    return runs.pull(runs.start, adjoints), runs.push(runs.start, np.eye(len(names)))[-1, 0]


@pytest.mark.parametrize("at", [0.125, 0.25, 0.3])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_constant_force_that_turns_round_at_a_threshold(spelling, at):
    class Turning(sg.Element):
        at: float

        def force(self, d):
            return SPELLINGS[spelling](d - self.at)

    def end(v0, at):
        passing = np.sqrt(v0**2 + 2 * at)
        left = 1 - (passing - v0)
        return at + passing * left - left**2 / 2

    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("e", Turning(at), between=("ground", "m"))
    expected = [end(1 + 1e-20j, at).imag / 1e-20, end(1, at + 1e-20j).imag / 1e-20]
    for found in last_slopes(model, ["m.v0", "e.at"], "m.x", 1.0):
        np.testing.assert_allclose(found, expected, rtol=1e-2)


def test_sliders_side_by_side_break_away_as_one():
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Coulomb(0.2) + sg.Coulomb(0.4), between=("ground", "m"))
    ramp = {"m": sg.Signal([0.0, 2.0], 2.0)}
    for found in last_slopes(model, ["e.coulomb.friction", "e.coulomb2.friction"], "m.x", 2.0, ramp):
        np.testing.assert_allclose(found, -((2 - 0.6) ** 2) / 2, rtol=1e-2)


def test_too_many_values_beside_a_hidden_jump_are_refused_with_its_cause():
    class Quotient(sg.Element):
        def force(self, d):
            return (d - 1) / abs(d - 1)

    model = sg.Model().add("m", sg.Mass(1)).add("e", Quotient(), between=("ground", "m"))
    with pytest.raises(sg.Error, match=r"ground would take runs of its own.*law of e may jump"):
        Sensitivity(model, ["ground"], ["m.x"], sg.el_centro(), None, None, None, sg.Auto())


@pytest.mark.parametrize(("u", "expected"), [(-1.0, [1, 0]), (1.0, [0, 1])])
def test_limits_that_meet_keep_their_own_sides(u, expected):
    model = sg.Model().add("u", sg.Constant(u)).add("s", sg.Saturation(0, 0)).wire("u.y", "s.u")
    for found in last_slopes(model, ["s.low", "s.high"], "s.y", 1.0):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_calibrate_finds_a_friction_that_chatters_at_rest():
    class Signum(sg.Element):
        friction: float

        def force(self, v):
            return self.friction * np.sign(v)

    # A ramp of 1 N/s frees a mass of 1 kg once it reaches the friction.
    model = sg.Model().add("m", sg.Mass(1)).add("e", Signum(0.4), between=("ground", "m"))
    t = np.linspace(0, 2, 201)
    measured = {"m.x": sg.Signal(np.maximum(t - 0.6, 0) ** 3 / 6, 0.01)}
    result = sg.calibrate(model, ["e.friction"], measured, forces={"m": sg.Signal(t, 0.01)}, offset=False)
    assert result.values["e.friction"] == pytest.approx(0.6, rel=1e-2)


def test_float32_values_that_are_the_models_own_keep_their_digits():
    model = sg.Model().add("u", sg.Step(2.0, start=0.1)).add("g", sg.Gain(3.0)).wire("u.y", "g.u")
    f = sg.differentiable(model, ["u.start"], ["g.y"], duration=0.3, dt=0.1)
    np.testing.assert_array_equal(f(f.values)["g.y"], [0, 6, 6, 6])
