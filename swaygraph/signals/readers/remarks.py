"""What the remarks above a table say about its columns: the unit of the times, factors and marks for missing values."""

import functools
import re
from collections.abc import Callable

import numpy as np

from swaygraph.signals.readers.factors import differs, has_factor, is_factor, states_factor, units_in
from swaygraph.signals.readers.notes import StatedStep, stated_step
from swaygraph.signals.readers.source import NUMBER, to_number
from swaygraph.signals.readers.table import Column, Table
from swaygraph.signals.readers.unit_remarks import unit_remarks
from swaygraph.signals.readers.wording import name_may_hold_unit, remark_may_hold_unit
from swaygraph.signals.units import recognised, seconds

_TIME = r"(?:times?(?:[ _]?stamps?)?|t|zeit|temps|tiempo|tempo)"
_TIME_UNIT = re.compile(
    rf"(?:^\W*|[,;:=|(\t]\s*|\b(?:and|the|with|all|is|elapsed) |[)\]] +|  ){_TIME}"
    r"(?: (?:column|axis|values?|is|are|given|measured|expressed))*+"
    r"(?: ?[(\[](?:in )?(?P<bracketed>[^()\[\]]{1,30})[)\]](?![\s=:]*\d|,\d)"
    r"|(?:(?: units?)? (?:in|en) (?:units of )?|[ _]units?\b(?: is| are)?[ =:,\t]*)(?P<worded>[^,;()\[\]\t=:]{1,30}+)"
    r"(?![=:] *\d)|(?: ?[/_:=] ?| )(?P<bare>[^\W\d_]+)\b(?![\s=:]*\d))",
    re.IGNORECASE,
)
_AFTER_TIME_UNIT = re.compile(
    r"(?i)|(?:since|from|after|relative|elapsed|vs|versus"
    r"|(?:and )?(?:the )?(?:acc|vel|disp|force|load|value|data)\w*)\b.*"
)
"""What may follow the unit of the times and leave it as it is."""
_OTHER_TIMES = re.compile(
    r"(?<![\w/])(?<!\d )"
    r"(?:ms|(?<=[(\[])(?:min|us)(?=[)\]])|(?<=time, )(?:min|us)|[\xb5\u03bc]s"
    r"|(?i:[mu\xb5]secs?|(?:milli|micro|nano|centi)[ -]?sec\w*|millis|minutes|hours))"
    r"\b(?![-/^\u207b]|[)\]]?[\s=:,]*\.?\d(?!st\b))"
)
_ONLY_TIMES = re.compile(
    rf"(?i)\W*{_TIME}(?:[\W\d_]|scal(?:e|ing)|factor|multipli\w+|in|units?|of|by|[mu]?s(?:ec)?|[xe])*+"
)
_CALENDAR = re.compile(r"(?i)\b(utc|gmt|local|iso|[a-z]{1,2}[sd]t|h+|mm|col(umn)?|first)\b")
_DECLARED = re.compile(
    r"(?i)(?:^\W*units?\b|\b(?:values|data|numbers|(?:acc|disp|force|load)\w*)(?: are| is| given)* in\b)(.*)"
)
_BARE_SETTING = re.compile(rf"([^:=,;\t]{{1,40}})[:=,;\t] *({NUMBER})[\s,;]*")
_NO_FACTOR = re.compile(
    r"(?i)\b(id|no|number|serial|station|specimen|year|date|npts|lat\w*|lon\w*|magnitude|max|min)\b"
)
_CONVERTED = re.compile(r"(?i)\b(?:conver|chang|rescal|transform)\w+\b.{0,30}?\b(?:in)?to\b(.*)")
_MISSING = re.compile(
    r"(?i)(?<![a-z])(?:missing|no[ _-]?data|fill[ _]?value|null|invalid|bad[ _]?(?:value|data)|dummy|nan|sentinel|undef"
    r"|gaps?\b|dropouts?|error[ _](?:value|code)|fehlwert)"
)


def heed(table: Table, clocks: Callable[[], list[Column]]) -> None:
    """Put in doubt the units that a remark may change, and blank the samples that one marks as missing."""
    for line in _lines(table):
        marks = _missing_marks(line)
        for column in table.columns if marks else []:
            if column not in clocks():
                column.load = functools.cache(functools.partial(_blanked, column.load, marks))
        for column in _doubted(line, table.columns, clocks) or _counts(line, table.columns, clocks):
            column.doubt = column.doubt or line.strip()[:80]
            column.questioned |= not column.unit


def stray_unit(table: Table) -> str:
    """A line of the header that gives a unit to some of the numbers, as a heading over two columns does."""
    for line in _lines(table):
        declared = _DECLARED.search(line)
        words = re.findall(r"[(\[]([^()\[\]]{1,12})[)\]](?![\s=:,;]*[-+.]?\d)", line)
        if any(recognised(word) and not seconds(word) for word in words + units_in(declared[1] if declared else "")):
            return line
    return next((remark.line for remark in unit_remarks(table.notes) if not remark.sure), "")


