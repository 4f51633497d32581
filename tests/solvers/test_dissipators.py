"""Models with many sliders or power-law dashpots, whose displacements come from equal steps with implicit impulses."""

import itertools

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg

QUAKE = sg.Signal(3 * sg.el_centro().values[:250], 0.02)


def close(values, expected, share):
    assert np.abs(values - expected).max() <= share * np.abs(expected).max()


def by_impulses(run):
    return run.statistics.rejected == 0 and run.statistics.steps % (len(run.t) - 1) == 0


def chain(count, device):
    model, below = sg.Model(), "ground"
    for i in range(count):
        model.add(f"m{i}", sg.Mass(1)).add(f"s{i}", sg.Spring(900) + sg.Damper(1) + device, between=(below, f"m{i}"))
        below = f"m{i}"
    return model


def test_sliders_lose_the_same_amplitude_in_each_swing_and_then_stick():
    """Each half cycle is a cosine about friction / k, on the side from which it comes."""
    model, starts = sg.Model(), (1.05, 0.72, 0.48, 0.07)
    for i, x0 in enumerate(starts):
        model.add(f"m{i}", sg.Mass(1, x0=x0)).add(f"s{i}", sg.Spring(100) + sg.Coulomb(10), between=("ground", f"m{i}"))
    run = sg.simulate(model, duration=2, dt=0.01)
    assert by_impulses(run)
    for i, x in enumerate(starts):
        expected, half = np.full(len(run.t), x), 0
        while abs(x) > 0.1:
            centre, later = 0.1 * np.sign(x), 10 * run.t >= half * np.pi
            expected[later] = centre + (x - centre) * np.cos(np.minimum(10 * run.t[later] - half * np.pi, np.pi))
            x, half = 2 * centre - x, half + 1
        close(run[f"m{i}.x"], expected, 1e-4)
    assert run["s3.coulomb.force"] == pytest.approx(np.full(len(run.t), -7))


@pytest.mark.parametrize("exponent", [0.3, 0.6])
def test_a_chain_of_dashpots_agrees_with_scipy(exponent):
    def forces(y):
        d, v = np.diff(y[:6], axis=0, prepend=0), np.diff(y[6:], axis=0, prepend=0)
        return 900 * d + v + 0.3 * np.sign(v) * np.abs(v) ** exponent

    def rates(t, y):
        return np.append(y[6:], np.diff(forces(y), append=0) - np.interp(t, QUAKE.t, QUAKE.values))

    speeds = {f"m{i}.v0": 0.3 * (i + 1) for i in range(6)}
    run = sg.simulate(chain(6, sg.Viscous(0.3, exponent)).with_parameters(speeds), QUAKE, duration=1.5)
    rows = [np.append(np.zeros(6), [*speeds.values()])]
    for span in itertools.pairwise(run.t):
        rows.append(solve_ivp(rates, span, rows[-1], "DOP853", rtol=1e-10, atol=1e-11).y[:, -1])
    states = np.transpose(rows)
    assert by_impulses(run)
    for i in range(6):
        close(run[f"m{i}.x"], states[i], 1e-4)
        close(run[f"s{i}.force"], forces(states)[i], 1e-3)
    assert run.energy.imbalance < 1e-3
    later = sg.simulate(run.model, QUAKE, duration=0.1, start=run.final)
    assert later["m5.x"][0] == pytest.approx(states[5, -1], rel=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_any_graph_agrees_with_located_events(seed):
    """Rings, sliders side by side, and hysteresis. Error control with events shares nothing with the impulses."""
    random, model, points = np.random.default_rng(seed), sg.Model(), ["ground"]
    for i in range(random.integers(2, 7)):
        spring = sg.BoucWen.from_yield(400, 3, 0.2) if random.random() < 0.5 else sg.Spring(random.uniform(100, 900))
        model.add(f"m{i}", sg.Mass(random.uniform(0.3, 2), v0=random.choice([0, 0.1])))
        model.add(f"k{i}", spring + sg.Damper(1), between=(random.choice(points), f"m{i}"))
        points.append(f"m{i}")
    for i in range(5):
        device = sg.Viscous(random.uniform(0.3, 2), 0.5) if seed % 2 and i < 2 else sg.Coulomb(random.uniform(0.1, 2))
        model.add(f"f{i}", device, between=tuple(random.choice(points, 2, replace=False)))
    run, located = sg.simulate(model, QUAKE), sg.simulate(model, QUAKE, solver=sg.RK43(1e-10))
    assert by_impulses(run)
    for mass in points[1:]:
        close(run[f"{mass}.x"], located[f"{mass}.x"], 1e-4)
        assert run.peak(f"{mass}.x") == pytest.approx(located.peak(f"{mass}.x"), rel=1e-4)


@pytest.mark.parametrize(("device", "budget"), [(sg.Viscous(6, 0.3), 54), (sg.Coulomb(1), 32)])
def test_the_steps_do_not_multiply_with_the_storeys(device, budget):
    statistics = sg.simulate(chain(60, device), QUAKE).statistics
    assert statistics.passes == 2
    assert statistics.steps <= budget * (len(QUAKE.values) - 1)


def test_a_sweep_equals_its_runs_with_and_without_a_limit():
    model = chain(5, sg.Coulomb(1))
    peaks = [sg.simulate(model, QUAKE.scaled(scale), solver=sg.RK43(1e-9)).peak("s0.d") for scale in (0.5, 1)]
    found = sg.sweep(model, QUAKE, scales=[0.5, 1, 3], peaks="s0.d", limits={"s0.d": 1.2 * peaks[1]})
    assert found["s0.d"].values[:2] == pytest.approx(peaks, rel=1e-3)
    assert list(found["status"].values) == ["ok", "ok", "limit"]


def test_a_slider_that_a_weaker_one_shields_is_stuck_from_the_first_instant():
    model = sg.Model().add("a", sg.Mass(1)).add("b", sg.Mass(10))
    model.add("base", sg.Coulomb(5), between=("ground", "a")).add("top", sg.Coulomb(0.4), between=("a", "b"))
    run = sg.simulate(model, sg.Signal([2] * 11, 0.1))
    assert (run["base.force"][0], run.peak("base.force"), run.peak("a.a_abs")) == pytest.approx((-2.4, 2.4, 2))


def test_dashpots_on_which_error_control_stalls_still_give_their_forces():
    """The top storey's force is all that accelerates the roof."""
    model = sg.shear_building(1e5, sg.Spring(1e8) + sg.Damper(1e5) + sg.Viscous(3e5, 0.1), floors=4)
    run = sg.simulate(model, sg.el_centro(), duration=5)
    assert run.peak("storey4.force") == pytest.approx(1e5 * run.peak("floor4.a_abs"), rel=1e-3)
    assert run.energy.imbalance < 1e-3
