"""What users call and get: runs, steps, states, and many cases of one model."""
