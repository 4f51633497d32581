"""What a file says is acted on only where all of it is understood, and is otherwise asked about.

Expected values are those that the files were written from.
"""

import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

import swaygraph as sg
from tests.signals.samples import rows

G = 9.80665
T = np.round(0.01 * np.arange(120), 2)
A = np.round(np.sin(7 * T + 0.4), 5)
LINES = [f"{x:.5f}" for x in A]
TIMED, PAIRS = rows(",", T, A).strip(), rows(",", A, A).strip()
TEST = "Disp (mm),Force (kN)"
PEER = "PEER NGA STRONG MOTION DATABASE RECORD\nx\nACCELERATION TIME SERIES IN UNITS OF {}\nNPTS= 120, DT= {}"


@pytest.fixture
def text(tmp_path):
    def write(*lines, encoding="utf-8"):
        (tmp_path / "a.csv").write_text("\n".join(lines) + "\n", encoding=encoding)
        return tmp_path / "a.csv"

    return write


@pytest.fixture
def tdms(tmp_path):
    nptdms = pytest.importorskip("nptdms")

    def write(**channels):
        with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
            writer.write_segment([nptdms.ChannelObject("Run", name, A, one) for name, one in channels.items()])
        return tmp_path / "a.tdms"

    return write


def check_asks_for_units(path):
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(path)
    assert sg.read_signal(path, units="kN").values == pytest.approx(1e3 * A)


@pytest.mark.parametrize("remark", ["Units: US customary", "Units: US", "Time: US Eastern"])
def test_the_country_is_no_microsecond(text, remark):
    assert sg.read_record(text(remark, "Time,Acc (g)", TIMED)).dt == 0.01


@pytest.mark.parametrize("remark", ["Unit: H", "Units: us", "Time: H M S", "Time in MS Excel format", "Lag unit: min"])
def test_a_word_that_may_be_the_unit_of_the_times(text, remark):
    path = text(remark, "Time,Acc (g)", TIMED)
    with pytest.raises(sg.Error, match="dt="):
        sg.read_record(path)
    assert sg.read_record(path, dt=0.01).dt == 0.01


@pytest.mark.parametrize(
    "remark",
    [
        *("Original units: g", "PGA units: g", "Raw unit: g", "Original,Units,g", "Units: g rms"),
        *("Units: g (original)", "Units: g\nConverted to SI"),
    ],
)
@pytest.mark.parametrize("body", [f"Time,Acc\n{TIMED}", "\n".join(["dt = 0.01", *LINES])], ids=["timed", "bare"])
def test_the_unit_of_something_else(text, remark, body):
    with pytest.raises(sg.Error, match=r"the file says.*units="):
        sg.read_record(text(remark, body))
    assert sg.read_record(text(remark, body), units="gal").values == pytest.approx(A / 100)


@pytest.mark.parametrize("remark", ["Acceleration units: g", "Kobe, units: g", "dt=0.01 units=g", "Units: g (up)"])
def test_a_remark_that_is_understood(text, remark):
    assert sg.read_record(text(remark, "Time,Acc", TIMED)).values == pytest.approx(G * A)


@pytest.mark.parametrize("heading", ["Load kN (N)", "Load_kN (N)", "LoadKN (N)", "Load kg (N)", "Load kN (A)"])
def test_two_units_for_one_column(text, heading):
    path = text(f"Disp (mm),{heading}", PAIRS)
    with pytest.raises(sg.Error, match="in doubt"):
        sg.read_measurement(path)
    assert sg.read_measurement(path, units={"force": "kN"}).force == pytest.approx(1e3 * A)


@pytest.mark.parametrize(
    "heading",
    [
        *("Load kN (A)", "Disp mm (V)", "Load kN (1)", "Pressure bar (A)", "Force_kN\ns,V", "Force_kN\ns,N"),
        *("Pressure_bar", "Current_mA", "Current in mA", "Moment_kipft", "Torque_ftlb", "Disp_microns", "acc_cms2"),
        *("Vel_ips", "Drift %", "gFx", "x_g", "mass_g", "Force_sn", "Angle °"),
        *("Load (K)", "Load (g)", "Weight (g)", "moment (nm)", "Flow (gal)", "Disp (kN)"),
    ],
)
def test_a_heading_that_may_hold_a_unit(text, heading):
    check_asks_for_units(text(f"Time,{heading}", TIMED))


@pytest.mark.parametrize(
    ("heading", "size"),
    [
        *((one, 1) for one in ("acc_kobe", "Disp_rel", "acc_mps2", "Bar force", "Größe", "Temp (K)", "Current (A)")),
        *(("Axial force N (kN)", 1e3), ("Weight (kN)", 1e3), ("Shear (mm)", 1e-3), ("Disp CM (mm)", 1e-3)),
    ],
)
def test_a_plain_heading(text, heading, size):
    assert sg.read_signal(text(f"Time,{heading}", TIMED)).values == pytest.approx(size * A)


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [("Force（kN）", "cp932"), ("荷重（kN）", "cp932"), ("Сила кН", "cp1251"), ("Disp_μm", "cp1253")],  # noqa: RUF001
)
def test_a_heading_in_another_code_page(text, heading, encoding):
    check_asks_for_units(text(f"Time,{heading}", TIMED, encoding=encoding))


