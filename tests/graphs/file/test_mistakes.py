"""Files with mistakes in them, and saves that go wrong."""

import contextlib
import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import swaygraph as sg
from swaygraph.graphs.file.reading import decode

SAMPLE = Path(__file__).with_name("sample.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("format_version = 1", "format_version = 2\nnovel = 1", "format version is 2.*newer swaygraph"),
        ("format_version = 1", "", "format_version = 1"),
        ("m = 2", "m = -2", "block 'floor'.*m is -2.*positive"),
        ("m = 2", "m = nan", "block 'floor'.*m is NaN"),
        ("m = 2", 'm = "2 kg"', "block 'floor'.*m must be a number"),
        ("m = 2", "m = 2,5", "line 24.*'m = 2,5'"),
        ("m = 2", "m = 1" + "0" * 400, "block 'floor'"),
        ("m = 2", "M = 2", "block 'floor'.*'M'. Did you mean 'm'"),
        ("m = 2", "", "block 'floor'.*needs a value for m"),
        ("m = 2", "m = 2\nwires = []", r"block 'floor'.*\[\[wires\]\]"),
        ("m = 0.5", "m = 0", "block 'top': block 'bob'.*m is 0"),
        ("k = 20", "kk = 20", "block 'storey': elements.*'kk'. Did you mean 'k'"),
        ('"Parallel"', '"parallel"', "block 'storey'.*Did you mean 'Parallel'"),
        ('type = "Parallel"', "", "block 'storey': type.*missing"),
        ('"ground", "floor"', '"ground", "flor"', "block 'storey'.*Did you mean 'floor'"),
        ('between = ["ground", "floor"]', "", "block 'storey'.*between="),
        ("[blocks.floor]", "[bloks.floor]", "Did you mean 'blocks'"),
        ("[blocks.floor]", "[blocks.storey]", "twice"),
        ("push.y", "push.z", "wire 1.*'z'"),
        ('use = "learned"\n', 'use = "lerned"\n', "block 'link'.*Did you mean 'learned'"),
        (', units = "cm/s2"', "", "block 'push': signal.*needs units"),
        ("[[2.0]]]", "[[2.0, 1.0]]]", "shared 'learned'.*shape"),
        ("m = 2", "m = " + "[" * 100_000, "nest too deeply"),
        ("m = 2", "a." * 100_000 + "m = 2", "nest too deeply"),
        ("m = 2", 'm = { type = "sparse", shape = [9999999999, 2], entries = [] }', "block 'floor': m: shape"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, words):
    path = tmp_path / "frame.toml"
    path.write_text(SAMPLE.replace(old, new), encoding="utf-8")
    with pytest.raises(sg.Error, match=f"frame.toml: .*{words}"):
        sg.load(path)


def test_a_file_from_notepad_and_one_that_is_not_text(tmp_path):
    path = tmp_path / "frame.toml"
    path.write_text(SAMPLE, encoding="utf-8-sig", newline="\r\n")
    assert sg.load(path)["floor"].m == 2
    path.write_text(SAMPLE, encoding="utf-16")
    with pytest.raises(sg.Error, match="save it as UTF-8"):
        sg.load(path)
    for missing in (tmp_path, tmp_path / "absent.toml"):
        with pytest.raises(sg.Error, match="Cannot read"):
            sg.load(missing)


def test_a_small_file_cannot_describe_a_vast_model():
    text = 'format_version = 1\nshared.s0 = { type = "Spring", k = 1 }\n'
    for i in range(12):
        text += f'shared.s{i + 1}.type = "{"Series" if i % 2 else "Parallel"}"\n'
        text += f"shared.s{i + 1}.elements = [{f'{{ use = {chr(34)}s{i}{chr(34)} }},' * 10}]\n"
    with pytest.raises(sg.Error, match="4,000,000"):
        decode(text.encode(), "vast.toml")


@pytest.mark.parametrize(("depth", "uses"), [(40, 1), (18, 20)])
def test_a_vast_model_is_refused_before_any_of_it_is_built(monkeypatch, depth, uses):
    text = 'format_version = 1\nshared.s0 = { type = "Spring", k = 1 }\n'
    for i in range(depth):
        text += f'shared.s{i + 1} = {{ type = "Series", elements = [{{ use = "s{i}" }}, {{ use = "s{i}" }}] }}\n'
    text += "".join(f'blocks.e{i}.use = "s{depth}"\n' for i in range(uses))
    monkeypatch.setattr(sg.Spring, "check", lambda _: pytest.fail("a block was built"))
    with pytest.raises(sg.Error, match="4,000,000"):
        decode(text.encode(), "vast.toml")


@settings(max_examples=200)
@given(
    st.sampled_from([i for i, line in enumerate(SAMPLE.splitlines()) if " = " in line]),
    st.sampled_from(["1", "-inf", "true", '"a"', "[]", "[[1]]", "[{}]", "{}", "2020-01-01", '{ type = "array" }']),
)
def test_a_value_of_the_wrong_kind_raises_nothing_but_our_error(line, value):
    lines = SAMPLE.splitlines()
    lines[line] = f"{lines[line].partition(' = ')[0]} = {value}"
    with contextlib.suppress(sg.Error):
        assert isinstance(decode("\n".join(lines).encode(), "frame.toml"), sg.Model)


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "spring.toml"
    sg.Spring(1).save(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(sg.Error, match=r"spring\.toml: No space"):
        sg.Spring(2).save(path)
    assert sg.load(path) == sg.Spring(1)
    assert list(tmp_path.iterdir()) == [path]


def test_a_kill_during_a_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "spring.toml"
    sg.Spring(1).save(path)
    script = (
        "import os, sys, swaygraph as sg\n"
        "os.fsync = lambda _: print('writing', flush=True) or input()\n"
        "sg.Spring(2).save(sys.argv[1])"
    )
    with subprocess.Popen([sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as saver:
        assert saver.stdout.readline().strip() == b"writing"
        saver.kill()
    assert sg.load(path) == sg.Spring(1)


class WithFunction(sg.Element):
    shape: object


class Doubling(sg.Element):
    k: float

    def __init__(self, k):
        super().__init__(2 * k)


@pytest.mark.parametrize(("block", "words"), [(WithFunction(abs), "holds no code"), (Doubling(1), "not the same")])
def test_what_would_not_come_back_is_not_saved(tmp_path, block, words):
    model = sg.Model().add("m", sg.Mass(1)).add("device", block, between=("ground", "m"))
    with pytest.raises(sg.Error, match=f"device.*{words}"):
        model.save(tmp_path / "model.toml")
    assert not list(tmp_path.iterdir())
