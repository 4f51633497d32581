"""Words that may change a unit or a step. Expected values are those that the files were written from."""

import numpy as np
import openpyxl
import pytest

import swaygraph as sg

G = 9.80665
VALUES = np.array([0.1, 0.3, -0.2, 0.0, 0.25])


@pytest.fixture
def file(tmp_path):
    def write(header, *columns, separator=","):
        rows = "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns))
        (tmp_path / "a.txt").write_text(f"{header}\n{rows}", encoding="utf-8")
        return tmp_path / "a.txt"

    return write


@pytest.mark.parametrize(
    "remark",
    [
        *("time [ms], acc [g]", "Units: time in ms, acceleration in g", "Column 1: time (ms)\n# Column 2: acc (g)"),
        *("Time in ms", "Time in milliseconds, acceleration in g", "Times are given in msec", "t/ms", "Zeit in ms"),
        *("acceleration in g and time in ms", "Time: ms", "The time column is in ms.", "time_unit = ms"),
        *("Time in ms since the trigger", "Time (milliseconds)"),
    ],
)
def test_a_remark_gives_the_unit_of_the_times(file, remark):
    path = file(f"# {remark}\nTime,Acc", 5 * np.arange(5), VALUES)
    assert sg.read_record(path, units="g").dt == sg.read_signal(path, units="g").dt == 0.005


@pytest.mark.parametrize(
    "header",
    [
        *(f"{name},Acc" for name in ("Time step", "Time index", "time_idx", "Timestep", "Time No.", "Time ticks")),
        *(f"{name},Acc" for name in ("Time x1000 (s)", "time_milli_s", "Time 1/100 s", "Time (samples)")),
        *(
            f"# {text}\nTime,Acc"
            for text in ("Time in 1/100 s", "Time in ticks", "The first column holds milliseconds")
        ),
        *(f"# {text}\nTime,Acc" for text in ("Time in hundredths of a second", "Time in units of 5 ms", "time x 1000")),
        *("# Time in ms\n# Time in s\nTime,Acc", "# Time in ms\nTime (s),Acc", "Time multiplier: 0.001\nTime (s),Acc"),
        *("Time,Acc\nx10^-3,-\ns,g", "# Relative time [min]\nTime,Acc", "# col 1: time, min\nTime,Acc"),
    ],
)
def test_times_in_a_doubtful_unit_need_a_step(file, header):
    path = file(header, range(5), VALUES)
    with pytest.raises(sg.Error, match="dt="):
        sg.read_signal(path)
    assert sg.read_record(path, units="g", dt=0.004).dt == 0.004


@pytest.mark.parametrize("header", ["Time,Acc (g)", "Units: g"])
def test_bare_times_far_apart_have_no_sure_unit(file, header):
    path = file(header, 5 * np.arange(5), VALUES)
    with pytest.raises(sg.Error, match="dt="):
        sg.read_record(path)
    with pytest.raises(sg.Error, match="dt="):
        sg.read_signal(path)
    assert (sg.read_record(path, dt=0.005).dt, sg.read_signal(path, dt=5).dt) == (0.005, 5)


