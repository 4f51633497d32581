"""The text formats of strong-motion archives: PEER, CSMIP, COSMOS, USGS SMC, ESM and K-NET."""

import functools
import re
from collections.abc import Callable

import numpy as np

from swaygraph.errors import Error, number
from swaygraph.signals.readers.counts import counted
from swaygraph.signals.readers.delimited import text_table
from swaygraph.signals.readers.ending import check_ending
from swaygraph.signals.readers.formats import opening
from swaygraph.signals.readers.notes import StatedStep, stated_step
from swaygraph.signals.readers.remarks import heed
from swaygraph.signals.readers.source import NUMBER, split_numbers, text_of, to_number
from swaygraph.signals.readers.table import Column, Table
from swaygraph.signals.readers.unit_remarks import stated_unit

_PEER = re.compile(
    rf"^.{{0,80}}?NPTS *=? *(\d{{1,12}})[ ,;]*DT *=? *({NUMBER})(.*)|^ *(\d{{1,12}})[ ,]+({NUMBER}) +NPTS *, *DT(.*)",
    re.IGNORECASE | re.MULTILINE,
)
_CSMIP = re.compile(
    rf"^ *(\d{{1,9}}) +points of +accel\w* +data +equally[ -]spaced +at *({NUMBER}) *sec\w*[., ]*"
    r"(?:in +(?:units of +)?|\(units *[:=] *)([\w/^*]+)(?:.{0,40}?\(\d*[fe](\d\d?)\.)?.*",
    re.IGNORECASE | re.MULTILINE,
)
_COSMOS = re.compile(
    r"^ *(\d{1,9}) +(.{1,30}?) pts,.{0,60}?units *= *([^(,\n]{1,30}).{0,60}?\(\d*[fei](\d\d?).*",
    re.IGNORECASE | re.MULTILINE,
)


def agency_tables(content: bytes) -> list[Table] | None:
    """A table for each channel, or None if the text is in none of these formats."""
    head = opening(content)[:8000]
    formats: list[tuple[str, Callable[[str], list[Table]]]] = [
        (r"\(format v\d+\.\d+ with", _cosmos),
        (r"\A *\d +(unknown|(un)?corrected accelerogram|velocity|displacement|response spectra|fourier)", _smc),
        (r"\A *corrected accelerogram +\S.{0,80}(chan|data)", _csmip),
        (r"^SAMPLING_INTERVAL_S *:", _esm),
        (r"\AOrigin Time.*\nLat\.", _knet),
        (r"\A#K-NET CSV", _knet_csv),
        (_PEER.pattern + r"|\APEER (NGA )?STRONG MOTION", _peer),
    ]
    for mark, parse in formats:
        if re.search(mark, head, re.IGNORECASE | re.MULTILINE):
            check_ending(text := text_of(content))
            return parse(text)
    return None


def check_acceleration(description: str) -> None:
    """Refuse a series that its header calls something else."""
    other = re.search(r"velocity|displacement|spectr[au]m?", description, re.IGNORECASE)
    if other and "acc" not in description.lower():
        raise Error(f"it holds a {other[0].lower()} series, not an acceleration. Read the acceleration file instead.")


def _find(pattern: str | re.Pattern[str], text: str, what: str) -> re.Match[str]:
    match = re.search(pattern, text, 0 if isinstance(pattern, re.Pattern) else re.IGNORECASE | re.MULTILINE)
    if not match:
        raise Error(f"the file lacks {what}. It is truncated or was edited; get a complete copy.")
    return match


def _numbers(text: str, size: int, width: int | None = None) -> np.ndarray:
    """The `size` numbers that `text` starts with, between spaces or in fields of `width` characters."""
    end = re.search(r"\n[ \t]*(?!nan|inf)[a-z*/|#&]", "\n" + text, re.IGNORECASE)
    text, rest = (text[: end.start()], text[end.start() :]) if end else (text, "")
    words = text.split()
    if len(words) != size:
        words = split_numbers(text)
    if width and len(words) != size:
        lines = [line.rstrip() for line in text.split("\n")]
        words = [line[at : at + width] for line in lines for at in range(0, len(line), width)]
        if words and len(words[-1]) < width:
            words.pop()
    try:
        values = np.array(words, dtype=float)
    except ValueError:
        if bad := [word for word in words if not re.fullmatch(NUMBER, word.strip())]:
            raise Error(f"{bad[0][:40]!r} among its values is not a number. It is damaged or truncated.") from None
        values = np.array([to_number(word) for word in words])
    values = counted(values, size)
    more = re.search(r"(?m)(^[-+ \t]*[.\d][-+.\deE \t]*\n){3}", rest)
    if more and (re.search("(?i)acc", rest) or not re.search("(?i)veloc|displ", rest)):
        raise Error("another series follows the one that its header describes. Give each record a file of its own.")
    return values


def _channel(values: np.ndarray, dt: float, unit: str, name: str = "") -> Table:
    column = Column(" ".join(name.split()), lambda: values, unit.strip())
    return Table([column], StatedStep(number(dt, "the time step in its header", above=0)))


