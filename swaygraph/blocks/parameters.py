"""The kinds of parameter that a block can declare. Each is checked when the block is built."""

import functools
import re
import typing
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from swaygraph.errors import Error, from_tracer, number, untraceable

Check = Callable[[Any, str], Any]


def array(value: Any, name: str) -> np.ndarray:
    """A read-only copy of `value` as finite floats."""
    try:
        result = np.array(value, dtype=float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        if from_tracer(error):
            raise untraceable(name) from None
        raise Error(f"{name} must be an array of numbers with rows of equal length, not {value!r:.60}.") from None
    if not np.isfinite(result).all():
        raise Error(f"{name} holds NaN or infinity; give finite numbers.")
    result.flags.writeable = False
    return result


def _ratio(value: Any, name: str) -> float:
    if (ratio := number(value, name)) >= 1:
        raise Error(f"{name} is {ratio:g}; it must be less than 1.")
    return ratio


def _share(value: Any, name: str) -> float:
    if (share := number(value, name, least=0)) > 1:
        raise Error(f"{name} is {share:g}; it must be from 0 to 1.")
    return share


def _input_names(value: Any, name: str) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(
        isinstance(n, str) and re.fullmatch(r"[^.\[]+", n) for n in value
    ):
        raise Error(f"{name} must be a list of names such as 'voltage', without a dot or a bracket, not {value!r:.60}.")
    return tuple(value)


Positive = Annotated[float, functools.partial(number, above=0)]
NonNegative = Annotated[float, functools.partial(number, least=0)]
BelowOne = Annotated[float, _ratio]
Share = Annotated[float, _share]
Array = Annotated[Any, array]
InputNames = Annotated[tuple[str, ...], _input_names]


def _immutable(value: Any, name: str) -> Any:
    if isinstance(value, dict):
        return {key: _immutable(item, name) for key, item in value.items()}
    return tuple(_immutable(item, name) for item in value) if type(value) in (list, tuple) else value


def _plain(kind: type, value: Any, name: str) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, kind):
        wanted = {str: "text", int: "a whole number", bool: "True or False"}[kind]
        raise Error(f"{name} must be {wanted}, not {value!r:.60}.")
    return value


def check_for(annotation: Any) -> Check:
    """The function that checks and converts a parameter. `Annotated[type, function]` supplies its own."""
    if typing.get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    if annotation is np.ndarray:
        return array
    if type(None) in (options := typing.get_args(annotation)):
        check = check_for(options[0])
        return lambda value, name: None if value is None else check(value, name)
    if annotation in (str, int, bool):
        return functools.partial(_plain, annotation)
    return number if annotation is float else _immutable


def frozen(value: Any) -> Any:
    """A hashable stand-in for a parameter's value, for comparing blocks."""
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if hasattr(value, "tocoo"):
        return value.shape, frozen(np.array(value.tocoo().coords, dtype=np.int64)), frozen(value.tocoo().data)
    if isinstance(value, dict):
        return frozen(tuple(value.items()))
    return tuple(map(frozen, value)) if isinstance(value, tuple) else value
