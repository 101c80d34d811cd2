"""Between timed marks and the votes, labels and ratings of whole clips."""
