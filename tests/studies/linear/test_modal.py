import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

import swaygraph as sg

TAU = math.tau


def chain(elements, m=1.0):
    model = sg.Model()
    for i, element in enumerate(elements):
        model.add(f"m{i}", sg.Mass(m)).add(f"e{i}", element, between=(f"m{i - 1}" if i else "ground", f"m{i}"))
    return model


def test_five_storeys_have_the_periods_of_chopras_example():
    result = sg.modes(chain([sg.Spring(5.482e6)] * 5, 45_000))
    exact = 2 * math.sqrt(5.482e6 / 45_000) * np.sin((2 * np.arange(5) + 1) * math.pi / 22)  # a uniform chain
    assert result.hz == pytest.approx(exact / TAU, rel=1e-12)
    assert result.periods == pytest.approx([2.0000, 0.6852, 0.4346, 0.3383, 0.2967], abs=1e-4)
    assert not result.damping.any()
    assert result.effective_mass().sum() == pytest.approx(5 * 45_000)
    assert np.array_equal(result["m4.x"], result.shapes[4])
    assert "0.6852" in repr(result)


@given(st.integers(0, 10_000))
def test_any_graph_matches_its_assembled_matrices(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 7))
    masses, model = 10 ** rng.uniform(-1, 2, n), sg.Model()
    M, C, K = np.diag(masses), np.zeros((n, n)), np.zeros((n, n))
    for i, m in enumerate(masses):
        model.add(f"m{i}", sg.Mass(m, x0=1, v0=1))
    for e, j in enumerate([*range(n), *rng.integers(0, n, 3)]):
        i, (k, c, b) = rng.integers(-1, j), 10 ** rng.uniform([1, -1, -1], [3, 1.5, 1])
        spring = [sg.Duffing(k, 7), sg.Bilinear(k, 1, 0.1), sg.BoucWen(k / 4, 0.75 * k, 3, 1, 0.7)][e % 3]
        ends = ("ground" if i < 0 else f"m{i}", f"m{j}")
        model.add(f"e{e}", spring + sg.Damper(c) + sg.Inerter(b * (seed % 2)), between=ends)
        link = np.eye(n + 1)[j, :n] - np.eye(n + 1)[i, :n]
        M, C, K = (A + value * np.outer(link, link) for A, value in ((M, b * (seed % 2)), (C, c), (K, k)))
    result = sg.modes(model)
    assert (TAU * result.hz) ** 2 == pytest.approx(linalg.eigh(K, M)[0], rel=1e-9)
    assert result.shapes.T @ M @ result.shapes == pytest.approx(np.eye(n), abs=1e-9)
    assert K @ result.shapes == pytest.approx(M @ result.shapes * (TAU * result.hz) ** 2, abs=1e-7)
    poles = np.linalg.eigvals(np.block([[0 * M, np.eye(n)], [-np.linalg.solve(M, K), -np.linalg.solve(M, C)]]))
    waves = poles[poles.imag > 0]
    assert np.sort(result.damping[result.damping < 1]) == pytest.approx(np.sort(-waves.real / abs(waves)), rel=1e-6)
    assert abs(result.poles) == pytest.approx(np.sort(abs(poles)))


class Linear(sg.Element):
    n: float

    def force(self, d):
        return 4 * np.sign(d) * abs(d) ** self.n


@pytest.mark.parametrize(
    ("element", "stiffness"),
    [
        (sg.BoucWen.from_yield(9, 1, 0.1, n=1.5), 9),
        (sg.Series(sg.Spring(3), sg.Spring(6)), 2),
        (sg.Series(sg.Spring(3), sg.BoucWen.from_yield(6, 1), sg.Bilinear(2, 1)), 1),
        (sg.Spring(5) + sg.Viscous(2, 0.3, k=4), 9),  # the dashpot locks, which leaves its brace
        (sg.Spring(5) + sg.Gap(100, 0.1), 5),
        (sg.Spring(4) + sg.Inerter(3), 1),
        (Linear(1), 4),
        (Linear(1.2) + sg.Spring(1), 1),
        (sg.Network(weights=[[[2, 0]], [[3]]], biases=[[0.5], [0]]), 6 / math.cosh(0.5) ** 2),
    ],
)
def test_tangent_stiffness(oscillator, element, stiffness):
    assert (TAU * sg.modes(oscillator(element)).hz) ** 2 == pytest.approx([stiffness], rel=1e-10)


@pytest.mark.parametrize("ratio", [0.05, 1, 3, -0.1])
def test_damping_below_at_and_above_critical(oscillator, ratio):
    result = sg.modes(oscillator(sg.Spring(4) + sg.Damper(4 * ratio)))
    assert (*result.hz, *result.damping) == pytest.approx((2 / TAU, ratio))


def test_repeated_modes_are_orthonormal_and_keep_their_own_damping():
    model = sg.Model()
    for name in "abc":
        model.add(name, sg.Mass(2)).add(f"k{name}", sg.Spring(8), between=("ground", name))
    result = sg.modes(model.add("link", sg.Damper(0.4), between=("a", "b")))
    assert result.hz == pytest.approx([2 / TAU] * 3)
    assert 2 * result.shapes.T @ result.shapes == pytest.approx(np.eye(3))
    assert result.damping == pytest.approx([0, 0, 0.1], abs=1e-12)  # a against b: 2 c / (2 m w)


