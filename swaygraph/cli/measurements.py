"""Tests of a device, from a laboratory's files."""

from collections.abc import Iterable
from typing import Any

import swaygraph as sg
from swaygraph.cli.loading import expanded
from swaygraph.cli.parser import ROLES, Options, Parser
from swaygraph.cli.words import items, pairs, scalar
from swaygraph.errors import unknown


def declare_measurements(parser: Parser) -> None:
    group = parser.add_argument_group("reading measurements (needed only where the headings do not say)")
    text = "by name or by index from 0, as in t=0,d=Stroke,force=2; t=none and v=none leave those out"
    group.add_argument("--columns", action="append", metavar="ROLE=COLUMN,...", help=text)
    group.add_argument("--units", action="append", metavar="ROLE=UNIT,...", help="as in d=mm,force=kN, or SI for all")
    group.add_argument("--inputs", action="append", metavar="NAME=COLUMN,...", help="other inputs, as in voltage=3")
    group.add_argument("--dt", type=float, metavar="SECONDS", help="the time step, if there is no time column")
    group.add_argument("--sheet", type=scalar, help="of a workbook: a name, or an index from 0")
    group.add_argument("--flip-force", action="store_true", help="the files count compression as positive")


def measurements_of(options: Options, texts: Iterable[str]) -> list["sg.Measurement"]:
    keywords: dict[str, Any] = {}
    for role, column in pairs(items(options.columns), "--columns").items():
        if role not in ROLES:
            raise unknown("role", role, ROLES, "--columns")
        keywords[role] = False if column.lower() == "none" else scalar(column)
    units = items(options.units)
    keywords["units"] = "SI" if [unit.upper() for unit in units] == ["SI"] else pairs(units, "--units")
    keywords["inputs"] = {name: scalar(column) for name, column in pairs(items(options.inputs), "--inputs").items()}
    paths = [path for text in texts for path in expanded(text)]
    tests = [sg.read_measurement(path, dt=options.dt, sheet=options.sheet, **keywords) for path in paths]
    return list(map(_flipped, tests)) if options.flip_force else tests


def _flipped(test: "sg.Measurement") -> "sg.Measurement":
    return sg.Measurement(test.dt, test.d, -test.force, test.v if test.v_measured else None, test.inputs)
