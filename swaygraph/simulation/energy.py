"""The energy balance of a run, in the frame of the ground."""

import functools

import numpy as np

from swaygraph.display import Shown
from swaygraph.graphs.rows import joined
from swaygraph.simulation.inside import observe
from swaygraph.simulation.solution import Solution
from swaygraph.solvers.driver.observers import watch_work


class Energy(Shown):
    """Arrays over the output times, in J: initial + input = kinetic + sum(stored) + sum(dissipated).

    `input` is the work of the ground motion and the applied forces. `stored` and `dissipated` have an entry for each
    element, and `parts` one for each part of a sum. What an element does not declare as stored counts as dissipated;
    an actuator's can be negative. Work is integrated over the solver's own steps.
    """

    def __init__(self, solution: Solution) -> None:
        self.t = solution.timeline.outputs.copy()
        accounts, blocks = solution.plan.circuit.accounts, solution.plan.lowered.flat.blocks
        powers = [account for account in accounts if account.kind in ("input", "work")]
        readout = solution.plan.readout(
            joined([each.first for each in powers]), joined([each.second for each in powers])
        )
        sums = np.zeros((len(self.t) + 1, readout.starts[1]))
        observe(solution, watch_work, readout, sums=sums)
        integrals = iter(np.cumsum(sums[:-1].T, axis=1))
        self.input, self.kinetic = np.zeros(len(self.t)), np.zeros(len(self.t))
        work: dict[str, np.ndarray] = {}
        stored: dict[str, np.ndarray] = {}
        for kind, names, firsts, seconds in accounts:
            for name, first, second in zip(names, firsts, seconds):
                values = (
                    next(integrals) if kind in ("input", "work") else solution.values(first) * solution.values(second)
                )
                if kind == "work":
                    work[name] = work.get(name, 0) + values
                elif kind == "stored":
                    while name:  # a part's energy also belongs to the sums that hold it
                        stored[name] = stored.get(name, 0) + values
                        name = "" if name in blocks else name.rpartition(".")[0]
                else:
                    setattr(self, kind, getattr(self, kind) + values)
        held = {name: stored.get(name, np.zeros(len(self.t))) for name in work}
        lost = {name: work[name] - (held[name] - held[name][0]) for name in work}
        self.stored = {name: held[name] for name in blocks if name in work}
        self.dissipated = {name: lost[name] for name in blocks if name in work}
        self.parts = {name: {"stored": held[name], "dissipated": lost[name]} for name in work if name not in blocks}
        self.initial = float(self.kinetic[0] + sum(values[0] for values in self.stored.values()))

    @functools.cached_property
    def imbalance(self) -> float:
        """The largest gap in the balance, as a share of the largest energy that was put in."""
        supplied = self.initial + self.input
        gap = supplied - self.kinetic - sum(self.stored.values()) - sum(self.dissipated.values())
        return float(np.abs(gap).max() / (np.abs(supplied).max() or 1))

    def __repr__(self) -> str:
        lines = [f"Energy at t = {self.t[-1]:g} s, in J (balanced to {self.imbalance:.0e})"]
        lines += [f"  input    {self.input[-1]:.5g}", f"  kinetic  {self.kinetic[-1]:.5g}"]
        lines += [f"  {n}: stored {self.stored[n][-1]:.5g}, dissipated {d[-1]:.5g}" for n, d in self.dissipated.items()]
        return "\n".join(lines[:43] + ["  ..."] * (len(lines) > 43))
