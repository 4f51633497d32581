"""What goes into and comes out of solving many cases of one model."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swaygraph.solvers.driver.travel import TRAVEL

STATUSES = ("ok", "limit", "diverged", "failed", "chaotic")
OK, LIMIT, DIVERGENT, FAILED, CHAOTIC = range(len(STATUSES))
_ALIASED = 0.01


class Drive(NamedTuple):
    """One loading, as `simulate` takes it. `tail` adds seconds of free vibration."""

    ground: Any = None
    forces: Any = None
    duration: float | None = None
    dt: float | None = None
    tail: float = 0.0

    def scaled(self, factor: float) -> "Drive":
        def each(signals: Any) -> Any:
            if isinstance(signals, Mapping):
                return {name: signal.scaled(factor) for name, signal in signals.items()}
            return None if signals is None else signals.scaled(factor)

        return self._replace(ground=each(self.ground), forces=each(self.forces))


@dataclasses.dataclass(frozen=True)
class Wanted:
    """The ports to keep something of. A case ends when a port's magnitude passes its limit."""

    peaks: Sequence[str] = ()
    at_samples: bool = False
    rms: Sequence[str] = ()
    finals: Sequence[str] = ()
    histories: Sequence[str] = ()
    limits: Mapping[str, float] = dataclasses.field(default_factory=dict)

    @property
    def ports(self) -> list[str]:
        return [*self.peaks, *self.rms, *self.finals, *self.histories, *self.limits]


class Outcome:
    """`peaks`, `rms` and `finals` are (cases, ports), up to the time `ended`.

    They are NaN where a case failed. Where it diverged, the first two are infinite.
    """

    def __init__(self, count: int, wanted: Wanted) -> None:
        self.status = np.full(count, FAILED, dtype=np.int8)
        self.ended = np.full(count, np.nan)
        self.travel = np.full((count, TRAVEL), np.nan)
        self.peaks, self.rms, self.finals = (
            np.full((count, len(ports)), np.nan) for ports in (wanted.peaks, wanted.rms, wanted.finals)
        )
        self.times = [np.zeros(0)] * count
        self.histories = [np.zeros((0, len(wanted.histories)))] * count
        """For each case, an array (times, ports)."""

    def unalias(self, cases: np.ndarray | int, integrals: np.ndarray) -> None:
        """Where the output times misjudge an RMS, take it from the integral of the port's square."""
        true = np.sqrt(integrals / np.maximum(self.ended[cases, None], 1e-300))
        self.rms[cases] = np.where(np.abs(self.rms[cases] - true) > _ALIASED * true, true, self.rms[cases])

    def discard(self, cases: np.ndarray, status: int) -> None:
        """Mark cases as `DIVERGENT` or `FAILED`."""
        self.status[cases], self.finals[cases] = status, np.nan
        self.peaks[cases] = self.rms[cases] = np.inf if status == DIVERGENT else np.nan
        if status == FAILED:
            self.ended[cases] = np.nan
        for case in cases:
            self.times[case], self.histories[case] = self.times[case][:0], self.histories[case][:0]
