"""Copies of a pass in mid-run, from which it goes on with the very same bits."""

import numpy as np

from swaygraph.solvers.context import Context


def changing(run: Context, *others: np.ndarray) -> list[np.ndarray]:
    """The memory that the steps of a one-step method depend on and change, and some `others`."""
    newton, guards = run.method.newton, run.events.guards
    found = [np.frombuffer(run._memory, np.uint8), run.work, run.side, run.state, run.stages, *others]
    found += [run.control.scale, run.control.kind_peaks, run.inputs.offsets, run.inputs.bends, run.inputs.cursors]
    if guards.size:
        found.append(guards.values)
    if run.narrows.hook:
        found += [run.narrows.arguments.values, run.narrows.narrow]
    if run.delays.count:
        found += [run.delays.ring, run.delays.peaks, run.delays.cursors]
    if newton.step:
        found += [np.frombuffer(newton._memory, np.uint8), newton.jacobian, newton.factors, newton.gauge.values]
    return found


class Checkpoint:
    def __init__(self, arrays: list[np.ndarray]) -> None:
        self._arrays, self._copies = arrays, [array.copy() for array in arrays]

    def restore(self) -> None:
        for array, values in zip(self._arrays, self._copies):
            array[...] = values
