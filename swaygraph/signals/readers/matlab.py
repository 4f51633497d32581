"""The real matrices in a MAT file, with those inside structs named "struct.field".

Level 5 is decoded here, since SciPy's decoder can crash the process on a damaged file and inflates without limit.
Version 7.3 is HDF5, and is read with h5py.
"""

import functools
import io
import itertools
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.notes import StatedStep
from swaygraph.signals.readers.source import MAX_BYTES, MAX_COLUMNS, check_size, decoding, optional, text_of
from swaygraph.signals.readers.table import Column, Table, headed
from swaygraph.signals.readers.variables import Setting, apply_settings

_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_TEXT_TYPES = {**_TYPES, 16: "u1", 17: "u2", 18: "u4"}
_MATRIX, _COMPRESSED = 14, 15
_CELL, _STRUCT, _CHAR, _NUMERIC, _OBJECT, _COMPLEX = 1, 2, 4, range(6, 16), 17, 0x800
_CLOCKS = {b"duration": "a duration object", b"datetime": "a datetime object"}  # MATLAB does not publish their form
_MAX_DEPTH = 16
_MAX_UNITS = 100


def mat_table(content: bytes) -> Table:
    """Vectors and the series in matrices become columns; scalars and text, such as dt, fs and units, are settings."""
    with decoding("MAT"):
        variables = list(_variables(content))
    columns: list[Column] = []
    settings: list[Setting] = []
    texts = {name: value for name, value in variables if isinstance(value, str)}
    for name, value in variables:
        *structs, field = name.split(".")
        if isinstance(value, str) or value.size == 1:
            settings.append((tuple(structs), field, value if isinstance(value, str) else str(value.item())))
        elif value.size and (matrix := np.squeeze(value)).ndim <= 2:
            matrix = np.atleast_2d(matrix)
            series = matrix.T if len(matrix) > matrix.shape[1] else matrix
            if len(columns) + len(series) > MAX_COLUMNS:
                raise Error(f"it has more than the limit of {MAX_COLUMNS:,} series. Save only those that you need.")
            names = _column_names(texts, name, len(series))
            for j, values in enumerate(series):
                load = functools.partial(np.asarray, values, dtype=float)
                columns.append(headed(names[j] if names else field if len(series) == 1 else "", load))
                columns[-1].heading = name if len(series) == 1 else f"{name}[{j}]"
                columns[-1].group = tuple(structs) if len(series) == 1 else (*structs, field)
    if not columns:
        raise Error("it holds no vector or matrix of real numbers. Save the series as plain arrays, or in a struct.")
    unread = [f"{name} = {value}, which is not read" for _, name, value in settings if value in _CLOCKS.values()]
    table = Table(columns, StatedStep(doubt="".join(unread[:1])))
    apply_settings(table, settings)
    return table


def _column_names(texts: dict[str, str], name: str, width: int) -> list[str]:
    """The names that MATLAB's importdata keeps in colheaders, if the matrix is its data and they fit it."""
    listed = texts.get(name.removesuffix("data") + "colheaders") if name.rpartition(".")[2] == "data" else None
    return names if listed and len(names := listed.split(", ")) == width else []


def _text(codes: np.ndarray) -> str:
    """The rows of a matrix of characters, with commas between them."""
    return ", ".join("".join(map(chr, row[:200].tolist())).strip("\0 ") for row in np.atleast_2d(codes)[:_MAX_UNITS])


def _variables(content: bytes) -> Iterator[tuple[str, np.ndarray | str]]:
    if not content.startswith(b"MATLAB"):
        from scipy.io import loadmat

        if 0 not in content[:4]:  # the mark of level 4
            raise ValueError("its header is unknown")
        with warnings.catch_warnings(action="ignore"):
            for name, value in loadmat(io.BytesIO(content)).items():
                if isinstance(value, np.ndarray) and value.dtype.kind in "fiu":
                    yield name, value
        return
    if content.startswith(b"MATLAB 7"):
        yield from _hdf5_variables(content)
        return
    order, inflated = {b"IM": "<", b"MI": ">"}[content[126:128]], 0
    for kind, data in _elements(memoryview(content)[128:], order):
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            check_size(inflated + struct.unpack_from(order + "II", stream.copy().decompress(data, 8))[1])
            whole = stream.decompress(data, MAX_BYTES + 1 - inflated)
            check_size(inflated := inflated + len(whole))
            if not stream.eof:
                raise ValueError("a variable ends early")
            kind, data = next(_elements(memoryview(whole), order))
        if kind != _MATRIX:
            raise ValueError("a variable has an unknown type")
        yield from _matrix(data, order, "", 0)


