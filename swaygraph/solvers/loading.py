"""What drives a run: the waveform of each source, the duration and the output spacing."""

import copy
import dataclasses
import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from swaygraph.blocks.signal.sources import Constant
from swaygraph.errors import Error, number
from swaygraph.signals.waveform import Pieces, Waveform, waveform
from swaygraph.solvers.driver import sources
from swaygraph.solvers.driver.timeline import Timeline, timeline
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.plan import Plan

_STEPS_A_WAVE = 8
_SMALL = 32  # states
_STIFF = 4  # radians for each sample


def forced(forces: Any) -> tuple[str, ...]:
    """The names that a `forces=` argument acts on."""
    if forces is not None and not isinstance(forces, Mapping):
        raise Error("forces must map a mass's name to a signal, as in forces={'floor1': Sine(1, 2, 10)}.")
    return tuple(forces or ())


def nothing_moves() -> Error:
    return Error("Nothing moves: the run has no input and no initial motion. Give ground=, forces=, or x0 or v0.")


class Loading:
    def __init__(
        self, plan: Plan, ground: Any, forces: Any, duration: float | None, dt: float | None, tail: float = 0.0
    ) -> None:
        self.plan, self.start, self.surveyed = plan, plan.start, False
        self.noise = (0.0, 0.0)
        """Where a slider may stick, the displacement and the speed below which motion is rounding noise."""
        self.ground: dict[str, Waveform] = _directions(ground)
        self.forces = {name: waveform(signal, f"forces[{name!r}]") for name, signal in (forces or {}).items()}
        slots = plan.circuit.sources.values()
        for direction in self.ground:
            if direction not in plan.lowered.shakes:
                felt = ", ".join(f"{way!r}: ..." for way in sorted(plan.lowered.shakes))
                remedy = f"Give ground={{{felt}}}." if felt else "Add a Mass, or wire 'ground.a' to an input."
                raise Error(f"ground: no block of this model moves in direction {direction!r}. {remedy}")
            if problem := plan.lowered.shakes[direction]:
                raise Error(problem)
        given = {"ground": self.ground, "force": self.forces}
        signals = [given[slot[0]].get(slot[1]) if isinstance(slot, tuple) else slot for slot in slots]
        active = [signal for signal in signals if signal is not None]
        self.still = not active and not plan.moves
        if self.still and duration is None:
            raise nothing_moves()
        if duration is None:
            duration = max((signal.pieces.end for signal in active if signal.pieces.end < math.inf), default=None)
            if duration is None:
                raise Error("No input sets the length of this run. Give duration=, in seconds.")
        self.loaded = loaded = number(duration, "duration", above=0)
        self.duration, self.earliest = loaded + tail, 1e-9 * loaded
        self.sources = [sources.SILENCE if signal is None else signal.pieces for signal in signals]
        """What each source of the circuit follows."""
        if tail:
            stops = [
                isinstance(slot, tuple) and not isinstance(signal, Constant) for slot, signal in zip(slots, signals)
            ]
            self.sources = [_until(each, loaded, applied) for each, applied in zip(self.sources, stops)]
        self.pieces = [pieces for pieces in self.sources if pieces is not sources.SILENCE]
        self.sample = min((signal.spacing for signal in active if signal.spacing), default=None)
        """The finest input's spacing."""
        self.dt = self.sample if dt is None else number(dt, "dt", above=0)
        if dt is not None and dt > self.duration * (1 + 1e-12):
            raise Error(f"dt is {dt:g} s, longer than the run of {self.duration:g} s. It is the output spacing.")
        self.table = np.array([*map(sources.row, self.sources)])
        self.curved = any(
            pieces.smooth or len(pieces.tones) or pieces.coefficients.shape[1] > 2 for pieces in self.pieces
        )

    @functools.cached_property
    def calm(self) -> float:
        """The time from which no wave or delay limits the length of a step."""
        ends = [pieces.end for pieces in self.pieces if pieces.shortest_period < math.inf]
        return math.inf if self.plan.delays else max(ends, default=0.0)

    def nudged(self, factor: float) -> "Loading":
        """With every source and the initial state `factor` times as large, as the solver sees them."""
        other = copy.copy(self)
        other.table, other.start = self.table.copy(), self.start * factor
        other.table[:, sources.SCALE] *= factor
        return other

    def timeline(self, checked: bool) -> Timeline:
        return timeline(self.pieces, self.duration, self.dt, self.plan.periods, self.plan.delays, checked)

    def multistep(self, timeline: Timeline, case: int = 0) -> str | None:
        """The multistep method that the default solver tries first: the one that was fastest on such models."""
        plan, small = self.plan, self.plan.layout.moving <= _SMALL
        if self.curved or not timeline.spacing or not plan.strides or plan.circuit.dashpots or plan.circuit.kinks:
            return None
        if plan.smooth:
            worthwhile = plan.layout.moving <= 4 * _SMALL or plan.rate_bound * timeline.spacing > 10 * _STIFF
            return "exponential" if worthwhile and plan.linear else None
        if small and plan.linear and plan.linear.fastest[case] * timeline.spacing > _STIFF:
            return "exponential"
        held = any(len(pieces.coefficients) > 1 == pieces.coefficients.shape[1] for pieces in self.pieces)
        return None if held or (small and plan.settles) else "adams"

    def longest_step(self, way: Pass, timeline: Timeline) -> float:
        """The fixed step or, with a tolerance, the longest that can miss neither a wave nor a delay."""
        if way.multistep and timeline.spacing and timeline.checks:
            step = timeline.spacing
        elif way.tolerance:
            step = min([self.duration, *(pieces.shortest_period / _STEPS_A_WAVE for pieces in self.pieces)])
        else:
            step = self.sample or self.dt or self.duration
        return min([step / way.substeps, *self.plan.delays[:1]])


def _until(pieces: Pieces, time: float, applied: bool) -> Pieces:
    """A source that stops at `time`, for free vibration. One that ends level stays on, unless it is `applied`."""
    lasting = not applied and pieces.end == math.inf and pieces.coefficients[-1].any()
    if pieces.start >= time:
        return sources.SILENCE
    if lasting or pieces.end <= time or pieces is sources.SILENCE:
        return pieces
    count = math.ceil((time - pieces.start) / pieces.width)
    return dataclasses.replace(pieces, end=time, coefficients=pieces.coefficients[:count], last=None)


def _directions(ground: Any) -> dict[str, Waveform]:
    if isinstance(ground, Mapping):
        return {direction: waveform(signal, f"ground[{direction!r}]") for direction, signal in ground.items()}
    if isinstance(ground, list | tuple) and ground and isinstance(ground[0], Waveform):
        raise Error("ground is a list. Use sweep for a suite of records, or {'x': ..., 'y': ...} for two directions.")
    return {} if ground is None else {"x": waveform(ground, "ground")}
