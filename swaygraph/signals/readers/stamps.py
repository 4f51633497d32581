"""Dates and times of day, as seconds."""

import datetime
import re
from collections.abc import Sequence

import numpy as np

DATE = r"\d{1,4}[-/.](?:\d\d?|[A-Za-z]{3})[-/.]\d{1,4}"
_STAMP = re.compile(
    r"(?:(.*?)[ T_])??(\d{1,6}):(\d\d)(?::(\d\d))?([.,]\d{1,30}|:(?:\d{3}){1,3})? ?([AP]M)?(?: ?(?:Z|UTC|GMT))?", re.I
)
"""A colon may also stand before milliseconds. Fewer digits after a third colon may count frames, and are not read."""
DAY = 86_400


def elapsed(cells: Sequence[str], unit: str = "") -> np.ndarray | None:
    """The seconds since the first of `cells`, with NaN for those not understood, or None if the first is no time.

    A `unit` such as "mm:ss" says whether "12:30" starts with minutes or hours.
    """
    if not len(cells) or not re.search(r"\d:\d\d", cells[0]):
        return None
    if re.fullmatch(r"(?i)m(m|in)?:s(s|ec)?(\.\w+)?", unit):
        return _by_the_clock([f"{cell.strip()}.0" if re.fullmatch(r"\s*\d+:\d\d\s*", cell) else cell for cell in cells])
    if re.fullmatch(r"(?i)hh?:m(m|in)?", unit):
        return _by_the_clock([re.sub(r"^(\s*\d+:\d\d)(?![:.,\d])", r"\1:00", cell) for cell in cells])
    try:
        first = datetime.datetime.fromisoformat(cells[0].strip())
    except ValueError:
        return _by_the_clock(cells)
    return np.array([_since(first, cell) for cell in cells])


def _since(first: datetime.datetime, cell: str) -> float:
    try:
        return (datetime.datetime.fromisoformat(cell.strip()) - first).total_seconds()
    except (ValueError, TypeError):
        return np.nan


def _parts(cell: str) -> tuple[str, float, float] | None:
    """The date as written, the seconds on the clock, and the seconds after which it starts again.

    "12:30" has none of these, as it may start with hours or minutes.
    """
    if not (match := _STAMP.fullmatch(cell.strip()[:80])) or not (match[4] or match[5]):
        return None
    hours, minutes, whole = map(int, match.group(2, 3, 4) if match[4] else (0, match[2], match[3]))
    if match[6]:
        hours = hours % 12 + 12 * (match[6].upper() == "PM")
    fraction = float("0." + (match[5] or ".")[1:])
    return match[1] or "", 3600 * hours + 60 * minutes + whole + fraction, DAY if match[4] else 3600


def _by_the_clock(cells: Sequence[str]) -> np.ndarray:
    """Days and months are written in either order, so a date may change only where the clock passes midnight."""
    dates, clock, turn = map(np.array, zip(*[_parts(cell) or ("", np.nan, DAY) for cell in cells]))
    midnight = np.diff(clock, prepend=clock[0]) < -turn / 2
    clock[1:][(dates[1:] != dates[:-1]) & ~midnight[1:]] = np.nan
    return np.round(clock - clock[0] + np.cumsum(turn * midnight), 9)
