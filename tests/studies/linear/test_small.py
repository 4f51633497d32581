"""Parts in series, and power-law dashpots. Expected values come from each part's dynamic stiffness in closed form."""

import itertools
import math

import numpy as np
import pytest

import swaygraph as sg

S = 1j * np.array([0.7, 6, 31])
LOCKED = np.full(3, np.inf)
PARTS = {
    "spring": (sg.Spring(80), 80),
    "damper": (sg.Damper(3), 3 * S),
    "inerter": (sg.Inerter(0.5), 0.5 * S**2),
    "duffing": (sg.Duffing(30, 1e3), 30),
    "kelvin": (sg.Duffing(10, 1e4, 0.3), 10 + 0.3 * S),
    "bilinear": (sg.Bilinear(60, 0.5, 0.1), 60),
    "boucwen": (sg.BoucWen(5, 60, 80, 20, 1.3), 65),
    "yielding": (sg.BoucWen.from_yield(70, 0.5, 0.1), 70),
    "degrading": (sg.DegradingBoucWen(45, 0.5, 0.1, strength_loss=0.1, pinching=0.5), 45),
    "dahl": (sg.Dahl(200, 0.5), 200),
    "lugre": (sg.LuGre(500, 0.4, 0.6, 0.02, 3, 0.1), 500 + 3.1 * S),
    "table": (sg.PiecewiseLinear([-1, 0, 1], [-20, 0, 60]), (60, 20)),
    "maxwell": (sg.Maxwell(50, 3), 150 * S / (50 + 3 * S)),
    "stop": (sg.Gap(1e6, 0, side="both"), 1e6),
    "cable": (sg.Gap(300, 0, side="tension"), (300, 0)),
    "open": (sg.Gap(300, 0.1), 0),
    "open-damped": (sg.Gap(300, 0.1, c=2), 0),
    "hertz": (sg.Gap(300, 0, exponent=1.5), 0),
    "root": (sg.Viscous(2, 0.5), LOCKED),
    "linear": (sg.Viscous(2, 1), 2 * S),
    "square": (sg.Viscous(2, 2), 0),
    "braced-root": (sg.Viscous(2, 0.5, 90), 90),
    "braced-square": (sg.Viscous(2, 2, 90), 0),
    "locked-sum": (sg.Spring(7) + sg.Viscous(2, 0.3), LOCKED),
    "nested": (sg.Spring(7) + sg.Series(sg.Gap(40, 0), sg.Bilinear(20, 1)), (7, 7 + 40 / 3)),
}
"""A pair is the stiffness in tension and in compression."""
SUDDEN = {"damper": np.inf, "inerter": np.inf, "linear": np.inf, "kelvin": 10, "lugre": 500, "maxwell": 50}


def sides(name):
    value = PARTS[name][1]
    return np.array(value if isinstance(value, tuple) else (value, value)).reshape(2, -1) + np.zeros(3)


@np.errstate(all="ignore")
def flexibility_of(names):
    """That of the mean of the two sides. Where no one set of states gives it, each kink has its weighted slope."""
    parts = np.array([sides(name) for name in names])
    if (parts.imag.any() or "inerter" in names) and parts.all():
        soft = 1 / np.array([np.full((2, 3), SUDDEN[name]) if name in SUDDEN else sides(name).real for name in names])
        travel = soft / soft.sum(axis=0)
        for i in (i for i, name in enumerate(names) if isinstance(PARTS[name][1], tuple)):
            parts[i] = np.average(parts[i], axis=0, weights=travel[i])
    each = np.where(np.isinf(parts), 0, 1 / parts).sum(axis=0)
    taut = each[parts.all(axis=(0, 2))]
    return None if not len(taut) else np.where(taut.all(), 2 / (1 / taut).sum(axis=0), 0)


def oscillator(element, mass=1):
    return sg.Model().add("m", sg.Mass(mass)).add("e", element, between=("ground", "m"))


def check(names):
    try:
        series = sg.Series(*(PARTS[name][0] for name in names))
    except sg.Error as error:
        assert "does not always rise" in str(error) and {"lugre", "open-damped"} & set(names)
        return
    model = oscillator(sg.Spring(100) + sg.Damper(1) + series)
    parts, flexibility = np.array([sides(name) for name in names]), flexibility_of(names)
    expected = 1 / (100 + S + S**2) if flexibility is None else flexibility / (1 + flexibility * (100 + S + S**2))
    found = sg.frequency_response(model, hz=S.imag / math.tau, inputs="m", outputs="m.x")["m.x"]
    assert found == pytest.approx(expected, rel=1e-8, abs=1e-16), names
    if not parts.imag.any() and "inerter" not in names:
        squares = [(1 / expected[0] - S[0] ** 2).real] if expected.any() else []
        assert (math.tau * sg.modes(model).hz) ** 2 == pytest.approx(squares, rel=1e-8), names
        assert len(sg.linearise(model, "m").states) == 2 * len(squares), names


