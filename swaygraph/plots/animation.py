"""`animate`: the swaying structure, as a GIF."""

import functools
import io
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from PIL import Image

from swaygraph.errors import Error, count, number, strict
from swaygraph.files import as_path, write_file
from swaygraph.plots.elevation import Elevation
from swaygraph.plots.markup import image
from swaygraph.plots.page import Panel
from swaygraph.plots.ports import largest, sample
from swaygraph.plots.runs import excitation, histories
from swaygraph.plots.space import Wireframe, has_frames
from swaygraph.plots.style import BLUE, GREY, ORANGE, RED, dress, shown

if TYPE_CHECKING:
    from swaygraph.simulation.run import Run

MOST_FRAMES = 2000
_BENT = np.linspace(0, 1, 9)
Show = Callable[[np.ndarray], Sequence[Any]]
"""Moves the picture to some displacements, and gives the artists that it moved."""


class Animation:
    """`gif` holds the file's bytes, and `times` the moment of the run that each frame shows. A notebook plays it."""

    def __init__(self, run: "Run", speed: float, fps: int) -> None:
        self._run, self.fps = run, fps
        self._shape = Wireframe(run.model) if has_frames(run.model) else Elevation(run.model)
        frames = max(round(np.ptp(run.t) / speed * fps), 1) + 1
        if frames > MOST_FRAMES:
            raise Error(f"animate: that makes {frames:,} frames, and the limit is {MOST_FRAMES:,}. Raise speed.")
        self.times = np.linspace(run.t[0], run.t[-1], frames)

    def __repr__(self) -> str:
        return f"Animation of {np.ptp(self.times):g} s in {len(self.times)} frames; .save('sway.gif') writes it"

    def _repr_html_(self) -> str:
        return image(self.gif, "gif", "The swaying structure")

    @strict
    def save(self, path: Any) -> None:
        if as_path(path).suffix.lower() != ".gif":
            raise Error(f"An animation is saved as a GIF, so {path} must end in .gif.")
        write_file(path, self.gif)

    @functools.cached_property
    def gif(self) -> bytes:
        frames, file = self._frames(), io.BytesIO()
        first = next(frames).quantize(128)
        others = (frame.quantize(palette=first, dither=Image.Dither.NONE) for frame in frames)
        first.save(file, "GIF", save_all=True, append_images=others, duration=1000 / self.fps, loop=0, optimize=True)
        return file.getvalue()

    def _frames(self) -> Iterator[Image.Image]:
        """The axes and curves are drawn once, and only the structure and the cursors for each frame."""
        run, shape = self._run, self._shape
        figure = Figure((8.4, 4.4), dpi=90, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        names = shape.names if isinstance(shape, Elevation) else [n for n in shape.names if n[-2] == "u"]
        ports = [f"{name}.x" for name in largest(run, names, "x", 2)]
        panels: list[Panel] = [*excitation(run)[:1], functools.partial(histories, run, ports)]
        mosaic: Any = [["stage", str(i)] for i in range(len(panels))]
        axes = figure.subplot_mosaic(mosaic, width_ratios=(1, 1.1), height_ratios=(1, 1.7)[-len(panels) :])
        stage = axes.pop("stage")
        for panel, ax in zip(panels, axes.values()):
            panel(ax)
        cursors = [ax.axvline(0, color=RED, linewidth=1.2, animated=True) for ax in axes.values()]

        x = np.array([np.interp(self.times, run.t, row) for row in run._sketch([f"{n}.x" for n in shape.names])])
        show = _bending(shape, stage, x) if isinstance(shape, Wireframe) else _swaying(shape, stage, x)
        clock = stage.text(1, 1, "", transform=stage.transAxes, ha="right", va="top", fontsize=9, color=GREY)
        moving = [*show(x[:, 0]), clock, *cursors]
        for artist in moving:
            artist.set_animated(True)
        canvas.draw()
        background = canvas.copy_from_bbox(figure.bbox)

        for t, motion in zip(self.times, x.T):
            show(motion)
            clock.set_text(f"t = {t:.2f} s" if self.times[-1] >= 1 else f"t = {1e3 * t:.3g} ms")
            for cursor in cursors:
                cursor.set_xdata([t, t])
            canvas.restore_region(background)
            for artist in moving:
                figure.draw_artist(artist)
            yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _bending(shape: Wireframe, stage: Any, x: np.ndarray) -> Show:
    show, scale = shape.stage(stage), shape.scale(x)
    stage.set_title(f"Displacements times {scale:.3g}", fontsize=9, color=GREY, loc="left")
    return lambda motion: show(scale * motion)


def _swaying(shape: Elevation, stage: Any, x: np.ndarray) -> Show:
    peak = np.abs(x).max() or 1.0
    (left, _), (right, top) = shape.places.min(axis=0), shape.places.max(axis=0)
    dress(stage, "Sway relative to the ground (m)")
    stage.grid(False, axis="y")
    stage.spines["left"].set_visible(False)
    stage.spines["bottom"].set(color=GREY, linewidth=2.5)
    stage.set(xlim=(left - shape.sway - 0.6, right + shape.sway + 0.6), ylim=(0, 1.1 * top + 0.2))
    stage.set_xticks(left + shape.sway * np.array([-1, 0, 1]), [f"{value:.3g}" for value in (-peak, 0, peak)])
    levels = dict(zip(shape.places[::-1, 1], shape.names[::-1]))
    heights = sample(sorted(levels), 12)
    stage.set_yticks(heights, [shown(levels[y], 18) for y in heights], parse_math=False, usetex=False)
    stage.tick_params(axis="y", length=0)
    columns, ties, slabs = LineCollection([], colors=GREY), LineCollection([], colors=ORANGE), PolyCollection([])
    slabs.set(facecolor=[BLUE if heavy else ORANGE for heavy in shape.heavy], linewidth=0, zorder=3)
    parts = [stage.add_collection(part, autolim=False) for part in (columns, ties, slabs)]

    def show(motion: np.ndarray) -> Sequence[Any]:
        centres = np.append(shape.places[:, 0] + motion * (shape.sway / peak), 0)
        columns.set_segments(list(shape.columns(centres, _BENT)))
        ties.set_segments(list(shape.ties(centres)))
        slabs.set_verts(list(shape.slabs(centres)))
        return parts

    return show


@strict
def animate(run: "Run", path: Any = None, speed: float | None = None, fps: int = 20) -> Animation:
    """The structure swaying beside its histories. With a `path`, the GIF is written there.

    `speed` is seconds of the run for each second of the film. By default it is 1, or what makes a film of 4 to 20 s.
    """
    from swaygraph.simulation.run import Run

    if not isinstance(run, Run):
        raise Error(f"animate takes a Run from simulate, not {type(run).__name__}.")
    if count(fps, "animate: fps") > 50:
        raise Error(f"animate: fps is {fps}; a GIF plays at most 50 frames a second.")
    speed = np.ptp(run.t) / np.clip(np.ptp(run.t), 4, 20) if speed is None else number(speed, "animate: speed", above=0)
    animation = Animation(run, speed, int(fps))
    if path is not None:
        animation.save(path)
    return animation
