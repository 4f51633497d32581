"""`validate`: a block on data that had no part in learning or choosing it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.errors import number, strict
from swaygraph.identification.drive import as_element
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.noise import Score, score
from swaygraph.identification.samples import timed_tests
from swaygraph.signals.measurement import Measurement
from swaygraph.studies.tables import table


def scores(block: Element, tests: Sequence[Measurement]) -> tuple[Score, ...]:
    return tuple(score(test, free_run(block, motion_of(test))) for test in tests)


@dataclasses.dataclass(frozen=True, repr=False)
class Validation:
    scores: tuple[Score, ...]
    """For each measurement: its `error` (NRMSE), its noise `floor`, and the `excess` of one over the other."""
    outside: tuple[float, ...]
    """For each measurement, the share of its samples that lie outside the block's training range."""
    tolerance: float

    @property
    def error(self) -> float:
        """The worst NRMSE."""
        return max(each.error for each in self.scores)

    @property
    def passed(self) -> bool:
        return all(each.excess <= self.tolerance for each in self.scores)

    def __repr__(self) -> str:
        rows = [(i + 1, *each, f"{share:.1%}") for i, (each, share) in enumerate(zip(self.scores, self.outside))]
        headings = "measurement", "NRMSE", "noise floor", "above it", "outside training range"
        return (
            f"{table(headings, rows)}\n{'Within' if self.passed else 'Not within'} the tolerance of {self.tolerance:g}."
        )


@strict
def validate(block: Element, data: Measurement | Sequence[Measurement], tolerance: float = 0.01) -> Validation:
    """Score a block on independent measurements. A campaign's own error flatters it, since the test set picked it."""
    block, tests = as_element(block, "validate"), timed_tests(data, "validate: data")
    tolerance, bounds = number(tolerance, "validate: tolerance", above=0), getattr(block, "trained_range", None)
    return Validation(scores(block, tests), tuple(_outside(test, bounds) for test in tests), tolerance)


def _outside(test: Measurement, bounds: Any) -> float:
    if bounds is None:
        return 0.0
    states = np.column_stack([test.d, test.v])
    return float(((states < bounds[:2, 0]) | (states > bounds[:2, 1])).any(axis=1).mean())
