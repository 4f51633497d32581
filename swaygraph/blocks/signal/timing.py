"""Blocks that depend on time itself."""

from typing import Annotated, Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ports
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import NonNegative
from swaygraph.signals.waveform import Waveform, waveform


class Source(Block):
    """y = signal(t), for any `Signal`, `Sine` or other waveform."""

    signal: Annotated[Waveform, waveform]

    inputs = ()

    def lower(self, group: Group, ports: Ports) -> Ports:
        return {"y": np.concatenate([group.circuit.source(name, "y", self.signal) for name in group.names])}


class Delay(Block):
    """y(t) = u(t - seconds), and zero until then."""

    seconds: NonNegative

    @property
    def kind(self) -> Any:
        return Delay, self.seconds == 0

    def lower(self, group: Group, ports: Ports) -> Ports:
        if self.seconds == 0:
            return ports | {"y": ports["u"]}
        seconds = np.array([vars(block)["seconds"] for block in group.blocks])
        return ports | {"y": group.circuit.delay(group.names, "y", ports["u"], seconds)}
