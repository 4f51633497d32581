"""A residual is the value at which a port comes to rest. The expected values follow from statics, or from SciPy."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg

QUAKE = sg.el_centro()
PUSH = {"forces": {"m": sg.Pulse(1, 5)}, "duration": 5, "peaks": "m.x", "residuals": "m.x"}


def assert_returns_to_zero(result, port="m.x"):
    assert (result.status == "ok").all()
    assert (abs(result[f"{port}_residual"]) < 2e-4 * result[port]).all()


def test_the_ground_stops_at_the_duration():
    def rates(t, state):
        x, v, z = state
        yielding = abs(z) >= 0.95 and z * v > 0
        return v, -2 * x - z - 0.1 * math.sqrt(40) * v - QUAKE(t) * (t < 2), 0 if yielding else 38 * v

    x = solve_ivp(rates, (0, 32), [0, 0, 0], rtol=1e-8, atol=1e-10, max_step=0.02).y[0]
    model = sg.shear_building([1], sg.Bilinear(40, 1, 0.05), damping=0.05)
    result = sg.sweep(model, QUAKE, duration=2, peaks="floor1.x", residuals="floor1.x")
    assert result["floor1.x"].item() == pytest.approx(abs(x).max(), rel=1e-3)
    assert result["floor1.x_residual"].item() == pytest.approx(x[-1], rel=1e-3)


@pytest.mark.parametrize(
    "device",
    [
        sg.Maxwell(50, 200),
        sg.Series(sg.Spring(50), sg.Damper(1e6)),
        sg.Viscous(1, 0.3, k=50),
        sg.Viscous(1, 0.15, k=50),
    ],
    ids=["maxwell", "series", "braced", "braced-0.15"],
)
def test_a_dashpot_relaxes_until_the_spring_is_unloaded(oscillator, device):
    assert_returns_to_zero(sg.sweep(oscillator(sg.Spring(1) + device + sg.Damper(1)), **PUSH))


def test_a_dashpot_in_series_keeps_the_impulse_over_c(oscillator):
    result = sg.sweep(oscillator(sg.Series(sg.Spring(40), sg.Damper(50))), **PUSH)
    assert result["m.x_residual"].item() == pytest.approx(5 / 50, rel=1e-4)


def test_each_case_takes_its_own_time_whatever_the_others_are(oscillator):
    model, values = oscillator(sg.Spring(1) + sg.Maxwell(50, 1) + sg.Damper(1)), [1, 200, 1e5]
    together = sg.sweep(model, parameters={"e.maxwell.c": values}, **PUSH)
    assert_returns_to_zero(together)
    for i, c in enumerate(values):
        assert together.isel({"e.maxwell.c": [i]}).identical(sg.sweep(model, parameters={"e.maxwell.c": [c]}, **PUSH))


def test_creep_under_a_yielded_structure_is_followed_however_slow(oscillator):
    model, port = oscillator(sg.Bilinear(40, 1, 0.05) + sg.Maxwell(10, 1) + sg.Damper(1)), "e.maxwell.force"
    result = sg.sweep(model, QUAKE, parameters={"e.maxwell.c": [1, 1e4, 1e9]}, peaks=port, residuals=port)
    assert_returns_to_zero(result, port)


@pytest.mark.parametrize(("mass", "hz"), [(1e-12, 1e5), (1e9, 1e-3)])
@pytest.mark.parametrize("ratio", [5e-4, 0.05, 30])
def test_any_scale_of_time_and_damping(oscillator, mass, hz, ratio):
    w = math.tau * hz
    model = oscillator(sg.Spring(mass * w**2) + sg.Damper(2 * ratio * mass * w), mass, v0=1e-3 * w)
    assert_returns_to_zero(sg.sweep(model, duration=0.3 / hz, peaks="m.x", residuals="m.x"))


def test_a_slow_integrator_takes_over_a_constant_load(oscillator):
    model = oscillator(sg.Spring(40) + sg.Damper(1)).add("sum", sg.Integrator()).add("gain", sg.Gain(-40))
    model.add("weight", sg.Constant(1)).wire("weight.y", "m.force")
    model.wire("m.x", "sum.u").wire("sum.y", "gain.u").wire("gain.y", "m.force")
    result = sg.sweep(model, parameters={"gain.k": [-10, -1e-3]}, duration=1, peaks="m.x", residuals=["m.x", "gain.y"])
    assert_returns_to_zero(result)
    assert result["gain.y_residual"].values == pytest.approx(-1, abs=2e-4)


def test_a_peak_that_creep_reaches_counts(oscillator):
    model = oscillator(sg.Spring(1) + sg.Maxwell(50, 1e4) + sg.Damper(1)).add("weight", sg.Constant(2))
    result = sg.sweep(model.wire("weight.y", "m.force"), duration=1, peaks="m.x", residuals="m.x")
    assert (result["m.x"].item(), result["m.x_residual"].item()) == pytest.approx((2, 2), rel=2e-4)
    assert sg.sweep(model, duration=1, limits={"m.x": 1}, residuals="m.x").status.item() == "limit"


def test_friction_alone_brings_a_mass_to_rest(oscillator):
    model = oscillator(sg.Spring(1) + sg.Coulomb(1), x0=1)
    result = sg.sweep(
        model, parameters={"e.friction": [0.3, 0.003, 2]}, residuals=["m.x", "e.spring.force"], duration=1
    )
    for values in result["m.x_residual"], result["e.spring.force_residual"]:  # it loses 2 f / k a half cycle
        assert values.values[0] == pytest.approx([-0.2, 0.002, 1], abs=1e-5)
    sliding = sg.sweep(oscillator(sg.Coulomb(0.1), v0=1), residuals="m.x", duration=1)
    assert sliding["m.x_residual"].item() == pytest.approx(1 / (2 * 0.1), rel=1e-4)


def test_what_never_slips_has_no_residual(oscillator):
    result = sg.sweep(oscillator(sg.Spring(1) + sg.Coulomb(100)), QUAKE, residuals=["m.x", "e.spring.force", "m.a"])
    assert [result[f"{port}_residual"].item() for port in ("m.x", "e.spring.force", "m.a")] == pytest.approx(
        [0, 0, 0], abs=1e-9
    )


def test_a_port_may_rest_while_a_free_body_drifts():
    model = sg.Model().add("m", sg.Mass(1)).add("n", sg.Mass(1)).add("e", sg.Spring(40) + sg.Damper(1), ("m", "n"))
    assert_returns_to_zero(sg.sweep(model, **PUSH | {"peaks": "e.d", "residuals": "e.d"}), "e.d")


def test_a_case_that_never_rests_is_named(oscillator):
    with pytest.raises(sg.Error, match=r"m\.x has no residual in a case with scale=1, e\.c=0: .* tail="):
        sg.sweep(oscillator(sg.Spring(4) + sg.Damper(1)), parameters={"e.c": [1, 0, 2]}, **PUSH)


def test_a_given_tail_is_kept(oscillator):
    result = sg.sweep(oscillator(sg.Spring(1)), **PUSH, tail=2, histories="m.x")
    t = result.t.values
    expected = np.where(t < 5, 1, np.cos(t - 5)) - np.cos(t)
    assert result["m.x_history"].values[0] == pytest.approx(expected, abs=2e-4)
    assert (t[-1], result["m.x_residual"].item()) == pytest.approx((7, math.cos(2) - math.cos(7)), abs=2e-4)


def test_the_rms_is_of_the_loading_however_long_the_tail(oscillator):
    options = PUSH | {"duration": math.tau, "forces": {"m": sg.Step(1)}, "rms": "m.x", "histories": "m.x"}
    result = sg.sweep(oscillator(sg.Spring(1)), **options, tail=3000)
    assert result["m.x_rms"].item() == pytest.approx(math.sqrt(1.5), rel=1e-3)  # of 1 - cos t


def test_friction_that_ratchets_for_ever_has_no_residual():
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Spring(40) + sg.Dahl(4000, 0.5), between=("ground", "m"))
    with pytest.raises(sg.Error, match="tail="):
        sg.sweep(model, QUAKE, residuals="m.x")


def test_a_weight_among_the_forces_stays_on(oscillator):
    model, weight = oscillator(sg.Spring(100) + sg.Damper(1)), {"m": sg.Constant(-3)}
    cases = sg.sweep(model, QUAKE, weight, scales=[1, 2], residuals="m.x")
    assert cases["m.x_residual"].values == pytest.approx([-0.03, -0.06], rel=1e-3)
