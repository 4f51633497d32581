import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat

import swaygraph as sg
from swaygraph.simulation.export import matlab_names


def swinging(*names):
    """Unit masses on springs of 4 N/m, let go from 0.1 m: x = 0.1 cos 2t."""
    model = sg.Model()
    for i, name in enumerate(names):
        model.add(name, sg.Mass(1, x0=0.1)).add(f"k{i}", sg.Spring(4), between=("ground", name))
    return sg.simulate(model, duration=3, dt=0.005)


def test_pandas_table_is_indexed_by_time():
    run = swinging("bob")
    table = run.to_pandas()
    assert list(table) == run.ports
    assert table.index.name == "t"
    np.testing.assert_allclose(table["bob.x"], 0.1 * np.cos(2 * table.index.to_numpy()), atol=1e-5)
    assert list(run.to_pandas("k0.force")) == ["k0.force"]


def test_csv_keeps_every_digit(tmp_path):
    run = swinging(*(f"m{i}" for i in range(60)))  # enough cells for several writes
    run.to_csv(tmp_path / "run.csv")
    read = np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(read, np.column_stack([run.t, *(run[port] for port in run.ports)]))


def test_names_stay_text_in_csv(tmp_path):
    formulas, plain = ["=1+1", "+a", "-a", "@SUM(A1)", " =a", "\ta"], ['a,"b"\nc', "étage"]
    names = formulas + plain
    swinging(*names).to_csv(tmp_path / "run.csv", [f"{name}.x" for name in names])
    with open(tmp_path / "run.csv", encoding="utf-8", newline="") as file:
        header = next(csv.reader(file))
    assert header == ["t", *(f"'{name}.x" for name in formulas), *(f"{name}.x" for name in plain)]


def test_mat_has_a_column_for_each_port(tmp_path):
    run = swinging("a b", "a-b", "1étage")
    run.to_mat(tmp_path / "run.mat")
    read = loadmat(tmp_path / "run.mat")
    legend = {str(port[0]): str(variable[0]) for variable, port in read["ports"]}
    assert [legend[port] for port in ("t", "a b.x", "a-b.x", "1étage.x")] == ["t", "a_b_x", "a_b_x_2", "x1etage_x"]
    for port in run.ports:
        np.testing.assert_array_equal(read[legend[port]], run[port][:, None])


@given(st.lists(st.text() | st.sampled_from(["a.x", "a_x", "a_x_2", "ports", "n" * 70, "n" * 71])))
def test_matlab_names_are_valid_and_distinct(names):
    variables = matlab_names(names)
    assert len({*variables, "ports"}) == len(names) + 1
    assert all(re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,62}", variable) for variable in variables)


def test_a_wrong_port_leaves_the_old_file(tmp_path):
    path = tmp_path / "run.csv"
    path.write_bytes(b"old")
    with pytest.raises(sg.Error, match="Did you mean 'bob'"):
        swinging("bob").to_csv(path, ["bobb.x"])
    assert path.read_bytes() == b"old"
