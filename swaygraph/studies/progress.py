"""A progress bar on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

_PATIENCE = 0.5  # seconds


@contextlib.contextmanager
def progress_bar(
    label: str, total: int | None, done: int = 0, show: bool | None = None
) -> Iterator[Callable[..., None]]:
    """Yields `advance(more, note="")`. Unless `show` decides, the bar is for slow work in a terminal or notebook."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    due = 0 if show else time.monotonic() + _PATIENCE if show is None and watched else float("inf")
    bar: Any = None

    def advance(more: int, note: str = "") -> None:
        nonlocal bar, done
        done += more
        if bar is None and time.monotonic() >= due and (show or done != total):
            from rich import console, progress

            columns = (
                *progress.Progress.get_default_columns(),
                progress.MofNCompleteColumn(),
                progress.TextColumn("{task.fields[note]}", markup=False),
            )
            bar = cleanup.enter_context(
                progress.Progress(*columns, console=console.Console(stderr=True), redirect_stdout=False)
            )
            bar.add_task(label, total=total, completed=done, note=note)
        elif bar is not None:
            bar.update(bar.task_ids[0], completed=done, note=note)

    with contextlib.ExitStack() as cleanup:
        advance(0)
        yield advance
