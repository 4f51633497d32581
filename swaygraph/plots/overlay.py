"""Several things of one kind in one axes."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes

from swaygraph.plots.page import Page
from swaygraph.plots.style import COLOURS, colours, legend


def overlay(pages: Mapping[Any, Page]) -> Page:
    """The main curve of each page, named by its key."""

    def panel(ax: Axes) -> None:
        lines = []
        for each in pages.values():
            each.panels[each.main](ax)
            lines.append(ax.lines[-1])
        if len(lines) > len(COLOURS):
            for line, colour in zip(lines, colours(len(lines))):
                line.set(color=colour, linewidth=0.7)
        legend(ax, lines, list(pages), "beside")

    return Page([panel], (9, 4.4))
