"""Blocks that act at regular ticks."""

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Latch, Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive


class Sampled(Block):
    """A block that acts at t = 0, `period`, 2 `period`, ... and holds its outputs in between.

    At a tick the law `output` gives the new outputs, which show at once, and then `update` gives the next states.
    Sampled blocks that feed each other act in the order of their wires; around a loop, each reads the values from
    just before the tick.
    """

    period: Positive

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, periods = group.circuit, np.array([vars(block)["period"] for block in group.blocks])
        ports = ports | {name: ids for name, (ids, _) in group.new_states().items()}
        for name, values in group.apply("update", self.states, ports).items():
            circuit.latches.append(Latch(ports[name], values, periods, visible=False))
        for name, values in group.apply("output", self.outputs, ports).items():
            ports[name], _ = circuit.state(group.names, name, (type(self), name))
            circuit.latches.append(Latch(ports[name], values, periods))
        return ports


class SampleHold(Sampled):
    """y = u at each tick, held until the next."""

    def output(self, u: float) -> float:
        return u
