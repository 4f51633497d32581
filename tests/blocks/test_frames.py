"""Imported frames, against published figures and against OpenSees' own analyses."""

import os

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.blocks.structure.opensees import assembly
from swaygraph.errors import Caution

ops = pytest.importorskip("openseespy.opensees")
T = np.arange(51) * 0.02
SHAKING = {axis: sg.Signal(3 * np.sin(np.pi * T) ** 2 * np.sin(w * T), 0.02) for axis, w in zip("xyz", (9, 14, 17))}
LOCAL = {"N": 6, "Vy": 7, "Vz": 8, "T": 9, "My1": 4, "Mz1": 5, "My2": 10, "Mz2": 11}
SIX = ("ux", "uy", "uz", "rx", "ry", "rz")


def building(diaphragm=True, transform="Linear", consistent=False, base=True):
    """Two storeys on three leaning columns. Node 10 i + j is on floor i, whose centre is node 10 i + 9."""
    ops.wipe()
    ops.model("basic", "-ndm", 3, "-ndf", 6)
    ops.geomTransf(transform, 1, 1.0, 0.3, 0.2)
    ops.geomTransf("Linear", 2, 0.0, 0.0, 1.0)
    spread = ("-mass", 300.0, "-cMass") if consistent else ()
    for floor in range(3):
        own = [10 * floor + j for j in (1, 2, 3)]
        for node, (x, y) in zip(own, [(0.0, 0.0), (6.0, 1.0), (2.0, 5.0)]):
            ops.node(node, x + 0.3 * floor, y, 3.0 * floor)
            ops.mass(node, *[4e3 * (node % 10) * (floor > 0)] * 3, 0.0, 0.0, 0.0)
            if not floor and base:
                ops.fix(node, *[1] * 6)
        for node, other in zip(own, np.roll(own, 1).tolist()) if floor else ():
            ops.element("elasticBeamColumn", node, node - 10, node, 2e-3, 2e11, 8e10, 1e-5, 8e-5, 5e-5, 1, *spread)
            ops.element("elasticBeamColumn", 100 + node, node, other, 2e-3, 2e11, 8e10, 1e-5, 9e-5, 2e-5, 2, *spread)
        if floor and diaphragm:
            ops.node(10 * floor + 9, 3.0, 2.5, 3.0 * floor)
            ops.fix(10 * floor + 9, 0, 0, 1, 1, 1, 0)
            ops.rigidDiaphragm(3, 10 * floor + 9, *own)
    ops.rayleigh(0.3, 0.002, 0.0, 0.0)


def analysis(kind, *integrator):
    ops.wipeAnalysis()
    ops.constraints("Transformation")
    ops.numberer("RCM")
    ops.system("BandGeneral")
    ops.test("NormDispIncr", 1e-12, 30)
    ops.algorithm("Newton")
    ops.integrator(*integrator)
    ops.analysis(kind)


def shaken(read, axes="xyz", substeps=60):
    for tag, axis in enumerate(axes, 1):
        ops.timeSeries("Path", tag, "-dt", 0.02, "-values", *SHAKING[axis].values.tolist(), "-useLast")
        ops.pattern("UniformExcitation", tag, "xyz".index(axis) + 1, "-accel", tag)
    analysis("Transient", "Newmark", 0.5, 0.25)
    rows = [read()]
    for _ in T[1:]:
        assert ops.analyze(substeps, 0.02 / substeps) == 0
        rows.append(read())
    return np.array(rows).T


def close(values, expected, share=5e-4):
    assert np.abs(values - expected).max() < share * np.abs(expected).max()


def periods(count):
    ops.wipeAnalysis()
    ops.constraints("Transformation")
    return 2 * np.pi / np.sqrt(ops.eigen("-fullGenLapack", count))


def imported(**options):
    return sg.Model().add("f", sg.from_opensees(ops, **options))


def test_the_published_frame():
    from examples import seven_storey_retrofit as example

    example.build()
    for floor in range(1, 8):  # as it is published
        ops.mass(10 * floor + 2, 0.49 * example.KIP / example.INCH, 1e-10, 1e-10)
    model = imported(damping=1.0)
    assert sg.modes(model).periods == pytest.approx(example.PUBLISHED, abs=6e-5)
    kips = enumerate([2.5, 5, 7.5, 10, 12.5, 15, 20], 1)
    run = sg.simulate(model, forces={f"f.node{i}1.ux": sg.Signal([f * example.KIP] * 2, 10) for i, f in kips}, dt=1)
    assert run["f.node71.ux.x"][9] / example.INCH == pytest.approx(1.45076, abs=2e-5)
    assert run["f.member11.N"][9] / example.KIP == pytest.approx(69.99, abs=0.01)
    assert run["f.member11.Mz1"][9] / example.KIP / example.INCH == pytest.approx(2324.68, abs=0.02)


