"""Design optimisation: the values of named parameters that make a response least."""
