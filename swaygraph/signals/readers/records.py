"""Ground records and other single series from files."""

import functools
import re
from pathlib import Path
from typing import Any

import numpy as np

from swaygraph.errors import Code, Error, number, strict
from swaygraph.files import as_path
from swaygraph.signals.readers.agencies import agency_tables, check_acceleration
from swaygraph.signals.readers.clock import check_no_clock, grid_of, is_counter, named_as_time, rises, time_columns
from swaygraph.signals.readers.counts import check_count, counted
from swaygraph.signals.readers.formats import table_format
from swaygraph.signals.readers.grid import GIVE_STEP, Grid
from swaygraph.signals.readers.names import admits, is_unit_alone, names_no_seconds, quantities_in
from swaygraph.signals.readers.pairing import check_one_clock, clocks_of
from swaygraph.signals.readers.preamble import take_preamble
from swaygraph.signals.readers.remarks import heed, non_si_remark, stray_unit
from swaygraph.signals.readers.seismic import seismic_format, seismic_tables
from swaygraph.signals.readers.source import reading
from swaygraph.signals.readers.table import Column, Table, listing
from swaygraph.signals.readers.tables import read_table
from swaygraph.signals.readers.unit_remarks import stated_unit
from swaygraph.signals.readers.variables import give_clock
from swaygraph.signals.readers.wording import cannot_measure, fits_name, name_may_hold_unit, needs_no_conversion
from swaygraph.signals.readers.wrapping import unwrapped
from swaygraph.signals.record import Record
from swaygraph.signals.signal import Signal
from swaygraph.signals.units import check_no_tons, recognised, signal_unit

_COMPANIONS = re.compile(
    r"^([._~]|readme|licen[cs]e|thumbs\.db|desktop\.ini)|\.([vd]t2|xml|md|pdf|png|jpe?g|html?|zip|json|py|m|tdms_index)$"
    r"|\.(vel|dis|sa|sd|psa|psv)\.asc$|_[vd]\.smc$",
    re.IGNORECASE,
)
_ABSCISSA = (
    r"(?<![a-z])(p[eé]r[ií]y?o[dt][aeo]?s?|fr[eé][qkc]\w*|t_?n|okres)(?![a-z])|^per\W*$"
    r"|周期|週期|주기|频率|周波数|период|частота|περίοδος"
)
_SPECTRAL = r"^(?-i:S_?(?:[adv]e?|e)|PS[AVav]|PSD|FAS)(?![a-z])|spe[ck]tr|spettr|pseudo|fourier|rot[di]_?\d"


@strict
def read_record(
    path: Any,
    units: str | None = None,
    dt: float | None = None,
    channel: int | str | None = None,
    sheet: int | str | None = None,
) -> Any:
    """The Record in a file, or the list of those in a folder, in the order of their names.

    `units` and `dt` are needed only where the file does not say. `channel` is a name, or an index from 0 that does not
    count the time column.
    """
    path = as_path(path)
    try:
        files = sorted(file for file in path.iterdir() if file.is_file() and not _COMPANIONS.search(file.name))
    except OSError:
        return _record(path, path.stem, units, dt, channel, sheet)
    if not files:
        raise Error(f"{path}: this folder holds no record files. Folders inside it are not searched.")
    distinct = len({file.stem for file in files}) == len(files)
    return [_record(file, file.stem if distinct else file.name, units, dt, channel, sheet) for file in files]


