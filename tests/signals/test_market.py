"""Matrix Market files, as SciPy writes them and as people spoil them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

import swaygraph as sg

HEAD = "%%MatrixMarket matrix coordinate real symmetric\n% a frame\n"
PLAIN = HEAD + "2 2 3\n1 1 1.5e3\n2 1 -0.25\n2 2 4\n"


@given(seed=st.integers(0, 99), size=st.integers(1, 6), symmetric=st.booleans(), dense=st.booleans())
def test_what_scipy_writes(tmp_path, seed, size, symmetric, dense):
    matrix = np.random.default_rng(seed).normal(size=(size, size + (not symmetric)))
    matrix = matrix + matrix.T if symmetric else matrix * (matrix > 0)
    io.mmwrite(tmp_path / "k.mtx", matrix if dense else sparse.coo_array(matrix))
    assert sg.read_matrix(tmp_path / "k.mtx").toarray() == pytest.approx(matrix, rel=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("e3", "D+03"),
        PLAIN.replace(".", ","),
        PLAIN.upper().replace("\n", "\r\n\r\n"),
        "Stiffness\n" + PLAIN.replace("2 1 -", "1 2 -"),
        HEAD + "2,2,3\n1,1,1500\n2,1,-0.25\n2,2,4",
        HEAD + "2, 2, 3\n1, 1, 1500\n2, 1, -0.25\n2, 2, 4",
        HEAD + "2;2;3\n1;1;1500\n2;1;-0,25\n2;2;4",
    ],
)
def test_other_ways_to_write_it(tmp_path, text):
    (tmp_path / "k.mtx").write_text(text)
    assert sg.read_matrix(tmp_path / "k.mtx").toarray().tolist() == [[1500, -0.25], [-0.25, 4]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (PLAIN.removeprefix(HEAD), "no line such as"),
        (PLAIN.replace("real", "complex"), "complex"),
        (PLAIN.replace("2 2 4\n", ""), "promises 3"),
        (PLAIN.replace("2 2 4", "1 2 -0.25"), "both triangles"),
        (PLAIN.replace("1 1 1.5", "0 0 1.5"), "count from 1"),
        (PLAIN.replace("2 2 3", "1e9 1e9 3"), "limit"),
        (PLAIN.replace("-0.25", "nan"), "NaN"),
    ],
)
def test_refusals(tmp_path, text, words):
    (tmp_path / "k.mtx").write_text(text)
    with pytest.raises(sg.Error, match=rf"k\.mtx.*{words}"):
        sg.read_matrix(tmp_path / "k.mtx")
