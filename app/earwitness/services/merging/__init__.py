"""Making one of two annotators, tags or clips."""
