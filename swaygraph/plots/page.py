"""A picture before it is drawn: panels, and their arrangement in a figure."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from swaygraph.errors import Error
from swaygraph.simulation.run import for_drawing

Panel = Callable[[Axes], Any]


class ShownOnce(Figure):
    """A notebook shows a cell's value and then every open figure. Closing this one in between shows it once."""

    def _repr_mimebundle_(self, **_: Any) -> None:
        if "inline" in matplotlib.get_backend():
            from matplotlib import pyplot

            pyplot.close(self)


@dataclasses.dataclass
class Page:
    """`grid` holds the number of the panel in each cell; by default the panels are stacked. `size` is in inches.

    Given a single axes, a page draws its `main` panel there, unless `whole` says that the user asked for each panel.
    """

    panels: Sequence[Panel]
    size: tuple[float, float] = (7.0, 4.4)
    grid: Sequence[Sequence[int]] | None = None
    heights: Sequence[float] | None = None
    widths: Sequence[float] | None = None
    shared: Sequence[int] = ()
    """The panels, from top to bottom, that have one x axis."""
    whole: bool = False
    main: int = 0
    summary: Panel | None = None
    """What a single axes gets, if that is none of the panels."""
    solid: Sequence[int] = ()
    """The panels in three dimensions."""

    @for_drawing()
    def figure(self, make: Callable[..., Figure] = Figure) -> Figure:
        """Draw on a new figure, which by default pyplot knows nothing of."""
        figure = make(figsize=self.size, layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.07))
        grid: Any = [[str(i) for i in row] for row in self.grid or [[i] for i in range(len(self.panels))]]
        solid: Any = {str(i): {"projection": "3d"} for i in self.solid}
        axes = figure.subplot_mosaic(
            grid, height_ratios=self.heights, width_ratios=self.widths, per_subplot_kw=solid, empty_sentinel="-1"
        )
        for i, panel in enumerate(self.panels):
            panel(axes[str(i)])
        for i in self.shared[:-1]:
            axes[str(i)].sharex(axes[str(self.shared[-1])])
            axes[str(i)].tick_params(labelbottom=False)
            axes[str(i)].set_xlabel("")
        if self.shared:
            figure.align_ylabels([axes[str(i)] for i in self.shared])
        return figure

    def window(self) -> Figure:
        """Draw on a new figure of pyplot's, so that `plt.show()` shows it."""
        from matplotlib import pyplot

        before = set(pyplot.get_fignums())
        try:
            return self.figure(functools.partial(pyplot.figure, FigureClass=ShownOnce))
        except Exception:
            for number in set(pyplot.get_fignums()) - before:
                pyplot.close(number)
            raise

    @for_drawing()
    def into(self, ax: Any) -> Figure:
        """Draw into the user's axes: one, or one for each panel."""
        axes = list(np.ravel(np.array(ax, dtype=object)))
        if not axes or not all(isinstance(one, Axes) for one in axes):
            raise Error(f"plot: ax must be a matplotlib Axes or a list of them, not {ax!r:.60}.")
        if len(axes) != len(self.panels) and (self.whole or len(axes) > 1):
            raise Error(
                f"plot: this picture has {len(self.panels)} panel(s), and ax has {len(axes)}. "
                "Give one axes for each panel, or name ports that have the same unit."
            )
        for one, panel in zip(axes, self.panels if len(axes) > 1 else [self.summary or self.panels[self.main]]):
            panel(one)
        figure = axes[0].figure
        while figure.figure is not figure:  # a subfigure
            figure = figure.figure
        return figure


def tiled(panels: Sequence[Panel], across: int, each: tuple[float, float]) -> Page:
    """Panels of one size, in rows."""
    across, rows = min(across, len(panels)), -(-len(panels) // across)
    grid = [[i if i < len(panels) else -1 for i in range(row * across, (row + 1) * across)] for row in range(rows)]
    return Page(panels, (1.2 + across * each[0], 0.4 + rows * each[1]), grid)
