"""How models and results show in a notebook."""

import swaygraph


class Shown:
    def _repr_html_(self) -> str:
        return swaygraph.to_html(self)