def _peer(text: str) -> list[Table]:
    match = _find(_PEER, text[:20_000], "NPTS and DT")
    size, dt, rest = match.groups()[:3] if match[1] else match.groups()[3:]
    header = text[: match.start()]
    for line in header.split("\n"):
        if re.search(r"time (series|history)|units", line, re.IGNORECASE):
            check_acceleration(line.partition(",")[0])
    body = text[match.end() :]
    title = re.match(r"(\s*?\n[ \t]*[a-z*#].*){0,20}", body, re.IGNORECASE)
    assert title
    name = "".join(header.strip().split("\n")[1:2]).rpartition(",")[2] if "PEER" in header else ""
    table = _channel(_numbers(body[title.end() :], int(size)), to_number(dt), stated_unit(header + title[0]), name)
    words = f"DT = {dt.rstrip(',')}{re.split(r'[,;]', rest)[0]}"
    table.step = StatedStep(step) if (step := stated_step(words).dt) else StatedStep(doubt=repr(words.strip()[:60]))
    # The lines above the unit name the event and the station, in any words.
    table.notes = "".join(re.findall(r"(?ims)^[^\n]*unit.*", header + title[0]))
    heed(table, list)
    return [table]


def _csmip(text: str) -> list[Table]:
    tables = []
    for block in re.split(r"(?im)^ *(?=corrected accelerogram)", text.lstrip())[1:]:
        match = _find(_CSMIP, block, "the number and the step of the accelerations")
        name = _find(r"chan +\d+: *(\d+ +deg|\S*)", block, "the channel")[1]
        body = re.split(r"(?i)\n.{0,12}points of", block[match.end() :], maxsplit=1)[0]
        values = _numbers(body, int(match[1]), int(match[4] or 10))
        if not re.search(r"(?im)^/&|end of data", block):
            raise Error(f"the file is truncated: channel {name!r} has no end mark. Get a complete copy.")
        tables.append(_channel(values, to_number(match[2]), match[3], name))
    return tables


def _cosmos(text: str) -> list[Table]:
    tables, others = [], ""
    for block in re.split(r"(?im)^(?=.{0,60}\(format v\d+\.\d+ with)", text)[1:]:
        match = _find(_COSMOS, block, "the number and the units of the values")
        if "acc" not in match[2].lower():
            others = match[2]
            continue
        reals = _find(r"^ *(\d{1,4}) +real.header values.{0,60}?\(\d*[fe](\d\d?).*", block, "its real values")
        body = re.split(r"(?i)\n.{0,12}comment", block[reals.end() :], maxsplit=1)[0]
        header = np.append(_numbers(body, int(reals[1]), int(reals[2])), np.zeros(62))
        name = re.search(r"(?im)^sta +chan?:? *\d+: *(\d+ +deg|\S*)", block)
        values = _numbers(block[match.end() :], int(match[1]), int(match[4]))
        if "count" in match[3].lower():
            raise Error("it holds raw counts, not accelerations. Read the volume 1 or volume 2 file instead.")
        # Real value 62 is the step of this series in ms; 34 is the recorder's, before any decimation.
        tables.append(_channel(values, header[61] / 1000, match[3], name[1] if name else ""))
    if not tables:
        raise Error(f"it holds a {others or 'different'} series, not an acceleration. Read the acceleration file.")
    return tables


def _smc(text: str) -> list[Table]:
    lines = text.lstrip("\n").split("\n")
    check_acceleration(lines[0].upper().partition(" OF ")[0])  # as in "spectra of corrected acceleration"
    integers, reals = _numbers("\n".join(lines[11:17]), 48, 10), _numbers("\n".join(lines[17:27]), 50, 15)
    rate, size = reals[1], number(integers[16], "the number of values in its header", least=0)
    if not 0 < rate < 1e30:
        raise Error("its header gives no sampling rate, so its time steps are uneven. Read the corrected record.")
    name = re.search(r"(?i)component *= *(\S*)", lines[5])
    values = _numbers("\n".join(line for line in lines[27:] if not line.startswith("|")), int(size), 10)
    return [_channel(values, 1 / rate, "cm/s2" if "accel" in lines[0].lower() else "", name[1] if name else "")]


def _esm(text: str) -> list[Table]:
    header = text[: _find(rf"^ *{NUMBER} *$", text, "the values after it").start()]
    fields = {key.upper(): value.strip() for key, value in re.findall(r"(?m)^(\S+?) *:(.*)", header[:20_000])}
    if "SPECTRUM" in (kind := fields.get("DATA_TYPE", "").upper()):
        kind = "spectrum"
    check_acceleration(kind)
    size = int(_find(r"^NDATA *: *(\d{1,12})", header, "NDATA")[1])
    dt = to_number(_find(rf"^SAMPLING_INTERVAL_S *: *({NUMBER})\s*?$", header, "SAMPLING_INTERVAL_S")[1])
    return [_channel(_numbers(text[len(header) :], size), dt, fields.get("UNITS", ""), fields.get("STREAM", ""))]


def _knet(text: str) -> list[Table]:
    """Counts times the scale factor, less their mean, as NIED defines the record."""
    rate = number(to_number(_find(rf"^Sampling Freq\(Hz\) *({NUMBER})", text, "the rate")[1]), "its rate", above=0)
    duration = to_number(_find(rf"^Duration Time\(s\) *({NUMBER})", text, "the duration")[1])
    scale = _find(rf"^Scale Factor *({NUMBER}) *\((\w+)\) */ *({NUMBER})", text, "the scale factor")
    size = round(number(rate * duration, "the number of values in its header", least=2))
    counts = _numbers(text[_find(r"^Memo\..*", text, "its last line").end() :], size)
    factor = to_number(scale[1]) / number(to_number(scale[3]), "its scale factor", above=0)
    name = _find(r"^Dir\. *(\S*)", text, "the direction")[1].replace("-", "")
    return [_channel(factor * (counts - counts.mean()), 1 / rate, scale[2], name)]


def _knet_csv(text: str) -> list[Table]:
    """The values in gal still hold the sensor's offset, which is their mean."""
    table = text_table(text)
    for column in table.columns:
        if column.unit == "gal":
            column.load = functools.partial(np.subtract, values := column.values(), values.mean())
    return [table]
