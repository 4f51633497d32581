"""The Ibarra-Medina-Krawinkler elements and the flag, against closed forms of their rules and against OpenSees."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swaygraph as sg
from tests.blocks import opensees
from tests.blocks.reference import QUAKE, error, oscillator

KINDS = (sg.IMKBilinear, sg.IMKPeakOriented, sg.IMKPinching)
every_kind = pytest.mark.parametrize("kind", KINDS)

# It yields at (1, 1), caps at (3, 1.2), and falls with the slope 0.2 to its residual strength at (8, 0.2).
PLAIN = {"k": 1, "fy": 1, "dp": 2, "dpc": 6, "cap_ratio": 1.2, "residual": 0.2}
NEGATIVE = {"fy_neg": 0.8, "dp_neg": 3, "dpc_neg": 9, "cap_ratio_neg": 1.1, "residual_neg": 0.3, "du_neg": 11}
FLAG = sg.SelfCentering(1, 1, 0.1, 0.6)
paths = st.lists(st.floats(-1, 1), min_size=4, max_size=25).map(lambda moves: np.cumsum([0, *moves]))


def full(kind):
    """With every rule at work."""
    damage = {"lambda_s": 150, "lambda_c": 180, "lambda_k": 200, "c_s": 1.1, "rate": 0.9, "rate_neg": 0.7}
    reloading = {name: value for name, value in {"lambda_a": 140, "kappa_f": 0.3}.items() if name in kind.fields}
    return kind(**PLAIN, **NEGATIVE, **damage, **reloading, du=12)


def forces(block, *d):
    return sg.drive(block, [0, *d]).force[1:]


def finer(d, parts):
    return np.interp(np.arange(parts * (len(d) - 1) + 1) / parts, np.arange(len(d)), d)


@every_kind
def test_the_backbone(kind):
    block = kind(**PLAIN, **NEGATIVE, du=12)
    assert forces(block, 0.5, 2, 3, 5, 9, 11.9, 12.1) == pytest.approx([0.5, 1.1, 1.2, 0.8, 0.2, 0.2, 0])
    assert forces(block, -0.8, -3.8, -8.3, -10.9, -11.1) == pytest.approx([-0.8, -0.88, -0.44, -0.24, 0])


@every_kind
def test_small_cycles_do_no_damage(kind):
    d = [0.9, -0.7] * 20
    assert forces(full(kind), *d) == pytest.approx(d)


@every_kind
def test_partial_unloading_at_the_cap_returns_to_it(kind):
    assert forces(kind(**PLAIN), 3, 2.5, 2.9, 2, 3, 4) == pytest.approx([1.2, 0.7, 1.1, 0.2, 1.2, 1])


def test_bilinear_loops_without_damage_are_those_of_kinematic_hardening():
    d = [2, -2, 2.5, 1, 2.7, -2.9, 0]
    assert forces(sg.IMKBilinear(**PLAIN), *d) == pytest.approx(forces(sg.Bilinear(1, 1, 0.1), *d))


def test_peak_oriented_reloading():
    """From (3, 1.2) the force is zero at 1.8, and heads for (-1, -1). Back from there, it heads for (3, 1.2)."""
    block = sg.IMKPeakOriented(**PLAIN)
    assert forces(block, 3, 0.4, -1, 1.5) == pytest.approx([1.2, -0.5, -1, 0.6])
    # After a small loop it passes the last reversal (1.5, 0.6) again. The loop's other end is at (-0.05, -0.5).
    assert forces(block, 3, -1, 1.5, -0.05, 0.975, 2.25)[3:] == pytest.approx([-0.5, 0.3, 0.9])


def test_the_break_point_of_pinching():
    """Toward (3, 1.2) from 0, it lies at 0.75 * 1.8 = 1.35, with 0.3 of the line's 0.54."""
    block = sg.IMKPinching(**PLAIN, kappa_f=0.3, kappa_d=0.25)
    assert forces(block, 3, -1, 1.35, 2.175, 3)[2:] == pytest.approx([0.162, 0.681, 1.2])


ENERGY = 0.5 + 2.2 - 0.72  # of a push to the cap and back to zero force
BETA = (ENERGY / (20 - ENERGY)) ** 1.5


@pytest.mark.parametrize(
    ("mode", "d", "expected"),
    [
        ("s", -2, -(1 - BETA) * (1 + 0.1 * (2 - (1 - BETA)))),
        ("c", -5, -(1.8 * (1 - BETA) - 0.2 * 5)),
        ("k", 2.5, 1.2 - 0.5 * (1 - BETA)),
    ],
)
def test_each_mode_of_deterioration(mode, d, expected):
    """By the rules of Ibarra, Medina and Krawinkler (2005), after one excursion."""
    block = sg.IMKPeakOriented(**PLAIN, **{f"lambda_{mode}": 20, f"c_{mode}": 1.5})
    assert forces(block, 3, d)[1] == pytest.approx(expected)


