"""`@jit` and `@entry`: numba functions whose machine code is cached, so that a warm process never imports numba.

They work on pointers, structs and vectors (`memory.py`, `simd.py`). They neither allocate nor raise.
"""

import ctypes
import functools
import importlib.metadata
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from swaygraph.native import cache
from swaygraph.native.memory import Constants, Struct, raw

F = TypeVar("F", bound=Callable[..., Any])


class Jitted:
    """A function that other compiled functions may call."""

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        self.function, self.inline = function, inline

    @functools.cached_property
    def names(self) -> frozenset[str]:
        """The attributes and globals that it uses, or that those it calls do."""
        called = [each for each in _used(self.function) if isinstance(each, Jitted) and each is not self]
        return frozenset(self.function.__code__.co_names).union(*(each.names for each in called))

    @functools.cached_property
    def _dispatcher(self) -> Any:
        from swaygraph.native import compiler

        return compiler.callee(self.function, self.inline, self.names)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_


class Entry:
    """A compiled function that Python calls, without the GIL, or that compiled code calls by `address`."""

    def __init__(self, function: Callable[..., Any], constants: Constants = ()) -> None:
        self.function, self.constants = function, constants
        *self.kinds, self.result = function.__annotations__.values()
        self._variants: dict[Constants, Entry] = {}

    def variant(self, **constants: Any) -> "Entry":
        """The function compiled for these values of its struct's `constants`.

        They are numbers, `@jit` functions, or named tuples of those. Compiled code reads them like fields, at no cost.
        `lanes` also decides what an `Each` is.
        """
        key = tuple(constants.items())
        return self._variants.get(key) or self._variants.setdefault(key, Entry(self.function, key))

    @functools.cached_property
    def address(self) -> int:
        return cache.address(self.function.__name__, _fingerprint(self.function, self.constants), self._build)

    def _build(self, symbol: str) -> Any:
        from swaygraph.native import compiler

        return compiler.module(self.function, self.kinds, self.result, self.constants, symbol)

    @functools.cached_property
    def _callable(self) -> Any:
        types: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, None: None}
        return ctypes.CFUNCTYPE(types[self.result], *(types.get(k, ctypes.c_void_p) for k in self.kinds))(self.address)

    def bound(self, *arguments: Any) -> Callable[..., Any]:
        """The quickest call with these first arguments. The caller keeps them alive."""
        ready = [kind(value) for kind, value in zip(self._callable.argtypes, map(raw, arguments, self.kinds))]
        return functools.partial(self._callable, *ready)

    def __call__(self, *arguments: Any) -> Any:
        return self._callable(*map(raw, arguments, self.kinds))


def jit(function: F) -> F:
    return cast(F, Jitted(function, inline=False))


def inline(function: F) -> F:
    """As `jit`, and always inlined into its callers."""
    return cast(F, Jitted(function, inline=True))


def entry(function: Callable[..., Any]) -> Entry:
    """Arguments are annotated `int`, `float`, `Floats`, `Ints` or a `Struct`; the result `int`, `float` or `None`."""
    return Entry(function)


@functools.cache
def toolchain() -> str:
    """The source of this package and numba's version, on which all compiled code depends."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return importlib.metadata.version("numba") + "".join(path.read_text("utf-8") for path in sources)


def _used(function: Callable[..., Any]) -> list[Any]:
    """The globals that a function names, and what it names in those of them that are modules of this package."""
    names = function.__code__.co_names
    found = [function.__globals__.get(name) for name in names]
    modules = [each for each in found if inspect.ismodule(each) and each.__name__.startswith("swaygraph.")]
    return found + [vars(module).get(name) for module in modules for name in names]


def _fingerprint(function: Callable[..., Any], constants: Constants) -> str:
    """The code of `function` and of all that it calls, with the constants and struct layouts that they use."""
    parts, seen, queue = [toolchain()], set(), list[Any]([function, constants])
    while queue:
        item = queue.pop()
        item = item.function if isinstance(item, Jitted) else item
        if isinstance(item, int | float | str):
            parts.append(repr(item))
        elif isinstance(item, tuple):
            queue += item
        elif id(item) not in seen:
            seen.add(id(item))
            if inspect.isfunction(item):
                code = item.__code__
                parts.append(repr((code.co_name, code.co_code, code.co_consts, code.co_names, item.__annotations__)))
                queue += [*_used(item), *item.__annotations__.values()]
            elif isinstance(item, type) and issubclass(item, Struct):
                fields = vars(item)["fields"]
                parts.append(repr(fields))
                queue += fields.values()
    return "\n".join(parts)
