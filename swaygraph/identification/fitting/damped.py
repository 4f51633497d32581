"""The step of Levenberg-Marquardt: the damped normal equations, solved by Cholesky's method."""

from swaygraph.identification.fitting.products import dot
from swaygraph.native.jit import entry, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import fma, larger, load, root, smaller, splat, total


class DampedStep(Struct):
    size: int
    sums: Floats
    """The normal equations, of which the lower triangle is read, and the gradient in one more row."""
    x: Floats
    lower: Floats
    upper: Floats
    active: Ints
    free: Ints
    """The active coordinates that change the cost and do not press against a bound."""
    factor: Floats
    """Room for Cholesky's factor and one more row, each in whole vectors."""
    change: Floats
    end: Floats
    """Where the step ends, once it is cut off at the bounds."""
    floor: float
    """The damping that is always added, since rounding hides any curvature below it."""
    longest: float
    """The largest change of a coordinate, before the step is cut off."""
    saving: float
    """Minus the product of the step with the gradient, also before it is cut off."""
    moved: float
    """The largest change of a coordinate afterwards."""
    cut: int
    """Whether a bound has cut it off."""
    promised: float
    """What it saves if the residuals are linear."""


@jit
def _choose_free(s: DampedStep) -> int:
    count, s.floor = 0, 0.0
    for i in range(s.size):
        blocked = s.x[i] <= s.lower[i] if s.sums[s.size * s.size + i] > 0 else s.x[i] >= s.upper[i]
        if s.active[i] and not blocked and s.sums[i * s.size + i] > 1e-30:
            s.free[count] = i
            s.floor += 1e-14 * s.sums[i * s.size + i]
            count += 1
    return count


@jit
def _factorise(s: DampedStep, count: int, pitch: int, damping: float) -> None:
    """The gradient is taken as a last row, which comes out as the result of the forward substitution.

    The columns are found in turn, since the entries of one do not wait for each other. The diagonal is kept inverted.
    """
    factor, sums, free, size = s.factor, s.sums, s.free, s.size
    free[count] = size
    for i in range((count + 1) * pitch):
        factor[i] = 0.0
    for j in range(count):
        above, inverse = factor + j * pitch, 0.0
        for i in range(j, count + 1):
            row, known = factor + i * pitch, splat(0.0)
            for k in range((j + WIDTH - 1) // WIDTH):
                known = fma(load(row, WIDTH * k), load(above, WIDTH * k), known)
            rest = sums[free[i] * size + free[j]] - total(known)
            if i == j:
                inverse = 1 / root(larger(rest, 0.0) + damping)
            else:
                row[j] = rest * inverse
        above[j] = inverse


@entry
def solve(s: DampedStep, damping: float) -> int:
    """Find the step from `x`. Returns 0 if no coordinate is free or the step is not finite."""
    count, size, change = _choose_free(s), s.size, s.change
    pitch = (count + WIDTH - 1) // WIDTH * WIDTH
    _factorise(s, count, pitch, damping + s.floor)
    for i in range(size):
        change[i] = 0.0
    remaining = s.factor + count * pitch
    for back in range(count):
        i = count - 1 - back
        row = s.factor + i * pitch
        found = remaining[i] * row[i]
        if found - found != 0:
            return 0
        for j in range(i):
            remaining[j] -= row[j] * found
        change[s.free[i]] = -found
    s.longest, s.saving, s.moved, s.cut, s.promised = 0.0, 0.0, 0.0, 0, 0.0
    for i in range(size):
        s.longest = larger(s.longest, abs(change[i]))
        s.saving -= change[i] * s.sums[size * size + i]
        s.end[i] = smaller(larger(s.x[i] + change[i], s.lower[i]), s.upper[i])
        if s.end[i] != s.x[i] + change[i]:
            s.cut, change[i] = 1, s.end[i] - s.x[i]
        s.moved = larger(s.moved, abs(change[i]))
        row = s.sums + i * size
        s.promised -= change[i] * (2 * (s.sums[size * size + i] + dot(row, change, i)) + row[i] * change[i])
    return count
