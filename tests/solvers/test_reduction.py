"""Large structures, which run in a basis. Expected values come from SciPy on the whole matrices."""

import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal, sparse
from scipy.integrate import solve_ivp

import swaygraph as sg
from swaygraph.blocks.structure import basis
from tests.blocks.beams import beam, frame

DT = 0.01
T = DT * np.arange(121)
SHAKING = np.append(0, np.convolve(np.random.default_rng(1).normal(size=122), [1, 2, 1], "valid"))
QUAKE = sg.Signal(SHAKING, DT)


@pytest.fixture(params=["modes", "ritz"])
def either(request, monkeypatch):
    """A small structure gets Ritz vectors too, so that SciPy can keep up."""
    if request.param == "ritz":
        monkeypatch.setattr(basis, "FEW", 0)
    return request.param


def error(values, expected):
    return (np.abs(values - expected).max(axis=0) / np.abs(expected).max(axis=0)).max()


def slab(rows=12, columns=20, seed=0):
    """M and K of a grid of unequal masses and springs that is held along one edge."""
    rng, size = np.random.default_rng(seed), rows * columns
    along, across = (sparse.eye_array(n) - sparse.eye_array(n, k=-1) for n in (columns, rows))
    links = sparse.vstack(
        [sparse.kron(sparse.eye_array(rows), along), sparse.kron(across.tocsr()[1:], sparse.eye_array(columns))]
    )
    K = links.T @ sparse.diags_array(rng.uniform(1e7, 3e7, links.shape[0])) @ links
    M = sparse.diags_array(rng.uniform(500, 1500, size)) + 30 * (
        sparse.eye_array(size, k=1) + sparse.eye_array(size, k=-1)
    )
    return M.tocsr(), K.tocsr()


def row(size, factors):
    found = np.zeros(size)
    found[[*factors]] = [*factors.values()]
    return found


def point(factors):
    return {f"s.dof{i + 1}": factor for i, factor in factors.items()}


def by_scipy(M, C, K, ends, law, states=0, x0=0, times=T, load=lambda t: 0, rtol=1e-8):
    """x, a_abs and the devices' forces under `SHAKING`. `law(d, v, z)` gives those forces and the rates of z."""
    size, inverse = M.shape[0], np.linalg.inv(M.toarray())
    B = np.array([row(size, each) for each in ends])

    def motion(t, y):
        x, v, z = y[:size], y[size : 2 * size], y[2 * size :]
        forces, rates = law(B @ x, B @ v, z)
        return inverse @ (load(t) - K @ x - C @ v - forces @ B), forces, rates

    def rates(t, y):
        a_abs, _, own = motion(t, y)
        return np.concatenate([y[size : 2 * size], a_abs - np.interp(t, T, SHAKING), own])

    found = [np.concatenate([x0 + np.zeros(size), np.zeros(size + states)])]
    for span in itertools.pairwise(times):
        found.append(solve_ivp(rates, span, found[-1], "DOP853", rtol=rtol, atol=1e-3 * rtol).y[:, -1])
    a_abs, forces, _ = zip(*map(motion, times, found))
    return np.array(found)[:, :size], np.array(a_abs), np.array(forces)


def structure(M, C, K, **more):
    return sg.Model().add("s", sg.Structure(M, C, K, influence=1, **more))


def is_reduced(run):
    return bool(run._routes.first.plan.circuit.reduced)


ENDS = [{19: 0.8, 139: 0.6}, {70: -1.0, 236: 1.0}]


def damped(M, C, K, c=4e5, **more):
    model = structure(M, C, K, **more)
    for i, end in enumerate(ENDS):
        model.add(f"d{i}", sg.Viscous(c=c, exponent=0.5, k=4e7), between=("ground", point(end)))
    return model


def dampers(d, v, z):
    return z, 4e7 * (v - z * np.abs(z) / 4e5**2)


@pytest.fixture(scope="module")
def rayleigh():
    M, K = slab()
    C = 0.3 * M + 2e-4 * K
    return (M, C, K), by_scipy(M, C, K, ENDS, dampers, 2, times=np.linspace(0, T[-1], 4 * len(T) - 3))


def check(run, expected, devices):
    x, a_abs, forces = expected
    assert error(run["s.x"], x) < 1e-4
    assert error(run["s.a_abs"], a_abs) < 1e-3
    assert error(np.column_stack([run[f"{name}.force"] for name in devices]), forces) < 1e-3