@pytest.mark.parametrize(
    "header",
    [
        *("acc_milli_g", "Acceleration in thousandths of g", "acc_pct_g", "Acc x1000 (g)", "Acc*100 (g)", "acc_m_g"),
        *("Acc/1000 (g)", "Acc 10^-3 g", "Acc 1e-3 g", "Acc 0.01 g", "Acc (x100) (g)", "AccMilli (g)"),
        *("Acc \xd710\u207b\xb3 (g)", "Acc mV/g", "Acc percent of g", "acc_x100_g", "1000*Acc (g)", "Acc E-3 (g)"),
        *("Units: g * 0.01", "Units: g (converted to m/s2)", "Units: g / 100", "Units: g (x1000)", "Units: g -> gal"),
        *("Units: g, in thousandths", "Units: g\nAcc x1000", "Units: gal\nAcc (g)", "Units: 0.001 g\nAcc (g)"),
        *("# Values are 100 times too large\nAcc (g)", "# Time in s and acceleration x1000\nAcc (g)"),
        *("acc_u_g", "Acc\n[1e-3]\n[g]", "Units: g\nLSB = 0.004", "Units: g\nExponent: -3", "Units: g\nSF = 0.01"),
        *(f"Units: g\n{text}" for text in ("Scale factor: 0.01", "Multiplier = 1e-3", "Gain: 10", "scale=0.5")),
        *(f"# {text}\nAcc (g)" for text in ("Divide the values by 981", "Values x 1000", "Converted to cm/s2")),
        *(f"# {text}\nAcc (g)" for text in ("16384 counts/g", "Data in mg", "ScaleFactor,0.01", "Values in 0.01 g")),
    ],
)
def test_a_factor_beside_a_unit_needs_units(file, header):
    path = file(f"dt = 0.005 s\n{header}", VALUES)
    with pytest.raises(sg.Error, match="units="):
        sg.read_record(path)
    assert sg.read_record(path, units="mg").values == pytest.approx(VALUES * G / 1000)


@pytest.mark.parametrize(
    "header",
    [
        *(
            f"Time,{name}"
            for name in ("x2 (g)", "acc_x_g", "Acc 360 (g)", "acc_10_g", "Node 100 (g)", "Acc at 3.5 m (g)")
        ),
        *(
            f"# {text}\nTime,Acc (g)"
            for text in ("Scale factor: 1.0", "Full scale: 2 g", "Column 300 x 100 mm", "Ms 7.1")
        ),
        *(f"# {text}\nTime,Acc (g)" for text in ("Sensitivity: 100 mV/g", "Missing values: 0", "Model scale 1:4")),
        *(
            f"# {text}\nTime,Acc (g)"
            for text in ("Rise time (ms): 3", "Delay 20 ms", "Time in UTC", "Time history in g")
        ),
        *("Units: g (1 g = 9.81 m/s2)\nTime,Acc", "# Converted from gal to g\nTime,Acc (g)"),
    ],
)
def test_other_words_and_numbers_raise_no_doubt(file, header):
    record = sg.read_record(file(header, np.arange(5) / 100, VALUES))
    assert record.dt == 0.01
    assert record.values == pytest.approx(VALUES * G)


@pytest.mark.parametrize(
    "header",
    [
        *("Time,Disp x10^-3 (in),Force x10^3 (N)", "Time,Disp_micro_m,Force_kilo_N", "Time,Disp 1/100 mm,Force 1000 N"),
        *("Time,Disp,Load\n,x10^-3,x10^3\ns,m,N", "Time,Disp (mm),Load (kN)\ns,m,N", "Time,Disp (1e-3),Load_k\ns,m,N"),
    ],
)
def test_factors_in_a_test(file, header):
    path = file(header, np.arange(5) / 100, VALUES, VALUES)
    for units in ({"d": "mm"}, {"force": "kN"}):
        with pytest.raises(sg.Error, match=r"doubt.*units="):
            sg.read_measurement(path, units=units)
    test = sg.read_measurement(path, units={"d": "mm", "force": "kN"})
    assert [test.dt, test.d[1], test.force[1]] == pytest.approx([0.01, 3e-4, 300])


@pytest.mark.parametrize(
    "remark",
    ["Missing value: -9999", "NODATA_value -9999", "-9999 = no data", "_FillValue = -9999.0", "Gaps are set to -9999"],
)
def test_a_sample_marked_as_missing_is_refused(file, remark):
    header, times = f"# {remark}\nTime,d (mm),F (N),a (g)", np.arange(5) / 100
    assert len(sg.read_record(file(header, times, *[VALUES] * 3))) == 5
    path = file(header, times, *[[1, 2, -9999, 1, 0]] * 3)
    for read in (sg.read_record, sg.read_measurement):
        with pytest.raises(sg.Error, match="line 5 is missing"):
            read(path)


