"""Stage 2: from placed frames to one picture of the wall, and its coverage."""
