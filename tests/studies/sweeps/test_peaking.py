import numpy as np
import pytest
from scipy import integrate, signal

import swaygraph as sg

KICK = sg.Record(np.r_[0, np.ones(20), 0], 0.01, units="m/s2")
"""It leaves a free mass with a speed of 0.2 m/s."""


def linear_peak(masses, C, K, output, seconds):
    """From SciPy."""
    size, t = len(masses), np.arange(0, seconds, 0.002)
    A = np.block([[np.zeros((size, size)), np.eye(size)], [-np.hstack([K, C]) / np.c_[masses]]])
    system = A, np.c_[np.repeat([0.0, -1], size)], [np.pad(output, (0, size))], 0
    return np.abs(signal.lsim(system, np.interp(t, KICK.t, KICK.values), t)[1]).max()


def test_a_slide_is_followed_until_it_stops(oscillator):
    """The mass stops after v^2 / (2 fy), less what the friction takes during the kick."""
    model, speeds = oscillator(sg.Bilinear(100, 0.01)), np.array([1.0, 2.0])
    travel = speeds**2 / 0.02 - 0.105 * speeds
    assert sg.ida(model, [KICK], 5 * speeds, "m.x").demands[0] == pytest.approx(travel, rel=1e-3)
    study = sg.ida(model, [KICK], 5 * speeds, "m.x", collapse=100)
    assert study.status.tolist() == [["ok", "limit"]]
    assert study.demands[0, 0] == sg.ida(model, [KICK], [5], "m.x", collapse=100).demands.item()


def test_a_stroke_that_beats_up_late_counts(oscillator):
    model = oscillator(sg.Spring(40) + sg.Damper(0.02)).add("bob", sg.Mass(1e-3))
    model.add("link", sg.Spring(0.04) + sg.Damper(6e-5), between=("m", "bob"))
    link = np.array([[1, -1], [-1, 1]])
    peak = linear_peak([1, 1e-3], np.diag([0.02, 0]) + 6e-5 * link, np.diag([40, 0]) + 0.04 * link, [-1, 1], 40)
    assert sg.ida(model, [KICK], [1], "link.d").demands.item() == pytest.approx(peak, rel=2e-4)


def test_a_quiet_port_waits_for_a_mass_that_crosses_a_gap(oscillator):
    """All the kinetic energy goes into the stop, whose force is then v sqrt(k m)."""
    model = oscillator(sg.Gap(1e4, 20, side="both"))
    assert sg.ida(model, [KICK], [1], "e.force").demands.item() == pytest.approx(20, rel=1e-3)


def test_a_vibration_without_damping_is_no_collapse(oscillator):
    study = sg.ida(oscillator(sg.Spring(40)), [KICK], [1], "m.x")
    assert study.demands.item() == pytest.approx(linear_peak([1], [[0]], [[40]], [1], 2), rel=2e-4)


def test_a_slider_that_holds_is_no_collapse(oscillator):
    assert sg.ida(oscillator(sg.Coulomb(3)), [KICK], [1, 2], "m.x").demands == pytest.approx(0, abs=1e-9)


def test_a_mass_that_coasts_for_ever_has_no_peak(oscillator):
    with pytest.warns(sg.Caution, match="diverged"):
        assert sg.ida(oscillator(sg.Damper(0)), [KICK], [1], "m.x").demands.item() == np.inf


def test_a_slow_fall_after_the_record_is_a_collapse(oscillator):
    """A speed over fy / sqrt(0.3) = 0.91 carries the mass past the point of no return."""
    model = oscillator(sg.Bilinear(1000, 0.5) + sg.Spring(-0.3))
    with pytest.warns(sg.Caution, match="diverged"):
        assert sg.ida(model, [KICK], [4, 5], "m.x").status.tolist() == [["ok", "diverged"]]


def test_a_design_is_judged_by_its_whole_slide(oscillator):
    """SciPy follows the loading branch, which holds until the mass turns back."""

    def rates(t, state):
        return state[1], 5 * np.interp(t, KICK.t, KICK.values) - min(100 * state[0], 0.4)

    travel = integrate.solve_ivp(rates, (0, 3), [0, 0], max_step=1e-3, rtol=1e-8).y[0].max()
    best = sg.optimise(oscillator(sg.Bilinear(100, 0.3)), {"e.fy": (0.2, 0.4)}, "m.x", ground=KICK.scaled(5))
    assert best.value == pytest.approx(travel, rel=2e-4)
