"""Other people's files, against facts.csv, which comes from independent parsers."""

import csv

import numpy as np
import pytest

import swaygraph as sg

pytestmark = pytest.mark.realdata
G = 9.80665
UNSTATED = ("NS_full.dat", ".mat", "sct190985.txt", "A10000.dat", "dt0p01.txt", ".sac")


def test_every_record_reads_to_its_facts(data):
    with open(data / "facts.csv", encoding="utf-8") as file:
        facts = list(csv.DictReader(file))
    assert len(facts) >= 24
    for fact in facts:
        name, channel = fact["file"], {"": None, "NS": 0, "EW": 1, "V": 2, "1": 0, "2": 1, "3": 2}[fact["channel"]]
        units = "g" if name.endswith(UNSTATED) else None
        record = sg.read_record(data / name, units=units, dt=None if fact["dt"] else 0.005, channel=channel)
        values = record.values / (0.01 if fact["units"].startswith("cm") else G)
        assert (len(record), record.dt) == (int(fact["npts"]), float(fact["dt"] or 0.005)), name
        assert np.abs(values).argmax() == int(fact["peak_index0"]), name
        expected = [float(fact[key]) for key in ("peak_signed", "first", "last")]
        assert values[[int(fact["peak_index0"]), 0, -1]] == pytest.approx(expected, rel=1e-6), name
        if units:
            with pytest.raises(sg.Error, match="units="):
                sg.read_record(data / name, dt=record.dt, channel=channel)


def test_channels_by_name(data):
    assert sg.read_record(data / "records/CE89146.V2", channel="up").pga == pytest.approx(0.2052918)
    assert sg.read_record(data / "records/CE89146.V2", channel="90").pga == pytest.approx(0.4420005)


def test_miniseed_takes_its_units_from_the_station_file(data, tmp_path):
    obspy = pytest.importorskip("obspy")
    path = next((data / "records").glob("*.mseed"))
    trace = obspy.read(path)[0].detrend("demean").remove_sensitivity(obspy.read_inventory(path.parent / "CE.58360.xml"))
    assert sg.read_record(path).values == pytest.approx(trace.data)
    (tmp_path / path.name).write_bytes(path.read_bytes())
    with pytest.raises(sg.Error, match="StationXML"):
        sg.read_record(tmp_path / path.name)


@pytest.mark.parametrize("pattern", ["*.AT2", "*.V2", "*.v1", "*.smc", "*.ASC", "*.NS", "*.mseed", "*.sac", "test*"])
def test_truncated_files(data, tmp_path, pattern):
    source = min((data / "records").glob(pattern))
    (tmp_path / source.name).write_bytes(source.read_bytes()[: int(0.9 * source.stat().st_size)])
    with pytest.raises(sg.Error, match="truncated"):
        sg.read_record(tmp_path / source.name, channel=0)


def test_laboratory_files(data):
    path = data / "devices/ranran_50_converted.csv"
    damper = sg.read_measurement(path, v="V", units={"d": "cm", "force": "N", "v": "cm/s"}, inputs={"voltage": "Y"})
    assert damper.dt == pytest.approx(1 / 3004.8, rel=1e-5)  # the file's own column fs
    first = damper.d[0], damper.v[0], damper.force[0], damper.inputs["voltage"][0]
    assert first == pytest.approx((0.00021147, 0.078095, 946.961, 2.2551))
    wall = sg.read_measurement(data / "devices/TS1_Experiment_Shear.csv", d=0, force=1, units="SI")
    assert wall.dt is None
    assert wall.force[-1] == pytest.approx(90695.45)
    silverbox = sg.read_signal(data / "identification/SNLS80mV.mat", dt=2**14 / 1e7, channel="V2")
    assert len(silverbox) == 131072


def test_taiwanese_channels_have_the_peaks_of_their_header(data):
    for name, peaks in {"U": (1.615, -1.495), "N": (3.888, -3.110), "E": (3.170, -4.486)}.items():
        record = sg.read_record(data / "records/2-EDH.dat", channel=name)
        assert (record.dt, 100 * record.values.max(), 100 * record.values.min()) == pytest.approx((0.02, *peaks))
