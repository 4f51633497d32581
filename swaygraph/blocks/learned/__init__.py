"""Elements whose law is a trained network."""
