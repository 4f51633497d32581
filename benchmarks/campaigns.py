"""The figures of docs/campaigns.md: many campaigns on dampers in the two-storey frame, against the true damper.

python -m benchmarks.campaigns duty|module|small|limits|bands [--seeds N] [--only SPECIMEN ...]
"""

import argparse
import time
import warnings

import numpy as np
from scipy.signal import butter, lfilter

import swaygraph as sg
from swaygraph.laws.functions import clip, exp, where

DUFFING = sg.Duffing(39.48, 10, 1.25)


class Lopsided(sg.Element):
    """Dahl's friction with another level each way. Like the next two, it is none of the default learner's terms."""

    states = ("z",)

    def force(self, z):
        return z

    def rates(self, v, z):
        return 100 * (v - abs(v) * z / where(v > 0, 2.0, 0.7))


class Pendulum(sg.Element):
    """Friction that grows with the speed and the stroke."""

    states = ("z",)

    def force(self, d, v, z):
        return 2 * z * (1 - 0.6 * exp(-2 * abs(v))) * (1 + d * d)

    def rates(self, v, z):
        return 60 * (v - abs(v) * z)


class Slack(sg.Element):
    """A yielding spring behind some backlash."""

    states = ("z",)

    def force(self, z):
        return 30 * (z - clip(z, -0.05, 0.05))

    def rates(self, v, z):
        return v * (1 - where(v * z > 0, (z / 0.2) ** 4, 0.0))


SPECIMENS = {
    "Duffing": DUFFING,
    "Dahl": DUFFING + sg.Dahl(100, 1),
    "stop": DUFFING + sg.Gap(200, 1.2, side="both"),
    "Coulomb": DUFFING + sg.Coulomb(0.3),
    "BoucWen": DUFFING + sg.BoucWen.from_yield(60, 2),
    "Bilinear": DUFFING + sg.Bilinear(80, 2),
    "Maxwell": DUFFING.replace(c=0.6) + sg.Maxwell(10, 1),
    "LuGre": DUFFING + sg.LuGre(200, 1, 1.6, 0.1),
    "Dahl+stop": DUFFING + sg.Dahl(100, 1) + sg.Gap(300, 1.3, c=3),
    "backlash": sg.Spring(10) + sg.Damper(1.25) + sg.Gap(35, 0.05, side="both"),
    "lopsided": DUFFING + Lopsided(),
    "pendulum": DUFFING + Pendulum(),
    "slack": DUFFING + Slack(),
}
GUESSES = (
    sg.Spring(10) + sg.Damper(0.5),
    sg.Spring(200) + sg.Damper(5),
    sg.Damper(3),
    sg.BoucWen.from_yield(50, 10, 0.1),
    sg.Spring(40) + sg.Damper(1),
)
SPACE = sg.Space(sg.Sine, amplitude=(1, 20), hz=(0.1, 10), duration=20)
SWEEP = sg.Chirp(20, 0.5, 3, 50)


def frame(damper):
    model = sg.shear_building([15, 15], sg.Spring(250) + sg.Damper(1.25))
    return model.add("bob", sg.Mass(1)).add("tmd", damper, between=("floor2", "bob"))


def stroke_error(specimen, block, factors):
    """The worst over these multiples of El Centro."""
    runs = (sg.compare(frame(specimen), frame(block), ground=sg.el_centro().scaled(factor)) for factor in factors)
    return max(run.nrmse("tmd.d") for run in runs)


def for_duty(specimen, seed, factors, tolerance=0.03, **settings):
    wanted = sg.Duty(frame(GUESSES[seed % len(GUESSES)]), "tmd", ground=[sg.el_centro().scaled(f) for f in factors])
    return sg.identify(sg.ShakeTable(specimen, 1, noise=0.03), wanted, SPACE, tolerance, seed=seed, **settings)


def for_test_set(specimen, seed, limits=None):
    rig = sg.ShakeTable(specimen, 1, noise=0.03)
    return sg.identify(rig, rig.run(SWEEP, noise=0), SPACE, seed=seed, limits=limits, max_experiments=8)


def summary(specimen, campaigns, factors):
    counts = [len(campaign.experiments) for campaign in campaigns]
    errors = [stroke_error(specimen, campaign.block, factors) for campaign in campaigns]
    converged = sum(campaign.converged for campaign in campaigns)
    made = f"{np.mean(counts):.1f} experiments, at most {max(counts)}"
    vouched = max((error for error, campaign in zip(errors, campaigns) if campaign.converged), default=0)
    return f"{converged} converged; {made}; worst error {max(errors):.2%}, or {vouched:.2%} where converged"


