"""One test of a device."""

import functools
import types
from collections.abc import Mapping
from typing import Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, number, strict
from swaygraph.signals.kinematics import Kinematics, analyse
from swaygraph.signals.signal import samples


class Measurement(Shown):
    """Displacement `d` and `force`, sampled `dt` apart, with the velocity `v` if it was measured.

    `inputs` maps the names of other inputs, such as "voltage", to their samples. A quasi-static test has `dt=None`;
    its `t` then counts samples and its `v` is the change in `d` per sample.
    """

    @strict
    def __init__(
        self, dt: float | None, d: Any, force: Any, v: Any = None, inputs: Mapping[str, Any] | None = None
    ) -> None:
        self._dt = None if dt is None else number(dt, "Measurement: dt", above=0)
        self._d = samples(d, "Measurement: d")
        self._force = self._beside_d(force, "force")
        if v is not None and dt is None:
            raise Error("Measurement: v is given but dt is None. Give dt, or leave v out of a quasi-static test.")
        self._v = None if v is None else self._beside_d(v, "v")
        self._v_measured = v is not None
        inputs = {} if inputs is None else inputs
        if not isinstance(inputs, Mapping) or not all(isinstance(name, str) for name in inputs):
            raise Error('Measurement: inputs must map names to samples, as in inputs={"voltage": volts}.')
        if taken := {"t", "d", "v", "force"} & set(inputs):
            raise Error(f"Measurement: an extra input cannot be called {min(taken)!r}. Give it another name.")
        self._inputs = {name: self._beside_d(values, name) for name, values in inputs.items()}

    def _beside_d(self, values: Any, name: str) -> np.ndarray:
        array = samples(values, f"Measurement: {name}")
        if len(array) != len(self):
            raise Error(f"Measurement: {name} has {len(array)} samples and d has {len(self)}. Give them one length.")
        return array

    @property
    def dt(self) -> float | None:
        return self._dt

    @property
    def d(self) -> np.ndarray:
        return self._d

    @property
    def force(self) -> np.ndarray:
        return self._force

    @property
    def v(self) -> np.ndarray:
        """The measured velocity, or else the slope of `d`, smoothed as far as the noise on `d` calls for."""
        if self._v is None:
            self._v = samples(self._kinematics.slopes / (self.dt or 1.0), "Measurement: the velocity derived from d")
        return self._v

    @functools.cached_property
    def _kinematics(self) -> Kinematics:
        return analyse(self.d, self.force, lasting=not self.v_measured, timed=self.dt is not None)

    @property
    def v_measured(self) -> bool:
        """Whether `v` was given, and not derived from `d`."""
        return self._v_measured

    @property
    def inputs(self) -> Mapping[str, np.ndarray]:
        return types.MappingProxyType(self._inputs)

    @property
    def t(self) -> np.ndarray:
        return (self.dt or 1.0) * np.arange(len(self))

    def __len__(self) -> int:
        return len(self.d)

    def __getitem__(self, part: slice) -> "Measurement":
        """Some of the samples, as a measurement that starts at t = 0."""
        try:
            step = part.indices(len(self))[2]
        except (AttributeError, TypeError, ValueError):
            step = 0
        if step < 1:
            raise Error(f"A Measurement takes a forward slice of sample numbers, such as [100:500], not {part!r:.60}.")
        dt, v = self.dt and self.dt * step, self.v[part] if self.v_measured else None
        return Measurement(dt, self.d[part], self.force[part], v, {key: u[part] for key, u in self.inputs.items()})

    __iter__ = None  # slicing does not make it a sequence

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Measurement, (self.dt, self.d, self.force, self.v if self.v_measured else None, self._inputs)

    def __repr__(self) -> str:
        step = "quasi-static" if self.dt is None else f"dt={self.dt:g} s"
        peaks = f"peak d {np.abs(self.d).max():.4g}, peak force {np.abs(self.force).max():.4g}"
        return f"Measurement({', '.join([f'{len(self)} samples', step, peaks, *self.inputs])})"
