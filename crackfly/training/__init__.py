"""Data sets, networks, training and quantisation. The only importer of torch."""
