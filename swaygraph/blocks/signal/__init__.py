"""Blocks that are wired by their ports: sources, arithmetic, filters, sampling and delays."""
