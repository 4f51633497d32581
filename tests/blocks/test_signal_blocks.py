"""Signal blocks against closed forms and scipy.signal."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import swaygraph as sg
from tests.blocks.reference import QUAKE, error, oscillator, respond, solve

WAVE, OTHER = sg.Sine(2, 1.3, 9), sg.Chirp(1, 0.2, 3, 9)


def named(value):
    """A function's repr holds its address, which differs between workers."""
    return repr(value) if isinstance(value, sg.Block) else ""


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (sg.Constant(3), lambda t: 3 + 0 * t),
        (sg.Step(2, start=0.5), lambda t: 2.0 * (t >= 0.5)),
        (sg.Pulse(2, width=0.25, start=0.5), lambda t: 2.0 * ((t >= 0.5) & (t < 0.75))),
        (sg.Source(WAVE), lambda t: 2 * np.sin(2.6 * np.pi * t)),
    ],
    ids=named,
)
def test_sources(block, expected):
    run = respond(block, dt=1 / 64)
    np.testing.assert_allclose(run["b.y"], expected(run.t), atol=1e-12)


def test_a_brief_late_pulse_is_not_stepped_over():
    run = respond(sg.Integrator(), sg.Pulse(1e6, width=1e-6, start=50.3), duration=60, dt=10)
    assert run["b.y"][-2:] == pytest.approx([0, 1], abs=1e-6)


def test_a_source_is_also_a_force():
    """Closed form: a sudden load F swings an undamped spring to 2 F / k."""
    model = sg.Model().add("m", sg.Mass(1)).add("k", sg.Spring(100), between=("ground", "m"))
    assert sg.simulate(model, forces={"m": 5 * sg.Step(start=0.1)}, duration=2).peak("m.x") == pytest.approx(0.1, 1e-4)
    with pytest.raises(sg.Error, match="duration"):
        sg.simulate(model, forces={"m": sg.Pulse(1, 0.1)})


def test_noise_is_seeded_white_and_gaussian():
    first, again, other = (respond(sg.Noise(3, 0.001, 20, seed), duration=None, dt=None)["b.y"] for seed in (1, 1, 2))
    assert len(first) == 20_001
    np.testing.assert_array_equal(first, again)
    assert first.std() == pytest.approx(3, rel=0.02)
    assert np.mean(abs(first) < 3) == pytest.approx(0.683, abs=0.01)
    assert max(abs(np.corrcoef(first[1:], b)[0, 1]) for b in (first[:-1], other[1:])) < 0.03


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (sg.Gain(-3), lambda a: -3 * a),
        (sg.Gain([2, 5]), lambda a, b: 2 * a + 5 * b),
        (sg.Gain([[1, 0], [2, 5]]), lambda a, b: np.column_stack([a, 2 * a + 5 * b])),
        (sg.Sum(), lambda a, b: a + b),
        (sg.Sum("-+-"), lambda a, b, c: b - a - c),
        (sg.Product(), lambda a, b: a * b),
        (sg.Saturation(-0.5, 1), lambda a: np.clip(a, -0.5, 1)),
        (sg.DeadZone(-0.5, 1), lambda a: np.where(a > 1, a - 1, np.where(a < -0.5, a + 0.5, 0))),
        (sg.Switch(0.3), lambda a, b, c: np.where(a > 0.3, b, c)),
        (sg.Lookup([-1, 0, 1.5], [3, -1, 2]), lambda a: np.interp(a, [-1, 0, 1.5], [3, -1, 2])),
    ],
    ids=named,
)
def test_blocks_without_dynamics(block, expected):
    inputs = [WAVE, OTHER, sg.Constant(7)][: len(block.inputs)]
    run = respond(block, *inputs)
    np.testing.assert_allclose(run["b.y"], expected(*(u(run.t) for u in inputs)), atol=1e-12)


