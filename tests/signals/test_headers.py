"""What the text around the numbers says. Expected values are those that the files were written from."""

import runpy
import types
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaygraph as sg

samples = types.SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("samples.py"))))
VALUES, TIMES, rows, write = samples.VALUES, samples.TIMES, samples.rows, samples.write
SERIES = "acc (gal)\n" + rows("", VALUES)
STEPS = {
    0.01: [
        *("100 SPS", "Rate: 100 SPS", "Recorded at 100 samples per second", "# 0.1 kS/s", "Kobe, 100 sps"),
        *("Sample Rate: 0.01 s", "Sampling rate: 10 ms", "Sampling interval: 100 Hz", "dt = 1/100 s", "dt=1/100"),
        *("dt = 10000 µs", "dt = 10000 \u03bcs", "Δt = 10 msec", "DT = 1.0D-02 SEC.", "dt = 0,01 s", "dt_ms = 10"),
        *("#SampleRate(Hz): 100", "Sample rate [kHz] = 0.1", "Fs=100Hz", "fs = 100", "dt = 10 (ms)", "dt in ms: 10"),
        *("Time increment: 10 milliseconds", "sampled at 100 samples/s", "Scan rate: 100 S/s", "Abtastrate: 100 Hz"),
        *("Samples per second: 100", "Sampling frequency ..... 100.000 Hz", "dt = 0.01, npts = 42", "dt=0.01 n=42"),
        *("Load cell FS: 50 kN\nSampling rate: 100 sps", "El Centro dt = 0.02 s\ndt = 0.01 s", "dt = 10 000 000 ns"),
        *("Sampling rate: 100 Hz (dt = 0.01 s)", "time step of 0.01 seconds", "Sample rate: 100 Hz, 24 bit"),
        *("Loading rate: 0.5 Hz\ntime_step: 1e-2", "SAMPLE_INTERVAL_MS: 10", "Sampling rate = 100 1/s"),
        *("Sampling rate,100,Hz", "fs=100, n=42"),
    ],
    0.001: ["Sampling rate: 1 000 Hz", "Rate 1\nfs: 1,000.0 Hz", "Sampling rate: 1'000 Hz", "Sample rate: 1 kS/s"],
    1e-6: ["Sampling rate: 1,000,000 Hz", "Sampling rate: 1 MHz", "Sampling rate: 1.000.000 Hz"],
    1 / 512: ["Sampling rate: 512 Hz\ndt = 0.002 s", "dt = 1/512 s"],
}
DOUBTFUL = [
    *("Sampling rate: 1,000 Hz", "Sampling rate: 1.000 Hz", "Sampling interval: 10", "Sample rate: 0.01"),
    *("dt = 5 ticks", "dt = 0.01-0.02 s", "Sampling rate: 100/200 Hz", "dt = 2 x 10^-3 s", "dt = 10^-2 s", "dt = 0"),
    *("Sampling rate: 2k", "dt (ms) = 0.02 s", "dt = 0.02 s\nSampling rate: 200 Hz", "Max time step: 0.1 s"),
    *("Original sampling rate: 200 Hz", "Sampling rate: 200 Hz\nDecimation: 2", "Sampling time: 30 s"),
    *("Sampling rate: 1 kHz / 10", "dt = 0.000 5 s", "Rate: 20 Hz", "Sampling rate: 6000 per minute"),
    *("Sampling rate: ~200 Hz", "Recorded at 200 Hz", "Up to 200 SPS", "1 000 SPS", "GPS: 1 sps", "100 sps, 3000"),
]
NO_STEPS = ["Load cell FS: 50 kN", "FS = 50", "LVDT fs: 25", "FS: 2 g", "dT = 0.5 K", "Loading rate: 2 Hz", "LVDT 0.5"]


@pytest.mark.parametrize(("header", "dt"), [(header, dt) for dt in STEPS for header in STEPS[dt]])
def test_a_stated_step(tmp_path, header, dt):
    path = write(tmp_path, "a.txt", f"{header}\n{SERIES}")
    assert sg.read_record(path).dt == pytest.approx(dt, rel=1e-12)
    assert sg.read_record(path, dt=dt).dt == dt


@pytest.mark.parametrize("header", DOUBTFUL + NO_STEPS)
def test_a_doubtful_step_is_asked_for_and_yields_to_the_caller_and_to_times(tmp_path, header):
    path = write(tmp_path, "a.txt", f"{header}\n{SERIES}")
    with pytest.raises(sg.Error, match="Give dt="):
        sg.read_record(path)
    assert sg.read_record(path, dt=0.004).dt == 0.004
    assert sg.read_record(write(tmp_path, "a.csv", f"{header}\n{samples.RECORDS['table.csv']}")).dt == 0.01


