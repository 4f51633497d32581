"""The tests that a model is calibrated on: what drove it, and what was measured."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from swaygraph.errors import Error, number
from swaygraph.graphs.model import Model
from swaygraph.signals.signal import Signal, samples
from swaygraph.signals.waveform import Waveform, sample_count, waveform
from swaygraph.simulation.cases import Drive
from swaygraph.solvers.loading import forced

_SHORTEST = 100  # samples in the beginning of a test
_TAIL = 512  # samples of a periodic input beyond the test's end, which keep the edge of its sinc series away


class DynamicTest(NamedTuple):
    """The first measured sample is output number `first` of the run, at the time `start` of the test."""

    drive: Drive
    measured: dict[str, np.ndarray]
    first: int
    start: float
    dt: float

    def beginning(self, share: float) -> "DynamicTest":
        """The first part of the test."""
        size = max(map(len, self.measured.values()))
        kept = min(size, max(_SHORTEST, round(share * size)))
        drive = self.drive._replace(duration=self.dt * (self.first + kept - 1))
        return self._replace(drive=drive, measured={port: values[:kept] for port, values in self.measured.items()})


def responses(
    model: Model, measured: Any, ground: Any, forces: Any, dt: Any, warm_up: float, skip: float
) -> list[DynamicTest]:
    """One for each test. An argument that is not a list holds for all of them."""
    given = {"measured": measured, "ground": ground, "forces": forces}
    lengths = {name: len(value) for name, value in given.items() if isinstance(value, list | tuple)}
    size = lengths.get("measured", 1)
    if not size or set(lengths.values()) - {size}:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise Error(f"calibrate: for several tests, measured and its inputs are lists of one length; {counts}.")
    columns = [value if name in lengths else [value] * size for name, value in given.items()]
    dt = None if dt is None else number(dt, "calibrate: dt", above=0)
    warm_up, skip = number(warm_up, "calibrate: warm_up", least=0), number(skip, "calibrate: skip", least=0)
    return [_response(model, series, base, loads, dt, warm_up, skip) for series, base, loads in zip(*columns)]


def _response(
    model: Model, measured: Any, ground: Any, forces: Any, dt: float | None, warm_up: float, skip: float
) -> DynamicTest:
    if not isinstance(measured, Mapping) or not measured:
        raise Error(
            f"calibrate: measured must map ports to signals, as in {{'floor1.x': signal}}, not {measured!r:.60}."
        )
    grounds = dict(ground) if isinstance(ground, Mapping) else {} if ground is None else {"x": ground}
    grounds = {name: waveform(signal, "calibrate: ground") for name, signal in grounds.items()}
    loads = {name: waveform(forces[name], f"calibrate: forces[{name!r}]") for name in forced(forces)}
    steps = [signal.dt for signal in measured.values() if isinstance(signal, Signal)] + ([dt] if dt else [])
    steps = steps or [signal.spacing for signal in (*grounds.values(), *loads.values()) if signal.spacing]
    if not steps or not np.allclose(steps, steps[0], rtol=1e-9, atol=0):
        raise Error("calibrate: the measured series need one time step. Give each as Signal(values, dt), with one dt.")
    step, series = steps[0], {}
    skipped = math.ceil(skip / step - 1e-9)
    for port, signal in measured.items():
        if len(model.port(port)) != 1:
            raise Error(f"calibrate: {port} is a vector. Name its entries, as in {port}[0].")
        values = signal.values if isinstance(signal, Signal) else samples(signal, f"calibrate: measured[{port!r}]")
        series[port] = values[skipped:]
        if len(series[port]) < 2 or np.ptp(series[port]) == 0:
            raise Error(f"calibrate: {port} is constant or empty{f' after skip={skip:g} s' * bool(skip)}. Check it.")
    lead = _lead([*grounds.values(), *loads.values()], step, warm_up) if warm_up else 0
    if lead:
        grounds, loads = ({name: _repeated(s, lead * step) for name, s in each.items()} for each in (grounds, loads))
    duration = step * (lead + skipped + max(map(len, series.values())) - 1)
    return DynamicTest(
        Drive(grounds or None, loads or None, duration, step), series, lead + skipped, skipped * step, step
    )


def _lead(inputs: list[Waveform], step: float, warm_up: float) -> int:
    """The outputs before the first measured one, a whole number of every input's samples."""
    signals = [signal for signal in inputs if isinstance(signal, Signal)]
    if not signals or len(signals) < len(inputs):
        raise Error(
            "calibrate: warm_up repeats sampled inputs. Give whole periods as Signal(values, dt), or use skip=."
        )
    least = sample_count(warm_up * len(signals[0]) * signals[0].dt / step, "calibrate", "Use a shorter warm_up.")
    for lead in range(max(1, least), least + 1000):
        if all(abs(math.remainder(lead * step, signal.dt)) < 1e-6 * signal.dt for signal in signals):
            return lead
    raise Error("calibrate: warm_up needs the inputs' time steps to be simple ratios of the measured one.")


def _repeated(signal: Any, lead: float) -> Waveform:
    return signal.with_samples(
        signal.values.take(np.arange(-round(lead / signal.dt), len(signal) + _TAIL), mode="wrap")
    )
