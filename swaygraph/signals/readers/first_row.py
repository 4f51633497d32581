"""Telling a first or last row of numbers that heads or closes a table from one that is a sample."""

import re

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.layout import NO_SAMPLE, cells_of
from swaygraph.signals.readers.source import NUMBER, to_number

_is_whole = re.compile(r"\d{1,12}", re.ASCII).fullmatch
_is_step = re.compile(r"0?[.,](0+[1-9]\d?0*|10*)|[1-9](\.\d)?[eE]-0?[1-6]").fullmatch
_NEAR = 10  # rows, which show how fast a column changes where it starts


def numbers_the_columns(body: list[str], separator: str, width: int, named: bool) -> bool:
    """Whether the first row is a heading such as "0,1,2", which pandas writes. A row that may be either is an error.

    `named` says that the columns have names already, so that only the times can speak against the row.
    """
    cells = cells_of(body[0], separator)
    labels = cells[1:] if cells[:1] == [""] else cells
    if len(body) < 4 or width < 2 or len(labels) < width - 1:
        return False
    if labels not in ([str(j + first) for j in range(len(labels))] for first in (0, 1)):
        return False
    texts, values = _below(body, 0, separator, width)
    if len(labels) < width:
        return not named and bool((np.diff(values[0][:_NEAR]) > 0).all())  # the index has no heading
    row = [float(cell) for cell in labels[:width]]
    if _off_clock(row[0], values[0]) or np.isnan(values[0]).all():
        return True
    if named or len(body) < _NEAR:
        return False
    if all(map(continues, row, values)):
        return False
    abrupt = any(jump(x, column) > 4 and np.ptp(column) > 0 for x, column in zip(row, values))
    # pandas writes every digit, and even 1 as 1.0. The format %g writes six digits, and 1 as 1.
    pointed = not any(_is_whole(cell) for column in texts for cell in column) and any(
        _is_padded(column) or any(x != float(f"{x:g}") for x in numbers) for column, numbers in zip(texts, values)
    )
    if not abrupt and any(x and np.ptp(column) > 0 and continues(x, column) for x, column in zip(row[1:], values[1:])):
        if not pointed or _is_clock(values[0]):
            return False
    elif _is_clock(values[0]):
        if not (_has_decimals(texts[1]) and (abrupt or pointed)):
            return False
    elif abrupt or width > 2 or any(map(_by_pandas, texts)):
        return True
    raise _doubt(body[0])


def check_first_rows(body: list[str], separator: str, width: int, named: bool) -> None:
    """Refuse a table that starts with a year, a count, a step or azimuths, which are unlike the numbers below them."""
    for i, line in enumerate(body[: max(0, min(3, len(body) - _NEAR))]):
        cells = cells_of(line, separator)
        if cells == ["0"] and width == 1 and not (named or i) and _by_pandas(_below(body, i, separator, width)[0][0]):
            raise _doubt(line)
        if not all(_is_whole(cell) or _is_step(cell) for cell in cells) or not any(map(to_number, cells)):
            return
        if named and i:
            return
        texts, values = _below(body, i, separator, width)
        if width > 1 and all(map(_is_whole, cells)) and _off_clock(float(cells[0]), values[0]):
            raise _doubt(line)
        fits = [continues(to_number(cell), column) for cell, column in zip(cells, values)]
        if fits[0] and _is_clock(values[0]) and not _is_padded(texts[0]):
            return  # it is on the clock, and its time is written as other times are
        if any(fit and to_number(cell) and not _is_padded(below) for fit, cell, below in zip(fits, cells, texts)):
            return  # a motion starts from a round number
        steps = width == 1 or not any(_is_clock(column) for column in values)
        for cell, below, column in zip([] if named else cells, texts, values):
            if _stands_out(cell, below, column) if _is_whole(cell) else steps and _is_shorter(cell, below, column):
                raise _doubt(line)


def stray_end(body: list[str], separator: str, width: int) -> str:
    """What to say of a first or last row that holds channel numbers, ranges, a count or an end marker."""
    for rows in (body, body[::-1]):
        for i, line in enumerate(rows[: max(0, min(3, len(rows) - _NEAR))]):
            cells, *near = [cells_of(one, separator) for one in rows[i : i + _NEAR]]
            numbers = {j: cell for j, cell in enumerate(cells[:width]) if re.fullmatch(NUMBER, cell)}
            noted = any(NO_SAMPLE.search(cell) and cell not in near[-1] for cell in cells)
            whole = all(_is_whole(cell.lstrip("-")) for cell in numbers.values())
            if not (noted or whole or sum(map(_decimals, cells)) < sum(map(_decimals, near[-1]))):
                break
            texts, values = _below(rows, i, separator, width)
            found = [(cell, texts[j], values[j]) for j, cell in numbers.items() if to_number(cell)]
            if _is_stray([one for one in found if np.ptp(one[2]) > 0], noted, whole, len(rows) - 1):
                return (
                    f"the row {line.strip()[:40]!r} at the {'top' if rows is body else 'end'} is unlike the samples. "
                    "Delete it or, if it is one, write it with no note and with as many decimals as the others."
                )
    return ""


