"""The kernel for a matrix whose entries are in the work array, since they change from run to run."""

from swaygraph.laws.expression import variable
from swaygraph.native.jit import entry
from swaygraph.native.memory import WIDTH, Floats, Ints
from swaygraph.native.simd import fma, load, splat, store

ABREAST = 4
"""So many columns are summed at once, and their number is a multiple of this."""


class DenseProduct:
    """It is called as a `Kernel` is, with an instance for each row.

    Its variables are the vector, and the matrix column by column in whole vectors. Its one constant is the number of
    columns. Each product has its own, so that no two are merged.
    """

    law = variable("0") * variable("1")
    """That of each term."""

    @property
    def address(self) -> int:
        return _multiply.address


@entry
def _multiply(work: Floats, table: Ints, numbers: Floats, out: Floats) -> int:
    pitch, columns, vector = (table[0] + WIDTH - 1) & -WIDTH, int(numbers[~table[1]]), work + table[3]
    for i in range(0, pitch, WIDTH):
        entries = work + (table[4] + i)
        a0 = a1 = a2 = a3 = splat(0.0)
        for j in range(0, columns, ABREAST):
            a0 = fma(load(entries, 0), vector[j], a0)
            a1 = fma(load(entries, pitch), vector[j + 1], a1)
            a2 = fma(load(entries, 2 * pitch), vector[j + 2], a2)
            a3 = fma(load(entries, 3 * pitch), vector[j + 3], a3)
            entries = entries + ABREAST * pitch
        store(out, table[2] + i, (a0 + a1) + (a2 + a3))
    return 0
