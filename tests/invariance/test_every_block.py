"""What must not change a result, for every block. The reference is the same problem, stated otherwise."""

import functools
import random

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import swaygraph as sg
from tests.blocks.reference import error
from tests.blocks.specimens import SPECIMENS
from tests.invariance.units import DURATION, Units, assemble, loading, parts

every_block = pytest.mark.parametrize("name", SPECIMENS)
few = settings(max_examples=3)
TWICE = 2e-4  # each of two runs is within 1e-4


def decades(low, high):
    return st.floats(low, high).map(lambda power: 10**power)


@functools.cache
def plain(name):
    return sg.simulate(assemble(*parts(name)), **loading())


@every_block
@few
@given(decades(-12, 9), decades(-7, 3), decades(-5, 3))
@example(1e-12, 1e-6, 1e-5)
@example(1e9, 1e3, 1e2)
def test_units(name, kg, m, s):
    units = Units(kg, m, s)
    run = sg.simulate(assemble(*parts(name, units)), **loading(units))
    assert error(run["m.x"] / m, plain(name)["m.x"]) < TWICE
    assert run.peak("m.a_abs") * s**2 / m == pytest.approx(plain(name).peak("m.a_abs"), rel=10 * TWICE)


@functools.cache
def waits(name):
    """Whether the specimen stays at rest until its inputs begin."""
    return not sg.simulate(assemble(*parts(name, shift=6)), **loading(shift=6) | {"duration": 3})["m.x"].any()


@every_block
@few
@given(st.integers(1, 500))
def test_a_shift_in_time(name, ticks):
    if not waits(name):
        pytest.skip("it has a start value or a source of its own")
    shift = 0.12 * ticks  # a multiple of every sample period
    run = sg.simulate(assemble(*parts(name, shift=shift)), **loading(shift=shift))
    assert error(run["m.x"][6 * ticks :], plain(name)["m.x"]) < TWICE


@every_block
@few
@given(st.integers(0, 1000), st.integers(0, 3))
def test_the_order_of_blocks_and_nesting(name, seed, depth):
    blocks, wires = (random.Random(seed).sample(each, len(each)) for each in parts(name))
    model = assemble(blocks, wires)
    for _ in range(depth):
        model = sg.Model().add("inner", model)
    assert error(sg.simulate(model, **loading())["inner." * depth + "m.x"], plain(name)["m.x"]) < TWICE


@every_block
@few
@given(st.data())
def test_being_one_case_of_a_sweep(name, data):
    model = assemble(*parts(name))
    swept = data.draw(st.sampled_from([key for key in model.parameters() if key.startswith(("b.", "m.m"))]))
    values = model.parameters()[swept] * np.array([1, 0.98])
    try:
        other = model.with_parameters({swept: values[1]})
    except sg.Error:
        values[1], other = values[0], model
    cases = sg.sweep(model, samples={swept: values}, peaks="m.a_abs", histories="m.x", **loading())
    for case, run in enumerate([plain(name), sg.simulate(other, **loading())]):
        assert error(cases["m.x_history"].values[0, case], run["m.x"]) < TWICE
        assert cases["m.a_abs"].values[0, case] == pytest.approx(run.peak("m.a_abs"), rel=10 * TWICE)


@every_block
def test_peaks_equal_those_of_very_dense_samples(name):
    run, block = plain(name), SPECIMENS[name]()
    dense = sg.simulate(run.model, **loading() | {"dt": DURATION / 150_000})
    for port in ["m.x", "m.v", "m.a_abs", *(f"b.{port}" for port in block.ports if port not in block.hints)]:
        assert run.peak(port) == pytest.approx(dense.peak(port, at_samples=True), rel=1e-3), port


PASSIVE = ["Bilinear", "BoucWen", "Coulomb", "Dahl", "Damper", "DegradingBoucWen", "Duffing", "Gap", "Inerter", "LuGre"]
PASSIVE += ["Maxwell", "Parallel", "PassiveNetwork", "PiecewiseLinear", "Series", "Viscous", "YieldingBoucWen"]
PASSIVE += ["IMKBilinear", "IMKPeakOriented", "IMKPinching", "SelfCentering"]


@pytest.mark.parametrize("name", PASSIVE)
@few
@given(st.integers(0, 1000), decades(-1.5, 1))
def test_a_passive_element_never_gives_out_energy(name, seed, strength):
    """From rest, the work done on it is never negative, and what it has dissipated is never returned."""
    energy = sg.simulate(assemble(*parts(name)), ground=sg.Noise(3 * strength, 0.05, 3, seed)).energy
    work, most = energy.stored["b"] + energy.dissipated["b"], np.abs(energy.input).max()
    assert work.min() >= -1e-4 * most
    assert energy.dissipated["b"].min() >= -1e-4 * most
