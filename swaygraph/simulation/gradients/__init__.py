"""Runs as functions of their parameters, with derivatives: in NumPy for fits and designs, and in JAX for users."""
