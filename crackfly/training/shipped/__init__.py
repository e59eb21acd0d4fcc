"""The recipe for the shipped weights. Run it as `python -m crackfly.training.shipped`."""
