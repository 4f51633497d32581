"""Columns of times. Expected values are those that the files were written from."""

import datetime
import runpy
import types
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaygraph as sg

samples = types.SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("samples.py"))))
VALUES, TIMES, rows, write = samples.VALUES, samples.TIMES, samples.rows, samples.write
START = datetime.datetime(2020, 12, 31, 23, 59, 59, 800_000)
MOMENTS = [START + datetime.timedelta(milliseconds=10 * i) for i in range(42)]
MILLIS = 10 * np.arange(42)
IN_SECONDS = ["Timestamp", "Elapsed", "X_Value", "tout", "Time Stamp", "ElapsedTime", "Time_NS", "时间", "Laufzeit [s]"]
IN_MILLIS = ["TimeMs", "time_ms", "millis", "elapsedMillis", "TIMEMS", "t/ms", "Timestamp (msec)", "tMs"]
STAMPS = ["%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S.%f+01:00", "%d.%m.%Y %H:%M:%S.%f", "%H:%M:%S.%f"]
CLOCKS = [
    *((name, TIMES + 3) for name in IN_SECONDS),
    *((name, MILLIS) for name in IN_MILLIS),
    *(("Timestamp", [moment.strftime(form) for moment in MOMENTS]) for form in STAMPS),
    ("When", [moment.strftime("%m/%d/%Y %I:%M:%S.%f %p") for moment in MOMENTS]),
    *(("Time", [moment.strftime(form)[:-3] for moment in MOMENTS]) for form in ("%H:%M:%S:%f", "%M:%S.%f", "%M:%S:%f")),
    ("Time", [moment.strftime("%d/%m/%Y %H:%M:%S:%f") for moment in MOMENTS]),
    ("Timestamp", 1.7e9 + TIMES),
    ("Timestamp", 1_700_000_000_000 + MILLIS),
    ("time", 1_700_000_000_000_000_000 + 10**6 * MILLIS),
    ("time_ns", 10**6 * MILLIS),
]


def lab(name, times, separator=","):
    return separator.join([name, "d(mm)", "F(N)"]) + "\n" + rows(separator, times, VALUES, -VALUES)


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(("name", "times"), CLOCKS, ids=range(len(CLOCKS)))
def test_times_under_other_names(tmp_path, name, times, separator):
    path = write(tmp_path, "a.csv", f"Specimen{separator}3\n" + lab(name, times, separator))
    for test in (sg.read_measurement(path), sg.read_measurement(path, t=0), sg.read_measurement(path, dt=0.01)):
        assert test.dt == 0.01
        assert test.d == pytest.approx(VALUES / 1000)
    signal = sg.read_signal(path, channel=1)
    assert (signal.dt, signal.values.tolist()) == (0.01, (-VALUES).tolist())


def test_stamps_between_spaces_and_in_workbooks(tmp_path):
    book = samples.xlsx(a=[("Timestamp", "d (mm)", "F (N)"), *zip(MOMENTS, VALUES, -VALUES)])
    for content in (lab("Timestamp", MOMENTS, " "), lab("Date Time", MOMENTS, " "), book):
        test = sg.read_measurement(write(tmp_path, "a", content))
        assert (test.dt, test.force.tolist()) == (0.01, (-VALUES).tolist())


def test_a_nameless_column_after_the_data_is_not_resampled_unasked(tmp_path):
    path = write(tmp_path, "a.csv", rows(",", VALUES, -VALUES, TIMES**2))
    with pytest.raises(sg.Error, match="give t="):
        sg.read_measurement(path, d=0, force=1, units="SI")
    test = sg.read_measurement(path, d=0, force=1, t=2, units="SI")
    assert test.t[-1] == pytest.approx(0.41**2, abs=test.dt)


def test_simulink_output(tmp_path):
    path = write(tmp_path, "a.mat", samples.mat(yout=np.column_stack([VALUES, -VALUES]), tout=TIMES))
    assert sg.read_measurement(path, d=0, force=1, units="SI").dt == 0.01


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("Aika", TIMES),
        ("ch0", TIMES**2),
        ("Timestamp", MILLIS),
        ("Time (ticks)", 7 * MILLIS),
        ("dt", [0.01] * 42),
        ("Logged", [f"{moment:%H:%M:%S:%f}"[:-4] for moment in MOMENTS]),
    ],
)
def test_times_in_doubt_are_asked_about(tmp_path, name, times):
    path = write(tmp_path, "a.csv", lab(name, times))
    with pytest.raises(sg.Error, match=r"dt=.*t=False"):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=0.01).dt == 0.01
    assert sg.read_measurement(path, t=False).dt is None


@pytest.mark.parametrize("header", ["Time unit: ms", "Sampling rate: 100 Hz"])
def test_the_header_gives_the_unit_of_bare_times(tmp_path, header):
    assert sg.read_measurement(write(tmp_path, "a.csv", f"{header}\n{lab('Time', MILLIS)}")).dt == 0.01


