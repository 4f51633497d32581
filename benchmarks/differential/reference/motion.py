"""The equations of motion, compiled once for all cases.

The states begin with x and v of the n coordinates. The values begin with x, v and a_abs, then a zero, then the
ground's acceleration. `matrices` holds K, C, the influence r, M r, and then the rows that turn the net forces into
the accelerations and into each element's force of constraint or inertia.
"""

import numpy as np

from benchmarks.differential.reference import elements, signals
from benchmarks.differential.reference import rows as kinds
from benchmarks.differential.reference.elements import compiled

START, END, STEPS, STILL, PUSHING = range(5)
"""The entries of `clock`. Delays are read between START and END, which keeps each jump on its own side."""


@compiled
def evaluate(t, y, rows, matrices, clock, times, history, values):
    """Fills `values` and each row's wanted mode, and returns the rates."""
    n, pushing, still = matrices.shape[1], clock[PUSHING] > 0, clock[STILL]
    rates, net = np.zeros(len(y)), np.zeros(n)
    for i in range(len(values)):
        values[i] = y[i] if i < 2 * n else 0.0
    for row in rows:
        row.wanted = row.mode
        if row.kind == kinds.DELAY:
            past = min(max(t, clock[START]), clock[END]) - row.p[0]
            values[row.output] = signals.recalled(past, row.inputs[0], times, history, int(clock[STEPS]))
    j = 0
    while j < len(rows):
        row = rows[j]
        if row.kind == kinds.LOAD:
            net[row.ends[1]] += values[row.inputs[0]]
        elif row.kind > kinds.LOAD:
            a, b = row.ends[0], row.ends[1]
            d = (y[b] if b >= 0 else 0.0) - (y[a] if a >= 0 else 0.0)
            v = (y[n + b] if b >= 0 else 0.0) - (y[n + a] if a >= 0 else 0.0)
            if row.kind == kinds.SERIES:
                force = elements.series(rows, j, v, y, rates, pushing, still)
            else:
                force = elements.alone(row, d, v, values[row.inputs[0]], y, rates, pushing, still)
            values[row.output - 1] = d
            values[row.output] += force
            if a >= 0:
                net[a] += force
            if b >= 0:
                net[b] -= force
        elif row.kind != kinds.DELAY and not pushing:
            values[row.output] = signals.respond(row, t, values, y, rates)
        j += 1 + row.parts
    ground = values[3 * n + 1]
    for i in range(n):
        rates[i] = y[n + i]
        net[i] -= matrices[2 * n + 1, i] * ground
        for j in range(n):
            net[i] -= matrices[i, j] * y[j] + matrices[n + i, j] * y[n + j]
    if pushing:
        return rates
    for i in range(len(matrices) - 2 * n - 2):
        total = 0.0
        for j in range(n):
            total += matrices[2 * n + 2 + i, j] * net[j]
        if i < n:
            rates[n + i], values[2 * n + i] = total, total + matrices[2 * n, i] * ground
        else:
            force = 3 * n + 3 + 2 * (i - n)
            values[force] += total
            for row in rows:
                held = row.kind == kinds.SLIDER and row.output == force and row.mode == 0
                if held and abs(total) > row.p[0] * row.p[2] ** row.p[1]:
                    row.wanted = 1 if total > 0 else -1
    for row in rows:  # Only now are the forces and accelerations known that a filter or a delay may read.
        if row.kind == kinds.LINEAR:
            signals.respond(row, t, values, y, rates)
        elif row.kind == kinds.DELAY:
            rates[row.state] = values[row.inputs[0]]  # This integral makes the steps follow what must be remembered.
    return rates


@compiled
def observe(instants, states, rows, matrices, clock, times, history, values):
    """Fills a row of `values` for each instant. Returns the first later instant that calls for another mode, or 0."""
    y = np.empty(len(states))
    for i in range(len(instants)):
        for j in range(len(y)):
            y[j] = states[j, i]
        evaluate(instants[i], y, rows, matrices, clock, times, history, values[i])
        for row in rows:
            if i and row.wanted != row.mode:
                return i
    return 0
