"""One way into every kind of table."""

from pathlib import Path
from typing import Any

from swaygraph.errors import Code, Error
from swaygraph.signals.readers.delimited import file_table
from swaygraph.signals.readers.formats import table_format
from swaygraph.signals.readers.instruments import tdms_table, uff_table
from swaygraph.signals.readers.matlab import mat_table
from swaygraph.signals.readers.notes import StatedStep, stated_step
from swaygraph.signals.readers.table import Table, unpair
from swaygraph.signals.readers.unit_columns import apply_unit_columns
from swaygraph.signals.readers.workbook import workbook_table


def read_table(path: Path, content: bytes, sheet: Any) -> Table:
    kind = table_format(path, content)
    if kind == "XLSX":
        table = workbook_table(content, sheet)
    elif sheet is not None:
        raise Error(Code("sheet="), " is given, but this is not an XLSX workbook. Leave it out.")
    elif kind == "UFF":
        table = uff_table(path, content)
    else:
        table = {"MAT": mat_table, "TDMS": tdms_table, None: file_table}[kind](content)
    if (step := stated_step(table.notes, table.comma)) != StatedStep():
        table.step = step
    unpair(table.columns)
    apply_unit_columns(table.columns)
    return table
