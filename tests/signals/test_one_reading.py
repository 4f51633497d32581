"""A unit, a time column or a step is used only where the file has one reading.

Expected values are those that the files were written from.
"""

import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

import swaygraph as sg

G = 9.80665
T = 0.01 * np.arange(60)
A = np.sin(40 * T)
UNITS = {"d": "mm", "force": "kN"}


@pytest.fixture
def csv(tmp_path):
    def write(header, *columns, separator=";"):
        np.savetxt(
            tmp_path / "a.csv", np.c_[columns], delimiter=separator, header=header, comments="", encoding="utf-8"
        )
        return tmp_path / "a.csv"

    return write


@pytest.fixture
def mat(tmp_path):
    def write(**variables):
        savemat(tmp_path / "a.mat", variables)
        return tmp_path / "a.mat"

    return write


@pytest.fixture
def tdms(tmp_path):
    nptdms = pytest.importorskip("nptdms")

    def write(*segments):
        with nptdms.TdmsWriter(str(tmp_path / "a.tdms")) as writer:
            for segment in segments:
                writer.write_segment([nptdms.ChannelObject(*channel) for channel in segment])
        return tmp_path / "a.tdms"

    return write


@pytest.mark.parametrize(
    "heading",
    [
        *("Torque (Nm)", "M [N m]", "M (N*m)", "Torque_Nm"),
        *("Strain mm/mm", "Voltage_in", "Analog In", "Force_H"),
        *("Force (H)", "Load_min", "Load (min)", "Force_x_in"),
    ],
)
def test_a_heading_without_a_sure_unit_keeps_its_numbers(csv, heading):
    assert sg.read_signal(csv(f"Time (s);{heading}", T, A)).values == pytest.approx(A)


@pytest.mark.parametrize(
    "heading",
    ["Moment_kip_in", "M_kN_mm", "Stiffness kN/mm", "k kN per mm", "Vel_mm_min", "Torque in lb", "Rate deg/min"],
)
def test_a_compound_unit_other_than_si_is_asked_for(csv, heading):
    path = csv(f"Time (s);{heading}", T, A)
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(path)
    assert sg.read_signal(path, units="SI").values == pytest.approx(A)


@pytest.mark.parametrize(
    ("heading", "size"),
    [
        *[("Disp (nm)", 1e-9), ("Disp_in", 0.0254), ("Force_in_kN", 1e3), ("Disp_N_mm", 1e-3), ("NS_g", G)],
        *[("Vel mm per s", 1e-3), ("Vel (cm s-1)", 0.01), ("Load point (in)", 0.0254), ("Force (MN.)", 1e6)],
    ],
)
def test_a_sure_unit_is_converted(csv, heading, size):
    assert sg.read_signal(csv(f"Time (s);{heading}", T, A)).values / size == pytest.approx(A)


def test_a_torque_is_not_the_displacement(csv):
    with pytest.raises(sg.Error, match="which column is the displacement"):
        sg.read_measurement(csv("Time (s);Torque (Nm);Force (kN)", T, A, A))


@pytest.mark.parametrize(
    "header", ["kN\nTime;Force_in;Force_out", "kN\nTime;Force_N;Force_S", "mm\nTime;Disp_in;Disp_out"]
)
def test_a_label_gives_way_to_the_unit_of_the_file(csv, header):
    size = 1e3 if header.startswith("kN") else 1e-3
    assert sg.read_signal(csv(f"Units: {header}", T, A, A), channel=0).values == pytest.approx(size * A)


@pytest.mark.parametrize(
    "header",
    ["Time;Force (kN) north", "Time;force_kN_1", "Time;ch1_g", "Units: g\nTime;acc_cms2", "# Force in kN\nTime;F1"],
)
def test_a_unit_that_may_be_the_columns_is_asked_for(csv, header):
    with pytest.raises(sg.Error, match="Give units="):
        sg.read_signal(csv(header, T, A))
    assert sg.read_signal(csv(header, T, A), units="kN").values == pytest.approx(1e3 * A)


