"""Stage 4: from centrelines to widths and their intervals."""
