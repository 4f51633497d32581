"""Lines among the rows of a table that are no samples, and yet cannot be passed over."""

import re

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.factors import states_factor
from swaygraph.signals.readers.layout import RowFormat
from swaygraph.signals.readers.notes import stated_step
from swaygraph.signals.readers.unit_remarks import unit_remarks
from swaygraph.signals.units import recognised

_SERIES = re.compile(
    r"(?i)(?<![^\W_])(?:(?:comp(?:onent[ae]?)?|komponente|ch(?:an(?:nel)?)?|kanal|dir(?:ection)?|axis|azimuth"
    r"|orientation|sensor|station|record|trace|series|floor|stor(?:e?y)|level|node)(?:[\W_]+|(?=\d))[^\W_]+"
    r"|n-?s|e-?w|u-?d|north(?:.?south)?|east(?:.?west)?|up|vertical|longitudinal|transverse|[hb][nhl][enz12]|h[12]"
    r"|[xyz])(?![^\W_])"
)
_SETTING = re.compile(r"\W*([^\W\d][\w ]{0,30}?) *[:=]\s*([^\W\d].*)")
_SPECIMEN = re.compile(r"(?i)\W*(?:specimen|coupon|probe)(?: (?:id|name|label))?\W+[\w-]+\W*")
_GOES_ON = re.compile(
    r"(?i)cycle|zykl|page|seite|block|step|segment|part|stage|phase|loop|level|amplitude|drift|chunk|buffer|packet"
    r"|time|zeit|date|samples|points|rows?\b|lines?\b|x0|\d:\d\d"
)
"""Words in a header whose number changes while the same test goes on."""
_CONTINUES = re.compile(
    r"(?i)^\W*(cycle|zyklus|page|seite|block|step|segment|part|stage|phase|loop|chunk|buffer|packet|t|time)\W*\d[^a-z]*"
    r"(of \d+|m?s)?\W*$|\b(continue[ds]|marker|trigger(ed)?|checkpoint|comment|note)\b"
)
"""Comments that mark a place in one series."""
_BLOCK = 100  # the most rows that are written between empty lines only to be easier to read
_SPLIT = "Give each series a file of its own, or delete that line if the samples go on."


def missing_row(lines: list[str], layout: RowFormat, sheet: bool) -> str:
    """What to say of the first row of empty cells, or of Excel's "####", that stands for a sample.

    A line of text with nothing on it has no cells. An empty row of a `sheet` has.
    """
    tabs = "\t" * (layout.width - 1)
    previous, first, started = "", 0, False
    for number, line in enumerate(lines, 1):
        if line.strip(' \t,;"|#'):
            leading = not started and lines[first - 1] == '""'
            if first and layout.is_data(line) and (leading or layout.is_data(previous)):
                return f"the sample in line {first} is missing. Fill it in, or delete the line if none was taken."
            started = started or layout.is_data(line)
            previous, first = line, 0
        elif not first and (sheet or re.search(r'[,;"|]|###', line) or (tabs and line == tabs)):
            first = number
    return ""


def empty_lines(lines: list[str], rows: slice, layout: RowFormat) -> str:
    """What to say of the first empty lines that may stand for a sample, or between two series.

    `rows` picks the table from the lines that are not empty. A missing row of several columns would keep its
    separators, so there a single empty line is harmless. So are those that come every few rows.
    """
    filled = np.flatnonzero([bool(line.strip(' \t,;"|')) for line in lines])[rows]
    if len(gaps := np.diff(filled)) < 2:
        return ""
    after = np.flatnonzero(gaps > gaps.min() + (layout.width > 1))
    blocks = np.diff(after, prepend=-1)
    if len(after) > 2 and np.ptp(blocks) == 0 and len(gaps) - after[-1] <= blocks[0] <= _BLOCK:
        return ""
    for i in after:
        if layout.is_data(lines[filled[i]]) and layout.is_data(lines[filled[i + 1]]):
            return (
                f"the empty line {filled[i] + 2} may stand for a missing sample, or between two series. "
                "Fill it in, give each series a file of its own, or delete the line if the samples go on."
            )
    return ""


