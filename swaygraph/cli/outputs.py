"""Output files: checked before the work starts, and never overwritten unasked."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from swaygraph.cli.parser import Options, Parser
from swaygraph.errors import Error
from swaygraph.files import as_path, replacing, write_file

PICTURES = (".png", ".svg", ".pdf")


def declare_outputs(parser: Parser, output: str, plot: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=output)
    parser.add_argument("--plot", metavar="FILE", help=f"draw {plot} in a .png, .svg or .pdf file")


def reserved(name: str | None, suffixes: Sequence[str], options: Options) -> Any:
    """The path of an output that may and can be written; None if none is named."""
    if name is None:
        return None
    path = as_path(name)
    if os.path.isdir(path):
        raise Error(f"{path} is a folder. Name a file, such as {path / f'result{suffixes[0]}'}.")
    if path.suffix.lower() not in suffixes:
        raise Error(f"{name}: this file's name must end in {' or '.join(suffixes)}.")
    if os.path.lexists(path) and not options.force:
        raise Error(f"{name} exists. Choose another name, or give --force to overwrite it.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise Error(f"Cannot write {name}: {error.strerror}. Choose a folder that exists and is writable.") from None
    return path


def written(*paths: Path | None) -> list[Path]:
    return [path for path in paths if path]


def save_picture(thing: Any, path: Path, *names: str, **choices: Any) -> None:
    from swaygraph.plots.dispatch import page

    save_figure(page(thing, *names, **choices).figure(), path)


def save_figure(figure: Any, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)


def save_table(path: Path, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from swaygraph.simulation.export import csv_rows

    write_file(path, csv_rows([headings, *rows]))
