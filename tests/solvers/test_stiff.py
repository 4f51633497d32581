"""Models whose fastest and slowest motions lie many decades apart."""

import numpy as np
import pytest
from scipy import linalg, signal, sparse

import swaygraph as sg
from tests.blocks.reference import QUAKE, error


def cantilever(count, rotary=0.0):
    """Lumped masses and stiffness of a tower of 306 m and 5e5 kg/m at 0.16 Hz; a sway and a rotation at each node."""
    h, bending = 306 / count, (2 * np.pi * 0.16 * 306**2 / 3.516015) ** 2 * 5e5
    unit = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
    stiffness = np.zeros((2 * count + 2,) * 2)
    for i in range(0, 2 * count, 2):
        stiffness[i : i + 4, i : i + 4] += bending / h**3 * unit * np.outer([1, h] * 2, [1, h] * 2)
    masses = np.tile([5e5 * h, rotary], count)
    masses[-2] /= 2
    return masses, stiffness[2:, 2:]


def tower(count, rotary=0.0):
    masses, stiffness = cantilever(count, rotary)
    frame = sg.Structure(masses, sg.Rayleigh(0.01), sparse.csr_array(stiffness), influence=np.tile([1, 0], count))
    return sg.Model().add("s", frame)


def modes(count):
    """Frequencies, damping ratios and mass-normalised sways, from the flexibility, which keeps the low ones exact."""
    masses, stiffness = cantilever(count)
    roots = np.sqrt(masses[::2])
    compliances, shapes = linalg.eigh(roots[:, None] * linalg.inv(stiffness)[::2, ::2] * roots)
    omega = np.abs(compliances[::-1]) ** -0.5
    return omega, 0.01 * (omega[0] * omega[1] / omega + omega) / (omega[0] + omega[1]), shapes[:, ::-1] / roots[:, None]


def respond(omega, ratio, load, t):
    """The displacement and acceleration of one mode, by SciPy's exact steps."""
    rates = [[0, 1], [-(omega**2), -2 * ratio * omega]]
    return signal.lsim((rates, [[0], [1]], [[1, 0], rates[1]], [[0], [1]]), load, t)[1].T


@pytest.mark.parametrize(("count", "curved"), [(76, False), (12, True)])
def test_the_peak_acceleration_of_a_fine_mesh(count, curved):
    load, port = sg.Signal(1e5 * np.cos(np.arange(301) / 10), 0.1), f"s.dof{2 * count - 3}.a"
    expected = 0
    for t in (np.linspace(0, 0.1, 4001), np.linspace(0, 30, 6001)):
        shares = (
            shape[-2] * shape[-1] * respond(w, z, load(t), t)[1]
            for w, z, shape in zip(*modes(count)[:2], modes(count)[2].T)
        )
        expected = max(expected, np.abs(sum(shares)).max())
    forces = {f"s.dof{2 * count - 1}": load} | ({"s.dof1": sg.Sine(0, 0.1, 30)} if curved else {})
    assert sg.simulate(tower(count), forces=forces).peak(port) == pytest.approx(expected, rel=1e-3)
    assert sg.sweep(tower(count), forces=forces, peaks=port)[port].item() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("count", "rotary"), [(5, 1e-8), (400, 0)])
def test_dummy_masses_and_400_elements(count, rotary):
    omega, ratio, shapes = modes(count)
    load, t = sg.Sine(1e5, 0.2, 4), np.linspace(0, 4, 2001)
    expected = sum(s[-1] ** 2 * respond(w, z, load(t), t)[0] for w, z, s in zip(omega[:30], ratio, shapes.T))
    run = sg.simulate(tower(count, rotary), forces={f"s.dof{2 * count - 1}": load}, dt=0.1)
    assert error(run[f"s.dof{2 * count - 1}.x"], expected[::50]) < 1e-4


def test_a_sine_on_a_dummy_mass():
    """So slow a moment on the tip bends the tower statically, by M L / EI."""
    run = sg.simulate(tower(5, 1e-8), forces={"s.dof10": sg.Sine(1e5, 1e-5, 3e4)}, dt=1e3)
    assert run.peak("s.dof10.x") == pytest.approx(1e5 * linalg.inv(cantilever(5)[1])[-1, -1], rel=2e-4)


def test_robertsons_reactions_to_1e11_seconds():
    class Reactions(sg.Block):
        inputs, states = (), ("a", "b", "c")

        def start(self):
            return 1, 0, 0

        def output(self, a):
            return a

        def rates(self, a, b, c):
            return -0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b * b, 3e7 * b * b

    # The reference value of the Test Set for IVP Solvers.
    assert sg.simulate(sg.Model().add("r", Reactions()), duration=1e11)["r.y"][-1] == pytest.approx(
        2.08334e-8, rel=1e-4
    )


@pytest.mark.parametrize("link", [sg.Spring(1e14), sg.Spring(3e12), sg.Damper(1e14)], ids=repr)
def test_a_link_that_drowns_its_neighbours_is_refused(link):
    model = sg.shear_building([1.3, 1], [sg.Spring(1.1) + sg.Damper(0.1), link])
    with pytest.raises(sg.Error, match="lost in rounding"):
        sg.simulate(model, ground=sg.el_centro())
    with pytest.warns(sg.Caution, match="failed"):
        assert sg.sweep(model, ground=sg.el_centro()).status.item() == "failed"


def test_a_link_that_is_merely_rigid_joins_two_masses():
    expected = respond(np.sqrt(1.1 / 2.3), 0, -QUAKE.values, QUAKE.t)[0]
    assert error(sg.simulate(sg.shear_building([1.3, 1], [1.1, 1e9]), ground=QUAKE)["floor2.x"], expected) < 1e-4
