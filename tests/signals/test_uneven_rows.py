"""Load tables, slow tests, stacked series and spectra. Expected values are the rows' own, or closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaygraph as sg


def table(folder, heading, *columns):
    np.savetxt(folder / "a.csv", np.column_stack(columns), "%.12g", ",", header=heading, comments="", encoding="utf-8")
    return folder / "a.csv"


@pytest.mark.parametrize(
    ("times", "force"),
    [
        ([0, 0.003, 0.01, 0.02, 0.03, 0.04, 0.05], [0, 500, 300, 200, 130, 80, 0]),
        ([0, 0.0001, 0.005, 0.01, 0.015, 0.02], [0, 500, 300, 170, -20, 0]),
        ([0, 0.008, 0.02], [0, 500, 0]),
        ([0, 0.1, 0.2, 0.3, 0.34], [0, 500, 500, 500, 500]),
    ],
)
def test_a_load_table_keeps_its_corners(tmp_path, times, force):
    load = sg.read_signal(table(tmp_path, "Time (s),Force (N)", times, force))
    assert load(np.array(times)) == pytest.approx(force, abs=1e-6)
    assert np.trapezoid(load.values, dx=load.dt) == pytest.approx(np.trapezoid(force, times))


@pytest.mark.parametrize("at", [1, 2**0.5])
def test_a_repeated_time_is_a_step(tmp_path, at):
    load = sg.read_signal(table(tmp_path, "Time (s),Force (N)", [0, at, at, 2, 3, 4, 5], [0, 0, 5, 5, 5, 5, 5]))
    t = np.array([at - 2e-4, at + 2e-4, 4.9])
    assert load(t) == pytest.approx([0, 5, 5])
    assert np.trapezoid(load.values, dx=load.dt) == pytest.approx(5 * (5 - at), rel=1e-9)


def test_held_values_change_at_their_rows(tmp_path):
    path = table(tmp_path, "Time (s),Force (N)", [0, 0.13, 1, 2, 3, 4], [1, 7, 2, 3, 4, 4])
    assert sg.read_signal(path, interpolation="hold")(np.array([0.129, 0.131, 0.999, 1.001])).tolist() == [1, 7, 7, 2]


def test_a_step_that_would_cut_a_corner_is_refused(tmp_path):
    path = table(tmp_path, "Time (s),Force (N)", [0, 0.003, 0.01, 0.02, 0.03], [0, 500, 300, 200, 0])
    with pytest.raises(sg.Error, match="cut the corners"):
        sg.read_signal(path, dt=0.01)
    assert sg.read_signal(path, dt=0.001).values.max() == pytest.approx(500)


@given(st.integers(0, 999), st.integers(40, 200), st.sampled_from([3, 12]))
def test_a_record_digitised_at_its_peaks_follows_them(tmp_path, seed, size, digits):
    rng = np.random.default_rng(seed)
    times = np.append(0, np.cumsum(rng.uniform(0.02, 0.1, size))).round(digits)
    peaks = rng.uniform(0.1, 3, size + 1) * (-1) ** np.arange(size + 1)
    record = sg.read_record(table(tmp_path, "Time (s),a (m/s2)", times, peaks))
    assert np.interp(times, record.t, record.values) == pytest.approx(peaks, abs=1e-3 * np.ptp(peaks))


@pytest.mark.parametrize(("readings", "pace"), [(4, 1), (16, 1), (8, 0.005)])
def test_a_slow_test_with_uneven_readings_gives_its_law(tmp_path, readings, pace):
    peaks = np.array([0, 5, -5, 10, -10, 20, -20, 0]) / 1000
    d = np.interp(np.arange(7 * readings + 1) / readings, np.arange(8), peaks)
    plastic = [0.0]
    for move in np.diff(d):
        plastic.append(np.clip(plastic[-1] + 0.95 * 2e7 * move, -0.95 * 8e4, 0.95 * 8e4))
    times = pace * np.cumsum(np.random.default_rng(1).uniform(20, 60, len(d))).round()
    path = table(tmp_path, "Time (s),Disp (m),Load (N)", times, d, plastic + 0.05 * 2e7 * d)
    found = sg.fit(sg.Bilinear, sg.read_measurement(path))
    assert found.values == pytest.approx({"k": 2e7, "fy": 8e4, "hardening": 0.05}, rel=1e-4)
    assert sg.read_measurement(path, dt=10 * pace).dt == 10 * pace


def test_slow_tests_of_rate_keep_their_times(tmp_path):
    t = np.cumsum(np.random.default_rng(0).uniform(2, 6, 100))
    sines = [(np.sin(t / 15), np.sin(t / 15 + lead)) for lead in (0.1, 0.5, np.pi / 2)]
    for d, force in (*sines, (np.minimum(t, 20), np.minimum(t, 20) * np.exp(-t / 99))):
        assert sg.read_measurement(table(tmp_path, "Time (s),Disp (m),Load (N)", t, d, force)).dt


@pytest.mark.parametrize("titles", [("Acceleration", "Velocity"), ("El Centro", "Kobe time history"), ("", "神戸")])
def test_stacked_series_are_refused(tmp_path, titles):
    values = sg.el_centro().values
    with (tmp_path / "a.txt").open("w", encoding="utf-8") as file:
        for title, part in zip(titles, (values, values[:700])):
            np.savetxt(file, part, "%.4f", header=title)
    with pytest.raises(sg.Error, match=f"{titles[1]}.*another series"):
        sg.read_record(tmp_path / "a.txt", units="m/s2", dt=0.02)


@pytest.mark.parametrize("axis", ["Per (s)", "周期(s)", "Период (s)", "Periyot (s)", "Jakso (s)", ""])
def test_a_spectrum_under_any_heading_is_refused(tmp_path, axis):
    periods = np.arange(301) * 0.02
    sa = 0.4 * np.minimum(np.minimum(1 + 10 * periods, 2.5), 1.25 / (periods + 1e-9))
    with pytest.raises(sg.Error, match="spectrum"):
        sg.read_record(table(tmp_path, axis and f"{axis},a (g)", periods, sa), units="g")


def test_a_pulse_and_a_record_with_an_offset_are_no_spectra(tmp_path):
    for values in (np.sin(np.linspace(0, np.pi, 50)), 9.81 + sg.el_centro().values):
        record = sg.read_record(table(tmp_path, "", 0.02 * np.arange(len(values)), values), units="m/s2")
        assert record.values == pytest.approx(values)
