"""How far apart two passes through a run are."""

from swaygraph.native.jit import entry
from swaygraph.native.memory import Floats, Ints
from swaygraph.native.simd import larger
from swaygraph.solvers.context import March

_FLOOR = 1e-6  # a signal smaller than this share of the largest in its unit may be rounding noise
_ROUNDING = 4e-12  # so may one of up to a thousandth, where a stiff spring magnifies this share of the positions


@entry
def disagreement(run: March, table: Ints, segments: int, gains: Floats, lanes: int, noise: float, out: Floats) -> int:
    """For each lane, the largest difference over its own peak and its looseness; then the same for positions alone.

    Differences in length below `noise` do not count. Returns the monitor that is worst.
    """
    size, worst = run.monitors.size, 0
    differences, peaks = run.monitors.values + size, run.monitors.values + 2 * size
    for lane in range(lanes):
        out[lane] = floor = farthest = 0.0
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
                if share > out[lane]:
                    out[lane], worst = share, i
            if segment == 0:
                out[lanes + lane], farthest = out[lane], floor / _FLOOR
    return worst
