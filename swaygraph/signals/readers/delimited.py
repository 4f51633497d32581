"""Tables in text: any usual separator, decimal points or commas, and titles, names and units above the numbers."""

import functools
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.clock import rises
from swaygraph.signals.readers.counts import promised
from swaygraph.signals.readers.ending import TAIL, check_ending
from swaygraph.signals.readers.first_row import check_first_rows, numbers_the_columns, stray_end
from swaygraph.signals.readers.headings import headings
from swaygraph.signals.readers.interruptions import (
    closing_rows,
    commented_row,
    empty_lines,
    marked_row,
    missing_row,
    second_header,
    second_title,
    unknown_title,
)
from swaygraph.signals.readers.layout import COMMENTS, RowFormat, cells_of, check_width, is_number, separator_of
from swaygraph.signals.readers.source import NUMBER, is_ambiguous, text_of, to_number, ungrouped
from swaygraph.signals.readers.stamps import DATE, elapsed
from swaygraph.signals.readers.table import Column, Table, headed

_MAX_LINE = 1_000_000
_HEAD = 60_000  # bytes
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?").fullmatch
_TWO_LINES = re.compile(r'(?<![^,;\t\n])("[^\W\d][^"\n]{0,80})\n([^"\n]{1,40}")(?![^,;\t\n])')  # a heading in quotes
_COMMON_FACTOR = re.compile(r"(?m)^[ \t]*(1\.0*e[-+]\d{2,3})[ \t]*\*[ \t]*$")  # MATLAB shows this above a matrix


def file_table(content: bytes) -> Table:
    """The table in a text file. A long one takes its form from its first lines, if all the rest is plain numbers."""
    whole = functools.cache(lambda: text_table(text_of(content)))
    if len(content) < 4 * _HEAD or not (plain := _plain(content)):
        return whole()
    table, matrix = plain
    for j, column in enumerate(table.columns):
        column.load = functools.cache(functools.partial(np.ascontiguousarray, matrix[:, j]))
        column.cells = ()
        column.place = functools.partial(lambda j, row: whole().columns[j].place(row), j)
    return table


def _plain(content: bytes) -> tuple[Table, np.ndarray] | None:
    """The table of the first lines and the numbers of all, if NumPy reads those lines alike and takes the rest."""
    head = content[: content.rfind(b"\n", 0, _HEAD) + 1]
    try:
        table, lines = text_table(text_of(head)), head.rstrip().split(b"\n")
        known = np.column_stack([column.load() for column in table.columns])
        if b"." not in lines[-1] or len(known) < 20 or not all(map(bytes.strip, lines[-len(known) :])):
            return None
        if b"\t" in lines[-1] and re.search(rb"\n\t+\r?\n", content):
            return None  # NumPy would pass over a row of empty cells
        stream = io.BytesIO(content)
        stream.seek(sum(len(line) + 1 for line in lines[: -len(known)]))
        empty = rb"\n[ \t\r]*\n" + rb"[ \t\r]*\n" * (known.shape[1] > 1) + rb"\s*+\S"
        if re.compile(empty).search(content, stream.tell()):
            return None  # and over the empty lines that may stand for a sample, or between two series
        separator = next((mark for mark in ";|," if mark.encode() in lines[-1]), None)
        check_ending(tail := content[-TAIL:].decode("ascii"), separator or " ")
        if table.foreign or stray_end(tail.rstrip().splitlines()[1:], separator or " ", known.shape[1]):
            return None
        matrix = np.loadtxt(stream, delimiter=separator, comments=None, ndmin=2, encoding="ascii")
    except (Error, ValueError):
        return None
    counted = "NPTS" in table.notes or 0 < len(matrix) - known[0, 0] < 3  # the first number may be that of the rows
    return (table, matrix) if not counted and np.array_equal(matrix[: len(known)], known) else None


