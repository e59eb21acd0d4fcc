"""Labelled images: reading them, splitting them, and drawing augmented batches from them."""
