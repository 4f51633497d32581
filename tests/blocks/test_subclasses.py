"""A law that a user writes is used or refused. Expected values are closed forms."""

import numpy as np
import pytest

import swaygraph as sg

SPRINGS = (sg.Spring(1), sg.Spring(2))


@pytest.mark.parametrize(
    ("base", "args", "law"),
    [
        (sg.Gain, (3,), "output"),
        (sg.Step, (), "output"),
        (sg.StateSpace, ([[-1]], [[1]], [[1]]), "rates"),
        (sg.Delay, (0.1,), "output"),
        (sg.Parallel, SPRINGS, "force"),
        (sg.Series, SPRINGS, "energy"),
        (sg.Mass, (1,), "rates"),
        (sg.Viscous, (1, 0.5), "energy"),
        *((sg.SampleHold, (0.1,), law) for law in ("settle", "events", "rates")),
        *((sg.Integrator, (), law) for law in ("update", "force", "energy")),
        (sg.Spring, (1,), "output"),
    ],
)
def test_a_law_that_would_be_ignored_is_refused(base, args, law):
    mixin = type("Mixin", (), {law: lambda self: 1.0})
    for own in (type("Own", (base,), {law: lambda self: 1.0}), type("Own", (mixin, base), {})):
        with pytest.raises(sg.Error, match=f"Own.{law} would never be used"):
            own(*args)


def _through(block, d):
    return block.update(d)


def test_helpers_and_parameters_may_have_the_names_of_laws():
    class Own(sg.Element):
        def force(self, d):
            return self._total(d)

        def _total(self, d):
            return sum(self.output(x) for x in (d, d)) + _through(self, d)

        @staticmethod
        def output(x):
            return 2 * x

        def update(self, x):
            return 3 * x

    class Push(sg.Block):
        force: float = 2.0

        def output(self, u):
            return self.force * u

    assert sg.drive(Own(), [0, 1, 2]).force == pytest.approx([0, 7, 14])
    assert Push().output(2) == 4


def swing(element, **start):
    model = sg.Model().add("m", sg.Mass(1, **start)).add("e", element, between=("ground", "m"))
    return sg.simulate(model, duration=2, dt=0.01)


class Hardening(sg.Spring):
    def force(self, d):
        return self.k * d + 1e4 * d**3


class Stated(Hardening):
    def energy(self, d):
        return self.k * d**2 / 2 + 1e4 * d**4 / 4


class Damped(sg.Spring):
    energy = sg.Spring.energy

    def force(self, d, v):
        return self.k * d + v


class Scaled(sg.Element):
    def stiffness(self):
        return 10

    def force(self, d):
        return self.stiffness() * d

    def energy(self, d):
        return self.stiffness() * d**2 / 2


class Stiffer(Scaled):
    def stiffness(self):
        return 40


class Slower(sg.Maxwell):
    def rates(self, v, z):
        return self.k * v / 2 - z


def test_an_inherited_energy_is_dropped_when_the_force_changes():
    for element in (Hardening(40), Slower(40, 1)):
        run = swing(element, v0=1)
        assert run.energy.dissipated["e"] == pytest.approx((1 - run["m.v"] ** 2) / 2, abs=1e-3)


@pytest.mark.parametrize(("element", "cubic"), [(Stated(40), 1e4), (Damped(40), 0), (Stiffer(), 0)])
def test_an_energy_that_is_stated_or_follows_the_change_is_kept(element, cubic):
    run = swing(element, v0=1)
    assert run.energy.stored["e"] == pytest.approx(20 * run["m.x"] ** 2 + cubic * run["m.x"] ** 4 / 4, abs=1e-6)


def test_a_law_alone_can_drive_a_run():
    class Clock(sg.Block):
        inputs, states = (), ("t",)

        def output(self, t):
            return t

        def rates(self):
            return 1

    class Count(sg.Sampled):
        inputs, states = (), ("n",)

        def output(self, n):
            return n

        def update(self, n):
            return n + 1

    class Preloaded(sg.Element):
        def force(self, d):
            return 25 * (d - 0.1)

    assert sg.simulate(sg.Model().add("c", Clock()), duration=2)["c.y"][-1] == pytest.approx(2)
    assert sg.simulate(sg.Model().add("c", Count(0.1)), duration=0.3, dt=0.1)["c.y"] == pytest.approx([0, 1, 2, 3])
    run = swing(Preloaded())
    assert run["m.x"] == pytest.approx(0.1 * (1 - np.cos(5 * run.t)), abs=1e-4)
    assert swing(sg.Series(Preloaded(), sg.Spring(25)))["m.x"] == pytest.approx(
        0.1 * (1 - np.cos(12.5**0.5 * run.t)), abs=1e-4
    )
    for element in (sg.Coulomb(1), sg.Viscous(1, 0.3), sg.Bilinear(1, 1), sg.Gap(1, 0), sg.Dahl(1, 1)):
        with pytest.raises(sg.Error, match="Nothing moves"):
            swing(element + sg.Spring(1))
