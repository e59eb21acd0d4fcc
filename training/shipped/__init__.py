"""The recipe for the shipped weights. Run it as `python -m training.shipped`."""
