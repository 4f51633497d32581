"""Learners for hysteretic specimens: an analytic element, a learned one with memory, or both."""

from collections.abc import Sequence
from typing import Any

from swaygraph.blocks.elements.boucwen import BoucWen
from swaygraph.identification.fitting.analytic import fitted
from swaygraph.identification.fitting.learned import train_memory
from swaygraph.identification.fitting.request import requested, storable
from swaygraph.identification.learners.base import Doubting, Result
from swaygraph.signals.measurement import Measurement


class Analytic(Doubting):
    """Fits `block`, which is anything that `fit` takes."""

    block: Any

    memory = True

    def __post_init__(self) -> None:
        vars(self)["block"] = storable(requested(self.block))

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        return [Result.of(fitted(self.block, data, seed=seed)[0])]


class Memory(Doubting):
    """Trains a `MemoryNetwork`; the settings are those of `train_memory`."""

    loops: int = 3
    hidden: int | None = None
    relaxations: int = 1
    rate_dependent: bool | None = None
    symmetric: bool | None = None
    damage: bool | None = False
    members: int = 2
    steps: int | None = None

    memory = True

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        fit = train_memory(data, **self.settings(), check_sign=False, seed=seed, progress=False)
        return [Result.of(fit, free_form=True)]


class Grey(Memory):
    """Fits `base`, and trains a `MemoryNetwork` on what remains. The campaign may also keep the base alone."""

    base: Any = BoucWen

    def __post_init__(self) -> None:
        vars(self)["base"] = storable(requested(self.base))

    def results(self, data: Sequence[Measurement], seed: int) -> list[Result]:
        return [Result.of(fitted(self.base, data, seed=seed)[0]), *super().results(data, seed)]
