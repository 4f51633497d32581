"""From an Equinox module to a `Graph`. These are the only files among the blocks that import JAX."""
