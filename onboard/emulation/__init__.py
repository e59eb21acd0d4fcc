"""The deck's firmware on a desktop: built for the host, and built for the GAP8 and run on a model of it."""