@strict
def read_signal(
    path: Any,
    units: str | None = None,
    dt: float | None = None,
    channel: int | str | None = None,
    sheet: int | str | None = None,
    interpolation: str = "linear",
) -> Signal:
    """One column of a table, such as a force, as a Signal; in SI if the file or `units` gives a unit."""
    path = as_path(path)
    with reading(path) as content, np.errstate(all="ignore"):
        table = _tidied(read_table(path, content, sheet), channel)
        column, grid = _series([table], dt, channel, None)
        if cannot_measure(column.unit, column.name):
            column.unit = ""
            column.question(column.heading)
        if size := _other_size(column, units):
            column.unit, units = "", "SI"
        unit = recognised(column.unit if units is None else str(units))
        if unit is None:
            check_no_tons(column.unit or column.name if units is None else str(units))
        if units is None and unit is None and (words := non_si_remark(table, column)):
            column.question(words)
        if unit is None and units is None and column.questioned:
            raise Error(
                f"the file says {column.doubt!r}, which may or may not give the unit of this column. Give ",
                Code("units="),
                ' for the numbers as they stand, or "SI" to keep them.',
            )
        if unit is None and units is None and not needs_no_conversion(column.unit, column.name):
            raise Error(
                f"the units {column.unit!r} of column {column.name!r} are unknown. Give ",
                Code("units="),
                ', such as "kN", "kgf" or "tf", or "SI" to keep the numbers.',
            )
        if unit is None and units is not None and str(units).upper() != "SI":
            raise Error(
                Code("units=", repr(units)), " is not a known unit of force, displacement, velocity or acceleration."
            )
        unit = unit or recognised(column.unit)
        values = column.values() * (column.scale(unit[0], units, Code("units=")) if unit else size or 1)
        return Signal(*grid.through(values, dt is not None, interpolation == "hold"), interpolation)


def _other_size(column: Column, units: Any) -> float | None:
    """The size in SI of a unit such as MPa, if the caller gives it or the file surely does."""
    stated = signal_unit(column.unit)
    if units is None:
        sure = stated and not column.doubt and fits_name(stated[0], column.name)
        return stated[1] if stated and sure and not name_may_hold_unit(column.name, column.unit) else None
    asked = signal_unit(str(units))
    if asked and not column.doubt and (stated or recognised(column.unit) or asked) != asked:
        raise Error(
            f"units {units!r} contradict the file, which gives {column.name!r} in {column.unit}. Leave them out."
        )
    return asked[1] if asked else None


def _record(path: Path, name: str, units: Any, dt: Any, channel: Any, sheet: Any) -> Record:
    with reading(path) as content, np.errstate(all="ignore"):
        if path.suffix.lower() in (".vt2", ".dt2"):
            check_acceleration("velocity" if path.suffix.lower() == ".vt2" else "displacement")
        tables = None
        if not table_format(path, content):
            if kind := seismic_format(path, content):
                tables = seismic_tables(path, content, kind)
            elif sheet is None:
                tables = agency_tables(content)
        tables = tables or [_tidied(read_table(path, content, sheet), channel)]
        column, grid = _series(tables, dt, channel, "acceleration")
        title = re.search(r"(?im)^\W{0,9}(vel|disp)\w* (time|record|data|in\b|[(\[])", tables[0].notes)
        vague = not (quantities_in(column.name) or re.search("(?i)acc", tables[0].notes))
        name_or_title = title[1] if title and (vague or not column.name) else column.name
        if not column.unit and (other := re.match("(?i)vel|disp", name_or_title)):
            check_acceleration("velocity" if other[0].lower() == "vel" else "displacement")
        values = column.values() * column.scale("acceleration", units, Code("units="))
        return Record(*grid.through(values, dt is not None), units="m/s2", name=name)


def _tidied(table: Table, channel: Any) -> Table:
    """The table unwrapped, and with what its notes say of the length and the units applied."""
    take_preamble(table)
    if (columns := unwrapped(table.columns, channel, table.notes)) is not table.columns:
        table.columns = columns
        take_preamble(table)  # it may be wrapped with the samples
    if size := re.search(r"NPTS=(\d{1,12}), DT", table.notes):
        values = counted(table.columns[-1].values(), int(size[1]))
        table.columns[-1].load = lambda: values
    check_count(table)
    unit, stray = stated_unit(table.notes), stray_unit(table)
    clocks = functools.cache(lambda: time_columns(table.columns) if len(table.columns) > 1 else [])
    for column in table.columns:
        if not column.unit and is_unit_alone(column.name):
            column.unit = column.name
        if (unit or stray) and not (column.unit or column.questioned or column in clocks() or is_counter(column)):
            if unit and admits(column.name, unit):
                column.unit = unit
            else:
                column.question(stray or unit)
    heed(table, clocks)
    return table


