import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.integrate import quad

import swaygraph as sg
from benchmarks import models
from swaygraph.native import cache
from swaygraph.solvers import trajectory
from swaygraph.solvers.interrupts import Stopped, stopping

QUAKE = sg.el_centro()


def single(element, **start):
    return sg.Model().add("m", sg.Mass(1, **start)).add("e", element, between=("ground", "m"))


@pytest.mark.parametrize("name", ["frame", "tower", "stiff"])
def test_runs_are_repeatable_whatever_ran_in_between(name):
    model = models.workload(name)
    first = sg.simulate(model, ground=QUAKE)
    sg.simulate(model, ground=sg.Sine(9, 2, 3), solver=sg.ESDIRK()).peak("floor1.x")
    for other in (model, models.workload(name)):
        assert np.array_equal(sg.simulate(other, ground=QUAKE)["storey1.force"], first["storey1.force"])


def test_threads_share_a_model():
    model = models.frame().add("slider", sg.Coulomb(5), between=("ground", "floor1"))

    def roof(scale):
        run = sg.simulate(model, ground=QUAKE.scaled(scale), duration=5)
        return *run["floor2.x"], run.peak("tmd.force")

    scales = np.linspace(1, 3, 24)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(roof, scales)) == list(map(roof, scales))


def test_a_run_outlives_changes_to_its_model_and_arrays():
    model = single(sg.Spring(40))
    run = sg.simulate(model, ground=QUAKE)
    before = run["m.x"].copy()
    run["m.x"][:] = 0
    run.t[:] = 0
    model.add("damper", sg.Damper(5), between=("ground", "m"))
    again = sg.simulate(model, ground=QUAKE)
    assert np.array_equal(run["m.x"], before)
    assert again.peak("m.x") < 0.5 * run.peak("m.x")
    assert np.array_equal(again.t, QUAKE.t)
    assert np.array_equal(pickle.loads(pickle.dumps(again))["m.x"], again["m.x"])


def test_new_topologies_and_values_compile_nothing():
    def run(count, n):
        model = models.building(np.linspace(6e8, 4e8, count), lambda *values: sg.BoucWen.from_yield(*values, n=n))
        model.add("brace", sg.Duffing(1e7, 1e9 * n), between=("floor1", f"floor{count}"))
        sg.simulate(model, ground=QUAKE, solver=sg.RK4(4))

    run(3, 2)
    before = len(cache.compiled)
    for count, n in ((2, 1), (17, 1.37), (40, 0.6)):
        run(count, n)
    assert len(cache.compiled) == before


def test_output_times():
    model = single(sg.Spring(400), x0=1)
    assert np.array_equal(sg.simulate(model, ground=QUAKE).t, QUAKE.t)
    assert sg.simulate(model, ground=QUAKE, duration=40).t[-1] == pytest.approx(40)
    np.testing.assert_allclose(sg.simulate(model, ground=QUAKE, duration=1, dt=0.3).t, [0, 0.3, 0.6, 0.9])
    free = sg.simulate(model, duration=100)
    assert free.t[-1] == pytest.approx(100)
    assert free.dt < 2 * np.pi / 20 / 20


def test_a_signal_is_zero_after_its_last_sample():
    run = sg.simulate(sg.Model().add("m", sg.Mass(2)), forces={"m": sg.Signal([4, 4, 4], 0.5)}, duration=3)
    np.testing.assert_allclose(run["m.a"], [2, 2, 2, 0, 0, 0, 0])
    np.testing.assert_allclose(run["m.v"], [0, 1, 2, 2, 2, 2, 2], atol=1e-12)


@pytest.mark.parametrize("solver", [None, sg.RK4(), sg.RK54(), sg.Adams(), sg.Exponential(), sg.ESDIRK()])
@pytest.mark.parametrize("element", [sg.Duffing(1, -100), sg.Spring(-4)])
def test_divergence_names_the_time_and_the_block(element, solver):
    with pytest.raises(sg.Error, match=r"t = [\d.]+ s") as caught:
        sg.simulate(single(element), ground=QUAKE, solver=solver)
    assert "m." in str(caught.value) or "'m'" in str(caught.value) or "'e'" in str(caught.value)


def test_a_law_that_gives_nan_is_named():
    class Root(sg.Element):
        def force(self, d):
            return np.sqrt(d + 0.01)

    with pytest.raises(sg.Error, match="law of 'e' gives NaN"):
        sg.simulate(single(Root()), ground=QUAKE)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "no input and no initial motion"),
        ({"ground": QUAKE.values}, "must be a signal"),
        ({"ground": [QUAKE, QUAKE]}, "sweep"),
        ({"ground": {"y": QUAKE}}, "direction 'y'"),
        ({"groud": QUAKE}, "Did you mean 'ground'"),
        ({"forces": {"mm": QUAKE}}, "Did you mean 'm'"),
        ({"forces": {"e": QUAKE}}, "not a mass"),
        ({"forces": QUAKE}, "must map"),
        ({"ground": QUAKE, "dt": 0}, "positive"),
        ({"ground": QUAKE, "duration": np.nan}, "NaN"),
        ({"ground": QUAKE, "dt": 1e-9}, "limit"),
        ({"ground": QUAKE, "solver": "rk4"}, "solver object"),
        ({"ground": sg.Sine(1, 1, 1), "solver": sg.Exponential()}, "linear or held"),
    ],
)
def test_bad_calls(keywords, message):
    with pytest.raises(sg.Error, match=message):
        sg.simulate(single(sg.Spring(1)), **keywords)