def test_a_heading_over_two_columns_is_asked_about(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Time (s)", "Force (kN)"], [None, "North", "South"], *zip(T, A, A)]:
        book.active.append(row)
    book.active.merge_cells("B1:C1")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(sg.Error, match=r"Force \(kN\).*Give units="):
        sg.read_signal(tmp_path / "a.xlsx", channel="South")


@pytest.mark.parametrize(
    ("variables", "channel"),
    [
        ({"r1": {"acc": A, "t": T, "vel": A}, "r2": {"acc": A, "t": 2 * T, "vel": A}}, "r2.acc"),
        ({"run1_time": T, "run1_acc": A, "run2_time": 2 * T, "run2_acc": A}, "run2_acc"),
        ({"r1": np.c_[T, A], "r2": np.c_[2 * T, A]}, 2),
        ({"acc": A, "acc2": A, "t": T, "t2": 2 * T}, "acc2"),
        ({"t_ns": T, "acc_ns": A, "t_ew": 2 * T, "acc_ew": A}, "acc_ew"),
        ({"r1": {"acc": A, "dt": 0.01}, "r2": {"acc": A, "dt": 0.02}}, "r2.acc"),
        ({"time": {"data": 2000 * T, "unit": "ms"}, "acc": {"data": A, "unit": "g"}}, "acc.data"),
    ],
)
def test_a_variable_takes_its_own_times(mat, variables, channel):
    assert sg.read_record(mat(**variables), channel=channel, units="g").dt == pytest.approx(0.02)


@pytest.mark.parametrize(
    "variables",
    [
        {"acc": A, "t": T, "t_model": 2 * T},
        {"r1": {"x": A, "t": T}, "r2": {"acc": A}},
        {"r1": {"x": A, "dt": 0.01}, "r2": {"acc": A}},
        *({"x": A, "fs": 100, "acc": A[::2], name: 50} for name in ("fs_ds", "fs2", "new_fs")),
        *({"x": A, "dt": 0.01, "acc": A[::2], name: 0.02} for name in ("dt2", "dt_new", "Ts")),
        *({"acc": A, name: 0.02} for name in ("dt_ns", "dt_NS")),
    ],
)
def test_times_that_may_be_another_variables_are_asked_for(mat, variables):
    with pytest.raises(sg.Error, match="Give dt="):
        sg.read_record(mat(**variables), channel="acc", units="g")
    assert sg.read_record(mat(**variables), channel="acc", units="g", dt=0.02).dt == 0.02


def test_the_runs_of_a_test_keep_their_own_times(mat):
    path = mat(r1={"d": A, "t": T, "force": A}, r2={"d": A, "t": 2 * T, "force": A})
    assert sg.read_measurement(path, d="r2.d", force="r2.force", units=UNITS).dt == pytest.approx(0.02)
    with pytest.raises(sg.Error, match="different times"):
        sg.read_measurement(path, d="r1.d", force="r2.force", units=UNITS)


@pytest.mark.parametrize(
    ("variables", "channel"),
    [
        ({"acc2": A, "units2": "gal"}, "acc2"),
        *(({name: A}, name) for name in ("acc_cms2", "acc_SI", "vel")),
        ({"sensitivity": 1e4}, "acc"),
    ],
)
def test_a_unit_that_may_be_another_variables_is_asked_for(mat, variables, channel):
    path = mat(acc=A, units="g", dt=0.01, **variables)
    with pytest.raises(sg.Error, match="Give units="):
        sg.read_signal(path, channel=channel)
    assert sg.read_signal(path, channel=channel, units="gal").values == pytest.approx(A / 100)


@pytest.mark.parametrize("kind", [object, str])
def test_a_list_of_units_gives_that_of_the_times(mat, kind):
    path = mat(t=20 * T, d=A, force=A, units=np.array(["ms", "mm", "kN"], kind))
    assert sg.read_measurement(path, units=UNITS).dt == pytest.approx(2e-4)
    assert sg.read_signal(mat(t=T, force=A, units=np.array(["s", "kN"], kind))).values == pytest.approx(1e3 * A)


@pytest.mark.parametrize(
    ("heading", "size"),
    [("Время, мс", 1e-3), ("Zeit / Minuten", 60), ("Tiempo en minutos", 60), ("t_ns", 1), ("time_ns", 1)],
)
def test_the_unit_in_a_time_heading(csv, heading, size):
    assert sg.read_signal(csv(f"{heading};acc_ns", T, A)).dt == pytest.approx(0.01 * size)


@pytest.mark.parametrize(
    "header", ["Time_d;x", "Aika minuutti;x", "Zeit in Tagen;x", "Czas w minutach;x", "Time (NS);x", "time_h;acc_h"]
)
def test_other_words_in_a_time_heading_leave_it_in_doubt(csv, header):
    with pytest.raises(sg.Error, match="dt="):
        sg.read_signal(csv(header, T, A))
    assert sg.read_signal(csv(header, T, A), dt=0.5).dt == 0.5


@pytest.mark.parametrize("remark", ["Time unit,ms", "Time in ms", "Units: ms, g"])
def test_a_bare_step_beside_another_unit_of_time_is_in_doubt(csv, remark):
    with pytest.raises(sg.Error, match="Give dt="):
        sg.read_record(csv(f"dt,0.5\n{remark}\nAcc (g)", A))


def test_a_column_takes_the_times_named_after_it(csv):
    assert sg.read_signal(csv("t;a;t2;a2", T, A, 2 * T, A), channel="a2").dt == pytest.approx(0.02)


def test_a_list_of_headings_gives_the_unit_of_the_times(mat):
    path = mat(data=np.c_[20 * T, A], names=np.array(["Time (ms)", "Force (kN)"], object))
    assert sg.read_signal(path, units="kN").dt == pytest.approx(2e-4)


def test_a_tdms_channel_takes_the_times_of_its_group(tdms):
    path = tdms([("g1", "Time", T), ("g1", "a", A), ("g2", "a", A), ("g2", "Time", 2 * T)])
    assert sg.read_record(path, channel="g2/a", units="g").dt == pytest.approx(0.02)


@pytest.mark.parametrize("change", [{"wf_increment": 0.02}, {"unit_string": "gal"}])
def test_a_tdms_setting_may_not_change_between_segments(tdms, change):
    settings = {"wf_increment": 0.01, "unit_string": "g"}
    path = tdms(*([("g", "a", A, settings | changed), ("g", "b", A, settings)] for changed in ({}, change)))
    with pytest.raises(sg.Error, match=f"{next(iter(change))} of 'g/a' changes"):
        sg.read_record(path, channel="a")
    assert sg.read_record(path, channel="b").values == pytest.approx(G * np.r_[A, A])


def test_the_headers_of_jma_and_seismosignal(csv):
    jma = csv("SAMPLING RATE= 100Hz\nUNIT  = gal(cm/s/s)\n NS, EW", A, -A, separator=",")
    assert sg.read_record(jma, channel="NS").values == pytest.approx(A / 100)
    assert sg.read_record(csv("Time[s] Accel[g]", T, A, separator="\t")).values == pytest.approx(G * A)
