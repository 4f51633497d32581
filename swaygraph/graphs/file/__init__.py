"""The model file: TOML that holds a model or a single block."""
