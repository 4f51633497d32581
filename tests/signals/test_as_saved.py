"""Files as MATLAB, spreadsheets and loggers save them give the right numbers, or an error that names the cause.

Expected values are those that the files were written from, with the sizes of units from NIST SP 811.
"""

import numpy as np
import openpyxl
import pytest
from openpyxl.comments import Comment

import swaygraph as sg
from tests.signals.samples import mat, rows

G = 9.80665
T = np.round(0.01 * np.arange(120), 2)
A = np.round(0.3 * np.sin(7 * T + 0.4), 6)
LINES = [f"{x:.6f}" for x in A]
TIMED, PAIRS = rows(",", T, LINES), rows(",", LINES, LINES)
TEST = ["Time (s)", "Disp (mm)", "Force (kN)"]


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / ("a.mat" if isinstance(content, bytes) else "a.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def book(tmp_path):
    def write(head, *columns, info=(), cells=None, notes=None):
        sheet = (workbook := openpyxl.Workbook()).active
        for row in [*head, *zip(*columns)]:
            sheet.append(row)
        other = workbook.create_sheet("Info")
        for row in info:
            other.append(row)
        for at, value in (cells or {}).items():
            sheet[at] = value
        for at, note in (notes or {}).items():
            sheet[at].comment = Comment(note, "me")
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


def check_test(path):
    test = sg.read_measurement(path)
    assert (test.dt, test.d, test.force) == (pytest.approx(0.01), pytest.approx(A / 1e3), pytest.approx(1e3 * A))


@pytest.mark.parametrize(
    ("variables", "size", "dt"),
    [
        ({"force_kN": np.c_[T, A]}, 1e3, 0.01),
        ({"acc_g": np.vstack([T, A])}, G, 0.01),
        ({"t": T, "disp_mm": np.c_[A, 2 * A]}, 1e-3, 0.01),
        ({"t": T, "disp_mm": {"top": A, "base": 2 * A}}, 1e-3, 0.01),
        ({"force_kN": {"time": T, "signals": {"values": A, "dimensions": 1}}}, 1e3, 0.01),
        ({"t_min": {"data": T}, "force_N": A}, 1, 0.6),
        ({"disp_10_mm": {"t": T, "disp_m": A}}, 1, 0.01),
    ],
)
def test_a_unit_in_the_name_of_a_matrix_or_struct(file, variables, size, dt):
    signal = sg.read_signal(file(mat(**variables)), channel=0)
    assert (signal.dt, signal.values) == (pytest.approx(dt), pytest.approx(size * A))


@pytest.mark.parametrize("name", ["force_50_kN", "disp_force_kN", "force_x1000_N", "pressure_bar", "accG"])
def test_such_a_name_that_is_not_understood(file, name):
    path = file(mat(**{name: np.c_[T, A]}))
    with pytest.raises(sg.Error, match=f"{name}.*units="):
        sg.read_signal(path)
    assert sg.read_signal(path, units="kN").values == pytest.approx(1e3 * A)


def test_importdata(file):
    check_test(file(mat(run={"data": np.c_[T, A, A], "colheaders": np.array(TEST, object)})))


@pytest.mark.parametrize(
    "head", ["T (s),Se (g)", "T (s),Sae (g)", "T (s),RotD50 (g)", "Response spectrum\nt (s),Acc (g)", "T (s),Acc (g)"]
)
def test_a_spectrum_is_no_record(file, head):
    with pytest.raises(sg.Error, match="as a spectrum does"):
        sg.read_record(file(f"{head}\n{rows(',', T, np.round(A + 0.4, 6))}"))


@pytest.mark.parametrize("head", ["Matched to a response spectrum\nT (s),Acc (g)", "t (s),SE (g)"])
def test_a_record_is_no_spectrum(file, head):
    assert sg.read_record(file(f"{head}\n{TIMED}")).values == pytest.approx(G * A)


def test_a_velocity_under_a_title(file):
    with pytest.raises(sg.Error, match="velocity series"):
        sg.read_record(file(f"Velocity time history\nTime,Value\n{TIMED}"), units="cm/s2")


@pytest.mark.parametrize(
    "name", ["AccelG", "accG", "accg", "AccelXG", "accelZg", "acc_g_x", "Sensor G", "gForceX", "DispIn", "wind_kts"]
)
def test_a_unit_that_is_joined_to_a_name(file, name):
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(file(f"Time,{name}\n{TIMED}"))


@pytest.mark.parametrize("name", ["AccAvg", "ag", "Force G"])
def test_a_last_g_that_is_no_unit(file, name):
    assert sg.read_signal(file(f"Time,{name}\n{TIMED}")).values == pytest.approx(A)


@pytest.mark.parametrize("at_top", [True, False])
@pytest.mark.parametrize("row", ["101,102,", "40213,77120,", "50.0,250.0,Range", "-1,-1,", "5.000000,9.000000,Range"])
def test_a_foreign_row_at_either_end(file, row, at_top):
    body = PAIRS.replace("\n", ",\n")
    with pytest.raises(sg.Error, match="is unlike"):
        sg.read_measurement(file("Disp (mm),Force (kN),Note\n" + (f"{row}\n{body}" if at_top else f"{body}{row}\n")))


@pytest.mark.parametrize(
    ("lines", "last"), [(LINES, 120), (LINES, -1), (LINES * 300, -1), (np.round(100 * A).astype(int), 120)]
)
def test_a_closing_count_or_marker(file, lines, last):
    with pytest.raises(sg.Error, match=f"'{last}' at the end"):
        sg.read_record(file(rows(",", [*lines, last])), units="g", dt=0.01)


@pytest.mark.parametrize("last", ["0,0", "2.000000,0.010000"])
def test_a_test_may_end_at_rest_or_in_a_fracture(file, last):
    assert len(sg.read_measurement(file(f"Disp (mm),Force (kN)\n{PAIRS}{last}\n"))) == 121


@pytest.mark.parametrize(
    "aside",
    [
        {"info": [["Force unit", "kN"]]},
        {"info": [["Scale factor"], [1000]]},
        {"notes": {"B1": "kN"}},
        {"cells": {"D3": "Force in kN"}},
    ],
)
def test_a_unit_apart_from_the_table(book, aside):
    path = book([["Time", "Force"]], T, A, **aside)
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(path)
    assert sg.read_signal(path, units="kN").values == pytest.approx(1e3 * A)


def test_a_factor_above_a_column_without_a_unit(file):
    path = file(f"Scale factor: 1000\nTime,Force\n{TIMED}")
    with pytest.raises(sg.Error, match=r"Scale factor.*units="):
        sg.read_signal(path)
    assert sg.read_signal(path, units="SI").values == pytest.approx(A)


@pytest.mark.parametrize("aside", [{"info": [["Time unit", "min"]]}, {"notes": {"A1": "min"}}])
def test_a_unit_of_time_apart_from_the_table(book, aside):
    with pytest.raises(sg.Error, match="dt="):
        sg.read_signal(book([["Time", "Force (N)"]], T, A, **aside))


def test_a_note_that_contradicts_its_heading(book):
    with pytest.raises(sg.Error, match="in doubt"):
        sg.read_measurement(book([TEST], T, A, A, notes={"C1": "really kips"}))


def test_harmless_words_apart_from_the_table(book):
    info = [["Operator", "A. Smith"], ["Time", "12:30"], ["Load cell", "50 kN"], ["Length (m)", 1.2]]
    cells = {"E1": "Max force (kN)", "E2": 0.3, "E4": "dt", "F4": 0.01}
    check_test(book([TEST], T, A, A, info=info, cells=cells, notes={"C9": "First crack"}))


def test_a_label_beside_the_last_row_is_not_passed_over(book):
    with pytest.raises(sg.Error, match="line 121"):
        sg.read_measurement(book([TEST[1:]], A, A, cells={"D121": "Max"}))


@pytest.mark.parametrize("mark", ".,")
def test_a_sheet_imported_with_the_wrong_decimal_mark(book, mark):
    cells = [f"{x:.3f}".replace(".", mark) if abs(x) < 1 else round(1000 * x) for x in 100 * A]
    with pytest.raises(sg.Error, match="taken for thousands"):
        sg.read_signal(book([["Time (s)", "Force (kN)"]], T, cells))


def test_decimal_commas_as_text(book):
    check_test(book([TEST], T, [line.replace(".", ",") for line in LINES], A))


@pytest.mark.parametrize(
    "head",
    ['Time (s),"Disp\n(mm)","Force\n(kN)"', "name,Disp,Force\nunit,mm,kN\nTime (s),,", ",Disp,Force\n,mm,kN\nt,,"],
)
def test_headings_of_several_lines(file, head):
    check_test(file(f"{head}\n{rows(',', T, LINES, LINES)}"))


@pytest.mark.parametrize(
    ("name", "unit", "size"),
    [
        *(("Stress", "MPa", 1e6), ("Pressure", "kPa", 1e3), ("Pressure", "psi", 6894.757)),
        *(("Stress", "ksi", 6894757), ("Angle", "deg", 0.01745329), ("Rotation", "mrad", 1e-3)),
        *(("Voltage", "mV", 1e-3), ("Current", "mA", 1e-3), ("Speed", "mm/min", 1 / 60_000), ("Moment", "kN-m", 1e3)),
    ],
)
def test_units_of_other_quantities(file, name, unit, size):
    assert sg.read_signal(file(f"Time,{name}\n{TIMED}"), units=unit).values == pytest.approx(size * A)
    path = file(f"Time,{name} ({unit})\n{TIMED}")
    assert sg.read_signal(path).values == pytest.approx(size * A)
    assert sg.read_signal(path, units="SI").values == pytest.approx(A)
    with pytest.raises(sg.Error, match="contradict"):
        sg.read_signal(path, units="GPa")


@pytest.mark.parametrize("heading", ["Force (mV)", "Oil (deg)", "Pressure (mPa)", "Stress x10 (MPa)"])
def test_such_units_in_doubt(file, heading):
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(file(f"Time,{heading}\n{TIMED}"))
