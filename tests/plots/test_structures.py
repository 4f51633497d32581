"""Pictures of matrix structures."""

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.plots.dispatch import page

CHAIN = sg.Structure([1, 1], sg.Modal(0.05), [[80, -40], [-40, 40]], names=["low", "top"], influence=1)


def test_a_comparison_shows_the_coordinate_that_carries_the_device():
    model = sg.Model().add("s", CHAIN).add("bob", sg.Mass(0.1)).add("tmd", sg.Spring(1.4), ("s.top", "bob"))
    both = sg.compare(model, model.replace("tmd", sg.Spring(1.5)), ground=sg.Sine(1, 0.5, 4))
    assert "s.top.x" in [ax.get_title("left") for ax in page(both).figure().axes]


def test_names_choose_the_coordinates_of_a_mode():
    modes = sg.modes(sg.Model().add("s", CHAIN).add("other", sg.shear_building([1], 1000)))
    shape = page(modes, "s.*", numbers=[1]).figure().axes[0].lines[-1].get_xdata()
    assert shape == pytest.approx([(np.sqrt(5) - 1) / 2, 1])  # the first mode of two equal storeys
    with pytest.raises(sg.Error, match="unknown coordinate 'roof'"):
        page(modes, "roof")
