"""Training the weights of a user's module through runs of the model that holds it."""
