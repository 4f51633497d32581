"""`swaygraph run`."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import swaygraph as sg
from swaygraph.cli.answer import INCOMPLETE, Answer, tabulated
from swaygraph.cli.loading import RECORD, declare_one_loading, loadings_of
from swaygraph.cli.models import declare_model, model_of, ports_of
from swaygraph.cli.outputs import PICTURES, declare_outputs, reserved, save_picture, written
from swaygraph.cli.parser import Options, Parser
from swaygraph.cli.statics import declare_steady, start_of
from swaygraph.errors import Error

_TEXT = f"""Simulate a model under records or forces, and print its peaks.

    {RECORD}

    examples:
      swaygraph run frame.toml el_centro --scale 2 -o histories.csv --plot run.png
      swaygraph run frame.toml quake.txt --units g --dt 0.01 --ports "floor*.x,tmd.force"
      swaygraph run frame.toml records/ -o "{{record}}.mat"
      swaygraph run frame.toml --load floor2=sine:amplitude=50,hz=1,duration=10 --duration 20
    """
_USUAL = ("x", "a_abs", "d", "force")
_LARGEST = 10


def declare(program: Parser) -> None:
    parser = program.command("run", execute, _TEXT)
    declare_model(parser)
    declare_one_loading(parser)
    declare_steady(parser)
    text = "the ports to show and save; * stands for any text (default: each x, a_abs, d and force)"
    parser.add_argument("--ports", action="append", metavar="PORT,...", help=text)
    declare_outputs(parser, "write the histories to a .csv or .mat file; {record} is the record's name", "the run")


def execute(options: Options) -> Answer:
    model, loadings = model_of(options), loadings_of(options)
    ports = ports_of(model, options.ports, _USUAL)
    tables = _for_each(options.output, (".csv", ".mat"), loadings, options)
    pictures = _for_each(options.plot, PICTURES, loadings, options)
    start = start_of(model, options)
    runs: list[dict[str, Any]] = []
    texts, files = [], []
    for (name, loading), table, picture in zip(loadings.items(), tables, pictures):
        try:
            run = sg.simulate(model, **loading, start=start)
            peaks = {port: run.peak(port) for port in ports}
        except Error as error:
            if len(loadings) == 1:
                raise
            cause = str(error.worded(options.words))
            runs.append({"record": name, "error": cause})
            texts.append(f"{name}: failed. {cause}")
            continue
        if table:
            (run.to_mat if table.suffix.lower() == ".mat" else run.to_csv)(table, ports)
        if picture:
            save_picture(run, picture, *(ports if options.ports else ()))
        facts = {"duration": run.t[-1], "dt": run.dt, "solver": repr(run.solver), "peaks": peaks}
        runs.append({"record": name or None, **facts})
        title = f"{name}{': ' * bool(name)}{run.t[-1]:g} s by {run.solver!r}"
        texts.append(f"{title}\n{_table(peaks, bool(options.ports))}")
        files += written(table, picture)
    return Answer("\n\n".join(texts), {"runs": runs}, files, INCOMPLETE * any("error" in run for run in runs))


def _table(peaks: dict[str, float], asked: bool) -> str:
    """Of a large model's ports, unless they were asked for by name, only the largest of each kind."""
    rows, note = list(peaks.items()), ""
    if not asked and len(rows) > len(_USUAL) * _LARGEST:
        ranked = sorted(rows, key=lambda row: -row[1])
        kinds = ([row for row in ranked if row[0].endswith(f".{end}")][:_LARGEST] for end in _USUAL)
        rows = [row for kind in kinds for row in kind] or ranked[:_LARGEST]
        note = f"\nThese are the largest of {len(peaks):,} ports. --ports chooses others, and --json lists all."
    return tabulated(("port", "peak (SI)"), rows, everything=True) + note


def _for_each(
    pattern: str | None, suffixes: Sequence[str], names: Collection[str], options: Options
) -> list[Path | None]:
    if pattern and len(names) > 1 and "{record}" not in pattern:
        example = f"{{record}}{Path(pattern).suffix}"
        raise Error(f'{pattern}: {len(names)} records need a file each. Put {{record}} in the name, as in "{example}".')
    return [reserved(pattern and pattern.replace("{record}", name or "run"), suffixes, options) for name in names]
