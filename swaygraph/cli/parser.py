"""argparse with nested commands whose options may stand anywhere, and with nearest matches."""

import argparse
import inspect
import re
from collections.abc import Callable
from typing import Any, NoReturn

from swaygraph.cli.answer import Answer, printable
from swaygraph.errors import unknown

Options = argparse.Namespace
ROLES = ("d", "force", "v", "t")

# How the command line says each `Code` of the library's messages, where that is not the option of the same name.
_WORDS = {
    "ground": "a record",
    "forces": "--load",
    **{role: f"--columns {role}=" for role in ROLES},
    **{f'units={{"{role}": ...}}': f"--units {role}=UNIT" for role in ROLES},
    'units={"t": "ms"}': "--units t=ms",
    "t=False": "--columns t=none",
    "check_sign=False": "--active",
    "Measurement(dt, d, -force)": "--flip-force",
    "fit(BoucWen, data)": "fit BoucWen or MemoryNetwork",
    "(low, high)": "LOW:HIGH",
    "Call ask()": "Use 'swaygraph campaign ask'",
    "Campaign(..., folder=)": "'swaygraph campaign new'",
    "Campaign.open(folder)": "'swaygraph campaign ask'",
    "before the file is loaded": "with --blocks FILE.py",
    'learner="memory"': "--learner memory",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        super().__init__(**keywords, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # so that -1,1 and -2e3 are values, not options
        self.commands: dict[str, Parser] = {}

    def group(self, name: str, text: str) -> "Parser":
        """A command. `text` is a line of summary, perhaps some more, and then `examples:`."""
        if not self.commands:
            self._list = self.add_subparsers(title="commands", metavar="COMMAND")
        description, heading, examples = inspect.cleandoc(text).partition("examples:")
        summary = description.partition("\n")[0]
        self.commands[name] = self._list.add_parser(
            name, help=summary[0].lower() + summary[1:-1], description=description, epilog=heading + examples
        )
        return self.commands[name]

    def command(self, name: str, execute: Callable[[Options], Answer], text: str) -> "Parser":
        parser = self.group(name, text)
        parser.set_defaults(execute=execute)
        parser.add_argument("--json", action="store_true", help="print the result as JSON, with every digit")
        parser.add_argument("--force", action="store_true", help="overwrite output files that exist")
        return parser

    def choose(self, arguments: list[str]) -> Options:
        """The options of the command that the arguments name, with its `execute` and its `words`."""
        if self.commands:
            if arguments and arguments[0] in self.commands:
                return self.commands[arguments[0]].choose(arguments[1:])
            if not arguments or arguments[0] == "help":
                return self.choose([*arguments[1:], "--help"])
            if arguments[0] in self._option_string_actions:
                self.parse_args(arguments[:1])
            self.error(str(unknown("command", arguments[0], self.commands)))
        options, extra = self.parse_known_intermixed_args(arguments)
        if extra and extra[0].startswith("-"):
            self.error(str(unknown("option", extra[0].partition("=")[0], self._option_string_actions)))
        if extra:
            self.error(f"{extra[0]!r} is one argument too many. Lists take commas and no spaces, as in 1,2,3.")
        options.words = self.words()
        return options

    def error(self, message: str) -> NoReturn:
        self.exit(2, printable(f"{self.prog}: error: {message}\nSee '{self.prog} --help'.\n"))

    def words(self) -> dict[str, str]:
        """What this command says in place of Python's keywords and calls; see `Message.worded`."""
        return {flag[2:].replace("-", "_"): flag for flag in self._option_string_actions if flag[1] == "-"} | _WORDS