def _hdf5_variables(content: bytes) -> Iterator[tuple[str, np.ndarray | str]]:
    h5py = optional("h5py", "MAT 7.3", "formats")
    found: dict[str, Any] = {}
    with h5py.File(io.BytesIO(content), "r") as file:
        file.visititems(found.__setitem__)  # this follows no link to another file
        size = 0
        for path, item in found.items():
            if not path.startswith("#") and isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype):
                cells = [file[one] for one in item[()].ravel()] if item.size <= _MAX_UNITS and _is_inside(item) else []
                texts = [one for one in cells if _is_text(one) and one.size < 200 and _is_inside(one)]
                yield path.replace("/", "."), ", ".join(_text(one[()].T) for one in texts)
            if path.startswith("#") or not isinstance(item, h5py.Dataset) or item.dtype.kind not in "fiu":
                continue  # cells, objects and complex numbers
            if clock := _CLOCKS.get(bytes(np.bytes_(item.attrs.get("MATLAB_class", "")))):
                yield path.replace("/", "."), clock
            marks = {"MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse"} & {*item.attrs, *item.parent.attrs}
            if marks or not _is_inside(item):
                continue
            _check_depth(path.count("/"))
            check_size(size := size + item.nbytes)
            value = np.asarray(item[()]).T
            yield path.replace("/", "."), _text(value) if _is_text(item) and value.ndim < 3 else value


def _is_text(item: Any) -> bool:
    return item.attrs.get("MATLAB_class") in (b"char", "char") and "MATLAB_empty" not in item.attrs


def _is_inside(item: Any) -> bool:
    return not (item.external or item.is_virtual)


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise Error(f"its structs are nested deeper than the limit of {_MAX_DEPTH}. Save the series as plain arrays.")


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(order + "II", data, at)
        if kind >> 16:  # four bytes or fewer, packed into the tag
            yield kind & 0xFFFF, data[at + 4 : at + 4 + min(kind >> 16, 4)]
            at += 8
            continue
        if at + 8 + size > len(data):
            raise ValueError("a variable ends early")
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _matrix(data: memoryview, order: str, path: str, depth: int) -> Iterator[tuple[str, np.ndarray | str]]:
    if not data:
        return
    _check_depth(depth)
    parts = _elements(data, order)

    def array(types: dict[int, str] = _TYPES) -> np.ndarray:
        kind, content = next(parts)
        return np.frombuffer(content, order + types[kind])

    flags = int(array()[0])
    kind = flags & 0xFF
    if kind == _OBJECT:
        label, _, form = (array().tobytes() for _ in range(3))
        if form in _CLOCKS:
            yield path + label.decode("utf-8"), _CLOCKS[form]
    if flags & _COMPLEX or kind not in (_CELL, _STRUCT, _CHAR, *_NUMERIC):
        return
    shape = array()[:64].tolist()
    name = path + array(_TEXT_TYPES).tobytes().decode("utf-8")
    if kind == _CHAR:
        codes = array(_TEXT_TYPES)
        if codes.itemsize == 1:
            codes = np.array([ord(letter) for letter in text_of(codes.tobytes()[:20_000] or b" ")])
        yield name, _text(codes.reshape(shape[0], -1, order="F") if len(codes) == math.prod(shape) > 0 else codes)
    elif kind == _CELL:
        cells = (one for _, content in parts for _, one in _matrix(content, order, name, depth + 1))
        yield name, ", ".join(one for one in itertools.islice(cells, _MAX_UNITS) if isinstance(one, str))
    elif kind != _STRUCT:
        if name:
            yield name, array().reshape(shape, order="F")
    elif math.prod(shape) == 1:
        length, fields = int(array()[0]), array().tobytes()
        for at, (_, content) in zip(range(0, len(fields), length), parts):
            field = fields[at : at + length].partition(b"\0")[0].decode("utf-8")
            yield from _matrix(content, order, f"{name}.{field}", depth + 1)
