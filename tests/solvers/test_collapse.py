import numpy as np
import pytest
from scipy.integrate import solve_ivp

import swaygraph as sg
from tests.conftest import sdof

QUAKE = sg.el_centro()
COLUMN = sdof(1, sg.Bilinear(40, 1, 0.01) + sg.Spring(-1.5) + sg.Damper(0.6))


def falls(scale, duration):
    """When SciPy finds the column past 0.9 m, where its weight outdoes its strength; None if never."""

    def rates(t, state):
        x, v, z = state
        return (
            v,
            1.1 * x - z - 0.6 * v - scale * QUAKE(t) * (t < duration),
            0 if abs(z) > 0.99 and z * v > 0 else 39.6 * v,
        )

    solution = solve_ivp(rates, (0, duration + 10), [0, 0, 0], rtol=1e-6, atol=1e-9, max_step=0.02)
    return solution.t[np.abs(solution.y[0]) < 0.9][-1] if abs(solution.y[0, -1]) > 10 else None


@pytest.mark.parametrize(("scale", "duration"), [(1, 31), (2, 31), (4, 31), (8, 31), (8, 7)])
def test_a_collapse_is_never_a_result(scale, duration):
    if (when := falls(scale, duration)) is None:
        assert sg.simulate(COLUMN, ground=QUAKE.scaled(scale), duration=duration).peak("m.x") < 0.9
        return
    with pytest.raises(sg.Error, match="diverges"):
        sg.simulate(COLUMN, ground=QUAKE.scaled(scale), duration=duration)
    for solver in (None, sg.RK4(2)):
        with pytest.warns(sg.Caution, match="diverged"):
            case = sg.sweep(COLUMN, QUAKE, scales=[scale], duration=duration, peaks="m.x", solver=solver)
        assert (case.status.item(), case["m.x"].item()) == ("diverged", np.inf)
        assert when - 1 < case.ended.item() <= duration


def test_growth_that_has_a_bound_or_a_cause_is_a_result():
    falling = sg.simulate(sdof(2, sg.Duffing(0, 1e-30)), forces={"m": sg.Constant(4)}, duration=10)
    assert falling["m.x"][-1] == pytest.approx(100, rel=1e-4)
    toppling = sg.simulate(sdof(1, sg.Spring(-1), x0=1e-3), duration=10)
    assert toppling["m.x"][-1] == pytest.approx(1e-3 * np.cosh(10), rel=1e-4)
    buckling = sg.simulate(sdof(1, sg.Duffing(-1, 1), x0=1e-6), duration=8)
    assert buckling["m.x"][-1] == pytest.approx(1e-6 * np.cosh(8), rel=1e-4)


def test_a_run_that_ends_just_past_its_point_of_no_return():
    """Beyond 1.5 / 4 m the weight outdoes the strength. The column creeps there, and a longer run shows it fall."""
    column = sdof(1, sg.Bilinear(40, 1.5) + sg.Spring(-4) + sg.Damper(0.3))
    with pytest.warns(sg.Caution, match="diverged"):
        assert sg.sweep(column, QUAKE.trimmed(0, 5).scaled(3), peaks="m.x").status.item() == "diverged"


@pytest.mark.parametrize("tail", [4, 16, 64])
def test_rounding_in_a_slider_that_holds_is_no_motion(tail):
    kick = sg.Record(np.r_[0, np.ones(20), 0], 0.01, units="m/s2")
    case = sg.sweep(sdof(1, sg.Coulomb(3)), kick, peaks="m.x", tail=tail)
    assert (case.status.item(), case["m.x"].item()) == ("ok", pytest.approx(0, abs=1e-12))
