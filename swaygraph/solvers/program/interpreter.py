"""Programs: a model's equations as data, and the one compiled function that runs them.

A program is a list of integers that drives two operations on a work array: a block of a sparse product, and a call to
a kernel. A block fills one to four vectors. Each of its terms multiplies a vector of coefficients by either a stretch
of the work array (a diagonal of the matrix) or one value of it (a column). In a sweep every value is a whole vector,
one lane for each case, and the same two operations serve.
"""

from swaygraph.native.jit import inline, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import call, fma, load, splat, store

TALLEST = 4
# 1 to TALLEST: a block of that many vectors, then its target, diagonals, columns, coefficients, and an offset a term
END = 0
CALL = 5  # then an address, a length, and a table of that length
RESULTS = 6  # then 1 if the blocks that follow write to the caller's array, or 0 for the work array
ROW = 7  # as 1, with a multiple of four columns, which are summed four abreast
DIRECT = 8  # as CALL, for a kernel that writes to the caller's array


class Program(Struct):
    code: Ints
    numbers: Floats


@inline
def _block(code: Ints, numbers: Floats, work: Floats, out: Floats, height: int, lanes: int) -> Ints:
    c, offsets = numbers + code[4], code + 5
    a0 = a1 = a2 = a3 = splat(0.0)
    for j in range(code[2]):
        at = work + offsets[j]
        a0 = fma(load(c, 0), load(at, 0), a0)
        if height > 1:
            a1 = fma(load(c, WIDTH), load(at, WIDTH), a1)
        if height > 2:
            a2 = fma(load(c, 2 * WIDTH), load(at, 2 * WIDTH), a2)
        if height > 3:
            a3 = fma(load(c, 3 * WIDTH), load(at, 3 * WIDTH), a3)
        c = c + height * WIDTH
    offsets = offsets + code[2]
    for j in range(code[3]):
        value = splat(work[offsets[j]]) if lanes == 1 else load(work, offsets[j])
        a0 = fma(load(c, 0), value, a0)
        if height > 1:
            a1 = fma(load(c, WIDTH), value, a1)
        if height > 2:
            a2 = fma(load(c, 2 * WIDTH), value, a2)
        if height > 3:
            a3 = fma(load(c, 3 * WIDTH), value, a3)
        c = c + height * WIDTH
    following, out = offsets + code[3], out + code[1]
    store(out, 0, a0)
    if height > 1:
        store(out, WIDTH, a1)
    if height > 2:
        store(out, 2 * WIDTH, a2)
    if height > 3:
        store(out, 3 * WIDTH, a3)
    return following


@inline
def _row(code: Ints, numbers: Floats, work: Floats, out: Floats) -> Ints:
    c, offsets = numbers + code[4], code + 5
    a0 = a1 = a2 = a3 = splat(0.0)
    for j in range(code[2]):
        a0 = fma(load(c, WIDTH * j), load(work, offsets[j]), a0)
    for j in range(code[2], code[2] + code[3], 4):
        a1 = fma(load(c, WIDTH * j), work[offsets[j]], a1)
        a2 = fma(load(c, WIDTH * (j + 1)), work[offsets[j + 1]], a2)
        a3 = fma(load(c, WIDTH * (j + 2)), work[offsets[j + 2]], a3)
        a0 = fma(load(c, WIDTH * (j + 3)), work[offsets[j + 3]], a0)
    following = offsets + (code[2] + code[3])
    store(out, code[1], (a1 + a2) + (a3 + a0))
    return following


@inline
def interpret(code: Ints, numbers: Floats, work: Floats, results: Floats, lanes: int) -> None:
    out = work
    while True:
        op = code[0]
        if op == END:
            return
        if op == 1:
            code = _block(code, numbers, work, out, 1, lanes)
        elif op == 2:
            code = _block(code, numbers, work, out, 2, lanes)
        elif op == 3:
            code = _block(code, numbers, work, out, 3, lanes)
        elif op == 4:
            code = _block(code, numbers, work, out, 4, lanes)
        elif op == CALL or op == DIRECT:  # noqa: SIM109 (numba would loop over a tuple)
            call(code[1], work, code + 3, numbers, work if op == CALL else results)
            code = code + (3 + code[2])
        elif op == ROW:
            code = _row(code, numbers, work, out)
        else:
            out, code = results if code[1] else work, code + 2


@jit
def execute(program: Program, work: Floats, results: Floats) -> None:
    interpret(program.code, program.numbers, work, results, 1)


@jit
def execute_lanes(program: Program, work: Floats, results: Floats) -> None:
    interpret(program.code, program.numbers, work, results, WIDTH)


@inline
def copy(target: Floats, source: Floats, size: int) -> None:
    """`size` is a multiple of `WIDTH`, as everywhere in the solvers."""
    i = 0
    while i < size:  # a `range` would first work out its length, which doubles the cost of a short copy
        store(target, i, load(source, i))
        i += WIDTH
