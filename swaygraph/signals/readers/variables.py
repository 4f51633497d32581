"""Which settings and times belong to a series in a MAT or TDMS file, where the order of the variables says nothing."""

import functools
import re

import numpy as np

from swaygraph.errors import Error, Message
from swaygraph.signals.readers.clock import named_as_time, rises
from swaygraph.signals.readers.names import admits, agrees, names_the_series, parts_of, quantities_in
from swaygraph.signals.readers.notes import StatedStep, stated_step
from swaygraph.signals.readers.pairing import same_times
from swaygraph.signals.readers.table import Column, Table, headed
from swaygraph.signals.readers.wording import name_may_hold_unit
from swaygraph.signals.units import agree, hertz, recognised, seconds

Setting = tuple[tuple[str, ...], str, str]
"""A scalar or a text: the structs or the group that it lies in, its name and its value."""

_STEPS = re.compile(r"(?i)(?<![a-z])(dt|fs|ts(?![a-z])|sampl(e|ing)_?(rate|freq|interval))|(dt|fs)$")
_UNITS = re.compile(r"(?i)unit|einheit")
_FACTORS = re.compile(r"(?i)(?<![a-z])(sens(itivit(y|ies))?|cal(ib(ration)?)?|gains?|scales?|slope|lsb)(?![a-z])")
_RESAMPLED = re.compile(r"(?i)(?<![a-z])(ds|rs|dec\w*|down\w*|new|interp\w*|\w*samp\w*|\d+_?hz)(?![a-z])")
_is_factor = re.compile(r"(?!1\.?0?$)[-\d.e+]+").fullmatch
_TIME_LIKE = re.compile(r"^t([\d_A-Z]|t$|new|vec|span)|[Tt]ime")


def apply_settings(table: Table, settings: list[Setting]) -> None:
    """Give each series the step and the unit that are surely its own, and put the others in doubt.

    A setting holds for the series in its own struct or group. In one that has no series, it holds for all.
    """
    table.notes = "\n".join(line for setting in settings for line in _notes(setting))
    filled = {column.group[:j] for column in table.columns if column.group for j in range(len(column.group) + 1)}
    names = {tuple(parts_of(column.name)) for column in table.columns}
    factors = [f"{name} = {value}" for _, name, value in settings if _FACTORS.search(name) and _is_factor(value)]
    factors += [one.name for one in table.columns if _FACTORS.fullmatch(one.name)]
    lengths = {len(column.load()) for column in table.columns}
    stated = [setting for setting in settings if _units_in(setting)]
    tagged = [
        (group, set(parts_of(match[2])), stated_step(f"{match[1].lower()} = {value}"))
        for group, name, value in settings
        if (match := re.fullmatch(r"(?i)(dt|fs)_?([^\W_]+)", name)) and not (seconds(match[2]) or hertz(match[2]))
    ]

    @functools.cache
    def within(group: tuple[str, ...]) -> tuple[list[Setting], StatedStep]:
        own = [one for one in settings if one[0] == group[: len(one[0])] or one[0] not in filled]
        return [one for one in own if _units_in(one)], _step(own)

    for column in table.columns:
        _inherit_unit(column)
        units, step = within(column.group or ())
        if step.dt and len(lengths) > 1 and _RESAMPLED.search(column.name):
            step = StatedStep(doubt=f"{step.dt:g} s, but {column.name!r} may have been resampled")
        parts = set(parts_of(column.name))
        if len(named := [one for group, tag, one in tagged if group == column.group and tag <= parts]) == 1:
            step, column.own_step = named[0], True
        column.step = column.step or (step if step != StatedStep() else table.step)
        beside = [value for group, name, value in settings if group and group == column.group and _UNITS.match(name)]
        if len(beside) == 1 and seconds(beside[0]) and named_as_time(column.heading) and not column.unit:
            column.unit = beside[0]  # as in time.data beside time.unit
        if _is_time_like(column) or seconds(column.unit) or _counts_time(column):
            continue
        if stated and not column.unit:
            _settle_unit(column, units, stated, names)
        if factors and not column.doubt:
            column.doubt = factors[0]


def _inherit_unit(column: Column) -> None:
    """Take the unit from the name of the matrix, struct or group that holds a series, as from force_kN = [t, F]."""
    for name in reversed(column.group or ()):
        if column.unit or column.doubt:
            return
        outer, parts, named = headed(name, column.load), parts_of(name), quantities_in(name)
        if _is_time_like(column) or _counts_time(column) or (named == {"time"} and rises(column.load())):
            if named == {"time"} and seconds(outer.unit):
                column.unit, column.doubt = outer.unit, outer.doubt
            elif "time" in named and any(seconds(part) not in (None, 1) for part in parts):
                column.doubt = name
        elif outer.doubt or (recognised(outer.unit) and not seconds(outer.unit)):
            # In "disp_10_mm" the unit is that of an amplitude, and in "disp_force_kN" that of only one series.
            whole = agrees(outer.name, outer.unit) and len(named) < 2 and not re.search(r"[\W_]\d+$", outer.name)
            if whole and not outer.doubt and _takes_unit(column.name, outer.unit):
                column.unit = outer.unit
            elif outer.doubt or admits(column.name, outer.unit):
                column.question(name)


def _takes_unit(name: str, unit: str) -> bool:
    """Whether a series' own name leaves it the `unit` of what holds it, as "values" and "top" do."""
    return admits(name, unit) and not name_may_hold_unit(name, "") and (agrees(name, unit) or not quantities_in(name))


