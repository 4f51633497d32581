"""Files that look plain and are not. Expected values are those that the files were written from."""

import datetime

import numpy as np
import pandas as pd
import pytest

import swaygraph as sg
from tests.signals.samples import write, xlsx

T = 0.01 * np.arange(500)
D, V = 20 * np.sin(3 * T), 60 * np.cos(3 * T)


def saved(folder, names, *columns):
    pd.DataFrame(dict(zip(names.split(","), columns))).to_csv(path := folder / "a.csv", index=False)
    return path


@pytest.mark.parametrize("dt", [0.01, 0.004, 1 / 256, 1])
def test_a_timedelta_in_a_workbook(tmp_path, dt):
    times = pd.to_timedelta(dt * np.arange(500), unit="s")
    pd.DataFrame({"Time": times, "Disp (mm)": D, "Load (kN)": V}).to_excel(path := tmp_path / "a.xlsx", index=False)
    assert sg.read_measurement(path).dt == pytest.approx(dt)


@pytest.mark.parametrize(("name", "dt"), [("Time (s)", 0.01), ("Time", 10)])
def test_times_that_may_be_days(tmp_path, name, dt):
    path = saved(tmp_path, f"{name},Load (kN)", dt * np.arange(500) / 86_400, V)
    with pytest.raises(sg.Error, match="fractions of a day"):
        sg.read_signal(path)
    assert sg.read_signal(path, dt=dt).dt == dt


@pytest.mark.parametrize("rate", [1e3, 48e3, 51_200, 96e3, 192e3, 1e6])
def test_fast_sampling_is_in_seconds(tmp_path, rate):
    assert sg.read_signal(saved(tmp_path, "Time,Load (kN)", np.arange(500) / rate, V)).dt == pytest.approx(1 / rate)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 0, 3, 2), (0, 2, 1, 3)])
@pytest.mark.parametrize("second", ["Time2", "Time2 (s)", "Time 2 (s)", "Load time (s)", "Time (s).1"])
def test_two_clocks(tmp_path, second, order):
    def path(lag):
        names, columns = ["Time (s)", "Disp (mm)", second, "Load (kN)"], [T, D, T + lag, V]
        return saved(tmp_path, ",".join(names[j] for j in order), *(columns[j] for j in order))

    assert (
        sg.read_measurement(path(0)).dt
        == sg.read_measurement(path(0.5), t="Time (s)" if second != "Time (s).1" else order.index(0)).dt
        == 0.01
    )
    with pytest.raises(sg.Error, match="different times"):
        sg.read_measurement(path(0.5))


def test_two_clocks_of_dates(tmp_path):
    dates = [pd.Timestamp("2024-01-01") + pd.to_timedelta(T + lag, unit="s") for lag in (0, 0.5)]
    with pytest.raises(sg.Error, match="different times"):
        sg.read_measurement(saved(tmp_path, "Time 1,Disp (mm),Time 2,Load (kN)", dates[0], D, dates[1], V))


@pytest.mark.parametrize(
    ("key", "start", "lag"), [("wf_start_offset", 0.0, 0.5), ("wf_start_time", np.datetime64("2024-01-01", "ms"), 500)]
)
def test_tdms_channels_that_start_apart(tmp_path, key, start, lag):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as writer:
        for name, unit, at in [("Disp", "mm", start), ("Load", "kN", start + lag), ("Other", "kN", start)]:
            writer.write_segment(
                [nptdms.ChannelObject("g", name, D, {"unit_string": unit, "wf_increment": 0.01, key: at})]
            )
    assert sg.read_measurement(path, force="Other").dt == 0.01
    with pytest.raises(sg.Error, match="different times"):
        sg.read_measurement(path, force="Load")


@pytest.mark.parametrize(
    "speed",
    [
        abs(V),
        0 * V + 60,
        0 * V,
        -V,
        0.85 * V,
        1.03 * V,
        V + 2,
        60 * np.cos(3 * T - 0.06),
        np.clip(V, -50, 50),
        V + 5 * np.random.default_rng(0).normal(size=500),
    ],
)
def test_a_speed_that_contradicts_the_displacement(tmp_path, speed):
    path = saved(tmp_path, "Time,Disp (mm),Load (kN),Speed (mm/s)", T, D, V, speed)
    assert sg.read_measurement(path).v == pytest.approx(V / 1000, abs=1e-6)
    assert sg.read_measurement(path, v="Speed").v == pytest.approx(speed / 1000)


def test_a_true_speed_beside_a_noisy_displacement(tmp_path):
    noisy = D + np.random.default_rng(0).normal(0, 0.5, 500)
    for gain in (1, 0.95, 1.1):
        path = saved(tmp_path, "Time,Disp (mm),Load (kN),Speed (mm/s)", T, noisy, V, gain * V)
        assert sg.read_measurement(path).v_measured == (gain == 1)


