"""Designs under a budget, and designs with many parameters."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, optimize, signal

import swaygraph as sg
from swaygraph.simulation.gradients.sensitivity import Sensitivity

RECORDS = [sg.kanai_tajimi(duration=4, dt=0.02, seed=seed) for seed in range(3)]
SPRINGS = np.array([300.0, 200, 120])


def separate(count, element):
    model = sg.Model()
    for i in range(count):
        model.add(f"m{i}", sg.Mass(1)).add(f"e{i}", element, between=("ground", f"m{i}"))
    return model


def chain():
    return sg.shear_building(1, [sg.Spring(k) + sg.Damper(4) for k in SPRINGS])


def drifts(mass, springs, dampers, record, parts=1, damping=0.0):
    """Of a shear building with equal masses, by SciPy. `damping` is the ratio in every mode."""
    size = len(springs)
    gaps = np.eye(size) - np.eye(size, k=-1)
    k, c = (gaps.T @ np.diag(each) @ gaps / mass for each in (springs, dampers))
    state = np.block([[0 * k, np.eye(size)], [-k, -c - 2 * damping * linalg.sqrtm(k).real]])
    system = state, np.repeat([0.0, -1], size)[:, None], np.hstack([gaps, 0 * gaps]), np.zeros((size, 1))
    t = np.linspace(0, record.t[-1], parts * (len(record.t) - 1) + 1)
    return signal.lsim(system, np.interp(t, record.t, record.values), t)[1]


def chosen(best):
    return np.array(list(best.parameters.values()))


@pytest.mark.parametrize("measure", ["peak", "rms"])
def test_equal_oscillators_share_a_budget_equally(measure):
    model = separate(6, sg.Spring(40) + sg.Damper(1))
    ranges = {f"e{i}.c": (0.5, 2.5 + i) for i in range(6)}  # so that the search does not start from equal shares
    best = sg.optimise(model, ranges, [f"m{i}.x" for i in range(6)], RECORDS[0], measure=measure, budget=12)
    assert chosen(best) == pytest.approx(2, rel=2e-3)
    assert sum(best.tried.values()) == pytest.approx(12, rel=1e-11)


def test_springs_that_may_vanish_are_sized_by_their_loads():
    """A step of force f gives a peak of 2 f / k, so the peaks are equal where the stiffness is in proportion to f."""
    loads = np.arange(1.0, 7)
    model, forces = separate(6, sg.Spring(5) + sg.Spring(0)), {f"m{i}": sg.Constant(f) for i, f in enumerate(loads)}
    names = [name for name, value in model.parameters().items() if name.endswith(".k") and value == 0]
    ports = [f"m{i}.x" for i in range(6)]
    best = sg.optimise(model, dict.fromkeys(names, (0, 200)), ports, forces=forces, duration=12, budget=180)
    assert chosen(best) + 5 == pytest.approx(10 * loads, rel=2e-3)
    assert best.value == pytest.approx(0.2, rel=1e-3)


@pytest.mark.parametrize("over", ["mean", "median", "max"])
def test_three_dampers_beat_a_grid(over):
    def cost(dampers):
        rms = [np.sqrt(np.mean(drifts(1, SPRINGS, dampers, record) ** 2, axis=0)).max() for record in RECORDS]
        return getattr(np, over)(np.outer(rms, [0.5, 1]))

    ranges, ports = {f"storey{i}.c": (0, 12) for i in (1, 2, 3)}, [f"storey{i}.d" for i in (1, 2, 3)]
    best = sg.optimise(chain(), ranges, ports, RECORDS, scales=[0.5, 1], measure="rms", over=over, budget=12)
    assert best.value == pytest.approx(cost(chosen(best)), rel=1e-3)
    assert cost(chosen(best)) <= (1 + 1e-4) * min(cost([a, b, 12 - a - b]) for a in range(13) for b in range(13 - a))


def test_limits_are_met_where_no_sampled_design_meets_them():
    """With steps of force 1, limits of 2 / 19.5 ask for 19.5 of each spring but the first, which gets the rest."""
    model, forces = separate(8, sg.Spring(1)), {f"m{i}": sg.Constant(1) for i in range(8)}
    ranges, limits = {f"e{i}.k": (1, 40 + 5 * i) for i in range(8)}, {f"m{i}.x": 2 / 19.5 for i in range(1, 8)}
    best = sg.optimise(model, ranges, "m0.x", forces=forces, duration=20, limits=limits, budget=146.5)
    assert chosen(best)[1:].min() >= 19.5
    assert chosen(best) == pytest.approx([10, *[19.5] * 7], rel=1e-2)


def test_runs_without_derivatives_descend_by_differences(monkeypatch):
    def refuse(*_):
        raise sg.Error("No derivative.")

    monkeypatch.setattr(Sensitivity, "pull", refuse)
    ranges = {f"e{i}.c": (0, 3 + i) for i in range(3)}
    model = separate(3, sg.Spring(40) + sg.Damper(1))
    best = sg.optimise(model, ranges, ["m0.x", "m1.x", "m2.x"], RECORDS[0], measure="rms", budget=6)
    assert chosen(best) == pytest.approx(2, rel=1e-3)


def test_white_noise_with_weights(oscillator):
    """The variance of an oscillator's displacement goes as 1 / (k c), so each takes half of the budget."""
    model, budget = oscillator(sg.Spring(1) + sg.Damper(1)), ({"e.k": 1, "e.c": 2.5}, 10)
    best = sg.optimise(model, {"e.k": (0.1, 1e9), "e.c": (0, 1e9)}, "m.x", measure="noise", budget=budget)
    assert chosen(best) == pytest.approx([5, 2], rel=1e-3)


