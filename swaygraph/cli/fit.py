"""`swaygraph fit`."""

from typing import Any

import swaygraph as sg
from swaygraph.cli.answer import INCOMPLETE, Answer
from swaygraph.cli.loading import records_of
from swaygraph.cli.measurements import declare_measurements, measurements_of
from swaygraph.cli.models import declare_blocks, elements_of, import_blocks, load_model
from swaygraph.cli.outputs import PICTURES, declare_outputs, reserved, save_picture, written
from swaygraph.cli.parser import Options, Parser
from swaygraph.cli.words import items, pairs, reals, span
from swaygraph.errors import Error

_TEXT = """Fit an element to measured tests of a device, with no start values.

    BLOCK is a kind of element (BoucWen, BoucWen.from_yield, Bilinear, Duffing, Viscous, ...), a sum
    such as BoucWen+Damper, or a block's .toml file. Network and MemoryNetwork learn the law itself.

    examples:
      swaygraph fit BoucWen test.csv -o device.toml --plot loops.png
      swaygraph fit Bilinear+Damper a.xlsx b.xlsx --columns d=Stroke,force=Load --units d=mm,force=kN
      swaygraph run frame.toml el_centro --replace tmd=device.toml
      swaygraph fit BoucWen test.csv --predict frame.toml --element tmd --ground el_centro
    """
_FACTS = ("values", "stderr", "intervals", "undetermined", "nrmse", "converged", "offsets")


def declare(program: Parser) -> None:
    parser = program.command("fit", execute, _TEXT)
    parser.add_argument("block", metavar="BLOCK", help="what to fit")
    parser.add_argument("tests", nargs="+", metavar="FILE", help="displacement and force, in CSV, text, XLSX or MAT")
    parser.add_argument("--fixed", action="append", metavar="NAME=VALUE,...", help="parameters to hold, as in n=2")
    parser.add_argument("--bounds", action="append", metavar="NAME=LOW:HIGH,...", help="as in n=1:3")
    parser.add_argument("--active", action="store_true", help="accept a device that gives out energy")
    parser.add_argument("--seed", type=int, default=0, help="of the random starts (default: 0)")
    declare_outputs(parser, "save the block in a .toml file", "the block beside the data")
    group = parser.add_argument_group("prediction")
    group.add_argument(
        "--predict", metavar="MODEL", help="give the range of this model's peaks that the fit leaves open"
    )
    group.add_argument("--element", action="append", metavar="NAME,...", help="the elements that the block replaces")
    group.add_argument("--ground", metavar="RECORD", help="the ground acceleration, as for swaygraph run")
    group.add_argument("--ground-units", metavar="UNITS", help="of that record, if its file does not say")
    group.add_argument("--scale", type=float, default=1.0, metavar="FACTOR", help="multiply the record")
    group.add_argument("--level", type=float, default=0.9, help="the probability of the range (default: 0.9)")
    declare_blocks(parser)
    declare_measurements(parser)


def execute(options: Options) -> Answer:
    output, picture = reserved(options.output, [".toml"], options), reserved(options.plot, PICTURES, options)
    import_blocks(options)
    parts, tests = elements_of(options.block), measurements_of(options, options.tests)
    fixed = reals(options.fixed, "--fixed")
    bounds = {name: span(text, f"--bounds {name}") for name, text in pairs(items(options.bounds), "--bounds").items()}
    duty = _duty(options)
    result: Any
    data: dict[str, Any] = {}
    if parts != [sg.Network]:
        result = sg.fit(parts, tests, fixed, bounds, check_sign=not options.active, seed=options.seed)
        data = {name: getattr(result, name) for name in _FACTS}
    elif fixed or bounds:
        raise Error("A Network has no parameters for --fixed or --bounds to act on. Leave them out.")
    else:
        result = sg.train(tests, seed=options.seed)
    if output:
        result.block.save(output)
    if picture:
        save_picture(result, picture)
    data |= {"block": repr(result.block), "free_run_nrmse": [sg.nrmse(result.block, test) for test in tests]}
    text = repr(result)
    if duty:
        model, names, ground = duty
        found = sg.predict(model, dict.fromkeys(names, result), ground, level=options.level, seed=options.seed)
        peaks = {port: found.peak(port) for port in found.ports}
        data["prediction"] = {"level": found.level, "peaks": peaks, "diverged": found.diverged, "failed": found.failed}
        text += f"\n\n{found!r}"
    return Answer(text, data, written(output, picture), INCOMPLETE * (not data.get("converged", True)))


def _duty(options: Options) -> tuple[Any, list[str], Any] | None:
    """The model, the elements and the record of a prediction, which are checked before the fit starts."""
    given = options.predict, options.element, options.ground
    if not any(given) and options.ground_units is None and (options.scale, options.level) == (1, 0.9):
        return None
    if not all(given):
        raise Error("A prediction takes all of --predict MODEL, --element NAME and --ground RECORD. Give the others.")
    model, names = load_model(options.predict), items(options.element)
    for name in names:
        model.replace(name, model[name])
    reading = Options(records=[options.ground], scale=options.scale, dt=None, channel=None, sheet=None)
    reading.units = options.ground_units
    try:
        records = records_of(reading)
    except Error as error:
        raise Error(error.worded({"units": "--ground-units"})) from None
    if len(records) != 1:
        raise Error(f"--ground {options.ground} holds {len(records)} records. Give a file with one.")
    return model, names, next(iter(records.values()))