def _is_stray(found: list[tuple[str, list[str], np.ndarray]], noted: bool, whole: bool, count: int) -> bool:
    """Whether a row's cells, each with the cells and the numbers of its column, are written apart and do not fit."""
    apart = [one for one in found if not continues(to_number(one[0]), one[2])]
    jumps = [(to_number(cell), column) for cell, _, column in apart if jump(to_number(cell), column) > 4]
    far = [x for x, column in jumps if max(x - column.max(), column.min() - x) > 0.25 * np.ptp(column)]
    if (noted and jumps) or (whole and far == [count]):
        return True
    if not (decimal := [one for one in found if _has_decimals(one[1])]):
        return whole and len(found) > 1 and all(_stands_out(*one) for one in found)
    fixed = all(_is_padded(below) and len(set(map(_decimals, below))) == 1 for _, below, _ in decimal)
    return all(_is_shorter(*one) for one in decimal) and bool((apart if whole else jumps) if fixed else whole and far)


def _doubt(line: str) -> Error:
    return Error(
        f"the row {line.strip()[:40]!r} at the top is unlike those below it, so it may be a heading, a step or the "
        "count of a file that is truncated. If so, delete it. If it is a sample, write it with as many decimals as "
        "the others, and at least one (in a sheet, as text)."
    )


def _below(body: list[str], i: int, separator: str, width: int) -> tuple[list[list[str]], list[np.ndarray]]:
    """The cells and the numbers of each column under row `i`: the next thousand, and a thousand of the rest."""
    lines = body[i + 1 : i + 1001] + body[i + 1001 :: len(body) // 1000 + 1]
    rows = [cells_of(line, separator) for line in lines]
    texts = [[row[j] for row in rows if j < len(row) and re.fullmatch(NUMBER, row[j])] for j in range(width)]
    return texts, [np.array([to_number(cell) for cell in cells] if len(cells) > 1 else [np.nan] * 2) for cells in texts]


def _is_clock(column: np.ndarray) -> bool:
    steps = np.diff(column[:100])
    return bool(steps.min() > 0.5 * steps.max() > 0)


def _off_clock(time: float, column: np.ndarray) -> bool:
    return _is_clock(column) and time >= column[0]


def jump(value: float, column: np.ndarray) -> float:
    """The change from `value` to the column's first number, over the largest of the changes that follow."""
    return float(abs(value - column[0]) / (np.abs(np.diff(column[:_NEAR])).max() + 1e-100))


def continues(value: float, column: np.ndarray) -> bool:
    """Whether the column leads back to `value`: smoothly, or as a decay or a vibration with few samples to a cycle."""
    start = np.r_[value, column[:_NEAR]] - column[0]
    if len(start) < 4 or not np.isfinite(start).all():
        return False
    if np.abs(np.diff(start, 3)).max() <= 0.5 * np.abs(np.diff(start[1:])).max():
        return True
    start /= np.abs(start).max()
    later = np.column_stack([start[1:-1], start[2:], np.ones(len(start) - 2)])  # each sample follows from the next two
    misfit = later @ np.linalg.lstsq(later[1:], start[1:-2], rcond=None)[0] - start[:-2]
    return len(start) > _NEAR and bool(np.abs(misfit).max() < 0.05 * abs(start[0]))


def _is_padded(cells: list[str]) -> bool:
    """Whether the writer keeps zeros at the end of the decimals, and so would not have written a short number."""
    return any(re.search(r"[.,]\d*0($|[eE])", cell) for cell in cells)


def _by_pandas(cells: list[str]) -> bool:
    """Whether the numbers are as short as can be, but for the ".0" that pandas puts on every whole one."""
    return any(re.fullmatch(r"-?\d+[.,]0", cell) for cell in cells) and not any(map(_is_whole, cells))


def _decimals(cell: str) -> int:
    return len(match[0]) - 1 if (match := re.search(r"[.,]\d*", cell)) else 0


def _has_decimals(cells: list[str]) -> bool:
    cells = [cell for cell in cells if cell != "0"]
    return 2 * sum(map(bool, map(_decimals, cells))) > len(cells)


def _stands_out(cell: str, below: list[str], column: np.ndarray) -> bool:
    """Whether a whole number is far from the numbers below it. Zero may start any series, and anything an impulse."""
    value, span = float(cell), np.ptp(column)
    if not (value and span > 0) or _is_clock(column) or (leap := jump(value, column)) < 4:
        return False
    outside = max(value - column.max(), column.min() - value) / span
    if _has_decimals(below):
        return bool(outside > 1.5 or (leap > 10 and value >= 10 and value > 10 * abs(column[0])))
    return bool(outside > 5 and len(np.unique(column)) > _NEAR)


def _is_shorter(cell: str, below: list[str], column: np.ndarray) -> bool:
    """Whether a number that could be a step is written more briefly than the samples are."""
    if len(below) < 2 or not column.any():
        return False
    decimals = np.array([_decimals(one) for one in below])
    if np.ptp(decimals) == 0 and _is_padded(below):
        return bool(_decimals(cell) < decimals[0])
    return bool(np.mean((decimals <= _decimals(cell)) & (column != 0)) < 0.05 and jump(to_number(cell), column) > 2)