@pytest.mark.parametrize("first", PARTS)
def test_every_pair_in_series(first):
    for second in list(PARTS)[list(PARTS).index(first) :]:
        check((first, second))


@pytest.mark.parametrize("seed", range(4))
def test_three_in_series(seed):
    for names in np.random.default_rng(seed).choice(list(PARTS), (20, 3)).tolist():
        check(names)


@pytest.mark.parametrize("names", list(itertools.permutations(["duffing", "bilinear", "spring"], 2)))
def test_a_tiny_mass_and_the_damping_of_a_building_agree(names):
    (a, ka), (b, kb) = map(PARTS.get, names)
    apart = sg.Model().add("m", sg.Mass(1)).add("joint", sg.Mass(1e-9))
    apart.add("a", a, between=("ground", "joint")).add("b", b, between=("joint", "m"))
    modes = sg.modes(sg.shear_building([1], sg.Series(a, b), damping=0.05))
    assert [*modes.hz, sg.modes(apart).hz[0]] == pytest.approx([(1 / ka + 1 / kb) ** -0.5 / math.tau] * 2)
    assert modes.damping == pytest.approx([0.05])


def test_a_very_stiff_stop_leaves_the_other_part():
    model = oscillator(sg.Series(sg.Gap(1e18, 0, side="both"), sg.Bilinear(100, 1)))
    assert math.tau * sg.modes(model).hz == pytest.approx([10])


@pytest.mark.parametrize(("unit", "exponent"), list(itertools.product([1, 1e3], [0.2, 0.8, 0.99])))
def test_a_dashpot_locks_in_any_units(unit, exponent):
    dashpot = sg.Viscous(5e5 * unit ** (1 - exponent), exponent)
    modes = sg.modes(oscillator(sg.Spring(1e7) + sg.Series(sg.Spring(1e8), dashpot), 1e5))
    assert (*modes.hz, *modes.damping) == pytest.approx((1100**0.5 / math.tau, 0))


def test_a_locked_dashpot_joins_two_masses_and_carries_the_force():
    model = oscillator(sg.Spring(16)).add("top", sg.Mass(3)).add("link", sg.Viscous(2, 0.5), between=("m", "top"))
    assert math.tau * sg.modes(model).hz == pytest.approx([2])
    force = sg.frequency_response(model, hz=S.imag / math.tau, inputs="m", outputs="link.force")["link.force"]
    assert force == pytest.approx(-3 * S**2 / (16 + 4 * S**2))
    for other in (sg.Viscous(5, 0.3), sg.Coulomb(1)):
        both = model.copy().add("other", other, between=("m", "top"))
        assert math.tau * sg.modes(both).hz == pytest.approx([2])
        with pytest.raises(sg.Error, match="shares its force"):
            sg.linearise(both, "m", "link.force")


def test_each_dashpot_follows_its_own_exponent():
    model = sg.shear_building([1, 1, 1], [sg.Spring(4) + sg.Viscous(1, exponent) for exponent in (2, 0.5, 0.3)])
    modes = sg.modes(model)
    assert (*modes.hz, *modes.damping) == pytest.approx(((4 / 3) ** 0.5 / math.tau, 0))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [((sg.Bilinear(100, 1), sg.Spring(-200)), "snap through"), ((sg.Gap(9, 0, exponent=0.5), sg.Spring(1)), "steep")],
)
def test_a_joint_without_a_linear_form_is_refused(parts, cause):
    with pytest.raises(sg.Error, match=f"'e\\..*{cause}"):
        sg.modes(oscillator(sg.Series(*parts)))


@pytest.mark.parametrize(
    "device",
    [sg.Viscous(1, 0.5), sg.Series(sg.Spring(50), sg.Viscous(1, 0.5)), sg.Viscous(1, 2, 50) + sg.Damper(0.5)],
    ids=["alone", "series", "braced-square"],
)
def test_the_default_tail_lets_a_dashpot_creep_back(device):
    push = sg.Signal([0, 5, 0], 0.5)
    result = sg.sweep(oscillator(sg.Spring(4) + device), push, peaks="m.x", residuals="m.x")
    assert abs(result["m.x_residual"].item()) < 2e-4 * result["m.x"].item()


def test_a_preload_moves_the_joint_until_it_balances():
    preloaded = sg.PolynomialMap([[-2], [1]])  # its force d - 2 meets that of the cubic spring where they take 1 and -1
    model = oscillator(sg.Series(preloaded, sg.Duffing(0.5, 0.5)))
    assert (math.tau * sg.modes(model).hz) ** 2 == pytest.approx([1 / (1 + 1 / 2)])


def test_a_subclass_with_another_steep_law_is_refused():
    class Doubled(sg.Viscous):
        def _unbraced(self, v):
            return 2 * super()._unbraced(v)

    with pytest.raises(sg.Error, match="infinitely steep"):
        sg.modes(oscillator(sg.Spring(1) + Doubled(1, 0.5)))
