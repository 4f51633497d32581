"""Random inputs, and random chains of signal blocks that lead from a sensor or a source back to the masses."""

import numpy as np

from benchmarks.differential.case import Block
from benchmarks.differential.draw_elements import mr_damper, pick, spread

STATIC = ("gain", "sum", "product", "saturation", "dead zone", "lookup", "switch")
CONTINUOUS = ("integrator", "transfer function", "state space", "pid")
SAMPLED = ("hold", "unit delay", "discrete")


def seconds(rng, case, low, high):
    """A span of `low` to `high` times the model's own time."""
    span = case.time * spread(rng, low, high)
    return max(1, round(span / case.dt)) * case.dt if case.aligned else span


def waveform(rng, case, size, kinds=("record", "record", "held", "sine", "chirp", "pulse", "step")):
    hz, lasting = spread(rng, 0.05, 0.5) / case.time, case.duration * rng.uniform(0.4, 1.2)
    start = pick(rng, (0, 1, 1)) * seconds(rng, case, 0.2, 4)
    match kind := pick(rng, kinds):
        case "record" | "held":
            values = np.round(rng.normal(size=rng.integers(8, 30)), 2)
            if case.aligned or kind == "held":
                values[-1] = 0  # The manual does not say what a tick reads at the very instant when a signal ends.
            interpolation = "hold" if kind == "held" else "linear"
            return Block("Signal", values=size * values, dt=seconds(rng, case, 0.3, 1), interpolation=interpolation)
        case "sine":
            return Block("Sine", amplitude=size, hz=hz, duration=lasting)
        case "chirp":
            return Block("Chirp", amplitude=size, start_hz=hz / 4, end_hz=hz, duration=lasting)
        case "pulse":
            width = pick(rng, (seconds(rng, case, 0.1, 3), case.time * spread(rng, 1e-6, 0.1)))
            return Block("Pulse", height=size * max(1, case.time / width), width=width, start=start)
        case "step":
            return Block("Step", height=size, start=start)


