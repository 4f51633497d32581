"""A `MemoryNetwork` cannot create energy. The work is summed here from its force, apart from its own `energy`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid, quad

import swaygraph as sg
from swaygraph.blocks.learned.memory import SHAPES, WEIGHTS, embedded
from swaygraph.blocks.learned.springs import RoundedSpring
from swaygraph.laws.expression import evaluate

SEEDS = st.integers(0, 2**32 - 1)


def wild(rng):
    """The richest form, with weights that no training would give."""
    block = sg.MemoryNetwork.untrained(1, 1, 1, loops=2, hidden=2, inputs={"voltage": 1}, damage=True)
    changes = {name: getattr(block, name) * rng.lognormal(0, 1.2, getattr(block, name).shape) for name in SHAPES}
    changes |= {name: rng.normal(0, 2, getattr(block, name).shape) for name in WEIGHTS}
    return block.replace(changes, sharpness=rng.uniform(1, 4, 2), damage_powers=rng.uniform(1, 3, 2), work_scale=1)


@settings(max_examples=25)
@given(SEEDS)
def test_the_work_done_on_it_covers_its_energy_on_any_path(seed):
    rng, t = np.random.default_rng(seed), np.linspace(0, 12, 12001)
    sizes, speeds = 10 ** rng.uniform(-2, 0.3, 3), rng.uniform(0.3, 9, 3)
    d, v = sizes @ np.sin(np.outer(speeds, t)), sizes * speeds @ np.cos(np.outer(speeds, t))
    volts = sg.Signal(rng.uniform(-1, 2, 25), 0.5)
    force = sg.drive(wild(rng), sg.Measurement(t[1], d, d, v=v), inputs={"voltage": volts}).force
    assert cumulative_trapezoid(force * v, t).min() > 0


@settings(max_examples=5)
@given(SEEDS)
def test_what_it_has_dissipated_never_falls(seed):
    rng = np.random.default_rng(seed)
    model = sg.Model().add("m", sg.Mass(0.1, v0=rng.uniform(0.1, 4))).add("volts", sg.Source(sg.Sine(1, 0.7, 8)))
    model.add("device", wild(rng), between=("ground", "m")).wire("volts.y", "device.voltage")
    energy = sg.simulate(model, dt=0.01).energy
    assert energy.stored["device"].min() >= 0
    assert np.diff(energy.kinetic + energy.stored["device"]).max() < 1e-4 * energy.kinetic[0]


@pytest.mark.parametrize("form", [{"symmetric": True}, {"v": 1}, {"damage": True, "symmetric": True}])
def test_a_richer_form_can_hold_the_same_law(form):
    rng, sizes = np.random.default_rng(0), {"loops": 2, "hidden": 2, "inputs": {"voltage": 1}}
    block = sg.MemoryNetwork.untrained(1, 1, **sizes, **form)
    free = [name for name in WEIGHTS if not (name == "skew" and block.symmetric)]
    block = block.replace({name: rng.normal(0, 1, getattr(block, name).shape) for name in free})
    richer = embedded(block, sg.MemoryNetwork.untrained(1, 1, 1, **sizes, damage=True, seed=1))
    values = {name: rng.uniform(-1, 1, 20) for name in ("d", "v", "voltage", *richer.states)}

    def laws(each):
        return [evaluate(law, values | each.parameters()) for law in (*each.law("force"), *each.law("rates")[:2])]

    np.testing.assert_allclose(laws(richer), laws(block), rtol=1e-8)


@given(SEEDS)
def test_a_spring_stores_the_integral_of_its_rising_force(seed):
    inner, *outer, left, right, rounding = np.random.default_rng(seed).lognormal(0, 1, 6)
    spring = RoundedSpring(inner, tuple(outer), (left, right), rounding)
    assert (np.diff(spring.force(np.linspace(-20, 20, 999))) > 0).all()
    for e in (-7.0, -0.3, 0.02, 11.0):
        assert spring.energy(e) == pytest.approx(quad(spring.force, 0, e)[0], rel=1e-6)


def test_a_loop_with_constant_gains_is_bouc_and_wens():
    block = sg.MemoryNetwork.untrained(10, 0.5, loops=1, hidden=0, symmetric=True)
    block = block.replace(inner=[0.1, 0.1, 1], outer=[0.1, 0.1, 1], reach=[0.4], unloading=[0.6], sharpness=[1.5])
    twin, path = sg.BoucWen(4, 50, 0.8 * 50 / 10**1.5, 0.2 * 50 / 10**1.5, 1.5), sg.Chirp(0.6, 0.2, 1, 8)
    np.testing.assert_allclose(sg.drive(block, path).force, sg.drive(twin, path).force, atol=1e-5)


@pytest.mark.parametrize("hidden", [0, 2])
def test_empty_arrays_survive_a_file(tmp_path, hidden):
    block = sg.MemoryNetwork.untrained(1, 1, loops=0, hidden=hidden)
    block.save(tmp_path / "block.toml")
    assert sg.load(tmp_path / "block.toml") == block


def test_arrays_that_do_not_match_are_refused():
    block = sg.MemoryNetwork.untrained(1, 1, 1)
    with pytest.raises(sg.Error, match="gain_weights has the shape"):
        block.replace(gain_weights=[1, 2])
    with pytest.raises(sg.Error, match="outer holds -1"):
        block.replace(outer=[1, -1, 1, 1, 1])


def test_an_input_outside_the_trained_range_is_reported():
    block = sg.MemoryNetwork.untrained(1, 1, 1, loops=1, hidden=0, relaxations=0, inputs={"voltage": 5})
    model = sg.Model().add("m", sg.Mass(1)).add("volts", sg.Constant(0))
    model.add("device", block.replace(trained_range=[(-9, 9), (-9, 9), (4, 5)]), between=("ground", "m"))
    model, quake = model.wire("volts.y", "device.voltage"), sg.Sine(1, 1, 2)
    with pytest.warns(sg.Caution, match="voltage spans 0 to 0"):
        sg.simulate(model, ground=quake)
    with pytest.warns(sg.Caution, match="training range"):
        found = sg.sweep(model, ground=quake, parameters={"volts.value": [0, 4.5, 7]}, peaks=["m.x"], workers=1)
    assert found["extrapolated"].values.ravel().tolist() == [True, False, True]
