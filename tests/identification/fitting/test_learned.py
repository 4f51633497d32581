"""The specimens are analytic elements, whose own force on other motions is the expected value."""

import subprocess
import sys

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.identification.learners.fitted import Grey, Memory

PINCHED = sg.DegradingBoucWen(40, 10, 0.1, 1.5, pinching=0.7, pinch_rate=1e4, pinch_width=0.25)


def motion(seed, amplitude=1.0):
    return sg.Multisine(amplitude, 0.1, 1.0, 30, tones=20, seed=seed)


def measured(block, seed=0, **inputs):
    test = sg.drive(block, motion(seed), dt=0.02, inputs=inputs)
    noise = 0.01 * test.force.std() * np.random.default_rng(seed).normal(size=len(test))
    return sg.Measurement(test.dt, test.d, test.force + noise, inputs=test.inputs)


@pytest.fixture(scope="module")
def learned():
    return sg.train_memory(measured(PINCHED), damage=False, members=2, steps=60, progress=False)


def test_it_beats_bouc_wen_on_a_pinched_loop(learned):
    unseen = sg.drive(PINCHED, motion(1, 0.9), dt=0.02)
    plain = sg.fit(sg.BoucWen, learned.data).block
    assert sg.nrmse(learned.block, unseen) < min(0.03, sg.nrmse(plain, unseen) / 2)
    assert learned.offsets[0] == pytest.approx(0, abs=0.01)


def test_it_does_not_depend_on_the_time_step(learned):
    coarse, fine = (sg.drive(learned.block, motion(2), dt=dt).force for dt in (0.1, 0.001))
    np.testing.assert_allclose(coarse, fine[::100], atol=1e-5 * np.abs(fine).max())


def test_it_swaps_into_a_model(learned):
    model = sg.Model().add("mass", sg.Mass(3)).add("dashpot", sg.Damper(1), between=("ground", "mass"))
    model.add("device", PINCHED, between=("ground", "mass"))
    both = sg.compare(model, model.replace("device", learned.block), ground=sg.Sine(2, 0.3, 10))
    assert both.nrmse("device.d") < 0.05


def test_it_stays_bounded_far_outside_its_data(learned):
    model = sg.Model().add("mass", sg.Mass(3, x0=20)).add("device", learned.block, between=("ground", "mass"))
    with pytest.warns(sg.Caution, match="left its training range"):
        run = sg.simulate(model, duration=200)
    assert np.abs(run["mass.v"][run.t > 180]).max() < np.abs(run["mass.v"][run.t < 20]).max()
    assert not sg.drive(learned.block, np.zeros(5), dt=0.1).force.any()