def test_a_switch_acts_at_the_crossing_and_has_hysteresis():
    """sin(2 pi t) rises past 0.5 at 1/12 s and falls to 0 at 1/2 s."""
    model = sg.Model().add("wave", sg.Source(sg.Sine(1, 1, 1))).add("switch", sg.Switch(0.25, hysteresis=0.25))
    model.add("one", sg.Constant(1)).add("zero", sg.Constant(0)).add("time", sg.Integrator())
    model.wire(["wave.y", "one.y", "zero.y", "switch.y"], ["switch.control", "switch.on", "switch.off", "time.u"])
    assert sg.simulate(model, dt=1)["time.y"][-1] == pytest.approx(5 / 12, abs=1e-9)


def test_a_switch_follows_a_jump_at_once():
    run = respond(sg.Switch(0.5), sg.Pulse(1, 0.5), sg.Constant(4), sg.Constant(-4), duration=1, dt=0.25)
    assert run["b.y"].tolist() == [4, 4, -4, -4, -4]


def test_integrator():
    run = respond(sg.Integrator(y0=2), WAVE)
    assert error(run["b.y"] - 2, (1 - np.cos(2.6 * np.pi * run.t)) / (1.3 * np.pi)) < 1e-4


@given(st.integers(1, 40), st.integers(1, 3), st.integers(1, 3), st.integers(0, 1000))
def test_state_space_against_lsim(states, inputs, outputs, seed):
    random = np.random.default_rng(seed)
    sizes = [(states, states), (states, inputs), (outputs, states), (outputs, inputs), states, (101, inputs)]
    A, B, C, D, x0, u = map(random.standard_normal, sizes)
    A = 3 * (A - A.T) - np.eye(states)
    run = respond(sg.StateSpace(A, B, C, D, x0), *(sg.Signal(column, 0.02) for column in u.T), dt=0.02)
    assert error(run["b.y"], signal.lsim((A, B, C, D), u, run.t, x0)[1]) < 1e-4


@pytest.mark.parametrize(
    "fraction",
    [([3], [2, 1]), ([1, 0, 40], [1, 2, 90]), ([1e4], [1, 1e4 + 1, 1e4]), signal.butter(6, 60, analog=True)],
    ids=["lag", "notch", "stiff", "butterworth"],
)
def test_transfer_function_against_lsim(fraction):
    run = respond(sg.TransferFunction(*fraction), QUAKE, duration=6, dt=0.02)
    assert error(run["b.y"], signal.lsim(fraction, QUAKE.values, QUAKE.t)[1]) < 1e-4


def test_a_small_filter_beside_a_huge_one_is_right_too():
    model = sg.Model().add("big", sg.Constant(1e9)).add("slow", sg.TransferFunction([1], [1, 1, 1]))
    model.add("small", sg.Constant(1e-9)).add("fast", sg.TransferFunction([1e6], [1, 2, 1e6]))
    run = sg.simulate(model.wire(["big.y", "small.y"], ["slow.u", "fast.u"]), duration=2, dt=0.01)
    assert error(1e9 * run["fast.y"], signal.step(([1e6], [1, 2, 1e6]), T=run.t)[1]) < 1e-4


def test_pid_against_its_transfer_function():
    run = respond(sg.PID(2, 3, 0.5, lag=0.1), QUAKE, duration=6, dt=0.02)
    assert error(run["b.y"], signal.lsim(([0.7, 2.3, 3], [0.1, 1, 0]), QUAKE.values, QUAKE.t)[1]) < 1e-4


def test_blocks_that_differ_in_which_option_is_set_are_kept_apart():
    model = sg.Model().add("u", sg.Source(WAVE)).add("above", sg.PID(1, low=0.5)).add("below", sg.PID(1, high=0.5))
    run = sg.simulate(model.wire(["u.y", "u.y"], ["above.u", "below.u"]), duration=1)
    np.testing.assert_allclose(run["above.y"], np.maximum(WAVE(run.t), 0.5), atol=1e-12)
    np.testing.assert_allclose(run["below.y"], np.minimum(WAVE(run.t), 0.5), atol=1e-12)


