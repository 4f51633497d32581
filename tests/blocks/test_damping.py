"""What the damping rules are based on, and what they leave alone."""

import math

import numpy as np
import pytest
from scipy import linalg, sparse

import swaygraph as sg
from tests.blocks.beams import beam, frame
from tests.blocks.reference import QUAKE, error, solve


class Damaged(sg.Element):
    k: float
    states = ("s",)

    def start(self):
        return 1

    def force(self, d, s):
        return self.k * (0.1 + 0.9 * s) * d

    def rates(self, d, s):
        return -(d**2) * s


class Doubled(sg.Spring):
    def force(self, d):
        return 2 * self.k * d


class Kinked(sg.Element):
    def force(self, d):
        return 30 * abs(d) * np.sign(d) + np.where(d > 0, 70 * d, 0) + np.where(d < 0, 70 * d, 0) + abs(d) ** 1.1


class StifferBack(sg.Element):
    states = ("z",)

    def force(self, z):
        return z

    def rates(self, v, z):
        return np.where(z * v > 0, 100, 300) * v


class Creeping(sg.Element):
    """A spring of 100 beside one of 1e6 on a power-law dashpot, whose stretch is y."""

    power: float
    states = ("y",)

    def force(self, d, y):
        return 100 * d + 1e6 * (d - y)

    def rates(self, d, y):
        return np.sign(d - y) * abs(1e6 * (d - y)) ** self.power


class Viscoplastic(sg.Element):
    states = ("z",)

    def force(self, z):
        return z

    def rates(self, v, z):
        return 100 * v - np.sign(z) * np.maximum(0, abs(z) - 1e-12)


class Pad(sg.Element):
    states = friction_states = ("z",)

    def force(self, d, z):
        return 100 * d + z

    def rates(self, v, z):
        return 1e5 * (v - abs(v) * z)


FRAME = sg.Spring(100)
DEVICES = [
    sg.Coulomb(1),
    sg.Dahl(1e5, 1),
    sg.LuGre(1e5, 0.1, 0.2, 0.01, 30, 1),
    sg.Maxwell(1e9, 1e15),
    *(sg.Viscous(1e6, exponent, k) for exponent in (0.05, 0.3, 1, 2) for k in (None, 1e5)),
    sg.MRDamper.prototype(k1=0),
    sg.Series(sg.Spring(1e4), sg.Damper(3)),
    sg.Series(sg.Spring(1e4), sg.Dahl(1e4, 1)),
    sg.Actuator(0.1),
    sg.Inerter(3),
]
STOREYS = [
    *(FRAME + device for device in DEVICES),
    *(Creeping(power) for power in (0.5, 1, 5)),
    Damaged(100),
    Doubled(50),
    Kinked(),
    StifferBack(),
    Viscoplastic(),
    Pad(),
    sg.MRDamper.prototype(k1=100),
    sg.Series(Doubled(100), Damaged(150) + Doubled(25) + sg.Damper(3)),
    sg.Gap(100, 0, side="both"),
    sg.Gap(100, 0) + sg.Gap(100, 0, side="tension"),
    sg.PiecewiseLinear([-1, 0, 1], [-50, 0, 150]),
]


@pytest.mark.parametrize("storey", STOREYS, ids=lambda storey: repr(storey)[:70])
def test_damping_is_based_on_the_frame_without_its_devices(storey):
    assert sg.shear_building([1], storey, damping=0.05)["damping"].C.item() == pytest.approx(2 * 0.05 * 10)


def test_storeys_of_one_kind_keep_their_own_values():
    storeys = [sg.Bilinear(k, 1) + sg.Viscous(1, exponent, 9) for k, exponent in ((300, 0.3), (200, 2), (100, 1))]
    K = np.array([[500, -200, 0], [-200, 300, -100], [0, -100, 100]])
    assert pytest.approx(0.1 * linalg.sqrtm(K)) == sg.shear_building(1, storeys, 0.05)["damping"].C


def test_a_network_counts_with_its_slope_at_rest():
    """The force 3 tanh(2 d) starts at 6 N/m, and one mass has c = 2 ratio sqrt(k m)."""
    network = sg.Network(weights=[[[2, 0]], [[3]]], biases=[[0], [0]])
    assert pytest.approx(0.1 * math.sqrt(6)) == sg.shear_building([1], network, 0.05)["damping"].C


def test_a_storey_without_a_stiffness_is_named():
    with pytest.raises(sg.Error, match="storey2 has no initial stiffness"):
        sg.shear_building(1, [1, sg.Gap(1, 0, exponent=0.5)], damping=0.05)
    with pytest.warns(sg.Caution, match="adds nothing"):
        sg.shear_building([1], sg.Dahl(1, 1), damping=0.05)


@pytest.mark.parametrize("rule", [sg.Rayleigh(0.05, hz=(20 / math.tau,) * 2), sg.Modal(0.05)], ids=repr)
def test_a_free_structure_does_not_hold_back_its_isolators(rule):
    """Two masses have one flexible mode, so its damping is a dashpot between them: 2 ratio w m1 m2 / (m1 + m2)."""
    model = sg.Model().add("s", sg.Structure([3, 1], rule, [[300, -300], [-300, 300]], influence=1))
    model.add("bearing", sg.Spring(20), between=("ground", "s.dof1"))

    def rates(t, ground, base, top, base_v, top_v):
        shear = 300 * (top - base) + 1.5 * (top_v - base_v)
        return base_v, top_v, (shear - 20 * base) / 3 - ground, -shear - ground

    assert error(sg.simulate(model, ground=QUAKE)["s.dof1.x"], solve(rates, 4)[0]) < 1e-4


