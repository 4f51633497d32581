"""Derivatives through jumps, however they are spelled, against closed forms."""

import numba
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
    "Hertz's force": lambda u: 1 if np.maximum(u, 0) ** 1.5 > 0 else -1,
    "sign of a square": lambda u: np.sign(u * abs(u)),
    "above a steep ramp's foot": lambda u: 1 if np.clip(1e9 * u, 0, 1) > 0 else -1,
    "quotient": lambda u: u / abs(u),
    "root": lambda u: u / np.sqrt(u**2),
    "equal to its maximum": lambda u: 1 if np.maximum(u, 0) == u else -1,
    "unequal to its size": lambda u: -1 if abs(u) != u else 1,
    "sign of one": lambda u: 1 if np.sign(u) == 1 else -1,
    "negated": lambda u: 2 * np.logical_not(u < 0) - 1,
    "number as a condition": lambda u: np.where(np.maximum(u, 0), 1, -1),
    "guarded quotient": lambda u: 2 * np.maximum(u, 0) / (abs(u) + 1e-30) - 1,
    "ramp lost in rounding": lambda u: np.tanh(1e30 * u),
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


def test_a_zero_that_keeps_sampled_blocks_out_of_a_loop_is_refused():
    def ring(feedthrough):
        model = sg.Model().add("one", sg.Constant(1)).add("hold", sg.SampleHold(0.1))
        model.add("c", sg.DiscreteStateSpace([[0.5]], [[1, 0]], [[2.0]], [[0.0, feedthrough]], period=0.1))
        return model.wire(["one.y", "hold.y"], "c.u").wire("c.y", "hold.u")

    # After n ticks, y = C (1 - A^n) / (1 - A), and the hold shows it at once.
    for slopes in last_slopes(ring(0.0), ["c.C", "c.D[0, 0]"], "hold.y", 1.0):
        assert slopes == pytest.approx([2 * (1 - 0.5**10), 1])
    for feedthrough in (0.0, 0.3):
        runs = Sensitivity(ring(feedthrough), ["c.D[0, 1]"], ["hold.y"], None, None, 1.0, 0.1, sg.Auto())
        with pytest.raises(sg.Error, match=r"A zero in c.D\[0, 1\] keeps sampled blocks from forming a loop"):
            runs.run(np.zeros(1))


def test_a_linear_dashpot_may_be_given_a_lower_exponent():
    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("e", sg.Viscous(1, 1.0), between=("ground", "m"))
    runs = Sensitivity(model, ["e.exponent"], ["m.v"], None, None, 2.0, 0.1, sg.Auto())
    speeds = np.maximum(1 - 0.7 * runs.t, 0) ** (1 / 0.7)
    assert runs.run(np.array([0.3])).outputs[:, 0] == pytest.approx(speeds, abs=1e-4)


def test_two_estimates_that_agree_by_luck_at_kinks_are_not_enough():
    quake, steps = sg.el_centro().trimmed(0, 4), 4000
    ground = quake(np.arange(200 * steps) * 0.02 / steps)

    @numba.njit
    def squares(k):
        """Leapfrog steps, with the yielding force clipped after each."""
        h, x, z, total = 0.02 / steps, 0.0, 0.0, 0.0
        v = ground[0] * h / 2
        for i in range(len(ground)):
            v = (v * (1 - 0.15 * h) - h * ((40 + 0.05 * k) * x + z + ground[i])) / (1 + 0.15 * h)
            x, z = x + h * v, min(max(z + 0.95 * k * h * v, -0.95 * 0.493), 0.95 * 0.493)
            total += x**2 * (i % steps == steps - 1)
        return total

    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Spring(40) + sg.Damper(0.3), between=("ground", "m"))
    model.add("brace", sg.Bilinear(183, 0.493, 0.05), between=("ground", "m"))
    runs = Sensitivity(model, ["brace.k"], ["m.x"], quake, None, None, None, sg.Auto())
    found = runs.pull(runs.start, 2 * runs.run(runs.start).outputs)
    assert found == pytest.approx((squares(183.1) - squares(182.9)) / 0.2, rel=1e-2)


class Signed(sg.Block):
    inputs, outputs = ("u",), ("y",)
    times_size: bool

    def output(self, u):
        return np.sign(u) * (np.log1p(abs(u)) if self.times_size else 1)


def pushed_through(block):
    model = sg.Model().add("one", sg.Constant(1)).add("g", sg.Gain(0)).add("b", block).add("m", sg.Mass(1))
    return model.wire("one.y", "g.u").wire("g.y", "b.u").wire("b.y", "m.force")


@pytest.mark.parametrize("block", [sg.DeadZone(0, 0), sg.Saturation(0, 1), Signed(True)])
def test_a_zero_that_holds_a_signal_on_a_kink_has_the_slope_of_a_rise(block):
    for slopes in last_slopes(pushed_through(block), ["g.k"], "m.v", 2.0):
        assert slopes == pytest.approx([2.0], rel=1e-4)


def test_a_zero_that_holds_a_signal_on_a_jump_is_refused():
    with pytest.raises(sg.Error, match=r"jump as soon as a zero in g\.k rises"):
        last_slopes(pushed_through(Signed(False)), ["g.k"], "m.v", 2.0)


def test_stops_without_a_gap_answer_a_force_of_zero_as_a_spring_does():
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Gap(4, 0, side="both"), between=("ground", "m"))
    runs = Sensitivity(model, ["m.force"], ["m.x"], None, {"m": sg.Signal(np.zeros(11), 0.1)}, 1.0, 0.1, sg.Auto())
    assert runs.pull(runs.start, np.eye(11)[:, -1:]).sum() == pytest.approx((1 - np.cos(2)) / 4, rel=1e-4)


def test_equal_samples_that_pass_through_a_delay():
    model = sg.Model().add("m", sg.Mass(1)).add("k", sg.Spring(400), between=("ground", "m")).add("d", sg.Delay(0.033))
    model.add("s", sg.Source(sg.Signal(np.zeros(50), 0.02, "hold"))).wire("s.y", "d.u").wire("d.y", "m.force")
    runs = Sensitivity(model, ["s.signal"], ["m.x"], None, None, 1.4, 0.02, sg.Auto())
    steps = (1 - np.cos(20 * (1.4 - 0.033 - 0.02 * np.arange(50)))) / 400
    found = runs.pull(runs.start, np.eye(len(runs.t))[:, -1:])
    assert found[:-1] == pytest.approx(-np.diff(steps), abs=1e-4 * np.abs(np.diff(steps)).max())
