"""The material recipes of docs/migrating.md, against OpenSeesPy where it is installed."""

import subprocess
import sys

import numpy as np
import pytest

import swaygraph as sg

PATH = np.linspace(0, 0.08, 601) * np.sin(np.linspace(0, 6 * np.pi, 601))
SCRIPT = """
import openseespy.opensees as ops
ops.model("basic", "-ndm", 1, "-ndf", 1)
ops.uniaxialMaterial(*{material!r})
ops.testUniaxialMaterial(1)
for strain in {path!r}:
    ops.setStrain(strain)
    print(ops.getStress())
"""


def table(strains, stresses):
    material = ("ElasticMultiLinear", 1, 0.0, "-strain", *strains, "-stress", *stresses)
    return material, sg.PiecewiseLinear(strains, stresses, mirrored=False)


def test_a_slack_cable_does_not_push():
    _, cable = table([0.0, 0.01, 0.02], [0.0, 0.0, 10.0])
    assert sg.drive(cable, PATH).force == pytest.approx(1e3 * np.maximum(0, PATH - 0.01))


@pytest.mark.parametrize(
    ("material", "element"),
    [
        table([0.0, 0.01, 0.03], [0.0, 10.0, 14.0]),
        (("Steel01", 1, 10.0, 1e3, 0.1), sg.Bilinear(k=1e3, fy=10, hardening=0.1)),
        (("ElasticPPGap", 1, 1e3, 1e9, 0.0), sg.Gap(1e3, 0, side="tension")),
    ],
    ids=["table", "steel", "gap"],
)
def test_materials(material, element):
    script = SCRIPT.format(material=material, path=PATH.tolist())
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)  # it prints when it exits
    if "No module named 'openseespy'" in done.stderr or "Failed to import" in done.stderr:
        pytest.skip("OpenSeesPy is not installed")
    assert sg.drive(element, PATH).force == pytest.approx(np.array(done.stdout.split(), float), abs=1e-9)
