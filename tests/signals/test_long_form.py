"""Tables with a row for each sensor at each time. Expected values are those that the files were written from."""

import numpy as np
import pytest

import swaygraph as sg

READERS = [sg.read_measurement, lambda path: sg.read_record(path, channel="Acc")]


def written(folder, heading, rows):
    lines = [f"{time},{label},{value:.5f},{value:.5f},{value:.5f}\n" for time, label, value in rows]
    (folder / "a.csv").write_text(f"Time (s),{heading},Acc (m/s2),Disp (m),Force (N)\n" + "".join(lines))
    return folder / "a.csv"


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("offset", [0, 0.0003, 0.003])
@pytest.mark.parametrize("lost", [0, 0.05])
@pytest.mark.parametrize(
    "heading, labels", [("Channel", ["NS", "EW"]), ("Sensor", [1, 2, 3]), ("Where", "ABC"), ("Serial", [71, 93])]
)
def test_long_form_is_refused(tmp_path, read, offset, lost, heading, labels):
    rng = np.random.default_rng(0)
    rows = [
        (f"{0.01 * i + offset * j:.4f}", label, np.sin(0.06 * i * (j + 1) + j))
        for i in range(300)
        for j, label in enumerate(labels)
        if rng.random() >= lost
    ]
    with pytest.raises(sg.Error, match=f"long form: column '{heading}'.*pivot"):
        read(written(tmp_path, heading, rows))


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    "heading, labels",
    [("Sensor", [1]), ("Tick", [0, 1]), ("Packet", range(16)), ("Phase", ["up"] * 25 + ["down"] * 25)],
)
def test_rounded_times_are_one_series(tmp_path, read, heading, labels):
    rows = [(f"{i // 2 / 100:.2f}", labels[i % len(labels)], np.sin(0.03 * i)) for i in range(600)]
    assert read(written(tmp_path, heading, rows)).dt == pytest.approx(0.005)


def test_long_form_is_refused_without_its_times(tmp_path):
    rows = [(i // 2, "AB"[i % 2], np.sin(0.03 * i)) for i in range(100)]
    with pytest.raises(sg.Error, match="long form: column 'Specimen'"):
        sg.read_measurement(written(tmp_path, "Specimen", rows), t=False)
