import math
import tracemalloc

import numpy as np
import pytest
from scipy import signal

import swaygraph as sg

INCH = 0.0254
QUAKE = sg.el_centro()
SUITE = [QUAKE.with_samples(QUAKE.values[:n], dt) for n, dt in ((120, 0.02), (400, 0.005), (250, 0.01))]


def exact(record, k, c):
    """A unit mass, by SciPy's matrix exponential."""
    return signal.lsim(([-1], [1, c, k]), record.values, record.t)[1]


def test_the_grid_matches_scipy_case_by_case(oscillator):
    axes = {"e.k": [40, 90, 10], "e.c": [0.2, 1]}
    model = oscillator(sg.Spring(1) + sg.Damper(1))
    result = sg.sweep(model, SUITE, None, [1, -2], axes, ["m.x"], True, rms="m.x", histories="m.x")
    assert result["m.x"].dims == result.status.dims == ("record", "scale", "e.k", "e.c")
    assert (result.status == "ok").all()
    for r, s, i, j in np.ndindex(result.status.shape):
        case = result.isel({"record": r, "scale": s, "e.k": i, "e.c": j})
        x = float(case.scale) * exact(SUITE[r], float(case["e.k"]), float(case["e.c"]))
        assert (case["m.x"], case["m.x_rms"]) == pytest.approx((abs(x).max(), np.sqrt(np.mean(x**2))), rel=1e-4)
        assert case["m.x_history"].dropna("step").values == pytest.approx(x, abs=1e-4 * abs(x).max())
        assert case.t.dropna("step").values == pytest.approx(SUITE[r].t)


def test_paired_samples_may_pick_their_record_and_scale(oscillator):
    samples = {"record": ["b", "a", "c", "b"], "scale": [1, 2, 3, 4], "e.k": [10, 20, 30, 40]}
    suite = dict(zip("abc", SUITE))
    result = sg.sweep(oscillator(sg.Spring(1)), suite, samples=samples, at_samples=True)
    assert result["m.x"].dims == ("sample",)
    assert result.record.values.tolist() == samples["record"]
    peaks = [scale * abs(exact(suite[name], k, 0)).max() for name, scale, k in zip(*samples.values())]
    assert result["m.x"].values == pytest.approx(peaks, rel=1e-4)


def test_forces_without_samples_share_their_times(oscillator):
    loads = [{"m": sg.Sine(1, hz, 5)} for hz in (0.2, 0.3)]
    result = sg.sweep(oscillator(sg.Spring(1)), forces=loads, parameters={"e.k": [4, 400]}, histories="m.x")
    w, n, t = 0.6 * math.pi, 20, result.t.values
    expected = (np.sin(w * t) - w / n * np.sin(n * t)) / (n**2 - w**2)
    assert result["m.x_history"][1, 0, 1].values == pytest.approx(expected, abs=1e-4 * expected.max())


def test_results_do_not_depend_on_workers_or_neighbours(frame):
    frame = frame.replace("storey1", sg.BoucWen.from_yield(250, 5, 0.1))
    options = {"parameters": {"tmd.k3": [0, 10, 100]}, "peaks": ["tmd.force"], "rms": ["bob.x"]}
    scales = np.linspace(0.1, 9, 70)
    whole = sg.sweep(frame, SUITE, scales=scales, workers=1, **options)
    assert whole.identical(sg.sweep(frame, SUITE, scales=scales, workers=5, **options))
    assert whole.isel(record=[0], scale=[33]).identical(sg.sweep(frame, SUITE[:1], scales=scales[33], **options))


def test_each_case_has_its_own_status(oscillator):
    model, axes = oscillator(sg.Duffing(40, 0, 1)), {"e.k3": [0, -1e5, 0.0]}
    with pytest.warns(sg.Caution, match="1 of 3 cases diverged"):
        free = sg.sweep(model, QUAKE, parameters=axes)
    assert free.status.values.tolist() == [["ok", "diverged", "ok"]]
    assert np.isinf(free["m.x"].values).tolist() == [[False, True, False]]
    limited = sg.sweep(model, QUAKE, scales=[0.01, 1], limits={"m.x": 0.05}, residuals="m.x")
    assert limited.status.values.tolist() == ["ok", "limit"]
    assert limited.ended[1] == pytest.approx(QUAKE.t[np.argmax(abs(exact(QUAKE, 40, 1)) > 0.05)], abs=0.03)
    assert np.isnan(limited["m.x_residual"][1])


def test_a_case_that_runs_away_has_infinite_peaks_a_time_and_one_caution(oscillator):
    model = oscillator(sg.Bilinear(40, 1, 0.01) + sg.Spring(-1.5) + sg.Damper(0.6))
    with pytest.warns(sg.Caution, match="2 of 3 cases diverged") as cautions:
        result = sg.sweep(model, QUAKE, scales=[0.1, 6, 8], peaks="m.x", rms="m.x", residuals="m.x", histories="m.x")
    assert len(cautions) == 1
    assert result.status.values.tolist() == ["ok", "diverged", "diverged"]
    assert np.isinf([result["m.x"][1:], result["m.x_rms"][1:]]).all() and result["m.x"].median() == np.inf
    assert result["m.x_residual"][1:].isnull().all() and result["m.x_history"][1:].isnull().all()
    assert ((result.ended[1:] > 0) & (result.ended[1:] < QUAKE.duration)).all()


def test_cases_that_fail_are_counted(oscillator):
    with pytest.warns(sg.Caution, match="1 of 2 cases failed"):  # the step is far past the method's stability limit
        result = sg.sweep(oscillator(sg.Spring(1)), QUAKE, parameters={"e.k": [40, 1e6]}, solver=sg.RK4())
    assert result.status.values.tolist() == [["ok", "failed"]]