class Chain:
    """Adds blocks to a case one after another. `port` is the last output, and `size` is its typical size."""

    def __init__(self, rng, case, masses):
        self.rng, self.case, self.masses = rng, case, masses
        self.port, self.size = None, 1.0

    def add(self, block, gain=1, **inputs):
        name = f"s{len(self.case.signals)}"
        self.case.signals[name], self.case.sizes[name] = block, self.size
        for target, sources in (inputs or ({"u": self.port} if self.port else {})).items():
            if isinstance(sources, list):
                self.case.wires += [(source, f"{name}.{target}[{i}]") for i, source in enumerate(sources)]
            else:
                self.case.wires.append((sources, f"{name}.{target}"))
        self.port, self.size = f"{name}.y", self.size * abs(gain)
        return name

    def motion(self):
        """A displacement or a velocity, and its typical size."""
        port = pick(self.rng, "xv")
        return f"{pick(self.rng, list(self.masses))}.{port}", self.case.length / (self.case.time if port == "v" else 1)

    def begin(self, delays):
        rng, case = self.rng, self.case
        origin = pick(rng, ("motion", "motion", "motion", "reaction", "source", "source" if delays else "motion"))
        if origin == "source":
            self.size = pick(rng, (1.0, case.units["force"]))
            signal = waveform(rng, case, self.size, ("pulse", "pulse", "step", "record", "held", "sine"))
            self.add(signal if signal.kind in ("Pulse", "Step") else Block("Source", signal=signal))
            if delays and rng.random() < 0.25:
                self.echo()
        elif origin == "motion":
            self.port, self.size = self.motion()
        else:
            name, port = pick(rng, [(name, "a_abs") for name in self.masses] + [(name, "force") for name in case.ends])
            self.port, self.size = f"{name}.{port}", case.units[port]
            # A delay or a lag comes first, since the reference solves no algebraic loops.
            lag = Block("TransferFunction", numerator=[1], denominator=[case.time * spread(rng, 0.02, 1), 1])
            self.add(self.delay() if delays else lag)

    def delay(self):
        return Block("Delay", seconds=seconds(self.rng, self.case, 0.1, 3))

    def echo(self):
        """y = u + 0.8 times the y of some time ago."""
        later = f"s{len(self.case.signals) + 1}.y"
        self.add(Block("Sum", weights=[1, pick(self.rng, (0.8, -0.8))]), u=[self.port, later])
        self.add(Block("Delay", seconds=seconds(self.rng, self.case, 1, 3)))

    def extend(self, kind, period):
        rng, size, time = self.rng, self.size, self.case.time
        low, high, rate = -size * spread(rng, 0.05, 1), size * spread(rng, 0.05, 1), spread(rng, 0.5, 10) / time
        (other, other_size), start = self.motion(), pick(rng, (0, high))
        match kind:
            case "gain":
                gain = spread(rng, 1e-4, 1e4)
                self.add(Block("Gain", k=gain), gain)
            case "sum":
                weights = [0.7, rng.uniform(-0.7, 0.7) * size / other_size]
                self.add(pick(rng, (Block("Sum", weights=weights), Block("Gain", k=weights))), u=[self.port, other])
            case "product":
                self.add(Block("Product"), other_size, u=[self.port, other])
                self.add(Block("Saturation", low=-2 * self.size, high=2 * self.size))
            case "saturation" | "dead zone":
                self.add(Block("Saturation" if kind == "saturation" else "DeadZone", low=low, high=high))
            case "lookup":
                points = size * (np.cumsum(rng.uniform(0.2, 0.8, 4)) - 1.2)
                self.add(Block("Lookup", points=points, values=size * rng.uniform(-1, 1, 4)))
            case "switch":
                # Without hysteresis, a force that is switched by a velocity may chatter for ever, as the manual says.
                band = other_size * spread(rng, 0.02, 0.3) * (other.endswith(".v") or pick(rng, (0, 1)))
                on = self.port
                self.add(Block("Gain", k=rng.uniform(-1, 0.5)))
                switch = Block("Switch", threshold=other_size * rng.uniform(-0.3, 0.3), hysteresis=band)
                self.add(switch, control=other, on=on, off=self.port)
            case "integrator":
                self.add(Block("Integrator", y0=start * time), 3 * time)
            case "transfer function":
                numerator = pick(rng, ([rate**2], [rate, 0], [0.5, rate / 3, rate**2]))
                self.add(
                    Block("TransferFunction", numerator=numerator, denominator=[1, rate * rng.uniform(0.3, 2), rate**2])
                )
            case "state space":
                a, b, c = (
                    rate * np.array([[-1, 2], [-1.5, -0.3]]),
                    rate * rng.normal(size=(2, 1)),
                    rng.normal(size=(1, 2)),
                )
                self.add(Block("StateSpace", A=a, B=b, C=c, D=pick(rng, (0, 0.5)), x0=[start, -start]))
            case "pid":
                gains = {
                    "kp": 0.7,
                    "ki": spread(rng, 0.05, 1) / time,
                    "kd": pick(rng, (0, 0.5)) / rate,
                    "lag": 1 / rate,
                }
                self.add(Block("PID", **gains, **pick(rng, ({}, {"low": low, "high": high}))))
            case "delay":
                self.add(self.delay())
            case "hold":
                self.add(Block("SampleHold", period=period))
            case "unit delay":
                self.add(Block("UnitDelay", period=period, y0=start))
            case "discrete":
                a, d = rng.uniform(-0.5, 0.9), pick(rng, (0, 0.5))
                self.add(Block("DiscreteStateSpace", A=[[a]], B=[[1 - a]], C=[[1]], D=d, period=period, x0=start))

    def finish(self):
        """Drive a mass directly, or through an actuator or an MR damper."""
        rng, case = self.rng, self.case
        target, drive = pick(rng, list(self.masses)), pick(rng, ("force", "force", "command", "voltage"))
        k = self.masses[target] / case.time**2
        gain = (
            1.0 if drive == "voltage" else pick(rng, (-1, 1)) * k * case.length * spread(rng, 0.05, 0.5)
        ) / self.size
        self.add(Block("Gain", k=gain), gain)
        if drive != "force":
            limits = {"lag": pick(rng, (None, case.time * spread(rng, 0.01, 1))), "limit": pick(rng, (None, self.size))}
            name = f"e{len(case.elements)}"
            device = (
                mr_damper(rng, k, 1 / case.time, case.length) if drive == "voltage" else Block("Actuator", **limits)
            )
            others = [other for other in self.masses if other != target and case.may_join(other, target)]
            case.ends[name] = pick(rng, ["ground", *others]), target
            case.elements[name], target = device, name
        case.wires.append((self.port, f"{target}.{drive}"))


def add_chain(rng, case, masses):
    chain, delays, sampled = Chain(rng, case, masses), rng.random() < 0.45, rng.random() < 0.35
    chain.begin(delays)
    kinds = [pick(rng, STATIC + CONTINUOUS) for _ in range(rng.integers(0, 4))]
    kinds += ["delay"] * (delays * pick(rng, (1, 1, 2, 3)))
    kinds += [pick(rng, SAMPLED) for _ in range(sampled * pick(rng, (1, 1, 2)))]
    period = seconds(rng, case, 0.3, 1.5)
    for i in rng.permutation(len(kinds)):
        chain.extend(kinds[i], period * pick(rng, (1, 1, 2)))
    chain.finish()
