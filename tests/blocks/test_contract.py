"""What every public block must do. A new class fails here until it has a line in specimens.py."""

import functools
import pickle

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import evaluate
from tests.blocks.reference import QUAKE, oscillator
from tests.blocks.specimens import SPECIMENS, ends, links

BASES = (sg.Block, sg.Element, sg.Sampled, sg.TwoAxisElement)
PUBLIC = {name: getattr(sg, name) for name in sg.__all__}
NAMES = [n for n, kind in PUBLIC.items() if isinstance(kind, type) and issubclass(kind, sg.Block) and kind not in BASES]
every_block = pytest.mark.parametrize("name", NAMES)


def rig(block):
    """The block on an oscillator, with a sine at each input and a SampleHold on each output."""
    model = oscillator().add("b", block, between=ends(block))
    for name, between in links(block):
        model.add(name, sg.Spring(20), between=between)
    for i, port in enumerate(block.inputs):
        model.add(f"in{i}", sg.Source(sg.Sine(1, 0.7 + 0.4 * i, 6))).wire(f"in{i}.y", f"b.{port}")
    for i, port in enumerate(watched(block)):
        model.add(f"held{i}", sg.SampleHold(QUAKE.dt)).wire(port, f"held{i}.u")
    return model


def watched(block):
    return ["m.a", *(f"b.{port}" for port in block.outputs)]


def simulate(model):
    return sg.simulate(model, ground=QUAKE, duration=4, dt=QUAKE.dt)


@functools.cache
def specimen(name):
    block = SPECIMENS[name]()
    assert type(block) is PUBLIC[name]
    return block, simulate(rig(block))


@every_block
def test_compiled_numpy_and_jax_values_agree(name):
    """A SampleHold latches what the compiled code gives; a run computes its ports with NumPy."""
    import jax

    block, run = specimen(name)
    plan = run._solution.plan
    for i, port in enumerate(watched(block)):
        values = run[port]
        close = {"rtol": 0, "atol": 1e-10 * np.abs(values).max()}
        assert values.any()
        np.testing.assert_allclose(run[f"held{i}.y"][:-1], values[:-1], **close, err_msg=port)
        with jax.enable_x64():
            traced = plan.system.value(plan.lowered.signal(port), run._solution, jax.numpy)
            np.testing.assert_allclose(traced, values, **close, err_msg=port)


@every_block
def test_derivatives_match_differences(name):
    circuit, random = specimen(name)[1]._solution.plan.circuit, np.random.default_rng(0)
    smooth = [(b, law) for b, method, laws in circuit.traced for law in laws if method not in ("settle", "events")]
    cases = [(law, block.parameters()) for block, law in smooth]
    cases += [(a.kernel.law, {f"c{i}": c[0, 0] for i, c in enumerate(a.constants)}) for a in circuit.applications]
    for law, parameters in cases:
        point = parameters | {key: random.uniform(-0.05, 0.05, 16) for key in sorted(law.variables)}
        for key in [*law.variables, *(key for key, value in parameters.items() if value)]:
            step = 1e-6 * abs(point[key])
            above, below = (evaluate(law, point | {key: point[key] + way * step}) for way in (1, -1))
            change = 2 * step * evaluate(derivative(law, key), point)
            allowed = 1e-5 * np.abs(change) + 1e-13 * np.max(np.abs(above))
            assert np.all(np.abs(above - below - change) <= allowed), (law, key)


@every_block
def test_energy_balances(name):
    energy = specimen(name)[1].energy
    assert energy.input.max() > 0
    assert energy.imbalance < 1e-3


@every_block
def test_it_survives_save_and_load(name, tmp_path):
    block, run = specimen(name)
    run.model.save(tmp_path / "model.toml")
    loaded = sg.load(tmp_path / "model.toml")
    assert loaded["b"] == block
    again = simulate(loaded)
    for port in watched(block):
        np.testing.assert_array_equal(again[port], run[port])


@every_block
def test_it_is_an_immutable_value(name):
    block, twin = specimen(name)[0], SPECIMENS[name]()
    for other in (twin, block.replace(), block.replace(block.parameters()), pickle.loads(pickle.dumps(block))):
        assert other == block
        assert hash(other) == hash(block)
    with pytest.raises(sg.Error, match="cannot be changed"):
        block.anything = 1
    assert type(block).__doc__
    assert repr(block)


@every_block
def test_bad_parameters_are_refused_by_name(name):
    block = specimen(name)[0]
    with pytest.raises(sg.Error, match="nonesuch"):
        type(block)(**block.arguments(), nonesuch=1)
    for key in list(block.parameters())[:20]:
        with pytest.raises(sg.Error, match=rf"\b{key.rpartition('.')[2].partition('[')[0]}\b.*NaN"):
            block.replace({key: np.nan})
