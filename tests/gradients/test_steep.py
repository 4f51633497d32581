"""Laws that are continuous but far steeper than any step, and fast states that stay at rest."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.signal import lsim

import swaygraph as sg

QUAKE = sg.el_centro().trimmed(0, 5)
TIMES = 0.02 * np.arange(161)
STILL = sg.Signal(np.zeros(len(TIMES)), 0.02)


class Regularised(sg.Element):
    friction: float
    speed: float

    def force(self, v):
        return self.friction * np.tanh(v / self.speed)


class Clipped(Regularised):
    def force(self, v):
        return self.friction * np.clip(v / self.speed, -1, 1)


class Branched(Regularised):
    def force(self, v):
        return self.friction * (v / self.speed if abs(v) < self.speed else np.sign(v))


class Pressed(Regularised):
    """Its limits move, if only by a trifle."""

    def force(self, d, v):
        limit = self.friction * (1 + 1e-9 * d)
        return np.clip(v * self.friction / self.speed, -limit, limit)


def oscillator(x0=0.0, k=40.0):
    spring = sg.Spring(k) + sg.Damper(0.4)
    return sg.Model().add("m", sg.Mass(1.0, x0=x0)).add("s", spring, between=("ground", "m"))


def rubbing(element, k=40.0):
    return oscillator(0.1, k).add("f", element, between=("ground", "m"))


def with_dry_friction(k, friction):
    """Half cycles of free decay, about a centre that the friction shifts to one side and then to the other."""
    x, start, w, found = 0.1, 0.0, np.sqrt(k - 0.04), np.zeros(len(TIMES))
    while start < TIMES[-1]:
        centre, t = np.sign(x) * friction / k, TIMES[start <= TIMES] - start
        found[start <= TIMES] = centre + (x - centre) * np.exp(-0.2 * t) * (np.cos(w * t) + 0.2 / w * np.sin(w * t))
        x, start = centre - (x - centre) * np.exp(-0.2 * np.pi / w), start + np.pi / w
    return found


FRICTIONS = {
    "tanh": lambda: Regularised(0.1, 1e-6),
    "clip": lambda: Clipped(0.1, 1e-5),
    "if": lambda: Branched(0.1, 1e-6),
    "moving limits": lambda: Pressed(0.1, 1e-6),
    "maximum": lambda: sg.Network(lambda x: 0.1 * x[1] / jnp.maximum(abs(x[1]), 1e-8)),
    "root": lambda: sg.Network(lambda x: 0.1 * x[1] / jnp.sqrt(x[1] ** 2 + 1e-14)),
    "arctan": lambda: sg.Network(lambda x: 0.2 / np.pi * jnp.arctan(1e8 * x[1])),
    "sigmoid": lambda: sg.Network(lambda x: 0.2 * jax.nn.sigmoid(1e7 * x[1]) - 0.1),
    "erf": lambda: sg.Network(lambda x: 0.1 * jax.scipy.special.erf(1e7 * x[1])),
    "two corners": lambda: sg.Network(lambda x: 0.05 * (abs(1e6 * x[1] + 1) - abs(1e6 * x[1] - 1))),
    "interp": lambda: sg.Network(lambda x: jnp.interp(x[1], jnp.array([-1e-6, 1e-6]), jnp.array([-0.1, 0.1]))),
    "narrower than a step": lambda: Clipped(0.1, 1e-15),
}


@pytest.mark.parametrize("law", FRICTIONS)
def test_regularised_friction_has_the_derivatives_of_dry_friction(law):
    f = sg.differentiable(rubbing(FRICTIONS[law]()), ["s.k"], outputs=["m.x"], duration=3.2, dt=0.02)
    expected = (with_dry_friction(40.001, 0.1) - with_dry_friction(39.999, 0.1)) / 0.002
    assert jax.jacfwd(lambda v: f(v)["m.x"])(f.values)["s.k"] == pytest.approx(expected, abs=1e-3 * expected.max())
    assert jax.grad(lambda v: f(v)["m.x"][-1])(f.values)["s.k"] == pytest.approx(expected[-1], rel=1e-3)


def coasting(x0=0.0):
    return sg.Model().add("m", sg.Mass(1.0, x0=x0, v0=1.0))


def step_in_force(kind):
    if kind == "table":
        return coasting().add(
            "f", sg.PiecewiseLinear([-1, 0.5, 0.5 + 1e-7, 9], [0, 0, 0.3, 0.3]), between=("ground", "m")
        )
    model = coasting(-0.5).add("g", sg.Gain(-1e9)).add("limit", sg.Saturation(-0.3, 0.0))
    return model.wire("m.x", "g.u").wire("g.y", "limit.u").wire("limit.y", "m.force")


@pytest.mark.parametrize("kind", ["table", "saturation"])
def test_a_mass_that_meets_a_force_earlier_is_slowed_for_longer(kind):
    """v = v0 - 0.3 (t - 0.5 / v0)."""
    f = sg.differentiable(step_in_force(kind), ["m.v0"], outputs=["m.v"], duration=2.0, dt=0.4)
    assert jax.grad(lambda v: f(v)["m.v"][-1])(f.values)["m.v0"] == pytest.approx(1 - 0.3 * 0.5, rel=1e-3)


def test_a_mirrored_table_with_a_ramp_at_the_origin():
    """The force turns from 0.3 to -0.3, so v = v0 + 0.3 t1 - 0.3 (t - t1), where v0 t1 + 0.15 t1^2 = 0.5."""
    model = coasting(-0.5).add("f", sg.PiecewiseLinear([1e-7, 9], [0.3, 0.3]), between=("ground", "m"))
    f = sg.differentiable(model, ["m.v0"], outputs=["m.v"], duration=2.0, dt=0.4)
    assert jax.grad(lambda v: f(v)["m.v"][-1])(f.values)["m.v0"] == pytest.approx(2 / 1.3**0.5 - 1, rel=1e-3)


class Shaped(eqx.Module):
    p: jax.Array
    law: object = eqx.field(static=True)

    def __call__(self, x):
        return self.law(self.p, x[0])


def test_the_derivative_by_the_place_of_a_ramp():
    """v = 1 - height (t - place)."""
    module = Shaped(jnp.array([0.3, 0.5]), lambda p, d: p[0] * jnp.clip(1e9 * (d - p[1]), 0, 1))
    model = coasting().add("f", sg.Network(module), between=("ground", "m"))
    f = sg.differentiable(model, ["f.module"], outputs=["m.v"], duration=2.0, dt=0.4)
    assert jax.grad(lambda v: f(v)["m.v"][-1])(f.values)["f.module"].p == pytest.approx([-1.5, 0.3], rel=1e-3)


def test_a_bump_that_appears_and_moves_with_the_weights():
    """v^2 = 1 - 2 area, and the area is height width sqrt(pi)."""

    def gaussian(p, d):
        return p[0] * jnp.exp(-(((d - p[1]) / p[2]) ** 2))

    model = coasting().add("f", sg.Network(Shaped(jnp.array([0.0, 5.0, 1.0]), gaussian)), between=("ground", "m"))
    f = sg.differentiable(model, ["f.module"], outputs=["m.v"], ground=STILL)
    values = {"f.module": Shaped(jnp.array([1e3, 0.777, 1e-4]), gaussian)}
    speed, slopes = jax.value_and_grad(lambda v: f(v)["m.v"][-1])(values)
    assert speed == pytest.approx(expected := (1 - 0.2 * np.pi**0.5) ** 0.5, rel=1e-4)
    assert slopes["f.module"].p[::2] == pytest.approx(-(np.pi**0.5) / expected * np.array([1e-4, 1e3]), rel=1e-3)


@pytest.mark.parametrize("element", [Regularised, Clipped])
def test_calibrate_finds_a_regularised_friction(element):
    measured = {"m.x": with_dry_friction(40.0, 0.1)}
    result = sg.calibrate(rubbing(element(0.05, 1e-6), k=38.0), ["s.k", "f.friction"], measured, ground=STILL)
    assert list(result.values.values()) == pytest.approx([40.0, 0.1], rel=1e-4)


def behind_a_gain(lag):
    model = oscillator().add("g", sg.Gain(0.0)).add("a", sg.Actuator(lag=lag), between=("ground", "m"))
    return model.wire("m.v", "g.u").wire("g.y", "a.command")


def controlled(gain, lag):
    system = [[0, 1, 0], [-40, -0.4, -1], [0, gain / lag, -1 / lag]], [[0], [-1], [0]], [[1, 0, 0]], 0
    return lsim(system, QUAKE.values, QUAKE.dt * np.arange(len(QUAKE.values)))[1]


@pytest.mark.parametrize("solver", [sg.Auto(), sg.RK4(), sg.RK43()], ids=repr)
@pytest.mark.parametrize("lag", [0.006, 1e-5])
def test_a_fast_state_at_rest_behind_a_zero_gain(lag, solver):
    f = sg.differentiable(behind_a_gain(lag), ["g.k"], outputs=["m.x"], ground=QUAKE, solver=solver)
    expected = (controlled(1e-4, lag) - controlled(-1e-4, lag)) / 2e-4
    assert jax.jacfwd(lambda v: f(v)["m.x"])(f.values)["g.k"] == pytest.approx(expected, abs=1e-4 * expected.max())
    assert jax.grad(lambda v: f(v)["m.x"][-1])(f.values)["g.k"] == pytest.approx(expected[-1], rel=1e-4)


def test_calibrate_leaves_a_zero_gain_before_a_fast_actuator():
    result = sg.calibrate(behind_a_gain(0.002), {"g.k": (-1, 5)}, {"m.x": controlled(1.5, 0.002)}, ground=QUAKE)
    assert result.values["g.k"] == pytest.approx(1.5, rel=1e-5)


def test_optimise_finds_the_friction_that_leaves_least_motion():
    """Dry friction has events, and so gives the optimum without any steep law."""
    found, expected = (
        sg.optimise(
            oscillator()
            .add("bob", sg.Mass(0.1))
            .add("k", sg.Spring(3.5), between=("m", "bob"))
            .add("f", element, between=("m", "bob")),
            {"f.friction": (0.01, 0.5)},
            minimise="m.x",
            ground=QUAKE,
            measure="rms",
        )
        .model["f"]
        .friction
        for element in (Clipped(0.1, 1e-6), sg.Coulomb(0.1))
    )
    assert found == pytest.approx(expected, rel=1e-2)


class Slipping(sg.Element):
    """Dahl's law, with a steep tanh in the place of the sign of v."""

    k: float
    friction: float
    states = ("z",)

    def force(self, z):
        return z

    def rates(self, v, z):
        return self.k * v * (1 - np.tanh(v / 1e-7) * z / self.friction)


