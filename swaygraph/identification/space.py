"""`Space`: the excitations that a campaign may choose from."""

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from swaygraph.errors import Code, Error, number, strict, unknown
from swaygraph.identification.rigs import Input, as_input
from swaygraph.signals.waveform import Waveform, waveform

_INPUTS = ("voltage",)


class Space:
    """A kind of excitation and its parameters: a pair (low, high) is a range to search; anything else is fixed.

    The kind is `Sine`, `Chirp`, `Multisine`, `APRBS` or a function that returns a signal. It may also be a record or
    any other signal, whose one parameter is `scale`, as in `Space(el_centro(), scale=(1, 20))`.

    `voltage` goes to the specimen: a range from which each experiment holds one level, a fixed level, or a signal.
    """

    @strict
    def __init__(self, kind: Callable[..., Waveform] | Waveform, **parameters: Any) -> None:
        if not callable(kind):
            raise Error(f"Space takes a kind of excitation, such as Sine, or a record, not {kind!r:.60}.")
        self.kind = kind
        self.name = repr(kind) if isinstance(kind, Waveform) else getattr(kind, "__name__", type(kind).__name__)
        accepted = inspect.signature(self._maker).parameters
        self.fed = [name for name in _INPUTS if name in parameters and name not in accepted]
        """The parameters that are inputs of the specimen."""
        if not any(each.kind is each.VAR_KEYWORD for each in accepted.values()):
            for name in parameters:
                if name not in (*accepted, *self.fed):
                    raise unknown("parameter", name, [*accepted, *_INPUTS], f"Space of {self.name}")
            for name, each in accepted.items():
                if name not in parameters and each.default is each.empty:
                    raise Error(
                        f"Space of {self.name} needs {name}=, as a value or as a range ", Code("(low, high)"), "."
                    )
        self.ranges = {name: _range(value, name) for name, value in parameters.items() if _is_pair(value)}
        self.fixed = {name: value for name, value in parameters.items() if name not in self.ranges}
        if not self.ranges:
            raise Error(
                f"Space of {self.name}: nothing is left to search. Give a parameter a range ", Code("(low, high)"), "."
            )
        self._whole = {name for name, each in accepted.items() if each.annotation in (int, "int")}
        for corner in (0.0, 1.0):
            self.excitation(values := self.at(np.full(len(self.ranges), corner)))
            self.inputs(values)

    @property
    def _maker(self) -> Callable[..., Waveform]:
        kind = self.kind
        return (lambda scale: kind.scaled(scale)) if isinstance(kind, Waveform) else kind

    def at(self, point: np.ndarray) -> dict[str, float]:
        """The searched parameters at a point of the unit box."""
        found = {
            name: min(high, low + float(share) * (high - low))
            for (name, (low, high)), share in zip(self.ranges.items(), point)
        }
        return {name: round(value) if name in self._whole else value for name, value in found.items()}

    def excitation(self, parameters: Mapping[str, float]) -> Waveform:
        """The excitation with these values of the searched parameters."""
        given = {name: value for name, value in {**self.fixed, **parameters}.items() if name not in self.fed}
        made = waveform(self._maker(**given), f"Space: what {self.name} returns")
        if not math.isfinite(made.pieces.end):
            raise Error(f"Space: a {type(made).__name__} never ends. Use an excitation with a duration.")
        return made

    def inputs(self, parameters: Mapping[str, float]) -> dict[str, Input]:
        """What the specimen is fed with these values of the searched parameters."""
        return {name: as_input({**self.fixed, **parameters}[name], f"Space: {name}") for name in self.fed}

    def __repr__(self) -> str:
        ranges = [f"{name}=({low:g}, {high:g})" for name, (low, high) in self.ranges.items()]
        return f"Space({', '.join([self.name, *ranges, *(f'{name}={value!r}' for name, value in self.fixed.items())])})"


def _is_pair(value: Any) -> bool:
    return value.shape == (2,) if isinstance(value, np.ndarray) else isinstance(value, tuple | list) and len(value) == 2


def _range(pair: Any, name: str) -> tuple[float, float]:
    low, high = (number(end, f"Space: each end of {name}") for end in pair)
    if low >= high:
        raise Error(f"Space: {name} is ({low:g}, {high:g}). Give the lower end first, or one number to fix it.")
    return low, high
