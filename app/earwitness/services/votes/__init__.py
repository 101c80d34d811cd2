"""Answers, gold and rulings: how they come in, and how they are deleted."""
