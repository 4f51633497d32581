"""Expected values are those that the files were written from."""

import contextlib
import io
import runpy
import types
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaygraph as sg

samples = types.SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("samples.py"))))
RECORDS, VALUES, TIMES, rows, write = samples.RECORDS, samples.VALUES, samples.TIMES, samples.rows, samples.write
CSV, AT2, LAB = RECORDS["table.csv"], RECORDS["new.AT2"], samples.MEASUREMENTS["lab.csv"]
GAL = {"units": "gal"}


def check(record):
    assert record.dt == 0.01
    assert record.values == pytest.approx(VALUES / 100, abs=1e-6)


@pytest.mark.parametrize("name", RECORDS)
def test_every_format(tmp_path, name):
    path = write(tmp_path, name, RECORDS[name])
    check(sg.read_record(path))
    with pytest.raises(sg.Error, match="contradict"):
        sg.read_record(path, units="m/s2")
    with pytest.raises(sg.Error, match="contradict"):
        sg.read_record(path, dt=0.02)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufeff" + CSV.replace("\n", "\r\n"), {}),
        (CSV.replace(",", ";").replace(".", ","), {}),
        (CSV.replace(",", "\t").replace(".", ",").upper(), {}),
        ("1940 El Centro\n\n" + CSV.replace("\n", ",\n,,\n") + "End of data\n", {}),
        (rows(" ", TIMES + 5, VALUES).replace(".", ","), GAL),
        ("acc\n" + rows("", VALUES).replace(".", ","), {"dt": 0.01, **GAL}),
        ("title\n42 0.01\n" + rows("", VALUES), GAL),
        ("42\n0.01\n" + rows("", VALUES), GAL),
        ("42 0.01\n" + rows(" ", TIMES, VALUES), GAL),
        (" ".join(map(str, VALUES)), {"dt": 0.01, **GAL}),
        (",t (ms),a\n" + rows(",", range(42), 10 * np.arange(42), VALUES), GAL),
        ("t,NS,EW\n" + rows(",", TIMES, -VALUES, VALUES), {"channel": "ew", **GAL}),
        (rows(" ", TIMES, -VALUES, VALUES), {"channel": 1, **GAL}),
        (rows(" ", -VALUES, VALUES, VALUES[::-1]), {"channel": 1, "dt": 0.01, **GAL}),
        ("t,vel (cm/s),acc (gal)\n" + rows(",", TIMES, -VALUES, VALUES), {}),
        (samples.wrapped(VALUES, "12.4f", 6), {"dt": 0.01, **GAL}),
        (samples.wrapped(VALUES, "12.4f", 2), {"dt": 0.01, **GAL}),
        (samples.wrapped(np.column_stack([TIMES, VALUES]).ravel(), "12.4f", 8), GAL),
        (samples.wrapped(VALUES, "14.6E", 4).replace("E", "D"), {"dt": 0.01, **GAL}),
        (samples.csmip(1, "Up", -VALUES) + samples.csmip(2, "90 Deg", VALUES), {"channel": "90"}),
        (samples.mat(a=np.array([TIMES, VALUES])), GAL),
        (samples.xlsx(a=[[1, 2]] * 42, b=[[], *([None, *row] for row in zip(TIMES, VALUES))]), {"sheet": "b", **GAL}),
    ],
    ids=lambda value: "",
)
def test_files_as_people_save_them(tmp_path, content, options):
    check(sg.read_record(write(tmp_path, "record", content), **options))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (AT2[:-200], {}, "truncated"),
        (AT2[:-5], {}, "truncated"),
        (AT2 + " 1.0\n", {}, "promises 42"),
        (AT2.replace("ACCELERATION", "VELOCITY"), {}, "velocity"),
        (RECORDS["esm.ASC"].replace("ACCELERATION", "DISPLACEMENT"), {}, "displacement"),
        (RECORDS["usgs.smc"].replace("2 CORRECTED ACCELEROGRAM", "3 VELOCITY"), {}, "velocity"),
        (CSV.replace("acc (cm/s2)", "x (cm/s)"), {}, "velocity"),
        (CSV.replace("acc (cm/s2)", "Velocity"), GAL, "velocity"),
        (rows(",", np.delete(TIMES, range(20, 24)), VALUES), GAL, "gap.*line 21"),
        ("t,a\n" + rows(",", TIMES % 0.3, VALUES), GAL, "do not rise.*line 32"),
        (CSV.replace("\n0.0,", "\n~0.0,"), GAL, "line 2 "),
        (CSV.replace("\n0.41,", "\n~0.41,"), GAL, "line 43 "),
        (CSV.replace("\n0.2,", "\n0.2,1,"), {}, "line 22"),
        (CSV.replace("acc (cm/s2)", "a_g"), {}, "units="),
        (rows("", VALUES), GAL, "dt="),
        (rows(",", TIMES, VALUES, VALUES), GAL, "2 channels"),
        (rows(" ", VALUES, VALUES[::-1], -VALUES, VALUES**2 / 200), {"dt": 0.01, **GAL}, "4 channels"),
        (RECORDS["one.V2"] * 2, {}, "channel="),
        (AT2, {"channel": 1}, "channel=1"),
        ("1,234\n5,678\n2,345\n", {"dt": 0.01, **GAL}, "decimal comma"),
        ("0;1,234\n1;5,678\n2;2,345\n", GAL, "thousands"),
        (CSV.encode("utf-16")[:-1], {}, "truncated"),
        (b"MATLAB 7.3" + bytes(200), {}, "(damaged|needs h5py)"),
        (RECORDS["struct.mat"][:-9], {}, "truncated"),
        (RECORDS["book.xlsx"][:-99], {}, "damaged"),
        ("VELOCITY TIME SERIES\n" + rows(" ", TIMES, VALUES), GAL, "velocity"),
        (rows("", VALUES) + "oops\n", {"dt": 0.01, **GAL}, "line 43"),
        ("1.5," * 20_000, GAL, "limit"),
        ("", {}, "no table"),
    ],
    ids=lambda value: "",
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, options, cause):
    with pytest.raises(sg.Error, match=f"quake: .*{cause}"):
        sg.read_record(write(tmp_path, "quake", content), **options)


