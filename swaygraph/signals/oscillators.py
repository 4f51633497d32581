"""Linear oscillators u'' + 2 zeta w u' + w^2 u = f(t), stepped exactly through polynomial pieces of f.

Time is counted in pieces, so one step is x <- P x + sum over p of G_p c_p, for x = (u, u') and f = sum of c_p s^p.
P and G come from their Taylor series over a short time, doubled up to a whole piece. Unlike the closed forms, this
loses no digits at long periods and holds for any damping.
"""

import math

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats
from swaygraph.native.simd import fma, larger, largest, load, smaller, splat, store

TABLE = 16 * WIDTH  # for each lane: the columns of P, then up to six G_p
ANGLES = 184  # every degree of a half turn, in whole vectors
RIGID = 1e-7  # an oscillator whose period is under this share of the step moves with the ground
_SERIES = 18


@jit
def _transition(w: float, damping: float, terms: int, lane: Floats) -> None:
    h = 1.0
    while h * w * (1 + 2 * damping) > 0.5:
        h *= 0.5
    for column in range(2 + terms):
        order = max(column - 1, 0)
        u, v = (1.0, 0.0) if column == 0 else (0.0, h**order / max(order, 1))
        sum_u, sum_v = u, v
        for k in range(1, _SERIES):
            share = h / (k + order)
            u, v = share * v, -share * w * (w * u + 2 * damping * v)
            sum_u, sum_v = sum_u + u, sum_v + v
        lane[2 * column * WIDTH], lane[(2 * column + 1) * WIDTH] = sum_u, sum_v
    while h < 1:
        uu, vu, uv, vv = lane[0], lane[WIDTH], lane[2 * WIDTH], lane[3 * WIDTH]
        for column in range(1 + terms, -1, -1):
            u, v = lane[2 * column * WIDTH], lane[(2 * column + 1) * WIDTH]
            u, v, weight = uu * u + uv * v, vu * u + vv * v, 1.0
            for k in range(column - 2, -1, -1):  # the binomial expansion of (h + s)^p
                u, v = u + weight * lane[(4 + 2 * k) * WIDTH], v + weight * lane[(5 + 2 * k) * WIDTH]
                weight *= h * k / (column - 1 - k)
            lane[2 * column * WIDTH], lane[(2 * column + 1) * WIDTH] = u, v
        h *= 2


@inline
def _integrate(f: Floats, steps: int, terms: int, every: int, table: Floats, history: Floats, keep: int) -> None:
    uu, vu, uv, vv = load(table, 0), load(table, WIDTH), load(table, 2 * WIDTH), load(table, 3 * WIDTH)
    u, v, peak, stiffness = splat(0.0), splat(0.0), splat(0.0), load(history, 0)
    for step in range(steps):
        for piece in range(step * every, (step + 1) * every):
            du, dv = splat(0.0), splat(0.0)
            for p in range(terms):
                c = f[piece * terms + p] if terms != 2 else f[piece] if p == 0 else f[piece + 1] - f[piece]
                du, dv = fma(load(table, (4 + 2 * p) * WIDTH), c, du), fma(load(table, (5 + 2 * p) * WIDTH), c, dv)
            u, v = fma(uu, u, fma(uv, v, du)), fma(vu, u, fma(vv, v, dv))
        peak = larger(peak, abs(u))
        if keep:
            store(history, step * WIDTH, stiffness * u)
    if not keep:
        store(history, 0, stiffness * peak)


@entry
def respond(f: Floats, steps: int, terms: int, every: int, damping: float, work: Floats, lanes: int, keep: int) -> None:
    """`work` holds a TABLE that starts with dt, then each lane's period, which is replaced by its peak of abs(w^2 u).

    Each of the `steps` of dt has `every` pieces. With two `terms`, `f` is the samples of a broken line; otherwise it is
    the coefficients. With `keep`, there is one vector of lanes, and it is replaced by w^2 u after each step.
    """
    dt = work[0]
    for first in range(TABLE, TABLE + lanes, WIDTH):
        for lane in range(min(WIDTH, TABLE + lanes - first)):
            w = math.tau / every / max(work[first + lane] / dt, RIGID)
            _transition(w, damping, terms, work + lane)
            work[first + lane] = w * w
        if terms == 2 and not keep:
            _integrate(f, steps, 2, 1, work, work + first, 0)
        else:
            _integrate(f, steps, terms, every, work, work + first, keep)


@entry
def rotated_peaks(x: Floats, y: Floats, steps: int, cos: Floats, sin: Floats, peaks: Floats, lanes: int) -> None:
    """For each lane of the histories x and y, raise a row of `peaks` to the peaks of abs(x cos + y sin)."""
    for lane in range(lanes):
        row, floor = peaks + lane * ANGLES, 0.0
        for spacing in (29, 1):  # the coarse pass lets the full one skip the points that lie inside every peak
            for i in range(lane, steps * WIDTH, spacing * WIDTH):
                if x[i] * x[i] + y[i] * y[i] > floor * floor:
                    lowest = splat(1e300)
                    for k in range(0, ANGLES, WIDTH):
                        peak = larger(load(row, k), abs(load(cos, k) * x[i] + load(sin, k) * y[i]))
                        store(row, k, peak)
                        lowest = smaller(lowest, peak)
                    floor = -largest(0.0 - lowest)
