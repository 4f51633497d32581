"""Which cases a sweep has, and the order in which they run. Nothing here is stored case by case."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.structure.support import Support
from swaygraph.errors import Code, Error, unknown
from swaygraph.graphs.model import Model
from swaygraph.studies.arguments import numbers
from swaygraph.studies.sweeps.suite import Suite

RECORD, SCALE, SAMPLE = "record", "scale", "sample"
Columns = dict[str, np.ndarray]


class Cases(NamedTuple):
    """Some cases: their places in the flattened result, and what each one runs."""

    places: np.ndarray
    records: np.ndarray
    scales: np.ndarray
    parameters: Columns


class CaseGrid:
    """`axes` maps each dimension to the columns that vary along it; a "record" column holds indices into the suite."""

    def __init__(self, model: Model, suite: Suite, scales: Any, gridded: Columns, paired: Columns) -> None:
        paired = {name: _indices(values, suite) if name == RECORD else values for name, values in paired.items()}
        if len({len(values) for values in paired.values()}) > 1:
            sizes = ", ".join(f"{len(values)} for {name}" for name, values in paired.items())
            raise Error(f"samples are paired, so they must be equally many; there are {sizes}.")
        if scales is not None and SCALE in paired:
            raise Error("The scale is given twice, in ", Code("scales="), " and in samples=. Keep one.")
        self.axes: dict[str, Columns] = {}
        if suite.labels and RECORD not in paired:
            self.axes[RECORD] = {RECORD: np.arange(len(suite.labels))}
        if SCALE not in paired:
            self.axes[SCALE] = {SCALE: numbers(1.0 if scales is None else scales, "scales")}
        self.axes |= {name: {name: values} for name, values in gridded.items()}
        self.axes |= {SAMPLE: paired} if paired else {}
        self.swept = [*gridded.items(), *(item for item in paired.items() if item[0] not in (RECORD, SCALE))]
        """(name, values) of each parameter."""
        self.largest = float(np.abs(self.axes.get(SCALE, paired)[SCALE]).max())
        """The largest scale."""
        if (self.axes.get(SCALE, paired)[SCALE] != 1).any():
            _check_scalable(model, suite)
        _check_parameters(model, self.swept)
        self.shape = tuple(len(next(iter(axis.values()))) for axis in self.axes.values())
        self.size = math.prod(self.shape)
        self._orders = {  # records of like length share a vector, and the longest go first
            dimension: np.argsort(-suite.steps[axis[RECORD]], kind="stable")
            for dimension, axis in self.axes.items()
            if RECORD in axis
        }

    def cases(self, start: int, stop: int) -> Cases:
        """Those from `start` to `stop`, in the order of running."""
        indices, values = [], Columns()
        for (dimension, axis), index in zip(self.axes.items(), np.unravel_index(np.arange(start, stop), self.shape)):
            indices.append(self._orders[dimension][index] if dimension in self._orders else index)
            values |= {name: column[indices[-1]] for name, column in axis.items()}
        records = values.pop(RECORD, np.zeros(stop - start, dtype=int))
        return Cases(np.asarray(np.ravel_multi_index(indices, self.shape)), records, values.pop(SCALE), values)


def columns(table: Any, argument: str) -> Columns:
    """The values by name, from a mapping or a data frame."""
    if table is not None and not hasattr(table, "keys"):
        raise Error(f"{argument} must map names to lists of values, as in {argument}={{'tmd.k': [30, 40]}}.")
    given = {} if table is None else dict(table)
    return {name: v if name == RECORD else numbers(v, f"{argument}[{name!r}]") for name, v in given.items()}


def set_moving(model: Model, swept: Columns) -> Model:
    """The model with the largest of any swept initial conditions, which may be all that moves it."""
    starts = {name: values for name, values in swept.items() if str(name).partition("[")[0].endswith((".x0", ".v0"))}
    return model.with_parameters({name: max(v.tolist(), key=abs) for name, v in starts.items()}) if starts else model


def _check_scalable(model: Model, suite: Suite) -> None:
    """Scales act on the ground motion and the forces alone."""
    for name, block in model.flat().blocks.items():
        if isinstance(block, Support) and block.a is not None:
            raise Error(f"A scale would not reach the record of the Support {name!r}. Scale it, and replace the block.")
    if not any(each is not None for drive in suite.drives for each in drive[:2]):
        raise Error("There is no ground motion or force to scale. Give one, or sweep a parameter of the source.")


def _indices(records: Any, suite: Suite) -> np.ndarray:
    """Samples give labels or, where no label is a number, positions from 0."""
    places: dict[Any, int] = {label: i for i, label in enumerate(suite.labels or ())}
    if not any(isinstance(label, Real) for label in places):
        places |= {i: i for i in range(len(places))}
    try:
        given = np.asarray(records, dtype=object).ravel().tolist()
        return numbers([places[label] for label in given], "samples['record']").astype(int)
    except KeyError as error:
        raise unknown("record", error.args[0], map(str, places), "samples (ground= must list the records)") from None


def _check_parameters(model: Model, swept: list[tuple[str, np.ndarray]]) -> None:
    seen: dict[tuple[str, str], str] = {}
    for name, _ in swept:
        if (full := model.parameter(name)) in seen:
            raise Error(f"{seen[full]!r} and {name!r} are the same parameter. Give it once.")
        seen[full] = name
    for pick in (np.min, np.max) if swept else ():
        model.with_parameters({name: float(pick(values)) for name, values in swept})
