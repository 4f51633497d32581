"""Finding a table's time column and its unit."""

import dataclasses
import re

import numpy as np

from swaygraph.errors import Code, Error, Message
from swaygraph.signals.readers.grid import GIVE_STEP, NO_STEP, Grid, fitted
from swaygraph.signals.readers.long_form import check_not_long
from swaygraph.signals.readers.names import is_garbled, parts_of, words_of
from swaygraph.signals.readers.remarks import time_units
from swaygraph.signals.readers.stamps import DAY
from swaygraph.signals.readers.table import Column, Table
from swaygraph.signals.readers.unit_remarks import stated_unit
from swaygraph.signals.units import FEWEST_NANOSECONDS, in_si, recognised, seconds

_IN_SECONDS = (
    r"^(t|tout|secs?|seconds?|x value|time\d+)$"
    r"|\b(times?|zeit|temps|tiempo|tempo|tijd|czas|время)\b(?! hist| series)|时间|時間"
)
_STAMPED = r"\b(elapsed|(time)?stamps?|(date|run|up|sim|test|rel|abs)time|clock|epoch|utc|zeitstempel|millis|micros)\b"
COUNTER = (
    r"^(|#|i|n|k|name|unnamed: 0|((load|data) ?)?(id|idx|index|step|points?|samples?|scan|row|line|frame|record|reading"
    r"|increment|count(er)?)?[ _]?(#|no\.?|nr\.?|num(ber)?|id)?"
    r"|t(ime)?[ _-]?(id|idx|index|steps?|points?|samples?|frames?|increment|count(er)?|#|no\.?|num(ber)?))$"
)
_COUNTED = r"\b(id|idx|index|steps?|points?|samples?|frames?|increments?|count(er)?|no|nr|num(ber)?|cycles?|code|raw)\b"
_NO_UNIT = re.compile(
    r"\d+|[xyz]|ns|ew|ud|steps?|values?|axis|vec(tor)?|array|data|col(umn)?|ch(annel)?|rel(ative)?|abs(olute)?|total"
    r"|of|since|from|the|start|test|run|local|track|sim|exp|new|out"
)
"""Words that may follow the name of the times and are no unit."""
_FAST = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)
_SLOW = (2, 2.5, 3, 4, 5, 6, 10, 12, 15, 20, 30, 40, 45, 60, 90, 120, 180, 240, 300, 600, 900, 1200, 1800, 3600)
"""The steps in seconds that loggers are set to. In days, some slow ones look like a round rate: an hour is 24 Hz."""


def named_as_time(name: str) -> bool:
    """Whether a name, with or without a unit at its end, is that of times."""
    *stem, last = words_of(name).split() or [""]
    names = [" ".join([*stem, last]), *([" ".join(stem)] if seconds(last) and last != "h" else [])]
    joined = re.fullmatch(r"time(stamp)?(m|u|n)?s(ec)?", last)
    return bool(joined) or any(re.search(f"{_IN_SECONDS}|{_STAMPED}", one) for one in names)


def is_counter(column: Column) -> bool:
    """Whether the column only numbers the rows."""
    if not column.called(COUNTER) or column.unit:
        return False
    values = column.load()
    return len(values) > 1 and (values[0] in (0, 1) or bool(column.name)) and bool((np.diff(values) == 1).all())


