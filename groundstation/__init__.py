"""Flying, mapping and reporting, with a command line and a window around them."""
