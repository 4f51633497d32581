"""All that a pass needs in order to go on from some time, in the layout of one plan."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np


class Past(NamedTuple):
    """What a multistep method remembers. It holds only for the same method with the same `key`."""

    key: Any
    rates: np.ndarray
    lines: np.ndarray
    """Each source's value and slope at the end of the last interval."""


@dataclasses.dataclass(frozen=True)
class Snapshot:
    values: np.ndarray
    """The kept part of the work array, as (places, cases). A tick at this very time has yet to act."""
    time: float = 0.0
    origins: Mapping[tuple[str, bytes], float] | None = None
    """For each input that was acting, by its port and its waveform's digest: the time from which it counts. None at
    the start of a first run."""
    slots: np.ndarray | None = None
    """The part of the delays' ring that has yet to come out; see `driver/delays.py`."""
    scale: np.ndarray | None = None
    """What errors were measured against."""
    past: Past | None = None
    carried: np.ndarray | None = None
    """What a `Simulator` carries from step to step; see `driver/stepwise.py`."""
    source: Callable[[Any], "Snapshot"] | None = None
    """Gives the same start for another plan, where it came from a state and this plan is reduced."""
