"""Words beside a column that may give a unit other than SI. Its numbers are kept as SI only if there are none."""

import re

from swaygraph.signals.readers.factors import has_factor
from swaygraph.signals.readers.names import (
    agrees,
    also_a_word,
    contradicts,
    is_garbled,
    is_unconverted,
    names_motion_or_force,
    normalised,
    quantities_in,
)
from swaygraph.signals.units import recognised, seconds

_in_si = re.compile(r"|-|1|SI|V|[Vv]olts?|A|Pa|K|J|W|Hz|N[ *.\xb7-]?m|rad(/s(\^?2)?)?").fullmatch
_RATIO = r"(?<![^\W_])([a-z]+)/\1(?![\w/])"
_FACTOR = r"(?:[kmcdu]m|ft|k?lb[sf]?|kips?|kn|kgf?|tf|oz)"
_is_spelled_as_unit = re.compile(
    rf"(?i)(?:{_FACTOR}|(?:in|m|k|n|f|i)(?=p|ft|lb|ss|s2))(?:(?:p|per)?(?:{_FACTOR}|in|m|s|sec|min|hr?)\d?){{1,2}}"
    r"|[mk]?bars?[ag]?|[hd]pa|[kp]s[if][gad]?|atm|torr|mmhg|[kr]p[hm]|knots?|kts|(?-i:kt)|\w+newtons?|kines?|microns?|kilos|dynes?|ounces?"
    r"|yards?|gf[xyz]?|tgf|ppm|[u\u03bc][e\u03b5]"
    r"|celsius|fahrenheit|deg[cf]|counts?|(?:milli|micro|kilo|mega)(?:amp|volt|bar|watt|joule|rad|g)\w*"
    r"|(?-i:[mk\u03bcu][AVWJ]|[kM]Hz|M[WJ])"
).fullmatch
"""Whether a word is built as units are: "kipft", "cms2", "mbar". In prose, some of these are plain words."""
_is_label = re.compile(
    r"(?i).|[a-z]\d+|\d+[a-z]?|[xyzrt]{2}|ns|ew|ud|up|[hb][nhl][enz]|in|out|top|bot|mid|low|end|tip|lat|abs|rel|net|tot"
    r"|sum|min|max|avg|rms|std|raw|new|old|ref|cmd|fbk?|set|act|sim|exp|num|fit|est|err|lin|val|sig|vec|dat|col|row|ch"
    r"|no|nr|id|dof|dir|run|lc|ai|ao|mr|tmd|gnd|ug|eq|dot|of|at|on|to|the|and|for|vs|de|du|der|la|flr|fl|lvl"
).fullmatch
"""Whether a short word after a quantity is known to be no unit."""
_JOINED = re.compile(
    r"(?i)(?<![a-z])(?:(?:acc(?:el(?:eration)?)?|a(?=[xyz]))(?:_?(?:[xyz]|ns|ew|ud|\d+))?[ _]?gs?[xyz]?"
    r"|g[ _-]?(?:force|level|load)s?[xyz]?|(?:disp(?:lacement)?|drift|stroke)[xyz\d]?in)(?![a-z])"
)
"""A unit that is also a word, where it is joined to its quantity or stands before an axis: "accelXg", "acc_g_x"."""
_ON_UNITS = re.compile(r"(?i)(?<![a-z])(?:units\b|unit(?= *[:=,;\t]| system)|einheit(?:en)?\b)(.*)")
_NO_UNIT = re.compile(r"(?i)times?|t|in|are|is|all|and|none|dimensionless|unitless|system")


def needs_no_conversion(unit: str, name: str) -> bool:
    """Whether a unit that is not converted is SI already. In "Load (K)" and "Disp (A)" the letter is something else."""
    return bool(_in_si(unit)) and not (unit in ("1", "A", "K", "J", "W") and names_motion_or_force(name))


def cannot_measure(unit: str, name: str) -> bool:
    """Whether a known `unit` does not fit the quantity in `name`. Words such as "Shear" go with several quantities."""
    return contradicts(re.sub(r"(?i)\b(shear|damping|analog|ext|pos|def|dis)\b", "", name.replace("_", " ")), unit)


def fits_name(quantity: str, name: str) -> bool:
    """Whether a column may hold `quantity`. "Force (mV)" is a sensor's raw output, and "Oil (deg)" a temperature."""
    pattern = {
        "angle": "angle|rot|tilt|twist|incl|theta|phi|pitch|roll|yaw",
        "voltage": "volt",
        "current": "curr",
    }.get(quantity, "")
    return bool(re.search(pattern, name, re.IGNORECASE))