@pytest.mark.parametrize("code", [9.9e37, -9.9e37, 9.91e37, 3.4e38, 9999, -9999, 32767, -32768, 99999, -999.9, 1e20])
def test_an_overload_is_no_sample(tmp_path, code):
    with pytest.raises(sg.Error, match=r"line 202 .* overload"):
        sg.read_measurement(saved(tmp_path, "Time,Disp (mm),Load (kN)", T, D, np.where(np.arange(500) == 200, code, V)))


@pytest.mark.parametrize("where", [[0], [499], [7, 8, 9, 300]])
def test_codes_within_the_range_of_the_readings(tmp_path, where):
    load = np.round(50_000 * np.cos(T))
    load[where] = -9999
    with pytest.raises(sg.Error, match=f"line {where[0] + 2} .* overload"):
        sg.read_signal(saved(tmp_path, "Time,Load (N)", T, load))


@pytest.mark.parametrize("load", [9999 * np.sin(np.pi * T), np.arange(500.0) + 800, 1e4 * (T > 1), 99.0 * (T > 1)])
def test_readings_that_look_like_codes(tmp_path, load):
    assert sg.read_signal(saved(tmp_path, "Time,Load (N)", T, load)).values == pytest.approx(load)


@pytest.mark.parametrize("size", [300, 20_000])
@pytest.mark.parametrize(
    ("form", "cut", "marks"), [(".6E", 4, ",."), (".6E", 1, ";,"), (".6f", 5, " ."), (".4f", 5, ",.")]
)
def test_a_file_cut_inside_its_last_number(tmp_path, size, form, cut, marks):
    values = 0.03 * np.sin(0.09 * np.arange(size))
    rows = [f"{0.01 * i:.2f}{marks[0]}{x:{form}}".replace(".", marks[1]) for i, x in enumerate(values)]
    text = "\n".join([f"Time(s){marks[0]}Acc(m/s2)", *rows])
    (path := tmp_path / "a.csv").write_text(text)
    assert sg.read_record(path).values == pytest.approx(values, abs=5e-5)
    path.write_text(text[:-cut])
    with pytest.raises(sg.Error, match="truncated inside"):
        sg.read_record(path)


@pytest.mark.parametrize("last", ["0", "0.5", "0.0001"])
@pytest.mark.parametrize("size", [1, 1e-6])
def test_a_short_last_number_among_numbers_of_any_length(tmp_path, last, size):
    (path := tmp_path / "a.csv").write_text("Acc (m/s2)\n" + "".join(f"{size * x:g}\n" for x in V) + last)
    assert sg.read_record(path, dt=0.01).values[-1] == float(last)


def under(folder, header):
    (path := folder / "a.csv").write_text(f"{header}\nAcc (g)\n" + "".join(f"{x / 100:.6f}\n" for x in D))
    return path


@pytest.mark.parametrize(
    "rest",
    [" (4 channels, 100 Hz each)", "\nOutput: 100 Hz", "\nStorage (Hz): 100", "\nFilter: 30 Hz, file: 0.1 kHz"],
)
def test_a_second_rate_leaves_the_step_in_doubt(tmp_path, rest):
    path = under(tmp_path, f"Scan rate: 400 Hz{rest}")
    with pytest.raises(sg.Error, match="in doubt"):
        sg.read_record(path)
    assert sg.read_record(path, dt=0.01).dt == 0.01


@pytest.mark.parametrize(
    "line",
    ["Band-pass: 0.1 Hz to 25 Hz", "Output filter: 30 Hz", "50 Hz mains", "Excitation: 2 Hz", "Output: 100 Hz"],
)
def test_other_frequencies_leave_the_step_alone(tmp_path, line):
    assert sg.read_record(under(tmp_path, f"Sample rate: 100 Hz\n{line}")).dt == 0.01


@pytest.mark.parametrize("name", ["Velocity Command", "VelSetpoint", "vel_demand", "Target velocity"])
def test_a_commanded_velocity_is_not_a_measured_one(tmp_path, name):
    path = saved(tmp_path, f"Time (s),Disp (mm),Load (kN),{name} (mm/s)", T, D, V, 1.15 * V)
    assert sg.read_measurement(path).v == pytest.approx(V / 1000, abs=1e-4)
    assert sg.read_measurement(path, v=3).v == pytest.approx(1.15 * V / 1000)


