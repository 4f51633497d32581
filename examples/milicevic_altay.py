"""Milicevic and Altay (2023): learning a Duffing damper from as few shake-table tests as possible.

It computes the error surface, compares the strategies over live campaigns, and puts learned dampers in the two-storey
frame. `--campaigns 1000` is the paper's number; `--quick` takes seconds. The figure goes to the working folder.
"""

import argparse
import warnings

import numpy as np

import swaygraph as sg

DAMPER = sg.Duffing(k=(2 * np.pi) ** 2, k3=10, c=1.25)
RIG = sg.ShakeTable(DAMPER, mass=1, dt=0.01, noise=0.03)
TEST = sg.Chirp(20, start_hz=0.5, end_hz=3, duration=50)
SPACE = sg.Space(sg.Sine, amplitude=(1, 20), hz=(0.1, 10), duration=20)
GOOD, POOR = sg.Sine(19.26, 1.25, 20), sg.Sine(13.36, 0.62, 20)
FACTORS = (10, 20, 50, 300)
CONTENDERS = {
    "pattern": {"strategy": "pattern", "learner": "paper"},
    "default strategy": {"learner": "paper"},  # with this learner, no plan reads the test set's forces
    "all defaults": {},
    "sobol": {"strategy": "sobol", "learner": "paper"},
    "lhs": {"strategy": "lhs", "learner": "paper"},
    "random": {"strategy": "random", "learner": "paper"},
}


def frame():
    model = sg.Model()
    for name, mass in {"floor1": 15, "floor2": 15, "bob": 1}.items():
        model.add(name, sg.Mass(mass))
    model.add("storey1", sg.Spring(250) + sg.Damper(1.25), between=("ground", "floor1"))
    model.add("storey2", sg.Spring(250) + sg.Damper(1.25), between=("floor1", "floor2"))
    model.add("tmd", DAMPER, between=("floor2", "bob"))
    return model


def best_member(excitation, test, seed):
    """The paper's steps 2 to 4: one experiment, ten networks, and the best of them on the test set."""
    members = sg.Paper().learn([RIG.run(excitation, seed=seed)], seed)
    return min(members, key=lambda block: sg.nrmse(block, test))


def error_surface(test, amplitudes, frequencies):
    errors = [[sg.nrmse(best_member(sg.Sine(a, hz, 20), test, 0), test) for hz in frequencies] for a in amplitudes]
    row, column = np.unravel_index(np.argmin(errors), np.shape(errors))
    print(f"Error surface: least {np.min(errors):.4f}, at ({amplitudes[row]:.3g}, {frequencies[column]:.3g} Hz)")
    return np.array(errors)


def compare_strategies(test, campaigns, budget, workers):
    print(f"\n{campaigns} campaigns each   success by 10, 23, 50   mean   95th percentile")
    results = {}
    for name, settings in CONTENDERS.items():
        trials = sg.repeat_campaigns(RIG, test, SPACE, campaigns, workers=workers, max_experiments=budget, **settings)
        shares = " ".join(f"{trials.success(by):6.0%}" for by in (10, 23, 50))
        print(f"{name:<20} {shares}   {trials.mean:6.2f} {trials.percentile(95):10g}", flush=True)
        results[name] = trials
    return results


class Device(sg.Element):
    """force = k d / sqrt(1 + (soft d)^2) + kp d |d|^1.5 + stop (d past 0.8) + c v + drag v |v|."""

    k: float = 39.48
    soft: float = 0.0
    kp: float = 0.0
    stop: float = 0.0
    c: float = 1.25
    drag: float = 0.0

    def force(self, d, v):
        spring = self.k * d / np.sqrt(1 + (self.soft * d) ** 2) + self.kp * d * abs(d) ** 1.5
        return spring + self.stop * (d - np.clip(d, -0.8, 0.8)) + self.c * v + self.drag * v * abs(v)


