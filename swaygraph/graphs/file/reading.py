"""`load`: tables as a model or a block."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.elements.passivity import tolerating
from swaygraph.errors import Error, caution, strict, unknown
from swaygraph.files import as_path
from swaygraph.graphs.file.kinds import find, is_ours
from swaygraph.graphs.file.migration import gain_network, is_gain_network
from swaygraph.graphs.file.syntax import MAX_BYTES, VERSION, parse, uncollected, unescaped
from swaygraph.graphs.model import MAX_BLOCKS, Model
from swaygraph.graphs.points import GROUND, End, as_end, mentioned

MAX_PARTS = 4 * MAX_BLOCKS
_MODEL_KEYS = ("terminals", "wires", "blocks")
_DTYPES = ["bool", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)), "float16", "float32", "float64"]
_VALUES = ("none", "dict", "array", "sparse")
_FORMATS = ("csr", "csc", "coo")
_WORDS = {dict: "a table", list: "a list", str: "text in quotes", int: "a whole number"}


@strict
def load(path: Any) -> Any:
    """The model or block in a file that `save` or a person wrote. No code in or named by the file is run."""
    try:
        with open(as_path(path), "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}. Give the path of a model file.") from None
    return decode(content, str(path))


@uncollected()
def decode(content: bytes, source: str) -> Any:
    with _at(source), tolerating(lambda fault: caution(f"{source}: {fault} The block is loaded as it was stored.")):
        if len(content) > MAX_BYTES:
            raise Error(f"a model file holds {MAX_BYTES >> 20} MB at most.")
        try:
            return _Reader().document(parse(content))
        except RecursionError:
            raise Error("its lists or tables nest too deeply.") from None


@contextlib.contextmanager
def _at(where: str, block: str | None = None, subsystem: bool = False, parameter: str | None = None) -> Iterator[None]:
    """Say where a mistake is. In a `subsystem`, the path of the block at fault starts with that of `block`."""
    try:
        yield
    except Error as error:
        path = f"{block}.{error.block}" if subsystem and error.block else block
        raise Error(f"{where}: ", error, block=path, parameter=error.parameter or parameter) from error.__cause__


def _expect(value: Any, kind: type, name: str) -> Any:
    if type(value) is not kind:
        raise Error(f"{name} is missing." if value is None else f"{name} must be {_WORDS[kind]}, not {value!r:.60}.")
    return value


def _only(table: dict[str, Any], *keys: str) -> None:
    for key in table:
        if key not in keys:
            raise unknown("key", key, keys)


def _names(value: Any, name: str) -> list[str]:
    names = value if isinstance(value, list) else [value]
    return [_expect(item, str, name) for item in names]


def _check_size(parts: int) -> None:
    if parts > MAX_PARTS:
        raise Error(f"a file may describe {MAX_PARTS:,} blocks, parts, wires and matrix rows at most.")


def _least_parts(value: Any, shared: dict[str, int]) -> int:
    """The blocks that a table describes. Nested `use` multiplies them, so they are counted before any is built."""
    if isinstance(value, list):
        return sum(_least_parts(item, shared) for item in value if isinstance(item, dict | list))
    if not isinstance(value, dict):
        return 0
    if isinstance(label := value.get("use"), str):
        return shared.get(label, 0)
    is_block = isinstance(kind := value.get("type"), str) and kind not in _VALUES
    return is_block + _least_parts(list(value.values()), shared)


class _Reader:
    def __init__(self) -> None:
        self._kinds: dict[str, Callable[..., Any]] = {}
        self._shared: dict[str, tuple[Any, int]] = {}
        self._parts = 0
        """Blocks, wires and rows of sparse matrices so far, with each shared one counted wherever it is used."""

    def document(self, table: dict[str, Any]) -> Any:
        if "format_version" not in table:
            raise Error(f"a model file starts with the line format_version = {VERSION}, and this has none.")
        version = _expect(table["format_version"], int, "format_version")
        if version != VERSION:
            remedy = "Install a newer swaygraph." if version > VERSION else f"Write {VERSION}."
            raise Error(f"its format version is {version}, and this swaygraph reads version {VERSION}. {remedy}")
        _only(table, "format_version", "shared", *(["block"] if "block" in table else _MODEL_KEYS))
        if shared := _expect(table.get("shared", {}), dict, "shared"):
            sizes: dict[str, int] = {}
            for name, inside in shared.items():
                _check_size(sizes.setdefault(name, _least_parts(inside, sizes)))
            _check_size(_least_parts(table, sizes))
        for name, inside in shared.items():
            with _at(f"shared {name!r}"):
                before = self._parts
                self._shared[name] = self._thing(_expect(inside, dict, "it")), self._parts - before
        if "block" not in table:
            return self._model(table)
        with _at("block"):
            block = self._thing(_expect(table["block"], dict, "it"))
            if not isinstance(block, Block):
                raise Error(f"a {type(block).__name__} is not a block.")
            return block

    def _model(self, table: dict[str, Any]) -> Model:
        model = Model(_names(table.get("terminals", []), "terminals"))
        tables = _expect(table.get("blocks"), dict, "[blocks]")
        built: dict[str, tuple[Any, list[End]]] = {}
        for name, inside in tables.items():
            with _at(f"block {name!r}", name, subsystem=isinstance(inside, dict) and inside.get("type") == "Model"):
                listed = _expect(inside, dict, "it").pop("between", [])
                ends = [as_end(end, "between") for end in (listed if isinstance(listed, list) else [listed])]
                for first in (each.partition(".")[0] for end in ends for each in mentioned(end)):
                    if first not in tables and first not in (GROUND, *model.terminals):
                        raise unknown("block", first, [GROUND, *model.terminals, *tables], "between")
                built[name] = self._thing(inside), ends

        def add(name: str) -> None:
            block, ends = built.pop(name)
            for first in (each.partition(".")[0] for end in ends for each in mentioned(end)):
                if first in built:  # a person may list an element above its masses
                    add(first)
            with _at(f"block {name!r}", name):
                try:
                    model.add(name, block, ends or None)
                except Error as error:  # the block's name is not said twice
                    error.pieces[0] = str(error.pieces[0]).removeprefix(f"{name}: ")
                    raise

        for name in tables:
            if name in built:
                add(name)
        for i, wire in enumerate(_expect(table.get("wires", []), list, "wires"), 1):
            with _at(f"wire {i}"):
                self._count(1)
                if not isinstance(wire, dict):
                    raise Error(f'write {{ from = "a.y", to = "b.u" }}, not {wire!r:.60}.')
                _only(wire, "from", "to")
                model.wire(_names(wire.get("from"), "from"), _names(wire.get("to"), "to"))
        return model

    def _count(self, parts: int) -> None:
        self._parts += parts
        _check_size(self._parts)

    def _thing(self, table: dict[str, Any]) -> Any:
        """A block, a subsystem or a signal."""
        if "use" in table:
            _only(table, "use")
            if (label := _expect(table["use"], str, "use")) not in self._shared:
                raise Error(unknown("shared block", label, self._shared), f" Define it above, as [shared.{label}].")
            self._count(self._shared[label][1])
            return self._shared[label][0]
        self._count(1)
        name = _expect(table.pop("type", None), str, 'type, as in type = "Mass",')
        if name == "Model":
            _only(table, *_MODEL_KEYS)
            return self._model(table)
        if name not in self._kinds:
            self._kinds[name] = find(name)
        kind, arguments = self._kinds[name], self._keywords(table)
        if is_gain_network(name, arguments):
            kind = gain_network
            caution(
                "The file holds a MemoryNetwork of version 0.1.0, which may create energy. It is loaded as a Network "
                "with the same law. Train it again with train_memory, for a block that cannot."
            )
        if "wires" in arguments and "wires" not in getattr(kind, "fields", ()):
            raise Error("wires = [...] goes above the first [blocks...] heading. Further down, write [[wires]].")
        try:
            thing = kind(**arguments)
        except Error:
            raise
        except Exception as error:  # a constructor that was given values of the wrong kind
            cause = None if is_ours(kind) else error
            raise Error(f"a {name} cannot be built from these values of {', '.join(table)}: {error}.") from cause
        self._count(len(thing) if isinstance(thing, Model) else 0)
        return thing

    def _keywords(self, table: dict[str, Any]) -> dict[str, Any]:
        keywords = {}
        for key, value in table.items():
            if isinstance(value, dict | list):
                with _at(key, parameter=unescaped(key)):
                    value = self._value(value)
            keywords[unescaped(key)] = value
        return keywords

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple([self._value(item) if isinstance(item, dict | list) else item for item in value])
        kind = value.get("type")
        if kind not in _VALUES:
            return self._thing(value) if "type" in value or "use" in value else self._keywords(value)
        try:
            if kind == "dict":
                _only(value, "type", "items")
                return dict(self._value(_expect(value.get("items"), list, "items")))
            if kind == "none":
                _only(value, "type")
                return None
            array = _array(value)
            self._count(max(array.shape) if kind == "sparse" else 0)
            return array
        except (TypeError, ValueError, OverflowError) as error:
            raise Error(f"this is not a valid {kind} value: {error}.") from None


def _array(table: dict[str, Any]) -> Any:
    if (dtype := table.get("dtype", "float64")) not in _DTYPES:
        raise unknown("dtype", dtype, _DTYPES)
    shape = tuple(_expect(size, int, "shape") for size in _expect(table.get("shape"), list, "shape"))
    if table["type"] == "array":
        _only(table, "type", "dtype", "shape", "values")
        values = _expect(table.get("values"), list, "values")
        if math.prod(filter(None, shape)) > max(len(values), MAX_BLOCKS):
            raise Error(f"shape {list(shape)} does not fit {len(values)} values.")
        return np.array(values, dtype=dtype).reshape(shape)
    from scipy.sparse import coo_array

    _only(table, "type", "format", "dtype", "shape", "entries")
    entries = _expect(table.get("entries"), list, "entries")
    if len(shape) != 2 or max(shape) > MAX_BLOCKS:
        raise Error(f"shape must be [rows, columns], each {MAX_BLOCKS:,} at most, not {list(shape)!r:.60}.")
    for entry in entries:
        if not isinstance(entry, list) or len(entry) != 3 or not type(entry[0]) is type(entry[1]) is int:
            raise Error(f"each of the entries is [row, column, value], counted from 0, not {entry!r:.60}.")
    rows, columns, values = zip(*entries) if entries else ((), (), ())
    matrix = coo_array((np.array(values, dtype=dtype), (np.array(rows, int), np.array(columns, int))), shape=shape)
    if (layout := table.get("format", "csr")) not in _FORMATS:
        raise unknown("format", layout, _FORMATS)
    return matrix.asformat(layout)
