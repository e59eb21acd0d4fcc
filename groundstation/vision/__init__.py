"""The models that run only on the ground, and tracking."""
