"""Tagging with the `fast` model."""
