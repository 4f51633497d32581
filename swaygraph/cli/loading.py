"""What shakes a model: records, applied forces, and the solver."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import swaygraph as sg
from swaygraph.cli.parser import Options, Parser
from swaygraph.cli.words import pairs, recipe, scalar
from swaygraph.errors import Error

EXCITATIONS = ("sine", "chirp", "multisine", "aprbs", "pulse", "step", "constant", "noise")
_ELSEWHERE = {"units": "load-units", "channel": "load-channel", "dt": "spacing", "sheet": ""}
RECORD = """A RECORD is a file, a folder of them, el_centro (which is built in), or an excitation such as
    sine:amplitude=1,hz=2,duration=10 or chirp:amplitude=1,start_hz=0.5,end_hz=5,duration=30."""


def declare_reading(group: Any) -> None:
    group.add_argument("--units", help="of the records, if their files do not say: g, m/s2, cm/s2, ...")
    group.add_argument("--dt", type=float, metavar="SECONDS", help="the files' time step, if they do not say")
    group.add_argument("--channel", type=scalar, help="a name, or an index from 0, if a file has several")
    group.add_argument("--sheet", type=scalar, help="of a workbook: a name, or an index from 0")


def declare_loading(parser: Parser) -> Any:
    parser.add_argument("records", nargs="*", metavar="RECORD", default=[], help="the ground acceleration")
    group = parser.add_argument_group("loading")
    group.add_argument("--ground", action="extend", nargs="+", default=[], metavar="RECORD", help="the same as RECORD")
    declare_reading(group)
    text = "apply a force to a mass, from a file or an excitation; repeatable"
    group.add_argument("--load", action="append", metavar="MASS=SIGNAL", help=text)
    group.add_argument("--load-units", metavar="UNITS", help="of those files, if they do not say (default: N)")
    group.add_argument("--load-channel", type=scalar, metavar="CHANNEL", help="--channel, for those files")
    text = "the length of the run; past the input's end it is free vibration"
    group.add_argument("--duration", type=float, metavar="SECONDS", help=text)
    text = "auto (the default), or auto:rtol=1e-6, rk4:substeps=4, newmark:substeps=4, rk54:rtol=1e-8, esdirk, ..."
    group.add_argument("--solver", default="auto", help=text)
    return group


def declare_scale(group: Any) -> None:
    group.add_argument("--scale", type=float, default=1.0, metavar="FACTOR", help="multiply the records")


def declare_one_loading(parser: Parser) -> None:
    """For the commands that keep histories."""
    group = declare_loading(parser)
    declare_scale(group)
    group.add_argument("--ground-y", metavar="RECORD", help="the ground acceleration in the second direction")
    group.add_argument("--channel-y", type=scalar, metavar="CHANNEL", help="--channel, for that record")
    text = "the time between outputs; it does not affect the accuracy"
    group.add_argument("--spacing", type=float, metavar="SECONDS", help=text)


def excitations() -> dict[str, Any]:
    return {name: getattr(sg, name) for name in dir(sg) if name.lower() in EXCITATIONS}


def _excitation(text: str) -> Any:
    """The excitation that the text describes, if it is meant as one and not as a path."""
    if os.path.exists(text) or not (text.lower() in EXCITATIONS or "=" in text.partition(":")[2]):
        return None
    kind, keywords = recipe(text, excitations(), "excitation")
    return kind(**keywords)


def is_el_centro(text: str) -> bool:
    return re.fullmatch("el[-_]?centro", text, re.IGNORECASE) is not None and not os.path.exists(text)


def _named(text: str, options: Options, channel: Any) -> Iterator[tuple[str, Any]]:
    if re.match(r"[^:/\\]+=", text) and not os.path.exists(text):
        raise Error(f"There is no record {text}. To apply a force, write --load {text}; --force only overwrites files.")
    if excitation := _excitation(text):
        yield type(excitation).__name__.lower(), excitation
    elif is_el_centro(text):
        yield "el_centro", sg.el_centro()
    else:
        for path in expanded(text):
            read = sg.read_record(path, options.units, options.dt, channel, options.sheet)
            yield from ((record.name, record) for record in (read if isinstance(read, list) else [read]))


def expanded(text: str) -> list[str]:
    """The paths that a pattern matches, since not every shell expands them."""
    return [text] if os.path.exists(text) else sorted(glob.glob(text)) or [text]


def records_of(options: Options) -> dict[str, Any]:
    """The ground motions, under names that differ."""
    given = vars(options)
    texts = [*options.records, *given.get("ground", ())]
    found = _records(texts, options, options.channel)
    if not _any_file([*texts, given.get("ground_y")]):
        loaded = _any_file(pairs(given.get("load"), "--load").values())
        for name, other in _ELSEWHERE.items():
            if given[name] is not None and not (loaded and name in ("dt", "sheet")):
                hint = f" Did you mean --{other}?" * (other.replace("-", "_") in given)
                raise Error(f"--{name} describes a record's file, and none is given.{hint}")
    return found


def _any_file(texts: Iterable[str | None]) -> bool:
    return any(text and not is_el_centro(text) and not _excitation(text) for text in texts)


def _records(texts: list[str], options: Options, channel: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in texts:
        for name, record in _named(text, options, channel):
            label, repeat = name, 1
            while label in found:
                repeat += 1
                label = f"{name}-{repeat}"
            found[label] = record.scaled(options.scale) if getattr(options, "scale", 1) != 1 else record
    return found


def forces_of(options: Options) -> dict[str, Any] | None:
    loads = pairs(options.load, "--load")
    reading = options.load_units, options.dt, options.load_channel, options.sheet
    try:
        return {mass: _excitation(text) or sg.read_signal(text, *reading) for mass, text in loads.items()} or None
    except Error as error:
        raise Error(error.worded({"units": "--load-units", "channel": "--load-channel"})) from None


def solver_of(options: Options) -> Any:
    from swaygraph.solvers.methods import Solver

    kind, keywords = recipe(options.solver, {kind.__name__: kind for kind in Solver.__subclasses__()}, "solver")
    return kind(**keywords)


def loadings_of(options: Options) -> dict[str, dict[str, Any]]:
    """The keywords of `simulate` for each record, by its name; one nameless entry if there is none."""
    grounds = records_of(options)
    if options.ground_y:
        across = _records([options.ground_y], options, options.channel_y)
        if max(len(grounds), len(across)) > 1:
            raise Error("--ground-y goes with one record in each direction. Give each pair a command of its own.")
        both = {axis: record for axis, named in (("x", grounds), ("y", across)) for record in named.values()}
        grounds = {next(iter(grounds or across)): both}
    if not grounds and options.scale != 1:
        raise Error("--scale multiplies the records, and none is given. It does not scale a --load.")
    common = {"forces": forces_of(options), "duration": options.duration, "dt": options.spacing}
    common["solver"] = solver_of(options)
    return {name: {"ground": ground, **common} for name, ground in (grounds or {"": None}).items()}
