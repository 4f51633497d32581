"""Each test makes data from known parameters, which are the expected values."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swaygraph as sg
from swaygraph.identification.fitting.products import add_products
from swaygraph.identification.freerun.force import Specimen
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.freerun.states import Accuracy

TRUTH = sg.BoucWen(0.1, 1, 0.8, 0.2, 1.5)


def path(size=1.0, seconds=10.0, seed=0, samples=1200):
    t, rates = np.linspace(0, 1, samples), np.random.default_rng(seed).uniform(3, 12, 3)
    d = np.sin(2 * np.pi * np.outer(t, rates)).sum(axis=1) * np.minimum(1, 0.2 + 1.5 * t)
    return sg.Signal(size * d / np.abs(d).max(), seconds / samples)


def measured(block, d, noise=0.02, seed=0, **inputs):
    """The test without noise, and with it."""
    clean = sg.drive(block, d, inputs=inputs)
    force = clean.force + noise * clean.force.std() * np.random.default_rng(seed).normal(size=len(clean))
    return clean, sg.Measurement(clean.dt, clean.d, force, inputs=clean.inputs)


def assert_recovered(result, truth, names=None):
    for name in names or result.values:
        value = truth.parameters()[name]
        assert abs(result.values[name] - value) < 4 * result.stderr[name] + 2e-3 * abs(value), name


class Sigmoid(sg.Element):
    friction: sg.Positive
    speed: sg.Positive
    k: float
    power: sg.Positive

    def force(self, d, v):
        return self.friction * np.tanh(v / self.speed) + self.k * np.sign(d) * abs(d) ** self.power


class Loop(sg.Element):
    k: float
    strength: float
    rate: float

    states = ("z",)

    def force(self, d, z):
        return self.k * d + self.strength * z

    def rates(self, v, z):
        return self.rate * (v - abs(v) * z)


CASES = [  # for a stroke of 20 mm
    (sg.Duffing, sg.Duffing(4e5, 2e9, 3e4)),
    (sg.Bilinear, sg.Bilinear(2e6, 8e3, 0.05)),
    (sg.BoucWen.from_yield, sg.BoucWen.from_yield(2e6, 8e3, 0.05, 3)),
    (sg.BoucWen, sg.BoucWen(1e5, 2e6, 2e4, 5e3, 0.5)),
    (sg.Dahl, sg.Dahl(3e6, 5e3)),
    (sg.LuGre, sg.LuGre(8e6, 5e3, 8e3, 0.01, 2e3, 1e4)),
    (sg.Maxwell, sg.Maxwell(1e6, 2e5)),
    (sg.Viscous, sg.Viscous(3e4, 0.4, 3e6)),
    (sg.Gap, sg.Gap(1e7, 0.005, 1e4, "tension", 1.5)),
    ([sg.BoucWen, sg.Damper], sg.BoucWen(1e5, 2e6, 0.02, 0.01, 2) + sg.Damper(4e4)),
    ([sg.Coulomb, sg.Spring, sg.Inerter], sg.Coulomb(2e3) + sg.Spring(4e5) + sg.Inerter(900)),
    (sg.Series(sg.Spring(1), sg.Damper(1)), sg.Series(sg.Spring(1e6), sg.Damper(2e5))),
    (Sigmoid, Sigmoid(3e3, 0.004, 2e8, 2.5)),
    (Loop, Loop(1e5, 6e3, 700)),
]


@pytest.mark.parametrize(("kind", "truth"), CASES, ids=lambda value: type(value).__name__)
def test_it_needs_no_start_values(kind, truth):
    clean, noisy = measured(truth, path(0.02))
    result = sg.fit(kind, noisy)
    assert_recovered(result, truth)
    assert sg.nrmse(result.block, clean) < 0.005
    assert np.std(result.fitted[0] - noisy.force) == pytest.approx(0.02 * clean.force.std(), rel=0.1)


@pytest.mark.filterwarnings("ignore:fit. these data cannot determine")
@pytest.mark.parametrize(
    "truth",
    [
        sg.DegradingBoucWen(2e6, 8e3, 0.05, 1.5, 0.5, 0.003, 0.005, 0.7, 0.2),
        sg.PiecewiseLinear([0.004, 0.012, 0.02], [1e3, 1.4e3, 3e3]),
        sg.MRDamper.prototype(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_elements_with_many_parameters(truth):
    inputs = {name: sg.Signal(np.random.default_rng(1).uniform(0, 2, 41), 0.1) for name in truth.inputs}
    clean, noisy = measured(truth, path(0.02, 4, samples=3000), **inputs)
    assert sg.nrmse(sg.fit(type(truth), noisy).block, clean) < 0.007


@pytest.mark.filterwarnings("ignore:fit. these data cannot determine")
def test_random_bouc_wen_systems_converge_in_any_units():
    converged = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        d, force, seconds, reach, hardening = 10 ** rng.uniform([-4, -2, -1, -1.7, -2], [2, 7, 3, -0.3, -0.5])
        n, share, k = rng.uniform(1, 4), rng.uniform(0.2, 1.3), force / (reach * d)
        truth = sg.BoucWen(hardening * k, k, share * k / force**n, (1 - share) * k / force**n, n)
        clean, noisy = measured(truth, path(d, seconds, seed), seed=seed)
        converged += sg.nrmse(sg.fit(sg.BoucWen, noisy).block, clean) < 0.005
    assert converged >= 147


def test_standard_errors_are_those_of_linear_regression():
    _, test = measured(sg.Duffing(3, 2, 0.5), path(), 0.1)
    columns = np.column_stack([test.d, test.d**3, test.v])
    expected, (squares,), *_ = np.linalg.lstsq(columns, test.force)
    errors = np.sqrt(squares / (len(test) - 3) * np.linalg.inv(columns.T @ columns).diagonal())
    result = sg.fit(sg.Duffing, test)
    np.testing.assert_allclose(list(result.values.values()), expected, rtol=1e-4)
    np.testing.assert_allclose(list(result.stderr.values()), errors, rtol=5e-3)
    assert np.ptp(result.interval("k")) == pytest.approx(2 * 1.962 * errors[0], rel=5e-3)


def test_correlated_noise_widens_the_errors():
    clean, covered = sg.drive(sg.Duffing(3, 2, 0.5), path(samples=4000)), 0
    for seed in range(40):
        noise = np.convolve(np.random.default_rng(seed).normal(size=4029), np.full(30, 0.03), "valid")
        low, high = sg.fit(sg.Duffing, sg.Measurement(clean.dt, clean.d, clean.force + noise)).interval("c")
        covered += low < 0.5 < high
    assert covered >= 34


def test_offsets_and_initial_states_stay_out_of_the_block():
    clean, noisy = measured(TRUTH, path(4))
    late = noisy[500:]
    result = sg.fit(sg.BoucWen, [noisy[:500], sg.Measurement(late.dt, late.d, late.force + 300)])
    assert_recovered(result, TRUTH)
    assert result.offsets == (0, pytest.approx(300, abs=0.005))
    z = clean.force[500] - 0.1 * clean.d[500]
    assert abs(z) > 0.3
    assert result.initial_states == ({"z": 0}, {"z": pytest.approx(z, abs=0.02)})
    assert "force offset" in repr(result) and "initial z" in repr(result)


def test_noise_on_displacement():
    clean, rng = sg.drive(TRUTH, path(4)), np.random.default_rng(0)
    noisy = sg.Measurement(clean.dt, clean.d + 0.04 * rng.normal(size=len(clean)), clean.force)
    assert sg.fit(sg.BoucWen, noisy).block.beta == pytest.approx(0.8, rel=0.05)


def test_a_quasi_static_test():
    _, test = measured(TRUTH, path(4))
    static = sg.Measurement(None, test.d, test.force)
    assert_recovered(sg.fit(sg.BoucWen, static), TRUTH)
    with pytest.warns(sg.Caution, match=r"cannot determine damper\.c\. "):
        assert sg.fit([sg.BoucWen, sg.Damper], static).values["c"] == 0
    with pytest.raises(sg.Error, match="quasi-static"):
        sg.fit(sg.Maxwell, static)


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize(
    ("kind", "unknown"),
    [(sg.Bilinear, {"fy", "hardening"}), (sg.BoucWen, {"k", "eta", "beta", "gamma", "n"}), (sg.Dahl, {"friction"})],
)
def test_a_test_that_never_yields(kind, unknown, noise):
    clean, test = measured(sg.Bilinear(7, 100, 0.1), path(), noise)
    with pytest.warns(sg.Caution, match="never yields"):
        result = sg.fit(kind, test)
    assert set(result.undetermined) == unknown
    assert sg.nrmse(result.block, clean) < 0.003


def test_a_one_way_push_is_not_blamed_on_the_sensor():
    result = sg.fit(sg.Bilinear, sg.drive(sg.Bilinear(5, 2, 0.1), np.linspace(0, 2, 100)))
    np.testing.assert_allclose(list(result.values.values()), [5, 2, 0.1], rtol=1e-5)


def test_a_class_that_checks_its_parameters_together():
    class Softening(sg.Element):
        k1: sg.Positive
        k2: sg.Positive
        knee: sg.Positive

        def check(self):
            if self.k2 >= self.k1:
                raise sg.Error("k2 must be less than k1")

        def force(self, d):
            return self.k2 * d + (self.k1 - self.k2) * np.clip(d, -self.knee, self.knee)

    truth = Softening(5e5, 1e5, 0.004)
    for fixed in ({}, {"knee": 0.004}):
        assert_recovered(sg.fit(Softening, measured(truth, path(0.02))[1], fixed=fixed), truth)


def test_two_springs_cannot_be_told_apart():
    with pytest.warns(sg.Caution, match="spring.k, spring2.k"):
        result = sg.fit([sg.Spring, sg.Spring, sg.Damper], measured(sg.Duffing(3, 0, 1), path())[1])
    assert result.stderr["spring.k"] == np.inf
    assert result.values["c"] == pytest.approx(1, rel=0.01)


def test_fixed_and_bounded_parameters():
    _, test = measured(TRUTH, path(4))
    result = sg.fit(sg.BoucWen, test, fixed={"n": 1.5})
    assert result.block.n == 1.5 and "n" not in result.stderr
    assert_recovered(result, TRUTH)
    assert_recovered(sg.fit(sg.BoucWen(0.1, 900, 3, -50, 1.5), test, fixed=["k", "n"]), TRUTH)
    assert sg.fit(sg.BoucWen, test, bounds={"n": (2, None), "k": (0, 0.05)}).block.n >= 2
    assert sg.fit([sg.BoucWen, sg.Damper], test, bounds={"k": (0, 0.05)}).values["k"] == pytest.approx(0.05)


def test_a_flipped_sign_is_reported():
    _, test = measured(TRUTH, path(4))
    flipped = sg.Measurement(test.dt, test.d, -test.force)
    for call in (lambda: sg.fit(sg.BoucWen, [test, flipped]), lambda: sg.train_memory(flipped)):
        with pytest.raises(sg.Error, match="sign flipped"):
            call()
    with pytest.warns(sg.Caution, match="sign may be flipped"):
        sg.fit(sg.Spring, measured(sg.Spring(-2), path())[1])
    negative = sg.Duffing(-2, 0, 0.1)
    assert_recovered(sg.fit(sg.Duffing, measured(negative, path())[1]), negative)


def test_progress_is_shown_when_asked_for(capsys):
    _, test = measured(TRUTH, path(4))
    quiet = sg.fit(sg.BoucWen, test, progress=False)
    assert "NRMSE" not in capsys.readouterr().err
    assert sg.fit(sg.BoucWen, test, progress=True).block == quiet.block
    assert "NRMSE" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("block", "options", "message"),
    [
        (sg.Mass, {}, "takes an element"),
        ([], {}, "takes an element"),
        (sg.Network, {}, "train"),
        (sg.Series, {}, "needs the parts"),
        (sg.MRDamper, {}, "input 'voltage'"),
        (sg.BoucWen, {"fixed": {"betta": 1}}, "Did you mean 'beta'"),
        (sg.BoucWen, {"fixed": {"n": -1}}, "must be positive"),
        (sg.BoucWen, {"fixed": ["n"]}, "gives no values"),
        ([sg.BoucWen, sg.Damper(1)], {"fixed": ["n"]}, "gives no values"),
        (sg.BoucWen, {"bounds": {"n": (3, 1)}}, "lower first"),
        (sg.BoucWen, {"bounds": {"n": (-3, -1)}}, "no room"),
        (sg.BoucWen, {"bounds": {"n": 3}}, r"\(low, high\)"),
        (sg.BoucWen, {"fixed": {"n": 2}, "bounds": {"n": (1, 3)}}, "both fixed and bounded"),
        (sg.Spring, {"fixed": {"k": 2}}, "left to fit"),
        (sg.Spring, {"fix": {}}, "Did you mean 'fixed'"),
    ],
)
def test_mistakes_are_named(block, options, message):
    with pytest.raises(sg.Error, match=message):
        sg.fit(block, sg.drive(TRUTH, path()), **options)


@pytest.mark.parametrize(
    "block",
    [
        TRUTH,
        sg.Bilinear(2, 1, 0.1),
        sg.MemoryNetwork.untrained(1, 1, 1, damage=True),
        sg.Series(sg.Spring(3), TRUTH + sg.Damper(0.2)),
    ],
)
def test_slopes_of_the_force_equal_differences(block):
    motions = [motion_of(sg.drive(TRUTH, path(1 + i, 3 + i, i, 400 - 70 * i))) for i in range(2)]
    specimen, values, exact = Specimen(block), block.parameters(), Accuracy(1e-9, 1e4)
    names = [name for name in values if values[name]][:8]
    force, *slopes = specimen.slopes(values, names, motions, exact, every=3)
    for name, slope in zip(names, slopes):
        sides = values | {name: values[name] * np.array([1 - 1e-3, 1 + 1e-3])}
        low, high = specimen.forces(sides, 2, motions, exact, every=3)
        assert np.linalg.norm(slope * values[name] - (high - low) / 2e-3) < 5e-3 * np.linalg.norm(force), name


def test_fits_in_threads_share_no_work_space():
    tests = [measured(TRUTH.replace(k=0.1 * i), path(4, seed=i), seed=i)[1] for i in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda test: sg.fit(sg.BoucWen, test, progress=False).nrmse, tests))
    assert together == [sg.fit(sg.BoucWen, test).nrmse for test in tests]


@pytest.mark.parametrize("samples", [37, 9000])
def test_products_are_numpys_without_the_slope_that_is_not_finite(samples):
    rows, columns, sums = (
        np.random.default_rng(0).normal(size=(4, samples + 5))[:, 5:],
        np.array([3, 0, 2]),
        np.zeros((5, 4)),
    )
    expected = 2 * rows[[1, 0, 0, 0, 3]] @ rows[[1, 0, 0, 0]].T
    expected[1:3] = expected[:, 1:3] = 0
    rows[2, 7] = np.nan
    add_products(sums, 2.0, rows[3], columns, rows[:3])
    np.testing.assert_allclose(sums, expected, rtol=1e-10)


@pytest.mark.parametrize("noise", [2e-6, 2e-5, 2e-4])
@pytest.mark.parametrize("seed", range(3))
def test_noise_on_d_does_not_tell_a_spring_from_an_inerter(noise, seed):
    def result(rates):
        phases, errors = np.outer(0.01 * np.arange(2000), rates), np.random.default_rng(seed).normal(size=(2, 2000))
        force = 0.02 * (np.sin(phases) @ (1e5 - 500 * rates**2) + np.cos(phases) @ (2e3 * rates))
        test = sg.Measurement(0.01, 0.02 * np.sin(phases).sum(axis=1) + noise * errors[0], force + 10 * errors[1])
        return sg.fit([sg.Spring, sg.Damper, sg.Inerter], test)

    with pytest.warns(sg.Caution, match="cannot determine"):
        assert result(np.array([6.3])).undetermined == ("spring.k", "inerter.b")
    two = result(np.array([6.3, 4.0]))
    assert not two.undetermined and two.values["b"] == pytest.approx(500, rel=0.05)
