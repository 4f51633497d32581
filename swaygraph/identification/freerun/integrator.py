"""An element's states along an imposed motion, for many sets of parameters in SIMD lanes.

All lanes take the same steps, so that differences between them are smooth. Steps end at each sample and each reversal.
The method is Kutta's 3/8 rule, with a third-order estimate of the error against each state's peak so far.
Each stage has to wait for the one before, so up to three motions take turns, and the processor overlaps their work.
"""

import math

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import call, fma, larger, largest, load, root, select, splat, store
from swaygraph.solvers.driver.control import growth

NOUGHT, ALIVE, ERROR, FORCE, MOTION = range(5)
"""Rows of the work array. From `MOTION` come the track's columns, and then each of these for every state:"""
STAGE, GATHERED, STATE, PEAK, RESULT, SLOPE = range(6)
GROUPS = SLOPE + 5
ABREAST = 3
_CREDIT = 4000.0  # steps that may be taken beyond the allowance, for a hard stretch
_HUGE = 1e150


class Track(Struct):
    size: int
    dt: float
    cubics: Floats
    samples: Floats
    """(size, columns): d, v, then a if a law reads it, and the inputs."""
    curved: int


class Bench(Struct):
    work: Floats
    width: int
    moving: int
    """Only the first so many lanes of `width` have states of their own."""
    vectors: int
    places: Ints
    """Where each vector of those lanes' states is in a group of rows."""
    owners: Ints
    """For each lane, the one whose states it reads."""
    states: int
    columns: int
    kernels: Ints
    """(address, start in `tables`) for the force, each state's rate, and each state's `settle`."""
    tables: Ints
    numbers: Floats
    settles: int
    lanes: int
    track: Track
    out: Floats
    """Where the first lane's next force goes. Each further lane's is `pitch` further on."""
    running: int
    pitch: int
    every: int
    wait: int
    tolerance: float
    allowance: float
    credit: float
    sample: int
    t: float
    """Since that sample."""
    end: float
    later: float
    """The next two times at which a step must end."""
    step: float
    """What the error allows."""
    h: float


@inline
def _rows(bench: Bench, group: int) -> Floats:
    return bench.work + (MOTION + bench.columns + group * bench.states) * bench.width