def test_a_time_heading_in_another_code_page(text):
    with pytest.raises(sg.Error, match="dt="):
        sg.read_signal(text("時間（分）,Force (kN)", TIMED, encoding="cp932"))  # noqa: RUF001


def test_a_unit_away_from_the_heading(tmp_path, text):
    savemat(tmp_path / "a.mat", {"data": np.c_[T, A], "textdata": np.array([["Time", "Force"], ["s", "kN"]], object)})
    book = openpyxl.Workbook()
    book.active.title = "Force (kN)"
    for row in [("Time", "Ch1"), *zip(T, A)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    check_asks_for_units(tmp_path / "a.mat")
    check_asks_for_units(tmp_path / "a.xlsx")
    check_asks_for_units(text("Time,Force,Remarks", TIMED.replace("\n", ",force in kN\n", 1)))
    check_asks_for_units(text("Units: US customary", "Time,Force", TIMED))


@pytest.mark.parametrize("key", ["Engineering Units", "EU"])
def test_the_properties_of_a_tdms_channel(tdms, key):
    test = sg.read_measurement(tdms(Disp={key: "mm", "dt": 0.01}, Force={key: "kN", "dt": 0.01}))
    assert test.dt == 0.01
    assert test.force == pytest.approx(1e3 * A)
    with pytest.raises(sg.Error, match="different times"):
        sg.read_measurement(tdms(Disp={key: "mm", "dt": 0.01}, Force={key: "kN", "dt": 0.02}))
    check_asks_for_units(tdms(Force={"description": "Load cell, kN", "wf_increment": 0.01}))


@pytest.mark.parametrize("setting", ["Increment,1.0e-2", "XINC,0.01", "h = 0.01", "sr = 100"])
def test_a_setting_that_may_be_the_step(text, setting):
    path = text(setting, TEST, PAIRS)
    with pytest.raises(sg.Error, match=r"dt=.*t=False"):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=0.01).dt == 0.01
    assert sg.read_measurement(text("Axial load ratio: 0.1", TEST, PAIRS)).dt is None


def test_a_peer_header_is_read_whole(text):
    assert sg.read_record(text(PEER.format("G", "1/100 SEC"), *LINES)).dt == 0.01
    with pytest.raises(sg.Error, match="dt="):
        sg.read_record(text(PEER.format("G", "10 X 10-3 SEC"), *LINES))
    for unit in "G X 10-3", "G (x1000)", "G. SCALE FACTOR: 1000":
        path = text(PEER.format(unit, ".01 SEC"), *LINES)
        with pytest.raises(sg.Error, match="units="):
            sg.read_record(path)
        assert sg.read_record(path, units="mg").values == pytest.approx(G * A / 1000)


@pytest.mark.parametrize("label", ["NPTS =", "# Number of samples:", "Number of points,"])
def test_a_count_of_samples(text, label):
    assert len(sg.read_measurement(text(f"{label} 120", TEST, PAIRS))) == 120
    with pytest.raises(sg.Error, match="truncated"):
        sg.read_measurement(text(f"{label} 600", TEST, PAIRS))
    with pytest.raises(sg.Error, match="truncated"):
        sg.read_record(text(f"{label} 600", "Acc (g)", *LINES), dt=0.01)


@pytest.mark.parametrize("at", [0, 50, 119])
@pytest.mark.parametrize("note", ["#1 crack", "start"])
def test_a_row_with_a_note(text, at, note):
    lines = [f"{note if i == at else ''},{x},{x}" for i, x in enumerate(LINES)]
    assert sg.read_measurement(text(f"Note,{TEST}", *lines)).force == pytest.approx(1e3 * A)


def test_a_last_row_with_a_note_may_be_a_sample(text):
    with pytest.raises(sg.Error, match="may be a sample"):
        sg.read_measurement(text(f"Note,{TEST}", *(f",{x},{x}" for x in LINES), "failure,2.5,0.01"))


@pytest.mark.parametrize("cell", ["#¡DIV/0!", "#¿NOMBRE?", "#ЗНАЧ!", "#Н/Д", "#NÚM!", "# 0.5", "", "\n"])  # noqa: RUF001
@pytest.mark.parametrize("copies", [1, 400])
def test_a_lost_sample_in_one_column(text, cell, copies):
    with pytest.raises(sg.Error, match=r"missing|commented out"):
        sg.read_record(text("Acc (g)", *LINES * copies, cell, *LINES), dt=0.01)


def test_two_records_with_empty_lines_between_them(text):
    with pytest.raises(sg.Error, match=r"empty line 121 .* two series"):
        sg.read_record(text(PAIRS, "", "", PAIRS), units="g", dt=0.01, channel=0)


@pytest.mark.parametrize(
    "lines",
    [
        ["Acc", "", *LINES, "", ""],
        ["\n\n".join(LINES)],
        [x + "\n" * (i % 10 == 9) for i, x in enumerate(LINES)],
        ["NPTS = 120", *LINES[:50], "", *LINES[50:]],
        [TIMED.replace("\n0.5,", "\n\n\n0.5,")],
    ],
)
def test_empty_lines_that_hide_nothing(text, lines):
    assert sg.read_record(text(*lines), units="g", dt=0.01).values == pytest.approx(G * A)
