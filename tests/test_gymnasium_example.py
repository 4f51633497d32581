"""The Gymnasium example, against Gymnasium's own checker and the matrix exponential."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import linalg

import swaygraph as sg


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / "gymnasium_control.py"))


def closed_loop(gain, scale):
    """The floors' x and v. With both inputs held, the matrix exponential is exact over each step."""
    K = 1e3 * np.array([[2.0, -1, 0], [-1, 2, -1], [0, -1, 1]])  # per unit mass
    first, second = np.sqrt(linalg.eigvalsh(K)[:2])
    C = 0.04 / (first + second) * (first * second * np.eye(3) + K)
    A = np.zeros((9, 9))  # x, v, the actuator's force, its command, and the ground's acceleration
    A[:6, :6] = np.block([[np.zeros((3, 3)), np.eye(3)], [-K, -C]])
    A[3, 6], A[3:6, 8], A[6, 6:8] = -1 / 1000, -1, (-1 / 0.005, 1 / 0.005)
    transition, state, history = linalg.expm(0.01 * A), np.zeros(9), []
    for ground in scale * sg.el_centro()(0.01 * np.arange(1000)):
        state[7:] = np.clip(gain * state[3], -3000, 3000), ground
        state = transition @ state
        history.append(state[:6].copy())
    return np.array(history)


@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_the_environment(example):
    check_env(example["ShakenBuilding"](), skip_render_check=True)


def test_episodes_match_the_matrix_exponential(example):
    episodes, scale = example["main"](), np.random.default_rng(0).uniform(0.5, 1.5)
    for name, gain in (("no_control", 0), ("velocity_feedback", 3e4)):
        (observations, total), exact = episodes[name], closed_loop(gain, scale)
        assert (np.abs(observations - exact).max(axis=0) < 1e-4 * np.abs(exact).max(axis=0)).all()
        assert total == pytest.approx(-100 * np.sum(np.diff(exact[:, :3], prepend=0) ** 2), rel=1e-4)
    assert -episodes["velocity_feedback"][1] < -episodes["no_control"][1] / 2


def test_a_seed_repeats_its_episode(example):
    environment = example["ShakenBuilding"](duration=2)
    first, other, again = (example["episode"](environment, example["velocity_feedback"], seed)[0] for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)
