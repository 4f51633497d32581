"""What the words of a heading say: the quantity that it names, and whether a word in it is a unit or only a label."""

import re
import unicodedata

from swaygraph.signals.units import recognised

_QUANTITIES = {
    "acceleration": r"acc\w*|acel\w*|\w*beschl\w*|a[gxyz]?|pga|\w?(dd|ddot)\w?",
    "velocity": r"vel\w*|speed|\w*geschw\w*|vitesse",
    "displacement": r"dis(p\w*|t|tance)?|def(orm\w*|l\w*)?|d[eé]s?pla\w*|stroke|pos(ition)?|ext(ension|ensometer)?"
    r"|drift|\w*weg|travel|elongation|length|slip|settlement|lvdt|[duxyz]",
    "force": r"forces?|loads?|weight|shear|reaction|thrust|\w*kraft|fuerza|forza|f[xyz]?",
    "time": r"\w*times?|(time)?stamps?|\w*zeit|temps|tiempo|tempo|tijd|czas|время|\w*(时间|時間)|t|dt|tout|elapsed"
    r"|duration|clock",
    "other": r"moment|torque|strain|stress|stiffness|damping|volt(age)?s?|current|pressure|temp(erature)?|energy|work"
    r"|mass|flow|analog",
}
_NEUTRAL = re.compile(r"\d+|measured|actual|actuator|damper|device|specimen|piston|restoring|cell|lateral|horizontal")
_CONDITION = re.compile(r"temp(erature)?|volt(age)?s?|current|humidity|energy|work|cycles?|steps?|segment|freq\w*")
_AXES = {"ns", "ew", "ud", "x", "y", "z", "ground", "base", "table", "floor", "roof", "top"}
_PLACES = re.compile(
    r"(?i)(?<![a-z])(sensor|level|floor|store?y|point|node|joint|station|site|ga[u]?ge|ch|chan|channel|line|grid|axis"
    r"|column|beam|wall|pier|frame|specimen|test|run|case|type|location|transducer|lvdt|accelerometer)$"
)
also_a_word = re.compile(r"(?i)in|min|[ghmns]|us|(?-i:TF|LB|FT|CM|MN)").fullmatch
is_unconverted = re.compile(
    r"(?i:(?:kilo)?(?:ton(?:ne)?s?|gram(?:me)?s?|pounds?)|kgs?|kn[mc]{1,2}|[kmg]pa|[kp]si|deg(?:rees?)?|feet"
    r"|(?:micro|[u\u03bc])strain)|Nmm|mrad|mV|[吨噸]|公斤|千克|[毫厘]米"
).fullmatch
"""Whether a word is a unit that is not converted, and whose numbers cannot be kept as SI either."""
_OTHER_BRACKETS = (
    r"[<{【〔〈《«]([^<>{}]+?)[>}】〕〉》»]",  # noqa: RUF001
    r"(?<=\w)\.\.?(\w+)\.$(?<!\.[Mm]in\.)(?<!\w\.\w\.)",  # R writes a dot for each space and bracket
    r"(?<=[\u3040-\u9fff\uac00-\ud7af])([a-zA-Zμ][a-zA-Z/^2²]+)$",  # these scripts need no space before a unit
)
_SERIES = re.compile(
    r"\d+|[yv]|the|all|are|is|in|of|and|with|given|expressed|measured|data|values?|samples?|signal|series|history|record"
    r"|amplitudes?|ordinate|output|engineering|physical|field|file|ch|channel|column|axis|vertical|horizontal|ground"
    r"|motion|corrected|s"
)
_UNIT_LIKE = re.compile(r"(?i)(?<![a-z])(si|[cm]?mp?ss?|[if]ps|raw|counts?|volts?|norm\w*)2?(?![a-z])")


def normalised(heading: str) -> str:
    """A heading in ordinary characters, with its unit in round brackets. Superscripts stay, as 10³ is not 103."""
    heading = re.sub(r"[^\xb2\xb3\xb9\u2070-\u207f]+", lambda run: unicodedata.normalize("NFKC", run[0]), heading)
    heading = " ".join(heading.split())
    for pattern in _OTHER_BRACKETS:
        heading = re.sub(pattern, lambda unit: f"({unit[1]})" if recognised(unit[1]) else unit[0], heading)
    return heading


