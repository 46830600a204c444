"""The rows of a training run, each in its role."""