def other_specimens(seeds, workers):
    """All defaults on devices that the paper does not have, and on its own with a noisy test set."""
    small = sg.Space(sg.Sine, amplitude=(0.02, 0.5), hz=(0.2, 15), duration=20)
    cases = {
        "softening": (Device(soft=1), 1, TEST, SPACE, 0),
        "piecewise-linear": (Device(stop=80), 1, TEST, SPACE, 0),
        "quadratic damping": (Device(c=0.2, drag=0.15), 1, TEST, SPACE, 0),
        "d^2.5 spring": (Device(k=0, kp=40), 1, TEST, SPACE, 0),
        "3 Hz Duffing": (sg.Duffing(355.3, 2000, 3), 1, sg.Chirp(20, 1.5, 6, 50), SPACE, 0),
        "500 kg, millimetres": (sg.Duffing(1.8e5, 5e9, 1500), 500, sg.Chirp(0.4, 1, 6, 50), small, 0),
        "3% noise on the test": (DAMPER, 1, TEST, SPACE, 0.03),
    }
    print()
    results = {}
    for name, (device, mass, sweep, space, noise) in cases.items():
        rig = sg.ShakeTable(device, mass, noise=0.03)
        results[name] = sg.repeat_campaigns(rig, rig.run(sweep, noise=noise, seed=0), space, seeds, workers=workers)
        print(f"{name:<21} {results[name]}; most {results[name].experiments.max()}", flush=True)
    return results


def in_the_frame(test, seeds):
    """Medians over the seeds: the force NRMSE on the test set, then the stroke NRMSE at each factor on El Centro."""
    learners = {
        "paper's net, good data": lambda seed: best_member(GOOD, test, seed),
        "paper's net, poor data": lambda seed: best_member(POOR, test, seed),
        "all defaults": lambda seed: sg.identify(RIG, test, SPACE, seed=seed).block,
    }
    quarter = RIG.run(TEST.scaled(0.25), noise=0)
    print(f"\nNRMSE, median of {seeds}      test set   quarter" + "".join(f"{f'x{factor}':>10}" for factor in FACTORS))
    results = {}
    for name, learn in learners.items():
        blocks = [learn(seed) for seed in range(seeds)]
        errors = [[sg.nrmse(block, test), sg.nrmse(block, quarter), *stroke_errors(block)] for block in blocks]
        results[name] = dict(zip(["test", "quarter", *FACTORS], np.median(errors, axis=0)))
        print(f"{name:<24}" + "".join(f"{error:10.2%}" for error in results[name].values()), flush=True)
    return results


def stroke_errors(block):
    true = frame()
    for factor in FACTORS:
        with warnings.catch_warnings(action="ignore", category=sg.Caution):  # going out of range is the point here
            try:
                yield sg.compare(true, true.replace("tmd", block), ground=sg.el_centro().scaled(factor)).nrmse("tmd.d")
            except sg.Error:
                yield np.inf


def draw(amplitudes, frequencies, surface, strategies, budget):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    figure.colorbar(
        left.pcolormesh(frequencies, amplitudes, surface, norm="log", vmax=1, shading="gouraud"), label="test NRMSE"
    )
    left.set(xscale="log", xlabel="frequency (Hz)", ylabel="amplitude (m/s²)", title="Error after one experiment")
    counts = np.arange(1, budget + 1)
    for name, trials in strategies.items():
        right.step(counts, [100 * trials.success(by) for by in counts], where="post", label=name)
    right.set(xlabel="experiments", ylabel="campaigns converged (%)", title="Strategies")
    right.legend(loc="center right")
    figure.savefig("milicevic_altay.png", dpi=110)


def main(quick=False, campaigns=100, workers=None):
    test, budget = RIG.run(TEST, noise=0), 3 if quick else 50
    amplitudes, frequencies = np.linspace(1, 20, 2 if quick else 12), np.geomspace(0.1, 10, 3 if quick else 32)
    surface = error_surface(test, amplitudes, frequencies)
    strategies = compare_strategies(test, 1 if quick else campaigns, budget, workers)
    errors = in_the_frame(test, 1 if quick else 20)
    others = other_specimens(1 if quick else 5, workers)
    draw(amplitudes, frequencies, surface, strategies, budget)
    return {"surface": surface, "strategies": strategies, "frame": errors, "others": others}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--campaigns", type=int, default=100)
    parser.add_argument("--workers", type=int)
    main(**vars(parser.parse_args()))
