"""The laws of the signal blocks, from docs/blocks.md."""

from math import sin

from benchmarks.differential.reference import rows as kinds
from benchmarks.differential.reference.elements import compiled


@compiled
def recalled(t, column, times, history, steps):
    """A past value, from the cubic through the four values that its step stored."""
    if t < 0 or steps == 0:
        return 0.0
    low, high = 0, steps
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if times[middle] <= t else (low, middle)
    s = min(3 * (t - times[low]) / (times[low + 1] - times[low]), 3.0)
    a, b, c, d = history[low, 0, column], history[low, 1, column], history[low, 2, column], history[low, 3, column]
    return a + s * (b - a + (s - 1) / 2 * (c - 2 * b + a + (s - 2) / 3 * (d - 3 * c + 3 * b - a)))


@compiled
def respond(row, t, values, y, rates):
    """The output of any block but a delay. It also sets the rates of the block's states."""
    p, i, kind = row.p, row.state, row.kind
    u, second = values[row.inputs[0]], values[row.inputs[1]]
    if kind == kinds.SOURCE:
        return p[0] + p[1] * (t - p[2]) + p[3] * sin(p[4] * t + p[5] * t * t)
    if kind == kinds.HELD:
        return p[0]
    if kind == kinds.SUM:
        return p[0] * u + p[1] * second
    if kind == kinds.PRODUCT:
        return u * second
    if kind == kinds.CLIP:
        return min(max(u, p[0]), p[1])
    if kind == kinds.DEAD_ZONE:
        return u - min(max(u, p[0]), p[1])
    if kind == kinds.LOOKUP:
        total = p[4]
        for j in range(3):
            total += (p[5 + j] - p[4 + j]) * min(max((u - p[j]) / (p[j + 1] - p[j]), 0.0), 1.0)
        return total
    if kind == kinds.SWITCH:
        row.wanted = 1 if u > (p[0] - p[1] if row.mode else p[0] + p[1]) else 0
        return second if row.mode else values[row.inputs[2]]
    if kind == kinds.LINEAR:  # The parameters are A, B, C and D, for two states.
        rates[i] = p[0] * y[i] + p[1] * y[i + 1] + p[4] * u
        rates[i + 1] = p[2] * y[i] + p[3] * y[i + 1] + p[5] * u
        return p[6] * y[i] + p[7] * y[i + 1] + p[8] * u
    kp, ki, kd, lag, low, high = p[0], p[1], p[2], p[3], p[4], p[5]
    rates[i + 1] = (u - y[i + 1]) / lag
    asked = kp * u + y[i] + kd * rates[i + 1]
    given = min(max(asked, low), high)
    rates[i] = ki * u + (given - asked) * ki / kp
    return given
