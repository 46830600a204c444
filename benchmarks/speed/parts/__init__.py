"""Each function that `--only` names measures one thing, and prints its tables."""
