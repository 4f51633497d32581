"""Remarks such as "Units: g", which count only where the whole remark is understood."""

import dataclasses
import re
from collections.abc import Iterator

from swaygraph.signals.readers.names import also_a_word, names_the_series, parts_of
from swaygraph.signals.units import agree, recognised

_LABEL = re.compile(
    r"(?i)(?:units?(?:_label|_string| {1,9}(?:of|are|is|in(?= +\S)))?|einheit(?:en)?"
    r"|(?<![^\W\d] )\b(?:acc(?:el(?:eration)?)?s?)(?: values| data)?(?: is| are)? in(?= \S+ *$)"
    r'|time (?:series|history) in(?= \S+/\S+ *$)|(?:SLIST|TSPAIR), FLOAT(?=, \S+ *$))[ \t=:,;"][ =:]{0,40}'
)
_EARLIER = re.compile(r"(?i).*(?:[,;|\t]|\. |\S  |[=:] ?[\d.]+ ?(?:hz|m?s|sec)\b|[=:] ?\S+ )")
"""All that stands before the clause of a label: other cells, sentences and settings."""
_CLAUSE_ENDS = re.compile(r'[ "]*(?:$|[,;|\t(#%]|[^\W\d]\w* ?[=:])|  |(?<=\.) ')
_SENSE = re.compile(r"(?i)positive|negative|compression|tension|up(wards?)?|down(wards?)?|n-?s|e-?w|u-?d|si")


@dataclasses.dataclass(frozen=True)
class UnitRemark:
    """A `word` that a `line` gives as a unit. It is `sure` unless other words may change it or its owner."""

    line: str
    word: str
    quantity: str
    size: float
    sure: bool


def unit_remarks(notes: str, time: bool = False) -> list[UnitRemark]:
    """The units of motion or force, or else of `time`, that follow words such as "in units of"."""
    lines = (line[:2000] for line in notes.split("\n"))
    found = (one for line in lines if (label := _LABEL.search(line)) for one in _listed(line, label))
    return [one for one in found if (one.quantity == "time") == time]


def stated_unit(notes: str, time: bool = False) -> str:
    """The unit of motion or force, or else of `time`, if the remarks surely give one and name no other."""
    found = unit_remarks(notes, time)
    same = all(one.quantity == found[0].quantity and agree(one.size, found[0].size) for one in found)
    return next((one.word for one in found if one.sure and same), "")


def _listed(line: str, label: re.Match[str]) -> Iterator[UnitRemark]:
    subject = _EARLIER.sub("", line[: label.start()][-200:], count=1)
    if label[0][-1] in ",;\t" and (cell := re.fullmatch(r"([^\d,;\t]+)[,;\t]", line[: label.start()])):
        subject = cell[1]  # as in "Original,Units,kN"
    text = re.sub(r" */ *| per ", "/", line[label.end() :]).strip(' \t,;"')
    words: list[str] = []
    end = 0
    for match in re.finditer(r'[^\s,;"]+?(?=[\s,;"]|$|(?<=[a-z])\([a-z]+/)', text):
        if match[0] == "US" or not recognised(match[0].rstrip(".")):  # "US" is the country, and no microsecond
            break
        if match[0] != "in" or not words:
            words.append(match[0].strip("()."))
        end = match.end()
    # Later clauses still speak of the unit, as in "kN (original)", up to one that has a number or a label of its own.
    later = re.sub(r"[^,;|\t(]*[\d=:].*", "", re.split(r"\. |  ", text[max(end - 1, 0) :])[0][1:200])
    others = [word for word in re.findall(r"[^\s,;|()]+", later) if not (recognised(word) or _SENSE.fullmatch(word))]
    sure = names_the_series(" ".join([subject, *others])) and bool(_CLAUSE_ENDS.match(text, end))
    for word in words:
        if unit := recognised(word):
            # Alone under a bare "Unit", a word such as "H" or "min" is as likely a label as the unit of the times.
            vague = unit[0] == "time" and unit[1] != 1 and also_a_word(word) and len(words) == 1
            yield UnitRemark(line, word, *unit, sure and not (vague and not parts_of(subject)))
