"""`fit`."""

from collections.abc import Mapping, Sequence
from typing import Any

from swaygraph.blocks.learned.memory import MemoryNetwork
from swaygraph.errors import Code, Error, caution, count, strict
from swaygraph.identification.fitting.analytic import Data, fitted
from swaygraph.identification.fitting.learned import train_memory
from swaygraph.identification.fitting.progress import Progress
from swaygraph.identification.fitting.request import requested, to_train
from swaygraph.identification.fitting.results import Fit, warn_if_useless


@strict
def fit(
    block: Any,
    data: Data,
    fixed: Mapping[str, float] | Sequence[str] | str = (),
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    offset: bool = True,
    initial_state: bool = True,
    check_sign: bool = True,
    seed: int | None = 0,
    progress: bool | None = None,
    steps: int | None = None,
) -> Fit:
    """Fit an element to one measurement or several, by least squares on its free-run force. It needs no start values.

    `block` is a class such as `BoucWen`, a list of classes to add up, or an element whose values are one more start.
    `fixed` maps parameters to values, or names those that keep the element's. `bounds` maps them to (low, high).
    Each measurement gets its own force `offset` and `initial_state` where it needs them; neither enters the block.
    The class `MemoryNetwork`, alone or in the list, is trained as `train_memory` does by default.

    The module of a `Network`, or a bare Equinox module, is trained for at most `steps`, unless `fixed` names "module".
    """
    parts = requested(block)
    paths, fixed = to_train(parts, fixed)
    if steps is not None and not paths:
        raise Error("fit: steps limits the training of a module, and there is none to train. Leave it out.")
    if paths and MemoryNetwork not in parts:
        from swaygraph.identification.fitting.modules.element import trained

        steps = None if steps is None else count(steps, "fit: steps")
        with Progress("fit", progress) as watch:
            result = trained(parts, paths, data, fixed, bounds, offset, check_sign, seed, steps, watch)
        warn_if_useless(result.nrmse, "fit")
        return result
    if any(part is MemoryNetwork or isinstance(part, MemoryNetwork) for part in parts):
        base = [part for part in parts if part is not MemoryNetwork]
        if paths:
            raise Error("fit trains either a module or a MemoryNetwork. Leave one out, or hold the module with fixed=.")
        if fixed or bounds or len(base) != len(parts) - 1:
            raise Error(
                "fit takes the class MemoryNetwork once, without ",
                Code("fixed="),
                " or ",
                Code("bounds="),
                ". See train_memory for more.",
            )
        return train_memory(data, base or None, offset=offset, check_sign=check_sign, seed=seed, progress=progress)
    with Progress("fit", progress) as watch:
        result, elastic = fitted(parts, data, fixed, bounds, offset, initial_state, check_sign, seed, watch)
    warn_if_useless(result.nrmse, "fit")
    if result.undetermined:
        reason = "The test never yields: drive the specimen further" if elastic else "Add a different test"
        caution(
            f"fit: these data cannot determine {', '.join(result.undetermined)}. {reason}, or give ",
            Code("fixed="),
            ".",
        )
    elif not result.converged:
        caution(
            f"fit did not converge; its NRMSE was still falling at {result.nrmse:.3g}. Give ",
            Code("bounds="),
            " or ",
            Code("fixed="),
            ".",
        )
    return result
