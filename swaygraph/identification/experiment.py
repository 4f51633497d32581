"""One experiment of a campaign."""

import dataclasses
import math
from collections.abc import Mapping

from swaygraph.blocks.element import Element
from swaygraph.identification.noise import Score
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.waveform import Waveform

STATUSES = ("ok", "tripped", "diverged", "failed")


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Experiment:
    """What was asked for, what was measured, and what had been learned after it."""

    number: int
    """From 1."""
    point: tuple[float, ...]
    """Its place in the space, scaled to the unit box."""
    parameters: dict[str, float]
    excitation: Waveform
    status: str = "pending"
    """Once it has run, one of `STATUSES`."""
    message: str = ""
    """What went wrong, if anything did."""
    measurement: Measurement | None = None
    block: Element | None = None
    scores: tuple[Score, ...] = ()
    """The block on each test set."""
    doubts: tuple[float, ...] = ()
    """In each run of a duty. With a test set they are those of the force at small amplitudes, once that is met."""
    inputs: Mapping[str, float | Waveform] = dataclasses.field(default_factory=dict)
    """What the specimen is to be fed meanwhile, such as a voltage."""

    @property
    def doubt(self) -> float:
        """The largest of the `doubts`; infinite if there are none."""
        return max(self.doubts, default=math.inf)

    @property
    def error(self) -> float:
        """The block's NRMSE on the worst test set, or its doubt in a duty; infinite if there is no block."""
        return max((score.error for score in self.scores), default=self.doubt)

    @property
    def excess(self) -> float:
        """The same above the test set's noise floor. The tolerance applies to this."""
        return max((score.excess for score in self.scores), default=self.doubt)

    def __repr__(self) -> str:
        measure = "test error" if self.scores else "doubt"
        outcome = f"{measure} {self.error:.3g}" if self.scores or self.doubts else self.message
        return f"Experiment {self.number} ({self.settings}): {', '.join(filter(None, [self.status, outcome]))}"

    @property
    def settings(self) -> str:
        return ", ".join(f"{name}={value:.4g}" for name, value in self.parameters.items())
