"""Rows and words that pass for samples or units. Expected values are those that the files were written from."""

import numpy as np
import pandas as pd
import pytest

import swaygraph as sg
from tests.signals.samples import rows, write, xlsx

G = 9.80665
QUAKE = np.round(sg.el_centro().values[1:] / G, 5)
TIMES = np.round(0.02 * np.arange(len(QUAKE)), 2)
LINES = [f"{x:.5f}" for x in QUAKE]


def text(folder, *lines):
    return write(folder, "a.csv", "\n".join(lines) + "\n")


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("form", [",", "\t", " ", ";", "xlsx"])
@pytest.mark.parametrize("timed", [False, True])
def test_pandas_default_headings(tmp_path, index, form, timed):
    frame = pd.DataFrame(np.c_[TIMES if timed else -QUAKE, 981 * QUAKE])
    path = tmp_path / ("a.xlsx" if form == "xlsx" else "a.csv")
    frame.to_excel(path, index=index) if form == "xlsx" else frame.to_csv(path, sep=form, index=index)
    if form == "xlsx" and not (timed or index):  # nothing but the values tells 0 and 1 from samples here
        with pytest.raises(sg.Error, match="unlike"):
            sg.read_record(path, units="gal", dt=0.02, channel=1)
        return
    record = sg.read_record(path, units="gal", **({} if timed else {"dt": 0.02, "channel": 1}))
    assert record.dt == 0.02
    assert record.values == pytest.approx(9.81 * QUAKE)


def test_pandas_default_headings_in_a_test(tmp_path):
    d = 0.02 * np.sin(TIMES)
    pd.DataFrame(np.c_[TIMES, d, 50 * d]).to_csv(tmp_path / "a.csv", index=False)
    assert sg.read_measurement(tmp_path / "a.csv", t=0, d=1, force=2, units="SI").force == pytest.approx(50 * d)


@pytest.mark.parametrize("scale", [1, 981])
@pytest.mark.parametrize("top", ["0.02", "1940", "2000", "1558", "2000\n0.02", "0.02\n1559", "Kobe\n1995", "90,360"])
def test_a_first_row_unlike_the_rest(tmp_path, top, scale):
    path = text(tmp_path, top, *(",".join([f"{scale * x:.5f}"] * (top.count(",") + 1)) for x in QUAKE))
    with pytest.raises(sg.Error, match=r"unlike.*delete it"):
        sg.read_record(path, units="g", dt=0.02, channel=0)


@pytest.mark.parametrize(("top", "start"), [("0,90", 0), ("0,1", 0.02)])
def test_a_first_row_unlike_the_rest_with_times(tmp_path, top, start):
    with pytest.raises(sg.Error, match="unlike"):
        sg.read_record(text(tmp_path, top, rows(",", np.round(TIMES + start, 2), LINES)), units="g")


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        *(np.cos(5 * TIMES), np.cos(40 * TIMES), 500 * np.exp(-40 * TIMES), np.r_[0, 5 + QUAKE[1:]]),
        *(1.0 * (TIMES == 0), np.r_[1, np.random.default_rng(0).normal(size=len(TIMES) - 1)]),
        *(np.round(1e4 * QUAKE), 1000 + np.r_[0, QUAKE[1:]], np.r_[1940.5, QUAKE[1:]]),
    ],
)
def test_a_first_sample_stays(tmp_path, values, timed):
    np.savetxt(tmp_path / "a.csv", np.c_[TIMES, values] if timed else values, "%.9g", ",")
    assert sg.read_signal(tmp_path / "a.csv", dt=0.02).values == pytest.approx(values)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("first", [0.01, 0.05, 1, 5, 100])
@pytest.mark.parametrize("rate", [-70, -20 + 60j])
def test_a_round_first_sample_in_the_general_format(tmp_path, rate, first, timed):
    values = first * np.exp(rate * TIMES[:40]).real
    np.savetxt(tmp_path / "a.csv", np.c_[TIMES[:40], values] if timed else values, "%g")
    assert sg.read_signal(tmp_path / "a.csv", dt=0.02).values == pytest.approx(values, rel=1e-5)


