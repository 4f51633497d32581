"""The table in a sheet of an XLSX workbook."""

import io
import itertools
import re
import warnings
import zipfile
from typing import Any

from swaygraph.errors import Code, Error, count, unknown
from swaygraph.signals.readers.delimited import text_table
from swaygraph.signals.readers.factors import differs
from swaygraph.signals.readers.source import NUMBER, check_size, decoding
from swaygraph.signals.readers.table import Table

_MAX_ROWS = 1_048_576  # Excel's own
_MAX_CELLS = 50_000_000
_MAX_RATIO = 200  # sheets of numbers shrink about 5 to 20 times


def workbook_table(content: bytes, sheet: Any) -> Table:
    """The table in the named or numbered `sheet`, or in the only sheet with rows of numbers."""
    import openpyxl

    with decoding("XLSX"), warnings.catch_warnings(action="ignore"):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if not any(member.filename == "[Content_Types].xml" for member in members):
            raise Error("this is a ZIP archive, which is not read. Unpack it first.")
        size = sum(member.file_size for member in members)
        check_size(size)
        check_size(size, max(10**7, _MAX_RATIO * len(content)))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        sheets = {one.title: one for one in book.worksheets}
        if sheet is None:
            found = {name: _numeric_rows(one) for name, one in sheets.items()}
            names = [name for name in sheets if 2 * found[name] > max(found.values())] or list(sheets)[:1]
            if len(names) > 1:
                raise Error("several sheets hold numbers. Choose one with ", Code("sheet="), f": {', '.join(names)}.")
            sheet = names[0]
        elif not isinstance(sheet, str) and count(sheet, "sheet", least=0) < len(sheets):
            sheet = list(sheets)[int(sheet)]
        if sheet not in sheets:
            raise unknown("sheet", sheet, sheets)
        rows = _rows(sheets[sheet], _MAX_ROWS + 1)
        formats = _formats(sheets[sheet])
        by_pandas = book.properties.creator == "openpyxl" and sheet == "Sheet1"
        if rows[:1] == ["0"] and (by_pandas or sheets[sheet]["A1"].font.b):
            raise Error(
                "the 0 in cell A1 may be the heading that pandas gives a single column. If so, delete it. If it is a "
                "sample, put a name above it."
            )
    if len(rows) > _MAX_ROWS:
        raise Error(f"the sheet has more than the limit of {_MAX_ROWS:,} rows. Save it as CSV.")
    margin = min((len(row) - len(row.lstrip("\t")) for row in rows if row.strip()), default=0)
    table = text_table("".join(row[margin:] + "\n" for row in rows), sheet=True)
    for j, column in enumerate(table.columns, margin):
        scales = set(map(_scale, formats.get(j, {""})))
        column.notes = sheet
        column.percent = scales == {"%"}
        if not column.percent and scales != {""}:
            column.doubt = "cells that are formatted to show other numbers than they hold"
        if labels := set(map(_label, formats.get(j, ()))) - {""}:
            if len(labels) > 1 or differs(column.unit, list(labels)):
                column.doubt = f"{', '.join(sorted(labels))} in the format of its cells"
            elif not column.unit:
                column.unit = min(labels)
    return table


def _formats(sheet: Any) -> dict[int, set[str]]:
    """The formats of the numbers in each column.

    Rows near the top are looked at, but not the first few, where numbers may belong to the header.
    """
    rows = [
        {j: cell.number_format for j, cell in enumerate(row) if isinstance(cell.value, int | float)}
        for row in itertools.islice(sheet.iter_rows(), 200)
    ]
    rows = [row for row in rows if row]
    formats: dict[int, set[str]] = {}
    for j, form in {item for row in rows[len(rows) // 2 :] for item in row.items()}:
        formats.setdefault(j, set()).add(form or "")
    return formats


def _scale(form: str) -> str:
    """How a format scales its numbers: "%" by 100, a trailing "," by 1/1000, and "" not at all."""
    mark = re.search(r"%|(?<=[0#]),(?![0#?])", re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", form))
    return mark[0] if mark else ""


def _label(form: str) -> str:
    """The unit that a format such as `0.0" ms"` writes beside its numbers."""
    text = "".join(quoted or escaped for quoted, escaped in re.findall(r'"([^"]*)"|\\(.)', form.partition(";")[0]))
    return text.strip() if re.search(r"[^\W\d]", text) else ""


def _numeric_rows(sheet: Any) -> int:
    return sum(any(re.fullmatch(NUMBER, cell) for cell in row.split("\t")) for row in _rows(sheet, 200))


def _rows(sheet: Any, limit: int) -> list[str]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows, cells = [], 0
    for row in itertools.islice(sheet.iter_rows(values_only=True), limit):
        if (cells := cells + len(row)) > _MAX_CELLS:
            raise Error(f"the sheet has more than the limit of {_MAX_CELLS:,} cells. Save it as CSV.")
        rows.append("\t".join(map(_text, row)))
    return rows


def _text(cell: Any) -> str:
    return "" if cell is None else " ".join(cell[:500].replace('"', "").split()) if isinstance(cell, str) else str(cell)
