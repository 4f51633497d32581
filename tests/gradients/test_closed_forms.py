"""Derivatives against those of closed forms, which are taken by a complex step and so are exact."""

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.simulation.gradients.sensitivity import Sensitivity
from tests.conftest import sdof


def check(model, names, port, exact, duration, tolerance=1e-4, dt=0.05, **inputs):
    """`exact(t, *values)` is the port's history. Both the tangents and the gradient of a loss must match it."""
    runs = Sensitivity(model, names, [port], inputs.get("ground"), inputs.get("forces"), duration, dt, sg.Auto())
    units = np.eye(len(runs.start))
    expected = np.column_stack([exact(runs.t, *(runs.start + 1e-30j * each)).imag / 1e-30 for each in units])
    found, weights = runs.push(runs.start, units)[:, 0], np.cos(runs.t)
    assert runs.run(runs.start).outputs[:, 0] == pytest.approx(exact(runs.t, *runs.start), abs=1e-4)
    assert (np.abs(found - expected).max(axis=0) <= tolerance * np.abs(expected).max(axis=0)).all()
    assert runs.pull(runs.start, weights[:, None]) == pytest.approx(weights @ expected, rel=tolerance)


def test_an_oscillator_by_every_parameter():
    def exact(t, k, c, m, x0, v0):
        decay = c / (2 * m)
        omega = np.sqrt(k / m - decay**2)
        return np.exp(-decay * t) * (x0 * np.cos(omega * t) + (v0 + decay * x0) / omega * np.sin(omega * t))

    model = sdof(2, sg.Spring(50) + sg.Damper(0.8), x0=0.1, v0=-0.3)
    check(model, ["e.k", "e.c", "m.m", "m.x0", "m.v0"], "m.x", exact, 3)


def test_an_impact_comes_earlier_or_later():
    def exact(t, gap, k, v0):
        omega, since = np.sqrt(k), t - gap / v0
        inside, after = gap + v0 / omega * np.sin(omega * since), gap - v0 * (since - np.pi / omega)
        return np.where(since.real < 0, v0 * t, np.where((since * omega).real < np.pi, inside, after))

    check(sdof(1, sg.Gap(k=400, gap=0.33, side="tension"), v0=1), ["e.gap", "e.k", "m.v0"], "m.x", exact, 1, 1e-2)


def test_a_slider_stops_earlier_or_later():
    def exact(t, friction, m, height):
        """A push for half a second, and then a slide to rest."""
        pushed, slowing = np.minimum(t, 0.5), friction / m
        speed = (height / m - slowing) * pushed
        coasted = np.where(t - pushed < (speed / slowing).real, t - pushed, speed / slowing)
        return speed * pushed / 2 + speed * coasted - slowing * coasted**2 / 2

    model = sdof(2, sg.Coulomb(3)).add("push", sg.Pulse(7, width=0.5)).wire("push.y", "m.force")
    check(model, ["e.friction", "m.m", "push.height"], "m.x", exact, 2, 1e-2)


def test_a_delay_in_a_loop():
    def exact(t, k, seconds, y0):
        """y' = k y(t - seconds), with no past, by the method of steps."""
        terms = [np.where(t > n * seconds.real, (k * (t - n * seconds)) ** n, 0) / f for n, f in ((1, 1), (2, 2))]
        return y0 * (1 + sum(terms))

    model = sg.Model().add("y", sg.Integrator(y0=2)).add("late", sg.Delay(0.73)).add("gain", sg.Gain(-1.5))
    model.wire("y.y", "late.u").wire("late.y", "gain.u").wire("gain.y", "y.u")
    check(model, ["gain.k", "late.seconds", "y.y0"], "y.y", exact, 2)


def test_ticks_in_a_loop():
    def exact(t, k, y0):
        ticks = np.floor(t / 0.23)
        return y0 * (1 + 0.23 * k) ** ticks * (1 + k * (t - 0.23 * ticks))

    model = sg.Model().add("y", sg.Integrator(y0=2)).add("hold", sg.SampleHold(0.23)).add("gain", sg.Gain(-1.5))
    model.wire("y.y", "hold.u").wire("hold.y", "gain.u").wire("gain.y", "y.u")
    check(model, ["gain.k", "y.y0"], "y.y", exact, 2)


def test_an_algebraic_loop_without_states():
    model = sg.Model().add("one", sg.Constant(2)).add("sum", sg.Sum([1, -1])).add("square", sg.Product())
    model.wire("one.y", "sum.u[0]").wire("square.y", "sum.u[1]")
    model.wire("sum.y", "square.u[0]").wire("sum.y", "square.u[1]")
    check(model, ["one.value"], "sum.y", lambda t, u: (np.sqrt(1 + 4 * u) - 1) / 2 + 0 * t, 1)


class Bang(sg.Element):
    size: float

    def force(self, d):
        return self.size * sg.sign(d)


class Branch(Bang):
    def force(self, d):
        if d > 0:
            return self.size
        return -self.size


class Stairs(Bang):
    def force(self, d):
        return self.size * (2 * np.floor(d / 10) + 1)


@pytest.mark.parametrize("law", [Bang, Branch, Stairs])
def test_a_law_that_jumps(law):
    def exact(t, size, x0):
        since = t - np.sqrt(2 * x0 / size)
        return np.where(since.real < 0, x0 - size * t**2 / 2, size * since * (since / 2 - (t - since)))

    check(sdof(1, law(size=2), x0=0.3), ["e.size", "m.x0"], "m.x", exact, 1.5, 1e-2)


@pytest.mark.parametrize("interpolation", ["linear", "hold", "bandlimited"])
def test_input_samples_in_two_directions(interpolation):
    """A linear model's change is its response to the change of the input."""
    rng, model = np.random.default_rng(0), sdof(1, sg.Spring(40) + sg.Damper(1))
    model.add("n", sg.Mass(2, direction="y")).add("f", sg.Spring(30), between=("ground", "n"))
    samples, changes = rng.normal(size=(2, 2, 16))

    def ground(rows):
        return {axis: sg.Signal(row, 0.1, interpolation=interpolation) for axis, row in zip("xy", rows)}

    runs = Sensitivity(model, ["ground.x", "ground.y"], ["m.x", "n.x"], ground(samples), None, 2, 0.05, sg.Auto())
    run = sg.simulate(model, ground(changes), duration=2, dt=0.05, solver=sg.Auto(1e-9))
    expected = np.column_stack([run["m.x"], run["n.x"]])
    found = runs.push(runs.start, changes.reshape(-1, 1))[..., 0]
    assert found == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())
    assert runs.pull(runs.start, expected) @ changes.ravel() == pytest.approx(np.sum(expected**2), rel=1e-4)
