"""Elements end to end."""

import functools
from typing import Any

from swaygraph.blocks.block import Block
from swaygraph.blocks.circuit import Ids, Ports
from swaygraph.blocks.element import MOTION, Assembly, Element, Response
from swaygraph.blocks.elements.gap import Gap
from swaygraph.blocks.group import Group
from swaygraph.errors import Error
from swaygraph.laws.bounds import least_sign
from swaygraph.laws.calculus import derivative
from swaygraph.laws.expression import ZERO, evaluate, variable
from swaygraph.laws.functions import sign

_SMALL_MASS = "Put a small Mass at the joint"


def _remembers(element: Block) -> bool:
    return any(map(_remembers, element.parts.values())) or any(rate is not ZERO for rate in element.law("rates"))


class Series(Assembly):
    """Elements that carry one force and add their d, such as a brace and its damper. The joints have no mass.

    The `lead` part takes what the others leave of the motion, and each other part must match its force. The highest
    derivative of a part's d that its force reads is an unknown, which that balance fixes; the lower ones are states.

    The force of a part that yields, or that may hang slack, does not say what its d is. If such a part does not lead,
    its d is a state too, and its v follows from the balance of the forces' rates.
    """

    def __init__(self, *parts: Element, elements: Any = (), **others: Any) -> None:
        super().__init__(*parts, elements=elements, **others)
        for part in self.elements:
            if advice := part.in_series:
                raise Error(f"Series: {part!r:.80} cannot sit on a massless joint. {advice}")
        for label, part in self.parts.items():
            trend, order = self._trends[label], self._orders[label]
            if order and (trend < 0 or (trend == 0 and label != self.lead)):
                raise Error(
                    f"Series: the force of {part!r:.80} does not always rise with its "
                    f"{'speed' if order == 1 else 'acceleration'}, so a massless joint beside it has no one position. "
                    f"{_SMALL_MASS}, or a Damper beside the part that it is joined to."
                )
        self._check_stability()

    def __repr__(self) -> str:
        return f"Series({', '.join(map(repr, self.elements))})"

    @functools.cached_property
    def _orders(self) -> dict[str, int]:
        return {label: part.order for label, part in self.parts.items()}

    @functools.cached_property
    def _trends(self) -> dict[str, int]:
        """For each part, 1 if its force always rises with what it reads last of d, v and a; 0 if it never falls.

        An elastic part has 1 only if its force gives its d: it reads nothing else, and is linear or always rises.
        """
        trends = {}
        for label, part in self.parts.items():
            (force, values), name = part.response, MOTION[self._orders[label]]
            slope = derivative(force, name)
            if name == "d" and force.variables != {"d"}:
                trends[label] = 0
            elif name == "d" and not slope.variables:
                trends[label] = int(evaluate(slope, values) != 0)
            else:
                trends[label] = least_sign(slope, values)
        return trends

    @functools.cached_property
    def lead(self) -> str:
        """Of the parts of lowest order, the one whose force says least about its motion.

        A gap goes before a part with memory, which then stays exactly at rest while the gap is open.
        """
        ranks = {label: (_remembers(part), not isinstance(part, Gap)) for label, part in self.parts.items()}
        return min(self.parts, key=lambda label: (self._orders[label], self._trends[label], ranks[label]))

    @functools.cached_property
    def _followers(self) -> dict[str, int]:
        """For each other part, the derivative of its d that is an unknown."""
        return {
            label: order or int(self._trends[label] < 1) for label, order in self._orders.items() if label != self.lead
        }

    def _check_stability(self) -> None:
        """Linear springs hold their joints only if at most one is negative, and it is weaker than the rest together."""
        responses = [part.response for part in self.elements]
        slopes = [(derivative(force, "d"), values) for force, values in responses if force.variables == {"d"}]
        stiffnesses = [float(evaluate(slope, values)) for slope, values in slopes if not slope.variables]
        negative = sum(k < 0 for k in stiffnesses)
        if negative > 1 or (negative and sum(1 / k for k in stiffnesses if k) >= 0):
            raise Error(
                f"Series: springs of {', '.join(f'{k:g}' for k in stiffnesses)} N/m do not hold the joint between "
                "them, which would snap through. The negative one must be the softer."
            )

    @property
    def order(self) -> int:
        return self._orders[self.lead]

    @functools.cached_property
    def response(self) -> Response:
        """A stand-in that reads what the series does, and rises only where it does."""
        lowest = [label for label, order in self._orders.items() if order == self.order]
        motion = variable(MOTION[self.order])
        if self.order == 0:
            return variable("joint"), {}
        return 1e-200 * motion if all(self._trends[label] > 0 for label in lowest) else sign(motion), {}

    @property
    def kind(self) -> Any:
        return *super().kind, self.lead, *self._followers.items(), *self._orders.values()

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit, lead = group.circuit, self.lead
        joints = {label: self._joint(group.part(label), label) for label in self._followers}
        remainder = {
            name: group.combine(f"{lead}.{name}", (ports[name], 1), *((own[name], -1) for own in joints.values()))
            for name in MOTION
        }
        result = dict(ports)
        for label, own in {lead: remainder, **joints}.items():
            motion = {name: own[name] for name in MOTION}
            if self._orders[label] == 0:  # its law may name v, with a factor of zero; that must not tie d to v
                motion["_still"] = group.combine("v")
            result |= self.attach_part(group, label, ports, motion)
        rates = functools.cache(lambda label: self.part_rate(group, label, result))
        for label, own in joints.items():
            for name, factor in ((lead, 1), (label, -1)):
                if "balance" in own:
                    circuit.add(own["balance"], result[f"{name}.force"], factor)
                if "balance rate" in own:
                    circuit.add(own["balance rate"], rates(name), factor)
            circuit.joints.append((result[f"{lead}.force"], result[f"{label}.force"]))
        for name, block in zip(group.names, group.blocks) if circuit.overrides else ():
            # Sweeping a parameter up from zero may raise a part's order, and then needs a circuit for each case.
            zeros = (f"{name}.{key}".rpartition(".") for key, value in block.parameters().items() if value == 0)
            circuit.overridden -= {(owner, key) for owner, _, key in zeros}
        return result | {"force": result[f"{lead}.force"]}

    def _joint(self, part: Group, label: str) -> Ports:
        """A part's d, v and a, and the residuals that determine them."""
        circuit, unknown, elastic = part.circuit, self._followers[label], self._orders[label] == 0
        own = {"a": part.combine("a")}
        if circuit.slow:  # the forces balance, whatever they read. The states are those that a run will ask for.
            states = [circuit.state(part.names, name, "joint")[0] for name in MOTION[:unknown]]
            own |= {"d": states[0] if states else circuit.free(part.names, "d"), "balance": part.combine("force")}
            circuit.balances.append((own["d"], own["balance"], True))
            return own | {"v": circuit.change(part.names, "d", own["d"])}
        if elastic:
            own["v"], own["balance rate"] = circuit.unknown(part.names, "v", redundant=True)
        if not elastic or not unknown:
            own[MOTION[unknown]], own["balance"] = circuit.unknown(part.names, MOTION[unknown], redundant=elastic)
        for lower in reversed(range(unknown)):
            own[MOTION[lower]], rate = circuit.state(
                part.names, MOTION[lower], "xv"[lower] if unknown == 2 else "joint"
            )
            circuit.add(rate, own[MOTION[lower + 1]])
        return own

    def force_rate(self, group: Group, ports: Ports) -> Ids:
        return self.part_rate(group, self.lead, ports)
