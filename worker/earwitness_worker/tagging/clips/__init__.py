"""Which clips a model learns from, and their windows and embeddings."""
