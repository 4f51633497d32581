"""Named columns of numbers, whatever file they came from."""

import dataclasses
import numbers
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Code, Error, unknown
from swaygraph.signals.readers.factors import alters_unit, differs, has_factor
from swaygraph.signals.readers.names import (
    agrees,
    also_a_word,
    ends_in_unit,
    hints_at_unit,
    is_label,
    is_unconverted,
    normalised,
)
from swaygraph.signals.readers.notes import StatedStep
from swaygraph.signals.units import UNITS, agree, check_no_tons, in_si, recognised, signal_unit

_is_raw = re.compile(r"(?i)[(\[]?(m?v(/v)?|volts?|ma|counts?)[)\]]?").fullmatch
_INSTRON = re.compile(r"^(\w[\w ]*?) ?\([^():]*\(\d+,\d+\):\1\)")  # as in "Load(8800 (0,1):Load)", with its controller
_OVERLOAD = 1e30  # instruments write 9.9E+37, 3.4E+38 and the like for a reading that is out of range
_NINES = [round(10**whole - 0.1**decimals, 4) for whole in range(2, 11) for decimals in range(5)]
_CODES = [*_NINES, *(float(np.float32(code)) for code in _NINES if np.float32(code) % 10), 999.25]
_CODES += [2**bits - less for bits in (15, 16, 23, 24, 31, 32) for less in (0, 1)] + [10.0**n for n in range(10, 30)]
"""The smaller numbers that loggers write for an overload or a lost reading, with either sign."""


@dataclasses.dataclass(eq=False)
class Column:
    """One series. `unit` is as the file spells it, `load` gives the numbers, and `place` says where a sample stands.

    `stamps` gives seconds if the cells are dates or times of day, and `clock` holds times that are this series' own.
    `doubt` holds words of the file that may change the unit, and `percent` says that a sheet shows 0.1 as 10%.
    `start` is the date or time of day of the first sample, where the file gives one.
    `cells` are the cells as written, in a table that holds any text.
    `questioned` says that the `doubt` names a unit, which may or may not be this column's.
    `changed` names a setting, such as the step, that changes part of the way through the series.
    In a MAT or TDMS file, `group` holds the structs, matrix or group that it lies in, and `step` is stated for it.
    `own_step` says that the step is named after this series, as dt_b is after acc_b.
    `notes` are remarks that stand apart from any header, such as the properties of a TDMS channel.
    """

    name: str
    load: Callable[[], np.ndarray]
    unit: str = ""
    heading: str = ""
    place: Callable[[int], str] = "sample {}".format
    stamps: Callable[[], np.ndarray | None] = lambda: None
    clock: "Column | None" = None
    doubt: str = ""
    percent: bool = False
    start: str = ""
    cells: Sequence[str] = ()
    questioned: bool = False
    changed: str = ""
    group: tuple[str, ...] | None = None
    step: StatedStep | None = None
    own_step: bool = False
    notes: str = ""

    def question(self, words: str) -> None:
        """Note `words` of the file that give a unit, which may be this column's."""
        self.doubt, self.questioned = words.strip()[:80], True

    def values(self) -> np.ndarray:
        values = self.load()
        if self.changed:
            raise Error(
                f"the {self.changed} of {self.heading!r} changes part of the way through. "
                "Save each part as a channel of its own."
            )
        if len(values) < 2:
            raise Error(f"it holds {len(values)} samples; at least 2 are needed.")
        if not np.isfinite(values).all():
            first = int(np.argmin(np.isfinite(values)))
            remedy = "The file may be truncated." if first == len(values) - 1 else "Correct it, or fill it in."
            raise Error(f"{self.place(first)} is missing or not a finite number. {remedy}")
        if (overloaded := _overloaded(values)).any():
            first = int(np.argmax(overloaded))
            raise Error(
                f"{self.place(first)} is an instrument's code for an overload or a lost reading "
                f"({values[first]:.10g}). Correct it, or cut the file there."
            )
        return values

    def called(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.name, re.IGNORECASE))

    def scale(self, quantity: str, given: Any, keyword: Code) -> float:
        """The size in SI of this column's unit, from the file or else as `given` by the caller."""
        stated, asked = recognised(self.unit), None if given is None else in_si(given, quantity, "units")
        label = f"column {self.name!r}" if self.name else "the series"
        if stated and stated[0] != quantity:
            raise Error(f"{label} is {stated[0]} (in {self.unit}), not {quantity}. Choose the {quantity} data.")
        if self.doubt and asked is None:
            raise Error(
                f"the units of {label} are in doubt: the file says {self.doubt!r}. Give ",
                keyword,
                f" for the numbers as they stand, one of: {', '.join(UNITS[quantity])}.",
            )
        if stated and asked and not self.doubt and not agree(stated[1], asked):
            raise Error(f"units {given!r} contradict the file, which gives {label} in {self.unit}. Leave them out.")
        size = asked if self.doubt or not stated else stated[1]
        if size is None:
            check_no_tons(self.unit or self.name)
            said = f"the units {self.unit!r} of {label} are unknown" if self.unit else f"{label} has no stated units"
            raise Error(f"{said}. Give ", keyword, f", one of: {', '.join(UNITS[quantity])}.")
        return 100 * size if self.percent and size == UNITS[quantity].get("%g") else size


