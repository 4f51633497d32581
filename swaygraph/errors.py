"""The one exception and the one warning that users see, and the checks that raise them."""

import dataclasses
import difflib
import functools
import inspect
import math
import numbers
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


# An instruction opens a sentence or a clause with one of these words. Quotations are passed over.
_VERBS = (
    "add|annotate|ask|attach|build|call|change|check|choose|compare|correct|declare|define|delete|derive|draw|edit|"
    "export|feed|get|give|go|install|interpolate|join|keep|leave|let|look|make|measure|merge|name|pass|put|raise|read|"
    "reduce|remove|rename|replace|resample|restore|round|save|set|shorten|smooth|split|start|stiffen|tell|unpack|"
    "upgrade|use|wrap|write|(?:it|they) must"
)
_INSTRUCTION = (
    r"""(?<!\w)(?:'[^']*'|"[^"]*")"""
    rf"|(?:[.?;]|, so) (?P<remedy>(?i:(?:(?:if|for|to) [^,]*, |either )?(?:{_VERBS}))[ ,](?s:.+))"
)


@dataclasses.dataclass(frozen=True)
class Code:
    """A piece of a message that only makes sense in Python, such as the keyword `dt=` or a call.

    Another interface looks up its own words for it by `name`, which by default is the text without a final `=`.
    A `value` follows the text, whichever words are used.
    """

    text: str
    value: str = ""
    name: str = ""

    def __str__(self) -> str:
        return self.text + self.value

    def worded(self, words: Mapping[str, str]) -> "Code | str":
        found = words.get(self.name or self.text.removesuffix("="))
        return self if found is None else f"{found} {self.value}" if self.value else found


class Message:
    """Text that is joined from `parts`: plain text, `Code` and other messages.

    `block` and `parameter` name what the message is about. `remedy` is its end, from the first instruction on, so a
    message that states a cause and then says what to do need not mark it. A `remedy` that is given is appended.
    An error among the parts hands on all three, which is how an error is put in a context: `Error(f"{path}: ", error)`.
    """

    def __init__(
        self, *parts: object, block: str | None = None, parameter: str | None = None, remedy: str | None = None
    ) -> None:
        self.pieces: list[Code | str] = []
        self.block, self.parameter, self.remedy = block, parameter, remedy or None
        start, inherited = 0, None
        for part in (*parts, f" {remedy}") if remedy else parts:
            self.pieces += part.pieces if isinstance(part, Message) else [part if isinstance(part, Code) else str(part)]
            if isinstance(part, Error):
                self.block, self.parameter = self.block or part.block, self.parameter or part.parameter
                start, inherited = len(str(self)), part.remedy
        self.args: tuple[Any, ...] = (text := str(self),)
        if not remedy:  # a context may hold any text, such as a path, so the search starts at the error's full stop
            self.remedy = inherited + text[start:] if inherited else _instruction(text[max(start - 1, 0) :])

    def __str__(self) -> str:
        return "".join(map(str, self.pieces))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self.args), vars(self)

    def worded(self, words: Mapping[str, str]) -> "Message":
        """The same message with `words` in place of the code that they name. Plain text stays as it is."""
        pieces = (piece.worded(words) if isinstance(piece, Code) else piece for piece in self.pieces)
        return Message(*pieces, block=self.block, parameter=self.parameter)


def _instruction(text: str) -> str | None:
    return next((match["remedy"] for match in re.finditer(_INSTRUCTION, text) if match["remedy"]), None)


def _restored(kind: type[Message], args: tuple[Any, ...]) -> Message:
    """Unpickling skips the constructor, since a subclass's may take other arguments or add to the text."""
    message = kind.__new__(kind)
    message.args = args
    return message


class Error(Message, Exception):
    """A mistake in a model, a signal, a file or a call. The message names the cause and the remedy.

    The attributes `block`, `parameter` and `remedy` hold those parts of it, or None where they do not apply.
    """


class Caution(Message, UserWarning):
    """A result that was computed as asked but needs care, such as a chaotic response."""


def caution(*parts: object) -> None:
    """Warn, pointing at the user's line."""
    level, frame, package = 1, sys._getframe(), os.path.dirname(__file__) + os.sep
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(Caution(*parts), stacklevel=level)


def unknown(what: str, name: object, known: Iterable[str], where: str = "", block: str | None = None) -> Error:
    """The error for a name that is not among `known`, with the nearest match."""
    options = [option for option in known if option != name]
    folded = {option.lower(): option for option in options}
    close = difflib.get_close_matches(str(name).lower(), folded, n=1, cutoff=0.5)
    hints = [f"Did you mean {folded[close[0]]!r}?"] if close else []
    if options and (len(options) <= 12 or not close):
        hints.append(f"Choose from: {', '.join(options[:12])}{', ...' if len(options) > 12 else '.'}")
    parameter = str(name) if what in ("parameter", "keyword") else None
    cause = f"{where}{': ' if where else ''}unknown {what} {name!r}."
    return Error(cause, block=block, parameter=parameter, remedy=" ".join(hints))


def untraceable(name: str) -> Error:
    """The error for a value that JAX is tracing. Its plain value would give a derivative of zero."""
    return Error(
        f"{name} got a value that JAX is tracing, but jax.grad, jit and vmap cannot see into a simulation "
        "this way. Give plain numbers, and use differentiable for a run as a JAX function of its parameters."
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
                        f"{name}: unknown keyword 'rtol'. Give it to the solver, as in solver=Auto(rtol=1e-6).",
                        parameter=key,
                    ) from None
                if key not in accepted:
                    raise unknown("keyword", key, accepted, name) from None
            problem = str(error).partition("() ")[2]
            raise Error(f"{name} {problem}. Its arguments are: {', '.join(accepted)}.") from None

    return checked


def _refused(name: str, problem: str) -> Error:
    """The error for a value. Its `name` may start with its owner's, as in "Sine: hz"."""
    own = name.rpartition(": ")[2]
    return Error(f"{name} {problem}", parameter=own if own.isidentifier() else None)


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
            raise _refused(name, f"must be a number, not {value!r:.60}.")
        value = math.inf if isinstance(value, int) and abs(value) > sys.float_info.max else float(value)
    if not math.isfinite(value):
        raise _refused(name, f"is {'NaN' if math.isnan(value) else value}; give a finite number.")
    if above is not None and value <= above:
        raise _refused(name, f"is {value:g}; it must be {'positive' if above == 0 else f'greater than {above:g}'}.")
    if least is not None and value < least:
        raise _refused(name, f"is {value:g}; it must be at least {least:g}.")
    return value


def count(value: Any, name: str, *, least: int = 1) -> int:
    """`value` as a whole number no less than `least`."""
    if number(value, name, least=least) != int(value):
        raise _refused(name, f"is {value}; it must be a whole number.")
    return int(value)
