"""Work away from the thread that draws the window."""