def test_dampers_on_sums_of_coordinates(either, rayleigh):
    matrices, expected = rayleigh
    run = sg.simulate(damped(*matrices), ground=QUAKE)
    assert is_reduced(run)
    check(run, [each[::4] for each in expected], ["d0", "d1"])
    assert run.energy.imbalance < 1e-4
    assert run.verify().error < 1e-4
    assert "peak s.dof" in repr(run)


def test_peaks_between_samples(either):
    M, K = slab()
    run, fine = sg.simulate(structure(M, 2e-4 * K, K), ground=QUAKE), np.linspace(0, T[-1], 100 * len(T) - 99)
    squares, shapes = linalg.eigh(K.toarray(), M.toarray())
    A = np.block([[0 * K.toarray(), np.eye(240)], [-np.diag(squares), -2e-4 * np.diag(squares)]])
    B, read = np.append(np.zeros(240), -shapes.T @ M.sum(axis=1))[:, None], shapes[[0, 1, 19]]
    outputs = np.vstack([np.hstack([read, 0 * read]), read @ A[240:]])
    expected = signal.lsim((A, B, outputs, np.zeros((6, 1))), np.interp(fine, T, SHAKING), fine)[1]
    peaks = [run.peak(f"s.dof{i}.{port}") for port in ("x", "a_abs") for i in (1, 2, 20)]
    assert peaks == pytest.approx(np.abs(expected).max(axis=0), rel=1e-4)
    assert run.peak("s.x") >= peaks[2]


def test_damping_that_stirs_what_no_load_reaches(either):
    """Two equal wings are shaken alike, and only the dashpots in one of them make them move apart."""
    M, K = (sparse.block_diag([each] * 2, "csr") for each in slab(6, 20))
    tie = row(240, {19: 1, 139: -1})
    K = K + 1e6 * sparse.csr_array(np.outer(tie, tie))
    C = (
        1e-4 * K
        + sparse.diags_array(row(240, {15: 2e5, 58: 1e5}))
        + sparse.diags_array(np.arange(240) < 120, dtype=float) @ M
    )
    C = (C + C.T) / 2
    run = sg.simulate(structure(M, C, K), ground=QUAKE)
    x, a_abs, _ = by_scipy(M, C, K, [{0: 1}], lambda d, v, z: (0 * d, z))
    assert is_reduced(run)
    assert error(run["s.x"], x) < 1e-4
    assert error(run["s.a_abs"], a_abs) < 1e-3


@pytest.fixture(scope="module")
def pounding():
    M, K = slab(6, 20)
    C, pattern = 0.3 * M + 2e-4 * K, row(120, {100: 3e4})

    def stop(d, v, z):
        return 2e9 * (d - np.clip(d, -2e-3, 2e-3)), z

    def load(t):
        return pattern * np.sin(2 * np.pi * 17 * t)

    return (M, C, K), by_scipy(M, C, K, [{19: 1}], stop, times=T[:41], load=load, rtol=1e-11)


def test_a_stiff_stop_and_a_harmonic_force(either, pounding):
    matrices, expected = pounding
    model = structure(*matrices).add("stop", sg.Gap(k=2e9, gap=2e-3, side="both"), between=("ground", "s.dof20"))
    run = sg.simulate(model, ground=QUAKE, forces={"s.dof101": sg.Sine(3e4, 17, 2)}, duration=0.4, dt=DT)
    assert is_reduced(run)
    assert expected[2].any()
    check(run, expected, ["stop"])


@pytest.mark.parametrize(("k", "reduced"), [(1e9, True), (1e16, False)])
def test_stiff_links(k, reduced):
    """One that is all but rigid goes back to the whole matrices. It is checked against the constraint that it is."""
    M, K = slab(4, 20)
    tie = row(80, {19: 1, 70: -1})
    model = structure(M, 2e-4 * K, K).add("link", sg.Spring(k) + sg.Damper(1e-5 * k), between=("s.dof20", "s.dof71"))
    run, link = sg.simulate(model, ground=QUAKE), np.outer(tie, tie) * reduced
    free = np.eye(80) if reduced else linalg.null_space([tie])
    m, c, s = (free.T @ each @ free for each in (M.toarray(), 2e-4 * K + 1e-5 * k * link, K + k * link))
    A = np.block([[0 * m, np.eye(len(m))], [-np.linalg.solve(m, s), -np.linalg.solve(m, c)]])
    B = np.append(np.zeros(len(m)), -free.T @ np.ones(80))[:, None]
    x = signal.lsim((A, B, np.hstack([free, 0 * free]), np.zeros((80, 1))), SHAKING, T)[1]
    assert is_reduced(run) == reduced
    assert error(run["s.x"], x) < 1e-4


