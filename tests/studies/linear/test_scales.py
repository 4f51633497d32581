"""Linear analysis in any units, and with stiffnesses and masses many decades apart."""

import math

import numpy as np
import pytest
from scipy import linalg

import swaygraph as sg
from swaygraph.studies.linear.norms import harmonic_peak, noise_rms
from swaygraph.studies.linear.tangent import Tangent
from tests.blocks.beams import CANTILEVER, FREE_FREE, beam, condensed, frame

TAU = math.tau
every_unit = pytest.mark.parametrize(("m", "w"), [(1, 1), (1e-12, 1e6), (1e-12, 1e-3), (1e9, 1e-4), (1e9, 1e4)])


def alone(*arguments, **keywords):
    return sg.Model().add("s", sg.Structure(*arguments, **keywords))


def rayleigh(w, first, second):
    return 0.02 * (first * second / w + w) / (first + second)


@pytest.mark.parametrize("damping", [None, 0.05, sg.Rayleigh(0.05)], ids=repr)
@pytest.mark.parametrize("device", [sg.Spring(0), sg.Maxwell(1e-9, 1e-9)], ids=repr)
@pytest.mark.parametrize("stiff", [1e6, 1e10, 1e12, 1e14, 1e17, 1e30])
def test_a_rigid_link_gives_one_mass_or_is_refused(stiff, device, damping):
    def analysed():
        model = sg.shear_building([1, 1], [sg.Spring(1.1) + device, stiff], damping)
        return *sg.modes(model).hz[:1], *sg.frequency_response(model, 0, "floor2")["floor2.x"]

    if stiff > 1e10 and (stiff > 1e12 or "Maxwell" in repr(device)):
        with pytest.raises(sg.Error, match="lost in rounding"):
            analysed()
    else:
        assert analysed() == pytest.approx((math.sqrt(0.55) / TAU, 1 / 1.1), rel=1e-3)


def test_stiffness_that_is_lost_in_or_beside_a_structure_is_refused():
    link = 1e14 * np.array([[1, -1], [-1, 1]])
    isolated = alone([1, 1], None, 1e3 * link).add("e", sg.Spring(1), between=("ground", "s.dof1"))
    for model in (alone([1, 1], None, link + np.diag([1, 0])), isolated):
        with pytest.raises(sg.Error, match="lost in rounding"):
            sg.modes(model)


def test_a_stiff_support_and_a_cancelled_stiffness_lose_nothing(oscillator):
    assert (TAU * sg.modes(sg.shear_building([1, 1], [1e30, 4])).hz) == pytest.approx([2, 1e15])
    assert sg.modes(oscillator(sg.Spring(0.3)).add("n", sg.Spring(-0.3), between=("ground", "m"))).hz == 0


@pytest.mark.parametrize("rule", [sg.Rayleigh(0.02), sg.Modal(0.02)], ids=repr)
@pytest.mark.parametrize("turning", [0, 1e-8, None])
def test_a_finely_meshed_cantilever(turning, rule):
    M, K = beam(400, turning, length=306, EI=3.3e14, m=5e5)
    w = CANTILEVER * math.sqrt(3.3e14 / 5e5) / 306**2
    found = sg.modes(alone(M, rule, K), count=3)
    assert TAU * found.hz == pytest.approx(w, rel=1e-4)
    assert found.damping == pytest.approx(0.02 if isinstance(rule, sg.Modal) else rayleigh(w, *w[:2]), rel=1e-3)


@pytest.mark.parametrize("rule", [sg.Rayleigh(0.02, modes=(3, 4)), sg.Modal(0.02)], ids=repr)
@pytest.mark.parametrize("turning", [0, 1e-12, None])
@every_unit
def test_a_free_beam(turning, rule, m, w):
    length = m ** (1 / 3) / 100
    M, K = beam(60, turning and turning * m * length**2, True, length, w**2 * m * length**3, m / length)
    found = sg.modes(alone(M, rule, K))
    assert not found.hz[:2].any() and not found.damping[:2].any()
    assert TAU * found.hz[2:5] == pytest.approx(w * FREE_FREE, rel=3e-3)
    assert found.damping[2:4] == pytest.approx(0.02, rel=1e-6)


