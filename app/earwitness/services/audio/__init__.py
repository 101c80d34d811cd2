"""Clips, their audio or vectors, and how votes find them."""