def _overloaded(values: np.ndarray) -> np.ndarray:
    """Which samples are codes. 9999 is one only if the series jumps to it twice as far as to any reading."""
    sizes, jumps = np.abs(values), np.abs(np.diff(values))
    at = int(np.argmax(jumps))
    if sizes.max() < _OVERLOAD and np.isin(sizes[at : at + 2], _CODES).any():
        coded = np.isin(sizes, _CODES)
        others = np.abs(np.diff(values[~coded]))
        if len(others) > 2 and jumps[at] > 2 * others.max() and (others.any() or sizes.max() > 999):
            return coded & (np.maximum(np.r_[0, jumps], np.r_[jumps, 0]) > 2 * others.max())
    return sizes >= _OVERLOAD


def headed(heading: str, load: Callable[[], np.ndarray], unit: str = "") -> Column:
    """The column under a heading such as "Force (kN)", "force_kN" or "Force / kN"."""
    written = " ".join(heading[:200].split())
    name = heading = _INSTRON.sub(r"\1", normalised(written))
    doubtful, unknown_time = False, ""
    bracketed = re.fullmatch(r"(.*?)[ _]?[(\[]([^()\[\]]*)[)\]]", heading)
    if is_label(bracketed[1] if bracketed else heading, unit):
        unknown_time, unit = unit if not bracketed and agrees(heading, "s") else "", ""
    if bracketed and is_label(bracketed[1], bracketed[2]):
        bracketed = None
    elif bracketed:
        raw = bool(recognised(bracketed[2]) and _is_raw(unit))
        name, unit = bracketed[1], unit if recognised(unit) else bracketed[2]
        others = [bracketed[2], *re.findall(r"[(\[]([^()\[\]]{2,}|g)[)\]]", name)]
        known = recognised(bracketed[2]) or signal_unit(bracketed[2])
        doubtful = raw or differs(unit, others) or (not known and has_factor(bracketed[2]))
    elif not recognised(unit):
        name, suffix = _split_unit(heading)
        doubtful, unit = bool(suffix and _is_raw(unit)), suffix or unit
    unit = unit.strip("()[] ")
    doubtful = doubtful or alters_unit(name, unit, bool(bracketed) or name == heading)
    column = Column(name, load, unit if unit.strip("+-") else "", written, doubt=heading if doubtful else "")
    column.doubt = column.doubt or unknown_time
    if (not recognised(unit) and hints_at_unit(name)) or (column.unit and _has_other_unit(name, unit)):
        column.question(heading)
    return column