def _notes(setting: Setting) -> list[str]:
    """A setting as lines of a header. In a list of units, a unit of time is that of the times."""
    _, name, value = setting
    listed = value.split(", ") if _UNITS.search(name) and ", " in value else []
    return [*(f"time unit = {unit}" for unit in listed if seconds(unit)), f"{name} = {value}"]


def _step(settings: list[Setting]) -> StatedStep:
    """The step that the settings give, unless there is a second one under a name such as fs2 or dt_new."""
    step = stated_step("\n".join(line for setting in settings for line in _notes(setting)))
    for _, name, value in settings:
        if step.dt and _STEPS.search(name) and re.fullmatch(r"\d+\.?\d*(e[-+]\d+)?", value):
            alone = stated_step(f"{name} = {value}").dt
            if not (alone or agree(float(value), step.dt) or agree(float(value), 1 / step.dt)):
                return StatedStep(doubt=f"both {step.dt:g} s and '{name} = {value}'")
    return step


def _units_in(setting: Setting) -> list[str]:
    """The units that a setting gives, but for those of time."""
    group, name, value = setting
    if not _UNITS.search(" ".join([*group[-1:], name])):
        return []
    return [unit for unit in re.split(r" *[,;] *", value.strip()) if unit and not seconds(unit)]


def _settle_unit(column: Column, own: list[Setting], stated: list[Setting], names: set[tuple[str, ...]]) -> None:
    """Take the unit that is named after a series, or the only one in its struct. Others may belong to other series."""

    def subject(setting: Setting) -> tuple[str, ...]:
        return tuple(part for part in parts_of(setting[1]) if not _UNITS.search(part))

    named = [one for one in own if column.name and subject(one) == tuple(parts_of(column.name))]
    general = [one for one in own if not subject(one) or subject(one) not in names]
    units = {unit for one in named or general for unit in _units_in(one)}
    everywhere = {unit for one in stated for unit in _units_in(one)}
    plain = all(one[0] and names_the_series(" ".join(subject(one))) for one in general)
    if len(units) == 1 and (named or (units != everywhere and plain and admits(column.name, min(units)))):
        column.unit = min(units)
    elif (len(units) != 1 or units != everywhere) and any(map(recognised, everywhere)):
        column.question(", ".join(f"{name} = {value}" for _, name, value in stated[:4]))


def _counts_time(column: Column) -> bool:
    """Whether the first series of a matrix rises as times do."""
    return column.heading.endswith("[0]") and rises(column.load())


def _is_time_like(column: Column) -> bool:
    name = column.name
    return named_as_time(name) or bool(_TIME_LIKE.search(name) and rises(column.load()))


def _mean_step(clock: Column) -> float:
    return float(np.diff(clock.load()).mean()) * (seconds(clock.unit) or 1)


def _same_step(clock: Column, step: float) -> bool:
    """Whether the times are `step` seconds apart. Those without a unit may be in seconds, ms or microseconds."""
    return any(
        abs(scale * _mean_step(clock) - step) < 0.05 * step for scale in ([1] if clock.unit else [1, 1e-3, 1e-6])
    )


def give_clock(column: Column, clocks: list[Column], spare: list[Column], dt: float | None, remedy: Message) -> None:
    """Give a series the times in its own matrix, struct or group, or else those named after it.

    `clocks` are the file's time columns, and others are looked for among the `spare` ones. Where the times that it may
    have differ, the caller's `dt` decides.
    """
    size, parts = len(column.load()), set(parts_of(column.name))
    if column.clock:
        rivals = [one for one in clocks if column.group and one.group == column.group and len(one.load()) == size > 1]
        if len(rivals) == 1 and not _same_step(rivals[0], own_step := _mean_step(column.clock)):
            if not dt:
                raise Error(
                    f"{column.heading!r} has a step of {own_step:g} s, but {rivals[0].heading!r} has another. ", remedy
                )
            column.clock = column.clock if agree(dt, own_step) else rivals[0]
        return
    if dt and column.own_step and column.step and column.step.dt and not column.step.contradicts(dt):
        column.clock = Column("time", lambda: dt * np.arange(size), "s", "time")
        return

    def is_named_after(clock: Column) -> bool:
        tag = {part for part in parts_of(clock.name) if not named_as_time(part)}
        return bool(tag) and tag <= parts

    others = [one for one in spare if one is not column and one not in clocks]
    found = clocks + [one for one in others if one.name and _is_time_like(one) and rises(one.load())]
    found += [one for one in others if clocks and _counts_time(one)]
    found = [one for one in found if len(one.load()) == size]
    if (group := column.group) is None:  # in a table of text, the order of the columns decides among the `clocks`
        if clocks and len(named := [one for one in found if one not in clocks and is_named_after(one)]) == 1:
            column.clock = named[0]
        return
    near = [one for one in found if one.group == group[: len(one.group or ())]]
    depth = max((len(one.group or ()) for one in near if one.name), default=0)
    near = [one for one in near if len(one.group or ()) >= depth]
    # Times in a struct or group of their own hold for all, and those beside other series hold only for those.
    taken = {one.group for one in spare if one not in found and len(one.load()) == size}
    near = near or [one for one in found if one.group not in taken]
    named = [one for one in near if is_named_after(one)]
    if not found or not (clocks or named):
        return
    if (own := named or near) and all(same_times(own[0], one) for one in own):
        column.clock = own[0]
    elif dt:
        column.clock = Column("time", lambda: dt * np.arange(size), "s", "time")
    else:
        shown = ", ".join(repr(one.heading) for one in (own or found)[:4])
        raise Error(f"it does not say which times belong to {column.heading!r}; it holds {shown}. ", remedy)
