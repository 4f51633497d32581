"""Dry friction that sticks."""

from swaygraph.blocks.circuit import AGES, THRESHOLD, Latch, Ports
from swaygraph.blocks.element import Element
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import Positive
from swaygraph.laws.expression import named, parameter, variable
from swaygraph.laws.functions import maximum, sign, where

_BREAKAWAY = 1 + 1e-10  # enough for the first acceleration to stand out from rounding


class Coulomb(Element):
    """force = friction sgn(v) while it slides. At rest it takes any force up to `friction` and does not move at all.

    `slip` is the direction of sliding, or 0. While it is 0 the force is the unknown that keeps d'' at zero.

    The other variables keep rounding from being taken for motion. Speeds under `rest` and accelerations under `steady`
    may be noise; the solver supplies both. Once the run has `begun`, only a force frees the slider, and its speed then
    counts from whatever it `held` while it stuck.
    """

    friction: Positive

    states = ("slip",)
    in_series = "With a linear brace it is Bilinear(k=brace, fy=friction); otherwise put a small Mass at the joint."

    @property
    def variables(self) -> tuple[str, ...]:
        return (*super().variables, "reaction", "rest", "steady", "begun", "held")

    @property
    def order(self) -> int:
        return 2

    def force(self, reaction: float) -> float:
        return reaction

    def residual(self, a: float, slip: float, reaction: float) -> float:
        return where(slip == 0, a, self.friction * slip - reaction)

    def rates(self) -> float:
        return 0

    def settle(
        self, v: float, a: float, slip: float, reaction: float, rest: float, steady: float, begun: float, held: float
    ) -> float:
        holding, sliding = (self.events(v, a, each, reaction, rest, steady, held) for each in (0, slip))
        released = where((begun == 0) & (abs(v) > rest), sign(v), where(holding < 0, sign(reaction), 0))
        turned_back = (abs(v - held) <= rest) & (a * slip < -steady)  # it was freed, and then a neighbour gave way
        return where(slip == 0, released, where((sliding < 0) | turned_back, 0, slip))

    def remember(self, v: float, slip: float, reaction: float, begun: float, held: float) -> tuple[float, float]:
        """`begun` and `held` after a step."""
        return 1, where((begun > 0) & (slip == 0) & (abs(reaction) > self.friction), v, held)

    def events(
        self, v: float, a: float, slip: float, reaction: float, rest: float, steady: float, held: float
    ) -> float:
        # Just after breaking away, v may still point backward by a rounding error; a tells that apart from stopping.
        onward = (v - held) * slip
        moving = where(abs(v - held) > rest, onward, maximum(onward, where(a * slip > -steady, rest, -rest)))
        return where(slip == 0, _BREAKAWAY * self.friction - abs(reaction), moving)

    def lower(self, group: Group, ports: Ports) -> Ports:
        circuit = group.circuit
        if circuit.slow:
            return self._at_rest(group, ports)
        if circuit.impulsive and type(self) is Coulomb:
            friction = group["friction"][:, 0]
            return ports | {"force": circuit.dissipator(group.names, ports["v"], friction, 0 * friction)}
        reaction, residual = circuit.unknown(group.names, "force", redundant=True)
        rest, steady = circuit.threshold(group.names, "rest", 1e-12), circuit.threshold(group.names, "steady", 1e-9)
        circuit.sliders.append((rest, steady, reaction))
        memory = {name: circuit.state(group.names, name, THRESHOLD)[0] for name in ("begun", "held")}
        ports = super().lower(group, ports | memory | {"reaction": reaction, "rest": rest, "steady": steady})
        circuit.latches += map(Latch, memory.values(), group.apply("remember", tuple(memory), ports).values())
        circuit.add(residual, group.apply("residual", ("force",), ports)["force"])
        return ports

    def _at_rest(self, group: Group, ports: Ports) -> Ports:
        """In statics the reaction is unchanged by adding the slip to it and clipping the sum.

        So either there is no slip, or the reaction is at its limit on the side of the slip.
        """
        ports = ports | {"reaction": group.circuit.free(group.names, "force"), "slip": group.new_states()["slip"][0]}
        friction, reaction, slip = parameter("friction"), variable("reaction"), variable("v") * AGES
        law = named("clip", reaction + friction * slip, -friction, friction) - reaction
        group.circuit.balances.append((ports["reaction"], group.follow("force", law, ports), False))
        return ports | group.apply("force", ("force",), ports)
