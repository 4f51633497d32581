"""How often `fit`'s 95% intervals hold the true parameters, and `predict`'s 90% ranges the true peak.

Run it from the repository's root: python -m benchmarks.doubt. Each seed has its own noise, and takes one of the motions
and one of the levels of noise in turn. The table of docs/doubt.md is its output.
"""

import argparse
import itertools
import warnings

import numpy as np
from scipy import signal

import swaygraph as sg

DT = 0.01


class SmoothFriction(sg.Element):
    friction: sg.Positive
    speed: sg.Positive
    k: float

    def force(self, d, v):
        return self.friction * np.tanh(v / self.speed) + self.k * d


LAWS = {
    "BoucWen": (sg.BoucWen.from_yield(k=2e6, fy=8e3, hardening=0.1, n=1.5), sg.BoucWen.from_yield),
    "Duffing": (sg.Duffing(k=4e5, k3=5e8, c=2e4), sg.Duffing),
    "Dahl": (sg.Dahl(2e6, 8e3), sg.Dahl),
    "Bilinear": (sg.Bilinear(2e6, 8e3, 0.1), sg.Bilinear),
    "Coulomb": (sg.Coulomb(4e3) + sg.Spring(2e5), [sg.Coulomb, sg.Spring]),
    "own": (SmoothFriction(3e3, 0.004, 1e5), SmoothFriction),
    "Viscous": (sg.Viscous(c=2e4, exponent=0.35), sg.Viscous(c=1e4, exponent=1)),
}
MOTIONS = [sg.Chirp(0.02, 0.2, 1.5, 15), sg.Multisine(0.02, 0.1, 1.5, duration=15), sg.Sine(0.02, 0.7, 15)]
LEVELS = [(0.001, 0.005), (0.005, 0.005), (0.005, 0.02), (0.02, 0.01), (0.02, 0.02)]
"""The noise on d and on the force, as shares of their standard deviations."""
FILTERS = [(2, 5, False), (4, 20, False), (1, 10, False), (4, 10, True)]
"""Butterworth's order and cut-off in Hz, and whether it also runs backward."""
CASES = {"white": (False, False), "filtered": (True, False), "filtered, v measured": (True, True)}
QUAKE = sg.Signal(0.3 * sg.el_centro().values[:200], sg.el_centro().dt)


def noisy(values, level, lowpass, rng):
    noise = rng.normal(size=len(values) + 600)
    if lowpass:
        order, hz, both = lowpass
        noise = (signal.sosfiltfilt if both else signal.sosfilt)(
            signal.butter(order, hz, fs=1 / DT, output="sos"), noise
        )
    return values + level * values.std() * noise[300:-300] / noise[300:-300].std()


def measured(exact, levels, lowpass, with_v, rng):
    v = noisy(exact.v, levels[0], lowpass, rng) if with_v else None
    return sg.Measurement(DT, noisy(exact.d, levels[0], lowpass, rng), noisy(exact.force, levels[1], lowpass, rng), v)


def building(device):
    model = sg.Model().add("floor", sg.Mass(2e4))
    model.add("frame", sg.Spring(3e5) + sg.Damper(4e3), between=("ground", "floor"))
    return model.add("device", device, between=("ground", "floor"))


def coverage(truth, form, filtered, with_v, seeds, draws):
    """The share of intervals that hold their parameter, that for the worst parameter, and that for the peak."""
    model, exact = building(truth), [sg.drive(truth, motion, dt=DT) for motion in MOTIONS]
    peak, held, peaks = sg.simulate(model, ground=QUAKE, solver=sg.Auto(1e-6)).peak("device.d"), [], []
    choices = zip(range(seeds), *map(itertools.cycle, (exact, LEVELS, FILTERS if filtered else [None])))
    for seed, test, levels, lowpass in choices:
        result = sg.fit(form, measured(test, levels, lowpass, with_v, np.random.default_rng(seed)))
        held.append([low <= truth.parameters()[name] <= high for name, (low, high) in result.intervals.items()])
        if draws:
            low, high = sg.predict(model, {"device": result}, QUAKE, seed=seed, draws=draws).peak("device.d")
            peaks.append(low <= peak <= high)
    return np.mean(held), np.mean(held, axis=0).min(), np.mean(peaks or np.nan)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("laws", nargs="*", default=list(LAWS))
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--draws", type=int, default=39, help="for each prediction; 0 makes none")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sg.Caution)
    print(f"{'':32}intervals  worst   peak")
    for name, (case, noise) in itertools.product(options.laws, CASES.items()):
        shares = coverage(*LAWS[name], *noise, options.seeds, options.draws)
        print(f"{name:10}{case:24}" + "".join(f"{share:7.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
