"""A force actuator."""

from collections.abc import Callable
from typing import Annotated, Any

from swaygraph.blocks.element import Element
from swaygraph.blocks.parameters import Positive
from swaygraph.errors import number
from swaygraph.laws.expression import Expr
from swaygraph.laws.functions import clip


def _lag(value: Any, name: str) -> float | None:
    return None if value is None else number(value, name, least=0) or None


class Actuator(Element):
    """force = z, with lag z' = clip(command, -limit, limit) - z. A positive command pulls the ends together.

    Without a `lag` the force follows the command at once, and without a `limit` it is unbounded.
    """

    lag: Annotated[Any, _lag] = None
    limit: Positive | None = None

    inputs = ("command",)

    @property
    def states(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.lag is None else ("z",)

    def law(self, method: str) -> tuple[Expr, ...]:
        return super().law(method) if self.states or method == "force" else ()

    @property
    def force(self) -> Callable[[float], float]:
        return self._limited if self.lag is None else self._lagging

    def _limited(self, command: float) -> float:
        return command if self.limit is None else clip(command, -self.limit, self.limit)

    def _lagging(self, z: float) -> float:
        return self._limited(z)

    def rates(self, command: float, z: float) -> float:
        return (self._limited(command) - z) / self.lag