def test_fit_finds_a_law_with_a_steep_rate():
    t = 0.01 * np.arange(601)
    d, force = 0.01 * t / 3 * np.sin(3 * t), [0.0]
    for move in np.diff(d):
        force.append(np.sign(move) * 3e4 + (force[-1] - np.sign(move) * 3e4) * np.exp(-8e6 * abs(move) / 3e4))
    result = sg.fit(Slipping, sg.Measurement(0.01, d, np.array(force)))
    assert list(result.values.values()) == pytest.approx([8e6, 3e4], rel=2e-3)


BOTH = jnp.array([1.0, -1.0])


def two_units(friction=0.1, gain=1e6, unit=jax.nn.relu):
    return rubbing(sg.Network(lambda x: friction * (BOTH @ unit(gain * x[1] + BOTH) - 1)))


def two_blocks():
    """Each has one corner within reach, and their sum is -0.1 clip(1e6 v, -1, 1)."""
    model = oscillator(0.1).add("g", sg.Gain(1e5)).add("sum", sg.Sum("-+-")).wire("m.v", "g.u")
    model.add("a", sg.Saturation(-0.1, 1e9)).add("b", sg.Saturation(0.1, 1e9)).add("c", sg.Constant(0.1))
    model.wire("g.y", "a.u").wire("g.y", "b.u").wire(["a.y", "b.y", "c.y"], "sum.u")
    return model.wire("sum.y", "m.force")


