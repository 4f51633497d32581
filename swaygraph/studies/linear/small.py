"""A model lowered for small motions, in which a part may turn out to be rigid or to carry nothing.

A simulation solves each joint of a `Series` in a way that suits its laws at large. At rest those laws may have no
slope, so here each joint keeps just its balance of forces, and `constraints` works out what that determines.

An element with a kink at rest counts with the mean of its tension and its compression. A part of a `Series` moves
further on the side where it is softer, so its own two slopes are weighted by how far it moves on each. A series
that hangs slack on one side is its taut side alone, under that side's share of the motion.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Ids, Ports
from swaygraph.blocks.element import MOTION, Assembly, Element, Parallel
from swaygraph.blocks.elements.coulomb import Coulomb
from swaygraph.blocks.elements.gap import Gap
from swaygraph.blocks.elements.series import Series
from swaygraph.blocks.elements.viscous import Viscous
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.stiffness import frame_stiffness, sudden_stiffness
from swaygraph.graphs.lowering import Lowered

_UNKNOWN = "unknown"


class Small(Lowered):
    """The unknowns of joints and locked dashpots are sources, since their equations may not be solvable as they are."""

    def _lower(self, group: Group) -> None:
        kinds: dict[Any, list[tuple[Any, str]]] = {}
        if (blocks := _stand_ins(group.blocks, np.ones((2, 1)))) is group.blocks:
            return super()._lower(group)
        for block, name in zip(blocks, group.names):
            kinds.setdefault(block.kind, []).append((block, name))
        for alike in kinds.values():
            super()._lower(Group(self.circuit, [block for block, _ in alike], [name for _, name in alike]))

    def constraints(self) -> tuple[Ids, Ids]:
        """Those unknowns, and their residuals."""
        slots = self.circuit.sources.items()
        pairs = [(signal, int(slot[1])) for signal, slot in slots if isinstance(slot, tuple) and slot[0] == _UNKNOWN]
        unknowns, residuals = np.array(pairs, dtype=int).reshape(-1, 2).T
        return unknowns, residuals


def _unknown(group: Group, port: str) -> tuple[Ids, Ids]:
    unknowns, residuals = group.combine(port), group.combine(port)
    group.circuit.sources.update({s: (_UNKNOWN, str(r)) for s, r in zip(unknowns.tolist(), residuals.tolist())})
    return unknowns, residuals


class _Locked(Element):
    """A dashpot that takes any force without moving."""

    order = 1

    def lower(self, group: Group, ports: Ports) -> Ports:
        force, residual = _unknown(group, "force")
        group.circuit.add(residual, ports["v"])
        return ports | {"force": group.combine("force", (force, 1))}


class _Slack(Element):
    """A braced dashpot that gives way under any force."""

    def lower(self, group: Group, ports: Ports) -> Ports:
        return ports | {name: group.combine(name) for name in ("force", "z")}

    def force_rate(self, group: Group, ports: Ports) -> Ids:
        return ports["force"]


class _Apportioned(Assembly):
    """Its `gains` scale the deformation that each part feels, from the plain mean of its slopes to the weighted one."""

    def attach_part(self, group: Group, label: str, ports: Ports, motion: Ports) -> Ports:
        gains = np.array([vars(each)["gains"][label] for each in group.blocks])[:, None]
        names = () if (gains == 1).all() else ("d",) if self.parts[label].order else ("d", "v")
        felt = {name: group.combine(f"{label}.{name}", (motion[name], gains)) for name in names}
        result = super().attach_part(group, label, ports, motion | felt)
        return result | {f"{label}.{name}": motion[name] for name in names}


class _SideBySide(_Apportioned, Parallel):
    """A `Parallel` of stand-ins."""


class _Balanced(_Apportioned):
    """A `Series`. Its `lead` takes what the others leave of the motion; `unknowns` has 1 for their v or 2 for a.

    `idle` has the share of the motion that each part takes up without force, while it hangs slack.
    """

    @property
    def kind(self) -> Any:
        return *super().kind, *self.parts, self.lead, *self.unknowns.values()

    @property
    def order(self) -> int:
        return self.parts[self.lead].order

    def force_rate(self, group: Group, ports: Ports) -> Ids:
        return self.part_rate(group, self.lead, ports)

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, result, balances = group.circuit, dict(ports), {}
        idle = {label: np.array([[vars(each)["idle"][label]] for each in group.blocks]) for label in self.parts}
        left = {name: group.combine(f"{self.lead}.{name}", (ports[name], 1 - sum(idle.values()))) for name in MOTION}
        for label, order in self.unknowns.items():
            part = group.part(label)
            own = {"a": part.combine("a")}
            own[MOTION[order]], balances[label] = _unknown(part, MOTION[order])
            for lower in reversed(range(order)):
                kind = "xv"[lower] if order == 2 else "joint"
                own[MOTION[lower]], rate = circuit.state(part.names, MOTION[lower], kind)
                circuit.add(rate, own[MOTION[lower + 1]])
            for name in MOTION:
                circuit.add(left[name], own[name], -1)
            result |= self.attach_part(group, label, ports, own)
        result |= self.attach_part(group, self.lead, ports, left)
        for label, balance in balances.items():
            circuit.add(balance, result[f"{label}.force"])
            circuit.add(balance, result[f"{self.lead}.force"], -1)
        for label, name in itertools.product([label for label in idle if idle[label].any()], MOTION):
            port = f"{label}.{name}"
            result[port] = group.combine(port, (result[port], 1), (ports[name], idle[label]))
        return result | {"force": result[f"{self.lead}.force"]}


def _stand_ins(blocks: Sequence[Any], travel: np.ndarray) -> Sequence[Any]:
    """What takes the place of each of these blocks of one kind; the same list if they all stay.

    `travel` is (side, block): the share that each takes of the whole element's motion, in tension and in compression.
    """
    first = blocks[0]
    if isinstance(first, Viscous):
        own, plain = ((*each.law("force"), *each.law("rates")) for each in (first, Viscous(1, 1, first.k)))
        if any(law is not other for law, other in zip(own, plain)):  # a subclass has changed the law
            return blocks
        if first.k is None:
            return [_Locked() if each.exponent < 1 else each for each in blocks]
        return [_Slack() if each.exponent > 1 else each for each in blocks]
    if type(first).lower not in (Series.lower, Parallel.lower):
        return blocks
    parts = _parts(blocks)
    shares, idle = (np.ones(len(parts)), np.zeros((0, 0))) if isinstance(first, Parallel) else _shares(blocks, travel)
    travels = {label: travel * share for label, share in zip(parts, shares)}
    new = {label: _stand_ins(alike, travels[label]) for label, alike in parts.items()}
    table = np.array([_gains(alike, travels[label]) for label, alike in parts.items()])
    gains = [dict(zip(parts, row)) for row in table.T.tolist()]
    if isinstance(first, Parallel):
        if all(new[label] is parts[label] for label in parts) and (table == 1).all():
            return blocks
        return [_assembled(_SideBySide, dict(zip(new, row)), gains=own) for own, row in zip(gains, zip(*new.values()))]

    orders, leads = {label: part.order for label, part in first.parts.items()}, [first.lead] * len(blocks)
    if len(elastic := [label for label in parts if not orders[label]]) > 1:
        stiffnesses = [frame_stiffness(parts[label]) * table[list(parts).index(label)] for label in elastic]
        # The softest part leads, because a stiff one's stretch would be lost as a difference of the others'.
        leads = [elastic[i] for i in np.abs(stiffnesses).argmin(axis=0)]
    unknowns = {lead: {label: max(orders[label], 1) for label in parts if label != lead} for lead in set(leads)}
    return [
        _assembled(
            _Balanced, dict(zip(new, row)), lead=lead, unknowns=unknowns[lead], gains=own, idle=dict(zip(new, loose))
        )
        for lead, own, loose, row in zip(leads, gains, np.transpose(idle), zip(*new.values()))
    ]


def _parts(blocks: Sequence[Any]) -> dict[str, list[Any]]:
    return {label: [each.parts[label] for each in blocks] for label in blocks[0].parts}


@np.errstate(all="ignore")
def _stiffness(blocks: Sequence[Any]) -> np.ndarray:
    """(side, block). What is stuck or locked is rigid."""
    first = blocks[0]
    if isinstance(first, Series):
        return 1 / _flexibilities(blocks).sum(axis=0)
    if isinstance(first, Parallel):
        return np.sum([_stiffness(alike) for alike in _parts(blocks).values()], axis=0)
    stand_ins = blocks if first.parts else _stand_ins(blocks, np.ones((2, 1)))
    rigid, slack = ([isinstance(each, kind) for each in stand_ins] for kind in (Coulomb | _Locked, _Slack))
    return np.where(rigid, np.inf, np.where(slack, 0, sudden_stiffness(blocks)))


@np.errstate(all="ignore")
def _flexibilities(series: Sequence[Any]) -> np.ndarray:
    """(part, side, block). A bare dashpot or inerter does not give way to a sudden push."""
    found = [(_stiffness(alike), alike[0].order) for alike in _parts(series).values()]
    return np.array([np.where(k.any(axis=0) | (order == 0), 1 / k, 0) for k, order in found])


@np.errstate(all="ignore")
def _shares(series: Sequence[Any], travel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the parts share the motion under force, as (part, side, block), and `_Balanced.idle`, as (part, block)."""
    flexible = _flexibilities(series)
    slack = np.isinf(flexible) & ~np.isnan(flexible).any(axis=0)
    flexible = np.where(slack.any(axis=0), slack, np.where(flexible.any(axis=0), flexible, 1))
    shares, loose = flexible / flexible.sum(axis=0), slack.any(axis=0)
    # A part without stiffness may still drag, and the parts within an assembly would not show the idle motion.
    free = np.array([not part.parts and (isinstance(part, Gap) or not part.order) for part in series[0].parts.values()])
    hangs = loose & ~loose[::-1] & ~slack[~free].any(axis=0) & np.isfinite(weights := travel / travel.sum(axis=0))
    return np.where(hangs, 0, shares), np.where(hangs, shares * weights, 0).sum(axis=1)


@np.errstate(all="ignore")
def _gains(blocks: Sequence[Any], travel: np.ndarray) -> np.ndarray:
    """The mean of each block's two slopes when weighted by its `travel`, over their plain mean."""
    if blocks[0].parts or (travel[0] == travel[1]).all():
        return np.ones(len(blocks))
    k = _stiffness(blocks)
    gains = (k * travel).sum(axis=0) / travel.sum(axis=0) / k.mean(axis=0)
    return np.where(np.isfinite(gains) & (k[0] != k[1]), gains, 1)


def _assembled(cls: type[Assembly], parts: dict[str, Element], **others: Any) -> Assembly:
    """An assembly whose parts keep these names."""
    assembly = object.__new__(cls)
    vars(assembly).update(elements=tuple(parts.values()), _parts=parts, **others)
    return assembly