def test_the_limit_on_stored_states():
    with pytest.raises(sg.Error, match="8 GB"):
        sg.simulate(models.building(np.full(400, 6e8)), ground=QUAKE, dt=2e-5)


def test_another_thread_can_stop_a_long_run():
    stop = threading.Event()
    threading.Timer(0.05, stop.set).start()
    with stopping(stop), pytest.raises(Stopped):
        sg.simulate(models.workload("tower"), ground=QUAKE, solver=sg.RK4(100_000))


def test_a_power_law_that_is_infinitely_steep_at_rest():
    class Fluid(sg.Element):
        def force(self, v):
            return 0.5 * np.sign(v) * abs(v) ** 0.3

    # From rest under a constant load of 2, m v' = 2 - 0.5 v^0.3; the time to reach a speed is a quadrature.
    run = sg.simulate(single(Fluid()), forces={"m": sg.Signal([2, 2], 1)})
    assert quad(lambda v: 1 / (2 - 0.5 * v**0.3), 0, run["m.v"][-1])[0] == pytest.approx(1, rel=1e-4)
    shaken, library = (sg.simulate(single(sg.Spring(40) + e), ground=QUAKE) for e in (Fluid(), sg.Viscous(0.5, 0.3)))
    assert np.abs(shaken["m.x"] - library["m.x"]).max() < 1e-4 * library.peak("m.x")


def test_ground_motion_must_shake_both_ends_of_an_element():
    deck = sg.Model().add("deck", sg.Structure([1e3], None, [4e4], influence={"z": [1]}))
    with pytest.raises(sg.Error, match=r"Give ground=\{'z'"):
        sg.simulate(deck, ground=QUAKE)
    with pytest.raises(sg.Error, match="shakes only one of them"):
        sg.simulate(deck.copy().add("tmd", sg.TMD(50, 1, 0.1), between="deck.dof1"), ground={"z": QUAKE})
    upright = sg.simulate(deck.add("tmd", sg.TMD(50, 1, 0.1, "z"), between="deck.dof1"), ground={"z": QUAKE})
    level = single(sg.Spring(4e4)).replace("m", sg.Mass(1e3)).add("tmd", sg.TMD(50, 1, 0.1), between="m")
    np.testing.assert_allclose(upright["tmd.link.d"], sg.simulate(level, ground=QUAKE)["tmd.link.d"], atol=1e-9)


@pytest.mark.parametrize("arguments", [("m.x", "m.v"), (["m.x"],), ("m",)])
def test_peak_takes_one_port(arguments):
    with pytest.raises(sg.Error, match="port"):
        sg.simulate(single(sg.Spring(40)), ground=QUAKE).peak(*arguments)


def test_a_large_run_gives_the_same_ports_from_less_memory(monkeypatch):
    model = models.workload("tower")
    whole = sg.simulate(model, ground=QUAKE)
    monkeypatch.setattr(trajectory, "_LARGE", 1000)
    lean = sg.simulate(model, ground=QUAKE)
    for port in ("storey7.d", "storey7.force", "floor20.a_abs", "floor20.x"):
        assert np.array_equal(lean[port], whole[port])


def test_the_energy_balance_can_be_pickled():
    energy = sg.simulate(single(sg.Spring(40) + sg.Damper(1)), ground=QUAKE).energy
    assert pickle.loads(pickle.dumps(energy)).dissipated["e"].tolist() == energy.dissipated["e"].tolist()


def test_a_mass_that_nothing_is_attached_to_is_named():
    model = single(sg.Spring(40)).add("forgotten", sg.Mass(1))
    for study in (sg.simulate, sg.sweep):
        with pytest.warns(sg.Caution, match="Nothing is attached to 'forgotten'"):
            study(model, ground=QUAKE)


def test_a_force_that_chatters_cannot_be_read(tmp_path):
    class Sign(sg.Element):
        def force(self, v):
            return 1.5 * np.sign(v)

    with pytest.warns(sg.Caution, match="back and forth"):
        run = sg.simulate(single(sg.Spring(40) + Sign()), ground=QUAKE, duration=2.5)
    assert run.peak("m.x") > 0
    with pytest.raises(sg.Error, match=r"e\.force is not known"):
        run["e.force"]
    with pytest.warns(sg.Caution, match="left out"):
        assert "e.force" not in run.to_pandas()
    assert "back and forth" in sg.report(run, tmp_path / "run.html").read_text()
