"""Lines among the rows of a table that are no samples, and yet cannot be passed over."""

import re

from swaygraph.errors import Error
from swaygraph.signals.readers.factors import states_factor
from swaygraph.signals.readers.layout import RowFormat
from swaygraph.signals.readers.notes import stated_step, stated_unit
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


def second_title(inside: list[str], notes: list[str]) -> str:
    """What to say if a line of the header comes again `inside` the rows with another number, as "Specimen 2" does."""
    shapes = {re.sub(r"\d+", "0", line) for line in notes if re.search(r"[^\W\d]", line)}
    titled = any(_SPECIMEN.fullmatch(line) for line in notes)
    for line in inside[:1000]:
        renumbered = re.sub(r"\d+", "0", line) in shapes and not _GOES_ON.search(line)
        if line not in notes and (renumbered or (titled and _SPECIMEN.fullmatch(line))):
            return f"the line {line[:60]!r} among its rows starts another series. {_SPLIT}"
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
    words = [stated_unit(text), stated_unit(text, time=True)]
    words += re.findall(r"(?:[(\[]|\bin )([^\s()\[\],;]{1,20})", text)
    return {unit for word in words if (unit := recognised(word))}
