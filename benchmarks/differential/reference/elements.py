"""The laws of the elements, from docs/blocks.md.

`pushing` is set during the slow push from zero to the starting deformation, which loads hysteretic states and leaves
every dashpot without force. A speed under `still` counts as rest, so that rounding cannot make a mode chatter.
"""

from math import copysign, exp

import numpy as np
from numba import njit

from benchmarks.differential.reference import rows as kinds

compiled = njit(error_model="numpy")


@compiled
def power(value, exponent):
    return copysign(abs(value) ** exponent, value)


@compiled
def rate_independent(row, d, v, z, still):
    """The force, its slope at a fixed z, and z' / v, of the laws that can also be the flexible part of a series."""
    p, way = row.p, 1.0 if v >= 0 else -1.0
    if row.kind == kinds.ELASTIC:
        return p[0] * d + p[1] * d**3, p[0] + 3 * p[1] * d**2, 0.0
    if row.kind == kinds.TABLE:
        i = 0 if abs(d) < p[1] else 1 if abs(d) < p[2] else 2
        slope = (p[5 + i] - p[4 + i]) / (p[1 + i] - p[i])
        return copysign(p[4 + i] + slope * (abs(d) - p[i]), d), slope, 0.0
    if row.kind == kinds.GAP:
        k, exponent, low, high = p[0], p[1], p[2], p[3]
        row.wanted = 1 if d > high else -1 if d < low else 0
        depth = 0.0 if row.mode == 0 else max(d - high if row.mode > 0 else low - d, 0.0)
        return row.mode * k * depth**exponent, abs(row.mode) * exponent * k * depth ** (exponent - 1), 0.0
    if row.kind == kinds.BILINEAR:
        k, fy, hardening = p[0], p[1], p[2]
        if row.mode * v < -still:
            row.wanted = 0
        elif row.mode == 0 and way * z > (1 - hardening) * fy and abs(v) > still:
            row.wanted = int(way)
        return hardening * k * d + z, hardening * k, (1 - hardening) * k if row.mode == 0 else 0.0
    if row.kind == kinds.BOUC_WEN:
        k, eta, beta, gamma, n = p[0], p[1], p[2], p[3], p[4]
        return k * d + z, k, eta - beta * way * power(z, n) - gamma * abs(z) ** n
    return z, 0.0, p[0] * (1 - way * z / p[1])  # Dahl's law


@compiled
def degrading(row, d, v, y, rates):
    p, i = row.p, row.state
    k, fy, hardening, n, strength_loss, stiffness_loss, pinching = p[0], p[1], p[2], p[3], p[4], p[5], p[6]
    r, e = y[i] / ((1 - hardening) * fy), y[i + 1]
    nu, eta, zeta = 1 + strength_loss * e, 1 + stiffness_loss * e, pinching * (1 - exp(-e))
    h = 1 - zeta * exp(-(((r * np.sign(v) - 0.1 * nu ** (-1 / n)) / (0.2 * (0.5 + zeta))) ** 2))
    rates[i] = (1 - hardening) * k * h / eta * (v - nu * (abs(v) * np.sign(r) + v) / 2 * abs(r) ** n)
    rates[i + 1] = r * v * k / fy
    return hardening * k * d + y[i]


@compiled
def mr_damper(row, d, v, voltage, states, rates):
    p, i = row.p, row.state
    y, z, u = states[i], states[i + 1], states[i + 2]
    c0, c1, alpha = p[0] + p[1] * abs(u), p[2] + p[3] * abs(u), p[4] + p[5] * abs(u)
    k0, k1, gamma, beta, a, n, eta, x0 = p[6], p[7], p[8], p[9], p[10], p[11], p[12], p[13]
    rates[i] = (alpha * z + c0 * v + k0 * (d - y)) / (c0 + c1)
    w = v - rates[i]
    rates[i + 1] = a * w - gamma * abs(w) * power(z, n) - beta * w * abs(z) ** n
    rates[i + 2] = eta * (voltage - u)
    return c1 * rates[i] + k1 * (d - x0)


