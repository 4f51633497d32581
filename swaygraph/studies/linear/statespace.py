"""`linearise`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.errors import Error, Message, strict
from swaygraph.graphs.model import Model, as_model
from swaygraph.studies.arguments import input_ports, output_ports
from swaygraph.studies.linear.tangent import Tangent

MAX_STATES = 20_000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Linearisation:
    """s' = A s + B u and y = C s + D u. `states`, `inputs` and `outputs` name the entries of s, u and y."""

    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    D: np.ndarray
    states: list[str]
    inputs: list[str]
    outputs: list[str]

    def __repr__(self) -> str:
        return f"Linearisation({len(self.states)} states, from {self.inputs!s:.200} to {self.outputs!s:.200})"

    def to_scipy(self) -> Any:
        """A `scipy.signal.StateSpace`."""
        from scipy.signal import StateSpace

        return StateSpace(self.A, self.B, self.C, self.D)

    def to_control(self) -> Any:
        """A python-control `StateSpace`. Its signal names cannot hold dots, so "floor1.x" becomes "floor1_x"."""
        try:
            import control
        except ImportError:
            raise Error("to_control needs python-control. Install it with: pip install control") from None
        labels = {key: [n.replace(".", "_") for n in getattr(self, key)] for key in ("states", "inputs", "outputs")}
        return control.ss(self.A, self.B, self.C, self.D, **labels)


def check_size(states: int, caller: str, remedy: str | Message = "Reduce the model.") -> None:
    if states > MAX_STATES:
        raise Error(
            f"{caller} works with dense matrices of up to {MAX_STATES:,} states, and this model has {states:,}. ",
            remedy,
            " frequency_response keeps a model of any size sparse.",
        )


@strict
def linearise(
    model: Model, inputs: Sequence[str] | str = "ground", outputs: Sequence[str] | str | None = None
) -> Linearisation:
    """The state-space matrices of small motions about rest, from exact derivatives.

    An input is "ground", a mass's name for a force on it, a source's output, or any block's input, where it adds to
    what is wired there. An output is any port; by default, every displacement.
    """
    sources, ports = input_ports(as_model(model, "linearise"), inputs), output_ports(model, outputs)
    tangent = Tangent(model, sources, ports)
    matrices = tangent.split("linearise")
    check_size(matrices[0].shape[0], "linearise")
    a, b, c, d = (matrix.toarray() for matrix in matrices)
    return Linearisation(a, b, c, d, tangent.states, sources, ports)
