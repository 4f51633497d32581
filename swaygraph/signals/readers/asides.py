"""What a workbook says apart from its table: beside it, on other sheets and in notes on cells.

Such words may be about something else, so they never set a unit or a step. They only put one in doubt.
"""

import collections
import functools
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from swaygraph.signals.readers.clock import time_columns
from swaygraph.signals.readers.factors import differs, units_in
from swaygraph.signals.readers.remarks import heed, time_units
from swaygraph.signals.readers.table import Table

_MOST = 1000  # remarks of each kind
_FEW = 20  # rows


def cut_side(rows: list[list[Any]]) -> list[list[Any]]:
    """Remove and return the few cells that an empty column parts from the right of the samples and their headings."""
    filled = collections.Counter(j for row in rows for j, cell in enumerate(row) if cell is not None)
    most = max(filled.values(), default=0)
    dense = [j for j in filled if 2 * filled[j] > most]
    if not dense or (gap := next(j for j in range(max(dense), max(filled) + 2) if j not in filled)) > max(filled):
        return []
    full = (i for i, row in enumerate(rows) if all(j < len(row) and row[j] is not None for j in dense))
    beside = [row for row in rows[next(full, len(rows)) :] if any(cell is not None for cell in row[gap:])]
    among_samples = any(isinstance(cell, int | float) for row in beside for cell in row[:gap])
    ending = [row for row in rows if any(cell is not None for cell in row[:gap])][-3:]
    labels_the_end = any(row is last for row in beside for last in ending)  # as "Max" does
    if not among_samples or labels_the_end or len(beside) > min(_FEW, most / 4):
        return []
    side = [row[gap:] for row in beside]
    for row in beside:
        del row[gap:]
    return side


def cell_notes(archive: zipfile.ZipFile) -> Iterator[tuple[int, str]]:
    """Each note in the workbook with the index of its column, and each text box with -1."""
    from openpyxl.utils import coordinate_to_tuple
    from openpyxl.xml.functions import fromstring

    for name in archive.namelist():
        if re.fullmatch(r"xl/(comments/?\w*|drawings/drawing\d*)\.xml", name):
            root = fromstring(archive.read(name))
            for note in [*root.iterfind(".//{*}comment"), *root.iterfind(".//{*}txBody")][:_MOST]:
                text = " ".join("".join(run.text or "" for run in note.iterfind(".//{*}t"))[:500].split())
                yield coordinate_to_tuple(ref)[1] - 1 if (ref := note.get("ref")) else -1, text


def heed_asides(table: Table, remarks: list[str], notes: list[tuple[int, str]]) -> None:
    """Put in doubt the units that `remarks` may change, or the `notes` on the columns with those indices."""
    if not (lines := [*remarks[:_MOST], *(note for _, note in notes[:_MOST])]):
        return
    aside, clocks = Table(table.columns, notes="\n".join(lines)), time_columns(table.columns)
    heed(aside, functools.partial(list, clocks))
    sizes, doubt = time_units(aside)
    for j, column in enumerate(table.columns):
        column.notes += "\n" + aside.notes
        if column in clocks and not column.unit and (doubt or sizes - {1}):
            column.doubt = doubt or f"times in units of {max(sizes - {1}):g} s"
        for note in (note for at, note in notes[:_MOST] if at == j):
            if differs(column.unit or ("s" if column in clocks else ""), units_in(note)):
                column.doubt = note[:80]