def test_pid_does_not_wind_up():
    """Held at its limit, the integral tends to that limit, so the output is 1 - kp when the error turns to -1."""
    run = respond(sg.PID(0.5, 5, low=-1, high=1), sg.Signal([1, -1, -1], 10, "hold"), duration=11, dt=0.1)
    assert run["b.y"][[50, 99, 100, 101]] == pytest.approx([1, 1, 0.5, 0], abs=1e-4)


@pytest.mark.parametrize("solver", [None, sg.RK4(), sg.Newmark(), sg.ESDIRK()], ids=named)
def test_ticks_are_exact_whatever_the_step(solver):
    period = 0.0371
    held, late = (respond(b, WAVE, dt=0.1, solver=solver) for b in (sg.SampleHold(period), sg.UnitDelay(period, y0=9)))
    ticks = period * np.floor(held.t / period)
    np.testing.assert_allclose(held["b.y"], WAVE(ticks), atol=1e-12)
    np.testing.assert_allclose(late["b.y"], np.where(ticks > 0, WAVE(ticks - period), 9), atol=1e-12)


def test_discrete_state_space_against_dlsim():
    A, B, C, D = [[0.9, 0.2], [-0.3, 0.8]], [[1], [0.5]], [[1, 0], [2, -1]], [[0], [0.4]]
    run = respond(sg.DiscreteStateSpace(A, B, C, D, period=0.05, x0=[1, 2]), WAVE, dt=0.05)
    assert error(run["b.y"], signal.dlsim((A, B, C, D, 0.05), WAVE(run.t), x0=[1, 2])[1]) < 1e-12


def test_a_unit_delay_closes_a_counter():
    model = sg.Model().add("one", sg.Constant(1)).add("sum", sg.Sum()).add("last", sg.UnitDelay(0.1))
    model.wire(["one.y", "last.y"], "sum.u").wire("sum.y", "last.u")
    assert sg.simulate(model, duration=100, dt=0.1)["sum.y"].tolist() == list(range(1, 1002))


def test_sampled_blocks_in_a_row_act_in_the_order_of_their_wires():
    model = sg.Model().add("second", sg.SampleHold(0.3)).add("first", sg.SampleHold(0.1)).add("u", sg.Source(WAVE))
    run = sg.simulate(model.wire(["u.y", "first.y"], ["first.u", "second.u"]), duration=6, dt=0.3)
    np.testing.assert_allclose(run["second.y"], WAVE(run.t), atol=1e-12)


@pytest.mark.parametrize("seconds", [0, 0.0013, 0.137, 1.5])
@pytest.mark.parametrize("source", [WAVE, QUAKE, sg.Pulse(1, 0.2503, 0.1001)], ids=["sine", "record", "pulse"])
def test_delay(source, seconds):
    run = respond(sg.Delay(seconds), source)
    assert error(run["b.y"], source(run.t - seconds)) < 1e-4


def test_delayed_feedback_against_the_method_of_steps():
    """y' = -y(t - 1) from y = 1, with nothing before: the sum of (-1)^n (t - n)^n / n! over n <= t."""
    model = sg.Model().add("y", sg.Integrator(1)).add("late", sg.Delay(1)).add("minus", sg.Gain(-1))
    run = sg.simulate(model.wire(["y.y", "late.y", "minus.y"], ["late.u", "minus.u", "y.u"]), duration=8, dt=0.1)
    expected = 1 + sum((-np.maximum(run.t - n, 0)) ** n / np.prod(np.arange(1, n + 1)) for n in range(1, 9))
    assert error(run["y.y"], expected) < 1e-4


