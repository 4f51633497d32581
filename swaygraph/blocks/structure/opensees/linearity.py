"""Which elements of an OpenSees model may not be linear, and which hold dashpots, from its description of itself.

That description is meant to be JSON, but some materials spoil it. So it is read entry by entry, and what is not found
in it counts as not linear.
"""

import functools
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from swaygraph.blocks.structure.opensees.assembly import in_a_copy

_LINEAR = re.compile(
    r"Elastic(Material|(Isotropic|Orthotropic)\w*|(Shear)?Section\dd|(Membrane)?PlateSection|(Timoshenko)?Beam\dd)"
    r"|ModElasticBeam\dd|LinearCrdTransf\dd"
)
_AS_ITS_PARTS = re.compile(
    r"(Parallel|Series)Material|SectionAggregator|FiberSection\dd|PlateFiber|(Elastic)?(Force|Disp)BeamColumn\dd"
    r"|Truss(Section)?|ZeroLength(Section)?|TwoNodeLink|Shell(MITC\d|DKG[QT])|FourNodeQuad|Tri31|Brick|SSP(quad|brick)"
)
_SOLID = re.compile("PlateFiber|FourNodeQuad|Tri31|Brick|SSP")
_LISTS = "uniaxialMaterials|ndMaterials|sections|crdTransformations|nodes|elements"


Entries = dict[tuple[str, int], Any]
"""The type and the text of each material, section and element, by its list and tag."""


def description(ops: Any) -> Entries:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        in_a_copy(lambda: ops.printModel("-JSON", "-file", str(path)))
        parts = re.split(rf'^\t\t"({_LISTS})": \[', path.read_text(errors="replace"), flags=re.MULTILINE)
    entries: Entries = {}
    for kind, text in zip(parts[1::2], parts[2::2]):
        pieces = re.split(r'\{"name": "?(-?\d+)"?, "type": "(\w+)"', text)
        entries |= {(kind, int(tag)): own for tag, *own in zip(pieces[1::3], pieces[2::3], pieces[3::3])}
        for tag, c, power in re.findall(r"Viscous tag: (\d+)\s+C: (\S+)\s+Alpha: ([\d.]+)", text):
            entries[kind, int(tag)] = "ViscousMaterial", f'"C": {c}, "alpha": {power}'
    return entries


def not_linear(entries: Entries, tags: Iterable[int]) -> list[int]:
    @functools.cache
    def linear(kind: str, tag: int) -> bool:
        name, text = entries.get((kind, tag), ("", ""))
        lists = {"material": "ndMaterials" if _SOLID.match(name) else "uniaxialMaterials"}
        lists |= {"section": "sections", "crdTransformation": "crdTransformations"}
        named = re.findall(rf'"({"|".join(lists)})s?": (\[[^]]*\]|"?\d+)', text)
        uses = {(lists[key], int(used)) for key, listed in named for used in re.findall(r"\d+", listed)}
        moduli = set(re.findall(r'"E(?:pos|neg)": ([^,}]+)', text))
        known = _LINEAR.fullmatch(name) or (_AS_ITS_PARTS.fullmatch(name) and uses)
        return bool(known) and len(moduli) < 2 and '"Mratios"' not in text and all(linear(*each) for each in uses)

    return [tag for tag in tags if not linear("elements", tag)]


def dashpots(entries: Entries, tag: int) -> float:
    """The sum of the coefficients of the linear dashpots in a zeroLength element; 0 for any other."""

    def total(text: str) -> float:
        listed = re.findall(r"\d+", "".join(re.findall(r'"materials": (\[[^]]*\])', text)))
        return sum(own(*entries.get(("uniaxialMaterials", int(each)), ("", ""))) for each in listed)

    def own(name: str, text: str) -> float:
        values = {key: float(value) for key, value in re.findall(r'"(eta|C|alpha)": ([-+.\de]+)', text)}
        if name == "ViscousMaterial":
            return values.get("C", 0.0) * (values.get("alpha") == 1)
        return total(text) if name == "ParallelMaterial" else values.get("eta", 0.0) * (name == "ElasticMaterial")

    name, text = entries.get(("elements", tag), ("", ""))
    return total(text) if name == "ZeroLength" else 0.0
