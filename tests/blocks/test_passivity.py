"""Hysteresis that would create energy is refused, and all other hysteresis is not."""

import numpy as np
import pytest

import swaygraph as sg

CYCLES = 0.02 * np.sin(np.linspace(0, 6 * np.pi, 3001))


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: sg.BoucWen(k=10, eta=30, beta=-0.5, gamma=1, n=1), "beta"),
        (lambda: sg.BoucWen(k=10, eta=-3, beta=0.5, gamma=0, n=1), "eta"),
        (lambda: sg.MRDamper.prototype(gamma=-1), "gamma"),
        (lambda: sg.DegradingBoucWen(10, 1, pinching=0.5, pinch_level=-0.1), "pinch_level"),
    ],
)
def test_backward_loops_are_refused(build, name):
    with pytest.raises(sg.Error, match=f": {name} is -.*create energy"):
        build()


@pytest.mark.parametrize("gamma", [-110, -80, 0, 80, 400])
def test_any_gamma_dissipates(gamma):
    force = sg.drive(sg.BoucWen(0, 50, 80, gamma, 1), CYCLES).force
    work = np.cumsum(np.diff(CYCLES) * (force[1:] + force[:-1]) / 2)
    assert work.min() > 0
    assert work[2999] > work[1999] > work[999]


@pytest.mark.parametrize(("beta", "gamma"), [(0, 50), (0, -50), (10, 90), (10, -90)])
def test_the_dissipated_energy_never_falls(beta, gamma):
    model = sg.Model().add("m", sg.Mass(1, v0=0.2)).add("s", sg.BoucWen(5, 50, beta, gamma, 1), between=("ground", "m"))
    run = sg.simulate(model, duration=3, solver=sg.Auto(1e-8))
    lost = run.energy.dissipated["s"]
    assert np.max(np.maximum.accumulate(lost) - lost) < 1e-5 * run.energy.initial
    # The integral of z / (eta - c |z|) from zero, where c is the part of gamma that lies beyond beta.
    d, c = run["s.d"], gamma - np.sign(gamma) * beta
    z = abs(run["s.force"] - 5 * d)
    stored = 5 * d**2 / 2 - z / c - 50 / c**2 * np.log1p(-c * z / 50)
    np.testing.assert_allclose(run.energy.stored["s"], stored, atol=1e-5 * stored.max())


def test_a_stored_block_opens_and_is_saved_again(tmp_path):
    path = tmp_path / "block.toml"
    (sg.BoucWen(10, 30, 0.5, 1, 1) + sg.Damper(1)).save(path)
    path.write_text(stored := path.read_text().replace("beta = 0.5", "beta = -0.5"))
    with pytest.warns(sg.Caution, match="beta is -0.5"):
        block = sg.load(path)
    block.save(path)
    assert path.read_text() == stored
    with pytest.raises(sg.Error, match="beta"):
        sg.BoucWen(10, 30, -0.5, 1, 1)


def test_a_fit_to_a_backward_loop_stays_admissible():
    d = CYCLES[::10]
    force = 50 * d - 0.05 * np.gradient(d) / np.gradient(d).max()
    with pytest.warns(sg.Caution):
        block = sg.fit(sg.BoucWen, sg.Measurement(0.01, d, force), check_sign=False).block
    assert min(block.beta, block.eta) >= 0
