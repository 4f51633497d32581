"""What drives a run: the waveform of each source, the duration and the output spacing."""

import copy
import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.signal.sources import Constant
from swaygraph.errors import Code, Error, number
from swaygraph.signals.waveform import Pieces, Waveform, waveform
from swaygraph.solvers.driver import sources
from swaygraph.solvers.driver.timeline import Timeline, timeline
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.snapshot import Snapshot

_STEPS_A_WAVE = 8


def forced(forces: Any) -> tuple[str, ...]:
    """The names that a `forces=` argument acts on."""
    if forces is not None and not isinstance(forces, Mapping):
        raise Error("forces must map a mass's name to a signal, as in forces={'floor1': Sine(1, 2, 10)}.")
    return tuple(forces or ())


def nothing_moves() -> Error:
    return Error(
        "Nothing moves: the run has no input and no initial motion. Give ",
        Code("ground="),
        ", ",
        Code("forces="),
        ", or x0 or v0.",
    )


class Loading:
    sample: float | None
    """The finest input's spacing."""
    settings = np.zeros(0)
    """The part of the work array that holds the plan's settings, if it has any."""
    _echoes: Sequence[Pieces] = ()
    """Sources as delays hand them on. Steps end on their joints, where a change of the samples would make a kink."""

    def __init__(
        self,
        plan: Plan,
        snapshot: Snapshot,
        ground: Any,
        forces: Any,
        duration: float | None,
        dt: float | None,
        tail: float = 0.0,
        inputs: Mapping[str, Waveform] | None = None,
    ) -> None:
        """The run goes on from `snapshot`. `tail` adds free vibration, and `inputs` feed a plan's open ports."""
        self.plan, self.snapshot, self.start, self.first = plan, snapshot, snapshot.values, snapshot.time
        self.surveyed = False
        self.noise = (0.0, 0.0)
        """Where a slider may stick, the displacement and the speed below which motion is rounding noise."""
        self.ground: dict[str, Waveform] = directions(ground)
        self.forces = {name: waveform(signal, f"forces[{name!r}]") for name, signal in (forces or {}).items()}
        slots = plan.circuit.sources.values()
        for direction in self.ground:
            plan.lowered.check_shaken(direction)
        given = {"ground": self.ground, "force": self.forces, "input": inputs or {}}
        self._own, self.sample, self.curved, self.held = list[Pieces](), None, False, False
        for slot in slots:
            signal = given[slot[0]].get(slot[1]) if isinstance(slot, tuple) else slot
            self._own.append(pieces := sources.SILENCE if signal is None else signal.pieces)
            self.curved, self.held = self.curved or pieces.curved, self.held or pieces.held
            if signal is not None and (spacing := signal.spacing):
                self.sample = min(spacing, self.sample or spacing)
        self._origins = self._find_origins(again=duration is None) if self.first else [0.0] * len(slots)
        self.sources = [*map(_shifted, self._own, self._origins)] if self.first else self._own
        """What each source of the circuit follows."""
        self.pieces = [pieces for pieces in self.sources if pieces is not sources.SILENCE]
        self.still = not self.pieces and snapshot.origins is None and not plan.moves
        if duration is None:
            duration = max([0.0, *[each.end - self.first for each in self.pieces if each.end < math.inf]])
            if duration <= 0:
                endless = Error("No input sets the length of this run. Give ", Code("duration="), ", in seconds.")
                raise nothing_moves() if self.still else endless
        self.loaded = loaded = number(duration, "duration", above=0)
        self.duration, self.earliest = loaded + tail, 1e-9 * loaded
        for time, problem in plan.circuit.jumps:
            if self.first < time < self.first + loaded * (1 - 1e-9) or (time < 0 and snapshot.origins is None):
                raise Error(problem)
        if tail:
            stops = [isinstance(s, tuple) and not isinstance(given[s[0]].get(s[1]), Constant) for s in slots]
            self.sources = [_until(each, self.first + loaded, applied) for each, applied in zip(self.sources, stops)]
            self.pieces = [pieces for pieces in self.sources if pieces is not sources.SILENCE]
        self.dt = self.sample if dt is None else number(dt, "dt", above=0)
        if dt is not None and dt > self.duration * (1 + 1e-12):
            raise Error(
                Code("dt", name="spacing"),
                f" is {dt:g} s, longer than the run of {self.duration:g} s. It is the output spacing.",
            )
        self.table = (
            sources.row(self.sources[0])
            if len(slots) == 1
            else np.concatenate([sources.NO_ROWS, *map(sources.row, self.sources)])
        )
        self.factors = _ones(len(slots))

    def _find_origins(self, again: bool) -> list[float]:
        """An input that was acting goes on, and any other starts now. So does one that is over, to act `again`."""
        known = self.snapshot.origins or {}
        origins = [known.get(key, self.first) for key in self._keys()]
        acting = [(each.end + origin) for each, origin in zip(self._own, origins) if each is not sources.SILENCE]
        if again and not any(self.first * (1 + 1e-12) < end < math.inf for end in acting):
            slots = self.plan.circuit.sources.values()
            return [
                self.first if isinstance(slot, tuple) and each.end < math.inf else origin
                for slot, each, origin in zip(slots, self._own, origins)
            ]
        return origins

    def shifted(self, pieces: Pieces) -> Pieces:
        """One of the inputs, on the run's clock."""
        return _shifted(pieces, self._origins[self._own.index(pieces)]) if pieces in self._own else pieces

    def _keys(self) -> list[tuple[str, bytes]]:
        return [
            (self.plan.circuit.label(signal), each.digest) for signal, each in zip(self.plan.circuit.sources, self._own)
        ]

    @functools.cached_property
    def origins(self) -> dict[tuple[str, bytes], float]:
        """As in `Snapshot`."""
        return dict(zip(self._keys(), self._origins))

    @property
    def end(self) -> float:
        return self.first + self.duration

    @functools.cached_property
    def calm(self) -> float:
        """The time from which no wave or delay limits the length of a step."""
        ends = [pieces.end for pieces in self.pieces if pieces.shortest_period < math.inf]
        return math.inf if self.plan.delays else max(ends, default=0.0)

    def on(self, plan: Plan, snapshot: Snapshot) -> "Loading":
        """The same loading, for another plan of the same model."""
        other = copy.copy(self)
        other.plan, other.snapshot, other.start, other.noise = plan, snapshot, snapshot.values, (0.0, 0.0)
        other.surveyed = False
        return other

    def varied(self, start: np.ndarray, settings: np.ndarray, pieces: Mapping[int, Pieces]) -> "Loading":
        """With another start and other settings, and other samples in the sources at some positions."""
        other = copy.copy(self)
        other.start, other.settings = start, settings
        if pieces:
            other.sources = [pieces.get(i, each) for i, each in enumerate(self.sources)]
            other.table = np.concatenate([*map(sources.row, other.sources)])
            other._echoes = [_shifted(each, delay) for each in pieces.values() for delay in self.plan.delays]
        return other

    def nudged(self, factor: float) -> "Loading":
        """With every source and the initial state `factor` times as large, as the solver sees them."""
        other = copy.copy(self)
        other.factors, other.start = self.factors * factor, self.start * factor
        return other

    def timeline(self, checked: bool) -> Timeline:
        joined = [*self.pieces, *self._echoes] if self._echoes else self.pieces
        return timeline(joined, self.first, self.end, self.dt, self.plan.periods, self.plan.delays, checked)

    def longest_step(self, chosen: Pass, timeline: Timeline) -> float:
        """The fixed step or, with a tolerance, the longest that can miss neither a wave nor a delay."""
        if chosen.even and timeline.spacing and timeline.checked:
            step = timeline.spacing
        elif chosen.tolerance:
            step = min([self.duration, *(pieces.shortest_period / _STEPS_A_WAVE for pieces in self.pieces)])
        else:
            step = self.sample or self.dt or self.duration
        return min((step / max(chosen.substeps, 1), *self.plan.delays[:1]))


