"""`pushover`, against closed forms and OpenSees."""

import pickle

import numpy as np
import pytest

import swaygraph as sg
from tests.blocks import opensees
from tests.statics.test_static import HINGE, held


def at(result, x, port=None):
    return np.interp(x, result[result.control], result[port] if port else result.factor)


def test_the_backbone_with_p_delta_and_a_break():
    result = sg.pushover(held(HINGE.replace(du=10) + sg.Spring(-0.05)), {"m": 2}, "m.x", 12)
    x = np.delete(np.linspace(0, 12, 1201), 1000)
    expected = np.interp(x, [0, 1, 3, 8], [0, 1, 1.2, 0.2]) * (x < 10) - 0.05 * x
    assert 2 * at(result, x) == pytest.approx(expected, abs=1e-4)
    assert (result["m.x"][0], result["m.x"][-1], result["b.force"][-1]) == pytest.approx((0, 12, -0.6))
    assert (np.diff(result["m.x"]) > 0).all()


def test_smooth_hysteresis():
    result = sg.pushover(held(sg.BoucWen.from_yield(1e8, 1e6, 0.05)), {"m": 1}, "b.d", -0.1)
    assert result.factor == pytest.approx(5e6 * result["b.d"] + 0.95e6 * np.tanh(result["b.d"] / 0.01), abs=50)


def test_a_soft_storey_takes_over_and_the_others_unload():
    """The upper storey yields at 0.9 and reaches 1.2. It unloads elastically while the lower one softens."""
    result = sg.pushover(sg.shear_building(1, [HINGE, sg.Bilinear(2, 0.9, 0.1)]), {"floor2": 1}, "floor2.x", 12)
    assert at(result, [4.95, 4.95 + 2.25, 12]) == pytest.approx([1.2, 0.7, 0.2], abs=1e-4)
    assert result["storey2.d"][-1] == pytest.approx(1.95 - 0.5, rel=1e-4)


def test_the_load_drops_at_a_snap_back():
    """The spring gives back more than the hinge takes, so past the cap the roof can only be held at the residual."""
    result = sg.pushover(sg.shear_building(1, [HINGE, sg.Spring(0.1)]), {"floor2": 1}, "floor2.x", 20)
    assert at(result, [14.999, 15.001, 20]) == pytest.approx([1.2, 0.2, 0.2], abs=2e-4)
    assert result["storey1.d"][-1] == pytest.approx(18)


def test_a_storey_breaks_under_one_that_has_yielded():
    """The upper storey keeps the plastic part of the 1.95 that it had reached."""
    model = sg.shear_building(1, [HINGE.replace(du=10), sg.Bilinear(2, 0.9, 0.1)])
    result = sg.pushover(model, {"floor2": 1}, "floor2.x", 14)
    assert at(result, [11.44, 11.46, 14]) == pytest.approx([0.2, 0, 0], abs=1e-4)
    assert result["storey2.d"][-1] == pytest.approx(1.35, rel=1e-4)


def test_of_two_nearly_equal_storeys_only_the_weaker_softens():
    result = sg.pushover(sg.shear_building(1, [HINGE.replace(fy=1.001), HINGE]), {"floor2": 1}, "floor2.x", 8)
    assert result["storey1.d"].max() < 3
    assert result["storey2.d"][-1] > 5


def test_storeys_that_yield_together():
    result = sg.pushover(sg.shear_building(1e3, sg.Bilinear(1e6, 1e4), floors=3), {"floor3": 1}, "floor3.x", 0.1)
    assert result.factor == pytest.approx(np.minimum(result["floor3.x"] * 1e6 / 3, 1e4))


def test_friction_and_a_gap():
    model = held(sg.Coulomb(3) + sg.Gap(100, 0.02, side="tension")).add("top", sg.Mass(1))
    result = sg.pushover(model.add("k", sg.Spring(10), between=("m", "top")), {"top": 1}, "m.x", 0.05)
    assert at(result, [1e-6, 0.02, 0.05]) == pytest.approx([3, 3, 6], rel=1e-4)


def test_friction_turns_round_at_a_reversal():
    result = sg.pushover(held(sg.Coulomb(3) + sg.Spring(10)), {"m": 1}, "m.x", [0.1, -0.1])
    assert (result.factor.max(), result.factor[-1]) == pytest.approx((4, -4))


