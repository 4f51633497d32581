"""Stepped-sine tests, which show the jumps of a nonlinear resonance."""

import dataclasses
import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.structure.matrices import Structure
from swaygraph.display import Shown
from swaygraph.errors import Caution, Error, caution, count, number, strict
from swaygraph.graphs.flattening import GROUND_PORTS
from swaygraph.graphs.model import Model, as_model
from swaygraph.signals.excitations import tones
from swaygraph.signals.waveform import Given
from swaygraph.simulation.inside import dense
from swaygraph.simulation.preload import beginning
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.loading import Loading
from swaygraph.solvers.methods import Solver, chosen
from swaygraph.solvers.plan import plan_for
from swaygraph.studies.arguments import input_ports, numbers, output_ports
from swaygraph.studies.linear.response import FrequencyResponse
from swaygraph.studies.tables import table

_POINTS = 128  # in a cycle
_WINDOW = 12  # cycles, which hold whole periods of the common subharmonics
_WINDOWS = 4  # compared in each run
_STEADY = 1e-3
_INTEGRALS = {"x": 2, "d": 2, "v": 1, "a": 0, "a_abs": 0}  # of the acceleration
_TAPER = np.sin(np.linspace(0, math.pi, _WINDOW * _POINTS, endpoint=False))  # keeps out the tones that sampling adds


class Branch(FrequencyResponse):
    """One pass through the frequencies. `values` is each output's first harmonic over the input's amplitude.

    `amplitudes` is (frequencies, outputs): half the range of each. `settled` says where the response became periodic.
    """

    amplitudes: np.ndarray
    settled: np.ndarray

    @strict
    def amplitude(self, output: str) -> np.ndarray:
        """Half the range of an output, with all its harmonics, in its own unit."""
        return self.amplitudes[:, self._row(output)]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SteppedSine(Shown):
    """The branches `up` and `down`, both listed at the ascending frequencies `hz`, for an input of `amplitude`."""

    hz: np.ndarray
    amplitude: float
    up: Branch
    down: Branch

    def __repr__(self) -> str:
        rows = [
            (port, *(cell for a in (self.up.amplitude(port), self.down.amplitude(port)) for cell in self._top(a)))
            for port in self.up.outputs[:10]
        ]
        title = f"SteppedSine of {self.amplitude:g} on {self.up.inputs[0]}, {self.hz[0]:.4g} to {self.hz[-1]:.4g} Hz"
        return f"{title}\n{table(('output', 'largest up', 'at Hz', 'largest down', 'at Hz'), rows)}"

    def _top(self, amplitudes: np.ndarray) -> tuple[float, float]:
        return amplitudes.max(), self.hz[amplitudes.argmax()]


