"""Every specimen in other units of mass, length and time, and a rig to run it in. Signals are lengths."""

import dataclasses

import numpy as np

import swaygraph as sg
from tests.blocks.reference import QUAKE
from tests.blocks.specimens import SPECIMENS, ends, links

DURATION = 3.0


@dataclasses.dataclass(frozen=True)
class Units:
    kg: float = 1.0
    m: float = 1.0
    s: float = 1.0

    @property
    def force(self):
        return self.kg * self.m / self.s**2

    @property
    def speed(self):
        return self.m / self.s

    def factors(self, block):
        """The factor on each parameter that has units."""
        kg, m, s, force, speed = self.kg, self.m, self.s, self.force, self.speed
        k, c, spans = force / m, force / speed, np.array([[m], [speed]])
        times = dict.fromkeys(("lag", "period", "seconds", "start", "width", "dt", "duration"), s)
        lengths = dict.fromkeys(("low", "high", "y0", "x0", "gap", "value", "height", "std", "threshold"), m)
        forces = dict.fromkeys(("fy", "friction", "static", "limit", "forces", "preload"), force)
        common = times | lengths | forces | {"k": k, "c": c, "trained_range": spans}
        match type(block).__name__:
            case "BoucWen":
                return common | {"eta": k} | dict.fromkeys(("beta", "gamma"), force ** (1 - block.n) / m)
            case "MRDamper":
                dashpots = dict.fromkeys(("c0_a", "c0_b", "c1_a", "c1_b"), c)
                springs = dict.fromkeys(("alpha_a", "alpha_b", "k0", "k1"), k)
                return common | dashpots | springs | {"gamma": m**-block.n, "beta": m**-block.n, "eta": 1 / s}
            case "IMKBilinear" | "IMKPeakOriented" | "IMKPinching" | "SelfCentering":
                deformations = ("dp", "dpc", "du", "slip", "bearing", *(f"lambda_{mode}" for mode in "scak"))
                return common | dict.fromkeys(deformations, m) | {"fy_neg": force}
            case "FrictionPendulum":
                return {"weight": force, "radius": m, "rate": 1 / speed, "dy": m}
            case "RigidFloor":
                return {"m": kg, "inertia": kg, "x0": m}  # its twist is linked as if it were a length
            case "Gap" | "Moat":
                return common | {"k": force / m**block.exponent}
            case "Viscous":
                return common | {"c": force / speed**block.exponent}
            case "PolynomialMap":
                d, v = np.indices(block.coefficients.shape)
                return {"coefficients": force / m**d / speed**v}
            case "PassiveNetwork":
                return common | {"coefficients": force, "tails": np.array([force, force, 1])}
            case "MemoryNetwork":
                return {
                    "force_scale": force,
                    "d_scale": m,
                    "v_scale": speed,
                    "work_scale": force * m,
                    "relaxation": s,
                    "lags": s,
                }
            case "TransferFunction":
                return {name: s ** np.arange(len(getattr(block, name)))[::-1] for name in block.fields}
            case "Structure" | "Frame":
                return {"M": kg, "C": c, "K": k}
            case "StateSpace":
                return {"A": 1 / s, "B": 1 / s, "x0": m}
            case "DampingMatrix":
                return {"C": c}
            case "Gain":
                return {}
        particular = {"k3": k / m**2, "b": kg, "m": kg, "v0": speed, "stribeck": speed, "bristle_damping": c}
        tables = dict.fromkeys(("displacements", "points", "values", "hysteresis"), m)
        return common | particular | tables | {"ki": 1 / s, "kd": s}

    def convert(self, block):
        if block.parts:
            return type(block)(*map(self.convert, block.elements))
        if isinstance(block, sg.Source):
            return sg.Source(sg.Chirp(self.m, 0.5 / self.s, 3 / self.s, 5 * self.s))
        if isinstance(block, sg.Support):
            return sg.Support(sg.Chirp(self.m / self.s**2, 0.5 / self.s, 3 / self.s, 5 * self.s))
        if isinstance(block, sg.Network):
            first, last = block.weights
            return block.replace(weights=[first / [self.m, self.speed], last * self.force])
        if isinstance(block, sg.SignalNetwork | sg.SampledNetwork):
            sampled, (first, law, last) = isinstance(block, sg.Sampled), block.graph.constants
            constants = [first / [self.m, 1], law, last * [[self.m], [1 if sampled else 1 / self.s]]]
            block = block.replace(graph=block.graph.with_constants(constants))
            return block.replace(period=block.period * self.s) if sampled else block
        if isinstance(block, sg.Integrator):
            return block.replace(y0=block.y0 * self.m * self.s)
        factors, given = self.factors(block), block.arguments()
        return block.replace(
            {key: given[key] * factors[key] for key in given.keys() & factors.keys() if given[key] is not None}
        )

    def of_input(self, block, port):
        return 1.0 if port == "voltage" else self.force if block.ends or block.nodes else self.m

    def of_output(self, block):
        return self.m ** getattr(block, "factors", 1) * (self.s if isinstance(block, sg.Integrator) else 1)


def parts(name, units=Units(), shift=0.0):
    """The blocks and wires of an oscillator on which the specimen acts. Its inputs begin at the time `shift`."""
    block, k = units.convert(SPECIMENS[name]()), units.force / units.m
    blocks = [("m", sg.Mass(units.kg), None), ("b", block, ends(block))]
    blocks.append(("frame", units.convert(sg.Spring(40) + sg.Damper(0.5)), ("ground", "m")))
    blocks += [(link, sg.Spring(20 * k), between) for link, between in links(block)]
    wires = []
    for i, port in enumerate(block.inputs):
        wave = np.sin(2 * np.pi * (0.7 + 0.4 * i) * QUAKE.t) * units.of_input(block, port)
        blocks.append((f"in{i}", sg.Source(delayed(wave, units, shift)), None))
        wires.append((f"in{i}.y", f"b.{port}"))
    for i, port in enumerate(() if block.ends or block.nodes else block.outputs):
        blocks.append((f"out{i}", sg.Gain(units.force / units.of_output(block)), None))
        wires += [(f"b.{port}", f"out{i}.u"), (f"out{i}.y", "m.force")]
    return blocks, wires


def delayed(values, units, shift):
    return sg.Signal(np.append(np.zeros(round(shift / QUAKE.dt)), values), QUAKE.dt * units.s)


def assemble(blocks, wires):
    model = sg.Model()
    for name, block, between in sorted(blocks, key=lambda entry: entry[2] is not None):
        model.add(name, block, between=between)
    for wire in wires:
        model.wire(*wire)
    return model


def loading(units=Units(), shift=0.0):
    ground = delayed(QUAKE.values * units.m / units.s**2, units, shift)
    return {"ground": ground, "duration": (DURATION + shift) * units.s, "dt": ground.dt}
