"""What the Ibarra-Medina-Krawinkler elements share: unloading, the count of energy, and failure.

No state has a rate. The laws give the exact force and states after any move in one direction from where the states
last settled, so a step only has to end where the motion reverses or the element breaks.
"""

import functools
from typing import Annotated, Any, ClassVar, NamedTuple

from swaygraph.blocks.block import vector
from swaygraph.blocks.circuit import Ids, Ports
from swaygraph.blocks.element import Element
from swaygraph.blocks.elements.backbone import Backbone, Corner, Reloading, ratio
from swaygraph.blocks.group import Group
from swaygraph.blocks.parameters import NonNegative, Positive
from swaygraph.errors import Error, number
from swaygraph.laws.expression import variable
from swaygraph.laws.functions import maximum, minimum, where

ROUNDING = 1e-9  # of the yield point
STILL = 1e-7  # yield deformations a second; a slower speed may be rounding, as beside a part that slides
_LIMP = 1e-6  # of k; an unloading stiffness this low is used up
_NEVER = 1e30  # times the other side's, for an ultimate deformation that is not given

Side = dict[str, Any]
"""What is remembered of the loops on one side, mirrored so that its force is positive."""


def _residual(value: Any, name: str) -> float:
    if (share := number(value, name, least=0)) >= 1:
        raise Error(f"{name} is {share:g}; it is a share of the yield force, and must be less than 1.")
    return share


Residual = Annotated[float, _residual]
CapRatio = Annotated[float, functools.partial(number, least=1)]


class SideParameters(NamedTuple):
    """The parameters of one side."""

    k: float
    fy: float
    dp: float
    dpc: float
    cap_ratio: float
    residual: float
    rate: float

    @property
    def dy(self) -> float:
        return self.fy / self.k

    def backbone(self, strength: float = 1.0, cap: float = 1.0) -> Backbone:
        """With these shares left of the basic and the post-cap strength."""
        hardening, softening = strength * (self.cap_ratio - 1) * self.fy / self.dp, self.cap_ratio * self.fy / self.dpc
        rising, falling = strength * (self.fy - hardening * self.dy), cap * softening * (self.dy + self.dp + self.dpc)
        return Backbone(rising, hardening, falling, softening, self.residual * self.fy)


class Excursion(NamedTuple):
    """The loading since the force last changed its `sign`. Deformations are multiplied by that sign."""

    sign: float
    rest: float
    """Where unloading leads to zero force."""
    turn: float
    """Where loading stopped, and will go on."""
    unloading: float
    earlier: float
    """The stiffness of the last unloading that has taken place."""
    work: float
    """From the virgin state to `turn`."""
    spent: float
    """The energy that all earlier excursions have dissipated."""
    yielded: float

    @property
    def top(self) -> Corner:
        return self.turn, self.unloading * (self.turn - self.rest)


_EXCURSION = vector("excursion", len(Excursion._fields))


class Recollection(NamedTuple):
    now: Excursion
    near: Side
    """The side that the force is on."""
    far: Side
    failed: float

    def flat(self) -> tuple[float, ...]:
        return self.failed, *self.now, *self.near.values(), *self.far.values()


def either(condition: Any, one: Any, other: Any) -> Any:
    """`where` for points, sides and memories."""
    if isinstance(one, dict):
        return {name: where(condition, one[name], other[name]) for name in other}
    if isinstance(one, tuple):
        chosen = [either(condition, *pair) for pair in zip(one, other)]
        return type(one)(*chosen) if hasattr(one, "_fields") else tuple(chosen)
    return where(condition, one, other)


