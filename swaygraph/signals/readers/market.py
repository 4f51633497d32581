"""Matrix Market files."""

import io
import re
from typing import Any

import numpy as np

from swaygraph.errors import Error, strict
from swaygraph.files import as_path
from swaygraph.signals.readers.source import reading, text_of

MOST_ROWS = 10_000_000
_BANNER = re.compile(r"^[ \t]*%+ *MatrixMarket\s+matrix\s+(coordinate|array)\s+(\w+)\s+([\w-]+)", re.I | re.M)


@strict
def read_matrix(path: Any) -> Any:
    """The real matrix in a Matrix Market file, as a SciPy sparse array. A symmetric one is given whole."""
    with reading(as_path(path)) as content:
        if not (banner := _BANNER.search(text := text_of(content))):
            raise Error("it has no line such as '%%MatrixMarket matrix coordinate real symmetric'. Add it at the top.")
        layout, field, symmetry = map(str.lower, banner.groups())
        if field not in ("real", "double", "integer") or symmetry not in ("general", "symmetric"):
            raise Error(f"this matrix is {field} and {symmetry}. Export it as real, and general or symmetric.")
        head, _, body = re.sub(r"%.*", "", text[banner.end() :]).strip().partition("\n")
        sizes, entries = _numbers(head).ravel(), _numbers(body)
        if len(sizes) != 2 + (layout == "coordinate") or (sizes % 1).any() or not sizes[:2].min() > 0:
            raise Error(f"{head.strip()!r:.60} is not the line with the numbers of rows, columns and entries.")
        if sizes[:2].max() > MOST_ROWS or (symmetry == "symmetric" and sizes[0] != sizes[1]):
            raise Error(
                f"it is {sizes[0]:g} by {sizes[1]:g}. The limit is {MOST_ROWS:,}, and a symmetric one is square."
            )
        return _matrix([*map(int, sizes)], entries, symmetry == "symmetric")


def _numbers(text: str) -> np.ndarray:
    """A table. SciPy's reader would stop without a word at a decimal comma, or at Fortran's exponent D."""
    marks = str.maketrans({"D": "e", "d": "e", ";": " ", ",": "." if re.search(r"\d[ \t;]+[-+\d]", text) else " "})
    try:
        return np.loadtxt(io.StringIO(text.translate(marks)), ndmin=2) if text.strip() else np.zeros((0, 3))
    except ValueError as error:
        raise Error(f"its entries are not a table of numbers ({error}).") from None


def _matrix(sizes: list[int], entries: np.ndarray, symmetric: bool) -> Any:
    from scipy import sparse

    height, width, *listed = sizes
    count = listed[0] if listed else height * (height + 1) // 2 if symmetric else height * width
    if entries.size != count * (3 if listed else 1) or (listed and entries.shape[1] != 3):
        raise Error(f"it promises {count:,} entries, and has {len(entries):,} lines of {entries.shape[1]} numbers.")
    if not np.isfinite(entries).all():
        raise Error("it holds NaN or infinity. Export it again.")
    if listed:
        places, values = entries[:, :2] - 1, entries[:, 2]
        for bad in np.flatnonzero(((places % 1 != 0) | (places < 0) | (places >= (height, width))).any(axis=1))[:1]:
            raise Error(
                f"entry {bad + 1} is at {entries[bad, :2].tolist()}. Rows and columns count from 1 to the size."
            )
        rows, columns = places.T.astype(int)
    else:
        columns, rows = np.triu_indices(height) if symmetric else np.divmod(np.arange(count), height)
        values = entries.ravel()
    matrix = sparse.csr_array((values, (rows, columns)), (height, width))
    if not symmetric:
        return matrix
    beside = matrix - sparse.diags_array(matrix.diagonal())
    if beside.multiply(beside.T).count_nonzero():
        raise Error("it is marked symmetric, and has entries in both triangles. Mark it general, or keep one of them.")
    return sparse.csr_array(matrix + beside.T)