def test_a_start_under_static_load(either):
    M, K = slab()
    C, weight = 0.3 * M + 2e-4 * K, row(240, {77: 2e5})
    x0 = np.linalg.solve(K.toarray(), weight + 1e3 * np.random.default_rng(2).random(240))
    model = structure(M, C, K, x0=x0).add("spring", sg.Duffing(k=1e6, k3=1e11), between=("ground", "s.dof20"))
    run = sg.simulate(model, ground=QUAKE, forces={"s.dof78": sg.Constant(2e5)})
    expected = by_scipy(M, C, K, [{19: 1}], lambda d, v, z: (1e6 * d + 1e11 * d**3, z), x0=x0, load=lambda t: weight)
    check(run, expected, ["spring"])


def test_going_on_from_a_state(either, rayleigh):
    matrices, (x, *_) = rayleigh
    model = damped(*matrices)
    half = pickle.loads(pickle.dumps(sg.simulate(model, ground=QUAKE, duration=0.6).final))
    assert half["s.dof20.x"] == pytest.approx(x[240, 19], abs=1e-4 * np.abs(x[:, 19]).max())
    rest = sg.simulate(model, ground=QUAKE, start=half)
    assert is_reduced(rest)
    assert error(rest["s.x"], x[240::4]) < 2e-4
    stepper = sg.Simulator(model, DT, outputs=["s.dof20.x"], ground=QUAKE)
    stepper.state = half
    assert error(np.array([stepper.step()[0] for _ in range(10)]), x[244:284:4, 19]) < 2e-4
    assert error(sg.simulate(model, ground=QUAKE, start=stepper.state)["s.dof20.x"], x[280::4, 19]) < 2e-4


def test_a_basis_is_reused_and_leaves_no_trace(rayleigh, monkeypatch):
    monkeypatch.setattr(basis, "FEW", 0)
    matrices, (x, *_) = rayleigh
    model = damped(*matrices, c=1e5)
    other = sg.simulate(model, ground=QUAKE.scaled(2))
    other["s.a_abs"]  # which takes larger bases
    fresh = sg.simulate(damped(*matrices), ground=QUAKE)["s.dof20.x"]
    monkeypatch.delattr(basis.Bases, "deflections")
    changes = {"d0.c": 4e5, "d1.c": 4e5}
    assert np.array_equal(sg.simulate(model.with_parameters(changes), ground=QUAKE)["s.dof20.x"], fresh)
    table = sg.sweep(
        model.with_parameters({"d1.c": 4e5}),
        ground=QUAKE,
        parameters={"d0.c": [1e5, 4e5]},
        peaks=["s.dof20.x"],
        workers=1,
    )
    assert table["s.dof20.x"].values.flat[1] == pytest.approx(np.abs(x[:, 19]).max(), rel=1e-4)


def test_a_frame_with_a_device_on_massless_coordinates(either):
    """With damping on its stiffness, a massless coordinate follows a first-order equation."""
    M, K, r = frame(70, 0.0)
    heavy, C, end = np.diag(M) > 0, 0.1 * M + 2e-3 * K, {3: 1.0, 14: 2.0, 18: -1.0}
    model = sg.Model().add("s", sg.Structure(M, C, K, influence=r))
    run = sg.simulate(model.add("d", sg.Spring(2e7), between=("ground", point(end))), ground=QUAKE)
    b, size, count = row(len(M), end), len(M), heavy.sum()
    stiff, pick = K + 2e7 * np.outer(b, b), np.eye(size)[heavy]
    left = np.block([[pick, np.zeros((count, count))], [C, pick.T @ M[heavy][:, heavy]]])
    A = np.linalg.solve(left, np.block([[0 * pick, np.eye(count)], [-stiff, 0 * pick.T]]))
    B = np.linalg.solve(left, np.append(np.zeros(count), -M @ r))[:, None]
    x = signal.lsim((A, B, np.eye(size, size + count), np.zeros((size, 1))), SHAKING, T)[1]
    assert is_reduced(run)
    assert error(np.column_stack([run[f"s.dof{i + 1}.x"] for i in range(0, 60)]), x[:, :60]) < 1e-4
    assert error(run["d.force"], 2e7 * x @ b) < 1e-3


def test_a_free_structure_on_a_bearing(either):
    M, K = slab()
    K = K - sparse.diags_array(K.sum(axis=1))
    model = structure(M, 2e-4 * K, K).add("b", sg.Duffing(k=3e6, k3=1e10, c=1e5), between=("ground", "s.dof1"))
    expected = by_scipy(M, 2e-4 * K, K, [{0: 1}], lambda d, v, z: (3e6 * d + 1e10 * d**3 + 1e5 * v, z))
    check(sg.simulate(model, ground=QUAKE), expected, ["b"])


