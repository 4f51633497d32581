"""Each element, with default settings, against SciPy's solution of its published equations."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaygraph as sg
from tests.blocks.reference import QUAKE, C, K, error, oscillator, solve, solve_oscillator
from tests.blocks.specimens import SPECIMENS


def power(x, n):
    return math.copysign(abs(x) ** n, x)


def bilinear(k, fy, hardening):
    """LSODA cannot take the jump at yield, so the last millionth of the elastic range is a ramp."""

    def law(t, d, v, u):
        return hardening * k * d + (1 - hardening) * k * u, v * min(1, 1e6 * (1 - math.copysign(1, v) * u * k / fy))

    return law


def bouc_wen(k, eta, beta, gamma, n):
    return lambda t, d, v, z: (k * d + z, eta * v - beta * abs(v) * power(z, n) - gamma * v * abs(z) ** n)


def baber_noori(t, d, v, z, e):
    """In Foliente's (1995) terms, with displacements over the yield displacement."""
    u, nu, eta = v / (0.5 / 60), 1 + 0.01 * e, 1 + 0.02 * e
    zeta1 = 0.8 * (1 - math.exp(-0.5 * e))
    zeta2, ultimate = (0.3 + 0.01 * e) * (0.4 + zeta1), (1 / nu) ** (1 / 1.7)
    h = 1 - zeta1 * math.exp(-((z * np.sign(v) - 0.1 * ultimate) ** 2) / zeta2**2)
    return 6 * d + 0.45 * z, h * (u - nu * (0.7 * abs(u) * power(z, 1.7) + 0.3 * u * abs(z) ** 1.7)) / eta, z * u


def viscous(c, exponent, k):
    """The state is the dashpot's own stroke."""
    return lambda t, d, v, stroke: (k * (d - stroke), power(k * (d - stroke) / c, 1 / exponent))


def lugre(sigma0, coulomb, static, speed, sigma1, sigma2):
    def law(t, d, v, z):
        rate = v - sigma0 * abs(v) * z / (coulomb + (static - coulomb) * math.exp(-((v / speed) ** 2)))
        return sigma0 * z + sigma1 * rate + sigma2 * v, rate

    return law


def stops(k, lower, upper, c=0.0, n=1.0):
    def law(t, d, v):
        if d > upper:
            return (max(0, k * (d - upper) ** n + c * v),)
        return (min(0, -k * (lower - d) ** n + c * v) if d < lower else 0,)

    return law


def table(xs, ys):
    return lambda t, d, v: (np.interp(d, xs, ys),)


def braced_bouc_wen(t, d, v, own, z):
    """A brace of 200 N/m: its force rate, 200 (v - w), equals the element's, tangent w."""
    tangent = 60 - 80 * np.sign(v) * z - 20 * abs(z)
    w = 200 * v / (200 + 5 + tangent)
    return 5 * own + z, w, tangent * w


