"""How models and results show in a notebook."""

from typing import Any

from swaygraph.errors import Error, strict
from swaygraph.plots.dispatch import page
from swaygraph.plots.markup import picture, tag


@strict
def to_html(thing: Any) -> str:
    """What a notebook shows: a thing's picture over its printed summary, or the summary alone if it has no picture."""
    summary, kind = tag("pre", repr(thing)), type(thing).__name__
    try:
        drawn = picture(page(thing), kind, vector=kind == "Model")
    except Error:
        return summary
    if kind == "Model":
        summary = f"<details>{tag('summary', 'Blocks and wires')}{summary}</details>"
    return f"<div>{drawn}{summary}</div>"
