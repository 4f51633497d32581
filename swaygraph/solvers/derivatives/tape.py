"""A stretch of a run as a list of linear operations on the rows of an arena, and the two sweeps over it.

There are two operations. A *sum* sets some rows to a weighted sum of others. An *instant* applies the equations as they
were linearised at one evaluation. Going forward through the list gives tangents; going backward, with each operation
transposed, gives adjoints. So all that is particular to steps, ticks, events and delays is written once, in the list.
"""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import call, fma, larger, load, prefetch, splat, store
from swaygraph.solvers.derivatives.operations import COLUMNS
from swaygraph.solvers.program.interpreter import Program, execute
from swaygraph.solvers.program.sparse import Sparse, factorise, solve, solve_transposed

FIELDS = 4
"""Of an operation: its first row, its number of rows, where its numbers start, and its number of terms."""
RATES, OUTPUTS, SETTLING, TICKS, GUARDS, DELAYS = range(6)
"""What an instant computes. It stands in place of the first row, and the number of rows is then zero."""
MOST_TERMS = 8
_BETWEEN = 16  # about how many numbers the sums between two instants take


class Linearised(Struct):
    slopes: Program
    push: Program
    pull: Program
    weights: int
    """How many slopes there are."""
    first: int
    last: int
    """The results that it uses."""
    loops: int
    """Whether they depend on unknowns. The residuals are then among them, at the places of their unknowns."""


class LinearSystem(Struct):
    """The linear equations for the changes of the unknowns and, in an implicit stage, of the states too."""

    shape: Sparse
    probe: Floats
    """An arena with a column for each colour, in which the signals of that colour change by 1."""
    factors: Floats
    vector: Floats


class Tape(Struct):
    operations: Ints
    numbers: Floats
    length: int
    used: int
    most_length: int
    most_used: int
    overflowed: int
    """Whether it ran out of room, and began again."""
    rates: Linearised
    outputs: Linearised
    settling: Linearised
    ticks: Linearised
    guards: Linearised
    delays: Linearised
    loops: LinearSystem
    stages: LinearSystem
    solve: int
    """The address of `push_solved` or `pull_solved`."""
    moving: int
    unknowns: int
    kept: int
    out: int
    """Rows of the arena: where the moving states end, the unknowns begin, the kept part ends and the results begin."""


@inline
def linearised(tape: Tape, which: int) -> Linearised:
    if which < SETTLING:
        return tape.rates if which == RATES else tape.outputs
    if which < GUARDS:
        return tape.settling if which == SETTLING else tape.ticks
    return tape.guards if which == GUARDS else tape.delays


@inline
def _append(tape: Tape, row: int, count: int, numbers: int) -> None:
    if tape.length == tape.most_length or tape.used + numbers > tape.most_used:
        tape.overflowed, tape.length, tape.used = 1, 0, 0
    operation = tape.operations + FIELDS * tape.length
    operation[0], operation[1], operation[2], operation[3] = row, count, tape.used, 0
    tape.length += 1


@inline
def assign(tape: Tape, row: int, count: int) -> None:
    """Begin a sum, which is zero until it has terms. They may read the rows that it sets."""
    _append(tape, row, count, 2 * MOST_TERMS)


@inline
def term(tape: Tape, row: int, weight: float) -> None:
    tape.numbers[tape.used], tape.numbers[tape.used + 1] = row, weight
    tape.used += 2
    tape.operations[FIELDS * tape.length - 1] += 1


@inline
def instant(tape: Tape, which: int, work: Floats, implicit: float) -> None:
    """Linearise the equations that have just been evaluated in `work`.

    In an `implicit` stage, the changes of the states first grow by that number times the changes of their own rates.
    """
    own = linearised(tape, which)
    _append(tape, which, 0, own.weights + WIDTH)
    tape.numbers[tape.used] = implicit
    first = (tape.used + WIDTH) & -WIDTH
    execute(own.slopes, work, tape.numbers + first)
    tape.used = first + own.weights


@entry
def push(tape: Tape, arena: Floats) -> None:
    width = int(arena[COLUMNS])
    for n in range(tape.length):
        operation = tape.operations + FIELDS * n
        numbers = tape.numbers + operation[2]
        if operation[1]:
            for i in range(0, operation[1] * width, WIDTH):
                change = splat(0.0)
                for k in range(operation[3]):
                    change = fma(numbers[2 * k + 1], load(arena, int(numbers[2 * k]) * width + i), change)
                store(arena, operation[0] * width + i, change)
        elif linearised(tape, operation[0]).loops or numbers[0]:
            call(tape.solve, tape, arena, operation)
        else:
            execute(linearised(tape, operation[0]).push, arena, _weights(tape, operation))