def test_saturated_feedback_against_scipy():
    model = oscillator().add("gain", sg.Gain([-20, -8])).add("limit", sg.Saturation(-0.5, 0.5))
    model.wire(["m.x", "m.v"], "gain.u").wire(["gain.y", "limit.y"], ["limit.u", "m.force"])
    x, _ = solve(lambda t, g, x, v: (v, -g - 40 * x - 0.5 * v + np.clip(-20 * x - 8 * v, -0.5, 0.5)), 2)
    assert error(sg.simulate(model, ground=QUAKE)["m.x"], x) < 1e-4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sg.Gain("big"), "Gain: k must be a number"),
        (lambda: sg.Gain([[1, 2], [3]]), "equal length"),
        (lambda: sg.Sum("+*"), r"as in '\+-'"),
        (lambda: sg.Sum(3), "for each of 2"),
        (lambda: sg.Product(0), "factors is 0"),
        (lambda: sg.Saturation(1, -1), "low is 1"),
        (lambda: sg.Lookup([0, 0], [1, 2]), "points must increase"),
        (lambda: sg.StateSpace(np.eye(2), [1, 0, 0], [1, 0]), r"B has the shape \(1, 3\)"),
        (lambda: sg.StateSpace(np.eye(2), np.eye(2), np.eye(2), 1), "D has the shape"),
        (lambda: sg.TransferFunction([1, 0, 0], [1, 1]), "differentiate"),
        (lambda: sg.TransferFunction([1], [0, 2]), "Use Gain"),
        (lambda: sg.PID(1, kd=1), "needs lag="),
        (lambda: sg.PID(0, 1, high=1), "needs tracking="),
        (lambda: sg.Delay(-1), "seconds is -1"),
        (lambda: sg.SampleHold(0), "period is 0"),
        (lambda: sg.Pulse(1, 0), "width is 0"),
        (lambda: sg.Noise(1, 1e-9, 100), "limit"),
        (lambda: sg.Source([1, 2]), "must be a signal"),
    ],
)
def test_bad_parameters(build, message):
    with pytest.raises(sg.Error, match=message):
        build()


def test_two_noise_blocks_need_two_seeds():
    model = sg.Model().add("first", sg.Noise(1, 0.1, 1)).add("second", sg.Noise(2, 0.1, 1))
    with pytest.raises(sg.Error, match="first and second both have seed=0"):
        sg.simulate(model)
    run = sg.simulate(model.replace("second", sg.Noise(1, 0.1, 1, seed=1)))
    assert not np.allclose(run["first.y"], run["second.y"])


@pytest.mark.parametrize("through", [1, 0])
def test_a_sampled_filter_in_a_loop_reads_its_input_once(through):
    """Acceleration feedback, against the matrix exponential. Without feedthrough, the output shows before u is read."""
    quake, gain = sg.el_centro().trimmed(0, 6), -0.4
    model = sg.Model().add("m", sg.Mass(1)).add("s", sg.Spring(40) + sg.Damper(0.4), between=("ground", "m"))
    model.add("c", sg.DiscreteStateSpace([[0.5]], [[gain]], [[0.5]], [[through * gain]], period=quake.dt))
    run = sg.simulate(model.wire("m.a_abs", "c.u").wire("c.y", "m.force"), ground=quake)
    rates = np.zeros((5, 5))
    rates[0, 1], rates[1, :4], rates[3, 4] = 1, [-40, -0.4, 1, -1], 1
    step, motion, force, state, expected = scipy.linalg.expm(rates * quake.dt), np.zeros(2), 0, 0, [0]
    for a, slope in zip(quake.values, np.diff(quake.values) / quake.dt):
        restoring = motion @ [-40, -0.4]
        force = 0.5 * state + through * gain * (before := force + restoring)
        state = 0.5 * state + gain * (before if through else force + restoring)
        motion = (step @ [*motion, force, a, slope])[:2]
        expected.append(motion[0])
    np.testing.assert_allclose(run["m.x"], expected, atol=1e-4 * np.abs(expected).max())
