"""What a relief valve takes away from a damper's force."""

from swaygraph.blocks.element import Element
from swaygraph.blocks.parameters import Positive
from swaygraph.laws.functions import clip


class Relief(Element):
    """The damping falls by c between `speed` and twice that. It is a part of a sum, beside the damper itself."""

    c: Positive
    speed: Positive

    def force(self, v: float) -> float:
        return self.c * (clip(v, -self.speed, self.speed) - clip(v, -2 * self.speed, 2 * self.speed))
