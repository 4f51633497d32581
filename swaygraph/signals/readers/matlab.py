"""The real matrices in a MAT file, with those inside structs named "struct.field".

Level 5 is decoded here, since SciPy's decoder can crash the process on a damaged file and inflates without limit.
Version 7.3 is HDF5, and is read with h5py.
"""

import functools
import io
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

_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_TEXT_TYPES = {**_TYPES, 16: "u1", 17: "u2", 18: "u4"}
_MATRIX, _COMPRESSED = 14, 15
_STRUCT, _CHAR, _NUMERIC, _OBJECT, _COMPLEX = 2, 4, range(6, 16), 17, 0x800
_CLOCKS = {b"duration": "a duration object", b"datetime": "a datetime object"}  # MATLAB does not publish their form
_MAX_DEPTH = 16


def mat_table(content: bytes) -> Table:
    """Vectors and the series in matrices become columns; scalars and text, such as dt, fs and units, become notes."""
    with decoding("MAT"):
        variables = list(_variables(content))
    columns: list[Column] = []
    notes = []
    for name, value in variables:
        if isinstance(value, str) or value.size == 1:
            notes.append(f"{name.rpartition('.')[2]} = {value if isinstance(value, str) else value.item()}")
        elif value.size and (matrix := np.squeeze(value)).ndim <= 2:
            matrix = np.atleast_2d(matrix)
            series = matrix.T if len(matrix) > matrix.shape[1] else matrix
            if len(columns) + len(series) > MAX_COLUMNS:
                raise Error(f"it has more than the limit of {MAX_COLUMNS:,} series. Save only those that you need.")
            for j, values in enumerate(series):
                load = functools.partial(np.asarray, values, dtype=float)
                columns.append(headed(name.rpartition(".")[2], load) if len(series) == 1 else Column("", load))
                columns[-1].heading = name if len(series) == 1 else f"{name}[{j}]"
    if not columns:
        raise Error("it holds no vector or matrix of real numbers. Save the series as plain arrays, or in a struct.")
    unread = [f"{note}, which is not read" for note in notes if note.endswith(tuple(_CLOCKS.values()))]
    return Table(columns, StatedStep(doubt="".join(unread[:1])), "\n".join(notes))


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
            if path.startswith("#") or not isinstance(item, h5py.Dataset) or item.dtype.kind not in "fiu":
                continue  # cells, objects and complex numbers
            if clock := _CLOCKS.get(bytes(np.bytes_(item.attrs.get("MATLAB_class", "")))):
                yield path.replace("/", "."), clock
            marks = {"MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse"} & {*item.attrs, *item.parent.attrs}
            if marks or item.external or item.is_virtual:
                continue
            _check_depth(path.count("/"))
            check_size(size := size + item.nbytes)
            value = np.asarray(item[()]).T
            is_text = item.attrs.get("MATLAB_class") in (b"char", "char")
            yield path.replace("/", "."), "".join(map(chr, value.ravel()[:200].tolist())) if is_text else value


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
    if flags & _COMPLEX or kind not in (_STRUCT, _CHAR, *_NUMERIC):
        return
    shape = array()[:64].tolist()
    name = path + array(_TEXT_TYPES).tobytes().decode("utf-8")
    if kind == _CHAR:
        codes = array(_TEXT_TYPES)
        yield name, text_of(codes.tobytes())[:200] if codes.itemsize == 1 else "".join(map(chr, codes[:200].tolist()))
    elif kind != _STRUCT:
        if name:
            yield name, array().reshape(shape, order="F")
    elif math.prod(shape) == 1:
        length, fields = int(array()[0]), array().tobytes()
        for at, (_, content) in zip(range(0, len(fields), length), parts):
            field = fields[at : at + length].partition(b"\0")[0].decode("utf-8")
            yield from _matrix(content, order, f"{name}.{field}", depth + 1)
