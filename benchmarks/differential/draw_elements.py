"""Random elements. Each is drawn around a stiffness `k`, a frequency `omega` and a deformation `reach`."""

import numpy as np

from benchmarks.differential.case import Block

HOLDING = ("spring", "duffing", "table", "bilinear", "boucwen", "degrading")
"""The kinds that keep a mass from drifting away."""
DEVICES = ("maxwell", "braced", "viscous", "dahl", "lugre", "gap", "coulomb", "inerter", "series")
_FLEXIBLE = ("spring", "spring", "duffing", "table", "bilinear", "bilinear", "boucwen", "dahl", "maxwell", "braced")
_FLOWING = ("damper", "viscous", "kelvin", "flywheel")


def spread(rng, low, high):
    """A number between `low` and `high` whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def pick(rng, options):
    return options[rng.integers(len(options))]


def element(rng, kind, k, omega, reach):
    limit, c = reach * spread(rng, 0.05, 1), k / omega * spread(rng, 0.1, 2)
    strength, speed = k * limit, omega * reach
    match kind:
        case "spring":
            return Block("Spring", k=k)
        case "damper":
            return Block("Damper", c=c)
        case "kelvin":
            return Block("Parallel", Block("Spring", k=k), Block("Damper", c=c))
        case "inerter":
            return Block("Inerter", b=c / omega)
        case "flywheel":
            return Block("Parallel", Block("Inerter", b=k / omega**2 * spread(rng, 0.1, 2)), Block("Damper", c=c))
        case "duffing":
            return Block("Duffing", k=k, k3=k / reach**2 * spread(rng, 0.03, 1))
        case "table":
            forces = strength * np.cumsum([1, spread(rng, 0.1, 3), spread(rng, 0.1, 3)])
            return Block(
                "PiecewiseLinear", displacements=[0, limit, 2 * limit, 3 * limit], forces=[0, *forces.tolist()]
            )
        case "bilinear":
            return Block("Bilinear", k=k, fy=strength, hardening=pick(rng, (0, 0.02, 0.2)))
        case "boucwen":
            n, share = pick(rng, (0.7, 1, 1.5, 2, 4.3)), rng.uniform(0.4, 0.9)
            return Block(
                "BoucWen", k=k / 10, eta=k, beta=share * k / strength**n, gamma=(1 - share) * k / strength**n, n=n
            )
        case "degrading":
            losses = {name: spread(rng, 0.002, 0.05) for name in ("strength_loss", "stiffness_loss")}
            shape = {"hardening": 0.05, "n": pick(rng, (1, 2)), "pinching": pick(rng, (0, 0.7))}
            return Block("DegradingBoucWen", k=k, fy=strength, **shape, **losses)
        case "maxwell":
            return Block("Maxwell", k=k, c=c)
        case "viscous" | "braced":
            exponent = pick(rng, (0.2, 0.35, 0.5, 0.8, 1, 1.5))
            brace = {"k": k * spread(rng, 1, 30)} if kind == "braced" else {}
            return Block("Viscous", c=0.3 * c * speed ** (1 - exponent), exponent=exponent, **brace)
        case "dahl":
            return Block("Dahl", k=k, friction=strength)
        case "lugre":
            friction = {"friction": strength / 3, "static": strength / 2, "stribeck": speed * spread(rng, 0.03, 1)}
            return Block("LuGre", k=k * spread(rng, 1, 30), **friction, bristle_damping=pick(rng, (0, c)), c=c / 30)
        case "coulomb":
            return Block("Coulomb", friction=strength / 2)
        case "gap":
            return gap(rng, k * spread(rng, 1, pick(rng, (30, 1e4))), limit, pick(rng, (0, c)))
        case "series":
            return series(rng, k, omega, reach)


def gap(rng, k, width, c):
    exponent, side = pick(rng, (1, 1, 1.5)), pick(rng, ("compression", "tension", "both"))
    return Block("Gap", k=k * width ** (1 - exponent), gap=width, c=c, side=side, exponent=exponent)


def series(rng, k, omega, reach):
    """Two or three parts in any order, of which at least one is flexible."""
    kinds = [pick(rng, _FLEXIBLE), *(pick(rng, _FLEXIBLE + 2 * _FLOWING) for _ in range(pick(rng, (1, 1, 2))))]
    parts = [element(rng, kind, k * spread(rng, 1, 5), omega, reach / 2) for kind in kinds]
    if rng.random() < 0.3:
        parts[-1] = gap(rng, k * spread(rng, 1, 30), reach * spread(rng, 0.05, 0.5), 0)
    return Block("Series", *(parts[i] for i in rng.permutation(len(parts))))


def mr_damper(rng, k, omega, reach):
    """Spencer's model, with the proportions of its prototype but a gentler yield."""
    c, limit, slope = k / omega * spread(rng, 0.05, 0.5), reach * spread(rng, 0.3, 1), spread(rng, 3, 30)
    viscous = {"c0_a": c, "c0_b": c / 6, "c1_a": 13 * c, "c1_b": c / 7}
    elastic = {"alpha_a": k / 10, "alpha_b": k / 2, "k0": k / 10, "k1": k / 100}
    shape = {"gamma": 0.7 * slope / limit**2, "beta": 0.3 * slope / limit**2, "A": slope, "n": 2}
    return Block("MRDamper", **viscous, **elastic, **shape, eta=omega * spread(rng, 2, 20), x0=pick(rng, (0, reach)))
