"""A point whose motion is imposed."""

from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.signals.waveform import Pieces, Waveform


class Polynomials(Waveform):
    """Row i holds the coefficients, in rising powers of the time since i dt, of one piece."""

    def __init__(self, coefficients: np.ndarray, dt: float) -> None:
        self._pieces = Pieces(0.0, dt * len(coefficients), dt, coefficients)

    @property
    def pieces(self) -> Pieces:
        return self._pieces

    @property
    def spacing(self) -> float:
        return self._pieces.width

    def derivative(self) -> "Polynomials":
        return Polynomials(np.polynomial.polynomial.polyder(self._pieces.coefficients, axis=1), self.spacing)


class Ram(Block):
    """x = scale path(t), whatever the load."""

    path: Any
    scale: float = 1.0

    inputs = ()
    outputs = ("x", "v", "a")
    nodes = ("",)

    @property
    def kind(self) -> Any:
        return Ram, id(self.path)

    def lower(self, group: Group, ports: Ports) -> Ports:
        ports, path = {"_restoring": group.combine("force")}, self.path
        for port in self.outputs:
            ports[port] = group.combine(port, (group.circuit.source(group.names[0], port, path), group["scale"]))
            path = path.derivative()
        return ports | {"a_abs": ports["a"]}
