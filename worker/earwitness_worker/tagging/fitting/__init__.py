"""The classifier, what it is held against, and the loop that fits it."""
