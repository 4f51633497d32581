import math
from typing import Any, NamedTuple

import numpy as np
import pytest

import swaygraph as sg
from benchmarks.doubt import LAWS, coverage

PUSH = {"m": sg.Signal(np.ones(401), 0.01)}


class Listed(NamedTuple):
    """A result whose draws are given."""

    block: Any
    blocks: list[Any]

    def draws(self, count, seed=None):
        return self.blocks[:count]


def oscillator(*names):
    model = sg.Model().add("m", sg.Mass(1))
    for name in names:
        model.add(name, sg.Spring(1), between=("ground", "m"))
    return model


def springs(stiffnesses, kind=sg.Spring):
    return Listed(kind(50), [kind(float(k)) for k in stiffnesses])


@pytest.mark.parametrize("kind", [sg.Spring, lambda k: sg.Spring(k) if int(k) % 2 else sg.Duffing(k, 0, 0)])
def test_ranges_are_order_statistics_of_the_closed_form(kind):
    k = np.random.default_rng(0).permutation(np.arange(31.0, 70))
    found = sg.predict(oscillator("s"), {"s": springs(k, kind)}, forces=PUSH, draws=39, dt=0.01)
    x = np.sort((1 - np.cos(np.sqrt(k)[:, None] * found.t)) / k[:, None], axis=0)  # under a step of 1 N
    np.testing.assert_allclose(found.band("m.x"), x[[1, -2]], atol=2e-5)
    assert found.peak("m.x") == pytest.approx((2 / 68, 2 / 32), rel=3e-4)
    np.testing.assert_allclose(found.peaks("s.force"), 2, rtol=2e-3)
    assert found.run.peak("m.x") == pytest.approx(2 / 50, rel=3e-4)
    assert (found.diverged, found.failed) == (0, 0)
    assert "90% from" in repr(found) and "m.a_abs" in repr(found)


def test_several_elements_vary_together():
    a, b = np.linspace(10, 30, 19), np.linspace(45, 5, 19)
    found = sg.predict(oscillator("a", "b"), {"a": springs(a), "b": springs(b)}, forces=PUSH, draws=19)
    np.testing.assert_allclose(found.peaks("m.x"), 2 / (a + b), rtol=3e-4)


def test_diverged_draws_are_counted_and_lie_outside():
    blocks = [sg.Duffing(50, k3, 0) for k3 in [0.0] * 16 + [-1e6] * 3]  # the last cannot bear 1 N
    with pytest.warns(sg.Caution, match="3 diverged"):
        found = sg.predict(oscillator("s"), {"s": Listed(blocks[0], blocks)}, forces=PUSH, draws=19)
    assert found.diverged == 3 and "3 diverged" in repr(found)
    assert found.peak("m.x") == (pytest.approx(0.04, rel=3e-4), math.inf)
    assert np.isinf(found.band("m.x")).all()
    assert "3 diverged" in sg.plot(found).axes[1].get_xlabel()


def test_a_seed_repeats_and_one_result_is_one_device():
    exact = sg.drive(sg.Duffing(40, 1e3, 1), sg.Chirp(0.05, 0.5, 2, 5), dt=0.01)
    noise = 0.1 * np.random.default_rng(0).normal(size=len(exact))
    result = sg.fit(sg.Duffing, sg.Measurement(0.01, exact.d, exact.force + noise))
    one, same, other = (
        sg.predict(oscillator("a", "b"), {"a": result, "b": result}, forces=PUSH, seed=s) for s in (1, 1, 2)
    )
    assert one.peak("a.d") == same.peak("a.d") != other.peak("a.d")
    assert one.draws["a"] == one.draws["b"]
    low, high = one.band("m.x")
    assert (low <= one.run["m.x"]).all() and (one.run["m.x"] <= high).all()
    assert [len(ax.collections) for ax in sg.plot(one, "m.x", "a.force").axes] == [1, 0, 1, 0]


def test_ranges_hold_the_true_peak_under_filtered_noise():
    # Of 60 trials at 90%, from 47 to 59 succeed with a probability of 99.6%.
    assert 47 <= round(60 * coverage(*LAWS["Duffing"], True, False, seeds=60, draws=19)[2]) <= 59


@pytest.mark.parametrize(
    ("results", "options", "words"),
    [
        ({}, {}, "must map names"),
        ({"s": sg.Spring(1)}, {}, "has no doubt"),
        ({"s": 3}, {}, "without a block"),
        ({"t": springs([1])}, {}, "'t'"),
        ({"s": springs([1])}, {"level": 90}, "between 0 and 1"),
        ({"s": springs([1])}, {"draws": 5}, "at least"),
        ({"s": springs([1])}, {"draws": 10**6}, "limit"),
        ({"s": springs([1])}, {"draws": 30}, "gave 1 draw"),
    ],
)
def test_bad_requests_are_refused(results, options, words):
    with pytest.raises(sg.Error, match=words):
        sg.predict(oscillator("s"), results, forces=PUSH, **options)
