"""Matrix structures and their damping, against scipy.signal.lsim and scipy.linalg.eigh."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, sparse

import swaygraph as sg
from tests.blocks.reference import QUAKE, error

NORTH = sg.Signal(sg.el_centro().values[400:701], 0.02)


def exact(M, C, K, loads, *signals):
    """x and x'' of M x'' + C x' + K x = loads @ signals, which is exact for straight lines between samples."""
    size, inverse = len(M), np.linalg.inv(M)
    A = np.block([[0 * M, np.eye(size)], [-inverse @ K, -inverse @ C]])
    B = np.vstack([0 * loads, inverse @ loads])
    system = A, B, np.vstack([np.eye(size, 2 * size), A[size:]]), B
    return np.hsplit(signal.lsim(system, np.column_stack([s.values for s in signals]), QUAKE.t)[1], 2)


def chain(size, k):
    return k * (np.diag([2.0] * (size - 1) + [1.0]) - np.eye(size, k=1) - np.eye(size, k=-1))


def ratios(M, C, K):
    squares, shapes = linalg.eigh(K, M)
    return np.diag(shapes.T @ C @ shapes) / (2 * np.sqrt(squares))


def run_of(structure, **loading):
    return sg.simulate(sg.Model().add("s", structure), **(loading or {"ground": QUAKE}))


@given(st.integers(2, 8), st.integers(0, 1000), st.sampled_from([np.array, sparse.coo_matrix]), st.integers(-12, 7))
def test_full_matrices_in_two_directions_with_a_force(size, seed, form, decade):
    random = np.random.default_rng(seed)
    M, C, K = (10.0**decade * w * (np.eye(size) + np.cov(random.normal(size=(size, 9)))) for w in (1, 0.5, 200))
    east, north = random.normal(size=(2, size))
    structure = sg.Structure(form(M), form(C), form(K), influence={"x": east, "y": north})
    run = run_of(structure, ground={"x": QUAKE, "y": NORTH}, forces={"s.dof2": NORTH.scaled(10.0**decade)})
    x, a = exact(M, C, K, np.column_stack([-M @ east, 10.0**decade * np.eye(size)[1] - M @ north]), QUAKE, NORTH)
    assert error(run["s.x"], x) < 1e-4
    assert error(run["s.dof1.a_abs"], a[:, 0] + east[0] * QUAKE.values + north[0] * NORTH.values) < 1e-3
    assert run.energy.imbalance < 1e-3


def test_a_large_sparse_consistent_mass_matrix():
    size = 320
    M, K = (4 * np.eye(size) + np.eye(size, k=1) + np.eye(size, k=-1)) / 6, chain(size, 400)
    structure = sg.Structure(sparse.csr_array(M), sg.Rayleigh(0.05, hz=(0.5, 3)), sparse.csr_array(K), influence=1)
    x, _ = exact(M, structure.C.toarray(), K, -M.sum(axis=1, keepdims=True), QUAKE)
    assert error(run_of(structure)["s.x"], x) < 1e-4


def test_devices_attach_to_named_coordinates_and_each_copy_is_its_own():
    M, K = np.diag([2.0, 1.0]), chain(2, 90)
    frame = sg.Structure([2, 1], None, K, names=["first", "roof"], influence=1)
    model = sg.Model().add("bare", frame).add("s", frame)
    model.add("device", sg.Damper(3) + sg.Inerter(0.5), between=("s.first", "s.roof"))
    run, link, loads = sg.simulate(model, ground=QUAKE), np.array([[1, -1], [-1, 1]]), -np.array([[2.0], [1.0]])
    assert error(run["s.x"], exact(M + 0.5 * link, 3 * link, K, loads, QUAKE)[0]) < 1e-4
    assert error(run["bare.x"], exact(M, 0 * M, K, loads, QUAKE)[0]) < 1e-4
    assert np.abs(run.energy.dissipated["bare"]).max() < 1e-3 * run.energy.stored["bare"].max()


@pytest.mark.parametrize("damping", [sg.Rayleigh(0.05), sg.Modal(0.05)], ids=repr)
def test_a_massless_rotation_is_condensed(damping):
    """A cantilever with a tip mass has the stiffness 3 EI / L^3, and its tip turns by 3 x / (2 L)."""
    EI, L = 100, 2
    K = EI / L**3 * np.array([[4 * L**2, -6 * L], [-6 * L, 12]])
    run = run_of(sg.Structure([0, 1], damping, K, names=["turn", "tip"], influence=[0, 1]))
    k = np.array([[3 * EI / L**3]])
    x = exact(np.eye(1), 0.1 * np.sqrt(k), k, -np.eye(1), QUAKE)[0][:, 0]
    assert error(run["s.tip.x"], x) < 1e-4
    assert error(run["s.turn.x"], 1.5 * x / L) < 1e-4
    assert run.energy.imbalance < 1e-3


