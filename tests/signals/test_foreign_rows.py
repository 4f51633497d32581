"""Rows, factors, units and steps that a file holds beside its samples are heeded or refused, and never passed over.

Expected values are those that the files were written from.
"""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import swaygraph as sg

ROWS = np.arange(200)
T = 0.01 * ROWS
D = 12 * np.sin(7 * T + 0.1)
F = 2.5 * D
TEST = "Disp (mm),Force (kN)\n"


def rows(*columns, separator=",", form="%.10f"):
    return "".join(separator.join(form % x for x in row) + "\n" for row in zip(*columns))


@pytest.fixture
def text(tmp_path):
    def write(content):
        (tmp_path / "a.csv").write_text(content, encoding="utf-8")
        return tmp_path / "a.csv"

    return write


@pytest.fixture
def sheet(tmp_path):
    def write(lines, form="General"):
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(list(line))
        for cell in book.active["A"][1:]:
            cell.number_format = form
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


@pytest.mark.parametrize(
    "between", ["Max,30\nMin,-30\n", "Min,1\n", "N,200\n", "Max,30\nMin,-30\nMean,0.1\nStd,21\n", "one\ntwo\nthree\n"]
)
def test_statistics_give_no_units_and_hide_none(text, between):
    signal = sg.read_signal(text(f"Time,Force\ns,kN\n{between}{rows(T, F)}"))
    assert signal.dt == pytest.approx(0.01)
    assert signal.values == pytest.approx(1000 * F)


@pytest.mark.parametrize("start", [0, 45_000.5, 738_000.5])
@pytest.mark.parametrize("step", [2, 3, 7, 20, 30, 60, 120, 300, 600, 900, 3600])
def test_slow_times_in_days(text, start, step):
    path = text(f"Time,{TEST}{rows(start + ROWS * step / 86_400, D, F)}")
    with pytest.raises(sg.Error, match=r"fractions of a day.*dt="):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=step).dt == step


@pytest.mark.parametrize("rate", [2, 10, 25, 30, 50, 60, 100, 120, 128, 200, 240, 256, 600, 1200, 1600, 2400, 4800])
def test_usual_rates_are_in_seconds(text, rate):
    assert sg.read_measurement(text(f"Time,{TEST}{rows(ROWS / rate, D, F)}")).dt == pytest.approx(1 / rate)


def test_the_common_factor_that_matlab_shows(text):
    shown = "a =\n\n   1.0e+02 *\n\n" + rows(T / 100, F / 100, separator="  ")
    record = sg.read_record(text(shown), units="m/s2")
    assert record.dt == pytest.approx(0.01)
    assert record.values == pytest.approx(F)
    with pytest.raises(sg.Error, match="only some"):
        sg.read_record(text(shown * 2), units="m/s2")


@pytest.mark.parametrize("given", [{}, {"t": False}, {"dt": 0.01}])
@pytest.mark.parametrize("title", ["Specimen {}", "# Wall W{}", "Test no.,{}"])
def test_stacked_specimens(text, title, given):
    path = text("".join(f"{title.format(i)}\n{TEST}{rows(D, i * F)}\n" for i in (1, 2)))
    with pytest.raises(sg.Error, match="another series"):
        sg.read_measurement(path, **given)


def test_cycles_under_headers_of_their_own_are_one_test(text):
    assert len(sg.read_measurement(text("".join(f"Cycle {i}\n{TEST}{rows(D, F)}\n" for i in (1, 2))))) == 400


@pytest.mark.parametrize("second", [2000, 2500, 4000, 600_000, -5000])
def test_tdms_captures(tmp_path, second):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as writer:
        for start in (0, second):
            stamp = np.datetime64("2020-01-01", "ms") + np.timedelta64(start, "ms")
            settings = {"wf_increment": 0.01, "unit_string": "m/s2", "wf_start_time": stamp}
            writer.write_segment([nptdms.ChannelObject("g", "acc", F, settings)])
    if second == 2000:
        assert sg.read_record(path).values == pytest.approx(np.r_[F, F])
    else:
        with pytest.raises(sg.Error, match="wf_start_time"):
            sg.read_record(path)


