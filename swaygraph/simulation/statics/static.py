"""`static`."""

from collections.abc import Mapping

from swaygraph.errors import Error, strict
from swaygraph.graphs.model import Model
from swaygraph.simulation.state import State
from swaygraph.simulation.statics.loads import SlowLoading, pattern_of
from swaygraph.simulation.statics.path import Blocked


@strict
def static(
    model: Model,
    forces: Mapping[str, float] | None = None,
    ground: float | Mapping[str, float] | None = None,
    start: State | None = None,
) -> State:
    """The state after constant loads have been applied slowly and in proportion. A run from it keeps them on.

    `ground` is an acceleration of the ground, or one for each direction: gravity is `{"z": 9.81}`. From a `start`,
    these loads are added to those that it has.
    """
    loading = SlowLoading("static", model, pattern_of(forces, ground), start)
    try:
        loading.push(loading.by_factor, [1.0], 1.0)
        loading.check_stability()
    except Blocked as blocked:
        share = f"only {blocked.reached:.4g} of these loads" if blocked.reached > 1e-6 else "none of these loads"
        raise Error(
            f"static: the structure carries {share}{loading.running(blocked)}. Lower them or strengthen it; a dashpot "
            "holds no steady load. Use pushover to see its capacity."
        ) from None
    return loading.state()
