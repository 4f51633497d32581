"""Simulated test rigs. A campaign takes anything with `.mass` and `.run(excitation, seed=)` as a rig."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from swaygraph.blocks.element import Element
from swaygraph.blocks.signal.sources import Constant
from swaygraph.blocks.signal.timing import Source
from swaygraph.blocks.structure.mass import Mass
from swaygraph.errors import Code, Error, caution, count, number, strict, unknown
from swaygraph.graphs.model import Model
from swaygraph.identification.drive import as_element, drive
from swaygraph.identification.freerun.motion import Motion
from swaygraph.signals.measurement import Measurement
from swaygraph.signals.waveform import Waveform, waveform
from swaygraph.simulation.simulate import simulate

LIMITED = {"stroke": "d", "force": "force"}
"""What a rig can limit, and the measured quantity that each is the peak of."""
_ABSURD = 30.0  # a mismatch that no sensor or controller explains

Input = float | Waveform
"""A level that is held through a test, or a signal."""


class Tripped(Error):
    """A test went past a limit of its rig."""


class Response(NamedTuple):
    """What a device goes through, at samples `dt` apart."""

    d: np.ndarray
    v: np.ndarray
    force: np.ndarray
    dt: float = 0.0
    inputs: Mapping[str, np.ndarray] = {}

    @property
    def extent(self) -> np.ndarray:
        """The largest d and v."""
        return np.array([np.abs(self.d).max(), np.abs(self.v).max()])

    @property
    def motion(self) -> Motion:
        return Motion(self.dt, self.d, self.v, self.inputs, tangents=self.v)


def as_limits(limits: Any, owner: str) -> dict[str, float]:
    if limits is not None and not isinstance(limits, Mapping):
        raise Error(f'{owner}: limits must be like {{"stroke": 0.2, "force": 5e3}}, not {limits!r:.60}.')
    for name in limits or {}:
        if name not in LIMITED:
            raise unknown("limit", name, LIMITED, owner)
    return {name: number(value, f"{owner}: the {name} limit", above=0) for name, value in (limits or {}).items()}


def breach(test: Measurement, limits: Mapping[str, float]) -> str | None:
    """How a test went past one of the limits, if it did."""
    for name, limit in limits.items():
        if (over := np.abs(getattr(test, LIMITED[name])) > limit).any():
            return f"The {name} passed its limit of {limit:g} at t = {test.t[over.argmax()]:g} s."
    return None


def require_plausible(test: Measurement, excitation: Waveform, mass: float | None) -> None:
    """Refuse a test whose sizes cannot come from this excitation. Only sizes count, so a delay does no harm."""
    given = float(excitation(np.linspace(0, excitation.pieces.end, 4999)).std())
    advice = "Give d in m, the force in N, dt in s and the mass in kg, as measured under the excitation last asked for."
    if mass is None:
        if not given / _ABSURD <= test.d.std() <= given * _ABSURD:
            raise Error(f"The measurement's d has an RMS of {test.d.std():.3g}, and {given:.3g} was imposed. {advice}")
        return
    inertia, force, table = mass * np.gradient(test.v, test.t).std(), test.force.std(), mass * given
    resolved = 8 * test.t[1] < excitation.pieces.shortest_period  # coarser differences understate the inertia
    largest, gap = max(inertia, force, table), abs(inertia - table) * resolved
    if largest > _ABSURD * (inertia + force + table - largest) or gap > max(3 * _ABSURD * force, 0.4 * largest):
        raise Error(
            f"The measurement cannot satisfy m d'' + force = -m a: these have an RMS of {inertia:.3g}, {force:.3g} "
            f"and {table:.3g} N. {advice}"
        )


def needed_inputs(block: Element) -> list[str]:
    """The names of the inputs that a rig must feed. The parts of a sum share those that have the same name."""
    return list(dict.fromkeys(port.rpartition(".")[2] for port in block.inputs if port not in block.summing))


def sampled_inputs(inputs: Mapping[str, Input], t: np.ndarray) -> dict[str, np.ndarray]:
    return {name: value(t) if isinstance(value, Waveform) else np.full(len(t), value) for name, value in inputs.items()}


def shaken(block: Element, mass: float, inputs: Mapping[str, Input]) -> Model:
    """A mass on the block, on a table."""
    model = Model()
    model.add("mass", Mass(mass))
    model.add("specimen", block, between=("ground", "mass"))
    for i, port in enumerate(block.inputs):
        if (value := inputs.get(port.rpartition(".")[2])) is not None:
            model.add(f"input{i}", Source(value) if isinstance(value, Waveform) else Constant(value))
            model.wire(f"input{i}.y", f"specimen.{port}")
    return model


def as_input(value: Any, name: str) -> Input:
    return value if isinstance(value, Waveform) else number(value, f"{name}, unless it is a signal,")


def _share(noise: Any, owner: str) -> float:
    if (share := number(noise, f"{owner}: noise", least=0)) > 1:
        caution(f"{owner}: noise={share:g} is larger than the force itself. For {share:g}%, give {share / 100:g}.")
    return share


class Rig:
    """What the simulated rigs share: sampling, noise on the force, and limits."""

    mass: float | None

    def __init__(self, block: Element, dt: float, noise: float, limits: Mapping[str, float] | None) -> None:
        kind = type(self).__name__
        self.block = as_element(block, kind)
        self.dt = number(dt, f"{kind}: dt", above=0)
        self.noise = _share(noise, kind)
        self.limits = as_limits(limits, kind)

    def _respond(self, excitation: Waveform, inputs: Mapping[str, Input]) -> Measurement:
        raise NotImplementedError

    def fed(self, inputs: Any, where: str) -> dict[str, Input]:
        """`inputs`, which must be those of the block."""
        if not isinstance(inputs, Mapping):
            raise Error(f'{where}: inputs must be like {{"voltage": 1.5}}, not {inputs!r:.60}.')
        for name in inputs:
            if name not in (accepted := sorted({port.rpartition(".")[2] for port in self.block.inputs})):
                raise unknown("input", name, accepted, f"{where}, with {self.block!r:.60}")
        for name in needed_inputs(self.block):
            if name not in inputs:
                raise Error(
                    f"{where}: the block has the input {name!r}. Give it a level or a signal, as ",
                    Code(f"inputs={{{name!r}: ...}}"),
                    " or, in a campaign, as ",
                    Code("Space(..., voltage=)"),
                    ".",
                )
        return {name: as_input(value, f"{where}: {name}") for name, value in inputs.items()}

    @strict
    def run(
        self,
        excitation: Waveform,
        noise: float | None = None,
        seed: int | None = None,
        inputs: Mapping[str, Input] | None = None,
    ) -> Measurement:
        """Test the specimen from rest. `noise` is a share of the force's standard deviation, by default the rig's.

        `inputs` gives each other input of the block a level or a signal, as in `{"voltage": 1.5}`.
        """
        where = f"{type(self).__name__}.run"
        noise = self.noise if noise is None else _share(noise, where)
        random = np.random.default_rng(None if seed is None else count(seed, f"{where}: seed", least=0))
        fed = self.fed({} if inputs is None else inputs, where)
        test = self._respond(waveform(excitation, f"{where}: the excitation"), fed)
        if message := breach(test, self.limits):
            raise Tripped(f"{message} Use a smaller excitation.")
        if not noise:
            return test
        force = test.force + random.normal(0, noise * test.force.std(), len(test))
        return Measurement(test.dt, test.d, force, test.v, test.inputs)

    def __repr__(self) -> str:
        settings = {"mass": self.mass, "dt": self.dt, "noise": self.noise, "limits": self.limits}
        return f"{type(self).__name__}({self.block!r}, {', '.join(f'{k}={v}' for k, v in settings.items() if v)})"


class ShakeTable(Rig):
    """m d'' + force = -m a: the block carries `mass` on a table, and the excitation is the table's acceleration a.

    A test that passes one of `limits`, such as `{"stroke": 0.2, "force": 5e3}`, raises an error.
    """

    mass: float

    @strict
    def __init__(
        self, block: Element, mass: float, dt: float = 0.01, noise: float = 0, limits: Mapping[str, float] | None = None
    ) -> None:
        super().__init__(block, dt, noise, limits)
        self.mass = number(mass, "ShakeTable: mass", above=0)

    def _respond(self, excitation: Waveform, inputs: Mapping[str, Input]) -> Measurement:
        model = shaken(self.block, self.mass, inputs)
        run = simulate(model, ground=excitation, dt=self.dt, duration=excitation.pieces.end if inputs else None)
        d, force, v = (run[f"specimen.{port}"] for port in ("d", "force", "v"))
        return Measurement(self.dt, d, force, v, sampled_inputs(inputs, run.t))


class DisplacementRig(Rig):
    """d = the excitation: a testing machine that imposes the displacement. No mass moves, so `mass` is None."""

    mass = None

    @strict
    def __init__(
        self, block: Element, dt: float = 0.01, noise: float = 0, limits: Mapping[str, float] | None = None
    ) -> None:
        super().__init__(block, dt, noise, limits)

    def _respond(self, excitation: Waveform, inputs: Mapping[str, Input]) -> Measurement:
        return drive(self.block, excitation, self.dt, inputs)
