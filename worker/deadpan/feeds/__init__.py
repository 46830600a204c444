"""A record's bytes to its posts."""
