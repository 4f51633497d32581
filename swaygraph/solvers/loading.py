"""What drives a run: the waveform of each source, the duration and the output spacing."""

import copy
import dataclasses
import functools
import hashlib
import math
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from swaygraph.blocks.signal.sources import Constant
from swaygraph.errors import Code, Error, number
from swaygraph.signals.waveform import Pieces, Waveform, waveform
from swaygraph.solvers.driver import sources
from swaygraph.solvers.driver.timeline import Cadence, Timeline, cadences, timeline
from swaygraph.solvers.methods import Pass
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.snapshot import Snapshot

_digests: weakref.WeakKeyDictionary[Pieces, bytes] = weakref.WeakKeyDictionary()
_sizes: weakref.WeakKeyDictionary[Pieces, float] = weakref.WeakKeyDictionary()
_STEPS_A_WAVE = 8
_SMALL = 32  # states
_STIFF = 4  # radians for each sample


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


class Given(Waveform):
    """A waveform that is just these pieces."""

    def __init__(self, pieces: Pieces, spacing: float | None = None) -> None:
        self._pieces, self._spacing = pieces, spacing

    @property
    def pieces(self) -> Pieces:
        return self._pieces

    @property
    def spacing(self) -> float | None:
        return self._spacing


class Loading:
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
            if direction not in plan.lowered.shakes:
                felt = ", ".join(f"{way!r}: ..." for way in sorted(plan.lowered.shakes))
                remedy = f"Give ground={{{felt}}}." if felt else "Add a Mass, or wire 'ground.a' to an input."
                raise Error(f"ground: no block of this model moves in direction {direction!r}. {remedy}")
            if problem := plan.lowered.shakes[direction]:
                raise Error(problem)
        given = {"ground": self.ground, "force": self.forces, "input": inputs or {}}
        signals = [given[slot[0]].get(slot[1]) if isinstance(slot, tuple) else slot for slot in slots]
        active = [signal for signal in signals if signal is not None]
        self.still = not active and not plan.moves and snapshot.origins is None
        if self.still and duration is None:
            raise nothing_moves()
        self._own = [sources.SILENCE if signal is None else signal.pieces for signal in signals]
        self._origins = self._find_origins(again=duration is None) if self.first else [0.0] * len(signals)
        self.sources = [*map(_shifted, self._own, self._origins)] if self.first else self._own
        """What each source of the circuit follows."""
        if duration is None:
            ends = [each.end - self.first for each in self.sources if each is not sources.SILENCE]
            duration = max([end for end in ends if end < math.inf], default=0.0)
            if duration <= 0:
                raise Error("No input sets the length of this run. Give ", Code("duration="), ", in seconds.")
        self.loaded = loaded = number(duration, "duration", above=0)
        self.duration, self.earliest = loaded + tail, 1e-9 * loaded
        if tail:
            stops = [
                isinstance(slot, tuple) and not isinstance(signal, Constant) for slot, signal in zip(slots, signals)
            ]
            self.sources = [_until(each, self.first + loaded, applied) for each, applied in zip(self.sources, stops)]
        self.pieces = [pieces for pieces in self.sources if pieces is not sources.SILENCE]
        self.sample = min((signal.spacing for signal in active if signal.spacing), default=None)
        """The finest input's spacing."""
        self.dt = self.sample if dt is None else number(dt, "dt", above=0)
        if dt is not None and dt > self.duration * (1 + 1e-12):
            raise Error(
                Code("dt", name="spacing"),
                f" is {dt:g} s, longer than the run of {self.duration:g} s. It is the output spacing.",
            )
        self.table, self.factors = np.array([*map(sources.row, self.sources)]), np.ones(len(signals))
        self.curved = any(
            pieces.smooth or len(pieces.tones) or pieces.coefficients.shape[1] > 2 for pieces in self.pieces
        )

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
            (self.plan.circuit.label(signal), _digest(each))
            for signal, each in zip(self.plan.circuit.sources, self._own)
        ]

    @functools.cached_property
    def origins(self) -> dict[tuple[str, bytes], float]:
        """As in `Snapshot`."""
        return dict(zip(self._keys(), self._origins))

    @property
    def end(self) -> float:
        return self.first + self.duration

    @property
    def held(self) -> bool:
        """Whether some input is a staircase."""
        return any(len(pieces.coefficients) > 1 == pieces.coefficients.shape[1] for pieces in self.pieces)

    @staticmethod
    def size(pieces: Pieces) -> float:
        """A bound on the magnitude of a source that is made of straight lines."""
        return _size(pieces)

    @functools.cached_property
    def calm(self) -> float:
        """The time from which no wave or delay limits the length of a step."""
        ends = [pieces.end for pieces in self.pieces if pieces.shortest_period < math.inf]
        return math.inf if self.plan.delays else max(ends, default=0.0)

    def nudged(self, factor: float) -> "Loading":
        """With every source and the initial state `factor` times as large, as the solver sees them."""
        other = copy.copy(self)
        other.factors, other.start = self.factors * factor, self.start * factor
        return other

    def cadences(self) -> tuple[Cadence, ...]:
        return cadences(self.pieces, self.first, self.dt, self.plan.periods)

    def timeline(self, checked: bool) -> Timeline:
        return timeline(self.cadences(), self.first, self.end, self.plan.delays, checked)

    def first_pass(self, timeline: Timeline, case: int = 0) -> Pass | None:
        """The multistep pass that the default solver tries first: with the method that was fastest on such models."""
        plan, small = self.plan, self.plan.layout.moving <= _SMALL
        if self.curved or not timeline.spacing or not plan.multistep or plan.circuit.dashpots or plan.circuit.kinks:
            return None
        if plan.smooth:
            worthwhile = plan.layout.moving <= 4 * _SMALL or plan.rate_bound * timeline.spacing > 10 * _STIFF
            return Pass(None, substeps=1, multistep="exponential") if worthwhile and plan.propagator else None
        if small and plan.propagator and plan.propagator.fastest[case] * timeline.spacing > _STIFF:
            return Pass(None, substeps=1, multistep="exponential")
        return None if self.held or (small and plan.settles) else Pass(None, substeps=2, multistep="adams")

    def longest_step(self, chosen: Pass, timeline: Timeline) -> float:
        """The fixed step or, with a tolerance, the longest that can miss neither a wave nor a delay."""
        if chosen.multistep and timeline.spacing and timeline.checked:
            step = timeline.spacing
        elif chosen.tolerance:
            step = min([self.duration, *(pieces.shortest_period / _STEPS_A_WAVE for pieces in self.pieces)])
        else:
            step = self.sample or self.dt or self.duration
        return min([step / max(chosen.substeps, 1), *self.plan.delays[:1]])


def _shifted(pieces: Pieces, origin: float) -> Pieces:
    if not origin or pieces is sources.SILENCE:
        return pieces
    return dataclasses.replace(pieces, start=pieces.start + origin, end=pieces.end + origin)


def _digest(pieces: Pieces) -> bytes:
    """Tells one waveform from another."""
    if pieces not in _digests:
        timing = np.array([pieces.start, pieces.end, pieces.width])
        _digests[pieces] = hashlib.sha1(
            timing.tobytes() + pieces.tones.tobytes() + pieces.coefficients.tobytes()
        ).digest()
    return _digests[pieces]


def _size(pieces: Pieces) -> float:
    if pieces not in _sizes:
        _sizes[pieces] = float(
            (np.abs(pieces.coefficients) @ pieces.width ** np.arange(pieces.coefficients.shape[1])).max()
        )
    return _sizes[pieces]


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
