"""Formats of agencies and instruments. Expected values are those that the files were written from."""

import gzip
import io
import runpy
import struct
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import swaygraph as sg

samples = types.SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("samples.py"))))
VALUES, TIMES, rows, write = samples.VALUES, samples.TIMES, samples.rows, samples.write
OLD = "   42 POINTS OF {} DATA EQUALLY SPACED AT  .010 SEC.  (UNITS: {})\n" + samples.wrapped(VALUES, "10.3f", 8)


@pytest.mark.parametrize(
    "text",
    [
        "CORRECTED ACCELEROGRAM   00000-X    CHAN  1:  90 DEG     FROM\nUNCORRECTED ACCELEROGRAM DATA\n"
        + OLD.format("ACCEL", "CM/SEC/SEC")
        + OLD.format("VELOC", "CM/SEC")
        + "/&  ----------  END OF DATA FOR CHANNEL  1  ----------\n",
        "A MADE-UP STATION AT 90 DEG\n" + OLD.format("ACCEL", "CM/SEC/SEC"),
        samples.RECORDS["one.V2"].encode("utf-16"),
        samples.RECORDS["new.AT2"].replace(".0100 SEC", "10000 µs").encode("cp1252"),
    ],
    ids=range(4),
)
def test_variants_of_agency_files(tmp_path, text):
    record = sg.read_record(write(tmp_path, "a", text))
    assert record.dt == pytest.approx(0.01)
    assert record.values == pytest.approx(VALUES / 100)


@pytest.mark.parametrize("name", ["new.AT2", "old.AT2", "esm.ASC", "knet.NS"])
def test_records_joined_in_one_file(tmp_path, name):
    with pytest.raises(sg.Error, match="a file of its own"):
        sg.read_record(write(tmp_path, name, 2 * samples.RECORDS[name]))


def test_a_velocity_may_follow_the_acceleration(tmp_path):
    text = samples.RECORDS["old.AT2"]
    record = sg.read_record(write(tmp_path, "a", text + text.replace("ACCELERATION", "VELOCITY")))
    assert record.values == pytest.approx(VALUES / 100)


def test_a_spectrum_of_an_acceleration_is_no_record(tmp_path):
    title = "6 FOURIER AMPLITUDE SPECTRA OF CORRECTED ACCELERATION"
    with pytest.raises(sg.Error, match="spectra"):
        sg.read_record(write(tmp_path, "a", samples.RECORDS["usgs.smc"].replace("2 CORRECTED ACCELEROGRAM", title)))


def test_knet_csv_loses_its_offset(tmp_path):
    names = "N-S(gal),E-W(gal),U-D(gal)"
    header = "#K-NET CSV\n#OriginTime,Latitude,Longitude,Depth(km),Magnitude\n#2000/01/01 00:00:00,36.7,141,32,4\n"
    header += f"#Record\n#SamplingFrequency(Hz)\n#100\n#Offset\n#{names}\n#-18.60,1.40,0.00\n"
    stamps = [f"2000/01/01 00:00:{t:05.2f}" for t in TIMES]
    body = rows(",", stamps, TIMES, *np.round([VALUES - 18.6, 1.4 - VALUES, VALUES], 3))
    record = sg.read_record(write(tmp_path, "a.csv", f"{header}#Time,RelativeTime(s),{names}\n{body}"), channel="N-S")
    assert record.dt == 0.01
    assert record.values == pytest.approx(VALUES / 100, abs=1e-6)


def saved(save):
    save(file := io.BytesIO(), VALUES)
    return file.getvalue()


UNREAD = {
    "volume 1": "Uncorrected Accelerogram Data    Processed: 01/01/00\n" + rows(" ", TIMES, VALUES),
    "volume 3": "RESPONSE AND FOURIER AMPLITUDE SPECTRA   CHAN  1\n" + rows(" ", TIMES, VALUES),
    "GeoNet": "Corrected accelerogram 20000101_000000_ABCD_20 GNS Science\nSite ABCD\n" + rows(" ", TIMES, VALUES),
    "JSON": '{\n "data": [\n' + rows("", VALUES, "," * 42) + " 0]\n}\n",
    "web page": "<!DOCTYPE html>\n<p>\n404\n404\n",
    "archive": gzip.compress(b"1.5\n2.5\n", mtime=0),
    "XLS": b"\xd0\xcf\x11\xe0" + bytes(600),
    "NumPy": saved(np.savez),
}


@pytest.mark.parametrize("kind", UNREAD)
@pytest.mark.parametrize("read", [sg.read_record, sg.read_signal])
def test_a_format_that_is_not_read_is_named(tmp_path, kind, read):
    with pytest.raises(sg.Error, match=f"this is .*{kind}.*not read"):
        read(write(tmp_path, "a", UNREAD[kind]), units="g")


def test_miniseed_is_refused_only_if_samples_are_lost(tmp_path):
    trace = pytest.importorskip("obspy").Trace(np.tile(VALUES, 9).astype("f4"), {"delta": 0.01})
    trace.write(file := io.BytesIO(), format="MSEED", reclen=512)
    whole = file.getvalue()
    miscounted = whole[:39] + b"\5" + whole[40:]  # the number of blockettes in the first header
    for content in (miscounted, whole + b"\n", whole + bytes(512), whole + b" " * 200):
        assert sg.read_record(write(tmp_path, "a", content), units="m/s2").values == pytest.approx(trace.data)
    for content in (whole[:-30], whole[:-400], whole[:-512] + b"spoilt!!" + whole[-504:]):
        with pytest.raises(sg.Error, match="damaged or truncated"):
            sg.read_record(write(tmp_path, "a", content), units="m/s2")


