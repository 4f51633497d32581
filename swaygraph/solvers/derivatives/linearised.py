"""The equations at one instant, linearised: how changes of the basic signals become changes of some results.

The changes live in an *arena*. Its first rows mirror the work array, the results come next, and then rows for what is
in between. A *push* carries changes forward to the results, for many directions at once, one in each column. A *pull*
carries the results' adjoints back, and has one column. Both are ordinary programs, and read the laws' slopes at that
instant from the caller's array, where a third program has put them.
"""

from typing import NamedTuple

import numpy as np

from swaygraph.blocks.circuit import Application, Ids
from swaygraph.graphs.rows import Rows, joined
from swaygraph.laws.expression import variable
from swaygraph.laws.kernel import kernel, partials
from swaygraph.native.memory import WIDTH, padded
from swaygraph.solvers.derivatives import operations
from swaygraph.solvers.derivatives.tape import Linearised
from swaygraph.solvers.program.assembler import Assembler
from swaygraph.solvers.program.interpreter import Program
from swaygraph.solvers.program.layout import Layout


class Operand(NamedTuple):
    """A variable of a kernel whose changes matter."""

    rows: Rows
    own: int
    """Its rows in the arena, where it is not read in place."""
    place: int | None
    """Where the kernel reads it in place, if it does."""
    slopes: int
    """Where the slopes along it are, among those of an instant."""


def _sums(count: int, target: int, rows: Ids, columns: Ids, values: np.ndarray) -> operations.Sums:
    """From entries in the order of their rows."""
    starts = np.searchsorted(rows, np.arange(count + 1))
    return operations.Sums(count=count, target=target, starts=starts, columns=columns, factors=values[:, 0].copy())