def rises(values: np.ndarray) -> bool:
    """Whether the values climb as times do: nearly all by about the same step, or all by some step."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 1 or (typical := np.median(steps)) <= 0:
        return False
    return bool(np.mean(np.abs(steps - typical) < typical / 2) >= 0.7 or (values[0] >= 0 and (steps >= 0).all()))


def _never_falls(column: Column) -> bool:
    values = column.load()
    return len(values) > 1 and values[-1] > values[0] and not (values[1:] < values[:-1]).any()


def _is_time(column: Column) -> bool:
    """Whether the heading says so. A T in other units is a temperature or a torque."""
    if unit := recognised(column.unit):
        return unit[0] == "time"
    return named_as_time(column.name) and not (column.name == "T" and column.unit and not seconds(column.unit))


def as_clock(column: Column) -> Column:
    """The column itself, or its dates and times of day in seconds."""
    stamps = column.stamps()
    return column if stamps is None else dataclasses.replace(column, load=lambda: stamps, unit="s", doubt="")


def time_columns(columns: list[Column]) -> list[Column]:
    """The columns that hold times, the best first: named numbers, then stamps, then a nameless first that rises."""
    named = [column for column in columns if _is_time(column) and np.isfinite(column.load()).any()]
    clocks = sorted(
        named, key=lambda column: not (stated_size(column) or re.search(_IN_SECONDS, words_of(column.name)))
    )
    clocks = [column for column in clocks if (len(named) == 1 and named_as_time(column.name)) or _never_falls(column)]
    if len(clocks) != 1 or not stated_size(clocks[0]) or not _never_falls(clocks[0]):
        stamped = [as_clock(column) for column in columns if column.stamps() is not None]
        stamped = [column for column in stamped if np.nan_to_num(column.load()).any()]
        clocks = clocks + stamped if clocks and _never_falls(clocks[0]) else stamped + clocks
    clocks = clocks or [column for column in named if named_as_time(column.name)]
    return clocks or [column for column in columns[:1] if not column.name and rises(column.load())]


def check_no_clock(columns: list[Column], remedy: Message) -> None:
    """Refuse a table with a column that may hold times, although they cannot be taken as such."""
    for column in columns:
        values = column.load()
        if column.name != "T" and named_as_time(column.name) and column.unit and _never_falls(column):
            raise Error(f"column {column.name!r} is in {column.unit!r}, which is no known unit of time. ", remedy)
        if column.stamps() is not None or _is_time(column) or column.called(r"^(dt|fs)$"):
            raise Error(f"{column.place(0)} is not a time that rises, in numbers or in ISO form. ", remedy)
        if len(values) > 3 and not recognised(column.unit) and not is_counter(column) and _never_falls(column):
            ticks = np.diff(np.unique(values))
            if len(ticks) >= 0.9 * (len(values) - 1) or (len(ticks) > len(values) / 8 and rises(np.unique(values))):
                raise Error(
                    f"column {column.name or column.heading!r} rises as times do, but is not named so. ", remedy
                )


def check_unbroken(table: Table, stepped: bool = True) -> None:
    """Refuse rows that are not one series, or that are `stepped` and interrupted, if no column numbers them."""
    if (problem := (stepped and table.interruption) or table.foreign) and not any(map(is_counter, table.columns)):
        raise Error(problem)
    for column in table.columns:
        if (
            column.called(r"^(specimen|coupon)([ _](id|no\.?|name))?$")
            and len(set(column.cells or np.nan_to_num(column.load())) - {"", 0}) > 1
        ):
            raise Error(f"its column {column.name!r} names several specimens. Give each a file of its own.")


def stated_size(clock: Column) -> float | None:
    """The size in seconds of the unit in a heading such as "Time (ms)", "TimeMs" or "millis"."""
    name = words_of(re.sub(r"(?<![A-Z])NS\b", "", clock.name))  # which is north-south
    words = [clock.unit] if clock.unit else re.sub(r"\btime(stamp)?", "", name).split()
    return next((size for word in words if (size := seconds(word))), None)


def _unclear_words(clock: Column, columns: list[Column]) -> bool:
    """Whether words after the name of the times may be an unknown unit, or a unit there may be a label.

    A word is a label if other columns carry it too, as in "time_kobe" beside "acc_kobe".
    """
    name = clock.name if clock.name in clock.heading else clock.name.removeprefix("time ")
    *before, after = re.split(f"{_IN_SECONDS}|{_STAMPED}|^t ", words_of(name))
    others = [one for one in columns if one.heading != clock.heading and not _is_time(one)]
    shared = {part for one in others for part in parts_of(one.name)}
    if stated_size(clock):
        last = clock.heading.rpartition("_")[2].rpartition(" ")[2].lower()
        return last in shared & {"h", "min", "us"}
    if is_garbled(clock.name):
        return True
    unknown = [word for word in parts_of(after) if not (_NO_UNIT.fullmatch(word) or (word in shared and len(word) > 1))]
    return not clock.unit and (bool(unknown) if before else len(unknown) > 1 and name == clock.name)


def grid_of(
    table: Table, clock: Column | None, dt: float | None, units: str | None = None, record: bool = False
) -> Grid | None:
    """The even times of the samples, on which the time column, the header and the caller agree, if any gives them.

    `record` says that the samples are a ground motion, whose step is never as long as half a second.
    """
    check_not_long(table, clock)
    header = table.step
    if clock is None:
        if dt or header.dt:
            check_unbroken(table)
        if dt and header.contradicts(dt):
            raise Error(Code("dt=", f"{dt:g}"), f" contradicts the file, whose time step is {header.dt:g} s. ", NO_STEP)
        if header.doubt and not dt:
            raise Error(f"its header leaves the time step in doubt: it says {header.doubt}. ", GIVE_STEP)
        return Grid(step) if (step := dt or header.dt) else None
    grid = fitted(clock, _scale(table, clock, dt, units, record), dt)
    if dt and not clock.name and grid.times is not None and not 0.25 < np.diff(grid.times).mean() / dt < 4:
        raise Error(
            f"its first column rises unevenly, in steps far from dt={dt:g}, so it may not hold times. "
            "Add a line of column names."
        )
    if not dt and grid.times is None and header.contradicts(grid.dt) and abs(grid.dt / (header.dt or 1) - 1) > 2e-3:
        raise Error(
            f"its header gives a step of {header.dt:g} s, but its times are {grid.dt:g} s apart. Correct one, or give ",
            Code("dt=", f"{grid.dt:g}"),
            " if the times are right.",
        )
    return grid


def _round(value: float, digits: int, tolerance: float = 1e-5) -> bool:
    return abs(float(f"{value:.{digits - 1}e}") / value - 1) < tolerance


def _is_usual(step: float) -> bool:
    """Whether a step in seconds is one that people set: a round step, a round rate, or a rate such as 256 Hz."""
    return _round(step, 2) or _round(1 / step, 2) or abs(np.log2(step) - round(np.log2(step))) < 1e-5


def _in_days(clock: Column, known: float | None, stated: bool) -> bool:
    """Whether the times are fractions of a day, as sheets keep them. Times that only may be are an error.

    `known` is the step in seconds, if anything else gives it, and `stated` says that the file gives another unit.
    """
    times = clock.values()
    steps = np.diff(times)
    usual, mean = float(np.median(steps)), float(steps.mean())
    if not (1e-12 < usual < 1.01 and 1e-12 < mean < np.inf):
        return False
    if known:
        return min(abs(DAY * step / known - 1) for step in (usual, mean)) < 0.05

    def logged(usual_steps: tuple[float, ...]) -> bool:
        return any(abs(DAY * one - step) < min(2e-3 * step, 0.05) for one in (usual, mean) for step in usual_steps)

    dated = 3e4 < times[0] < 6e4 or 7.2e5 < times[0] < 7.6e5  # the day numbers of Excel and of MATLAB
    if stated or not (logged(_SLOW) or (dated and logged((7200, 10_800, 14_400, 21_600, 43_200)))):
        if any(_is_usual(step) or _round(1 / step / 48_000, 1) for step in (usual, mean)):
            return False  # audio rates divide a day too
        whole = DAY * mean > 0.5 and abs(DAY * mean - round(DAY * mean)) < 1e-3
        if DAY * usual < 1.5 and (_is_usual(DAY * usual) or _is_usual(DAY * mean)):
            if not stated:
                return True
        elif stated or not (whole or logged(_FAST)):
            return False
    raise Error(
        f"the times in column {clock.heading!r} rise by {mean:g}, which is {DAY * mean:.4g} s if they are fractions "
        "of a day, as a sheet keeps them. ",
        GIVE_STEP,
    )


def _scale(table: Table, clock: Column, dt: float | None, units: str | None, record: bool) -> float:
    """The size in seconds of the unit of the times."""
    asked = None if units is None else in_si(units, "time", "units")
    sizes, doubt = time_units(table)
    numeric = not any(column.heading == clock.heading and column.stamps() is not None for column in table.columns)
    if stated := stated_size(clock):
        doubt = f"another unit above {clock.heading}" if sizes and stated not in sizes and numeric else ""
    elif not clock.unit:
        sizes |= {size} if (size := seconds(stated_unit(table.notes, time=True))) else set()
        doubt = "several units of time" if len(sizes) > 1 else doubt
        stated = min(sizes, default=None)
    if stated == 1e-9 and np.median(np.diff(clock.values())) < FEWEST_NANOSECONDS:
        stated = None
    doubt = clock.doubt or doubt or (clock.heading if numeric and _unclear_words(clock, table.columns) else "")
    if numeric and not asked and _in_days(clock, dt or table.step.dt, bool(stated or clock.unit or doubt)):
        return DAY
    if recognised(clock.unit) and not (doubt and stated):
        return clock.scale("time", units, Code('units={"t": ...}'))
    if stated and not doubt:
        if asked and asked != stated:
            raise Error(f"units {units!r} contradict the file's column {clock.heading!r}. Leave them out.")
        return stated
    if asked:
        return asked
    times = clock.values()
    step = float(times[-1] - times[0]) / (len(times) - 1)
    if step <= 0:
        return 1.0
    if known := dt or table.step.dt:
        usual = float(np.median(np.diff(times)))
        for scale in (1.0, 1e-3, 1e-6, 1e-9):
            if min(abs(scale * step / known - 1), abs(scale * usual / known - 1)) < 0.05:
                return scale
        if usual == 1 and (times % 1 == 0).all():
            return known  # they number the samples
    for scale in (1.0, 1e-3, 1e-6, 1e-9):
        if 9e8 < scale * times[0] < 4e9 and scale * step < 2 and not clock.unit:
            return scale  # counted from 1970; an earlier year or a longer step is likelier another counter's
    words = words_of(clock.name)
    named = not record and (not words or (re.search(_IN_SECONDS, words) and not re.search(_COUNTED, words)))
    in_days = times[0] > 3e4 and step < 2e-5
    unclear = doubt or clock.unit or in_days or (step >= 0.5 and not named)
    if not unclear and step < 1:  # longer steps are as likely to be a logger's milliseconds as a slow test's seconds
        return 1.0
    if dt and unclear:
        return dt / (float(np.median(np.diff(times))) or step)
    said = f": the file says {doubt!r}" if doubt else ""
    raise Error(
        f"the times in column {clock.heading!r} rise by {step:g}, in a unit that is not clear{said}. "
        "Give that step as ",
        Code("dt="),
        ', in seconds, or head the column as in "time (s)" or "time (ms)". A test also takes ',
        Code('units={"t": "ms"}'),
        ".",
    )
