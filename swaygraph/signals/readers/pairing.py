"""Which of several time columns belongs to a series, and whether two series were sampled together."""

import re

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.clock import rises, stated_size
from swaygraph.signals.readers.names import words_of
from swaygraph.signals.readers.stamps import elapsed
from swaygraph.signals.readers.table import Column
from swaygraph.signals.units import seconds

_SKEW = 0.05
"""The share of a step by which samples may be apart and still count as simultaneous."""


def clocks_of(column: Column, clocks: list[Column], columns: list[Column]) -> list[Column]:
    """The time columns that may be those of one series, the likeliest first.

    A series has its own times, or those named after it, or else the nearest before it; or after it, in a table that
    puts each time column after its series.
    """
    if column.clock or len(clocks) < 2:
        return [column.clock] if column.clock else clocks
    best = clocks[0]
    places = {
        one: next(j for j, own in enumerate(columns) if own is one or own.place is one.place is not Column.place)
        for one in clocks
    }
    rivals = [one for one in clocks if _stem(one) == _stem(best) or _kind(one) == _kind(best)]
    if named := [one for one in rivals if _stem(one) - {"time"} and _stem(one) - {"time"} <= _stem(column)]:
        return named[:1]
    trailing = min(places.values()) > 0 and len(columns) - 1 in [
        places[one] for one in rivals if one is not best and _stem(one) == _stem(best)
    ]
    at, step = columns.index(column), 1 if trailing else -1
    taken = set(places.values())
    side = [one for one in rivals if (places[one] - at) * step > 0]
    if not side:
        return [best]
    end = nearest = min((places[one] for one in side), key=lambda j: abs(j - at))
    while end + step in taken:
        end += step
    first, *others = [one for one in side if min(nearest, end) <= places[one] <= max(nearest, end)]
    return [
        first,
        *(one for one in others if _stem(one) == _stem(first) and stated_size(one) in (None, stated_size(first))),
    ]


def check_one_clock(column: Column, clocks: list[Column], columns: list[Column], spare: list[Column]) -> None:
    """Refuse a series in a table without names, such as "t a t b", if the `spare` column before it has other times."""
    at = columns.index(column)
    if column.heading or len(clocks) != 1 or at < 3 or at % 2 == 0 or len(columns) % 2:
        return
    before = columns[at - 1]
    if before in spare and all(rises(one.load()) for one in columns[::2]) and not same_times(clocks[0], before):
        raise Error(
            f"column {at - 1} rises as times do and differs from column 0, so either may hold the times of column "
            f"{at}. Add a line of column names."
        )


def simultaneous(one: Column, other: Column, clocks: list[Column], columns: list[Column], step: float) -> bool:
    """Whether two series, whose samples are about `step` seconds apart, start together and keep the same times."""
    if abs(_lag(one, other)) > _SKEW * step:
        return False
    own, others = clocks_of(one, clocks, columns), clocks_of(other, clocks, columns)
    if not (own and others):
        return not (own or others)
    return all(same_times(own[0], clock) for clock in own[1:] + others)


def same_times(one: Column, other: Column) -> bool:
    if one is other:
        return True
    sizes = stated_size(one), stated_size(other)
    times = one.load() * (sizes[0] or sizes[1] or 1)
    others = other.load() * (sizes[1] or sizes[0] or 1) + _lag(one, other)
    if len(times) != len(others) or len(times) < 2:
        return False
    return np.allclose(times, others, rtol=0, atol=_SKEW * abs(np.nanmean(np.diff(times))), equal_nan=True)


def _lag(one: Column, other: Column) -> float:
    """The seconds by which `other` starts later, or 0 if the file does not say."""
    stamps = elapsed([one.start, other.start]) if one.start and other.start else None
    return 0.0 if stamps is None else float(np.nan_to_num(stamps[1]))


def _stem(column: Column) -> set[str]:
    """The words of a name without its numbers, letters and units, so that "Time 2" and "Time (s).1" are "time"."""
    words = re.findall(r"[^\W\d]{2,}", words_of(column.name))
    return {word for word in words if not seconds(word)}


def _kind(clock: Column) -> tuple[bool, bool]:
    """Whether the times are written as dates, and whether they count from a date. Such a clock has another origin."""
    return clock.stamps() is not None, bool(clock.load()[0] > 6e8)
