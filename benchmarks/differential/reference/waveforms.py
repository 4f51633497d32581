"""The inputs as functions of time."""

import numpy as np


def breakpoints(signal):
    match signal.kind:
        case "Signal" | "Record":
            return [i * signal.dt for i in range(len(signal.values))]
        case "Pulse":
            return [signal.start, signal.start + signal.width]
        case "Step":
            return [signal.start]
    return [signal.duration]


def piece(signal, t):
    """The numbers (a, b, t0, c, p, q) with which the signal is a + b (t - t0) + c sin(p t + q t^2) around `t`."""
    match signal.kind:
        case "Signal" | "Record" if (i := int(t / signal.dt)) < len(signal.values) - 1:
            held = signal.parameters.get("interpolation") == "hold"
            slope = 0 if held else (signal.values[i + 1] - signal.values[i]) / signal.dt
            return signal.values[i], slope, i * signal.dt, 0, 0, 0
        case "Pulse" | "Step" if signal.start < t < signal.start + signal.parameters.get("width", np.inf):
            return signal.height, 0, 0, 0, 0, 0
        case "Sine" if t < signal.duration:
            return 0, 0, 0, signal.amplitude, 2 * np.pi * signal.hz, 0
        case "Chirp" if t < signal.duration:
            sweep = np.pi * (signal.end_hz - signal.start_hz) / signal.duration
            return 0, 0, 0, signal.amplitude, 2 * np.pi * signal.start_hz, sweep
    return 0, 0, 0, 0, 0, 0
