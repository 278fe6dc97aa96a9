"""Data drawn from the models, and one trial of each method on it."""
