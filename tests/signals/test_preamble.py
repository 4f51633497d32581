"""Counts, steps and headings that pass for something else. Expected values are those that were written."""

import numpy as np
import pytest

import swaygraph as sg
from tests.signals.samples import mat, rows, wrapped, write

QUAKE = np.round(sg.el_centro().values[1:601] / 9.80665, 5)
TIMES = np.round(0.02 * np.arange(600), 2)


def saved(folder, values, form="%.18e"):
    np.savetxt(folder / "a.txt", values, fmt=form)
    return folder / "a.txt"


def check(path, **given):
    record = sg.read_record(path, **given)
    assert record.dt == pytest.approx(0.02)
    assert record.values / 9.80665 == pytest.approx(QUAKE)


@pytest.mark.parametrize("form", ["%.18e", "%.6f"])
@pytest.mark.parametrize("head", [[600, 0.02], [0.02, 600], [600]])
def test_a_count_and_step_in_the_format_of_the_samples(tmp_path, head, form):
    check(saved(tmp_path, np.r_[head, QUAKE], form), units="g", dt=None if len(head) > 1 else 0.02)


def test_a_count_and_step_above_other_layouts(tmp_path):
    check(saved(tmp_path, np.r_[[[600, 0.02]], np.c_[TIMES, QUAKE]]), units="g")
    check(saved(tmp_path, np.r_[600, 0.02, 0, 0, 0, QUAKE].reshape(-1, 5)), units="g")
    check(write(tmp_path, "a.mat", mat(acc=np.r_[600, 0.02, QUAKE])), units="g")
    for head in ("600 0.02 0.319", "6.0e+02 2.0e-02", "600 0.02 0 0 0.0 0.0"):
        check(write(tmp_path, "a.txt", f"{head}\n{wrapped(QUAKE, '12.6f', 5)}"), units="g")


@pytest.mark.parametrize(
    "values",
    [np.r_[900, 0.02, QUAKE], np.r_[900, QUAKE], np.r_[600, 0.02, 981, QUAKE], np.r_[0.02, QUAKE], np.r_[QUAKE, 600]],
)
def test_numbers_that_may_be_no_samples_are_refused(tmp_path, values):
    with pytest.raises(sg.Error, match=r"[Dd]elete it"):
        sg.read_record(saved(tmp_path, values), units="g", dt=0.02)


@pytest.mark.parametrize("start", [599, 0.02])
def test_a_decay_may_start_at_its_count_or_step(tmp_path, start):
    values = start * np.exp(-TIMES) * np.cos(20 * TIMES)
    assert sg.read_signal(saved(tmp_path, values), dt=0.02).values == pytest.approx(values)


@pytest.mark.parametrize(
    "head", ["TIMESERIES XX_A__HNZ_D, 12 samples, 50 sps, 2020-03-01T10:00:00.0, SLIST, FLOAT, Counts", "# 12 samples"]
)
def test_a_short_wrapped_series_that_rises(tmp_path, head):
    values = np.arange(12.0) ** 2 + 0.5
    path = write(tmp_path, "a.txt", f"{head}\n{wrapped(values, '12.4f', 6)}")
    assert sg.read_record(path, units="m/s2", dt=0.02).values == pytest.approx(values)


@pytest.mark.parametrize("head", ["Station A, {} samples, 50 sps", "# {} data points at 50 Hz", "Length: {} points"])
def test_a_count_before_its_noun(tmp_path, head):
    check(write(tmp_path, "a.txt", f"{head.format(600)}\n{rows(' ', TIMES, QUAKE)}"), units="g")
    with pytest.raises(sg.Error, match="promises 900"):
        sg.read_record(write(tmp_path, "a.txt", f"{head.format(900)}\n{rows(' ', TIMES, QUAKE)}"), units="g")


@pytest.mark.parametrize("head", ["Buffer size: 4096 samples", "Logger A, pre-trigger, 1000 samples"])
def test_a_count_of_something_else(tmp_path, head):
    check(write(tmp_path, "a.txt", f"{head}\n{rows(' ', TIMES, QUAKE)}"), units="g")


def test_headers_that_leave_no_doubt(tmp_path):
    check(write(tmp_path, "a.txt", f"dt = 0.02 s\nAcceleration in cm/sec2\n{wrapped(980.665 * QUAKE, '16.8f', 8)}"))
    logger = ";Title, X16\n;Headers, time,Ax,Ay,Az\n" + rows(",", TIMES, -QUAKE, QUAKE, 1 + QUAKE)
    check(write(tmp_path, "a.csv", logger), units="g", channel="Ay")
    for names in ("Stroke (mm),LoadKN", '"Position(8800 (0,1):Position) (mm)","Load(8800 (0,1):Load) (kN)"'):
        test = sg.read_measurement(write(tmp_path, "a.csv", f"Time (s),{names}\n{rows(',', TIMES, QUAKE, 2 * QUAKE)}"))
        assert np.c_[test.d, test.force] == pytest.approx(np.c_[QUAKE / 1e3, 2e3 * QUAKE])


@pytest.mark.parametrize(
    "name", ["Cumulative displacement", "Total travel", "AccumulatedSlip", "Cum. disp", "Position error"]
)
def test_a_running_total_is_not_the_displacement(tmp_path, name):
    total = np.cumsum(np.abs(np.diff(QUAKE, prepend=0)))
    with pytest.raises(sg.Error, match="d="):
        sg.read_measurement(write(tmp_path, "a.csv", f"{name} (mm),Load (kN)\n{rows(',', total, QUAKE)}"))
    both = f"{name} (mm),Total displacement (mm),Load (kN)\n{rows(',', total, QUAKE, QUAKE)}"
    assert sg.read_measurement(write(tmp_path, "a.csv", both)).d == pytest.approx(QUAKE / 1e3)
