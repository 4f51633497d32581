"""LSODA from breakpoint to breakpoint, with located events and the method of steps for delays."""

import heapq
import warnings

import numpy as np
from scipy.integrate import LSODA

from benchmarks.differential.reference import motion, waveforms
from benchmarks.differential.reference import rows as kinds
from benchmarks.differential.reference.response import THIRDS, respond
from benchmarks.differential.reference.system import System

MOST_STEPS = 100_000
FRESH = 300
"""LSODA starts afresh after so many steps, since it can keep a tiny step long after a stiff moment has passed."""
SAME = 1e-12
"""Times that are closer than this share of the duration are one instant."""
SECTIONS = np.linspace(0, 1, 17)


class Failed(Exception):
    """The reference could not be computed."""


def solve(case, tolerance, factor=1.0):
    """The `Response` of a case whose inputs and starting values are `factor` times as large."""
    with warnings.catch_warnings(action="ignore"):
        return Integration(case, tolerance, factor).run()


class Integration:
    def __init__(self, case, tolerance, factor):
        self.case, self.tolerance, self.factor = case, tolerance, factor
        self.system = system = System(case, tolerance)
        self.rows, self.n, self.same = system.rows, len(system.bodies.names), SAME * case.duration
        self.t, self.y = 0.0, factor * np.array(system.start)
        self.clock = np.array([0, 0, 0, 0.01 * tolerance * case.length / case.time, 0])
        self.times, self.history = np.zeros(MOST_STEPS + 1), np.empty((MOST_STEPS, 4, len(system.columns)))
        self.steps, self.values = 0, np.zeros(len(system.columns))
        self.arguments = self.rows, system.matrices, self.clock, self.times, self.history
        self.max_step = min([case.duration / 100, *(0.9 * self.rows[i]["p"][0] for i in system.delays)])
        self.memories = {i: factor * block[-1] for i, block in system.sampled.items()}
        # A breakpoint is its time, its cause, and the row of the sampled block that ticks or of the delay it came from.
        self.ahead = [(case.duration, "end", -1), (2 * case.duration, "end", -1)]
        self.ahead += [(t, "jump", -1) for signal in system.sources.values() for t in waveforms.breakpoints(signal)]
        for i, (period, *_) in system.sampled.items():
            self.ahead += [(j * period, "tick", i) for j in range(int(case.duration / period) + 2)]
        heapq.heapify(self.ahead)

    def run(self):
        self.push()
        before, jumps, event = np.zeros_like(self.values), [], False
        while True:
            modes, due = self.rows["mode"].copy(), []
            while self.ahead[0][0] <= self.t + self.same:
                due.append(heapq.heappop(self.ahead))
            self.restart(sorted(i for _, cause, i in due if cause == "tick"))
            contact = ((self.rows["mode"] != modes) & (self.rows["kind"] == kinds.GAP)).any()
            self.pass_on(before, -1 if contact else min([i for _, cause, i in due if cause == "contact"], default=None))
            # The manual promises the new value at a tick. At any other jump, rounding decides the side of a sample.
            if self.t and (event or any(cause == "jump" for _, cause, _ in due)):
                jumps.append(
                    (self.t, 1e-6 * self.case.duration if event else 4 * self.same, before, self.values.copy())
                )
            if not self.t:
                first = self.first_values()
            if self.t >= self.case.duration - self.same:
                steps = self.times[: self.steps + 1], self.history[: self.steps]
                return respond(self.case, self.system, *steps, first, self.values, jumps, 4 * self.same)
            event = self.advance(self.ahead[0][0])
            before = self.history[self.steps - 1, 3]

    def push(self):
        """Moves the masses slowly from zero to their starting positions, and then gives them their speeds."""
        n, bodies = self.n, self.system.bodies
        self.y[n : 2 * n], self.clock[motion.PUSHING] = self.factor * bodies.x0 / self.case.time, 1
        while bodies.x0.any() and self.t < self.case.time - self.same:
            self.settle()
            self.advance(self.case.time)
        self.t = self.steps = self.clock[motion.STEPS] = self.clock[motion.PUSHING] = 0
        self.y[: 2 * n] = self.factor * np.append(bodies.x0, bodies.v0)
        self.system.release(bodies.v0)
        self.system.constrain(bodies.v0)

    def first_values(self):
        """A power-law damper that starts at rest has no force at that instant, though it gains one at once."""
        exact = Integration(self.case, self.tolerance, self.factor)
        exact.rows[:], exact.y, v = self.rows, self.y.copy(), self.system.bodies.v0
        exact.system.release(v)
        for row, _ in exact.system.sliders():
            if row["p"][1] > 0:
                row["p"][2], row["mode"] = 0, row["mode"] or 1
        exact.system.constrain(v)
        exact.settle()
        return exact.values

    def rates(self, t, y):
        return motion.evaluate(t, y, *self.arguments, self.values)

    def restart(self, ticks):
        """Moves to the far side of an instant. Sampled blocks act in the order of their wires, which is their rows'."""
        self.clock[motion.START] = self.clock[motion.END] = inside = self.t + 2 * self.same
        for i, signal in self.system.sources.items():
            self.rows["p"][i, :6] = np.multiply(
                waveforms.piece(signal, inside), [self.factor] * 2 + [1, self.factor, 1, 1]
            )
        self.settle()
        for i in ticks:
            (_, a, b, c, d, _), u = self.system.sampled[i], self.values[self.rows["inputs"][i, 0]]
            self.rows["p"][i, 0], self.memories[i] = c * self.memories[i] + d * u, a * self.memories[i] + b * u
            self.settle()

    def settle(self):
        """Changes modes, one at a time, until none calls for another."""
        for _ in range(50):
            rates = self.rates(float(self.t), self.y)
            changing = np.flatnonzero(self.rows["wanted"] != self.rows["mode"])
            if not len(changing) and self.t == 0:  # a slider that was freed may be pushed backward once others are
                self.rates(0.0, self.y + 1e-7 * self.case.time * rates)
                turning = (self.rows["kind"] == kinds.SLIDER) & (self.rows["mode"] != 0) & (self.rows["wanted"] == 0)
                changing = np.flatnonzero(turning)
                if not len(changing):
                    self.rates(0.0, self.y)
            if not len(changing):
                return
            row = self.rows[changing[0]]
            row["mode"] = row["wanted"]
            if row["kind"] == kinds.SLIDER:
                self.y[self.n : 2 * self.n] = self.system.constrain(self.y[self.n : 2 * self.n])
        raise Failed(f"no consistent modes at t = {self.t:g}")

    def pass_on(self, before, contact):
        """A jump, or the start or end of a brief contact, is a breakpoint again when it comes out of a delay."""
        for i, size in self.system.delays.items():
            column, later = self.rows["inputs"][i, 0], self.t + self.rows["p"][i, 0]
            if abs(self.values[column] - before[column]) > 1e-7 * size:
                heapq.heappush(self.ahead, (later, "jump", i))
            if contact is not None and i > contact:
                heapq.heappush(self.ahead, (later, "contact", i))

    def advance(self, end):
        """Steps towards `end`, and says whether an event stopped it."""
        self.clock[motion.END] = max(end - 2 * self.same, self.clock[motion.START])
        atol = 0.01 * self.tolerance * np.array(self.system.sizes)
        first = min(end - self.t, self.tolerance**0.5 * self.case.time / 100)
        solver = LSODA(self.rates, float(self.t), self.y, end, first, 0, self.max_step, self.tolerance, atol)
        event, last = 0, self.steps + FRESH
        while solver.status == "running" and not event and self.steps < last:
            message, start = solver.step(), self.t
            if solver.status == "failed" or self.steps == MOST_STEPS or not solver.t > start:
                raise Failed(f"{message or 'too many steps'} at t = {start:g}")
            states, self.t = solver.dense_output(), solver.t
            if event := self.store(states, start):
                self.t = self.locate(states, *(start + (self.t - start) * THIRDS[event - 1 : event + 1]))
                if reached := self.store(states, start):  # So short a step may call for the mode before its end.
                    self.history[self.steps, reached:] = self.history[self.steps, reached]
            self.steps += 1
            self.times[self.steps], self.clock[motion.STEPS] = self.t, self.steps
        self.y = states(self.t)
        return bool(event)

    def store(self, states, start):
        instants = start + (self.t - start) * THIRDS
        return motion.observe(instants, states(instants), *self.arguments, self.history[self.steps])

    def locate(self, states, low, high):
        """The first instant after `low` that calls for another mode."""
        values = np.empty((len(SECTIONS), len(self.values)))
        while high - low > self.same / 10:
            instants = low + (high - low) * SECTIONS
            i = motion.observe(instants, states(instants), *self.arguments, values) or len(SECTIONS) - 1
            low, high = instants[i - 1 : i + 1]
        return high
