"""Points, massless coordinates and bases, against matrices that are assembled and integrated here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import swaygraph as sg

QUAKE = sg.Signal(sg.el_centro().values[:200], 0.02)
SWAY = sg.Signal(sg.el_centro().values[200:400], 0.02)


def close(ours, theirs, within=1e-4):
    assert np.abs(ours - theirs).max() < within * np.abs(theirs).max()


def response(M, C, K, loads, inputs):
    """x of M x'' + C x' + K x = loads @ inputs, exactly."""
    n, solve = len(M), np.linalg.solve
    A = np.block([[np.zeros((n, n)), np.eye(n)], [-solve(M, K), -solve(M, C)]])
    B = np.vstack([0 * loads, solve(M, loads)])
    u = np.column_stack([each.values for each in inputs])
    return signal.lsim((A, B, np.eye(n, 2 * n), 0 * loads), u, 0.02 * np.arange(len(u)))[1]


@given(st.lists(st.floats(0.2, 2), min_size=5, max_size=5))
def test_weighted_ends_and_loads(f):
    model = sg.Model()
    for i, name in enumerate("abc"):
        model.add(name, sg.Mass(i + 1)).add(f"k{name}", sg.Spring(90) + sg.Damper(1), between=("ground", name))
    model.add("lever", sg.Spring(50) + sg.Inerter(0.5), between=({"a": f[0], "b": -f[1]}, {"c": f[2], "ground": 3}))
    model.add("p", sg.Point(), between={"a": f[3], "c": f[4]})
    run = sg.simulate(model, ground=QUAKE, forces={"p": SWAY})
    b, p, m = np.array([-f[0], f[1], f[2]]), np.array([f[3], 0, f[4]]), np.array([1.0, 2, 3])
    M, K = np.diag(m) + 0.5 * np.outer(b, b), 90 * np.eye(3) + 50 * np.outer(b, b)
    x = response(M, np.eye(3), K, np.column_stack([-m, p]), [QUAKE, SWAY])
    close(run["lever.d"], x @ b)
    close(run["p.x"], x @ p)
    assert run.energy.imbalance < 1e-4


def chain(beta, **others):
    """ground - joint - top - tip, of which only top has mass."""
    K = np.array([[700.0, -300, 0], [-300, 500, -200], [0, -200, 200]])
    M = np.diag([0, 2.0, 0])
    return K, sg.Structure(M, beta * K + 0.3 * M, K, names=["joint", "top", "tip"], influence=1, **others)


LAWS = {
    "spring": (sg.Spring(150), lambda d, v, z: (150 * d, 0)),
    "duffing": (sg.Duffing(50, 4e5), lambda d, v, z: (50 * d + 4e5 * d**3, 0)),
    "damper": (sg.Damper(8), lambda d, v, z: (8 * v, 0)),
    "maxwell": (sg.Maxwell(400, 9), lambda d, v, z: (z, 400 * (v - z / 9))),
    "dahl": (sg.Dahl(300, 1), lambda d, v, z: (z, 300 * (v - abs(v) * z))),
    "series": (sg.Series(sg.Spring(400), sg.Damper(9)), lambda d, v, z: (z, 400 * (v - z / 9))),
    "viscous": (sg.Viscous(5, 1.5), lambda d, v, z: (5 * v * abs(v) ** 0.5, 0)),
}


@pytest.mark.parametrize("beta", [0, 0.004])
@pytest.mark.parametrize("law", LAWS)
def test_an_element_on_massless_coordinates(law, beta):
    """The reference solves for the element's velocity, with a damping so small that it does not show."""
    (element, force), (K, structure) = LAWS[law], chain(beta)
    b, C = np.array([-0.6, 0, 0.8]), (beta or 1e-6) * K + np.diag([0, 0.6, 0])
    give = np.zeros((3, 3))
    give[::2, ::2] = np.linalg.inv(C[::2, ::2])

    def rates(t, y):
        x, v, z = y[:3], np.array([0, y[3], 0]), y[4]
        v -= give @ (K @ x + C @ v)
        speed = brentq(lambda u: u - b @ v + b @ give @ b * force(b @ x, u, z)[0], -1e6, 1e6, xtol=1e-15)
        f, rate = force(b @ x, speed, z)
        v -= give @ b * f
        return [*v, -(K @ x + C @ v)[1] / 2 - 3 * np.sin(9 * t), rate]

    model = sg.Model().add("s", structure).add("e", element, between=({"s.joint": 0.6}, {"s.tip": 0.8}))
    run = sg.simulate(model, ground=sg.Sine(3, 9 / (2 * np.pi), 0.6), dt=0.02)
    y = solve_ivp(rates, (0, 0.6), np.zeros(5), "LSODA", run.t, rtol=1e-9, atol=1e-12).y
    for i, name in enumerate(structure.names):
        close(run[f"s.{name}.x"], y[i])
    close(run["s.tip.v"], np.array([rates(t, each)[2] for t, each in zip(run.t, y.T)]), 1e-3)
    assert run.energy.imbalance < 1e-3


