"""Modules as blocks. Expected values come from the modules themselves, evaluated by JAX and integrated by SciPy."""

import pickle
import subprocess
import sys

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg
from swaygraph.solvers.plan import Plan
from tests.blocks.modules import KEYS, Convex, Gated, Long, Residual, doubled, flat, quick_compiler  # noqa: F401

SHAKE = sg.Sine(8, 0.75, 4)
WEN = (5, 60, 80, 20, 1.3)
MODULES = {"residual": (Residual(norm=True), 0), "convex": (Convex(), 0), "gated": (Gated(10, lag=0.2), 10)}


def oscillator(device, x0=0.0):
    model = sg.Model().add("m", sg.Mass(1, x0=x0)).add("frame", sg.Spring(40), between=("ground", "m"))
    return model.add("b", device, between=("ground", "m"))


def run(model):
    return sg.simulate(model, ground=SHAKE, duration=3, dt=0.02)


def integrated(module, rates, size, t):
    """The solution of y' = rates(t, y, module as a function), from zero."""
    with jax.enable_x64(True):
        function = jax.jit(flat(doubled(module)))
        call = lambda x: np.array(function(np.asarray(x)))  # noqa: E731
        return solve_ivp(rates, t[[0, -1]], np.zeros(size), "DOP853", t, rtol=1e-9, atol=1e-11, args=(call,)).y


def close(ours, theirs, tolerance=1e-3):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


@pytest.mark.parametrize("name", MODULES)
def test_an_element_moves_as_its_module_says(name):
    def rates(t, y, call):
        force, *changes = call(y)
        return [y[1], -40 * y[0] - force - 8 * np.sin(1.5 * np.pi * t), *changes]

    module, states = MODULES[name]
    result = run(oscillator(block := sg.Network(module, states)))
    expected = integrated(module, rates, 2 + states, result.t)
    close(result["m.x"], expected[0], 1e-4)
    if states:
        close(result["b.z"], expected[2:].T, 1e-4)
    close(result["b.force"], block.force(*expected[:2], expected[2:]))
    assert result.energy.imbalance < 1e-3
    assert block.module is module


@pytest.mark.parametrize("norm", [False, True])
def test_each_weight_is_used_once(norm):
    """The equations of a deep residual stream hold little more than its weights."""
    block = sg.Network(Residual(24, depth=3, norm=norm))
    system = Plan(oscillator(block)).system
    used = sum(len(system.rows.take(ids).columns) for each in system.circuit.applications for ids in each.variables)
    assert used < 1.25 * 3 * 2 * 24**2


def test_a_wide_network_runs_without_being_written_out():
    run(oscillator(block := sg.Network(Gated(16, lag=0.2), states=16)))
    assert "_expressions" not in vars(block)


@pytest.mark.parametrize("x0", [0.0, 0.05])
@pytest.mark.parametrize("joined", [lambda b: b, lambda b: b + sg.Damper(0.2), lambda b: sg.Series(sg.Spring(90), b)])
def test_the_network_of_bouc_and_wen_is_that_element(joined, x0):
    ours, theirs = (joined(b) for b in (sg.Network(sg.BoucWenNetwork(*WEN), states=1), sg.BoucWen(*WEN)))
    close(*(run(oscillator(block, x0))["b.force"] for block in (ours, theirs)))
    if not x0:
        close(*(sg.drive(block, sg.Sine(0.03, 1, 2), dt=0.01).force for block in (ours, theirs)))
        close(*(sg.modes(oscillator(block)).hz for block in (ours, theirs)), 1e-9)


def test_modes_follow_the_slopes_at_rest():
    module = Convex()
    with jax.enable_x64(True):
        k = float(jax.jit(jax.grad(doubled(module)))(jnp.zeros(2))[0])
    assert sg.modes(oscillator(sg.Network(module))).hz == pytest.approx(np.sqrt(40 + k) / (2 * np.pi), rel=1e-9)


def test_a_sweep_and_a_simulator_agree_with_single_runs():
    model = oscillator(sg.Network(Gated(lag=0.2), states=4))
    model.add("twin", model["b"], between=("ground", "m"))
    stiffnesses, record = [30, 40, 50], sg.Record(SHAKE(np.arange(150) * 0.02), 0.02, units="m/s2")
    swept = sg.sweep(model, record, parameters={"frame.k": stiffnesses}, peaks=["m.x"], tail=0)
    singles = [sg.simulate(model.with_parameters({"frame.k": k}), ground=record) for k in stiffnesses]
    close(np.ravel(swept["m.x"]), [each.peak("m.x") for each in singles], 2e-3)
    stepper = sg.Simulator(model, dt=0.02, outputs=["m.x"], ground=record)
    close([stepper.step([])[0] for _ in range(100)], singles[1]["m.x"][1:101])