def _series(tables: list[Table], dt: Any, channel: Any, quantity: str | None) -> tuple[Column, Grid]:
    """The chosen column and its times."""
    owners: dict[Column, tuple[Table, list[Column]]] = {}
    for table in tables:
        columns, clocks = table.columns, []
        if len(columns) > 1:
            columns = [column for column in columns if not is_counter(column)]
            numeric = [column for column in columns if np.isfinite(column.load()).any()]
            clocks = [clock for clock in time_columns(columns) if [clock] != numeric]
            if not clocks and len(numeric) > 1 and not numeric[0].clock and _is_even(numeric[0]):
                clocks = numeric[:1]
            columns = numeric
        owners |= {column: (table, clocks) for column in columns if column not in clocks}
    channels = list(owners)
    if channel is not None and channel != "wrapped":
        column = tables[0].pick(_full_name(channel, channels), "channel", channels)
    else:
        kinds = {column: (recognised(column.unit) or [None])[0] for column in channels}
        fitting = [column for column in channels if quantity is None or kinds[column] in (None, quantity)] or channels
        if not fitting:
            raise Error("it holds no column of values. Check that this is the right file.")
        if len(fitting) > 1:
            hint = "" if any(one.name for one in fitting) else ' For one series wrapped across lines, give "wrapped".'
            raise Error(
                f"it holds {len(channels)} channels. Choose one with ",
                Code("channel="),
                f": {listing(channels)}.{hint}",
            )
        column = fitting[0]
    if column.name.lower() in ("t", "time"):
        raise Error("it holds times but no values. Check that this is the right file.")
    table, clocks = owners[column]
    dt = None if dt is None else number(dt, "dt", above=0)
    table.step = column.step or table.step
    give_clock(column, clocks, table.columns, dt, GIVE_STEP)
    check_one_clock(column, clocks, table.columns, table.columns)
    clock = next(iter(clocks_of(column, clocks, table.columns)), None)
    _check_no_spectrum(table, column, clock, record=bool(quantity))
    if clock and len(clock.load()) != len(column.load()):
        raise Error(f"it has {len(clock.load())} times for {len(column.load())} values. Give them one length.")
    if grid := grid_of(table, clock, dt, record=bool(quantity)):
        return column, grid
    check_no_clock([one for one in table.columns if one is not column], GIVE_STEP)
    raise Error("the file gives no time step. ", GIVE_STEP)


def _check_no_spectrum(table: Table, column: Column, clock: Column | None, record: bool) -> None:
    """Refuse a spectrum. A record may be matched to one, so a remark counts only if no value is negative."""
    axis, values = clock.name if clock else "", column.load()
    spectral = bool(clock and (clock.called(_ABSCISSA) or clock.unit.endswith("Hz")))
    if "time" not in axis.lower():
        remarks = "\n".join([table.notes, column.notes, column.name, *(column.group or ())])
        titled = (record or axis == "T") and re.search(f"(?im){_SPECTRAL}", remarks) and (values >= 0).all()
        periods = record and axis == "T" and (values > 0).all()
        shaped = record and not named_as_time(axis) and _is_one_hump(values)
        spectral |= bool((clock and column.called(_SPECTRAL)) or titled or periods or shaped)
    if spectral:
        raise Error(
            f"it gives {column.name or 'values'} against {axis or 'its first column'}, as a spectrum does. "
            'Choose a file with a time history or, if this is one, give it a column of times headed "time".'
        )


def _is_one_hump(values: np.ndarray) -> bool:
    """Whether the values stay above zero and fall away from a peak, as a spectrum's do.

    A pulse starts from zero, and a record with an offset swings about its mean.
    """
    if len(values) < 4 or not (values[0] > 0 and (values >= 0).all() and values[-1] < 0.9 * values.max()):
        return False
    return int(np.count_nonzero(np.diff(values > values.mean()))) < max(3, min(20, len(values) / 8))


def _is_even(column: Column) -> bool:
    """Whether a first column is time under a name that is not known."""
    values = column.load()
    if names_no_seconds(column.name):
        return False
    return not recognised(column.unit) and (not column.name or (len(values) > 8 and values[0] >= 0)) and rises(values)


def _full_name(channel: Any, channels: list[Column]) -> Any:
    """ "360" also stands for "360 Deg"."""
    names = [column.name for column in channels if column.name.lower() == f"{channel} deg"]
    return names[0] if names and isinstance(channel, str) else channel
