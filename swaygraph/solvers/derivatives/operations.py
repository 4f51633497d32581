"""What the programs of `linearised.py` call.

Before an arena's first row stand the number of its columns, and the addresses of the settings' values and of their
*spans*. A setting depends on few parameters, so its row is zero but for a span of columns. Without spans, no setting
changes. A table starts with the number of results and their first row.
"""

from swaygraph.native.jit import entry, inline
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import floats, fma, load, splat, store, total

COLUMNS, VALUES, SPANS = -1, -2, -3


class Sums(Struct):
    """Sparse rows."""

    count: int
    target: int
    starts: Ints
    columns: Ints
    factors: Floats


class SumsTable(Struct):
    sums: Sums


class ChainRule(Struct):
    """Sparse rows, each of whose factors is taken times one of a law's slopes."""

    moving: Sums
    moving_slopes: Ints
    settings: Sums
    setting_slopes: Ints


class ChainRuleTable(Struct):
    rule: ChainRule


@inline
def _pitch(count: int) -> int:
    return (count + WIDTH - 1) & -WIDTH


@entry
def push_sums(arena: Floats, table: SumsTable, numbers: Floats, weights: Floats) -> int:
    sums, width = table.sums, int(arena[COLUMNS])
    for i in range(sums.count):
        for column in range(0, width, WIDTH):
            change = splat(0.0)
            for e in range(sums.starts[i], sums.starts[i + 1]):
                change = fma(sums.factors[e], load(arena, sums.columns[e] * width + column), change)
            store(arena, (sums.target + i) * width + column, change)
    return 0


@entry
def push_law(arena: Floats, table: ChainRuleTable, numbers: Floats, weights: Floats) -> int:
    rule, width, spans = table.rule, int(arena[COLUMNS]), floats(int(arena[SPANS]))
    moving, settings = rule.moving, rule.settings
    for i in range(moving.count):
        row = arena + (moving.target + i) * width
        for column in range(0, width, 2 * WIDTH):  # two at once, since each sum waits for its last term
            one, other, second = splat(0.0), splat(0.0), min(column + WIDTH, width - WIDTH)
            for e in range(moving.starts[i], moving.starts[i + 1]):
                slope, source = moving.factors[e] * weights[rule.moving_slopes[e]], arena + moving.columns[e] * width
                one, other = fma(slope, load(source, column), one), fma(slope, load(source, second), other)
            store(row, column, one)
            store(row, second, other)
        for e in range(settings.starts[i], settings.starts[i + 1] if arena[SPANS] else 0):
            slope, place = settings.factors[e] * weights[rule.setting_slopes[e]], settings.columns[e]
            for column in range(int(spans[2 * place]), int(spans[2 * place + 1]), WIDTH):
                store(row, column, fma(slope, load(arena, place * width + column), load(row, column)))
    return 0


@entry
def pull_law(arena: Floats, table: Ints, numbers: Floats, weights: Floats) -> int:
    """The table goes on with the number of variables, and for each its first row and its place in `weights`.

    A variable's row is complemented if the adjoint is to be added to what is there.
    """
    pitch, adjoints = _pitch(table[0]), arena + table[1]
    for j in range(table[2]):
        row, slopes = table[3 + 2 * j], weights + table[4 + 2 * j]
        if row < 0:
            for i in range(0, pitch, WIDTH):
                store(arena, ~row + i, fma(load(slopes, i), load(adjoints, i), load(arena, ~row + i)))
        else:
            for i in range(0, pitch, WIDTH):
                store(arena, row + i, load(slopes, i) * load(adjoints, i))
    return 0


@entry
def push_product(arena: Floats, table: Ints, numbers: Floats, weights: Floats) -> int:
    """The table goes on with the vector's place in `weights`, length and row, and the matrix's row and setting."""
    width, pitch, vector = int(arena[COLUMNS]), _pitch(table[0]), weights + table[2]
    matrix = floats(int(arena[VALUES])) + table[6]
    for i in range(table[0]):
        for column in range(0, width, WIDTH):
            by_vector = by_matrix = splat(0.0)
            for j in range(table[3]):
                by_vector = fma(matrix[j * pitch + i], load(arena, (table[4] + j) * width + column), by_vector)
                by_matrix = fma(vector[j], load(arena, (table[5] + j * pitch + i) * width + column), by_matrix)
            store(arena, (table[1] + i) * width + column, by_vector + by_matrix)
    return 0


@entry
def pull_product(arena: Floats, table: Ints, numbers: Floats, weights: Floats) -> int:
    pitch, adjoints, vector, back = _pitch(table[0]), arena + table[1], weights + table[2], arena + table[4]
    entries, matrix = arena + table[5], floats(int(arena[VALUES])) + table[6]
    for j in range(0, table[3], 2):
        x, y, one, other = vector[j], vector[j + 1], splat(0.0), splat(0.0)
        for i in range(0, pitch, WIDTH):
            adjoint = load(adjoints, i)
            one, other = fma(load(matrix, i), adjoint, one), fma(load(matrix, pitch + i), adjoint, other)
            store(entries, i, fma(x, adjoint, load(entries, i)))
            store(entries, pitch + i, fma(y, adjoint, load(entries, pitch + i)))
        back[j], back[j + 1] = total(one), total(other)
        entries, matrix = entries + 2 * pitch, matrix + 2 * pitch
    return 0
