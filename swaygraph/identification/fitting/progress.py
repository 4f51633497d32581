"""How a long fit is going."""

import contextlib

from swaygraph.studies.progress import progress_bar


class Progress(contextlib.ExitStack):
    """Call it with the cost after each step. The bar has no end, since a fit stops when it has converged."""

    def __init__(self, title: str, shown: bool | None) -> None:
        super().__init__()
        self.stage, self._advance = "", self.enter_context(progress_bar(title, None, show=shown))

    def __call__(self, cost: float) -> None:
        self._advance(1, f"{self.stage}NRMSE {cost**0.5:.4g}")
