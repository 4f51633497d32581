"""Tests of devices from files."""

import dataclasses
import functools
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from swaygraph.errors import Code, Error, Message, number, strict, unknown
from swaygraph.files import as_path
from swaygraph.signals.differentiation import difference
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.readers.clock import (
    as_clock,
    check_no_clock,
    check_unbroken,
    grid_of,
    is_counter,
    time_columns,
)
from swaygraph.signals.readers.counts import check_count
from swaygraph.signals.readers.grid import GIVE_STEP, Grid
from swaygraph.signals.readers.long_form import check_not_long
from swaygraph.signals.readers.names import names_another, names_only, words_of
from swaygraph.signals.readers.notes import possible_step
from swaygraph.signals.readers.pairing import check_one_clock, clocks_of, simultaneous
from swaygraph.signals.readers.preamble import take_preamble
from swaygraph.signals.readers.remarks import heed
from swaygraph.signals.readers.slow_tests import is_read_by_steps
from swaygraph.signals.readers.source import reading
from swaygraph.signals.readers.table import Column, Table, listing
from swaygraph.signals.readers.tables import read_table
from swaygraph.signals.readers.variables import give_clock
from swaygraph.signals.units import recognised

_ROLES = {
    "d": ("displacement", r"^[dxu]$|\b(disp|deform|deflect|stroke|position|extension)"),
    "force": ("force", r"^f$|\b(force|load)"),
    "v": ("velocity", r"^v$|\bvel"),
}
_GIVE_TIMES = Message("Give ", Code("t="), " with the column of times, or ", Code("dt="), ".")
_CHANGE = re.compile(r"\b(rate|increments?|incremental)\b")
_DERIVED = re.compile(
    r"\b(cum|cuml|accum|a?c?[ck]umul\w*|sum(med)?|aufsummiert\w*|odometer|errors?|travell?ed|path length"
    r"|(total|tot|overall) (\w+ )?(travel|distance|path|slip|sliding))\b|[\u7d2f\u2211]"
)
"""A running total or an error has the unit of the quantity, and is not the quantity."""
_COMMANDED = re.compile(
    r"command|cmd|set ?(point|value)|demand|target|desired|request|\b(soll|consigne)"
    r"|\b(set|sp|dmd|ref|reference|nominal|programm?ed|prescribed)\d*\b"
)