def test_a_tdms_step_that_the_time_channel_contradicts(tmp_path):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as writer:
        acc = nptdms.ChannelObject("g", "acc", F, {"wf_increment": 0.001, "unit_string": "g"})
        writer.write_segment([acc, nptdms.ChannelObject("g", "Time", T)])
    with pytest.raises(sg.Error, match="dt="):
        sg.read_record(path)
    assert [sg.read_record(path, dt=dt).dt for dt in (0.01, 0.001)] == [0.01, 0.001]


@pytest.mark.parametrize("unit", ["m", "M", "d", "g", "tk"])
def test_an_unknown_unit_under_the_times(text, unit):
    path = text(f"Time,Disp,Force\n{unit},mm,kN\n{rows(T, D, F)}")
    with pytest.raises(sg.Error, match="dt="):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=0.6).dt == 0.6


@pytest.mark.parametrize("remark", ["All forces in kN", "# Note: loads are in kN", "Scale factor: 1000"])
def test_a_closing_remark_on_units(text, remark):
    path = text(f"Time,Force{' (N)' * ('Scale' in remark)}\n{rows(T, F)}{remark}\n")
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(path)
    assert sg.read_signal(path, units="kN").values == pytest.approx(1000 * F)


@pytest.mark.parametrize("header", ["Time (s),Acc (g)\ns,V", "Time (s),Acc (g) (cm/s2)"])
def test_two_units_for_a_column(text, header):
    with pytest.raises(sg.Error, match="in doubt"):
        sg.read_record(text(f"{header}\n{rows(T, F)}"))


@pytest.mark.parametrize(("form", "dt"), [('0.0" ms"', 1e-5), (r"0.0\ \m\i\n", 0.6), ("0.00", 0.01)])
def test_a_unit_in_the_format_of_the_cells(sheet, form, dt):
    assert sg.read_signal(sheet([("Time", "Force (kN)"), *zip(T, F)], form)).dt == pytest.approx(dt)


@pytest.mark.parametrize("header", ["Period (s),PSA (g)", "T (s),Sa (g)", "Frequency (Hz),Amplitude (g)"])
def test_a_spectrum_is_no_record(text, header):
    with pytest.raises(sg.Error, match="spectrum"):
        sg.read_record(text(f"{header}\n{rows(T, abs(F))}"))


@pytest.mark.parametrize(
    "header",
    [
        *("Sample rate: 1000 Hz\nThinning: 10", "Sample rate: 1000 Hz\nReduced rate: 0.01 s", "Messrate 100 Hz"),
        *("HResolution,1.0E-02", "Data every 0.01 s", "Takt: 10 ms", "Takt (ms),10"),
    ],
)
def test_a_step_that_is_not_understood(text, header):
    path = text(f"{header}\n{TEST}{rows(D, F)}")
    with pytest.raises(sg.Error, match="dt="):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=0.01).dt == 0.01


@pytest.mark.parametrize("header", ["Speed: 0.5 mm/s", "Hold time: 5 s", "Low-pass filter: 10 Hz", "Loading at 0.1 Hz"])
def test_other_amounts_leave_a_test_quasi_static(text, header):
    assert sg.read_measurement(text(f"{header}\n{TEST}{rows(D, F)}")).dt is None


@pytest.mark.parametrize("separator", [";", "\t"])
def test_points_that_may_group_thousands(text, separator):
    body = "".join(f"{1000 * d:,.0f}{separator}{1000 * f:,.0f}\n" for d, f in zip(D, F)).replace(",", ".")
    with pytest.raises(sg.Error, match="decimals or thousands"):
        sg.read_measurement(text(f"Weg (um){separator}Kraft (N)\n{body}"))


