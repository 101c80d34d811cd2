"""Reading and writing large bodies, so that no caller holds up another."""