@pytest.mark.parametrize("rule", [sg.Rayleigh(0.02), sg.Modal(0.02)], ids=repr)
@pytest.mark.parametrize("dummy", [0, 1e-8, 1e-20])
@pytest.mark.parametrize(("storeys", "count"), [(3, None), (12, None), (40, 3)])
def test_a_frame_with_dummy_masses(storeys, count, dummy, rule):
    M, K, influence = frame(storeys, dummy)
    squares, shapes = linalg.eigh(*condensed(M, K)[::-1])
    w, model = np.sqrt(squares), alone(M, rule, K, influence=influence)
    ratios = np.full(storeys, 0.02) if isinstance(rule, sg.Modal) else rayleigh(w, *w[:2])
    found = sg.modes(model, count)
    assert TAU * found.hz[:3] == pytest.approx(w[:3], rel=1e-7)
    assert found.damping[:3] == pytest.approx(ratios[:3], rel=1e-6)
    if not count:
        response = sg.frequency_response(model, outputs="s.dof1.x")
        s, weights = 1j * TAU * response.hz[response.hz < w[-1], None], -4e4 * shapes[0] * shapes.sum(axis=0)
        assert response["s.dof1.x"][: len(s)] == pytest.approx(1 / (s**2 + 2 * ratios * w * s + w**2) @ weights, 1e-5)
        assert response.hz[0] < found.hz[0]


@pytest.mark.parametrize("device", [sg.Damper(2e5), sg.Maxwell(1e7, 2e5)], ids=repr)
@pytest.mark.parametrize("rule", [sg.Rayleigh(0.02), sg.Modal(0.02)], ids=repr)
def test_dummy_masses_do_not_hide_a_device(rule, device):
    """Against the same frame, condensed by hand."""
    M, K, influence = frame(3, 1e-8)
    small = condensed(M, K)
    models = alone(M, rule, K, influence=influence), alone(small[0], rule, small[1], influence=1)
    full, plain = (model.add("e", device, between=("ground", "s.dof1")) for model in models)
    assert sg.modes(full).hz[:3] == pytest.approx(sg.modes(plain).hz, rel=1e-6)
    assert sg.modes(full).damping[:3] == pytest.approx(sg.modes(plain).damping, rel=1e-5)
    for norm in (harmonic_peak, noise_rms):
        found, wanted = (norm(Tangent(model, ["ground.a"], ["s.dof1.x"])) for model in (full, plain))
        assert found == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("dummy", [0, 1e-8])
@pytest.mark.parametrize("rule", [sg.Rayleigh(0.02, modes=(4, 5)), sg.Modal(0.02)], ids=repr)
def test_a_free_frame_has_three_rigid_modes(rule, dummy):
    M, K, _ = frame(5, dummy, free=True)
    found = sg.modes(alone(M, rule, K))
    assert not found.hz[:3].any() and not found.damping[:3].any()
    assert (TAU * found.hz[3:5]) ** 2 == pytest.approx(linalg.eigvalsh(*condensed(M, K)[::-1])[3:5], rel=1e-7)
    assert found.damping[3:5] == pytest.approx(0.02, rel=1e-6)


@every_unit
def test_a_relaxing_force_in_any_units(oscillator, m, w):
    model = oscillator(sg.Spring(10 * m * w**2) + sg.Maxwell(30 * m * w**2, 2 * m * w), m).add("loose", sg.Mass(m))
    root, found = max(np.roots([1, 15, 40, 150]), key=np.imag), sg.modes(model)
    assert (*(TAU * found.hz / w), *found.damping) == pytest.approx((0, abs(root), 0, -root.real / abs(root)))
    response = sg.frequency_response(model, None, "m", "m.x")
    s = 1j * TAU * response.hz / w
    assert m * w**2 * response["m.x"] == pytest.approx(1 / (s**2 + 10 + 30 * s / (s + 15)))
    assert abs(s[0]) == pytest.approx(abs(root) / 10)


