"""What results that are read by port have in common."""

from collections.abc import Iterator

from swaygraph.errors import Error
from swaygraph.solvers.plan import Plan


class ByPort:
    """Lists the ports of its plan, and says whether a name is one."""

    _plan: Plan

    @property
    def ports(self) -> list[str]:
        """The outputs of every block. States, inputs and the ports of a sum's parts can be read too."""
        lowered = self._plan.lowered
        ports = (f"{name}.{port}" for name, block in lowered.flat.blocks.items() for port in block.outputs)
        return [port for port in ports if port not in lowered.unknown]

    def __iter__(self) -> Iterator[str]:
        return iter(self.ports)

    def __contains__(self, name: str) -> bool:
        try:
            return bool(self._plan.signals(name))
        except Error:
            return False
