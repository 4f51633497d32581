"""The random model of each seed. Models are small and last a few cycles, so that thousands can be judged."""

import numpy as np

from benchmarks.differential.case import Block, Case
from benchmarks.differential.draw_elements import DEVICES, HOLDING, element, pick, spread
from benchmarks.differential.draw_signals import add_chain, waveform


def draw(seed):
    rng = np.random.default_rng(seed)
    case = _units(rng)
    starts = case.length * (rng.random() < 0.3), case.length / case.time * (rng.random() < 0.3)
    masses = _add_structure(rng, case, *starts) if rng.random() < 0.25 else {}
    held = len(masses)
    for i in range(rng.integers(0, 2) if held else rng.integers(1, 5)):
        x0, v0 = starts * rng.normal(size=2) + 0.0
        masses[f"m{i}"] = case.mass * spread(rng, pick(rng, (0.3, 0.3, 0.003)), 3)
        case.bodies[f"m{i}"] = Block("Mass", m=masses[f"m{i}"], x0=x0, v0=v0)
    _add_elements(rng, case, masses, held)
    for _ in range(pick(rng, (0, 0, 0, 1, 1, 1, 2))):
        add_chain(rng, case, masses)
    if rng.random() < 0.6:
        case.ground = waveform(rng, case, case.units["a_abs"])
        if case.ground.kind == "Signal" and case.ground.interpolation == "linear":
            case.ground = Block("Record", values=case.ground.values, dt=case.ground.dt, units="m/s2")
    if rng.random() < 0.3 or not (case.ground or any(starts)):
        name = pick(rng, list(masses))
        case.forces[name] = waveform(rng, case, masses[name] * case.units["a_abs"])
    return case


def _units(rng):
    """From a micromachined resonator of 1e-12 kg at some 100 kHz to a tower of 1e9 kg with a period of seconds."""
    share = pick(rng, (rng.random(), rng.uniform(0.55, 0.9)))
    mass = 1e-12 * 1e21**share
    time, length = 1e-6 * 1e6**share * spread(rng, 0.3, 3), 1e-8 * 1e7**share * spread(rng, 0.1, 10)
    dt = float(f"{time * spread(rng, 0.1, 0.5):.0e}")
    return Case(mass, length, time, dt, round(time * rng.uniform(10, 20) / dt), aligned=rng.random() < 0.35)


def _add_structure(rng, case, x0, v0):
    """A chain that is coupled a little throughout. Returns the mass of each coordinate that has one."""
    heavy, light = rng.integers(2, 5), pick(rng, (0, 0, 1, 2))
    count = heavy + light
    keep = np.sort(rng.permutation(count)[:heavy])
    drifts = np.eye(count) - np.eye(count, k=-1) + 0.1 * rng.normal(size=(count, count))
    springs = np.array([spread(rng, 2, 20) for _ in range(count)])
    rules = [Block("Rayleigh", ratio=spread(rng, 0.01, 0.1))]
    if heavy > 2 and rng.random() < 0.3:
        springs[-1] *= spread(rng, 1e2, 1e6)
    else:
        hz = (0.1 / case.time, 1 / case.time)
        rules += [None, Block("Rayleigh", ratio=0.03, hz=hz), Block("Modal", ratio=pick(rng, (0.02, [0.01, 0.05])))]
    stiffness = case.mass / case.time**2 * drifts.T @ (springs[:, None] * drifts)
    root = np.diag(rng.uniform(0.6, 1.6, heavy)) + pick(rng, (0, 0.3)) * np.triu(rng.normal(size=(heavy, heavy)), 1)
    mass = np.zeros((count, count))
    mass[np.ix_(keep, keep)] = case.mass * root.T @ root
    # The start is a deflection under loads on the masses alone, so the other coordinates begin in equilibrium.
    shapes = np.linalg.solve(stiffness, mass @ rng.normal(size=(count, 2)))
    shapes /= np.abs(shapes).max(axis=0)
    case.bodies["frame"] = Block(
        "Structure",
        M=(mass + mass.T) / 2,
        C=pick(rng, rules),
        K=(stiffness + stiffness.T) / 2,
        influence=[1 if i == keep[0] else pick(rng, (1, 1, 0, -0.6)) for i in range(count)],
        x0=x0 * shapes[:, 0] + 0.0,
        v0=v0 * shapes[:, 1] + 0.0,
    )
    return {f"frame.dof{i + 1}": float(mass[i, i]) for i in keep}


def _add_elements(rng, case, masses, held):
    """A tree of elements that holds every mass after the first `held`, and some devices between any two points."""
    names = ["ground", *masses]
    links = [(names[rng.integers(i)], names[i], True) for i in range(held + 1, len(names))]
    links += [(*(names[i] for i in rng.permutation(len(names))[:2]), False) for _ in range(rng.integers(0, 3))]
    clusters = {name: name for name in names}
    for a, b, holding in links:
        a = a if b == "ground" or case.may_join(a, b) else "ground"
        name, mass = f"e{len(case.elements)}", 1 / sum(1 / masses[end] for end in (a, b) if end != "ground")
        omega, stiff = spread(rng, 0.7, 4) / case.time, holding and a != "ground" and rng.random() < 0.08
        k, reach = mass * omega**2, case.length / (omega * case.time)
        kinds = [pick(rng, ("spring", pick(rng, HOLDING)))] * holding
        kinds += [pick(rng, (*DEVICES, "series", "series", "gap"))] * (not holding or rng.random() < 0.35)
        parts = [element(rng, kind, k, omega, reach) for kind in kinds]
        if kinds[-1] == "coulomb" or (kinds[-1] == "viscous" and parts[-1].exponent < 1):
            if clusters[a] == clusters[b]:  # The forces in a closed ring of stuck sliders are not determined.
                parts[-1] = element(rng, "dahl", k, omega, reach)
            clusters = {key: clusters[a] if value == clusters[b] else value for key, value in clusters.items()}
        if stiff:
            ratio = spread(rng, 30, 1000)
            parts = [Block("Spring", k=k * ratio**2), Block("Damper", c=mass * omega * ratio)]
            case.stiff |= {name, a, b}
        elif holding and rng.random() < 0.8:
            parts.append(Block("Damper", c=2 * mass * omega * spread(rng, 0.001, 0.3)))
        case.elements[name], case.ends[name] = Block("Parallel", *parts) if parts[1:] else parts[0], (a, b)
