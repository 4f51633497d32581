"""Simple sources. Each is a block with the output `y`, and also a signal for `ground=` and `forces=`."""

import functools
import math
from typing import Annotated, ClassVar, Self

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import NonNegative, Positive
from swaygraph.errors import Error, count, number
from swaygraph.laws.expression import parameter
from swaygraph.signals.waveform import EDGE, Pieces, Waveform, sample_count


class Generator(Block, Waveform):
    """A source that is proportional to the parameter named by `size`."""

    inputs = ()
    size: ClassVar[str] = "height"

    def scaled(self, factor: float) -> Self:
        return self.replace({self.size: number(factor, "scaled: factor") * getattr(self, self.size)})

    def lower(self, group: Group, ports: Ports) -> Ports:
        shapes = [block.replace({self.size: 1.0}) for block in group.blocks]
        units = [group.circuit.source(name, "y", shape) for name, shape in zip(group.names, shapes)]  # type: ignore[arg-type]
        return {"y": group.scaled("y", np.concatenate(units), parameter(self.size))}


class Constant(Generator):
    """y = value."""

    value: float

    size = "value"

    @functools.cached_property
    def pieces(self) -> Pieces:  # type: ignore[override]
        return Pieces(0.0, math.inf, 1.0, np.array([[self.value]]))


class Step(Generator):
    """y = height from `start` on, and zero before."""

    height: float = 1.0
    start: NonNegative = 0.0

    @functools.cached_property
    def pieces(self) -> Pieces:  # type: ignore[override]
        return Pieces(self.start, math.inf, self.start or 1.0, np.array([[self.height]]))


class Pulse(Generator):
    """y = height for `width` seconds from `start`, and zero otherwise."""

    height: float
    width: Positive
    start: NonNegative = 0.0

    @functools.cached_property
    def pieces(self) -> Pieces:  # type: ignore[override]
        return Pieces(self.start, math.inf, self.width, np.array([[self.height], [0.0]]))


class Noise(Generator):
    """Independent Gaussian values with the standard deviation |std|, each held for `dt`, until `duration`."""

    std: float
    dt: Positive
    duration: Positive
    seed: Annotated[int, functools.partial(count, least=0)] = 0

    size = "std"

    def check(self) -> None:
        sample_count(self.duration / self.dt, "Noise", "Use a larger dt or a shorter duration.")

    def lower(self, group: Group, ports: Ports) -> Ports:
        ports, circuit = super().lower(group, ports), group.circuit
        owners: dict[int, str] = {}
        for signal, source in circuit.sources.items():
            name = circuit.owner(signal)[0]
            if isinstance(source, Noise) and owners.setdefault(source.seed, name) != name:
                raise Error(
                    f"{owners[source.seed]} and {name} both have seed={source.seed}, so their noise would be the same. "
                    "Give each its own seed, or wire one block to both places."
                )
        return ports

    @property
    def spacing(self) -> float:
        return min(self.dt, self.duration)

    @functools.cached_property
    def pieces(self) -> Pieces:  # type: ignore[override]
        shape = max(1, math.ceil(self.duration / self.dt - EDGE)), 1
        return Pieces(0.0, self.duration, self.dt, self.std * np.random.default_rng(self.seed).standard_normal(shape))
