"""Parameters whose sign decides whether a hysteresis loop takes energy in or gives it out."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from swaygraph.errors import Error, number

_report: contextvars.ContextVar[Callable[[str], None] | None] = contextvars.ContextVar("report", default=None)


@contextlib.contextmanager
def tolerating(report: Callable[[str], None]) -> Iterator[None]:
    """Let blocks that create energy be built, and `report` each fault. A stored block must always open."""
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


def _dissipative(value: Any, name: str) -> float:
    if (value := number(value, name)) < 0:
        fault = f"{name} is {value:g}, so its loops run backward and create energy; it must be at least 0."
        if (report := _report.get()) is None:
            raise Error(fault)
        report(fault)
    return value


Dissipative = Annotated[float, _dissipative]
