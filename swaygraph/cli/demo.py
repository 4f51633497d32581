"""`swaygraph demo`."""

import itertools
import os

import swaygraph as sg
from swaygraph.cli.answer import Answer, peaks_compared
from swaygraph.cli.outputs import PICTURES, reserved, save_picture, written
from swaygraph.cli.parser import Options, Parser

_TEXT = """Shake a frame, learn its damper from simulated tests, and compare the two.

    A two-storey frame with a Duffing tuned mass damper is run under El Centro. The damper is
    then learned for that duty on a simulated shake table, with no test set, and the learned
    block takes its place in the frame.

    examples:
      swaygraph demo
      swaygraph demo -o frame.toml
    """


def declare(program: Parser) -> None:
    parser = program.command("demo", execute, _TEXT)
    parser.add_argument("-o", "--output", metavar="FILE", help="also save the frame as a .toml model file")
    parser.add_argument("--plot", metavar="FILE", help="the figure (default: swaygraph-demo.png, numbered if taken)")


def execute(options: Options) -> Answer:
    picture = reserved(options.plot or _free_name(options.force), PICTURES, options)
    model_file = reserved(options.output, [".toml"], options)

    frame = sg.Model()
    frame.add("floor1", sg.Mass(15))
    frame.add("floor2", sg.Mass(15))
    frame.add("bob", sg.Mass(1))
    frame.add("storey1", sg.Spring(250) + sg.Damper(1.25), between=("ground", "floor1"))
    frame.add("storey2", sg.Spring(250) + sg.Damper(1.25), between=("floor1", "floor2"))
    frame.add("tmd", sg.Duffing(k=39.48, k3=10, c=1.25), between=("floor2", "bob"))

    quake = sg.el_centro().scaled(20)
    roof = sg.simulate(frame, ground=quake).peak("floor2.x")

    rig = sg.ShakeTable(frame["tmd"], mass=1, dt=0.01, noise=0.03)
    duty = sg.Duty(frame.replace("tmd", sg.Spring(30) + sg.Damper(1)), "tmd", ground=quake)
    space = sg.Space(sg.Sine, amplitude=(1, 20), hz=(0.1, 10), duration=20)
    campaign = sg.identify(rig, duty, space, tolerance=0.01, seed=0)

    twin = frame.replace("tmd", campaign.block)
    comparison = sg.compare(frame, twin, ground=quake)

    save_picture(comparison, picture)
    if model_file:
        frame.save(model_file)
    table, ports = peaks_compared(comparison, ("Duffing", "learned"))
    lines = [
        f"A two-storey frame with a Duffing damper, under 20 times El Centro: floor2 moves by up to {roof:.4g} m.",
        "The damper is learned for that duty on a shake table with 3% noise, from a linear first guess.\n"
        f"{campaign.reason}",
        f"The frame with each damper (SI units):\n{table}\n",
    ]
    facts = {"experiments": len(campaign.experiments), "converged": campaign.converged, "doubt": campaign.error}
    return Answer("\n\n".join(lines), {**facts, "ports": ports}, written(picture, model_file))


def _free_name(overwrite: bool) -> str:
    names = (f"swaygraph-demo{f'-{i}' * (i > 1)}.png" for i in itertools.count(1))
    return next(name for name in names if overwrite or not os.path.lexists(name))