class Deteriorating(Element):
    """The parameters and rules of Ibarra, Medina and Krawinkler (2005), as revised by Lignos and Krawinkler (2011).

    An excursion that dissipates E, which brings the total to S, does the damage beta = (E / (lambda fy - S))^c.
    A subclass says what a side remembers, what damage does to it, and by which path it is loaded.
    """

    k: Positive
    fy: Positive
    dp: Positive
    dpc: Positive
    cap_ratio: CapRatio = 1.1
    residual: Residual = 0.0
    du: Positive | None = None
    lambda_s: Positive | None = None
    lambda_c: Positive | None = None
    lambda_k: Positive | None = None
    c_s: Positive = 1.0
    c_c: Positive = 1.0
    c_k: Positive = 1.0
    rate: NonNegative = 1.0
    fy_neg: Positive | None = None
    dp_neg: Positive | None = None
    dpc_neg: Positive | None = None
    cap_ratio_neg: CapRatio | None = None
    residual_neg: Residual | None = None
    du_neg: Positive | None = None
    rate_neg: NonNegative | None = None

    remembered: ClassVar[tuple[str, ...]]
    """The keys of a `Side`."""
    modes: ClassVar[str] = "sc"
    """The kinds of damage that are done when the force passes zero."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        sides = (*vector("near", len(cls.remembered)), *vector("far", len(cls.remembered)))
        cls.states = ("failed", *_EXCURSION, *sides)

    def _virgin(self, given: SideParameters) -> Side:
        raise NotImplementedError

    def _damaged(self, memory: Recollection, given: SideParameters, losses: dict[str, float]) -> Side:
        """The near side as an excursion begins, after the share that each mode of damage takes."""
        raise NotImplementedError

    def _path(self, memory: Recollection, given: SideParameters) -> Reloading:
        """The loading that goes on from the top of the excursion."""
        raise NotImplementedError

    def _loaded(self, memory: Recollection, path: Reloading, ruptured: Any) -> Recollection:
        """What else changes once the excursion has been taken along the path, perhaps to the ultimate deformation."""
        raise NotImplementedError

    def _unloaded(self, memory: Recollection) -> Side:
        """The near side once unloading has begun."""
        return memory.near

    def check(self) -> None:
        for sign, suffix in ((1, ""), (-1, "_neg")):
            given, kind = self._given(sign), type(self).__name__
            if given.backbone().hardening >= self.k:
                raise Error(
                    f"{kind}: dp{suffix} is {given.dp:g}, so short that the element would be stiffer after yield than "
                    "before. Give the plastic deformation from yield to the cap in m, or a lower cap_ratio.",
                    parameter=f"dp{suffix}",
                )
            if (du := self._of("du", sign)) is not None and du <= given.dy:
                raise Error(
                    f"{kind}: du{suffix} is {du:g}, and the element only yields at {given.dy:g}. Give the total "
                    "deformation at which it breaks.",
                    parameter=f"du{suffix}",
                )

    def _of(self, name: str, sign: float) -> Any:
        """A parameter on the side with this sign."""
        positive, negative = getattr(self, name), getattr(self, f"{name}_neg", None)
        if negative is None:
            return positive
        return where(sign > 0, _NEVER * negative if positive is None else positive, negative)

    def _given(self, sign: float) -> SideParameters:
        return SideParameters(*(self._of(name, sign) for name in SideParameters._fields))

    def _memory(self, excursion: Any, near: Any, far: Any, failed: float) -> Recollection:
        return Recollection(
            Excursion(*excursion), dict(zip(self.remembered, near)), dict(zip(self.remembered, far)), failed
        )

    def _damage(self, mode: str, total: float, spent: float) -> float:
        """beta, which is 1 once the capacity for energy is used up."""
        if (capacity := getattr(self, f"lambda_{mode}")) is None:
            return 0.0
        left, own = capacity * self.fy - total, total - spent
        power = where(own > 0, where(own > 0, ratio(own, maximum(own, left)), 1) ** getattr(self, f"c_{mode}"), 0)
        return where(own < left, power, 1)

    def _crossed(self, memory: Recollection) -> Recollection:
        """After unloading to zero force, at the start of an excursion to the other side."""
        now = memory.now
        spent = now.work - now.top[1] ** 2 / (2 * now.unloading)
        damage = {mode: self._damage(mode, spent, now.spent) for mode in self.modes}
        failed = where(functools.reduce(maximum, damage.values()) >= 1, 1, memory.failed)
        now = Excursion(-now.sign, -now.rest, -now.rest, now.unloading, now.unloading, spent, spent, now.yielded)
        given, memory = self._given(now.sign), Recollection(now, memory.far, memory.near, failed)
        losses = {mode: minimum(1, given.rate * beta) for mode, beta in damage.items()}
        return memory._replace(near=memory.near | self._damaged(memory, given, losses))

    def _facing(self, d: float, memory: Recollection) -> Recollection:
        """With the side on which d puts the force as the near one."""
        return either(memory.now.sign * d < memory.now.rest, self._crossed(memory), memory)

    def _retreat(self, d: float, now: Excursion) -> float:
        """Positive once unloading has begun."""
        return now.turn - now.sign * d - ROUNDING * self.fy / self.k

    def _stiff(self, now: Excursion) -> Any:
        """Whether some unloading stiffness is left."""
        return now.unloading > _LIMP * self.k

    def _advanced(self, x: float, memory: Recollection) -> Recollection:
        """After loading to x. The stiffness that unloading would have only becomes final when it begins."""
        now, path = memory.now, self._path(memory, self._given(memory.now.sign))
        du = self._of("du", now.sign)
        ruptured = du is not None and x >= du
        force, work = where(ruptured, 0, path.force(x)), now.work + path.work(x if du is None else minimum(x, du))
        damage = self._damage("k", work - force**2 / (2 * now.earlier), now.spent)
        unloading = maximum(_LIMP * self.k, now.earlier * (1 - damage))
        now = now._replace(turn=x, rest=x - force / unloading, unloading=unloading, work=work, yielded=1.0)
        return self._loaded(memory._replace(now=now), path, ruptured)

    def start(self) -> tuple[float, ...]:
        """As after loading to the yield point and back."""
        given = self._given(1)
        now = Excursion(1.0, 0.0, given.dy, self.k, self.k, given.fy * given.dy / 2, 0.0, 0.0)
        return Recollection(now, self._virgin(given), self._virgin(self._given(-1)), 0.0).flat()

    def force(self, d: float, excursion: Any, near: Any, far: Any, failed: float) -> float:
        memory = self._facing(d, self._memory(excursion, near, far, failed))
        now, x = memory.now, memory.now.sign * d
        loading = self._path(memory, self._given(now.sign)).force(x)
        return where(memory.failed > 0, 0, now.sign * where(x > now.turn, loading, now.unloading * (x - now.rest)))

    def rates(self) -> tuple[float, ...]:
        return (0,) * len(self.states)

    def settle(self, d: float, excursion: Any, near: Any, far: Any, failed: float) -> tuple[float, ...]:
        before = self._memory(excursion, near, far, failed)
        now = before.now
        unloaded = Recollection(
            now._replace(earlier=now.unloading), self._unloaded(before), before.far, where(self._stiff(now), failed, 1)
        )
        kept = either(self._retreat(d, now) > 0, unloaded, before)
        facing = self._facing(d, kept)
        x = facing.now.sign * d
        onward = (x > facing.now.turn) & ((now.yielded > 0) | (x > self._given(facing.now.sign).dy)) & (failed == 0)
        return either(onward, self._advanced(x, facing), kept).flat()

    def events(self, d: float, v: float, excursion: Any, failed: float) -> tuple[float, ...]:
        """First yield; after that, each reversal and whatever breaks the element."""
        now = Excursion(*excursion)
        guards = [where(now.yielded > 0, now.sign * v + STILL * self.fy / self.k, 1)]
        for sign in (1, -1):
            du = self._of("du", sign)
            guards.append(where(now.yielded > 0, 1 if du is None else du - sign * d, self._given(sign).dy - sign * d))
        if self.lambda_k is not None:
            guards.append(where(self._stiff(now), 1, -self._retreat(d, now)))
        return tuple(where(failed > 0, 1, guard) for guard in guards)

    def _waits(self, d: float, v: float, excursion: Any, near: Any, far: Any, failed: float) -> Any:
        """While loading goes on and nothing breaks, the states need not follow it."""
        now = Excursion(*excursion)
        x, du = now.sign * d, self._of("du", now.sign)
        intact = (now.sign * self.force(d, excursion, near, far, failed) > 0) & (du is None or x < du)
        return (now.yielded > 0) & (x > now.turn) & (now.sign * v > STILL * self.fy / self.k) & intact

    def energy(self, d: float, excursion: Any, near: Any, far: Any, failed: float) -> float:
        return self.force(d, excursion, near, far, failed) ** 2 / (2 * Excursion(*excursion).unloading)

    def force_rate(self, group: Group, ports: Ports) -> Ids:
        """A joint must see the stiffness of unloading from the very instant of a reversal."""
        symbols: list[Any] = [variable(name) for name in _EXCURSION]
        now, d, v = Excursion(*symbols), variable("d"), variable("v")
        back = (now.sign * v < 0) & (now.sign * d > now.turn) & (variable("failed") == 0)
        law = where(back, now.unloading * v, variable("onward"))
        return group.follow("force", law, ports | {"onward": super().force_rate(group, ports)})
