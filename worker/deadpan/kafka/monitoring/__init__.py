"""What an operator sees: logs, metrics, health, and topics that cannot be read."""
