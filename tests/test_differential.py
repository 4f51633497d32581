"""The benchmark of random models: its reference meets closed forms, and its judge is neither harsh nor blind."""

import numpy as np
import pytest

import swaygraph as sg
from benchmarks.differential import __main__ as command
from benchmarks.differential import judge, reference, subject, verdict
from benchmarks.differential.case import Block, Case
from benchmarks.differential.draw import draw

pytestmark = pytest.mark.xdist_group("differential")  # The reference is then compiled only once.


def oscillator(element, x0=0, v0=0, **others):
    """One kilogram for two seconds."""
    bodies, ends = {"m": Block("Mass", m=1, x0=x0, v0=v0)}, {"e": ("ground", "m")}
    return Case(1, 0.1, 0.2, 0.02, 100, True, bodies, {"e": element}, ends, **others)


def solved(case):
    response = reference.solve(case, 1e-10)
    return case.dt * np.arange(case.samples + 1), dict(zip(response.ports, response.samples[0].T))


def test_the_reference_starts_hysteresis_loaded():
    t, ports = solved(oscillator(Block("Bilinear", k=100, fy=1, hardening=0), x0=0.03))
    assert ports["m.x"] == pytest.approx(0.02 + 0.01 * np.cos(10 * t), abs=1e-8)


def test_the_reference_starts_a_dashpot_relaxed():
    _, ports = solved(oscillator(Block("Series", Block("Spring", k=100), Block("Damper", c=3)), x0=0.03))
    assert ports["m.x"] == pytest.approx(0.03, abs=1e-10)


def test_the_reference_yields_behind_a_gap():
    # Of the 0.5 J, the two springs store 0.025 J over 0.01 m, and 5 N take the rest over 0.095 m.
    gap = Block("Gap", k=1e3, gap=0.01, c=0, side="tension", exponent=1)
    case = oscillator(Block("Series", gap, Block("Bilinear", k=1e3, fy=5, hardening=0)), v0=1)
    case.samples = 15  # The run ends before the mass has rebounded as far.
    assert reference.solve(case, 1e-10).peaks[0] == pytest.approx([0.115, 5, 0.115, 5], rel=1e-6)


def test_the_reference_sticks():
    # Each half cycle loses twice friction / k, until the spring can no longer overcome the friction.
    _, ports = solved(oscillator(Block("Parallel", Block("Spring", k=100), Block("Coulomb", friction=1)), x0=0.085))
    assert ports["m.x"][-10:] == pytest.approx(0.005, abs=1e-8)


def test_the_reference_has_the_exact_power_law():
    t, ports = solved(oscillator(Block("Viscous", c=2, exponent=0.5), v0=1))
    assert ports["e.force"] == pytest.approx(2 * np.maximum(1 - t, 0), abs=1e-4)


def test_the_reference_keeps_an_impulse_through_delays():
    signals = {"s0": Block("Pulse", height=1e5, width=1e-5, start=0.1)}
    signals |= {f"s{i}": Block("Delay", seconds=0.211) for i in (1, 2, 3)}
    wires = [("s0.y", "s1.u"), ("s1.y", "s2.u"), ("s2.y", "s3.u"), ("s3.y", "m.force")]
    t, ports = solved(oscillator(Block("Spring", k=100), signals=signals, sizes=dict.fromkeys(signals, 1), wires=wires))
    assert ports["m.x"] == pytest.approx(0.1 * np.sin(10 * np.maximum(t - 0.733005, 0)), abs=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_random_models_against_scipy(seed):
    outcome = judge(seed)
    assert outcome.verdict == "ok", outcome


@pytest.fixture(scope="module")
def stepped():
    """A force that jumps exactly on the tenth sample."""
    case = oscillator(Block("Spring", k=100), forces={"m": Block("Step", height=1, start=0.2)})
    expected = next(verdict.certified(case))
    return case, expected, subject.simulate(case, expected.ports)


@pytest.mark.parametrize(("port", "promised"), [("m.x", 1e-4), ("e.d", 1e-3), ("e.force", 1e-3), ("m.a_abs", 1e-3)])
@pytest.mark.parametrize("where", ["sample", "peak"])
@pytest.mark.parametrize("share", [0.5, 2, np.nan])
def test_the_judge_draws_the_line_where_the_manual_does(stepped, port, promised, where, share):
    case, expected, result = stepped
    samples, peaks, column = result.samples.copy(), result.peaks.copy(), expected.ports.index(port)
    (samples[50] if where == "sample" else peaks)[column] += share * promised * peaks[column]
    assert (verdict.compare(case, expected, samples, peaks)[0] <= 1) == (share < 1)


@pytest.mark.parametrize(
    ("sample", "value", "right"), [(10, 0, True), (10, 1, True), (10, 0.5, False), (9, 1, False), (11, 0, False)]
)
def test_only_a_sample_on_a_jump_may_take_either_side(stepped, sample, value, right):
    case, expected, result = stepped
    samples = result.samples.copy()
    samples[sample, expected.ports.index("m.a_abs")] = value
    assert (verdict.compare(case, expected, samples, result.peaks)[0] <= 1) == right


def test_a_perturbed_run_fails_the_command(monkeypatch, capsys):
    simulate = subject.simulate

    def perturbed(*arguments):
        result = simulate(*arguments)
        return result._replace(samples=result.samples * 1.0003, cautions=("take care",))

    monkeypatch.setattr(subject, "simulate", perturbed)
    assert command.main(["--seed", "2"]) == 1
    printed = capsys.readouterr().out
    assert "seed 2: wrong" in printed and "seed 2: caution: take care" in printed


def test_refusals_and_time_outs_are_listed(monkeypatch, capsys):
    def refuse(*_, **__):
        raise sg.Error("not this one")

    def spin(*_, **__):
        while True:
            pass

    for simulate, line in ((refuse, "seed 2: refused: not this one"), (spin, "seed 2: timed out")):
        monkeypatch.setattr(sg, "simulate", simulate)
        command.main(["--seed", "2", "--limit", "0.3"])
        assert line in capsys.readouterr().out


def test_a_seed_always_gives_the_same_script(capsys):
    assert command.main(["--show", "7"]) == 0
    assert capsys.readouterr().out.strip() == draw(7).script()
