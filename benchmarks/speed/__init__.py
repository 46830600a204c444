"""The worker, its rivals and its limit, side by side in one run."""