def test_accelerated_reloading():
    """Without hardening the first excursion dissipates 2, so from d = 2 it heads for d = -(1 + 2 / 18)."""
    block = sg.IMKPeakOriented(**PLAIN | {"cap_ratio": 1}, lambda_a=20)
    assert forces(block, 3, -1)[1] == pytest.approx(-3 / (3 + 2 / 18))


@every_kind
@pytest.mark.parametrize("changes", [{"lambda_s": 3.9}, {"lambda_c": 1}, {"lambda_k": 3.9}])
def test_nothing_is_left_once_the_capacity_for_energy_is_used_up(kind, changes):
    assert forces(kind(**PLAIN, **changes), 2.9, 3, 1, -3, 3) == pytest.approx([1.19, 1.2, 0, 0, 0])


@every_kind
def test_nothing_is_left_at_the_foot_of_the_backbone(kind):
    assert not forces(kind(**PLAIN | {"residual": 0}), 9.5, 5, -2, 2).any()


def test_what_a_break_leaves():
    assert forces(sg.IMKBilinear(**PLAIN, du=5), 6, 0, 4) == pytest.approx([0, -0.2, 0])
    assert not forces(sg.IMKPeakOriented(**PLAIN, du=5), 6, 0, 4).any()


def test_the_flag():
    """It opens along 0.9 + 0.1 d and closes along 0.36 + 0.1 d."""
    assert forces(FLAG, 3, 2.7, 2, 2.3, 0.3, -3, 0) == pytest.approx([1.2, 0.9, 0.56, 0.86, 0.3, -1.2, 0])
    fused = FLAG.replace(slip=2, bearing=4, bearing_ratio=0.5)
    assert forces(fused, 3, 1, 5, 2) == pytest.approx([1.1, 0, 1.6, 0])


def test_a_flag_dissipates_its_area():
    model = sg.Model().add("m", sg.Mass(1, v0=2)).add("b", FLAG, between=("ground", "m"))
    run = sg.simulate(model, duration=7, dt=0.01)
    reach = np.sqrt(100 + 30) - 9  # 0.5 + (d - 1) + 0.05 (d - 1)^2 = 2
    assert run["m.x"].max() == pytest.approx(reach, rel=1e-4)
    back = np.argmax(run["m.x"] < 0)
    assert run.energy.dissipated["b"][back] == pytest.approx(0.6 * 0.9 * (reach - 1), rel=1e-3)


@pytest.mark.parametrize("block", [*map(full, KINDS), FLAG.replace(slip=3, bearing=5)], ids=lambda block: block.label)
@settings(max_examples=15)
@given(paths)
def test_the_size_of_the_steps_does_not_matter(block, d):
    d = np.round(4 * d, 3) + 1e-4 * np.sign(d)  # off the breaks
    assert sg.drive(block, finer(d, 7)).force[::7] == pytest.approx(sg.drive(block, d).force, abs=1e-8)


@every_kind
@pytest.mark.parametrize("seed", [None, *range(6)])
def test_paths_agree_with_opensees(kind, seed):
    """Growing cycles up to a break, or small cycles inside large ones."""
    d, random = np.outer([0.5, 1.5, 1.5, 2, 3, 3, 4, 6, 9, 12.5], [1, -0.8]).ravel(), np.random.default_rng(seed)
    for i in range(len(d) * (seed is not None)):
        d[i] = 0.8 * d[i - 1] * (i > 0) + random.normal() * random.choice([0.4, 3])
    d = finer(np.append(0, d), 7)
    assert sg.drive(full(kind), d).force == pytest.approx(opensees.forces(full(kind), d, 100), abs=1e-4)


@pytest.mark.parametrize("block", [FLAG, FLAG.replace(slip=5), FLAG.replace(bearing=9, bearing_ratio=0.5)])
def test_a_flag_agrees_with_opensees(block):
    d = np.array([0, 2, -2, 4, 3, 3.5, 6, 0, -6, 8, 10, 9.5, 8, 0, -10, 0])
    assert sg.drive(block, d).force == pytest.approx(opensees.forces(block, d, 5000), abs=1e-3)


