"""The Kafka worker. Nothing here knows of models."""