@functools.lru_cache(maxsize=16)
def _ones(count: int) -> np.ndarray:
    return np.ones(count)


def _shifted(pieces: Pieces, origin: float) -> Pieces:
    if not origin or pieces is sources.SILENCE:
        return pieces
    return dataclasses.replace(pieces, start=pieces.start + origin, end=pieces.end + origin)


def _until(pieces: Pieces, time: float, applied: bool) -> Pieces:
    """A source that stops at `time`, for free vibration. One that ends level stays on, unless it is `applied`."""
    lasting = not applied and pieces.end == math.inf and pieces.coefficients[-1].any()
    if pieces.start >= time:
        return sources.SILENCE
    if lasting or pieces.end <= time or pieces is sources.SILENCE:
        return pieces
    count = math.ceil((time - pieces.start) / pieces.width)
    return dataclasses.replace(pieces, end=time, coefficients=pieces.coefficients[:count], last=None)


def directions(ground: Any) -> dict[str, Waveform]:
    if isinstance(ground, Mapping):
        return {direction: waveform(signal, f"ground[{direction!r}]") for direction, signal in ground.items()}
    if isinstance(ground, list | tuple) and ground and isinstance(ground[0], Waveform):
        raise Error("ground is a list. Use sweep for a suite of records, or {'x': ..., 'y': ...} for two directions.")
    return {} if ground is None else {"x": waveform(ground, "ground")}
