"""The frequency response of small motions."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from swaygraph.display import Shown
from swaygraph.errors import Error, strict, unknown
from swaygraph.graphs.model import Model, as_model
from swaygraph.studies.arguments import input_ports, numbers, output_ports
from swaygraph.studies.linear.poles import slowest
from swaygraph.studies.linear.static import static_gain
from swaygraph.studies.linear.tangent import Tangent
from swaygraph.studies.linear.transfer import transfer
from swaygraph.studies.tables import table

if TYPE_CHECKING:
    import pandas as pd

_MODES = 50


class FrequencyResponse(Shown):
    """Complex ratios of `outputs` to `inputs` at each of `hz`. `values` is (frequencies, outputs, inputs).

    `response["floor2.x"]` is one output's; with several inputs, `response["floor2.x", "ground"]`.
    """

    def __init__(self, model: Model, hz: np.ndarray, values: np.ndarray, inputs: list[str], outputs: list[str]) -> None:
        self._model, self.hz, self.values, self.inputs, self.outputs = model.copy(), hz, values, inputs, outputs

    def _row(self, output: str) -> int:
        name = output if output in self.outputs else ", ".join(self._model.port(output))
        if name not in self.outputs:
            raise unknown("output", output, self.outputs, "It must be among outputs=")
        return self.outputs.index(name)

    def __getitem__(self, key: str | tuple[str, str | None]) -> np.ndarray:
        output, source = key if isinstance(key, tuple) else (key, None)
        if source is None and len(self.inputs) > 1:
            raise Error(f"There are several inputs, so name one, as in [{output!r}, {self.inputs[0]!r}].")
        name = self.inputs[0] if source is None else ", ".join(input_ports(self._model, source))
        if name not in self.inputs:
            raise unknown("input", source, self.inputs)
        return self.values[:, self._row(output), self.inputs.index(name)]

    @strict
    def magnitude(self, output: str, input: str | None = None) -> np.ndarray:
        return np.abs(self[output, input])

    @strict
    def phase(self, output: str, input: str | None = None) -> np.ndarray:
        """In radians, unwrapped; a lag is negative."""
        return np.unwrap(np.angle(self[output, input]))

    def to_pandas(self) -> "pd.DataFrame":
        """The complex values, with a row for each frequency and a column for each (output, input)."""
        import pandas as pd

        columns = pd.MultiIndex.from_product([self.outputs, self.inputs], names=["output", "input"])
        return pd.DataFrame(self.values.reshape(len(self.hz), -1), pd.Index(self.hz, name="hz"), columns)

    def __repr__(self) -> str:
        sizes = np.abs(self.values[:, :10, :3])
        rows = [
            (self.outputs[i], self.inputs[j], sizes[:, i, j].max(), self.hz[sizes[:, i, j].argmax()])
            for i, j in np.ndindex(sizes.shape[1:])
        ]
        title = f"{type(self).__name__} at {len(self.hz)} frequencies from {self.hz[0]:.4g} to {self.hz[-1]:.4g} Hz"
        return f"{title}\n{table(('output', 'input', 'largest ratio', 'at Hz'), rows)}"


@strict
def frequency_response(
    model: Model, hz: Any = None, inputs: Sequence[str] | str = "ground", outputs: Sequence[str] | str | None = None
) -> FrequencyResponse:
    """The steady response of small motions about rest to sines; `inputs` and `outputs` are as in `linearise`.

    By default `hz` spans the lowest 50 modes, with more points on each resonance.
    """
    sources, ports = input_ports(as_model(model, "frequency_response"), inputs), output_ports(model, outputs)
    if not sources or not ports:
        raise Error("frequency_response needs at least one of inputs= and one of outputs=.")
    tangent = Tangent(model, sources, ports)
    grid = spanning(tangent) if hz is None else numbers(hz, "hz", least=0)
    values = np.empty((len(grid), len(ports), len(sources)), dtype=complex)
    values[grid > 0] = transfer(tangent, grid[grid > 0])
    if not grid.all():
        values[grid == 0] = static_gain(tangent, sources, ports)
    return FrequencyResponse(model, grid, values, sources, ports)


def spanning(tangent: Tangent) -> np.ndarray:
    """Frequencies that show the lowest modes."""
    count = len(tangent.states)
    poles = slowest(tangent.matrix[:count, :count])[0] / math.tau
    waves = np.sort_complex(-1j * poles[poles.imag > np.abs(poles.real)])[:_MODES]
    corners = np.abs(waves if len(waves) else poles if len(poles) else [1.0])
    widths = np.maximum(np.abs(waves.imag), 1e-4 * waves.real)
    offsets = np.tan(np.linspace(-1.4, 1.4, 24))
    near = (waves.real[:, None] + widths[:, None] * offsets).ravel()
    low, high = corners.min() / 10, corners.max() * (3 if len(waves) else 10)
    damped = waves.real[widths > 1e-4 * waves.real]
    return np.unique(np.concatenate([np.geomspace(low, high, 400), near[(near > low) & (near < high)], damped]))
