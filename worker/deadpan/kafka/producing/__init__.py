"""Messages out: flags, enriched records, dead letters and posts for review."""
