"""The names and units of the columns, among the lines of text above a table."""

import re

import numpy as np

from swaygraph.signals.readers.clock import COUNTER, named_as_time
from swaygraph.signals.readers.factors import is_factor
from swaygraph.signals.readers.layout import COMMENTS, cells_of, is_number
from swaygraph.signals.readers.table import headed
from swaygraph.signals.readers.unit_remarks import unit_remarks
from swaygraph.signals.units import recognised

_NAMES = re.compile(
    r"(?i)(?:data[ _]?)?(?:col(?:umn)?s|column[ _]names|sequence|fields|variables|channels) *[:=]\s*|;Headers, *"
)
_UNITS = re.compile(r'(?i)"?(?:(y)_unit_label|units?|einheit(?:en)?)"?(?: *[:=]\s*|(?=[\s,;|]))')
_NUMBERED = re.compile(r"(?i)col(?:umn|\.)? ?(\d{1,5}) *[:=]\s*(.+)")
_PROSE = re.compile(
    r"(?i)the|of|in|at|by|from|for|and|with|is|are|this|data|record(ed|ing)?|earthquake|station|components?|history"
    r"|follows?|below|begins?|specimen"
)
_SEARCHED = 60  # lines


def headings(notes: list[str], separator: str, width: int, timed: bool) -> tuple[list[str], list[str]]:
    """The names and the units of `width` columns. `timed` says that the first column rises as times do.

    A remark may have as many words as there are columns, so a line that names the time or a unit is preferred, and any
    other counts only if it stands just above the numbers and does not read as a remark.
    """
    if len(notes) == 4 and notes[0].lstrip('"').startswith("TOA5"):  # Campbell's loggers mark two columns TS and RN
        stated = ["" if cell in ("TS", "RN") else cell for cell in cells_of(notes[2], separator)]
        return cells_of(notes[1], separator), stated
    if timed and separator != " " and len(notes) > 2:  # under two levels of names, pandas gives the index its own line
        upper, lower, index = (cells_of(line[:100_000], separator) for line in notes[-3:])
        levels = len(upper) == len(lower) == width and not _starts_with_time(upper) and not recognised(lower[0])
        if levels and not any(index[1:]) and _starts_with_time(index) and all(map(recognised, lower[1:])):
            return [index[0], *upper[1:]], ["", *lower[1:]]
    named: list[str] = []
    plain: list[str] = []
    units: list[str] = []
    numbered: dict[int, str] = {}
    lines = [line for line in notes if re.search(r"\w", line)][-_SEARCHED:]
    lines = [line for line in lines if not _is_statistic(line[:100_000], separator, width)]
    names_at = -2
    for i, whole in enumerate(lines):
        line, near = whole.lstrip("#%/! ")[:100_000], i >= len(lines) - 3
        if whole.startswith(("#" + separator, "%" + separator)) and separator != " ":
            line = whole[:100_000]  # the mark is the first column's name
        if match := _NUMBERED.match(line):
            numbered[int(match[1])] = match[2].rstrip(separator)
        elif match := _NAMES.match(line):
            listed = _split(line[match.end() :], " ", width)
            named = listed if listed and not all(map(is_number, listed)) else named
        elif match := _UNITS.match(line):
            units = _listed_units(line[match.end() :], separator, width) or units
        elif row := _split(line, separator, width):
            if any(map(is_factor, row)) and all(is_factor(cell) or cell in ("", "-") for cell in row):
                continue  # a row of multipliers names nothing
            unit_like = [bool(recognised(cell)) or cell[0] in "([" or cell == "-" for cell in row if cell]
            if recognised(row[0]):  # as in "s,V,V", where the signals were not converted
                unit_like = [one or cell in ("V", "mV") for one, cell in zip(unit_like, filter(None, row))]
            above = bool(named or plain)
            placed = near or (i == names_at + 1 and not any(map(is_number, row)))
            if placed and unit_like and 2 * sum(unit_like) >= len(unit_like) + (not above) and _are_units(row, above):
                units = row
            elif len(row) < width or (separator == " " and width > 1 and any(map(_PROSE.fullmatch, row))):
                continue
            elif width == 1 and re.search(r"(^|\s)[\d.]+\s[^(\[]*$", line[-200:]) and _unit(line):
                continue  # an amount, as in "Range 2 g"
            elif width == 1 and not all(remark.sure for remark in unit_remarks(line)):
                continue  # the unit of something else, as in "PGA units: g"
            elif width > 1 and _starts_with_time(row):
                if _is_telling(row):
                    named, plain, names_at = row, [], i
            elif not near or (width > 1 and named and _starts_with_time(named)):
                continue
            elif whole.startswith(COMMENTS) and timed and not re.search(COUNTER, row[0], re.IGNORECASE):
                continue  # its first word would have to name the time
            elif _is_telling(row):
                named, plain = row, []
            elif not any(is_number(cell) or re.search(r"[=:]", cell) for cell in row):
                plain = plain if named and whole.startswith(COMMENTS) else row
    if sorted(numbered) in (list(range(width)), list(range(1, width + 1))):
        named = named or [numbered[j] for j in sorted(numbered)]
    return plain or named, units