def shaken(block, scale):
    """A mass of 1 kg with a period of 0.7 s that yields at 0.15 g, with P-delta, in the first seconds of El Centro."""
    dy, lengths = 1.5 / 80, ("dp", "dpc", "du", "lambda")
    changes = {name: dy * value for name, value in block.parameters().items() if name.startswith(lengths)}
    changes |= {name: 1.5 * value for name, value in block.parameters().items() if name.startswith("fy")}
    block, record = block.replace(changes, k=80), sg.el_centro()
    record = sg.Record(scale * np.append(0, record.values[:400]), record.dt, units="m/s2")
    model = sg.Model().add("m", sg.Mass(1)).add("b", block, between=("ground", "m"))
    return model.add("rest", sg.Damper(0.9) + sg.Spring(-2.4), between=("ground", "m")), record


@every_kind
def test_el_centro_agrees_with_opensees(kind):
    model, record = shaken(full(kind), 1)
    run = sg.simulate(model, ground=record)
    assert run.peak("m.x") > 2.5 * 1.5 / 80
    assert error(run["m.x"], opensees.shaken([model["b"]], 0.9, 2.4, record, 50)) < 1e-4


@every_kind
def test_a_collapse_is_one_in_opensees_too(kind):
    model, record = shaken(full(kind), 4)
    with pytest.raises(sg.Error, match="collapse"):
        sg.simulate(model, ground=record)
    assert abs(opensees.shaken([model["b"]], 0.9, 2.4, record, 10)[-1]) > 100 * 1.5 / 80


@every_kind
def test_a_run_breaks_at_the_ultimate_deformation(kind):
    """The mass flies on with what the backbone has not taken of its energy, however long the steps."""
    model = sg.Model().add("m", sg.Mass(1, v0=4)).add("b", kind(**PLAIN, du=5), between=("ground", "m"))
    for solver in (None, sg.RK4(substeps=20)):
        run = sg.simulate(model, duration=3, dt=1, **({"solver": solver} if solver else {}))
        assert run["m.v"][-1] == pytest.approx(np.sqrt(16 - 2 * (0.5 + 2.2 + 2)), rel=1e-4)
        assert run["b.force"][-1] == 0


@every_kind
def test_it_starts_deformed_on_its_backbone_and_has_its_elastic_mode(kind):
    model = sg.Model().add("m", sg.Mass(1, x0=-3.8)).add("b", full(kind), between=("ground", "m"))
    assert sg.simulate(model, duration=0.1, dt=0.1)["b.force"][0] == pytest.approx(-0.88)
    assert sg.modes(model).hz == pytest.approx([1 / (2 * np.pi)])


HINGE = sg.IMKBilinear(60, 0.5, 0.02, 0.1, residual=0.2, lambda_s=2, lambda_k=4)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (HINGE, sg.Spring(70)),
        (HINGE, sg.Gap(300, 0.004, side="tension")),
        (HINGE, sg.Spring(5) + sg.Dahl(200, 0.5)),
        (sg.SelfCentering(60, 0.5, 0.1), sg.Bilinear(90, 0.35)),
    ],
)
def test_in_series_it_equals_a_twin_with_a_tiny_mass(one, other):
    twin = oscillator().add("joint", sg.Mass(1e-10)).add("one", one + sg.Damper(2e-4), between=("ground", "joint"))
    twin.add("other", other + sg.Damper(2e-4), between=("joint", "m"))
    expected = sg.simulate(twin, ground=QUAKE, duration=2.6, solver=sg.ESDIRK(1e-6))["m.x"]
    assert error(sg.simulate(oscillator(sg.Series(one, other)), ground=QUAKE, duration=2.6)["m.x"], expected) < 5e-4


@pytest.mark.parametrize("block", [FLAG, sg.IMKBilinear(**PLAIN, lambda_s=100, lambda_c=120, lambda_k=150)])
def test_fit_finds_what_opensees_was_given(block):
    d = finer(np.append(0, np.outer([0.5, 1.5, 2, 3, 4, 6, 8, 10], [1, -1])), 10)
    found = sg.fit(type(block), sg.Measurement(None, d, opensees.forces(block, d, 500)))
    assert found.block.parameters() == pytest.approx(block.parameters(), rel=1e-2)


@pytest.mark.parametrize(
    ("block", "name", "value"),
    [
        (HINGE, "cap_ratio", 0.9),
        (HINGE, "residual_neg", 1),
        (HINGE, "dp_neg", 1e-4),
        (HINGE, "du", 1e-3),
        (HINGE, "fy_neg", -1),
        (sg.IMKPinching(**PLAIN), "kappa_d", 1.2),
        (FLAG, "beta", 1.5),
        (FLAG, "slip", 0.5),
    ],
)
def test_impossible_values_are_refused_by_name(block, name, value):
    with pytest.raises(sg.Error, match=name) as caught:
        block.replace({name: value})
    assert caught.value.parameter == name