@pytest.mark.parametrize(
    "header",
    [
        *("Sample rate: 1/5 ms", "Sample rate: 1000 Hz -> 200 Hz", "GPS sample rate: 1 Hz", "dt = 1 ms => 5 ms"),
        *("Sample rate: 1000 Hz (200 Hz in this file)", "Sample rate: 1000 Hz, reduced to 200 Hz", "GPS dt = 1 s"),
        *("Sample rate: 1000 Hz\nEvery 5th sample kept", "dt = 0.001 s\nDecimation: 5", "Wind sampling interval: 1 s"),
        *("Sample rate: 1000 Hz aggregate", "Sample rate: 1000 Hz\nOutput rate: 200 Hz", "fs = 1000 Hz, then 200 Hz"),
        *("GPS1 sample rate: 1 Hz", "Sample rate: 30 Hz for video", "Sample rate: 1000 Hz\nSkip: 5"),
    ],
)
def test_a_step_with_other_words_is_asked_for(file, header):
    path = file(f"{header}\nUnits: g", VALUES)
    with pytest.raises(sg.Error, match="dt="):
        sg.read_record(path)
    assert sg.read_record(path, dt=0.005).dt == 0.005


@pytest.mark.parametrize(
    "header",
    [
        *("Data sample rate: 200 Hz", "Sample rate: 200 Hz (5 ms)", "Sample rate: 200 Hz, low-pass 50 Hz"),
        *(
            "Kobe with a time step of 0.005 s",
            "Kobe NS dt=0.005",
            "GPS sample rate: 1 Hz\nSample rate: 200 Hz per channel",
        ),
    ],
)
def test_a_step_with_harmless_words_is_taken(file, header):
    assert sg.read_record(file(f"{header}\nUnits: g", VALUES)).dt == 0.005


def sheet(folder, heading, form):
    book = openpyxl.Workbook()
    book.active.append([None, "Time", heading])
    for i, value in enumerate(VALUES):
        book.active.append([None, i / 100, value])
        book.active.cell(i + 2, 3).number_format = form
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


def test_formats_that_scale_a_cell(tmp_path):
    for heading, units in [("Acc (%g)", None), ("Acc (g)", None), ("Acc", "%g")]:
        assert sg.read_record(sheet(tmp_path, heading, "0.0%"), units=units).pga == pytest.approx(0.3 * G)
    for form in ('0.0"%"', "#,##0.0"):
        assert sg.read_record(sheet(tmp_path, "Acc (%g)", form)).pga == pytest.approx(0.003 * G)
    with pytest.raises(sg.Error, match=r"formatted.*units="):
        sg.read_signal(sheet(tmp_path, "Force (kN)", "#,##0,"))


def test_campbell_logger(file):
    header = '"TOA5","Roof","CR6","12","Std.09","CPU:a.CR6","3","Fast"\n'
    header += '"TIMESTAMP","RECORD","Acc"\n"TS","RN","g"\n"","","Smp"'
    record = sg.read_record(file(header, [f'"2020-03-01 10:00:00.0{i}"' for i in range(5)], range(7, 12), VALUES))
    assert (record.dt, record.pga) == pytest.approx((0.01, 0.3 * G))


@pytest.mark.parametrize("form", ["{:02}:{:02}", "{}:{:02}", "{:02}:{:02}.50"])
def test_minutes_and_seconds(file, form):
    times = [form.format(*divmod(58 + i, 60)) for i in range(5)]
    assert sg.read_measurement(file("Time (mm:ss),d (mm),F (N)", times, VALUES, VALUES)).dt == 1


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_a_table_written_by_r(file, separator):
    header, names = separator.join(['"time"', '"NS"', '"EW"']), [f'"{i + 1}"' for i in range(5)]
    path = file(header, names, np.arange(5) / 100, VALUES, 2 * VALUES, separator=separator)
    record = sg.read_record(path, channel="EW", units="g")
    assert (record.dt, record.pga) == pytest.approx((0.01, 0.6 * G))