ASSEMBLED = {
    "relu": (two_units, 0.1),
    "steeper": (lambda: two_units(gain=1e9), 0.1),
    "faint": (lambda: two_units(friction=0.01), 0.01),
    "softplus": (lambda: two_units(unit=jax.nn.softplus), 0.1),
    "layers": (lambda: rubbing(sg.Network(lambda x: 0.1 * jnp.tanh(3e3 * jnp.tanh(BOTH * x[1]) @ (1e3 * BOTH)))), 0.1),
    "blocks": (two_blocks, 0.1),
}


@pytest.mark.parametrize("law", ASSEMBLED)
def test_a_ramp_that_several_units_or_blocks_make_together(law):
    build, friction = ASSEMBLED[law]
    expected = (with_dry_friction(40.001, friction) - with_dry_friction(39.999, friction)) / 0.002
    f, g = (sg.differentiable(build(), ["s.k"], outputs=["m.x"], duration=3.2, dt=0.02) for _ in range(2))
    assert jax.jacfwd(lambda v: f(v)["m.x"])(f.values)["s.k"] == pytest.approx(expected, abs=1e-2 * expected.max())
    jax.grad(lambda v: g(v)["m.x"][1])(g.values)  # this comes before any ramp, and must not vouch for the rest
    assert jax.grad(lambda v: g(v)["m.x"][-1])(g.values)["s.k"] == pytest.approx(expected[-1], rel=1e-2)


