"""The methods that take one step. Each is a `Stepper`, which the driver calls."""
