"""`fit` on Peng and Zhou's Bouc-Wen tests, against SciPy around a Python loop and a hand-written numba fit.

Run it from the repository's root: python -m benchmarks.fitting. The peers take classical Runge-Kutta steps, two to a
sample, along straight lines. Each is timed from good start values, and finding its own by a scan. `fit` gets no start
values, and also fits offsets and initial states.
"""

import functools
import itertools
import math
import time

import numba
import numpy as np
from scipy.optimize import least_squares

import swaygraph as sg
from examples.peng_zhou import LEVELS, TRUTH, VALIDATION, noisy, shake

START = np.array([0.2, 0.7, 0.5, 0.5, 2.0])
BOUNDS = ([-np.inf, 0, 0, -np.inf, 1.0], np.inf)
SUBSTEPS = 2


def python_force(p, d):
    k, eta, beta, gamma, n = p

    def slope(z, way):
        return eta - (beta * (way if z > 0 else -way) + gamma) * abs(z) ** n

    z, force = 0.0, [k * d[0]]
    for before, after in itertools.pairwise(d):
        h = (after - before) / SUBSTEPS
        way = math.copysign(1, h)
        for _ in range(SUBSTEPS):
            a = slope(z, way)
            b = slope(z + h / 2 * a, way)
            c = slope(z + h / 2 * b, way)
            z += h / 6 * (a + 2 * b + 2 * c + slope(z + h * c, way))
        force.append(k * after + z)
    return np.array(force)


def scanned(data, force):
    """Start values: 9 yield displacements and two ratios of beta to beta + gamma, with the linear part solved."""
    d, measured = (np.concatenate([getattr(test, name) for test in data]) for name in ("d", "force"))
    found = []
    for reach, share in itertools.product(abs(d).max() * np.geomspace(0.02, 1, 9), (0.5, 1.0)):
        shape = np.array([0, 1 / reach, share / reach, (1 - share) / reach, 2])
        z = np.concatenate([force(shape, test.d) for test in data])
        (k, size), (squares,), *_ = np.linalg.lstsq(np.column_stack([d, z]), measured)
        found.append((squares, [k, size * shape[1], shape[2] / size, shape[3] / size, 2]))
    return min(found)[1]


def python_fit(data, scan):
    start = scanned(data, lambda p, d: python_force(p.tolist(), d.tolist())) if scan else START
    tests = [(test.d.tolist(), test.force, abs(test.force).max()) for test in data]

    def misfit(p):
        return np.concatenate([(python_force(p.tolist(), d) - force) / peak for d, force, peak in tests])

    return sg.BoucWen(*least_squares(misfit, start, bounds=BOUNDS).x)


@numba.njit(inline="always")
def slopes(p, way, y, h, by):
    """Of z and of its sensitivities to eta, beta, gamma and n, at y + h by."""
    z = y[0] + h * by[0]
    log = math.log(abs(z) + 1e-300)
    power, side = math.exp(p[4] * log), way if z > 0 else -way
    shape = p[2] * side + p[3]
    dz = -shape * p[4] * power / z if z else 0.0
    return (
        p[1] - shape * power,
        dz * (y[1] + h * by[1]) + 1,
        dz * (y[2] + h * by[2]) - side * power,
        dz * (y[3] + h * by[3]) - power,
        dz * (y[4] + h * by[4]) - shape * power * log,
    )


@numba.njit(fastmath=True)
def numba_force(p, d):
    """Columns: the force, and its slope along each parameter."""
    out, y = np.zeros((len(d), 6)), np.zeros(5)
    for i in range(len(d)):
        h = (d[i] - d[max(0, i - 1)]) / SUBSTEPS
        way = math.copysign(1, h)
        for _ in range(SUBSTEPS):
            a = slopes(p, way, y, 0.0, (0.0, 0.0, 0.0, 0.0, 0.0))
            b = slopes(p, way, y, h / 2, a)
            c = slopes(p, way, y, h / 2, b)
            e = slopes(p, way, y, h, c)
            for j in range(5):
                y[j] += h / 6 * (a[j] + 2 * b[j] + 2 * c[j] + e[j])
        out[i, 0], out[i, 1] = p[0] * d[i] + y[0], d[i]
        for j in range(1, 5):
            out[i, 1 + j] = y[j]
    return out


def numba_fit(data, scan):
    start = scanned(data, lambda p, d: numba_force(p, d)[:, 0]) if scan else START
    weights = np.concatenate([np.full(len(test), 1 / abs(test.force).max()) for test in data])
    measured, last = np.concatenate([test.force for test in data]), {}

    def misfit(p):
        last["all"] = np.concatenate([numba_force(p, test.d) for test in data])
        return weights * (last["all"][:, 0] - measured)

    return sg.BoucWen(*least_squares(misfit, start, lambda _: weights[:, None] * last["all"][:, 1:], BOUNDS).x)


def timed(methods, make, repeats):
    """For each method, the median over data sets of the least CPU time, and its last result.

    Each call gets new measurements. The methods take turns, so that a busy spell of the machine slows them all.
    """
    blocks = {name: method(make(0)) for name, method in methods.items()}
    times = {name: np.full(5, np.inf) for name in methods}
    for _, seed, (name, method) in itertools.product(range(repeats), range(5), methods.items()):
        for _ in range(3):
            data, began = make(seed), time.process_time()
            blocks[name] = method(data)
            times[name][seed] = min(times[name][seed], time.process_time() - began)
    return {name: float(np.median(each)) for name, each in times.items()}, blocks


def main():
    tests, validation = [shake(TRUTH, level) for level in LEVELS], shake(TRUTH, VALIDATION)
    methods = {"fit": lambda data: sg.fit(sg.BoucWen, data, progress=False).block}
    for (name, peer), scan in itertools.product({"numba": numba_fit, "python": python_fit}.items(), (True, False)):
        methods[f"{name}, {'with a scan' if scan else 'given a start'}"] = functools.partial(peer, scan=scan)
    seconds, blocks = timed(methods, lambda seed: noisy(tests, 0.05, seed), 3)
    for name, block in blocks.items():
        ratio, error = seconds[name] / seconds["fit"], sg.nrmse(block, validation)
        print(f"{name:22} {1e3 * seconds[name]:7.1f} ms  {ratio:6.2f} times fit's   validation error {error:.2%}")
    for size in (10_000, 100_000):
        t = 0.1 * np.arange(size)
        long = sg.drive(TRUTH, sg.Signal(2 * np.sin(2 * t) * np.sin(0.05 * t), 0.1))
        seconds |= timed({size: methods["fit"]}, lambda seed, long=long: noisy([long], 0.05, seed), 1)[0]
        print(f"fit on {size:7,} samples: {1e3 * seconds[size]:.0f} ms")
    return seconds


if __name__ == "__main__":
    main()
