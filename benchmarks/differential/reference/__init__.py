"""The response of a case, from the equations of the manual and SciPy's LSODA. Nothing here imports swaygraph."""

from benchmarks.differential.reference.integration import Failed, solve
from benchmarks.differential.reference.response import ports

__all__ = ["Failed", "ports", "solve"]
