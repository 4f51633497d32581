"""Units in other brackets, scripts and TDMS properties. The expected values follow from the SI prefixes."""

import numpy as np
import pytest

import swaygraph as sg

A = np.round(np.sin(0.07 * np.arange(200) + 0.4), 5)


def csv(folder, heading):
    rows = "".join(f"{i / 100},{y}\n" for i, y in enumerate(A))
    (path := folder / "a.csv").write_text(f'Time (s),"{heading}"\n{rows}', encoding="utf-8")
    return path


def tdms(folder, **settings):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path := folder / "a.tdms") as writer:
        writer.write_segment([nptdms.ChannelObject("g", "ch", A, {"wf_increment": 10.0} | settings)])
    return path


@pytest.mark.parametrize(
    "heading",
    ["Force（kN）", "ForcekN", "Force..kN.", "Сила (кН)", "Сила, кН", "Force <kN>", "荷重kN", "荷重【kN】"],  # noqa: RUF001
)
def test_a_unit_is_read(tmp_path, heading):
    assert sg.read_signal(csv(tmp_path, heading), channel=heading).values == pytest.approx(1000 * A)


@pytest.mark.parametrize("heading", ["kN Load", "Dispmm", "Force.kN", "Force ×10³（N）"])  # noqa: RUF001
def test_a_possible_unit_is_asked_for(tmp_path, heading):
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(csv(tmp_path, heading))


@pytest.mark.parametrize("key", ["Unit", "unit"])
def test_tdms_units(tmp_path, key):
    signal = sg.read_signal(tdms(tmp_path, wf_xname="Time (ms)", **{key: "kN"}))
    assert signal.values == pytest.approx(1000 * A)
    assert signal.dt == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wf_xunit_string": "Hz"}, "against frequency"),
        ({"wf_xname": "Frequency"}, "against frequency"),
        ({"unit_string": "N", "Unit": "kN"}, "units="),
        ({"wf_xname": "Time (ms)", "wf_xunit_string": "s"}, "ms"),
    ],
)
def test_tdms_refusals(tmp_path, settings, message):
    with pytest.raises(sg.Error, match=message):
        sg.read_signal(tdms(tmp_path, **settings))
