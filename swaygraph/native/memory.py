"""Memory as compiled code sees it: pointers to arrays, and structs of them."""

import ctypes
import math
import struct
import typing
from typing import Any, ClassVar

import numpy as np

WIDTH = 8
"""Doubles in one SIMD vector. Processors with narrower registers use several for each."""
Constants = tuple[tuple[str, Any], ...]
_VECTOR = 8 * WIDTH  # bytes


if typing.TYPE_CHECKING:
    Floats: typing.TypeAlias = np.ndarray
    Ints: typing.TypeAlias = np.ndarray
    Each: typing.TypeAlias = Any
else:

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


class Struct:
    """Fields that are shared with compiled code: `int`, `float`, `Each`, `Floats`, `Ints`, a `Struct` or a `Part`.

    Fields that are left out are zero. A struct keeps alive what it points to.
    """

    fields: ClassVar[dict[str, type]] = {}
    field_offsets: ClassVar[dict[str, int]]
    nbytes: ClassVar[int]
    constants: ClassVar[tuple[str, ...]] = ()
    """Names that are no fields, but are given when code is compiled; see `Entry.variant`."""

    def __init_subclass__(cls) -> None:
        cls.fields = {name: kind for name, kind in cls.__annotations__.items() if name not in cls.constants}
        cls.field_offsets, cls.nbytes = {}, 0
        for name, kind in cls.fields.items():
            wide = kind is Each or issubclass(kind, Part)
            cls.field_offsets[name] = offset = cls.nbytes + (-cls.nbytes % _VECTOR if wide else 0)
            cls.nbytes = offset + (getattr(kind, "nbytes", _VECTOR) if wide else 8)
            setattr(cls, name, _field(name, offset, kind))

    def __init__(self, **values: Any) -> None:
        memory = bytearray(self.nbytes + _VECTOR)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        self._place(memoryview(memory)[-address % _VECTOR :], address + -address % _VECTOR)
        self.set(**values)

    def _place(self, memory: memoryview, address: int) -> None:
        self._bytes, self.address, self._held = memory, address, dict[str, Any]()

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            vars(type(self))[name].__set__(self, value)


class Part(Struct):
    """A group of fields that lies inside its struct, so that compiled code reaches them without following a pointer."""


class _Inside:
    """A `Part` or an `Each` field: a view of its struct's memory, made when it is first used."""

    def __init__(self, name: str, offset: int, kind: Any) -> None:
        self.name, self.offset, self.kind = name, offset, kind

    def __get__(self, owner: Struct, _: Any = None) -> Any:
        if self.kind is Each:
            view = np.frombuffer(owner._bytes, count=WIDTH, offset=self.offset)
        else:
            view = self.kind.__new__(self.kind)
            view._place(owner._bytes[self.offset :], owner.address + self.offset)
        vars(owner)[self.name] = view
        return view


def _field(name: str, offset: int, kind: type) -> Any:
    if kind is Each or issubclass(kind, Part):
        return _Inside(name, offset, kind)
    codec = struct.Struct("d" if kind is float else "q")
    pack, unpack = codec.pack_into, codec.unpack_from
    if kind is int or kind is float:
        return property(lambda self: unpack(self._bytes, offset)[0], lambda self, x: pack(self._bytes, offset, x))

    def point(self: Struct, value: Any) -> None:
        if value is not self._held.get(name):
            pack(self._bytes, offset, raw(value, kind))
            self._held[name] = value

    return property(lambda self: self._held.get(name), point)


def raw(value: Any, kind: Any) -> Any:
    """`value` as the number that compiled code receives for a field or argument of this kind."""
    if kind is int or kind is float:
        return value
    if value is None:
        return 0
    if isinstance(value, Struct):
        return value.address
    if value.dtype != kind.dtype or not value.flags.c_contiguous:
        raise TypeError(f"compiled code needs a contiguous {kind.dtype} array, not {value.dtype} {value.strides}")
    return location(value)


def location(array: Any) -> int:
    """The address of an array's first element."""
    if array.size and array.flags.writeable:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # a third of the cost of `.ctypes`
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
