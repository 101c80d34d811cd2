"""Trained taggers, experiments and predictions."""
