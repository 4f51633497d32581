import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import least_squares

import swaygraph as sg
from swaygraph.blocks.learned.network import ACTIVATIONS
from swaygraph.identification.ensemble import PAPER, Ensemble, Hyperparameters
from swaygraph.identification.fitting.marquardt import normal_equations, visit
from swaygraph.identification.samples import Samples, shows_offset
from tests.identification.duffing import RIG, SWEEP, sweep_test

GOOD = sg.Sine(19.26, 1.25, 20)


def test_network_generalises_and_is_repeatable():
    data = RIG.run(GOOD, seed=0)
    result = sg.train(data, hidden=(2, 2), members=10, seed=1)
    assert sg.nrmse(result.block, sweep_test()) < 0.01  # the paper's tolerance, on its good data
    assert result.error == min(result.errors) and len(result.members) == 10
    assert result.block.trained_range[0].tolist() == [data.d.min(), data.d.max()]
    assert sg.train(data, hidden=(2, 2), members=10, seed=1).block == result.block


@pytest.mark.parametrize("activation", ["tanh", "softplus", "relu"])
def test_one_step_is_a_damped_gauss_newton_step(activation):
    """Against SciPy's finite-difference Jacobian of the same network written in NumPy."""
    random, act = np.random.default_rng(0), ACTIVATIONS[activation]
    ensemble = Ensemble(Samples(*random.normal(size=(3, 300)), random.uniform(0.5, 2, 300)), (5, 3), activation)
    start, (*states, force, weight) = ensemble.start(random, 0.5), ensemble.rows

    def residual(theta):
        first, second, last = theta[:15].reshape(5, 3), theta[15:33].reshape(3, 6), theta[33:]
        hidden = act(second[:, :5] @ act(first[:, :2] @ states + first[:, 2:]) + second[:, 5:])
        return weight * (last[:3] @ hidden + last[3] - force)

    jacobian = least_squares(residual, start, max_nfev=1).jac
    ensemble.split(np.arange(300), 0)
    step = ensemble.descend(start, Hyperparameters(epochs=1))[0] - start
    gram, gradient = jacobian.T @ jacobian, -jacobian.T @ residual(start)
    dampings = 2.0 ** np.cumsum(np.arange(6))  # Nielsen's, after each rejected step
    assert min(np.abs(step - np.linalg.solve(gram + mu * np.eye(37), gradient)).max() for mu in dampings) < 1e-4


def misfit(ensemble, theta, rows):
    """The same network, written in NumPy."""
    values, (force, weight) = rows[:2], rows[2:]
    names = [ensemble.activations[0]] * (len(ensemble.widths) - 2) + [ensemble.activations[1]]
    for name, (inputs, width) in zip(names, itertools.pairwise(ensemble.widths)):
        layer, theta = theta[: (inputs + 1) * width].reshape(width, -1), theta[(inputs + 1) * width :]
        values = ACTIVATIONS[name](layer[:, :-1] @ values + layer[:, -1:])
    return weight * (values[0] - force)


def differences(ensemble, theta, rows):
    steps = 1e-6 * np.eye(len(theta))
    return np.array([misfit(ensemble, theta + h, rows) - misfit(ensemble, theta - h, rows) for h in steps]) / 2e-6