@pytest.mark.parametrize("beta", [0, 0.004])
def test_a_load_on_a_massless_coordinate(beta):
    K, structure = chain(beta)
    model = sg.Model().add("s", structure).add("p", sg.Point(), between={"s.tip": 2, "s.top": 1})
    steady = np.linalg.solve(K + 7j * structure.C - 49 * structure.M, [[0, 0], [0, 1], [1, 2]])
    response = sg.frequency_response(model, inputs="p", outputs="s.tip.x", hz=[7 / (2 * np.pi)])
    assert response["s.tip.x"] == pytest.approx(steady[2, 1], rel=1e-5)
    direct = sg.frequency_response(model, inputs="s.tip", outputs="s.tip.x", hz=[7 / (2 * np.pi)])
    assert direct["s.tip.x"] == pytest.approx(steady[2, 0], rel=1e-5)
    held = sg.Simulator(model, 60, inputs="s.tip.force", outputs="s.tip.x").step([1])
    assert held == pytest.approx(np.linalg.inv(K)[2, 2], rel=1e-3)
    run = sg.simulate(model, forces={"s.tip": sg.Sine(1, 7 / (2 * np.pi), 100)}, dt=0.05)
    close(run["s.tip.x"][-50:], (steady[2, 0] * np.exp(7j * run.t[-50:])).imag)
    close(run["s.tip.v"][-50:-1], (7j * steady[2, 0] * np.exp(7j * run.t[-50:-1])).imag, 1e-3)
    assert "p.a" not in run.ports
    with pytest.raises(sg.Error, match="without mass"):
        run["p.a_abs"]


@pytest.mark.parametrize("element", [sg.Spring(150), sg.Bilinear(150, 1), sg.Series(sg.Spring(300), sg.Dahl(300, 1))])
def test_modes_with_an_element_on_a_massless_coordinate(element):
    model = sg.Model().add("s", chain(0)[1]).add("e", element, between=("ground", "s.tip"))
    k = 1 / (1 / 400 + 1 / 300) + 1 / (1 / 200 + 1 / 150)
    assert sg.modes(model).periods == pytest.approx([2 * np.pi * np.sqrt(2 / k)], rel=1e-8)


@pytest.mark.parametrize("nested", [False, True])
def test_a_structure_on_a_base(nested):
    _, structure = chain(0.004)
    upper = sg.Model().add("s", structure) if nested else structure
    model = sg.Model().add("slab", sg.Mass(3)).add("upper", upper, between="slab")
    model.add("bearing", sg.Spring(40) + sg.Damper(2), between=("ground", "slab"))
    run, name = sg.simulate(model, ground=QUAKE), "upper.s" if nested else "upper"
    k, link = 1 / (1 / 400 + 1 / 300), np.array([[1, -1], [-1, 1]])
    C, K = np.diag([2, 0]) + (0.6 + 0.004 * k) * link, np.diag([40, 0]) + k * link
    x = response(np.diag([3, 2]), C, K, -np.array([[3.0], [2]]), [QUAKE])
    close(run[f"{name}.top.x"] - run["slab.x"], x[:, 1] - x[:, 0])
    close(run[f"{name}.joint.x"], x @ [4 / 7, 3 / 7])
    close(run.energy.stored[name], k * (x[:, 1] - x[:, 0]) ** 2 / 2, 1e-3)
    assert run.energy.imbalance < 1e-4


def test_a_lever_in_a_subsystem_pivots_on_its_base():
    inner = sg.Model().add("m", sg.Mass(1)).add("e", sg.Spring(100), between=("ground", {"m": 0.5}))
    model = sg.Model().add("slab", sg.Mass(3)).add("k", sg.Spring(40), between=("ground", "slab"))
    squares = linalg.eigvalsh([[65, -25], [-25, 25]], np.diag([3, 1]))
    assert sg.modes(model.add("inner", inner, between="slab")).periods == pytest.approx(2 * np.pi / np.sqrt(squares))


def storey(kx, ky, kt, x, y):
    return np.array([[kx, 0, -kx * y], [0, ky, ky * x], [-kx * y, ky * x, kt + kx * y * y + ky * x * x]])


