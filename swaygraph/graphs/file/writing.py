"""`save`: a model or a block as tables."""

import collections
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.elements.passivity import tolerating
from swaygraph.errors import Error, caution, strict
from swaygraph.files import write_file
from swaygraph.graphs.file.kinds import find, name_of
from swaygraph.graphs.file.syntax import MAX_BYTES, VERSION, Section, escaped, lines, uncollected
from swaygraph.graphs.model import Model
from swaygraph.graphs.points import plain
from swaygraph.signals.record import Record
from swaygraph.signals.signal import Signal
from swaygraph.signals.waveform import Waveform

_SCALARS = (float, str, int, bool)


@strict
def save(thing: Model | Block, path: Any) -> None:
    """Write a model or a block to a TOML file, all or nothing."""
    write_file(path, encode(thing))


@uncollected()
def encode(thing: Model | Block) -> bytes:
    if not isinstance(thing, Model | Block):
        raise Error(f"Only a model or a block can be saved, not a {type(thing).__name__}.")
    writer = _Writer(thing)
    body = writer.model(thing, "") if isinstance(thing, Model) else {"block": writer.section(thing, "block")}
    document = Section(format_version=VERSION, **({"shared": writer.shared} if writer.shared else {}), **body)
    title = f"# A swaygraph {'model' if isinstance(thing, Model) else 'block'}. All units are SI."
    try:
        content = "\n".join([title, *lines(document), ""]).encode("utf-8")
    except UnicodeEncodeError as error:
        raise Error(f"Cannot save: a name holds {error.object[error.start]!r}, which is no character.") from None
    if len(content) > MAX_BYTES:
        raise Error(f"Cannot save: a model file holds {MAX_BYTES >> 20} MB at most. Keep long signals outside it.")
    return content


class _Writer:
    def __init__(self, root: Model | Block) -> None:
        self.shared = Section()
        """Subsystems, and blocks and signals with arrays, that stand in several places: each is written once."""
        self._uses: collections.Counter[Any] = collections.Counter()
        self._bulky: dict[Any, tuple[Any, bool]] = {}  # keeps each object alive, and so its id its own
        self._labels: dict[Any, str] = {}
        self._kinds: dict[type, str] = {}
        self._survey(root)

    def _survey(self, value: Any) -> bool:
        """Count the uses of all that `value` holds; true if it is too bulky to repeat."""
        if type(value) in _SCALARS:
            return False
        self._uses[key := _identity(value)] += 1
        if key not in self._bulky:
            inside = [self._survey(item) for item in _contents(value)]
            self._bulky[key] = value, any(inside) or isinstance(value, Model | Waveform) or _is_array(value)
        return self._bulky[key][1]

    def model(self, model: Model, prefix: str) -> dict[str, Any]:
        table: dict[str, Any] = {"terminals": list(model.terminals)} if model.terminals else {}
        if model.wires:
            table["wires"] = [{"from": source, "to": target} for source, target in model.wires]
        table["blocks"] = blocks = Section()
        for name, block in model.blocks.items():
            inside = self.section(block, prefix + name)
            if name in model.between:
                ends = [*map(plain, model.between[name])]
                inside = Section([next(iter(inside.items())), ("between", ends), *inside.items()])
            blocks[name] = inside
        return table

    def section(self, thing: Any, where: str) -> Section:
        key = _identity(thing)
        if self._uses[key] < 2 or not self._bulky[key][1]:
            return self._spelt_out(thing, where)
        if key not in self._labels:
            table = self._spelt_out(thing, where)
            self._labels[key] = label = f"{type(thing).__name__.lower()}{len(self.shared) + 1}"
            self.shared[label] = table
        return Section(use=self._labels[key])

    def _spelt_out(self, thing: Any, where: str) -> Section:
        if isinstance(thing, Model):
            return Section(type="Model", **self.model(thing, f"{where}."))
        table = Section(type=self._name(type(thing), where))
        for key, value in _arguments(thing, where).items():
            if value is not None or _default(thing, key) is not None:
                table[escaped(key)] = self._value(value, f"{where}.{key}")
        return table

    def _name(self, kind: type, where: str) -> str:
        if kind not in self._kinds:
            name = name_of(kind)
            if name in self._kinds.values():
                raise Error(f"Cannot save {where}: two different classes are called {name}. Give each its own name.")
            if find(name) is not kind:
                caution(f"{where}: {name} was defined again after this block was built. The file loads as the new one.")
            self._kinds[kind] = name
        return self._kinds[kind]

    def _value(self, value: Any, where: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) in _SCALARS:
            return value
        if value is None:
            return {"type": "none"}
        if isinstance(value, Block | Waveform):
            return self.section(value, where)
        if isinstance(value, tuple | list):
            return [item if type(item) is float else self._value(item, where) for item in value]
        if isinstance(value, Mapping):
            if all(type(key) is str for key in value):
                return {escaped(key): self._value(item, f"{where}.{key}") for key, item in value.items()}
            return {"type": "dict", "items": self._value(list(value.items()), where)}
        if _is_array(value) and value.dtype.kind in "biuf":
            table = {"dtype": value.dtype.name, "shape": list(value.shape)}
            if isinstance(value, np.ndarray):
                return {"type": "array", **table, "values": value.ravel().tolist()}
            stored, layout = value.tocoo(), value.format if value.format in ("csc", "coo") else "csr"
            entries = zip(*(column.tolist() for column in (*stored.coords, stored.data)))
            return {"type": "sparse", "format": layout, **table, "entries": list(map(list, entries))}
        raise Error(
            f"Cannot save {where}: it is a {type(value).__name__}, and a file holds no code. "
            "Parameters must be numbers, text, arrays, blocks or signals, or tuples or dicts of these."
        )