def test_a_zip_bomb_is_refused(tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(RECORDS["book.xlsx"]), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings2.xml", bytes(20_000_000))
    with pytest.raises(sg.Error, match="limit"):
        sg.read_record(write(tmp_path, "bomb.xlsx", file.getvalue()))


@pytest.mark.parametrize("kind", ["MSEED", "SAC"])
def test_obspy_formats(tmp_path, kind):
    pytest.importorskip("obspy").Trace(VALUES.astype("f4"), {"delta": 0.01}).write(str(tmp_path / "a"), format=kind)
    check(sg.read_record(tmp_path / "a", units="gal"))


def test_a_folder_is_a_suite(tmp_path):
    for name, content in {"b.csv": CSV, "a.AT2": AT2, "a.VT2": "", ".DS_Store": "", "README.txt": ""}.items():
        write(tmp_path, name, content)
    assert [record.name for record in sg.read_record(tmp_path)] == ["a", "b"]
    write(tmp_path, "c.AT2", AT2[:-200])
    with pytest.raises(sg.Error, match=r"c\.AT2.*truncated"):
        sg.read_record(tmp_path)


@pytest.mark.parametrize(("rate", "spec"), [(256, ".3f"), (3000, ".6g"), (200, ".3f")])
def test_rounded_times(tmp_path, rate, spec):
    content = "".join(f"{i / rate:{spec}},{i % 7}.5\n" for i in range(40_000))
    assert sg.read_record(write(tmp_path, "a.csv", content), units="g").dt == pytest.approx(1 / rate, rel=1e-12)


@pytest.mark.parametrize("name", samples.MEASUREMENTS)
def test_measurements(tmp_path, name):
    test = sg.read_measurement(write(tmp_path, name, samples.MEASUREMENTS[name]))
    assert (test.dt, test.v_measured) == (0.01, False)
    assert test.d == pytest.approx(VALUES / 1000)
    assert test.force == pytest.approx(samples.FORCES * 1000)


def test_choosing_columns(tmp_path):
    path = write(tmp_path, "lab.csv", LAB)
    test = sg.read_measurement(path, d=1, force="force", t=False, inputs={"volts": "Voltage"})
    assert test.dt is None
    assert test.inputs["volts"] == pytest.approx(TIMES + 1)
    assert sg.read_signal(path, channel="Force").values == pytest.approx(samples.FORCES * 1000)
    bare = write(tmp_path, "bare.csv", rows(",", TIMES, VALUES, VALUES))
    test = sg.read_measurement(bare, d=1, force=2, units={"d": "in", "force": "kip"})
    assert (test.dt, test.d[0], test.force[0]) == pytest.approx((0.01, 0.0254 * VALUES[0], 4448.2216 * VALUES[0]))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (LAB, {"force": "Froce"}, "Did you mean 'Force'"),
        (LAB, {"d": 2, "force": 1}, "is force"),
        (LAB, {"units": {"d": "m"}}, "contradict"),
        (LAB.replace(" (mm)", ""), {}, "no stated units"),
        (LAB.replace("Voltage", "Load 2"), {}, "several columns"),
        ("Time,d (m),F (N)\n12:01,1,2\n12:02,2,3\n12:03,3,4\n", {}, "not a time"),
    ],
    ids=lambda value: "",
)
def test_measurement_errors(tmp_path, content, options, cause):
    with pytest.raises(sg.Error, match=cause):
        sg.read_measurement(write(tmp_path, "lab.csv", content), **options)


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30), st.sampled_from([0.02, 0.005, 1 / 256, 1 / 3]))
def test_written_records_read_back(tmp_path, values, dt):
    sg.Record(values, dt, units="m/s2").to_csv(tmp_path / "a.csv")
    record = sg.read_record(tmp_path / "a.csv")
    assert record.values.tolist() == values
    assert record.dt == pytest.approx(dt, rel=1e-10)


