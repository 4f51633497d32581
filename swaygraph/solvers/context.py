"""All that one pass through a run reads and changes, as the compiled code sees it."""

from swaygraph.native.memory import Floats, Ints, Struct
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.steppers.tableaus import Tableau

# What `march` returns
DONE, PAUSED, DIVERGED, STALLED, STIFF, FORGETFUL, LIMITED, ROUGH = range(8)
# What happens at a breakpoint
OUTPUT, TICK = 1, 2

FARTHEST = 1e9
"""A displacement past this, in m, counts as divergence."""
LARGEST = 1e100
"""So does any state past this."""
RESOLUTION = 1e-13
"""Two times are one time if they differ by less than this share of either."""


class Sparse(Struct):
    """A Jacobian and its LU factors, in one fixed pattern of rows; see `sparse.py`."""

    size: int
    order: Ints
    ranks: Ints
    starts: Ints
    diagonals: Ints
    columns: Ints
    colours: int
    colour_starts: Ints
    colour_members: Ints
    probe_starts: Ints
    probe_entries: Ints
    probe_rows: Ints


class Newton(Struct):
    """The implicit stepper and its memory."""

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
    errors: Floats
    """A work array that holds only the errors of the states."""
    tolerance: float
    factored: float
    """The step for which `factors` hold; 0 when there are none."""
    known: int
    """Whether there is a Jacobian."""
    singular: int
    contraction: float
    linear: int
    hasty: int
    """Whether the laws are smooth, so that one stage's rate of convergence holds for the next."""


class Reading(Struct):
    """Some signals, and the function that looks at them, if there is one."""

    hook: int
    program: Program
    size: int
    values: Floats
    """Nine arrays of `size`, for the hook's use."""
    smooth: int
    """The signals before this place have no kinks or jumps inside a step. -1 asks for a look at every step."""


class Latches(Struct):
    """States that take the `values` of a reading; see `events.py`."""

    reading: Reading
    count: int
    places: Ints
    periods: Floats
    phases: Ints
    """The order in which they are latched at a tick or, when settling, the block that each belongs to."""
    last_phase: int
    stretch: int
    """Whether the places are whole vectors in a row."""


class Memory(Struct):
    """A ring of past steps for the delays; see `delays.py`."""

    reading: Reading
    recall: int
    shorten: int
    count: int
    place: int
    seconds: Floats
    longest: float
    peaks: Floats
    cursors: Ints
    """For each delay, the slot in which the present step begins."""
    ring: Floats
    capacity: int
    filled: int


class March(Struct):
    # The model. Sizes and places count doubles, so they include the lanes.
    rates: Program
    size: int
    moving: int
    kept: int
    paired: int
    """How many positions are followed by as many velocities, if all are; Adams steps need no rates for them."""
    kinds: int
    kind_bounds: Ints
    unknown_place: int
    source_place: int
    sources: int
    source_table: Floats
    curved: int
    slope_place: int
    past_place: int
    past: int
    scratch: int
    creep: float
    loops: int
    loop_flags: Ints
    """For each nonlinear loop, the place that says whether its factors are known. A switch outdates them."""

    # The timeline
    times: Floats
    flags: Ints
    intervals: int
    longest_step: float
    earliest: float
    """Near t = 0, times are resolved no finer than this one is."""
    calm: float
    """The time from which no input limits the length of a step."""
    first_step: float
    """If not zero, steps start this short after each jump of an input, and grow slowly."""

    # The method. Without a tolerance every step is `longest_step`, or what fits before the next breakpoint.
    explicit: Tableau
    newton: Newton
    switching: int
    steep: int
    """Whether some law is so steep at rest that explicit steps hop across it and never feel how stiff it is."""
    leap: Program
    """What a multistep method runs at each step."""
    priming: Program
    tolerance: float
    least_steps: float

    # Arrays: the work array, a second one for looking between steps, and the last accepted state
    work: Floats
    side: Floats
    state: Floats
    stages: Floats
    scale: Floats
    kind_peaks: Floats
    spare: Floats
    """Three arrays of states, of which the first stays zero."""
    offsets: Floats
    slopes: Floats
    bends: Floats
    history: Floats
    travel: Floats
    """See `runaway.py`."""

    # Optional parts
    monitors: Reading
    marks: Floats
    gauge: Reading
    guards: Reading
    settle: Latches
    limits: Latches
    """`settle` without the hints."""
    ticks: Latches
    memory: Memory
    observer: Reading
    sums: Floats
    recording: int
    """How much of the work array goes to `history` at each output time."""
    checking: int

    # Progress. `restart` sets everything from here on to zero.
    interval: int
    start: float
    span: float
    elapsed: float
    proposal: float
    limit: float
    parts: int
    taken: float
    entered: int
    implicit: int
    jumped: int
    jumped_at: float
    probe: float
    """If not zero, the share of a step that is taken next. A guard and a `settle` law round differently, so only a
    little past an event are they sure to agree."""
    outputs: int
    checks: int
    steps: int
    rejected: int
    implicit_steps: int
    failures: int
    next_review: int
    review_gap: int
    reviewed_steps: int
    reviewed_time: float
    reviewed_interval: int
    next_switch: int
    switch_gap: int
