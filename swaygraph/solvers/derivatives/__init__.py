"""Derivatives of a run. The driver writes what it does to a tape, and a sweep over that gives tangents or adjoints."""
