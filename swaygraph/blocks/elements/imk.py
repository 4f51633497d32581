"""The three Ibarra-Medina-Krawinkler elements, which differ in how they reload."""

from typing import Any, ClassVar

from swaygraph.blocks.elements.backbone import Backbone, Corner, Reloading, between, ratio
from swaygraph.blocks.elements.deterioration import ROUNDING, Deteriorating, Recollection, Side, SideParameters, either
from swaygraph.blocks.parameters import Positive, Share
from swaygraph.laws.functions import maximum, where


class IMKBilinear(Deteriorating):
    """Elastic until the force meets a backbone that hardens, caps and softens, and that shrinks with every cycle.

    The backbone rises from fy to cap_ratio fy over the deformation dp, and would fall from there to zero over dpc, but
    stops at residual fy. A side breaks at the deformation du. The lambdas are capacities for energy, divided by fy.
    """

    remembered = ("strength", *Backbone._fields, "worn")

    def _virgin(self, given: SideParameters) -> Side:
        return {"strength": 1.0, **given.backbone()._asdict(), "worn": 0.0}

    def _backbone(self, side: Side) -> Backbone:
        return Backbone(*(side[name] for name in Backbone._fields))

    def _flattened(self, side: Side) -> Side:
        """With the residual strength alone."""
        return side | dict.fromkeys(("strength", "rising", "hardening"), 0.0)

    def _damaged(self, memory: Recollection, given: SideParameters, losses: dict[str, float]) -> Side:
        side = memory.near
        strength, hardening = (side[name] * (1 - losses["s"]) for name in ("strength", "hardening"))
        softening = given.backbone().softening * maximum(0, strength - given.residual) / (1 - given.residual)
        rising, falling = strength * (given.fy - hardening * given.dy), side["falling"] * (1 - losses["c"])
        cap = Backbone(rising, hardening, falling, softening, side["residual"]).cap
        margin = rising + hardening * cap - side["residual"]
        # Far out on the other side the hardening line would lie under the residual strength, so it turns about the cap.
        steepest = ratio(margin, cap - memory.now.rest - side["residual"] / memory.now.unloading)
        turned = where((steepest > 0) & (steepest < hardening), steepest, hardening)
        backbone = Backbone(rising + (hardening - turned) * cap, turned, falling, softening, side["residual"])
        side = side | {"strength": strength, **backbone._asdict()}
        return either(margin < 0, self._flattened(side), side)

    def _path(self, memory: Recollection, given: SideParameters) -> Reloading:
        backbone, top = self._backbone(memory.near), memory.now.top
        return Reloading([top, backbone.point(backbone.meet(top, memory.now.unloading))], backbone)

    def _loaded(self, memory: Recollection, path: Reloading, ruptured: Any) -> Recollection:
        now, near, far, failed = memory
        (x, force), strength = now.top, path.backbone.force(now.turn)
        sliding = x >= path.points[-1][0]
        near = near | {"worn": where(sliding & (strength <= near["residual"]) | ruptured, 1, near["worn"])}
        # From the residual strength on, it unloads at half of its first stiffness.
        halved = sliding & (near["worn"] + far["worn"] > 0) & self._stiff(now)
        now = either(halved, now._replace(unloading=self.k / 2, rest=x - 2 * force / self.k), now)
        broken = self._flattened(near) | {"residual": 0.0}, self._flattened(far)
        lost = sliding & (strength <= 0) | ruptured
        near, far = either(lost, broken, (near, far))
        return Recollection(now, near, far, where(lost & (far["residual"] <= 0), 1, failed))


class IMKPeakOriented(Deteriorating):
    """The backbone of `IMKBilinear`, but from zero force it reloads toward the farthest point so far on that side.

    It passes through the last reversal on that side, if that lies above the direct line. With `lambda_a` the target
    moves outward in every cycle. All strength is lost at the deformation du.
    """

    lambda_a: Positive | None = None
    c_a: Positive = 1.0

    remembered: ClassVar[tuple[str, ...]] = ("strength", "cap", "peak", "reversal", "reversal_force")
    modes = "sca"

    def _virgin(self, given: SideParameters) -> Side:
        return {"strength": 1.0, "cap": 1.0, "peak": given.dy, "reversal": given.dy, "reversal_force": given.fy}

    def _damaged(self, memory: Recollection, given: SideParameters, losses: dict[str, float]) -> Side:
        side = memory.near
        strength, cap = side["strength"] * (1 - losses["s"]), side["cap"] * (1 - losses["c"])
        # After very soft unloading the peak may already lie behind. Reloading is then as stiff as at first.
        nearest = given.backbone(strength, cap).meet((memory.now.rest, 0.0), self.k)
        return {"strength": strength, "cap": cap, "peak": maximum(nearest, side["peak"] * (1 + losses["a"]))}

    def _approach(self, memory: Recollection) -> list[Corner]:
        """The points before it heads for a peak."""
        return [memory.now.top]

    def _path(self, memory: Recollection, given: SideParameters) -> Reloading:
        side, points = memory.near, self._approach(memory)
        backbone, last = given.backbone(side["strength"], side["cap"]), points[-1]
        peak, (x, force) = backbone.point(side["peak"]), (side["reversal"], side["reversal_force"])
        above = (x > last[0]) & (force > between(last, peak, x)) & (force < peak[1] - ROUNDING * given.fy)
        return Reloading([*points, either(above, (x, force), last), peak], backbone)

    def _loaded(self, memory: Recollection, path: Reloading, ruptured: Any) -> Recollection:
        peak = maximum(memory.near["peak"], memory.now.turn)
        failed = where((path.backbone.force(peak) <= 0) | ruptured, 1, memory.failed)
        return memory._replace(near=memory.near | {"peak": peak}, failed=failed)

    def _unloaded(self, memory: Recollection) -> Side:
        return memory.near | dict(zip(("reversal", "reversal_force"), memory.now.top))


class IMKPinching(IMKPeakOriented):
    """`IMKPeakOriented`, but reloading first heads for a break point below the line to the peak.

    That point lies at (1 - kappa_d) times the deformation that unloading from the peak would leave, and at kappa_f
    times the force on the line.
    """

    kappa_f: Share = 0.5
    kappa_d: Share = 0.5

    remembered = (*IMKPeakOriented.remembered, "pinch", "pinch_force")

    def _virgin(self, given: SideParameters) -> Side:
        return super()._virgin(given) | {"pinch": 0.0, "pinch_force": 0.0}

    def _damaged(self, memory: Recollection, given: SideParameters, losses: dict[str, float]) -> Side:
        side, now = super()._damaged(memory, given, losses), memory.now
        peak = given.backbone(side["strength"], side["cap"]).point(side["peak"])
        pinch = now.yielded * (1 - self.kappa_d) * (peak[0] - peak[1] / now.unloading)
        return side | {"pinch": pinch, "pinch_force": self.kappa_f * between((now.rest, 0.0), peak, pinch)}

    def _approach(self, memory: Recollection) -> list[Corner]:
        top, pinch = memory.now.top, (memory.near["pinch"], memory.near["pinch_force"])
        return [top, either(top[0] < pinch[0], pinch, top)]
