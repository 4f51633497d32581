"""Responses come from SciPy or a closed form, for known parameters."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg


def oscillator(element, mass=1.0, **start):
    return sg.Model().add("mass", sg.Mass(mass, **start)).add("support", element, between=("ground", "mass"))


def noisy(values, share=0.01, seed=0):
    return values + share * values.std() * np.random.default_rng(seed).normal(size=len(values))


@pytest.fixture(scope="module")
def duffing():
    """2 x'' + 0.8 x' + 40 x + 900 x^3 = a chirp: the force, and x and x'' every 0.02 s."""
    load, t = sg.Chirp(6, 0.2, 2, 20), 0.02 * np.arange(1001)

    def rates(t, y):
        return y[1], (load(t) - 0.8 * y[1] - 40 * y[0] - 900 * y[0] ** 3) / 2

    y = solve_ivp(rates, (0, 20), [0, 0], "DOP853", t, rtol=1e-9, atol=1e-11).y
    return load, y[0], rates(t, y)[1]


def test_parameters_from_two_sensors_with_an_offset(duffing):
    load, x, a = duffing
    measured = {"mass.x": sg.Signal(noisy(x) + 5, 0.02), "mass.a": sg.Signal(noisy(a, 0.05, 1), 0.02)}
    start = oscillator(sg.Duffing(25, 0, 2))
    result = sg.calibrate(start, ["mass.m", "support"], measured, forces={"mass": load})
    for name, value in {"mass.m": 2, "support.k": 40, "support.k3": 900, "support.c": 0.8}.items():
        assert abs(result.model.parameters()[name] - value) < 4 * result.stderr[name] < 0.02 * value
    assert result.offsets == ({"mass.x": pytest.approx(5, abs=1e-3), "mass.a": 0},)
    assert result.rmse["mass.x"] == pytest.approx(0.01 * x.std(), rel=0.1)
    assert start["mass"].m == 1 and "support.k3" in repr(result)


def test_bounds_hold(duffing):
    load, x, _ = duffing
    start = oscillator(sg.Duffing(40, 900, 2), 2)
    result = sg.calibrate(start, {"support.c": (1, 3)}, {"mass.x": x}, forces={"mass": load}, dt=0.02)
    assert result.values["c"] == pytest.approx(1)


def test_periodic_band_limited_data():
    """The steady state of x'' + 0.5 x' + 400 x = u, tone by tone, with 4 samples to the fastest tone."""
    w, rng = 2 * np.pi * np.fft.rfftfreq(256, 0.04), np.random.default_rng(0)
    spectrum = np.exp(2j * np.pi * rng.random(129)) * (w > 0) * (w < 40)
    u, x = np.fft.irfft(spectrum), np.fft.irfft(spectrum / (400 - w**2 + 0.5j * w))
    start, forces = oscillator(sg.Spring(300) + sg.Damper(2), 1.3), {"mass": sg.Signal(u, 0.04, "bandlimited")}
    result = sg.calibrate(start, ["mass.m", "support.k", "support.c"], {"mass.x": x}, forces=forces, warm_up=5)
    np.testing.assert_allclose(list(result.values.values()), [1, 400, 0.5], rtol=1e-3)
    assert result.nrmse < 1e-3


def steady_state(damping):
    """Of x'' + damping x' + 100 x = u, tone by tone."""
    w = 2 * np.pi * np.fft.rfftfreq(256, 0.04)
    spectrum = np.exp(2j * np.pi * np.random.default_rng(0).random(129)) * (w > 0) * (w < 20)
    forces = {"mass": sg.Signal(np.fft.irfft(spectrum), 0.04, "bandlimited")}
    return {"mass.x": np.fft.irfft(spectrum / (100 - w**2 + 1j * damping * w))}, forces


@pytest.mark.parametrize(("damping", "warm_up"), [(0.1, 0.2), (0.03, 1)])
def test_a_short_warm_up_is_lengthened(damping, warm_up):
    measured, forces = steady_state(damping)
    result = sg.calibrate(
        oscillator(sg.Spring(90) + sg.Damper(0.1)), "support", measured, forces=forces, warm_up=warm_up
    )
    np.testing.assert_allclose(list(result.values.values()), [100, damping], rtol=2e-3)