def test_the_heading_that_pandas_gives_one_column(tmp_path):
    pd.Series(np.r_[QUAKE, 0]).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(sg.Error, match="unlike"):
        sg.read_signal(tmp_path / "a.csv", dt=0.02)


@pytest.mark.parametrize(
    ("row", "gap"), [("{}", '""'), ("{}", "########"), ("{0},{0}", ","), ("{0}\t{0}", "\t"), ("{0},{0}", "####,0.1")]
)
@pytest.mark.parametrize("copies", [1, 30])
def test_a_missing_sample_does_not_close_up_the_times(tmp_path, row, gap, copies):
    lines = [row.format(x) for x in LINES] * copies
    with pytest.raises(sg.Error, match=f"line {len(lines) - 99} is missing"):
        sg.read_signal(text(tmp_path, *lines[:-100], gap, *lines[-100:]), dt=0.02, channel=0)


def test_empty_cells_of_a_sheet(tmp_path):
    cells = [[x] for x in QUAKE]
    assert len(sg.read_signal(write(tmp_path, "a.xlsx", xlsx(a=[["Acc"], [], *cells, [], ["End"]])), dt=1)) == len(
        QUAKE
    )
    with pytest.raises(sg.Error, match="line 11 is missing"):
        sg.read_signal(write(tmp_path, "a.xlsx", xlsx(a=[*cells[:10], [], *cells[10:]])), dt=1)


@pytest.mark.parametrize(
    "second", ["# Component EW", "# EW", "# Channel 2", "# dt=0.01", "# Units: gal", "# Acc (m/s2)", "# Event: Chi-Chi"]
)
def test_a_second_header(tmp_path, second):
    with pytest.raises(sg.Error, match="a file of its own"):
        sg.read_record(text(tmp_path, "# dt=0.02\n# Units: g\n# Event: Kobe\n# Component NS", *LINES, second, *LINES))


@pytest.mark.parametrize(
    "remark", ["\n# Page 2\n", "# checkpoint", "# Component NS", "# dt = 20 ms", "####\n# Page 2\n####"]
)
def test_harmless_lines_among_the_rows(tmp_path, remark):
    record = sg.read_record(text(tmp_path, "# dt=0.02\n# Units: g\n# Component NS", *LINES, remark, *LINES))
    assert record.values == pytest.approx(G * np.tile(QUAKE, 2))


@pytest.mark.parametrize("name", ["Sensor G", "Level G", "Roof G", "sensor_g", "Point M", "Sensor S", "Station MG"])
def test_a_label_is_no_unit(tmp_path, name):
    path = text(tmp_path, f"Time,{name}", rows(",", TIMES, LINES))
    with pytest.raises(sg.Error, match="units="):
        sg.read_record(path)
    assert sg.read_record(path, units="m/s2").values == pytest.approx(QUAKE)


@pytest.mark.parametrize("name", ["Sensor (G)", "ACC_G", "Level 2 in g", "roof_g"])
def test_a_unit_beside_a_label(tmp_path, name):
    assert sg.read_record(text(tmp_path, f"Time,{name}", rows(",", TIMES, LINES))).values == pytest.approx(G * QUAKE)


@pytest.mark.parametrize(
    ("name", "offset", "taken"),
    [("Wind speed", 3, False), ("Wind velocity", 3, False), ("Piston velocity", 3, False), ("LVT", 0, True)],
)
def test_whose_velocity_it_is(tmp_path, name, offset, taken):
    table = rows(",", TIMES, np.sin(TIMES), np.sin(TIMES), offset + np.cos(TIMES))
    assert sg.read_measurement(text(tmp_path, f"Time,Disp (m),Force (N),{name} (m/s)", table)).v_measured == taken


@pytest.mark.parametrize("gap", ['""', "#N/A", "#REF!", "NA", "inf"])
def test_a_missing_first_sample_is_no_heading(tmp_path, gap):
    with pytest.raises(sg.Error, match="line 2 is missing"):
        sg.read_record(text(tmp_path, "Acc", gap, *LINES), units="g", dt=0.02)
