"""The default learned block. Expected values are the specimens' own laws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

import swaygraph as sg
from swaygraph.blocks.learned.terms import TERMS
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.learners.elements import PARTS, Path
from tests.identification.duffing import K3, C, K

LAWS = {
    "duffing": lambda d, v: K * d + K3 * d**3 + C * v,
    "power": lambda d, v: K * d + 12 * d * abs(d) ** 1.5 + C * v,
    "softening": lambda d, v: K * d - 3 * d**3 + C * v,
    "piecewise": lambda d, v: K * d + 80 * (d - np.clip(d, -0.8, 0.8)) + C * v,
    "drag": lambda d, v: K * d + 0.15 * v * abs(v),
    "in no list": lambda d, v: K * d * (1 + 0.8 * np.exp(-4 * (d - 0.5) ** 2)) + v * (1 + 1.5 * np.exp(-2 * d * d)),
}


def measured(law, seed=0, noise=0.03):
    t = 0.01 * np.arange(3001)
    swing, phase = 2 * np.sin(np.pi * t / 30), 4 * t + 0.1 * t**2
    d = swing * np.sin(phase)
    force = law(d, v := np.gradient(d, t))
    return sg.Measurement(0.01, d, force + np.random.default_rng(seed).normal(0, noise * force.std(), len(t)), v)


def learned(law):
    return sg.Passive().learn([measured(law)], 0)[0]


@pytest.mark.parametrize("name", LAWS)
def test_learns_the_law_and_is_safe_past_it(name):
    block = learned(LAWS[name])
    assert sg.nrmse(block, measured(LAWS[name], noise=0)) < 0.01
    assert block.force(0.0, 0.0) == pytest.approx(0, abs=1e-9)
    model = sg.Model().add("mass", sg.Mass(1, x0=20)).add("device", block, between=("ground", "mass"))
    with pytest.warns(sg.Caution, match="left its training range"):
        assert np.abs(sg.simulate(model, duration=30)["mass.x"][-100:]).max() < 0.2


@pytest.mark.parametrize(("name", "within"), [("duffing", 0.02), ("power", 0.1), ("piecewise", 0.02)])
def test_hardening_carries_on(name, within):
    d = np.array([-6.0, 6.0])
    assert learned(LAWS[name]).force(d, 0.0) == pytest.approx(LAWS[name](d, 0.0), rel=within)


def test_preload_is_kept_only_where_the_data_show_one():
    assert learned(lambda d, v: 4 + LAWS["duffing"](d, v)).force(0.0, 0.0) == pytest.approx(4, rel=0.03)
    assert not any(sg.Passive().learn([measured(LAWS["duffing"], seed)], 0)[0].preload for seed in range(10))


def test_polynomial_recovers_the_coefficients():
    (block,) = sg.Polynomial().learn([measured(LAWS["duffing"], noise=0)], 0)
    assert block.coefficients == pytest.approx(np.array([[0, C, 0, 0], [K, 0, 0, 0], [0] * 4, [K3, 0, 0, 0]]), abs=1e-8)


@given(st.lists(st.sampled_from(list(TERMS)), min_size=1, max_size=6), st.integers(0, 1000))
def test_any_weights_are_passive(terms, seed):
    random = np.random.default_rng(seed)
    shapes = [random.uniform(low, min(high, 9)) for name in terms for low, high in TERMS[name].shape]
    tails, bounds = random.uniform([0, 0, 1], 3, (2, 2, 3)), random.uniform(0, 2, (2, 2)) * [-1, 1]
    block = sg.PassiveNetwork(terms, random.normal(size=len(terms)), shapes, tails, bounds, preload=0.3)
    (d, v), step = random.uniform(-4, 4, (2, 500)), 1e-7
    elastic = block.force(d, 0.0)
    assert (block.energy(d + step) - block.energy(d - step)) / (2 * step) == pytest.approx(elastic, rel=1e-4, abs=1e-4)
    assert ((block.force(d, v) - elastic) * v).min() >= 0
    past = (d < bounds[0, 0] - 1e-3) | (d > bounds[0, 1])
    assert (block.force(d + 1e-3, v) - block.force(d, v))[past].min() >= 0
    assert block.force(0.0, 0.0) == pytest.approx(0.3, abs=1e-12)


def test_a_negative_tail_is_refused():
    with pytest.raises(sg.Error, match="at least 0"):
        sg.PassiveNetwork(("d",), [1], [], -np.ones((2, 2, 3)), [[-1, 1], [-1, 1]])


def test_a_specimen_without_memory_gets_none():
    for seed in range(3):
        assert type(sg.Passive().learn(shaken(sg.Duffing(K, K3, C), seed), 0)[0]) is sg.PassiveNetwork


def shaken(specimen, seed=0):
    rig = sg.ShakeTable(specimen, 1, noise=0.03)
    return [rig.run(sg.Sine(19, 1.2, 10), seed=2 * seed), rig.run(sg.Sine(2, 2, 10), seed=2 * seed + 1)]


@pytest.mark.parametrize(
    "part",
    [
        sg.Dahl(100, 1),
        sg.Coulomb(1),
        sg.Bilinear(80, 3),
        sg.BoucWen(0, 60, 10, 5, 2),
        sg.Maxwell(20, 2),
        sg.Viscous(3, 0.4, 200),
        sg.LuGre(200, 1, 1.6, 0.1),
        sg.Gap(300, 1.0, c=3),
    ],
    ids=lambda part: part.label,
)
def test_finds_the_element_beside_the_map(part):
    (block,) = sg.Passive().learn(shaken(sg.Duffing(K, K3, C) + part), 0)
    assert block.elements[1].parameters() == pytest.approx(part.parameters(), rel=0.15)


@pytest.mark.parametrize("name", PARTS)
@settings(max_examples=5, deadline=None)
@given(seed=st.integers(0, 1000))
def test_an_element_is_its_term_and_gives_out_no_energy(name, seed):
    """The engine, which runs the element, is independent of the regression's own steps."""
    random, scales = np.random.default_rng(seed), np.array([2.0, 7.0])
    shape = [random.uniform(max(low, -2), high) for low, high in PARTS[name].shape]
    test = sg.drive(PARTS[name].element(3.0, *scales, *shape), sg.Chirp(2, 0.2, 0.6, 5), dt=0.002)
    term = 3.0 * PARTS[name].force(Path([motion_of(test)], scales), *shape)
    assert np.quantile(np.abs(term - test.force), 0.99) < 0.005 * np.abs(test.force).max()
    work = cumulative_trapezoid(test.force * test.v, test.t)
    assert work.min() > -1e-3 * work.max()