def mat73(path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path, "w", userblock_size=512) as file:
        file["test/disp_mm"], file["test/force_N"], file["test/fs"] = [VALUES], -VALUES[:, None], [[100.0]]
        file["#refs#/a"], file["elsewhere"] = [VALUES], h5py.ExternalLink("other.mat", "/")
        file["note"] = np.array([[ord(letter)] for letter in "Specimen 3"], "u2")
        file["note"].attrs["MATLAB_class"] = np.bytes_("char")
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + path.read_bytes()[128:])


def tdms(path, steps=(0.01, 0.01)):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path) as file:
        for part in np.split(VALUES, 2):
            series = zip(["Stroke", "Load"], [part, -part], ["mm", "N"], steps)
            file.write_segment(
                [nptdms.ChannelObject("Test", n, x, {"unit_string": u, "wf_increment": dt}) for n, x, u, dt in series]
            )


def uff(path, kind=1):
    """Data sets 58, written from the format's layout."""
    pytest.importorskip("pyuff")
    axis = "{:10d}    0    0    0 NONE                 {:<20}\n".format
    path.write_text(
        "".join(
            f"    -1\n    58\n{name:<80}\n"
            + f"{'NONE':<80}\n" * 4
            + f"{kind:5d}{0:10d}{0:5d}{0:10d} {'NONE':<10}{1:10d}{1:4d} {'NONE':<10}{0:10d}{0:4d}\n"
            + f"{2:10d}{42:10d}{1:10d}{0:13.5E}{0.01:13.5E}{0:13.5E}\n"
            + axis(17, "s")
            + axis(0, unit)
            + axis(0, "NONE") * 2
            + samples.wrapped(values, "13.5E", 6)
            + "    -1\n"
            for name, unit, values in [("Stroke", "mm", VALUES), ("Load", "N", -VALUES)]
        ),
        encoding="ascii",
    )


@pytest.mark.parametrize(("make", "library"), [(mat73, "h5py"), (tdms, "nptdms"), (uff, "pyuff")])
def test_formats_of_instruments(tmp_path, monkeypatch, make, library):
    make(path := tmp_path / "a")
    test = sg.read_measurement(path)
    assert test.dt == 0.01
    assert test.d == pytest.approx(VALUES / 1000)
    assert test.force == pytest.approx(-VALUES)
    signal = sg.read_signal(path, channel=1)
    assert (signal.dt, signal.values.tolist()) == (0.01, (-VALUES).tolist())
    with pytest.raises(sg.Error, match="truncated"):
        sg.read_measurement(write(tmp_path, "cut", path.read_bytes()[:-50]))
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(sg.Error, match=r"swaygraph\[formats\]"):
        sg.read_measurement(path)


def test_channels_keep_their_own_steps(tmp_path):
    tdms(path := tmp_path / "a", steps=(0.01, 0.02))
    assert sg.read_signal(path, channel="Test/Load").dt == 0.02
    with pytest.raises(sg.Error, match="different times"):
        sg.read_measurement(path)
    tdms(path, steps=(1.0, 1.0))
    with pytest.raises(sg.Error, match="dt="):
        sg.read_measurement(path)
    assert sg.read_measurement(path, dt=0.01).dt == 0.01
    text = write(tmp_path, "b", "t,a,t,b\n" + rows(",", TIMES, VALUES, 2 * TIMES, VALUES))
    assert [sg.read_signal(text, channel=i).dt for i in (0, 1)] == [0.01, 0.02]


def test_times_that_matlab_keeps_as_an_object(tmp_path):
    parts = [(6, struct.pack("<II", 17, 0)), (1, b"t"), (1, b"MCOS"), (1, b"duration"), (14, b"")]
    opaque = b"".join(struct.pack("<II", kind, len(x)) + x + bytes(-len(x) % 8) for kind, x in parts)
    content = samples.mat(disp_mm=VALUES, force_N=VALUES) + struct.pack("<II", 14, len(opaque)) + opaque
    mat73(new := tmp_path / "new.mat")
    with pytest.importorskip("h5py").File(new, "r+") as file:
        del file["test/fs"]
        file["t"] = np.ones((1, 6), "u4")
        file["t"].attrs.update(MATLAB_class=np.bytes_("duration"), MATLAB_object_decode=3)
    for path in (write(tmp_path, "old.mat", content), new):
        with pytest.raises(sg.Error, match=r"duration.*dt="):
            sg.read_measurement(path)
        assert sg.read_measurement(path, dt=0.01).d == pytest.approx(VALUES / 1000)


def test_uff_labels_that_cannot_be_trusted(tmp_path):
    uff(path := tmp_path / "a")
    text = path.read_text(encoding="ascii")

    def in_system(length):
        factors = samples.wrapped([length, 1, 1, 0], "25.17E", 3)
        return write(tmp_path, "b", f"    -1\n   164\n{9:10d}{'USER':<20}{2:10d}\n{factors}    -1\n{text}")

    assert sg.read_measurement(in_system(1000)).d == pytest.approx(VALUES / 1000)
    with pytest.raises(sg.Error, match="in doubt"):
        sg.read_measurement(in_system(1 / 0.0254))
    with pytest.raises(sg.Error, match="not clear"):
        sg.read_measurement(write(tmp_path, "c", text.replace(" s  ", " rev")))


def test_a_spectrum_is_not_taken_for_a_history(tmp_path):
    uff(path := tmp_path / "a", kind=2)
    with pytest.raises(sg.Error, match="no time history"):
        sg.read_signal(path, channel=0)