@compiled
def alone(row, d, v, u, y, rates, pushing, still):
    """The force of a part whose motion is given. The forces of inerters and stuck sliders are added later."""
    p, i, kind = row.p, row.state, row.kind
    if kind == kinds.DEGRADING:
        return degrading(row, d, v, y, rates)
    if kind == kinds.LUGRE:
        k, friction, static, stribeck, bristle_damping, c = p[0], p[1], p[2], p[3], p[4], p[5]
        g = static if pushing else friction + (static - friction) * exp(-((v / stribeck) ** 2))
        rates[i] = k * (v - abs(v) * y[i] / g)
        return y[i] + bristle_damping * rates[i] / k + c * v
    if kind <= kinds.DAHL:
        force, _, slope = rate_independent(row, d, v, y[i], still)
        rates[i] += slope * v
        return row.mode * max(row.mode * (force + p[4] * v), 0.0) if kind == kinds.GAP else force
    if pushing:
        if kind == kinds.MR_DAMPER:  # Its outer dashpot takes all of the push.
            rates[i] = v
        return 0.0
    if kind == kinds.RELAXING:
        rates[i] = p[2] * (v - power(y[i] / p[0], 1 / p[1]))
        return y[i]
    if kind == kinds.DASHPOT:
        return p[0] * power(v, p[1])
    if kind == kinds.SLIDER:
        # A power law under 1 is infinitely steep at rest. Shifted by a tiny speed, it is a slider that sticks under
        # a tiny force. The shift shrinks with the tolerance, so two solutions agree only where it does not matter.
        if row.mode * v < -still:
            row.wanted = 0
        return row.mode * p[0] * (max(row.mode * v, 0.0) + p[2]) ** p[1]
    if kind == kinds.ACTUATOR:
        command = min(max(u, -p[1]), p[1])
        if p[0] == 0:
            return command
        rates[i] = (command - y[i]) / p[0]
        return y[i]
    return mr_damper(row, d, v, u, y, rates)


@compiled
def series(rows, head, v, y, rates, pushing, still):
    """The force is a state. The speed that the dashpots do not take is shared in proportion to each compliance.

    Each part's d is the state before its own. A part that flows freely is given a huge compliance in place of an
    infinite one. In the slow push, an open gap gives way before a dashpot does.
    """
    force, k, parts = y[rows[head].state], rows[head].p[0], range(head + 1, head + 1 + rows[head].parts)
    for j in parts:
        row = rows[j]
        p, d, row.creep, row.compliance = row.p, y[row.state - 1], 0.0, 0.0
        if row.kind <= kinds.DAHL:
            continue
        if pushing:
            row.compliance = 1 / p[3] if p[3] > 0 else 1e14 / k
        elif row.kind == kinds.FLYWHEEL:
            row.creep, rates[row.state] = y[row.state], (force - p[0] * y[row.state]) / p[1]
        else:
            row.creep = power((force - p[3] * d) / p[0], 1 / p[1])
            row.compliance = 1 / p[2] if row.kind == kinds.RELAXING else 0.0
        v -= row.creep
    total = 0.0
    for j in parts:
        row = rows[j]
        if row.kind <= kinds.DAHL:
            _, elastic, hysteretic = rate_independent(row, y[row.state - 1], v, y[row.state], still)
            softest = 1e-28 if row.kind == kinds.GAP else 1e-14
            row.compliance, rates[row.state] = 1 / max(elastic + hysteretic, softest * k), hysteretic
        total += row.compliance
    for j in parts:
        row = rows[j]
        rates[row.state - 1] = row.creep + v * row.compliance / total
        if row.kind <= kinds.DAHL:
            rates[row.state] *= rates[row.state - 1]
    rates[rows[head].state] = v / total
    return force
