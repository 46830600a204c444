"""Posts to flags: routing, bundles and scoring. Nothing here knows of Kafka."""
