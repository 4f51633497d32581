"""`swaygraph campaign`: the laboratory's loop of ask and tell."""

import math
import os
from collections.abc import Callable
from typing import Any

import swaygraph as sg
from swaygraph.cli.answer import INCOMPLETE, Answer
from swaygraph.cli.loading import excitations, forces_of, is_el_centro, records_of
from swaygraph.cli.measurements import declare_measurements, measurements_of
from swaygraph.cli.models import declare_blocks, elements_of, import_blocks, load_model
from swaygraph.cli.outputs import PICTURES, declare_outputs, reserved, save_picture, save_table, written
from swaygraph.cli.parser import Options, Parser
from swaygraph.cli.words import numbers, reals, recipe, scalar, span
from swaygraph.errors import Error, number

_TEXT = """Learn a device in a laboratory, one chosen experiment after another.

    Repeat ask and tell until the campaign has finished. Each step is stored in its folder.

    examples:
      swaygraph campaign new lab --duty frame.toml --element tmd --ground el_centro --scales 1,20 \\
          --tolerance 0.03 --mass 1 --space sine:amplitude=1:20,hz=0.1:10,duration=20
      swaygraph campaign new lab --test chirp.csv --mass 1 --space sine:amplitude=1:20,hz=0.1:10,duration=20
      swaygraph campaign ask lab -o table1.csv --spacing 0.005
      swaygraph campaign tell lab measured1.csv
      swaygraph campaign status lab -o device.toml
    """
_DUTY = ("element", "ground", "scales", "ground_units", "ground_dt", "ground_channel", "load", "duration")
_DRAWN = "the campaign's path and its best block"


def declare(program: Parser) -> None:
    group = program.group("campaign", _TEXT)

    def step(execute: Callable[[Options], Answer]) -> Parser:
        parser = group.command(execute.__name__, execute, execute.__doc__ or "-")
        parser.add_argument("folder", metavar="FOLDER", help="where the campaign is stored")
        declare_blocks(parser)
        return parser

    parser = step(new)
    text = "measurements that judge each block; nothing is fitted to them"
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--test", action="extend", nargs="+", metavar="FILE", help=text)
    goal.add_argument("--duty", metavar="MODEL", help="the model (.toml) that the device is for, in place of --test")
    text = "what to choose from, as in sine:amplitude=1:20,hz=0.1:10,duration=20 or RECORD:scale=1:20"
    text += "; add voltage=0:2 for a specimen that takes one"
    parser.add_argument("--space", required=True, help=text)
    rig = parser.add_mutually_exclusive_group(required=True)
    rig.add_argument("--mass", type=float, metavar="KG", help="on the specimen; an excitation is then in m/s2")
    rig.add_argument("--displacement", action="store_true", help="the rig imposes the displacement, in m")
    parser.add_argument("--tolerance", type=float, default=0.01, help="on the test error or doubt (default: 0.01)")
    parser.add_argument("--limits", action="append", metavar="stroke=M,force=N", help="of the rig")
    parser.add_argument("--strategy", help="coverage (the default), pattern, random, lhs or sobol")
    text = "passive (the default), memory, polynomial, network, paper, or an element such as BoucWen"
    parser.add_argument("--learner", help=text)
    parser.add_argument("--max-experiments", type=int, default=50, metavar="N", help="(default: 50)")
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    _declare_duty(parser)
    declare_measurements(parser)

    parser = step(ask)
    parser.add_argument("-o", "--output", metavar="FILE", help="write it to a .csv file for the rig's controller")
    parser.add_argument(
        "--spacing", type=float, metavar="SECONDS", help="of that file (default: the test set's, or 0.005)"
    )
    parser.add_argument("--more", action="store_true", help="ask even though the campaign has finished")

    parser = step(tell)
    parser.add_argument("file", nargs="?", metavar="FILE", help="displacement and force, in CSV, text, XLSX or MAT")
    parser.add_argument("--failed", metavar="REASON", help="there is no measurement; later plans keep away from it")
    declare_measurements(parser)

    declare_outputs(step(status), "save the best block in a .toml file", _DRAWN)


def _declare_duty(parser: Parser) -> None:
    group = parser.add_argument_group("the runs of a duty")
    group.add_argument("--element", metavar="BLOCK", help="the device in the model, which is only a first guess")
    group.add_argument("--ground", action="extend", nargs="+", metavar="RECORD", help="files, el_centro or excitations")
    group.add_argument("--scales", metavar="FACTOR,...", help="run each record at each of these")
    group.add_argument("--ground-units", metavar="UNITS", help="of those files, if they do not say")
    group.add_argument("--ground-dt", type=float, metavar="SECONDS", help="of those files, if they do not say")
    group.add_argument("--ground-channel", type=scalar, metavar="CHANNEL", help="if a file has several")
    group.add_argument("--load", action="append", metavar="MASS=SIGNAL", help="apply a force in N in every run")
    group.add_argument("--duration", type=float, metavar="SECONDS", help="of each run (default: the input's)")


def _goal(options: Options) -> Any:
    """The test sets, or the duty."""
    if options.test:
        if given := [name for name in _DUTY if vars(options)[name] is not None]:
            raise Error(f"--{given[0].replace('_', '-')} describes a duty. Give --duty MODEL in place of --test.")
        return measurements_of(options, options.test)
    if options.element is None:
        raise Error("--duty needs to know which block of the model is the device. Name it with --element.")
    if options.scales and not options.ground:
        raise Error("--scales multiplies the records, and none is given. Give them with --ground.")
    reading = {name: vars(options)[f"ground_{name}"] for name in ("units", "dt", "channel")}
    loading = Options(records=options.ground or [], load=options.load, **reading)
    vars(loading).update(sheet=options.sheet, load_units=None, load_channel=None)
    try:
        records, forces = records_of(loading).values(), forces_of(loading)
    except Error as error:
        raise Error(error.worded({name: f"--ground-{name}" for name in reading})) from None
    ground = [record.scaled(factor) for record in records for factor in numbers(options.scales or "1", "--scales")]
    return sg.Duty(load_model(options.duty), options.element, ground or None, forces, options.duration)


