import numpy as np
import pytest

import swaygraph as sg


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_collapse_is_drawn_beyond_every_other_case():
    model = sg.Model().add("m", sg.Mass(1)).add("e", sg.Duffing(40, -400, 1), ("ground", "m"))
    with pytest.warns(sg.Caution, match="1 of 2 cases diverged"):
        results = sg.sweep(model, [sg.Sine(amplitude, 1, 3) for amplitude in (0.1, 100)])
    for drawn in (results, results["m.x"]):
        figure = sg.plot(drawn)
        standing, collapsed = figure.axes[0].patches
        assert standing.get_width() == results["m.x"][0] < collapsed.get_width() < np.inf
        assert standing.get_facecolor() != collapsed.get_facecolor()
