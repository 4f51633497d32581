"""From a `type` in a file to a class, and back. A name from a file is only compared, never imported."""

import importlib
import operator
import pkgutil
import sys
from collections.abc import Callable, Iterator
from typing import Any

import swaygraph
import swaygraph.blocks
from swaygraph.blocks.block import Block
from swaygraph.errors import Code, Error, Message, caution, unknown
from swaygraph.signals.waveform import Waveform

ENTRY_POINTS = "swaygraph.blocks"
RECIPES = (
    "shear_building",
    "torsional_building",
    "TMD",
    "Rayleigh",
    "Modal",
    "BoucWen.from_yield",
    "MRDamper.prototype",
)
"""Our public functions that a file written by hand may use as a type. What they build is saved in full."""


def is_ours(kind: Any) -> bool:
    return kind.__module__.startswith("swaygraph.")


def name_of(kind: type) -> str:
    """A user's class carries its module's name, so that it is never taken for one of ours."""
    return kind.__name__ if is_ours(kind) else f"{kind.__module__}.{kind.__qualname__}"


def find(name: str) -> Callable[..., Any]:
    """The block or signal class of that name: ours, one that the program has defined, or an installed one."""
    if name in RECIPES:
        return operator.attrgetter(name)(swaygraph)
    short = name.rpartition(".")[2]
    if name[:1].isupper() and name in dir(swaygraph):
        getattr(swaygraph, name)
    if exact := _defined().get(name):
        return exact
    if name == short:
        for module in pkgutil.walk_packages(swaygraph.blocks.__path__, "swaygraph.blocks."):
            if ".lowering." not in module.name:  # those define no blocks, and import JAX
                importlib.import_module(module.name)
    installed = _installed(short)
    known = _defined()
    if name in known:
        return known[name]
    if installed:
        known = {name_of(kind): kind for kind in installed}
    matches = [full for full, kind in known.items() if not is_ours(kind) and (installed or kind.__name__ == short)]
    if len(matches) > 1:
        raise Error(f"type {name!r} could be any of {', '.join(matches)}. Write one of these in full.")
    if not matches:
        advice = Message(
            "A block of your own must be defined or imported ", Code("before the file is loaded"), ", or installed."
        )
        if name != short and not name[:1].isupper():
            source = name.rpartition(".")[0].replace("__main__", "FILE")
            raise Error(f"unknown type {name!r:.80}. ", advice, f" On the command line, give --blocks {source:.60}.py.")
        raise Error(unknown("type", name, sorted([*known, *RECIPES, "Model"])), " ", advice)
    if name != short and not any(full.startswith("__main__.") for full in (name, *matches)):
        caution(f"The file names the block {name}, which is not defined; {matches[0]} takes its place.")
    return known[matches[0]]


def _defined() -> dict[str, type]:
    """A class that was defined again, as in a notebook, is found in its latest form."""
    kinds = [*_descendants(Block), *_descendants(Waveform)]
    current = [kind for kind in kinds if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind]
    return {name_of(kind): kind for kind in kinds + current}


def _descendants(base: type[object]) -> Iterator[type]:
    for kind in base.__subclasses__():
        yield kind
        yield from _descendants(kind)


def _installed(name: str) -> list[type]:
    from importlib.metadata import entry_points

    kinds = []
    for entry in entry_points(group=ENTRY_POINTS, name=name):
        try:
            kinds.append(entry.load())
        except Exception as error:
            raise Error(f"the installed block {entry.value} cannot be imported: {error}. Install it again.") from error
    return [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Block | Waveform)]