def test_a_function_of_many_parameters():
    """The sum of a / c is least, for a fixed sum of c, where c goes as the root of a."""
    model, weights = separate(16, sg.Damper(1)), np.arange(1.0, 17) ** 2

    def cost(design):
        return sum(a / design[f"e{i}"].c for i, a in enumerate(weights))

    best = sg.optimise(model, {f"e{i}.c": (1e-3, 100) for i in range(16)}, cost, budget=136)
    assert chosen(best) == pytest.approx(np.arange(1, 17), rel=2e-3)


def test_many_parameters_are_drawn_side_by_side():
    ranges = {f"e{i}.c": (0, 3) for i in range(14)}
    best = sg.optimise(separate(14, sg.Damper(1)), ranges, lambda design: -design["e3"].c, budget=7)
    layout, progress = sg.plot(best).axes
    assert [bar.get_height() for bar in layout.patches] == list(best.parameters.values())
    assert layout.patches[3].get_height() == pytest.approx(3)
    assert progress.lines[1].get_ydata()[-1] == pytest.approx(-3)


def test_budgets_that_overlap_and_a_parameter_outside_them():
    rows, totals, target = np.array([[1, 2, 1, 0, 0], [0, 1, -1, 3, 0], [1, 3, 0, 3, 0]]), [6, 4, 10], [3, 0, 2, 1, 2]
    names = [f"e{i}.c" for i in range(5)]

    def cost(design):
        return sum((design[f"e{i}"].c - wanted) ** 2 for i, wanted in enumerate(target))

    budget = [(dict(zip(names, row)), total) for row, total in zip(rows, totals)]  # the last is the sum of the others
    best = sg.optimise(separate(5, sg.Damper(0)), dict.fromkeys(names, (0.1, 4)), cost, budget=budget)
    expected = target + np.linalg.pinv(rows) @ (totals - rows @ target)  # the projection, which is within the ranges
    assert chosen(best) == pytest.approx(expected, abs=1e-3)
    tried = np.array(list(best.tried.values()))
    assert np.abs((rows @ tried).T - totals).max() < 1e-10 and tried.min() >= 0.1 and tried.max() <= 4


def test_a_budget_that_leaves_no_choice_outranks_a_better_model():
    ranges = {f"storey{i}.c": (0, 1) for i in (1, 2, 3)}
    best = sg.optimise(chain(), ranges, "floor3.x", measure="noise", budget=3)
    assert chosen(best) == pytest.approx(1) and best.value > best.initial


