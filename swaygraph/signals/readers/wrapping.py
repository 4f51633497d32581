"""One series wrapped several values to a line, which must be told from several channels side by side."""

import re

import numpy as np

from swaygraph.errors import Code, Error
from swaygraph.signals.readers.clock import rises
from swaygraph.signals.readers.counts import promised
from swaygraph.signals.readers.table import Column


def _is_even(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(steps.min() > 0.9 * steps.max() > 0)


def _check_unstacked(values: np.ndarray) -> None:
    """Refuse a column whose first half holds times, as MATLAB's `save -ascii` writes two vectors."""
    times, rest = np.array_split(values, 2)
    if not (len(times) == len(rest) > 20 and _is_even(times)):
        return
    if not _is_even(rest) and np.ptp(rest) > 0 and abs(rest[0] - times[-1]) > 10 * (times[1] - times[0]):
        raise Error(
            "its first half rises evenly and then breaks off, so it may hold times. "
            "Save the times in a column beside the values."
        )


def unwrapped(columns: list[Column], channel: object, notes: str) -> list[Column]:
    """`columns` as one series, or as times and values, if they are wrapped; otherwise as they are.

    Noise looks the same either way. It counts as wrapped only if its last line is short or the `notes` give its length.
    """
    width = len(columns)
    if width == 1 and not columns[0].heading:
        _check_unstacked(columns[0].load())
    if width < 2 or any(column.heading and column.heading.endswith("]") for column in columns):
        return columns
    if len({len(column.load()) for column in columns}) > 1:
        return columns
    if any(column.clock or column.stamps() is not None for column in columns):
        return columns
    rows = np.column_stack([column.load() for column in columns])
    if width > 4 and len(rows) > 2 and np.array_equal(rows[:, -1], np.arange(len(rows)) + 1):  # SHAKE numbers its lines
        rest = unwrapped(columns[:-1], channel, notes)
        return rest if len(rest) == 1 else columns
    flat = rows.ravel()
    while len(flat) > rows.size - width + 1 and np.isnan(flat[-1]):
        if "''" not in columns[(len(flat) - 1) % width].place(len(rows) - 1):
            break
        flat = flat[:-1]

    def series(first: int, every: int) -> Column:
        def place(i: int) -> str:
            return columns[(first + i * every) % width].place((first + i * every) // width)

        return Column("", lambda: flat[first::every], place=place)

    named = any(column.name for column in columns)
    if channel == "wrapped" and len(rows) > 10 and 0 < sum(even := [_is_even(one[:-1]) for one in rows.T]) < width:
        raise Error(
            f"column {even.index(True)} rises evenly, as times or the numbers of lines do, so it is no part of a "
            "wrapped series. Delete that column or, for pairs of time and value, leave ",
            Code("channel"),
            " out.",
        )
    if channel == "wrapped" or (len(rows) == 1 and not named) or re.search(r"(?m)^TIMESERIES .*, SLIST,", notes):
        return [series(0, 1)]
    # A short series may well rise throughout. Only even steps show that some of the counted values are times.
    brief = channel is None and not named and width > 2 and len(rows) < 20 and len(flat) in promised(notes)
    if brief and not (_is_even(flat[::2]) or (len(rows) > 2 and _is_even(rows[:, 0]))):
        return [series(0, 1)]
    if rises(rows[:, 0]) and (len(rows) > 2 or len(flat) == rows.size):
        paired = width > 2 and width % 2 == 0 == len(flat) % 2 and (np.diff(flat[::2]) > 0).all()
        # Two series with times of their own lie further from each other than each does from its own next sample.
        paired = paired and np.abs(np.diff(flat[1::2])).mean() <= 1.5 * np.nanmean(
            np.abs(np.diff(rows[:, 1::2], axis=0))
        )
        return [series(0, 2), series(1, 2)] if paired else columns
    if len(rows) < 2 or (named and (channel is not None or len(rows) < 20 or any(column.unit for column in columns))):
        return columns
    # In a wrapped series a sample lies nearest to the one beside it, and in a channel to the one below it.
    known = np.nan_to_num(rows)
    beside = np.abs(np.diff(known.ravel()))[: (len(rows) - 1) * width].reshape(-1, width).mean(axis=0)
    below = np.abs(np.diff(known, axis=0)).mean()
    smooth = beside.max() < 0.8 * below
    counted = (
        channel is None and re.search(rf"(?<![\d.]){len(flat)}(?![\d.])", notes) and str(len(rows)) not in notes.split()
    )
    short = len(flat) < rows.size and beside.mean() < 1.5 * below and width >= 4
    return [series(0, 1)] if smooth or (not named and (counted or short)) else columns  # names may be a title's words
