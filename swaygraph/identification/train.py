"""`train`: a neural network from measurements."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from swaygraph.blocks.learned.network import ACTIVATIONS, Network
from swaygraph.display import Shown
from swaygraph.errors import caution, count, strict, unknown
from swaygraph.identification import hysteresis
from swaygraph.identification.ensemble import Ensemble, Hyperparameters, NetworkMisfit, as_hidden, unloaded
from swaygraph.identification.fitting.draws import Doubt
from swaygraph.identification.fitting.request import require_passive
from swaygraph.identification.freerun.motion import motion_of
from swaygraph.identification.learners.passive import passive_fit
from swaygraph.identification.offsets import zero_shifts
from swaygraph.identification.samples import Samples, pool, shows_offset, timed_tests
from swaygraph.signals.measurement import Measurement
from swaygraph.studies.progress import progress_bar

_AT_REST = 0.1  # the weight of zero force at rest, as a share of that of all samples
_ANCHORS = 32


@dataclasses.dataclass(frozen=True, repr=False)
class Trained(Shown):
    """The result of `train`. Errors are RMS over the force's spread, with the offsets taken out.

    For one test they are those on the samples that no member was fitted to. For several they are the worst test's.
    """

    block: Network
    error: float
    members: tuple[Network, ...]
    errors: tuple[float, ...]
    offsets: tuple[float, ...]
    """The force that each test shows at rest. It is taken for a sensor's offset, and is not in the block.

    They are zero if no test reaches d = 0.
    """
    data: tuple[Measurement, ...]
    _doubt: Doubt = dataclasses.field(compare=False)

    @strict
    def draws(self, count: int, seed: int | None = 0) -> list[Network]:
        """So many networks that the data cannot tell from the best. They lie around each member that fits as well."""
        return self._doubt.draws(count, seed)

    @property
    def offset(self) -> float:
        """The mean of the `offsets`."""
        return float(np.mean(self.offsets))

    @property
    def mlp(self) -> Any:
        """The block as an `equinox.nn.MLP` from [d, v] to the force, at the precision that JAX is set to."""
        import equinox
        import jax

        block, widths = self.block, [len(bias) for bias in self.block.biases]
        activations = ACTIVATIONS[block.activation], ACTIVATIONS[block.final_activation]
        mlp = equinox.nn.MLP(2, 1, max(widths), len(widths) - 1, *activations, key=jax.random.key(0))
        layers = tuple(
            equinox.tree_at(
                lambda layer: (layer.weight, layer.bias),
                equinox.nn.Linear(weight.shape[1], len(bias), key=jax.random.key(0)),
                (jax.numpy.asarray(weight), jax.numpy.asarray(bias)),
            )
            for weight, bias in zip(block.weights, block.biases)
        )
        return equinox.tree_at(lambda whole: whole.layers, mlp, layers)

    def __repr__(self) -> str:
        offset = f"; an offset of {self.offset:.4g} was left out" * bool(self.offset)
        if len(set(self.offsets)) > 1:
            offset = f"; offsets of {', '.join(f'{each:.4g}' for each in self.offsets)} were left out"
        kind = "held-out" if len(self.data) == 1 else "worst"
        return f"Trained {self.block!r}: best of {len(self.members)}, with a {kind} NRMSE of {self.error:.3g}{offset}"


@strict
def train(
    data: Measurement | Sequence[Measurement],
    hidden: int | Sequence[int] = (8,),
    members: int = 10,
    seed: int | None = 0,
    activation: str = "tanh",
    check_sign: bool = True,
    progress: bool | None = None,
) -> Trained:
    """Fit force = network(d, v) by Levenberg-Marquardt from several random starts, and keep the best.

    `hidden` lists the widths of the hidden layers. The block gives no force at rest. Data that give out energy are
    refused as having a flipped force, unless `check_sign` is False.
    """
    tests, widths = timed_tests(data, "train: data"), as_hidden(hidden, "train")
    members, seed = count(members, "train: members"), None if seed is None else count(seed, "train: seed", least=0)
    if activation not in ACTIVATIONS:
        raise unknown("activation", activation, ACTIVATIONS, "train")
    if check_sign:
        require_passive([motion_of(test) for test in tests], [test.force for test in tests], False, "train")
    samples = pool(tests)
    shifts, lengths = zero_shifts(tests, samples), [len(test) for test in tests]
    plain = passive_fit(samples._replace(force=samples.force - shifts.repeat(lengths)), 0)
    hysteretic = hysteresis.is_hysteretic([_shifted(test, shift) for test, shift in zip(tests, shifts)], plain)
    if hysteretic:
        caution("train: the data are hysteretic, which a network of d and v cannot show. ", hysteresis.ADVICE)
    offsets = shifts + plain.preload if not hysteretic and shows_offset(tests).any() else np.zeros(len(tests))
    samples = samples._replace(force=samples.force - offsets.repeat(lengths))
    at_rest = np.zeros((4, _ANCHORS))
    at_rest[3] = np.sqrt(_AT_REST * len(samples.d) / _ANCHORS)
    anchored = Samples(*np.hstack([samples, at_rest]))
    found, ensemble = [], Ensemble(anchored, widths, activation)
    with progress_bar("train", members, show=progress) as advance:
        for member in ensemble.members(members, seed, Hyperparameters()):
            found.append(member)
            advance(1, f"least error {min(each.error for each in found):.3g}")
    blocks = tuple(unloaded(member.block) for member in found)
    errors = tuple(member.error for member in found)
    best = int(np.argmin(errors))
    ranked = [found[i].parameters for i in np.argsort(errors, kind="stable")]
    doubt = Doubt(NetworkMisfit(ensemble), ranked, errors[best] ** 2, np.full(ensemble.size, True))
    if len(tests) > 1:
        errors = tuple(_worst(block, samples, lengths) for block in blocks)
    return Trained(blocks[best], errors[best], blocks, errors, tuple(offsets.tolist()), tuple(tests), doubt)


def _shifted(test: Measurement, shift: float) -> Measurement:
    return Measurement(test.dt, test.d, test.force - shift, test.v if test.v_measured else None) if shift else test


def _worst(block: Network, samples: Samples, lengths: list[int]) -> float:
    """The largest NRMSE among the tests, whose samples lie end to end."""
    rows = np.array([block.force(samples.d, samples.v) - samples.force, samples.force])
    tests = np.split(rows, np.cumsum(lengths)[:-1], axis=1)
    return max(float(np.sqrt(np.mean(misfit**2)) / force.std()) for misfit, force in tests)