@entry
def pull(tape: Tape, arena: Floats, peaks: Floats, watched: int) -> None:
    """`peaks` follow the largest magnitudes in the first `watched` rows, whose last values may be a small rest."""
    for n in range(tape.length - 1, -1, -1):
        operation = tape.operations + FIELDS * n
        numbers = tape.numbers + operation[2]
        if operation[1]:
            _pull_sum(arena, operation, numbers)
            continue
        own = linearised(tape, operation[0])
        for i in range(0, own.weights + _BETWEEN, WIDTH):  # the processor does not foresee a walk backward
            prefetch(numbers, -own.weights - _BETWEEN - i)
        execute(own.pull, arena, _weights(tape, operation))
        if own.loops or numbers[0]:
            call(tape.solve, tape, arena, operation)
        for i in range(own.first, own.last, WIDTH):
            store(arena, tape.out + i, splat(0.0))
        for i in range(0, 0 if n % 61 else watched, WIDTH):
            store(peaks, i, larger(abs(load(arena, i)), load(peaks, i)))


@inline
def _pull_sum(arena: Floats, operation: Ints, numbers: Floats) -> None:
    own, whole = arena + operation[0], operation[1] & -WIDTH
    for i in range(0, whole, WIDTH):
        adjoints = load(own, i)
        store(own, i, splat(0.0))
        for k in range(operation[3]):
            row = int(numbers[2 * k]) + i
            store(arena, row, fma(numbers[2 * k + 1], adjoints, load(arena, row)))
    for i in range(whole, operation[1]):
        adjoint, own[i] = own[i], 0.0
        for k in range(operation[3]):
            arena[int(numbers[2 * k]) + i] += numbers[2 * k + 1] * adjoint


@inline
def _weights(tape: Tape, operation: Ints) -> Floats:
    return tape.numbers + ((operation[2] + WIDTH) & -WIDTH)


@jit
def _factorised(tape: Tape, operation: Ints) -> LinearSystem:
    """The equations of an instant: residuals are zero, and in an implicit stage Y = base + implicit rates(Y)."""
    implicit = tape.numbers[operation[2]]
    equations = tape.stages if implicit else tape.loops
    shape, factors, width = equations.shape, equations.factors, int(equations.probe[COLUMNS])
    execute(linearised(tape, operation[0]).push, equations.probe, _weights(tape, operation))
    for e in range(shape.starts[shape.size]):
        factors[e] = 0.0
    for colour in range(shape.colours):
        for k in range(shape.probe_starts[colour], shape.probe_starts[colour + 1]):
            slope = equations.probe[(tape.out + shape.probe_rows[k]) * width + colour]
            factors[shape.probe_entries[k]] = slope * _weight(tape, shape.probe_rows[k], implicit)
    for r in range(shape.size):
        factors[shape.diagonals[r]] += shape.order[r] < tape.moving
    factorise(shape, factors, equations.vector, 1e-12)
    return equations


@inline
def _weight(tape: Tape, place: int, implicit: float) -> float:
    """The factor on a result in its equation."""
    return -implicit if place < tape.moving else 1.0


@entry
def push_solved(tape: Tape, arena: Floats, operation: Ints) -> int:
    """Push with no change of the unknowns, correct them so that their equations hold, and push again."""
    equations, width, implicit = _factorised(tape, operation), int(arena[COLUMNS]), tape.numbers[operation[2]]
    program, shape, vector = linearised(tape, operation[0]).push, equations.shape, equations.vector
    for r in range(shape.size):
        for column in range(0, width if shape.order[r] >= tape.moving else 0, WIDTH):
            store(arena, shape.order[r] * width + column, splat(0.0))
    execute(program, arena, _weights(tape, operation))
    for column in range(width):
        for r in range(shape.size):
            place = shape.order[r]
            vector[place] = -_weight(tape, place, implicit) * arena[(tape.out + place) * width + column]
        solve(shape, equations.factors, vector)
        for r in range(shape.size):
            arena[shape.order[r] * width + column] += vector[shape.order[r]]
    execute(program, arena, _weights(tape, operation))
    return 0


@entry
def pull_solved(tape: Tape, arena: Floats, operation: Ints) -> int:
    """After a first pull: hand what has reached the unknowns on to their equations, and pull again."""
    equations, implicit = _factorised(tape, operation), tape.numbers[operation[2]]
    own, shape, vector = linearised(tape, operation[0]), equations.shape, equations.vector
    for r in range(shape.size):
        vector[shape.order[r]] = arena[shape.order[r]]
    solve_transposed(shape, equations.factors, vector)
    for i in range(own.first, own.last, WIDTH):
        store(arena, tape.out + i, splat(0.0))
    for r in range(shape.size):
        arena[tape.out + shape.order[r]] = -_weight(tape, shape.order[r], implicit) * vector[shape.order[r]]
    execute(own.pull, arena, _weights(tape, operation))
    for r in range(shape.size):
        if shape.order[r] >= tape.moving:
            arena[shape.order[r]] = 0.0
    return 0