@inline
def _fill(bench: Bench, row: int, value: float, lanes: int) -> None:
    target = bench.work + row * bench.width
    for i in range(lanes // WIDTH):
        store(target, i * WIDTH, splat(value))


@inline
def _run(bench: Bench, kernel: int, out: Floats) -> None:
    call(bench.kernels[2 * kernel], bench.work, bench.tables + bench.kernels[2 * kernel + 1], bench.numbers, out)


@inline
def _copy(bench: Bench, source: int, target: int) -> None:
    old, new = _rows(bench, source), _rows(bench, target)
    for i in range(bench.vectors):
        store(new, bench.places[i], load(old, bench.places[i]))


@inline
def _rates(bench: Bench, t: float, stage: int) -> None:
    """The rates at the `STAGE` states, `t` after the present sample."""
    track, work, width, columns = bench.track, bench.work, bench.width, bench.columns
    c = track.cubics + 4 * bench.sample
    d, v = splat(c[0] + t * (c[1] + t * (c[2] + t * c[3]))), splat(c[1] + t * (2 * c[2] + 3 * t * c[3]))
    for i in range(bench.moving // WIDTH):
        store(work, MOTION * width + i * WIDTH, d)
        store(work, (MOTION + 1) * width + i * WIDTH, v)
    for j in range(2, columns):
        given = track.samples + bench.sample * columns + j
        _fill(bench, MOTION + j, given[0] + (given[columns] - given[0]) * t / track.dt, bench.moving)
    out = _rows(bench, SLOPE + stage)
    for state in range(bench.states):
        _run(bench, 1 + state, out)


@jit
def _settle(bench: Bench) -> None:
    for state in range(bench.states):
        _run(bench, 1 + bench.states + state, _rows(bench, RESULT))
    _copy(bench, RESULT, STAGE)


@inline
def _advance(bench: Bench, h: float, a: float, b: float, c: float, d: float) -> None:
    slopes, gap, places = _rows(bench, SLOPE), bench.states * bench.width, bench.places
    state, stage = _rows(bench, STATE), _rows(bench, STAGE)
    for i in range(bench.vectors):
        at = places[i]
        y = fma(a * h, load(slopes, at), load(state, at))
        y = fma(b * h, load(slopes, at + gap), y) if b else y
        y = fma(c * h, load(slopes, at + 2 * gap), y) if c else y
        store(stage, at, fma(d * h, load(slopes, at + 3 * gap), y) if d else y)


@jit
def _stage(bench: Bench, stage: int) -> None:
    """The fourth leaves the step's result in `STAGE`."""
    h = bench.h
    if stage == 1:
        _advance(bench, h, 1 / 3, 0.0, 0.0, 0.0)
    elif stage == 2:
        _advance(bench, h, -1 / 3, 1.0, 0.0, 0.0)
    elif stage == 3:
        _advance(bench, h, 1.0, -1.0, 1.0, 0.0)
    else:
        _advance(bench, h, 1 / 8, 3 / 8, 3 / 8, 1 / 8)
    _rates(bench, bench.t + (h if stage > 2 else stage * (1 / 3) * h), stage)


@inline
def _error(bench: Bench, h: float) -> float:
    """The step's worst error over the tolerance."""
    k, gap, worst = _rows(bench, SLOPE), bench.states * bench.width, splat(0.0)
    for i in range(bench.moving // WIDTH):
        errors = splat(0.0)
        for state in range(bench.states):
            at = state * bench.width + i * WIDTH
            middle = load(k, at + 2 * gap) + load(k, at + 3 * gap) - load(k, at + gap)
            scale = larger(abs(load(_rows(bench, STAGE), at)), load(_rows(bench, PEAK), at))
            error = abs(load(k, at) + 3 * middle - 4 * load(k, at + 4 * gap)) * (h / (24 * bench.tolerance)) / scale
            errors = larger(select(error < _HUGE, error, _HUGE), errors)
        errors = errors * load(bench.work, ALIVE * bench.width + i * WIDTH)
        store(bench.work, ERROR * bench.width + i * WIDTH, errors)
        worst = larger(errors, worst)
    return largest(worst)


@jit
def _give_up(bench: Bench, least: float) -> None:
    for lane in range(bench.moving):
        if bench.work[ERROR * bench.width + lane] >= least:
            bench.work[ALIVE * bench.width + lane] = 0.0


@inline
def _reversals(c: Floats, dt: float) -> tuple[float, float]:
    """The times within an interval at which the cubic turns, in order; its end stands for those that it lacks."""
    discriminant = c[2] * c[2] - 3 * c[3] * c[1]
    if discriminant <= 0:
        return dt, dt
    q = -(c[2] + math.copysign(root(discriminant), c[2]))
    one, other = q / (3 * c[3]), c[1] / q
    one, other = one if 0 < one < dt else dt, other if 0 < other < dt else dt
    return min(one, other), max(one, other)


@inline
def _show(bench: Bench, sample: int) -> None:
    for j in range(bench.columns):
        _fill(bench, MOTION + j, bench.track.samples[sample * bench.columns + j], bench.width)


@inline
def _force(bench: Bench, sample: int) -> None:
    _show(bench, sample)
    width, owners = bench.width, bench.owners
    for state in range(bench.states):
        source, target = _rows(bench, STATE) + state * width, _rows(bench, GATHERED) + state * width
        for lane in range(width):
            target[lane] = source[owners[lane]]
    _run(bench, 0, bench.work + FORCE * bench.width)


@jit
def _arrive(bench: Bench) -> None:
    """At a sample: write its force if that is wanted, and look ahead to the next."""
    track, sample = bench.track, bench.sample
    if bench.wait == 0:
        _force(bench, sample)
        out, pitch, forces = bench.out, bench.pitch, bench.work + FORCE * bench.width
        for lane in range(bench.lanes):
            out[lane * pitch] = forces[lane]
        bench.out, bench.wait = out + 1, bench.every
    bench.wait -= 1
    bench.running, bench.t = sample + 1 < track.size, 0.0
    if bench.running:
        if sample == 0 or not track.curved:
            _rates(bench, 0.0, 0)
        bench.end, bench.later = _reversals(track.cubics + 4 * sample, track.dt)
        bench.credit = min(bench.credit, _CREDIT) + bench.allowance


@inline
def _aim(bench: Bench) -> None:
    left = bench.end - bench.t
    bench.h = left if bench.step >= left else min(bench.step, left / 2)


@inline
def _accept(bench: Bench) -> None:
    stage, state, peaks, places = _rows(bench, STAGE), _rows(bench, STATE), _rows(bench, PEAK), bench.places
    first, last = _rows(bench, SLOPE), _rows(bench, SLOPE + 4)
    for i in range(bench.vectors):
        at = places[i]
        y = load(stage, at)
        store(state, at, y)
        store(peaks, at, larger(abs(y), load(peaks, at)))
        store(first, at, load(last, at))


@jit
def _judge(bench: Bench) -> None:
    """Take or refuse the step, and choose the next."""
    h, dt, last = bench.h, bench.track.dt, bench.step >= bench.end - bench.t
    error, shortest = _error(bench, h), 1e-7 * dt
    bench.credit -= 1
    if bench.credit < 0 or (h <= shortest and error >= _HUGE):
        _give_up(bench, error / 2)
        bench.credit = _CREDIT / 8
    if not (last and error <= 1 and bench.step >= dt):  # otherwise it can reach any sample already
        wanted = max(shortest, h * growth(error))
        bench.step = max(bench.step, wanted) if last and error <= 1 else wanted
    if error <= 1 or h <= shortest:
        bench.t = bench.end if last else bench.t + h
        if bench.settles:
            _settle(bench)
            _rates(bench, bench.t, 4)
        _accept(bench)
        if bench.t >= dt:
            bench.sample += 1
            _arrive(bench)
        elif bench.t >= bench.end:
            bench.end, bench.later = bench.later if bench.later > bench.t else dt, dt
    _aim(bench)


@jit
def _begin(bench: Bench) -> None:
    bench.sample, bench.wait, bench.step, bench.credit = 0, 0, bench.track.dt, _CREDIT
    _fill(bench, ALIVE, 1.0, bench.width)
    if bench.settles:
        _show(bench, 0)
        _settle(bench)
    _copy(bench, STAGE, STATE)
    for at in range(bench.states * bench.width):
        _rows(bench, PEAK)[at] = abs(_rows(bench, STATE)[at]) + 1 / _HUGE
    _arrive(bench)
    _aim(bench)


@entry
def integrate(
    one: Bench, two: Bench, three: Bench, used: int, tolerance: float, allowance: float, every: int, pitch: int
) -> int:
    """On the first `used` benches, from the states in `STAGE`, write the force at every `every`th sample of the track.

    A lane that keeps needing more steps to a sample than the `allowance` is given up. Returns how many were.
    """
    benches, lost = (one, two, three), 0
    for i, bench in enumerate(benches):
        if i < used:
            bench.tolerance, bench.allowance, bench.every, bench.pitch = tolerance, allowance, every, pitch
            _begin(bench)
    while one.running or two.running or three.running:
        for stage in range(1, 5):
            for bench in benches:
                if bench.running:
                    _stage(bench, stage)
        for bench in benches:
            if bench.running:
                _judge(bench)
    for i, bench in enumerate(benches):
        for lane in range(bench.moving if i < used else 0):
            lost += bench.work[ALIVE * bench.width + lane] == 0
    return lost
