"""The same elements in OpenSees, as an independent solver."""

import numpy as np
import pytest

import swaygraph as sg


def material(block, tag=1):
    """The arguments of `uniaxialMaterial`, by the table of docs/migrating.md."""
    given = block.arguments()
    if isinstance(block, sg.SelfCentering):
        flag = block.k, block.hardening * block.k, block.fy, block.beta
        return "SelfCentering", tag, *flag, block.slip or 0.0, block.bearing or 0.0, block.bearing_ratio
    positive = {name: given[name] for name in ("dp", "dpc", "du", "fy", "cap_ratio", "residual", "rate")}
    negative = {
        name: value if given[f"{name}_neg"] is None else given[f"{name}_neg"] for name, value in positive.items()
    }
    sides = [1e9 if value is None else value for side in (positive, negative) for value in [*side.values()][:-1]]
    modes = [mode for mode in "scak" if f"c_{mode}" in given]
    damage = [given[f"lambda_{mode}"] or 1e12 for mode in modes] + [given[f"c_{mode}"] for mode in modes]
    pinch = [given[name] for name in ("kappa_f", "kappa_d") if name in given]
    name = type(block).__name__.replace("Bilinear", "Bilin")
    return name, tag, block.k, *sides, *damage, positive["rate"], negative["rate"], *pinch


def _opensees():
    ops = pytest.importorskip("openseespy.opensees")
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    return ops


def forces(block, d, substeps):
    """The force at each of `d`, after so many steps on the straight way there."""
    ops, found = _opensees(), []
    ops.uniaxialMaterial(*material(block))
    ops.testUniaxialMaterial(1)
    for leg in np.linspace([0, *d[:-1]], d, substeps + 1)[1:].T.tolist():
        for strain in leg:
            ops.setStrain(strain)
        found.append(ops.getStress())
    return np.array(found)


def _building(storeys, c, p_delta):
    """Floors of 1 kg each stand on a block, a dashpot and P-delta."""
    ops = _opensees()
    ops.node(0, 0.0)
    ops.fix(0, 1)
    ops.uniaxialMaterial("Elastic", 1000, -p_delta, c)
    for floor, block in enumerate(storeys, 1):
        ops.node(floor, 0.0, "-mass", 1.0)
        ops.uniaxialMaterial(*material(block, floor))
        ops.element("zeroLength", floor, floor - 1, floor, "-mat", floor, 1000, "-dir", 1, 1)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("FullGeneral")
    ops.test("NormDispIncr", 1e-12, 30)
    ops.algorithm("Newton")
    return ops


def shaken(storeys, c, p_delta, record, substeps):
    """The roof's displacement at the record's samples."""
    ops, found = _building(storeys, c, p_delta), [0.0]
    ops.timeSeries("Path", 1, "-dt", record.dt, "-values", *record.values.tolist())
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
    while len(found) < len(record.values) and ops.analyze(substeps, record.dt / substeps) == 0:
        found.append(ops.nodeDisp(len(storeys), 1))
    return np.array(found)


def pushed(storeys, p_delta, pattern, to, steps):
    """The roof's displacement, the factor and the first floor's displacement, with the roof in control."""
    ops, found = _building(storeys, 0.0, p_delta), []
    ops.timeSeries("Linear", 1)
    ops.pattern("Plain", 1, 1)
    for floor, load in enumerate(pattern, 1):
        ops.load(floor, float(load))
    ops.integrator("DisplacementControl", len(storeys), 1, to / steps)
    ops.test("NormDispIncr", 1e-9, 30)
    ops.analysis("Static")
    for _ in range(steps):
        assert ops.analyze(1) == 0
        found.append((ops.nodeDisp(len(storeys), 1), ops.getLoadFactor(1), ops.nodeDisp(1, 1)))
    return np.transpose(found)
