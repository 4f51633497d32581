"""`Strategy`: what chooses the next experiment, and what it may see."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from swaygraph.errors import Error
from swaygraph.identification.belief import Belief
from swaygraph.identification.duty import Duty
from swaygraph.identification.experiment import Experiment
from swaygraph.identification.plugin import Plugin
from swaygraph.identification.space import Space
from swaygraph.signals.measurement import Measurement


class Exhausted(Error):
    """A strategy has no experiment left to propose."""


@dataclasses.dataclass(frozen=True)
class Situation:
    """All that a strategy sees of a campaign. The specimen is no part of it."""

    space: Space
    tests: Sequence[Measurement]
    """There are none with a duty."""
    mass: float | None
    """None where the rig imposes the displacement."""
    limits: Mapping[str, float]
    experiments: Sequence[Experiment]
    max_experiments: int
    seed: int
    duty: Duty | None = None
    blind: bool = False
    """Whether the forces of the tests must be left unread."""
    belief: Callable[[], Belief | None] = lambda: None
    """What the campaign holds possible, if it has learned that from all its measurements."""


class Strategy(Plugin):
    """A subclass annotates its settings, as a dataclass does, and writes `propose`."""

    pooled: ClassVar[bool] = False
    """Whether the learner gets all measurements so far, or the last alone, unless the campaign says otherwise."""
    patience: ClassVar[Any] = None
    """How many experiments without progress make a plateau, unless the campaign says otherwise."""

    def propose(self, situation: Situation) -> np.ndarray:
        """The next point of the unit box. It depends on the situation alone, so that a campaign can resume."""
        raise NotImplementedError
