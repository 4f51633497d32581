"""What all commands share: help, mistakes, exit codes and the care of files."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import swaygraph as sg
from swaygraph.cli.program import build


def commands(parser):
    for inner in parser.commands.values():
        yield inner
        yield from commands(inner)


def test_help_imports_no_numpy():
    script = "import sys; from swaygraph.cli import main; main(['run', '--help']); sys.exit('numpy' in sys.modules)"
    assert b"examples:" in subprocess.check_output([sys.executable, "-c", script])


def test_every_example_in_the_help_is_accepted():
    helps = "\n".join(parser.format_help() for parser in commands(build()))
    examples = [line for line in helps.replace("\\\n", " ").splitlines() if line.startswith("  swaygraph ")]
    assert len(examples) > 15
    for line in examples:
        assert callable(build().choose(shlex.split(line)[1:]).execute)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("rnu", 2, "Did you mean 'run'"),
        ("run", 2, "required: MODEL"),
        ("run one.toml el_centro --sclae 2", 2, "Did you mean '--scale'"),
        ("modes one.toml extra", 2, "one argument too many"),
        ("run absent.toml el_centro", 1, "Cannot read absent.toml"),
        ("run one.toml absent.at2", 1, "absent.at2"),
        ("run one.toml", 1, "Give a record, --load"),
        ("run one.toml el_centro --dt 0.001", 1, "Did you mean --spacing"),
        ("run one.toml el_centro --spacing 100", 1, "--spacing is 100"),
        ("run one.toml --force bob=step", 1, "--load bob=step"),
        ("run one.toml --load bob=step --duration 1 --scale 2", 1, "does not scale a --load"),
        ("run one.toml el_centro --set bob.m=1,5", 1, "Decimals take a point"),
        ("run one.toml el_centro --set bob.m=-1", 1, "must be positive"),
        ("run one.toml el_centro --solver rk4:substep=2", 1, "Did you mean 'substeps'"),
        ("run one.toml el_centro --ports *.q", 1, "No port matches"),
        ("run one.toml el_centro -o out.txt", 1, ".csv or .mat"),
        ("run one.toml el_centro -o absent/out.csv", 1, "Cannot write"),
        ("run one.toml el_centro el_centro -o out.csv", 1, "{record}"),
        ("sweep one.toml el_centro --scales 1:2", 1, "FIRST:LAST:COUNT"),
        ("sweep one.toml el_centro --scales 1:2:1e12", 1, "1,000,000"),
        ("spectrum el_centro --periods 0:1:5:log", 1, "cannot hold zero"),
        ("spectrum el_centro --damping 5", 1, "give 0.05"),
        ("fit Buocwen test.csv", 1, "Did you mean 'BoucWen'"),
        ("fit Mass test.csv", 1, "not a kind of element"),
        ("fit one.toml test.csv", 1, "holds a Model"),
        ("spectrum el_centro --periods -1,1", 1, "a period is -1"),
        ("campaign status absent", 1, "campaign new"),
        ("report one.toml el_centro --compare", 1, "needs a change"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_file(shell, line, code, words):
    outcome = shell(line)
    assert (outcome.code, outcome.out) == (code, "")
    assert words in outcome.err
    assert [path.name for path in Path().iterdir()] == ["one.toml"]


def test_an_existing_file_is_noticed_before_the_work_starts(shell, monkeypatch):
    Path("out.csv").write_bytes(b"mine")
    with monkeypatch.context() as patch:
        patch.setattr(sg, "simulate", pytest.fail)
        assert "--force" in shell("run one.toml el_centro -o out.csv").err
    assert Path("out.csv").read_bytes() == b"mine"
    assert shell("run one.toml el_centro -o out.csv --force").code == 0
    assert Path("out.csv").read_bytes().startswith(b'"t",')


def test_ctrl_c(shell, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(sg, "simulate", interrupt)
    assert shell("run one.toml el_centro") == (130, "", "swaygraph: interrupted\n")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe as an invalid argument")
def test_a_closed_pipe_is_quiet():
    line = [sys.executable, "-m", "swaygraph", "spectrum", "el_centro", "--periods", "1:2:9000"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


def test_a_caution_is_a_plain_line(shell, result):
    line = "modes one.toml --set spring.k=-1"
    (shown,) = [text for text in shell(line).err.splitlines() if "unstable" in text]
    assert shown == f"swaygraph: caution: {result(line)['cautions'][0]}"


def test_names_are_shown_as_they_are_but_cannot_steer_the_terminal(shell):
    name = "[red]a[/]\x1b[2J"
    sg.Model().add(name, sg.Mass(1)).save("odd.toml")
    assert r"[red]a[/]\x1b[2J.x" in shell("run odd.toml el_centro").out
