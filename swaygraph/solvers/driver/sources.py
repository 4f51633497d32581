"""Waveforms inside the solvers. Between two breakpoints most are straight lines, which cost one multiplication."""

import math
import weakref
from typing import Any

import numpy as np

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import Floats, location
from swaygraph.native.simd import floats
from swaygraph.signals.waveform import Pieces
from swaygraph.solvers.context import RESOLUTION, March

START, END, SPACING, PER_SECOND, PIECES, TERMS, COEFFICIENTS, TONE_COUNT, TONES, CURVED, SCALE, COLUMNS = range(12)
_BROKEN = 2  # in the column `CURVED`: curves that may jump where they join
SILENCE = Pieces(0.0, 1.0, 1.0, np.zeros((1, 1)))
_rows: weakref.WeakKeyDictionary[Pieces, np.ndarray] = weakref.WeakKeyDictionary()


def row(pieces: Pieces) -> np.ndarray:
    """The row of a source table that describes `pieces`. It holds their addresses, so they must outlive it."""
    if (found := _rows.get(pieces)) is None:
        (count, terms), tones = pieces.coefficients.shape, len(pieces.tones)
        timing = [pieces.start, pieces.end, pieces.width, 1 / pieces.width]
        shape = [count, terms, location(pieces.coefficients), tones, location(pieces.tones)]
        curved = _BROKEN if terms > 2 and not pieces.smooth else terms > 2 or tones > 0 or pieces.smooth
        found = _rows[pieces] = np.array([*timing, *shape, curved, 1.0])
    return found


@inline
def _piece(source: Floats, t: float) -> int:
    return max(0, min(int((t - source[START]) * source[PER_SECOND]), int(source[PIECES]) - 1))


@inline
def line(source: Floats, start: float, span: float) -> tuple[float, float, float]:
    """The unscaled value at `start`, the slope through the interval, and 0.

    For a curved source: two zeros, then 1 if it may jump at `start`, and else -1.
    """
    middle = start + 0.5 * span
    if source[CURVED]:
        edge = min(abs(start - source[START]), abs(start - source[END])) <= RESOLUTION * start
        return 0.0, 0.0, 1.0 if edge or source[CURVED] == _BROKEN else -1.0
    if not source[START] < middle < source[END]:
        return 0.0, 0.0, 0.0
    piece, terms = _piece(source, middle), int(source[TERMS])
    coefficients = floats(int(source[COEFFICIENTS])) + piece * terms
    slope = coefficients[1] if terms == 2 else 0.0
    return coefficients[0] + slope * (start - source[START] - piece * source[SPACING]), slope, 0.0


@inline
def jumps(before: Any, value: Any, slope: Any, span: Any) -> Any:
    """Whether a line does not start where the last one ended; for floats or vectors."""
    return abs(value - before) > 1e-10 * (abs(value) + abs(slope) * span)


@inline
def advance(run: March, index: int, start: float, span: float) -> bool:
    """Set a source's line for the interval from `start`. Returns whether it jumps there."""
    source = run.source_table + index * COLUMNS
    value, slope, edge = line(source, start, span)
    value, slope = source[SCALE] * value, source[SCALE] * slope
    run.offsets[index], run.slopes[index] = value, slope
    return edge > 0 if edge else jumps(run.work[run.source_place + index], value, slope, span)


@jit
def curve(source: Floats, start: float, span: float, elapsed: float) -> float:
    """The value of a curved source at a time within the interval."""
    middle, t = start + 0.5 * span, start - source[START] + elapsed
    if middle < source[START] or middle > source[END]:
        return 0.0
    piece, terms = _piece(source, middle if source[CURVED] == _BROKEN else start + elapsed), int(source[TERMS])
    coefficients, tones = floats(int(source[COEFFICIENTS])) + piece * terms, floats(int(source[TONES]))
    value, local = 0.0, t - piece * source[SPACING]
    for power in range(terms - 1, -1, -1):
        value = value * local + coefficients[power]
    for i in range(0, 4 * int(source[TONE_COUNT]), 4):
        value += tones[i] * math.sin(tones[i + 1] + t * (tones[i + 2] + t * tones[i + 3]))
    return source[SCALE] * value
