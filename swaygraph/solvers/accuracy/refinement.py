"""How the default solver reaches its accuracy: which pass comes next, given how the last ones went."""

import math

from swaygraph.solvers.context import DONE, LIMITED
from swaygraph.solvers.methods import GivenUp, OnePass, Pass
from swaygraph.solvers.plan import Plan
from swaygraph.solvers.steppers import tableaus

AGREED, BROKE, UNSETTLED = range(1, 4)
_LEVELS, _FINEST = 8, 1e-14
_PATIENT = 5  # up to this level, cheap passes go on even where they get no closer
_COSTLY = 2_000_000  # steps
_SECOND = 7 / 3
"""The second Adams pass has so many times the steps of the first. That is mostly enough, and spares a third."""
_MARGIN = 2.5
"""With a method of order p, a pass with r times the steps of another is off by about their distance over r^p.
The errors at kinks are erratic, so the bound is this many times that."""
_MOST_UNSTABLE, _MOST_SUBSTEPS, _MOST_IMPULSES = 32, 256, 20_000


def controlled(rtol: float, smooth: bool, level: int) -> Pass:
    """Each level about halves the steps of the one before. High order pays only where the laws have no kinks."""
    stiff = tableaus.KENNEDY_CARPENTER
    if smooth and level:
        return Pass(tableaus.DORMAND_PRINCE, stiff, max(rtol / 32**level, _FINEST), 2 ** (level - 1))
    return Pass(tableaus.THREE_EIGHTHS, stiff, max(rtol / 16**level, _FINEST), 2**level)


def unchecked(rtol: float, smooth: bool) -> Pass:
    """For a `Simulator`, which cannot go back to compare: a tolerance that leaves room for errors to add up."""
    return controlled(rtol, smooth, 1)._replace(tolerance=max(rtol * (1e-6 if smooth else 1e-5), _FINEST), substeps=1)


ROUGH_PASS = OnePass(controlled(1e-4, smooth=False, level=0))
"""The default's first error-controlled pass alone, for finding out roughly what a run does."""


