"""Running a plain Python function on symbols, through every branch of its `if`s."""

import contextvars
import dis
import functools
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.laws.expression import Expr, decide, expression, node

MAX_PATHS = 256
MAX_CONDITIONS = 64
_LIBRARIES = tuple(os.path.dirname(path) + os.sep for path in (os.path.dirname(__file__), np.__file__))

refusals: contextvars.ContextVar[list[tuple[Exception, str]] | None] = contextvars.ContextVar("refusals", default=None)
"""While a law is being traced: what its symbols have refused to do, and at which line."""


def trace(law: Callable[[], Any], name: str) -> tuple[Expr, ...]:
    """What `law()` returns, a value or a sequence of them, as expressions. Each `if` becomes a `where`."""
    paths = 0
    refused: list[tuple[Exception, str]] = []

    def explore(known: dict[int, bool]) -> tuple[Expr, ...]:
        """Follow the path on which all conditions outside `known` hold, then the alternative to each."""
        nonlocal paths
        paths += 1
        answers, met = dict(known), []

        def answer(condition: Expr) -> bool:
            if id(condition) not in answers:
                if paths > MAX_PATHS or len(answers) > MAX_CONDITIONS:
                    raise TypeError("it branches too often; use np.where, and give each loop a fixed count")
                met.append((condition, dict(answers)))
                answers[id(condition)] = True
            return answers[id(condition)]

        decide.set(answer)
        values = tuple(map(expression, results(law())))
        for condition, before in reversed(met):
            others = explore({**before, id(condition): False})
            if len(others) != len(values):
                raise TypeError("its branches return different numbers of values")
            values = tuple(node("where", condition, a, b) for a, b in zip(values, others))
        return values

    def run() -> tuple[Expr, ...]:
        refusals.set(refused)
        return explore({})

    try:
        values = contextvars.copy_context().run(run)
    except Exception as error:
        refused.append(_explained(error))
    if refused:
        reason, line = refused[0]
        raise Error(f"{name} cannot be compiled: {str(reason).rstrip('.')}.{line}")
    return values


def results(returned: Any) -> list[Any]:
    """What a law returned, as a list of values."""
    if returned is None:
        raise TypeError("it returns nothing on some path")
    several = isinstance(returned, tuple | list) or (isinstance(returned, np.ndarray) and returned.ndim)
    return [item[()] if isinstance(item, np.ndarray) else item for item in (returned if several else [returned])]


def refusing(function: Callable[..., Any]) -> Callable[..., Any]:
    """An error from `function` fails the trace even if the law catches it, since on floats there might be none."""

    @functools.wraps(function)
    def recorded(*args: Any, **options: Any) -> Any:
        try:
            return function(*args, **options)
        except Exception as error:
            if (refused := refusals.get()) is not None:
                refused.append((error, place(sys._getframe())))
            raise

    return recorded


def is_users(filename: str) -> bool:
    return not filename.startswith(_LIBRARIES)


def _frames(frame: FrameType | None) -> Iterator[FrameType]:
    """The user's functions that are running in this trace, innermost first."""
    while frame and frame.f_code is not trace.__code__:
        if is_users(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def in_try() -> bool:
    """Whether the law is inside a `try` statement."""
    return any(frame.f_lasti in span for frame in _frames(sys._getframe()) for span in _tried(frame.f_code))


@functools.lru_cache(maxsize=1024)
def _tried(code: CodeType) -> list[range]:
    """The instructions whose errors go to a handler; none if all of the handlers belong to `with` statements."""
    bytecode: Any = dis.Bytecode(code)
    names = [instruction.opname for instruction in bytecode]
    if names.count("PUSH_EXC_INFO") == names.count("WITH_EXCEPT_START"):
        return []
    return [range(entry.start, entry.end) for entry in bytecode.exception_entries]


def place(frame: FrameType) -> str:
    """The user's line that is running."""
    return _shown(traceback.extract_stack(next(_frames(frame), frame), limit=1))


def _explained(error: Exception) -> tuple[Exception, str]:
    """The reason to give for an error, and the user's line that was running."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
    jax = tuple(folder + os.sep for folder in getattr(sys.modules.get("jax"), "__path__", ()))
    outside = [frame for frame in frames if not frame.filename.startswith(jax)]
    if len(outside) < len(frames):
        error = TypeError("it uses JAX's functions, arrays or a value that JAX is tracing; use NumPy and plain numbers")
    return error, _shown(outside)


def _shown(frames: list[traceback.FrameSummary]) -> str:
    return f'\n  File "{frames[-1].filename}", line {frames[-1].lineno}\n    {frames[-1].line}' if frames else ""
