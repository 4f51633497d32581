"""Levenberg-Marquardt for a multilayer perceptron, in compiled code with the samples in SIMD lanes.

The samples go through in chunks that stay in the processor's cache. Each layer's parameters are a matrix with one row
for each unit: its weights, then its bias.
"""

from swaygraph.native.jit import entry, inline, jit
from swaygraph.native.memory import WIDTH, Floats, Ints, Struct
from swaygraph.native.simd import call, fma, larger, load, root, splat, store, total

CHUNK = 128
TILE = 4
_VECTORS = CHUNK // WIDTH
_STUCK, _FLAT = 1e10, 1e-7


class Training(Struct):
    layers: int
    widths: Ints
    """Of the input and of each layer."""
    size: int
    """Parameters."""
    pitch: int
    """The length of a row of `gram`: more than `size`, and whole vectors."""
    kernels: Ints
    """The addresses of the activation and its slope, for the hidden layers and then for the last."""
    table: Ints
    data: Floats
    """Chunks of d, v, force and weight: those to fit, then those held out."""
    fitted: int
    held: int
    samples: int
    """In the chunks to fit."""
    units: int
    work: Floats
    """For each unit, the inputs included, a chunk of values; then of sums; then of slopes."""
    jacobian: Floats
    gram: Floats
    """The lower triangle of [J r]' [J r]."""
    factor: Floats
    step: Floats
    trial: Floats
    now: Floats
    best: Floats
    """The parameters with the least loss on the held-out samples."""
    nielsen: int
    """Whether damping follows Nielsen's rule; otherwise it moves by factors of ten."""
    patience: int
    stall: float
    """Training stops once ten steps have gained less than this share of the loss."""
    goal: float
    damping: float
    loss: float
    earlier: float
    least: float
    failures: int
    epoch: int


@jit
def _activate(t: Training, kernel: int, first: int, width: int, into: int, reads: int) -> None:
    t.table[0], t.table[2], t.table[3] = width * CHUNK, (into * t.units + first) * CHUNK, (reads + first) * CHUNK
    call(kernel, t.work, t.table, t.work, t.work)


@jit
def _forward(t: Training, theta: Floats, chunk: Floats) -> float:
    """Leaves the weighted residual in the Jacobian's last row, and returns its sum of squares."""
    work, sums = t.work, t.work + t.units * CHUNK
    for i in range(2 * _VECTORS):
        store(work, WIDTH * i, load(chunk, WIDTH * i))
    first = 0
    for layer in range(t.layers):
        inputs, width = t.widths[layer], t.widths[layer + 1]
        for unit in range(width):
            for i in range(_VECTORS):
                value = splat(theta[inputs])
                for j in range(inputs):
                    value = fma(theta[j], load(work, (first + j) * CHUNK + WIDTH * i), value)
                store(sums, (first + inputs + unit) * CHUNK + WIDTH * i, value)
            theta = theta + (inputs + 1)
        first += inputs
        _activate(t, t.kernels[3 if layer == t.layers - 1 else 0], first, width, 0, t.units)
    squares, residuals = splat(0.0), t.jacobian + t.size * CHUNK
    for i in range(_VECTORS):
        at = WIDTH * i
        residual = (load(chunk, 2 * CHUNK + at) - load(work, first * CHUNK + at)) * load(chunk, 3 * CHUNK + at)
        store(residuals, at, residual)
        squares = fma(residual, residual, squares)
    return total(squares)


@jit
def _loss(t: Training, theta: Floats, first: int, chunks: int) -> float:
    squares = 0.0
    for chunk in range(first, first + chunks):
        squares += _forward(t, theta, t.data + 4 * CHUNK * chunk)
    return squares


@jit
def _backward(t: Training, chunk: Floats) -> None:
    """The Jacobian of the weighted output. A unit's sensitivity is its bias's row."""
    work, slopes, rows = t.work, t.work + 2 * t.units * CHUNK, t.jacobian
    first, end = t.units, t.size
    for back in range(t.layers):
        layer = t.layers - 1 - back
        inputs, width = t.widths[layer], t.widths[layer + 1]
        first, start = first - width, end - width * (inputs + 1)
        kernels = t.kernels + (0 if back else 3)
        _activate(t, kernels[1], first, width, 2, kernels[2] * t.units)
        for unit in range(width):
            row = rows + (start + unit * (inputs + 1)) * CHUNK
            for i in range(_VECTORS):
                at = WIDTH * i
                value = splat(0.0) if back else load(chunk, 3 * CHUNK + at)
                for later in range(t.widths[layer + 2] if back else 0):
                    place = end + later * (width + 1)
                    value = fma(t.now[place + unit], load(rows, (place + width) * CHUNK + at), value)
                value = value * load(slopes, (first + unit) * CHUNK + at)
                store(row, inputs * CHUNK + at, value)
                for j in range(inputs):
                    store(row, j * CHUNK + at, value * load(work, (first - inputs + j) * CHUNK + at))
        end = start


