"""The learner for a user's own module."""

from collections.abc import Sequence
from typing import Any

from swaygraph.errors import Code, caution
from swaygraph.identification.fitting.request import networks, requested, storable
from swaygraph.identification.learners.base import Doubting, Result
from swaygraph.signals.measurement import Measurement


class Module(Doubting):
    """Trains `block`, which is anything that `fit` takes and that holds a `Network`, from the given weights each time.

    A folder stores the networks as data. `classes` names the modules that they were made from.
    """

    block: Any
    classes: tuple[str, ...] = ()

    memory = True

    def __post_init__(self) -> None:
        vars(self)["block"] = storable(requested(self.block))
        vars(self)["classes"] = self.classes or self._present

    @property
    def _present(self) -> tuple[str, ...]:
        return tuple(type(block.module).__name__ for block in networks(self.block).values())

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        from swaygraph.identification.fitting.modules.element import trained

        if self._present != self.classes:
            caution(
                f"A folder holds no code, so the campaign trains the stored arrays of {', '.join(self.classes)} "
                "without any constraint of that class. Pass the module again, as ",
                Code("Campaign.open(folder, learner=)"),
                ".",
            )
        return [Result.of(trained(self.block, list(networks(self.block)), data, seed=seed))]
