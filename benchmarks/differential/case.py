"""A model and its loading as plain data, and the script that runs them in swaygraph."""

from dataclasses import dataclass, field

import numpy as np


class Block:
    """The call that makes a block or a signal, such as `Block("Spring", k=4)`. Its parameters are attributes."""

    def __init__(self, kind, *parts, **parameters):
        self.kind, self.parts = kind, parts
        self.parameters = {
            name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            for name, value in parameters.items()
        }
        vars(self).update(self.parameters)

    def __repr__(self):
        arguments = [*map(repr, self.parts), *(f"{name}={value!r}" for name, value in self.parameters.items())]
        return f"sg.{self.kind}({', '.join(arguments)})"


@dataclass
class Case:
    """`mass`, `length` and `time` are the typical sizes, in SI, that everything else is drawn around."""

    mass: float
    length: float
    time: float
    dt: float
    samples: int
    aligned: bool
    """Whether steps, ticks and delays are multiples of `dt`, so that they meet each other and the output times."""
    bodies: dict = field(default_factory=dict)
    elements: dict = field(default_factory=dict)
    ends: dict = field(default_factory=dict)
    signals: dict = field(default_factory=dict)
    sizes: dict = field(default_factory=dict)
    """The typical size of what each signal block reads."""
    wires: list = field(default_factory=list)
    ground: Block | None = None
    forces: dict = field(default_factory=dict)
    stiff: set = field(default_factory=set)
    """The very stiff elements, and the masses at their ends."""

    @property
    def duration(self):
        return self.dt * self.samples

    @property
    def units(self):
        """The typical size of each kind of port that is judged."""
        acceleration = self.length / self.time**2
        return {"x": self.length, "d": self.length, "a_abs": acceleration, "force": self.mass * acceleration}

    def may_join(self, *ends):
        """An element may join two coordinates only if the ground shakes both, or neither."""
        influence = self.bodies["frame"].influence if "frame" in self.bodies else []
        unshaken = {f"frame.dof{i + 1}" for i, share in enumerate(influence) if share == 0}
        return len({end in unshaken for end in ends if end != "ground"}) == 1

    def script(self):
        """Python that leaves the result in `run`. This very text is what the benchmark runs."""
        lines = ["import swaygraph as sg", "", "model = sg.Model()"]
        lines += [f"model.add({name!r}, {block})" for name, block in (self.bodies | self.signals).items()]
        lines += [f"model.add({name!r}, {block}, between={self.ends[name]})" for name, block in self.elements.items()]
        lines += [f"model.wire({source!r}, {target!r})" for source, target in self.wires]
        lines += [f"ground = {self.ground}", f"forces = {self.forces}"]
        lines += [f"run = sg.simulate(model, ground, forces, duration={self.duration!r}, dt={self.dt!r})"]
        return "\n".join(lines)