@pytest.mark.parametrize(("diaphragm", "consistent"), [(True, False), (False, False), (True, True)])
def test_a_frame_with_a_damper_between_two_nodes(diaphragm, consistent, monkeypatch, tmp_path):
    monkeypatch.setattr(assembly, "_PIECE", 12)
    building(diaphragm, consistent=consistent)
    model = imported().add("d", sg.Maxwell(2e6, 1e5), between=("f.node1", "f.node12"))
    model.add("foot", sg.Point(), between="f.node2").save(tmp_path / "frame.toml")
    run = sg.simulate(sg.load(tmp_path / "frame.toml"), ground=SHAKING)
    ops.uniaxialMaterial("ViscousDamper", 1, 2e6, 1e5, 1.0)
    ops.element("twoNodeLink", 999, 1, 12, "-mat", 1, "-dir", 1)
    found = shaken(
        lambda: [*ops.nodeDisp(22), *ops.eleResponse(13, "localForce"), *ops.basicForce(999), ops.nodeAccel(22, 1)]
    )
    for name, expected in zip(SIX, found):
        close(run[f"f.node22.{name}.x"], expected)
    for name, place in LOCAL.items():
        close(run[f"f.member13.{name}"], found[6 + place])
    close(run["d.force"], found[18], 2e-3)
    close(run["f.node22.ux.a_abs"], found[19] + SHAKING["x"].values, 2e-3)
    close(run["f.node1.uy.a_abs"], SHAKING["y"].values, 1e-12)
    close(run["foot.a_abs"][:, 1], SHAKING["y"].values, 1e-12)
    assert not run["f.node1.ux.x"].any()
    assert run.energy.imbalance < 1e-4


def test_a_loaded_frame_is_taken_at_its_tangent_and_goes_on(tmp_path):
    building(transform="PDelta")
    ops.timeSeries("Linear", 9)
    ops.pattern("Plain", 9, 9)
    for node in (21, 22, 23):
        ops.load(node, 0.0, 0.0, -8e5, 0.0, 0.0, 0.0)
    ops.recorder("Node", "-file", str(tmp_path / "roof.txt"), "-node", 21, "-dof", 3, "disp")
    analysis("Static", "LoadControl", 0.5)
    ops.analyze(1)
    with pytest.warns(Caution, match=r"element 11 \(ElasticBeam3d\) and 5 more .* present tangent"):
        model = imported()
    expected = 2 * np.pi / np.sqrt(ops.eigen("-fullGenLapack", 4))
    assert sg.modes(model, 4).periods == pytest.approx(expected, rel=1e-8)
    assert ops.analyze(1) == 0
    assert ops.getTime() == 1
    ops.wipe()
    assert len((tmp_path / "roof.txt").read_text().splitlines()) == 2


def test_without_a_copy_of_the_process(monkeypatch):
    building()
    monkeypatch.delattr(os, "fork")
    assert sg.modes(imported(), 3).periods == pytest.approx(periods(3), rel=1e-8)


def test_a_point_mass_on_a_chain_of_rigid_links():
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    for node, place in enumerate([(0.0, 0.0), (0.0, 3.0), (1.0, 3.5), (2.0, 4.0)], 1):
        ops.node(node, *place)
    ops.fix(1, 1, 1, 1)
    ops.geomTransf("Linear", 1)
    ops.element("elasticBeamColumn", 1, 1, 2, 1.0, 900.0, 3.0, 1)
    ops.rigidLink("beam", 2, 3)
    ops.rigidLink("beam", 3, 4)
    ops.mass(4, 2.0, 2.0, 0.0)
    tip = np.array([[27 / 3, 0, -9 / 2], [0, 9, 0], [-9 / 2, 0, 3]]) / 2700
    arms = np.array([[1, 0, -1], [0, 1, 2]])
    twin = sg.Structure([2, 2], None, np.linalg.inv(arms @ tip @ arms.T), influence={"x": [1, 0], "y": [0, 1]})
    ground = {axis: SHAKING[axis] for axis in "xy"}
    run, expected = (sg.simulate(model, ground=ground) for model in (imported(), sg.Model().add("f", twin)))
    close(run["f.node4.ux.x"], expected["f.dof1.x"])
    close(run["f.node4.uy.a_abs"], expected["f.dof2.a_abs"])
    modes = sg.modes(run.model)
    assert modes["f.node4.uy"] / modes["f.node4.ux"] == pytest.approx(np.divide(*sg.modes(expected.model).shapes[::-1]))