@pytest.mark.parametrize(
    ("hidden", "activation", "final"),
    [((3,), name, name) for name in ACTIVATIONS]
    + [((), "tanh", "identity"), ((1,), "tanh", "identity"), ((2, 2), "tanh", "identity")]
    + [((16, 16), "tanh", "identity"), ((90,), "elu", "tanh"), ((6, 5, 7, 4), "mish", "identity")],
)
def test_normal_equations_equal_differences_in_one_kernel_and_in_pieces(hidden, activation, final):
    random = np.random.default_rng(0)
    ensemble = Ensemble(Samples(*random.normal(size=(3, 150)), random.uniform(0.5, 2, 150)), hidden, activation, final)
    ensemble.split(np.arange(150), 0)
    theta = random.normal(0, 0.4, ensemble.size)
    residual, slopes = misfit(ensemble, theta, ensemble.rows), differences(ensemble, theta, ensemble.rows)
    point = visit(ensemble.fitted, theta, 1.0, slopes=True)
    gram, gradient = normal_equations(ensemble.fitted, point)
    assert point.cost == pytest.approx(residual @ residual, rel=1e-12)
    np.testing.assert_allclose(gram, slopes @ slopes.T, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(gradient, slopes @ residual, rtol=1e-6, atol=1e-6)


def test_the_papers_training_follows_trainlm():
    """Against its rule in NumPy: mu from 0.001 in factors of ten, until six steps fail on the held-out samples."""
    random = np.random.default_rng(0)
    d, v, noise = random.normal(size=(3, 60))
    ensemble = Ensemble(Samples(d, v, d + 0.3 * d**3 + v + noise, np.ones(60)), (2, 2))
    held, fitted = np.split(ensemble.rows, [12], axis=1)
    theta = start = ensemble.start(random, 1.0)
    mu, history = 1e-3, []
    while not history or len(history) - np.argmin(history) <= 6:
        residual, slopes = misfit(ensemble, theta, fitted), differences(ensemble, theta, fitted)
        while True:
            trial = theta - np.linalg.solve(slopes @ slopes.T + mu * np.eye(15), slopes @ residual)
            if np.sum(misfit(ensemble, trial, fitted) ** 2) < residual @ residual:
                break
            mu *= 10
        theta, mu = trial, mu / 10
        history.append(np.sum(misfit(ensemble, theta, held) ** 2))
    ensemble.split(np.arange(60), 12)
    best, least = ensemble.descend(start, PAPER)
    assert [least, np.sum(misfit(ensemble, best, held) ** 2)] == pytest.approx([min(history)] * 2, rel=1e-5)


def test_training_does_not_import_jax():
    code = (
        "import sys, swaygraph as sg\n"
        "sg.train(sg.drive(sg.Duffing(40, 10, 1), sg.Sine(1, 1, 3)), members=1)\n"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_units_and_a_sensor_offset_do_not_matter():
    data, test = RIG.run(SWEEP, seed=0), sweep_test()
    result = sg.train(sg.Measurement(data.dt, 1e-4 * data.d, 1e5 * (data.force + 7), 1e-4 * data.v), members=3)
    assert result.offset == pytest.approx(7e5, rel=0.02)
    assert abs(result.block.force(0.0, 0.0)) < 1e-6
    assert sg.nrmse(result.block, sg.Measurement(test.dt, 1e-4 * test.d, 1e5 * test.force, 1e-4 * test.v)) < 0.01


def test_equinox_module_is_the_same_function_and_a_learner():
    import jax

    result = sg.train(RIG.run(GOOD, seed=0), hidden=(4, 3), members=2)
    assert float(result.mlp(np.array([1.0, -2.0]))[0]) == pytest.approx(result.block.force(1.0, -2.0), rel=1e-4)
    assert not jax.config.jax_enable_x64
    campaign = sg.Campaign(sweep_test(), sg.Space(GOOD, scale=(0.5, 1)), 1, learner=result.mlp)
    assert campaign.learner == sg.Perceptron(hidden=(4, 3))


def test_hysteretic_data_are_called_so_and_friction_is_not():
    with pytest.warns(sg.Caution, match="hysteretic"):
        sg.train(sg.ShakeTable(sg.BoucWen.from_yield(60, 25, 0.2), 1, noise=0.03).run(sg.Chirp(20, 0.5, 2, 10), seed=0))
    sg.train(sg.DisplacementRig(sg.Spring(40) + sg.Coulomb(9), noise=0.03).run(sg.Chirp(1, 0.5, 2, 10), seed=0))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"data": []}, "empty"),
        ({"data": sg.Measurement(None, np.arange(50), np.arange(50))}, "quasi-static"),
        ({"data": sg.Measurement(0.1, np.arange(50), np.ones(50))}, "force is constant"),
        ({"hidden": (100, 100)}, "limit is 5,000"),
        ({"data": sg.Measurement(0.1, np.sin(np.arange(99) / 3), -np.sin(np.arange(99) / 3 + 0.5))}, "flipped"),
        ({"hidden": (0,)}, "at least 1"),
        ({"member": 3}, "Did you mean 'members'"),
    ],
)
def test_bad_input(keywords, message):
    with pytest.raises(sg.Error, match=message):
        sg.train(**{"data": sweep_test()} | keywords)


def test_no_offset_is_found_away_from_rest():
    t = 0.01 * np.arange(2000)
    x = 0.02 * np.sin(1.3 * t + 0.3 * t**2)
    test = sg.Measurement(0.01, x + 0.05, 1e5 * x + 5e3 * np.gradient(x, 0.01))
    result = sg.train(test, members=3)
    assert result.offset == 0
    assert sg.nrmse(result.block, test) < 0.02


def test_an_offset_shows_through_tests_that_overlap():
    tests = [sg.Measurement(1, ends, [0, 1]) for ends in ([3, 5], [0.01, 2], [1, 4], [7, 8], [-3, -2])]
    assert shows_offset(tests).tolist() == [True, True, True, False, False]


def duffing(amplitude, offset=0.0, noise=0.01):
    t = 0.01 * np.arange(2000)
    d, v = amplitude * np.sin(2 * t + 0.2 * t**2), amplitude * (2 + 0.4 * t) * np.cos(2 * t + 0.2 * t**2)
    force = 1e5 * d + 2e8 * d**3 + 3e3 * v
    return sg.Measurement(0.01, d, force + offset + np.random.default_rng(0).normal(0, noise * force.std(), len(t)))


def test_each_test_has_its_own_offset():
    result = sg.train([duffing(0.02, 400), duffing(0.01, -100), duffing(0.015)], members=3)
    assert result.offsets == pytest.approx([400, -100, 0], abs=5)
    assert sg.nrmse(result.block, duffing(0.02, noise=0)) < 0.005


def test_the_error_of_a_list_is_the_worst_tests():
    result = sg.train([duffing(0.02, noise=0.1), duffing(0.002, noise=0.001)], members=3)
    assert result.error == pytest.approx(0.1, rel=0.05)  # the noise on the first