@given(st.sampled_from(sorted(RECORDS)), st.floats(0, 1), st.integers(0, 30), st.binary(max_size=8))
def test_damage_gives_finite_values_or_an_error(tmp_path, name, where, removed, added):
    content = write(tmp_path, name, RECORDS[name]).read_bytes()
    at = int(where * len(content))
    with contextlib.suppress(sg.Error):
        record = sg.read_record(write(tmp_path, name, content[:at] + added + content[at + removed :]))
        assert np.isfinite(record.values).all()


def test_channels_of_noise_are_not_taken_for_one_wrapped_series(tmp_path):
    noise = np.random.default_rng(0).normal(size=(200, 5)).round(4)
    path = write(tmp_path, "noise", rows(" ", *noise.T))
    with pytest.raises(sg.Error, match=r"5 channels.*wrapped"):
        sg.read_signal(path, dt=0.01)
    assert sg.read_signal(path, dt=0.01, channel=2).values == pytest.approx(noise[:, 2])
    assert sg.read_signal(path, dt=0.01, channel="wrapped").values == pytest.approx(noise.ravel())
    counted = write(tmp_path, "counted", "Number of points: 1000\n" + rows(" ", *noise.T))
    assert sg.read_signal(counted, dt=0.01).values == pytest.approx(noise.ravel())


LONG = np.round(np.sin(np.arange(30_000) / 7), 4) * (np.arange(30_000) > 9000)
LONG_TEXT = "".join(f"{i / 100:.2f},{value:.4f}\n" for i, value in enumerate(LONG))


@pytest.mark.parametrize(
    "text",
    [
        "A title\nt,a\ns,gal\n" + LONG_TEXT,
        LONG_TEXT.replace("\n", "\r\n").replace(",", "\t") + "End\n",
        LONG_TEXT.replace(",", ";").replace(".", ","),
        "30000 0.01\n" + LONG_TEXT.replace(",", " "),
        "30000\n0.01\n" + "".join(f"{value:12.4f}\n" for value in LONG),
        "".join(f"{value:12.4f}\n\n" for value in LONG),
    ],
    ids=range(6),
)
def test_long_files_read_like_short_ones(tmp_path, text):
    assert sg.read_record(write(tmp_path, "long", text), dt=0.01, **GAL).values == pytest.approx(LONG / 100)


@pytest.mark.parametrize("cell", ["nan", "x"])
def test_a_spoilt_number_deep_in_a_long_file_names_its_line(tmp_path, cell):
    text = "t,a\n" + LONG_TEXT.replace(f"\n250.00,{LONG[25_000]:.4f}", f"\n250.00,{cell}")
    with pytest.raises(sg.Error, match="line 25002"):
        sg.read_record(write(tmp_path, "long", text), **GAL)
