"""A case laid out as the rows, matrices and starting states that the compiled equations read."""

import numpy as np

from benchmarks.differential.reference import bodies
from benchmarks.differential.reference import rows as kinds


class System:
    def __init__(self, case, tolerance):
        self.case, self.bodies = case, bodies.assemble(case)
        self.shift = 10 * tolerance * case.length / case.time
        names, n = self.bodies.names, len(self.bodies.names)
        ports = [f"{name}.{port}" for port in ("x", "v", "a_abs") for name in names] + ["zero", "ground.a"]
        ports += [f"{name}.{port}" for name in case.elements for port in ("d", "force")]
        ports += [f"{name}.y" for name in (*case.signals, *case.forces)]
        self.columns = {port: i for i, port in enumerate(ports)}
        # Rows without states point at the last of these, which stays zero.
        self.start, self.sizes = [0.0] * (2 * n + 1), [case.length] * n + [case.length / case.time] * n + [1.0]
        self._rows, self.sources, self.sampled, self.delays = [], {}, {}, {}
        self._inertances, self._links = np.zeros(len(case.elements)), np.zeros((len(case.elements), n + 1))
        if case.ground:
            self.sources[self._add(kinds.SOURCE, output=self.columns["ground.a"])] = case.ground
        for name, signal in case.forces.items():
            self.sources[self._add(kinds.SOURCE, output=self.columns[f"{name}.y"])] = signal
        for name, block in case.signals.items():
            self._add_signal(name, block)
        for source, target in [*case.wires, *((f"{name}.y", f"{name}.force") for name in case.forces)]:
            if target.endswith(".force"):
                self._add(kinds.LOAD, inputs=self.columns[source], ends=names.index(target.removesuffix(".force")))
        for i, (name, block) in enumerate(case.elements.items()):
            ends = [-1 if end == "ground" else names.index(end) for end in case.ends[name]]
            self._links[i, ends] = -1, 1
            for part in block.parts if block.kind == "Parallel" else [block]:
                self._inertances[i] += part.b if part.kind == "Inerter" else 0
                self._add_part(part, ends=ends, inputs=self._inputs(name), output=self.columns[f"{name}.force"])
        self.rows = np.array(self._rows, kinds.ROW)
        self._links = self._links[:, :n]
        self._mobility = np.linalg.inv(self.bodies.mass + self._links.T @ (self._inertances[:, None] * self._links))
        influence = self.bodies.influence
        fixed = [self.bodies.stiffness, self.bodies.damping, influence, self.bodies.mass @ influence]
        self.matrices = np.vstack([*fixed, self._mobility, self._links])
        self.constrain(np.zeros(n))

    def sliders(self):
        """Each slider's row, and the index of its element."""
        first = self.columns["ground.a"] + 2
        return [(row, (row["output"] - first) // 2) for row in self.rows if row["kind"] == kinds.SLIDER]

    def release(self, v):
        """Lets each slider that starts with a speed slide."""
        for row, i in self.sliders():
            row["mode"] = np.sign(self._links[i] @ v)

    def constrain(self, v):
        """Holds the stuck sliders with Lagrange multipliers. Returns `v` without any speed across them."""
        stuck = [i for row, i in self.sliders() if row["mode"] == 0]
        links = self._links[stuck]
        impulses = np.linalg.solve(links @ self._mobility @ links.T, links)
        free = np.eye(len(v)) - self._mobility @ links.T @ impulses
        forces = self._inertances[:, None] * self._links @ free @ self._mobility
        forces[stuck] = impulses @ self._mobility
        self.matrices[2 * len(v) + 2 :] = np.vstack([free @ self._mobility, forces])
        return free @ v

    def _inputs(self, name):
        sources = [self.columns[source] for source, target in self.case.wires if target.rpartition(".")[0] == name]
        return (sources + [self.columns["zero"]] * 3)[:3]

    def _add(self, kind, p=(), sizes=(), start=(0, 0, 0), **fields):
        row = np.zeros((), kinds.ROW)
        row["kind"], row["p"][: len(p)] = kind, p
        row["state"] = len(self.start) if sizes else 2 * len(self.bodies.names)
        for name, value in fields.items():
            row[name] = value
        self.start += start[: len(sizes)]
        self.sizes += sizes
        self._rows.append(row)
        return len(self._rows) - 1

    def _add_signal(self, name, block):
        size, time, given = self.case.sizes[name], self.case.time, block.parameters

        def add(*arguments):
            return self._add(*arguments, inputs=self._inputs(name), output=self.columns[f"{name}.y"])

        match block.kind:
            case "Source" | "Pulse" | "Step":
                self.sources[add(kinds.SOURCE)] = given.get("signal", block)
            case "Delay":
                self.delays[add(kinds.DELAY, [block.seconds], [size * time])] = size
            case "SampleHold":  # Each sampled block is its period, then A, B, C, D and its first state.
                self.sampled[add(kinds.HELD)] = block.period, 0, 0, 0, 1, 0
            case "UnitDelay":
                self.sampled[add(kinds.HELD)] = block.period, 0, 1, 1, 0, block.y0
            case "DiscreteStateSpace":
                matrices = block.A[0][0], block.B[0][0], block.C[0][0], block.D
                self.sampled[add(kinds.HELD)] = block.period, *matrices, block.x0
            case "Gain" | "Sum":
                add(kinds.SUM, np.atleast_1d(given.get("k", given.get("weights"))))
            case "Product":
                add(kinds.PRODUCT)
            case "Saturation" | "DeadZone":
                add(kinds.CLIP if block.kind == "Saturation" else kinds.DEAD_ZONE, [block.low, block.high])
            case "Lookup":
                add(kinds.LOOKUP, block.points + block.values)
            case "Switch":
                add(kinds.SWITCH, [block.threshold, block.hysteresis])
            case "Integrator":
                add(kinds.LINEAR, [0, 0, 0, 0, 1, 0, 1, 0, 0], [size * time] * 2, [block.y0, 0])
            case "StateSpace":
                add(kinds.LINEAR, [*np.ravel(block.A), *np.ravel(block.B), *block.C[0], block.D], [size] * 2, block.x0)
            case "TransferFunction":
                add(kinds.LINEAR, _realised(block.numerator, block.denominator), [size] * 2)
            case "PID":
                limits = given.get("low", -np.inf), given.get("high", np.inf)
                add(kinds.PID, [block.kp, block.ki, block.kd, block.lag, *limits], [size] * 2)
            case _:
                raise NotImplementedError(block.kind)

    def _add_part(self, part, **fields):
        if part.kind != "Series":
            kind, p, sizes = self._law(part)
            if kind == kinds.DASHPOT and p[1] < 1:
                kind, p = kinds.SLIDER, [*p, self.shift]
            self._add(kind, p, sizes, **fields)
            return
        laws = [self._law(inner) for inner in part.parts]
        k = min(_stiffness(inner, self.case.length) for inner in part.parts)
        force = k * self.case.length / 10
        self._add(kinds.SERIES, [k], [force], parts=len(laws), **fields)
        for kind, p, sizes in laws:
            self._add(kind, p, [self.case.length / 10, *(sizes or [force])], state=len(self.start) + 1)

    def _law(self, part):
        """The kind of row, its parameters, and the typical sizes of its states."""
        given, length, time = part.parameters, self.case.length, self.case.time
        match part.kind, *(inner.kind for inner in part.parts):
            case ("Spring" | "Duffing",):
                return kinds.ELASTIC, [part.k, given.get("k3", 0)], []
            case ("Inerter",):  # Its force comes from the mass matrix.
                return kinds.ELASTIC, [0, 0], []
            case ("PiecewiseLinear",):
                return kinds.TABLE, part.displacements + part.forces, []
            case ("Gap",):
                low = -np.inf if part.side == "tension" else -part.gap
                high = np.inf if part.side == "compression" else part.gap
                return kinds.GAP, [part.k, part.exponent, low, high, part.c], []
            case ("Bilinear",):
                return kinds.BILINEAR, [part.k, part.fy, part.hardening], [part.fy]
            case ("BoucWen",):
                strength = (part.eta / (part.beta + part.gamma)) ** (1 / part.n)
                return kinds.BOUC_WEN, [part.k, part.eta, part.beta, part.gamma, part.n], [strength]
            case ("DegradingBoucWen",):
                names = "k fy hardening n strength_loss stiffness_loss pinching"
                return kinds.DEGRADING, [given[name] for name in names.split()], [part.fy, 1]
            case ("Dahl",):
                return kinds.DAHL, [part.k, part.friction], [part.friction]
            case ("LuGre",):
                names = "k friction static stribeck bristle_damping c"
                return kinds.LUGRE, [given[name] for name in names.split()], [part.friction]
            case ("Maxwell" | "Viscous",) if "k" in given:
                exponent = given.get("exponent", 1)
                return kinds.RELAXING, [part.c, exponent, part.k], [part.c * (length / time) ** exponent]
            case ("Damper" | "Viscous",):
                return kinds.DASHPOT, [part.c, given.get("exponent", 1)], []
            case ("Coulomb",):
                return kinds.SLIDER, [part.friction, 0, 0], []
            case "Parallel", "Spring", "Damper":
                return kinds.DASHPOT, [part.parts[1].c, 1, 0, part.parts[0].k], []
            case "Parallel", "Inerter", "Damper":
                return kinds.FLYWHEEL, [part.parts[1].c, part.parts[0].b], [length / time]
            case ("Actuator",):
                return kinds.ACTUATOR, [part.lag or 0, part.limit or np.inf], [self.case.units["force"] / 100]
            case ("MRDamper",):
                names = "c0_a c0_b c1_a c1_b alpha_a alpha_b k0 k1 gamma beta A n eta x0"
                return kinds.MR_DAMPER, [given[name] for name in names.split()], [length, length, 1]
        raise NotImplementedError(part.kind)


def _stiffness(part, length):
    """Roughly the stiffness of a part, or infinity if it has none."""
    if part.kind == "PiecewiseLinear":
        return part.forces[1] / part.displacements[1]
    return part.parameters.get("k", np.inf) * (length ** (part.exponent - 1) if part.kind == "Gap" else 1)


def _realised(numerator, denominator):
    """A, B, C and D of a lag, or of a monic second-order filter, with states of the input's size."""
    if len(denominator) == 2:
        return [-denominator[1] / denominator[0], 0, 0, 0, 1 / denominator[0], 0, numerator[0], 0, 0]
    (b2, b1, b0), (_, a1, a0) = [0, 0, *numerator][-3:], denominator
    rate = a0**0.5
    return [0, rate, -rate, -a1, 0, rate, b0 / a0 - b2, (b1 - b2 * a1) / rate, b2]
