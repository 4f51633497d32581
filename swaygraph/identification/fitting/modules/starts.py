"""Where the training of a module starts: at its own weights if they explain something, or else at a plain law."""

import math
from collections.abc import Callable, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from swaygraph.blocks.learned.network import Network
from swaygraph.identification.fitting.modules.descent import lbfgs
from swaygraph.identification.fitting.modules.units import rms, scaled
from swaygraph.identification.fitting.modules.weights import ModuleWeights

_ROWS = 600
_STEPS = 400
_REACHES = (0.3, 1.0, 0.1, 3.0)  # over which the states saturate, as shares of the RMS displacement


def thinned(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rows[rng.permutation(len(rows))[:_ROWS]]


def sizes_of(rows: np.ndarray) -> np.ndarray:
    return np.where((sizes := rms(rows)) > 0, sizes, 1.0)


def fresh_starts(
    weights: ModuleWeights, histories: Sequence[np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Weights and their units for a `Network`, from histories with the columns d, v and a rough force.

    The first start is the module in the data's scales. Random rates make the states drift away, so the second imitates
    the force with states that follow Dahl's law, z' = (v - |v| z) / reach.
    """
    block, rows = weights.block, np.vstack(histories)
    assert isinstance(block, Network)
    d, v, force = sizes_of(rows)
    reaches = d * np.resize(_REACHES, len(block.states)) * 1.1 ** (np.arange(len(block.states)) // len(_REACHES))
    rows = thinned(np.hstack([rows, np.vstack([_dahl(each[:, 0], reaches) for each in histories])]), rng)
    motion, z = rows[:, :2], rows[:, 3:]
    scattered = z + rng.normal(0, 0.3, z.shape)  # the rates must also lead back to the path
    rates = (motion[:, 1:] - np.abs(motion[:, 1:]) * scattered) / reaches
    own = _state_sizes(weights, motion, z, np.append(force, v / reaches))
    on_path, off_path, sizes = np.hstack([motion, own * z]), np.hstack([motion, own * scattered]), own * v / reaches
    values, units = scaled(weights, on_path, np.append(force, sizes), fresh=True)
    yield values, units

    def misfit(evaluate: Callable[[np.ndarray], jax.Array]) -> jax.Array:
        forces = jnp.mean(((evaluate(on_path)[:, 0] - rows[:, 2]) / force) ** 2)
        return forces + (jnp.mean(((evaluate(off_path)[:, 1:] - own * rates) / sizes) ** 2) if block.states else 0)

    weights.values, weights.units = values, units
    yield _imitation(weights, misfit), units


def _dahl(d: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    z = np.zeros((len(d), len(reaches)))
    for i, move in enumerate(np.diff(d).tolist() if len(reaches) else ()):
        way = math.copysign(1, move)
        z[i + 1] = way + (z[i] - way) * np.exp(-abs(move) / reaches)
    return z


def _state_sizes(weights: ModuleWeights, motion: np.ndarray, z: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A state that the module adds to the force, whatever its weights are, is as large as that. Any other is near 1."""
    inputs = np.hstack([motion, z])
    gains = []
    for values in (weights.values, weights.values / 2):
        graph = weights.graph(values)
        with np.errstate(all="ignore"):
            gains.append([rms(graph(inputs + step) - graph(inputs))[0] for step in np.eye(inputs.shape[1])[2:]])
    first, second = np.array(gains)
    fixed = (first > 0) & np.isclose(first, second, rtol=1e-6, atol=0)
    return np.where(fixed, sizes[0] / 2 / np.where(fixed, first, 1), 1.0)


def _imitation(weights: ModuleWeights, misfit: Callable[..., jax.Array]) -> np.ndarray:
    """The weights that minimise a misfit of the module's own results, which takes no run."""

    def cost(x: jax.Array) -> jax.Array:
        constants = weights.folded(weights.moved(x, jnp)[0])
        # The floor ends the descent once the imitation is close enough, and keeps the weights small.
        return misfit(lambda rows: weights.block.graph(jnp.asarray(rows), constants, jnp)) + 1e-5 * (1 + x @ x / 10)

    with jax.enable_x64(True):
        both = jax.jit(jax.value_and_grad(cost))

        def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = both(x)
            return float(value), np.asarray(gradient)

        return weights.moved(lbfgs(objective, np.zeros(len(weights.values)), None, _STEPS))[0]