def text_table(text: str, sheet: bool = False) -> Table:
    """The table in `text`, which has tabs between its cells if it comes from a `sheet`."""
    text = text.replace("\u2212", "-")
    if re.search(r"\d \d\d?:\d\d:\d\d", text[len(text) // 2 :][:2000]):  # a date and its time make one cell
        text = re.sub(rf"(?<![\d.])({DATE}) (?=\d\d?:\d\d)", r"\1T", text)
    text, factor = _without_factor(text)
    top, joined = _TWO_LINES.subn(r"\1 \2", text[:5000])
    text = "\n" * joined + top + text[5000:]  # the lines below keep their numbers
    lines = text.split("\n")
    if max(map(len, lines)) > _MAX_LINE:
        raise Error(f"a line is longer than the limit of {_MAX_LINE:,} characters. Put each sample on its own line.")
    filled = list(filter(None, lines))
    if hollow := bool(re.search(r'\n[ \t,;"|]++\n', f"\n{text}\n")):
        filled = [line for line in filled if line.strip(' \t,;"|')]
    sample = [line for line in filled[len(filled) // 2 :: len(filled) // 80 + 1] if not line.startswith(COMMENTS)]
    separator = "\t" if sheet else separator_of(sample, filled[0] if filled else "")
    rows = [cells for line in sample if any(map(is_number, cells := cells_of(line, separator)))]
    layout = RowFormat.of(rows, separator)
    start, end = layout.span(filled)
    if end == len(filled):
        check_ending(text, separator)
    body, notes = filled[start:end], filled[:start]
    inside: list[str] = []
    if any(text.count(mark) > "".join(notes).count(mark) for mark in "#%/!" if mark in text):
        inside = [line for line in body[1:] if line.lstrip().startswith(COMMENTS) and not layout.is_data(line)]
        inside = [line for line in inside if not layout.is_noted(line)]
        comments = set(inside)
        body = body[:1] + [line for line in body[1:] if line not in comments]
    body, repeats = _without_repeats(body, notes)
    width, remarks = max(layout.width, len(cells_of(body[0], separator))), "\n".join(notes + repeats)
    firsts = [cells[0] if (cells := cells_of(line, separator)) else "" for line in body[:50]]
    if closing := [line for line in filled[end:] if line not in notes]:
        remarks = "\n".join([remarks, *closing])
    timed = rises(np.array([to_number(cell) for cell in firsts if re.fullmatch(NUMBER, cell)]))
    titles = notes
    if notes and notes[-1][0] == '"' == body[0][0] and len(cells_of(notes[-1], separator)) == width - 1:
        titles = [*notes[:-1], f'"row"{separator}{notes[-1]}']  # R gives its row names no heading
    names, units = headings(titles, separator, width, timed and width > 1)
    named = len(names) == layout.width > 1
    if not named and len(body) > 1 and width > max(32, 10 * len(body)):
        raise Error(f"it has {len(body)} rows of {width} values, so its series may be rows. Save them as columns.")
    if numbers_the_columns(body, separator, layout.width, named):
        body, notes = body[1:], notes + body[:1]
    elif counted := 0 if named else layout.count_lines(body):
        size, *step = [cell for line in body[:counted] for cell in cells_of(line, separator)]
        count = int(to_number(size))
        body, notes, remarks = (
            body[counted:],
            notes + body[:counted],
            f"{remarks}\nNPTS={count}, DT={''.join(step[:1])}",
        )
        names, units = [], []
    else:
        check_first_rows(body, separator, layout.width, named)

    def place(column: int, row: int) -> str:
        earlier = (notes + body[:row]).count(body[row])
        line = next(itertools.islice((i for i, x in enumerate(lines, 1) if x == body[row]), earlier, None))
        cell = [*cells_of(body[row], separator)[column:], ""][0]
        return f"the value {cell[:40]!r} in column {column} of line {line}"

    comma = _has_decimal_commas([cell for cells in rows for cell in cells if is_number(cell)])
    if not (sheet or comma):
        _check_points(rows, body, separator)
    loaders = _loaders(body, separator, comma)
    if separator != " " and len(loaders) > (expected := max(width, len(names))):
        for i, line in enumerate(body):
            if len(cells_of(line, separator)) > expected:
                raise Error(f"{place(expected, i)} is one more than other rows have. Check that line's separators.")
        del loaders[expected:]
    columns: list[Column] = []
    for j, (loader, heading, unit) in enumerate(itertools.zip_longest(loaders, names, units)):
        if loader:
            load, texts = loader
            if factor != 1:
                load = functools.partial(np.multiply, load(), factor)
            columns.append(column := headed(heading or "", functools.cache(load), unit or ""))
            column.place = functools.partial(place, j)
            column.stamps = functools.cache(functools.partial(elapsed, texts, column.unit))
            column.cells = texts
            column.start = texts[0] if texts and ":" in texts[0] else ""
    interruption = second_header(inside + repeats, notes, comma) if inside or repeats else ""
    if hollow or "###" in "".join(inside) or (sheet and "\n\n" in text):
        interruption = interruption or missing_row(lines, layout, sheet)
    if not ({len(body), len(body) * width} & set(promised(remarks))):
        interruption = interruption or commented_row(inside, layout) or unknown_title(inside, notes, comma)
        if hollow or "\n\n" in text:
            interruption = interruption or empty_lines(lines, slice(start, end), layout)
    foreign = second_title(inside + repeats, notes) or closing_rows(lines, body) or marked_row(inside, layout)
    foreign = foreign or stray_end(body, separator, layout.width)
    return Table(columns, notes=remarks, comma=comma, interruption=interruption, foreign=foreign)


def _without_factor(text: str) -> tuple[str, float]:
    """The text without a line such as "1.0e+02 *", and the factor that this line puts on all the numbers."""
    if "*" not in text or not (match := _COMMON_FACTOR.search(text)):
        return text, 1
    above, below = text[: match.start()], text[match.end() :]
    if _COMMON_FACTOR.search(below) or re.search(r"(?m)^[ \t]*[-+]?\d[-+.\de \t]*$", above):
        raise Error(f"the factor {match[1]} holds for only some of its numbers. Give each matrix a file of its own.")
    return above + below, float(match[1])


def _check_points(rows: list[list[str]], body: list[str], separator: str) -> None:
    """Refuse a table in which every point may group thousands, if semicolons or whole numbers suggest it."""

    def pointed(cells: Iterable[str]) -> Iterator[str]:
        return (cell for cell in cells if "." in cell and is_number(cell))

    cells = list(pointed(itertools.chain(*rows)))
    if not cells or not all(map(is_ambiguous, cells)):
        return
    mixed = len(cells) > 10 and any(
        any(pointed(column)) and any(re.fullmatch(r"-?[1-9]\d\d", cell) for cell in column) for column in zip(*rows)
    )
    everywhere = pointed(cell for line in body for cell in cells_of(line, separator))
    if (mixed or (separator == ";" and len(body) > 10)) and all(map(is_ambiguous, everywhere)):
        raise Error(
            f"the point in {cells[0]!r} may mark decimals or thousands. "
            "Save the numbers without grouping, or with one more decimal."
        )


def _without_repeats(body: list[str], notes: list[str]) -> tuple[list[str], list[str]]:
    """The rows without the header where it comes again, and those lines of it in which a number has changed."""
    known = set(notes)
    if known.isdisjoint(body):
        return body, []
    masked = functools.partial(re.compile(r"\d+").sub, "0")
    shapes = {masked(line) for line in notes if re.search(r"[^\W\deE]{2}", line)}
    changed = {line: None for line in body if line not in known and masked(line) in shapes}
    return [line for line in body if line not in known and line not in changed] or body, list(changed)


def _has_decimal_commas(numbers: list[str]) -> bool:
    def mark(cell: str) -> str:
        marks = re.findall("[.,]", cell)
        return "" if not marks else marks[-1] if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","]

    sure = [mark(cell) for cell in numbers if not is_ambiguous(cell)]
    unsure = [cell for cell in numbers if is_ambiguous(cell)]
    commas = [cell for cell in unsure if "," in cell]
    if not any(sure) and 2 * len(commas) > len(unsure):
        raise Error(f"the comma in {commas[0]!r} may mark decimals or thousands. Save the numbers without grouping.")
    return sure.count(",") > sure.count(".")


def _loaders(body: list[str], separator: str, comma: bool) -> list[tuple[Callable[[], np.ndarray], Sequence[str]]]:
    """For each column, a function that gives its numbers, with NaN for anything else, and its cells if any is text."""
    swap = str.maketrans(",.", ".,")
    if comma and separator != ",":
        body, comma = "\n".join(body).translate(swap).split("\n"), False
    if not body:
        raise Error("it holds no samples.")
    check_width(len(cells_of(body[0], separator)))
    if separator != " " and body[0].endswith(separator):
        body = list(map(str.removesuffix, body, itertools.repeat(separator)))
    try:
        matrix = np.loadtxt(body, delimiter=None if separator == " " else separator, comments=None, ndmin=2)
        return [(functools.partial(np.ascontiguousarray, column), ()) for column in matrix.T]
    except ValueError:
        pass
    columns: Sequence[Sequence[str]]
    joined, counts = separator.join(body), set(map(str.count, body, itertools.repeat(separator)))
    if separator != " " and len(counts) == 1 and '"' not in joined:
        cells, width = joined.split(separator), counts.pop() + 1
        columns = [cells[j::width] for j in range(width)]
    else:
        rows = [cells_of(line, separator) for line in body]
        if max(map(len, rows)) * len(rows) > 10 * len(joined) + 10_000:
            raise Error("its rows differ widely in length, so it is not a table. Give each row the same columns.")
        if separator == " ":
            _check_aligned(rows)
        columns = list(itertools.zip_longest(*rows, fillvalue=""))
    if comma:
        columns = [[cell.translate(swap) for cell in column] for column in columns]
    return [(functools.partial(_floats, column), column) for column in columns]


def _check_aligned(rows: list[list[str]]) -> None:
    """Between spaces a missing cell shifts the others, so only the last row may be short."""
    usual = len(rows[len(rows) // 2 - 1])
    for i, row in enumerate(rows, 1):
        if len(row) > usual or (len(row) < usual and i < len(rows)):
            raise Error(
                f"the row {' '.join(row)[:60]!r} has {len(row)} values, but others have {usual}. Either that row is "
                "damaged, or the file is in a format that is not read; then save the series as CSV."
            )


def _floats(cells: Sequence[str]) -> np.ndarray:
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        cells = [cell.strip() for cell in cells]
    numbers = [cell for cell in cells if is_number(cell)]
    # A lone "1,234" among numbers with decimal points may be a slip of the pen, so others must show the grouping.
    grouped = any("," in cell and not re.fullmatch(NUMBER, cell) for cell in numbers)
    if not grouped and not any("." in cell for cell in numbers):
        grouped = True
        if numbers and all(map(is_ambiguous, numbers)):
            raise Error(f"the mark in {numbers[0]!r} may stand for decimals or thousands. Save it without grouping.")

    def value(cell: str) -> float:
        if not is_number(cell) or ("," in cell and not _THOUSANDS(cell)) or cell.count(".") > 1:
            return np.nan
        return to_number(ungrouped(cell, ".")) if grouped or "," not in cell else np.nan

    return np.array([value(cell) for cell in cells])
