"""What is saved comes back the same. The expected value is always the object that was saved."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import swaygraph as sg
from swaygraph.graphs.file.reading import decode
from swaygraph.graphs.file.writing import encode


class Holder(sg.Block):
    value: Any
    type: Any = "a parameter named like a key of the file"
    between_: Any = 1


def again(thing):
    content = encode(thing)
    tomllib.loads(content.decode("utf-8"))  # any reader of TOML 1.0 accepts it
    return decode(content, "memory")


def network(seed=0):
    random = np.random.default_rng(seed)
    weights = [random.normal(size=shape) for shape in ((9, 2), (1, 9))]
    biases = [random.normal(size=size) for size in (9, 1)]
    return sg.Network(weights=weights, biases=biases, trained_range=[[-1e3, 1e3], [-1e4, 1e4]])


def assert_same_run(model, other):
    first, second = (sg.simulate(m, ground=sg.Sine(1, 1, 2), dt=0.02) for m in (model, other))
    assert first.ports == second.ports
    for port in first.ports:
        assert first[port].tobytes() == second[port].tobytes(), port


def test_the_stored_sample_is_the_model_that_it_describes():
    weights, biases = [[[3, 1]], [[2]]], [[0], [0]]
    learned = sg.Network(weights=weights, biases=biases, activation="identity", trained_range=[[-9, 9], [-9, 9]])
    top = sg.Model("base").add("bob", sg.Mass(0.5)).add("link", learned, between=("base", "bob"))
    model = sg.Model().add("floor", sg.Mass(2))
    model.add("storey", sg.Spring(4) + sg.Series(sg.Spring(20), learned), between=("ground", "floor"))
    model.add("top", top, between="floor").add("push", sg.Source(sg.Signal([0, 1, 0.5], 0.5)))
    model.wire("push.y", "top.bob.force")
    loaded = sg.load(Path(__file__).with_name("sample.toml"))
    assert loaded["storey"] == model["storey"]
    assert_same_run(model, loaded)


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
keys = st.text() | st.sampled_from(["type", "type_", "use", "between"])
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=10).map(tuple)
        | st.dictionaries(keys, inner, max_size=3)
        | st.dictionaries(st.integers() | st.tuples(st.text()), inner, max_size=3)
        | st.builds(Holder, inner)
    ),
)


@settings(max_examples=150)
@given(values, scalars)
def test_any_nesting_of_values(value, other):
    block = Holder(value, other, other)
    loaded = again(block)
    assert loaded == block
    assert encode(loaded) == encode(block)  # also tells 1 from 1.0, and 0.0 from -0.0


@pytest.mark.parametrize(
    "value", [np.arange(24).reshape(2, 3, 4), np.float32([0.1]), np.array([True]), np.zeros((0, 3)), np.array(2.5)]
)
def test_arrays_keep_shape_and_type(value):
    np.testing.assert_array_equal(again(Holder(value)).value, value, strict=True)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia"])
def test_sparse_matrices_stay_sparse(layout):
    matrix = scipy.sparse.diags_array([np.arange(1, 500) / 7], offsets=[1], format=layout)
    assert len(encode(Holder(matrix))) < 40 * 500
    assert (again(Holder(matrix)).value != matrix).nnz == 0


@pytest.mark.parametrize(
    "signal",
    [
        sg.el_centro().scaled(1 / 3),
        sg.Signal([0, 1 / 3, 2], 0.1, "hold"),
        sg.Record([1, 2, 3], 0.7, units="in/s2", interpolation="bandlimited"),
        sg.Sine(np.float32(2), 3, 4),
        sg.Chirp(1, 2, 3, 4),
        sg.Multisine(1, 2, 3, 4, seed=5),
        sg.APRBS(1, 0.1, 4, seed=5),
    ],
    ids=lambda signal: type(signal).__name__,
)
def test_signals_in_a_source(signal):
    loaded, t = again(sg.Source(signal)).signal, np.linspace(0, 5, 999)
    assert type(loaded) is type(signal)
    np.testing.assert_array_equal(loaded(t), signal(t))


def test_a_learned_block_alone(tmp_path):
    network().save(tmp_path / "device.toml")
    assert sg.load(tmp_path / "device.toml") == network()


positive = st.floats(1, 100)
shared = network(1)
elements = st.one_of(
    st.builds(sg.Damper, positive),
    st.builds(sg.Duffing, positive, positive),
    st.builds(sg.BoucWen.from_yield, positive, positive),
    st.builds(lambda k, c: sg.Series(sg.Spring(k), sg.Damper(c)), positive, positive),
    st.just(shared),
    st.builds(network),
)


@st.composite
def models(draw, depth=2):
    model, points = sg.Model(), ["ground"]
    for i, text in enumerate(draw(st.lists(st.text(st.characters(codec="utf-8"), max_size=3), min_size=1, max_size=3))):
        name = text.replace(".", "") + str(i)
        model.add(name, sg.Mass(draw(positive)))
        model.add(f"{name}k", sg.Spring(draw(positive)) + draw(elements), between=(draw(st.sampled_from(points)), name))
        points.append(name)
    if depth and draw(st.booleans()):
        inner = draw(models(depth - 1))
        model.add("left", inner, between=points[1]).add("right", inner, between=points[-1])
    if draw(st.booleans()):
        model.add("push", sg.Source(sg.Sine(draw(positive), 1, 1))).wire("push.y", f"{points[-1]}.force")
    return model


@given(models())
def test_a_reloaded_model_gives_identical_results(model):
    loaded = again(model)
    assert encode(loaded) == encode(model)
    assert_same_run(model, loaded)


def test_what_is_reused_is_written_once():
    model = sg.Model().add("m", sg.Mass(1)).add("device", network(), between=("ground", "m"))
    for _ in range(15):
        inner, model = model, sg.Model()
        model.add("a", inner).add("b", inner)
    assert len(encode(model)) < 8000  # for 65,536 blocks
    assert again(model)["b." * 15 + "device"] == network()


def test_the_deepest_nesting_that_can_be_built():
    element = sg.Spring(1)
    for _ in range(25):
        element = sg.Series(element, sg.Damper(1)) + sg.Damper(1)
    model = sg.Model().add("m", sg.Mass(1)).add("e", element, between=("ground", "m"))
    for _ in range(50):
        model = sg.Model().add("s", model)
    assert again(model)["s." * 50 + "e"] == element


def test_a_changed_number_changes_one_line():
    model = sg.load(Path(__file__).with_name("sample.toml"))
    before, after = (encode(m).splitlines() for m in (model, model.with_parameters({"floor.m": 1 / 3})))
    assert [(a, b) for a, b in zip(before, after, strict=True) if a != b] == [(b"m = 2.0", b"m = 0.3333333333333333")]


def test_a_person_may_write_ready_made_structures():
    text = """
        format_version = 1
        [blocks.tower]
        type = "shear_building"
        masses = [3, 2]
        storeys = [900, { type = "BoucWen.from_yield", k = 800, fy = 1 }]
        damping = { type = "Rayleigh", ratio = 0.05 }
        [blocks.tmd]
        type = "TMD"
        between = "tower.floor2"
        mass = 0.1
        hz = 2
        damping = 0.1
        [blocks.deck]
        type = "Structure"
        influence = 1
        M = [1, 2]
        C = { type = "Modal", ratio = 0.02 }
        K = [[20, -10], [-10, 10]]
    """
    tower = sg.shear_building([3, 2], [900, sg.BoucWen.from_yield(800, 1)], sg.Rayleigh(0.05))
    model = sg.Model().add("tower", tower).add("tmd", sg.TMD(0.1, 2, 0.1), between="tower.floor2")
    model.add("deck", sg.Structure([1, 2], sg.Modal(0.02), [[20, -10], [-10, 10]], influence=1))
    assert_same_run(model, decode(text.encode(), "by hand"))
    assert_same_run(model, again(model))
