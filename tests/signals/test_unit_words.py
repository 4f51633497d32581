"""Units in columns of their own and outside brackets. The expected values follow from the units' definitions."""

import numpy as np
import pytest

import swaygraph as sg

A = np.round(np.sin(0.07 * np.arange(200) + 0.4), 5)


def table(folder, header, row="{t},{y}"):
    rows = "".join(row.format(t=i / 100, y=y, mixed="kN" if i < 90 else "N") + "\n" for i, y in enumerate(A))
    (path := folder / "a.csv").write_text(f"{header}\n{rows}", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("header", "row", "size"),
    [
        ("Time (s),Reading,Unit", "{t},{y},kN", 1e3),
        ("", "{t} {y} kN", 1e3),
        ("Time (s),Reading,Unit", "{t},{y},V", 1),
        ("Time (s),Load (kN),Direction", "{t},{y},N", 1e3),
        *[(f"Time,{name}", "{t},{y}", 1e3) for name in ("Load-kN", "Force:kN", "kN", "荷载/千牛")],
        ("Time (s),kips", "{t},{y}", 4448.2216152605),
        ("# kp = 160.18\nTime (s),Load", "{t},{y}", 1),
        ("# Gauge length 50 mm, mass 20 kg, tested in May\nTime (s),Load", "{t},{y}", 1),
    ],
)
def test_a_clear_unit_is_converted(tmp_path, header, row, size):
    assert sg.read_signal(table(tmp_path, header, row)).values == pytest.approx(size * A)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        *[(f"Time (s),Load{end}", "{t},{y}") for end in ("_tonnes", " tonnes", "Tonnes", "_t", "_kg", " kg", "_k")],
        *[(f"{line}\nTime (s),Load", "{t},{y}") for line in ("# EU: kN", "# Unidades: kN", "単位,kN", "# EU: t")],
        ("Time (s),Load,Unit", "{t},{y},t"),
        ("Time (s),Load (lbf),Unit", "{t},{y},kN"),
        ("Time (s),Unit,Load", "{t},kN,{y}"),
    ],
)
def test_an_unclear_unit_is_asked_for(tmp_path, header, row):
    path = table(tmp_path, header, row)
    with pytest.raises(sg.Error, match="units="):
        sg.read_signal(path)
    assert sg.read_signal(path, units="tf").values == pytest.approx(9806.65 * A)


def test_a_column_of_units_holds_for_times_and_records(tmp_path):
    path = table(tmp_path, "Time,Time unit,Disp (mm),Load (kN)", "{t},min,{y},{y}")
    assert sg.read_measurement(path).dt == pytest.approx(0.6)
    with pytest.raises(sg.Error, match="contradict"):
        sg.read_record(table(tmp_path, "Time (s),Acc,Unit", "{t},{y},gal"), units="g")
    with pytest.raises(sg.Error, match="changes"):
        sg.read_signal(table(tmp_path, "Time (s),Load,Unit", "{t},{y},{mixed}"))
