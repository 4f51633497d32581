"""Files that look plain and are not. Expected values are those that the files were written from."""

import numpy as np
import pandas as pd
import pytest

import swaygraph as sg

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


@pytest.mark.parametrize("speed", [abs(V), 0 * V + 60, 0 * V, -V])
def test_a_speed_that_contradicts_the_displacement(tmp_path, speed):
    path = saved(tmp_path, "Time,Disp (mm),Load (kN),Speed (mm/s)", T, D, V, speed)
    assert sg.read_measurement(path).v == pytest.approx(V / 1000, abs=1e-6)
    assert sg.read_measurement(path, v="Speed").v == pytest.approx(speed / 1000)


def test_a_true_speed_beside_a_noisy_displacement(tmp_path):
    noisy = D + np.random.default_rng(0).normal(0, 0.5, 500)
    assert sg.read_measurement(saved(tmp_path, "Time,Disp (mm),Load (kN),Speed (mm/s)", T, noisy, V, V)).v_measured


@pytest.mark.parametrize("code", [9.9e37, -9.9e37, 9.91e37, 3.4e38])
def test_an_overload_is_no_sample(tmp_path, code):
    with pytest.raises(sg.Error, match=r"line 202 .* overload"):
        sg.read_measurement(saved(tmp_path, "Time,Disp (mm),Load (kN)", T, D, np.where(np.arange(500) == 200, code, V)))