@pytest.mark.parametrize("kind", ["fixed", "building", "structure"])
def test_eccentric_storeys(kind, tmp_path):
    first, second = storey(300, 400, 2000, 1, -0.5), storey(200, 400, 2000, 0.3, 0.8)
    K, m = np.block([[first + second, -second], [-second, second]]), np.array([2, 2, 9, 1, 1, 9.0])
    shapes = np.diag(m) @ (modes := linalg.eigh(K, np.diag(m)))[1]
    C, rigid = shapes * (0.06 * np.sqrt(modes[0])) @ shapes.T, np.vstack([np.eye(3)] * 2)
    model = sg.torsional_building([2, 1], 9, [300, 200], 400, 2000, [(1, -0.5), (0.3, 0.8)], 0.03)
    port = "floor2.twist.x"
    if kind != "fixed":
        upper = sg.Structure(m, C, K, influence=dict(zip(("x", "y", "twist"), rigid.T)))
        upper, port = (upper, "upper.dof6.x") if kind == "structure" else (model, f"upper.{port}")
        model = sg.Model().add("slab", sg.RigidFloor(3, 12)).add("upper", upper, between="slab")
        relative, m = np.hstack([np.eye(6), -rigid]), np.append(m, [3, 3, 12])
        C, K = relative.T @ C @ relative, relative.T @ K @ relative
        for i, place in enumerate([(2, 1), (-3, 1), (0, -2)]):
            model.add(f"b{i}", sg.Rubber(30, 1), between=("ground", sg.at("slab", *place)))
            K[6:, 6:] += storey(30, 30, 0, *place)
            C[6:, 6:] += storey(1, 1, 0, *place)
    model.save(tmp_path / "model.toml")
    run = sg.simulate(sg.load(tmp_path / "model.toml"), ground={"x": QUAKE, "y": SWAY})
    loads = -m[:, None] * np.vstack([np.eye(3, 2)] * (len(m) // 3))
    close(run[port], response(np.diag(m), C, K, loads, [QUAKE, SWAY])[:, 5])
    assert run.energy.imbalance < 1e-4


def test_corner_drift():
    model = sg.torsional_building(2, 9, 300, 400, 2000, (1, -0.5), 0.03, floors=2)
    model.add("corner", sg.Point(), between=sg.at("floor2", 3, -2, relative_to="floor1"))
    run = sg.simulate(model, ground={"x": QUAKE, "y": SWAY})
    east, north, twist = (run[f"floor2.{n}.x"] - run[f"floor1.{n}.x"] for n in ("east", "north", "twist"))
    close(run["corner.x"], np.column_stack([east + 2 * twist, north + 3 * twist]), 1e-12)
    assert run.peak("corner.x", at_samples=True) == pytest.approx(np.hypot(east + 2 * twist, north + 3 * twist).max())


@pytest.mark.parametrize(
    ("block", "between", "cause"),
    [
        (sg.Spring(1), ("ground", sg.at("slab", 1, 2)), "acts along one line"),
        (sg.Rubber(1), ("ground", "slab.east"), "acts in plan"),
        (sg.Spring(1), ("ground", {"slab.east": np.nan}), "factor of 'slab.east'"),
        (sg.Spring(1), ("ground", {}), "not a point"),
        (sg.Spring(1), ("ground", {"slab.up": 1}), "slab.up"),
        (sg.Inerter(1), ("ground", "s.tip"), "without mass"),
        (sg.Coulomb(1), ("ground", "s.tip"), "without mass"),
        (sg.Structure(1, 0, 1, influence=1), "slab", "twists"),
        (sg.Structure(1, 0, 1), "s.top", "no influence"),
        (sg.TMD(1, 1, 0.1), sg.at("slab", 1, 2)[1], "direction="),
    ],
)
def test_refusals(block, between, cause):
    model = sg.Model().add("slab", sg.RigidFloor(1, 1)).add("s", chain(0)[1])
    with pytest.raises(sg.Error, match=cause):
        sg.simulate(model.add("e", block, between=between), ground=QUAKE)


@pytest.mark.parametrize("plan", [False, True])
def test_the_ground_in_a_point_becomes_the_base(plan):
    upper = sg.torsional_building(1, 4, 90, 70, 500, (1, 2), floors=1) if plan else sg.shear_building([1], [90])
    upper.add("drift", sg.Point(), sg.at("floor1", 1, 2, "ground")[0] if plan else {"floor1": 1, "ground": -1})
    model = sg.Model().add("slab", sg.RigidFloor(3, 9) if plan else sg.Mass(3)).add("upper", upper, "slab")
    model.add("pad", sg.Spring(30), ("ground", sg.at("slab", 0, 1)[0] if plan else "slab"))
    run = sg.simulate(model, ground=QUAKE)
    close(run["upper.drift.x"], run["upper.east1.d" if plan else "upper.storey1.d"])
    alone = sg.simulate(upper, ground=QUAKE)
    close(alone["drift.a_abs"], alone["drift.a"])


def test_an_undamped_structure_dissipates_nothing_behind_a_flag():
    model = sg.Model().add("s", sg.Structure([1, 0], None, [[1200, -1000], [-1000, 1000]], influence=1))
    model.add("flag", sg.SelfCentering(1000, 1, 0.05, 0.6), between=("ground", "s.dof2"))
    lost = sg.simulate(model, ground=sg.el_centro().trimmed(0, 4)).energy.dissipated
    assert np.abs(lost["s"]).max() < 1e-3 * lost["flag"][-1]
