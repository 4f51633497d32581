"""Columns of text that give the unit of a column of numbers, row by row."""

import numpy as np

from swaygraph.signals.readers.layout import is_number
from swaygraph.signals.readers.names import agrees, also_a_word, contradicts, is_unconverted, words_of
from swaygraph.signals.readers.table import Column
from swaygraph.signals.units import recognised

_HEADINGS = {"unit", "units", "uom", "eu", "einheit", "unidad", "unidades", "unité", "单位", "単位"}


def apply_unit_columns(columns: list[Column]) -> None:
    """Give the unit in each such column to the column that it is named after, or else to the one before it."""
    for j, column in enumerate(columns):
        if not column.cells or any(map(is_number, column.cells[:3])):
            continue
        units = sorted({cell.strip('"()[] ') for cell in set(column.cells)} - {"", "-"})
        words = words_of(column.name).split()
        titled = not _HEADINGS.isdisjoint(words)
        if not units or not (titled or all(recognised(unit) or is_unconverted(unit) for unit in units)):
            continue
        numeric = [one for one in columns if one is not column and np.isfinite(one.load()).any()]
        stem = " ".join(word for word in words if word not in _HEADINGS)
        owners = [one for one in numeric if stem and words_of(one.name) == stem]
        owners += [one for one in numeric if j and one is columns[j - 1] and not contradicts(one.name, units[0])]
        if not titled and all(map(also_a_word, units)):
            # A letter may be a label, as N is under "Direction".
            owners = [one for one in owners if not one.unit and (not words or agrees(one.name, units[0]))]
            numeric = []
        if owners:
            _give(owners[0], units)
        if not (owners and stem):  # it may hold for other columns too
            for one in numeric:
                if not (one.unit or agrees(one.name, "s") or (one is columns[0] and not one.name)):
                    one.question(units[0])


def _give(column: Column, units: list[str]) -> None:
    meanings = {recognised(unit) or unit for unit in units}
    if len(meanings) > 1 and any(map(recognised, units)):
        column.unit, column.changed = units[0], "unit"
    elif len(meanings) > 1 or (column.unit and (recognised(column.unit) or column.unit) not in meanings):
        column.question(", ".join(filter(None, [column.heading, *units[:5]])))
    else:
        column.unit = units[0]
