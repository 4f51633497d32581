"""`swaygraph static` and `swaygraph pushover`, and the steady loads of `swaygraph run`."""

from typing import Any

import swaygraph as sg
from swaygraph.cli.answer import Answer, tabulated
from swaygraph.cli.models import declare_model, model_of, ports_of
from swaygraph.cli.outputs import PICTURES, declare_outputs, reserved, save_picture, save_table, written
from swaygraph.cli.parser import Options, Parser
from swaygraph.cli.words import numbers, reals
from swaygraph.errors import Error

_STATIC = """Apply constant loads slowly, and print the balance that a model finds.

    examples:
      swaygraph static frame.toml --steady floor1=200 --steady floor2=400
      swaygraph static bridge.toml --steady-ground z=9.81 --ports "*.x" -o sag.csv
    """
_PUSHOVER = """Scale a pattern of forces until a port reaches a value, past the peak too.

    examples:
      swaygraph pushover frame.toml --push floor1=1 --push floor2=2 --control floor2.x --to 0.3 --plot capacity.png
      swaygraph pushover frame.toml --push floor2=1 --control floor2.x --to 0.1,-0.1,0.2 -o cycles.csv
    """
_USUAL = ("x", "d", "force", "reaction")
_PORTS = "the ports to show and save; * stands for any text (default: each x, d, force and reaction)"


def declare_steady(parser: Parser) -> None:
    group = parser.add_argument_group("constant loads, which are applied slowly first and then stay on")
    group.add_argument("--steady", action="append", metavar="MASS=FORCE", help="in N; repeatable")
    text = "an acceleration of the ground in m/s2; gravity is z=9.81"
    group.add_argument("--steady-ground", action="append", metavar="DIRECTION=VALUE", help=text)


def declare(program: Parser) -> None:
    parser = program.command("static", static, _STATIC)
    declare_model(parser)
    declare_steady(parser)
    parser.add_argument("--ports", action="append", metavar="PORT,...", help=_PORTS)
    parser.add_argument("-o", "--output", metavar="FILE", help="write the table to a .csv file")

    parser = program.command("pushover", pushover, _PUSHOVER)
    declare_model(parser)
    text = "a force of the pattern; repeatable"
    parser.add_argument("--push", action="append", required=True, metavar="MASS=FORCE", help=text)
    parser.add_argument("--control", required=True, metavar="PORT", help="what is pushed, such as the roof's x")
    parser.add_argument("--to", required=True, metavar="LIST", help="the value that it reaches, or several in turn")
    declare_steady(parser)
    parser.add_argument("--ports", action="append", metavar="PORT,...", help=_PORTS)
    declare_outputs(parser, "write the path to a .csv file", "the factor against the control")


def _loads(options: Options) -> dict[str, Any]:
    return {"forces": reals(options.steady, "--steady"), "ground": reals(options.steady_ground, "--steady-ground")}


def start_of(model: "sg.Model", options: Options) -> "sg.State | None":
    loads = _loads(options)
    return sg.static(model, **loads) if any(loads.values()) else None


def _entries(model: "sg.Model", options: Options) -> list[str]:
    return [entry for port in ports_of(model, options.ports, _USUAL) for entry in model.port(port)]


def static(options: Options) -> Answer:
    table, model = reserved(options.output, [".csv"], options), model_of(options)
    ports, state = _entries(model, options), sg.static(model, **_loads(options))
    values, headings = {port: state[port] for port in ports}, ("port", "value (SI)")
    if table:
        save_table(table, headings, values.items())
    return Answer(tabulated(headings, values.items(), bool(options.ports)), {"values": values}, written(table))


def pushover(options: Options) -> Answer:
    table, picture = reserved(options.output, [".csv"], options), reserved(options.plot, PICTURES, options)
    model, pattern = model_of(options), reals(options.push, "--push")
    if not any(pattern.values()):
        raise Error("--push has no force to scale. Give one, as in --push floor2=1.")
    ports = [options.control, *_entries(model, options)]
    result = sg.pushover(model, pattern, options.control, numbers(options.to, "--to"), start_of(model, options))
    wanted = ports if table or options.json else []
    columns = {"factor": result.factor.tolist()} | {port: result[port].tolist() for port in wanted}
    if table:
        save_table(table, list(columns), zip(*columns.values()))
    if picture:
        save_picture(result, picture, *(ports[1:] if options.ports else ()))
    return Answer(repr(result), {"control": options.control, "path": columns}, written(table, picture))
