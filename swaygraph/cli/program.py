"""From the command line to a command, and from whatever happens to an exit code."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence

import swaygraph as sg
from swaygraph.cli import campaign, demo, fit, linear, pictures, run, statics, sweep
from swaygraph.cli.answer import printable
from swaygraph.cli.parser import Parser

MISTAKE, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


def build() -> Parser:
    parser = Parser(
        prog="swaygraph",
        description="Block diagrams for nonlinear structural dynamics. All units are SI unless a file says otherwise.",
        epilog="Start with 'swaygraph demo'. 'swaygraph COMMAND --help' shows a command's options and examples.",
    )
    parser.add_argument("--version", action="version", version=f"swaygraph {sg.__version__}")
    for module in (demo, run, sweep, linear, statics, fit, campaign, pictures):
        module.declare(parser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    if arguments is None:  # the process is ours, and the collector would search a large model again and again
        gc.set_threshold(100_000)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        print(end="", flush=True)
    except KeyboardInterrupt:
        print("swaygraph: interrupted", file=sys.stderr)
        return INTERRUPTED
    except OSError as error:
        try:
            print(end="", flush=True)
        except OSError:  # the flush at exit would fail too
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        print(f"swaygraph: error: {error}", file=sys.stderr)
        return MISTAKE
    return code


def _dispatch(arguments: list[str]) -> int:
    try:
        options = build().choose(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    cautions: list[str] = []

    def show(message: object, *_: object, **__: object) -> None:
        line = str(message.worded(options.words) if isinstance(message, sg.Caution) else message)
        if line not in cautions:
            cautions.append(line)
            print(printable(f"swaygraph: caution: {line}"), file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show  # type: ignore[assignment]
        warnings.simplefilter("always", sg.Caution)
        try:
            answer = options.execute(options)
        except (sg.Error, MemoryError) as error:
            cause = error.worded(options.words) if isinstance(error, sg.Error) else "out of memory. Ask for less."
            print(printable(f"swaygraph: error: {cause}"), file=sys.stderr)
            return MISTAKE
    print(answer.as_json(cautions) if options.json else printable(answer.as_text()))
    return answer.code