def new(options: Options) -> Answer:
    """Start a campaign in a folder."""
    from swaygraph.identification.choices import LEARNERS

    import_blocks(options)
    learner = options.learner
    if learner and learner not in LEARNERS:
        try:
            learner, *others = elements_of(learner)
        except Error as error:
            raise Error(f"--learner is one of {', '.join(LEARNERS)}, or an element: ", error) from None
        if others:
            raise Error("--learner takes one element. For a sum, give a block's .toml file with any values.")
    campaign = sg.Campaign(
        _goal(options),
        _space(options.space),
        options.mass,
        options.folder,
        learner=learner,
        limits=reals(options.limits, "--limits"),
        **{name: vars(options)[name] for name in ("tolerance", "strategy", "max_experiments", "seed")},
    )
    return _standing(campaign)


def _space(text: str) -> "sg.Space":
    record, scaled, rest = text.partition(":scale=")
    if scaled:
        motion = sg.el_centro() if is_el_centro(record) else sg.read_record(record)
        text, kinds = f"record:scale={rest}", {"record": motion}
    kind, given = recipe(text, kinds if scaled else excitations(), "excitation")
    ranges = {name: span(value, f"--space {name}") for name, value in given.items() if isinstance(value, str)}
    return sg.Space(kind, **given | ranges)


def ask(options: Options) -> Answer:
    """Show the next excitation. It stays the same until it is told."""
    from swaygraph.identification.rigs import sampled_inputs

    output, campaign = reserved(options.output, [".csv"], options), _opened(options)
    if campaign.finished and not (campaign.pending or options.more):
        standing = _standing(campaign)
        standing.code = INCOMPLETE
        return standing
    excitation = campaign.ask()
    spacing = number(
        _spacing(campaign, excitation) if options.spacing is None else options.spacing, "--spacing", above=0
    )
    inputs = campaign.pending.inputs if campaign.pending else {}
    meaning = "displacement (m)" if campaign.mass is None else "acceleration (m/s2)"
    if output:
        signal = excitation.sampled(spacing)
        columns = [signal.t.round(12), signal.values, *sampled_inputs(inputs, signal.t).values()]
        headings = ("time (s)", meaning, *(f"{name} (V)" for name in inputs))
        save_table(output, headings, zip(*(column.tolist() for column in columns)))
    standing = _standing(campaign)
    text = f"Experiment {len(campaign.experiments) + 1}: {excitation!r}, as the rig's {meaning}"
    text += "".join(f", with a {name} of {value!r}" for name, value in inputs.items())
    return Answer(f"{text}.", standing.data, written(output))


def _spacing(campaign: "sg.Campaign", excitation: Any) -> float | None:
    if campaign.tests:
        return campaign.tests[0].dt
    return excitation.spacing or min(0.005, excitation.pieces.shortest_period / 20)


def tell(options: Options) -> Answer:
    """Store what was measured under the last excitation, and learn from it."""
    if (options.file is None) == (options.failed is None):
        raise Error("Give either the file with the measurement, or --failed REASON.")
    campaign = _opened(options)
    if options.file is None:
        campaign.fail(options.failed)
    elif len(tests := measurements_of(options, [options.file])) > 1:
        raise Error(f"{options.file} matches {len(tests)} files. Tell one at a time.")
    else:
        campaign.tell(tests[0])
    return _standing(campaign)


def status(options: Options) -> Answer:
    """List the experiments so far, and save the best block."""
    output, picture = reserved(options.output, [".toml"], options), reserved(options.plot, PICTURES, options)
    campaign = _opened(options)
    if output:
        campaign.block.save(output)
    if picture:
        save_picture(campaign, picture)
    standing = _standing(campaign)
    standing.files = written(output, picture)
    return standing


def _opened(options: Options) -> "sg.Campaign":
    import_blocks(options)
    if not os.path.isdir(options.folder):
        raise Error(f"There is no folder {options.folder}. Start a campaign with 'swaygraph campaign new'.")
    return sg.Campaign.open(options.folder)


def _standing(campaign: "sg.Campaign") -> Answer:
    def described(experiment: Any) -> dict[str, Any]:
        facts = {name: getattr(experiment, name) for name in ("number", "status", "message", "error", "doubts")}
        fixed = {k: repr(v) if callable(v) else v for k, v in campaign.space.fixed.items()}
        return {**facts, "kind": campaign.space.name, "parameters": fixed | experiment.parameters}

    data = {name: getattr(campaign, name) for name in ("finished", "converged", "error", "reason")}
    data["experiments"] = list(map(described, campaign.experiments))
    data["pending"] = campaign.pending and described(campaign.pending)
    if campaign.pending:
        advice = f"Next: run experiment {campaign.pending.number}, then 'swaygraph campaign tell FOLDER FILE'."
    elif not campaign.finished:
        advice = "Next: 'swaygraph campaign ask FOLDER -o FILE.csv'."
    else:
        advice = (
            "It has finished."
            + " 'swaygraph campaign status FOLDER -o FILE.toml' saves the block." * math.isfinite(campaign.error)
        )
    return Answer(f"{campaign!r}\n{advice}", data)
