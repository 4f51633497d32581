"""Tables in long form, whose rows belong in turn to several sensors or specimens."""

import re

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.layout import is_number
from swaygraph.signals.readers.table import Column, Table
from swaygraph.signals.units import recognised

_ROWS = 2000  # this many are looked at in the start, the middle and the end of a table
_SOURCE = (
    r"^(id|(sensor|ch|chan|channel|specimen|device|node|station|ga[u]?ge|axis|component|dof|floor|store?y|test|run)"
    r"[ _]?(id|#|no\.?|nr\.?|num(ber)?|index)?)$"
)


def check_not_long(table: Table, clock: Column | None) -> None:
    """Refuse a table in which a column shares out the rows among several series.

    The times cannot show this alone, since rounded times repeat too. Labels that take turns must be words, stand under
    a heading such as "Sensor", or separate values that otherwise jump from row to row.
    """
    for column in table.columns:
        if column is clock or recognised(column.unit):
            continue
        size = len(column.cells) or len(column.load())
        for start in sorted({0, max(size - _ROWS, 0) // 2, max(size - _ROWS, 0)}):
            rows = slice(start, start + _ROWS)
            labels = np.char.strip(np.array(column.cells[rows], str)) if column.cells else column.load()[rows]
            names, codes = np.unique(labels, return_inverse=True)
            if not 2 <= len(names) <= len(labels) / 3:
                continue
            times = clock.load()[rows] if clock and len(clock.load()) == size else None
            if not (_cycle(codes, len(names)) or (times is not None and _share_times(codes, times))):
                continue
            worded = bool(column.cells) and sum(bool(re.search(r"\w", x)) and not is_number(x) for x in names) > 1
            others = (one.load() for one in table.columns if one not in (column, clock) and not one.called(_SOURCE))
            if worded or column.called(_SOURCE) or any(len(x) == size and _jump(x[rows], codes) for x in others):
                shown = ", ".join(str(name)[:20].removesuffix(".0") for name in names[:4])
                raise Error(
                    f"it is in long form: column {column.heading or table.columns.index(column)!r} shares out the "
                    f"rows among {len(names)} series ({shown}{', ...' if len(names) > 4 else ''}). Save the rows of "
                    "each in a file of its own, or pivot the table so that each has its own column. If the rows are "
                    "one series, delete that column."
                )
    if clock and (count := _turns(table, clock)):
        raise Error(
            f"each of its times comes {count} times, with values that belong in turn to {count} series. "
            "Give each series a column or a file of its own."
        )


def _turns(table: Table, clock: Column) -> int:
    """The number of series that share each time without labels, or 0 if the rows run on as one series."""
    runs = np.diff(np.flatnonzero(np.diff(clock.load()[:_ROWS])))
    if len(runs) < 5 or (count := int(np.median(runs))) < 2 or np.mean(runs == count) < 0.9:
        return 0
    others = (one.load() for one in table.columns if one is not clock and len(one.load()) == len(clock.load()))
    turns = (np.abs(np.diff(x)).mean() > 1.5 * np.abs(x[count:] - x[:-count]).mean() > 0 for x in others)
    return count if any(turns) else 0


def _cycle(codes: np.ndarray, count: int) -> bool:
    """Whether the `count` labels come round in turn, but for a lost row here and there."""
    order = np.argsort(codes, kind="stable")
    waits = np.diff(order)[np.diff(codes[order]) == 0]
    return bool(np.mean(waits == count) > 0.7 and np.mean(waits == 1) < 0.15)


def _share_times(codes: np.ndarray, times: np.ndarray) -> bool:
    """Whether rows at nearly the same time differ in their labels, one of which is there at most times."""
    steps = np.diff(times)
    close = np.abs(steps) < 0.5 * steps.mean()
    changes = np.diff(codes)[close] != 0
    return bool(len(changes) >= 3 and changes.mean() > 0.95 and np.bincount(codes).max() > 0.7 * (~close).sum())


def _jump(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the values jump from row to row, but run smoothly through the rows of each label."""
    order = np.argsort(codes, kind="stable")
    within = np.abs(np.diff(values[order]))[np.diff(codes[order]) == 0]
    across = np.abs(np.diff(values))[np.diff(codes) != 0]
    return bool(across.mean() > max(2 * within.mean(), 0.3 * values.std()) and within.any())