def test_a_signal_block_follows_its_module():
    module = Gated(lag=0.2)
    model = sg.Model().add("net", sg.SignalNetwork(module, inputs=2, states=4))
    model.add("a", sg.Source(SHAKE)).add("b", sg.Constant(0.5)).wire(["a.y", "b.y"], "net.u")
    result = sg.simulate(model, duration=3, dt=0.02)
    expected = integrated(module, lambda t, z, call: call([8 * np.sin(1.5 * np.pi * t), 0.5, *z])[1:], 4, result.t)
    close(result["net.z"], expected.T)
    close(result["net.y"], jax.vmap(flat(module))(np.c_[SHAKE(result.t), 0.5 + 0 * result.t, expected.T])[:, 0])


def test_a_sampled_block_takes_one_step_of_its_module_at_each_tick():
    module = Long()
    model = sg.Model().add("net", sg.SampledNetwork(module, 0.1, states=6))
    result = sg.simulate(model.add("a", sg.Source(SHAKE)).wire("a.y", "net.u"), duration=3, dt=0.05)
    with jax.enable_x64(True):
        step, z, expected = jax.jit(doubled(module).__call__), np.zeros(6), []
        for u in SHAKE(np.arange(30) * 0.1):
            y, z = np.split(np.array(step(np.r_[u, z])), [3])
            expected += [y, y]
    close(result["net.y"][:-1], expected, 1e-10)
    with pytest.raises(sg.Error, match="at least one output"):
        sg.SampledNetwork(lambda x: x[1:], 0.1, states=2)
    with pytest.raises(sg.Error, match="period"):
        sg.SampledNetwork(module, states=6)


def test_a_module_can_be_replaced():
    old, new = (eqx.nn.MLP(2, 1, 3, 1, key=key) for key in KEYS[:2])
    block = sg.Network(old, trained_range=[[-1, 1], [-2, 2]])
    expected = sg.Network(new, trained_range=block.trained_range)
    assert block.replace(module=new) == expected != block
    assert block.replace(trained_range=None).module is old
    assert oscillator(block).with_parameters({"b.module": new})["b"] == expected
    for name in ("sub.b.module", "sub.b.network.module"):
        model = sg.Model().add("sub", oscillator(sg.Spring(1) + block)).with_parameters({name: new})
        assert model["sub.b"].module is new
    assert not block.parameters()
    with pytest.raises(sg.Error, match="either a module"):
        sg.Network(old, activation="relu")
    with pytest.raises(sg.Error, match="other outputs"):
        sg.Model().add("b", sg.SignalNetwork(lambda x: x)).with_parameters({"b.module": lambda x: (x, x)})


def test_a_block_without_its_module_offers_one_over_its_graph():
    block = sg.Network(weights=[[[2, 1]], [[3]]], biases=[[0.5], [0]])
    assert block.module(jnp.array([0.1, 0.2])) == pytest.approx(3 * np.tanh(0.9))
    halved = block.replace(module=jax.tree.map(lambda leaf: leaf / 2, block.module))
    assert halved.force(0.1, 0.2) == pytest.approx(1.5 * np.tanh(0.45), rel=1e-14)
    assert jax.tree.structure(halved.module) == jax.tree.structure(block.module)


def test_it_loads_and_runs_without_its_class_or_jax(tmp_path):
    model = oscillator(sg.Network(Gated(lag=0.2), states=4))
    model.save(tmp_path / "model.toml")
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    script = """
import pickle, sys, swaygraph as sg
model = sg.load("model.toml")
assert pickle.load(open("model.pickle", "rb"))["b"] == model["b"]
print(sg.simulate(model, ground=sg.Sine(8, 0.75, 4), duration=3, dt=0.02)["m.x"][-1])
assert "jax" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert float(done.stdout) == run(model)["m.x"][-1]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"tanh 2"', '"system 2"', "stage 1, line 3"),
        ('"tanh 2"', '"tanh 7"', "stage 1, line 3"),
        ('"p0"', '"p1"', "stage 1, line 1"),
        ("values = [0, 1]", "values = [0, 9]", "stage 0, its reads"),
        ("shape = [3, 2]", "shape = [2, 3]", "stage 0, its weights"),
        ("outputs = [9]", "outputs = [99]", "its outputs"),
        ("outputs = [9]", "outputs = [8, 9]", "returns 2"),
        ("stages =", "steps =", "keys"),
        ("states = 0", "states = 1", "takes 2 values"),
    ],
)
def test_a_damaged_file_is_refused(old, new, words, tmp_path):
    sg.Network(eqx.nn.MLP(2, 1, 3, 1, jnp.tanh, key=KEYS[0])).save(path := tmp_path / "block.toml")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(sg.Error, match=words):
        sg.load(path)
