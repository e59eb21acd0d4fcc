"""The Map page, on which a map is also reviewed."""