CASES = {
    "spring": (sg.Spring(-15), lambda t, d, v: (-15 * d,), 0),
    "damper": (sg.Damper(3), lambda t, d, v: (3 * v,), 0),
    "duffing": (sg.Duffing(10, 1e4, 0.3), lambda t, d, v: (10 * d + 1e4 * d**3 + 0.3 * v,), 0),
    "elastoplastic": (sg.Bilinear(300, 0.5), bilinear(300, 0.5, 0), 1),
    "hardening": (sg.Bilinear(60, 0.5, 0.1), bilinear(60, 0.5, 0.1), 1),
    "softening": (sg.Bilinear(60, 0.5, -0.1), bilinear(60, 0.5, -0.1), 1),
    "bouc-wen": (sg.BoucWen(5, 60, 80, 20, 1.5), bouc_wen(5, 60, 80, 20, 1.5), 1),
    "bouc-wen, n < 1": (sg.BoucWen(5, 60, 50, 30, 0.5), bouc_wen(5, 60, 50, 30, 0.5), 1),
    "bouc-wen, |gamma| > beta": (sg.BoucWen(5, 20, 8, -11, 1), bouc_wen(5, 20, 8, -11, 1), 1),
    "from yield": (sg.BoucWen.from_yield(60, 0.5, 0.1), bouc_wen(6, 54, 27 / 0.45**2, 27 / 0.45**2, 2), 1),
    "not degrading": (sg.DegradingBoucWen(60, 0.5, 0.1), bouc_wen(6, 54, 27 / 0.45**2, 27 / 0.45**2, 2), 1),
    "degrading": (SPECIMENS["DegradingBoucWen"](), baber_noori, 2),
    "maxwell": (sg.Maxwell(50, 3), viscous(3, 1, 50), 1),
    "viscous 0.2": (sg.Viscous(1, 0.2, 1e3), viscous(1, 0.2, 1e3), 1),
    "viscous 0.2, mostly locked": (sg.Viscous(4, 0.2, 1e3), viscous(4, 0.2, 1e3), 1),
    "viscous 0.5, stiff brace": (sg.Viscous(1, 0.5, 1e5), viscous(1, 0.5, 1e5), 1),
    "unbraced 0.5": (sg.Viscous(1, 0.5), lambda t, d, v: (power(v, 0.5),), 0),
    "unbraced 2": (sg.Viscous(5, 2), lambda t, d, v: (5 * v * abs(v),), 0),
    "viscous in series": (sg.Series(sg.Spring(1e3), sg.Viscous(1, 0.2)), viscous(1, 0.2, 1e3), 1),
    "viscous 1.5": (sg.Viscous(3, 1.5, 100), viscous(3, 1.5, 100), 1),
    "dahl": (sg.Dahl(1e3, 0.5), lambda t, d, v, z: (z, 1e3 * (1 - z / 0.5 * np.sign(v)) * v), 1),
    "lugre": (sg.LuGre(1e4, 0.5, 0.75, 0.01, 30, 0.1), lugre(1e4, 0.5, 0.75, 0.01, 30, 0.1), 1),
    "gap": (sg.Gap(1e4, 0.03), stops(1e4, -0.03, np.inf), 0),
    "damped gap": (sg.Gap(1e4, 0.03, 30, "tension"), stops(1e4, -np.inf, 0.03, 30), 0),
    "hertz gaps": (sg.Gap(1e5, 0.04, 10, "both", 1.5), stops(1e5, -0.04, 0.04, 10, 1.5), 0),
    "mirrored table": (
        sg.PiecewiseLinear([0, 0.01, 0.02], [0, 1, 1.2]),
        table([-1.01, -0.01, 0.01, 1.01], [-21, -1, 1, 21]),
        0,
    ),
    "table": (
        sg.PiecewiseLinear([-0.01, 0, 0.01, 0.02], [-2, 0, 0, 1]),
        table([-1, 0, 0.01, 1.01], [-200, 0, 0, 100]),
        0,
    ),
    "braced damper": (sg.Series(sg.Spring(50), sg.Damper(3)), viscous(3, 1, 50), 1),
    "stiffly braced damper": (sg.Series(sg.Damper(3), sg.Spring(1e6)), viscous(3, 1, 1e6), 1),
    "braced viscous": (sg.Series(sg.Spring(1e3), sg.Viscous(1, 0.2, 1e3)), viscous(1, 0.2, 500), 1),
    "braced bilinear": (sg.Series(sg.Spring(200), sg.Bilinear(200, 0.5)), bilinear(100, 0.5, 0), 1),
    "braced bouc-wen": (sg.Series(sg.Spring(200), sg.BoucWen(5, 60, 80, 20, 1)), braced_bouc_wen, 2),
    "braced gap": (sg.Series(sg.Gap(1e3, 0.03), sg.Spring(1e3)), stops(500, -0.03, np.inf), 0),
}


@pytest.mark.parametrize("case", CASES)
def test_default_error(case):
    device, law, states = CASES[case]
    run, (x, force) = sg.simulate(oscillator(device), ground=QUAKE), solve_oscillator(law, states)
    assert error(run["m.x"], x) < 1e-4
    assert error(run["device.force"], force) < 1e-3
    assert run.energy.imbalance < 1e-3


@pytest.mark.parametrize("case", ["spring", "gap", "mirrored table", "table"])
def test_an_elastic_element_stores_all_its_work(case):
    energy = sg.simulate(oscillator(CASES[case][0]), ground=QUAKE).energy
    assert np.abs(energy.dissipated["device"]).max() < 1e-3 * np.abs(energy.stored["device"]).max()


@pytest.mark.parametrize("case", ["duffing", "hardening", "maxwell", "viscous 0.2", "hertz gaps", "braced bilinear"])
def test_dissipated_energy_never_falls(case):
    lost = sg.simulate(oscillator(CASES[case][0]), ground=QUAKE).energy.dissipated["device"]
    assert np.diff(lost).min() > -1e-4 * lost[-1]