@strict
def read_measurement(
    path: Any,
    d: int | str | None = None,
    force: int | str | None = None,
    v: int | str | None = None,
    t: int | str | None = None,
    dt: float | None = None,
    units: Mapping[str, str] | str | None = None,
    inputs: Mapping[str, int | str] | None = None,
    sheet: int | str | None = None,
) -> Measurement:
    """One test of a device, in SI, from a CSV, text, XLSX, MAT, TDMS or UFF file.

    `d`, `force`, `v`, `t` and the values of `inputs` are columns, by name or by index from 0; headings that leave no
    doubt need none. `v=False` and `t=False` leave those columns out. With neither times nor `dt`, the test is
    quasi-static, as is a slow cyclic one with sparse readings at uneven times. `units` is needed where the file gives
    none: {"d": "mm", "force": "kN"}, or "SI" for all.
    """
    path = as_path(path)
    given = _units(units)
    dt = None if dt is None else number(dt, "read_measurement: dt", above=0)
    if not isinstance(inputs, Mapping | None):
        raise Error('read_measurement: inputs must map names to columns, as in inputs={"voltage": 3}.')
    with reading(path) as content, np.errstate(all="ignore"):
        table = read_table(path, content, sheet)
        take_preamble(table)
        heed(table, functools.cache(lambda: time_columns(table.columns)))
        check_count(table)
        extra = {name: table.pick(key, f"inputs[{name!r}]") for name, key in (inputs or {}).items()}
        keys = {"d": d, "force": force, "v": v, "t": t}
        chosen = {role: table.pick(key, role) for role, key in keys.items() if key is not None and key is not False}
        if len(set(chosen.values())) < len(chosen):
            raise Error(f"one column is given for two of {', '.join(chosen)}. The file has: {listing(table.columns)}.")

        def free() -> list[Column]:
            return [column for column in table.columns if column not in (*chosen.values(), *extra.values())]

        for role in ("d", "force"):
            if role not in chosen:
                chosen[role] = _recognise(table, free(), role)
        clock = chosen.pop("t", None)
        spare = [column for column in free() if column is not clock]
        clocks = [] if clock or t is False else time_columns([one for one in spare if not is_counter(one)])
        table.step = chosen["d"].step or table.step
        for column in [] if clock or t is False else [*chosen.values(), *extra.values()]:
            give_clock(column, clocks, spare, dt, _GIVE_TIMES)
            check_one_clock(column, clocks, table.columns, spare)
        if t is False:
            check_not_long(table, None)
            grid = Grid(dt) if dt else None
            if not time_columns(table.columns):
                check_unbroken(table, stepped=bool(dt))
        else:
            grid = _grid(
                table, clock, clocks_of(chosen["d"], clocks, table.columns), chosen["d"], spare, dt, given.get("t")
            )
            if grid is None:
                check_unbroken(table, stepped=False)

        def with_d(column: Column) -> bool:
            if not (column.clock or clocks or clock or t is False) and _steps_differ(chosen["d"], column):
                return bool(dt)
            if not (column.clock or clocks) and (clock or column is not chosen["force"]):
                return True  # it has no times but those of its rows
            if t is False or (clock and not chosen["d"].clock):
                return True
            return simultaneous(chosen["d"], column, clocks, table.columns, grid.dt if grid else 0)

        for column in (*chosen.values(), *extra.values()):
            if not with_d(column):
                raise Error(
                    f"its columns {chosen['d'].heading!r} and {column.heading!r} were sampled at different times. "
                    "Resample them to one clock or, if one time column holds for both, name it with ",
                    Code("t="),
                    ".",
                )

        def even(column: Column) -> np.ndarray:
            if grid and grid.times is not None and len(grid.times) != len(column.load()):
                raise Error(f"it has {len(grid.times)} times for {len(column.load())} values. Give them one length.")
            return grid.even(column.values(), "smooth") if grid else column.values()

        def in_si(role: str, column: Column) -> np.ndarray:
            return even(column) * column.scale(_ROLES[role][0], given.get(role), Code(f'units={{"{role}": ...}}'))

        def follows_d(column: Column, step: float) -> bool:
            try:
                return with_d(column) and _is_slope(in_si("v", column), Measurement(step, series["d"], series["force"]))
            except Error:
                return False

        series = {role: in_si(role, column) for role, column in chosen.items()}
        if v is None and grid:  # a bare "V" may be volts, so its unit must show that it is a velocity
            speeds = [one for one in _candidates(spare, "v") if _quantity(one) or ("v" in given and one.name != "V")]
            speeds = [one for one in speeds if not _COMMANDED.search(words_of(f"{one.name} {one.heading}"))]
            speeds = [one for one in speeds if follows_d(one, grid.dt)]
            if len(speeds) == 1:
                series["v"] = in_si("v", speeds[0])
        if (
            grid
            and not dt
            and "v" not in series
            and is_read_by_steps(grid, chosen["d"].values(), chosen["force"].values())
        ):
            grid = None
            series = {role: in_si(role, column) for role, column in chosen.items()}
        others = {name: even(column) for name, column in extra.items()}
        return Measurement(grid.dt if grid else None, **series, inputs=others)


def _grid(
    table: Table,
    clock: Column | None,
    found: list[Column],
    d: Column,
    spare: list[Column],
    dt: float | None,
    unit: str | None,
) -> Grid | None:
    """The times of `d`, from the caller's `clock` or those `found`; None if nothing in the file may be a time."""
    if clock:
        clock = dataclasses.replace(as_clock(clock), name=f"time {clock.name}")  # in seconds, unless stated
    elif found:
        clock = found[0]
    if clock and len(clock.load()) != len(d.load()):
        raise Error(f"it has {len(clock.load())} times for {len(d.load())} values. Give them one length.")
    try:
        grid = grid_of(table, clock, dt, unit)
        if grid is None:
            check_no_clock(spare, _GIVE_TIMES)
            if line := possible_step(f"{table.notes}\n{d.notes}"):
                raise Error(f"the line {line!r} may give the time step. ", GIVE_STEP)
        elif grid.times is not None and clock and clock in table.columns[1:] and not clock.name:
            raise Error(
                f"column {table.columns.index(clock)} rises unevenly and has no name. If it is time, give ",
                Code("t="),
                ".",
            )
    except Error as error:
        raise Error(error, " For a quasi-static test, give ", Code("t=False"), ".") from None
    return grid


