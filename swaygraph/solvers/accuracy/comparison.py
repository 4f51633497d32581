"""How far apart two passes through a run are."""

from typing import NamedTuple

import numpy as np

from swaygraph.native.jit import entry
from swaygraph.native.memory import Floats, Ints
from swaygraph.native.simd import larger
from swaygraph.solvers.context import Reading
from swaygraph.solvers.driver.recording import DIFFERENCES, SIZES
from swaygraph.solvers.workspace import Workspace

_FLOOR = 1e-6  # a signal smaller than this share of the largest in its unit may be rounding noise
_ROUNDING = 4e-12  # so may one of up to a thousandth, where a stiff spring magnifies this share of the positions


class Distance(NamedTuple):
    """The largest difference between two passes, as a share of the signal's own peak and of its looseness."""

    overall: float
    positions: float
    worst: int
    """The signal that differs most."""


def distances(workspace: Workspace) -> list[Distance]:
    """For each lane, between the last two passes."""
    monitors, lanes = workspace.monitors, workspace.lanes
    if (key := (distances, id(monitors))) not in workspace.derived:
        out, table = np.empty((lanes, 3)), monitors.table
        workspace.derived[key] = (
            out,
            _compare.bound(workspace.run.records.monitors, table, len(table), monitors.gains, lanes, out),
        )
    out, compare = workspace.derived[key]
    noise = workspace.loading.noise[0] if lanes == 1 else 0.0
    compare(noise)
    massless, signals = not workspace.plan.layout.kinds[0][1], monitors.readout.signals
    return [
        Distance(overall, overall if massless else positions, int(signals[int(worst)]) if overall else 0)
        for overall, positions, worst in out.tolist()
    ]


@entry
def _compare(
    monitors: Reading, table: Ints, segments: int, gains: Floats, lanes: int, out: Floats, noise: float
) -> None:
    """Write the fields of a `Distance` for each lane. Differences in length below `noise` do not count."""
    differences, peaks = monitors.values + DIFFERENCES * monitors.size, monitors.values + SIZES * monitors.size
    for lane in range(lanes):
        own = out + 3 * lane
        own[0] = own[2] = floor = farthest = 0.0
        for segment in range(segments):
            first, last, looseness = table[3 * segment], table[3 * segment + 1], table[3 * segment + 2]
            floor = floor if segment in (1, 3) else 1e-250  # these two are in the units of the one before
            for i in range(first, last):
                floor = larger(_FLOOR * peaks[i * lanes + lane], floor)
            for i in range(first, last):
                difference = differences[i * lanes + lane] - (noise if segment < 2 else 0.0)
                rounding = _ROUNDING * gains[i] * farthest
                if floor < _FLOOR * rounding:  # nothing in this unit stands out from rounding, so all are zero
                    continue
                rounding = min(rounding, 1e3 * floor)
                share = difference / (looseness * larger(peaks[i * lanes + lane], larger(floor, rounding)))
                if share > own[0]:
                    own[0], own[2] = share, i
            if segment == 0:
                own[1], farthest = own[0], floor / _FLOOR