@pytest.mark.parametrize(
    ("budget", "message"),
    [
        (30, "only sums from 2 to 18"),
        ([({"storey1.c": 1, "storey2.c": 1}, 4), ({"storey1.c": 1, "storey2.c": -1}, 7)], "all the budgets"),
        (({"storey3.c": 1}, 4), "has no range"),
        (({"storey1.c": 0}, 0), "no weight"),
        ({"storey1.c": 1}, "weights and their total"),
        (np.nan, "budget"),
    ],
)
def test_bad_budgets(budget, message):
    with pytest.raises(sg.Error, match=message):
        sg.optimise(chain(), {"storey1.c": (1, 9), "storey2.c": (1, 9)}, "floor3.x", measure="noise", budget=budget)


def test_a_block_that_refuses_zero_says_what_to_do(oscillator):
    with pytest.raises(sg.Error, match=r"Start the range of e\.c at .* such as 1e-02"):
        sg.optimise(oscillator(sg.Viscous(1, 0.5)), {"e.c": (0, 10)}, "m.x", RECORDS[0], budget=5)


def test_the_example_finds_a_layout_that_scipy_cannot_improve():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "damper_placement.py"))
    best, total = example["main"](), example["TOTAL"]

    def peaks(shares):
        history = drifts(example["MASS"], example["STIFFNESS"], total * shares, sg.el_centro(), 2, damping=0.02)
        return np.abs(history).max(axis=0) / best.value

    shares = chosen(best) / total
    assert shares.sum() == pytest.approx(1, rel=1e-12) and shares.min() >= 0
    assert peaks(shares).max() == pytest.approx(1, rel=2e-3)
    assert peaks(np.full(12, 1 / 12)).max() == pytest.approx(best.initial / best.value, rel=2e-3)
    # A linear programme finds the best move of up to 1% of the budget for each damper, to first order.
    slopes = optimize.approx_fprime(shares, peaks, 1e-6)
    moves = [*((max(-share, -0.01), 0.01) for share in shares), (None, None)]
    step = optimize.linprog(np.eye(13)[12], np.c_[slopes, -np.ones(12)], -peaks(shares), [[1] * 12 + [0]], 0, moves)
    assert step.fun > (1 - 2e-3) * peaks(shares).max()


@pytest.mark.parametrize("together", [1, 4])
def test_a_function_that_is_the_largest_of_many(together):
    """Within a group, c goes as the root of a, and the groups' sums of a / c come out equal."""
    loads, names = np.arange(16.0, 0, -1).reshape(-1, together), [f"e{i}" for i in range(16)]

    def cost(design):
        return (loads / np.reshape([design[name].c for name in names], loads.shape)).sum(axis=1).max()

    best = sg.optimise(separate(16, sg.Damper(2)), {f"{name}.c": (0.1, 10) for name in names}, cost, budget=32)
    assert best.value == pytest.approx((np.sqrt(loads).sum(axis=1) ** 2).sum() / 32, rel=1e-4)


def test_the_largest_rms_of_many_under_white_noise():
    """Each variance is 1 / (2 c k), so they are equal where c goes as 1 / k."""
    springs = np.linspace(10, 50, 14)
    model = separate(14, sg.Spring(1) + sg.Damper(1)).with_parameters({f"e{i}.k": k for i, k in enumerate(springs)})
    ranges, ports = {f"e{i}.c": (0.1, 5) for i in range(14)}, [f"m{i}.x" for i in range(14)]
    best = sg.optimise(model, ranges, ports, measure="noise", budget=14)
    assert best.value == pytest.approx(np.sqrt((1 / springs).sum() / 28), rel=1e-6)


def test_a_search_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr("swaygraph.studies.design.cuts._STEPS_EACH", 0)
    with pytest.warns(sg.Caution, match="not yet a minimum"):
        sg.optimise(separate(14, sg.Damper(1)), {f"e{i}.c": (0, 3) for i in range(14)}, lambda m: m["e3"].c, budget=7)