def test_a_frame_on_an_isolated_slab():
    building()
    ops.rayleigh(0.0, 0.002, 0.0, 0.0)
    model = sg.Model().add("slab", sg.RigidFloor(2e4, 3e5)).add("f", sg.from_opensees(ops), sg.at("slab", -1, -2))
    for name, k in zip(sg.RigidFloor.nodes, (2e6, 3e6, 4e7)):
        model.add(name, sg.Spring(k), between=("ground", f"slab.{name}"))
    run = sg.simulate(model, ground={axis: SHAKING[axis] for axis in "xy"})
    building(base=False)
    ops.rayleigh(0.0, 0.002, 0.0, 0.0)
    ops.node(8, 1.0, 2.0, 0.0)
    ops.node(9, 1.0, 2.0, 0.0, "-mass", 2e4, 2e4, 0.0, 0.0, 0.0, 3e5)
    ops.fix(8, *[1] * 6)
    for node in (1, 2, 3, 9):
        ops.fix(node, 0, 0, 1, 1, 1, 0)
    ops.rigidDiaphragm(3, 9, 1, 2, 3)
    for tag, k in enumerate((2e6, 3e6, 4e7), 1):
        ops.uniaxialMaterial("Elastic", tag, k)
    ops.element("zeroLength", 999, 8, 9, "-mat", 1, 2, 3, "-dir", 1, 2, 6)
    found = shaken(lambda: [ops.nodeDisp(2, 2), ops.nodeDisp(23, 1), ops.eleResponse(12, "localForce")[5]], "xy")
    for port, expected in zip(("f.node2.uy.x", "f.node23.ux.x", "f.member12.Mz1"), found):
        close(run[port], expected)


def test_modal_damping_of_the_model(monkeypatch):
    monkeypatch.setattr(assembly, "_PIECE", 12)
    building(diaphragm=False)
    ops.rayleigh(0.0, 0.0, 0.0, 0.0)
    periods(4)
    ops.modalDamping(0.04)
    assert sg.modes(imported(), 5).damping == pytest.approx([0.04] * 4 + [0], abs=1e-9)
    with pytest.warns(Caution, match="takes the place of all"):
        assert sg.modes(imported(damping=sg.Modal(0.03)), 5).damping == pytest.approx(0.03)


def test_damping_in_a_part_of_the_frame():
    building()
    ops.region(1, "-ele", 11, 12, 111, "-rayleigh", 0.0, 0.02, 0.0, 0.0)
    run = sg.simulate(imported(), ground=SHAKING)
    found = shaken(lambda: [ops.nodeDisp(22, 1), ops.nodeDisp(12, 4)])
    close(run["f.node22.ux.x"], found[0])
    close(run["f.node12.rx.x"], found[1])


def test_rayleigh_damping_is_replaced_without_a_word():
    building()
    ops.rayleigh(0.4, 0.0, 0.0, 0.0)
    assert sg.modes(imported(damping=0.03)).damping == pytest.approx(0.03)


def test_a_penthouse_twists_with_its_node():
    building()
    model = imported().add("top", sg.torsional_building(1e3, 4e3, 1e6, 1e6, 1e7, floors=1), between="f.node22")
    state = sg.static(model, forces={"f.node29.rz": 1e4})
    assert state["top.floor1.twist.x"] == pytest.approx(state["f.node29.rz.x"], rel=1e-6)
    assert state["f.node29.rz.x"] > 0


def test_refusals():
    building()
    model = imported()
    towers = sg.Model().add("s", sg.RigidFloor(1, 1)).add("a", model["f"], "s").add("b", model, sg.at("s", 9, 0))
    with pytest.raises(sg.Error, match="stand at different points"):
        towers.add("e", sg.Spring(1), between=("a.node12", "b.f.node11"))
    with pytest.raises(sg.Error, match=r"f\.node12 is a whole node"):
        model.add("e", sg.Spring(1), between=("ground", "f.node12"))
    with pytest.raises(sg.Error, match=r"Did you mean 'f\.node12\.ux'"):
        model.add("e", sg.Spring(1), between=("ground", "f.node12.x"))
    ops.fix(11, 1, 0, 0, 0, 0, 0)
    with pytest.raises(sg.Error, match="both fixed and tied"):
        imported()
    building()
    ops.node(77, 0.0, 0.0, 9.0)
    with pytest.raises(sg.Error, match=r"node77\..* mechanism"):
        imported()
    ops.wipe()
    with pytest.raises(sg.Error, match="no nodes"):
        imported()


def test_pictures():
    building()
    model = imported().add("d", sg.Damper(1e5), between=("f.node1", "f.node12"))
    members, devices = sg.plot(model["f"]).axes[0].collections[0], sg.plot(sg.modes(model)).axes[0].collections[2]
    assert (len(members.get_segments()), len(devices.get_segments())) == (12, 1)
    assert sg.animate(sg.simulate(model, ground=SHAKING), speed=4).gif.startswith(b"GIF")
    assert sg.plot(model).axes