def name_may_hold_unit(name: str, unit: str) -> bool:
    """Whether the name of a column, whose `unit` is SI or missing, has a word that may be another unit.

    No list of units is complete, so an abbreviation that follows the quantity counts unless it is known as a label.
    """
    words = re.findall(r"[^\W_]+", re.sub(_RATIO, "", name))
    split = [part for word in words for part in re.split(r"(?<=[a-z]{3})(?=[A-Z])", word)]
    if quantities_in(name) & {"velocity", "acceleration"}:
        split = [word for word in split if not re.fullmatch(r"mp?ss?2?", word)]  # metres per second, or per its square
    if any(map(_is_spelled_as_unit, split[1:] or split)) or _names_non_si_unit(name, name):
        return True
    if unit:
        return False
    if is_garbled(name) or has_factor(name) or "\xb0" in re.sub(r"\d ?\xb0", "", name):
        return True
    if len(split) > 1 and (split[-1] == "g" or (split[-1] == "in" and not contradicts(name, "in"))):
        return True
    if _JOINED.search(name) or re.search(r"[(\[]G[)\]]$", name):
        return True
    if (last := re.search(r"(?:[ _]|[a-z\d][XYZ]?)(Gs?)$", name)) and not contradicts(name[: last.start(1)], "g"):
        return True
    first = next((j for j, word in enumerate(split) if quantities_in(word)), len(split))
    later = [re.sub(r"(?<=\D)\d+$", "", word) for word in split[first + 1 :]]
    short = [word for word in later if re.fullmatch(r"(?i)[a-z]{1,3}|[b-df-hj-np-tv-xz]+", word)]
    return not all(_is_label(word) or _in_si(word) or quantities_in(word) for word in short)


def remark_may_hold_unit(line: str, name: str) -> bool:
    """Whether a remark may give a unit other than SI to the column called `name`."""
    if match := _ON_UNITS.search(line):
        words = re.findall(r'[^\s,;:=|"()\[\]]+', match[1].rstrip(". ") or line[: match.start()].lstrip("#% "))
        words = [word for word in words if word == "US" or not (seconds(word) or _NO_UNIT.fullmatch(word))]
        if not all(needs_no_conversion(word, name) or (recognised(word) or ("", 0))[1] == 1 for word in words):
            return True
    value = re.search(r"(?:[:=,;(\[] ?|\bin )([^\W\d]\w*)[\W_]*$", line[-100:])
    return is_garbled(line) or _names_non_si_unit(line, name) or bool(value and _is_spelled_as_unit(value[1]))


def _names_non_si_unit(text: str, name: str) -> bool:
    """Whether a word of `text` is a unit other than SI, which may be that of the column called `name`."""
    text = normalised(text).strip(' ,;".')
    if text == name and re.search(r"(?i)(force|load|shear|weight|kraft)\w*?[\W_]+[tk]$", name):
        return True
    # A setting's name, as in "kp = 160", is no unit, and a ratio such as mm/mm needs no conversion.
    words = re.sub(rf"^\W*\w+ ?= ?[-+.]?\d|{_RATIO}", "0", text)
    for match in re.finditer(r"(\d ?)?(%?[A-Za-z\u03bc]+|[^\W\d_A-Za-z]+)", words):
        amount, word = match[1] and text != name, match[2]
        if text == name:  # the unit may be joined to the quantity, as in "LoadTonnes"
            word = re.sub(r"^[A-Za-z][a-z]{3,}(?=[A-Z])", "", word)
        if also_a_word(word) or word in ("t", "k", "ug"):
            # Such a word counts only where it stands as the value of a label, as in "EU: g".
            label = words[: match.start(2)]
            ends = match.end() == len(words) or (word in ("g", "in") and words[match.end()] in ",;")
            if not ends or not (re.search(r"[:=,;] ?$|\w-$", label) or text == "g"):
                continue
            if word in ("t", "k") and text != name:
                return True
            if contradicts(name, word) or (label.endswith("-") and not agrees(name, word)):
                continue
        if unit := recognised(word):
            if unit[0] != "time" and unit[1] != 1 and not (amount and contradicts(name, word)):
                return True
        elif is_unconverted(word) and not amount:
            return True
    return False
