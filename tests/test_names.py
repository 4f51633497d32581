"""A class's name is enough to find it."""

import ast
from collections import defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "swaygraph"


def test_no_two_classes_share_a_name():
    """A leading underscore does not make a name another one."""
    places = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                places[node.name.lstrip("_")].append(f"{path.relative_to(PACKAGE)}:{node.lineno}")
    assert "Model" in places
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