@inline
def _tile(a: Floats, b: Floats, into: Floats, pitch: int) -> None:
    """Add the products of two rows from `a` with four from `b`."""
    p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = splat(0.0)
    for i in range(_VECTORS):
        at = WIDTH * i
        p, q = load(a, at), load(a, CHUNK + at)
        b0, b1, b2, b3 = load(b, at), load(b, CHUNK + at), load(b, 2 * CHUNK + at), load(b, 3 * CHUNK + at)
        p0, p1, p2, p3 = fma(p, b0, p0), fma(p, b1, p1), fma(p, b2, p2), fma(p, b3, p3)
        q0, q1, q2, q3 = fma(q, b0, q0), fma(q, b1, q1), fma(q, b2, q2), fma(q, b3, q3)
    for j, value in enumerate((p0, p1, p2, p3)):
        into[j] += total(value)
    for j, value in enumerate((q0, q1, q2, q3)):
        into[pitch + j] += total(value)


@jit
def _normal_equations(t: Training) -> None:
    gram, rows, pitch = t.gram, t.jacobian, t.pitch
    for i in range(pitch * pitch):
        gram[i] = 0.0
    for chunk in range(t.fitted):
        _forward(t, t.now, t.data + 4 * CHUNK * chunk)
        _backward(t, t.data + 4 * CHUNK * chunk)
        for pair in range(t.size // 2 + 1):
            for four in range(2 * pair // TILE + 1):
                into = gram + (2 * pair * pitch + TILE * four)
                _tile(rows + 2 * pair * CHUNK, rows + TILE * four * CHUNK, into, pitch)
    t.loss = gram[t.size * pitch + t.size]


@jit
def _propose(t: Training) -> float:
    """Solve (J'J + damping) step = J'r by Cholesky's method. Returns the gain that the linear model predicts."""
    size, pitch, step = t.size, t.pitch, t.step
    for i in range(size + 1):  # the last row comes out as the result of the forward substitution
        row = t.factor + i * pitch
        for j in range(pitch):
            row[j] = 0.0
        for j in range(min(i + 1, size)):
            other, known = t.factor + j * pitch, splat(0.0)
            for k in range((j + WIDTH - 1) // WIDTH):
                known = fma(load(row, WIDTH * k), load(other, WIDTH * k), known)
            rest = t.gram[i * pitch + j] - total(known)
            row[j] = root(rest + t.damping) if i == j else rest / other[j]
    gain, remaining = 0.0, t.factor + size * pitch
    for back in range(size):
        i = size - 1 - back
        row = t.factor + i * pitch
        step[i] = remaining[i] / row[i]
        for j in range(i):
            remaining[j] -= row[j] * step[i]
        t.trial[i] = t.now[i] + step[i]
        gain += step[i] * (t.damping * step[i] + t.gram[size * pitch + i])
    return gain


@jit
def _descend(t: Training) -> bool:
    """One step that lowers the loss, if there is one."""
    rise = 2.0
    while t.damping < _STUCK:
        predicted = _propose(t)
        loss = _loss(t, t.trial, 0, t.fitted)
        if loss < t.loss:
            ratio = 2 * (t.loss - loss) / predicted - 1
            t.damping = larger(t.damping * (larger(1 - ratio * ratio * ratio, 1 / 3) if t.nielsen else 0.1), 1e-20)
            t.loss = loss
            for i in range(t.size):
                t.now[i] = t.trial[i]
            return True
        t.damping *= rise if t.nielsen else 10.0
        rise *= 2
    return False


@jit
def _is_flat(t: Training) -> bool:
    """Whether the gradient of the mean square error has vanished."""
    squares, gradient = 0.0, t.gram + t.size * t.pitch
    for i in range(t.size):
        squares += gradient[i] * gradient[i]
    return 2 * root(squares) < _FLAT * t.samples


@entry
def advance(t: Training, epochs: int) -> int:
    """Take up to `epochs` steps. Returns 1 if training has ended."""
    for _ in range(epochs):
        _normal_equations(t)
        if _is_flat(t) or not _descend(t):
            return 1
        t.epoch += 1
        held_out = _loss(t, t.now, t.fitted, t.held) if t.held else t.loss
        t.failures += 1
        if held_out < t.least:
            t.least, t.failures = held_out, 0
            for i in range(t.size):
                t.best[i] = t.now[i]
        if t.failures >= t.patience or t.loss <= t.goal:
            return 1
        if t.epoch % 10 == 0:
            if t.earlier - t.loss < t.stall * t.loss:
                return 1
            t.earlier = t.loss
    return 0