@settings(max_examples=5)
@given(st.integers(0, 199), st.floats(1, 300))
def test_a_load_on_any_coordinate_of_a_fine_beam(place, hz):
    """Each undamped mode's response to a sine from rest has a closed form."""
    M, K = beam(100, None, length=10, EI=1e7, m=100)
    inverses, shapes = linalg.eigh(M.toarray(), K.toarray())
    natural, w = inverses**-0.5, 2 * np.pi * hz
    run = sg.simulate(structure(M, None, K), forces={f"s.dof{place + 1}": sg.Sine(1e3, hz, 0.2)}, dt=1e-3)
    t = run.t[:, None]
    x = 1e3 * shapes[place] * (np.sin(w * t) - w / natural * np.sin(natural * t)) / (1 - (w / natural) ** 2) @ shapes.T
    assert error(run["s.x"], x) < 1e-4


def test_a_fine_mesh_of_round_dimensions_is_damped():
    """Its few digits are no rounding. The first mode of a beam on two pins has w = pi^2 sqrt(EI / (m L^4))."""
    kept = np.r_[1:800, 801]
    M, K = (each[kept][:, kept] for each in beam(400, None, free=True, length=50, EI=1e10, m=2500))
    w, shape = np.pi**2 * np.sqrt(1e10 / 2500) / 2500, sparse.linalg.eigsh(K, 1, M, sigma=0)[1][:, 0]
    assert shape @ sg.Rayleigh(0.005).matrix(M, K) @ shape / (2 * w) == pytest.approx(0.005, rel=1e-4)


def test_too_many_devices_on_a_large_mesh_are_refused():
    M, K = slab(3, 7000)
    model = structure(M, None, K)
    for i in range(520):
        model.add(f"d{i}", sg.Damper(1e3), between=("ground", f"s.dof{40 * i + 1}"))
    with pytest.raises(sg.Error, match=r"'s' has 21,000 coordinates.* 4,000 shapes"):
        sg.simulate(model, ground=QUAKE)


CHAIN = 2 * np.eye(3) - np.eye(3, k=1) - np.eye(3, k=-1)


@pytest.mark.parametrize(
    ("M", "K", "message"),
    [
        ([1, 1, 1], CHAIN + np.diag([0, 0.1], 1), "K is not symmetric.* between 'b' and 'c'"),
        ([1, 1, 1], np.triu(CHAIN), "only one triangle.* between 'a' and 'b'"),
        (np.eye(3) + np.diag([0, 0.1], 1), CHAIN, "M is not symmetric.* between 'b' and 'c'"),
        ([1, 1, 1], CHAIN - np.diag([0, 3, 0]), "indefinite.* 'b'"),
        ([1, 1, 1], [[1, 0, 0], [0, 1, 2], [0, 2, 1]], "indefinite.* '[bc]'"),
        ([[1, 0, 0], [0, 1, 1], [0, 1, 1]], CHAIN, "not positive definite.* '[bc]'"),
        ([1, 0, 0], [[1, 0, 0], [0, 1, -1], [0, -1, 1]], "does not hold '[bc]'.* mechanism"),
        ([1, 1, 1], [[1, 0, 0], [0, 1, -1], [0, -1, 1]], "mechanism.* s.[bc]"),
    ],
)
def test_faulty_matrices_name_a_coordinate(M, K, message):
    with pytest.raises(sg.Error, match=message):
        sg.simulate(sg.Model().add("s", sg.Structure(M, None, K, names=[*"abc"], influence=1)), ground=QUAKE)


def test_an_element_may_hold_a_mechanism():
    model = structure([1, 1], None, [50, 0]).add("spring", sg.Spring(50), between=("ground", "s.dof2"))
    expected = signal.lsim(([-1], [1, 0, 50]), SHAKING, T)[1]
    assert error(sg.simulate(model, ground=QUAKE)["s.dof2.x"], expected) < 1e-4


def test_a_static_start_stays_loaded(either):
    M, K = slab()
    C, weight = 0.3 * M + 2e-4 * K, row(240, {77: 2e5})
    model = structure(M, C, K).add("spring", sg.Spring(1e6), between=("ground", "s.dof20"))
    run = sg.simulate(model, ground=QUAKE, start=sg.static(model, forces={"s.dof78": 2e5}))
    x0 = np.linalg.solve(K.toarray() + np.diag(row(240, {19: 1e6})), weight)
    assert is_reduced(run)
    check(run, by_scipy(M, C, K, [{19: 1}], lambda d, v, z: (1e6 * d, z), x0=x0, load=lambda t: weight), ["spring"])


