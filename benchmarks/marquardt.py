"""Our Levenberg-Marquardt beside SciPy's `least_squares`, with the same residuals, slopes and start values.

Run it from the repository's root: python -m benchmarks.marquardt. Every descent within `fit` and `train_memory` is
repeated by SciPy, and both are timed until their error is within 1% of our final one. SciPy gets at most three
evaluations for each step that we are allowed. For the networks of `train`, both descend from each start until the error
is 1.05 times the noise. The method "lm" cannot take bounds.
"""

import collections
import contextlib
import functools
import inspect
import math
import sys
import time
from unittest import mock

import numpy as np
from scipy.optimize import least_squares

import swaygraph as sg
from examples.peng_zhou import LEVELS, TRUTH, noisy, shake
from swaygraph.identification.ensemble import Ensemble, Hyperparameters
from swaygraph.identification.fitting.marquardt import marquardt, visit
from swaygraph.identification.sampled import _results
from swaygraph.identification.samples import pool
from swaygraph.laws.tabulation import CHUNK, Tabulation, set_parameters
from swaygraph.native.jit import entry
from swaygraph.native.memory import Floats

NOISE, STARTS, STEPS = 0.03, 40, 200


class Reached(Exception):
    pass


def reaches(residual, jacobian, start, goal, **options):
    """Whether SciPy brings the sum of squares down to the goal."""

    def watched(x):
        found = residual(x)
        if found @ found <= goal:
            raise Reached
        return found

    try:
        least_squares(watched, start, jacobian, **options)
    except Reached:
        return True
    return False


def scipy_descent(problem, x, active, cost, iterations, goal):
    """As ours, it gets the slopes together with the residual where that is cheaper."""
    x, roots, last = problem.within(x), np.sqrt(problem.weights), {"cost": cost}

    def residual(free):
        x[active] = free
        point = last["point"] = visit(problem, x.copy(), last["cost"], problem.eager)
        if point.cost == math.inf:
            return np.full(len(last.get("residual", [0])), np.inf)
        last["cost"], last["factor"] = min(last["cost"], point.cost), math.exp((problem.shrinkage * x) @ x / 2)
        last["residual"] = np.concatenate([last["factor"] * w * r.residual for w, r in zip(roots, point.records)])
        return last["residual"]

    def jacobian(_):
        point = last["point"] if problem.eager else visit(problem, x.copy(), last["cost"], True)
        rows, at = np.zeros((len(x), len(last["residual"]))), 0
        for root, (misfit, columns, slopes) in zip(roots, point.records):
            rows[columns, at : at + len(misfit)] = last["factor"] * root * slopes
            at += len(misfit)
        if np.any(problem.shrinkage):
            rows += np.outer(problem.shrinkage * x, last["residual"])
        rows[~np.isfinite(rows.sum(axis=1))] = 0
        return rows[active].T

    bounds = problem.lower[active], problem.upper[active]
    return reaches(residual, jacobian, x[active], goal, bounds=bounds, max_nfev=3 * iterations)


def compare_job(name, job, seeds):
    totals, signature = collections.Counter(), inspect.signature(marquardt)

    def both(*arguments, **keywords):
        (given := signature.bind(*arguments, **keywords)).apply_defaults()
        problem, visits = given.args[0], []

        def noted(*asked):
            point = type(problem).evaluate(problem, *asked)
            visits.append((point.cost, time.process_time()))
            return point

        with mock.patch.object(problem, "evaluate", noted):
            began, point, ended = time.process_time(), marquardt(*arguments, **keywords), time.process_time()
        if (goal := 1.01**2 * point.cost) < math.inf:
            totals.update(descents=1, ours=next((at for cost, at in visits if cost <= goal), ended) - began)
            began, reached = time.process_time(), scipy_descent(*given.args[:5], goal)
            totals.update(reached=int(reached), theirs=time.process_time() - began)
        return point

    job(0)
    with contextlib.ExitStack() as patches:
        for module in [each for key, each in sys.modules.items() if key.startswith("swaygraph.")]:
            if vars(module).get("marquardt") is marquardt:
                patches.enter_context(mock.patch.object(module, "marquardt", both))
        for seed in range(seeds):
            job(seed)
    ours, theirs = (1e3 * totals[key] / seeds for key in ("ours", "theirs"))
    print(
        f"{name}: ours {ours:.1f} ms, trf {theirs:.1f} ms, ratio {theirs / ours:.1f}; "
        f"trf reached our error in {totals['reached']} of {totals['descents']} descents"
    )


@entry
def _copy_rows(own: Tabulation, data: Floats, chunks: int, rows: int, out: Floats) -> None:
    set_parameters(own)
    for chunk in range(chunks):
        results = _results(own, data, chunk)
        for row in range(rows):
            for i in range(CHUNK):
                out[(row * chunks + chunk) * CHUNK + i] = results[row * CHUNK + i]


def compare_training(hidden):
    rig = sg.ShakeTable(sg.Duffing(k=39.48, k3=10, c=1.25), mass=1, noise=NOISE)
    ensemble, random = Ensemble(pool([rig.run(sg.Sine(19.26, 1.25, 20), seed=0)]), hidden), np.random.default_rng(0)
    ensemble.split(np.arange(ensemble.rows.shape[1]), 0)
    problem, goal = ensemble.fitted, ensemble.samples * (1.05 * NOISE * ensemble.spread) ** 2
    recipe = Hyperparameters(stall=0, goal=1.05 * NOISE, epochs=STEPS)

    def rows(state, count, x):
        problem.x[:], out = x, np.empty((count, len(problem.data) * CHUNK))
        _copy_rows(state, problem.data, len(problem.data), count, out)
        return out

    def theirs(start, method):
        residual, jacobian = (
            lambda x: rows(problem._values, 1, x)[0],
            lambda x: rows(problem._slopes, len(x), x).T,
        )
        return reaches(residual, jacobian, start, goal, method=method, x_scale=1.0, max_nfev=STEPS)

    methods = {"ours": lambda start: ensemble.descend(start, recipe)[1] <= goal}
    methods |= {name: functools.partial(theirs, method=name) for name in ("trf", "lm")}
    starts = [ensemble.start(random, recipe.start) for _ in range(STARTS if ensemble.size < 100 else 2)]
    for name, method in methods.items():
        method(starts[0])
        began, reached = time.process_time(), sum(method(start) for start in starts)
        each = 1e3 * (time.process_time() - began) / len(starts)
        print(f"train, hidden={hidden}: {name} {each:.1f} ms a start; {reached} of {len(starts)} reached the error")


def main():
    tests = [shake(TRUTH, level) for level in LEVELS]
    compare_job("fit", lambda seed: sg.fit(sg.BoucWen, noisy(tests, 0.05, seed), progress=False), 20)
    compare_job("train_memory", lambda seed: sg.train_memory(noisy(tests, 0.05, seed), progress=False), 3)
    for hidden in ((2, 2), (8,), (16, 16)):
        compare_training(hidden)


if __name__ == "__main__":
    main()