def _identity(value: Any) -> Any:
    """Copies of one subsystem count as the same."""
    if not isinstance(value, Model):
        return id(value)
    return value.terminals, value.wires, *((name, id(b), value.between.get(name)) for name, b in value.blocks.items())


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "tocoo")


def _contents(value: Any) -> Iterator[Any]:
    if isinstance(value, Model | Block):
        value = value.blocks if isinstance(value, Model) else value.arguments()
    if isinstance(value, Mapping | tuple | list):
        yield from value.values() if isinstance(value, Mapping) else value


def _default(thing: Any, key: str) -> Any:
    """What leaving a keyword out gives."""
    taken = inspect.signature(type(thing)).parameters
    return taken[key].default if key in taken else getattr(thing, "fields", {}).get(key, (..., ...))[1]


def _listed(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_listed, value))
    return value.tolist() if isinstance(value, np.ndarray) else value


def _arguments(thing: Block | Waveform, where: str) -> dict[str, Any]:
    """The keywords that build it again, with arrays as plain lists wherever that gives the same thing."""
    kind = type(thing)
    if not isinstance(thing, Block):
        stored = {key: getattr(thing, key, ...) for key in inspect.signature(kind).parameters}
        stored |= {"units": "m/s2"} if "units" in stored and isinstance(thing, Record) else {}
        if not any(value is ... for value in stored.values()):
            return {key: _listed(value) if isinstance(thing, Signal) else value for key, value in stored.items()}
    else:
        stored = thing.arguments()
        if kind.__init__ is Block.__init__ and all(type(value) in _SCALARS for value in stored.values()):
            return stored
        for arguments in ({key: _listed(value) for key, value in stored.items()}, stored):
            try:
                with tolerating(lambda _: None):
                    if kind(**arguments) == thing:
                        return arguments
            except Exception:  # a user's constructor may object in any way
                continue
    raise Error(
        f"Cannot save {where}: a {kind.__name__} built from its own parameters is not the same again. "
        "Its constructor must take each parameter by name, and keep it unchanged under that name."
    )