def test_residuals_wait_for_rest_and_leave_the_rms_alone(oscillator):
    w = math.tau / 0.5
    model = oscillator(sg.Bilinear(w**2, 1) + sg.Damper(0.1 * w))
    axes = {"e.fy": np.array([0.5, 0.25, 0.125]) * w**2 * 2.2462 * INCH}
    result = sg.sweep(model, QUAKE, parameters=axes, residuals="m.x", rms="m.x")
    # Chopra's elastoplastic systems, solved independently
    assert abs(result["m.x_residual"].values[0]) / INCH == pytest.approx([0.227, 1.160, 1.207], rel=5e-3)
    assert result["m.x_rms"].identical(sg.sweep(model, QUAKE, parameters=axes, rms="m.x")["m.x_rms"])


def test_models_that_cannot_run_in_lanes(oscillator):
    model = oscillator(sg.Spring(1) + sg.Coulomb(1), x0=1)
    result = sg.sweep(model, parameters={"e.friction": [0.3, 0.4, 2]}, residuals="m.x", duration=4, tail=10)
    assert result["m.x_residual"].values[0] == pytest.approx([-0.2, -0.2, 1], abs=1e-6)  # 2 f / k a half cycle


def test_initial_conditions_alone(oscillator):
    result = sg.sweep(oscillator(sg.Spring(4)), parameters={"m.v0": [-4, 0, 2]}, duration=3)
    assert result["m.x"].values[0] == pytest.approx([2, 0, 1], rel=1e-4)


def test_a_learned_block_says_where_it_extrapolates(oscillator):
    spring = sg.Network(weights=[[[40, 1]]], biases=[[0]], trained_range=[[-0.2, 0.2], [-2, 2]])
    with pytest.warns(sg.Caution, match="e left its training range in 1 of 2 cases"):
        result = sg.sweep(oscillator(spring), QUAKE, scales=[1, 5], at_samples=True)
    assert result.extrapolated.values.tolist() == [False, True]
    assert result["m.x"][0] == pytest.approx(abs(exact(QUAKE, 40, 1)).max(), rel=1e-4)


def test_extrapolation_on_the_short_side_of_a_lopsided_range(oscillator):
    spring = sg.Network(weights=[[[4, 0]]], biases=[[0]], trained_range=[[-0.2, 3], [-9, 9]])
    with pytest.warns(sg.Caution, match="2 of 4 cases"):  # a step of F moves it between 0 and 2 F / k
        result = sg.sweep(oscillator(spring), forces={"m": sg.Step(2)}, scales=[1, -1, -0.1, 4], duration=3)
    assert result.extrapolated.values.tolist() == [False, True, False, True]


def test_memory_beyond_the_result_does_not_grow_with_the_cases(oscillator):
    def overhead(size):
        tracemalloc.start()
        result = sg.sweep(model, pulse, scales=np.arange(size), solver=sg.RK4(), workers=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most - 2 * result.nbytes

    model, pulse = oscillator(sg.Spring(1)), sg.Signal([0, 1, 0], 0.1)
    overhead(8)
    assert overhead(20_000) <= overhead(1000)


def test_the_progress_bar_is_only_for_those_who_watch(frame, capsys):
    sg.sweep(frame, SUITE)
    assert capsys.readouterr() == ("", "")
    sg.sweep(frame, SUITE, progress=True)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"peak": "bob.x"}, "Did you mean 'peaks'"),
        ({"peaks": ["bob.y"]}, "unknown port 'y'"),
        ({"parameters": {"tmd.kk": [1]}}, "unknown parameter"),
        ({"parameters": {"bob.m": [1, 0]}}, "bob.*must be positive"),
        ({"parameters": {"bob.m": []}}, "list of numbers"),
        ({"parameters": ["bob.m"]}, "must map names"),
        ({"parameters": {"storey1.k": [1]}, "samples": {"storey1.spring.k": [1]}}, "same parameter"),
        ({"samples": {"bob.m": [1], "tmd.k": [1, 2]}}, "equally many"),
        ({"samples": {"record": [3]}}, "unknown record 3"),
        ({"scales": [1, math.nan]}, "NaN"),
        ({"limits": {"bob.x": 0}}, "must be positive"),
        ({"ground": []}, "empty"),
        ({"ground": [QUAKE, "kobe.AT2"]}, "Record 1: ground must be a signal"),
        ({"ground": QUAKE.values}, "must be a signal"),
        ({"forces": [{}]}, "3 records and forces 1"),
        ({"scales": np.ones(10**5), "parameters": {"tmd.k": np.ones(10**5)}}, "limit is 8 GB"),
        ({"residuals": "bob.x", "parameters": {f"{e}.c": [0, 1] for e in ("tmd", "storey1", "storey2")}}, "tail="),
    ],
)
def test_bad_requests(frame, options, message):
    with pytest.raises(sg.Error, match=message):
        sg.sweep(frame, **{"ground": SUITE} | options)


def test_record_samples_are_labels_or_positions(oscillator):
    model, weak, strong = oscillator(sg.Spring(40)), sg.Sine(1, 2, 1), sg.Sine(3, 2, 1)
    cases = sg.sweep(model, {"weak": weak, "strong": strong}, samples={"record": [1, 0, "strong"]})
    assert cases["record"].values.tolist() == ["strong", "weak", "strong"]
    assert cases["m.x"].values.ravel() / cases["m.x"].values.min() == pytest.approx([3, 1, 3], rel=1e-4)
    with pytest.raises(sg.Error, match="record"):
        sg.sweep(model, {1: weak, 2: strong}, samples={"record": [0, 1]})
