"""All that one pass through a run reads and changes, as the compiled code sees it.

The same code serves one case, or `WIDTH` cases side by side in SIMD lanes. What differs between cases is an `Each`, or
an array with a vector in the place of each value. Sizes and places count doubles, so they include the lanes.

Each `Part` names the module that writes it. Any other only reads it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from swaygraph.native.memory import Each, Floats, Ints, Part, Struct
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.program.sparse import Sparse

# How a case ends
DONE, DIVERGED, STALLED, STIFF, LIMITED = range(5)
# What the driver returns besides `DONE`: it has used up its budget of steps, or the delays need a longer ring
PAUSED, FORGETFUL = range(5, 7)
# What happens at a breakpoint
OUTPUT, TICK = 1, 2

FARTHEST = 1e9
"""A displacement past this, in m, counts as divergence."""
LARGEST = 1e100
"""So does any state past this."""
RESOLUTION = 1e-13
"""Two times are one time if they differ by less than this share of either."""
TINY = 1e-250

MOST_STAGES = 7
LAST = MOST_STAGES - 1
"""The stage in which every method keeps the rates at the end of its step."""


class Stepper(NamedTuple):
    """A method of taking steps: three compiled functions of the `Context`."""

    start: Callable[..., None]
    """`start(run, jumped)` prepares for the interval that begins here. In the cases that `jumped`, the past is void."""
    step: Callable[..., bool]
    """`step(run)` advances `work` by `control.taken`, and returns whether it could. Under error control it also leaves
    its estimate of the error in `errors`."""
    outputs: Callable[..., Any]
    """`outputs(run)` returns the work array that holds the best state at the present breakpoint."""
    multistep: bool
    """A multistep method takes equal steps and keeps its own past rates. Any other starts each step from `state` and
    its rates in the first stage, and leaves the new rates in the `LAST`."""


class Tableau(Struct):
    """Row s has `counts[s]` weights that are not zero; they and their stages start at s * `MOST_STAGES`."""

    stages: int
    nodes: Floats
    counts: Ints
    sources: Ints
    weights: Floats
    diagonal: float
    position_diagonal: float
    """For positions, where Newmark's method treats them differently from the other states."""


class Reading(Struct):
    """A program that computes `size` signals, and room for them in `values`, followed by more arrays of that size."""

    program: Program
    size: int
    values: Floats
    needs_rates: int
    """Whether the rates must have been computed in the same work array first."""
    needs_sources: int


class Latches(Struct):
    """States that take the values of a reading."""

    reading: Reading
    count: int
    places: Ints
    phases: Ints
    """The order in which they are latched at a tick or, when settling, the block that each belongs to."""
    contiguous: int
    """Whether the places are whole vectors in a row."""


class Newton(Struct):
    """The implicit stepper, and its memory. Written by `steppers/implicit.py`."""

    step: int
    project: int
    method: Tableau
    pattern: Sparse
    program: Program
    jacobian: Floats
    factors: Floats
    diagonals: Floats
    base: Floats
    change: Floats
    spare: Floats
    gauge: Reading
    """Each element's d, whose error counts too."""
    gauge_work: Floats
    """A work array that holds only the errors of the states."""
    tolerance: float
    linear: int
    smooth: int
    """Whether the laws are smooth, so that one stage's rate of convergence holds for the next."""
    factored: float
    """The step for which `factors` hold; 0 when there are none."""
    known: int
    """Whether there is a Jacobian."""
    singular: int
    contraction: float


class Dissipators(Struct):
    """The sliders and dashpots whose forces are implicit. Written by `steppers/impulses.py`."""

    size: int
    place: int
    """Their count in whole vectors, and where their forces are in the work array."""
    sliders: int
    dashpots: int
    """Whether there are any of each."""
    frictions: Floats
    powers: Floats
    """For each: its friction, or 0 for a dashpot; and 1 over its exponent."""
    speeds: Program
    laws: Program
    accelerations: Program
    slowing: Program
    """The products of their forces with the masses' mobility, and with W."""
    pattern: Sparse
    entries: Floats
    diagonal: Floats
    """Of W."""
    factors: Floats
    factored: int
    precision: float
    unsettled: int
    even_steps: int
    values: Floats
    positions: Floats
    velocities: Floats
    oscillators: Floats
    """For those of reduced structures, the arrays that `impulses.py` names."""


class Oscillators(Struct):
    """The first `count` positions and velocities, whose own springs and dampers are stepped exactly.

    Written by `steppers/modal.py`.
    """

    step: int
    inside: int
    """One takes a step. The other puts the state from some share of that step into the second work array."""
    count: int
    squares: Floats
    damping: Floats
    length: float
    looked: float
    """The step, and the time within it, for which `responses` hold."""
    responses: Floats
    forces: Floats


