"""The library's messages name the command's options, and leave the user's own text alone."""

from pathlib import Path

import pytest

BARE = "0\n1\n-1\n0.5\n0\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run one.toml bare.txt --units g", "Give --dt, in seconds."),
        ("run one.toml bare.txt --dt 0.1", "Give --units, one of"),
        ("run one.toml --load bob=bare.txt --load-units N", "Give --dt, in seconds."),
        ("run one.toml --load bob=bare.txt --dt 0.1 --load-units stone", "--load-units 'stone' is not"),
        ("run one.toml timed.csv --dt 0.5", "--dt 0.5 contradicts the file"),
        ("run one.toml timed.csv --sheet 1", "--sheet is given"),
    ],
)
def test_a_message_names_the_option(shell, line, words):
    Path("bare.txt").write_text(BARE, encoding="utf-8")
    Path("timed.csv").write_text("time (s),acceleration (g)\n0,0\n0.1,1\n0.2,-1\n0.3,0\n", encoding="utf-8")
    code, _, err = shell(line)
    assert code == 1 and words in err


@pytest.mark.parametrize("name", ["dt=", "give units= here", "t=False", "check_sign=False", "Call ask() first"])
def test_a_name_from_a_file_is_not_reworded(shell, name):
    Path("odd.toml").write_text(f'format_version = 1\n[blocks."{name}"]\ntype = "Mass"\nm = -1\n', encoding="utf-8")
    assert f"block {name!r}: Mass: m is -1" in shell("run odd.toml el_centro").err


def test_a_path_is_not_reworded(shell):
    Path("units=.txt").write_text(BARE, encoding="utf-8")
    assert "units=.txt: the file gives no time step. Give --dt," in shell("run one.toml --load bob=units=.txt").err
