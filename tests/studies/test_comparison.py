import numpy as np
import pytest

import swaygraph as sg


def test_nrmse_of_two_free_vibrations_is_the_closed_form(oscillator):
    result = sg.compare(oscillator(sg.Spring(4), x0=1), oscillator(sg.Spring(400), x0=2), duration=30)
    first, second = np.cos(2 * result.t), 2 * np.cos(20 * result.t)
    assert np.array_equal(result.first.t, result.second.t)
    assert result.nrmse("m.x") == pytest.approx(np.sqrt(np.mean((first - second) ** 2)) / first.std(), rel=1e-4)
    assert result.to_pandas().loc["m.x"].tolist()[:2] == pytest.approx([1, 2], rel=1e-4)


def test_the_table_starts_with_the_changed_block(frame):
    result = sg.compare(frame, frame.replace("tmd", sg.Spring(39.48) + sg.Damper(1.25)), ground=sg.el_centro())
    assert result.changed == ["tmd"]
    assert result.ports[:3] == ["tmd.d", "tmd.force", "floor1.x"]
    assert f"{result.first.peak('tmd.d'):.4g}" in str(result).splitlines()[2]


def test_a_model_equals_itself_even_where_nothing_moves(frame):
    frame.add("loose", sg.Mass(1)).add("tie", sg.Spring(1), between=("ground", "loose"))
    result = sg.compare(frame, frame, forces={"bob": sg.Sine(1, 1, 3)})
    assert result.nrmse("bob.x") == result.nrmse("loose.x") == 0


def test_errors_say_which_model(frame):
    bare = frame.without("tmd", "bob")
    with pytest.raises(sg.Error, match=r"second model.*tmd"):
        sg.compare(frame, bare, ground=sg.el_centro()).nrmse("tmd.d")
    with pytest.raises(sg.Error, match=r"second model.*bob"):
        sg.compare(frame, bare, forces={"bob": sg.Sine(1, 1, 3)})
    with pytest.raises(sg.Error, match="takes a Model"):
        sg.compare(frame, sg.Spring(1), ground=sg.el_centro())
