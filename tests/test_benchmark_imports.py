"""The benchmarks use private parts of the package, so a change there can break them unseen."""

import importlib
import pkgutil

import pytest

import benchmarks

NAMES = [each.name for each in pkgutil.iter_modules(benchmarks.__path__) if not each.name.startswith(("fuzz", "__"))]


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_imports_and_says_what_it_is_for(name):
    assert importlib.import_module(f"benchmarks.{name}").__doc__
