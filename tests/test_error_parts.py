"""An error carries its block, parameter and remedy, and knows which of its words are Python's."""

import copy
import pickle

import pytest

import swaygraph as sg
from swaygraph.blocks.block import ImmutableError
from swaygraph.errors import Code, caution
from swaygraph.identification.fitting.results import UnknownName
from swaygraph.identification.identify import Unstored


def raised(function, *args, **keywords):
    with pytest.raises(sg.Error) as caught:
        function(*args, **keywords)
    return caught.value


def parts(error):
    return error.block, error.parameter, error.remedy


def oscillator():
    return sg.Model().add("bob", sg.Mass(2)).add("link", sg.Spring(80) + sg.Damper(1), between=("ground", "bob"))


def test_plain_text_makes_an_error():
    error = sg.Error("It broke.")
    assert (str(error), error.args, parts(error)) == ("It broke.", ("It broke.",), (None, None, None))


@pytest.mark.parametrize(
    ("cause", "remedy"),
    [
        ("It is short. ", "Give more. Or less."),
        ("m is -1; ", "it must be positive."),
        ("It is 5. It is a share. ", "For 5%, give 0.05."),
        ("Eq. 7 needs the file's step. ", "Use the rig's."),
        ("The column 'Force. Use with care' is empty. ", "Choose another."),
        ("Set 3 is empty. It has no rows.", None),
    ],
)
def test_the_remedy_runs_from_the_first_instruction(cause, remedy):
    assert sg.Error(cause + (remedy or "")).remedy == remedy


def test_a_context_keeps_the_parts_and_is_not_searched_for_a_remedy():
    inner = sg.Error("It has no ", Code("dt="), ".", block="a", parameter="dt", remedy="Widen it.")
    outer = sg.Error("old. Use dt= here: ", inner)
    assert str(outer) == "old. Use dt= here: It has no dt=. Widen it."
    assert parts(outer) == ("a", "dt", "Widen it.")
    assert str(outer.worded({"dt": "--dt"})) == "old. Use dt= here: It has no --dt. Widen it."
    assert sg.Error("old. Use this: ", sg.Error("It is empty.")).remedy is None
    assert sg.Error(sg.Error("It is empty."), " Give rows.").remedy == "Give rows."


def test_code_keeps_its_value_and_stays_where_there_are_no_words_for_it():
    error = sg.Error(Code("dt=", "0.1", name="spacing"), " and ", Code("tail="))
    assert str(error) == "dt=0.1 and tail="
    assert str(error.worded({"spacing": "--spacing", "dt": "--dt"})) == "--spacing 0.1 and tail="


@pytest.mark.parametrize("kind", [sg.Error, sg.Caution, ImmutableError, UnknownName, Unstored])
def test_pickling_and_copying_keep_everything(kind):
    error = kind(sg.Error("No step. Give ", Code("dt="), ".", block="a", parameter="dt"))
    for twin in (pickle.loads(pickle.dumps(error)), copy.deepcopy(error)):
        assert (type(twin), str(twin), twin.args, parts(twin)) == (kind, str(error), error.args, parts(error))
        assert str(twin.worded({"dt": "--dt"})).startswith("No step. Give --dt.")


def test_a_caution_has_parts():
    with pytest.warns(sg.Caution, match="Give fixed=") as caught:
        caution("k is loose. Give ", Code("fixed="), ".")
    assert str(caught[0].message.worded({"fixed": "--fixed"})) == "k is loose. Give --fixed."


def test_a_bad_parameter_of_a_block_alone():
    assert parts(raised(sg.Mass, -1)) == ("Mass", "m", "it must be positive.")
    assert parts(raised(sg.Mass))[:2] == ("Mass", "m")
    assert parts(raised(sg.PID, kp=1, kd=1))[:2] == ("PID", "lag")
    assert parts(raised(sg.Spring, kk=1)) == ("Spring", "kk", "Did you mean 'k'? Choose from: k.")
    assert raised(sg.Sine, 1, hz="fast", duration=1).parameter == "hz"


@pytest.mark.parametrize(
    ("name", "block", "parameter"),
    [("top.bob.m", "top.bob", "m"), ("top.link.k", "top.link", "spring.k"), ("top.bob.q", "top.bob", "q")],
)
def test_a_bad_parameter_in_a_subsystem(name, block, parameter):
    model = sg.Model().add("top", oscillator())
    assert parts(raised(model.with_parameters, {name: float("nan")}))[:2] == (block, parameter)


def test_a_bad_parameter_in_a_sweep():
    error = raised(sg.sweep, oscillator(), sg.Sine(1, 1, duration=1), parameters={"bob.m": [1, -1]})
    assert parts(error) == ("bob", "m", "it must be positive.")


@pytest.mark.parametrize(
    ("text", "block", "parameter"),
    [
        ('[blocks.bob]\ntype = "Mass"\nm = -1', "bob", "m"),
        ('[blocks.top]\ntype = "Model"\n[blocks.top.blocks.bob]\ntype = "Mass"\nm = -1', "top.bob", "m"),
        ('[blocks.link]\ntype = "Spring"\nk = 1\nbetween = ["ground", "bob"]', "link", None),
        ('[blocks.bob]\ntype = "Mas"', "bob", None),
    ],
)
def test_a_mistake_in_a_model_file(tmp_path, text, block, parameter):
    (path := tmp_path / "model.toml").write_text(f"format_version = 1\n{text}", encoding="utf-8")
    error = raised(sg.load, path)
    assert parts(error)[:2] == (block, parameter)
    assert str(error).startswith(str(path)) and str(error).endswith(error.remedy)


def test_unknown_names_and_wiring():
    model = oscillator().add("gain", sg.Gain(2)).wire("bob.x", "gain.u")
    assert raised(model.__getitem__, "bop").block == "bop"
    assert raised(model.add, "tie", sg.Spring(1), between=("ground", "bop")).block == "tie"
    assert raised(model.wire, "bob.q", "gain.u").block == "bob"
    assert parts(raised(model.wire, "bob.v", "gain.u")) == ("gain", None, "add several signals with Sum.")
    assert raised(sg.simulate, model, duraton=1).parameter == "duraton"