@pytest.mark.parametrize(
    ("name", "values"), [("Data point", range(1, 43)), ("Cycle", MILLIS // 100), ("T (°C)", 20 + VALUES / 99)]
)
def test_other_columns_leave_a_test_quasi_static(tmp_path, name, values):
    assert sg.read_measurement(write(tmp_path, "a.csv", lab(name, values))).dt is None


def timed(folder, times, values, spec=""):
    return write(folder, "a.csv", "t,d (m),F (N),a (m/s2)\n" + rows(",", [f"{t:{spec}}" for t in times], *[values] * 3))


@pytest.mark.parametrize(
    ("rate", "spec", "start", "size"),
    [
        *((rate, ".3f", 0, size) for rate in (300, 450, 512, 750, 1024, 2000) for size in (400, 5000)),
        (512, ".6g", 90, 9000),
        (3000, ".6g", 0, 40_000),
        (1000, "single", 9000, 5000),
        (128, ".2f", 0, 2000),
        (100, ".0f", 0, 6000),
    ],
)
def test_rounded_times_give_the_even_step(tmp_path, rate, spec, start, size):
    times, values = start + np.arange(size) / rate, np.arange(size) % 7 + 0.5
    path = timed(tmp_path, *((times.astype("f4").tolist(), values) if spec == "single" else (times, values, spec)))
    for record in (sg.read_record(path), sg.read_record(path, dt=1 / rate)):
        assert record.dt == pytest.approx(1 / rate, rel=1e-12)
        assert record.values.tolist() == values.tolist()
    with pytest.raises(sg.Error, match="contradict"):
        sg.read_record(path, dt=1.1 / rate)


@given(st.sampled_from([50, 100, 256, 1000]), st.integers(300, 2000), st.integers(0, 99))
def test_jitter_leaves_the_samples_alone(tmp_path, rate, size, seed):
    noise = np.random.default_rng(seed).normal(size=(2, size))
    record = sg.read_record(timed(tmp_path, (np.arange(size) + 0.02 * noise[0]) / rate, noise[1]))
    assert record.dt == pytest.approx(1 / rate, rel=1e-4)
    assert record.values.tolist() == noise[1].tolist()
    wandering = timed(tmp_path, np.cumsum(1 + 0.02 * noise[0]) / rate, noise[1])
    assert sg.read_record(wandering, dt=1 / rate).values.tolist() == noise[1].tolist()
    assert len(sg.read_record(wandering)) == size


UNEVEN = {
    "random": np.cumsum(np.random.default_rng(0).uniform(0.002, 0.018, 500)),
    "two rates": np.concatenate([np.arange(0, 1, 0.001), np.arange(1, 4, 0.02)]),
    "growing": np.linspace(0, 1.5, 400) ** 2,
    "lost rows": np.delete(np.arange(500) / 100, [77, 300]),
    "doubled row": np.insert(np.arange(500) / 100, 77, 0.77),
}


@pytest.mark.parametrize("dt", [None, 0.005])
@pytest.mark.parametrize("name", UNEVEN)
def test_uneven_times_are_resampled(tmp_path, name, dt):
    times = UNEVEN[name] - UNEVEN[name][0]
    path = timed(tmp_path, times + 2, np.sin(2 * np.pi * times))
    record, test = sg.read_record(path, dt=dt), sg.read_measurement(path, dt=dt)
    assert record.dt == test.dt == (dt or record.dt)
    assert record.duration == pytest.approx(times[-1], abs=record.dt)
    for values in (record.values, test.d, test.force):  # a chord of 0.02 s leaves this sine by at most 0.002
        assert values == pytest.approx(np.sin(2 * np.pi * record.t), abs=2e-3)


def test_a_lost_row_leaves_the_others_as_they_are(tmp_path):
    record = sg.read_record(timed(tmp_path, np.delete(TIMES, 20), np.delete(VALUES, 20)))
    assert record.dt == 0.01
    assert np.delete(record.values, 20) == pytest.approx(np.delete(VALUES, 20))


def test_a_coarse_step_does_not_alias(tmp_path):
    times = np.cumsum(np.random.default_rng(0).uniform(0.0005, 0.0015, 4000))
    record = sg.read_record(timed(tmp_path, times, np.sin(2 * np.pi * 49 * times)), dt=0.02)
    assert np.abs(record.values[30:-30]).max() < 0.01


@pytest.mark.parametrize("name", UNEVEN)
def test_a_gap_is_refused(tmp_path, name):
    times = UNEVEN[name] + (np.arange(len(UNEVEN[name])) >= 200)
    with pytest.raises(sg.Error, match=r"gap.*line 202.*t=False"):
        sg.read_measurement(timed(tmp_path, times, np.sin(times)))
