"""Collecting answers: who is asked about which clip, and when to stop."""
