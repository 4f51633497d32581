"""A stepped or resumed run equals the whole one, for every block."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from scipy.linalg import expm

import swaygraph as sg
from benchmarks import models
from tests.blocks.specimens import SPECIMENS
from tests.blocks.test_contract import QUAKE, rig, watched
from tests.conftest import sdof

every_block = pytest.mark.parametrize("name", SPECIMENS)
FRAME = sg.Spring(40) + sg.Damper(0.6)
FINE = sg.Auto(1e-6)
FIXED = [sg.RK4(2), sg.RK5(), sg.Newmark(2), sg.Adams(4), sg.Exponential(2)]


def close(values, expected, share):
    assert np.abs(np.subtract(values, expected)).max() <= share * np.abs(expected).max() + 1e-300


def case(name):
    block = SPECIMENS[name]()
    ports = ["m.x", *watched(block), *(f"held{i}.y" for i in range(len(watched(block))))]
    return rig(block), ports, sg.simulate(rig(block), ground=QUAKE, duration=4, dt=QUAKE.dt, solver=FINE)


@every_block
def test_a_stepped_run_equals_the_whole(name):
    model, ports, whole = case(name)
    simulator = sg.Simulator(model, QUAKE.dt, outputs=ports, ground=QUAKE)
    rows = [[simulator.state[port] for port in ports], *(simulator.step() for _ in whole.t[1:])]
    assert simulator.t == pytest.approx(4, rel=1e-14)
    for port, values in zip(ports, np.transpose(rows)):
        close(values, whole[port], 1e-4)
        assert simulator.state[port] == pytest.approx(values[-1], abs=1e-9 * np.abs(values).max())


@every_block
def test_a_resumed_run_equals_the_whole(name):
    model, ports, whole = case(name)
    state, cuts = None, (0, 60, 61, 133, len(whole.t) - 1)
    for first, last in itertools.pairwise(cuts):
        run = sg.simulate(model, QUAKE, duration=QUAKE.dt * (last - first), dt=QUAKE.dt, solver=FINE, start=state)
        state = pickle.loads(pickle.dumps(run.final))
        assert run.t == pytest.approx(whole.t[first : last + 1])
        for port in ports:
            size = np.abs(whole[port]).max()
            assert run[port][:-1] == pytest.approx(whole[port][first:last], abs=1e-4 * size)
            assert state[port] == pytest.approx(run[port][-1], abs=1e-9 * size)


@every_block
def test_a_state_that_is_put_back_gives_the_same_bits(name):
    block = SPECIMENS[name]()
    one, other = (sg.Simulator(rig(block), 0.013, "m.force", watched(block), ground=QUAKE) for _ in range(2))
    pushes = np.random.default_rng(0).normal(size=(120, 1))
    for push in pushes[:70]:
        one.step(push)
    state = one.state
    ahead = [one.step(push) for push in pushes[70:]]
    one.state, other.state = state, pickle.loads(pickle.dumps(state))
    for simulator in (one, other):
        assert simulator.t == state.t
        assert np.array_equal([simulator.step(push) for push in pushes[70:]], ahead)


def test_held_inputs_follow_the_matrix_exponential():
    simulator = sg.Simulator(sdof(2, FRAME), 0.05, ["m.force", "ground.a"], ["m.x", "m.v"])
    joint = np.zeros((4, 4))
    joint[:2] = [[0, 1, 0, 0], [-20, -0.3, 0.5, -1]]
    state, exact = np.zeros(2), expm(0.05 * joint)[:2]
    for inputs in np.random.default_rng(1).normal(size=(400, 2)):
        state = exact @ [*state, *inputs]
        assert simulator.step(inputs) == pytest.approx(state, abs=1e-8)


def test_an_undamped_swing_keeps_its_phase_for_a_thousand_cycles():
    model = sg.Model().add("m", sg.Mass(1, x0=1e-9)).add("k", sg.Spring(4 * np.pi**2), between=("ground", "m"))
    simulator = sg.Simulator(model, 0.37, outputs="m.x")
    values = np.ravel([simulator.step() for _ in range(2700)])
    close(values, 1e-9 * np.cos(2 * np.pi * 0.37 * np.arange(1, 2701)), 1e-4)


def test_a_tick_samples_the_input_that_is_held_from_then_on():
    model = sg.Model().add("sum", sg.DiscreteStateSpace([[1]], [[1]], [[1]], [[0]], period=0.2))
    simulator = sg.Simulator(model, 0.1, "sum.u", "sum.y")
    assert [simulator.step([u])[0] for u in (1, 10, 100, 1000, 3, 7)] == [0, 1, 1, 101, 101, 104]


@pytest.mark.parametrize("solver", FIXED, ids=repr)
def test_fixed_steps_go_on_exactly(solver):
    model, quake = models.frame(), sg.el_centro().scaled(2)
    whole = sg.simulate(model, quake, duration=8, solver=solver)["bob.x"]
    first = sg.simulate(model, quake, duration=3, solver=solver)
    close(sg.simulate(model, quake, duration=5, solver=solver, start=first.final)["bob.x"], whole[150:], 1e-10)
    simulator = sg.Simulator(model, quake.dt, outputs="bob.x", ground=quake, solver=solver)
    close([simulator.step()[0] for _ in range(200)], whole[1:201], 1e-10)
    simulator.state = first.final
    close([simulator.step()[0] for _ in range(250)], whole[151:], 1e-10)


def test_a_new_input_starts_at_its_beginning_and_a_finished_one_acts_again():
    model = sdof(1, sg.Bilinear(40, 0.5, 0.1) + sg.Damper(0.6))
    values = np.append(np.sin(np.arange(100) / 7) * np.hanning(100), 0)
    main, after = sg.Signal(values, 0.02), sg.Signal(-2 * values, 0.02)
    whole = sg.simulate(model, sg.Signal(np.r_[values[:-1], values[:-1], -2 * values], 0.02))
    runs = [sg.simulate(model, main)]
    for shock in (main, after):
        runs.append(sg.simulate(model, shock, start=runs[-1].final))
    assert runs[-1].t[[0, -1]] == pytest.approx([4, 6])
    close(runs[-1]["m.x"], whole["m.x"][200:], 2e-4)
    assert runs[-1].energy.imbalance < 1e-4
    assert np.array_equal(pickle.loads(pickle.dumps(runs[-1]))["m.x"], runs[-1]["m.x"])
    assert sg.floor_spectrum(runs[-1], "m", [1e-9]).psa[0] == pytest.approx(runs[-1].peak("m.a_abs"), rel=1e-3)


def test_a_state_suits_other_parameters_and_another_order_of_blocks():
    blocks = [("a", sg.Mass(1, x0=1)), ("b", sg.Mass(1, v0=2))]

    def pair(order, k):
        model = sg.Model()
        for name, block in blocks[::order]:
            model.add(name, block).add(f"{name}k", sg.Spring(k), between=("ground", name))
        return model

    state = sg.simulate(pair(1, 1), duration=1).final
    run = sg.simulate(pair(-1, 4), duration=2, start=state)
    close(run["a.x"], np.cos(1) * np.cos(2 * (run.t - 1)) - np.sin(1) / 2 * np.sin(2 * (run.t - 1)), 1e-4)
    with pytest.raises(sg.Error, match=r"no value for c\.v, c\.x"):
        sg.simulate(pair(1, 1).add("c", sg.Mass(1, v0=1)), duration=1, start=state)
    with pytest.raises(sg.Error, match=r"Give run\.final"):
        sg.simulate(pair(1, 1), duration=1, start=run)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([np.nan, 1], r"m\.force is NaN"),
        (np.array([1, np.inf]), r"ground\.a is inf"),
        ([1], "takes 2 number"),
        ([1, 2, 3], "takes 2 number"),
        (["1", 2], "must be a number"),
        ([None, 2], "must be a number"),
        ([1e200, 0], "diverges|cannot get past"),
    ],
)
def test_bad_input_leaves_the_state_as_it_was(values, cause):
    model = sdof(1, FRAME + sg.Coulomb(0.1)).add("late", sg.Delay(0.033)).wire("m.v", "late.u")
    simulator = sg.Simulator(model, 0.01, ["m.force", "ground.a"], ["m.x", "late.y"])
    for _ in range(9):
        simulator.step([1, 2])
    twin, state = copy.deepcopy(simulator), simulator.state
    with pytest.raises(sg.Error, match=cause):
        simulator.step(values)
    assert simulator.state == state
    assert np.array_equal([simulator.step([2, 1]) for _ in range(9)], [twin.step([2, 1]) for _ in range(9)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"inputs": ["m.x"]}, "unknown input"),
        ({"inputs": ["gain.u"]}, "is wired"),
        ({"inputs": ["m.force"] * 2}, "twice"),
        ({"inputs": "ground.a", "ground": QUAKE}, "twice"),
        ({"outputs": ["m.y"]}, "unknown port"),
    ],
)
def test_bad_ports_are_named(arguments, cause):
    with pytest.raises(sg.Error, match=cause):
        sg.Simulator(sdof(1, FRAME).add("gain", sg.Gain(2)).wire("m.x", "gain.u"), 0.01, **arguments)


def test_a_stiff_model_is_stepped_implicitly():
    quake, model = sg.el_centro(), models.frame("stiff")
    simulator = sg.Simulator(model, quake.dt, outputs="small.x", ground=quake)
    close([simulator.step()[0] for _ in range(300)], sg.simulate(model, quake, duration=6)["small.x"][1:], 1e-5)


def test_a_long_delay_outgrows_its_ring():
    model = sg.Model().add("late", sg.Delay(3))
    simulator, values = sg.Simulator(model, 0.001, "late.u", "late.y"), np.random.default_rng(2).normal(size=7000)
    assert np.ravel([simulator.step([u]) for u in values])[2999:-1] == pytest.approx(values[:4000], abs=1e-12)


@pytest.mark.parametrize("solver", [sg.Adams(64), sg.Exponential(64)], ids=repr)
def test_a_multistep_method_goes_on_from_a_state_that_is_yielding(solver):
    """The mass yields for 1 s under its constant force of 1 N, and then swings about the offset that is left."""
    model = sg.Model().add("m", sg.Mass(1, v0=1)).add("e", sg.Bilinear(1e3, 1), between=("ground", "m"))
    state, stop = sg.simulate(model, duration=0.5, solver=sg.RK43()).final, 1e-3 + (1 - 1e-3) / 2
    simulator = sg.Simulator(model, 0.01, outputs="m.x", solver=solver)
    simulator.state = state
    resumed = sg.simulate(model, duration=2, dt=0.01, solver=solver, start=state)["m.x"]
    for x in (resumed, np.ravel([simulator.step() for _ in range(200)])):
        assert (x.max(), x[100:].min()) == pytest.approx((stop, stop - 2e-3), abs=1e-4)


def test_a_blow_is_repeated_from_a_state_taken_anew():
    model, blow = sg.Model().add("m", sg.Mass(1)), {"m": sg.Pulse(10, 0.1)}
    state = sg.simulate(model, forces=blow, duration=1).final
    speeds = [sg.simulate(model, forces=blow, duration=1, start=each)["m.v"][-1] for each in (state, state.anew())]
    assert speeds == pytest.approx([1, 2])


def test_an_element_with_states_keeps_its_ends():
    def pair(ends):
        return sg.Model().add("a", sg.Mass(1)).add("b", sg.Mass(1, v0=1)).add("f", sg.Coulomb(1), between=ends)

    with pytest.raises(sg.Error, match="belong between ground and a"):
        sg.simulate(pair(("a", "b")), duration=1, start=sg.simulate(pair(("ground", "a")), duration=1).final)
