"""Pushover curves."""

import functools
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from swaygraph.plots.page import Page, tiled
from swaygraph.plots.ports import is_link, labelled, quantity
from swaygraph.plots.style import dress, shown

if TYPE_CHECKING:
    from swaygraph.simulation.statics.pushover import Pushover


def draw_pushover(result: "Pushover", *names: str) -> Page:
    """The factor against the control. Each name adds a panel: a port against the control, or an element's loop."""
    model = result.model

    def label(port: str) -> str:
        return labelled(shown(port), quantity(port, model)[1])

    def panel(x: str, y: str | None, ax: Axes) -> None:
        ax.plot(result[x], result[y] if y else result.factor)
        dress(ax, label(x), label(y) if y else "Load factor")

    pairs = [(f"{n}.d", f"{n}.force") if n in model and is_link(model[n]) else (result.control, n) for n in names]
    for _, port in pairs:
        result[port]
    panels = [functools.partial(panel, *pair) for pair in [(result.control, None), *pairs]]
    return tiled(panels, 3, (3.6, 3.4)) if names else Page(panels)