@pytest.mark.parametrize(("start", "step"), [(0, 1), (0, 10), (10, 10), (1234, 10), (0, 2.5)])
def test_bare_times_of_one_or_more_may_be_milliseconds(tmp_path, start, step):
    path = saved(tmp_path, "Time,Disp (mm),Load (kN)", start + step * np.arange(500), D, V)
    with pytest.raises(sg.Error, match="not clear"):
        sg.read_measurement(path)
    for unit, dt in {"ms": step / 1000, "s": step}.items():
        assert sg.read_measurement(path, dt=dt).dt == sg.read_measurement(path, units={"t": unit}).dt == dt


def test_durations_in_a_workbook_are_seconds(tmp_path):
    times = [datetime.timedelta(seconds=86_390 + 2 * i) for i in range(500)]
    path = write(tmp_path, "a.xlsx", xlsx(a=[("Time", "Disp (mm)", "Load (kN)"), *zip(times, D, V)]))
    assert sg.read_measurement(path).dt == 2


def test_series_that_share_their_times_without_labels(tmp_path):
    path = saved(tmp_path, "Time,Acc (g)", np.repeat(T, 2), np.c_[D, 0.9 * D + 1].ravel())
    with pytest.raises(sg.Error, match="in turn to 2 series"):
        sg.read_record(path)


def test_a_nameless_column_that_rises_is_not_resampled_to_an_unlike_step(tmp_path):
    np.savetxt(path := tmp_path / "a.txt", np.c_[D, V][:45])
    with pytest.raises(sg.Error, match="may not hold times"):
        sg.read_signal(path, dt=0.01)


@pytest.mark.parametrize(
    ("unit", "size"),
    [
        *(("µg", 9.80665e-6), ("ug", 9.80665e-6), ("mGal", 1e-5), ("mil", 2.54e-5), ("mils/s", 2.54e-5)),
        *(("klbf", 4448.2216), ("kp", 9.80665), ("tonne-force", 9806.65), ("short tonf", 8896.4432)),
        ("long tonf", 9964.0164),
    ],
)
def test_rarer_units(tmp_path, unit, size):
    assert sg.read_signal(saved(tmp_path, f"Time,Value ({unit})", T, D)).values == pytest.approx(size * D)


@pytest.mark.parametrize("name", ["Load (tonf)", "Load_tonf", "Load (tons)"])
def test_tons_must_be_named(tmp_path, name):
    path = saved(tmp_path, f"Time,Disp (mm),{name}", T, D, V)
    for read in (sg.read_measurement, lambda path: sg.read_signal(path, channel=1)):
        with pytest.raises(sg.Error, match="metric, short or long"):
            read(path)
    assert sg.read_measurement(path, units={"force": "tf"}).force == pytest.approx(9806.65 * V)


def test_the_ground_is_not_in_micro_g(tmp_path):
    with pytest.raises(sg.Error, match="units="):
        sg.read_record(saved(tmp_path, "Time,acc_ug", T, D))


@pytest.mark.parametrize(
    ("first", "step"),
    [(1_200_000_000, 10), (1_500_000_000, 10**4), (15 * 10**11, 10**7), (6384 * 10**14, 10**5)],
    ids=["uptime in ms", "uptime in us", "uptime in ns", "dotnet ticks"],
)
def test_a_counter_that_looks_like_unix_time(tmp_path, first, step):
    path = saved(tmp_path, "Timestamp,Disp (mm),Force (kN)", first + step * np.arange(500), D, D)
    with pytest.raises(sg.Error, match="dt="):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=0.01).v == pytest.approx(V / 1000, abs=1e-6)


def test_the_event_of_a_triggered_logger_is_kept(tmp_path):
    t = np.r_[0.1 * np.arange(3000), 300 + 0.005 * np.arange(200), 301 + 0.1 * np.arange(600)]
    event = np.sin(60 * t) * (t > 300) * (t < 301)
    record = sg.read_record(saved(tmp_path, "Time (s),Acc (m/s2)", t, event))
    assert (record.dt, record(t)) == (0.005, pytest.approx(event, abs=1e-6))


def test_a_command_beside_its_sensor(tmp_path):
    with pytest.raises(sg.Error, match="Give d="):
        sg.read_measurement(saved(tmp_path, "Time (s),Disp Command (mm),LVDT,Force (kN)", T, 1.1 * D, D, D))
    alone = sg.read_measurement(saved(tmp_path, "Time (s),Disp Command (mm),Force (kN)", T, D, D))
    assert alone.d == pytest.approx(D / 1000)


def test_a_step_whose_unit_stands_apart(tmp_path):
    path, rows = tmp_path / "a.csv", "Acc (g)\n" + "".join(f"{value:.6f}\n" for value in D / 100)
    path.write_text(f"dt,0.5\ndt unit,ms\n{rows}")
    with pytest.raises(sg.Error, match="dt="):
        sg.read_record(path)
    path.write_text(f"dt,0.02\ndt unit,s\n{rows}")
    assert sg.read_record(path).dt == 0.02