def _split_unit(heading: str) -> tuple[str, str]:
    """The name and the unit in a heading without brackets. The unit is empty if the heading ends in none."""
    joined = re.fullmatch(r"(.*[a-z]{3})(kN|KN|MN|Lbf|LBF|Kips?)", heading)
    if joined and recognised(joined[2]) and agrees(joined[1], joined[2]):
        return joined[1], joined[2]
    for gap in re.finditer(r" in |[ _,/]+|[-:](?! )", heading):
        stem, suffix = heading[: gap.start()], re.sub(r"[ _]per[ _]|_", "/", heading[gap.end() :])
        prefix = "/" in suffix and has_factor(suffix.partition("/")[0])  # time_milli_s is not in m/s
        if ends_in_unit(stem, gap[0], suffix) and not prefix:
            return stem, suffix
    return heading, ""


def _has_other_unit(name: str, unit: str) -> bool:
    """Whether a name ends in a unit of its own, so that the `unit` after it may be a label, as in "Load kN (A)"."""
    if (last := re.search(r"[^\W\d_][ _]([^\W\d_]+)$", name)) and is_unconverted(last[1]) and last[1] != unit:
        return True
    own = _split_unit(re.sub(r"(?<=[a-z]{3})(?=[A-Z]{2}$|kN$)", " ", name))[1]
    if not own or recognised(own) == recognised(unit):
        return False
    return not (recognised(unit) and also_a_word(own))  # in "Force N (kN)" the letter is a symbol


def unpair(columns: list[Column]) -> None:
    """Take no unit from "Disp_in" beside "Disp_out", or from "Force_N" beside "Force_S"."""
    headings = {column.heading.lower() for column in columns}
    for column in columns:
        if match := re.fullmatch(r"(.*[ _(])(in|n)(\)?)", column.heading.lower()):
            partners = ["out"] if match[2] == "in" else ["s", "e", "w"]
            if column.unit.lower() == match[2] and any(match[1] + word + match[3] in headings for word in partners):
                column.name, column.unit = column.name + column.heading[len(match[1].rstrip(" _(")) :], ""


@dataclasses.dataclass(eq=False)
class Table:
    """Columns, with the step and the text above them where the file has those. `comma` marks their decimals.

    `interruption` says why the rows cannot be taken as one step apart, where no column gives their times.
    `foreign` says why some rows may not belong to the series at all, which also matters in a quasi-static test.
    """

    columns: list[Column]
    step: StatedStep = dataclasses.field(default_factory=StatedStep)
    notes: str = ""
    comma: bool = False
    interruption: str = ""
    foreign: str = ""

    def pick(self, key: Any, argument: str, among: list[Column] | None = None) -> Column:
        """The column with the name `key`, or with that index among `among`."""
        among = self.columns if among is None else among
        if isinstance(key, numbers.Integral) and not isinstance(key, bool) and 0 <= int(key) < len(among):
            return among[int(key)]
        if not isinstance(key, str):
            raise Error(f"{argument}={key!r:.40} is not a name or an index in this file, which has: {listing(among)}.")
        for fold in (str, lambda text: "".join(normalised(text).lower().split())):
            found = [column for column in among if fold(key) in (fold(column.name), fold(column.heading))]
            if len(found) > 1:
                raise Error(f"{argument}={key!r} is ambiguous. Give an index: {listing(among)}.")
            if found:
                return found[0]
        if not any(column.name for column in among):
            raise Error(f"{argument}={key!r}, but the file names no columns. Give an index: {listing(among)}.")
        raise unknown(argument, key, [column.name for column in among])


def listing(columns: list[Column]) -> str:
    shown = [f"{i} ({column.name})" if column.name else str(i) for i, column in enumerate(columns[:20])]
    return ", ".join(shown) + (", ..." if len(columns) > 20 else "")
