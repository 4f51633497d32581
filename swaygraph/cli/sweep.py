"""`swaygraph sweep`."""

import collections
import itertools
from typing import Any

import swaygraph as sg
from swaygraph.cli.answer import INCOMPLETE, Answer, tabulated
from swaygraph.cli.loading import RECORD, declare_loading, forces_of, records_of, solver_of
from swaygraph.cli.models import declare_model, model_of, ports_of
from swaygraph.cli.outputs import PICTURES, declare_outputs, reserved, save_picture, save_table, written
from swaygraph.cli.parser import Options, Parser
from swaygraph.cli.words import items, numbers, pairs, reals

_TEXT = f"""Run every combination of records, scales and parameter values, on all cores.

    {RECORD}
    A LIST is like 1,2,5, or FIRST:LAST:COUNT for even steps, or FIRST:LAST:COUNT:log for even ratios.

    examples:
      swaygraph sweep frame.toml el_centro --vary tmd.k=10:60:6 --peaks floor2.x,tmd.d
      swaygraph sweep frame.toml records/ --scales 0.5:5:10 --limits storey1.d=0.1 -o ida.csv
    """


def declare(program: Parser) -> None:
    parser = program.command("sweep", execute, _TEXT)
    declare_model(parser)
    group = declare_loading(parser)
    group.add_argument("--scales", metavar="LIST", help="factors on the records and the loads (default: 1)")
    parser.add_argument("--vary", action="append", metavar="NAME=LIST", help="a parameter and its values; repeatable")
    parser.add_argument("--workers", type=int, metavar="N", help="how many cores to use (default: all)")
    parser.add_argument("--folder", help="keep finished cases here; the same command then goes on where it stopped")
    declare_outputs(parser, "write a row for each case to a .csv file", "the results")
    group = parser.add_argument_group("what to keep (in a PORT, * stands for any text)")
    group.add_argument("--peaks", action="append", metavar="PORT,...", help="largest magnitudes (default: each x)")
    group.add_argument("--at-samples", action="store_true", help="take peaks at the records' samples only")
    group.add_argument("--rms", action="append", metavar="PORT,...", help="root mean squares")
    group.add_argument("--residuals", action="append", metavar="PORT,...", help="the values left at rest")
    group.add_argument("--tail", type=float, metavar="SECONDS", help="of free vibration (default: enough to rest)")
    group.add_argument("--limits", action="append", metavar="PORT=VALUE", help="end a case at this magnitude")


def execute(options: Options) -> Answer:
    table, picture = reserved(options.output, [".csv"], options), reserved(options.plot, PICTURES, options)
    model, records = model_of(options), records_of(options)
    kept: dict[str, Any] = {
        name: ports_of(model, texts, ())
        for name in ("peaks", "rms", "residuals")
        if items(texts := vars(options)[name])
    }
    limits = {
        port: size for name, size in reals(options.limits, "--limits").items() for port in ports_of(model, [name], ())
    }
    results = sg.sweep(
        model,
        ground=list(records.values()) or None,
        forces=forces_of(options),
        scales=None if options.scales is None else numbers(options.scales, "--scales"),
        parameters={name: numbers(text, f"--vary {name}") for name, text in pairs(options.vary, "--vary").items()},
        limits=limits,
        solver=solver_of(options),
        **kept,
        **{name: vars(options)[name] for name in ("at_samples", "workers", "duration", "tail", "folder")},
    )
    if records:
        results = results.assign_coords(record=list(records))
    axes = results["status"].dims
    headings = list(map(str, [*axes, *results.data_vars]))
    places = itertools.product(*(results[axis].values.tolist() for axis in axes))
    columns = [variable.values.ravel().tolist() for variable in results.data_vars.values()]
    rows = [(*place, *values) for place, values in zip(places, zip(*columns))]
    if table:
        save_table(table, headings, rows)
    if picture:
        save_picture(results, picture)
    statuses = collections.Counter(results["status"].values.ravel().tolist())
    lost = statuses["diverged"] + statuses["failed"]
    summary = f"{len(rows):,} case(s): {', '.join(f'{size:,} {status}' for status, size in statuses.items())}"
    data = {"statuses": dict(statuses), "cases": [dict(zip(headings, row)) for row in rows] if options.json else None}
    text = tabulated(headings, rows, everything=not table)
    return Answer(f"{text}\n{summary}", data, written(table, picture), INCOMPLETE * bool(lost))