class Refinement:
    """Where `even` steps apply, their number grows until they are stable and two passes agree.

    They are several times cheaper than error control, but only the comparison vouches for them. So anything other than
    steady convergence, and any divergence or limit, goes to the error-controlled passes.
    """

    def __init__(self, rtol: float, plan: Plan, even: Pass | None) -> None:
        self.rtol, self.smooth, self._ratio = rtol, plan.smooth and not plan.circuit.reduced, 1.0
        self._second = _SECOND if even and even.multistep == "adams" and not plan.limits else 2
        cusps = any(exponents.any() for *_, exponents in plan.circuit.dissipators)
        self._order = 0 if plan.may_jump else 1.3 if cusps else 2
        """Of even steps, at least. A power law's cusp at rest lowers it, and a law that jumps leaves none."""
        self.level, self.passes, self.verdict = 0, 0, 0
        self.comparable = False
        """Whether the pass before `next` ran to its end, so that `next` may be the one that is kept."""
        self.chattering = False
        """Set where a law is like sgn(v). It only looks stiff, and its steps shrink in proportion to the tolerance."""
        self._status, self._reached, self._distance = -1, -2, math.inf
        self.next = even or controlled(rtol, self.smooth, 0)
        self.error = math.inf
        """The bound on the error of the last pass."""
        self.fewest_stable = math.inf
        """The fewest substeps with which a multistep pass ran to its end."""

    def report(self, status: int, reached: int, distance: float, moved: float, steps: int = 0) -> None:
        """`next` ended with `status` at breakpoint `reached`, `distance` from the pass before; `moved` in x alone."""
        self.passes += 1
        distance = distance if self.comparable and status == DONE == self._status else math.inf
        self.error = distance * self._error_share()
        if status == DONE and self.next.multistep:
            self.fewest_stable = min(self.fewest_stable, self.next.substeps)
        # Error control may leave a step around a kink much as it was, so that two passes share a part of their error.
        if self.error <= self.rtol * (1 if self.next.even or self.smooth else 0.3):
            self.verdict = AGREED
        elif self.next.multistep == "impulses":
            self._refine_impulses(status)
        elif self._settled(distance, moved, steps):
            self.verdict = UNSETTLED
        elif self.next.even:
            self._refine_even(status, reached, distance)
        elif status != DONE and status == self._status:  # a coarse pass alone may stray
            self.verdict = AGREED if status == LIMITED else BROKE
        elif self.level == _LEVELS:
            self.verdict = UNSETTLED if status == DONE else BROKE
        else:
            self._refine_controlled(status, distance)

    def _error_share(self) -> float:
        """The bound on the last pass's error, over its distance from the one before.

        Exponential steps lose their order on stiff parts, so nothing is assumed of them.
        """
        known = self._order and self.next.even and self.next.multistep != "exponential"
        return _MARGIN / self._ratio**self._order if known else 1.0

    def _refine_impulses(self, status: int) -> None:
        """Go straight to the steps that should be enough."""
        gain = min(max(1.25 * self.error / self.rtol, 4), 16) if self.error < math.inf else 7
        ratio = gain ** (1 / (self._order or 1))
        substeps = math.ceil(ratio * self.next.substeps)
        slow = self.passes > 3 and self.error > self._distance / 1.5
        if slow or substeps > _MOST_IMPULSES or (status != DONE and self.passes > 1):
            raise GivenUp
        self._status, self._distance, self.comparable = status, self.error, status == DONE
        self._ratio, self.next = substeps / self.next.substeps, self.next._replace(substeps=substeps)

    def reopen(self) -> bool:
        """Go on to a finer pass although two have agreed, if there is one."""
        if self.verdict == AGREED and self.level < _LEVELS and not self.next.even:
            self.verdict = 0
            self._refine_controlled(DONE, math.inf)
        return not self.verdict

    def _refine_controlled(self, status: int, distance: float) -> None:
        self.level, self._status, self.comparable = self.level + 1, status, status in (DONE, LIMITED)
        self.next, self._distance = controlled(self.rtol, self.smooth, self.level), distance
        if self.chattering:
            self.next = self.next._replace(implicit=None, tolerance=self.rtol / 8 ** (self.level - 1))

    def _settled(self, distance: float, moved: float, steps: int) -> bool:
        """What still differs when the positions have long agreed is rounding noise, or a force that chatters."""
        if distance == math.inf or (self.next.even and self.next.multistep != "exponential"):
            return False
        level = moved < self.rtol / 100 and distance > self._distance / 1.3 and distance > self.rtol
        level &= self.level > _PATIENT or steps > _COSTLY / 20
        return level or (moved < 0.3 * self.rtol and distance > self.rtol and steps > _COSTLY)

    def _refine_even(self, status: int, reached: int, distance: float) -> None:
        substeps = self.next.substeps
        if status == DONE:
            slow = self._distance < 1e-2 and distance > self._distance / 2.5
            hopeless = slow or (distance < 1e-2 and substeps * math.sqrt(distance / self.rtol) > _MOST_SUBSTEPS)
            hopeless |= substeps >= (_MOST_SUBSTEPS if distance < 1e-2 else 2 * _MOST_UNSTABLE)
        else:  # failing at the same place again is not the method's instability
            hopeless = substeps >= _MOST_UNSTABLE or self.passes > 2 or (substeps > 4 and reached == self._reached)
        self._status, self._reached, self._distance, self.comparable = status, reached, distance, status == DONE
        if hopeless:
            self.next, self._status, self.comparable = controlled(self.rtol, self.smooth, 0), -1, False
        else:
            violent = status != DONE and (self.passes > 1 or reached * substeps < 50)  # half the step would fail too
            ratio = 4 if violent else self._second if self.passes == 1 else 2
            self.next = self.next._replace(substeps=math.ceil(substeps * ratio - 1e-9))
            self._ratio = self.next.substeps / substeps
