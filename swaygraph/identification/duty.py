"""`Duty`: what a device is for."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.actuator import Actuator
from swaygraph.blocks.elements.elastic import Spring
from swaygraph.blocks.signal.timing import Source
from swaygraph.errors import Code, Error, number, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.identification.freerun.force import free_run
from swaygraph.identification.freerun.motion import Motion
from swaygraph.identification.learners.base import Result, misfit
from swaygraph.identification.rigs import Response, needed_inputs
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.signal import Signal
from swaygraph.simulation.cases import Drive
from swaygraph.simulation.preload import loading_for
from swaygraph.simulation.routes import Routes
from swaygraph.simulation.simulate import drawing_step
from swaygraph.solvers.interrupts import Stopped
from swaygraph.solvers.loading import forced, nothing_moves
from swaygraph.solvers.methods import Auto
from swaygraph.solvers.plan import plan_for

MAX_RUNS = 200
_AT_REST = 1e-6  # of the largest stroke of all runs; less motion than this is none

Added = Sequence[np.ndarray]
"""For each run, a force that the device gives beyond its block's, at the times of `Duty.states`."""


class Duty:
    """The runs of a `model` in which its `element` must be right. It takes the place of a campaign's test set.

    `ground`, `forces` and `duration` are those of `simulate`. For several runs give a list as `ground` or `forces`, or
    as both; `ground` may also map names to records. The model's own element is only a first guess.
    """

    @strict
    def __init__(
        self, model: Model, element: str, ground: Any = None, forces: Any = None, duration: float | None = None
    ) -> None:
        self.model, self.element = as_model(model, "Duty").copy(), element
        if not isinstance(element, str):
            raise Error(f"Duty: element is the name of the device in the model, such as 'tmd', not {element!r:.60}.")
        if not isinstance(guess := self.model[element], Element):
            raise Error(
                f"Duty: {element!r} is a {type(guess).__name__}, not an element. Name the device to be learned.",
                block=element,
            )
        self.guess = guess
        self.ground, self.forces = _paired(ground, forces)
        self.duration = None if duration is None else number(duration, "Duty: duration", above=0)
        self._whole = self.model.locate(element)[0]
        try:
            self.with_block(guess if self.inputs else Spring(1.0))
        except Error as error:
            raise Error(
                f"Duty: the model may read only d, v and force of {element!r}, which any block has. ", error
            ) from None
        self._drives = [self._drive(*loads) for loads in zip(self.ground, self.forces)]

    def _drive(self, ground: Any, forces: Any) -> Drive:
        """With the output times fixed, so that runs with different blocks can be compared."""
        loading = loading_for(plan_for(self.model, forced(forces)), ground, forces, self.duration, None)
        if loading.still:
            raise nothing_moves()
        fine = drawing_step(loading, every_cycle=True)  # an input's own samples may be too few to show the response
        return Drive(ground, forces, self.duration, loading.dt if loading.dt and loading.dt <= 4 * fine else fine)

    def arguments(self) -> dict[str, Any]:
        """The keywords that build it again."""
        return {name: getattr(self, name) for name in ("model", "element", "ground", "forces", "duration")}

    @property
    def inputs(self) -> set[str]:
        """What the model feeds to the device, such as a voltage."""
        return set(needed_inputs(self.guess))

    @functools.cached_property
    def fed(self) -> dict[str, np.ndarray]:
        """The values of each of those in all runs, with the first guess."""
        runs = self.states(self.guess) if self.inputs else []
        return {name: np.concatenate([run.inputs[name] for run in runs]) for name in self.inputs}

    def with_block(self, block: Element) -> Model:
        """The model with this block as its device. Whatever fed an input of the guess feeds the input of that name."""
        if "." in self.element:
            return self.model.replace(self.element, block)
        own, model = f"{self.element}.", self.model.without(self.element)
        model.add(self.element, block, self.model.between[self.element])
        for source, target in self.model.wires:
            if target.startswith(own):
                for port in block.inputs:
                    if port.rpartition(".")[2] == target.rpartition(".")[2]:
                        model.wire(source, own + port)
            elif source.startswith(own):
                model.wire(source, target)
        return model

    def _with_force(self, model: Model, force: Signal) -> Model:
        """With a force that acts beside the device's own."""
        name = max(model, key=len)  # no block has a longer name, so these two are free
        model = model.copy().add(f"{name}_force", Source(force))
        model.add(f"{name}_actuator", Actuator(), model.flat().between[self._whole])
        return model.wire(f"{name}_force.y", f"{name}_actuator.command")

    def _histories(self, block: Element, ports: Sequence[str], added: Added = ()) -> list[list[np.ndarray]]:
        plain, names, found = self.with_block(block), [f"{self._whole}.{port}" for port in ports], []
        for drive, force in itertools.zip_longest(self._drives, added):
            model = plain if force is None else self._with_force(plain, Signal(force, drive.dt or 0.0))
            loading = loading_for(plan_for(model, forced(drive.forces)), *drive)
            solution = Routes(loading, Auto(rtol=5e-4)).to(names)  # a Run would warn of leaving the training range
            found.append([solution.values(solution.plan.signal(name)) for name in names])
        return found

    def states(self, block: Element) -> list[Response]:
        """What the device goes through in each run."""
        fed = {port.rpartition(".")[2]: port for port in block.inputs}
        histories = zip(self._histories(block, ("d", "v", "force", *fed.values())), self._drives)
        return [Response(d, v, f, drive.dt or 0.0, dict(zip(fed, rest))) for (d, v, f, *rest), drive in histories]

    def errors(self, block: Element, others: Sequence[Element], added: Sequence[Added] = ()) -> np.ndarray:
        """The NRMSE of the device's d with `block`, for each other block as the truth and each run."""
        own, found = [d for (d,) in self._histories(block, ["d"])], np.full((len(others), len(self._drives)), math.inf)
        least = _AT_REST * max(np.abs(d).max() for d in own) + 1e-12
        for row, other, forces in zip(found, others, added or itertools.repeat(())):
            try:
                true = [d for (d,) in self._histories(other, ["d"], forces)]
            except Stopped:
                raise
            except Error:
                continue
            row[:] = [math.sqrt(np.mean((a - b) ** 2)) / max(b.std(), least) for a, b in zip(own, true)]
        return found

    def choose(self, results: Sequence[Result], data: Sequence[Measurement]) -> Result:
        """The result that fits its data best. No test tells a preload from a sensor's offset, so the guess decides."""
        misfits = [misfit(result.block, data) for result in results]
        alike = [result for result, own in zip(results, misfits) if own <= min(misfits) * (1 + 1e-6) < math.inf]
        if not alike:
            raise Error("No block came out that gives a finite force on the measurements.")
        still = Motion(1.0, np.zeros(4), np.zeros(4), dict.fromkeys(self.inputs, np.zeros(4)), curved=False)
        pick = max if free_run(self.guess, still)[0] else min
        return pick(alike, key=lambda result: abs(free_run(result.block, still)[0]))

    def __repr__(self) -> str:
        return f"Duty({self.element!r} in a model of {len(self.model)} blocks, {len(self.ground)} run(s))"


def _paired(ground: Any, forces: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The ground motion and the forces of each run."""
    if isinstance(ground, Mapping) and not set(ground) <= set("xyz"):
        ground = list(ground.values())
    grounds, loads = (tuple(each) if isinstance(each, list | tuple) else (each,) for each in (ground, forces))
    runs = max(len(grounds), len(loads))
    if not (grounds and loads) or {len(grounds), len(loads)} - {1, runs}:
        raise Error(
            f"Duty: there are {len(grounds)} ground motions and {len(loads)} sets of forces. Give ",
            Code("ground="),
            " and ",
            Code("forces="),
            " one for each run, or one for all.",
        )
    if runs > MAX_RUNS:
        raise Error(f"Duty: there are {runs:,} runs, and the limit is {MAX_RUNS}. Keep the weakest and the strongest.")
    return grounds * (runs // len(grounds)), loads * (runs // len(loads))
