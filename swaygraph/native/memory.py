"""Memory as compiled code sees it: pointers to arrays, and structs of them."""

import ctypes
import math
import typing
from typing import Any, ClassVar, Self

import numpy as np

WIDTH = 8
"""Doubles in one SIMD vector. Processors with narrower registers use several for each."""
Constants = tuple[tuple[str, Any], ...]
_VECTOR = 8 * WIDTH  # bytes


if typing.TYPE_CHECKING:
    Floats: typing.TypeAlias = np.ndarray
    Ints: typing.TypeAlias = np.ndarray
    Each: typing.TypeAlias = Any
    _Memory: typing.TypeAlias = Any
    _Metaclass = type
else:
    _Memory, _Metaclass = ctypes.Structure, type(ctypes.Structure)

    class Floats:
        """A pointer to float64. Compiled code indexes it and adds offsets to it; Python passes a contiguous array."""

        dtype = np.dtype(np.float64)

    class Ints:
        """A pointer to int64."""

        dtype = np.dtype(np.int64)

    class Each:
        """One value for each case: a float in code that is compiled for one lane, and a vector in code for `WIDTH`.

        Python sees such a field as an array of `WIDTH`, of which a single case uses the first entry.
        """


class _Laid(_Metaclass):
    """Lays out a `Struct` from its annotations. Numbers become ctypes' own fields, which are the quickest to reach."""

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        annotations = type(name, (), dict(namespace)).__annotations__
        fields = {key: kind for key, kind in annotations.items() if key not in namespace.get("constants", ())}
        layout, offsets, size = list[Any](), dict[str, int](), 0
        for key, kind in fields.items() if bases != (_Memory,) else ():
            if kind is Each or issubclass(kind, Part):
                gap, width = -size % _VECTOR, _VECTOR if kind is Each else ctypes.sizeof(kind)
                layout.append((f"_{key}", ctypes.c_char * (gap + width)))
                offsets[key], size, namespace[key] = size + gap, size + gap + width, _Inside(key, size + gap, kind)
                continue
            layout.append(
                (key if kind in (int, float) else f"_{key}", ctypes.c_double if kind is float else ctypes.c_int64)
            )
            offsets[key], size = size, size + 8
            if kind not in (int, float):
                namespace[key] = _Pointer(key, kind)
        namespace |= {"fields": {key: fields[key] for key in offsets}, "field_offsets": offsets}
        return super().__new__(mcs, name, bases, namespace | ({"_fields_": layout} if layout else {}))

    def __init__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> None:
        super().__init__(name, bases, dict(vars(cls)))


class _Inside:
    """A `Part` or an `Each` field: a view of its struct's memory, made when it is first used."""

    def __init__(self, name: str, offset: int, kind: Any) -> None:
        self.name, self.offset, self.kind = name, offset, kind

    def __get__(self, owner: Any, _: Any = None) -> Any:
        if owner is None:
            return self
        memory, offset = owner._memory, owner._offset + self.offset
        view = np.frombuffer(memory, count=WIDTH, offset=offset) if self.kind is Each else self.kind._at(memory, offset)
        return vars(owner).setdefault(self.name, view)


class _Pointer:
    """A field that holds an address. Having no `__get__`, it is read from the struct's own attributes."""

    def __init__(self, name: str, kind: Any) -> None:
        self.name, self.slot, self.kind = name, f"_{name}", kind

    def __set__(self, owner: Any, value: Any) -> None:
        if value is not owner.__dict__.get(self.name):
            setattr(owner, self.slot, raw(value, self.kind))
            owner.__dict__[self.name] = value


class Struct(_Memory, metaclass=_Laid):
    """Fields that are shared with compiled code: `int`, `float`, `Each`, `Floats`, `Ints`, a `Struct` or a `Part`.

    Fields that are left out are zero. A struct keeps alive what it points to.
    """

    fields: ClassVar[dict[str, type]]
    field_offsets: ClassVar[dict[str, int]]
    constants: ClassVar[tuple[str, ...]] = ()
    """Names that are no fields, but are given when code is compiled; see `Entry.variant`."""
    address: int

    def __new__(cls, **values: Any) -> Self:
        memory = bytearray(ctypes.sizeof(cls) + _VECTOR)
        return cls._at(memory, -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % _VECTOR)

    @classmethod
    def _at(cls, memory: bytearray, offset: int) -> Self:
        self = cls.from_buffer(memory, offset)
        vars(self).update(_memory=memory, _offset=offset, address=ctypes.addressof(self))
        return self

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self, name, value)

    __init__ = set
    __hash__ = object.__hash__


class Part(Struct):
    """A group of fields that lies inside its struct, so that compiled code reaches them without following a pointer."""


def raw(value: Any, kind: Any) -> Any:
    """`value` as the number that compiled code receives for a field or argument of this kind."""
    if kind is int or kind is float:
        return value
    if value is None:
        return 0
    if isinstance(value, Struct):
        return value.address
    if (value.dtype is not kind.dtype and value.dtype != kind.dtype) or not value.flags.c_contiguous:
        raise TypeError(f"compiled code needs a contiguous {kind.dtype} array, not {value.dtype} {value.strides}")
    return location(value)


def location(array: Any) -> int:
    """The address of an array's first element."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # a third of the cost of `.ctypes`
    except (TypeError, ValueError):  # it is read-only or empty
        return array.ctypes.data


def padded(size: Any) -> Any:
    """`size` rounded up to whole vectors."""
    return -(-size // WIDTH) * WIDTH


def aligned(*shape: int, fill: Any = 0.0) -> np.ndarray:
    """A float array that starts on a vector boundary; with `fill=None` it is left uninitialised."""
    size = int(math.prod(shape))
    spare = np.empty(size + WIDTH)
    start = -location(spare) // 8 % WIDTH
    array = spare[start : start + size].reshape(shape)
    if fill is not None:
        array[...] = fill
    return array
