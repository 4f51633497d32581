"""Published benchmarks. The limits are half the best published Bouc-Wen score, and an independent Silverbox fit's."""

import numpy as np
import pytest

import swaygraph as sg
from benchmarks import identification

pytestmark = [pytest.mark.realdata, pytest.mark.filterwarnings("ignore::swaygraph.errors.Caution")]


def test_bouc_wen_benchmark(data):
    assert dict(identification.boucwen(data, learned=False))["BoucWen + Damper"] <= 3.7e-6


def test_silverbox(data):
    assert np.all(np.array(dict(identification.silverbox(data, learned=False))["Duffing"]) <= [0.31, 0.40, 0.32])


def test_the_learned_wall_beats_bouc_wen(data):
    training, test, first, _ = identification.wall(data)
    results = sg.train_memory(training), sg.fit(sg.BoucWen, training)
    learned, analytic = (identification.held_out(result, test, first) for result in results)
    assert learned < analytic / 2


def test_the_learned_column_is_the_same_for_every_seed_and_comes_to_rest(data):
    found = dict(identification.column(data, seeds=3))
    assert found["held out"].max() < 0.15
    np.testing.assert_allclose(found["peak drift"], found["peak drift"][1], rtol=0.15)
    assert found["swing 30 s after the record"].max() < 1e-3 * found["peak drift"][0]
