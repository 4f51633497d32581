"""The noise floor. Expected values are the noise that was added, and the error against the test without it."""

import pytest

import swaygraph as sg

CHIRP = sg.Chirp(0.02, 0.3, 2, 10)


@pytest.mark.parametrize("seed", range(3))
def test_a_missed_impact_is_no_noise(seed):
    rig = sg.DisplacementRig(sg.Spring(1e5) + sg.Gap(1e4, 0.0197, c=3e4), noise=0.03)
    found = sg.validate(sg.Spring(1e5), rig.run(CHIRP, seed=seed))
    assert found.scores[0].excess == pytest.approx(sg.nrmse(sg.Spring(1e5), rig.run(CHIRP, noise=0)), rel=0.2)
    assert not found.passed


def test_frequent_jumps_are_no_noise():
    test = sg.DisplacementRig(sg.Dahl(2e7, 1e3), dt=0.04).run(CHIRP)
    assert sg.validate(sg.Coulomb(1e3), test).scores[0].floor < 1e-3