def commented_row(inside: list[str], layout: RowFormat) -> str:
    """What to say if one of the comments `inside` the rows is a sample that was struck out."""
    line = next((line for line in inside if layout.is_filled(line.lstrip("#%/! "))), None)
    return (
        f"the sample {line[:60]!r} is commented out. Fill it in, or delete the line if none was taken." if line else ""
    )


def marked_row(inside: list[str], layout: RowFormat) -> str:
    """What to say if a comment `inside` the rows may as well be a row whose label starts with a mark such as #."""
    labelled = layout.numeric[0] and layout.leads & {"word", "empty"}
    line = next((line for line in inside if labelled and layout.is_filled(line)), None)
    return f"the line {line[:60]!r} may be a sample or a comment. Delete its first mark, or the line." if line else ""


def second_title(inside: list[str], notes: list[str]) -> str:
    """What to say if a line of the header comes again `inside` the rows with another number, as "Specimen 2" does."""
    shapes = {re.sub(r"\d+", "0", line) for line in notes if re.search(r"[^\W\d]", line)}
    titled = any(_SPECIMEN.fullmatch(line) for line in notes)
    for line in inside[:1000]:
        renumbered = re.sub(r"\d+", "0", line) in shapes and not _GOES_ON.search(line)
        if line not in notes and (renumbered or (titled and _SPECIMEN.fullmatch(line))):
            return f"the line {line[:60]!r} among its rows starts another series. {_SPLIT}"
    return ""


def unknown_title(inside: list[str], notes: list[str], comma: bool) -> str:
    """What to say if a comment `inside` the rows may be the title of another series, as a name or a quantity is."""
    for line in inside[:1000]:
        worded = re.search(r"[^\W\d_]", line) and not _CONTINUES.search(line[:200])
        if worded and line not in notes and not stated_step(line[:2000], comma).dt:  # second_header judges a step
            return f"the line {line[:60]!r} among its rows may start another series. {_SPLIT}"
    return ""


def closing_rows(lines: list[str], body: list[str]) -> str:
    """What to say if the only empty line among the rows sets the last few apart, as it does a table's maxima."""
    end = len(lines) - lines[::-1].index(body[-1])
    empty = [i for i in range(max(end - 6, 0), end) if not lines[i].strip(' \t,;"|')]
    if len(body) < 20 or not empty:
        return ""
    above = lines[max(empty[0] - len(body) + 6, 0) : empty[0]]
    if not all(line.strip(' \t,;"|') for line in above):
        return ""
    return (
        f"the numbers after the empty line {empty[0] + 1} may be a summary, or a sample is missing there. "
        "Delete those numbers or, if they are samples, the empty line."
    )


def second_header(inside: list[str], notes: list[str], comma: bool) -> str:
    """What to say if the remarks `inside` the rows start another series. One that changes a unit is an error."""
    header = "\n".join(notes)
    step, series = stated_step(header, comma), _series(header)
    units = {recognised(word) for word in re.split(r'[\s,;|"=:()\[\]_]+', header)} | _units(header)
    settings = {match[1]: match[2] for line in notes if (match := _SETTING.match(line))}
    found = ""
    for line in [line[:2000] for line in dict.fromkeys(inside) if line not in notes][:1000]:
        if _units(line) - units or states_factor(line):
            raise Error(f"the line {line[:60]!r} among its rows changes the units. {_SPLIT}")
        other, setting = stated_step(line, comma), _SETTING.match(line)
        if (
            (other.dt and (not step.dt or step.contradicts(other.dt)))
            or (other.doubt and other.doubt != step.doubt)
            or (_series(line) - series and (series or _SERIES.fullmatch(line.strip("#%/!-=* "))))
            or (setting and settings.get(setting[1], setting[2]) != setting[2])
        ):
            found = found or f"the line {line[:60]!r} among its rows starts another series or step. {_SPLIT}"
    return found


def _series(text: str) -> set[str]:
    return {name.lower() for name in _SERIES.findall(text)}


def _units(text: str) -> set[tuple[str, float]]:
    words = [one.word for one in unit_remarks(text) + unit_remarks(text, time=True)]
    words += re.findall(r"(?:[(\[]|\bin )([^\s()\[\],;]{1,20})", text)
    return {unit for word in words if (unit := recognised(word))}
