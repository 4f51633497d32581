"""A system at rest, and the exact slopes of its laws there."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from swaygraph.blocks.circuit import Application, Ids
from swaygraph.errors import Error
from swaygraph.graphs.rows import joined
from swaygraph.graphs.system import System
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import evaluate
from swaygraph.studies.linear.algebra import on_loops, pseudo_inverse, selection

_NEARBY = np.array([1e-100, -1e-100, 1e-50, -1e-50])[:, None]


class Rest:
    """Nothing is displaced or moving, constant sources are on, lags have settled, and `settle` has chosen the modes.

    `rows` gives each signal in terms of the basic ones, and `values` holds those. `held` pairs the signals that delays
    and sampled blocks hold with the signals that they take their values from. `unknowns` and `residuals` are those of
    the system, followed by the given ones.
    """

    def __init__(self, system: System, unknowns: Ids, residuals: Ids) -> None:
        self.system, self.circuit = system, (circuit := system.circuit)
        self.unknowns, self.residuals = joined([system.unknowns, unknowns]), joined([system.residuals, residuals])
        self.size = size = circuit.size
        self.rows = sparse.csr_array((system.rows.values[:, 0], system.rows.columns, system.rows.starts), (size, size))
        self.rows.eliminate_zeros()
        states, rates = (joined([group[i] for group in circuit.states]) for i in (0, 1))
        moving = np.diff(self.rows.indptr)[rates] > 0
        self.states, self.rates = states[moving], rates[moving]
        holders: list[Any] = [*circuit.delays, *(latch for latch in circuit.latches if latch.period is not None)]
        self.held = joined([each[0] for each in holders]), joined([each[1] for each in holders])
        self.fixed = np.isin(np.arange(size), [*np.setdiff1d(states[~moving], self.held[0]), *circuit.one])

        self.values = np.zeros(size)
        self.values[circuit.one] = 1
        own = [group for group in circuit.states if group.kind not in ("x", "v")]
        for group in own:
            self.values[group.ids] = group.start[:, 0]
        for creep, _, _ in circuit.dashpots:  # a power law keeps its shape down to the smallest motions
            self.values[creep] = 1e-200
        for signal, source in circuit.sources.items():
            if not isinstance(source, tuple) and source.pieces.end == np.inf and source.pieces.coefficients.size == 1:
                self.values[signal] = source(0.0)
        self._settle(np.isin(self.states, joined([group.ids for group in own])))

    def _settle(self, lags: np.ndarray) -> None:
        """Apply `settle` as at the start of a run, and then in turn with `_balance` until neither changes anything.

        `lags` marks the states that find their own steady values. One that `settle` stops at a limit is no longer a
        state, for as long as its rate presses it against that limit.
        """
        circuit = self.circuit
        latches = [latch for latch in circuit.latches if latch.period is None and not latch.hint]
        states, laws = joined([each.states for each in latches]), joined([each.values for each in latches])
        if circuit.sliders:  # friction stays stuck
            sliders = {circuit.owner(force)[0] for force in joined([each[2] for each in circuit.sliders]).tolist()}
            kept = np.array([circuit.owner(state)[0] not in sliders for state in states.tolist()], dtype=bool)
            states, laws = states[kept], laws[kept]
        modes, pushed = ~np.isin(states, self.states), np.zeros(self.size)

        def changes() -> tuple[np.ndarray, np.ndarray]:
            new = self.rows[laws] @ self.values
            return new, np.abs(new - self.values[states]) > 1e-9 * np.abs(new)

        if len(states):
            self._solve(self.rows[self.residuals], self.unknowns)
            self.values[states] = changes()[0]
        for _ in range(20 + 2 * min(len(states), 100)):
            self._balance(lags & (pushed[self.states] == 0))
            new, changed = changes()
            released = self.states[pushed[self.states] * (self.rows[self.rates] @ self.values) > 0]
            if (changed & modes).any():
                changed &= modes
            elif changed.any():
                pushed[states[changed]] = np.sign(new - self.values[states])[changed]
            elif len(released):
                pushed[released], changed = 0, np.isin(states, released)
            else:
                free = pushed[self.states] == 0
                self.states, self.rates = self.states[free], self.rates[free]
                self.fixed |= pushed != 0
                return
            self.values[states[changed]] = new[changed]
        raise Error(
            f"{circuit.owner(states[changed][0])[0]!r} keeps switching while the structure is at rest, so the model "
            "has no linear form. Leave it out with model.without, replace it with a smooth block, or use stepped_sine."
        )

    def _balance(self, lags: np.ndarray) -> None:
        """Solve the algebraic loops, and bring held signals and the states that `lags` marks to their steady values."""
        start = self.values.copy()
        steady = sparse.vstack([self.rows[self.rates[lags]], self.rows[self.held[1]] - self.rows[self.held[0]]])
        loops = self.rows[self.residuals]
        unknowns = joined([self.unknowns, self.states[lags], self.held[0]])
        # An integrator with a constant input never settles. It keeps its start, and the rest settle without it.
        equations, algebraic = sparse.vstack([loops, steady], format="csr"), np.isin(unknowns, self.unknowns)
        if not self._solve(equations, unknowns):
            self.values = start.copy()
            self._solve(loops, self.unknowns)
            kept = np.flatnonzero(on_loops((equations @ self.slopes()[0])[:, unknowns]) | algebraic)
            if not self._solve(equations[kept], unknowns[kept]):
                self.values = start
                self._solve(loops, self.unknowns)

    def _kernels(self) -> Iterator[tuple[Application, dict[str, Any]]]:
        """Each kernel, in order, with its arguments."""
        for each in (each for stage in self.system.stages for layer in stage.layers for each in layer):
            arguments = {str(j): self.rows[ids] @ self.values for j, ids in enumerate(each.variables)}
            yield each, arguments | {f"c{j}": constant[:, 0] for j, constant in enumerate(each.constants)}

    def _solve(self, equations: sparse.csr_array, unknowns: Ids) -> bool:
        """Newton's method, with the least step where the solution is not unique."""
        reach, sizes = np.zeros(len(unknowns)), np.zeros(equations.shape[0])  # the largest so far, each in its own unit
        for _ in range(50):
            for each, arguments in self._kernels():
                self.values[each.results] = evaluate(each.kernel.law, arguments)
            residuals, terms = equations @ self.values, abs(equations) @ np.abs(self.values)
            if (np.abs(residuals) <= 1e-11 * terms).all():
                return True
            step = pseudo_inverse((equations @ self.slopes()[0])[:, unknowns]) @ residuals
            if not np.isfinite(step).all():
                break
            self.values[unknowns] -= step
            reach, sizes = np.maximum(reach, np.abs(self.values[unknowns])), np.maximum(sizes, terms)
            if (np.abs(step) <= 1e-12 * reach).all():
                return bool((np.abs(residuals) <= 1e-9 * sizes).all())
        return False

    def slopes(self) -> tuple[sparse.csr_array, Ids, Ids]:
        """Each basic signal's change with those that no kernel computes; then the results and arguments of steep laws.

        A kink has the mean of its two slopes. A law that jumps or is infinitely steep has none: it gets a slope of 1,
        and a further column of the matrix, which shows what it bears on.
        """
        results, arguments, slopes, steep = [], [], [], []
        for each, values in self._kernels():
            for j, ids in enumerate(each.variables):
                law, around = each.kernel.law, values | {str(j): values[str(j)] + _NEARBY}
                force, slope = (evaluate(f, around) + np.zeros((4, len(ids))) for f in (law, derivative(law, str(j))))
                with np.errstate(invalid="ignore"):
                    secant = (force[::2] - force[1::2]) / (2 * _NEARBY[::2])
                    tangent = (slope[::2] + slope[1::2]) / 2
                    levels = [np.abs(near) <= 1.000001 * np.abs(far) for near, far in (secant, tangent)]
                flat = np.abs(tangent[0]) < 0.999999 * np.abs(tangent[1])
                sound = levels[0] & levels[1] & np.isfinite(tangent[0])
                results.append(each.results)
                arguments.append(ids)
                slopes.append(np.where(sound, np.where(flat, 0, tangent[0]), 1))
                steep.append(~sound)
        result, read = joined(results), self.rows[joined(arguments)] @ sparse.diags_array(1.0 * ~self.fixed)
        marked = np.flatnonzero(joined(steep).astype(bool) & (abs(read).sum(axis=1) > 0))
        width, computed = self.size + len(marked), np.isin(np.arange(self.size + len(marked)), result)
        chain = selection(result, self.size).T @ sparse.diags_array(joined(slopes).astype(float)) @ read
        chain = sparse.hstack([chain, selection(result[marked], self.size).T], format="csr")
        chain.resize(width, width)
        chain = chain + sparse.diags_array(1.0 * ~computed)
        while computed[chain.indices].any():
            chain = chain @ chain
        return chain[: self.size], result[marked], joined(arguments)[marked]