@pytest.mark.parametrize(
    ("header", "role"),
    [
        *((f"Disp (mm),Axial load (kN),{other}", "force") for other in ("Shear (t)", "Shear", "Querkraft (Mp)")),
        ("Shear force (kN),Crack width (mm),Drift (%)", "d"),
        ("Shear force (kN),Vertical disp (mm),Shear strain (%)", "d"),
        ("Axial load (kN),Length (mm),Rotation (rad)", "d"),
    ],
)
def test_a_column_that_is_not_understood_may_be_the_real_one(file, header, role):
    with pytest.raises(sg.Error, match=f"{role}="):
        sg.read_measurement(file(header, VALUES, VALUES, VALUES))


def test_a_constant_column_gives_way(file):
    with pytest.raises(sg.Error, match="force="):
        sg.read_measurement(file("Disp (mm),Load (kN),H (t)", VALUES, [500.0] * 5, VALUES))


@pytest.mark.parametrize("header", ["Disp (mm),Force (kN),Drift (%)", "Top disp (mm),Axial load (kN),Temperature (C)"])
def test_other_columns_that_leave_no_doubt(file, header):
    assert sg.read_measurement(file(header, VALUES, VALUES, -VALUES)).force == pytest.approx(1e3 * VALUES)


@pytest.mark.parametrize(
    "line", ["Calibration: 0.001", "Slope: 0.001", "LSB/g: 1000", "Counts per g = 1000", "K: 1e-3"]
)
def test_a_calibration_above_counts(file, line):
    path = file(f"Sample rate: 100 Hz\nUnits: g\n{line}", [100, 300, -200, 0, 250])
    with pytest.raises(sg.Error, match=r"in doubt.*units="):
        sg.read_record(path)
    assert sg.read_record(path, units="mg").pga == pytest.approx(0.3 * G)


@pytest.mark.parametrize(
    "line",
    [
        *("Frame rate: 100 fps", "FPS: 100", "Camera: 25 images/s", "Update rate: 100"),
        *(f"Sample rate: 1000 Hz\n{text}: 10" for text in ("Samples to average", "Points per mean", "Averages")),
    ],
)
def test_a_rate_that_may_not_be_that_of_the_rows(file, line):
    path = file(f"{line}\nDisp (mm),Force (kN)", VALUES, VALUES)
    with pytest.raises(sg.Error, match="dt="):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=0.01).dt == 0.01


@pytest.mark.parametrize(
    "lines",
    [
        "ODR: 100 Hz\nUnits: m/s2\nCalibration: 2020-03-01\nNumber of samples: 5",
        "dt = 0.01\nAcceleration time series in m/s/s",
        "TIMESERIES XX_A__HNZ_D, 5 samples, 100 sps, 2020-03-01T10:00:00.000000, SLIST, FLOAT, M/S**2",
    ],
)
def test_headers_that_give_the_step_and_the_unit(file, lines):
    record = sg.read_record(file(lines, VALUES))
    assert (record.dt, record.pga) == pytest.approx((0.01, 0.3))


def test_steps_that_are_labelled_with_words(file):
    test = sg.read_measurement(file("Step,Disp (mm),Force (kN)", ["Initial", 1, 2, 3, "Final"], VALUES, VALUES))
    assert test.force == pytest.approx(1e3 * VALUES)
    with pytest.raises(sg.Error, match="may be a sample"):
        sg.read_measurement(file("Step,Disp (mm),Force (kN)", ["Gravity", 1, 2, 3, 4], VALUES, VALUES))


@pytest.mark.parametrize(
    "header", ["M (NM)", "Mass (Mg)", "Force (t)", "Force (吨)", "Force (kN tension +)", "Units: t\nForce"]
)
def test_a_signal_in_a_unit_that_is_not_known(file, header):
    path = file(header, VALUES)
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(path, dt=0.01)
    assert sg.read_signal(path, dt=0.01, units="tf").values == pytest.approx(1e3 * G * VALUES)
    assert sg.read_signal(path, dt=0.01, units="SI").values == pytest.approx(VALUES)


def test_hours_and_minutes(file):
    times = ["23:58", "23:59", "0:00", "0:01", "0:02"]
    assert sg.read_measurement(file("Time (hh:mm),d (mm),F (N)", times, VALUES, VALUES)).dt == 60
