"""Delays. A ring holds a slot for each recent step: its start, its length, and each input at four even times in it.

A delay hands on all that its input did, however brief. So a step may span several slots only where one cubic fits them
all; otherwise it ends at a slot's edge, which is where any jump or kink lies.
"""

import math

import numpy as np

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import Floats
from swaygraph.native.simd import anywhere, larger, smaller
from swaygraph.solvers.context import Context, Delays
from swaygraph.solvers.driver.evaluation import look, slack, taped
from swaygraph.solvers.program.interpreter import execute

POINTS = 4
_ROUNDING = 1e-10  # this share of an input's peak may be noise
_SHORTEST = 1 / 64  # of the longest step; an input that is rough even then jumps, or is all noise


@inline
def _slot(delays: Delays, index: int) -> Floats:
    return delays.ring + (index & (delays.capacity - 1)) * (2 + POINTS * delays.inputs.size)


@inline
def cubic(u0: float, u1: float, u2: float, u3: float, share: float) -> float:
    """The cubic through four evenly spaced values, `share` of the way from the first to the last."""
    s, first, second, third = 3 * share, u1 - u0, u2 - u1, u3 - u2
    return u0 + s * (first + (s - 1) / 2 * (second - first + (s - 2) / 3 * (third - 2 * second + first)))


@inline
def _misfit(run: Context) -> float:
    """The share of a delayed signal by which a cubic may miss it."""
    return larger(run.method.tolerance, 1e-8) if run.method.tolerance else 1e-5


@inline
def find(run: Context, delay: int, then: float) -> tuple[int, float]:
    """The slot, and the share of it, at a time that the present step reaches back to.

    Of a jump at either end of the step it takes the inner side.
    """
    delays, at = run.delays, run.delays.cursors[delay]
    while at + 1 < delays.filled and _slot(delays, at + 1)[0] < then - slack(run):
        at += 1
    slot = _slot(delays, at)
    return at, max(0.0, min((then - slot[0]) / slot[1], 1.0))


@jit
def _past(run: Context, delay: int, then: float) -> float:
    (at, share), size = find(run, delay, then), run.delays.inputs.size
    u = _slot(run.delays, at) + (2 + delay)
    return cubic(u[0], u[size], u[2 * size], u[3 * size], share)


@entry
def recall(run: Context, work: Floats, elapsed: float) -> int:
    """Write each delay's output."""
    for i in range(run.delays.count):
        work[run.places.delays + i] = _past(run, i, run.clock.start - run.delays.seconds[i] + elapsed)
    return 0


@jit
def _fits(run: Context, delay: int, then: float, h: float, last: int) -> bool:
    """Whether one cubic describes an input for `h` seconds from `then`, which reach into the slot `last`."""
    delays, size = run.delays, run.delays.inputs.size
    u0, u1 = _past(run, delay, then), _past(run, delay, then + h / 3)
    u2, u3 = _past(run, delay, then + 2 * h / 3), _past(run, delay, then + h)
    allowed = _misfit(run) * max(abs(u0), abs(u1), abs(u2), abs(u3)) + _ROUNDING * delays.peaks[delay]
    for at in range(delays.cursors[delay], last + 1):
        slot = _slot(delays, at)
        for point in range(POINTS):
            share = (slot[0] - then + slot[1] * point / (POINTS - 1)) / h
            if 0 < share < 1 and abs(slot[2 + delay + point * size] - cubic(u0, u1, u2, u3, share)) > allowed:
                return False
    return True


@inline
def _reach(run: Context, then: float, last: int) -> float:
    """How long a step must be to reach the end of a slot; no longer than the step that is planned."""
    if last + 1 >= run.delays.filled:
        return run.control.taken
    length = _slot(run.delays, last + 1)[0] - then
    return length if length < run.control.taken - slack(run) else run.control.taken


