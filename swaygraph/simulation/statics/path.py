"""The path of equilibrium, in steps whose error is controlled.

Each step is taken whole and in two halves. Their difference is the error of hysteresis and of reversals, and the middle
shows how far the path is from a straight line, so steps close in on each corner.

Where the control can go no further, as at a peak of the load, across an open gap or at a snap-back, the path takes a
detour. The deformation that is running away then leads, until the control passes the value at which it stopped.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swaygraph.simulation.statics.newton import Gauge, StepSolver

_LEAST, _PROBE = 1e-7, 1e-5  # shares of a gauge's range: the shortest step, and the first of a detour
_CROOKED = 15  # times the tolerance: how far deformations and forces may lie from the line between two points
_NOISE = 1e-8  # of the terms that a force is a sum of: its error is measured against no less
_PARTS = 2  # of a jump, times the root of the tolerance
_FARTHEST = 1e3  # in m, and in displacements at the first detour
_MOST_STEPS, _MOST_LEADERS = 1_000_000, 4
_MOST_HALTS = 100  # while the control gains no more than a thousandth of its way


class Stride(NamedTuple):
    values: np.ndarray
    """Before they settle."""
    error: float
    """As a share of the tolerance."""


class Lead(NamedTuple):
    """What the steps are measured by. `step` has the sign of their direction."""

    gauge: Gauge
    step: float
    least: float
    key: int


class Blocked(Exception):
    """The control gets no further than `reached`, while the deformation at the place `running` grows."""

    def __init__(self, reached: float, running: int | None) -> None:
        self.reached, self.running = reached, running


class Continuation:
    """`values` are those of the last point. `sizes` are the largest length, force and factor, or more."""

    def __init__(
        self, newton: StepSolver, values: np.ndarray, factor: int, sizes: np.ndarray, tolerance: float
    ) -> None:
        self._newton, self._plan, self._tolerance = newton, newton.plan, tolerance
        self.values, self._factor, self._trend = values, factor, np.zeros(len(values))
        self.sizes = self._reached = np.maximum(sizes, self._measure(values))
        self._smooth, self._force_terms = False, abs(newton.plan.forces)
        self.halts: list[tuple[Blocked, np.ndarray]] = []
        """Where each detour began."""
        self._by_factor = Gauge(np.array([factor]), np.ones(1))

    def _measure(self, values: np.ndarray) -> np.ndarray:
        lengths, forces = values[: self._plan.lengths], self._plan.forces @ values
        return np.array([np.abs(lengths).max(initial=0), np.abs(forces).max(initial=0), abs(values[self._factor])])

    def follow(self, control: Gauge, end: float, longest: float) -> Iterator[np.ndarray]:
        """The points on the way to where the control is at `end`, in steps of at most the share `longest`."""
        span, farthest = end - control(self.values), np.inf
        self._trend = self._trend * (control(self._trend) * span > 0)  # at a reversal it says nothing of what follows
        lead = home = Lead(control, longest * span, _LEAST * abs(span), -1)
        stopped, tried, halts, mark = 0.0, set[int](), 0, np.inf
        for _ in range(_MOST_STEPS):
            left = (end - control(self.values)) / span if span else 0.0
            at_home = lead.key == home.key
            if at_home and abs(left) <= 1e-12:
                return
            step = span * left if at_home and left < 1.01 * lead.step / span else lead.step
            stride = self._stride(lead.gauge, step)
            if stride and not at_home and stride.error <= 1:
                before, after = ((control(each) - stopped) / span for each in (self.values, stride.values))
                if after > 100 * _LEAST:  # the detour is to end where it began
                    lead = lead._replace(step=step * (10 * _LEAST - before) / (after - before))
                    continue
            if stride and stride.error <= 1:
                growth = min(4.0, 0.9 / max(stride.error, 1e-9) ** 0.5)
                lead = lead._replace(step=max(abs(step) * growth, lead.least) * np.sign(step))
                tried = set() if abs(step) > 10 * lead.least else tried
            elif abs(step) > max(lead.least, 1e-10 * abs(lead.gauge(self.values))):
                lead = lead._replace(step=step * (max(0.2, 0.7 / stride.error**0.5) if stride else 0.25))
                continue
            else:
                if at_home:
                    stopped, farthest = control(self.values), min(farthest, _FARTHEST * max(self._reached[0], 1))
                halts, mark = (0, stopped) if abs(stopped - mark) > 1e-3 * abs(span) else (halts + 1, mark)
                tried.add(lead.key)
                lead, stride = self._detour(lead, stride, home._replace(step=10 * _LEAST * span), tried, end)
                self.halts += [(Blocked(stopped, lead.key if lead.key >= 0 else None), self.values)] * at_home
                if not stride or halts > _MOST_HALTS:
                    break
                stride = self._eased(lead.gauge, stride) if stride.error > 1 else stride
            self._accept(stride)
            if lead.key != home.key and (control(self.values) - stopped) / span > 2 * _LEAST:
                lead = home._replace(step=max(control(self._trend) / span, 10 * _LEAST) * span)
            if lead.key == home.key:
                lead, self.sizes = lead._replace(step=min(lead.step / span, longest) * span), self._reached
                yield self.values
            elif self._reached[0] > farthest or abs(self.values[self._factor]) > 1e100:
                break
        raise Blocked(stopped, lead.key if lead.key >= 0 else None)

    def _accept(self, stride: Stride) -> None:
        self._trend, self._smooth = stride.values - self.values, stride.error <= 1
        self.values = self._plan.settled(stride.values)
        self._reached = np.maximum(self._reached, self._measure(self.values))

    def _detour(
        self, lead: Lead, jump: Stride | None, home: Lead, tried: set[int], end: float
    ) -> tuple[Lead, Stride | None]:
        """Another lead and its first step. If the path is not continuous by any, a jump, as where an element breaks."""
        fallback = lead, jump
        for other in [*self._leads(), home]:
            if other.key not in tried and (stride := self._stride(other.gauge, other.step)):
                if (end - home.gauge(stride.values)) / home.step < 0 or self._retreats(stride.values):
                    continue
                if stride.error <= 1:
                    return other, stride
                fallback = fallback if fallback[1] and fallback[1].error <= stride.error else (other, stride)
        tried.clear()
        return fallback

    def _eased(self, gauge: Gauge, jump: Stride) -> Stride:
        """The same jump, with the force of what has broken let go in parts, so that the rest follow their laws."""
        plan, newton, values = self._plan, self._newton, self.values.copy()
        switches = np.setdiff1d(plan.latched[plan.latched >= plan.count], plan.contacts)
        values[switches] = plan.settled(jump.values)[switches]
        lost, terms, _ = newton.residuals(values)
        if not (np.abs(lost) > self._tolerance * terms).any():
            return jump
        try:
            for share in np.linspace(1, 0, 1 + round(_PARTS / self._tolerance**0.5))[1:]:
                newton.allowance = share * lost
                if (later := newton.solve(values, gauge, gauge(jump.values))) is None:
                    return jump
                values = plan.settled(later)
        finally:
            newton.allowance = 0.0
        return Stride(values, jump.error)

    def _retreats(self, values: np.ndarray) -> bool:
        """Whether a step only goes back: the element that was moving most turns round, and none takes any work."""
        strokes = self._plan.strokes
        moves, trends = strokes @ (values - self.values), strokes @ self._trend
        if not trends.any() or (moves * trends)[np.abs(trends).argmax()] >= 0:
            return False
        work = moves * (self._plan.forces @ self.values)
        return bool(work.max() < -1e-6 * work.min())

    def _leads(self) -> Iterator[Lead]:
        """The deformations that Newton's method moved most, each going on as before; and then the factor."""
        rows, correction = self._plan.deformations, self._newton.first_correction
        moves, trends, now = rows @ correction, rows @ self._trend, rows @ self.values
        running = (i for i in np.argsort(-np.abs(moves)).tolist() if moves[i])
        for i in itertools.islice(running, _MOST_LEADERS):
            entries, onward = slice(*rows.indptr[i : i + 2]), abs(trends[i]) > 1e-6 * np.abs(trends).max()
            step = _PROBE * max(abs(now[i]), 1e-2 * self._reached[0]) * np.sign(trends[i] if onward else moves[i])
            yield Lead(Gauge(rows.indices[entries], rows.data[entries]), step, 1e-2 * abs(step), i)
        step = _PROBE * self._reached[2] * np.sign(self._trend[self._factor] or correction[self._factor] or 1)
        yield Lead(self._by_factor, step, 1e-2 * abs(step), -2)

    def _stride(self, gauge: Gauge, step: float) -> Stride | None:
        newton, start, count = self._newton, self.values, self._plan.count
        level, trend = gauge(start), gauge(self._trend)
        ahead = step / trend if self._smooth and trend * step > 0 and abs(step) < 1e3 * abs(trend) else 0.0
        whole = newton.solve(self._moved(start, ahead * self._trend), gauge, level + step)
        if whole is None or not len(self._plan.laws.results):
            return None if whole is None else Stride(whole, 0.0)
        correction = newton.first_correction
        middle = newton.solve(self._moved(start, (whole - start) / 2), gauge, level + step / 2)
        end = None
        if middle is not None:
            end = newton.solve(self._moved(self._plan.settled(middle), whole - middle), gauge, level + step)
        newton.first_correction = correction
        if middle is None or end is None:
            return None
        noise = (
            _NOISE * (self._force_terms @ newton.sizes).max(initial=0) * np.array([0, 1, 1 / self._plan.largest_load])
        )
        allowed = self._tolerance * np.maximum.reduce([self._reached, self._measure(end), noise])
        crooked = self._measure(middle - (start + end) / 2) / [_CROOKED, _CROOKED, 1]
        error = float((np.maximum(self._measure(end - whole), crooked) / allowed).max())
        if error <= 1:  # Richardson's extrapolation
            change, latched = end - whole, self._plan.latched
            if (latched < count).any():  # how far a state has passed its limit is no error
                change[latched] = self._plan.latches(end) - self._plan.latches(whole)
            end[:count] += change[:count]
        return Stride(end, error)

    def _moved(self, values: np.ndarray, change: np.ndarray) -> np.ndarray:
        """With a change of the unknowns, and of the sources that follow them."""
        values, sources = values.copy(), self._newton.sources[0]
        values[: self._plan.count] += change[: self._plan.count]
        values[sources] += change[sources]
        return values
