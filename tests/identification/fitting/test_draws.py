import pickle

import equinox as eqx
import jax
import numpy as np
import pytest

import swaygraph as sg
from benchmarks.memory_doubt import case, scores

CHIRP = sg.Chirp(0.02, 0.2, 1, 10)
BEARING = sg.BoucWen.from_yield(k=2e6, fy=8e3, hardening=0.1, n=1.5)
DUFFING = sg.Duffing(k=1e5, k3=1e8, c=1e4)


def measured(block, seed=0):
    exact = sg.drive(block, CHIRP, dt=0.02)
    noise = 0.02 * exact.force.std() * np.random.default_rng(seed).normal(size=len(exact))
    return sg.Measurement(exact.dt, exact.d, exact.force + noise, exact.v)


def values(blocks):
    return np.array([list(block.parameters().values()) for block in blocks])


def assert_fit_as_well(result, test, count=12):
    draws = result.draws(count, seed=1)
    assert max(sg.nrmse(block, test) for block in draws) < 1.1 * sg.nrmse(result.block, test)
    forces = np.array([sg.drive(block, test).force for block in draws])
    # p parameters on N samples leave the force uncertain by sqrt(p / N) of the noise, and p is at least 2.
    assert forces.std(axis=0).mean() > 0.5 * 0.02 * test.force.std() * (2 / len(test)) ** 0.5
    return draws


def test_draws_of_a_linear_fit_have_the_covariance_of_least_squares():
    test = measured(DUFFING)
    columns = np.column_stack([test.d, test.d**3, test.v])
    best, (squares,), *_ = np.linalg.lstsq(columns, test.force)
    covariance = squares / (len(test) - 3) * np.linalg.inv(columns.T @ columns)
    drawn = values(sg.fit(sg.Duffing, test).draws(1500)) - best
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), drawn.T)
    np.testing.assert_allclose(whitened @ whitened.T / 1500, np.eye(3), atol=0.12)


@pytest.mark.parametrize(
    ("truth", "form"),
    [
        (BEARING, sg.BoucWen),
        (BEARING, [sg.BoucWen, sg.Damper]),  # the dashpot ends on its bound
        (sg.Series(sg.Spring(1e5), sg.Damper(3e4)), sg.Series(sg.Spring(2e5), sg.Damper(2e4))),
    ],
)
def test_each_draw_fits_about_as_well_as_the_best(truth, form):
    test = measured(truth)
    assert_fit_as_well(sg.fit(form, test), test)


def test_what_the_data_cannot_determine_varies_widely():
    test = measured(sg.Duffing(k=1e5, k3=0, c=1e4))
    with pytest.warns(match="cannot determine"):
        result = sg.fit([sg.Spring, sg.Spring, sg.Damper], test)
    first, second, _ = values(assert_fit_as_well(result, test, 40)).T
    assert first.std() > 1e4 and (first + second).std() < 500


def test_a_test_that_never_yields_leaves_the_yield_force_open():
    test = measured(sg.Spring(1e5))
    with pytest.warns(match="never yields"):
        result = sg.fit(sg.Bilinear, test)
    strengths = [block.fy for block in assert_fit_as_well(result, test, 60)]
    assert min(strengths) < 10 * test.force.max() and max(strengths) > 100 * test.force.max()


def test_draws_keep_within_bounds():
    result = sg.fit(sg.BoucWen.from_yield, measured(BEARING), bounds={"n": (1.5, 1.51)})
    assert all(1.5 <= block.n <= 1.51 for block in result.draws(50))


def test_draws_of_a_network_part_beyond_the_data():
    test = measured(DUFFING)
    draws = assert_fit_as_well(sg.train(test, members=3), test)
    inside, outside = np.std([block.force(np.array([0.01, 0.04]), np.zeros(2)) for block in draws], axis=0)
    assert outside > 10 * inside
    assert all(block.force(0.0, 0.0) == pytest.approx(0, abs=1e-6) for block in draws)


def test_draws_of_a_block_with_memory():
    test = measured(BEARING)
    with pytest.warns(sg.Caution, match="one amplitude"):
        result = sg.train_memory(test, damage=False, symmetric=True, members=1, steps=20)
    assert_fit_as_well(result, test)


def test_draws_of_a_memory_allow_for_what_one_amplitude_does_not_show():
    test, shakings = case("pinched", "one amplitude", seed=5)
    with pytest.warns(sg.Caution, match="one amplitude"):
        result = pickle.loads(pickle.dumps(sg.train_memory(test)))
    assert sum(held for held, _, _ in scores(result, shakings, seed=0)) >= 2


def test_draws_of_a_module_keep_its_class_through_pickling():
    test = measured(DUFFING)
    result = sg.fit(eqx.nn.MLP(2, 1, 4, 1, jax.numpy.tanh, key=jax.random.key(0)), test, steps=20)
    draws = assert_fit_as_well(pickle.loads(pickle.dumps(result)), test, 6)
    assert all(isinstance(block.module, eqx.nn.MLP) for block in draws)


def test_a_calibration_draws_models():
    model = sg.Model().add("m", sg.Mass(1)).add("s", sg.Spring(40) + sg.Damper(1), between=("ground", "m"))
    quake = sg.Chirp(1, 0.5, 2, 10).sampled(0.02)
    x = sg.simulate(model, ground=quake)["m.x"]
    result = sg.calibrate(model, ["s"], {"m.x": x + 1e-3 * np.random.default_rng(0).normal(size=len(x))}, ground=quake)
    drawn = values([each["s"] for each in pickle.loads(pickle.dumps(result)).draws(200)])
    np.testing.assert_allclose(drawn.std(axis=0), list(result.stderr.values()), rtol=0.2)


def test_a_seed_repeats_the_draws_also_after_pickling():
    result = sg.fit(sg.BoucWen, measured(BEARING))
    first = values(result.draws(5, seed=3))
    np.testing.assert_array_equal(values(pickle.loads(pickle.dumps(result)).draws(5, seed=3)), first)
    assert not np.array_equal(values(result.draws(5, seed=4)), first)


@pytest.mark.parametrize(
    ("count", "seed", "words"), [(0, 0, "count"), (2.5, 0, "whole"), (10**9, 0, "limit"), (2, -1, "seed")]
)
def test_bad_requests_are_refused(count, seed, words):
    with pytest.raises(sg.Error, match=words):
        sg.fit(sg.Duffing, measured(DUFFING)).draws(count, seed=seed)