@pytest.mark.parametrize("header", DOUBTFUL + NO_STEPS)
def test_a_test_is_quasi_static_only_if_its_header_does_not_speak_of_a_step(tmp_path, header):
    path = write(tmp_path, "a.csv", f"{header}\nd (mm),F (kN)\n" + rows(",", VALUES, VALUES))
    if header in DOUBTFUL:
        with pytest.raises(sg.Error, match=r"doubt.*dt=.*t=False"):
            sg.read_measurement(path)
    assert sg.read_measurement(path, t=False if header in DOUBTFUL else None).dt is None


def test_a_rounded_step_yields_to_the_exact_one(tmp_path):
    assert sg.read_record(write(tmp_path, "a", f"dt = 0.0033 s\n{SERIES}"), dt=1 / 300).dt == 1 / 300


@pytest.mark.parametrize(
    "header", ["Units: g x 1e-3", "Units: g*100", "Units: g, cm/s", "Units: 0.001 g", "Sensor range 2 g"]
)
def test_doubtful_units_are_asked_for(tmp_path, header):
    with pytest.raises(sg.Error, match="units="):
        sg.read_record(write(tmp_path, "a", f"{header}\n" + rows("", VALUES)), dt=0.01)


@pytest.mark.parametrize(("units", "kind"), [("m/s", "velocity"), ("mm", "displacement"), ("kN", "force")])
def test_units_of_another_quantity_are_called_so(units, kind):
    with pytest.raises(sg.Error, match=f"unit of {kind}, not of acceleration"):
        sg.Record(VALUES, 0.01, units=units)


@pytest.mark.parametrize(
    "header",
    [
        "#AmplitudeUnit:  gal. DCoffset(corr)\n#AmplitudeMAX. E:  3.1~  -4.4\n#DataSequence: Time U(+); N(+); E(+)\n"
        "#Data: 4F10.3",
        "# Units: gal\n# time U N E\n# checked again last week",
        "# Kobe Japan January 1995\n# Columns: t, U, N, E\n# Units: s, gal, gal, gal\n# one two three four",
        "% time(s) U(gal) N(gal) E(gal)\n% one\n% two\n% three\n% Peak E: 3.1 -4.4",
        "# Column 1: time (s)\n# Column 2: U (gal)\n# Column 3: N (gal)\n# Column 4: E (gal)",
        "Units: cm / s2\nTime U N E\n---- - - -",
        "Time U N E\ns gal gal gal\n# all given in g",
        "Units: gal\nTime U N E\n# Sensor range (g) nearly two",
    ],
    ids=range(8),
)
def test_names_are_told_from_remarks(tmp_path, header):
    path = write(tmp_path, "a.dat", header + "\n" + rows(" ", TIMES, VALUES, 2 * VALUES, -VALUES))
    for name, factor in {"U": 1, "N": 2, "E": -1}.items():
        assert sg.read_record(path, channel=name).values == pytest.approx(factor * VALUES / 100)


@pytest.mark.parametrize(
    "remark", ["# U N E components", "# U N E filtered", "Recorded by E N", "# peak N = 3", "# Peak (g) N E U"]
)
def test_a_remark_names_no_columns(tmp_path, remark):
    path = write(tmp_path, "a.dat", remark + "\n" + rows(" ", TIMES, VALUES, 2 * VALUES, -VALUES))
    with pytest.raises(sg.Error, match="names no columns"):
        sg.read_record(path, channel="N", units="gal")
    assert sg.read_record(path, channel=1, units="gal").values == pytest.approx(VALUES / 50)


@pytest.mark.parametrize("times", [TIMES, [""] * 42], ids=["times", "none"])
def test_labview_text(tmp_path, times):
    header = (
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nTime\t09:54:07.25\n***End_of_Header***\t\n\t\n"
        "Channels\t2\t\t\nSamples\t42\t42\t\nTime\t09:54:07.5\t09:54:07.5\t\nY_Unit_Label\tmm\tNewtons\t\n"
        "X_Dimension\tTime\tTime\t\nX0\t0.0E+0\t0.0E+0\t\nDelta_X\t0.010000\t0.010000\t\n***End_of_Header***\t\t\t\n"
        "X_Value\tStroke\tLoad\tComment\n"
    )
    test = sg.read_measurement(write(tmp_path, "a.lvm", header + rows("\t", times, VALUES, -VALUES)))
    assert test.dt == 0.01
    assert test.d == pytest.approx(VALUES / 1000)
    assert test.force == pytest.approx(-VALUES)


