"""A model lowered for small motions, in which a part may turn out to be rigid or to carry nothing.

A simulation solves each joint of a `Series` in a way that suits its laws at large. At rest those laws may have no
slope, so here each joint keeps just its balance of forces, and `constraints` works out what that determines.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.circuit import Ids, Ports
from swaygraph.blocks.element import MOTION, Assembly, Element, Parallel
from swaygraph.blocks.elements.series import Series
from swaygraph.blocks.elements.viscous import Viscous
from swaygraph.blocks.group import Group
from swaygraph.blocks.structure.stiffness import frame_stiffness
from swaygraph.graphs.lowering import Lowered

_UNKNOWN = "unknown"


class Small(Lowered):
    """The unknowns of joints and locked dashpots are sources, since their equations may not be solvable as they are."""

    def _lower(self, group: Group) -> None:
        kinds: dict[Any, list[tuple[Any, str]]] = {}
        if (blocks := _stand_ins(group.blocks)) is group.blocks:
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


class _Balanced(Assembly):
    """A `Series`. Its `lead` takes what the others leave of the motion; `unknowns` has 1 for their v or 2 for a."""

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
        left = {name: group.combine(f"{self.lead}.{name}", (ports[name], 1)) for name in MOTION}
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
        return result | {"force": result[f"{self.lead}.force"]}


def _stand_ins(blocks: Sequence[Any]) -> Sequence[Any]:
    """What takes the place of each of these blocks of one kind; the same list if they all stay."""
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
    parts = {label: [each.parts[label] for each in blocks] for label in first.parts}
    new = {label: _stand_ins(alike) for label, alike in parts.items()}
    if isinstance(first, Parallel):
        if all(new[label] is parts[label] for label in parts):
            return blocks
        return [_assembled(Parallel, dict(zip(new, row))) for row in zip(*new.values())]

    orders, leads = {label: part.order for label, part in first.parts.items()}, [first.lead] * len(blocks)
    if len(elastic := [label for label in parts if not orders[label]]) > 1:
        # The softest part leads, because a stiff one's stretch would be lost as a difference of the others'.
        leads = [elastic[i] for i in np.abs([frame_stiffness(parts[label]) for label in elastic]).argmin(axis=0)]
    unknowns = {lead: {label: max(orders[label], 1) for label in parts if label != lead} for lead in set(leads)}
    return [
        _assembled(_Balanced, dict(zip(new, row)), lead=lead, unknowns=unknowns[lead])
        for lead, row in zip(leads, zip(*new.values()))
    ]


def _assembled(cls: type[Assembly], parts: dict[str, Element], **others: Any) -> Assembly:
    """An assembly whose parts keep these names."""
    assembly = object.__new__(cls)
    vars(assembly).update(elements=tuple(parts.values()), _parts=parts, **others)
    return assembly
