"""Two-axis elements, against their equations as SciPy integrates them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import swaygraph as sg
from swaygraph.errors import Caution

EAST, NORTH = sg.Sine(3, 0.7, 3), sg.Sine(2, 1.1, 3)
PLACES = [(2, 1), (-3, 1), (0.5, -2)]


class Cubic(sg.TwoAxisElement):
    k: float

    def force(self, d):
        return self.k * (d @ d) * d


def flow(v, z, dy):
    return (v - z * max(z @ v, 0)) / dy


def wall(d, v, *_):
    r = np.hypot(*d)
    return 8 * d + (d / r * max(0, 3e3 * (r - 0.1) + 4 * (d @ v) / r) if r > 0.1 else 0), 0 * d


LAWS = {
    "lead": ([sg.LeadRubber(100, 1, 0.1)], lambda d, v, z, t: (10 * d + 0.9 * z, flow(v, z, 0.01))),
    "pendulum": (
        [sg.FrictionPendulum(10, 2, 0.1, 0.04, 20, 2e-3)],
        lambda d, v, z, t: (
            max(0, 10 + 12 * np.sin(2 * np.pi * t)) * (d / 2 + (0.1 - 0.06 * np.exp(-20 * np.hypot(*v))) * z),
            flow(v, z, 2e-3),
        ),
    ),
    "moat": ([sg.Rubber(8), sg.Moat(3e3, 0.1, 4)], wall),
    "own": ([Cubic(900)], lambda d, v, z, t: (900 * (d @ d) * d, 0 * d)),
}


def slab(elements, turn=0.0, **start):
    model = sg.Model().add("slab", sg.RigidFloor(3, 14, **start))
    for i, (x, y) in enumerate(PLACES):
        place = (x + 1j * y) * np.exp(1j * turn)
        for label, element in zip("bw", elements):
            model.add(f"{label}{i}", element, between=("ground", sg.at("slab", place.real, place.imag)))
    return model


@pytest.mark.parametrize("law", LAWS)
def test_a_slab_on_three_bearings(law):
    elements, force = LAWS[law]
    model, arms = slab(elements), [np.array([[1, 0, -y], [0, 1, x]]) for x, y in PLACES]
    if law == "pendulum":
        model.add("heave", sg.Source(sg.Sine(12, 1, 3))).wire(["heave.y"] * 3, [f"b{i}.load" for i in range(3)])

    def rates(t, y):
        found = [force(B @ y[:3], B @ y[3:6], z, t) for B, z in zip(arms, y[6:].reshape(3, 2))]
        a = -sum(f @ B for B, (f, _) in zip(arms, found)) / [3, 3, 14]
        a[:2] -= 3 * np.sin(1.4 * np.pi * t), 2 * np.sin(2.2 * np.pi * t)
        return np.concatenate([y[3:6], a, *(z for _, z in found)])

    run = sg.simulate(model, ground={"x": EAST, "y": NORTH}, dt=0.05)
    solution = solve_ivp(rates, (0, 3), np.zeros(12), rtol=1e-9, atol=1e-11, dense_output=True).sol
    d = arms[1] @ solution(run.t)[:3]
    assert np.abs(run["b1.d"] - d.T).max() < 1e-4 * np.abs(d).max()
    peak = np.hypot(*arms[1] @ solution(np.linspace(0, 3, 6001))[:3]).max()
    assert run.peak("b1.d") == pytest.approx(peak, rel=1e-4)
    swept = sg.sweep(model, ground={"x": EAST, "y": NORTH}, parameters={"slab.m": [3, 4]}, peaks="b1.d", workers=1)
    assert swept["b1.d"].values.ravel()[0] == pytest.approx(peak, rel=1e-4)
    assert run.energy.imbalance < 1e-4


@given(st.floats(0, 6.3), st.sampled_from(["lead", "pendulum"]))
def test_the_axes_do_not_matter(turn, law):
    def orbit(turn):
        shaking = (EAST(t) + 1j * NORTH(t)) * np.exp(1j * turn)
        ground = {"x": sg.Signal(shaking.real, 0.02), "y": sg.Signal(shaking.imag, 0.02)}
        return sg.simulate(slab(LAWS[law][0], turn), ground=ground)["b0.d"] @ [1, 1j] * np.exp(-1j * turn)

    t = np.arange(100) * 0.02
    assert np.abs(orbit(turn) - orbit(0)).max() < 1e-4 * np.abs(orbit(0)).max()


@pytest.mark.parametrize(
    ("elements", "k"),
    [("lead", 100), ("moat", 8), ("pendulum", 10 * (1 / 2 + 0.04 / 2e-3))],
)
def test_modes_rest_on_the_initial_stiffness(elements, k):
    model = sg.Model().add("slab", sg.RigidFloor(3, 14)).add("twist", sg.Spring(1e4), between=("ground", "slab.twist"))
    for label, element in zip("bw", LAWS[elements][0]):
        model.add(label, element, between=("ground", "slab"))
    assert sg.modes(model).periods == pytest.approx(2 * np.pi * np.sqrt([3 / k, 3 / k, 14 / 1e4]))


def test_a_bearing_that_starts_displaced_is_loaded():
    run = sg.simulate(slab(LAWS["lead"][0], x0=(0.006, -0.008, 0)), duration=0.1)
    assert run["b0.z"][0] == pytest.approx(np.tanh(1) * np.array([0.6, -0.8]), rel=1e-4)


def test_the_gradient_by_a_floor_s_start():
    import jax

    def swing(x):
        run = sg.simulate(slab(LAWS["lead"][0], x0=(x, 0, 0)), duration=1, dt=0.05, solver=sg.Auto(1e-8))
        return run["b0.d"][-1, 0]

    f = sg.differentiable(slab(LAWS["lead"][0], x0=(0.004, 0, 0)), ["slab.x0[0]"], ["b0.d"], duration=1, dt=0.05)
    slope = jax.grad(lambda values: f(values)["b0.d"][-1, 0])(f.values)["slab.x0[0]"]
    assert slope == pytest.approx((swing(0.00401) - swing(0.00399)) / 2e-5, rel=1e-2)


def test_a_design_for_the_length_of_a_port():
    model, ground, ports = slab([sg.Rubber(30, 2)]), {"x": EAST, "y": NORTH}, ["b0.force", "slab.twist.x"]
    best = sg.optimise(model, {"b1.c": (0, 60)}, ports, ground=ground)
    scan = sg.sweep(model, ground=ground, parameters={"b1.c": np.linspace(0, 60, 301)}, peaks="b0.force", workers=1)
    assert best.value == pytest.approx(float(scan["b0.force"].min()), rel=1e-3)


def test_p_delta_in_plan_collapses():
    model = slab([sg.LeadRubber(100, 1), sg.Rubber(-5)])
    with pytest.warns(Caution, match="1 of 2 cases diverged"):
        found = sg.sweep(model, ground={"x": EAST, "y": NORTH}, scales=[0.01, 3], peaks="b0.d", workers=1)["b0.d"]
    assert np.isinf(found.values.ravel()).tolist() == [False, True]


def test_pictures(tmp_path):
    model = slab(LAWS["lead"][0]).add("upper", sg.torsional_building(1, 4, 90, 90, 500, floors=2), between="slab")
    run = sg.simulate(model.add("corner", sg.Point(), sg.at("slab", 2, 1)), ground={"x": EAST, "y": NORTH})
    orbit, _, plan = sg.plot(run, "b0", "corner", "slab").axes[-3:]
    assert np.array_equal(orbit.lines[0].get_xydata(), run["b0.d"])
    assert plan.lines[0].get_xydata().min(axis=0).tolist() == [-3, -2]
    assert "at (-3, 1)" in [text.get_text() for text in sg.plot(model).axes[0].texts]
    sg.report(run, tmp_path / "run.html")
    assert f"{run.peak('b0.d'):.4g}" in (tmp_path / "run.html").read_text(encoding="utf-8")