@entry
def shorten(run: Context) -> int:
    """Cut the planned step down to the most slots that one cubic fits, found by doubling and then halving."""
    for i in range(run.delays.count):
        then = run.clock.start - run.delays.seconds[i] + run.clock.elapsed
        good = run.delays.cursors[i]
        gap = 1
        growing = True
        while gap and _reach(run, then, good) < run.control.taken:
            last = min(good + gap, run.delays.filled - 1)
            if _fits(run, i, then, _reach(run, then, last), last):
                good = last
            else:
                growing = False
            gap = 2 * gap if growing else gap >> 1
        run.control.taken = _reach(run, then, good)
    return 0


@entry
def remember(run: Context) -> int:
    """Fill the next slot with the step just taken, and return 1; or 0 if no cubic describes some input over it."""
    delays, size, values = run.delays, run.delays.inputs.size, run.delays.inputs.values
    slot = _slot(delays, delays.filled)
    for point in range(POINTS):
        work = run.work if point == POINTS - 1 else look(run, point / (POINTS - 1), delays.inputs.needs_rates)
        execute(delays.inputs.program, work, values)
        taped(run, run.taping.remember, point)
        for i in range(delays.count):
            slot[2 + i + point * size], delays.peaks[i] = values[i], larger(abs(values[i]), delays.peaks[i])
    if run.method.tolerance and run.control.taken > _SHORTEST * run.control.limit:
        execute(delays.inputs.program, look(run, 0.5, delays.inputs.needs_rates), values)
        for i in range(delays.count):
            u = slot + (2 + i)
            if abs(values[i] - cubic(u[0], u[size], u[2 * size], u[3 * size], 0.5)) > _misfit(run) * delays.peaks[i]:
                return 0
    slot[0], slot[1] = run.clock.start + run.clock.elapsed, run.control.taken
    delays.filled += 1
    return 1


@inline
def full(run: Context) -> bool:
    """Whether the next step's slot would overwrite one that is still needed."""
    delays = run.delays
    if delays.filled < delays.capacity:
        return False
    needed = smaller(run.clock.start + run.clock.elapsed, delays.held) - delays.longest
    return anywhere(needed - slack(run) <= _slot(delays, delays.filled + 1)[0])


@inline
def move_on(run: Context) -> None:
    """Point each delay at the slot that the next step begins in."""
    delays = run.delays
    for i in range(delays.count):
        then = run.clock.start - delays.seconds[i] + run.clock.elapsed + slack(run)
        while delays.cursors[i] + 1 < delays.filled and anywhere(_slot(delays, delays.cursors[i] + 1)[0] <= then):
            delays.cursors[i] += 1


def pending(delays: Delays, time: float) -> np.ndarray:
    """A copy of the slots that the longest delay reaches back to from `time`, oldest first."""
    slots = _in_order(delays)
    return slots[max(0, np.searchsorted(slots[:, 0], time - delays.longest) - 1) : np.searchsorted(slots[:, 0], time)]


def refill(delays: Delays, slots: np.ndarray | None, time: float) -> None:
    """Start the ring with these slots or, without any, with zeros for all that came before `time`."""
    if slots is None:
        slots = np.zeros((1, 2 + POINTS * delays.inputs.size))
        slots[0, :2] = time - delays.longest, delays.longest
    _fill(delays, slots)
    delays.cursors[:], delays.held = 0, math.inf
    delays.peaks[:] = np.abs(slots[:, 2:]).reshape(-1, delays.inputs.size).max(axis=0)[: delays.count]


def lengthen(delays: Delays) -> None:
    """Make a ring that is `full` longer."""
    delays.cursors[:] -= delays.filled - delays.capacity
    _fill(delays, _in_order(delays))


def _in_order(delays: Delays) -> np.ndarray:
    return delays.ring[np.arange(max(0, delays.filled - delays.capacity), delays.filled) % delays.capacity]


def _fill(delays: Delays, slots: np.ndarray) -> None:
    if delays.capacity < 2 * len(slots):
        delays.capacity = max(1024, 1 << (2 * len(slots)).bit_length())
        delays.ring = np.zeros((delays.capacity, slots.shape[1]))
    delays.ring[: len(slots)], delays.filled = slots, len(slots)
