"""Units as files and people spell them."""

import functools
import math
import re
import unicodedata
from typing import Any

from swaygraph.errors import Error, unknown

G = 9.80665
FEWEST_NANOSECONDS = 1000
"""No step of a motion is shorter than this, so "ns" beside a smaller number stands for north-south."""
_POUND = 0.45359237 * G
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048, "um": 1e-6, "nm": 1e-9, "mil": 2.54e-5}
UNITS = {
    "acceleration": {"g": G, **{f"{name}/s2": size for name, size in _LENGTHS.items()}}
    | {"gal": 0.01, "mGal": 1e-5, "mg": G / 1000, "ug": G / 1e6, "%g": G / 100, "g/10": G / 10},
    "velocity": {f"{name}/s": size for name, size in _LENGTHS.items()},
    "displacement": _LENGTHS,
    "force": {"N": 1.0, "kN": 1e3, "MN": 1e6, "mN": 1e-3, "daN": 10.0, "kgf": G, "kp": G, "tf": 1000 * G}
    | {"lbf": _POUND, "lb": _POUND, "kip": 1000 * _POUND, "klbf": 1000 * _POUND}
    | {"short tonf": 2000 * _POUND, "long tonf": 2240 * _POUND},
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0, "h": 3600.0},
}
"""For each quantity, the size of each unit in SI."""

_PSI = _POUND / 0.0254**2
_SIGNAL_UNITS = {
    "pressure": {"kPa": 1e3, "MPa": 1e6, "GPa": 1e9, "N/mm2": 1e6, "psi": _PSI, "ksi": 1000 * _PSI},
    "angle": {"deg": math.pi / 180, "mrad": 1e-3},
    "voltage": {"mV": 1e-3},
    "current": {"mA": 1e-3},
    "velocity": {"mm/min": 1e-3 / 60},
    "moment": {"kNm": 1e3},
}
"""Units that only a plain signal may have. They are matched letter for letter, as mPa is not MPa."""

_SPELLINGS = (
    (r"[\s^*()\[\]{}]|\.$", ""),
    (r"sec(ond)?s?", "s"),
    (r"minutes?|mins$", "min"),
    (r"hours?|hrs?$", "h"),
    (r"nano", "n"),
    (r"milli", "m"),
    (r"centi", "c"),
    (r"kilo", "k"),
    (r"micro|\u03bc", "u"),
    (r"met(er|re)s?", "m"),
    (r"inch(es)?", "in"),
    (r"newtons?", "n"),
    (r"^千牛[顿頓]?$", "kn"),
    (r"/s/s$|/ss$|\.?s[-\u2212]2$", "/s2"),
    (r"(?<=..)\.?s[-\u2212]1$", "/s"),
    (r"^([mu]?g|m?gal|kip|k?lb|mil)'?s(?=$|/)", r"\1"),
    (r"^kponds?$", "kp"),
    (r"^klb$", "klbf"),
    (r"^(tonne|metricton)s?-?f(orce)?$", "tf"),
)
_KNOWN = {name.lower().replace(" ", ""): (kind, size) for kind, sizes in UNITS.items() for name, size in sizes.items()}
_CYRILLIC = re.compile(r"(?i)(?:к|м|да)?н|кгс|тс|(?:м|с|мк)?м(?:/с(?:ек)?\^?2?)?")  # noqa: RUF001
_TO_LATIN = str.maketrans("кКмМнНдагГтТ", "kKmMnNdagGtT")
_RARE_TIMES = {
    word: size
    for size, words in {
        1e-9: "ns nsec nanos nanoseconds",
        1e-3: "millisekunden milisegundos мс 毫秒",
        1.0: "sekunden segundos secondes secondi сек 秒",
        60.0: "minuten minutos minuti мин",
        3600.0: "stunden horas heures",
        86400.0: "day days",
    }.items()
    for word in words.split()
}
_LOOKALIKES = re.compile(r"N ?m(?!m)|[nN][ *]+[mM]$|NM$|Mg$")  # newton metres and megagrams are not nm and mg
_RATE = re.compile(
    r"(kilo|k|m)?(?:hz|hertz|sps|(?:1|s|sa|samples?|scans?|points|pts)? ?(?:/|per ) ?s(?:ec(?:ond)?)?)", re.IGNORECASE
)


@functools.lru_cache(maxsize=1000)
def recognised(text: str) -> tuple[str, float] | None:
    """The quantity that the unit `text` measures and its size in SI, if it is a unit."""
    text = unicodedata.normalize("NFKC", text[:40]).strip("()[] ")
    if _CYRILLIC.fullmatch(text):
        for spelled, latin in (("мкм", "um"), ("/с(ек)?", "/s"), ("^с", "c"), ("с$", "f")):  # noqa: RUF001
            text = re.sub(spelled, latin, text, flags=re.IGNORECASE)
        text = text.translate(_TO_LATIN)
    if _LOOKALIKES.match(text):
        return None
    folded = text.lower()
    for pattern, plain in _SPELLINGS:
        folded = re.sub(pattern, plain, folded)
    if folded == "mn" and not text.lower().startswith("milli"):  # only the case tells mega from milli
        return ("force", UNITS["force"][text[:2]]) if text[:2] in UNITS["force"] else None
    return _KNOWN.get(folded)


def signal_unit(text: str) -> tuple[str, float] | None:
    """The quantity and the size in SI of a unit such as MPa, which no record or test is in."""
    text = re.sub(r"(?<=kN)[ *.\xb7-](?=m)|\^", "", unicodedata.normalize("NFKC", text[:40]))
    return next(((kind, sizes[text]) for kind, sizes in _SIGNAL_UNITS.items() if text in sizes), None)


def seconds(text: str) -> float | None:
    """The size in seconds of `text`, where it stands for a time. "NS" is north-south."""
    if text.strip("()[]. ") == "NS":
        return None
    unit = recognised(text)
    return unit[1] if unit and unit[0] == "time" else _RARE_TIMES.get(text.strip("()[]. ").lower())


def hertz(text: str) -> float | None:
    """The size in hertz of a unit of sampling rate, such as "kHz" or "samples/s"."""
    match = _RATE.fullmatch(text.strip("()[]. "))
    return match and {"": 1.0, "k": 1e3, "K": 1e3, "kilo": 1e3, "M": 1e6}.get(match[1] or "")


def check_no_tons(text: str) -> None:
    """Refuse a unit or a heading that ends in tons, of which there are three."""
    if match := re.search(r"(?i)(?<![a-z])tons?(?:[ _-]?f(?:orce)?)?(?=\W*$)", text[-200:]):
        raise Error(
            f'{match[0]!r} may be metric, short or long tons of force. Give the units as "tf" (1,000 kgf), '
            '"short tonf" (2,000 lbf) or "long tonf" (2,240 lbf).'
        )


def in_si(units: Any, quantity: str, where: str) -> float:
    """The size in SI of the `units` that a caller names."""
    if isinstance(units, str):
        if units in UNITS[quantity]:
            return UNITS[quantity][units]
        if units.upper() == "SI":
            return 1.0
        if (found := recognised(units)) and found[0] == quantity:
            return found[1]
        if found:
            raise Error(
                f"{where}: {units!r} is a unit of {found[0]}, not of {quantity}. "
                f"Give the {quantity} itself, in one of: {', '.join(UNITS[quantity])}."
            )
        check_no_tons(units)
    raise unknown(f"{quantity} units", units, UNITS[quantity], where)


def agree(first: float, second: float) -> bool:
    """Whether two steps or unit sizes are the same, rounding aside."""
    return math.isclose(first, second, rel_tol=1e-4)
