"""How often the 90% range of `train_memory`'s draws holds the true peak.

Run it from the repository's root: python -m benchmarks.memory_doubt. Every specimen has every test once for each seed,
with its own parameters, noise and shaking. The table of docs/memory.md is its output.
"""

import argparse
import itertools
import warnings

import numpy as np

import swaygraph as sg
from benchmarks.doubt import building, noisy

STROKE, DT = 0.02, 0.02
T = DT * np.arange(601)

SPECIMENS = {
    "BoucWen": lambda k, f: sg.BoucWen.from_yield(k, f, 0.1, 1.5),
    "Bilinear": lambda k, f: sg.Bilinear(k, f, 0.1),
    "pinched": lambda k, f: sg.DegradingBoucWen(k, f, 0.1, pinching=0.7, pinch_rate=1e4),
    "degrading": lambda k, f: sg.DegradingBoucWen(k, f, 0.05, strength_loss=0.005, stiffness_loss=0.01),
    "Viscous": lambda k, f: sg.Viscous(2.5 * f, 0.4, k=2 * k),
    "viscoelastic": lambda k, f: sg.Maxwell(k / 4, 8 * f) + sg.Spring(k / 10),
    "friction, hardening": lambda k, f: sg.Dahl(2 * k, f / 3) + sg.Duffing(k / 20, 300 * k, f),
    "friction, stop": lambda k, f: sg.Dahl(k, f / 2) + sg.Gap(k / 2, 0.6 * STROKE),
}
"""From a stiffness and a strength."""
TESTS = {
    "random": lambda seed: sg.Multisine(STROKE, 0.1, 2, duration=T[-1], seed=seed),
    "growing cycles": lambda _: sg.Signal(STROKE * T / T[-1] * np.sin(np.pi * T), DT),
    "one amplitude": lambda _: sg.Chirp(STROKE, 0.2, 1.2, T[-1]),
    "one sine": lambda _: sg.Sine(STROKE, 0.5, T[-1]),
}
REACHES = 0.2, 0.5, 0.9
"""About how far the building drifts, as shares of the tests' stroke."""


def case(specimen, test, seed):
    """A measurement with 0.5 to 2% of noise on the force, and (shaking, true peak) for each reach."""
    rng = np.random.default_rng([seed, list(SPECIMENS).index(specimen), list(TESTS).index(test)])
    truth = SPECIMENS[specimen](*np.exp(rng.uniform(-0.4, 0.4, 2)) * [2e6, 8e3])
    exact = sg.drive(truth, TESTS[test](seed), dt=DT)
    force = noisy(exact.force, rng.choice([0.005, 0.01, 0.02]), (2, 20, False) if rng.random() < 0.5 else None, rng)
    model, record, shakings = building(truth), sg.el_centro(), []
    for reach in REACHES:
        first = rng.integers(0, 1000)
        quake = sg.Signal(record.values[first : first + 300] * rng.choice([-1, 1]), record.dt)
        for _ in range(3):
            quake = quake.scaled((reach * STROKE / sg.simulate(model, quake).peak("device.d")) ** 0.8)
        shakings.append((quake, sg.simulate(model, quake, solver=sg.Auto(1e-6)).peak("device.d")))
    return sg.Measurement(DT, exact.d, force, exact.v), shakings


def scores(result, shakings, seed):
    """For each shaking: whether the range holds the peak, half its width, and the error of the best block.

    The 90% range of 19 draws runs from the least peak to the greatest, as in `predict`. Here all shakings share them.
    """
    models = [building(block) for block in (result.block, *result.draws(19, seed=seed))]
    for quake, peak in shakings:
        best, *drawn = (sg.simulate(model, quake).peak("device.d") for model in models)
        yield min(drawn) <= peak <= max(drawn), np.ptp(drawn) / 2 / peak, abs(best / peak - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(5, 6), help="the first, and the one after the last")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sg.Caution)
    rows = {name: [] for name in (*TESTS, *SPECIMENS, "all")}
    for seed, specimen, test in itertools.product(range(*options.seeds), SPECIMENS, TESTS):
        measurement, shakings = case(specimen, test, seed)
        result = sg.train_memory(measurement, seed=seed, progress=False)
        found = list(scores(result, shakings, seed))
        for name in (test, specimen, "all"):
            rows[name] += found
    print(f"{'':22}ranges   held  median half-width and error")
    for name, row in rows.items():
        held, *sizes = np.transpose(row)
        print(f"{name:22}{len(row):6}{held.mean():7.1%}" + "".join(f"{np.median(each):9.1%}" for each in sizes))


if __name__ == "__main__":
    main()
