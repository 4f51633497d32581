"""One series wrapped several values to a line, which must be told from several channels side by side."""

import re

import numpy as np

from swaygraph.signals.readers.clock import rises
from swaygraph.signals.readers.table import Column


def unwrapped(columns: list[Column], channel: object, notes: str) -> list[Column]:
    """`columns` as one series, or as times and values, if they are wrapped; otherwise as they are.

    Noise looks the same either way. It counts as wrapped only if its last line is short or the `notes` give its length.
    """
    width = len(columns)
    if width < 2 or any(column.heading and column.heading.endswith("]") for column in columns):
        return columns
    if len({len(column.load()) for column in columns}) > 1:
        return columns
    if any(column.clock or column.stamps() is not None for column in columns):
        return columns
    rows = np.column_stack([column.load() for column in columns])
    flat = rows.ravel()
    while len(flat) > rows.size - width + 1 and np.isnan(flat[-1]):
        if "''" not in columns[(len(flat) - 1) % width].place(len(rows) - 1):
            break
        flat = flat[:-1]

    def series(first: int, stride: int) -> Column:
        def place(i: int) -> str:
            return columns[(first + i * stride) % width].place((first + i * stride) // width)

        return Column("", lambda: flat[first::stride], place=place)

    named = any(column.name for column in columns)
    if channel == "wrapped" or (len(rows) == 1 and not named):
        return [series(0, 1)]
    if rises(rows[:, 0]) and (len(rows) > 2 or len(flat) == rows.size):
        paired = width > 2 and width % 2 == 0 == len(flat) % 2 and (np.diff(flat[::2]) > 0).all()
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
