"""Digests that tell one study from another, and are the same in every process."""

import dataclasses
import hashlib
import json
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.graphs.flattening import Flat
from swaygraph.graphs.model import Model
from swaygraph.laws.expression import Expr
from swaygraph.signals.waveform import Waveform


def digest(value: Any, is_plain: bool = False) -> str:
    """Of models, blocks, signals, laws, arrays, and containers of them; or of what `plain` made of them."""
    return hashlib.sha256(json.dumps(value if is_plain else plain(value)).encode()).hexdigest()


def plain(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, numbers.Real | np.bool_):
        return float(value)
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()
    if isinstance(value, Mapping):
        return [[str(key), plain(item)] for key, item in value.items()]
    if isinstance(value, Flat) and not value.grounded:  # as stored folders know a model without a Point
        return plain(value[:3])
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Model):
        return plain(value.flat())
    if isinstance(value, Block):
        return type(value).__name__, plain(value.arguments())
    if isinstance(value, Waveform):
        each = value.pieces
        return plain([each.start, each.end, each.width, each.coefficients, each.tones, value.spacing])
    if isinstance(value, Expr):
        return value.digest
    if hasattr(value, "tocoo"):
        return plain([value.shape, *value.tocoo().coords, value.tocoo().data])
    if dataclasses.is_dataclass(value):
        return type(value).__name__, plain(vars(value))
    return getattr(value, "__name__", None) or repr(value)  # what a function does shows in the laws that call it