def test_a_summary_after_an_empty_row(sheet, text):
    for path in sheet([TEST.split(","), *zip(D, F), [], [12, 30]]), text(f"{TEST}{rows(D, F)}\n12.0,30.0\n"):
        with pytest.raises(sg.Error, match="summary"):
            sg.read_measurement(path)


def test_counters_and_times_are_no_part_of_a_wrapped_series(text):
    given = {"units": "m/s2", "dt": 0.01, "channel": "wrapped"}
    lines = F.reshape(-1, 8).T
    assert sg.read_record(text(rows(*lines, ROWS + 1, separator=" ")), **given).values == pytest.approx(F)
    with pytest.raises(sg.Error, match="rises evenly"):
        sg.read_record(text(rows(T[::8], *lines, separator=" ")), **given)


def test_series_saved_as_rows(text):
    with pytest.raises(sg.Error, match="as columns"):
        sg.read_record(text(rows(*np.c_[D, F, -D])), units="g", dt=0.01, channel=0)


def test_the_heading_of_pandas_in_a_sheet(tmp_path, sheet):
    pd.DataFrame(F).to_excel(tmp_path / "b.xlsx", index=False)
    with pytest.raises(sg.Error, match="pandas"):
        sg.read_signal(tmp_path / "b.xlsx", dt=0.01)
    assert len(sg.read_signal(sheet(zip([0, *F])), dt=0.01).values) == 201


@pytest.mark.parametrize("second", [2 * T, T + 0.005])
def test_two_clocks_without_names(text, second):
    path = text(rows(T, D, second, F))
    with pytest.raises(sg.Error, match="column names"):
        sg.read_signal(path, channel=2)
    with pytest.raises(sg.Error, match="column names"):
        sg.read_measurement(path, d=1, force=3, units="SI")
    assert sg.read_signal(path, channel=0).values == pytest.approx(D)


def test_a_step_that_is_named_after_its_series(tmp_path):
    savemat(path := tmp_path / "a.mat", {"t": T, "acc_a": D, "acc_b": F, "dt_b": 0.02})
    assert sg.read_signal(path, channel="acc_a").dt == pytest.approx(0.01)
    with pytest.raises(sg.Error, match=r"0\.02 s.*dt="):
        sg.read_signal(path, channel="acc_b")
    assert [sg.read_signal(path, channel="acc_b", dt=dt).dt for dt in (0.01, 0.02)] == [0.01, 0.02]


@pytest.mark.parametrize("name", ["Displacement", "Strain", "Depth", "Year", "MJD", "f (Hz)"])
def test_a_first_column_of_something_else_is_not_time(text, name):
    with pytest.raises(sg.Error, match=r"channel=|spectrum"):
        sg.read_signal(text(f"{name},Force (kN)\n{rows(T, F)}"))


def test_specimens_that_letters_or_a_column_tell_apart(text):
    with pytest.raises(sg.Error, match="another series"):
        sg.read_measurement(text("".join(f"# Specimen {name}\n{TEST}{rows(D, F)}" for name in "AB")))
    with pytest.raises(sg.Error, match="several specimens"):
        sg.read_measurement(text(f"Specimen,{TEST}{rows(1 + ROWS // 100, D, F)}"))
    assert len(sg.read_measurement(text(f"Specimen,{TEST}{rows(1 + 0 * ROWS, D, F)}"))) == 200


def test_times_above_their_values(text):
    with pytest.raises(sg.Error, match="first half"):
        sg.read_signal(text(rows(T) + rows(F)), dt=0.01)
    assert len(sg.read_signal(text(rows(T) + rows(T[::-1])), dt=0.01).values) == 400


def test_an_increment_is_not_the_displacement(text):
    with pytest.raises(sg.Error, match="d="):
        sg.read_measurement(text(f"Disp increment (mm),Force (kN)\n{rows(D, F)}"))


def test_a_row_of_volts_under_other_units(text):
    with pytest.raises(sg.Error, match="in doubt"):
        sg.read_measurement(text(f"Time,{TEST}s,V,V\n{rows(T, D, F)}"))
