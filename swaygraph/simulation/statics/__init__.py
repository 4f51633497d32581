"""Loads that are applied slowly: the equations of one step, their solution, and the path through many steps."""