class Units(eqx.Module):
    gains: jax.Array

    def __call__(self, x):
        signs = jnp.tile(BOTH, len(self.gains) // 2)
        return 0.1 * (2 * jnp.mean(signs * jax.nn.relu(self.gains * x[1] + signs)) - 1)


def test_a_large_network_whose_weights_become_steep():
    """It has too many weights for differences."""
    model = rubbing(sg.Network(Units(jnp.ones(256))))
    f = sg.differentiable(model, ["s.k", "f.module"], outputs=["m.x"], duration=3.2, dt=0.02)
    gradient = jax.grad(lambda v: f(v)["m.x"][-1])
    gradient(f.values)
    expected = (with_dry_friction(40.001, 0.1) - with_dry_friction(39.999, 0.1))[-1] / 0.002
    assert gradient(f.values | {"f.module": Units(jnp.full(256, 1e6))})["s.k"] == pytest.approx(expected, rel=1e-2)


def test_a_ramp_that_only_a_faster_mass_reaches():
    """v = v0 - 0.3 (t - 2.1 / v0), once it gets to 2.1."""
    law = sg.Network(lambda x: 0.15 * BOTH @ jax.nn.relu(1e7 * (x[0] - 2.1) + BOTH))
    f = sg.differentiable(coasting().add("f", law, between=("ground", "m")), ["m.v0"], ["m.v"], duration=2.0, dt=0.4)
    slope = jax.grad(lambda v0: f({"m.v0": v0})["m.v"][-1])
    assert [slope(1.0), slope(1.2)] == pytest.approx([1.0, 1 - 0.3 * 2.1 / 1.2**2], rel=1e-2)


def test_calibrate_finds_a_spring_beside_a_ramp_of_two_units():
    model = two_units().with_parameters({"s.k": 38.0})
    result = sg.calibrate(model, ["s.k", "s.c"], {"m.x": with_dry_friction(40.0, 0.1)}, ground=STILL)
    assert list(result.values.values()) == pytest.approx([40.0, 0.4], rel=1e-4)
