"""With no solver settings, displacements are within 1e-4 of their peak, and other ports within 1e-3 of theirs."""

import numpy as np
import pytest
from scipy import signal, special

import swaygraph as sg
from benchmarks import models, workloads
from benchmarks.peers import with_swaygraph

INCH = 0.0254


def oscillator(m, omega, damping, **start):
    spring = sg.Spring(m * omega**2) + sg.Damper(2 * damping * m * omega)
    return sg.Model().add("m", sg.Mass(m, **start)).add("e", spring, between=("ground", "m"))


def error(values, expected):
    return np.abs(values - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("name", workloads.NAMES)
def test_workloads_by_default(name):
    # The references are step-doubled Runge-Kutta solutions of equations written out by hand.
    assert workloads.error(name, with_swaygraph.build(name)()) < 1e-4


@pytest.mark.parametrize(("name", "target"), with_swaygraph.BEST)
def test_the_benchmarked_settings_reach_their_targets(name, target):
    assert workloads.error(name, with_swaygraph.prepare(name, target)()) < target


@pytest.mark.parametrize("name", ["frame", "tower", "stiff"])
def test_rtol_bounds_the_whole_run(name):
    assert workloads.error(name, with_swaygraph.build(name, sg.Auto(1e-7))()) < 1e-7


@pytest.mark.parametrize(
    ("period", "damping", "inches"),
    [(0.5, 0.02, 2.6739), (1, 0.02, 5.9662), (2, 0.02, 7.4650), (2, 0, 9.9111), (2, 0.05, 5.3706)],
)
def test_el_centro_peaks(period, damping, inches):
    # Computed by the piecewise exact method; Chopra prints 2.67, 5.97, 7.47, 9.91 and 5.37.
    run = sg.simulate(oscillator(1, 2 * np.pi / period, damping), ground=sg.el_centro())
    assert run.peak("m.x", at_samples=True) / INCH == pytest.approx(inches, abs=6e-5)


@pytest.mark.parametrize(("mass", "amplitude"), [(1e-6, 1e-7), (1.0, 1.0), (1e7, 1.0)])
def test_light_damping_at_resonance(mass, amplitude):
    omega, zeta = 2 * np.pi, 5e-4
    run = sg.simulate(oscillator(mass, omega, zeta), ground=sg.Sine(amplitude, 1, 600))
    damped, t = omega * np.sqrt(1 - zeta**2), run.t
    transient = np.exp(-zeta * omega * t) * (np.cos(damped * t) + zeta * omega / damped * np.sin(damped * t))
    assert error(run["m.x"], amplitude / (2 * zeta * omega**2) * (np.cos(omega * t) - transient)) < 1e-4


@pytest.mark.parametrize("dt", [None, 0.37])
@pytest.mark.parametrize("solver", [None, sg.RK54(), sg.RK43(), sg.ESDIRK()])
def test_a_one_sample_pulse_after_silence(solver, dt):
    values, omega = np.zeros(5501), 7.0
    values[5000] = 3
    run = sg.simulate(oscillator(2, omega, 0), forces={"m": sg.Signal(values, 0.01)}, dt=dt, solver=solver)
    after = run.t > 50.01
    swing = 3 * 0.01 / (2 * omega) * np.sinc(omega * 0.01 / (2 * np.pi)) ** 2  # a triangle's Fourier transform
    assert error(run["m.x"][after], swing * np.sin(omega * (run.t[after] - 50))) < 1e-4


@pytest.mark.parametrize("dt", [None, 0.01, 7.0])
def test_an_undamped_duffing_keeps_its_phase(dt):
    model = sg.Model().add("m", sg.Mass(1, x0=1)).add("e", sg.Duffing(20, 80), between=("ground", "m"))
    run = sg.simulate(model, duration=70, dt=dt)
    assert error(run["m.x"], special.ellipj(10 * run.t, 0.4)[1]) < 1e-4
    assert run.peak("m.v") == pytest.approx(np.sqrt(20 + 80 / 2), rel=1e-4)


@pytest.mark.parametrize("curved", [False, True])
@pytest.mark.parametrize(("omega", "damping"), [(300, 0.0), (3e3, 0.01), (1e5, 0.3)])
def test_a_small_stiff_part_on_a_large_soft_structure(omega, damping, curved):
    big, small, k, c = 1e6, 0.1, 4e6, 1e5
    model = oscillator(big, 2, 0.025).add("part", sg.Mass(small))
    model.add("mount", sg.Spring(small * omega**2) + sg.Damper(2 * damping * small * omega), between=("m", "part"))
    quake = sg.Signal(sg.el_centro().values[:400], 0.02)
    silent = {"m": sg.Sine(0, 0.1, quake.duration)} if curved else None  # rules out the exponential method
    run = sg.simulate(model, ground=quake, forces=silent)
    # SciPy's exact solution, in the coordinates (x, omega^2 d), which keep d clear of rounding.
    pull = np.array([0, 1, 0, 2 * damping])
    base = np.array([-k / big, 0, -c / big, 0]) + small / big * pull
    a = np.array([[0, 0, 1, 0], [0, 0, 0, omega], base, -omega * (pull + base)])
    _, _, states = signal.lsim((a, [[0], [0], [-1], [0]], np.eye(4), np.zeros((4, 1))), quake.values, quake.t)
    assert error(run["m.x"], states[:, 0]) < 1e-4
    assert error(run["mount.d"], states[:, 1] / omega**2) < 1e-3
    assert error(run["mount.force"], small * states @ pull) < 1e-3
    assert error(run["part.a_abs"], -states @ pull) < 1e-3


def test_every_port_of_the_tower():
    model, quake = models.workload("tower"), sg.el_centro().scaled(1.3)
    run, fine = sg.simulate(model, ground=quake), sg.simulate(model, ground=quake, solver=sg.RK4(64))
    assert max(error(run[port], fine[port]) for port in run.ports) < 1e-3


def test_peaks_between_the_output_times():
    run = sg.simulate(oscillator(1, 50, 0, v0=2), duration=1, dt=0.25)
    assert run.peak("m.x", at_samples=True) < 0.02
    assert run.peak("m.x") == pytest.approx(2 / 50, rel=1e-4)
    assert run.peak("e.force") == pytest.approx(2 * 50, rel=1e-4)


def test_a_stiff_law_at_the_start_does_not_freeze_its_state():
    # A quadratic dashpot is infinitely stiff at zero force.
    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("e", sg.Viscous(c=2, exponent=2, k=1e8), between=("ground", "m"))
    run = sg.simulate(model, duration=5)
    assert error(run["m.x"], np.log1p(2 * run.t) / 2) < 1e-4


def test_a_chaotic_response_says_so():
    model = sg.Model().add("m", sg.Mass(1, x0=1)).add("e", sg.Duffing(-1, 1, 0.25), between=("ground", "m"))
    with pytest.warns(sg.Caution, match="chaotic"):  # Guckenheimer and Holmes's parameters
        run = sg.simulate(model, ground=sg.Sine(0.4, 1 / (2 * np.pi), 300))
    assert run.verify().chaotic


def test_verify_measures_a_coarse_step():
    run = sg.simulate(oscillator(1, 10, 0, x0=1), duration=10, dt=0.05, solver=sg.RK4())
    assert run.verify().error == pytest.approx(error(run["m.x"], np.cos(10 * run.t)), rel=1e-2)
    assert not run.verify().chaotic


def test_a_long_chain_of_inerters_with_a_stiff_part():
    # Its mass matrix is solved during the run, and joins the implicit step. SciPy's exact solution is the reference.
    count, model, below = 200, sg.Model(), "ground"
    stiffness = np.append(np.full(count - 1, 4e4), 1e9)
    for i, k in enumerate(stiffness):
        link = sg.Spring(k) + sg.Damper(1e-4 * k) + sg.Inerter(0.3)
        model.add(f"m{i}", sg.Mass(1)).add(f"e{i}", link, between=(below, f"m{i}"))
        below = f"m{i}"
    quake = sg.Signal(sg.el_centro().values[:100], 0.02)
    run = sg.simulate(model, ground=quake)
    drifts = np.eye(count) - np.eye(count, k=-1)
    inverse = np.linalg.inv(np.eye(count) + 0.3 * drifts.T @ drifts)
    elastic = -inverse @ drifts.T @ (stiffness[:, None] * drifts)
    a = np.block([[0 * elastic, np.eye(count)], [elastic, 1e-4 * elastic]])
    b = np.append(np.zeros(count), -inverse.sum(axis=1))[:, None]
    _, roof, _ = signal.lsim((a, b, np.eye(2 * count)[[count - 1]], [[0]]), quake.values, quake.t)
    assert run.statistics.implicit_steps > 0
    assert error(run[f"m{count - 1}.x"], roof) < 1e-4
