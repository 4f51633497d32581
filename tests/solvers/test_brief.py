"""Nothing is stepped over, however brief. An impulse of 1 N s swings 1 kg on 1 N/m out to 1 m."""

import numpy as np
import pytest

import swaygraph as sg
from tests.conftest import sdof


def test_an_impact_through_a_delay():
    """1 kg at 1 m/s on 1e8 N/m peaks at 1e4 N, and gives twice its momentum."""
    model = sdof(1, sg.Gap(1e8, 0.1234), v0=-1).add("n", sg.Mass(1)).add("s", sg.Spring(1), between=("ground", "n"))
    model.add("late", sg.Delay(0.5371)).wire("e.force", "late.u").wire("late.y", "n.force")
    run = sg.simulate(model, duration=10)
    assert (run.peak("late.y"), run.peak("n.x")) == pytest.approx((1e4, 2), rel=1e-4)


@pytest.mark.parametrize("solver", [None, sg.RK4(), sg.ESDIRK()], ids=repr)
def test_a_pulse_through_a_chain_of_delays(solver):
    model, port = sdof(1, sg.Spring(1)).add("pulse", sg.Pulse(1e3, 1e-3, 0.1)), "pulse.y"
    for i, seconds in enumerate((0.31, 0.3237, 0.3374, 0.0713)):
        model.add(f"late{i}", sg.Delay(seconds)).wire(port, f"late{i}.u")
        port = f"late{i}.y"
    run = sg.simulate(model.wire(port, "m.force"), duration=10, solver=solver)
    assert (run.peak(port), run.peak("m.x")) == pytest.approx((1e3, 1), rel=1e-4)


def test_an_echo_keeps_every_impulse():
    model = sg.Model().add("pulse", sg.Pulse(1e3, 1e-3, 0.1)).add("sum", sg.Sum([1, 0.9])).add("late", sg.Delay(0.3137))
    model.add("total", sg.Integrator()).wire(["pulse.y", "late.y"], "sum.u").wire(["sum.y"] * 2, ["late.u", "total.u"])
    assert sg.simulate(model, duration=10)["total.y"][-1] == pytest.approx(sum(0.9 ** np.arange(32)), rel=1e-6)


def test_a_delay_does_not_overshoot_a_limit():
    model = sg.Model().add("wave", sg.Source(sg.Sine(5, 1, 4))).add("limit", sg.Saturation(-1, 1))
    model.add("late", sg.Delay(0.37)).wire("wave.y", "limit.u").wire("limit.y", "late.u")
    assert sg.simulate(model, dt=0.5).peak("late.y") == pytest.approx(1, rel=2e-4)


@pytest.mark.parametrize("start", [0, 1, 500])
def test_a_nanosecond_in_a_long_run(start):
    run = sg.simulate(sdof(1, sg.Spring(1)), forces={"m": sg.Pulse(1e9, 1e-9, start)}, duration=1000)
    assert run.peak("m.x") == pytest.approx(1, rel=1e-4)


def test_a_pulse_that_is_lost_in_rounding_is_refused():
    with pytest.raises(sg.Error, match="lost in rounding"):
        sg.simulate(sdof(1, sg.Spring(1)), forces={"m": sg.Pulse(1e12, 1e-12, 500)}, duration=1000)


def switched(control, threshold, hysteresis=0):
    model = sg.Model().add("control", sg.Source(control)).add("switch", sg.Switch(threshold, hysteresis))
    model.add("on", sg.Constant(1)).add("off", sg.Constant(0)).add("time", sg.Integrator())
    return model.wire(
        ["control.y", "on.y", "off.y", "switch.y"], ["switch.control", "switch.on", "switch.off", "time.u"]
    )


def test_a_switch_at_the_very_top_of_a_wave():
    run = sg.simulate(switched(sg.Sine(1, 1, 3), 0.999999), duration=2.9, dt=2.9)
    assert run["time.y"][-1] == pytest.approx(3 * np.arccos(0.999999) / np.pi, rel=1e-6)