def test_a_structure_on_a_base(either):
    """The base is one more coordinate of the whole matrices."""
    M, K = slab(6, 20)
    model = sg.Model().add("base", sg.Mass(3e4)).add("b", sg.Duffing(k=3e6, k3=1e10), between=("ground", "base"))
    run = sg.simulate(model.add("s", sg.Structure(M, 2e-4 * K, K, influence=1), between="base"), ground=QUAKE)
    relative = sparse.hstack([sparse.eye_array(120), -np.ones((120, 1))])
    whole, mass = relative.T @ K @ relative, sparse.block_diag([M, [[3e4]]])
    x, a_abs, _ = by_scipy(mass, 2e-4 * whole, whole, [{120: 1}], lambda d, v, z: (3e6 * d + 1e10 * d**3, z))
    assert is_reduced(run)
    assert error(np.column_stack([run["s.x"], run["base.x"]]), x) < 1e-4
    assert error(run["s.a_abs"], a_abs[:, :120]) < 1e-3


@pytest.mark.parametrize("count", [1, 6])
def test_dashpots_without_a_brace(count):
    """One takes error control, and many take impulses."""
    M, K = slab(4, 20)
    C, ends = 0.3 * M + 2e-4 * K, [{19 + 9 * i: 0.8, 5 + i: -0.6} for i in range(count)]
    model, names = structure(M, C, K), [f"d{i}" for i in range(count)]
    for name, end in zip(names, ends):
        model.add(name, sg.Spring(1e6) + sg.Viscous(c=1e4, exponent=0.6), between=("ground", point(end)))
    run = sg.simulate(model, ground=QUAKE)
    assert is_reduced(run)
    assert (run._routes.first.kept.multistep == "impulses") == (count > 1)
    check(run, by_scipy(M, C, K, ends, lambda d, v, z: (1e6 * d + 1e4 * np.sign(v) * np.abs(v) ** 0.6, z)), names)
    assert run.energy.imbalance < 1e-3
    assert run.final["s.dof20.x"] == pytest.approx(run["s.dof20.x"][-1], abs=2e-4 * run.peak("s.dof20.x"))


def test_a_slider_holds_and_lets_go():
    """Stuck, it is a constraint. Sliding one way, it is a constant force. Either way the model is linear."""
    M, K = slab(4, 20)
    C, shaking = 0.3 * M + 2e-4 * K, np.ones(80)
    model = structure(M, C, K).add("brake", sg.Coulomb(1e9), between=("ground", "s.dof20"))
    free = np.arange(80) != 19
    mass, *others = (each[free][:, free] for each in (M, C, K))
    coupled = M[free][:, ~free] @ shaking[:1]
    x, *_ = by_scipy(mass, *others, [{0: 1}], lambda d, v, z: (0 * d, z), load=lambda t: -coupled * QUAKE(t))
    run = sg.simulate(model, ground=QUAKE)
    assert is_reduced(run)
    assert error(np.column_stack([run[f"s.dof{i + 1}.x"] for i in range(19)]), x[:, :19]) < 1e-4
    ramp = sg.Signal(2e4 + 1e5 * T, DT)
    pushed = sg.simulate(model.with_parameters({"brake.friction": 2e4}), forces={"s.dof20": ramp})
    net = row(80, {19: 1e5})
    x, *_ = by_scipy(M, C, K, [{0: 1}], lambda d, v, z: (0 * d, z), load=lambda t: M @ shaking * QUAKE(t) + net * t)
    assert error(pushed["s.dof20.x"], x[:, 19]) < 1e-4


def test_modal_damping_of_many_storeys():
    """Each mode of a uniform chain is a sine, and responds like one oscillator."""
    floors, half = np.arange(1, 521), np.pi * (np.arange(520) + 0.5) / 1041
    run = sg.simulate(sg.shear_building(3e5, 6e8, damping=0.05, floors=520), ground=QUAKE)
    shapes = 2 * np.sin(2 * half * floors[:, None]) / np.sqrt(1041)
    modal = [signal.lsim(([-1], [1, 0.1 * w, w**2]), SHAKING, T)[1] for w in 2 * np.sqrt(2000) * np.sin(half)]
    x, read = (shapes * shapes.sum(axis=0) @ modal).T, [0, 9, 63, 64, 519]
    assert len(run._plan.circuit.holds) > 0
    assert error(np.column_stack([run[f"floor{i + 1}.x"] for i in read]), x[:, read]) < 1e-4
