"""The few words under a block's name."""

import math

import numpy as np

from swaygraph.blocks.block import Block
from swaygraph.blocks.learned.base import Learned
from swaygraph.plots.style import shown

_SIMPLE = {"Mass": ("m", "kg"), "Spring": ("k", "N/m"), "Damper": ("c", "N s/m"), "Inerter": ("b", "kg")}
_SIMPLE |= {"Coulomb": ("friction", "N"), "Delay": ("seconds", "s")}


def brief(value: float) -> str:
    """Four digits at most, as in 39.48, 1200 and 2.5e7."""
    mantissa, _, exponent = f"{value:.4g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def measure(value: float, unit: str) -> str:
    """A value with its unit, in the multiples that engineers use."""
    thousands = min(int(math.log10(abs(value)) // 3), 3) if abs(value) >= 1e4 else 0
    if unit == "kg" and thousands:
        return f"{brief(value / 1e3)} t"
    if unit.startswith("N"):
        return f"{brief(value / 1e3**thousands)} {('', 'k', 'M', 'G')[thousands]}{unit}"
    return f"{brief(value)} {unit}"


def _plain(value: object) -> object:
    """An array of one number as that number."""
    return float(value.item()) if isinstance(value, np.ndarray) and value.size == 1 else value


def caption(block: Block) -> str:
    """A linear part's value; for any other block its kind, with the first few parameters on a second line."""
    kind = type(block).__name__
    if kind in _SIMPLE and type(block).__module__.startswith("swaygraph."):
        key, unit = _SIMPLE[kind]
        return ("Delay " if kind == "Delay" else "") + measure(getattr(block, key), unit)
    if isinstance(block, Learned) or hasattr(block, "trained_range"):
        return f"{shown(kind, 24)} (learned)"
    if block.parts:
        return f"{kind} of {len(block.parts)}"
    if len(block.nodes) > 1 and kind != "RigidFloor":
        return f"{shown(kind, 24)}\n{len(block.nodes):,} coordinates"
    arguments = {key: _plain(value) for key, value in block.arguments().items()}
    values = [
        f"{key}={brief(value)}"
        for key, value in arguments.items()
        if isinstance(value, float) and value != block.fields.get(key, (None, None))[1]
    ]
    values += [type(value).__name__ for value in arguments.values() if hasattr(value, "pieces")]
    fitting = [value for i, value in enumerate(values) if len(", ".join(values[: i + 1])) <= 26]
    listed = ", ".join(fitting + ["…"] * (len(fitting) < len(values)))
    return shown(kind.removeprefix("Yielding"), 24) + (f"\n{listed}" if fitting else "")