def test_a_start_that_never_dies_out_is_refused(monkeypatch):
    monkeypatch.setattr("swaygraph.identification.fitting.calibrate._LONGEST", 4)
    measured, forces = steady_state(0)
    with pytest.raises(sg.Error, match="has not died out"):
        sg.calibrate(oscillator(sg.Spring(100)), "support", measured, forces=forces, warm_up=1)


def test_free_vibration_and_its_start():
    t = 0.01 * np.arange(600)
    x = 0.3 * np.exp(-0.2 * t) * np.cos(5 * t)
    start = oscillator(sg.Duffing(20, 0, 1), x0=0.2)
    result = sg.calibrate(start, ["support.k", "support.c", "mass.x0", "mass.v0"], {"mass.x": x}, dt=0.01, skip=1)
    np.testing.assert_allclose(list(result.values.values()), [25.04, 0.4, 0.3, -0.06], rtol=1e-3)
    assert result.t[0][0] == pytest.approx(1)


def test_ground_motion_cannot_tell_mass_from_stiffness():
    t, quakes = 0.02 * np.arange(500), [sg.Sine(1, hz, 10) for hz in (0.5, 1.3)]
    tests = [{"mass.x": -(np.sin(w * t) - w / 5 * np.sin(5 * t)) / (25 - w**2)} for w in (np.pi, 2.6 * np.pi)]
    with pytest.warns(sg.Caution, match="cannot determine mass.m, support.k"):
        result = sg.calibrate(oscillator(sg.Spring(22)), ["mass.m", "support.k"], tests, ground=quakes, dt=0.02)
    assert result.values["k"] / result.values["m"] == pytest.approx(25, rel=1e-4)


def test_a_model_with_sticking():
    """Each half cycle of a mass with Coulomb friction is a cosine about +-friction / k."""
    t = 0.02 * np.arange(120)
    half = np.floor(5 * t / np.pi)
    x = (1 - (2 * half + 1) * 0.08) * np.cos(5 * t) + 0.08 * (-1) ** half
    start = oscillator(sg.Spring(22) + sg.Coulomb(1), x0=1)
    result = sg.calibrate(start, "support", {"mass.x": noisy(x, 1e-3)}, dt=0.02)
    np.testing.assert_allclose(list(result.values.values()), [25, 2], rtol=2e-3)


def test_a_learned_block_from_the_response_alone(duffing):
    load, x, _ = duffing
    blank = sg.MemoryNetwork.untrained(force=15, d=0.3, v=2, loops=0, hidden=3, relaxations=0)
    result = sg.calibrate(
        oscillator(blank, 2), "support", {"mass.x": noisy(x)}, forces={"mass": load}, dt=0.02, steps=60
    )
    block = result.model["support"]
    assert sg.nrmse(block, sg.drive(sg.Duffing(40, 900, 0.8), sg.Sine(0.7 * x.max(), 1, 2))) < 0.03
    np.testing.assert_allclose(block.trained_range[0], [x.min(), x.max()], rtol=0.03)


@pytest.mark.parametrize(
    ("parameters", "measured", "options", "message"),
    [
        (["support.kk"], {"mass.x": [0, 1, 2]}, {"dt": 1}, "Did you mean 'k'"),
        ([], {"mass.x": [0, 1, 2]}, {"dt": 1}, "must list names"),
        ("support", {"mass.y": [0, 1, 2]}, {"dt": 1}, "unknown port"),
        ("support", {"mass.x": [0, 1, 2]}, {}, "one time step"),
        ("support", {"mass.x": [1, 1, 1]}, {"dt": 1}, "constant"),
        ("support", np.ones(3), {"dt": 1}, "must map ports"),
        ("support", {"mass.x": [0, 1, 2]}, {"dt": 1, "warm_up": 1}, "sampled inputs"),
        ("support", {"mass.x": [0, 1]}, {"dt": 1}, "too few"),
    ],
)
def test_mistakes_are_named(parameters, measured, options, message):
    with pytest.raises(sg.Error, match=message):
        sg.calibrate(oscillator(sg.Spring(1)), parameters, measured, ground=sg.Sine(1, 1, 3), **options)