class Lineariser:
    """For `segments` of signals, whose changes go to `targets` in the `room` for results.

    Of the sources, only those that are `varied` change.
    """

    def __init__(self, layout: Layout, segments: list[Ids], targets: list[int], varied: Ids, room: int) -> None:
        self.layout, system = layout, layout.system
        self.out, self._results = layout.reserve(), list(zip(segments, targets))
        if loops := bool(system.upstream(joined(segments))[system.unknowns].any()):
            stages = (stage.unknowns for stage in system.stages if len(stage.unknowns))
            self._results += [(system.residuals[own], int(layout.place[system.unknowns[own[0]]])) for own in stages]
        first = min((target for _, target in self._results), default=0)
        last = padded(max((target + len(ids) for ids, target in self._results), default=0))
        self.size = self.out + room
        """The rows of the arena that it uses."""
        self._active = np.zeros(self.out, dtype=bool)
        self._active[: layout.kept] = self._active[layout.settings : layout.scratch] = True
        self._active[layout.place[varied]] = True
        self._slopes, self._weights = layout.assembler(), 0
        self._steps: list[tuple[Application, list[Operand]]] = []
        needed = system.upstream(joined([ids for ids, _ in self._results]))
        for each in (each for stage in system.stages for layer in stage.layers for each in layer):
            if needed[each.results].any():
                self._add(each)
        programs = {"slopes": self._slopes.programs()[0], "push": self._push(), "pull": self._pull()}
        self.compiled = Linearised(**programs, weights=self._weights, first=first, last=last, loops=loops)

    def _rows(self, ids: Ids) -> Rows:
        rows = self.layout.placed(ids)
        kept = self._active[rows.columns]
        return Rows.gather(rows.size, rows.rows[kept], rows.columns[kept], rows.values[kept])

    def _add(self, each: Application) -> None:
        count, variables = len(each.results), self.layout.variables[id(each)]
        places, rows = [place for place, _ in variables], [self._rows(ids) for ids in each.variables]
        if each.dense:  # the slopes along the entries are the vector itself
            count, names = rows[0].size, {"0": 0}
            self._slopes.kernel(kernel(variable("x"))[0].address, count, [], [self._weights, places[0]], True)
        else:
            code, names = partials(each.kernel, tuple(str(j) for j, own in enumerate(rows) if len(own.columns)))
            if not names:
                return
            self._slopes.kernel(code.address, count, each.constants, [self._weights, *places], True)
        links = []
        for j, result in zip(map(int, names), names.values()):
            place = places[j] if variables[j][1] is None else None
            links.append(Operand(rows[j], self.size, place, self._weights + result * padded(count)))
            self.size += padded(count)
        self._steps.append((each, links))
        self._weights += len(set(names.values())) * padded(count)
        self._active[self.layout.place[each.results]] = True

    def _call(self, out: Assembler, step: tuple[Application, list[Operand]], places: list[int], pull: bool) -> None:
        each, links = step
        table = [len(each.results), int(self.layout.place[each.results[0]])]
        if each.dense:
            entries = self.layout.variables[id(each)][1][0]
            table += [links[0].slopes, links[0].rows.size, places[0], entries, entries - self.layout.settings]
            operation = operations.pull_product if pull else operations.push_product
        else:
            table += [len(links), *(number for place, link in zip(places, links) for number in (place, link.slopes))]
            operation = operations.pull_law
        out.call(operation.address, table, direct=True)

    def _chain_rule(self, each: Application, links: list[Operand]) -> operations.ChainRule:
        rows, columns = joined([link.rows.rows for link in links]), joined([link.rows.columns for link in links])
        slopes = joined([link.slopes + link.rows.rows for link in links])
        values, order = np.concatenate([link.rows.values for link in links]), np.argsort(rows, kind="stable")
        constant = ((columns >= self.layout.settings) & (columns < self.layout.scratch))[order]
        parts, target = (order[~constant], order[constant]), int(self.layout.place[each.results[0]])
        moving, settings = (_sums(len(each.results), target, rows[at], columns[at], values[at]) for at in parts)
        return operations.ChainRule(
            moving=moving, moving_slopes=slopes[parts[0]], settings=settings, setting_slopes=slopes[parts[1]]
        )

    def _push(self) -> Program:
        out = self.layout.assembler()

        def add_up(rows: Rows, target: int) -> None:
            sums = _sums(rows.size, target, rows.rows, rows.columns, rows.values)
            out.call(operations.push_sums.address, [sums.address], held=sums)

        for step in self._steps:
            if not step[0].dense:
                rule = self._chain_rule(*step)
                out.call(operations.push_law.address, [rule.address], held=rule, direct=True)
                continue
            for link in (link for link in step[1] if link.place is None):
                add_up(link.rows, link.own)
            self._call(out, step, [link.own if link.place is None else link.place for link in step[1]], pull=False)
        for ids, target in self._results:
            add_up(self._rows(ids), self.out + target)
        return out.programs()[0]

    def _pull(self) -> Program:
        """Each signal gathers its adjoint from all that read it. Those of states, sources and settings add up."""
        out, scratch = self.layout.assembler(), self.layout.scratch

        def in_place(each: Application, link: Operand) -> bool:
            return link.place is not None and link.place < scratch and not each.dense

        readers = [(self._rows(ids), self.out + target) for ids, target in self._results]
        readers += [(k.rows, k.own) for each, links in self._steps for k in links if not in_place(each, k)]
        read = joined([rows.columns for rows, _ in readers])
        vectors = np.unique(read[read < scratch] // WIDTH)
        kept = (WIDTH * vectors[:, None] + np.arange(WIDTH)).ravel()
        columns = joined([kept, *(rows.rows + target for rows, target in readers)])
        values = np.concatenate([np.ones((len(kept), 1)), *(rows.values for rows, _ in readers)])
        transposed = Rows.gather(self.out, joined([kept, read]), columns, values)
        for step in reversed(self._steps):
            each, places = step[0], self.layout.place[step[0].results]
            out.product(transposed.take(places), int(places[0]))
            self._call(out, step, [~(k.place or 0) if in_place(each, k) else k.own for k in step[1]], pull=True)
        for stretch in np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1) if len(kept) else ():
            out.product(transposed.take(stretch), int(stretch[0]))
        return out.programs()[0]