@pytest.mark.parametrize("case", ["bare", "braced", "consistent", "isolated"])
def test_the_lowest_modes_of_a_large_frame(case):
    """A plane frame of 24 storeys and 13 bays. Its masses move sideways only, so a brace acts on massless uy too."""

    def build(base=(1, 1, 1)):
        ops.wipe()
        ops.model("basic", "-ndm", 2, "-ndf", 3)
        ops.geomTransf("Linear", 1)
        spread = ("-mass", 200.0, "-cMass") * (case == "consistent")
        for i, j in np.ndindex(25, 14):
            ops.node(node := 100 * i + j + 1, 6.0 * j, 3.5 * i, "-mass", 1e4 * (i > 0), 0.0, 0.0)
            for tag, other in [(node, node - 100), (10_000 + node, node - 1)][: (1 + (j > 0)) * (i > 0)]:
                ops.element("elasticBeamColumn", tag, other, node, 2e-2, 2e11, 6e-4, 1, *spread)
        ops.fixY(0.0, *base)

    build()
    model = imported()
    if case == "isolated":
        model = sg.Model().add("slab", sg.Mass(3e5)).add("f", model["f"], between="slab")
        model.add("pad", sg.Spring(2e7), between=("ground", "slab"))
        build((0, 1, 1))
        for node in range(2, 15):
            ops.equalDOF(1, node, 1)
        ops.mass(1, 3e5, 0.0, 0.0)
        ops.node(9999, 0.0, 0.0)
        ops.fix(9999, 1, 1, 1)
        ops.uniaxialMaterial("Elastic", 1, 2e7)
        ops.element("zeroLength", 9999, 9999, 1, "-mat", 1, "-dir", 1)
    elif case != "bare":
        ops.uniaxialMaterial("Elastic", 1, 4e8)
        for node in range(1, 1200, 100):
            model.add(f"brace{node}", sg.Spring(4e8), between=(f"f.node{node}", f"f.node{node + 101}"))
            ops.element("twoNodeLink", 20_000 + node, node, node + 101, "-mat", 1, "-dir", 1)
    ops.constraints("Transformation")
    modes, squares = sg.modes(model, 3), np.array(ops.eigen(3))
    assert modes._positions
    assert modes.hz == pytest.approx(np.sqrt(squares) / (2 * np.pi), rel=1e-7)
    expected = np.array([[ops.nodeEigenvector(node, n, i) for n in (1, 2, 3)] for node, i in ((2401, 1), (502, 3))])
    assert modes["f.node502.rz"] / modes["f.node2401.ux"] == pytest.approx(expected[1] / expected[0], rel=1e-4)
    if case in ("bare", "braced"):
        assert modes.effective_mass() == pytest.approx(ops.modalProperties("-return")["partiMassMX"], rel=1e-5)


@pytest.mark.parametrize("material", [1, 4])
@pytest.mark.parametrize("rayleigh", [0, 1])
def test_a_dashpot_is_kept_or_refused(material, rayleigh, recwarn):
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(1, 0.0)
    ops.node(2, 0.0, "-mass", 1e5)
    ops.fix(1, 1)
    ops.uniaxialMaterial("Elastic", 1, 4e6, 2e5)
    ops.uniaxialMaterial("Elastic", 2, 4e6)
    ops.uniaxialMaterial("Viscous", 3, 2e5, 1.0)
    ops.uniaxialMaterial("Parallel", 4, 2, 3)
    ops.element("zeroLength", 1, 1, 2, "-mat", material, "-dir", 1, "-doRayleigh", rayleigh)
    ops.rayleigh(0.0, 0.0, 0.002, 0.0)
    if rayleigh:
        with pytest.raises(sg.Error, match="dashpot of element 1"):
            imported()
    else:
        assert sg.modes(imported()).damping == pytest.approx(2e5 / (2 * np.sqrt(4e6 * 1e5)))


@pytest.mark.parametrize("axis", [(0.0, 1.0), (1.0, 0.0)])
def test_the_moment_in_a_link_is_right_or_not_offered(axis):
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    ops.node(1, 0.0, 0.0)
    ops.node(2, 0.0, 3.5, "-mass", 1.0, 1.0, 1.0)
    ops.fix(1, 1, 1, 1)
    ops.uniaxialMaterial("Elastic", 1, 4e6)
    orient = *axis, 0.0, -axis[1], axis[0], 0.0
    ops.element("twoNodeLink", 1, 1, 2, "-mat", 1, 1, 1, "-dir", 1, 2, 3, "-orient", *orient)
    state = sg.static(imported(), forces={"f.node2.rz": 3000})
    if axis[1]:
        assert state["f.member1.Mz2"] == pytest.approx(3000)
    else:
        with pytest.raises(sg.Error, match="unknown port"):
            state["f.member1.Mz2"]
