"""How the default solver knows that a run is right."""
