"""Checks for parameters that are choices, lists or matrices."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.parameters import Check, array
from swaygraph.errors import Error, count, unknown


def one_of(options: Iterable[str]) -> Check:
    def check(value: Any, name: str) -> str:
        if not isinstance(value, str) or value not in options:
            raise unknown("choice", value, options, name)
        return value

    return check


def row(value: Any, name: str) -> np.ndarray:
    """One or more numbers in a row."""
    values = array(value, name)
    if not values.size or values.size != max(values.shape, default=1):
        raise Error(f"{name} must be a list of numbers, not an array of shape {values.shape}.")
    return values.reshape(-1)


def matrix(value: Any, name: str) -> np.ndarray:
    """A dense matrix; a number or a flat list is one row."""
    values = np.atleast_2d(array(value.toarray() if hasattr(value, "toarray") else value, name))
    if values.ndim != 2 or not values.size:
        raise Error(f"{name} must be a matrix, not an array of shape {values.shape}.")
    return values


def sparse_matrix(value: Any, name: str) -> Any:
    """A sparse copy of a matrix, or None."""
    from scipy import sparse

    if value is None:
        return None
    values = sparse.csr_array(value if sparse.issparse(value) else matrix(value, name), copy=True)
    values.sum_duplicates()
    values.eliminate_zeros()
    values.data = array(values.data, name)
    return values


def square(value: Any, name: str) -> Any:
    """A square matrix that stays dense or sparse; a number or a flat list is its diagonal."""
    from scipy import sparse

    if sparse.issparse(value):
        values = sparse_matrix(value, name)
    elif (values := array(value, name)).ndim < 2 and values.size:
        return square(sparse.diags_array(values.reshape(-1)), name)
    if values.ndim != 2 or not 0 < values.shape[0] == values.shape[1]:
        raise Error(f"{name} must be a square matrix, not an array of shape {values.shape}.")
    return values


def check_order(block: Any, low: float | None, high: float | None) -> None:
    if low is not None and high is not None and low > high:
        raise Error(f"{type(block).__name__}: low is {low:g}; it must not be above high, which is {high:g}.")


Row = Annotated[Any, row]
Matrix = Annotated[Any, matrix]
Square = Annotated[Any, square]
Count = Annotated[int, count]