class Places(Part):
    """Where things are in a work array; see `program/layout.py`. Constant."""

    size: int
    paired: int
    """How many positions are followed by as many velocities, if all are; Adams steps need no rates for them."""
    kinds: int
    kind_bounds: Ints
    """Where the states of each kind begin and end. Positions come first, then velocities."""
    unknowns: int
    sources: int
    delays: int
    past: int
    settings: int
    scratch: int


class Method(Part):
    """How this pass takes its steps. Constant through the pass."""

    multistep: int
    tolerance: float
    """For the error of one step. Without one, every step is `longest`, or what fits before the next breakpoint."""
    drift: float
    """If not zero, a step's error must also be within this times its length."""
    least_steps: float
    """Between two breakpoints."""
    patience: float
    """In lanes, the attempts for each of the longest steps after which a case is left as stiff."""
    first_step: float
    """If not zero, steps start this short after each jump of an input, and grow slowly."""
    tableau: Tableau
    newton: Newton
    dissipators: Dissipators
    modes: Oscillators
    even: Program
    odd: Program
    """What a multistep method runs at its even and its odd steps."""
    priming: Program
    """Makes up a past for the exponential method, of `remembered` values."""
    remembered: int
    longest: Each
    calm: Each
    """The time from which no input limits the length of a step."""


class Clock(Part):
    """Where each case is on its timeline. Written by `driver/loop.py` and `driver/timeline.py`."""

    times: Ints
    flags: Ints
    """For each lane, the addresses of its breakpoints and of what happens at them."""
    intervals: Ints
    interval: int
    fresh: int
    """Whether the pass has only just begun, with no past."""
    ticking: int
    plan_routine: int
    """Gives `routine`, for a single case whose breakpoints are evenly spaced and have no ticks."""
    routine: int
    """Before this breakpoint, all that happens at one is that each source goes on to its next sample."""
    last: Each
    """The breakpoint at which the pass ends."""
    first_time: float
    final_time: Each
    earliest: Each
    """Near t = 0, times are resolved no finer than this one is."""
    start: Each
    span: Each
    elapsed: Each
    """The present interval runs from `start` for `span`. All other times count from `start`."""
    due: Each
    """Whether `start` is an output time."""
    chosen: Each
    live: Each
    going: Each
    """The cases that make this pass; those that have not ended; and those that have yet to reach the breakpoint."""
    status: Each
    reached: Each
    """How each case ended, and in which interval."""


class Inputs(Part):
    """The sources. Within an interval most are straight lines. Written by `driver/sources.py`."""

    count: int
    table: Floats
    factors: Floats
    curved: int
    waves: int
    """Whether any is no straight line; and whether any is no low polynomial either."""
    alike: int
    """Whether all lanes have one timeline and one table, and differ only in their `factors`."""
    offsets: Floats
    slopes: Floats
    bends: Floats
    """For each source the coefficient of the time squared, and then for each that of the time cubed."""
    cursors: Ints
    """At routine breakpoints, for each source: the address of its present piece, and the bytes to the next."""
    earlier_slopes: Floats
    """Those of the last interval. The Adams method keeps them."""
    lanes: Floats
    """Room to gather five values from each lane."""


class Control(Part):
    """The length of the steps. Written by `driver/control.py`."""

    scale: Floats
    kind_peaks: Floats
    gauging: int
    roughness: Floats
    """While `gauging`: for each state, the largest error of a step over the square of its length."""
    creep: float
    """Where a slider may stick, the speed below which motion is rounding noise."""
    steps: int
    substep: int
    """The steps since the last breakpoint."""
    rejected: int
    limit: Each
    proposal: Each
    begun: Each
    taken: Each
    """The step in hand starts at `begun`, and is `taken` long."""
    parts: Each
    resized: Each
    """How many steps a multistep method takes across this interval, and whether their length has changed."""
    error: Each
    accepted: Each
    failed: Each
    failures: Each
    """Rejections in a row."""
    jumped: Each
    """Whether something jumped just before this step."""
    jumped_at: Each
    review_in: Each
    review_gap: Each
    """The steps until the scales are next reviewed, and between the last review and that one."""
    attempts: Each
    """Since the last breakpoint."""


class Stiffness(Part):
    """The choice between explicit and implicit steps. Written by `driver/stiffness.py`."""

    hook: int
    gauged: int
    """Sets `control.error` from `Newton.gauge`."""
    switching: int
    steep: int
    """Whether some law is so steep at rest that explicit steps hop across it and never feel how stiff it is."""
    implicit: int
    implicit_steps: int
    steps: int
    time: float
    interval: int
    """The run's steps, time and interval at the last review."""
    next_switch: int
    switch_gap: int