class _Test:
    """A model under a sine whose frequency changes without a break in its phase."""

    def __init__(self, model: Model, source: str, ports: list[str], amplitude: float, solver: Solver) -> None:
        self.direction, self.mass = GROUND_PORTS.get(source), source.removesuffix(".force")
        self.plan, self.solver = plan_for(model, () if self.direction else (self.mass,)), solver
        self.snapshot = beginning(self.plan)
        self.memory = sum(float(each.seconds.sum()) for each in self.plan.circuit.delays) + sum(self.plan.periods)
        """How long a signal can take through every delay and sampler."""
        self.signals = [self.plan.lowered.signal(port) for port in ports]
        kinds = [port.rpartition(".")[2] for port in ports]
        self.orders = np.array([_INTEGRALS.get(kind, 0) for kind in kinds])
        _, block, node = model.locate(self.mass) if not self.direction else ("", None, "")
        mass = block.M[(block.names.index(node),) * 2] if isinstance(block, Structure) else getattr(block, "m", 1.0)
        self.free = np.array([amplitude / mass * (kind in _INTEGRALS) for kind in kinds])
        """For each output that is a motion, the acceleration which the input would give to a free mass."""
        self.alike = [np.array(kinds) == kind for kind in set(kinds)]
        self.amplitude, self.phase = amplitude, 0.0
        self.label = f"ground.a_{self.direction}" if self.direction else source

    def _windows(self, hz: float, apart: int) -> tuple[Solution, np.ndarray, np.ndarray]:
        """Run on. The solution, and the first harmonics and half ranges in windows `apart` cycles apart."""
        seconds = _WINDOWS * apart / hz
        sine, dt = Given(tones([[self.amplitude, self.phase, math.tau * hz, 0]], 2 * seconds)), 1 / (hz * _POINTS)
        # The sine is a new input each time, even where it is just like the last.
        origins = {key: time for key, time in (self.snapshot.origins or {}).items() if key[0] != self.label}
        start = dataclasses.replace(self.snapshot, origins=origins)
        ground, forces = ({self.direction: sine}, {}) if self.direction else ({}, {self.mass: sine})
        try:
            solution = Solution(Loading(self.plan, start, ground, forces, seconds, dt), self.solver)
        except Error as error:
            raise type(error)(f"At {hz:g} Hz: ", error) from None
        self.snapshot = solution.closing[0]
        values = np.array([solution.values(signal) for signal in self.signals])
        picked = values.shape[1] - 1 - (apart * np.arange(_WINDOWS)[:, None] * _POINTS + np.arange(_WINDOW * _POINTS))
        picked = picked[::-1]
        phases = self.phase + math.tau * hz * dt * picked
        self.phase = phases[-1, 0] % math.tau
        return solution, *_measured(values[:, picked], phases, _TAPER)

    def _last_window(self, solution: Solution, hz: float) -> tuple[np.ndarray, np.ndarray]:
        """The same for the last window alone, with all that happens between the output times."""
        end = solution.loading.end
        times, weights, values = dense(solution, self.signals, end - _WINDOW / hz)
        taper = np.sin(math.pi * np.minimum((end - times) * hz / _WINDOW, 1)) * np.sqrt(weights)
        return _measured(values[:, None], self.phase + math.tau * hz * (times - end)[None], taper)

    def dwell(self, hz: float, most: int) -> tuple[np.ndarray, np.ndarray, bool]:
        """The first harmonics and the amplitudes once they are steady, or after `most` cycles."""
        # A response can look steady while a change is still on its way through a delay.
        apart, done = _WINDOW * max(1, math.ceil(2 * self.memory * hz / _WINDOW)), 0
        while True:
            solution, harmonics, ranges = self._windows(hz, apart)
            done += _WINDOWS * apart
            # An output that is only rounding, as of a stuck mass, is judged by other sizes in its own unit.
            scale = ranges[:, -1:] + 1e-9 * (self.free / (math.tau * hz) ** self.orders)[:, None] + 1e-300
            for alike in self.alike:
                scale[alike] = np.maximum(scale[alike], 1e-6 * ranges[alike].max())
            watched = [harmonics] if self.plan.periods else [harmonics, ranges]  # ticks drift through the cycle
            steady = all(_steady((np.abs(np.diff(each)) / scale).max(axis=0)) for each in watched)
            if steady or done >= most:
                if not self.plan.affine or self.plan.periods:
                    harmonics, ranges = self._last_window(solution, hz)
                return harmonics[:, -1] / self.amplitude, ranges[:, -1], steady


def _measured(values: np.ndarray, phases: np.ndarray, taper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first harmonics and the half ranges of values that are (outputs, windows, times)."""
    waves = np.stack([np.sin(phases), np.cos(phases), np.ones_like(phases)], axis=-1)
    waves = np.linalg.pinv(waves * taper[:, None]) * taper
    return np.einsum("wt,owt->ow", waves[:, 0] + 1j * waves[:, 1], values), np.ptp(values, axis=2) / 2


def _steady(changes: np.ndarray) -> bool:
    """Whether these changes from window to window, and those to come if they decay at this rate, are small."""
    decay = (changes[1:] / (changes[:-1] + 1e-300)).max()
    return bool(changes[-2:].max() < _STEADY / 50 or changes[-1] < _STEADY * (1 - decay) / 3)


@strict
def stepped_sine(
    model: Model,
    hz: Any,
    amplitude: float,
    input: str = "ground",
    outputs: Sequence[str] | str | None = None,
    max_cycles: int = 2000,
    solver: Solver | None = None,
) -> SteppedSine:
    """Step a sine up through `hz` and down again, without stopping, and wait at each until the response is steady.

    `input` is "ground" for an acceleration, or a mass's name for a force on it.
    """
    sources, ports = input_ports(as_model(model, "stepped_sine"), input), output_ports(model, outputs)
    if len(sources) != 1 or not (sources[0] in GROUND_PORTS or sources[0].endswith(".force")) or not ports:
        raise Error(f"stepped_sine needs outputs and one input, 'ground' or a mass's name, not {input!r}.")
    grid, most = np.unique(numbers(hz, "hz", above=0)), count(max_cycles, "max_cycles")
    test = _Test(model, sources[0], ports, number(amplitude, "amplitude", above=0), chosen(solver))
    branches = []
    for order in (1, -1):
        with warnings.catch_warnings(action="ignore", category=Caution):  # chaos is reported once, below
            found = [test.dwell(frequency, most) for frequency in grid[::order].tolist()][::order]
        harmonics, amplitudes, settled = map(np.array, zip(*found))
        branches.append(branch := Branch(model, grid, harmonics[:, :, None], sources, ports))
        branch.amplitudes, branch.settled = amplitudes, settled
    if len(restless := grid[~(branches[0].settled & branches[1].settled)]):
        caution(
            f"The response did not become periodic within {most} cycles at {len(restless)} frequencies from "
            f"{restless[0]:.4g} to {restless[-1]:.4g} Hz; see .up.settled and .down.settled. It is chaotic there, or "
            "so lightly damped that it needs a larger max_cycles."
        )
    return SteppedSine(grid, test.amplitude, *branches)
