"""The `deadpan` command, one module for each subcommand."""