def test_it_loads_and_runs_without_jax(learned, tmp_path):
    learned.block.save(tmp_path / "block.toml")
    assert sg.load(tmp_path / "block.toml") == learned.block
    script = (
        "import sys, swaygraph as sg; m = sg.Model().add('m', sg.Mass(3))"
        "; m.add('e', sg.load('block.toml'), between=('ground', 'm')); sg.simulate(m, ground=sg.Sine(1, 0.3, 3))"
        "; assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_grey_box_adds_what_its_base_lacks():
    truth = sg.BoucWen.from_yield(40, 10, 0.1) + sg.Duffing(0, 8, 0.3)
    data, unseen = measured(truth), sg.drive(truth, motion(1, 0.9), dt=0.02)
    grey = sg.train_memory(data, sg.BoucWen.from_yield, damage=False, members=1, steps=40, progress=False)
    assert list(grey.block.parts) == ["boucwen", "memory"]
    assert sg.nrmse(grey.block, unseen) < min(0.01, sg.nrmse(sg.fit(sg.BoucWen.from_yield, data).block, unseen) / 4)


def test_an_extra_input_and_an_offset():
    class Controlled(sg.Element):
        inputs, states = ("current",), ("z", "u")

        def force(self, v, z):
            return z + 0.2 * v

        def rates(self, v, z, u, current):
            return 40 * (v - abs(v) * z / (1 + 3 * u**2)), 10 * (current - u)

    currents = [sg.Signal(np.random.default_rng(seed).random(61), 0.5) for seed in (0, 1)]
    data = measured(Controlled(), current=currents[0])
    shifted = sg.Measurement(data.dt, data.d, data.force + 50, inputs=data.inputs)
    result = sg.train_memory(shifted, loops=2, hidden=4, damage=False, members=1, steps=60, progress=False)
    assert result.offsets[0] == pytest.approx(50, abs=0.02)
    assert sg.nrmse(result.block, sg.drive(Controlled(), motion(1, 0.9), 0.02, {"current": currents[1]})) < 0.02


def test_damage_is_used_where_strength_falls():
    truth = sg.DegradingBoucWen(40, 10, 0.05, strength_loss=0.03, stiffness_loss=0.03)
    t = np.linspace(0, 8, 500)
    path = np.sin(2 * np.pi * t) * np.interp(t, [0, 1, 4, 5, 8], [0.5, 0.5, 2, 0.5, 0.5])
    result = sg.train_memory(sg.drive(truth, path), loops=2, hidden=4, members=1, steps=60, progress=False)
    assert result.block.damage and result.block.v_scale is None


@pytest.mark.parametrize(
    "learner", [sg.BoucWen, Memory(members=1, steps=40), Grey(members=1, steps=16)], ids=["analytic", "memory", "grey"]
)
def test_a_campaign_identifies_a_bouc_wen_specimen(learner, tmp_path):
    rig = sg.ShakeTable(sg.BoucWen.from_yield(40, 10, 0.2), mass=1, dt=0.02, noise=0.03)
    test = rig.run(sg.Chirp(12, start_hz=0.4, end_hz=2, duration=20), noise=0)
    space = sg.Space(sg.Sine, amplitude=(1, 15), hz=(0.2, 3), duration=12)
    campaign = sg.identify(
        rig, test, space, tolerance=0.02, learner=learner, max_experiments=4, seed=0, folder=tmp_path
    )
    assert campaign.converged
    assert sg.nrmse(campaign.block, test) < 0.02
    assert sg.Campaign.open(tmp_path).block == campaign.block


def test_the_reported_error_is_the_blocks_own():
    """The test begins in the middle of a loop, where the block cannot begin."""
    test = measured(PINCHED)[400:]
    result = sg.train_memory(test, damage=False, members=1, steps=24, offset=False, progress=False)
    assert result.nrmse == pytest.approx(sg.nrmse(result.block, test), rel=0.01)


def test_backlash():
    class Slack(sg.Element):
        """A spring with play of 0.1 on each side, behind a slider."""

        states = ("e",)

        def force(self, e):
            return 100 * (e - np.clip(e, -0.1, 0.1))

        def rates(self, v, e):
            return v - (v + abs(v) * np.sign(e)) / 2 * (e / 0.2) ** 12

    form = {"rate_dependent": False, "damage": False, "symmetric": True}
    result = sg.train_memory(measured(Slack()), **form, progress=False)
    assert sg.nrmse(result.block, sg.drive(Slack(), motion(1, 0.9), dt=0.02)) < 0.02


def test_rate():
    truth = sg.Viscous(5, 0.4, k=200)
    result = sg.train_memory(measured(truth), damage=False, symmetric=True, members=1, steps=80, progress=False)
    assert sg.nrmse(result.block, sg.drive(truth, motion(1, 0.9), dt=0.02)) < 0.03


@pytest.mark.parametrize(("centre", "amplitude", "cubic"), [(0.05, 0.01, 2e7), (-0.02, 0.005, 0), (0.02, 0.015, 2e8)])
def test_a_test_about_a_static_deflection_gets_no_offset(centre, amplitude, cubic):
    t = 0.01 * np.arange(2000)
    d = centre + amplitude * np.sin(1.3 * t + 0.3 * t**2) * (0.3 + 0.7 * np.sin(t / 2) ** 2)
    force = 1e5 * d + cubic * d**3 + 2e3 * np.gradient(d, 0.01)
    test = sg.Measurement(0.01, d, force + 0.01 * force.std() * np.random.default_rng(0).normal(size=len(t)))
    result = sg.train_memory(test, progress=False)
    assert result.offsets == (0,)
    assert sg.nrmse(result.block, test) < 0.02  # twice the noise


@pytest.mark.parametrize(
    ("path", "lack"),
    [(np.sin(np.linspace(0, 19, 200)), "one amplitude"), (np.arange(30) * (-1.0) ** np.arange(30) / 30, "hardly any")],
)
def test_a_test_that_cannot_show_the_law_gets_a_warning(path, lack):
    with pytest.warns(sg.Caution, match=lack):
        sg.train_memory(sg.drive(sg.Bilinear(40, 10, 0.1), path), damage=False, symmetric=True, steps=8, progress=False)