def test_free_vibration():
    run = run_of(sg.Structure(1, None, 4, x0=0.3, v0=-1), duration=10)
    assert error(run["s.dof1.x"], 0.3 * np.cos(2 * run.t) - 0.5 * np.sin(2 * run.t)) < 1e-4


@pytest.mark.parametrize("size", [4, 300])
def test_damping_ratios(size):
    M, K = np.diag(np.linspace(2, 1, size)), chain(size, 900)
    assert ratios(M, sg.Rayleigh(0.03, modes=(1, 3)).matrix(M, K).toarray(), K)[[0, 2]] == pytest.approx(0.03)
    assert ratios(M, sg.Modal([0.01, 0.02, 0.05]).matrix(M, K), K) == pytest.approx([0.01, 0.02] + [0.05] * (size - 2))
    hz = np.sqrt(linalg.eigvalsh(K, M)[[1, 3]]) / (2 * np.pi)
    assert ratios(M, sg.Rayleigh(0.03, hz=hz).matrix(M, K).toarray(), K)[[1, 3]] == pytest.approx(0.03)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sg.Structure([1, -1], None, np.eye(2)), "mass of 'dof2' is -1"),
        (lambda: sg.Structure([0, 0], None, np.eye(2)), "mass of 'dof1' is 0"),
        (lambda: sg.Structure([[1, 2], [2, 1]], None, np.eye(2)), "not positive definite"),
        (lambda: sg.Structure([[1, 0.5], [0, 1]], None, np.eye(2)), "not symmetric"),
        (lambda: sg.Structure(np.ones((2, 3)), None, np.eye(2)), "M must be a square matrix"),
        (lambda: sg.Structure([1, 1], None, np.eye(3)), "K has 3"),
        (lambda: sg.Structure([1, 1], 0.05, np.eye(2)), "C is one number"),
        (lambda: sg.Structure([1, 1], None, sparse.diags([1, np.nan])), "K holds NaN"),
        (lambda: sg.Structure([1, 1], None, np.eye(2), names=["a", "a"]), "'a' is used twice"),
        (lambda: sg.Structure([1, 1], None, np.eye(2), names=["a", "b.c"]), "without a dot"),
        (lambda: sg.Structure([1, 1], None, np.eye(2), influence=[1, 0, 0]), "influence"),
        (lambda: sg.Structure([1, 1], None, np.eye(2), influence={"north": [1, 0]}), "'north'"),
        (lambda: sg.Structure([1, 0], None, [1, 0]), "does not hold"),
        (lambda: sg.Structure([1, 0], [0, 1], chain(2, 1)), "'dof2' has no mass"),
        (lambda: sg.Modal(5), "give 0.05"),
        (lambda: sg.Rayleigh(0.05, mode=(1, 2)), "Did you mean 'modes'"),
        (lambda: sg.Rayleigh(0.05, (1, 3)).matrix([1, 1], [1, 2]), "no mode 3"),
        (lambda: sg.Rayleigh(0.05).matrix([1, 1], [[1, -1], [-1, 1]]), "moves freely"),
        (lambda: sg.Modal(0.05).matrix([1, 1], [1, -2]), "unstable"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(sg.Error, match=message):
        build()


def test_slips_in_the_matrices_are_refused():
    K = np.array([[2.0, -1], [-1, 1]])
    with pytest.raises(sg.Error, match="K holds only one triangle"):
        sg.Structure([1, 1], None, np.triu(K))
    with pytest.raises(sg.Error, match=r"Modal\(0.02\)"):
        sg.Structure([1, 1], 0.02, K)
    assert sg.Structure([1, 1], 0, K).C is None
    with pytest.raises(sg.Error, match="from 0 to 1"):
        sg.TMD(1, 1, 10)


@pytest.mark.parametrize(
    "shake",
    [
        lambda model: sg.simulate(model, ground=QUAKE),
        lambda model: sg.simulate(model, ground={"z": QUAKE}),
        lambda model: sg.sweep(model, ground=QUAKE, scales=[1, 2], peaks="m.x"),
        lambda model: sg.stepped_sine(model, 1, 1),
        lambda model: sg.frequency_response(model),
        lambda model: sg.linearise(model, "ground.a_y"),
        lambda model: sg.modes(model).effective_mass(),
    ],
)
def test_a_structure_without_an_influence_cannot_be_shaken(shake):
    model = sg.Model().add("s", sg.Structure([1, 1], sg.Modal(0.05), chain(2, 90))).add("m", sg.Mass(1))
    with pytest.raises(sg.Error, match=r"'s'.*influence=1"):
        shake(model.add("link", sg.Spring(9) + sg.Damper(1), between=("s.dof2", "m")))


def test_a_structure_without_an_influence_takes_forces_and_is_stored(tmp_path):
    structure = sg.Structure(1, None, 4)
    run = run_of(structure, forces={"s.dof1": sg.Step(4)}, duration=5)
    assert error(run["s.dof1.x"], 1 - np.cos(2 * run.t)) < 1e-4
    structure.save(tmp_path / "s.toml")
    assert sg.load(tmp_path / "s.toml") == structure
    assert structure.influence is None