def test_cycles_follow_the_law():
    block = sg.IMKPinching(1, 1, 2, 6, 1.2, 0.2, lambda_s=50, lambda_k=80)
    result = sg.pushover(held(sg.Series(block, sg.Spring(5))), {"m": 1}, "m.x", [2.5, -3, 5])
    assert result.factor == pytest.approx(opensees.forces(block, result["b.imkpinching.d"], 20), abs=1e-4)


def test_gravity_stays_on():
    model = held(sg.Bilinear(100, 3, 0.1))
    result = sg.pushover(model, {"m": 1}, "m.x", 0.05, start=sg.static(model, ground=-1))
    assert (result["m.x"][0], at(result, 0.03), result.factor[-1]) == pytest.approx((0.02, 1, 1.2), rel=1e-4)
    assert sg.simulate(model, start=result.final, duration=1, dt=0.5)["m.x"] == pytest.approx(0.05)
    assert pickle.loads(pickle.dumps(result)).factor == pytest.approx(result.factor)


def test_a_building_agrees_with_opensees():
    kinds = sg.IMKBilinear, sg.IMKPeakOriented, sg.IMKPinching, sg.IMKBilinear
    storeys = [kind(k, fy, 0.03, 0.4, 1.15, 0.2) for kind, k, fy in zip(kinds, (900, 800, 700, 500), (10, 8.6, 7, 5))]
    model = sg.shear_building(1, [each + sg.Spring(-12) for each in storeys], damping=0.05)
    result = sg.pushover(model, {f"floor{i}": i for i in (1, 2, 3, 4)}, "floor4.x", 0.5)
    roof, factor, lowest = opensees.pushed(storeys, 12, [1, 2, 3, 4], 0.5, 5000)
    assert factor[-1] < 0 < factor.argmax() < 1500
    assert at(result, roof) == pytest.approx(factor, abs=3e-4 * factor.max())
    assert at(result, roof, "floor1.x") == pytest.approx(lowest, abs=1e-3 * lowest.max())


@pytest.mark.parametrize(
    ("forces", "control", "to", "words"),
    [
        ({"floor2": 1}, "floor1.x", 5, "no further than 0.5, and storey2 gives way"),
        ({"floor1": 1}, "storey2.d", 1, "no further than"),
        ({"floor2": 0}, "floor1.x", 1, "no load"),
        ({"floor2": 1}, "floor1.v", 1, "do not move"),
        ({"floor2": 1}, "roof.x", 1, "roof"),
        ({"floor2": 1}, "floor1.x", "far", "pushover: to"),
    ],
)
def test_what_cannot_be_reached_is_refused(forces, control, to, words):
    with pytest.raises(sg.Error, match=words):
        sg.pushover(sg.shear_building(1, [2, sg.Bilinear(1, 1)]), forces, control, to)


def test_its_picture():
    result = sg.pushover(held(sg.Bilinear(100, 1, 0.1)), {"m": 2}, "m.x", 0.11)
    ends = [ax.lines[0].get_xydata()[-1] for ax in sg.plot(result, "b", "m.force").axes if ax.lines]
    assert np.ravel(ends) == pytest.approx([0.11, 1, 0.11, 2, 0.11, 2])
    assert "peak factor 1 at 0.11" in repr(result)


def test_smooth_hysteresis_unloads_along_its_law_at_a_break():
    upper = sg.Dahl(1, 3)
    result = sg.pushover(sg.shear_building(1, [HINGE.replace(du=3), upper]), {"floor2": 1}, "floor2.x", 5)
    assert result["storey2.d"][-1] == pytest.approx(3 * np.log(1 / 0.6) - 3 * np.log(1.4), abs=1e-3)


def test_an_imported_cantilever():
    """Its tip deflects by F L^3 / (3 E I), and by its own weight along its axis."""
    ops = pytest.importorskip("openseespy.opensees")
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    ops.geomTransf("Linear", 1)
    for node in range(3):
        ops.node(node, 0.0, 1.5 * node, "-mass", *[100.0 * (node == 2)] * 2, 0.0)
    ops.fix(0, 1, 1, 1)
    for node in (1, 2):
        ops.element("elasticBeamColumn", node, node - 1, node, 1e-2, 2e11, 1e-4, 1)
    model = sg.Model().add("f", sg.from_opensees(ops))
    result = sg.pushover(model, {"f.node2.ux": 1}, "f.node2.ux.x", 0.09, start=sg.static(model, ground={"y": 10}))
    assert result.factor[-1] == pytest.approx(2e5)
    assert (abs(result["f.member1.Mz1"][-1]), result["f.member1.N"][-1]) == pytest.approx((6e5, -1e3))