@pytest.mark.parametrize(("mass", "length"), [(1e-6, 1e-5), (1e7, 1.0)])
@pytest.mark.parametrize(
    "device",
    [
        lambda m, s: sg.Bilinear(300 * m, 0.5 * m * s),
        lambda m, s: sg.DegradingBoucWen(60 * m, 0.5 * m * s, strength_loss=0.01, pinching=0.5),
        lambda m, s: sg.Viscous(m * s**0.8, 0.2, 1e3 * m),
        lambda m, s: sg.Viscous(3 * m / s, 2, 100 * m),
        lambda m, s: sg.LuGre(1e4 * m, 0.5 * m * s, 0.75 * m * s, 0.01 * s, 30 * m),
        lambda m, s: sg.Gap(1e4 * m, 0.03 * s, 30 * m),
        lambda m, s: sg.Coulomb(0.5 * m * s),
        lambda m, s: sg.Series(sg.Spring(200 * m), sg.Bilinear(200 * m, 0.5 * m * s), sg.Inerter(m) + sg.Damper(m)),
    ],
    ids=["bilinear", "degrading", "viscous", "quadratic", "lugre", "gap", "coulomb", "series"],
)
def test_a_milligram_and_ten_thousand_tonnes_follow_dimensional_analysis(device, mass, length):
    unit = sg.simulate(oscillator(device(1, 1)), ground=QUAKE, solver=sg.Auto(1e-6))
    run = sg.simulate(oscillator(device(mass, length), mass), ground=QUAKE.scaled(length))
    assert error(run["m.x"] / length, unit["m.x"]) < 1e-4


@given(st.floats(50, 5e3), st.floats(0.02, 0.5), st.sampled_from([None, sg.RK4(), sg.Newmark(), sg.RK43(1e-3)]))
def test_a_yielding_element_never_exceeds_its_yield_force(k, fy, solver):
    run = sg.simulate(oscillator(sg.Bilinear(k, fy)), ground=QUAKE, solver=solver)
    assert run.peak("device.force") == pytest.approx(fy, rel=1e-12)


@pytest.mark.parametrize("device", [sg.BoucWen.from_yield(3e3, 0.5, n=5), sg.Dahl(3e3, 0.5)], ids=repr)
def test_smooth_hysteresis_stays_within_its_strength(device):
    assert sg.simulate(oscillator(device), ground=QUAKE).peak("device.force") == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("c", [1, 5])
def test_a_power_law_of_0_2_without_a_brace(c):
    """LSODA cannot take the infinite slope at rest, so its law is rounded off below 1e-8 m/s."""
    run = sg.simulate(oscillator(sg.Viscous(c, 0.2)), ground=QUAKE)
    x, force = solve_oscillator(lambda t, d, v: (c * v * math.hypot(v, 1e-8) ** -0.8,))
    assert error(run["m.x"], x) < 1e-4
    assert error(run["device.force"], force) < 1e-3


def test_unbraced_dampers_in_a_building_are_the_limit_of_stiff_braces():
    roofs = [
        sg.simulate(sg.shear_building([1e5] * 5, sg.Spring(2e8) + sg.Viscous(1e6, 0.3, k)), ground=QUAKE)["floor5.x"]
        for k in (None, 2e11, 2e12)
    ]
    assert error(roofs[2], roofs[0]) < error(roofs[1], roofs[0]) / 5 < 1e-3


def test_inertance_takes_no_ground_load():
    run = sg.simulate(oscillator(sg.Inerter(3)), ground=QUAKE)
    x, v = solve(lambda t, ground, x, v: (v, (-ground - K * x - C * v) / 4), 2)
    assert error(run["m.x"], x) < 1e-4
    assert error(run["device.force"], 3 * (-QUAKE.values - K * x - C * v) / 4) < 1e-3


def test_a_damped_gap_never_pulls():
    force = sg.simulate(oscillator(sg.Gap(1e3, 0.02, c=60)), ground=QUAKE, dt=1e-3)["device.force"]
    assert force.max() == 0 > force.min()


