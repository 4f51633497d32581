"""Words and numbers that may multiply a unit. They are found but never applied, as "x1000" is written both ways."""

import re

from swaygraph.signals.readers.names import also_a_word
from swaygraph.signals.units import agree, recognised

_POWER = r"(?:10 ?(?:\^|\*\*) ?[({]?[-+]?\d+|10[\u207b\xb9\xb2\xb3\u2074-\u2079]+|10-\d\b|1(?:\.0*)?e[-+]?\d+)"
_ROUND = rf"(?:{_POWER}|(?:1/)?1(?:0+|(?:,000)+)(?:\.0*)?(?![\d.])|0?[.,]0*1(?!\d))"
_WORDS = (
    r"milli|micro|nano|centi|deci|deca|deka|hecto|kilo|mega|pct|per ?cent(?:age)?|per ?mille?|thou"
    r"|(?:ten|hundred|thousand|million)ths?|tens|hundreds|thousands?|millions?"
)
_IN_HEADING = re.compile(
    rf"(?<![a-z])(?:{_WORDS}|mils?|perc|scaled|normali[sz]ed|log(?:10)?|ln|db|squared|counts|lsb|mv|volts?|ticks"
    r"|div(?:ided)?|multiplied)(?![a-z])|[%\u2030]"
    rf"|[*\xd7\xb7\xf7] ?\.?\d|(?<=[ (\[])x ?(?!1\b)\.?\d|(?<=.)(?:(?<!ma)x|/|\btimes|\bper|\bover)[ _]?{_ROUND}"
    rf"|(?<![a-z\d.])(?:{_POWER}|e[-+]\d|1/\d|0?[.,]0*1(?!\d)|{_ROUND} ?[x*\xd7]|1?000'?s)",
    re.IGNORECASE,
)
_BEFORE_UNIT = re.compile(r"(?<=[ _])(?:1(?:00+|,000)|k|K|[\xb5\u03bc])$")
_NUMBERED = re.compile(r"(?i)(?:node|ch(?:annel)?|element|sensor|no\.?|dof)[ _]\d+$")
_IN_REMARK = re.compile(
    rf"(?<![\w*])(?<!\d )(?:x|\*(?!\*)|\xd7) ?{_ROUND}|(?<=[a-z)\]])[*\xd7] ?{_ROUND}|\b(?:in|units? of) {_ROUND}"
    rf"|\b(?:in|are|as) (?:{_WORDS})\b(?![ -]?sec)|\d times (?:too|the (?:true|real|actual))\b|\bunit[ _]prefix"
    r"|\b(?:multipl(?:y|ied)|divided?|scaled|amplified)\b[^.,;]{0,30}?\bby\b",
    re.IGNORECASE,
)
_SETTING = re.compile(
    r"(?<![a-z])(?:(?:scal(?:e|ing)|conversion|cal(?:ibration|\.)?|unit)[ _-]?(?:factor|constant|coeff\w*)s?"
    r"|multipliers?|divisor|gain|skalierung\w*|^\W*(?:sf|lsb|exponent)"
    r"|(?:^\W*|(?:time|data|value|amplitude|acc\w*|force|load|disp\w*|[xy])[ _-]?)(?:scal(?:e|ing)|fa[ck]tor))"
    r'(?: ?\([^()]{0,20}\))?(?:[\s=:,;|"]| of | is )++(?P<values>[-+.]?\d(?!\d*:\d)[-+.\de/^,;\s]*)'
    r"|\d ?(?:counts?|lsb|digits?) ?(?:/|per |= ?\d)|(?:/|per ) ?(?:count|lsb|digit)\b"
    r"|(?<![a-z])(?:slope|cal(?:ib(?:ration)?)?|sensitivity"
    r"|(?:counts?|lsb|digits?) ?(?:/|per )(?! ?s(?:ec|\b))[\w/^ ]{1,9}?)"
    r'[\s=:,;|"]++(?!1(?:\.0*)?\W*$)[-+]?(?:\d*[.,])?\d+(?:e[-+]?\d+)?[\s,;"]*$',
    re.IGNORECASE,
)


def is_factor(cell: str) -> bool:
    """Whether a cell holds only a multiplier, such as "x10^3"."""
    forms = rf"[x*/\xd7] ?{_ROUND}|(?:x |[*/\xd7] ?)[\d.]+|(?!1\.?0*e|10-){_POWER}|{_WORDS}"
    return bool(re.fullmatch(rf"(?i)[(\[]?(?:{forms})[)\]]?|[(\[]{_ROUND}[)\]]", cell))


def has_factor(text: str) -> bool:
    """Whether a heading, or what stands beside a unit, holds a prefix or a multiplier."""
    return bool(_IN_HEADING.search(re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|[A-Z]\b(?<!V))", " ", text[:200])))


def alters_unit(name: str, unit: str, bracketed: bool) -> bool:
    """Whether the `name` that stands before `unit` in a heading may make another unit of it."""
    if has_factor(name) or (_BEFORE_UNIT.search(name) and not _NUMBERED.search(name)):
        return True
    prefix = len(unit) == 1 and re.search(r"[ _](?:[mMcu]|mu)$", name)
    if unit and not bracketed and (prefix or re.search(r" (?:10|\d*\.\d+|half)(?: of)?$", name)):
        return True
    words = units_in(name.replace("_", " "))
    return differs(unit, [word for word in words if len(word) > 1 and (word.islower() or not also_a_word(word))])


def states_factor(line: str) -> bool:
    """Whether a line of a header speaks of a factor other than 1 on the numbers below."""
    for match in _SETTING.finditer(line):
        if not re.fullmatch(r"(?:\+?1(?:[.,]0*)?(?:e[-+]?0+)?(?![\d.])[,;\s]*)+", match["values"] or "", re.IGNORECASE):
            return True
    return bool(_IN_REMARK.search(line))


def units_in(text: str) -> list[str]:
    """The units that `text` names, but for those of an amount such as "9.81 m/s2". "in" counts as a preposition."""
    text = re.sub(r"(?<![\w/^.-])[-+]?\d[\d.]* *[^\s,;)]+", " ", re.sub(r" */ *| per ", "/", text))
    return [word for word in re.split(r'[\s,;:=>|"()\[\]]+', text) if word.lower() != "in" and recognised(word)]


def differs(unit: str, others: list[str]) -> bool:
    """Whether any of the `others` measures the same quantity as `unit`, with another size."""
    own = recognised(unit)
    return any(own and one and one[0] == own[0] and not agree(one[1], own[1]) for one in map(recognised, others))
