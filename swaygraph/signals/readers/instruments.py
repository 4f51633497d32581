"""The channels in TDMS files, through npTDMS, and in universal files (UFF), through pyuff."""

import datetime
import functools
import io
import itertools
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np

from swaygraph.errors import Error
from swaygraph.signals.readers.factors import differs, states_factor
from swaygraph.signals.readers.layout import check_width
from swaygraph.signals.readers.notes import StatedStep, stated_step
from swaygraph.signals.readers.source import check_size, decoding, optional
from swaygraph.signals.readers.table import Column, Table, headed
from swaygraph.signals.readers.variables import Setting, apply_settings
from swaygraph.signals.units import agree, hertz, recognised, seconds

_EPOCH = datetime.datetime(1904, 1, 1)  # LabVIEW writes this where no start time is set
_is_unit_key = re.compile(r"(?i)(?:eng(?:ineering|\.)?|physical|y)?[ _-]?units?|einheit|eu|uom").fullmatch
_FIXED = (
    rb"wf_start_time|wf_increment|dt|wf_xunit_string|unit_string|(?:Engineering )?[Uu]nits?|EU"
    rb"|NI_Scale\[\d+\]_Linear_(?:Slope|Y_Intercept)"
)


def tdms_table(content: bytes) -> Table:
    """A column for each channel of numbers or time stamps, which also answers to "group/channel"."""
    nptdms = optional("nptdms", "TDMS", "formats")
    with decoding("TDMS"), nptdms.TdmsFile.open(io.BytesIO(content)) as file:
        if file.file_status.incomplete_final_segment:
            raise ValueError("its last segment is incomplete")
        channels = [one for group in file.groups() for one in group.channels() if len(one) and one.dtype.kind in "fiuM"]
        check_width(len(channels))
        check_size(sum(len(one) * one.dtype.itemsize for one in channels))
        first = next(filter(None, map(_start_time, channels)), _EPOCH)
        table = Table([_tdms_column(one, _start_time(one) or first) for one in channels])
        settings: list[Setting] = [((), key, str(value)) for key, value in file.properties.items()]
        settings += [((one.name,), key, str(value)) for one in file.groups() for key, value in one.properties.items()]
        changed, starts = _changed_settings(content)
        for channel, column in zip(channels, table.columns):
            if key := changed.get(channel.path):
                column.changed = key
            elif column.clock and _has_gap(channel, starts.get(channel.path, []), column.clock):
                column.changed = "wf_start_time"
    if not channels:
        raise Error("it holds no channel of numbers. Check that this is the right file.")
    if any(one.properties.get("wf_increment") == 1 for one in channels):
        table.step = StatedStep(doubt="wf_increment = 1, as LabVIEW does where no step is set")
    apply_settings(table, settings)
    return table


def _changed_settings(content: bytes) -> tuple[dict[str, str], dict[str, list[float]]]:
    """The channels whose step, unit or scale changes, each with that setting's name, and each one's start times.

    npTDMS keeps only the last value of a setting, so the metadata of each segment are searched here.
    """
    marks = re.compile(rb"(?P<path>/'(?:[^']|''){0,999}'(?:/'(?:[^']|''){0,999}')?)|(?P<key>%s)" % _FIXED)
    first: dict[tuple[bytes, bytes], Any] = {}
    starts: dict[str, list[float]] = {}
    changed, at = {}, 0
    while at + 28 <= len(content):
        order = ">" if content[at + 4] & 0x40 else "<"
        length, described = struct.unpack_from(order + "QQ", content, at + 12)
        metadata, path = content[at + 28 : at + 28 + described], b""
        for match in marks.finditer(metadata):
            if match.start() < 4 or struct.unpack_from(order + "I", metadata, match.start() - 4)[0] != len(match[0]):
                continue  # every name follows its length
            path = match["path"] or path
            if match["key"]:
                kind, size = struct.unpack_from(order + "II", metadata + bytes(8), match.end())
                value: Any = metadata[match.end() + 8 : match.end() + 8 + size] if kind == 0x20 else size
                if kind == 10:  # a double, which may differ in its last digits
                    value = f"{struct.unpack_from(order + 'd', metadata, match.end() + 4)[0]:.6g}"
                if match[0] == b"wf_start_time":
                    if kind == 0x44:  # a time stamp, in units of 2**-64 s
                        stamp = metadata[match.end() + 4 : match.end() + 20]
                        ticks = int.from_bytes(stamp, "big" if order == ">" else "little", signed=True)
                        starts.setdefault(path.decode("utf-8", "replace"), []).append(ticks / 2**64)
                elif first.setdefault((path, match[0]), value) != value:
                    changed[path.decode("utf-8", "replace")] = match[0].decode()
        at += 28 + length
    return changed, starts


def _has_gap(channel: Any, starts: list[float], clock: Column) -> bool:
    """Whether a segment starts at a time which no run of samples from the first start leads to."""
    elapsed = np.unique([start - starts[0] for start in starts if start and starts[0]])  # 0 is a time that is not set
    if len(elapsed) < 2 or len(times := clock.load() * (seconds(clock.unit) or 1)) < 2:
        return False
    due = times[[chunk.offset for chunk in channel.data_chunks() if len(chunk)]]
    nearest = due[np.searchsorted((due[1:] + due[:-1]) / 2, elapsed)]
    return bool((np.abs(elapsed - nearest) > max(3.5 * times[1], 0.02) + 1e-4 * nearest).any())