@pytest.mark.parametrize("rule", [sg.Rayleigh(0.05, hz=(1, 5)), sg.Modal([0.01, 0.02, 0.05])], ids=repr)
@pytest.mark.parametrize("dummy", [0, 1e-8, 50])
def test_a_free_frame_slides_and_turns_without_damping(rule, dummy):
    M, K, slide = frame(4, dummy, free=True)
    x, y = 6.3 * (np.arange(10) % 2), 3.1 * (np.arange(10) // 2)
    rigid = np.column_stack([slide, np.roll(slide, 1), np.column_stack([-y, x, np.ones(10)]).ravel()])
    C = rule.matrix(M, K)
    assert np.abs(C @ rigid).max() < 1e-10 * (abs(C) @ np.abs(rigid)).max()  # rounding, times the range of w^2


def test_a_large_free_structure_keeps_sparse_rayleigh_damping():
    """The modes of a free chain are cosines."""
    size = 6000
    drifts = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(size - 1, size))
    numbers = np.array([0, 1, 2, 3, 10, 30, 50, 70, 200, 3000])
    w = 2e3 * np.sin(numbers * math.pi / (2 * size))
    shapes = np.cos(np.outer(np.arange(size) + 0.5, numbers) * math.pi / size) * math.sqrt(2 / size)
    C = sg.Rayleigh(0.02, hz=w[1:3] / math.tau).matrix(np.ones(size), 1e6 * drifts.T @ drifts)
    assert C.nnz < 100 * size
    assert np.abs(C @ shapes[:, 0]).max() < 1e-6 * np.abs(C @ shapes[:, 1]).max()
    rates, wanted = np.diag(shapes.T @ (C @ shapes))[1:], (0.04 * (w[1] * w[2] + w**2) / (w[1] + w[2]))[1:]
    assert rates[:5] == pytest.approx(wanted[:5], rel=1e-7)
    assert rates == pytest.approx(wanted, rel=2e-3)


def test_a_supported_structure_keeps_the_plain_rayleigh_matrix():
    M, K = beam(400)
    C = sg.Rayleigh(0.02, hz=(1 / math.tau, 3 / math.tau)).matrix(M, K)
    assert abs(C - 0.01 * (3 * M + K)).max() < 1e-15 * abs(C).max()


@pytest.mark.parametrize(
    ("ratios", "stiffnesses"),
    [([0.02, 0.05], [4, 4, 9]), ([0.02, 0.05], [4, 4.00001, 9]), ([0.02, 0.02, 0.05], [1, 4, 4, 4])],
)
def test_modes_of_one_frequency_need_one_ratio(ratios, stiffnesses):
    with pytest.raises(sg.Error, match="share the frequency"):
        sg.Modal(ratios).matrix(np.ones(len(stiffnesses)), stiffnesses)


def test_repeated_modes_may_share_the_last_ratio():
    assert sg.Modal([0.02, 0.05]).matrix([1, 1, 1], [4, 1, 4]) == pytest.approx(np.diag([0.2, 0.04, 0.2]))


def exported(K, form):
    return np.array([[float(np.float32(k) if form == "single" else format(k, form)) for k in row] for row in K])


@pytest.mark.parametrize("rule", [sg.Rayleigh(0.05, hz=(20, 60)), sg.Rayleigh(0.05, (3, 4)), sg.Modal(0.05)], ids=repr)
@pytest.mark.parametrize("form", [".7g", ".8g", ".10g", ".12g", ".13e", ".1f", "single"])
@pytest.mark.parametrize("elements", [4, 7])
def test_the_rounding_of_an_exported_k_does_not_damp_rigid_motion(rule, form, elements):
    M, K = (each.toarray() for each in beam(elements, None, True, 10.3, 2e8, 500))
    C, slide = rule.matrix(M, exported(K, form)), np.tile([1, 0], elements + 1)
    assert abs(slide @ C @ slide) < 1e-4 * (slide @ M @ slide)
    assert abs(C - rule.matrix(M, K)).max() < 1e-4 * abs(C).max()


@pytest.mark.parametrize("form", [".8g", ".10g"])
def test_a_change_of_units_does_not_hide_rigid_motion(form):
    M, K = (each.toarray() for each in beam(7, None, True, 10.3, 2e8, 500))
    C, slide = sg.Rayleigh(0.05, hz=(20, 60)).matrix(M / 175.127, exported(K, form) / 175.127), np.tile([1, 0], 8)
    assert abs(slide @ C @ slide) < 1e-4 * (slide @ M @ slide) / 175.127


def test_too_few_digits_for_a_fine_mesh_are_refused():
    M, K = (each.toarray() for each in beam(70, None, True, 10.3, 2e8, 500))
    with pytest.raises(sg.Error, match="too few digits"):
        sg.Rayleigh(0.05, hz=(20, 60)).matrix(M, exported(K, ".6g"))


def test_a_soft_support_in_exact_numbers_is_not_rounding():
    """The two masses move as one on the spring of 1000, so that their mode has w^2 = 500."""
    C = sg.Modal(0.05).matrix([1, 1], [[1e9 + 1000, -1e9], [-1e9, 1e9]])
    assert C.sum() / 2 == pytest.approx(0.1 * math.sqrt(500), rel=1e-5)
