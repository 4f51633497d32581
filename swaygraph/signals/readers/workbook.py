"""The table in a sheet of an XLSX workbook."""

import io
import itertools
import re
import warnings
import zipfile
from typing import Any

from swaygraph.errors import Code, Error, count, unknown
from swaygraph.signals.readers.asides import cell_notes, cut_side, heed_asides
from swaygraph.signals.readers.delimited import text_table
from swaygraph.signals.readers.factors import differs
from swaygraph.signals.readers.source import NUMBER, check_size, decoding, is_ambiguous, to_number
from swaygraph.signals.readers.table import Table

_MAX_ROWS = 1_048_576  # Excel's own
_MAX_CELLS = 50_000_000
_MAX_RATIO = 200  # sheets of numbers shrink about 5 to 20 times
_is_decimal = re.compile(r" *[-+]?\d{1,20}[.,]\d{1,20} *", re.ASCII).fullmatch


def workbook_table(content: bytes, sheet: Any) -> Table:
    """The table in the named or numbered `sheet`, or in the only sheet with rows of numbers."""
    import openpyxl

    with decoding("XLSX"), warnings.catch_warnings(action="ignore"):
        members = (archive := zipfile.ZipFile(io.BytesIO(content))).infolist()
        if not any(member.filename == "[Content_Types].xml" for member in members):
            raise Error("this is a ZIP archive, which is not read. Unpack it first.")
        size = sum(member.file_size for member in members)
        check_size(size)
        check_size(size, max(10**7, _MAX_RATIO * len(content)))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        sheets = {one.title: one for one in book.worksheets}
        found = {name: _numeric_rows(one) for name, one in sheets.items()}
        if sheet is None:
            names = [name for name in sheets if 2 * found[name] > max(found.values())] or list(sheets)[:1]
            if len(names) > 1:
                raise Error("several sheets hold numbers. Choose one with ", Code("sheet="), f": {', '.join(names)}.")
            sheet = names[0]
        elif not isinstance(sheet, str) and count(sheet, "sheet", least=0) < len(sheets):
            sheet = list(sheets)[int(sheet)]
        if sheet not in sheets:
            raise unknown("sheet", sheet, sheets)
        cells = _cells(sheets[sheet], _MAX_ROWS + 1)
        others = [_cells(one, 200) for name, one in sheets.items() if 2 * found[name] <= found[sheet] and name != sheet]
        asides = [line for block in [cut_side(cells), *others] for line in _remarks(block)]
        notes = list(cell_notes(archive))
        _settle_text_numbers(cells)
        rows = ["\t".join(map(_text, row)) for row in cells]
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
    heed_asides(table, asides, [(j - margin, note) for j, note in notes])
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
    return sum(any(re.fullmatch(NUMBER, _text(cell)) for cell in row) for row in _cells(sheet, 200))


def _cells(sheet: Any, limit: int) -> list[list[Any]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows, cells = [], 0
    for row in itertools.islice(sheet.iter_rows(values_only=True), limit):
        if (cells := cells + len(row)) > _MAX_CELLS:
            raise Error(f"the sheet has more than the limit of {_MAX_CELLS:,} cells. Save it as CSV.")
        rows.append(list(row))
    return rows


def _remarks(block: list[list[Any]]) -> list[str]:
    """The rows of a block of cells as lines, and each text with the cell under it, which may hold its value."""
    rows = [row[:50] for row in block]
    pairs = [pair for upper, lower in itertools.pairwise(rows) for pair in zip(upper, lower) if all(pair)]
    stacked = [pair for pair in pairs if isinstance(pair[0], str)]
    return list(filter(None, ("\t".join(filter(None, map(_text, row))) for row in [*rows, *stacked])))


def _settle_text_numbers(rows: list[list[Any]]) -> None:
    """Give decimal commas in text a point, and refuse a column that was imported with the wrong decimal mark.

    Where the point groups thousands, a spreadsheet makes 1799 of 1.799 and leaves 0.900 as text.
    """
    texts: dict[int, list[int]] = {}
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            if isinstance(cell, str) and _is_decimal(cell):
                texts.setdefault(j, []).append(i)
    pointed = texts and any(isinstance(cell, float) for row in rows[len(rows) // 2 :] for cell in row)
    for j, at in texts.items():
        written = [rows[i][j].strip() for i in at]
        start = next((i for i in range(at[0], 0, -1) if not _is_number(rows[i - 1][j : j + 1])), 0)
        numbers = [abs(row[j]) for row in rows[start:] if _is_number(row[j : j + 1])]
        large = max(numbers, default=0) >= max(1000, 100 * max(abs(to_number(cell)) for cell in written))
        if large and not any(number % 1 for number in numbers):
            raise Error(
                f"column {j} mixes text such as {written[0]!r} with whole numbers such as {max(numbers)}, so its "
                "decimal marks may have been taken for thousands. Read the original text file, or import it again."
            )
        if pointed and all("," in cell for cell in written) and not all(map(is_ambiguous, written)):
            for i in at:
                rows[i][j] = rows[i][j].replace(",", ".")


def _is_number(cells: list[Any]) -> bool:
    return bool(cells) and isinstance(cells[0], int | float)


def _text(cell: Any) -> str:
    return "" if cell is None else " ".join(cell[:500].replace('"', "").split()) if isinstance(cell, str) else str(cell)
