"""The one exception and the one warning that users see, and the checks that raise them."""

import difflib
import functools
import inspect
import math
import numbers
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Error(Exception):
    """A mistake in a model, a signal, a file or a call. The message names the cause and the remedy."""


class Caution(UserWarning):
    """A result that was computed as asked but needs care, such as a chaotic response."""


def caution(message: str) -> None:
    """Warn, pointing at the user's line."""
    level, frame, package = 1, sys._getframe(), os.path.dirname(__file__) + os.sep
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, Caution, stacklevel=level)


def unknown(what: str, name: object, known: Iterable[str], where: str = "") -> Error:
    """The error for a name that is not among `known`, with the nearest match."""
    options = [option for option in known if option != name]
    folded = {option.lower(): option for option in options}
    close = difflib.get_close_matches(str(name).lower(), folded, n=1, cutoff=0.5)
    hint = f" Did you mean {folded[close[0]]!r}?" if close else ""
    if options and (len(options) <= 12 or not close):
        hint += f" Choose from: {', '.join(options[:12])}{', ...' if len(options) > 12 else '.'}"
    return Error(f"{where}{': ' if where else ''}unknown {what} {name!r}.{hint}")


def untraceable(name: str) -> Error:
    """The error for a value that JAX is tracing. Its plain value would give a derivative of zero."""
    return Error(
        f"{name} got a value that JAX is tracing, but jax.grad, jit and vmap cannot see into a simulation. "
        "Give plain numbers. For slopes, take differences over a sweep; to minimise, use optimise or calibrate."
    )


def from_tracer(error: Exception) -> bool:
    """Whether JAX raised this because a value that it is tracing was used as a plain one."""
    jax = sys.modules.get("jax.errors")
    return jax is not None and isinstance(error, jax.ConcretizationTypeError | jax.TracerArrayConversionError)


def strict(function: Callable[P, R]) -> Callable[P, R]:
    """Turn a misspelt keyword or a missing argument, or a JAX tracer, into an `Error`."""

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            name = type(args[0]).__name__ if function.__name__ == "__init__" else function.__name__
            if from_tracer(error):
                raise untraceable(name) from error
            if error.__traceback__ and error.__traceback__.tb_next:  # raised in the body, not by the call
                raise
            accepted = [key for key in inspect.signature(function).parameters if key not in ("self", "cls")]
            for key in kwargs:
                if key == "rtol" and "solver" in accepted:
                    raise Error(
                        f"{name}: unknown keyword 'rtol'. Give it to the solver, as in solver=Auto(rtol=1e-6)."
                    ) from None
                if key not in accepted:
                    raise unknown("keyword", key, accepted, name) from None
            problem = str(error).partition("() ")[2]
            raise Error(f"{name} {problem}. Its arguments are: {', '.join(accepted)}.") from None

    return checked


def number(value: Any, name: str, *, above: float | None = None, least: float | None = None) -> float:
    """`value` as a finite float, greater than `above` and no less than `least`."""
    if isinstance(value, float) or (type(value) is int and abs(value) < 1e300):
        value = float(value)
    else:
        if getattr(value, "shape", None) == ():
            if (jax := sys.modules.get("jax.core")) and isinstance(value, jax.Tracer):
                raise untraceable(name)
            value = value.item()
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise Error(f"{name} must be a number, not {value!r:.60}.")
        value = math.inf if isinstance(value, int) and abs(value) > sys.float_info.max else float(value)
    if not math.isfinite(value):
        raise Error(f"{name} is {'NaN' if math.isnan(value) else value}; give a finite number.")
    if above is not None and value <= above:
        raise Error(f"{name} is {value:g}; it must be {'positive' if above == 0 else f'greater than {above:g}'}.")
    if least is not None and value < least:
        raise Error(f"{name} is {value:g}; it must be at least {least:g}.")
    return value


def count(value: Any, name: str, *, least: int = 1) -> int:
    """`value` as a whole number no less than `least`."""
    if number(value, name, least=least) != int(value):
        raise Error(f"{name} is {value}; it must be a whole number.")
    return int(value)