def non_si_remark(table: Table, column: Column) -> str:
    """The column's heading, or any other text of the file, if it may give the column a unit other than SI."""
    if name_may_hold_unit(column.name, column.unit):
        return column.heading or column.name
    if column.unit:
        return ""
    if holder := next((name for name in column.group or () if len(name) > 1 and name_may_hold_unit(name, "")), ""):
        return holder
    texts = [one for one in table.columns if one.cells and np.isnan(one.load()).all()]
    cells = [cell[:200] for one in texts for cell in list(dict.fromkeys(one.cells))[:100] if len(cell) > 1]
    lines = [*_lines(table), *column.notes.split("\n"), *cells]
    return next((line for line in lines if line != column.heading and remark_may_hold_unit(line, column.name)), "")


def _lines(table: Table) -> list[str]:
    """The lines of the header, but for the one that holds the headings."""
    lines = [line[:2000] for line in table.notes[-100_000:].split("\n")]
    headings = [column.heading for column in table.columns[:50] if column.heading]
    rest = (functools.reduce(lambda text, one: text.replace(one, "", 1), headings, " ".join(x.split())) for x in lines)
    return [line for line, left in zip(lines, rest) if re.search(r"\w", left) or len(table.columns) == 1]


def _doubted(line: str, columns: list[Column], clocks: Callable[[], list[Column]]) -> list[Column]:
    """The columns whose unit this line may change."""
    cells = [cell.strip('"# ') for cell in re.split(r"[,;|\t]", line)]
    if len(cells) == len(columns) > 1 and all(is_factor(cell) or cell in ("", "-", "1") for cell in cells):
        return [column for column, cell in zip(columns, cells) if is_factor(cell)]
    if states_factor(line) or any(map(is_factor, cells)):
        on_times = re.search(rf"(?i)(?<!\d )\b{_TIME}(?![a-z]| hist| series)", line)
        only = _ONLY_TIMES.fullmatch(line)
        return [column for column in columns if (on_times if column in clocks() else not only)]
    if match := _CONVERTED.search(line):
        target = ["m", "m/s", "m/s2", "N"] if re.match(r" SI\b", match[1]) else units_in(match[1])[:1]
        return [column for column in columns if differs(column.unit, target)]
    if not (match := _DECLARED.search(line)):
        return []
    named = units_in(match[1])
    beside = " ".join(word for word in re.split(r"[\s,;|]+", match[1]) if not recognised(word))
    if any(map(recognised, match[1].split() + named)) and has_factor(beside.replace("%", "") if named[1:] else beside):
        return [column for column in columns if column not in clocks()]
    used = [recognised(column.unit) for column in columns]
    unused = [word for word in named if recognised(word) not in used]
    return [column for column in columns if differs(column.unit, unused) and column not in clocks()]


def _counts(line: str, columns: list[Column], clocks: Callable[[], list[Column]]) -> list[Column]:
    """The columns of whole numbers, which may be raw counts, if the line sets a number that may be their factor."""
    match = _BARE_SETTING.fullmatch(line)
    if not match or _NO_FACTOR.search(match[1]) or _MISSING.search(line) or stated_step(line) != StatedStep():
        return []
    if (number := to_number(match[2])) in range(100):
        return []
    stated = [column for column in columns if recognised(column.unit) and column not in clocks()]
    return [one for one in stated if number != len(one.load()) and one.load().any() and not (one.load() % 1).any()]


def _missing_marks(line: str) -> list[float]:
    """The numbers that a line such as "Missing value: -9999" gives. "Missing values: 3" is a count."""
    if not _MISSING.search(line) or re.search(r"(?i)\b(number of|no\. of|count|total)\b", line):
        return []
    sure = re.search(r"(?i)(value|flag|mark(er|ed)?|code)\b", line)
    found = [to_number(text) for text in re.findall(rf"(?<![\w.]){NUMBER}", line.replace(",", " "))]
    return [number for number in found if sure or number < 0 or number >= 99]


def _blanked(load: Callable[[], np.ndarray], marks: list[float]) -> np.ndarray:
    values = load()
    for mark in marks[:10]:
        values = np.where(np.isclose(values, mark, rtol=1e-7, atol=0), np.nan, values)
    return values


def time_units(table: Table) -> tuple[set[float], str]:
    """The sizes in seconds that remarks give to the unit of the times, and the words of one that leaves it in doubt."""
    sizes, doubt = set(), ""
    for line in _lines(table):
        for match in _TIME_UNIT.finditer(line):
            text = (match["bracketed"] or match["worded"] or match["bare"]).strip('." ')
            first, _, rest = text.partition(" ")
            if match["bare"]:
                rest = re.split(r"[,;()\[\]\t|]|\. |  ", line[match.end() :])[0].strip('." ')
            size = None if first in ("NS", "US") else seconds(text) or seconds(first)
            if size and _AFTER_TIME_UNIT.fullmatch(rest) and not has_factor(rest):
                sizes.add(size)
            elif (size and size != 1) or not (match["bare"] or _CALENDAR.search(text)):
                doubt = line.strip()[:80]
        if any(seconds(word) not in sizes for word in _OTHER_TIMES.findall(line)):
            doubt = line.strip()[:80]
    unsure = [one.line for one in unit_remarks(table.notes, time=True) if not one.sure and one.size not in {1, *sizes}]
    return sizes, doubt or "".join(unsure[:1]).strip()[:80]
