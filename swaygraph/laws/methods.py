"""Which of a class's methods its laws rest on, read from their code without running it."""

import inspect
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from swaygraph.laws.tracing import is_users


def is_builtin(item: Any) -> bool:
    """Whether a class or a function is swaygraph's own."""
    return item.__module__.startswith("swaygraph.")


def definer(cls: type, name: str) -> type:
    """The class from which `cls` has this attribute."""
    return next(base for base in cls.__mro__ if name in vars(base))


def reached(cls: type, methods: Iterable[str]) -> set[str]:
    """These methods' names, and every name that they mention, directly or through other methods and functions."""
    names, seen = set(methods), set[int]()
    pending = [vars(base).get(name) for base in cls.__mro__ for name in names]
    while pending:
        if id(item := pending.pop()) in seen:
            continue
        seen.add(id(item))
        if not isinstance(item, FunctionType):  # it may be a property, a static method or a partial function
            pending += filter(None, (getattr(item, key, None) for key in ("fget", "func", "__func__") if _wraps(item)))
            continue
        mentioned = set(_names(item.__code__))
        names |= mentioned
        pending += [vars(base).get(name) for base in cls.__mro__ for name in mentioned]
        if is_users(item.__code__.co_filename):
            near = [*map(item.__globals__.get, mentioned), *_enclosed(item)]
            spaces = [vars(each) for each in near if isinstance(each, ModuleType | type)]
            pending += near + [space.get(name) for space in spaces for name in mentioned]
    return names


def _wraps(item: Any) -> bool:
    return callable(item) or inspect.ismethoddescriptor(item) or isinstance(item, property)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str):  # as in getattr(self, "name")
            yield constant


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # the variable has no value yet
            continue


def outdated(cls: type, method: str, others: tuple[str, ...], root: type) -> bool:
    """Whether `cls` inherits `method` from a subclass of `root` whose `others` it has changed.

    A changed helper of the others counts too, unless `method` follows the change by calling that helper itself.
    """
    if is_builtin(cls) or not hasattr(cls, method):
        return False
    source = definer(cls, method)
    parent = [base for base in cls.__mro__ if issubclass(base, source) and issubclass(base, root)][-1]
    return any(
        hasattr(parent, name) and definer(cls, name) is not definer(parent, name) and _wraps(getattr(cls, name))
        for name in {*others, *(reached(cls, others) - reached(cls, [method]))}
        if not name.startswith("__")
    )
