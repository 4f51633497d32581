"""A count and a step that are written just as the samples are, so that only their values give them away."""

import functools

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.first_row import continues, jump
from swaygraph.signals.readers.notes import stated_step
from swaygraph.signals.readers.table import Table

_FEWEST = 12  # rows, below which a count cannot be told from a sample
_LONGEST = 4  # numbers above a single column


def take_preamble(table: Table) -> None:
    """Move a count and a step from the top of the columns to the header. Numbers that only may be so are an error."""
    columns = table.columns
    if not columns or "NPTS=" in table.notes or any(column.clock or column.cells for column in columns):
        return
    if len(columns) > 1 and all(column.name for column in columns):
        return
    series = [column.load() for column in columns]
    if len(set(map(len, series))) > 1 or len(series[0]) < _FEWEST + _LONGEST:
        return
    rows, size, others = _above_one(series[0]) if len(series) == 1 else _above_several(series)
    if not rows:
        if len(series) == 1 and not table.foreign:
            _check_end(series[0])
        return
    if len(others) > 1 or not all(map(is_step, others)):
        raise _doubt([size, *others])
    for column, values in zip(columns, series):
        column.load = functools.partial(np.ascontiguousarray, values[rows:])
        column.place = functools.partial(lambda place, row: place(row + rows), column.place)
    if others:
        step = stated_step(f"DT={others[0]:.7g}")
        stated = columns[0].step or table.step
        if stated.dt and step.contradicts(stated.dt):
            raise _doubt([size, *others])
        if not stated.dt:
            table.step = step
            for column in columns:
                column.step = None


def is_step(value: float) -> bool:
    """Whether a number is a round part of a second, or the step of a whole rate."""
    if not 1e-7 < value < 1:
        return False
    return abs(value / float(f"{value:.1e}") - 1) < 1e-6 or abs(value * round(1 / value) - 1) < 1e-6


def _above_one(values: np.ndarray) -> tuple[int, float, list[float]]:
    """How many numbers head a column, the count among them, and the others."""
    for rows in range(1, _LONGEST + 1):
        head, body = values[:rows].tolist(), values[rows:]
        if len(body) in head and _is_apart(len(body), body):
            head.remove(len(body))
            return rows, len(body), head
    for i, value in enumerate(values[:2].tolist()):
        if value % 1 == 0 and value > len(values) - _LONGEST and _is_apart(value, body := values[2:]):
            fractions = np.mean(body % 1 != 0) > 0.5
            fractions &= not continues(value, values[i + 1 :])
            if fractions and (value > 10 * np.abs(body).max() or is_step(values[1 - i])):
                raise _doubt(values[: i + 1].tolist())
    if _is_lone_step(values[0], values[1:]):
        raise _doubt(values[:1].tolist())
    return 0, 0, []


def _check_end(values: np.ndarray) -> None:
    if values[-1] == len(values) - 1 > 10 * np.abs(values[:-1]).max() and _is_apart(values[-1], values[-2::-1]):
        raise Error(f"its last number, {values[-1]:.0f}, is the count of those above it, and so no sample. Delete it.")


def _above_several(series: list[np.ndarray]) -> tuple[int, float, list[float]]:
    """The same for a first row, which zeros may fill."""
    head, rows, width = [float(values[0]) for values in series], len(series[0]) - 1, len(series)
    for j, value in enumerate(head[:2]):
        if value in (rows, rows * width) and _is_apart(value, series[j][1:]):
            return 1, value, [other for i, other in enumerate(head) if other and i != j]
    return 0, 0, []


def _is_apart(value: float, below: np.ndarray) -> bool:
    """Whether a number is far from the start of a series that moves, and does not lead into it."""
    return bool(np.ptp(below) > 0 and jump(value, below) > 4 and not continues(value, below))


def _is_lone_step(value: float, below: np.ndarray) -> bool:
    """Whether a number is a usual step, with three digits fewer than the samples that it does not lead into."""
    if not (1e-4 <= value <= 0.1 and value == float(f"{value:.0e}")):
        return False
    scaled = below[:1000] * 10.0 ** (2 - np.floor(np.log10(value)))
    rough = np.mean(np.abs(scaled - np.round(scaled)) > 0.01) > 0.8
    return bool(rough and abs(value * round(1 / value) - 1) < 1e-6 and not continues(value, below))


def _doubt(numbers: list[float]) -> Error:
    return Error(
        f"it starts with {', '.join(f'{number:.10g}' for number in numbers)}, unlike the numbers below. That may be a "
        "step, a factor or the count of a file that is truncated. If so, delete it. If those are samples, save them "
        "beside their times, under a line of headings."
    )
