"""Checks: people judge a sample of a model's detections, which gives its precision in the field."""
