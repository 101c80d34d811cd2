"""Stored runs of a consensus method, and the labels, annotator reports and plans that come from them."""