def words_of(name: str) -> str:
    """ "ElapsedTime_ms" as "elapsed time ms"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def parts_of(name: str) -> list[str]:
    """The words and the numbers in a name, so that "run2_acc" has "run", "2" and "acc"."""
    return re.findall(r"\d+|[^\W\d]+", words_of(name))


def _named(words: list[str]) -> set[str]:
    """The quantities among the words. A letter, as in "force_x", counts only where no longer word names one."""
    found = [(kind, word) for kind, pattern in _QUANTITIES.items() for word in words if re.fullmatch(pattern, word)]
    return {kind for kind, word in found if len(word) > 1} or {kind for kind, _ in found}


def quantities_in(name: str) -> set[str]:
    return _named(parts_of(name))


def names_motion_or_force(name: str) -> bool:
    return bool(_named([word for word in parts_of(name) if len(word) > 1]) - {"time", "other"})


def names_the_series(subject: str) -> bool:
    """Whether every word of `subject` speaks of the numbers in the file. "Original", "Raw" and "PGA" do not."""
    words = [word for word in parts_of(subject) if not _SERIES.fullmatch(word)]
    return all(_named([word]) - {"other"} and word not in ("pga", "length", "weight", "duration") for word in words)


def is_garbled(text: str) -> bool:
    """Whether a word looks as another code page does in Windows-1252: it is not Latin letters with an accent or two."""
    for word in re.findall(r"[A-Za-z\x80-\u02ff\u2018-\u203a]+", re.sub(r"[\xb0-\xb3\xb5\xb7\xd7\xa9\xae]", " ", text)):
        odd = re.sub(r"[A-Za-z\u2018\u2019\u201c\u201d]", "", word)
        if odd and word != "\xe0" and not (odd.isalpha() and len(odd) <= len(word) - len(odd) > 1):
            return True
    return False


def agrees(name: str, unit: str) -> bool:
    """Whether `name` names the quantity that `unit` measures. For g, so does the place in "NS_g" or "roof_g"."""
    kind, words = (recognised(unit) or [""])[0], parts_of(name)
    return kind in _named(words) or (unit == "g" and not _AXES.isdisjoint(words) and not contradicts(name, unit))


def contradicts(name: str, unit: str) -> bool:
    """Whether `name` ends in another quantity than `unit` measures. Letters, numbers and units are passed over."""
    words = parts_of(name)
    last = [word for word in words if len(word) > 2 and word.isalpha() and not recognised(word)][-1:]
    return bool((found := recognised(unit)) and _named(last) and found[0] not in _named(words))


def names_no_seconds(name: str) -> bool:
    """Whether `name` is that of something other than seconds, as "Strain", "Depth" and "Year" are."""
    words = [word for word in parts_of(name) if len(word) > 1]
    others = {"depth", "height", "elevation", "angle", "rotation", "year", "years", "jd", "mjd", "doy", "datenum"}
    return bool(_named(words) - {"time"}) or not others.isdisjoint(words)


def names_only(name: str, quantity: str) -> bool:
    """Whether `name` says `quantity` and no more, as "Measured force 2" does and "Axial force" does not."""
    words = [word for word in parts_of(name) if not _NEUTRAL.fullmatch(word)]
    return (
        bool(words) and {"length", "weight"}.isdisjoint(words) and all(_named([word]) == {quantity} for word in words)
    )


def names_another(name: str, quantity: str) -> bool:
    """Whether `name` shows that a column cannot stand for `quantity`. A strain, a rotation or a moment can."""
    words = parts_of(name)
    named = _named([word for word in words if len(word) > 1])
    return quantity not in named and (bool(named and "other" not in named) or any(map(_CONDITION.fullmatch, words)))


def is_label(name: str, word: str) -> bool:
    """Whether a `word` that stands where a unit does means something else, as in "Force (H)" or "Moment (nm)"."""
    if word in ("H", "S"):
        return bool(name) and not agrees(name, word)
    return bool(also_a_word(word) or word.lower() in ("nm", "mg", "ug", "gal")) and contradicts(name, word)


def ends_in_unit(stem: str, gap: str, suffix: str) -> bool:
    """Whether the `suffix` of a heading without brackets is surely the whole unit of the quantity in `stem`."""
    if not (stem and recognised(suffix)) or contradicts(stem, suffix):
        return False
    before, agreed = re.split(r"[ _/*.\xb7-]+", stem)[-1], agrees(stem, suffix)
    if before != stem and (recognised(before) or before == "per"):  # a compound, as in "kip_in" or "kN/mm"
        preposition = before == "in" and not re.match(r"(?i)k?lb|kip", suffix)
        if not (also_a_word(before) and (agreed or preposition)):
            return False
    if gap in (" in ", " / ", ", "):
        return True
    if gap == "/":
        return agreed or (before == stem and not also_a_word(suffix))
    if (len(stem) < 2 and suffix.lower() in ("g", "in")) or suffix.lower() == "ug":
        return False  # a_g and "acc ug" are the ground's, and u_in is an input
    if gap in ("-", ":"):
        return agreed and before == stem and not also_a_word(suffix)
    if _PLACES.search(stem) and suffix.isalpha() and (len(suffix) == 1 or suffix.isupper()):
        return False  # as in "Sensor G"
    return suffix != "H" and (agreed or not also_a_word(suffix))


def hints_at_unit(name: str) -> bool:
    """Whether a heading that has no sure unit may still hold one, as "Force (kN) north" and "ch1_g" do."""
    if re.search(r"\w\w[ _]g$", name) and not contradicts(name, "g"):
        return True
    words = re.findall(r"(?<=[(\[])[^()\[\]]+(?=[)\]])", name)
    words += [word for word in re.split(r"[ _]", name)[:-1] if not also_a_word(word)]
    pairs = [(name, word) for word in words]
    for word in re.findall(r"[^\W\d_]{4,30}", name):  # the unit may be joined to the quantity, as in "ForcekN"
        cuts = [(word[:j], word[j:]) for j in range(3, len(word) - 1)]
        pairs += [(stem, unit) for stem, unit in cuts if not also_a_word(unit) and unit.lower() != "ug"]
    pairs += [(name, word) for word in re.findall(r"(?<=\.)[^\W\d_]{2,}", name) if not also_a_word(word)]
    return any((recognised(unit) or ["time"])[0] != "time" and agrees(stem, unit) for stem, unit in pairs)


def is_unit_alone(name: str) -> bool:
    """Whether a whole heading is surely a unit, as "kN" and "kips" are. "ug" and "Ft" are symbols too."""
    return (recognised(name) or ["time"])[0] != "time" and (len(name) > 2 or name in ("kN", "mm"))


def admits(name: str, unit: str) -> bool:
    """Whether a `unit` that is stated for a whole file can be that of `name`. "acc_cms2" and "vel" are not in g."""
    return not (contradicts(name, unit) or _UNIT_LIKE.search(name))