def _is_statistic(line: str, separator: str, width: int) -> bool:
    """Whether a line is a label with numbers, such as "Min,-12,-30", which gives neither names nor units."""
    label, *cells = _split(line.lstrip("#%/! "), separator, width) or [""]
    if not any(map(is_number, cells)) or not all(is_number(cell) or cell in ("", "-") for cell in cells):
        return False
    if _NAMES.match(label) or _NUMBERED.match(label) or _is_telling([label, *cells]):
        return False
    return label == "Min" or not (recognised(label) and set(cells) <= {"1", "", "-"})  # 1 is the unit of a ratio


def _unit(heading: str) -> tuple[str, float] | None:
    return recognised(headed(heading, lambda: np.empty(0)).unit)


def _starts_with_time(row: list[str]) -> bool:
    return named_as_time(row[0]) or (_unit(row[0]) or [""])[0] == "time"


def _is_telling(row: list[str]) -> bool:
    """Whether the row starts with the time or gives a unit, and is not a setting with its value."""
    if any(re.search(r"[=:]\s*[-+.]?\d|\d:\d|[=:]$", cell) for cell in row):
        return False
    if any(map(is_number, row)):
        return len(row) > 2 and named_as_time(row[0]) and all(map(str.isdecimal, row[1:]))
    return named_as_time(row[0]) or any(map(_unit, row))


def _are_units(row: list[str], above: bool) -> bool:
    """Whether a row with several units holds units, and not names such as "t N E" or words such as "given in g"."""
    if recognised(row[0]):
        return True
    return (above or not named_as_time(row[0])) and not (row[0].isalpha() and any(map(_PROSE.fullmatch, row)))


def _listed_units(text: str, separator: str, width: int) -> list[str]:
    """A unit for each column, from what follows a label. The label may take the place of the first column's unit."""
    if separator != " " and text.startswith(separator):
        cells = cells_of(text, separator)
        return (cells[1:] if len(cells) > width else cells) if len(cells) > 2 else []
    cells = _split(text, " ", width)
    return cells if width > 1 and sum(bool(recognised(cell)) for cell in cells) > max(1, width / 2) else []


def _split(line: str, separator: str, width: int) -> list[str]:
    """The cells of a line. Between spaces there must be `width` of them, as a heading may hold spaces too."""
    if separator != " ":
        spaced = _split(line, " ", width) if width > 1 and separator not in line else []
        return spaced if spaced and all(cell.endswith((")", "]")) for cell in spaced) else cells_of(line, separator)
    words = r'"[^"]{0,99}"|[^\s(\[]+(?: ?[(\[][^)\]]{0,99}[)\]])?|[(\[][^)\]]{0,99}[)\]]'
    splits = [
        [line],
        re.split(r"[,;]", line),
        re.findall(words, re.sub(r"[,;](\s|$)", " ", line)),
        re.split(r"\t|  +", line.strip()),
        re.findall(words, re.sub(r"(?i)\b(date)\s+(time)\b", r"\1_\2", line)),
    ]
    return next(([cell.strip('" ') for cell in cells] for cells in splits if len(cells) == width), [])
