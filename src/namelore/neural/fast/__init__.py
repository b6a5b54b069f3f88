"""The `fast` model: its network, and how it learns."""
