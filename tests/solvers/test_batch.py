import numpy as np
import pytest

import swaygraph as sg
from benchmarks import models
from swaygraph.simulation.batch import STATUSES, Drive, Wanted, solve_cases

QUAKE = sg.Signal(sg.el_centro().values[:300], 0.02)
DRIVES = [
    Drive(QUAKE, tail=1),
    Drive(sg.Signal(sg.el_centro().values[50:450], 0.01)),
    Drive(sg.Sine(1, 0.5, 5)),
    Drive(None, {"floor1": sg.Signal([0, 10, 0, 50, 0], 0.3, "hold")}, 6.0),
]
MODELS = {
    "smooth": models.frame(),
    "yielding": models.frame().replace("storey1", sg.Bilinear(250, 10, 0.05) + sg.Damper(1)),
    "tall": models.building(np.full(6, 6e7)).add("tmd", sg.Duffing(1, 1), between=("ground", "floor2")),
    "sticking": models.frame().add("slider", sg.Coulomb(3), between=("ground", "floor1")),
}


def cases(count):
    rng = np.random.default_rng(0)
    return rng.integers(0, len(DRIVES), count), rng.uniform(0.3, 3, count), rng.uniform(20, 50, count)


@pytest.mark.parametrize("at_samples", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_case_matches_simulate_and_ignores_its_neighbours(name, at_samples):
    model, (which, scales, k) = MODELS[name], cases(11)
    wanted = Wanted(["storey1.force", "floor2.x"], at_samples, ["floor1.a_abs"], ["floor1.x"], ["floor2.x"])
    together = solve_cases(model, DRIVES, which, scales, {"tmd.k": k}, wanted)
    for i, drive in enumerate(DRIVES[j].scaled(scale) for j, scale in zip(which, scales)):
        alone = solve_cases(model, DRIVES, which[[i]], scales[[i]], {"tmd.k": k[[i]]}, wanted)
        for field in ("peaks", "rms", "finals", "histories"):
            assert np.array_equal(getattr(alone, field)[0], getattr(together, field)[i])
        times, own = together.times[i], model.with_parameters({"tmd.k": k[i]})
        run = sg.simulate(own, drive.ground, drive.forces, together.ended[i], times[1], sg.Auto(1e-6))
        peak = run.peak("floor2.x", at_samples)
        assert np.abs(together.histories[i][:, 0] - run["floor2.x"]).max() < 1e-4 * peak
        assert together.peaks[i, 1] == pytest.approx(peak, rel=1e-4)
        assert together.peaks[i, 0] == pytest.approx(run.peak("storey1.force", at_samples), rel=1e-3)
        rms = np.sqrt(np.mean(run["floor1.a_abs"] ** 2))
        if not at_samples:
            fine = sg.simulate(own, drive.ground, drive.forces, together.ended[i], 5e-5)["floor1.a_abs"]
            rms = true if abs(rms / (true := np.sqrt(np.mean(fine**2))) - 1) > 0.01 else rms
        assert together.rms[i, 0] == pytest.approx(rms, rel=1e-3)


@pytest.mark.parametrize("solver", [None, sg.RK4(2), sg.Adams(4), sg.RK54(), sg.ESDIRK()])
def test_statuses(solver):
    # Past d = 1 this spring pushes outward, so a strong load runs away and a weak one does not.
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Duffing(10, -10, 0.3), between=("ground", "m"))
    for limits, strong in (({}, ("diverged", "failed")), ({"e.d": 2}, ("limit",))):
        outcome = solve_cases(model, [Drive(QUAKE)], [0] * 3, [1, 30, 2], {}, Wanted(["e.d"], limits=limits), solver)
        first, second, third = (STATUSES[status] for status in outcome.status)
        assert (first, third) == ("ok", "ok")
        assert second in strong
        assert outcome.peaks[0, 0] == pytest.approx(sg.simulate(model, ground=QUAKE).peak("e.d"), rel=1e-3)


@pytest.mark.parametrize(("solver", "status"), [(None, "ok"), (sg.RK4(), "failed"), (sg.Adams(2), "failed")])
def test_an_unstable_step_is_not_a_collapse(solver, status):
    model = models.building(np.full(6, 6e10))
    outcome = solve_cases(model, [Drive(QUAKE)], [0], [1], {}, Wanted(limits={"storey1.d": 0.1}), solver)
    assert STATUSES[outcome.status[0]] == status