@every_unit
def test_norms_in_any_units(oscillator, m, w):
    model = oscillator(sg.Spring(m * w**2) + sg.Damper(0.2 * m * w), m)
    tangent = Tangent(model, ["m.force"], ["m.x"])
    assert m * w**2 * harmonic_peak(tangent) == pytest.approx(1 / (0.2 * math.sqrt(0.99)))
    assert m**2 * w**3 * noise_rms(tangent) ** 2 == pytest.approx(1 / 0.4)  # 1 / (2 c k)
    with pytest.raises(sg.Error, match="follows the input directly"):
        noise_rms(Tangent(model, ["ground.a"], ["m.a"]))
    assert noise_rms(Tangent(oscillator(sg.Damper(m * w), m), ["m.force"], ["m.x"])) == math.inf


@every_unit
def test_a_long_chain_in_any_units(m, w):
    model = sg.shear_building(m, m * w**2, sg.Rayleigh(0.001), floors=300)
    first = 2 * w * math.sin(math.pi / 1202) / TAU
    found = sg.modes(model, count=2)
    assert (found.hz[0] / first, *found.damping) == pytest.approx((1, 0.001, 0.001))
    response = sg.frequency_response(model, outputs="floor300.x")
    assert response.hz[response.magnitude("floor300.x").argmax()] / first == pytest.approx(1, rel=1e-5)


class Root(sg.Block):
    """y settles at the cube root of `level`."""

    level: float
    inputs, states, outputs = (), ("y0",), ("y",)

    def start(self):
        return 3 * self.level ** (1 / 3)

    def rates(self, y0):
        return self.level - y0**3

    def output(self, y0):
        return y0


def test_a_small_signal_settles_beside_a_large_one(oscillator):
    model = oscillator(sg.Spring(1)).add("small", Root(8e-30)).add("product", sg.Product())
    model.add("huge", sg.Constant(1e12)).add("lag", sg.TransferFunction([1], [1, 1])).wire("huge.y", "lag.u")
    model.add("gain", sg.Gain(-1e10)).wire(["small.y", "m.x"], "product.u").wire("product.y", "gain.u")
    assert (TAU * sg.modes(model.wire("gain.y", "m.force")).hz) ** 2 == pytest.approx([3])


@every_unit
def test_the_limit_at_0_hz(oscillator, m, w):
    drifting = oscillator(sg.Damper(2 * m * w), m).add("loose", sg.Mass(3 * m))
    pushed = sg.frequency_response(drifting, [0, w], "m", ["m.v", "m.a", "e.force", "loose.x"]).values[0, :, 0]
    assert pushed * [m * w, m, 1, m * w**2] == pytest.approx([0.5, 0, 1, 0], abs=1e-10)
    held = oscillator(sg.Spring(4 * m * w**2), m).add("loose", sg.Mass(m))
    shaken = sg.frequency_response(held, 0, outputs=["m.x", "loose.a"]).values.ravel()
    assert shaken * [w**2, 1] == pytest.approx([-0.25, -1])
    with pytest.raises(sg.Error, match=r"unbounded.*loose\.x"):
        sg.frequency_response(held, 0)


@pytest.mark.parametrize("size", [3, 300])
def test_a_free_chain_at_0_hz(size):
    """It accelerates as one body, and each link pulls the masses beyond it."""
    masses, k = np.random.default_rng(0).uniform(1, 2, (2, size))
    model = sg.Model().add("m0", sg.Mass(masses[0]))
    for i in range(1, size):
        model.add(f"m{i}", sg.Mass(masses[i])).add(f"e{i}", sg.Spring(k[i]), between=(f"m{i - 1}", f"m{i}"))
    found = sg.frequency_response(model, 0, "m0", ["m1.a", "e1.force"]).values.ravel()
    assert found == pytest.approx(np.array([1, -masses[1:].sum()]) / masses.sum(), rel=1e-7)
    assert sg.frequency_response(model, 0, outputs="e1.d")["e1.d"] == pytest.approx(0, abs=1e-8)
    for port in ("m1.x", "m1.v"):
        with pytest.raises(sg.Error, match="unbounded"):
            sg.frequency_response(model, 0, "m0", port)


def test_a_delayed_dashpot_at_0_hz(oscillator):
    model = oscillator(sg.Damper(2)).add("late", sg.Delay(7)).add("gain", sg.Gain(-0.5))
    model.wire("m.v", "late.u").wire("late.y", "gain.u").wire("gain.y", "m.force")
    assert sg.frequency_response(model, 0, "m", "m.v")["m.v"] == pytest.approx(0.4)
