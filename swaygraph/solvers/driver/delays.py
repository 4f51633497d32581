"""Delays. A ring holds a slot for each recent step: its start, its length, and each input at four even times in it.

A delay hands on all that its input did, however brief. So a step may span several slots only where one cubic fits them
all; otherwise it ends at a slot's edge, which is where any jump or kink lies.
"""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import Floats
from swaygraph.native.simd import larger
from swaygraph.solvers.context import DONE, FORGETFUL, ROUGH, March, Memory
from swaygraph.solvers.program.interpreter import execute
from swaygraph.solvers.steppers.runge_kutta import look, slack

POINTS = 4
_ROUNDING = 1e-10  # this share of an input's peak may be noise
_SHORTEST = 1 / 64  # of the longest step; an input that is rough even then jumps, or is all noise


@inline
def _slot(memory: Memory, index: int) -> Floats:
    return memory.ring + (index & (memory.capacity - 1)) * (2 + POINTS * memory.reading.size)


@inline
def _cubic(u0: float, u1: float, u2: float, u3: float, share: float) -> float:
    """The cubic through four evenly spaced values, `share` of the way from the first to the last."""
    s, first, second, third = 3 * share, u1 - u0, u2 - u1, u3 - u2
    return u0 + s * (first + (s - 1) / 2 * (second - first + (s - 2) / 3 * (third - 2 * second + first)))


@inline
def _misfit(run: March) -> float:
    """The share of a delayed signal by which a cubic may miss it."""
    return larger(run.tolerance, 1e-8) if run.tolerance else 1e-5


@jit
def _past(run: March, delay: int, then: float) -> float:
    """An input at a time that the present step reaches back to. Of a jump at either end it takes the inner side."""
    memory, size, at = run.memory, run.memory.reading.size, run.memory.cursors[delay]
    while at + 1 < memory.filled and _slot(memory, at + 1)[0] < then - slack(run):
        at += 1
    slot = _slot(memory, at)
    u, share = slot + (2 + delay), max(0.0, min((then - slot[0]) / slot[1], 1.0))
    return _cubic(u[0], u[size], u[2 * size], u[3 * size], share)


@entry
def recall(run: March, work: Floats, elapsed: float) -> int:
    """Write each delay's output."""
    for i in range(run.memory.count):
        work[run.memory.place + i] = _past(run, i, run.start - run.memory.seconds[i] + elapsed)
    return 0


@jit
def _fits(run: March, delay: int, then: float, h: float, last: int) -> bool:
    """Whether one cubic describes an input for `h` seconds from `then`, which reach into the slot `last`."""
    memory, size = run.memory, run.memory.reading.size
    u0, u1 = _past(run, delay, then), _past(run, delay, then + h / 3)
    u2, u3 = _past(run, delay, then + 2 * h / 3), _past(run, delay, then + h)
    allowed = _misfit(run) * max(abs(u0), abs(u1), abs(u2), abs(u3)) + _ROUNDING * memory.peaks[delay]
    for at in range(memory.cursors[delay], last + 1):
        slot = _slot(memory, at)
        for point in range(POINTS):
            share = (slot[0] - then + slot[1] * point / (POINTS - 1)) / h
            if 0 < share < 1 and abs(slot[2 + delay + point * size] - _cubic(u0, u1, u2, u3, share)) > allowed:
                return False
    return True


@inline
def _reach(run: March, then: float, last: int) -> float:
    """How long a step must be to reach the end of a slot; no longer than the step that is planned."""
    if last + 1 >= run.memory.filled:
        return run.taken
    length = _slot(run.memory, last + 1)[0] - then
    return length if length < run.taken - slack(run) else run.taken


@entry
def shorten(run: March, _: int, __: int) -> int:
    """Cut the planned step down to the most slots that one cubic fits, found by doubling and then halving."""
    for i in range(run.memory.count):
        then, good, gap, growing = run.start - run.memory.seconds[i] + run.elapsed, run.memory.cursors[i], 1, True
        while gap and _reach(run, then, good) < run.taken:
            last = min(good + gap, run.memory.filled - 1)
            if _fits(run, i, then, _reach(run, then, last), last):
                good = last
            else:
                growing = False
            gap = 2 * gap if growing else gap >> 1
        run.taken = _reach(run, then, good)
    return 0


@entry
def remember(run: March, _: int, __: int) -> int:
    """Fill the next slot with the step just taken, unless no cubic describes some input over it."""
    memory, size, values = run.memory, run.memory.reading.size, run.memory.reading.values
    for i in range(memory.count):
        if memory.filled - memory.cursors[i] >= memory.capacity:
            return FORGETFUL
    slot = _slot(memory, memory.filled)
    for point in range(POINTS):
        work = run.work if point == POINTS - 1 else look(run, point / (POINTS - 1))
        execute(memory.reading.program, work, values)
        for i in range(memory.count):
            slot[2 + i + point * size], memory.peaks[i] = values[i], larger(abs(values[i]), memory.peaks[i])
    if run.tolerance and run.taken > _SHORTEST * run.limit:
        execute(memory.reading.program, look(run, 0.5), values)
        for i in range(memory.count):
            u = slot + (2 + i)
            if abs(values[i] - _cubic(u[0], u[size], u[2 * size], u[3 * size], 0.5)) > _misfit(run) * memory.peaks[i]:
                return ROUGH
    slot[0], slot[1] = run.start + run.elapsed, run.taken
    memory.filled += 1
    return DONE


@inline
def move_on(run: March) -> None:
    """Point each delay at the slot that the next step begins in."""
    memory = run.memory
    for i in range(memory.count):
        then = run.start - memory.seconds[i] + run.elapsed + slack(run)
        while memory.cursors[i] + 1 < memory.filled and _slot(memory, memory.cursors[i] + 1)[0] <= then:
            memory.cursors[i] += 1


@inline
def forget(memory: Memory) -> None:
    """Leave one slot, of zeros, for all the time before the start."""
    for i in range(2 + POINTS * memory.reading.size):
        memory.ring[i] = 0.0
    for i in range(memory.count):
        memory.cursors[i], memory.peaks[i] = 0, 0.0
    memory.ring[0], memory.ring[1], memory.filled = -memory.longest, memory.longest, 1
