"""The loadings of a study: one, or a suite of records."""

import contextlib
import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Code, Error, number
from swaygraph.graphs.model import Model
from swaygraph.signals.waveform import Waveform
from swaygraph.simulation.cases import Drive
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.reduction import quickest_plan
from swaygraph.simulation.simulate import drawing_step
from swaygraph.solvers.loading import Loading, forced


def members(ground: Any) -> dict[Any, Any] | None:
    """The ground motions of a suite by their labels; None if `ground` is one motion, perhaps in several directions."""
    if isinstance(ground, Mapping):
        return None if any(key in ("x", "y", "z") for key in ground) else dict(ground)
    if isinstance(ground, Waveform | str) or not isinstance(ground, Iterable):
        return None
    if isinstance(ground, np.ndarray) and ground.dtype != object:
        return None
    return dict(enumerate(ground))


class Suite:
    """`drives` holds a loading for each record. `labels` is None where no list was given, and there is one."""

    def __init__(self, model: Model, ground: Any, forces: Any, duration: Any, dt: Any, tail: float) -> None:
        motions, several = members(ground), isinstance(forces, list | tuple)
        if motions is None:
            self.labels = list(range(len(forces))) if several else None
        else:
            self.labels = list(motions)
        size = 1 if self.labels is None else len(self.labels)
        grounds, loads = (
            [ground] * size if motions is None else motions.values(),
            forces if several else [forces] * size,
        )
        if not size:
            raise Error(
                "The list of records is empty. Give at least one in ", Code("ground="), " or ", Code("forces="), "."
            )
        if len(loads) != size:
            raise Error(
                f"ground has {size} records and forces {len(loads)}. Give a set of forces for each, or just one."
            )
        tail = number(tail, "tail", least=0)
        self.drives = [Drive(motion, load, duration, dt, tail) for motion, load in zip(grounds, loads)]
        self.names = [getattr(motion, "name", "") for motion in grounds]
        self.plan = quickest_plan(model, tuple(dict.fromkeys(name for load in loads for name in forced(load))))
        self._load()

    def _load(self) -> None:
        self.loadings = [self._loading(i) for i in range(len(self.drives))]
        self.steps = np.array([each.duration / each.sample if each.sample else 2000 for each in self.loadings])
        """About how many steps each takes."""

    def _loading(self, index: int) -> Loading:
        try:
            return loading_for(self.plan, *self.drives[index])
        except Error as error:
            raise Error(f"Record {self.labels[index]!r}: " if self.labels else "", error) from None

    def _with(self, drives: list[Drive]) -> "Suite":
        other = copy.copy(self)
        other.drives = drives
        other._load()
        return other

    def with_tails(self, seconds: Iterable[float]) -> "Suite":
        drives = [drive._replace(tail=tail) for drive, tail in zip(self.drives, seconds, strict=True)]
        return self._with(drives)

    def drawing_steps(self, model: Model, scale: float, swept: Sequence[tuple[str, np.ndarray]]) -> list[float]:
        """Each record's output spacing. Where it has none, one that suits the quickest of the cases.

        That case is sought by taking each parameter in turn to whichever of its extremes needs the finer spacing.
        """

        def spacing(trial: Model, drive: Drive) -> float:
            try:
                loading = loading_for(quickest_plan(trial, tuple(self.plan.forced)), *drive.scaled(scale))
                return min(drawing_step(loading, every_cycle=True), loading.duration)
            except Error:  # the case gets a status of its own
                return math.inf

        def finest(drive: Drive, loading: Loading) -> float:
            found, quickest = spacing(model, drive), model
            for name, values in swept:
                trials = []
                for value in {float(values.min()), float(values.max())}:
                    with contextlib.suppress(Error):
                        trials.append((spacing(trial := quickest.with_parameters({name: value}), drive), trial))
                found, quickest = min(trials, key=lambda each: each[0], default=(found, quickest))
            return min(found, loading.duration / 1000)

        return [loading.dt or finest(drive, loading) for drive, loading in zip(self.drives, self.loadings)]

    def with_steps(self, steps: Iterable[float]) -> "Suite":
        drives = [
            drive if loading.dt else drive._replace(dt=dt)
            for drive, loading, dt in zip(self.drives, self.loadings, steps)
        ]
        return self._with(drives)

    def output_times(self) -> list[np.ndarray]:
        """Each record's output times, which from now on are the same in all its cases."""
        for i, loading in enumerate(self.loadings):
            loading.dt = loading.dt or drawing_step(loading)
            self.drives[i] = self.drives[i]._replace(dt=min(loading.dt, loading.duration))
        return [loading.timeline(checked=False).outputs for loading in self.loadings]
