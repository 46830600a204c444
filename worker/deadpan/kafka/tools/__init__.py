"""Jobs that read a stretch of a topic without joining the workers' group."""
