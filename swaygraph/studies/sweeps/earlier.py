"""Folders that version 0.1.0 began. Their manifests hold only digests of the tails and of the networks."""

from collections.abc import Iterable
from typing import Any

from swaygraph.blocks.block import Block
from swaygraph.blocks.learned.network import Network
from swaygraph.blocks.learned.perceptron import as_perceptron
from swaygraph.graphs.flattening import Flat
from swaygraph.graphs.model import Model
from swaygraph.studies.sweeps.fingerprint import digest, plain
from swaygraph.studies.sweeps.suite import Suite

_LONGEST = 3600


def with_perceptrons(model: Model) -> Flat:
    """The model as such a folder knows it: a network that was built from an MLP is its weights and activations."""
    flat = model.flat()
    return flat._replace(blocks={name: _by_weights(block) for name, block in flat.blocks.items()})


def _by_weights(block: Any) -> Block:
    if isinstance(block, Network):
        return as_perceptron(block) or block
    changed = {label: new for label, part in block.parts.items() if (new := _by_weights(part)) is not part}
    return block.replace(changed) if changed else block


def whole_tail(suite: Suite, drawn: bool, wanted: str, ends: Iterable[float]) -> float | None:
    """The tail, a whole number of seconds, that gives the suite's drives the digest `wanted`, if any does.

    Where histories are `drawn`, their step is part of the digest and may depend on the tail. That takes a run to find,
    so only the tails that would explain the `ends` of stored cases are tried.
    """
    if drawn and not all(loading.dt for loading in suite.loadings):
        guesses = {end - loading.duration for end in ends for loading in suite.loadings}
        for tail in {round(guess) for guess in guesses if guess > 0 and abs(guess - round(guess)) < 1e-6}:
            (trial := suite.with_tails([tail] * len(suite.drives))).output_times()
            if digest(trial.drives) == wanted:
                return tail
        return None
    steps = [loading.dt if drawn else drive.dt for drive, loading in zip(suite.drives, suite.loadings)]
    heads = [[*plain(drive[:3]), plain(dt)] for drive, dt in zip(suite.drives, steps)]
    return next((t for t in range(_LONGEST + 1) if digest([[*head, float(t)] for head in heads], True) == wanted), None)
