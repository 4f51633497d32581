"""Elements that differ in tension and compression, and directions of shaking. Expected values are closed forms."""

import math

import numpy as np
import pytest

import swaygraph as sg


def crossed(gap, brace):
    return sg.Series(sg.Gap(gap, 0, side="tension"), brace) + sg.Series(sg.Gap(gap, 0), brace)


@pytest.mark.parametrize("gap", [1e8, 1e9, 1e20])
@pytest.mark.parametrize("brace", [sg.Spring(1e8), sg.Bilinear(1e8, 1e6), sg.BoucWen.from_yield(1e8, 1e6)])
def test_crossed_braces_are_one_linear_spring(gap, brace):
    building, k = sg.shear_building([4e5], crossed(gap, brace), damping=0.05), 1 / (1 / gap + 1e-8)
    assert sg.modes(building).periods == pytest.approx([math.tau * (4e5 / k) ** 0.5])
    assert building["damping"].C.item() == pytest.approx(0.1 * (4e5 * k) ** 0.5)
    assert sg.linearise(building, "floor1").A[1, 0] == pytest.approx(-k / 4e5)


def test_crossed_braces_keep_their_damping_and_may_stand_on_a_support():
    s = 1j * np.array([1.0, 9, 40])
    model = sg.Model().add("m", sg.Mass(1))
    model.add("e", sg.Series(sg.Spring(500), crossed(900, sg.Spring(80) + sg.Damper(2))), between=("ground", "m"))
    found = sg.frequency_response(model, hz=s.imag / math.tau, inputs="m")["m.x"]
    assert found == pytest.approx(1 / (s**2 + 1 / (1 / 500 + 1 / 900 + 1 / (80 + 2 * s))))


def test_the_parts_move_by_the_mean_of_their_two_sides():
    model = sg.Model().add("m", sg.Mass(1))
    model.add("e", sg.Series(sg.Gap(300, 0), sg.Spring(100)), between=("ground", "m"))
    modes = sg.modes(model)
    found = [modes[port][0] for port in ("e.gap.d", "e.spring.d", "e.force", "e.gap.force")]
    assert found == pytest.approx([(0.25 + 1) / 2, 0.75 / 2, 75 / 2, 75 / 2])


class Masing(sg.Element):
    """Exponential branches from the last reversal, which start with the stiffness k."""

    k: float
    fy: float
    states = ("dr", "fr", "way")

    def force(self, d, dr, fr):
        return fr + (self.fy * np.sign(d - dr) - fr) * (1 - np.exp(-self.k * abs(d - dr) / self.fy))

    def rates(self):
        return 0, 0, 0

    def settle(self, d, v, dr, fr, way):
        return (d, self.force(d, dr, fr), np.sign(v)) if v * way < 0 or way == 0 else (dr, fr, way)


class Incremental(Masing):
    def settle(self, d, dr, fr, way):
        return d, self.force(d, dr, fr), way


@pytest.mark.parametrize("law", [Masing, Incremental])
def test_damping_counts_a_law_that_resets_its_origin(law):
    building = sg.shear_building([1000], law(1.6e5, 2e4) + sg.Spring(8e3), damping=0.05)
    assert building["damping"].C.item() == pytest.approx(0.1 * 1.68e8**0.5)


def test_a_direction_in_which_nothing_moves_is_refused():
    building = sg.shear_building([1e5], 4e6, damping=0.02, direction="y")
    modes = sg.modes(building)
    for study in (sg.frequency_response, lambda model: sg.linearise(model, "ground")):
        with pytest.raises(sg.Error, match=r"direction 'x'.*ground\.a_y"):
            study(building)
    with pytest.raises(sg.Error, match="direction='y'"):
        modes.effective_mass()
    assert modes.effective_mass("y") == pytest.approx([1e5])
    assert sg.frequency_response(building, 0, "ground.a_y")["floor1.x"] == pytest.approx([-1 / 40])