class Events(Part):
    """Written by `driver/events.py` and `driver/settling.py`."""

    locate: int
    guards: Reading
    first_kink: int
    """The guards from this one on mark narrow bumps of laws, where nothing jumps."""
    settling: Latches
    loops: int
    loop_flags: Ints
    """For each nonlinear loop, the place that says whether its factors are known. A switch outdates them."""
    probe: float
    """If not zero, the share of a step that is taken next. A guard and a `settle` law round differently, so only a
    little past an event are they sure to agree."""
    probing: int
    """Whether the step in hand is that short, or was cut so short. The switches may not agree, so it has no peaks."""
    tick: int
    ticks: Latches
    periods: Floats
    last_phase: int


class Narrows(Part):
    """The ramps and bumps of the laws that this pass looks out for. Written by `driver/narrows.py`."""

    hook: int
    arguments: Reading
    """Their values at the start of the step, and then at its end."""
    count: int
    slots: Ints
    places: Floats
    widths: Floats
    details: Floats
    """For each feature: which argument it lies on and where, its width, and the finest detail that matters."""
    narrow: Ints
    pace: float
    """The share of its distance from a narrow feature by which a step may move an argument."""
    steps: int
    """The number of the step that was last looked at."""
    met: int
    unresolved: int
    """Whether any feature has been narrow; and whether even the shortest step was too long for one."""


class Delays(Part):
    """A ring of past steps. Written by `driver/delays.py`."""

    count: int
    recall: int
    shorten: int
    remember: int
    inputs: Reading
    seconds: Floats
    longest: float
    peaks: Floats
    cursors: Ints
    """For each delay, the slot in which the present step begins."""
    ring: Floats
    capacity: int
    filled: int
    held: float
    """The ring keeps all that a run from this time on would need, if that is earlier than the present."""


class Observer(Part):
    """A function that looks inside the steps; see `driver/observers.py`."""

    hook: int
    reading: Reading
    smooth: int
    """The signals before this place have no kinks or jumps inside a step."""
    squaring: int
    limits: Floats
    sums: Floats
    every: int
    """How many steps of a multistep method it looks at together."""
    unseen: int


class Records(Part):
    """What is kept at the breakpoints. Written by `driver/recording.py`."""

    keeping: int
    """Whether `history` and `samples` are kept in this pass."""
    history: Floats
    width: int
    """How much of the work array goes to `history` at each output time."""
    rows: int
    samples: Reading
    """Ports that are read at the output times."""
    histories: Ints
    """For each lane, the address to which the first `listed` of those ports go."""
    listed: int
    closed: int
    """Whether the samples were last read from `side`, since a source ended at that very instant."""
    monitors: Reading
    marks: Floats
    """The monitors of the pass before, at each breakpoint that is checked."""
    checking: int
    comparing: int
    """Whether this pass leaves marks, and whether it compares itself with those that are there."""
    marked: int
    checks: int
    next_check: int
    early: int
    """Before this breakpoint, every one is checked."""
    most_checks: int
    travel: Floats
    closing: Floats
    ending: Floats
    """The kept part of the work array at the last breakpoint: before any tick there, and as ports are read from it."""
    outputs: Each


class Taping(Part):
    """While derivatives are taken: the tape, and the functions that write to it. See `derivatives/recorder.py`."""

    tape: int
    stage: int
    output: int
    tick: int
    latch: int
    remember: int
    step: int
    jump: int


class Context(Struct):
    constants = ("lanes", "stepper", "conclude")
    lanes: int
    stepper: Stepper
    conclude: Callable[..., None]
    """What the driver does after each step of this kind of stepper."""

    rates: Program
    moving: int
    kept: int
    """A work array starts with the states that move. All that a run must remember ends at `kept`."""
    work: Floats
    side: Floats
    """A second work array, for looking between the steps."""
    state: Floats
    """The states at the start of the step."""
    stages: Floats
    errors: Floats
    """The error of a step. Between steps, room for any rates."""
    spare: Floats
    zeros: Floats
    start: Floats
    least_scale: Floats
    """The kept part of the work array where the pass begins, and what its errors are measured against at least."""
    settings: Floats

    places: Places
    method: Method
    clock: Clock
    inputs: Inputs
    control: Control
    stiffness: Stiffness
    events: Events
    narrows: Narrows
    delays: Delays
    observer: Observer
    records: Records
    taping: Taping
