"""A model's equations as data: where each signal lives, the program that computes it, and its interpreter."""
