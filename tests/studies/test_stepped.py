import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg
from tests.conftest import sdof


def test_a_lightly_damped_oscillator_settles_on_the_closed_form(oscillator):
    w = np.array([0.5, 0.98, 1, 1.01, 2])
    result = sg.stepped_sine(oscillator(sg.Spring(1) + sg.Damper(0.01)), w / math.tau, 3)
    exact = -1 / (1 - w**2 + 0.01j * w)
    for branch in (result.up, result.down):
        assert branch["m.x"] == pytest.approx(exact, rel=1e-3)
        assert branch.amplitude("m.x") == pytest.approx(3 * abs(exact), rel=2e-3)


def test_a_hardening_spring_jumps_between_the_branches_of_harmonic_balance(oscillator):
    w = np.linspace(0.9, 1.4, 51)
    result = sg.stepped_sine(oscillator(sg.Duffing(1, 0.04, 0.04)), w / math.tau, 0.2, input="m")
    two = 0
    for frequency, up, down in zip(w, 0.2 * result.up.magnitude("m.x"), 0.2 * result.down.magnitude("m.x")):
        detuning = 1 - frequency**2  # ((detuning + 3 k3 a^2 / 4)^2 + (c w)^2) a^2 = force^2
        roots = np.roots([0.03**2, 0.06 * detuning, detuning**2 + (0.04 * frequency) ** 2, -0.04])
        sizes = np.sqrt(roots[roots.imag == 0].real)
        two += len(sizes) == 3
        assert (up, down) == pytest.approx((sizes.max(), sizes.min()), rel=0.02)
    assert two > 5
    assert "largest up" in repr(result)


def test_a_delay_in_the_loop(oscillator):
    model = oscillator(sg.Spring(4) + sg.Damper(1.5)).add("late", sg.Delay(0.3))
    s = 1j * math.tau * np.array([0.2, 0.3])
    result = sg.stepped_sine(model.wire("m.v", "late.u").wire("late.y", "m.force"), [0.2, 0.3], 1, "m")
    assert result.down["m.x"] == pytest.approx(1 / (s**2 + 1.5 * s + 4 - s * np.exp(-0.3 * s)), rel=1e-3)


def test_a_response_that_never_settles_says_so(oscillator):
    with pytest.warns(sg.Caution, match="did not become periodic"):
        result = sg.stepped_sine(oscillator(sg.Spring(1)), 1 / math.tau, 1, max_cycles=100)
    assert not result.up.settled.any()


@pytest.mark.parametrize("seconds", [20.3, 130.7])
def test_a_delay_of_many_cycles_keeps_its_past(oscillator, seconds):
    inner = sg.Model().add("late", sg.Delay(seconds))
    model = oscillator(sg.Spring(40) + sg.Damper(3)).add("sub", inner).add("gain", sg.Gain(0.9))
    model.wire("m.v", "sub.late.u").wire("sub.late.y", "gain.u").wire("gain.y", "m.force")
    s = 1j * math.tau * np.array([0.93, 1.07])
    result = sg.stepped_sine(model, [0.93, 1.07], 1, "m", max_cycles=5000)
    exact = 1 / (s**2 + 3 * s + 40 - 0.9 * s * np.exp(-seconds * s))
    for branch in (result.up, result.down):
        assert branch["m.x"] == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("late", [sg.Delay(2 * math.pi / 1.2), sg.UnitDelay(0.05)], ids=repr)
def test_a_spring_that_acts_late_keeps_the_upper_branch(oscillator, late):
    """By harmonic balance, in which the block multiplies the first harmonic by its own frequency response."""
    model = oscillator(sg.Duffing(0.96, 0.04, 0.1)).add("late", late).add("gain", sg.Gain(-0.04))
    model.wire("m.x", "late.u").wire("late.y", "gain.u").wire("gain.y", "m.force")
    w = np.linspace(1.1, 1.3, 11)
    result = sg.stepped_sine(model, w / math.tau, 0.8, "m")
    lag = late.seconds if isinstance(late, sg.Delay) else 1.5 * late.period
    for frequency, up in zip(w, 0.8 * result.up.magnitude("m.x")):
        linear = 0.96 - frequency**2 + 0.1j * frequency + 0.04 * np.exp(-1j * frequency * lag)
        roots = np.roots([0.03**2, 0.06 * linear.real, abs(linear) ** 2, -0.64])
        assert up == pytest.approx(np.sqrt(roots[roots.imag == 0].real.max()), rel=0.03)


def test_a_slow_sampled_filter_is_not_disturbed(oscillator):
    """y(n) = x(n), x(n + 1) = 0.9 x(n) + u(n), a hold and a lag."""
    period, s = 0.037, 1j * math.tau * 1.1
    model = oscillator(sg.Spring(40) + sg.Damper(3)).add("f", sg.DiscreteStateSpace(0.9, 1, 1, period=period))
    model.add("lag", sg.TransferFunction([1], [1, 1])).wire("m.x", "f.u").wire("f.y", "lag.u")
    result = sg.stepped_sine(model, 1.1, 1, "m", "lag.y")
    z = np.exp(s * period)
    exact = (1 - 1 / z) / (s * period) / (z - 0.9) / (s + 1) / (s**2 + 3 * s + 40)
    assert result.down["lag.y"] == pytest.approx(exact, rel=1e-3)


def test_the_models_own_sources_do_not_start_again(oscillator):
    model = oscillator(sg.Spring(40) + sg.Damper(0.2)).add("kick", sg.Pulse(50, 0.2, 1)).add("load", sg.Step(9, 3))
    model.add("burst", sg.Source(sg.Sine(3, 1, 70)))
    for name in ("kick", "load", "burst"):
        model.wire(f"{name}.y", "m.force")
    s = 1j * math.tau * 1.2
    assert sg.stepped_sine(model, 1.2, 1, "m").up["m.x"] == pytest.approx(1 / (s**2 + 0.2 * s + 40), rel=1e-3)


def test_a_stuck_mass_is_steady(oscillator):
    result = sg.stepped_sine(oscillator(sg.Spring(40) + sg.Coulomb(5), m=1.3), 1.2, 1, outputs=["m.x", "e.force"])
    assert result.up.settled.all()
    assert result.up["e.force"] == pytest.approx(-1.3)


def test_impacts_between_the_output_times_count():
    """The mass meets each stop for 4 ms of a 1.4 s cycle."""

    def force(x, v):
        return 80 * x + 6 * v + 1e6 * (x - np.clip(x, -0.01, 0.01))

    def rates(t, y):
        return y[1], (math.sin(w * t) - force(*y)) / 2

    w, t = math.tau * 0.7, np.linspace(7, 8, 200_000, endpoint=False) / 0.7
    forces = force(*solve_ivp(rates, (0, t[-1]), [0, 0], "LSODA", t, rtol=1e-10, atol=1e-13, max_step=2e-3).y)
    model = sdof(2, sg.Spring(80) + sg.Damper(6) + sg.Gap(1e6, 0.01, side="both"))
    found = sg.stepped_sine(model, [0.7], 1, "m", "e.force").up
    assert found.amplitude("e.force")[0] == pytest.approx(np.ptp(forces) / 2, rel=1e-3)
    assert found["e.force"][0] == pytest.approx(2j * np.mean(forces * np.exp(-1j * w * t)), rel=1e-3)