def _start_time(channel: Any) -> datetime.datetime | None:
    stamp = channel.properties.get("wf_start_time")
    start = stamp.astype("datetime64[us]").item() if isinstance(stamp, np.datetime64) else None
    return start if isinstance(start, datetime.datetime) and start != _EPOCH else None


def _tdms_column(channel: Any, start: datetime.datetime) -> Column:
    values, settings = channel[:], channel.properties
    others = [str(value) for key, value in settings.items() if _is_unit_key(key) and value]
    unit = str(settings.get("unit_string") or settings.get("NI_UnitDescription") or next(iter(others), ""))
    if values.dtype.kind == "M":
        values, unit = (values - values[0]) / np.timedelta64(1, "s"), "s"
    column = headed(channel.name, functools.partial(np.asarray, values, dtype=float), unit)
    column.heading = f"{channel.group_name}/{channel.name}"
    column.group = (channel.group_name,)
    # npTDMS and the lines below deal with the properties that NI defines. The rest are the user's own remarks.
    remarks = [f"{key} = {value}"[:2000] for key, value in settings.items() if not key.startswith(("wf_", "NI_"))]
    column.notes = "\n".join([channel.group_name, *remarks])
    if values.dtype.kind in "iu":
        column.doubt = column.doubt or next(filter(states_factor, remarks), "")
    if (stated := stated_step("\n".join(remarks))) != StatedStep():
        column.step = stated
    if differs(column.unit, others):
        column.doubt = ", ".join(dict.fromkeys([column.unit, *others]))
    axis = headed(str(settings.get("wf_xname") or ""), lambda: np.empty(0))
    step, along = float(settings.get("wf_increment", 1)), str(settings.get("wf_xunit_string") or axis.unit or "s")
    offset = float(settings.get("wf_start_offset", 0)) * (seconds(along) or 1)
    column.start = (
        channel[0].astype("datetime64[us]").item()
        if channel.dtype.kind == "M"
        else start + datetime.timedelta(seconds=offset)
    ).isoformat()
    if step > 0 and (step != 1 or along != "s"):
        name = "frequency" if hertz(along) or axis.called("freq") else "time"
        column.clock = Column(name, lambda: step * np.arange(len(values)), along, f"{name} ({along})")
        if differs(along, [axis.unit]):
            column.clock.doubt = f"{axis.heading}, in {along}"
    return column


def uff_table(path: Path, content: bytes) -> Table:
    """A column for each time history, which is a data set 58 of real numbers against time."""
    pyuff = optional("pyuff", "UFF", "formats")
    with decoding("UFF"):
        if not content.rstrip(b" \r\n\x1a").endswith(b"    -1"):
            raise ValueError("its last data set has no end mark")
        file = pyuff.UFF(str(path))
        kinds = np.asarray(file.get_set_types())
        functions, systems = ([file.read_sets(int(i)) for i in np.flatnonzero(kinds == kind)] for kind in (58, 164))
        columns = [_uff_column(function) for function in functions if _is_history(function)]
        for column, system in itertools.product(columns, systems):
            # Data set 164 says how many of the file's units make a metre and a newton. A label is only text.
            if (unit := recognised(column.unit)) and "g" not in column.unit.lower() and unit[0] != "time":
                factor = system["force" if unit[0] == "force" else "length"]
                if factor != 1 and not agree(factor * unit[1], 1):
                    column.doubt = f"{column.unit}, in the system of units {system['units_description']}"
            elif not column.unit and (system["length"] != 1 or system["force"] != 1):
                column.question(f"the system of units {system['units_description']}")
    if not columns:
        raise Error("this UFF file holds no time history, only other data such as spectra or modes. Export a history.")
    check_width(len(columns))
    return Table(columns)


def _is_history(function: dict[str, Any]) -> bool:
    """The format numbers a time response 1, a general function 0, and the quantity time 17."""
    timed = function["func_type"] == 1 or (function["func_type"] == 0 and function["abscissa_spec_data_type"] == 17)
    return timed and not np.iscomplexobj(function["data"])


def _uff_column(function: dict[str, Any]) -> Column:
    def text(key: str) -> str:
        return "" if (word := str(function.get(key) or "").strip()).upper() == "NONE" else word

    if function.get("fp_format") in (1, 3):
        raise Error("its numbers are in DEC's or IBM's binary form, which is not read. Export it as ASCII.")
    size = function["num_pts"]
    values, times = function["data"][:size], function["x"][:size]
    if len(values) < size or function["data"][size:].any():
        raise ValueError(f"a data set promises {size} values and holds {len(function['data'])}")
    name = text("id1") or text("ordinate_axis_lab") or f"{function['rsp_node']}:{function['rsp_dir']}"
    column = headed(name, lambda: values, text("ordinate_axis_units_lab"))
    column.clock = Column("time", lambda: times, text("abscissa_axis_units_lab") or "s", "time")
    return column
