import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg
from tests.identification.duffing import DAMPER, K3, RIG, C, K


def test_shake_table_follows_the_equation_of_motion():
    """Against SciPy on m d'' + force = -m a."""
    test = sg.ShakeTable(DAMPER, mass=2).run(sg.Sine(8, 0.9, 5))

    def rates(t, y):
        return y[1], -8 * np.sin(2 * np.pi * 0.9 * t) - (K * y[0] + K3 * y[0] ** 3 + C * y[1]) / 2

    d, v = solve_ivp(rates, (0, 5), [0, 0], "DOP853", np.linspace(0, 5, 501), rtol=1e-10, atol=1e-12).y
    assert test.dt == 0.01
    for ours, theirs in ((test.d, d), (test.v, v), (test.force, K * d + K3 * d**3 + C * v)):
        assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


def test_displacement_rig_imposes_the_excitation():
    test = sg.DisplacementRig(DAMPER).run(sg.Sine(1.5, 0.5, 4))
    d, v = 1.5 * np.sin(np.pi * test.t), 1.5 * np.pi * np.cos(np.pi * test.t)
    assert test.force == pytest.approx(K * d + K3 * d**3 + C * v, abs=1e-4)


@pytest.mark.parametrize("rig", [sg.ShakeTable, sg.DisplacementRig])
@pytest.mark.parametrize("voltage", [1.5, sg.Signal([0, 2], 3)])
def test_a_voltage_reaches_the_specimen(rig, voltage):
    class Valve(sg.Element):
        inputs = ("voltage",)

        def force(self, d, v, voltage):
            return 40 * d + voltage * v

    test = rig(Valve(), *[1] * (rig is sg.ShakeTable)).run(sg.Sine(1, 1, 2), inputs={"voltage": voltage})
    volts = voltage(test.t) if callable(voltage) else np.full(201, voltage)
    assert test.inputs["voltage"] == pytest.approx(volts)
    assert test.force == pytest.approx(40 * test.d + volts * test.v, abs=1e-6)


def test_noise_is_a_seeded_share_of_the_force():
    clean, first, again, other = (
        RIG.run(sg.Sine(10, 1, 50), **how) for how in ({"noise": 0}, {"seed": 1}, {"seed": 1}, {"seed": 2})
    )
    assert np.std(first.force - clean.force) == pytest.approx(0.03 * clean.force.std(), rel=0.04)
    assert np.array_equal(first.force, again.force) and not np.array_equal(first.force, other.force)
    assert np.array_equal(first.d, clean.d)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.ShakeTable(DAMPER, 1, limits={"stroke": 0.5}).run(sg.Sine(20, 1, 5)), "stroke passed its limit"),
        (lambda: sg.ShakeTable(DAMPER, 1, limits={"strok": 1}), "Did you mean 'stroke'"),
        (lambda: sg.ShakeTable(DAMPER, mass=0), "mass is 0"),
        (lambda: sg.ShakeTable(sg.Duffing, mass=1), "takes an element"),
        (lambda: sg.ShakeTable(sg.MRDamper.prototype(), 1).run(sg.Sine(1, 1, 1)), "has the input 'voltage'"),
        (lambda: RIG.run(sg.Sine(1, 1, 1), inputs={"voltage": 1}), "unknown input 'voltage'"),
        (lambda: sg.Space(sg.Sine, amplitude=(1, 2), hz=1, duration=1, voltage="high"), "must be a number"),
        (lambda: RIG.run([1, 2, 3]), "must be a signal"),
        (lambda: sg.Space(sg.Sine, amplitude=(1, 2), freq=1, duration=1), "unknown parameter 'freq'"),
        (lambda: sg.Space(sg.Sine, amplitude=(1, 2), hz=1), "needs duration="),
        (lambda: sg.Space(sg.Sine, amplitude=(2, 1), hz=1, duration=1), "lower end first"),
        (lambda: sg.Space(sg.Sine, amplitude=1, hz=(0, 2), duration=1), "hz is 0"),
        (lambda: sg.Space(sg.Sine, amplitude=1, hz=1, duration=1), "nothing is left to search"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(sg.Error, match=message):
        call()