def _steps_differ(one: Column, other: Column) -> bool:
    return bool(
        one.step and other.step and (other.step.doubt or (other.step.dt and one.step.contradicts(other.step.dt)))
    )


def _units(units: Any) -> Mapping[str, str]:
    if isinstance(units, str) and units.upper() == "SI":
        return dict.fromkeys([*_ROLES, "t"], "SI")
    if not isinstance(units, Mapping | None):
        raise Error(f'read_measurement: units must be "SI" or like {{"d": "mm", "force": "kN"}}, not {units!r:.60}.')
    for role in units or {}:
        if role not in (*_ROLES, "t"):
            raise unknown("key of units", role, [*_ROLES, "t"], "read_measurement")
    return units or {}


def _quantity(column: Column) -> str | None:
    unit = recognised(column.unit)
    return unit[0] if unit else None


def _candidates(columns: list[Column], role: str) -> list[Column]:
    """The columns whose name or unit says that they could play `role`."""
    quantity, pattern = _ROLES[role]
    return [one for one in columns if _quantity(one) == quantity or (one.called(pattern) and not _quantity(one))]


def _is_slope(speed: np.ndarray, test: Measurement) -> bool:
    """Whether `speed` is the slope of `d`, plain or smoothed, within 1% and what the noise on `d` leaves open.

    White noise on `d` disturbs its slope at high frequencies only, while a wrong gain, an offset or a lag shows at
    those of the motion. So the misfit is summed from the lowest frequency upwards, and must stay under the noise's sum.
    """
    size, dt = len(test), test.dt or 1.0
    if len(speed) != size or np.ptp(speed) == 0:
        return False
    # Differences of order 8 leave the noise and little of the motion.
    on_d, on_v = (np.diff(x, 8) / math.comb(16, 8) ** 0.5 if size > 16 else np.zeros(1) for x in (test.d, speed))
    noise = np.sqrt(np.mean(on_d**2))
    if 1.5 * np.median(np.abs(on_v)) > speed.std() * max(0.03, 2 * noise / test.d.std()):
        return False  # it is noisier than the derived velocity would be
    taper = np.minimum(1, 10 * np.sin(np.pi * (np.arange(size) + 0.5) / size))
    noises = (noise * 2 * np.pi * np.fft.rfftfreq(size, dt)) ** 2
    allowed = 0.01**2 * (speed @ speed) / 2 + 3 * np.cumsum(noises)

    def fits(slope: np.ndarray) -> bool:
        return bool((np.cumsum(np.abs(np.fft.rfft(taper * (speed - slope))) ** 2) / size <= allowed).all())

    return fits(difference(test.d) / dt) or fits(test.v)


def _rivals(column: Column, columns: list[Column], quantity: str) -> list[Column]:
    """The columns that are not understood and may hold `quantity`, unless `column` varies and is named just that."""

    def varies(one: Column) -> bool:
        values = one.load()[np.isfinite(one.load())]
        return bool((values != values[:1]).any())

    if names_only(column.name, quantity) and varies(column):
        return []
    others = [one for one in columns if one is not column and not (_quantity(one) or names_another(one.name, quantity))]
    clocks = time_columns(columns) if others else []
    return [one for one in others if one not in clocks and not is_counter(one) and varies(one)]


def _is_derived(column: Column, role: str) -> bool:
    """The sum of several load cells is a force, and so is a storey's cumulative shear."""
    found = _DERIVED.search(words_of(f"{column.name} {column.heading}"))
    return bool(found and (role == "d" or found[0].startswith("error")))


def _recognise(table: Table, columns: list[Column], role: str) -> Column:
    found = [one for one in _candidates(columns, role) if not _CHANGE.search(words_of(one.name))]
    found = [one for one in found if not _is_derived(one, role)]
    if len(found) == 1 and _COMMANDED.search(words_of(f"{found[0].name} {found[0].heading}")):
        # The sensor that measured what was commanded may have any name.
        found += [one for one in columns if not _quantity(one) and not any(_candidates([one], each) for each in _ROLES)]
    elif len(found) == 1:
        found += _rivals(found[0], columns, _ROLES[role][0])
    if len(found) != 1:
        problem = "several columns could be" if found else "no heading says which column is"
        raise Error(
            f"{problem} the {_ROLES[role][0]}. Give ",
            Code(f"{role}="),
            f", a name or an index: {listing(table.columns)}.",
        )
    return found[0]