@pytest.mark.parametrize("link", [sg.Spring(3) + sg.Damper(0.1), sg.Spring(2) + sg.Maxwell(1, 1e9)])
def test_a_free_structure_has_a_rigid_body_mode(link):
    result = sg.modes(sg.Model().add("a", sg.Mass(1)).add("b", sg.Mass(3)).add("e", link, between=("a", "b")))
    assert result.hz.tolist() == [0, pytest.approx(2 / TAU)]
    assert (result.periods[0], result.damping[0]) == (np.inf, 0)
    assert result.shapes[:, 0] == pytest.approx([0.5, 0.5])


def test_a_small_stiff_part_does_not_hide_a_soft_mode():
    model = chain([sg.Spring(1e-2)], 1e3).add("tip", sg.Mass(1e-6)).add("rod", sg.Spring(1e6), between=("m0", "tip"))
    assert (TAU * sg.modes(model).hz) ** 2 == pytest.approx([1e-5, 1e12], rel=1e-6)


def test_stuck_friction_joins_masses():
    slider = sg.Coulomb(1) + sg.Coulomb(2) + sg.BoucWen.from_yield(50, 1)
    result = sg.modes(chain([sg.Coulomb(1), sg.Spring(8) + sg.Damper(0.8), slider]))
    assert (*result.hz, *result.damping) == pytest.approx((2 / TAU, 0.1))
    assert result.shapes[:, 0] == pytest.approx([0, 0.5**0.5, 0.5**0.5])
    assert len(sg.modes(chain([sg.Coulomb(1)])).damping) == 0


def test_an_inerter_in_series_is_a_coordinate(oscillator):
    result = sg.modes(oscillator(sg.Spring(10) + sg.Series(sg.Spring(2), sg.Inerter(0.3) + sg.Damper(0.1))))
    assert result.coordinates == ["m", "e.series.parallel"]
    assert (TAU * result.hz) ** 2 == pytest.approx(linalg.eigh([[12, -2], [-2, 2]], np.diag([1, 0.3]))[0])


@pytest.mark.parametrize("device", [sg.Maxwell(30, 2), sg.Series(sg.Spring(30), sg.Damper(2))])
def test_a_relaxing_force_gives_the_complex_root_of_its_cubic(oscillator, device):
    root = max(np.roots([1, 15, 10 + 30, 150]), key=np.imag)  # (s^2 + 10)(s + k / c) + k s
    result = sg.modes(oscillator(sg.Spring(10) + device))
    assert (*result.hz, *result.damping) == pytest.approx((abs(root) / TAU, -root.real / abs(root)))
    assert result.shapes.tolist() == [[pytest.approx(1)]]
    assert pickle.loads(pickle.dumps(result)).hz == result.hz


def test_an_overdamped_mode_beside_a_relaxing_force(oscillator):
    slow, fast, _ = np.sort(np.roots(np.polyadd(np.polymul([1, 10, 4], [1, 1000]), [100, 0])))[::-1]
    result = sg.modes(oscillator(sg.Spring(4) + sg.Damper(10) + sg.Maxwell(100, 0.1)))
    w = math.sqrt(slow * fast)
    assert (*result.hz, *result.damping) == pytest.approx((w / TAU, -(slow + fast) / (2 * w)))


def test_negative_stiffness_is_named(oscillator):
    with pytest.warns(sg.Caution, match="unstable.*'m'"):
        assert sg.modes(oscillator(sg.Spring(-4))).hz == pytest.approx([-2 / TAU])


def test_a_structure_with_a_full_mass_matrix_and_a_massless_coordinate():
    M, K = np.array([[2, 1, 0], [1, 3, 0], [0, 0, 0]]), np.array([[9, -2, -1], [-2, 7, -3], [-1, -3, 4]])
    result = sg.modes(sg.Model().add("s", sg.Structure(M, sg.Modal(0.03), K)))
    assert result.coordinates == ["s.dof1", "s.dof2"]
    assert (TAU * result.hz) ** 2 == pytest.approx(
        linalg.eigh(K[:2, :2] - np.outer(K[2, :2], K[2, :2]) / 4, M[:2, :2])[0]
    )
    assert result.damping == pytest.approx([0.03, 0.03])


def test_a_thousand_hysteretic_storeys():
    result = sg.modes(chain([sg.BoucWen.from_yield(6e8, 6e6, 0.1) + sg.Damper(2.4e6)] * 1000, 3e5))
    exact = 2 * math.sqrt(2000) * np.sin((2 * np.arange(1000) + 1) * math.pi / 4002)
    assert result.hz == pytest.approx(exact / TAU, rel=1e-9)
    assert result.damping == pytest.approx(0.002 * exact, rel=1e-8)