@pytest.mark.parametrize("solver", [None, sg.RK54(1e-9)])
def test_a_grazing_contact_is_not_stepped_over(solver):
    """An undamped swing of 1 m touches a stop for under a millisecond. Its energy gives the depth p."""
    gap, k = 1 - 1e-6, 1e7
    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("spring", sg.Spring(1), between=("ground", "m"))
    model.add("stop", sg.Gap(k, gap, side="tension"), between=("ground", "m"))
    depth = max(np.roots([1 + k, 2 * gap, gap**2 - 1]))  # (gap + p)^2 + k p^2 = 1
    run = sg.simulate(model, duration=3, dt=1, solver=solver)
    assert run.peak("stop.force") == pytest.approx(k * depth, rel=0.02)


def test_an_ideal_actuator_follows_at_once():
    model = oscillator(sg.Actuator(lag=0, limit=0.1)).wire("m.v", "device.command")
    x, _ = solve_oscillator(lambda t, d, v: (np.clip(v, -0.1, 0.1),))
    assert error(sg.simulate(model, ground=QUAKE)["m.x"], x) < 1e-4


def test_an_actuator_lags_and_saturates():
    model = oscillator(sg.Actuator(lag=0.05, limit=0.6)).add("wave", sg.Source(sg.Sine(1, 0.7, 6)))
    run = sg.simulate(model.wire("wave.y", "device.command"), ground=QUAKE)
    x, force = solve_oscillator(lambda t, d, v, f: (f, (np.clip(math.sin(1.4 * math.pi * t), -0.6, 0.6) - f) / 0.05), 1)
    assert error(run["m.x"], x) < 1e-4
    assert error(run["device.force"], force) < 1e-3
    assert run.peak("device.force") <= 0.6


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sg.Bilinear(1, -1), "Bilinear: fy is -1"),
        (lambda: sg.Bilinear(1, 1, 1.5), "hardening is 1.5"),
        (lambda: sg.BoucWen(1, 1, 1, 1, 0), "n is 0"),
        (lambda: sg.BoucWen.from_yield(1, -2), "fy is -2"),
        (lambda: sg.DegradingBoucWen(1, 1, pinching=1), "pinching is 1"),
        (lambda: sg.DegradingBoucWen(1, 1, strength_loss=-1), "strength_loss is -1"),
        (lambda: sg.Viscous(1, 0, 1), "exponent is 0"),
        (lambda: sg.Maxwell(1, 0), "c is 0"),
        (lambda: sg.Coulomb(-1), "friction is -1"),
        (lambda: sg.Dahl(1, 0), "friction is 0"),
        (lambda: sg.LuGre(1, 1, 2, 0), "stribeck is 0"),
        (lambda: sg.Inerter(-1), "b is -1"),
        (lambda: sg.Gap(1, -0.1), "gap is -0.1"),
        (lambda: sg.Gap(1, 0.1, side="tensile"), "Did you mean 'tension'"),
        (lambda: sg.PiecewiseLinear([0, 2, 1], [0, 1, 2]), "must increase, but 1 follows 2"),
        (lambda: sg.PiecewiseLinear([-1, 1], [0, 1, 2]), "2 displacements and 3 forces"),
        (lambda: sg.PiecewiseLinear([0, 1], [5, 6]), "starts at the origin"),
        (lambda: sg.PiecewiseLinear(np.arange(2000), np.arange(2000)), "from 2 to 1,000"),
        (lambda: sg.MRDamper.prototype(eta=0), "eta is 0"),
        (lambda: sg.MRDamper.prototype(alpha=0), "unknown parameter 'alpha'"),
        (lambda: sg.Actuator(0.1, limit=-5), "limit is -5"),
        (lambda: sg.Spring("stiff"), "k must be a number"),
        (lambda: sg.Spring(), "needs a value for k"),
        (lambda: sg.Spring(1) + sg.Mass(1), "Only elements"),
        (lambda: sg.Series(sg.Spring(1)), "two or more"),
        (lambda: sg.Series(sg.Spring(1), sg.Coulomb(1)), "Bilinear"),
    ],
)
def test_impossible_parameters_are_refused_by_name(build, message):
    with pytest.raises(sg.Error, match=message):
        build()


@pytest.mark.parametrize("c", [100, 1000])
def test_a_power_law_that_barely_moves(c):
    """The damper carries the whole inertial force, so v = (m a / c)^(1 / exponent), far under a millimetre a second."""
    run = sg.simulate(oscillator(sg.Viscous(c, 0.3)), ground=sg.Sine(2, 0.5, 2))
    ground = 2 * np.sin(np.pi * run.t)
    assert error(run["m.v"], -np.sign(ground) * np.abs(ground / c) ** (1 / 0.3)) < 1e-3