def test_a_switch_with_hysteresis_acts_at_the_crossing():
    for level in np.linspace(0.15, 0.85, 29):
        run = sg.simulate(switched(sg.Sine(1, 1, 1), level, 0.1), dt=0.5)
        on, off = np.arcsin(level + 0.1), np.pi - np.arcsin(level - 0.1)
        assert run["time.y"][-1] == pytest.approx((off - on) / (2 * np.pi), rel=1e-7)


def test_a_thin_barrier_in_a_table():
    """It takes 0.3 J to pass, and the mass brings 0.245 J."""
    barrier = sg.PiecewiseLinear([1, 1.0001, 1.0002, 5], [0, 3000, 0, 0])
    assert sg.simulate(sdof(1, barrier, v0=0.7), duration=2.5)["m.v"][-1] == pytest.approx(-0.7, rel=1e-4)


def test_a_spike_in_a_lookup():
    model = sg.Model().add("one", sg.Constant(1)).add("t", sg.Integrator()).add("area", sg.Integrator())
    model.add("spike", sg.Lookup([0, 3.313, 3.3131, 3.3132, 10], [0, 0, 1, 0, 0]))
    model.wire("one.y", "t.u").wire("t.y", "spike.u").wire("spike.y", "area.u")
    run = sg.simulate(model, duration=10, dt=0.5)
    assert (run["area.y"][-1], run.peak("spike.y")) == pytest.approx((1e-4, 1), rel=1e-4)


def test_a_wave_that_barely_leaves_a_dead_zone():
    model = sg.Model().add("wave", sg.Source(sg.Sine(1, 1.3, 10))).add("zone", sg.DeadZone(-2, 0.99999))
    model.add("area", sg.Integrator()).wire("wave.y", "zone.u").wire("zone.y", "area.u")
    half = np.arccos(0.99999)
    area = 13 * 2 * (np.sin(half) - 0.99999 * half) / (2 * np.pi * 1.3)
    assert sg.simulate(model, duration=10, dt=0.5)["area.y"][-1] == pytest.approx(area, rel=1e-3)


class Friction(sg.Element):
    speed: float
    hump: float

    def force(self, v):
        return 0.05 * friction(v / self.speed, self.hump)


def friction(u, hump):
    return np.tanh(4 * u) + hump * u / (0.25 * u * u + 0.75) ** 2


@pytest.mark.parametrize("hump", [0, 1])
@pytest.mark.parametrize("speed", [1e-2, 1e-3, 1e-4])
def test_the_peak_of_a_steep_smooth_law_is_the_top_of_its_curve(speed, hump):
    model = sdof(1, sg.Spring(40), x0=0.1).add("f", Friction(speed, hump), between=("ground", "m"))
    top = pytest.approx(0.05 * friction(np.linspace(0, 9, 100_000), hump).max(), rel=1e-4)
    assert sg.simulate(model, duration=3).peak("f.force") == top
    assert sg.sweep(model, parameters={"m.x0": [0.1, 0.2]}, duration=3, peaks="f.force")["f.force"].values == top


@pytest.mark.parametrize(("period", "samples"), [(1.295, 3), (0.65, 2.31), (2, 2)])
@pytest.mark.parametrize("port", ["x", "v"])
def test_peaks_under_a_record_that_zigzags(period, samples, port):
    from scipy.signal import lsim

    w, record = 2 * np.pi / period, sg.Signal(np.cos(2 * np.pi * np.arange(300) / samples), 0.05)
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Spring(w * w) + sg.Damper(0.1 * w), between=("ground", "m"))
    t = np.linspace(0, record.t[-1], 299 * 200 + 1)
    exact = np.abs(lsim(([-1] if port == "x" else [-1, 0], [1, 0.1 * w, w * w]), record(t), t)[1]).max()
    assert sg.simulate(model, record).peak(f"m.{port}") == pytest.approx(exact, rel=1e-4)
    assert sg.sweep(model, record, scales=[1], peaks=f"m.{port}")[f"m.{port}"].item() == pytest.approx(exact, rel=1e-4)


def test_a_sweep_reads_the_last_value_of_a_held_signal_as_a_run_does():
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Damper(1e-9), between=("ground", "m"))
    found = sg.sweep(model, sg.Signal([0, 0.1, 0.1, 5], 0.1, "hold"), scales=[1], peaks="m.a")
    assert found["m.a"].item() == pytest.approx(5)