@pytest.mark.parametrize(("block", "why"), [(sg.Delay(0.1), "delay"), (sg.SampleHold(0.1), "sampled")])
def test_delays_and_sampled_blocks_are_refused_only_in_a_loop(oscillator, block, why):
    model = oscillator(sg.Spring(4)).add("late", block).wire("m.x", "late.u")
    assert sg.modes(model).hz == pytest.approx([2 / TAU])
    with pytest.raises(sg.Error, match=f"'late' is.*{why}"):
        sg.modes(model.wire("late.y", "m.force"))


@pytest.mark.parametrize("n", [0, 0.5, 0.99])
def test_a_law_without_a_slope_is_refused(oscillator, n):
    with pytest.raises(sg.Error, match="'e' jumps or is infinitely steep"):
        sg.modes(oscillator(Linear(n)))


def test_the_lowest_modes_of_a_chain_too_long_for_dense_matrices():
    model = sg.shear_building(1, sg.Spring(1e8) + sg.Damper(1e6), floors=10_001)
    result = sg.modes(model, count=3)
    exact = 2e4 * np.sin((2 * np.arange(3) + 1) * math.pi / 40_006)  # a uniform chain
    assert result.hz == pytest.approx(exact / TAU, rel=1e-7)
    assert result.damping == pytest.approx(0.01 * exact / 2, rel=1e-6)
    assert result.effective_mass()[0] == pytest.approx(8 / math.pi**2 * 10_001, rel=1e-3)  # a shear beam
    with pytest.raises(sg.Error, match="count="):
        sg.modes(model)


@pytest.mark.parametrize("support", [1e4, 0])
def test_the_lowest_modes_take_their_damping_from_the_exact_poles(support):
    k, c = np.full(300, 1e4), np.where(np.arange(300) == 50, 3000.0, 1.0)
    k[0], c[0] = support, 0
    result = sg.modes(chain([sg.Spring(one) + sg.Damper(other) for one, other in zip(k, c)]), count=4)
    drifts = np.eye(300) - np.eye(300, k=-1)
    K, C = (drifts.T * values @ drifts for values in (k, c))
    poles = np.sort_complex(-1j * linalg.eigvals(np.block([[0 * K, np.eye(300)], [-K, -C]])))
    poles = poles[(poles.real > 0.1) & (poles.imag < 1)][: 3 + bool(support)]
    assert (TAU * result.hz) ** 2 == pytest.approx(linalg.eigvalsh(K)[:4], abs=1e-9)
    assert result.damping[-len(poles) :] == pytest.approx(poles.imag / abs(poles), rel=1e-5)


def test_count_misses_no_repeated_or_unstable_mode():
    model = sg.Model()
    for i in range(5):
        model.add(f"tower{i}", sg.shear_building(1, 1e4, floors=80))
    exact = 200 * np.sin(np.array([1, 1, 1, 1, 1, 3]) * math.pi / 322)
    assert sg.modes(model, count=6).hz == pytest.approx(exact / TAU)
    with pytest.warns(sg.Caution, match="unstable"):
        assert sg.modes(model.add("e", sg.Spring(-1e6), between=("ground", "tower0.floor9")), count=1).hz < 0
    assert len(sg.modes(chain([sg.Spring(1)] * 2), count=5)) == 2


def test_a_negligible_maxwell_element_leaves_the_effective_masses():
    model = sg.shear_building([1e6], 39.478e6, damping=0.02).add("t", sg.TMD(2e4, 0.98, 0.16), between="floor1")
    model.add("x", sg.Maxwell(1, 1), between=("ground", "floor1"))
    masses, k = np.array([1e6, 2e4]), 2e4 * (TAU * 0.98) ** 2
    shapes = linalg.eigh([[39.478e6 + k, -k], [-k, k]], np.diag(masses))[1]
    assert sg.modes(model).effective_mass() == pytest.approx((masses @ shapes) ** 2, rel=1e-5)


@pytest.mark.parametrize("c", [2e7, 1e16])
def test_effective_masses_add_up_where_forces_relax(c):
    model = sg.shear_building([2e5] * 3, 3e8).add("d", sg.Maxwell(3e9, c), between=("floor1", "floor2"))
    found = sg.modes(model)
    assert found.effective_mass().sum() == pytest.approx(6e5)
    assert found.shapes @ found.participation() == pytest.approx(np.ones(3))
    assert sg.modes(model, 2).effective_mass() == pytest.approx(found.effective_mass()[:2])
    if c > 1e10:  # the dashpot is locked, which leaves the spring
        shapes = linalg.eigh([[12, -11, 0], [-11, 12, -1], [0, -1, 1]])[1]
        assert found.effective_mass() == pytest.approx(2e5 * shapes.sum(axis=0) ** 2, rel=1e-5)


def test_effective_masses_add_up_under_one_way_feedback():
    model = sg.shear_building([2.0, 1.0], 100.0).add("gain", sg.Gain(-30.0))
    model.wire("floor2.x", "gain.u").wire("gain.y", "floor1.force")
    squares, shapes = linalg.eig([[200, -70], [-100, 100]], np.diag([2, 1]))
    expected = ([2, 1] @ shapes) * linalg.solve(shapes, np.ones(2))
    assert sg.modes(model).effective_mass() == pytest.approx(expected[np.argsort(squares.real)])
