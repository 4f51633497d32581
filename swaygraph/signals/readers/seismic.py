"""miniSEED and SAC, through ObsPy."""

import glob
import io
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from swaygraph.errors import Error, number
from swaygraph.signals.readers.notes import StatedStep
from swaygraph.signals.readers.source import decoding, optional
from swaygraph.signals.readers.table import Column, Table

_SAC_KINDS = {6: "displacement", 7: "velocity"}


def seismic_format(path: Path, content: bytes) -> str | None:
    """ObsPy's name for the format of `content`, if it is one of these."""
    if re.match(rb"\d{6}V 0[01]\d", content):  # full SEED starts with text
        return "MSEED"
    if b"\0" not in content[:700]:
        return None
    if path.suffix.lower() in (".mseed", ".miniseed", ".ms") or re.match(rb"\d{6}[DRQM][ \0]", content):
        return "MSEED"
    return "SAC" if path.suffix.lower() == ".sac" or content[304:308] in (b"\6\0\0\0", b"\0\0\0\6") else None


def seismic_tables(path: Path, content: bytes, kind: str) -> list[Table]:
    """A table for each trace."""
    obspy = optional("obspy", kind, "obspy")
    with decoding(kind), warnings.catch_warnings(record=True, action="always") as complaints:
        traces = obspy.read(io.BytesIO(content), format=kind, check_compression=False)
        if kind == "MSEED":
            _check_whole(
                content, min(one.stats.mseed.record_length for one in traces), [str(one.message) for one in complaints]
            )
            traces = [trace for trace in traces if trace.data.dtype.kind in "fi" and trace.stats.sampling_rate]
        if not traces:
            raise Error("it holds a log but no series. Check that this is the right file.")
        if len({trace.id for trace in traces}) < len(traces):
            raise Error("a channel has gaps or overlaps, so its time steps are uneven. Merge it with ObsPy first.")
        return [_table(path, trace) for trace in traces]


def _check_whole(content: bytes, block: int, complaints: list[str]) -> None:
    """Refuse miniSEED that has lost samples. ObsPy also warns of padding and of odd headers, which do no harm."""
    for complaint in complaints:
        skipped = re.search(r"skip bytes (\d+) to (\d+)", complaint)
        if skipped and content[int(skipped[1]) : int(skipped[2])].strip(b"\0 \xff"):
            raise ValueError(complaint)
        if re.search(r"(?i)integrity check|will not be read", complaint):
            raise ValueError(complaint)
    if re.match(rb"[\d \0]{6}[DRQM][ \0]", content[len(content) - len(content) % block :]):
        raise ValueError("its last block is incomplete")


def _table(path: Path, trace: Any) -> Table:
    values, unit, stats = np.asarray(trace.data, dtype=float), "", trace.stats
    if "sac" in stats:  # its nominal unit, nm/s2, is seldom the true one
        if other := _SAC_KINDS.get(stats.sac.get("idep")):
            raise Error(f"it holds a {other} series, not an acceleration. Read the acceleration file instead.")
        if stats.sac.get("leven") == 0:
            raise Error("its time steps are uneven. Interpolate it to a constant step first.")
    elif trace.data.dtype.kind != "f":
        sensitivity = _sensitivity(path, trace)
        values, unit = (values - values.mean()) / sensitivity.value, sensitivity.input_units
    column = Column(stats.channel, lambda: values, unit, trace.id)
    return Table([column], StatedStep(number(float(stats.delta), "its time step", above=0)))


def _sensitivity(path: Path, trace: Any) -> Any:
    """Counts per unit, from a StationXML file in the same folder."""
    import obspy

    station = glob.escape(trace.stats.station)
    for candidate in [*path.parent.glob(f"*{station}*.xml"), *sorted(path.parent.glob("*.xml"))]:
        try:
            inventory = obspy.read_inventory(io.BytesIO(candidate.read_bytes()), format="STATIONXML")
            sensitivity = inventory.get_response(trace.id, trace.stats.starttime).instrument_sensitivity
        except Exception:  # ObsPy raises bare exceptions for other XML and for other stations
            continue
        if sensitivity and sensitivity.value and sensitivity.input_units:
            return sensitivity
    raise Error(f"it holds raw counts. Put the StationXML file for {trace.id} in the same folder, to give their units.")
