"""Ready-made structures, and the reference buildings.

The figures come from independent scripts. The five-storey frame is that of Chopra's Dynamics of Structures, 13.2.6.
"""

import numpy as np
import pytest
from scipy import linalg

import swaygraph as sg
from tests.blocks.reference import MR_DAMPING, MR_STIFFNESS, QUAKE, error, mr_building, solve

INCH = 0.0254


@pytest.mark.parametrize(
    ("share", "ductility", "set_"), [(0.5, 1.446, 0.227), (0.25, 3.108, 1.160), (0.125, 7.351, 1.207)]
)
def test_elastoplastic_system(share, ductility, set_):
    k, reach = (2 * np.pi / 0.5) ** 2, share * 2.2462 * INCH
    run = sg.simulate(sg.shear_building([1], sg.Bilinear(k, k * reach), damping=0.05), ground=sg.el_centro())
    assert run.peak("floor1.x") / reach == pytest.approx(ductility, rel=0.005)
    assert abs(run["floor1.x"][-1] - run["storey1.force"][-1] / k) / INCH == pytest.approx(set_, rel=0.005)


def test_five_storey_frame():
    frame = sg.shear_building(45_000, 5.482e6, damping=0.05, floors=5)
    run = sg.simulate(frame, ground=sg.el_centro().scaled(9.81 / 9.80665))
    assert 1 / sg.modes(frame).hz == pytest.approx([2.0000, 0.6852, 0.4346, 0.3383, 0.2967], abs=1e-4)
    assert sg.modes(frame).damping == pytest.approx(0.05)
    assert run.peak("floor5.x", at_samples=True) == pytest.approx(0.17395, rel=1e-4)
    assert run.peak("storey1.force", at_samples=True) == pytest.approx(322_830, rel=1e-4)


def with_mr_damper(volts):
    frame = sg.Structure([98.3] * 3, MR_DAMPING, MR_STIFFNESS, influence=1)
    model = sg.Model().add("frame", frame).add("supply", sg.Constant(volts))
    return model.add("mr", sg.MRDamper.prototype(), between=("ground", "frame.dof1")).wire("supply.y", "mr.voltage")


@pytest.mark.realdata
@pytest.mark.parametrize(("volts", "peaks"), [(0, [0.211, 0.358, 0.455]), (2.25, [0.079, 0.195, 0.306])])
def test_mr_damper_building(data, volts, peaks):
    record = sg.Record(np.loadtxt(data / "elcentro" / "elcentro_NS_full.dat")[:, 1], 0.004, units="g")
    run = sg.simulate(with_mr_damper(volts), ground=record)
    assert [100 * run.peak(f"frame.dof{i}.x") for i in (1, 2, 3)] == pytest.approx(peaks, rel=0.01)


@pytest.mark.parametrize("volts", [0, 2.25])
def test_mr_damper_building_against_scipy(volts):
    record = sg.Signal(QUAKE.values, 0.004)
    run = sg.simulate(with_mr_damper(volts), ground=record)
    assert error(run["frame.x"].T, solve(lambda t, ground, *y: mr_building(ground, volts, *y)[1], 9, record)[:3]) < 1e-4


@pytest.mark.parametrize("damping", [sg.Rayleigh(0.04), sg.Modal(0.04)], ids=repr)
def test_a_device_does_not_change_the_damping(damping):
    stiffness = np.array([[700.0, -300], [-300, 300]])
    squares, shapes = linalg.eigh(stiffness, np.diag([2, 1]))
    own = np.linalg.inv(shapes).T @ np.diag(0.08 * np.sqrt(squares)) @ np.linalg.inv(shapes)
    model = sg.shear_building([2, 1], [400, 300], damping).add("brace", sg.Spring(900), between=("ground", "floor1"))
    braced = stiffness + np.diag([900, 0])
    expected = solve(lambda t, g, *y: (*y[2:], *(-(braced @ y[:2] + own @ y[2:]) / [2, 1] - g)), 4)
    assert error(sg.simulate(model, ground=QUAKE)["floor2.x"], expected[1]) < 1e-4


