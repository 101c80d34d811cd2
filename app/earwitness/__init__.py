"""The Earwitness service."""
