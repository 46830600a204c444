"""Workers under faults, and a checker that shares no code with them."""
