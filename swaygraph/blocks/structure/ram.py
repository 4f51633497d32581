"""A point whose motion is imposed."""

from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.laws.expression import parameter
from swaygraph.signals.waveform import Pieces, Waveform


class Polynomials(Waveform):
    """Row i holds the coefficients, in rising powers of the time since start + i dt, of one piece."""

    def __init__(self, coefficients: np.ndarray, dt: float, start: float = 0.0) -> None:
        self._pieces = Pieces(start, start + dt * len(coefficients), dt, coefficients)

    @property
    def pieces(self) -> Pieces:
        return self._pieces

    @property
    def spacing(self) -> float:
        return self._pieces.width

    def derivative(self) -> "Polynomials":
        slopes = np.polynomial.polynomial.polyder(self._pieces.coefficients, axis=1)
        return Polynomials(slopes, self.spacing, self._pieces.start)


class Ram(Block):
    """x = scale path(t), whatever the load. The path is one `Polynomials`, or a tuple of them that are added.

    A `velocity`, which is such a tuple, takes the place of the path's slope in v and a.
    """

    path: Any
    scale: float = 1.0
    velocity: Any = ()

    inputs = ()
    outputs = ("x", "v", "a")
    nodes = ("",)

    @property
    def kind(self) -> Any:
        return Ram, id(self.path), id(self.velocity)

    def lower(self, group: Group, ports: Ports) -> Ports:
        ports, terms = {"_restoring": group.combine("force")}, self.path if type(self.path) is tuple else (self.path,)
        for port in self.outputs:
            sources = [group.circuit.source(group.names[0], port, term) for term in terms]
            ports[port] = group.scaled(port, group.combine(port, *((each, 1) for each in sources)), parameter("scale"))
            terms = self.velocity if port == "x" and self.velocity else tuple(term.derivative() for term in terms)
        return ports | {"a_abs": ports["a"]}
