"""Records in: fetched fairly, scored in turns, and committed in order."""