@pytest.mark.parametrize("repeats", [1, 9000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings(tmp_path, encoding, repeats):
    text = "dt = 10000 µs\r\nd (µm);F (N);a (m/s²)\r\n" + "1,5;2,5;3,5\r\n4,5;5,5;6,5\r\n" * repeats + "Geprüft\r\n"
    path = write(tmp_path, "a.csv", text.encode(encoding))
    test, record = sg.read_measurement(path), sg.read_record(path)
    assert (test.dt, record.dt) == (0.01, 0.01)
    assert test.d == pytest.approx([1.5e-6, 4.5e-6] * repeats)
    assert record.values.tolist() == [3.5, 6.5] * repeats


@pytest.mark.parametrize(("title", "encoding"), [("東京、加速度", "cp932"), ("Запись", "cp1251"), ("加速度", "gbk")])
def test_a_title_in_another_script_does_not_spoil_the_numbers(tmp_path, title, encoding):
    path = write(tmp_path, "a.csv", f"{title}\n{samples.RECORDS['table.csv']}".encode(encoding))
    assert sg.read_record(path).values == pytest.approx(VALUES / 100)


STYLES = [(",", ",", "."), (";", ".", ","), (";", " ", ","), (";", "'", "."), ("\t", ",", "."), ("\t", "\u202f", ",")]


@given(
    st.lists(st.integers(-(10**9), 10**9) | st.integers(-999, 999), min_size=3, max_size=40),
    st.sampled_from([*STYLES, (" ", ",", "."), (",", "", ","), ("|", "", ".")]),
    st.integers(0, 3),
    st.sampled_from(["utf-8", "utf-16", "utf-16-be"]),
    st.integers(2, 50),
)
def test_grouped_numbers_under_repeated_headers(tmp_path, wholes, style, decimals, encoding, page):
    separator, group, point = style
    forces = [whole / 10**decimals for whole in [5, *wholes]]  # a small number shows which mark is which
    text = ""
    for i, force in enumerate(forces):
        if i % page == 0:
            text += f"Damper test page {i // page + 1}\n" + separator.join(["t(s)", "F(N)"]) + "\n"
        cells = [cell.translate({44: group, 46: point}) for cell in (f"{i / 100:.2f}", f"{force:,.{decimals}f}")]
        text += separator.join(f'"{cell}"' if separator in cell else cell for cell in cells) + "\n"
    signal = sg.read_signal(write(tmp_path, "a.csv", text.encode(encoding)))
    assert (signal.dt, signal.values.tolist()) == (0.01, forces)


def test_spaces_between_thousands_do_not_split_a_cell(tmp_path):
    path = write(tmp_path, "a.txt", "t\tF\n0,00\t1 000,5\n0,01\t2 000,5\n0,02\t3 000\n")
    assert sg.read_signal(path).values.tolist() == [1000.5, 2000.5, 3000]


def test_one_column_of_grouped_numbers(tmp_path):
    path = write(tmp_path, "a.csv", "F (N)\n" + "".join(f"{20 * value:,.2f}\n" for value in VALUES))
    assert sg.read_signal(path, dt=1).values == pytest.approx(20 * VALUES)
    with pytest.raises(sg.Error, match="thousands"):
        sg.read_signal(write(tmp_path, "a.csv", "t;F\n0.0;3,369\n0.5;3,543\n1.0;3,701\n"))


@pytest.mark.parametrize("change", [("(cm/s2)", "(g)"), ("acc", "vel")])
def test_a_header_that_changes_down_the_file_is_refused(tmp_path, change):
    heading, *lines = samples.RECORDS["table.csv"].splitlines(keepends=True)
    text = "".join([heading, *lines[:10], heading, *lines[10:20], heading.replace(*change), *lines[20:]])
    with pytest.raises(sg.Error, match="line 23"):
        sg.read_record(write(tmp_path, "a.csv", text))


@given(st.text(' \t,;:=/()"#.-^xe0125µ', max_size=12), st.sampled_from(["dt", "fs", "Sample rate", "Units", "Columns"]))
def test_any_header_gives_the_right_values_or_an_error(tmp_path, junk, label):
    path = write(tmp_path, "a.csv", f"# {label}{junk}\n" + samples.RECORDS["table.csv"])
    record = sg.read_record(path, dt=0.01)
    assert record.values == pytest.approx(VALUES / 100)