@pytest.mark.parametrize(
    "storey",
    [
        sg.Bilinear(100, 1, 0.1),
        sg.BoucWen.from_yield(100, 1, 0.1, n=1.5),
        sg.DegradingBoucWen(100, 1, pinching=0.5),
        sg.BoucWen(30, 70, 1, 1, 0.5),
        sg.Spring(100) + sg.Damper(9) + sg.Gap(1e5, 0.1) + sg.Coulomb(1) + sg.Viscous(1, 0.3),
        sg.Series(sg.Spring(200), sg.Bilinear(200, 1)),
        sg.PiecewiseLinear([0.01, 0.02], [1, 1.1]),
    ],
    ids=lambda storey: type(storey).__name__,
)
def test_damping_comes_from_the_initial_stiffness(storey):
    assert sg.shear_building([1], storey, damping=0.05)["damping"].C.item() == pytest.approx(2 * 0.05 * 10)


def test_a_building_on_isolators_is_damped_relative_to_its_base():
    model = sg.Model().add("base", sg.Mass(3)).add("bearing", sg.Spring(20), between=("ground", "base"))
    model.add("house", sg.shear_building([1], 400, damping=0.05), between="base")

    def rates(t, ground, base, top, base_v, top_v):
        shear = 400 * (top - base) + 2 * (top_v - base_v)
        return base_v, top_v, (shear - 20 * base) / 3 - ground, -shear - ground

    run = sg.simulate(model, ground=QUAKE)
    assert error(run["house.floor1.x"], solve(rates, 4)[1]) < 1e-4
    assert run.energy.imbalance < 1e-3


def test_a_tmd_at_its_own_frequency_holds_its_host_still():
    """Den Hartog's undamped absorber: its spring then carries the whole load."""
    model = sg.shear_building([1], 40, damping=0.3).add("tmd", sg.TMD(0.5, hz=1, damping=0), between="floor1")
    run = sg.simulate(model, forces={"floor1": sg.Sine(1, 1, 60)}, dt=0.01)
    assert np.abs(run["floor1.x"][-100:]).max() < 1e-4 * run.peak("floor1.x")
    assert np.abs(run["tmd.link.force"][-100:]).max() == pytest.approx(1, rel=1e-3)
    assert sg.TMD(2, 3, 0.1)["link.damper"].c == pytest.approx(2 * 0.1 * 2 * 6 * np.pi)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sg.shear_building(1, 100), "needs floors="),
        (lambda: sg.shear_building([1, 1], [1, 2, 3]), "2 masses and 3 storeys"),
        (lambda: sg.shear_building([1, 0], 100), "mass of floor2 is 0"),
        (lambda: sg.shear_building([1], "stiff"), "stiffness of storey1"),
        (lambda: sg.shear_building([1], 100, damping=5), "give 0.05"),
        (lambda: sg.shear_building(1, 100, floors=10**9), "up to"),
        (lambda: sg.shear_building(1, 100, 0.05, floors=6000), "use Rayleigh"),
        (lambda: sg.TMD(1, -1, 0.1), "TMD: hz is -1"),
        (lambda: sg.Model().add("tmd", sg.TMD(1, 1, 0.1)), "between="),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(sg.Error, match=message):
        build()


def test_a_shear_building_can_stand_on_a_y_coordinate():
    runs = []
    for way in "xy":
        model = sg.Model().add("base", sg.Mass(3, direction=way)).add("pad", sg.Spring(50), between=("ground", "base"))
        model.add("top", sg.shear_building([2, 1], 400, damping=0.05, direction=way), between="base")
        runs.append(sg.simulate(model, ground={way: sg.Sine(1, 2, 1)})["top.floor2.x"])
    assert runs[0].any()
    assert runs[1] == pytest.approx(runs[0])