def duty(specimen, seeds):
    """At a tolerance of 3%, for 0.3, 3 and 20 times El Centro. The first guess is one of five wrong ones."""
    return summary(specimen, [for_duty(specimen, seed, (0.3, 3, 20)) for seed in range(seeds)], (0.3, 3, 20))


def module(specimen, seeds):
    """A user's own network of d and v, at a tolerance of 2% for 10 and 20 times El Centro, in up to 4 experiments."""
    import equinox as eqx
    import jax

    class Own(eqx.Module):
        layers: eqx.nn.MLP

        def __call__(self, x):
            return self.layers(x)

    learners = [sg.Network(Own(eqx.nn.MLP(2, 1, 8, 1, jax.nn.tanh, key=jax.random.key(s)))) for s in range(seeds)]
    found = [for_duty(specimen, s, (10, 20), 0.02, learner=own, max_experiments=4) for s, own in enumerate(learners)]
    return summary(specimen, found, (10, 20))


def small(specimen, seeds):
    """With the test set and all defaults; the error is that of the stroke from 0.3 to 10 times El Centro."""
    return summary(specimen, [for_test_set(specimen, seed) for seed in range(seeds)], (0.3, 1, 3, 10))


def limits(specimen, seeds):
    """The largest stroke under a limit of 0.3 m: with the test set, and for twice El Centro."""
    found = []
    for campaign in (
        lambda s: for_test_set(specimen, s, {"stroke": 0.3}),
        lambda s: for_duty(specimen, s, [2], limits={"stroke": 0.3}),
    ):
        made = [each.measurement for seed in range(seeds) for each in campaign(seed).experiments if each.measurement]
        found.append(f"{max(np.abs(test.d).max() for test in made):.3f} m in {len(made)} experiments")
    return "; ".join(found)


class Logged:
    """A shake table whose logger low-passes at 10 Hz, with noise of 3% on the force and 0.5% on d, and no velocity."""

    mass = 1

    def __init__(self, specimen):
        self.rig = sg.ShakeTable(specimen, 1)

    def run(self, excitation, seed):
        test = self.rig.run(excitation)
        noise = lfilter(*butter(4, 0.2), np.random.default_rng(seed).normal(size=(2, len(test))))
        d, force = (
            x + share * x.std() * n / n.std() for x, share, n in zip((test.d, test.force), (0.005, 0.03), noise)
        )
        return sg.Measurement(test.dt, d, force)


class Scripted(sg.Strategy):
    """A large experiment and a small one, such as the default strategy chooses."""

    pooled = True

    def propose(self, situation):
        return [[1.0, 0.113], [0.0, 0.2]][len(situation.experiments)]


def bands(specimen, seeds):
    """How often `predict`'s 90% range holds the true peaks of the roof and the stroke, at 3 times El Centro."""
    found, white, ports = [], sg.ShakeTable(specimen, 1, noise=0.03), ("floor2.x", "tmd.d")
    model, quake, test = frame(specimen), sg.el_centro().scaled(3), white.run(SWEEP, noise=0)
    true = sg.simulate(model, ground=quake, solver=sg.Auto(1e-8))
    for name, rig in {"white": white, "filtered": Logged(specimen)}.items():
        held = []
        for seed in range(seeds):
            campaign = sg.identify(rig, test, SPACE, 1e-9, Scripted(), max_experiments=2, seed=seed)
            ranges = map(sg.predict(model, {"tmd": campaign}, ground=quake, seed=seed, draws=19).peak, ports)
            held.append([low <= true.peak(port) <= high for port, (low, high) in zip(ports, ranges)])
        found.append(f"{name} noise " + " and ".join(f"{share:.1%}" for share in np.mean(held, axis=0)))
    return "; ".join(found)


def main():
    studies = {study.__name__: study for study in (duty, module, small, limits, bands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=SPECIMENS, default=list(SPECIMENS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", sg.Caution)
    print(studies[options.study].__doc__)
    for name in options.only:
        began = time.process_time()
        told = studies[options.study](SPECIMENS[name], options.seeds)
        print(f"  {name:10} {told}   ({(time.process_time() - began) / options.seeds:.1f} s a seed)", flush=True)


if __name__ == "__main__":
    main()
